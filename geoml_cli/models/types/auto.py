"""The model with no settings."""

from typing import Any

from geoml_cli.models.declaration import RANDOM_STATE, Cache, Model, Params, Problem
from geoml_cli.models.details import importances


def estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.auto import AutoClassifier, AutoRegressor

    return (AutoClassifier if problem.classes else AutoRegressor)(**params, ordered=problem.ordered)


def fast(params: Params, problem: Problem, cache: Cache) -> Any:
    from geoml_cli.models.fast.auto import FastAuto

    return FastAuto(**params, ordered=problem.ordered)


MODELS = [
    Model(
        "auto",
        "the mean of a forest, extra trees and a Gaussian process",
        "No settings: the mean of a forest, extra trees on ratios, and a Gaussian process.",
        estimator,
        {"random_state": RANDOM_STATE},
        scales_itself=True,
        fast=fast,
        details=importances,
    )
]
