"""Empirical criteria that grade a case by bands of one index."""

import numpy as np

from geoml_cli.models.declaration import CLASSIFICATION, Columns, Model, Param, Params
from geoml_cli.models.fitted import Rule
from geoml_cli.models.rows import Rows
from geoml_cli.text import suggestion

# Bounds between rockburst grades, mildest first. docs/studies.md gives the sources.
PUBLISHED = {
    "russenes": [0.20, 0.30, 0.55],  # σθ/σc
    "wang_stress": [0.30, 0.50, 0.70],  # σθ/σc
    "wang_brittleness": [40.0, 26.7, 14.5],  # σc/σt
    "wang_energy": [2.0, 3.5, 5.0],  # Wet
    "kidybinski": [2.0, 5.0],  # Wet
}


def _bounds(params: Params) -> tuple[np.ndarray, int]:
    """The bounds, and 1 where severity rises with the index or -1 where it falls."""
    bounds = np.array(params["bounds"] or PUBLISHED[params["name"]])
    return bounds, -1 if params["falling"] or bounds[0] > bounds[-1] else 1


def fit(rows: Rows, params: Params) -> Rule:
    bounds, sign = _bounds(params)
    column = rows.names.index(params["feature"])

    def grade(X: np.ndarray) -> np.ndarray:
        # Rounding keeps a derived ratio such as 0.6 / 3 on the bound that it equals.
        index = sign * X[:, column].round(12)
        return np.eye(rows.n_classes)[np.searchsorted(sign * bounds, index, side="right")]

    return Rule(grade)


def check(params: Params, columns: Columns) -> None:
    if (params["name"] is None) == (params["bounds"] is None):
        raise ValueError(f"give either `bounds` or `name` ({', '.join(PUBLISHED)})")
    if params["feature"] not in columns.numeric:
        hint = suggestion(params["feature"] or "", columns.numeric)
        raise ValueError(f"`feature` must name the index among the numeric data.features. {hint}")
    if not columns.ordered:
        raise ValueError("a criterion needs ordered grades; list data.classes, mildest first")
    bounds, sign = _bounds(params)
    if len(bounds) + 1 != len(columns.classes):
        raise ValueError(
            f"the bounds make {len(bounds) + 1} grades but data.classes has "
            f"{len(columns.classes)}; give {len(columns.classes) - 1} `bounds`"
        )
    if (np.diff(sign * bounds) <= 0).any():
        raise ValueError("`bounds` must rise, or fall, from the mildest grade to the most severe")


MODELS = [
    Model(
        "criterion",
        "an empirical criterion",
        "Bands of one index; a value on a bound takes the more severe grade.",
        fit,
        {
            "name": Param("A published rockburst criterion.", None, words=(None, *PUBLISHED)),
            "feature": Param("The feature that holds the index.", None, str, (None,)),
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
