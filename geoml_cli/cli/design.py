"""`geoml solve`, `chart` and `export`: from a model to a design."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from geoml_cli import api
from geoml_cli.cli import options as opt
from geoml_cli.cli.console import say, say_json
from geoml_cli.cli.options import narrow, pairs, split_pair
from geoml_cli.cli.predict import progress_for
from geoml_cli.cli.runs import Formats
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.messages import Message
from geoml_cli.text import NUMBER

Objective = Annotated[
    str | None, typer.Option(metavar="EXPR", help="An input, or a formula of inputs.")
]
Bound = Annotated[
    float | None,
    typer.Option(metavar="X", help="For values: a bound, kept at --risk or else by the interval."),
]
SCALE_HELP = "The scale of the axis. Default: logarithmic if the cases crowd at its low end."
Span = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="The ends of the axis. Default: just past the cases."),
]


def solve(
    run: opt.RunName,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=LOW:HIGH]", help="An input to change; repeatable."),
    ] = None,
    table: Annotated[
        Path | None, typer.Argument(metavar="TABLE", help="Rows that each need a design.")
    ] = None,
    design: Annotated[
        str | None, typer.Option(metavar="NAME", help="Ask a question saved under designs again.")
    ] = None,
    maximize: Objective = None,
    minimize: Objective = None,
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--value", metavar="NAME=NUMBER", help="Each other input. Uncertain: 80+-15 or 3..5."
        ),
    ] = None,
    risk: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="The chance allowed of breaking a bound, or of --grade or worse (default 0.1).",
        ),
    ] = None,
    grade: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The grade to avoid. Default: the worst.")
    ] = None,
    at_most: Bound = None,
    at_least: Bound = None,
    confidence: Annotated[
        float | None,
        typer.Option(metavar="X", help="Of the prediction set or interval. Default: 0.9."),
    ] = None,
    spread: opt.Spreads = None,
    draws: Annotated[
        int | None, typer.Option(metavar="N", help="Draws of the uncertain inputs. Default: 1000.")
    ] = None,
    model: opt.ModelName = None,
    local: opt.Local = None,
    site: opt.Site = None,
    nearest: Annotated[
        int | None, typer.Option(metavar="N", help="List the N nearest past cases. Default: 3.")
    ] = None,
    extrapolate: Annotated[
        bool, typer.Option("--extrapolate", help="Let an equation or formula go beyond the cases.")
    ] = False,
    overrides: opt.ReadingKeys = None,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A calculation note (.html). With TABLE, also .csv or .xlsx."
        ),
    ] = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
    out: opt.Out = opt.RUNS,
) -> None:
    """Find the best design within a risk. Exits 1 if there is none."""
    ranges, fixed = dict(map(_range, vary or [])), pairs(values, "--value")
    found = api.open_run(run, out=out).solve(
        ranges,
        design=design,
        maximize=maximize,
        minimize=minimize,
        values=fixed,
        table=table,
        risk=risk,
        grade=grade,
        at_most=at_most,
        at_least=at_least,
        confidence=confidence,
        spread=pairs(spread, "--spread"),
        draws=draws,
        model=model,
        nearest=nearest,
        extrapolate=extrapolate,
        local=local,
        site=site,
        reading=overrides or [],
        output=output,
        force=force,
        stream=sys.stdout,
        as_json=as_json,
        progress=progress_for(None),
    )
    designs = found if isinstance(found, list) else [found]
    raise typer.Exit(0 if all(each["found"] for each in designs) else 1)


def _range(text: str) -> tuple[str, tuple[float | None, float | None]]:
    """Parse NAME or NAME=LOW:HIGH, of which either end may be left out."""
    if not (pair := split_pair(text, "--vary")):
        return text, (None, None)
    name, ends = pair
    if not (match := re.fullmatch(rf"\s*({NUMBER})?\s*:\s*({NUMBER})?\s*", narrow(ends))):
        raise InputError("solve.bad_vary", text=text)
    low, high = (float(end) if end else None for end in match.groups())
    return name, (low, high)


def chart(
    run: opt.RunName,
    x: Annotated[str, typer.Option("--x", metavar="FEATURE", help="The horizontal axis.")],
    y: Annotated[
        str | None,
        typer.Option("--y", metavar="FEATURE", help="The vertical axis. Default: the prediction."),
    ] = None,
    levels: Annotated[
        list[float] | None,
        typer.Option(
            "--level",
            "--levels",
            metavar="X",
            help="A contour: a value, or a chance of --grade or worse; repeatable.",
        ),
    ] = None,
    risk: Annotated[
        float | None,
        typer.Option(
            metavar="P", help="Of passing each bound drawn for a value's --level. Default: 0.05."
        ),
    ] = None,
    grade: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Of --level. Default: the most severe.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the one that predict uses.")
    ] = None,
    hold: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="Another feature's value; repeatable. Default: the training median or commonest.",
        ),
    ] = None,
    local: opt.Local = None,
    site: opt.Site = None,
    overrides: opt.LocalReadingKeys = None,
    log_x: Annotated[bool | None, typer.Option("--log-x/--linear-x", help=SCALE_HELP)] = None,
    log_y: Annotated[bool | None, typer.Option("--log-y/--linear-y", help=SCALE_HELP)] = None,
    x_range: Span = None,
    y_range: Span = None,
    formats: Formats = None,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. Default: chart_<x>_<y>.")
    ] = None,
    force: opt.Force = False,
    out: opt.Out = opt.RUNS,
) -> None:
    """Draw a design chart from a run's model."""
    opened = api.open_run(run, out=out)
    try:
        folder = opened.chart(
            x,
            y,
            levels=levels or [],
            risk=risk,
            grade=grade,
            model=model,
            hold=pairs(hold, "--hold"),
            local=local,
            site=site,
            reading=overrides or [],
            log_x=log_x,
            log_y=log_y,
            x_range=x_range,
            y_range=y_range,
            formats=formats or [],
            output=output,
            force=force,
        )
    except ConfigKeyError as error:
        # A chart is checked by its keys, as in a config. Here each key is an option.
        option, _, feature = error.key.partition(".")
        named = f"--{option.replace('_', '-')} {feature}".strip()
        raise InputError("text.at", place=named, problem=error.problem) from None
    for kind in dict.fromkeys(["svg", *(formats or [])]):
        say(Message("queries.chart_written", path=folder / f"chart.{kind}"))
    say(Message("queries.boundaries_written", path=folder / "boundaries.csv"))


def export(
    run: opt.RunName,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The .xlsx file to write.")],
    model: opt.ModelName = None,
    confidence: opt.Confidence = 0.9,
    local: opt.Local = None,
    site: opt.Site = None,
    fractiles: opt.Fractiles = None,
    above: opt.Above = None,
    below: opt.Below = None,
    overrides: opt.LocalReadingKeys = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
    out: opt.Out = opt.RUNS,
) -> None:
    """Write a model that is an equation as a workbook with live formulas."""
    opened = api.open_run(run, out=out)
    opened.export(
        output,
        model,
        confidence,
        force,
        local=local,
        site=site,
        fractiles=fractiles or [],
        above=above,
        below=below,
        reading=overrides or [],
    )
    name = model or opened.metrics["default_model"]
    if as_json:
        say_json({"model": name, "output": str(output)})
    else:
        say(Message("export.written", model=name, path=output))
