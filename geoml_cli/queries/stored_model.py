"""Refits a run's model from its recipe, and proves that it is the model that was scored."""

from dataclasses import dataclass, replace

import numpy as np

from geoml_cli.config.data_schema import Data
from geoml_cli.errors import GeomlError, InputError
from geoml_cli.evaluation.conformal import HeldOut, sign_of
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.fitting.prepare import prepare, take
from geoml_cli.fitting.recipe import Recipe, Trained, train
from geoml_cli.runs.read import Run
from geoml_cli.runs.stored_table import read_held_out, read_predictions, read_table
from geoml_cli.tables.table import Table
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
    known: HeldOut

    def predict(self, X: np.ndarray) -> tuple[Prediction, np.ndarray]:
        """The predictions, and which of them had a sign that no case has, such as a negative size.

        Those give way to the training value nearest to zero.
        """
        prediction, y = self.trained.predict(X), self.table.y[self.positions]
        sign = 0 if self.table.classes else sign_of(y)
        impossible = sign * prediction.predicted < 0
        predicted = np.where(impossible, sign * np.abs(y).min(), prediction.predicted)
        return Prediction(predicted, prediction.scores), impossible


def load_model(run: Run, name: str | None = None) -> StoredModel:
    with run.reading("metrics.json"):
        name = name or str(run.metrics["default_model"])
    if name not in run.metrics["models"]:
        raise InputError(
            f"--model {name}: not in this run. {suggestion(name, run.metrics['models'])}"
        )
    table, file = read_table(run), f"models/{name}/model.json"
    run.check_unedited("data.csv", "data.json", "inputs.csv", f"models/{name}/out_of_fold.csv")
    with run.reading(file):
        recipe = Recipe.from_json(run.recipe(name))
    positions = np.flatnonzero(np.isin(table.rows, recipe.rows))
    if len(positions) != len(recipe.rows):
        raise run.damaged("data.csv", "it lacks rows that the model was fitted on")
    # The features that were selected are on record, so the selection is not repeated.
    features = run.metrics["models"][name]["features"]
    steps = recipe.preprocess.model_copy(update={"select": None})
    training = take(table, positions)
    prepared = prepare(training, steps, recipe.seed, recipe.model.reference, features)
    trained = train(replace(recipe, preprocess=steps), training, prepared)
    _verify(run, name, table, trained)
    run.check_unedited(file)
    with run.reading("data.json"):
        data = Data.model_validate(run.data["keys"])
    return StoredModel(name, data, table, positions, trained, read_held_out(run, name, table))


def _verify(run: Run, name: str, table: Table, trained: Trained) -> None:
    positions, stored = read_predictions(run, "predictions.csv", table, model=name, role="final")
    fresh = trained.predict(table.X[positions])
    old, new = (p.class_scores if table.classes else p.predicted for p in (stored, fresh))
    if np.abs(old - new).max() <= TOLERANCE * np.abs(old).max():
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
