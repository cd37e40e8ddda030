"""data.csv and data.json: the table as a run used it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from geoml_cli.config.data_schema import Data
from geoml_cli.data.load import Loaded
from geoml_cli.data.table import Finding, Table
from geoml_cli.runs.files import write_csv, write_json
from geoml_cli.runs.read import Run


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
        "keys": data.model_dump(exclude={"path", "dataset"}, exclude_defaults=True),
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
    write_json(folder / "data.json", description)


def spelt(values: np.ndarray, names: tuple[str, ...]) -> Any:
    """Indices as their names; measured values, which have none, as they are."""
    return [names[int(v)] if v == v else "" for v in values.tolist()] if names else values


def numbered(cells: Any, names: tuple[str, ...] | list[str]) -> np.ndarray:
    """The reverse of `spelt`."""
    index = {name: at for at, name in enumerate(names)}
    return np.array([np.nan if not c else index[c] if names else float(c) for c in cells])


def read_table(run: Run) -> Table:
    about = run.data
    with run.reading("data.csv"):
        columns = list(zip(*run.rows("data.csv")[1], strict=True))
        categories = {name: tuple(levels) for name, levels in about["categories"].items()}
        features = zip(about["features"], columns[-1 - len(about["features"]) : -1], strict=True)
        return Table(
            task=about["task"],
            target=about["target"],
            features=tuple(about["features"]),
            X=np.column_stack(
                [numbered(c, categories.get(name, ())) for name, c in features]
            ).astype(float),
            y=numbered(columns[-1], about["classes"]),
            rows=np.array(columns[0], dtype=int),
            classes=tuple(about["classes"]),
            ordered=about["ordered"],
            categories=categories,
            ids=columns[1] if about["id"] else None,
            groups=columns[2 if about["id"] else 1] if about["group"] else None,
            test_file_rows=about["test_file_rows"],
        )
