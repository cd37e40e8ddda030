"""Imputing, scaling and one-hot coding, with every statistic taken from the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geoml_cli.config.schema import Preprocess
from geoml_cli.tables.table import Table


class Transform:
    """Maps a table's features to a model's columns: numbers first, then one column per category."""

    def __init__(self, training: Table, features: Sequence[str], steps: Preprocess) -> None:
        self.features = tuple(features)
        place = {name: training.features.index(name) for name in features}
        numeric = [name for name in features if name not in training.categories]
        self.numeric = [place[name] for name in numeric]
        self.fill = _fill_values(training, steps.impute)
        X = self._filled(training.X)
        self.levels = {place[n]: np.unique(X[:, place[n]]) for n in features if n not in numeric}
        coded = [training.features[at] for at, levels in self.levels.items() for _ in levels]
        self.names = (*numeric, *coded)
        numbers = X[:, self.numeric]
        by_rank = steps.scale == "quantile" and numeric
        self.ranks = _quantiles(numbers) if by_rank else None
        self.factor, self.offset = _affine(numbers, steps.scale)

    def _filled(self, X: np.ndarray) -> np.ndarray:
        return X if self.fill is None else np.where(np.isnan(X), self.fill, X)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = self._filled(X)
        numbers = X[:, self.numeric]
        numbers = (
            self.ranks.transform(numbers) if self.ranks else numbers * self.factor + self.offset
        )
        coded = [X[:, [at]] == levels for at, levels in self.levels.items()]
        return np.ascontiguousarray(np.hstack([numbers, *coded]), dtype=float)


def _fill_values(training: Table, method: str | None) -> np.ndarray | None:
    if method is None:
        return None
    fill = np.zeros(len(training.features))
    for at, name in enumerate(training.features):
        known = training.X[~np.isnan(training.X[:, at]), at]
        if len(known) and name in training.categories:
            fill[at] = np.bincount(known.astype(int)).argmax()
        elif len(known):
            fill[at] = np.median(known) if method == "median" else known.mean()
    return fill


def _affine(X: np.ndarray, scale: str) -> tuple[np.ndarray | float, np.ndarray | float]:
    """Factor and offset. A column that is constant but for rounding is shifted, not stretched."""
    if scale == "magnitude":
        # Trees cannot split values less than 1e-7 apart. A power of two changes no digit.
        spread = np.ptp(X, axis=0)
        return np.where(spread < 1e-3, 2.0 ** -np.frexp(spread)[1], 1.0), 0.0
    if scale not in ("minmax", "zscore"):
        return 1.0, 0.0
    origin, spread = (X.min(0), np.ptp(X, axis=0)) if scale == "minmax" else (X.mean(0), X.std(0))
    factor = 1 / np.where(spread > 1e-13 * np.abs(origin), spread, 1)
    return factor, -origin * factor


def _quantiles(X: np.ndarray) -> Any:
    from sklearn.preprocessing import QuantileTransformer

    return QuantileTransformer(n_quantiles=min(1000, len(X)), subsample=None).fit(X)
