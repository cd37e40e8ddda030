"""Tables that describe a fitted estimator in the run folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from geoml_cli.models.training_rows import TrainingRows

# A table for the run folder, by column.
ResultTable = dict[str, Any]


@dataclass(frozen=True)
class FitContext:
    """What an estimator was fitted on."""

    rows: TrainingRows
    # The feature that each column came from.
    names: Sequence[str]
    ordered: bool
    # Whether rows were copied or made up to balance the classes.
    oversampled: bool
    # Takes values on the scale of `rows.y` back to the target's unit.
    to_unit: Callable[[np.ndarray], np.ndarray]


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
