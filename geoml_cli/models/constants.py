"""A fitted equation in words and numbers, for metrics.json."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from geoml_cli.models.details import FitContext

Constants = dict[str, float]
# Blocks are left out in at most this many parts.
MOST_PARTS = 50


def quoted(name: str) -> str:
    """A column as it is written in a formula."""
    return name if name.isidentifier() else f"`{name}`"


def column_texts(fit: FitContext) -> list[str]:
    """Each column that the model saw, as it is written in a formula."""
    numbers = [quoted(name) for name in fit.problem.numeric]
    return numbers + [f"({quoted(name)} == {label!r})" for name, _, label in fit.problem.indicators]


def column_names(fit: FitContext) -> list[str]:
    coded = [f"{name}={label}" for name, _, label in fit.problem.indicators]
    return [*fit.problem.numeric, *coded]


def number(value: float) -> str:
    # Four figures would not do: a large intercept and its terms often nearly cancel.
    return f"{value + 0.0:.6g}"


def weighted_sum(slopes: Mapping[str, float], intercept: float | None = None) -> str:
    """Such as `2 + 3 * a - 4 * b`, from the slope of each term's text."""
    parts = [] if intercept is None else [number(intercept)]
    for text, slope in slopes.items():
        if not parts:
            parts.append(f"{number(slope)} * {text}")
        else:
            parts.append(f"{'-' if slope < 0 else '+'} {number(abs(slope))} * {text}")
    return " ".join(parts) or "0"


def jackknife_intervals(
    fit: FitContext,
    constants: Constants,
    refit: Callable[[np.ndarray, np.ndarray], Constants],
    factor: str | None = None,
) -> dict[str, list[float] | None]:
    """95% intervals from leaving out blocks in turn, so that a site counts once.

    `refit` gives the constants for some of the rows. The interval of the constant named `factor`
    is taken on its logarithm. Fewer than three blocks give none, and nor do oversampled rows.
    """
    from scipy.special import stdtrit

    rows = fit.rows
    blocks = np.arange(len(rows.y)) if rows.groups is None else rows.groups
    parts = np.unique(blocks, return_inverse=True)[1] % MOST_PARTS
    if (count := parts.max() + 1) < 3 or fit.oversampled:
        return dict.fromkeys(constants)
    fits = [refit(rows.X[parts != part], rows.y[parts != part]) for part in range(count)]
    intervals: dict[str, Any] = {}
    for name, value in constants.items():
        values = np.array([value, *(found[name] for found in fits)])
        values = np.log(values) if name == factor else values
        half = stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * values[1:].var())
        with np.errstate(over="ignore"):
            ends = values[0] + np.array([-half, half])
            ends = np.exp(ends) if name == factor else ends
        intervals[name] = ends.tolist() if np.isfinite(ends).all() else None
    return intervals
