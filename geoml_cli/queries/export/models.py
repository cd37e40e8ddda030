"""The models that can be exported. Each gives the formula of its value or class scores."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
from sklearn.linear_model import LinearRegression

from geoml_cli import formula
from geoml_cli.queries.export.spreadsheet import Calculator, call, translated
from geoml_cli.queries.stored_model import StoredModel

# The cell of each feature that the model uses. A category's holds its index.
Cells = Mapping[str, str]


class NoFormula(Exception):
    """This fit cannot be written as a formula, although others of its type can."""


def _expression(model: StoredModel, sheet: Calculator, features: Cells) -> str:
    estimator, params = model.pipeline["model"].estimator_, model.recipe.params
    expression = getattr(estimator, "expression_", None) or params.get("expression")
    if not expression:
        raise NoFormula
    constants = (params.get("constants") or {}) | getattr(estimator, "constants_", {})
    sheet.constant("equation", expression)
    cells = {**features} | {name: sheet.constant(name, value) for name, value in constants.items()}
    return translated(formula.with_constants(expression, cells), cells)


def equation(model: StoredModel, sheet: Calculator, features: Cells) -> list[str]:
    """A value, or an index whose thresholds give the chance of each grade or worse."""
    expression = _expression(model, sheet, features)
    if not model.table.classes:
        return [expression]
    index = sheet.step("index", expression)
    thresholds = [
        sheet.constant(f"threshold {at}", threshold)
        for at, threshold in enumerate(model.pipeline["model"].estimator_.thresholds_, 1)
    ]
    # The cap keeps EXP from overflowing.
    worse = ["1", *(f"1/(1+EXP(MIN({threshold}-{index},700)))" for threshold in thresholds), "0"]
    return _for_all_classes(model, [f"{a}-{b}" for a, b in pairwise(worse)])


def criterion(model: StoredModel, sheet: Calculator, features: Cells) -> list[str]:
    rule, (index,) = model.pipeline["model"].estimator_, features.values()
    bounds = [sheet.constant(f"bound {at}", bound) for at, bound in enumerate(rule.bounds, 1)]
    # As in the estimator, a value on a bound but for rounding takes the more severe grade.
    test = (
        "({}<={bound}+1E-12*ABS({bound}))" if rule.falling else "({}>={bound}-1E-12*ABS({bound}))"
    )
    passed = sheet.step(
        "bounds_passed", "0+" + "+".join(test.format(index, bound=b) for b in bounds)
    )
    return [f"IF({passed}={grade},1,0)" for grade in range(len(bounds) + 1)]


def linear(model: StoredModel, sheet: Calculator, features: Cells) -> list[str]:
    final, classes = model.pipeline["model"], model.table.classes
    if not classes:
        logarithmic = model.recipe.preprocess.target == "log"

        def line(Z: np.ndarray) -> np.ndarray:
            return np.log(final.predict(Z)) if logarithmic else final.predict(Z)

        (total,) = _weighted_sums(model, sheet, features, line, [model.table.target])
        return [f"EXP({total})" if logarithmic else total]
    present = [classes[at] for at in final.prepared_.present]
    if len(present) < 2:
        raise NoFormula
    # With two classes there is one sum, the log-odds of the second.
    names = present[1:] if len(present) == 2 else present
    sums = _weighted_sums(model, sheet, features, final.estimator_.linear_.decision_function, names)
    logits = [sheet.step(f"logit_{name}", text) for name, text in zip(names, sums, strict=True)]
    return _for_all_classes(model, softmax(["0", *logits] if len(present) == 2 else logits))


EXPORTERS: dict[str, Callable[[StoredModel, Calculator, Cells], list[str]]] = {
    "equation": equation,
    "formula": equation,
    "criterion": criterion,
    "linear": linear,
}


def softmax(logits: Sequence[str]) -> list[str]:
    odds = [f"EXP({logit}-{call('MAX', logits)})" for logit in logits]
    return [f"{own}/{call('SUM', odds)}" for own in odds]


def _for_all_classes(model: StoredModel, scores: Sequence[str]) -> list[str]:
    """A class that the training rows lacked scores 0."""
    by_class = dict(zip(model.pipeline["model"].prepared_.present.tolist(), scores, strict=True))
    return [by_class.get(grade, "0") for grade in range(len(model.table.classes))]


def _weighted_sums(
    model: StoredModel,
    sheet: Calculator,
    features: Cells,
    function: Callable[[np.ndarray], np.ndarray],
    names: Sequence[str],
) -> list[str]:
    """`function` of the preprocessed features, in the user's own units: a sum for each of `names`.

    The coefficients are found by regression on made-up rows that reach past the cases, which
    also shows whether the preprocessing has kept the function linear.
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
    sums = []
    for name, intercept, coefficients in zip(
        names, fit.intercept_, fit.coef_ / spread, strict=True
    ):
        parts = [sheet.constant(f"{name}: intercept", intercept)]
        for (term, (cell, _)), coefficient in zip(terms.items(), coefficients, strict=True):
            parts.append(f"{sheet.constant(f'{name}: {term}', coefficient)}*{cell}")
        sums.append("+".join(parts))
    return sums
