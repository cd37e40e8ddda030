"""The models that can be exported. Each gives the formula of its value or class scores."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression

from geoml_cli.fitting.recipe import problem_of
from geoml_cli.messages import Message
from geoml_cli.models.declaration import Problem
from geoml_cli.queries.export.spreadsheet import Calculator, call, cell_formula
from geoml_cli.queries.stored_model import StoredModel

# The cell of each feature that the model uses. A category's holds its index.
Cells = Mapping[str, str]
# By `preprocess.target`: the name of the scaled target, and the formula that undoes the scaling.
_SCALED_TARGETS = {"log": ("ln({})", "EXP({})"), "sqrt": ("sqrt({})", "MAX({},0)^2")}


class NoFormula(Exception):
    """This fit cannot be written as a formula, although others of its type can."""


def user_formula(model: StoredModel, sheet: Calculator, features: Cells) -> list[str]:
    fitted = model.pipeline["model"].estimator_
    sheet.constant(Message("constants.formula"), fitted.expression)
    constants = {name: sheet.constant(name, value) for name, value in fitted.constants_.items()}
    return [cell_formula(fitted.expression, {**features} | constants)]


def equation(model: StoredModel, sheet: Calculator, features: Cells) -> list[str]:
    problem = model.pipeline["preprocess"].problem_after(problem_of(model.table))
    return fitted_equation(model, model.pipeline["model"].estimator_, problem, sheet, features)


def fitted_equation(
    model: StoredModel, fitted: Any, problem: Problem, sheet: Calculator, features: Cells
) -> list[str]:
    """Write a value, an index with a threshold per grade, or an index per unordered class.

    `fitted` is the model's own estimator or its trend's, and `problem` names its columns.
    """
    classes = _present(model)
    columns = [(name, features[name]) for name in problem.numeric]
    for name, code, label in problem.indicators:
        columns.append((f"{name} = {label}", f"({features[name]}={code})"))
    terms = {}
    for term in fitted.terms_:
        name, cell = columns[term.column]
        if term.logarithm:
            shift = sheet.constant(Message("constants.shift", name=name), term.shift)
            floor = sheet.constant(Message("constants.floor", name=name), term.floor)
            name, cell = f"ln({name})", f"LN(MAX({cell}+{shift},{floor}))"
        terms[name] = cell
    if not classes:
        name = f"ln({model.table.target})" if fitted.is_product_ else model.table.target
        total = _weighted_sum(sheet, name, fitted.intercept_, fitted.slopes_, terms)
        return [f"EXP({total})" if fitted.is_product_ else total]
    if fitted.slopes_.ndim == 2:
        indices = [
            sheet.step(f"index_{name}", _weighted_sum(sheet, name, intercept, slopes, terms))
            for name, intercept, slopes in zip(
                classes, fitted.intercept_, fitted.slopes_.T, strict=True
            )
        ]
        return _for_all_classes(model, softmax(indices))
    index = sheet.step("index", _weighted_sum(sheet, "index", 0, fitted.slopes_, terms))
    thresholds = [
        sheet.constant(Message("constants.threshold", name=name), threshold)
        for name, threshold in zip(classes[1:], fitted.thresholds_, strict=True)
    ]
    # The cap keeps EXP from overflowing.
    worse = [f"1/(1+EXP(MIN({threshold}-{index},700)))" for threshold in thresholds]
    return _for_all_classes(model, from_at_least(worse))


def criterion(model: StoredModel, sheet: Calculator, features: Cells) -> list[str]:
    rule, (index,) = model.pipeline["model"].estimator_, features.values()
    bounds = [
        sheet.constant(Message("constants.bound", number=at), bound)
        for at, bound in enumerate(rule.bounds, 1)
    ]
    # As in the estimator, a value on a bound but for rounding takes the more severe grade.
    compare, allow = ("<=", "+") if rule.falling else (">=", "-")
    tests = [f"({index}{compare}{bound}{allow}1E-12*ABS({bound}))" for bound in bounds]
    passed = sheet.step("bounds_passed", "+".join(["0", *tests]))
    return [f"IF({passed}={grade},1,0)" for grade in range(len(bounds) + 1)]


def linear(model: StoredModel, sheet: Calculator, features: Cells) -> list[str]:
    final, present = model.pipeline["model"], _present(model)
    if not present:
        scale = final.prepared_.target

        def line(Z: np.ndarray) -> np.ndarray:
            values = final.estimator_.predict(Z)
            return values if scale.method == "none" else values * scale.spread + scale.centre

        name, text = _SCALED_TARGETS.get(scale.method, ("{}", "{}"))
        (total,) = _linear_sums(model, sheet, features, line, [name.format(model.table.target)])
        return [text.format(total)]
    # With two classes there is one sum, the log-odds of the second.
    names = present[1:] if len(present) == 2 else present
    sums = _linear_sums(model, sheet, features, final.estimator_.linear_.decision_function, names)
    logits = [sheet.step(f"logit_{name}", text) for name, text in zip(names, sums, strict=True)]
    return _for_all_classes(model, softmax(["0", *logits] if len(present) == 2 else logits))


EXPORTERS: dict[str, Callable[[StoredModel, Calculator, Cells], list[str]]] = {
    "equation": equation,
    "formula": user_formula,
    "criterion": criterion,
    "linear": linear,
}


def softmax(logits: Sequence[str]) -> list[str]:
    odds = [f"EXP({logit}-{call('MAX', logits)})" for logit in logits]
    return [f"{own}/{call('SUM', odds)}" for own in odds]


def from_at_least(chances: Sequence[str]) -> list[str]:
    """Return each grade's probability, given P(that grade or worse) for all but the first."""
    falling = [call("MIN", chances[: at + 1]) for at in range(len(chances))]
    return [f"{first}-{second}" for first, second in pairwise(["1", *falling, "0"])]


