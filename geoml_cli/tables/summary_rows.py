"""Finding the rows that sum up other rows and are not cases.

A summary shows by a label such as `Mean`, by numbers that are a statistic of other rows, or by
both. The block at the foot of a table is examined first, and then the rows among the cases.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from geoml_cli.config.data_schema import Data
from geoml_cli.messages import Message
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.read.cells import looks_numeric, match_key, mostly_numeric, tidy
from geoml_cli.tables.read.sheet import Sheet

_TOTAL = "(grand|sub)?-?totals?|[合总小]计|总和"
# The statistics that a row with each label may hold. A pivot table calls its mean a total too.
_MEANINGS = {
    _TOTAL: ("sum", "mean"),
    "sum": ("sum",),
    "mean(value)?|average|avg|平?均值|平均数?": ("mean",),
    "median|中位数": ("median",),
    "min(imum)?(value)?|最小值?": ("minimum",),
    "max(imum)?(value)?|最大值?": ("maximum",),
    r"sd|std?\.?(dev\.?)?|standarddeviation|标准差": ("deviation", "population_deviation"),
    "count|variance|方差": (),
}
# As spreadsheets label the sum of a group: `Site A Total`.
_GROUP_TOTAL = re.compile(r".+(\s(sub-?)?total|[合总小]计|汇总)", re.IGNORECASE)
# Unlike `Total`, `Average` or `Max`, these name no grade or category.
_NEVER_A_CLASS = re.compile(r"(grand|sub)-?total|^(sum|count|variance)|[计总均差值]")
# Every label holds one of these.
_FRAGMENTS = "tot sum mea av med min max sd std dev 计 总 均 最 中位 差"

# A summary sums up at least this many rows, and is compared with them in this many columns.
_FEWEST_ROWS, _COMPARED_COLUMNS = 3, 10

# Each statistic by name, with a value for each compared column.
Statistics = Mapping[str, np.ndarray]

# The most summary rows at the foot of a table, and what they may hold without a label.
_LONGEST_BLOCK = 12
_FOOT_STATISTICS = ("minimum", "maximum", "mean", "sum", "deviation", "population_deviation")

# The first columns name the rows.
_NAME_COLUMNS = 3
# Whether a label marks summaries is judged on this many of its rows.
_SAMPLED_ROWS = 6
_MOST_SUSPECTS = 300


@dataclass(frozen=True)
class _Proof:
    """How closely a row must match a statistic, since a case can equal one by chance."""

    statistics: Sequence[str]
    # The digits that must agree, over all columns.
    digits: int
    fewest_columns: int = 2
    # The tolerance, as a share of a column's range. A spreadsheet computes with more digits than
    # it saves.
    slack: float = 0.001


# A row that follows a blank one, or lacks a cell that cases have, needs less proof.
_SET_APART = _Proof(_FOOT_STATISTICS, digits=3)
_LIKE_A_CASE = _Proof(_FOOT_STATISTICS, digits=7, slack=0)
_UNLABELLED = _Proof(("sum", "mean"), digits=5)


def find_summary_rows(columns: Columns, data: Data) -> dict[int, Message]:
    """Return the positions of a training table's summary rows, each with the reason to drop it."""
    if columns.origin.reading.keep_summary_rows:
        return {}
    sheet, numbers = columns.sheet, _NumberColumns(columns)
    named = [columns.find(name) for name in (data.target, *data.categorical)]
    of_classes = [at for at in named if at is not None and not mostly_numeric(sheet.columns[at])]
    foot = _at_the_foot(sheet, numbers, of_classes)
    body = _among_the_cases(sheet, numbers, len(sheet) - len(foot), of_classes, target=named[0])
    return _reasons(body | foot)


