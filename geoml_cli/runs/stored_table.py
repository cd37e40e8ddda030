"""data.csv and data.json: the table as a run used it."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.config.data_schema import Data
from geoml_cli.evaluation.conformal import HeldOut
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.runs import migrate
from geoml_cli.runs.files import write_csv, write_json
from geoml_cli.runs.read import Run
from geoml_cli.tables.load import Loaded
from geoml_cli.tables.table import Finding, Table, as_column, make_table


def describe(table: Table, data: Data, loaded: Loaded, findings: list[Finding]) -> dict[str, Any]:
    counts = np.bincount(table.y, minlength=len(table.classes)).tolist() if table.classes else []
    return {
        "task": table.task,
        "synthetic": data.synthetic,
        "rows": len(table),
        "test_file_rows": table.test_file_rows,
        "id": data.id if table.ids else None,
        "group": data.group if table.groups else None,
        "features": table.features,
        "categories": {
            name: table.categories[name] for name in table.features if name in table.categories
        },
        "target": table.target,
        "classes": table.classes,
        "ordered": table.ordered,
        "class_counts": dict(zip(table.classes, counts, strict=True)),
        "units": data.units,
        # `predict` reads new rows by these, and not by config.yaml, which users edit and run.
        "keys": data.model_dump(exclude={"path", "dataset"}, exclude_defaults=True)
        | {"derive": loaded.derive},
        "decimal_commas": loaded.decimal_commas,
        "reading": loaded.notes,
        "dropped": [asdict(row) for row in loaded.dropped],
        "findings": [asdict(finding) for finding in findings],
    }


def write_table(folder: Path, table: Table, description: dict[str, Any]) -> None:
    """The columns are row, the id and group if any, the features, and the target."""
    named = [(description["id"], table.ids), (description["group"], table.groups)]
    columns: list[tuple[str, Any]] = [("row", table.rows), *(pair for pair in named if pair[0])]
    for name, values in zip(table.features, table.X.T, strict=True):
        levels = table.categories.get(name)
        columns.append((name, values if levels is None else spelt(values, levels)))
    columns.append((table.target, spelt(table.y, table.classes)))
    write_csv(folder / "data.csv", [name for name, _ in columns], [[c for _, c in columns]])
    if len(table.inputs.columns):
        write_csv(folder / "inputs.csv", list(table.inputs), [table.inputs.to_numpy().T])
    write_json(folder / "data.json", description)


def spelt(values: np.ndarray, names: tuple[str, ...]) -> Any:
    """Indices as their names; measured values, which have none, as they are."""
    return [names[int(v)] if v == v else "" for v in values.tolist()] if names else values


def numbered(cells: Any, names: tuple[str, ...] | list[str]) -> np.ndarray:
    """The reverse of `spelt`."""
    index = {name: at for at, name in enumerate(names)}
    return np.array([np.nan if not c else index[c] if names else float(c) for c in cells])


def read_predictions(
    run: Run, file: str, table: Table, **only: str
) -> tuple[np.ndarray, Prediction]:
    """The positions in the table, and the predictions, of a file's matching rows."""
    with run.reading(file):
        header, rows = run.rows(file)
        for column, value in only.items():
            at = header.index(column)
            rows = [row for row in rows if row[at] == value]
        cells = dict(zip(header, zip(*rows, strict=True), strict=True))
        place = {row: at for at, row in enumerate(table.rows.tolist())}
        scores = [numbered(cells[f"score_{grade}"], ()) for grade in table.classes]
        predicted = numbered(cells["predicted"], table.classes)
        positions = np.array([place[int(row)] for row in cells["row"]])
    return positions, Prediction(predicted, np.column_stack(scores) if scores else None)


def read_held_out(run: Run, model: str, table: Table) -> HeldOut:
    """A model's out-of-fold predictions. There are none if its training rows were one block."""
    file = f"models/{model}/out_of_fold.csv"
    if not run.has(file):
        scores = np.empty((0, len(table.classes))) if table.classes else None
        return HeldOut(table.y[:0], Prediction(table.y[:0], scores))
    positions, prediction = read_predictions(run, file, table)
    return HeldOut(table.y[positions], prediction, table.sites(positions))


def read_table(run: Run) -> Table:
    table = _read_features(run)
    if run.format == 1:
        return replace(table, inputs=pd.DataFrame(migrate.inputs(run, table), table.rows))
    with run.reading("inputs.csv"):
        cells = run.columns("inputs.csv") if run.has("inputs.csv") else {}
        inputs = {name: numbered(column, ()) for name, column in cells.items()}
        return replace(table, inputs=pd.DataFrame(inputs, table.rows))


def _read_features(run: Run) -> Table:
    about = run.data
    with run.reading("data.csv"):
        columns = list(zip(*run.rows("data.csv")[1], strict=True))
        names = [*about["features"], about["target"]]
        labels = about["categories"] | {about["target"]: about["classes"]}
        values = {
            name: as_column(
                numbered(cells, labels.get(name, ())),
                labels.get(name, ()),
                name == about["target"] and about["ordered"],
            )
            for name, cells in zip(names, columns[-len(names) :], strict=True)
        }
        rows = np.array(columns[0], dtype=int)
        origins = {
            "in_test_file": np.arange(len(rows)) >= len(rows) - about["test_file_rows"],
            "id": columns[1] if about["id"] else None,
            "group": columns[2 if about["id"] else 1] if about["group"] else None,
        }
        return make_table(rows, values, origins, {})
