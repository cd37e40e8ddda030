"""The model with no settings: the plain mean of three that err in different ways.

A forest finds thresholds. Extra trees find products and ratios, the form of most rock indices.
A Gaussian process finds smooth trends. The mean is not weighted, because weights learned from a
few hundred rows are mostly noise.
"""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern, WhiteKernel
from sklearn.linear_model import RidgeCV

from geoml_cli.models.declaration import Model, Problem
from geoml_cli.models.estimators.base import Estimator, ProbabilityClassifier, Regressor
from geoml_cli.models.estimators.gaussian_process import BOUNDS, most_probable
from geoml_cli.models.scores import in_pieces, scores_of
from geoml_cli.models.types.forest import EXTRA_TREES, RANDOM_FOREST

TREES = 300
# Pairs and length scales are made for the strongest features only, which bounds the cost.
PAIRED_FEATURES, SMOOTH_FEATURES = 10, 20
# The likelihood of a few rows settles the kernel's settings; the process is then fitted on more.
SETTLING_ROWS, SMOOTH_ROWS = 300, 2_500


class Auto(Estimator):
    """With `ordered`, the sorted labels are taken for grades from the mildest."""

    is_fast = False

    def __init__(self, random_state: int | None = None, ordered: bool = False) -> None:
        self.random_state, self.ordered = random_state, ordered

    def fit(self, X: Any, y: Any, sample_indices: Any = None) -> Self:
        """X has shape (rows, features), without gaps. Unscaled values keep their logarithms."""
        X, y = self._check_training(X, y)
        if len(y) < 2:
            raise ValueError("The model cannot be fitted on 1 sample.")
        sample = np.arange(len(y)) if sample_indices is None else sample_indices
        self.forest_ = self._trees(RANDOM_FOREST).fit(X[sample], y[sample])
        self.feature_importances_ = self.forest_.feature_importances_
        self.strongest_ = np.argsort(-self.feature_importances_, kind="stable")
        self.scaler_ = LogScaler(X)
        Z = self.scaler_(X)
        targets = np.eye(self.n_classes_)[y] if self.n_classes_ else y[:, None]
        self.trend_ = RidgeCV(np.logspace(-2, 3, 10)).fit(Z, self._trend_targets(y, targets))
        # Leaves of two rows keep these trees from memorising, as the forest does.
        extra_trees = self._trees(EXTRA_TREES, max_features=1 / 3, min_samples_leaf=2)
        self.extra_trees_ = extra_trees.fit(self._widened(Z)[sample], y[sample])
        self.process_ = SmoothTrend(Z[:, self.strongest_[:SMOOTH_FEATURES]], targets, sample)
        return self

    def _trees(self, model: Model, **params: Any) -> Any:
        problem = Problem(classes=tuple(map(str, range(self.n_classes_))))
        params |= {"n_estimators": TREES, "random_state": self.random_state}
        params = model.defaults(problem.task) | params
        return model.build(params, problem, {} if self.is_fast else None)

    def _trend_targets(self, y: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The value or each class, and the grade if there is an order."""
        if self.n_classes_ == 2:
            return targets[:, 1:]
        return np.column_stack([targets, y]) if self.n_classes_ and self.ordered else targets

    def _widened(self, Z: np.ndarray) -> np.ndarray:
        """Adds sums and differences, which on logarithms are products and ratios, and trends."""
        top = Z[:, self.strongest_[:PAIRED_FEATURES]]
        i, j = np.triu_indices(top.shape[1], 1)
        trends = self.trend_.predict(Z).reshape(len(Z), -1)
        # Repeated, so that a split is about as likely to be offered a trend as a feature.
        trends = np.tile(trends, max(1, Z.shape[1] // trends.shape[1]))
        return np.hstack([Z, top[:, i] - top[:, j], top[:, i] + top[:, j], trends])

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        Z = self.scaler_(X)
        smooth = self.process_(Z[:, self.strongest_[:SMOOTH_FEATURES]])
        if self.n_classes_:
            smooth = smooth.clip(0) + 1e-6
            smooth /= smooth.sum(axis=1, keepdims=True)
        trees = scores_of(self.forest_, X) + scores_of(self.extra_trees_, self._widened(Z))
        return (trees + smooth.reshape(trees.shape)) / 3


class AutoClassifier(ProbabilityClassifier, Auto):
    """geoml's `auto` model for classes: a forest, extra trees and a Gaussian process."""


class AutoRegressor(Regressor, Auto):
    """geoml's `auto` model for values: a forest, extra trees and a Gaussian process."""


class LogScaler:
    """Standardises each feature, after a logarithm where that makes it less skewed."""

    def __init__(self, X: np.ndarray) -> None:
        lowest = X.min(axis=0)
        smallest_positive = np.where(X > 0, X, np.inf).min(axis=0)
        can_log = (lowest >= 0) & np.isfinite(smallest_positive)
        self.shift = np.where(can_log & (lowest == 0), smallest_positive, 0)
        # A new row far below the training range must not fall to minus infinity.
        self.floor = np.where(can_log, (lowest + self.shift) / 2, 1)
        self.logged = can_log & (_skew(self._log(X)) < _skew(X) - 1e-9)
        logged = np.where(self.logged, self._log(X), X)
        self.centre, self.spread = logged.mean(axis=0), _spread(logged)

    def _log(self, X: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(X + self.shift, self.floor))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return (np.where(self.logged, self._log(X), X) - self.centre) / self.spread


def _spread(X: np.ndarray) -> np.ndarray:
    return np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)


def _skew(X: np.ndarray) -> np.ndarray:
    return np.abs((((X - X.mean(axis=0)) / _spread(X)) ** 3).mean(axis=0))


class SmoothTrend:
    """A Gaussian process with a length scale per feature. Classes are fitted as 0/1 values."""

    def __init__(self, Z: np.ndarray, targets: np.ndarray, sample: np.ndarray) -> None:
        width = Z.shape[1]
        self.centre = targets[sample].mean(axis=0)
        self.spread = np.sqrt(targets.var(axis=0).mean()) or 1
        scaled = (targets - self.centre) / self.spread
        curved = Matern(np.full(width, np.sqrt(width)), BOUNDS, nu=1.5)
        straight = ConstantKernel(0.2 / width, BOUNDS) * DotProduct(0, "fixed")
        kernel = curved * ConstantKernel(1.0, BOUNDS) + straight + WhiteKernel(0.2, BOUNDS)
        few = _spread_evenly(len(Z), SETTLING_ROWS)
        many = sample[_spread_evenly(len(sample), SMOOTH_ROWS)]
        # Here the optimiser's steps are a budget, so using them all is no failure.
        optimiser = partial(most_probable, tied=slice(width), warn=False)
        settled = GaussianProcessRegressor(kernel, optimizer=optimiser).fit(Z[few], scaled[few])
        self.process = GaussianProcessRegressor(settled.kernel_, optimizer=None)
        self.process.fit(Z[many], scaled[many])

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        means = in_pieces(self.process.predict, Z, SMOOTH_ROWS)
        return means.reshape(len(Z), -1) * self.spread + self.centre


def _spread_evenly(count: int, most: int) -> np.ndarray:
    """Positions throughout the table, so that a sorted one is still seen whole."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
