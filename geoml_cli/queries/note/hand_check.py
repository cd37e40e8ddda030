"""Rounds an equation's constants as far as a hand check of the design allows."""

import re

import numpy as np

from geoml_cli import formula
from geoml_cli.errors import InputError
from geoml_cli.queries.note.solution import Solution
from geoml_cli.text import number

# The share by which the rounding may move a design. It leaves the checker as much again of 0.1%.
TOLERANCE = 0.0005
# A name within backticks, which stays as it is, or else a decimal number.
_CONSTANT = re.compile(r"`[^`]*`|(?<![\w.])(\d+\.\d+(?:e[-+]?\d+)?)")


def with_fewest_digits(solution: Solution, lines: list[str]) -> list[str]:
    """Return the lines with four or five digits, if that leaves every design where it is."""
    if not solution.found:
        return lines
    try:
        exact = _results(lines, _inputs(solution))
        moved = (_results(lines, _inputs(solution, name)) for name in solution.problem.ranges)
        allowed = np.min([np.abs(results - exact) for results in moved], axis=0)
        for digits in (4, 5):
            shorter = [_rounded(line, digits) for line in lines]
            if (np.abs(_results(shorter, _inputs(solution)) - exact) <= allowed).all():
                return shorter
    except InputError:  # a line that is no formula of numbers, such as a category's term
        pass
    return lines


def _rounded(line: str, digits: int) -> str:
    return _CONSTANT.sub(lambda m: number(float(m[1]), digits) if m[1] else m[0], line)


def _inputs(solution: Solution, nudged: str | None = None) -> dict[str, np.ndarray]:
    """Return the columns at the designs, with any `nudged` input moved by the tolerance."""
    rows = np.array(list(solution.found))
    columns = {name: values[rows] for name, values in solution.columns.items()}
    changes = {nudged: columns[nudged] * (1 + TOLERANCE)} if nudged else {}
    X, _ = solution.predictor.inputs.changed(rows, changes)
    return columns | changes | dict(zip(solution.model.table.features, X.T, strict=True))


def _results(lines: list[str], inputs: dict[str, np.ndarray]) -> np.ndarray:
    """Work through the lines as a checker would, and return each one's value at each design."""
    known, results = dict(inputs), []
    for line in lines:
        name, _, expression = line.rpartition(" = ")
        results.append(formula.evaluate(expression, known))
        known[name] = results[-1]
    return np.array(results)
