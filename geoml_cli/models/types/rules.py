"""Models whose form is given: a baseline, an empirical criterion, and the user's own formula."""

from typing import Any

import numpy as np

from geoml_cli import formula
from geoml_cli.errors import InputError
from geoml_cli.messages import Message, translated
from geoml_cli.models.constants import Constants, Refits, named_intervals, number, quoted
from geoml_cli.models.declaration import (
    CLASSIFICATION,
    REGRESSION,
    FitContext,
    Model,
    Param,
    Params,
    Problem,
)
from geoml_cli.models.training_rows import OK
from geoml_cli.text import suggestion

# Bounds between rockburst grades, mildest first. docs/studies.md gives the sources.
PUBLISHED = {
    "russenes": [0.20, 0.30, 0.55],  # σθ/σc
    "wang_stress": [0.30, 0.50, 0.70],  # σθ/σc
    "wang_brittleness": [40.0, 26.7, 14.5],  # σc/σt
    "wang_energy": [2.0, 3.5, 5.0],  # Wet
    "kidybinski": [2.0, 5.0],  # Wet
}


DONG_2013 = (
    "Dong LJ, Li XB, Peng K (2013) Prediction of rockburst classification using Random Forest. "
    "Transactions of Nonferrous Metals Society of China 23, 472–477. "
    "doi:10.1016/S1003-6326(13)62487-5."
)
WANG_2013 = "Wang Y, et al. (2013) Journal of Jilin University 43(6)."
KIDYBINSKI_1981 = "Kidybinski A (1981) Bursting liability indices of coal."
# Where each criterion's bounds are tabulated.
SOURCES = {
    "russenes": DONG_2013,
    "wang_stress": DONG_2013,
    "wang_brittleness": WANG_2013,
    "wang_energy": WANG_2013,
    "kidybinski": KIDYBINSKI_1981,
}


def baseline_estimator(params: Params, problem: Problem) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return DummyClassifier() if problem.classes else DummyRegressor()


BASELINE = Model(
    "baseline",
    "a baseline without features",
    "The commonest grade, or the mean value; no features.",
    baseline_estimator,
    takes_gaps=True,
    family="baseline",
)


def _bounds(params: Params) -> tuple[list[float], bool]:
    """Return the bounds, and whether severity falls as the index rises."""
    bounds = params["bounds"] or PUBLISHED[params["name"]]
    return bounds, params["falling"] or bounds[0] > bounds[-1]


def criterion_estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.rules import Criterion

    bounds, falling = _bounds(params)
    return Criterion(bounds, problem.numeric.index(params["feature"]), falling)


def check_criterion(params: Params, problem: Problem) -> None:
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


def criterion_reads(params: Params) -> list[str]:
    return [params["feature"]]


def introduce_criterion(params: Params) -> tuple[str, str]:
    """Name a published criterion with its bounds, and say where they are tabulated."""
    if not (name := params.get("name")):
        return translated(CRITERION.title), ""
    bounds = [f"{bound:g}" for bound in PUBLISHED[name]]
    title = Message(f"models.criterion_{name}")
    return Message("models.criterion_with_bounds", title=title, bounds=bounds), SOURCES[name]


CRITERION = Model(
    "criterion",
    "an empirical criterion",
    "Bands of one index; a value on a bound takes the more severe grade.",
    criterion_estimator,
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
    family="rule",
    check=check_criterion,
    reads=criterion_reads,
    introduce=introduce_criterion,
)


def _expression(params: Params, problem: Problem) -> str:
    names = [*problem.numeric, *(params.get("constants") or {})]
    return formula.with_constants(params["expression"], names)


def formula_estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.rules import Formula

    fitting = params.get("constants"), params.get("errors")
    return Formula(_expression(params, problem), problem.numeric, *fitting)


def check_formula(params: Params, problem: Problem) -> None:
    if params["expression"] is None:
        raise InputError("models.formula_missing")
    used, constants = formula.names_in(_expression(params, problem)), params["constants"] or {}
    for name in used:
        if name not in problem.numeric and name not in constants:
            hint = suggestion(name, [*problem.numeric, *constants])
            raise InputError("models.formula_name", name=name, hint=hint)
    for name in constants:
        if name in problem.features:
            raise InputError("models.constant_is_feature", name=name)
        if name not in used:
            raise InputError("models.constant_unused", name=name)


def formula_reads(params: Params) -> list[str]:
    return list(formula.names_in(params["expression"]))


def describe_formula(fitted: Any, fit: FitContext) -> dict[str, Any]:
    from geoml_cli.models.estimators.rules import Formula

    def refit(X: np.ndarray, y: np.ndarray) -> Constants:
        again = Formula(fitted.expression, fitted.names, fitted.constants_, fitted.errors)
        return again.fit(X, y).constants_

    constants = fitted.constants_
    numbers: dict[str, str] = {}
    for name, value in constants.items():
        text = f"({number(value)})" if value < 0 else number(value)
        numbers |= {name: text, f"`{name}`": text}
    refits = Refits.of(fit, refit) if constants and fitted.status_ == OK else None
    ends = refits.intervals(constants, fitted.factors(fit.rows.X)) if refits else None
    return {
        "equation": [f"{quoted(fit.target)} = {formula.renamed(fitted.expression, numbers)}"],
        "constants": constants,
        "constant_intervals": named_intervals(constants, ends),
    }


FORMULA = Model(
    "formula",
    "an empirical formula",
    "An empirical equation over the features, in their own units, with any `constants` fitted.",
    formula_estimator,
    {
        "expression": Param("The equation, written as in `data.derive`.", None, str, (None,)),
        "constants": Param("Constants to fit, with starting values.", None, dict, (None,)),
        "errors": Param(
            "The errors that the constants minimise; null follows `preprocess.target`.",
            None,
            words=(None, "absolute", "log"),
        ),
    },
    tasks=(REGRESSION,),
    family="rule",
    extrapolates=True,
    check=check_formula,
    reads=formula_reads,
    describe=describe_formula,
)


MODELS = [BASELINE, CRITERION, FORMULA]
