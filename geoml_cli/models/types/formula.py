"""The user's own empirical equation, scored like any other model."""

from typing import Any

from geoml_cli import formula
from geoml_cli.errors import InputError
from geoml_cli.models.declaration import REGRESSION, Model, Param, Params, Problem
from geoml_cli.text import suggestion


def estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.rules import Formula

    return Formula(formula.with_constants(params["expression"], problem.numeric), problem.numeric)


def check(params: Params, problem: Problem) -> None:
    if params["expression"] is None:
        raise InputError("models.formula_missing")
    for name in formula.names_in(formula.with_constants(params["expression"], problem.numeric)):
        if name not in problem.numeric:
            hint = suggestion(name, problem.numeric)
            raise InputError("models.formula_name", name=name, hint=hint)


MODELS = [
    Model(
        "formula",
        "an empirical formula",
        "An empirical equation over the features, in their own units.",
        estimator,
        {"expression": Param("The equation, written as in `data.derive`.", None, str, (None,))},
        tasks=(REGRESSION,),
        reference=True,
        learns=False,
        check=check,
    )
]
