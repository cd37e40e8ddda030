"""A single decision tree."""

from dataclasses import replace
from typing import Any

from geoml_cli.models.declaration import Model, Param, Params, Problem
from geoml_cli.models.details import FitContext, ResultTable, importances
from geoml_cli.models.types.forest import RANDOM_FOREST, check

SHARED = ("criterion", "max_depth", "min_samples_split", "min_samples_leaf", "class_weight")


def estimator(params: Params, problem: Problem) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    return (DecisionTreeClassifier if problem.classes else DecisionTreeRegressor)(**params)


def details(tree: Any, fit: FitContext) -> dict[str, ResultTable]:
    return importances(tree, fit) if tree.get_depth() else {}


MODELS = [
    Model(
        "decision_tree",
        "a decision tree",
        "One classification or regression tree (CART).",
        estimator,
        {
            **{name: RANDOM_FOREST.params[name] for name in SHARED},
            "max_features": replace(RANDOM_FOREST.params["max_features"], default=None),
            "ccp_alpha": Param("Cost of a leaf in pruning.", 0.0, float, low=0, smooths=True),
            "random_state": RANDOM_FOREST.params["random_state"],
        },
        space={"max_depth": {"low": 1, "high": 10}, "min_samples_leaf": [1, 2, 3, 5, 10, 20]},
        weighted=True,
        check=check,
        details=details,
    )
]
