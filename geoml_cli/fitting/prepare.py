"""The one way from training rows to what a model is fitted on. It is given no other rows."""

import warnings
from dataclasses import dataclass

import numpy as np

from geoml_cli.config.schema import Preprocess
from geoml_cli.fitting import oversample, selection
from geoml_cli.fitting.target import TargetScale
from geoml_cli.fitting.transform import Transform
from geoml_cli.models import declared
from geoml_cli.models.declaration import Model, Params
from geoml_cli.models.fitted import OK, Fitted
from geoml_cli.models.rows import Rows
from geoml_cli.tables.table import Table


@dataclass(frozen=True)
class Prepared:
    transform: Transform
    # Their classes are numbered among those present, so that no model meets an empty class.
    rows: Rows
    # The table's number for each of those classes, and how many the table has.
    present: np.ndarray
    n_classes: int
    # The feature ranking at each step of elimination.
    rankings: list[dict[str, float]]
    target: TargetScale

    def fit(self, model: Model, params: Params) -> Fitted:
        if self.rows.n_classes == 1:
            return declared()["baseline"].fit(self.rows, {})
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fitted = model.fit(self.rows, params)
        if fitted.status == OK and any(w.category.__name__ == "ConvergenceWarning" for w in caught):
            fitted.status = "did not converge"
        return fitted

    def restore(self, scores: np.ndarray) -> np.ndarray:
        """Values in the target's unit, or scores for all classes; an unseen class never wins."""
        if not self.n_classes:
            return self.target.inverse_transform(scores)
        if len(self.present) == self.n_classes:
            return scores
        lowest = np.minimum(scores.min(axis=-1, keepdims=True), 0)
        wide = np.repeat(lowest, self.n_classes, axis=-1)
        wide[..., self.present] = scores
        top = scores.max(axis=-1, keepdims=True)
        absent = ~np.isin(np.arange(self.n_classes), self.present)
        return np.where(absent & (wide == top), top - 1, wide)

    def class_counts(self) -> tuple[list[int], list[int]]:
        """Rows per class before and after oversampling."""
        y = self.present[self.rows.y]
        before, after = y[: len(y) - self.rows.invented], y[self.rows.picks]
        return tuple(np.bincount(s, minlength=self.n_classes).tolist() for s in (before, after))


def prepare(
    training: Table,
    steps: Preprocess,
    seed: int,
    all_classes: bool = False,
    features: list[str] | None = None,
) -> Prepared:
    rankings = selection.select(training, steps, seed) if steps.select else []
    features = features or [
        name for name in training.features if not rankings or name in rankings[-1]
    ]
    transform = Transform(training, features, steps)
    target = TargetScale() if training.classes else TargetScale.learn(training.y, steps.target)
    X, y, present = (
        transform(training.X),
        target.transform(training.y),
        np.arange(len(training.classes)),
    )
    if training.classes and not all_classes:
        present, y = np.unique(y, return_inverse=True)
    if steps.oversample == "smote" and len(present) > 1:
        X, y = oversample.smote(X, y, steps.smote_neighbors, seed)
    picks = oversample.random_picks(y, seed) if steps.oversample == "random" else np.arange(len(y))
    invented = len(y) - len(training)
    rows = Rows(X, y, len(present), training.ordered, transform.names, picks, invented)
    rows.to_unit = target.inverse_transform
    return Prepared(transform, rows, present, len(training.classes), rankings, target)


def take(table: Table, positions: np.ndarray) -> Table:
    """Some rows of a table, without the names that only outputs need."""
    return table.take(positions)
