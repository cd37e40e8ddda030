"""The score to beat: what can be said without looking at any feature."""

import numpy as np

from geoml_cli.models.declaration import Model, Params
from geoml_cli.models.fitted import Rule
from geoml_cli.models.rows import Rows


def fit(rows: Rows, params: Params) -> Rule:
    if rows.n_classes:
        shares = np.bincount(rows.y, minlength=rows.n_classes) / len(rows.y)
        return Rule(lambda X: np.tile(shares, (len(X), 1)))
    return Rule(lambda X: np.full(len(X), rows.y.mean()))


MODELS = [
    Model(
        "baseline",
        "a baseline without features",
        "The commonest grade, or the mean value; no features.",
        fit,
        reference=True,
    )
]
