"""scikit-learn's histogram boosting, the only kind of its own that can be monotone."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from geoml_cli.models.estimators.base import Estimator, ProbabilityClassifier, Regressor
from geoml_cli.models.scores import scores_of, staged_scores_of


class MonotoneBoosting(Estimator):
    """`monotone` holds 1, -1 or 0 for the first columns. Other names are `gradient_boosting`'s."""

    def __init__(
        self,
        monotone: Sequence[int] = (),
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        max_depth: int | None = 3,
        min_samples_leaf: float = 1,
        random_state: int | None = None,
    ) -> None:
        self.monotone, self.n_estimators, self.learning_rate = monotone, n_estimators, learning_rate
        self.max_depth, self.min_samples_leaf = max_depth, min_samples_leaf
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._check_training(X, y)
        leaf = self.min_samples_leaf
        kind = HistGradientBoostingClassifier if self.n_classes_ else HistGradientBoostingRegressor
        self.boosting_ = kind(
            learning_rate=self.learning_rate,
            max_iter=self.n_estimators,
            max_depth=self.max_depth,
            min_samples_leaf=leaf if isinstance(leaf, int) else math.ceil(leaf * len(y)),
            l2_regularization=1.0,
            monotonic_cst=[*self.monotone, *[0] * (X.shape[1] - len(self.monotone))],
            early_stopping=False,
            random_state=self.random_state,
        ).fit(X, y)
        return self

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        return scores_of(self.boosting_, X)

    def staged_scores(self, X: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        return staged_scores_of(self.boosting_, X, sizes)


class MonotoneClassifier(ProbabilityClassifier, MonotoneBoosting):
    pass


class MonotoneRegressor(Regressor, MonotoneBoosting):
    pass
