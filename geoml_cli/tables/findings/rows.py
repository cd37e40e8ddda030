"""Rows that stand apart: dropped, extreme, exchanged, or on another scale than the rest."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import DroppedRow, Finding, thinned
from geoml_cli.text import listing

# In a smaller table, any few rows hold much of the variance.
_FEWEST_FOR_DOMINANCE = 20
# Dominant rows are at most this many, and at most this share of the table.
_MOST_DOMINANT, _DOMINANT_SHARE = 10, 0.07
# They decide R² if they hold this share of the target's variance.
_VARIANCE_SHARE = 0.9

# Numbers that often stand for a missing value.
_MISSING_CODES = (-9999, -999, -99, 999, 9999, 99999)
# A value in this many rows, and in this share of them, is not a typo.
_COMMON_ROWS, _COMMON_SHARE = 3, 0.02
# The gap that sets an outlier apart, as a share of the range of the others, or as a factor.
_TAIL_STEP, _TAIL_FACTOR = 0.5, 3

# Two columns must have changed places in this many rows.
_FEWEST_EXCHANGED = 3
_SAMPLED_FOR_EXCHANGES = 2_000
# In robust standard deviations of the logarithms: both values are this odd where they stand, and
# would be no odder than that in each other's place.
_ODD, _USUAL = 2.5, 3.0
# The fall in the sum of their squares that the exchange must bring.
_EXCHANGE_GAIN = 25

# The fewest rows that count as being on another scale.
_FEWEST_ROWS = 4
# Units of one quantity differ by 100 (percent, cm), 145 (psi) or more. Sites differ too, so a
# smaller factor proves nothing.
_UNIT_FACTOR = 50
# Rows that do not stand together need the factor of a prefix such as kilo, and a wider gap.
_SCATTERED_FACTOR = 400
# The ratio across the gap between the two sets of values, and the values that may lie in it.
_GAP, _SCATTERED_GAP, _TYPOS = 4, 20, 2
_SAMPLED_ROWS = 5_000


def find_dropped_rows(subject: Subject) -> Iterator[Finding]:
    """Yield the rows that were left out as summaries or for their gaps."""
    if summaries := [
        row for row in subject.loaded.dropped if row.reason.code == "tables.summary_row"
    ]:
        lines = (
            Message("findings.summary_line", line=_line(row), **row.reason.arguments)
            for row in summaries
        )
        message = Message("findings.summary_rows", rows=listing(lines))
        yield Finding("summary_rows", True, message, rows=tuple(row.row for row in summaries))
    if gaps := [
        row for row in subject.loaded.dropped if row.reason.code == "tables.incomplete_row"
    ]:
        shown = listing(_line(row) if row.file else row.row for row in gaps)
        message = Message("findings.incomplete_rows", count=len(gaps), rows=shown)
        # A row without an outcome is no case, so nothing is lost with it.
        lost = [row for row in gaps if not _lacks_target(row, subject.table.target)]
        serious = 10 * len(lost) > len(subject.table)
        yield Finding("incomplete_rows", serious, message, rows=tuple(row.row for row in gaps))


def _lacks_target(row: DroppedRow, target: str) -> bool:
    return target in row.reason.arguments["columns"].arguments["items"]


def _line(row: DroppedRow) -> Message:
    line = Message("tables.lines_one", line=row.line)
    return Message("tables.lines_in_file", lines=line, file=row.file) if row.file else line


def find_dominant_rows(subject: Subject) -> Iterator[Finding]:
    """Yield a handful of rows that hold nearly all of the target's variance, and so decide R²."""
    table, y = subject.table, subject.y
    if table.classes or len(y) < _FEWEST_FOR_DOMINANCE:
        return
    most = min(_MOST_DOMINANT, int(_DOMINANT_SHARE * len(y)))
    distance = np.abs(y - np.median(y))
    farthest = np.argpartition(-distance, range(most))[:most]
    for count in range(1, most + 1):
        rest = np.delete(y, farthest[:count])
        share = 1 - rest.var() * len(rest) / (y.var() * len(y))
        if share >= _VARIANCE_SHARE:
            rows = np.sort(farthest[:count])
            lines = table.lines(rows)
            message = Message("findings.dominant_rows", lines=lines, share=share, name=table.target)
            yield Finding("dominant_rows", True, message, (table.target,), table.row_numbers(rows))
            return


def find_outliers(subject: Subject) -> Iterator[Finding]:
    """Yield the values that lie far from the rest of their column."""
    table = subject.table
    for name, column in table.frame.select_dtypes(float).items():
        values = column.to_numpy()
        far = _far_out(values)
        if not (rows := table.row_numbers(far)):
            continue
        shown = [
            Message("findings.value_in_row", value=value, row=row)
            for row, value in zip(rows[:5], values[far], strict=False)
        ]
        codes = [code for code in _MISSING_CODES if code in values[far]]
        advice = Message("findings.check_units")
        if codes:
            advice = Message("findings.missing_code", value=codes[0])
        message = Message(
            "findings.outliers", name=name, count=len(rows), values=shown, advice=advice
        )
        yield Finding("outliers", bool(codes), message, (name,), rows)


