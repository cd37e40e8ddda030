"""Training rows as a model receives them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


@dataclass
class Rows:
    X: np.ndarray
    # Class indices from 0, mildest first where `ordered`, or measured values.
    y: np.ndarray
    # 0 in regression.
    n_classes: int
    ordered: bool
    # The feature that each column of X came from.
    names: tuple[str, ...]
    # The rows to train on: each once, then the copies made by random oversampling.
    picks: np.ndarray
    # How many rows at the end of X were made up by SMOTE.
    invented: int = 0
    # Boosting weights, with mean 1 over `picks`.
    weights: np.ndarray | None = None
    # The features of the rows that a tuner scores on, so that work on them can be cached too.
    held_out: np.ndarray | None = None
    # Takes values on the scale of `y` back to the target's unit.
    to_unit: Callable[[np.ndarray], np.ndarray] = np.asarray
    # Work shared by every candidate fitted on these rows.
    cache: dict[Hashable, Any] = field(default_factory=dict)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self.cache:
            self.cache[key] = compute()
        return self.cache[key]

    @property
    def copies(self) -> np.ndarray:
        """How many times each row counts."""
        return self.cached("copies", lambda: np.bincount(self.picks).astype(float))

    def with_copies(self) -> tuple[np.ndarray, np.ndarray]:
        """Features and targets with the oversampled copies written out."""
        return self.X[self.picks], self.y[self.picks]

    def reweighted(self, weights: np.ndarray) -> "Rows":
        return replace(self, weights=weights)

    def row_weights(self, class_weight: str | None = None) -> np.ndarray | None:
        """Boosting and class weights of each row, copies aside; None when all are 1."""
        if class_weight is None:
            return self.weights
        counts = np.bincount(self.y, self.copies)
        balanced = (counts.sum() / (len(counts) * counts))[self.y]
        return balanced if self.weights is None else balanced * self.weights

    def counted_weights(self, class_weight: str | None = None) -> np.ndarray:
        """`row_weights` with the copies counted in, for a model that needs each row only once."""
        weights = self.row_weights(class_weight)
        return self.copies if weights is None else self.copies * weights
