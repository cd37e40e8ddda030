"""Gaussian processes: smooth, and strong on very small tables."""

from typing import Any

from geoml_cli.models.declaration import REGRESSION, Model, Param, Params, Problem


def estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.gaussian_process import MaternClassifier, MaternRegressor

    return (MaternClassifier if problem.classes else MaternRegressor)(**params)


MODELS = [
    Model(
        "gaussian_process",
        "a Gaussian process",
        "Gaussian process with a Matérn kernel. What is null is set by marginal likelihood.",
        estimator,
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
        citation="Rasmussen CE, Williams CKI (2006) Gaussian Processes for Machine Learning. "
        "MIT Press.",
    )
]
