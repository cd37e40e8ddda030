"""`geoml predict`, `explain` and `verify`: the questions about rows."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from geoml_cli import api
from geoml_cli.api.text import verdict_lines
from geoml_cli.cli import console
from geoml_cli.cli import options as opt
from geoml_cli.cli.console import say, say_json
from geoml_cli.cli.options import pairs
from geoml_cli.errors import InputError
from geoml_cli.progress import SILENT, Progress

# The verdicts that make `verify` exit with code 1.
ALARMS = ("worse", "biased")


def cases_of(table: Path | None, values: list[str] | None) -> Path | dict[str, str]:
    """Return the table, or else the one case that was typed."""
    if (table is None) == (not values):
        raise InputError("queries.table_or_values")
    return table or pairs(values, "--value")


def progress_for(output: Path | None) -> Progress:
    """Show progress, unless the rows go to a terminal, where a bar would overwrite them."""
    return SILENT if not output and sys.stdout.isatty() else console.progress_display()


def predict(
    run: opt.RunName,
    table: opt.NewTable = None,
    values: opt.Values = None,
    spread: opt.Spreads = None,
    draws: opt.Draws = 1_000,
    model: opt.ModelName = None,
    confidence: opt.Confidence = 0.9,
    local: opt.Local = None,
    site: opt.Site = None,
    fractiles: opt.Fractiles = None,
    above: opt.Above = None,
    below: opt.Below = None,
    nearest: opt.Nearest = 0,
    profile: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Also draw the forecast along a chainage or depth."),
    ] = None,
    figure: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The profile's file. Default: profile_<column>.svg."),
    ] = None,
    output: opt.OutputFile = None,
    overrides: opt.ReadingKeys = None,
    extrapolate: opt.Extrapolate = False,
    force: opt.Force = False,
    as_json: opt.Json = False,
    out: opt.Out = opt.RUNS,
) -> None:
    """Predict new rows with a run's model."""
    cases, sizes = cases_of(table, values), pairs(spread, "--spread")
    api.open_run(run, out=out).predict(
        cases,
        model=model,
        confidence=confidence,
        local=local,
        site=site,
        fractiles=fractiles or [],
        above=above,
        below=below,
        nearest=nearest,
        extrapolate=extrapolate,
        spread=sizes,
        draws=draws,
        profile=profile,
        reading=overrides or [],
        figure=figure,
        output=output or sys.stdout,
        as_json=as_json,
        force=force,
        progress=progress_for(output),
    )


def explain(
    run: opt.RunName,
    table: opt.NewTable = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--value", metavar="NAME=NUMBER", help="One case; repeat per input."),
    ] = None,
    grade: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="Whose chance to explain. Default: the most severe."),
    ] = None,
    model: opt.ModelName = None,
    nearest: opt.Nearest = 0,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw an .svg, .png or .pdf file.")
    ] = None,
    output: opt.OutputFile = None,
    overrides: opt.ReadingKeys = None,
    extrapolate: opt.Extrapolate = False,
    force: opt.Force = False,
    as_json: opt.Json = False,
    out: opt.Out = opt.RUNS,
) -> None:
    """Give each feature's contribution to a prediction."""
    cases = cases_of(table, values)
    api.open_run(run, out=out).explain(
        cases,
        model=model,
        grade=grade,
        nearest=nearest,
        extrapolate=extrapolate,
        reading=overrides or [],
        figure=figure,
        output=output or sys.stdout,
        as_json=as_json,
        force=force,
        progress=progress_for(output),
    )


def verify(
    run: opt.RunName,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="New cases, with their outcomes.")],
    model: opt.ModelName = None,
    local: opt.Local = None,
    site: opt.Site = None,
    overrides: opt.ReadingKeys = None,
    as_json: opt.Json = False,
    out: opt.Out = opt.RUNS,
) -> None:
    """Score a run's model on new cases. Exits 1 if it is biased, or worse than promised."""
    verdict = api.open_run(run, out=out).verify(
        table, model, local=local, site=site, reading=overrides or []
    )
    if as_json:
        say_json(verdict)
    else:
        say(*verdict_lines(verdict))
    raise typer.Exit(1 if verdict["verdict"] in ALARMS else 0)
