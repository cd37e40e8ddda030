"""Tables that describe a fitted estimator in the run folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from geoml_cli.models.training_rows import TrainingRows

if TYPE_CHECKING:
    from geoml_cli.models.declaration import Problem

# A table for the run folder, by column.
ResultTable = dict[str, Any]


@dataclass(frozen=True)
class FitContext:
    """What an estimator was fitted on."""

    rows: TrainingRows
    # The feature that each column came from.
    names: Sequence[str]
    problem: "Problem"
    target: str
    # The classes that the rows have, in the order of `rows.y`.
    classes: Sequence[str]
    # Whether rows were copied or made up to balance the classes.
    oversampled: bool
    # Takes values on the scale of `rows.y` back to the target's unit.
    to_unit: Callable[[np.ndarray], np.ndarray]
    # The method of `preprocess.target`.
    target_scale: str
    # The factor and offset that gave the numeric columns, unless they are no longer linear.
    scaling: tuple[Any, Any] | None


def importance_table(names: Sequence[str], importances: np.ndarray) -> ResultTable:
    """Importances per feature, strongest first; a category's columns count together."""
    totals = dict.fromkeys(names, 0.0)
    for name, importance in zip(names, importances, strict=True):
        totals[name] += float(importance)
    ranked = sorted(totals, key=lambda name: -totals[name])
    return {"feature": ranked, "importance": [totals[name] for name in ranked]}


def importances(estimator: Any, fit: FitContext) -> dict[str, ResultTable]:
    """The `details` of a model that has `feature_importances_`."""
    return {"importances": importance_table(fit.names, estimator.feature_importances_)}