def _far_out(values: np.ndarray) -> np.ndarray:
    """Mark the rare values beyond Tukey's outer fences that a wide gap parts from the rest.

    Rock properties are often skewed, so high values must be far out on a log scale too.
    """
    known = np.sort(values[~np.isnan(values)][:: len(values) // _SAMPLED_ROWS + 1])
    low, high = known[[len(known) // 4, len(known) * 3 // 4]] if len(known) >= 8 else (0, 0)
    if low == high:
        return np.zeros(len(values), bool)
    upper = high + 3 * (high - low)
    if low > 0:
        upper = max(upper, high * min(high / low, 1e6) ** 3)
    coded = np.isin(values, _MISSING_CODES) & (np.abs(values) > 5 * max(abs(low), abs(high)))
    lower = low - 3 * (high - low)
    levels, counts = np.unique(values[~np.isnan(values) & ~coded], return_counts=True)
    is_inside = (levels >= lower) & (levels <= upper)
    is_usual = is_inside | (counts >= max(_COMMON_ROWS, _COMMON_SHARE * len(values)))
    if not is_usual.any():
        return coded
    first, last = np.flatnonzero(is_usual)[[0, -1]]
    # A long tail goes on in small steps, and its values are as real as the others.
    while last + 1 < len(levels) and _continues_tail(levels[last + 1], levels[first], levels[last]):
        last += 1
    while first > 0 and _continues_tail(levels[first - 1], levels[first], levels[last]):
        first -= 1
    return (values < levels[first]) | (values > levels[last]) | coded


def _continues_tail(value: float, lowest: float, highest: float) -> bool:
    """Return whether a value lies only a step beyond the range of the others."""
    # In a column that spans orders of magnitude, a step is a factor.
    if highest > 10 * abs(lowest) and 0 < value <= _TAIL_FACTOR * highest:
        return True
    return max(lowest - value, value - highest) <= _TAIL_STEP * (highest - lowest)


class _LogScale:
    """A column's usual size and spread, which a minority of wrong rows does not move."""

    def __init__(self, sample: np.ndarray) -> None:
        logs = np.log(sample)
        self.centre = np.median(logs)
        self.spread = max(1.48 * np.median(np.abs(logs - self.centre)), 0.1)

    def distance(self, values: np.ndarray) -> np.ndarray:
        return np.abs(np.log(np.where(values > 0, values, np.nan)) - self.centre) / self.spread

    def is_odd(self, values: np.ndarray) -> np.ndarray:
        low, high = np.exp(self.centre + np.array([-_ODD, _ODD]) * self.spread)
        return (values > high) | ((values > 0) & (values < low))


def find_exchanged(subject: Subject) -> Iterator[Finding]:
    """Yield the rows in which two columns have changed places."""
    table, columns, scales = subject.table, subject.measurements, {}
    for name, values in columns.items():
        sample = thinned(values, _SAMPLED_FOR_EXCHANGES)
        # Codes and counts of few levels have no spread to judge by.
        if len(np.unique(sample[sample > 0])) >= 10:
            scales[name] = _LogScale(sample[sample > 0])
    odd = {name: np.flatnonzero(scale.is_odd(columns[name])) for name, scale in scales.items()}
    for first, second in combinations(scales, 2):
        one, other = scales[first], scales[second]
        if abs(one.centre - other.centre) < _ODD * max(one.spread, other.spread):
            continue  # the columns overlap, so an exchange would not show
        rows = np.intersect1d(odd[first], odd[second], assume_unique=True)
        if len(rows) < _FEWEST_EXCHANGED:
            continue
        a, b = columns[first], columns[second]
        as_given = np.array([one.distance(a), other.distance(b)])
        exchanged = np.array([one.distance(b), other.distance(a)])
        gains = np.nansum(as_given**2, axis=0) - np.nansum(exchanged**2, axis=0) > _EXCHANGE_GAIN
        rows = rows[(exchanged[:, rows].max(axis=0) < _USUAL) & gains[rows]]
        # One odd site may repeat a value over its rows. Misplaced measurements all differ.
        distinct = min(len(np.unique(values[rows])) for values in (a, b))
        if distinct >= _FEWEST_EXCHANGED and len(rows) >= len(a) / 1000:
            # Once the exchange is proven, every row that it improves counts, even one with a gap.
            rows = np.flatnonzero(gains)
            lines, numbers = table.lines(rows), table.row_numbers(rows)
            message = Message("findings.exchanged", first=first, second=second, lines=lines)
            yield Finding("exchanged", True, message, (first, second), numbers)


def find_other_scale(subject: Subject) -> Iterator[Finding]:
    """Yield the rows that were normalised, or are in another unit than their column."""
    table = subject.table
    normalised, names = _normalised(subject.inputs)
    if names:
        message = Message(
            "findings.normalised", lines=table.lines(normalised), names=listing(names)
        )
        yield Finding("normalised", True, message, names, table.row_numbers(normalised))
    for name, values in subject.measurements.items():
        if name in names:
            values = values.copy()
            values[normalised] = np.nan
        if len(rows := _in_another_unit(values)):
            message = Message(
                "findings.mixed_units",
                name=name,
                lines=table.lines(rows),
                there=np.median(values[rows]),
                elsewhere=np.nanmedian(np.delete(values, rows)),
            )
            yield Finding("mixed_units", True, message, (name,), table.row_numbers(rows))


def _in_another_unit(values: np.ndarray) -> np.ndarray:
    """Return the positions of the smaller of two sets of values that lie a unit's factor apart."""
    none = np.arange(0)
    sizes = np.abs(values)
    known = np.flatnonzero(sizes > 0)
    if (values < 0).any() and (values > 0).any():
        return none  # a column that crosses zero naturally holds tiny values
    logs = np.sort(np.log(sizes[thinned(known, _SAMPLED_ROWS)]))
    if len(logs) < 3 * _FEWEST_ROWS:
        return none
    # The widest gap with enough values on both sides. In a long table a few typos may lie in it.
    inner = logs[_FEWEST_ROWS - 1 : 1 - _FEWEST_ROWS]
    step = 1 + min(_TYPOS, len(logs) // 50)
    start = (inner[step:] - inner[:-step]).argmax()
    gap = np.exp(inner[start + step] - inner[start])
    if gap < _GAP:
        return none
    cut = start + np.diff(inner[start : start + step + 1]).argmax()
    threshold = inner[cut : cut + 2].mean()
    low, high = logs[logs < threshold], logs[logs > threshold]
    # A few set levels, such as confining pressures, may lie as far apart as they like.
    if min(len(np.unique(low)), len(np.unique(high))) < 3:
        return none
    factor = np.exp(np.median(high) - np.median(low))
    # In a column that spans orders of magnitude anyway, the two sets must stand out from that.
    spread = max(np.ptp(np.quantile(side, [0.25, 0.75])) for side in (low, high))
    if factor < _UNIT_FACTOR or np.log(factor) < 4 * spread:
        return none
    is_odd = (sizes[known] < np.exp(threshold)) == (len(low) < len(high))
    if factor >= _SCATTERED_FACTOR and gap >= _SCATTERED_GAP:
        return known[is_odd]
    rows = _in_stretches(is_odd)
    # Several stretches at a modest factor are kinds of case, such as stiff and soft supports.
    is_one_stretch = not (np.diff(rows) > 2).any()
    return known[rows] if is_one_stretch or factor >= 2 * _UNIT_FACTOR else none


def _normalised(columns: dict[str, np.ndarray]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the rows that hold shares of 1 or z-scores among large numbers, and the columns."""
    for bound, needs_signs in ((1, False), (4, True)):
        large = {}
        for name, values in columns.items():
            sample = thinned(values, _SAMPLED_ROWS)
            if 3 * np.sum(sample > bound) > np.sum(~np.isnan(sample)):
                large[name] = values
        if len(large) < 2:
            continue
        is_small = ~np.any([np.abs(values) > bound for values in large.values()], axis=0)
        is_known = np.sum([~np.isnan(values) for values in large.values()], axis=0) >= 2
        is_small &= is_known
        # Cases that are merely small have neighbours of nearly their size. Normalised rows have
        # few, or else stand together in the file.
        is_nearly_small = ~np.any([np.abs(values) > 3 * bound for values in large.values()], axis=0)
        is_nearly_small &= is_known & ~is_small
        is_apart = is_small.sum() >= max(_FEWEST_ROWS, 5 * is_nearly_small.sum())
        if not len(rows := np.flatnonzero(is_small) if is_apart else _in_stretches(is_small)):
            continue
        names = tuple(
            name
            for name, values in large.items()
            if _stands_out(values, rows, bound) and (not needs_signs or (values[rows] < 0).any())
        )
        if len(names) >= 2:
            return rows, names
    return np.arange(0), ()


def _stands_out(values: np.ndarray, rows: np.ndarray, bound: float) -> bool:
    """Return whether small values vary in these rows, and are rare in the others."""
    inside, outside = values[rows], np.delete(values, rows)
    varies = len(np.unique(inside[~np.isnan(inside)])) >= 3
    return varies and bool(10 * np.sum(outside <= bound) <= np.sum(outside > bound))


def _in_stretches(flags: np.ndarray) -> np.ndarray:
    """Return the flagged positions that stand together, allowing for a single row between them."""
    flagged = np.flatnonzero(flags)
    runs = np.split(flagged, np.flatnonzero(np.diff(flagged) > 2) + 1)
    together = np.concatenate([flagged[:0], *(run for run in runs if len(run) >= _FEWEST_ROWS)])
    return together if 2 * len(together) > len(flagged) else flagged[:0]
