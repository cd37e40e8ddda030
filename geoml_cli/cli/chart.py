"""`geoml chart`."""

import json
import math
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geoml_cli.cli import options as opt
from geoml_cli.cli.console import say, warn
from geoml_cli.cli.report import Formats
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.messages import Message

if TYPE_CHECKING:
    from geoml_cli.config.chart_schema import Chart
    from geoml_cli.runs.read import Run

Span = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="The ends of the axis. Default: just past the cases."),
]


def chart(
    run: opt.RunName,
    x: Annotated[str, typer.Option("--x", metavar="FEATURE", help="The horizontal axis.")],
    y: Annotated[str, typer.Option("--y", metavar="FEATURE", help="The vertical axis.")],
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
    log_x: Annotated[bool, typer.Option("--log-x", help="A logarithmic x axis.")] = False,
    log_y: Annotated[bool, typer.Option("--log-y", help="A logarithmic y axis.")] = False,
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
    from geoml_cli.runs import tables
    from geoml_cli.runs.find import open_run

    opened = open_run(run, out)
    keys = {"x": x, "y": y, "model": model, "log_x": log_x, "log_y": log_y}
    wanted = _checked(opened, keys, hold or [], {"x_range": x_range, "y_range": y_range})
    folder = output or _default_folder(wanted)
    warn([tables.SYNTHETIC] * opened.metrics["synthetic"] + tables.serious_findings(opened.data))
    _write(opened, wanted, folder, formats or (), force)
    say(Message("queries.chart_written", path=folder / "chart.svg"))
    say(Message("queries.boundaries_written", path=folder / "boundaries.csv"))


def _checked(run: "Run", keys: dict[str, Any], hold: list[str], spans: dict[str, Any]) -> "Chart":
    from geoml_cli.config.chart_schema import Chart
    from geoml_cli.queries.chart_layout import check_chart
    from geoml_cli.runs.stored_table import read_table

    table = read_table(run)
    try:
        for key, span in spans.items():
            if span and not all(map(math.isfinite, span)):
                raise ConfigKeyError(key, "queries.infinite_range")
        held = dict(_held(text, table.categories) for text in hold)
        ends = {key: list(span) for key, span in spans.items() if span}
        wanted = Chart.model_validate(keys | ends | {"hold": held})
        check_chart(wanted, table, run.data["keys"]["derive"], list(run.metrics["models"]), "")
    except ConfigKeyError as error:
        option, _, feature = error.key.partition(".")
        named = f"--{option.replace('_', '-')} {feature}".strip()
        raise InputError("text.at", place=named, problem=error.problem) from None
    return wanted


def _held(text: str, categorical: Collection[str]) -> tuple[str, Any]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise InputError("queries.hold_form", text=text)
    with suppress(ValueError):
        if name not in categorical and math.isfinite(number := float(value)):
            return name, number
    return name, value


def _default_folder(wanted: "Chart") -> Path:
    """Numbered where other axes give the same name, as `H` and `h` do."""
    from geoml_cli.report.names import file_stems

    (stem,) = file_stems([f"chart {wanted.x} {wanted.y}"])
    folder, count = Path(stem), 1
    while _holds_other_axes(folder, wanted):
        count += 1
        folder = Path(f"{stem}_{count}")
    return folder


def _holds_other_axes(folder: Path, wanted: "Chart") -> bool:
    try:
        about = json.loads((folder / "chart.json").read_bytes())
        return (about["x"]["feature"], about["y"]["feature"]) != (wanted.x, wanted.y)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _write(
    run: "Run", wanted: "Chart", folder: Path, formats: Collection[str], force: bool
) -> None:
    from geoml_cli.queries.charts import save_chart
    from geoml_cli.queries.stored_model import load_model
    from geoml_cli.report.build import draw_chart
    from geoml_cli.runs.outputs import Output

    names = ["chart.json", "grid.csv", "boundaries.csv"]
    names += [f"chart.{kind}" for kind in ("svg", *formats)]
    if run.data["classes"]:
        names.append("zones.csv")
    output = Output(folder, "chart")
    output.check(names, [run.folder], force)
    if not force and _holds_other_axes(folder, wanted):
        raise InputError("queries.other_axes", folder=folder)
    model = load_model(run, wanted.model)
    with output.replacing() as new:
        save_chart(new, model, wanted)
        draw_chart(run, new, formats)
