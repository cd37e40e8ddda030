"""Forests from scikit-learn's compiled tree builder, tree for tree the same as its own."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.tree import _criterion, _splitter, _tree

from geoml_cli.models.declaration import Params
from geoml_cli.models.fast.unchecked import Unchecked
from geoml_cli.models.scores import PIECE_CELLS
from geoml_cli.models.training_rows import balancing_weights

_CRITERIA = {
    "gini": _criterion.Gini,
    "entropy": _criterion.Entropy,
    "log_loss": _criterion.Entropy,
    "squared_error": _criterion.MSE,
    "absolute_error": _criterion.MAE,
}
_LARGEST_INT = np.iinfo(np.int32).max


class FastForest(Unchecked):
    """A random forest, or with `random_cuts` extremely randomised trees."""

    def __init__(self, params: Params, random_cuts: bool) -> None:
        self.params, self.random_cuts = params, random_cuts

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self._check_training(X, y)
        params, weights = self.params, sample_weight
        if params.get("class_weight"):
            own = np.ones(len(y)) if weights is None else weights
            weights = balancing_weights(y, own) * own
        random = np.random.RandomState(params["random_state"])
        seeds = random.randint(_LARGEST_INT, size=int(params["n_estimators"])).tolist()
        outputs = np.array([self.n_classes_ or 1], dtype=np.intp)
        builder = self._builder(X, outputs, random)
        X, targets = np.asfortranarray(X, dtype=np.float32), y.astype(float).reshape(-1, 1)
        self.trees_ = [_tree.Tree(X.shape[1], outputs, 1) for _ in seeds]
        for tree, seed in zip(self.trees_, seeds, strict=True):
            drawn = self._draw(random, seed, len(y), weights) if params["bootstrap"] else weights
            random.seed(seed)
            builder.build(tree, X, targets, drawn, None)
        return self

    def _builder(self, X: np.ndarray, outputs: np.ndarray, random: np.random.RandomState) -> Any:
        params, (rows, columns) = self.params, X.shape
        impurity = _CRITERIA[params["criterion"]](1, outputs if self.n_classes_ else rows)
        splitter = _splitter.RandomSplitter if self.random_cuts else _splitter.BestSplitter
        leaf = _row_count(params["min_samples_leaf"], rows)
        features = _feature_count(params["max_features"], columns)
        return _tree.DepthFirstTreeBuilder(
            splitter(impurity, features, leaf, 0.0, random, None),
            max(_row_count(params["min_samples_split"], rows), 2 * leaf),
            leaf,
            0.0,
            params["max_depth"] or _LARGEST_INT,
            0.0,
        )

    def _draw(
        self, random: np.random.RandomState, seed: int, rows: int, weights: np.ndarray | None
    ) -> np.ndarray:
        """How often each row is drawn for one tree. Candidates share the unweighted draws."""
        shared = weights is None and rows * self.params["n_estimators"] <= PIECE_CELLS
        if shared and (seed, rows) in self.cache:
            return self.cache[seed, rows]
        random.seed(seed)
        if weights is None:
            drawn = random.randint(0, rows, rows)
        else:
            drawn = random.choice(rows, rows, p=weights / weights.sum())
        counts = np.bincount(drawn, minlength=rows).astype(float)
        if shared:
            self.cache[seed, rows] = counts
        return counts

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        return self.staged_scores(X, [len(self.trees_)])[0]

    def staged_scores(self, X: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        X = np.asarray(X, dtype=np.float32)
        total, wanted, means = np.zeros((len(X), self.n_classes_ or 1)), set(sizes), []
        for count, tree in enumerate(self.trees_, 1):
            total += tree.predict(X)
            if count in wanted:
                means.append(total / count)
        return np.array(means) if self.n_classes_ else np.array(means)[..., 0]

    @property
    def feature_importances_(self) -> np.ndarray:
        total = np.sum([tree.compute_feature_importances() for tree in self.trees_], axis=0)
        return total / (np.sum(total) or 1)


def _feature_count(value: Any, columns: int) -> int:
    if isinstance(value, int):
        return min(value, columns)
    named = {"sqrt": math.sqrt(columns), "log2": math.log2(columns), None: columns}
    return max(1, int(named[value] if value in named else value * columns))


def _row_count(value: float, rows: int) -> int:
    return value if isinstance(value, int) else math.ceil(value * rows)
