"""Columns that are a monotone function of one other column, or a usual quotient of a few."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from geoml_cli.tables.relations.relation import (
    FEWEST_FOR_A_PAIR,
    FEWEST_ROWS,
    FEWEST_VALUES,
    HOLDS_IN,
    NumberColumn,
    Relation,
    SolvedRelation,
    quantile,
    sample_of,
    shortest,
    spread,
)

# A pair is examined if this share of its pairs of rows stand in the same order, or in reverse.
_CONCORDANT = 0.8
_MOST_PAIRS = 60
# Beyond rounding, a row may be off by this share of the column's spread.
_SLACK = 0.01
_MOST_POINTS = 3_000

# A quotient is tried on every choice of columns, up to this many choices, in about this many rows.
_MOST_TRIALS = 300_000
_TRIED_ROWS = 8


@dataclass(frozen=True)
class _Form:
    """A closed form, in which the column or its logarithm is a straight line in `of_part`."""

    of_part: Callable[[np.ndarray], np.ndarray]
    text: str
    in_logs: bool = False


_FORMS = (
    _Form(lambda x: x, "{x}"),
    _Form(lambda x: (x - 1) / (x + 1), "({x} - 1) / ({x} + 1)"),
    _Form(lambda x: x / (1 + x), "{x} / (1 + {x})"),
    _Form(np.log10, "log10({x})"),
    _Form(np.log, "{x}^{slope}", in_logs=True),
    _Form(lambda x: x, "exp({slope} * {x})", in_logs=True),
)


@dataclass(frozen=True)
class _Quotient:
    """A usual index that is neither a product nor a sum, with `Relation.signs`."""

    of: Callable[..., np.ndarray]
    text: str
    signs: tuple[int, ...]


# The brittleness B2, the hydraulic radius of a wall, and the liquidity index in two ways.
_QUOTIENTS = (
    _Quotient(lambda a, b: (a - b) / (a + b), "({0} - {1}) / ({0} + {1})", (1, -1)),
    _Quotient(lambda a, b: a * b / (2 * (a + b)), "{0} * {1} / (2 * ({0} + {1}))", (1, 1)),
    _Quotient(lambda a, b, c: (a - b) / c, "({0} - {1}) / {2}", (1, -1, -1)),
    _Quotient(lambda a, b, c: (a - b) / (c - b), "({0} - {1}) / ({2} - {1})", (1, -1, -1)),
)


def find(columns: Sequence[NumberColumn], known: Sequence[Relation]) -> list[list[SolvedRelation]]:
    """Return the solutions of each curve that the `known` relations do not account for."""
    linked = [{relation.column, *relation.parts} for relation in known]
    found = []
    for one, other in _concordant_pairs(columns):
        pair = {one.name, other.name}
        if any(pair <= names for names in linked):
            continue
        if solutions := [s for s in (_curve(one, other), _curve(other, one)) if s]:
            found.append(solutions)
            # Curves of one column are also curves of each other, which adds nothing.
            joined = [names for names in linked if len(names) == 2 and names & pair]
            linked += map(set, combinations(pair.union(*joined), 2))
    return found


def _concordant_pairs(columns: Sequence[NumberColumn]) -> list[tuple[NumberColumn, NumberColumn]]:
    """Return the pairs of columns that mostly rise and fall together, the closest first."""
    varied = [column for column in columns if column.distinct >= FEWEST_VALUES]
    if len(varied) < 2:
        return []
    rows = sample_of(np.arange(len(varied[0].values)))
    values = np.array([column.values[rows] for column in varied])
    steps = [values - np.roll(values, len(rows) // part, axis=1) for part in (2, 3, 5, 7, 11)]
    signs = np.nan_to_num(np.sign(np.hstack(steps)))
    compared = np.abs(signs) @ np.abs(signs).T
    agreement = np.triu(0.5 + np.abs(signs @ signs.T) / np.maximum(compared, FEWEST_ROWS) / 2, 1)
    pairs = sorted(np.argwhere(agreement >= _CONCORDANT).tolist(), key=lambda p: -agreement[*p])
    return [(varied[one], varied[other]) for one, other in pairs[:_MOST_PAIRS]]


def _curve(column: NumberColumn, part: NumberColumn) -> SolvedRelation | None:
    """Return `column` as a smooth monotone function of `part`, if it is one."""
    rows = np.flatnonzero(~np.isnan(column.values + part.values))
    if len(rows) < FEWEST_FOR_A_PAIR:
        return None
    rows = rows[np.lexsort((column.values[rows], part.values[rows]))]
    x, y = part.values[rows], column.values[rows]
    half = len(y) // 2
    sign = 1 if quantile(y[half:], 0.5) >= quantile(y[:half], 0.5) else -1
    allowed = _allowed(column, rows)
    trend = sign * _rising_trend(x, sign * y)
    agrees = np.abs(y - trend) <= allowed
    # At most four copies of a case count, since half of a table may be rows of zeros.
    counts = np.append([True] * 4, (x[4:] != x[:-4]) | (y[4:] != y[:-4]))
    if agrees[counts].mean() < HOLDS_IN or len(np.unique(y[agrees])) < FEWEST_VALUES:
        return None
    text = None
    for form in _FORMS:
        if fitted := _fitted(form, column, part, rows, agrees):
            text, trend = fitted
            break
    if text is None and not _is_smooth(x[agrees], y[agrees], quantile(allowed, 0.5) / 2):
        return None
    computed = np.full(len(column.values), np.nan)
    computed[rows] = trend
    wrong = tuple(sorted(rows[np.abs(y - trend) > 3 * allowed].tolist()))
    # A function takes no more values than its argument.
    merged = len(np.unique(x[agrees])) / len(np.unique(y[agrees]))
    plausibility = column.looks_computed(computed) + 10 * np.log(merged)
    relation = Relation(column.name, (part.name,), text, wrong, (sign,))
    return SolvedRelation(relation, plausibility + 2 * (text is not None))


def _rising_trend(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return a rising function of the sorted `x` through as many of the points as possible."""
    points = np.arange(0, len(x), 1 + len(x) // _MOST_POINTS)
    # The longest subsequence that never falls, by patience sorting.
    ends: list[float] = []
    lengths = []
    for value in y[points].tolist():
        length = bisect_right(ends, value)
        ends[length : length + 1] = [value]
        lengths.append(length)
    chain: list[int] = []
    for point, length in zip(points[::-1].tolist(), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(point)
    across, up = x[chain[::-1]], y[chain[::-1]]
    places, first, counts = np.unique(across, return_index=True, return_counts=True)
    return np.interp(x, places, up[first + counts // 2])


def _is_smooth(x: np.ndarray, y: np.ndarray, allowed: float) -> bool:
    """Return whether most points lie on the line between their neighbours.

    Close measurements can stand in the same order by chance, but not on a smooth curve.
    """
    places, first = np.unique(x, return_index=True)
    heights = y[first]
    if len(x) >= 3 * len(places):
        return True  # repeated values of x all gave the same y
    if len(places) < FEWEST_ROWS:
        return False
    share = (places[1:-1] - places[:-2]) / (places[2:] - places[:-2])
    between = heights[:-2] + share * (heights[2:] - heights[:-2])
    return quantile(np.abs(heights[1:-1] - between), 0.6) <= allowed


def _fitted(
    form: _Form, column: NumberColumn, part: NumberColumn, rows: np.ndarray, on_trend: np.ndarray
) -> tuple[str, np.ndarray] | None:
    """Return the form's formula and its values, if it gives the rows that are on the trend."""
    x, y, good = part.values[rows], column.values[rows], on_trend
    across, up = form.of_part(x), np.log(y) if form.in_logs else y
    if not np.isfinite(across).all() or not np.isfinite(up[good]).all():
        return None
    for _ in range(2):  # the first fit finds wrong rows at the ends, which the trend follows
        centred = across - across[good].mean()
        slope = centred[good] @ up[good] / (centred[good] @ centred[good])
        if not np.isfinite(slope):
            return None
        errors = np.abs(up - up[good].mean() - slope * centred)
        good = good & (errors <= 4 * quantile(errors[good], 0.75) + 1e-9 * spread(up[good]))
    doubt = quantile(errors[good], 0.75) / 2 + 1e-7 * spread(up[good])
    slope = shortest(slope, doubt / across[good].std())
    offset = float(np.mean(up[good] - slope * across[good]))
    if form.in_logs:
        offset = shortest(np.exp(offset), doubt * np.exp(offset))
        computed = offset * np.exp(slope * across)
    else:
        offset = shortest(offset, doubt)
        computed = offset + slope * across
    errors = np.abs(y - computed)
    near = errors <= np.minimum(column.steps[rows] + _SLACK / 5 * spread(y), _allowed(column, rows))
    # A form that is only close, such as a line for a gentle curve, just misses part of the trend.
    missed = np.unique(x[on_trend & ~near & (errors < spread(y) / 5)])
    if near.mean() < HOLDS_IN or len(missed) > 0.03 * part.distinct:
        return None
    term = form.text.format(x=part.in_formula, slope=f"{slope:.9g}")
    factor, added = (offset, 0.0) if form.in_logs else (slope, offset)
    text = term if factor == 1 else f"{factor:.9g} * {term}"
    return (f"{text} {'+' if added > 0 else '-'} {abs(added):.9g}" if added else text), computed


def find_quotients(
    columns: Sequence[NumberColumn], computed: Collection[str]
) -> list[list[SolvedRelation]]:
    """Return the columns, other than the `computed` ones, that one of `_QUOTIENTS` gives."""
    rows = sample_of(np.arange(len(columns[0].values)))
    values = np.array([column.values[rows] for column in columns])
    values = values[:, np.argsort(np.isnan(values).sum(axis=0), kind="stable")[: len(rows) // 2]]
    values = values[:, :: max(1, values.shape[1] // _TRIED_ROWS)]
    found: dict[str, SolvedRelation] = {}
    for quotient in _QUOTIENTS:
        count = len(quotient.signs)
        if len(columns) ** (count + 1) > _MOST_TRIALS:
            continue
        results = quotient.of(*(values[at] for at in np.ix_(*[range(len(columns))] * count)))
        for column, own in zip(columns, values, strict=True):
            if column.name in computed or column.name in found or column.distinct < FEWEST_VALUES:
                continue
            matches = (np.abs(results - own) < 0.01 + 0.02 * np.abs(own)).sum(axis=-1)
            parts = [columns[at] for at in np.unravel_index(matches.argmax(), matches.shape)]
            if 2 * matches.max() > len(own) and (solution := _as_quotient(column, quotient, parts)):
                found[column.name] = solution
    return [[solution] for solution in found.values()]


def _as_quotient(
    column: NumberColumn, quotient: _Quotient, parts: list[NumberColumn]
) -> SolvedRelation | None:
    errors = np.abs(column.values - quotient.of(*(part.values for part in parts)))
    rows = np.flatnonzero(~np.isnan(errors))
    if len(rows) < FEWEST_ROWS or len({column, *parts}) <= len(parts):
        return None
    allowed = _allowed(column, rows)
    if np.mean(errors[rows] <= allowed) < HOLDS_IN:
        return None
    text = quotient.text.format(*(part.in_formula for part in parts))
    wrong = tuple(rows[errors[rows] > 3 * allowed].tolist())
    names = tuple(part.name for part in parts)
    return SolvedRelation(Relation(column.name, names, text, wrong, quotient.signs), 0.0)


def _allowed(column: NumberColumn, rows: np.ndarray) -> np.ndarray:
    """Return how far each of these rows may be from a curve."""
    width = spread(column.values[rows])
    slack = _SLACK * np.minimum(width, 2 * np.abs(column.values[rows]))
    return np.minimum(column.steps[rows], 0.1 * width) + slack
