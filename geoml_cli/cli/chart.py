"""`geoml chart`."""

import math
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geoml_cli.cli import options as opt
from geoml_cli.cli.console import say, warn
from geoml_cli.cli.report import Format, Formats
from geoml_cli.errors import ConfigKeyError, GeomlError, InputError

if TYPE_CHECKING:
    from geoml_cli.config.report_schema import Chart
    from geoml_cli.runs.read import Run

Span = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="The ends of the axis. Default: just past the cases."),
]
FILES = {"chart.json", "grid.csv", "boundaries.csv", "zones.csv", *(f"chart.{f}" for f in Format)}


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
    out: opt.Out = opt.RUNS,
) -> None:
    """Draw a design chart from a run's model."""
    from geoml_cli.report.names import file_stems
    from geoml_cli.runs import tables
    from geoml_cli.runs.find import open_run

    opened = open_run(run, out)
    keys = {"x": x, "y": y, "model": model, "log_x": log_x, "log_y": log_y}
    wanted = _checked(opened, keys, hold or [], {"x_range": x_range, "y_range": y_range})
    folder = output or Path(file_stems([f"chart {x} {y}"])[0])
    warn([tables.SYNTHETIC] * opened.metrics["synthetic"] + tables.serious_findings(opened.data))
    try:
        _write(opened, wanted, folder, formats or ())
    except OSError as error:
        raise GeomlError(f"Could not write the chart to {folder}: {error.strerror}.") from None
    say(f"Chart: {folder / 'chart.svg'}", f"Boundaries: {folder / 'boundaries.csv'}")


def _checked(run: "Run", keys: dict[str, Any], hold: list[str], spans: dict[str, Any]) -> "Chart":
    from geoml_cli.config.report_schema import Chart
    from geoml_cli.experiment.charts import check_chart
    from geoml_cli.runs.stored_table import read_table

    table = read_table(run)
    try:
        for key, span in spans.items():
            if span and not all(map(math.isfinite, span)):
                raise ConfigKeyError(key, "expected two finite numbers.")
        held = dict(_held(text, table.categories) for text in hold)
        ends = {key: list(span) for key, span in spans.items() if span}
        wanted = Chart.model_validate(keys | ends | {"hold": held})
        check_chart(wanted, table, list(run.metrics["models"]), "")
    except ConfigKeyError as error:
        option, _, feature = error.key.partition(".")
        named = f"--{option.replace('_', '-')} {feature}".strip()
        raise InputError(f"{named}: {error.problem}") from None
    return wanted


def _held(text: str, categorical: Collection[str]) -> tuple[str, Any]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise InputError(f"--hold {text}: expected NAME=VALUE, such as depth=500.")
    with suppress(ValueError):
        if name not in categorical and math.isfinite(number := float(value)):
            return name, number
    return name, value


def _write(run: "Run", wanted: "Chart", folder: Path, formats: Collection[str]) -> None:
    from geoml_cli.experiment.charts import save_chart
    from geoml_cli.experiment.stored_model import load_model
    from geoml_cli.report.build import draw_chart, replacing

    _check_output(run, folder)
    model = load_model(run, wanted.model)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder) as new:
        save_chart(new, model, wanted)
        draw_chart(run, new, formats)
        # An earlier chart's PNG must not pass for this one's.
        for name in FILES:
            (folder / name).unlink(missing_ok=True)


def _check_output(run: "Run", folder: Path) -> None:
    """Only an earlier chart is ever replaced, and a run stays as it was made."""
    if folder.resolve().is_relative_to(run.folder.resolve()):
        raise InputError(f"{folder} is inside the run. Choose another folder with --output.")
    taken = any((folder / name).exists() for name in FILES) and not (folder / "chart.json").exists()
    if taken or folder.is_file():
        raise InputError(f"A chart in {folder} would overwrite a file. Choose another --output.")
