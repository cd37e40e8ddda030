"""Bayes discriminant analysis: normal classes that share one covariance matrix."""

import numpy as np

from geoml_cli.models.declaration import CLASSIFICATION, Model, Param, Params
from geoml_cli.models.fitted import Estimator, Fitted
from geoml_cli.models.rows import Rows
from geoml_cli.models.types.baseline import fit as fit_baseline


def fit(rows: Rows, params: Params) -> Fitted:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    X, y = rows.with_copies()
    if not any(np.ptp(X[y == grade], axis=0).any() for grade in range(rows.n_classes)):
        fallback = fit_baseline(rows, {})
        fallback.status = "failed: no feature varies within a class"
        return fallback
    shrinkage = params["shrinkage"]
    analysis = LinearDiscriminantAnalysis(
        solver="svd" if shrinkage is None else "lsqr",
        shrinkage=shrinkage,
        priors=np.full(rows.n_classes, 1 / rows.n_classes) if params["priors"] else None,
    )
    return Estimator(analysis.fit(X, y))


MODELS = [
    Model(
        "bayes_discriminant",
        "a Bayes discriminant",
        "Bayes (linear) discriminant analysis.",
        fit,
        {
            "shrinkage": Param(
                "Pulls the covariance towards a sphere; helps with few rows.",
                None,
                float,
                (None, "auto"),
                low=0,
                high=1,
                smooths=True,
            ),
            "priors": Param("Null takes the classes' shares.", None, words=(None, "uniform")),
        },
        space={"shrinkage": {"low": 0, "high": 1, "points": 11}},
        tasks=(CLASSIFICATION,),
        imports=("sklearn.discriminant_analysis",),
    )
]
