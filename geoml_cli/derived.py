"""Chains of `data.derive` formulas. A formula sees the inputs and the formulas above it."""

from collections.abc import Iterable, Mapping

import numpy as np

from geoml_cli import formula


def inputs_of(formulas: Mapping[str, str], names: Iterable[str]) -> list[str]:
    """The columns without a formula that these names are, or are computed from."""
    needed = dict.fromkeys(names)
    for name, expression in reversed(list(formulas.items())):
        if name in needed:
            del needed[name]
            needed |= dict.fromkeys(formula.names_in(expression))
    return list(needed)


def with_derived(
    formulas: Mapping[str, str], columns: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The columns, and the result of every formula whose inputs are among them."""
    columns = dict(columns)
    for name, expression in formulas.items():
        if columns.keys() >= set(formula.names_in(expression)):
            columns[name] = formula.evaluate(expression, columns)
    return columns
