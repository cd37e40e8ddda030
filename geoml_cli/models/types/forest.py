"""Random forests and extremely randomised trees, tree for tree the same as scikit-learn's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from geoml_cli.models.declaration import (
    CLASS_WEIGHT,
    CLASSIFICATION,
    RANDOM_STATE,
    REGRESSION,
    Columns,
    Model,
    Param,
    Params,
)
from geoml_cli.models.fitted import PIECE_CELLS, Sheet, Staged, importance_sheet, labels_of
from geoml_cli.models.rows import Rows

# About 300 MB. Trees past it are grown again from their seeds when needed.
KEPT_NODES = 3_500_000
CRITERIA = {
    CLASSIFICATION: ("gini", "entropy", "log_loss"),
    REGRESSION: ("squared_error", "absolute_error"),
}


class Forest(Staged):
    def __init__(self, rows: Rows, params: Params, random_cuts: bool = False) -> None:
        from geoml_cli.models.bindings.trees import TreeGrower

        X, y = rows.with_copies()
        self.rows = rows
        self.size = params["n_estimators"]
        self.bootstrap = params["bootstrap"]
        weights = rows.row_weights(params.get("class_weight"))
        self.weights = None if weights is None else weights[rows.picks]
        self.random = np.random.RandomState(params["random_state"])
        self.seeds = self.random.randint(np.iinfo(np.int32).max, size=int(self.size)).tolist()
        self.grower = TreeGrower(
            X,
            y,
            rows.n_classes,
            random_cuts=random_cuts,
            criterion=params["criterion"],
            max_features=_feature_count(params["max_features"], X.shape[1]),
            max_depth=params["max_depth"],
            min_samples_split=_row_count(params["min_samples_split"], len(y)),
            min_samples_leaf=_row_count(params["min_samples_leaf"], len(y)),
        )
        self.kept: list[Any] = []
        # A tuner's forest is asked once, so keeping its trees would only cost memory.
        self.room = KEPT_NODES if rows.held_out is None else 0

    def trees(self) -> Iterator[Any]:
        yield from list(self.kept)
        for seed in self.seeds[len(self.kept) :]:
            tree = self.grower.grow(seed, self._bag(seed) if self.bootstrap else self.weights)
            self.room -= tree.node_count
            if self.room > 0:
                self.kept.append(tree)
            yield tree

    def _bag(self, seed: int) -> np.ndarray:
        """How often each row is drawn for one tree."""
        n = len(self.rows.picks)

        def draw() -> np.ndarray:
            self.random.seed(seed)
            if self.weights is None:
                drawn = self.random.randint(0, n, n)
            else:
                drawn = self.random.choice(n, n, p=self.weights / self.weights.sum())
            return np.bincount(drawn, minlength=n).astype(float)

        shared = self.weights is None and n * self.size <= PIECE_CELLS
        return self.rows.cached(("bag", seed), draw) if shared else draw()

    def stages(self, X: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        X = np.asarray(X, dtype=np.float32)
        total = np.zeros((len(X), self.rows.n_classes or 1))
        wanted, means = set(sizes), []
        for count, tree in enumerate(self.trees(), 1):
            total += tree.predict(X)
            if count in wanted:
                means.append(total / count)
        return np.array(means) if self.rows.n_classes else np.array(means)[..., 0]

    def importances(self) -> np.ndarray:
        """Each column's share of the decrease in impurity."""
        total = np.sum([tree.compute_feature_importances() for tree in self.trees()], axis=0)
        return total / (np.sum(total) or 1)

    def details(self) -> dict[str, Sheet]:
        sheets = {"importances": importance_sheet(self.rows.names, self.importances())}
        # A row that is oversampled or weighted up is hardly ever out of the bag, and SMOTE's rows
        # are made from real ones. The error would leave out the very class that is hardest.
        resampled = self.rows.invented or len(self.rows.picks) > len(self.rows.y)
        if self.bootstrap and not resampled and self.weights is None:
            sheets["oob_curve"] = {"trees": range(1, self.size + 1), "error": self._oob_errors()}
        return sheets

    def _oob_errors(self) -> list[float]:
        """The ensemble's error rate or mean squared error on rows that its trees did not draw."""
        rows = self.rows
        X = rows.X.astype(np.float32)
        total, votes = np.zeros((len(X), rows.n_classes or 1)), np.zeros(len(X))
        errors = []
        for seed, tree in zip(self.seeds, self.trees(), strict=True):
            out = np.bincount(rows.picks, self._bag(seed)) == 0
            total[out] += tree.predict(X[out])
            votes += out
            seen = votes > 0
            if rows.n_classes:
                loss = labels_of(total[seen], rows.ordered) != rows.y[seen]
            else:
                loss = (
                    rows.to_unit(total[seen, 0] / votes[seen]) - rows.to_unit(rows.y[seen])
                ) ** 2
            errors.append(float(loss.mean()) if seen.any() else math.nan)
        return errors


def _feature_count(value: Any, columns: int) -> int:
    if isinstance(value, int):
        return min(value, columns)
    named = {"sqrt": math.sqrt(columns), "log2": math.log2(columns), None: columns}
    return max(1, int(named[value] if value in named else value * columns))


def _row_count(value: float, rows: int) -> int:
    return value if isinstance(value, int) else math.ceil(value * rows)


def _check(params: Params, columns: Columns) -> None:
    allowed = CRITERIA[columns.task]
    if params["criterion"] not in allowed:
        raise ValueError(
            f"criterion {params['criterion']} does not suit the task; use {allowed[0]}"
        )


TREE_PARAMS = {
    "n_estimators": Param("Number of trees.", 100, int, low=1, high=100_000),
    "max_depth": Param("Depth of each tree; null is unlimited.", None, int, (None,), 0, high=1000),
    "max_features": Param(
        "Features tried at each split.",
        {CLASSIFICATION: "sqrt", REGRESSION: 1.0},
        int,
        ("sqrt", "log2", None),
        low=1,
        or_share=True,
    ),
    "min_samples_split": Param(
        "Fewest rows to split.", 2, int, low=2, high=10**9, or_share=True, smooths=True
    ),
    "min_samples_leaf": Param(
        "Fewest rows in a leaf.", 1, int, low=1, high=10**9, or_share=True, smooths=True
    ),
    "random_state": RANDOM_STATE,
}
RANDOM_FOREST = Model(
    "random_forest",
    "a random forest",
    "Random forest, with out-of-bag error against the number of trees, and importances.",
    Forest,
    {
        **TREE_PARAMS,
        "criterion": Param(
            "Measure of a split.",
            {task: names[0] for task, names in CRITERIA.items()},
            words=CRITERIA[CLASSIFICATION] + CRITERIA[REGRESSION],
        ),
        "bootstrap": Param("Draw each tree's rows with replacement.", True, words=(True, False)),
        "class_weight": CLASS_WEIGHT,
    },
    space={"n_estimators": {"low": 10, "high": 200}, "max_depth": {"low": 1, "high": 10}},
    prefix="n_estimators",
    weighted=True,
    check=_check,
    imports=("geoml_cli.models.bindings.trees",),
)
EXTRA_TREES = replace(
    RANDOM_FOREST,
    type="extra_trees",
    title="extremely randomised trees",
    summary="Extremely randomised trees: a smoother forest that cuts at random thresholds.",
    fit=partial(Forest, random_cuts=True),
    params={
        **RANDOM_FOREST.params,
        "bootstrap": replace(RANDOM_FOREST.params["bootstrap"], default=False),
    },
)
MODELS = [RANDOM_FOREST, EXTRA_TREES]
