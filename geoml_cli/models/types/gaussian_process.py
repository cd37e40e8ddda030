"""Gaussian processes: smooth, and strong on very small tables."""

import numpy as np

from geoml_cli.models.declaration import REGRESSION, Model, Param, Params
from geoml_cli.models.fitted import Estimator
from geoml_cli.models.rows import Rows


def fit(rows: Rows, params: Params) -> Estimator:
    from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    X, y = rows.with_copies()
    length, amplitude, noise = params["length_scale"], params["amplitude"], params.get("alpha")
    spread = float(np.sqrt(X.var(axis=0).sum())) or 1.0
    kernel = ConstantKernel(amplitude or 1.0, _bounds(amplitude, 1e-2, 1e3)) * Matern(
        length or spread, _bounds(length, spread * 1e-2, spread * 1e3), nu=params["nu"]
    )
    if rows.n_classes:
        return Estimator(GaussianProcessClassifier(kernel).fit(X, y))
    kernel += WhiteKernel(noise or 0.1, _bounds(noise, 1e-6, 10))
    return Estimator(GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y))


def _bounds(given: float | None, low: float, high: float) -> tuple[float, float] | str:
    return (low, high) if given is None else "fixed"


MODELS = [
    Model(
        "gaussian_process",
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
