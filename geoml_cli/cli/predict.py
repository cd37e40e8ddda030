"""`geoml predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoml_cli.cli import options as opt
from geoml_cli.cli.console import tell, warn
from geoml_cli.errors import InputError

if TYPE_CHECKING:
    from geoml_cli.queries.stored_model import StoredModel
    from geoml_cli.tables.load import NewRows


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
    from geoml_cli.queries import predict as predicting
    from geoml_cli.queries import prediction_files as files
    from geoml_cli.queries.stored_model import load_model
    from geoml_cli.runs.find import open_run

    if (table is None) == (not values):
        raise InputError(
            "Give either a TABLE, or one case with --value NAME=NUMBER for each feature."
        )
    if values and overrides:
        raise InputError("--set says how TABLE is read, so it does not go with --value.")
    if as_json and output:
        raise InputError("--json prints to stdout. For a file, end the name of --output in .json.")
    opened = open_run(run, out)
    if output:
        sources = [Path(source["path"]) for source in opened.provenance.get("sources", [])]
        files.check_output(output, [opened.folder, *sources, *([table] if table else [])], force)
    stored = load_model(opened, model)
    predicting.check_confidence(stored, confidence)
    rows = _new_rows(stored, table, values or [], overrides or [], opened.data["decimal_commas"])
    predictor = predicting.Predictor(stored, rows, confidence, nearest, extrapolate)
    if values and predictor.refused:
        raise InputError(
            f"This case is {predictor.refused[0]}. Check its units and signs, "
            "or add --extrapolate to predict all the same."
        )
    chosen = model is None and len(opened.metrics["models"]) > 1
    tell(f"Model: {stored.name}" + (f", {predicting.why_chosen(stored)}." if chosen else ""))
    warn(predicting.cautions(opened, stored, confidence))
    warn(rows.skipped)
    header, blocks = files.joined(rows, predictor.columns)
    if output:
        files.write_file(output, header, blocks)
        tell(f"Wrote {len(rows.X) - len(predictor.refused)} predictions to {output}.")
    else:
        files.write_stream(sys.stdout, "json" if as_json else "csv", header, blocks)
    warn(predictor.count_lines())


def _new_rows(
    stored: "StoredModel", table: Path | None, values: list[str], overrides: list[str], commas: bool
) -> "NewRows":
    from geoml_cli.config.load import with_reading_overrides
    from geoml_cli.tables.load import load_new_rows, new_rows_from_values

    categories, impute = stored.table.categories, bool(stored.trained.recipe.preprocess.impute)
    if table:
        reading = with_reading_overrides(stored.data.for_other_file(str(table)), overrides)
        return load_new_rows(stored.data, reading, categories, impute=impute, decimal_commas=commas)
    given = {
        name.strip(): value for name, equals, value in (v.rpartition("=") for v in values) if equals
    }
    if len(given) < len(values):
        raise InputError("Each --value must be NAME=NUMBER, and each name may be given once.")
    return new_rows_from_values(stored.data, given, categories, impute=impute)
