"""Boosting on a matrix that is binned once per fold."""

from typing import Any

import numpy as np

from geoml_cli.models.estimators.boosting import Boosted
from geoml_cli.models.fast.unchecked import Unchecked


class FastBoosted(Unchecked, Boosted):
    def _matrix(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Any:
        """Only the latest is kept. Rows are compared by value, as oversampling copies them."""
        key = X.tobytes(), y.tobytes(), weights is None, self.library.matrix_key(self.params)
        earlier, matrix = self.cache.get(self.library, (None, None))
        if earlier != key:
            matrix = super()._matrix(X, y, weights)
            self.cache[self.library] = key, matrix
        return matrix