def _present(model: StoredModel) -> list[str]:
    """Return the classes of the training rows. With only one, the estimator was never fitted."""
    present = [model.table.classes[at] for at in model.pipeline["model"].prepared_.present]
    if len(present) == 1:
        raise NoFormula
    return present


def _weighted_sum(
    sheet: Calculator, name: str, intercept: float, slopes: np.ndarray, terms: Cells
) -> str:
    parts = [sheet.constant(Message("constants.intercept", name=name), intercept)]
    for (term, cell), slope in zip(terms.items(), slopes, strict=True):
        label = Message("constants.slope", name=name, term=term)
        parts.append(f"{sheet.constant(label, slope)}*{cell}")
    return "+".join(parts)


def _for_all_classes(model: StoredModel, scores: Sequence[str]) -> list[str]:
    """Give a score of 0 to each class that the training rows lacked."""
    by_class = dict(zip(model.pipeline["model"].prepared_.present.tolist(), scores, strict=True))
    return [by_class.get(grade, "0") for grade in range(len(model.table.classes))]


def _linear_sums(
    model: StoredModel,
    sheet: Calculator,
    features: Cells,
    function: Callable[[np.ndarray], np.ndarray],
    names: Sequence[str],
) -> list[str]:
    """Write a linear `function` of the preprocessed features as sums in the table's own units.

    There is a sum for each of `names`. Its coefficients come from regression on made-up rows that
    reach past the cases, which also shows whether the preprocessing has kept the function linear.
    """
    table, random = model.table, np.random.default_rng(0)
    count = 10 * (len(features) + sum(map(len, table.categories.values()))) + 100
    X, terms = np.zeros((count, len(table.features))), {}
    for name, cell in features.items():
        at, levels = table.features.index(name), table.categories.get(name)
        if levels:
            X[:, at] = random.permutation(count) % (len(levels) + 1) - 1
            for code, level in enumerate(levels):
                terms[f"{name} = {level}"] = f"({cell}={code})", X[:, at] == code
        else:
            low, high = np.fmin.reduce(model.cases[:, at]), np.fmax.reduce(model.cases[:, at])
            X[:, at] = low + (high - low or abs(low) or 1) * random.uniform(-0.5, 1.5, count)
            terms[name] = cell, X[:, at]
    values = np.column_stack([column for _, column in terms.values()]).astype(float)
    outputs = function(model.pipeline["preprocess"].transform(X)).reshape(count, -1)
    spread = values.std(axis=0)
    fit = LinearRegression().fit(values / spread, outputs)
    if np.abs(fit.predict(values / spread) - outputs).max() > 1e-9 * np.abs(outputs).max():
        raise NoFormula
    cells = {name: cell for name, (cell, _) in terms.items()}
    fitted = zip(names, fit.intercept_, fit.coef_ / spread, strict=True)
    return [_weighted_sum(sheet, *each, cells) for each in fitted]
