"""Logistic regression for grades, ridge regression for values."""

import numpy as np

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
    # The solver also stops, without a warning, when features of very different sizes stall it.
    misfit = logistic.predict_proba(rows.X) - np.eye(rows.n_classes)[rows.y]
    misfit = (misfit * weights[:, None])[:, -len(logistic.coef_) :]
    gradient = (misfit.T @ rows.X + logistic.coef_ / params["C"]) / weights.sum()
    stalled = (np.abs(gradient) > 0.01 * np.maximum(rows.X.std(axis=0), 1)).any()
    status = "did not converge" if stalled else OK
    return Estimator(logistic, "capped at max_iter" if capped else status)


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
