"""libsvm, called directly. Distances are computed once per fold, and a kernel once per gamma."""

import numpy as np
from sklearn.svm import _libsvm

from geoml_cli.models.estimators import svm
from geoml_cli.models.fast.unchecked import Unchecked

_C_SVC, _EPSILON_SVR = 0, 3
_NO_VECTORS = np.empty((0, 0))


class FastSvm(Unchecked, svm.SupportVectors):
    def _solve(self, y: np.ndarray, weights: np.ndarray, C: float) -> bool:
        if len(y) > svm.MATRIX_ROWS:
            return super()._solve(y, weights, C)
        self.type_ = _C_SVC if self.n_classes_ else _EPSILON_SVR
        _libsvm.set_verbosity_wrap(0)
        solved = _libsvm.fit(
            self._kernel_matrix(self.X_),
            y.astype(float),
            svm_type=self.type_,
            kernel="precomputed",
            C=C,
            epsilon=self.epsilon,
            tol=self.tol,
            max_iter=self.max_iter,
            sample_weight=weights,
            cache_size=200.0,
        )
        self.support_, self.solution_ = solved[0], solved[2:5]
        return solved[7] == 0

    def _decisions(self, X: np.ndarray) -> np.ndarray:
        if len(self.X_) > svm.MATRIX_ROWS:
            return super()._decisions(X)
        counts, coefficients, intercepts = self.solution_
        if not len(self.support_):
            return np.tile(intercepts, (len(X), 1))
        solution = self.support_, _NO_VECTORS, counts, coefficients, intercepts
        return _libsvm.decision_function(
            self._kernel_matrix(X), *solution, svm_type=self.type_, kernel="precomputed"
        )

    def _cells_per_row(self, X: np.ndarray) -> int:
        # The cache knows rows by their identity, so what it can hold is not cut into pieces.
        fits_cache = len(X) <= len(self.X_) <= svm.MATRIX_ROWS
        return 1 if fits_cache else len(self.X_)

    def _kernel_matrix(self, X: np.ndarray) -> np.ndarray:
        """Only the latest matrices are kept: those of the training rows, and of one other set."""
        kernel, side = self.kernel_, "training" if X is self.X_ else "other"
        rows, earlier, products, matrix = self.cache.pop(side, (None, None, None, None))
        if rows is not X or (earlier.name == "rbf") != (kernel.name == "rbf"):
            earlier, products = None, kernel.products(X, self.X_)
        if earlier != kernel:
            del matrix  # before its successor is made, as each may take 250 MB
            matrix = kernel.from_products(products)
        self.cache[side] = X, kernel, products, matrix
        return matrix