def find_among_new_rows(columns: Columns, categories: Collection[str]) -> dict[int, Message]:
    """Return the summary rows of a file to predict: labelled ones anywhere, and others at the foot.

    `categories` are those that the model knows, so that a rock class `Average` is no label.
    """
    if columns.origin.reading.keep_summary_rows:
        return {}
    sheet, numbers, known = columns.sheet, _NumberColumns(columns), set(map(match_key, categories))
    first_cells = [
        next(filter(None, map(str.strip, row)), "") for row in zip(*sheet.columns, strict=True)
    ]
    labels = {text for text in set(first_cells) if _is_label(text) and match_key(text) not in known}
    labelled = np.array([text in labels for text in first_cells])
    if labelled.all():  # nothing to sum up: these are scenarios, such as min, mean and max
        return {}
    found = {
        row: tidy(first_cells[row])
        for row in np.flatnonzero(labelled).tolist()
        if _fits_label(columns, row, first_cells[row], ~labelled)
    }
    for cells in sheet.columns[1:]:
        later = {row: text for row, text in _labels_in(cells).items() if not labelled[row]}
        later = {row: text for row, text in later.items() if match_key(text) not in known}
        found |= _proven_labels(numbers, len(sheet), later, found)
    signs = {row: Message("tables.summary_label", label=label) for row, label in found.items()}
    for row, sign in _at_the_foot(sheet, numbers).items():
        # A worst case equals the extremes of the others by design, and is still a case.
        is_extreme = sign.code in ("tables.statistic_minimum", "tables.statistic_maximum")
        is_case = is_extreme and not _lacks_cell(sheet, row)
        if sign.code not in ("tables.summary_label", "tables.summary_block") and not is_case:
            signs.setdefault(row, sign)
    return _reasons(signs)


def _reasons(signs: Mapping[int, Message]) -> dict[int, Message]:
    return {row: Message("tables.summary_row", sign=signs[row]) for row in sorted(signs)}


def _fits_label(columns: Columns, row: int, label: str, cases: np.ndarray) -> bool:
    """Return whether a row's numbers could be the statistic that its label names.

    `Max` and `SD` also name scenarios and boreholes, so the label alone is not enough.
    """
    named = set(_statistics_named(label))
    for index in columns.used:
        values = columns.plain(index)
        value, others = values[row], values[cases & ~np.isnan(values)]
        if np.isnan(value) or not len(others):
            continue
        rounding = _half_step(columns.sheet.columns[index][row])
        if named & {"minimum", "maximum"} and np.abs(others - value).min() > rounding:
            return False
        if "deviation" in named and value > np.ptp(others) + rounding:
            return False
    return True


def _is_label(text: str) -> bool:
    """Return whether a cell is a word such as `Mean` or `Total`, or names the total of a group."""
    return not looks_numeric(text) and (_meaning(text) is not None or _is_total(text))


def _is_total(text: str) -> bool:
    """Return whether a label is that of a total or subtotal."""
    return _meaning(text) == _MEANINGS[_TOTAL] or _GROUP_TOTAL.fullmatch(text) is not None


def _could_be_class(label: str) -> bool:
    """Return whether a label could also be a grade or category, as `Total` is for damage."""
    return not _NEVER_A_CLASS.search(match_key(label))


def _statistics_named(label: str) -> tuple[str, ...]:
    """Return the statistics that a row with this label may hold."""
    return _MEANINGS[_TOTAL] if _is_total(label) else _meaning(label) or ()


def _labels_in(cells: np.ndarray) -> dict[int, str]:
    """Return the labels in a column, by position."""
    # One search of the whole column spares nearly every table a look at each cell.
    text = "".join(cells).lower()
    if not any(fragment in text for fragment in _FRAGMENTS.split()):
        return {}
    labels = {cell for cell in set(cells) if _is_label(cell.strip())}
    return {row: tidy(cell) for row, cell in enumerate(cells) if cell in labels}


def _meaning(text: str) -> tuple[str, ...] | None:
    """Return the statistics that a word names, or None if it is not such a word."""
    key = match_key(text).rstrip(".:")
    return next((names for words, names in _MEANINGS.items() if re.fullmatch(words, key)), None)


