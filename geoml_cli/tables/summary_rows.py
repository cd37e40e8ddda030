"""Rows that sum up other rows and are not cases."""

import re
from collections.abc import Callable, Collection
from itertools import islice

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.read.cells import looks_numeric, match_key, mostly_numeric, tidy
from geoml_cli.tables.read.sheet import Sheet

_LONGEST_BLOCK = 12
_FEWEST_ROWS_ABOVE = 3
_COMPARED_COLUMNS = 10
_LABEL = re.compile(
    r"((grand|sub)?-?totals?|sum|mean(value)?|average|avg|median|m(in|ax)(imum)?(value)?|count"
    r"|variance|sd|std?\.?(dev\.?)?|standarddeviation|[合总小]计|总和|平?均值|平均数?|最[大小]值?|中位数"
    r"|标准差|方差)[.:]?"
)
# As spreadsheets label the sum of a group: `Site A Total`.
_GROUP_TOTAL = re.compile(r".+(\s(sub-?)?total|[合总小]计|汇总)", re.IGNORECASE)
_TOTAL = re.compile(r"totals?[.:]?$|[合总小]计|汇总|总和")
_LABEL_PARTS = [
    "tot",
    "sum",
    "mea",
    "av",
    "med",
    "min",
    "max",
    "sd",
    "std",
    "dev",
    "计",
    "总",
    "均",
    "最",
    "中位",
    "差",
]
_LABEL_COLUMNS = 3
_MOST_SUSPECTS = 300
_STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    "sum": np.sum,
    "mean": np.mean,
    "median": np.median,
    "minimum": np.min,
    "maximum": np.max,
    "deviation": lambda values: values.std(ddof=1),
}
_EXTREME = re.compile(r"m(in|ax)|最")
_DEVIATION = re.compile(r"sd|std?\.?")


def find_summary_rows(columns: Columns) -> dict[int, Message]:
    """The positions of a training table's summary rows, each with the reason to drop it."""
    if columns.origin.reading.keep_summary_rows:
        return {}
    foot = _at_the_foot(columns)
    return dict(sorted((_among_the_cases(columns, len(columns.sheet) - len(foot)) | foot).items()))


def _among_the_cases(columns: Columns, end: int) -> dict[int, Message]:
    """Subtotals and the like, above row `end`. `Average` may also name a case or a rock class, so
    any label but a total's needs numbers that bear it out."""
    sheet = columns.sheet
    labels = {row: label for row, label in _labelled_rows(sheet).items() if row < end}
    if 3 * len(labels) > end:
        labels = {}
    # An unlabelled summary shows by its place on top, or by lacking the name that cases have.
    unnamed = np.flatnonzero(sheet.columns[0][:end] == "").tolist()
    suspects = sorted({*labels, *(unnamed if 4 * len(unnamed) <= end else ())})[:_MOST_SUSPECTS]
    numeric = (i for i, cells in enumerate(sheet.columns) if mostly_numeric(cells))
    indices = list(islice(numeric, _COMPARED_COLUMNS))
    cases = np.delete(np.arange(end), suspects)
    sections = np.searchsorted(suspects, cases)
    found = {}
    for row in sorted({0, *suspects}):
        at = np.searchsorted(cases, row)
        beside = [cases[sections == section] for section in sections[max(at - 1, 0) : at + 1]]
        statistics = (
            _statistic(columns, indices, row, rows, row in labels) for rows in [cases, *beside]
        )
        sign = next(filter(None, statistics), None)
        if row in labels and (sign or _TOTAL.search(match_key(labels[row]))):
            sign = Message("tables.summary_label", label=labels[row])
        if sign:
            found[row] = _reason(sign)
    return found


def _labelled_rows(sheet: Sheet) -> dict[int, str]:
    labelled: dict[int, str] = {}
    for cells in sheet.columns[:_LABEL_COLUMNS]:
        # One search of the whole column spares nearly every table a look at each cell.
        text = "".join(cells).lower()
        if any(part in text for part in _LABEL_PARTS):
            labels = [label for label in set(cells) if _is_label(label.strip())]
            labelled |= {
                row: tidy(cells[row]) for row in np.flatnonzero(np.isin(cells, labels)).tolist()
            }
    return labelled


