"""The user's own empirical equation, scored like any other model."""

import numpy as np

from geoml_cli import formula
from geoml_cli.errors import InputError
from geoml_cli.models.declaration import REGRESSION, Columns, Model, Param, Params
from geoml_cli.models.fitted import Rule
from geoml_cli.models.rows import Rows
from geoml_cli.text import suggestion


def fit(rows: Rows, params: Params) -> Rule:
    expression = formula.with_constants(params["expression"], rows.names)

    def values(X: np.ndarray) -> np.ndarray:
        columns = dict(zip(rows.names, X.T, strict=True))
        result = np.broadcast_to(formula.evaluate(expression, columns), len(X)).astype(float)
        undefined = X[~np.isfinite(result)]
        if len(undefined):
            row = undefined[0]
            used = formula.names_in(expression)
            where = ", ".join(f"{name} = {row[rows.names.index(name)]:g}" for name in used)
            raise InputError(f"The formula '{expression}' has no finite value at {where}.")
        return result

    return Rule(values)


def check(params: Params, columns: Columns) -> None:
    if params["expression"] is None:
        raise ValueError("give the equation as `expression`")
    expression = formula.with_constants(params["expression"], columns.numeric)
    for name in formula.names_in(expression):
        if name not in columns.numeric:
            hint = suggestion(name, columns.numeric)
            raise ValueError(f"'{name}' is not among the numeric data.features. {hint}")


MODELS = [
    Model(
        "formula",
        "an empirical formula",
        "An empirical equation over the features, in their own units.",
        fit,
        {"expression": Param("The equation, written as in `data.derive`.", None, str, (None,))},
        tasks=(REGRESSION,),
        reference=True,
        learns=False,
        check=check,
    )
]
