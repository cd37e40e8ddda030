"""Gaussian processes: smooth, and strong on very small tables."""

import numpy as np

from geoml_cli.models.declaration import REGRESSION, Model, Param, Params
from geoml_cli.models.fitted import Estimator
from geoml_cli.models.gaussian import BOUNDS, most_probable
from geoml_cli.models.rows import Rows


def fit(rows: Rows, params: Params) -> Estimator:
    from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    def setting(name: str, start: float) -> tuple:
        return (start, BOUNDS) if params[name] is None else (params[name], "fixed")

    X, y = rows.with_copies()
    spread = float(np.sqrt(X.var(axis=0).sum())) or 1.0
    kernel = ConstantKernel(*setting("amplitude", 1.0))
    kernel *= Matern(*setting("length_scale", spread), nu=params["nu"])
    if rows.n_classes:
        return Estimator(GaussianProcessClassifier(kernel, optimizer=most_probable).fit(X, y))
    kernel += WhiteKernel(*setting("alpha", 0.2))
    process = GaussianProcessRegressor(kernel, optimizer=most_probable, normalize_y=True)
    return Estimator(process.fit(X, y))


MODELS = [
    Model(
        "gaussian_process",
        "a Gaussian process",
        "Gaussian process with a Matérn kernel. What is null is set by marginal likelihood.",
        fit,
        {
            "length_scale": Param("Reach of one row.", None, float, (None,), above=0, smooths=True),
            "amplitude": Param("Variance of the signal.", None, float, (None,), above=0),
            "alpha": Param(
                "Variance of the noise, as a share of the target's.",
                None,
                float,
                (None,),
                low=1e-9,
                smooths=True,
                task=REGRESSION,
            ),
            "nu": Param("Smoothness.", 2.5, words=(0.5, 1.5, 2.5), smooths=True),
        },
        space={"length_scale": {"low": 0.1, "high": 10, "log": True}},
        most_rows=3_000,
        imports=("sklearn.gaussian_process",),
    )
]
