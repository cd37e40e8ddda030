"""Kernel matrices. The distances or dot products behind them are computed once per fold."""

from dataclasses import dataclass

import numpy as np

from geoml_cli.models.rows import Rows


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return cdist(A, B, "sqeuclidean")


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float
    degree: int
    coef0: float

    def between(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return self._from(self._products(A, B))

    def shared(self, rows: Rows, X: np.ndarray) -> np.ndarray:
        """The kernel of the training or held-out rows. Only the latest one is kept."""
        side = "training" if X is rows.X else "held out"
        if rows.cache.get(("kernel", side), (None,))[0] != self:
            rows.cache.pop(("kernel", side), None)
            key = ("products", side, self.name == "rbf")
            products = rows.cached(key, lambda: self._products(X, rows.X))
            rows.cache["kernel", side] = self, self._from(products)
        return rows.cache["kernel", side][1]

    def _products(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return squared_distances(A, B) if self.name == "rbf" else A @ B.T

    def _from(self, products: np.ndarray) -> np.ndarray:
        if self.name == "linear":
            return products
        if self.name == "rbf":
            exponent = products * -self.gamma
            return np.exp(exponent, out=exponent)
        base = products * self.gamma
        base += self.coef0
        return np.tanh(base, out=base) if self.name == "sigmoid" else _power(base, self.degree)


def _power(base: np.ndarray, degree: int) -> np.ndarray:
    """By repeated squaring: it rounds as libsvm does and is far quicker than `**`."""
    result = base.copy() if degree % 2 else np.ones_like(base)
    while degree := degree // 2:
        base *= base
        if degree % 2:
            result *= base
    return result
