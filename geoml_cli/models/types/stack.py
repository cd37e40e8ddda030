"""A weighted mean of other models. fitting/stack.py fits it, as its members are whole recipes."""

from typing import Any

from geoml_cli.models.declaration import (
    CLASSIFICATION,
    RANDOM_STATE,
    REGRESSION,
    Cache,
    Model,
    Param,
    Params,
    Problem,
)
from geoml_cli.models.details import FitContext, ResultTable, importance_table


def assemble(params: Params, problem: Problem, cache: Cache | None = None) -> Any:
    own = {name: value for name, value in params.items() if name != "stack"}
    return params["stack"](problem=problem, fast=cache is not None, **own)


def describe(stack: Any, fit: FitContext) -> dict[str, Any]:
    return {"weights": dict(zip(stack.members, stack.weights_.tolist(), strict=True))}


def details(stack: Any, fit: FitContext) -> dict[str, ResultTable]:
    """The importances of the first member that has them."""
    for member in stack.fitted_:
        if (shares := getattr(member.estimator, "feature_importances_", None)) is not None:
            return {"importances": importance_table(member.preprocess.names_, shares)}
    return {}


STACK = Model(
    "stack",
    "a weighted mean of models",
    "A mean of the models in `members`, with `weights` as given or learned from inner folds.",
    assemble,
    {
        "shrinkage": Param(
            "Draws learned weights towards equal ones, less so the more blocks there are.",
            {CLASSIFICATION: 100.0, REGRESSION: 30.0},
            float,
            low=0,
        ),
        "reach": Param(
            "How far a member may go beyond the training values, as a share of their range.",
            None,
            float,
            (None,),
            low=0,
            task=REGRESSION,
        ),
        "random_state": RANDOM_STATE,
    },
    has_members=True,
    fast=assemble,
    details=details,
    describe=describe,
)
MODELS = [STACK]
