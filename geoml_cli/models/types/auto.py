"""The model with no settings: the plain mean of three that err in different ways.

A forest finds thresholds. Extra trees find products and ratios, the form of most rock indices.
A Gaussian process finds smooth trends. The mean is not weighted, because weights learned from a
few hundred rows are mostly noise.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from geoml_cli.models.declaration import (
    CLASSIFICATION,
    RANDOM_STATE,
    REGRESSION,
    Model,
    Params,
)
from geoml_cli.models.fitted import Fitted, Sheet, importance_sheet, in_pieces
from geoml_cli.models.gaussian import BOUNDS, ENOUGH_ROWS, most_probable, some_rows
from geoml_cli.models.rows import Rows
from geoml_cli.models.types.forest import EXTRA_TREES, RANDOM_FOREST, Forest

TREES = 300
# Pairs and length scales are made for the strongest features only, which bounds the cost.
PAIRED_FEATURES, SMOOTH_FEATURES = 10, 20
SMOOTH_ROWS = 2_500


class Auto(Fitted):
    def __init__(self, rows: Rows, params: Params) -> None:
        task = CLASSIFICATION if rows.n_classes else REGRESSION
        shared = params | {"n_estimators": TREES}
        self.rows = rows
        self.forest = Forest(rows, RANDOM_FOREST.defaults(task) | shared)
        self.importances = self.forest.importances()
        self.strongest = np.argsort(-self.importances, kind="stable")
        self.warp = Warp(rows.X)
        Z = self.warp(rows.X)
        targets = np.eye(rows.n_classes)[rows.y] if rows.n_classes else rows.y[:, None]
        self.trend = _trend(Z, rows, targets)
        # Leaves of two rows keep these trees from memorising, as the forest does.
        settings = shared | {"max_features": 1 / 3, "min_samples_leaf": 2}
        self.extra = EXTRA_TREES.fit(
            replace(rows, X=self._widened(Z)), EXTRA_TREES.defaults(task) | settings
        )
        self.smooth = Smooth(Z[:, self.strongest[:SMOOTH_FEATURES]], targets, rows.picks)

    def _widened(self, Z: np.ndarray) -> np.ndarray:
        """Adds sums and differences, which on logarithms are products and ratios, and trends."""
        top = Z[:, self.strongest[:PAIRED_FEATURES]]
        i, j = np.triu_indices(top.shape[1], 1)
        trends = self.trend.predict(Z).reshape(len(Z), -1)
        # Repeated, so that a split is about as likely to be offered a trend as a feature.
        trends = np.tile(trends, max(1, Z.shape[1] // trends.shape[1]))
        return np.hstack([Z, top[:, i] - top[:, j], top[:, i] + top[:, j], trends])

    def scores(self, X: np.ndarray) -> np.ndarray:
        Z = self.warp(X)
        smooth = self.smooth(Z[:, self.strongest[:SMOOTH_FEATURES]])
        if self.rows.n_classes:
            smooth = smooth.clip(0) + 1e-6
            smooth /= smooth.sum(axis=1, keepdims=True)
        trees = self.forest.scores(X) + self.extra.scores(self._widened(Z))
        return (trees + smooth.reshape(trees.shape)) / 3

    def details(self) -> dict[str, Sheet]:
        return {"importances": importance_sheet(self.rows.names, self.importances)}


class Warp:
    """Standardises each feature, after a logarithm where that makes it less skewed."""

    def __init__(self, X: np.ndarray) -> None:
        lowest = X.min(axis=0)
        smallest_positive = np.where(X > 0, X, np.inf).min(axis=0)
        can_log = (lowest >= 0) & np.isfinite(smallest_positive)
        self.shift = np.where(can_log & (lowest == 0), smallest_positive, 0)
        # A new row far below the training range must not fall to minus infinity.
        self.floor = np.where(can_log, (lowest + self.shift) / 2, 1)
        self.logged = can_log & (_skew(self._log(X)) < _skew(X) - 1e-9)
        self.centre, self.spread = 0.0, 1.0
        warped = self(X)
        self.centre, self.spread = warped.mean(axis=0), _spread(warped)

    def _log(self, X: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(X + self.shift, self.floor))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return (np.where(self.logged, self._log(X), X) - self.centre) / self.spread


def _spread(X: np.ndarray) -> Any:
    return np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)


def _skew(X: np.ndarray) -> np.ndarray:
    return np.abs((((X - X.mean(axis=0)) / _spread(X)) ** 3).mean(axis=0))


def _trend(Z: np.ndarray, rows: Rows, targets: np.ndarray) -> Any:
    """A linear score for the value or each class, and one for the grade if there is an order."""
    from sklearn.linear_model import RidgeCV

    if rows.n_classes == 2:
        targets = targets[:, 1:]
    elif rows.n_classes and rows.ordered:
        targets = np.column_stack([targets, rows.y])
    return RidgeCV(np.logspace(-2, 3, 10)).fit(Z, targets)


class Smooth:
    """A Gaussian process with a length scale per feature. Classes are fitted as 0/1 values."""

    def __init__(self, Z: np.ndarray, targets: np.ndarray, picks: np.ndarray) -> None:
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern, WhiteKernel

        width = Z.shape[1]
        self.centre, self.spread = (
            targets[picks].mean(axis=0),
            np.sqrt(targets.var(axis=0).mean()) or 1,
        )
        scaled = (targets - self.centre) / self.spread
        curved = Matern(np.full(width, np.sqrt(width)), BOUNDS, nu=1.5) * ConstantKernel(
            1.0, BOUNDS
        )
        straight = ConstantKernel(0.2 / width, BOUNDS) * DotProduct(0, "fixed")
        kernel = curved + straight + WhiteKernel(0.2, BOUNDS)
        few, many = some_rows(len(Z), ENOUGH_ROWS), picks[some_rows(len(picks), SMOOTH_ROWS)]
        # Here the optimiser's steps are a budget, so using them all is no failure.
        optimiser = partial(most_probable, tied=slice(width), warn=False)
        settled = GaussianProcessRegressor(kernel, optimizer=optimiser).fit(Z[few], scaled[few])
        self.process = GaussianProcessRegressor(settled.kernel_, optimizer=None).fit(
            Z[many], scaled[many]
        )

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        means = in_pieces(self.process.predict, Z, SMOOTH_ROWS)
        return means.reshape(len(Z), -1) * self.spread + self.centre


MODELS = [
    Model(
        "auto",
        "the mean of a forest, extra trees and a Gaussian process",
        "No settings: the mean of a forest, extra trees on ratios, and a Gaussian process.",
        Auto,
        {"random_state": RANDOM_STATE},
        scales_itself=True,
        imports=(*RANDOM_FOREST.imports, "sklearn.gaussian_process", "sklearn.linear_model"),
    )
]
