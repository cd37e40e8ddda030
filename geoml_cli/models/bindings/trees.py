"""scikit-learn's compiled tree builder."""

from typing import Any

import numpy as np
from sklearn.tree import _criterion, _splitter, _tree

_CRITERIA = {
    "gini": _criterion.Gini,
    "entropy": _criterion.Entropy,
    "log_loss": _criterion.Entropy,
    "squared_error": _criterion.MSE,
    "absolute_error": _criterion.MAE,
}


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
