"""Ordered grades from a two-class model for each "this grade or worse" (Frank and Hall 2001)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from geoml_cli.models.estimators.base import ProbabilityClassifier
from geoml_cli.models.scores import from_at_least, scores_of, staged_scores_of


class AtLeast(ProbabilityClassifier):
    """If `estimator` is monotone in a feature, so is the chance of each grade or worse."""

    ordered = True

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._check_training(X, y)
        targets = [(y >= grade).astype(int) for grade in range(1, self.n_classes_)]
        self.estimators_ = [clone(self.estimator).fit(X, target) for target in targets]
        return self

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        chances = [scores_of(estimator, X)[:, 1] for estimator in self.estimators_]
        return from_at_least(np.stack(chances, axis=-1))

    def staged_scores(self, X: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        chances = [staged_scores_of(each, X, sizes)[..., 1] for each in self.estimators_]
        return from_at_least(np.stack(chances, axis=-1))
