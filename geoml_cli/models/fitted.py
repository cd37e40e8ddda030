"""What fitting returns, and the one rule that turns class scores into labels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

# A table for the run folder, by column.
Sheet = dict[str, Any]
OK = "ok"
# Matrices of new rows by training rows are built in pieces of about this many cells.
PIECE_CELLS = 2_000_000


class Fitted(ABC):
    # Anything but OK keeps a candidate from winning, and is a warning on a model's own fit.
    status: str = OK

    @abstractmethod
    def scores(self, X: np.ndarray) -> np.ndarray:
        """Rows by classes, higher meaning likelier; in regression, the predicted values."""

    def details(self) -> dict[str, Sheet]:
        """Curves and importances, by file stem."""
        return {}


class Staged(Fitted):
    """A model with a prefix parameter, fitted at `size`."""

    size: int

    @abstractmethod
    def stages(self, X: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        """`scores` for each of the ascending values of the prefix parameter."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.stages(X, [self.size])[0]


class Estimator(Fitted):
    """A fitted scikit-learn estimator."""

    def __init__(self, estimator: Any, status: str = OK) -> None:
        self.estimator = estimator
        self.status = status

    def scores(self, X: np.ndarray) -> np.ndarray:
        predict = getattr(self.estimator, "predict_proba", self.estimator.predict)
        return in_pieces(predict, X, width=1_000)


class Rule(Fitted):
    """A model that is one function of the features."""

    def __init__(self, function: Callable[[np.ndarray], np.ndarray]) -> None:
        self.function = function

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.function(X)


def labels_of(scores: np.ndarray, ordered: bool) -> np.ndarray:
    """The class with the highest score. A tie goes to the more severe grade, else the first."""
    if ordered:
        return scores.shape[-1] - 1 - scores[..., ::-1].argmax(axis=-1)
    return scores.argmax(axis=-1)


def in_pieces(compute: Callable[[np.ndarray], np.ndarray], X: np.ndarray, width: int) -> np.ndarray:
    """`compute(X)` in bounded memory, for work that needs `width` cells per row."""
    step = max(1, PIECE_CELLS // max(1, width))
    if len(X) <= step:
        return compute(X)
    return np.concatenate([compute(X[start : start + step]) for start in range(0, len(X), step)])


def importance_sheet(names: Sequence[str], importances: np.ndarray) -> Sheet:
    """Importances per feature, strongest first; a category's columns count together."""
    totals = dict.fromkeys(names, 0.0)
    for name, importance in zip(names, importances, strict=True):
        totals[name] += float(importance)
    ranked = sorted(totals, key=lambda name: -totals[name])
    return {"feature": ranked, "importance": [totals[name] for name in ranked]}
