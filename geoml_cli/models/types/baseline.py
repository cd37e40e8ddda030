"""The score to beat: what can be said without looking at any feature."""

from typing import Any

from geoml_cli.models.declaration import Model, Params, Problem


def estimator(params: Params, problem: Problem) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return DummyClassifier() if problem.classes else DummyRegressor()


MODELS = [
    Model(
        "baseline",
        "a baseline without features",
        "The commonest grade, or the mean value; no features.",
        estimator,
        takes_gaps=True,
        reference=True,
    )
]
