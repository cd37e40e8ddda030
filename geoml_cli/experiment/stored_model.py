"""Refits a run's model from its recipe, and proves that it is the model that was scored."""

from dataclasses import dataclass

import numpy as np

from geoml_cli.config.data_schema import Data
from geoml_cli.data.table import Table
from geoml_cli.errors import GeomlError, InputError
from geoml_cli.experiment.recipe import Prediction, Recipe, Trained, train
from geoml_cli.preprocess.prepare import take
from geoml_cli.runs.read import Run
from geoml_cli.runs.stored_table import numbered, read_table
from geoml_cli.text import suggestion
from geoml_cli.versions import result_versions

# How far a refitted score may be from the stored one, as a share of the largest.
TOLERANCE = 1e-6


@dataclass(frozen=True)
class StoredModel:
    name: str
    data: Data
    # The whole table, and the positions of the rows that the model was fitted on.
    table: Table
    positions: np.ndarray
    trained: Trained
    # The truth and the predictions for training rows that were held out; empty if there are none.
    known_actual: np.ndarray
    known: Prediction


def load_model(run: Run, name: str | None = None) -> StoredModel:
    with run.reading("metrics.json"):
        name = name or str(run.metrics["default_model"])
    if name not in run.metrics["models"]:
        raise InputError(
            f"--model {name}: not in this run. {suggestion(name, run.metrics['models'])}"
        )
    table = read_table(run)
    with run.reading(f"models/{name}/model.json"):
        recipe = Recipe.from_json(run.json(f"models/{name}/model.json"))
        positions = np.flatnonzero(np.isin(table.rows, recipe.rows))
        if len(positions) != len(recipe.rows):
            raise run.damaged("data.csv", "it lacks rows that the model was fitted on")
        trained = train(recipe, take(table, positions))
        trained.predict(table.X[:1])
    _verify(run, name, table, trained)
    file = f"models/{name}/out_of_fold.csv"
    _, actual, known = _read(run, file, table) if run.has(file) else _nothing(table)
    with run.reading("data.json"):
        data = Data.model_validate(run.data["keys"])
    return StoredModel(name, data, table, positions, trained, actual, known)


def _nothing(table: Table) -> tuple[np.ndarray, np.ndarray, Prediction]:
    none = table.y[:0]
    return (
        none,
        none,
        Prediction(none, np.empty((0, len(table.classes))) if table.classes else None),
    )


def _read(
    run: Run, file: str, table: Table, **only: str
) -> tuple[np.ndarray, np.ndarray, Prediction]:
    """Positions in the table, the truth, and the predictions of a file's matching rows."""
    with run.reading(file):
        header, rows = run.rows(file)
        for column, value in only.items():
            at = header.index(column)
            rows = [row for row in rows if row[at] == value]
        cells = dict(zip(header, zip(*rows, strict=True), strict=True))
        place = {row: at for at, row in enumerate(table.rows.tolist())}
        scores = [numbered(cells[f"score_{grade}"], ()) for grade in table.classes]
        return (
            np.array([place[int(row)] for row in cells["row"]]),
            numbered(cells["actual"], table.classes),
            Prediction(
                numbered(cells["predicted"], table.classes),
                np.column_stack(scores) if scores else None,
            ),
        )


def _verify(run: Run, name: str, table: Table, trained: Trained) -> None:
    positions, _, stored = _read(run, "predictions.csv", table, model=name, role="final")
    fresh = trained.predict(table.X[positions])
    pairs = [(old, new) for old, new in zip(stored, fresh, strict=True) if old is not None]
    if all(np.abs(old - new).max() <= TOLERANCE * np.abs(old).max() for old, new in pairs):
        return
    recorded, installed = run.provenance["versions"], result_versions()
    versions = ", ".join(
        f"{key} {recorded.get(key)}" + ("" if recorded.get(key) == now else f" (now {now})")
        for key, now in installed.items()
    )
    raise GeomlError(
        f"Refitting {name} does not give the predictions stored in {run.folder}: a library has "
        f"changed, or the folder was edited. The run recorded {versions}. "
        f"`geoml rerun {run.folder}` makes a new run and shows the change."
    )
