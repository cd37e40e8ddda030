"""Nearest neighbours."""

import math
from typing import Any

from geoml_cli.models.declaration import Model, Param, Params, Problem

POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": math.inf}


def estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.knn import KnnClassifier, KnnRegressor

    kind = KnnClassifier if problem.classes else KnnRegressor
    return kind(
        params["n_neighbors"], params["weights"], POWERS.get(params["metric"]) or params["p"]
    )


MODELS = [
    Model(
        "knn",
        "a nearest-neighbour model",
        "Vote or mean of the nearest training rows.",
        estimator,
        {
            "n_neighbors": Param(
                "Neighbours that vote.", 5, int, low=1, counts_rows=True, smooths=True
            ),
            "weights": Param("Weight of a neighbour.", "uniform", words=("uniform", "distance")),
            "metric": Param("Distance.", "minkowski", words=("minkowski", *POWERS)),
            "p": Param(
                "Minkowski power; 2 is Euclidean.",
                2.0,
                float,
                low=1,
                high=100,
                when=("metric", ("minkowski",)),
            ),
        },
        space={"n_neighbors": {"low": 1, "high": 20}},
        prefix="n_neighbors",
        citation="Cover T, Hart P (1967) Nearest neighbor pattern classification. "
        "IEEE Transactions on Information Theory 13, 21–27.",
    )
]