class _NumberColumns:
    """The first number columns of a sheet, which rows are compared on."""

    def __init__(self, columns: Columns) -> None:
        sheet = columns.sheet
        numeric = (index for index, cells in enumerate(sheet.columns) if mostly_numeric(cells))
        indices = list(islice(numeric, _COMPARED_COLUMNS))
        self._cells = [sheet.columns[index] for index in indices]
        # Columns by rows.
        self._values = np.reshape([columns.plain(index) for index in indices], (-1, len(sheet)))

    def statistics(self, rows: np.ndarray | slice, median: bool = False) -> Statistics:
        """Return the statistics of these rows, leaving out gaps. The slow `median` is optional."""
        values = self._values[:, rows]
        if values.shape[1] < _FEWEST_ROWS:
            return {}
        known = ~np.isnan(values)
        filled, count = np.where(known, values, 0), np.maximum(known.sum(axis=1), 1)
        total = filled.sum(axis=1)
        squares = np.maximum(np.einsum("ij,ij->i", filled, filled) - total**2 / count, 0)
        found = {
            "minimum": np.fmin.reduce(values, axis=1),
            "maximum": np.fmax.reduce(values, axis=1),
            "mean": total / count,
            "sum": total,
            "deviation": np.sqrt(squares / np.maximum(count - 1, 1)),
            "population_deviation": np.sqrt(squares / count),
        }
        if median:
            found["median"] = np.ma.median(np.ma.masked_invalid(values), axis=1).filled(np.nan)
        return found

    def held_by(self, row: int, others: Statistics, proof: _Proof) -> Message | None:
        """Return the statistic of other rows that a row holds in three quarters of its numbers."""
        if not others:
            return None
        values, spread = self._values[:, row], others["maximum"] - others["minimum"]
        compared = ~np.isnan(values) & (spread > 0)
        if compared.sum() < proof.fewest_columns:
            return None
        rounding = np.fmax([_half_step(cells[row]) for cells in self._cells], proof.slack * spread)
        digits = np.log10(np.fmax(spread / (2 * rounding), 1))
        for name in proof.statistics:
            expected = others[name]
            agrees = compared & (np.abs(values - expected) <= rounding + 1e-9 * np.abs(expected))
            if 4 * agrees.sum() >= 3 * compared.sum() and digits[agrees].sum() >= proof.digits:
                return Message(f"tables.statistic_{name.removeprefix('population_')}")
        return None


def _half_step(cell: str) -> float:
    """Return how far rounding to the cell's decimal places can have moved its value."""
    places = re.search(r"[.,](\d+)", cell)
    return 0.5 * 10.0 ** -min(len(places[1]) if places else 0, 12)


def _at_the_foot(
    sheet: Sheet, numbers: _NumberColumns, class_columns: Collection[int] = ()
) -> dict[int, Message]:
    """Return the summary rows at the end of a table, each with the evidence."""
    starts = range(max(_FEWEST_ROWS, len(sheet) - _LONGEST_BLOCK), len(sheet))
    labels = {row: _label(sheet, row, starts[0], class_columns) for row in starts}
    for start in starts:
        after_gap = sheet.lines[start] in sheet.grid.after_gap
        above = numbers.statistics(slice(start))
        signs: list[Message | None] = []
        for row in range(start, len(sheet)):
            proof = _SET_APART if after_gap or _lacks_cell(sheet, row) else _LIKE_A_CASE
            signs.append(labels[row] or numbers.held_by(row, above, proof))
            if not signs[0]:
                break
        found = sum(map(bool, signs))
        if signs[0] and (found == len(signs) or (after_gap and 2 * found >= len(signs))):
            unsigned = Message("tables.summary_block")
            return {row: sign or unsigned for row, sign in enumerate(signs, start)}
    return {}


def _lacks_cell(sheet: Sheet, row: int) -> bool:
    """Return whether the row is blank in a column that the first rows all fill, such as the id."""
    sample = min(row, max(_FEWEST_ROWS, len(sheet) - _LONGEST_BLOCK), 200)
    blank = (cells for cells in sheet.columns if not cells[row].strip())
    return any(all(map(str.strip, cells[:sample])) for cells in blank)


def _label(sheet: Sheet, row: int, above: int, class_columns: Collection[int]) -> Message | None:
    """Return the label that opens a row, unless cases have it too or it may be a class."""
    index = next((at for at, cells in enumerate(sheet.columns) if cells[row].strip()), 0)
    cells = sheet.columns[index]
    if _meaning(cells[row]) is None or cells[row] in cells[:above]:
        return None
    if index in class_columns and _could_be_class(cells[row]):
        return None
    return Message("tables.summary_label", label=cells[row].strip())


