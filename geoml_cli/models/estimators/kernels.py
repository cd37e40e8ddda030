"""Kernel matrices, in two steps, so that candidates can share the first."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist


class Kernel(NamedTuple):
    name: str
    gamma: float
    degree: int
    coef0: float

    def between(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return self.from_products(self.products(A, B))

    def products(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """Squared distances or dot products, which do not depend on the kernel's parameters."""
        return cdist(A, B, "sqeuclidean") if self.name == "rbf" else A @ B.T

    def from_products(self, products: np.ndarray) -> np.ndarray:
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
