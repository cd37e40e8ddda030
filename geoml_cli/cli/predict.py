"""`geoml predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from geoml_cli.cli import options as opt
from geoml_cli.cli.console import tell, warn
from geoml_cli.errors import InputError
from geoml_cli.messages import Message


def predict(
    run: opt.RunName,
    table: Annotated[Path | None, typer.Argument(metavar="[TABLE]", help="The new rows.")] = None,
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--value",
            metavar="NAME=NUMBER",
            help="One case in place of a table; repeat per feature.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", metavar="NAME", help="Default: the best on out-of-fold training rows."
        ),
    ] = None,
    confidence: Annotated[
        float, typer.Option(metavar="X", help="Of the prediction set or interval.")
    ] = 0.9,
    nearest: Annotated[
        int, typer.Option(min=0, max=100, metavar="N", help="List the N nearest past cases.")
    ] = 0,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv, .json or .xlsx file. Default: CSV on stdout."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="data.KEY=VALUE", help="A reading key for TABLE, such as data.sheet."
        ),
    ] = None,
    extrapolate: Annotated[
        bool, typer.Option("--extrapolate", help="Also predict far outside the training range.")
    ] = False,
    force: opt.Force = False,
    as_json: opt.Json = False,
    out: opt.Out = opt.RUNS,
) -> None:
    """Predict new rows with a run's model."""
    from geoml_cli.queries import prediction_files as files
    from geoml_cli.queries.predict import Predictor, read_rows
    from geoml_cli.queries.stored_model import load_model
    from geoml_cli.runs.find import open_run

    if (table is None) == (not values):
        raise InputError("queries.table_or_values")
    if values and overrides:
        raise InputError("queries.set_with_values")
    if as_json and output:
        raise InputError("queries.json_with_output")
    opened = open_run(run, out)
    if output:
        sources = [Path(source["path"]) for source in opened.provenance["sources"]]
        files.check_output(output, [opened.folder, *sources, *([table] if table else [])], force)
    stored = load_model(opened, model)
    rows = read_rows(opened, stored, table or _one_case(values or []), overrides or [])
    predictor = Predictor(opened, stored, rows, confidence, nearest, extrapolate)
    if values and predictor.refused:
        raise InputError("queries.case_refused", reason=predictor.refused[0])
    if model or len(opened.metrics["models"]) == 1:
        tell(Message("queries.model", name=stored.name))
    elif stored.recipe.decision.guards_hazard:
        tell(Message("queries.best_guarding_model", name=stored.name))
    else:
        tell(Message("queries.best_model", name=stored.name))
    warn(list(predictor.warnings()))
    if output:
        files.write_file(output, *files.joined(predictor))
        tell(Message("queries.wrote", count=len(rows.X) - len(predictor.refused), path=output))
    else:
        files.write_stream(sys.stdout, "json" if as_json else "csv", *files.joined(predictor))
    warn(predictor.count_lines())


def _one_case(values: list[str]) -> dict[str, str]:
    parts = (text.rpartition("=") for text in values)
    given = {name.strip(): value for name, equals, value in parts if equals}
    if len(given) < len(values):
        raise InputError("queries.bad_values")
    return given
