"""An equation whose form and constants are both fitted, and how it is written out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from geoml_cli.models.constants import (
    Constants,
    Refits,
    column_texts,
    named_intervals,
    number,
    quoted,
    weighted_sum,
)
from geoml_cli.models.declaration import FitContext, Model, Param, Params, Problem

if TYPE_CHECKING:
    from geoml_cli.models.estimators.equation import Term


def estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.equation import GradeIndex, PowerLaw

    return (GradeIndex if problem.classes else PowerLaw)(**params, ordered=problem.ordered)


def describe(equation: Any, fit: FitContext) -> dict[str, Any]:
    constants = _constants(equation, fit)
    return {
        "equation": _index_lines(equation, fit) if fit.classes else [_law(equation, fit)],
        "constants": constants,
        "constant_intervals": named_intervals(constants, _interval_ends(equation, fit)),
    }


def _interval_ends(equation: Any, fit: FitContext) -> np.ndarray | None:
    """Return 95% intervals from an unshrunk fit, so that they hold whatever the penalty."""
    if not (refits := Refits.of(fit, lambda X, y: _constants(equation.unshrunk(X, y), fit))):
        return None
    X, y = fit.rows.X, fit.rows.y
    unshrunk = equation.unshrunk(X, y)
    if fit.classes:
        return unshrunk.intervals(X, y, refits.errors, refits.critical)
    return refits.intervals(_constants(unshrunk, fit), factors=["K"])


def _constants(equation: Any, fit: FitContext) -> Constants:
    names = [f"b_{fit.problem.columns[term.column]}" for term in equation.terms_]
    if equation.slopes_.ndim == 2:
        names = [f"{name}_{label}" for name in [*names, "intercept"] for label in fit.classes]
        values = np.append(equation.slopes_, equation.intercept_)
    elif fit.classes:
        names += [f"threshold_{label}" for label in fit.classes[1:]]
        values = np.append(equation.slopes_, equation.thresholds_)
    elif equation.is_product_:
        factor = np.exp(np.clip(equation.intercept_, -700, 700))
        names, values = ["K", *names], np.append(factor, equation.slopes_)
    else:
        names, values = ["intercept", *names], np.append(equation.intercept_, equation.slopes_)
    return dict(zip(names, values.tolist(), strict=True))


def _inside(term: "Term", fit: FitContext) -> str:
    """Return what the term takes the logarithm of, if it takes one."""
    text = column_texts(fit)[term.column]
    return f"({text} + {number(term.shift)})" if term.shift else text


def _slopes(terms: "list[Term]", slopes: np.ndarray, fit: FitContext) -> dict[str, float]:
    texts = []
    for term in terms:
        inside = _inside(term, fit)
        bracketed = inside if term.shift else f"({inside})"
        texts.append(f"ln{bracketed}" if term.logarithm else inside)
    return dict(zip(texts, slopes, strict=True))


def _law(law: Any, fit: FitContext) -> str:
    if not law.is_product_:
        total = weighted_sum(_slopes(law.terms_, law.slopes_, fit), law.intercept_)
        return f"{quoted(fit.target)} = {total}"
    factors, linear = [number(_constants(law, fit)["K"])], {}
    for term, slope in zip(law.terms_, law.slopes_, strict=True):
        if term.logarithm:
            factors.append(f"{_inside(term, fit)}^{number(slope)}")
        else:
            linear[_inside(term, fit)] = slope
    if linear:
        factors.append(f"exp({weighted_sum(linear)})")
    return f"{quoted(fit.target)} = {' * '.join(factors)}"


def _index_lines(index: Any, fit: FitContext) -> list[str]:
    if index.slopes_.ndim == 2:
        by_class = zip(fit.classes, index.slopes_.T, index.intercept_, strict=True)
        return [
            f"{quoted(f'index_{label}')} = {weighted_sum(_slopes(index.terms_, slopes, fit), own)}"
            for label, slopes, own in by_class
        ]
    thresholds, name = zip(fit.classes[1:], index.thresholds_, strict=True), "index"
    while name in fit.problem.numeric:
        name = f"grade_{name}"
    return [
        f"{name} = {weighted_sum(_slopes(index.terms_, index.slopes_, fit))}",
        *(
            f"`P({fit.target} ≥ {label})` = 1 / (1 + exp({number(threshold)} - {name}))"
            for label, threshold in thresholds
        ),
    ]


MODELS = [
    Model(
        "equation",
        "a fitted equation",
        "A power law for values, or an index with a threshold for each grade.",
        estimator,
        {
            "alpha": Param(
                "Penalty on the standardised slopes.", 1.0, float, above=0, smooths=True
            ),
            "penalty": Param(
                "`adaptive` spares slopes that the cases show clearly; `ridge` shrinks them all.",
                "adaptive",
                words=("adaptive", "ridge"),
            ),
        },
        space={"alpha": {"low": 0.01, "high": 100, "log": True}},
        monotone=True,
        ordinal=True,
        extrapolates=True,
        scaling="none",
        describe=describe,
    )
]
