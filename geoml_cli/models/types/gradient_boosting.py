"""Gradient-boosted trees."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from geoml_cli.models.declaration import Model, Param, Params
from geoml_cli.models.fitted import Sheet, Staged, importance_sheet
from geoml_cli.models.rows import Rows
from geoml_cli.models.types.forest import TREE_PARAMS


class GradientBoosting(Staged):
    def __init__(self, rows: Rows, params: Params) -> None:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        self.rows = rows
        self.size = params["n_estimators"]
        kind = GradientBoostingClassifier if rows.n_classes else GradientBoostingRegressor
        self.estimator = kind(**params).fit(*rows.with_copies())

    def stages(self, X: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        staged = getattr(self.estimator, "staged_predict_proba", self.estimator.staged_predict)
        wanted = set(sizes)
        return np.array([scores for size, scores in enumerate(staged(X), 1) if size in wanted])

    def details(self) -> dict[str, Sheet]:
        if all(tree.tree_.node_count == 1 for tree in self.estimator.estimators_.flat):
            return {}
        importances = self.estimator.feature_importances_
        return {"importances": importance_sheet(self.rows.names, importances)}


MODELS = [
    Model(
        "gradient_boosting",
        "gradient-boosted trees",
        "Small trees, each fitted to the errors of those before.",
        GradientBoosting,
        {
            **TREE_PARAMS,
            "max_depth": replace(TREE_PARAMS["max_depth"], default=3),
            "max_features": replace(TREE_PARAMS["max_features"], default=None),
            "learning_rate": Param("Shrinks each tree's part.", 0.1, float, above=0, high=10),
            "subsample": Param("Share of rows that each tree sees.", 1.0, float, above=0, high=1),
        },
        space={
            "n_estimators": {"low": 10, "high": 200},
            "learning_rate": [0.03, 0.1, 0.3],
            "max_depth": [2, 3],
        },
        prefix="n_estimators",
        imports=("sklearn.ensemble",),
    )
]
