"""Gradient-boosted trees."""

from dataclasses import replace
from typing import Any

from geoml_cli.models.declaration import Model, Param, Params, Problem
from geoml_cli.models.details import FitContext, ResultTable, importances
from geoml_cli.models.types.forest import TREE_PARAMS


def estimator(params: Params, problem: Problem) -> Any:
    from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

    return (GradientBoostingClassifier if problem.classes else GradientBoostingRegressor)(**params)


def details(boosted: Any, fit: FitContext) -> dict[str, ResultTable]:
    has_splits = any(tree.tree_.node_count > 1 for tree in boosted.estimators_.flat)
    return importances(boosted, fit) if has_splits else {}


MODELS = [
    Model(
        "gradient_boosting",
        "gradient-boosted trees",
        "Small trees, each fitted to the errors of those before.",
        estimator,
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
        details=details,
    )
]
