"""The target's task, and one name for all the spellings of a class, category or site."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import product

import numpy as np

from geoml_cli.config.data_schema import Data
from geoml_cli.errors import ConfigKeyError
from geoml_cli.section import Task
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.read.cells import (
    NOT_AVAILABLE,
    SHEET_ERROR,
    Names,
    looks_numeric,
    match_key,
    plain_whole,
    tidy,
)
from geoml_cli.tables.table import thinned
from geoml_cli.text import ENCODINGS, listing

# A target with more different whole numbers than this is a measurement.
_MOST_GRADES = 10


class OpenTask(ConfigKeyError):
    """The target's few whole numbers could be grades or measurements."""


def infer_task(columns: Columns, data: Data, rows: np.ndarray) -> Task:
    """Return whether the target holds classes or measured values, or raise `OpenTask`."""
    _refuse_empty(columns, data, rows)
    if data.task or data.classes or data.relabel:
        return data.task or "classification"
    labels = read_labels(columns, data.target, thinned(rows, 5000))
    present = [label for label in labels if label is not None]
    if 2 * sum(map(looks_numeric, present)) <= len(present):
        return "classification"
    values = in_order(unify(present))
    numbers = [plain_whole(value) for value in values if looks_numeric(value)]
    whole = [number for number in numbers if number.removeprefix("-").isdecimal()]
    if len(values) > _MOST_GRADES or 2 * len(whole) <= len(numbers):
        return "regression"
    if len(whole) == len(values) <= 2:
        return "classification"
    raise OpenTask("data.target", "tables.open_task", target=data.target, values=listing(values))


def _refuse_empty(columns: Columns, data: Data, rows: np.ndarray) -> None:
    """Refuse a target without values, before dropping its gaps makes every column look empty."""
    if data.more or not len(rows):
        return
    # The first row settles it for nearly every table, without reading a long column.
    if any(any(read_labels(columns, data.target, part)) for part in (rows[:1], rows)):
        return
    if not columns.is_derived(data.target):
        columns.refuse_uncalculated(data.target)
    raise ConfigKeyError("data.target", "findings.empty_target", target=data.target, rows=len(rows))


def read_labels(
    columns: Columns, name: str, rows: np.ndarray, absent: Collection[str] = NOT_AVAILABLE
) -> list[str | None]:
    """Return a column's labels, None where missing."""
    cells = columns.texts(name, rows)
    labels = {cell: _label(columns, cell, absent) for cell in set(cells)}
    return [labels[cell] for cell in cells]


def read_classes(columns: Columns, data: Data, rows: np.ndarray) -> list[str | None]:
    """Return the target's labels after `relabel`, as `classes` spells them. A gap is None."""
    cells = columns.texts(data.target, rows)
    labels: dict[str, str | None] = {}
    for position, cell in enumerate(cells):
        if cell not in labels:
            labels[cell] = _class_of(cell, columns, data, rows[position])
    return [labels[cell] for cell in cells]


def unify(labels: Sequence[str | None], key: Callable[[str], str] = match_key) -> list[str | None]:
    """Give labels that differ only in case, spacing or width their commonest spelling."""
    counts = Counter(label for label in labels if label is not None)
    names: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        names.setdefault(key(label), plain_whole(unicodedata.normalize("NFKC", label)))
    spelling: dict[str | None, str] = {label: names[key(label)] for label in counts}
    return [spelling.get(label) for label in labels]


def site_key(name: str) -> str:
    """Return the form in which spellings of one place are equal, such as Almería and Almeria."""
    return re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", match_key(name)))


def refuse_garbled(columns: Columns, name: str, rows: np.ndarray, known: Iterable[str]) -> None:
    """Refuse a new label whose bytes spell a `known` one in another encoding.

    A file with few Chinese characters can be valid in two encodings: 煤 in GBK is ú in UTF-8.
    """
    read_as = columns.sheet.grid.encoding
    if read_as is None or columns.origin.reading.encoding:
        return
    names, cells = Names.of(known), columns.texts(name, rows)
    new = [cell for cell in dict.fromkeys(cells) if not cell.isascii() and not names.find(cell)]
    for cell, encoding in product(new, ENCODINGS):
        label = cell.encode(read_as, "replace").decode(encoding, "replace")
        if names.find(label):
            found = {"label": label, "encoding": encoding, "read_as": read_as}
            raise columns.cell_error(name, rows[cells.index(cell)], "tables.garbled_label", **found)


def in_order(labels: Iterable[str | None]) -> tuple[str, ...]:
    """Return the distinct labels, sorted by value if all are numbers."""
    names = sorted({label for label in labels if label is not None})
    numeric = all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names)
    return tuple(sorted(names, key=float) if numeric else names)


def encode(labels: Sequence[str | None], names: Sequence[str]) -> np.ndarray:
    """Return each label's index in `names`: -1 if it is not there, NaN if it is missing."""
    known = Names.of(names)
    present = {label for label in labels if label is not None}
    codes = {label: min(known.find(label), default=-1) for label in present}
    return np.array([np.nan if label is None else codes[label] for label in labels], float)


def _label(columns: Columns, cell: str, absent: Collection[str]) -> str | None:
    key = match_key(cell)
    marked = key in map(match_key, columns.origin.reading.missing)
    return None if marked or key in absent or SHEET_ERROR.fullmatch(cell) else tidy(cell)


def _class_of(cell: str, columns: Columns, data: Data, row: int) -> str | None:
    def lookup(label: str, names: Sequence[str], key: str) -> str | None:
        found = [names[index] for index in Names.of(names).find(label)]
        if len(found) > 1:
            raise columns.cell_error(
                data.target, row, "tables.ambiguous_label", labels=listing(found), key=key
            )
        return found[0] if found else None

    old = lookup(cell, list(data.relabel), "data.relabel")
    label = cell if old is None else data.relabel[old]
    declared = lookup(label, data.classes or [], "data.classes")
    if declared is not None or old is not None:
        return declared or label
    present = _label(columns, cell, NOT_AVAILABLE)
    if present is not None and data.classes:
        raise columns.cell_error(
            data.target, row, "tables.unknown_class", classes=listing(data.classes)
        )
    return present
