"""Predictions beside the truth, in the forms that metrics are computed from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Prediction(NamedTuple):
    """A model's answers for some rows."""

    # Class indices, or values.
    predicted: np.ndarray
    # Rows by classes; None in regression.
    scores: np.ndarray | None

    @property
    def class_scores(self) -> np.ndarray:
        assert self.scores is not None, "class scores were asked of a regression"
        return self.scores

    def take(self, rows: np.ndarray | slice) -> "Prediction":
        return Prediction(self.predicted[rows], None if self.scores is None else self.scores[rows])


def pooled(
    positions: Sequence[np.ndarray], parts: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Join the results for disjoint sets of positions, in table order."""
    joined = np.concatenate(positions)
    return np.sort(joined), np.concatenate(parts)[np.argsort(joined)]


def pooled_predictions(
    parts: Sequence[tuple[np.ndarray, Prediction]],
) -> tuple[np.ndarray, Prediction]:
    """Join the predictions for disjoint sets of positions, in table order."""
    places = [positions for positions, _ in parts]
    positions, predicted = pooled(places, [part.predicted for _, part in parts])
    scores = [part.scores for _, part in parts if part.scores is not None]
    return positions, Prediction(predicted, pooled(places, scores)[1] if scores else None)


@dataclass
class Outcomes:
    """Several sets of predictions for the same rows, stacked so that they are scored at once.

    A tuner stacks candidates; an interval stacks resamples, as row weights.
    """

    actual: np.ndarray
    # Stack by rows.
    predicted: np.ndarray
    # Stack by rows by classes; None in regression.
    scores: np.ndarray | None = None
    # Stack by rows; None counts each row once.
    weights: np.ndarray | None = None
    # Each row's fold, where different fits predicted them.
    folds: np.ndarray | None = None

    @classmethod
    def single(
        cls, actual: np.ndarray, predicted: np.ndarray, scores: np.ndarray | None
    ) -> "Outcomes":
        """Return a stack of one set of predictions."""
        return cls(actual, predicted[None], None if scores is None else scores[None])

    @property
    def class_scores(self) -> np.ndarray:
        assert self.scores is not None, "a class metric was asked of a regression"
        return self.scores

    @property
    def n_classes(self) -> int:
        return self.class_scores.shape[-1]

    @property
    def rows_by_fold(self) -> list[np.ndarray]:
        folds = np.zeros(len(self.actual)) if self.folds is None else self.folds
        order = np.argsort(folds, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(folds[order])) + 1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted mean over the rows."""
        if self.weights is None:
            return values.mean(axis=-1)
        return ratio((values * self.weights).sum(axis=-1), self.weights.sum(axis=-1))

    @cached_property
    def confusion(self) -> np.ndarray:
        """The counts, of shape (stack, actual class, predicted class)."""
        k = self.n_classes
        cells, weights = self.actual * k + self.predicted, self.weights
        if weights is not None:
            cells, weights = np.broadcast_to(cells, weights.shape), weights.ravel()
        offsets = np.arange(len(cells))[:, None] * k * k
        counts = np.bincount((cells + offsets).ravel(), weights, len(cells) * k * k)
        return counts.reshape(-1, k, k)

    @cached_property
    def errors(self) -> np.ndarray:
        return self.predicted - self.actual


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Divide, giving NaN for undefined where the divisor is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


def mean_of_defined(values: np.ndarray, axis: int = -1) -> np.ndarray:
    return ratio(np.nansum(values, axis=axis), (~np.isnan(values)).sum(axis=axis))
