"""XGBoost."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from geoml_cli.models.boosting import (
    Library,
    declare_booster,
    learning_rate_param,
    penalty_param,
    rounds_param,
    share_param,
)
from geoml_cli.models.declaration import Param, Params

# By the number of classes, which is 0 in regression.
OBJECTIVES = {0: "reg:squarederror", 2: "binary:logistic"}


class XGBoost(Library):
    package = "xgboost"

    def matrix(self, X: np.ndarray, y: np.ndarray, weights: Any, params: Params) -> Any:
        from xgboost import QuantileDMatrix

        return QuantileDMatrix(X, y, weight=weights, max_bin=params["max_bin"], nthread=1)

    def matrix_key(self, params: Params) -> tuple:
        return (params["max_bin"],)

    def train(self, matrix: Any, params: Params, n_classes: int, monotone: list[int]) -> Any:
        from xgboost import Booster

        objective = OBJECTIVES.get(n_classes, "multi:softprob")
        settings: Params = params | {"objective": objective, "nthread": 1}
        if n_classes > 2:
            settings["num_class"] = n_classes
        if monotone:
            settings["monotone_constraints"] = tuple(monotone)
        rounds = settings.pop(self.rounds)
        booster = Booster(settings, [matrix])
        for at in range(rounds):
            booster.update(matrix, at)
        return booster

    def predict(self, booster: Any, X: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
        from xgboost import DMatrix

        # On one matrix, each call adds only the rounds since the call before.
        predict = partial(booster.predict, DMatrix(X, nthread=1), validate_features=False)
        return [predict(iteration_range=(0, size)) for size in sizes]

    def gains(self, booster: Any) -> np.ndarray:
        gains = booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{at}", 0.0) for at in range(booster.num_features())])


MODELS = [
    declare_booster(
        XGBoost(),
        "XGBoost",
        "XGBoost: boosted trees with penalties on their leaves.",
        {
            "n_estimators": rounds_param(100),
            "learning_rate": learning_rate_param(0.3),
            "max_depth": Param("Depth of each tree.", 6, int, low=1, high=1000),
            "min_child_weight": penalty_param("Least sum of Hessians in a leaf.", 1.0),
            "gamma": penalty_param("Least gain of a split.", 0.0),
            "subsample": share_param("Share of rows that each tree sees."),
            "colsample_bytree": share_param("Share of features that each tree sees."),
            "colsample_bylevel": share_param("Share of the tree's features at each depth."),
            "colsample_bynode": share_param("Share of that depth's features at each split."),
            "reg_alpha": penalty_param("L1 penalty on leaf values.", 0.0),
            "reg_lambda": penalty_param("L2 penalty on leaf values.", 1.0),
            "max_bin": Param("Most bins per feature.", 256, int, low=2, high=65_535),
        },
        space={
            "n_estimators": {"low": 20, "high": 300},
            "learning_rate": {"low": 0.01, "high": 0.3, "log": True},
            "max_depth": {"low": 1, "high": 6},
            "subsample": {"low": 0.5, "high": 1},
            "reg_lambda": {"low": 0.1, "high": 30, "log": True},
        },
        citation="Chen T, Guestrin C (2016) XGBoost: a scalable tree boosting system. "
        "Proceedings of the 22nd ACM SIGKDD International Conference on Knowledge Discovery and "
        "Data Mining, 785–794.",
    )
]
