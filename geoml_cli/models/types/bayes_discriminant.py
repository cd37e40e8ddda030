"""Bayes discriminant analysis: normal classes that share one covariance matrix."""

from typing import Any

from geoml_cli.models.declaration import CLASSIFICATION, Model, Param, Params, Problem


def estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.linear import BayesDiscriminant

    return BayesDiscriminant(**params)


MODELS = [
    Model(
        "bayes_discriminant",
        "a Bayes discriminant",
        "Bayes (linear) discriminant analysis.",
        estimator,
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
    )
]