def _statistic(
    columns: Columns, indices: list[int], row: int, others: np.ndarray, labelled: bool
) -> Message | None:
    """The statistic of the `others` that a row holds in most of its numbers."""
    others = others[others != row]
    if len(others) < _FEWEST_ROWS_ABOVE:
        return None
    statistics = _STATISTICS if labelled else {name: _STATISTICS[name] for name in ("sum", "mean")}
    agreeing: dict[str, list[float]] = {name: [] for name in statistics}
    compared = 0
    for index in indices:
        value, values = columns.plain(index)[row], columns.plain(index)[others]
        values = values[~np.isnan(values)]
        if np.isnan(value) or len(values) < 2 or not np.ptp(values):
            continue
        compared += 1
        rounding = max(_half_step(columns.sheet.columns[index][row]), np.ptp(values) / 1000)
        for name, statistic in statistics.items():
            if abs(statistic(values) - value) <= rounding:
                agreeing[name].append(np.log10(max(np.ptp(values) / (2 * rounding), 1)))
    for name, digits in agreeing.items():
        # A case can equal a rounded statistic by chance, so an unlabelled row needs more digits.
        if 4 * len(digits) >= 3 * compared and sum(digits) >= (1 if labelled else 5):
            return Message(f"tables.statistic_{name}")
    return None


def _at_the_foot(columns: Columns) -> dict[int, Message]:
    sheet, total = columns.sheet, len(columns.sheet)
    starts = range(max(_FEWEST_ROWS_ABOVE, total - _LONGEST_BLOCK), total)
    if not starts:
        return {}
    statistics = _Statistics(columns, starts)
    labels = {row: _label(sheet, row, starts[0]) for row in starts}
    for start in starts:
        after_gap = sheet.lines[start] in sheet.after_gap
        signs = [
            labels[row] or statistics.name(row, start, after_gap or _lacks_cell(sheet, row))
            for row in range(start, total)
        ]
        found = sum(map(bool, signs))
        if signs[0] and (found == len(signs) or (after_gap and 2 * found >= len(signs))):
            return {row: _reason(sign) for row, sign in enumerate(signs, start)}
    return {}


def find_among_new_rows(columns: Columns, categories: Collection[str]) -> dict[int, Message]:
    """The summary rows of a file to predict: labelled ones anywhere, and others at the foot.

    `categories` are those that the model knows, so that a rock class `Average` is no label.
    """
    if columns.origin.reading.keep_summary_rows:
        return {}
    sheet = columns.sheet
    openers = [
        next(filter(None, map(str.strip, row)), "") for row in zip(*sheet.columns, strict=True)
    ]
    labels = {text for text in set(openers) if _is_label(text)}
    labels -= {text for text in labels if match_key(text) in map(match_key, categories)}
    labelled = np.array([text in labels for text in openers])
    if labelled.all():  # nothing to sum up: these are scenarios, such as min, mean and max
        return {}
    found = {
        row: _reason(Message("tables.summary_label", label=tidy(openers[row])))
        for row in np.flatnonzero(labelled).tolist()
        if _fits_label(columns, row, match_key(openers[row]), ~labelled)
    }
    for row, reason in _at_the_foot(columns).items():
        sign = reason.arguments["sign"].code
        # A worst case equals the extremes of the others by design, and is still a case.
        is_extreme = sign in ("tables.statistic_minimum", "tables.statistic_maximum")
        is_case = is_extreme and not _lacks_cell(sheet, row)
        if sign not in ("tables.summary_label", "tables.summary_block") and not is_case:
            found.setdefault(row, reason)
    return dict(sorted(found.items()))


def _reason(sign: Message | None) -> Message:
    return Message("tables.summary_row", sign=sign or Message("tables.summary_block"))


def _is_label(text: str) -> bool:
    if looks_numeric(text):
        return False
    return bool(_LABEL.fullmatch(match_key(text)) or _GROUP_TOTAL.fullmatch(text))


