"""Empirical criteria that grade a case by bands of one index."""

from typing import Any

import numpy as np

from geoml_cli.errors import InputError
from geoml_cli.models.declaration import CLASSIFICATION, Model, Param, Params, Problem
from geoml_cli.text import suggestion

# Bounds between rockburst grades, mildest first. docs/studies.md gives the sources.
PUBLISHED = {
    "russenes": [0.20, 0.30, 0.55],  # σθ/σc
    "wang_stress": [0.30, 0.50, 0.70],  # σθ/σc
    "wang_brittleness": [40.0, 26.7, 14.5],  # σc/σt
    "wang_energy": [2.0, 3.5, 5.0],  # Wet
    "kidybinski": [2.0, 5.0],  # Wet
}


def _bounds(params: Params) -> tuple[list[float], bool]:
    """The bounds, and whether severity falls as the index rises."""
    bounds = params["bounds"] or PUBLISHED[params["name"]]
    return bounds, params["falling"] or bounds[0] > bounds[-1]


def estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.criterion import Criterion

    bounds, falling = _bounds(params)
    return Criterion(bounds, problem.numeric.index(params["feature"]), falling)


def check(params: Params, problem: Problem) -> None:
    if (params["name"] is None) == (params["bounds"] is None):
        raise InputError("models.criterion_source", names=list(PUBLISHED))
    if params["feature"] not in problem.numeric:
        hint = suggestion(params["feature"] or "", problem.numeric)
        raise InputError("models.criterion_feature", hint=hint)
    if not problem.ordered:
        raise InputError("models.criterion_order")
    (bounds, falling), needed = _bounds(params), len(problem.classes) - 1
    if len(bounds) != needed:
        counts = {"grades": len(bounds) + 1, "classes": needed + 1, "needed": needed}
        raise InputError("models.criterion_count", **counts)
    if (np.diff(bounds[::-1] if falling else bounds) <= 0).any():
        raise InputError("models.criterion_direction")


MODELS = [
    Model(
        "criterion",
        "an empirical criterion",
        "Bands of one index; a value on a bound takes the more severe grade.",
        estimator,
        {
            "name": Param("A published rockburst criterion.", None, words=(None, *PUBLISHED)),
            "feature": Param(
                "The feature that holds the index; null finds a published one by its usual names.",
                None,
                str,
                (None,),
            ),
            "bounds": Param("Your own bounds, from the mildest grade.", None, list, (None,)),
            "falling": Param(
                "With one bound: lower values are the more severe.", False, words=(True, False)
            ),
        },
        tasks=(CLASSIFICATION,),
        probabilities=False,
        reference=True,
        learns=False,
        check=check,
    )
]
