"""A Gaussian process with a length scale for each feature."""

from typing import Any

from geoml_cli.models.declaration import (
    CLASSIFICATION,
    RANDOM_STATE,
    Model,
    Param,
    Params,
    Problem,
)
from geoml_cli.models.types.ratio_trees import RANKING_TREES

SWITCH = (True, False)


def estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.smooth_trend import SmoothClassifier, SmoothRegressor

    kind = SmoothClassifier if problem.classes else SmoothRegressor
    return kind(**params, ordered=problem.ordered)


MODELS = [
    Model(
        "smooth_trend",
        "a Gaussian process with a linear trend",
        "A Gaussian process with a linear trend, and a length scale for each of up to 20 features.",
        estimator,
        {
            "nu": Param("Smoothness.", 1.5, words=(1.5, 2.5), smooths=True),
            "logs": Param("Takes the logarithms of skewed features.", True, words=SWITCH),
            "pooling": Param(
                "Draws the length scales together.", 4.0, float, above=0, smooths=True
            ),
            "block_effects": Param(
                "Gives each site or set of copies an offset.", True, words=SWITCH
            ),
            "ordinal": Param(
                "Fits ordered grades as one index, and not class by class.",
                True,
                words=SWITCH,
                task=CLASSIFICATION,
            ),
            "settling_rows": Param("Most rows that set the kernel.", 400, int, low=2, high=3_000),
            "fitted_rows": Param("Most rows that are fitted.", 1_500, int, low=2, high=5_000),
            "ranking_trees": RANKING_TREES,
            "random_state": RANDOM_STATE,
        },
        space={"nu": [1.5, 2.5], "logs": [True, False]},
        scales_itself=True,
    )
]
