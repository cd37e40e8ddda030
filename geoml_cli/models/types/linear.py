"""Logistic regression for grades, ridge regression for values."""

from geoml_cli.models.declaration import (
    CLASS_WEIGHT,
    CLASSIFICATION,
    REGRESSION,
    Model,
    Param,
    Params,
)
from geoml_cli.models.fitted import OK, Estimator
from geoml_cli.models.rows import Rows


def fit(rows: Rows, params: Params) -> Estimator:
    from sklearn.linear_model import LogisticRegression, Ridge

    weights = rows.counted_weights(params.get("class_weight"))
    if not rows.n_classes:
        return Estimator(Ridge(alpha=params["alpha"]).fit(rows.X, rows.y, weights))
    logistic = LogisticRegression(C=params["C"], max_iter=params["max_iter"])
    logistic.fit(rows.X, rows.y, weights)
    capped = logistic.n_iter_.max() >= params["max_iter"]
    return Estimator(logistic, "capped at max_iter" if capped else OK)


MODELS = [
    Model(
        "linear",
        "a penalised linear model",
        "Logistic regression for grades, ridge regression for values.",
        fit,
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
        imports=("sklearn.linear_model",),
    )
]