def _fits_label(columns: Columns, row: int, label: str, cases: np.ndarray) -> bool:
    """`Max` and `SD` also name scenarios and boreholes, so their numbers must bear them out."""
    for index in columns.used:
        values = columns.plain(index)
        value, others = values[row], values[cases & ~np.isnan(values)]
        if np.isnan(value) or not len(others):
            continue
        rounding = _half_step(columns.sheet.columns[index][row])
        if _EXTREME.match(label) and np.abs(others - value).min() > rounding:
            return False
        if _DEVIATION.fullmatch(label) and value > np.ptp(others) + rounding:
            return False
    return True


def _label(sheet: Sheet, row: int, above: int) -> Message | None:
    """A word such as 'Mean' that opens the row, unless cases have it too."""
    column = next((cells for cells in sheet.columns if cells[row].strip()), None)
    if column is None or not _LABEL.fullmatch(match_key(column[row])):
        return None
    label = Message("tables.summary_label", label=column[row].strip())
    return None if column[row] in column[:above] else label


def _lacks_cell(sheet: Sheet, row: int) -> bool:
    """Whether the row is blank in a column that the first rows all fill, such as the id."""
    sample = min(row, max(_FEWEST_ROWS_ABOVE, len(sheet) - _LONGEST_BLOCK), 200)
    blank = (cells for cells in sheet.columns if not cells[row].strip())
    return any(all(map(str.strip, cells[:sample])) for cells in blank)


class _Statistics:
    """The statistics of the rows above each possible start of a summary block."""

    def __init__(self, columns: Columns, starts: range) -> None:
        numeric = (i for i, cells in enumerate(columns.sheet.columns) if mostly_numeric(cells))
        indices = list(islice(numeric, _COMPARED_COLUMNS))
        self._first = starts[0]
        values = np.reshape([columns.plain(index) for index in indices], (-1, starts.stop)).T
        self._values = values[self._first :]
        self._rounding = np.array(
            [[_half_step(columns.sheet.columns[index][row]) for index in indices] for row in starts]
        )
        self._above = _running(values, self._first)

    def name(self, row: int, start: int, set_apart: bool) -> Message | None:
        """The statistic of the rows above `start` that this row holds."""
        values, rounding = self._values[row - self._first], self._rounding[row - self._first]
        above = {name: running[start - self._first] for name, running in self._above.items()}
        spread = above["maximum"] - above["minimum"]
        if set_apart:  # a spreadsheet sums up more digits than it saved of the rows above
            rounding = np.fmax(rounding, spread / 1000)
        compared = ~np.isnan(values) & (spread > 0)
        # A case can equal a rounded statistic by chance, so a row not set apart needs more digits.
        evidence = np.log10(np.maximum(spread[compared] / (2 * rounding[compared]), 1))
        for name, expected in above.items():
            agrees = (np.abs(values - expected) <= rounding + 1e-9 * np.abs(expected))[compared]
            needed = 3 if set_apart else 7
            if 4 * agrees.sum() >= 3 * len(agrees) > 3 and evidence[agrees].sum() >= needed:
                return Message(f"tables.statistic_{name.removeprefix('population_')}")
        return None


def _running(values: np.ndarray, first: int) -> dict[str, np.ndarray]:
    """Each statistic of the columns over the `first` rows, and then over one more row at a time."""

    def accumulate(operation: np.ufunc, terms: np.ndarray) -> np.ndarray:
        return operation.accumulate(np.vstack([operation.reduce(terms[:first]), terms[first:]]))

    known = ~np.isnan(values)
    filled = np.where(known, values, 0)
    count, total = np.maximum(accumulate(np.add, known), 1), accumulate(np.add, filled)
    squares = np.maximum(accumulate(np.add, filled**2) - total**2 / count, 0)
    return {
        "minimum": accumulate(np.fmin, values),
        "maximum": accumulate(np.fmax, values),
        "mean": total / count,
        "sum": total,
        "deviation": np.sqrt(squares / np.maximum(count - 1, 1)),
        "population_deviation": np.sqrt(squares / count),
    }


def _half_step(cell: str) -> float:
    """How far rounding to the cell's decimal places can have moved its value."""
    places = re.search(r"[.,](\d+)", cell)
    return 0.5 * 10.0 ** -min(len(places[1]) if places else 0, 12)
