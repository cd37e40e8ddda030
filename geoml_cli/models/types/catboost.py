"""CatBoost."""

from collections.abc import Sequence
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
LOSSES = {0: "RMSE", 2: "Logloss"}
SETTINGS = {
    "thread_count": 1,
    "logging_level": "Silent",
    "allow_writing_files": False,
    "allow_const_label": True,
    # Under monotone constraints it would shrink earlier trees, so rounds would not be prefixes.
    "model_shrink_rate": 0,
}


class CatBoost(Library):
    package = "catboost"
    rounds = "iterations"

    def matrix(self, X: np.ndarray, y: np.ndarray, weights: Any, params: Params) -> Any:
        from catboost import Pool

        return Pool(X, y, weight=weights, thread_count=1)

    def train(self, matrix: Any, params: Params, n_classes: int, monotone: list[int]) -> Any:
        import catboost

        settings = params | SETTINGS | {"loss_function": LOSSES.get(n_classes, "MultiClass")}
        if monotone:
            settings["monotone_constraints"] = monotone
        return catboost.CatBoost(settings).fit(matrix)

    def predict(self, booster: Any, X: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
        from catboost import Pool

        rows, n_classes = Pool(X, thread_count=1), len(booster.classes_)
        kind = "Probability" if n_classes else "RawFormulaVal"
        stages = [booster.predict(rows, kind, ntree_end=size, thread_count=1) for size in sizes]
        return [scores[:, 1] for scores in stages] if n_classes == 2 else stages

    def gains(self, booster: Any) -> np.ndarray:
        return np.nan_to_num(booster.get_feature_importance(thread_count=1))


MODELS = [
    declare_booster(
        CatBoost(),
        "CatBoost",
        "CatBoost: boosted symmetric trees.",
        {
            "iterations": rounds_param(1000),
            # CatBoost would choose these two from the number of rounds, which would then not be
            # prefixes of one another.
            "learning_rate": learning_rate_param(0.03),
            "leaf_estimation_iterations": Param("Newton steps per leaf.", 1, int, low=1, high=100),
            "depth": Param("Depth of each tree.", 6, int, low=1, high=16),
            "l2_leaf_reg": penalty_param("L2 penalty on leaf values.", 3.0),
            "random_strength": penalty_param("Noise in the choice of splits.", 1.0),
            "rsm": share_param("Share of features tried at each split."),
            "border_count": Param("Most cuts per feature.", 254, int, low=1, high=65_535),
        },
        space={
            "iterations": {"low": 20, "high": 300},
            "learning_rate": {"low": 0.01, "high": 0.3, "log": True},
            "depth": {"low": 2, "high": 6},
            "l2_leaf_reg": {"low": 0.3, "high": 30, "log": True},
        },
        citation="Prokhorenkova L, et al. (2018) CatBoost: unbiased boosting with categorical "
        "features. Advances in Neural Information Processing Systems 31, 6638–6648.",
    )
]
