"""Logistic regression for grades, ridge regression for values."""

from typing import Any

from geoml_cli.models.declaration import (
    CLASS_WEIGHT,
    CLASSIFICATION,
    REGRESSION,
    Model,
    Param,
    Params,
    Problem,
)


def estimator(params: Params, problem: Problem) -> Any:
    from sklearn.linear_model import Ridge

    from geoml_cli.models.estimators.linear import LogisticClassifier

    return (LogisticClassifier if problem.classes else Ridge)(**params)


MODELS = [
    Model(
        "linear",
        "a penalised linear model",
        "Logistic regression for grades, ridge regression for values.",
        estimator,
        {
            "C": Param(
                "Inverse strength of the penalty.", 1.0, float, above=0, task=CLASSIFICATION
            ),
            "alpha": Param(
                "Strength of the penalty.", 1.0, float, low=0, smooths=True, task=REGRESSION
            ),
            "class_weight": CLASS_WEIGHT,
            "max_iter": Param("Cap on solver steps.", 5_000, int, low=1, task=CLASSIFICATION),
        },
        space={
            "C": {"low": 0.001, "high": 1000, "log": True},
            "alpha": {"low": 0.001, "high": 1000, "log": True},
        },
        weighted=True,
    )
]