def _among_the_cases(
    sheet: Sheet,
    numbers: _NumberColumns,
    end: int,
    class_columns: Collection[int],
    target: int | None,
) -> dict[int, Message]:
    """Return the summary rows above row `end`, each with the evidence.

    `Average` or `Total` may also be a grade or a remark, so most labels need numbers as proof.
    """
    by_column = [_rare_labels(cells[:end]) for cells in sheet.columns]
    labelled: dict[int, str] = {}
    for index, labels in enumerate(by_column):
        for row, label in labels.items():
            if index in class_columns:
                is_certain = not _could_be_class(label)
            else:
                is_certain = index == target or _names_a_total(sheet, row, index, labels, target)
            if is_certain:
                labelled[row] = label
    # An unlabelled summary shows by its place on top, or by lacking the name that cases have.
    unnamed = np.flatnonzero(sheet.columns[0][:end] == "").tolist()
    if 4 * len(unnamed) > end:
        unnamed = []
    for labels in by_column:
        doubtful = {row: label for row, label in labels.items() if row not in labelled}
        labelled |= _proven_labels(numbers, end, doubtful, [*labelled, *unnamed])
    found = {row: Message("tables.summary_label", label=label) for row, label in labelled.items()}
    sections = _Sections(numbers, end, [*labelled, *unnamed])
    for row in [0, *unnamed[:_MOST_SUSPECTS]]:
        if row not in found and (sign := sections.summed_up_by(row, _UNLABELLED)):
            found[row] = sign
    return found


def _names_a_total(
    sheet: Sheet, row: int, column: int, labels: Mapping[int, str], target: int | None
) -> bool:
    """Return whether a label in one of the first columns marks a total without further proof.

    It does not where it may be a value, such as the `Total` of a column on collapse.
    """
    label = labels[row]
    if column >= _NAME_COLUMNS or not _is_total(label):
        return False
    lacks_name_or_outcome = any(sheet.columns[at][row] == "" for at in (0, target or 0))
    if lacks_name_or_outcome or not _could_be_class(label):
        return True
    return column == 0 and list(labels.values()).count(label) == 1


def _proven_labels(
    numbers: _NumberColumns, end: int, labels: Mapping[int, str], summaries: Collection[int]
) -> dict[int, str]:
    """Return those of a column's labels whose rows hold the statistic that they name.

    One case among many of the grade `Average` may do so by chance, so half of a label's rows must.
    `summaries` are other rows that are known not to be cases.
    """
    rows_by_meaning = defaultdict(list)
    for row, label in labels.items():
        rows_by_meaning[_statistics_named(label)].append(row)
    proven: list[int] = []
    for statistics, rows in rows_by_meaning.items():
        proof, sample = _Proof(statistics, digits=2, fewest_columns=1), rows[:_SAMPLED_ROWS]
        # The column's other labels may mark summaries too, or may be classes.
        for suspects in (labels, rows):
            sections = _Sections(numbers, end, [*summaries, *suspects])
            if 2 * sum(bool(sections.summed_up_by(row, proof)) for row in sample) >= len(sample):
                proven += (r for r in rows[:_MOST_SUSPECTS] if sections.summed_up_by(r, proof))
                break
    return {row: labels[row] for row in proven}


def _rare_labels(cells: np.ndarray) -> dict[int, str]:
    """Return a column's labels, except those in over a third of the rows, which name cases."""
    labels = _labels_in(cells)
    counts, most = Counter(labels.values()), len(cells) / 3
    rare = {row: label for row, label in labels.items() if counts[label] <= most}
    return rare if len(rare) <= most else {}


class _Sections:
    """The cases above row `end`, cut into sections by the rows that are suspected summaries."""

    def __init__(self, numbers: _NumberColumns, end: int, suspects: list[int]) -> None:
        self._numbers, self._cases = numbers, np.delete(np.arange(end), suspects)
        self._sections = np.searchsorted(sorted(suspects), self._cases)

    def summed_up_by(self, row: int, proof: _Proof) -> Message | None:
        """Return the statistic that a row holds of an adjacent section, or of all cases."""
        at = np.searchsorted(self._cases, row)
        beside = np.unique(self._sections[max(at - 1, 0) : at + 1])
        for rows in [*(self._cases[self._sections == section] for section in beside), self._cases]:
            others = self._numbers.statistics(rows[rows != row], "median" in proof.statistics)
            if sign := self._numbers.held_by(row, others, proof):
                return sign
        return None
