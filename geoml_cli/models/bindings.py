"""The only use of scikit-learn's private API: its compiled SVM solver and tree builder.

On small tables the public estimators spend most of each fit validating their input.
tests/models compares both with the public estimators, and pyproject.toml caps the version.
"""

from typing import Any

import numpy as np
from sklearn.svm import _libsvm
from sklearn.tree import _criterion, _splitter, _tree

_libsvm.set_verbosity_wrap(0)

_C_SVC, _EPSILON_SVR = 0, 3
_CRITERIA = {
    "gini": _criterion.Gini,
    "entropy": _criterion.Entropy,
    "log_loss": _criterion.Entropy,
    "squared_error": _criterion.MSE,
    "absolute_error": _criterion.MAE,
}
_NO_VECTORS = np.empty((0, 0))


class SvmSolution:
    """libsvm's fit. With `kernel="precomputed"`, X is the kernel matrix."""

    def __init__(self, X: np.ndarray, y: np.ndarray, classify: bool, **settings: Any) -> None:
        self._type = _C_SVC if classify else _EPSILON_SVR
        solved = _libsvm.fit(X, y, svm_type=self._type, cache_size=200.0, **settings)
        self.support: np.ndarray = solved[0]
        self._counts, self._coefficients, self._intercepts = solved[2:5]
        self.converged = solved[7] == 0

    def decide(self, kernel: np.ndarray, support_only: bool) -> np.ndarray:
        """Decision values, a column per pair of classes, from new rows by training rows."""
        if not len(self.support):
            return np.tile(self._intercepts, (len(kernel), 1))
        columns = np.arange(len(self.support), dtype=np.int32) if support_only else self.support
        return _libsvm.decision_function(
            kernel,
            columns,
            _NO_VECTORS,
            self._counts,
            self._coefficients,
            self._intercepts,
            svm_type=self._type,
            kernel="precomputed",
        )


class TreeGrower:
    """Grows the trees that scikit-learn's forests would, given the same seeds and weights."""

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        n_classes: int,
        *,
        random_cuts: bool,
        criterion: str,
        max_features: int,
        max_depth: int | None,
        min_samples_split: int,
        min_samples_leaf: int,
    ) -> None:
        self._X = np.asfortranarray(X, dtype=np.float32)
        self._y = np.ascontiguousarray(y, dtype=float).reshape(-1, 1)
        self._outputs = np.array([n_classes or 1], dtype=np.intp)
        self._random = np.random.RandomState(0)
        impurity = _CRITERIA[criterion](1, self._outputs if n_classes else len(y))
        cuts = _splitter.RandomSplitter if random_cuts else _splitter.BestSplitter
        self._builder = _tree.DepthFirstTreeBuilder(
            cuts(impurity, max_features, min_samples_leaf, 0.0, self._random, None),
            max(min_samples_split, 2 * min_samples_leaf),
            min_samples_leaf,
            0.0,
            np.iinfo(np.int32).max if max_depth is None else max_depth,
            0.0,
        )

    def grow(self, seed: int, weights: np.ndarray | None) -> Any:
        self._random.seed(seed)
        tree = _tree.Tree(self._X.shape[1], self._outputs, 1)
        self._builder.build(tree, self._X, self._y, weights, None)
        return tree
