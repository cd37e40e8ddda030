"""LightGBM."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.models.boosting import (
    Library,
    declare_booster,
    learning_rate_param,
    penalty_param,
    rounds_param,
    share_param,
)
from geoml_cli.models.declaration import Param, Params
from geoml_cli.models.training_rows import OK

# By the number of classes, which is 0 in regression.
OBJECTIVES = {0: "regression", 2: "binary"}
# Left to itself, LightGBM times two ways of building histograms and takes the quicker.
REPEATABLE = {"num_threads": 1, "verbosity": -1, "deterministic": True, "force_col_wise": True}
# Binning drops the features that no leaf of `min_child_samples` rows could use.
BINNING = ("max_bin", "min_child_samples", "random_state")


class LightGBM(Library):
    package = "lightgbm"

    def matrix(self, X: np.ndarray, y: np.ndarray, weights: Any, params: Params) -> Any:
        from lightgbm import Dataset

        binning = {name: params[name] for name in BINNING}
        return Dataset(X, y, weight=weights, params=REPEATABLE | binning).construct()

    def matrix_key(self, params: Params) -> tuple:
        return tuple(params[name] for name in BINNING)

    def train(self, matrix: Any, params: Params, n_classes: int, monotone: list[int]) -> Any:
        from lightgbm import Booster

        objective = OBJECTIVES.get(n_classes, "multiclass")
        settings: Params = params | REPEATABLE | {"objective": objective}
        if n_classes > 2:
            settings["num_class"] = n_classes
        if monotone:
            settings["monotone_constraints"] = monotone
        rounds = settings.pop(self.rounds)
        booster = Booster(settings, matrix)
        for _ in range(rounds):
            booster.update()
        return booster

    def predict(self, booster: Any, X: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
        return [booster.predict(X, num_iteration=size, num_threads=1) for size in sizes]

    def gains(self, booster: Any) -> np.ndarray:
        return booster.feature_importance("gain")

    def status(self, params: Params, rows: int) -> str:
        if rows < 2 * params["min_child_samples"]:
            return Message("learning.leaves_too_large", leaf=params["min_child_samples"])
        return OK


MODELS = [
    declare_booster(
        LightGBM(),
        "LightGBM",
        "LightGBM: boosted trees that grow leaf by leaf.",
        {
            "n_estimators": rounds_param(100),
            "learning_rate": learning_rate_param(0.1),
            "num_leaves": Param("Most leaves in a tree.", 31, int, low=2, high=131_072),
            "max_depth": Param(
                "Depth of each tree; -1 is unlimited.", -1, int, (-1,), 0, high=1000
            ),
            "min_child_samples": Param(
                "Fewest rows in a leaf.", 20, int, low=1, high=10**9, smooths=True
            ),
            "min_child_weight": penalty_param("Least sum of Hessians in a leaf.", 0.001),
            "min_split_gain": penalty_param("Least gain of a split.", 0.0),
            "subsample": share_param("Share of rows that each tree sees."),
            "subsample_freq": Param(
                "Rounds between draws of rows; 0 turns `subsample` off.", 1, int, low=0, high=10**5
            ),
            "colsample_bytree": share_param("Share of features that each tree sees."),
            "reg_alpha": penalty_param("L1 penalty on leaf values.", 0.0),
            "reg_lambda": penalty_param("L2 penalty on leaf values.", 0.0),
            "max_bin": Param("Most bins per feature.", 255, int, low=2, high=65_535),
        },
        space={
            "n_estimators": {"low": 20, "high": 300},
            "learning_rate": {"low": 0.01, "high": 0.3, "log": True},
            "num_leaves": {"low": 2, "high": 16},
            "min_child_samples": {"low": 2, "high": 20},
            "reg_lambda": {"low": 0.1, "high": 30, "log": True},
        },
        citation="Ke G, et al. (2017) LightGBM: a highly efficient gradient boosting decision "
        "tree. Advances in Neural Information Processing Systems 30, 3146–3154.",
    )
]
