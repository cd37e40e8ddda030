"""The rows of one file that a run uses, with every other row accounted for."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.config import yaml_io
from geoml_cli.config.data_schema import CaseFile, Data
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.messages import Message
from geoml_cli.section import Task
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.columns.values import CellError
from geoml_cli.tables.labels import read_classes, read_labels
from geoml_cli.tables.read.cells import tidy
from geoml_cli.tables.table import DroppedRow, Source
from geoml_cli.text import listing

# The value that is suggested for each of these reading keys.
_USUAL_SETTINGS = {"ranges": "midpoint", "bounds": "value", "percent": "number"}
# Unreadable cells that are sought in one column, and that one error shows.
_MOST_PER_COLUMN, _MOST_SHOWN = 8, 20


@dataclass(frozen=True)
class Cases:
    """The rows of one file that are used, and those that were dropped."""

    source: Source
    columns: Columns
    # Positions among the sheet's rows.
    rows: np.ndarray
    # The target and the features: floats, or labels in an array of objects.
    values: dict[str, np.ndarray]
    # As `Table.origins`, with the row's number among this file's data rows as `row`.
    origins: pd.DataFrame
    dropped: list[DroppedRow]


def read_cases(
    source: Source,
    columns: Columns,
    data: Data,
    task: Task,
    summaries: Mapping[int, Message],
    gaps_in: Collection[str],
) -> Cases:
    """Read the rows other than the `summaries`, and drop or refuse those with gaps.

    Unless incomplete rows are dropped, the features named in `gaps_in` keep their gaps.
    """
    sheet, section = columns.sheet, columns.origin.section
    drop = columns.origin.reading.drop_incomplete
    fix_drop = Message("tables.fix_drop", section=section, setting="true")
    rows, reasons = sheet.rows_without(summaries), dict(summaries)
    target = read_target(columns, data, task, rows)
    if not drop:
        fix = Message("tables.fix_drop", section=section, setting="target")
        refuse_gaps(columns, rows, {data.target: target}, fix)
    reasons |= _incomplete_rows(rows, {data.target: target})
    labelled = ~pd.isna(target)
    rows = rows[labelled]
    values = {data.target: target[labelled], **read_features(columns, data, rows)}
    origins = pd.DataFrame({"row": sheet.row_numbers[rows], "line": sheet.cells.index[rows]})
    origins = origins.assign(source=source.stored_name, in_test_file=source.is_test)
    if data.id and columns.has(data.id):
        origins["id"] = [tidy(cell) for cell in columns.texts(data.id, rows)]
    if data.group and (groups := _read_groups(columns, data.group, rows)) is not None:
        origins["group"] = groups
        if drop is not True:
            fix = fix_drop
            if not source.is_test:
                fix = Message("tables.fix_group", section=section, alternative=fix_drop)
            refuse_gaps(columns, rows, {data.group: groups}, fix)
        reasons |= _incomplete_rows(rows, {data.group: groups})
    if drop is True:
        reasons |= _incomplete_rows(rows, values)
    elif needed := {name: values[name] for name in data.features if name not in gaps_in}:
        refuse_gaps(columns, rows, needed, Message("tables.fix_impute", alternative=fix_drop))
    kept = ~np.isin(rows, list(reasons))
    dropped = [
        DroppedRow(int(sheet.row_numbers[row]), sheet.lines[row], why)
        for row, why in reasons.items()
    ]
    dropped = sorted([*sheet.dropped, *dropped], key=lambda row: row.row)
    values = {name: column[kept] for name, column in values.items()}
    return Cases(source, columns, rows[kept], values, origins[kept], dropped)


def with_sets(cases: Cases, name: str, data: Data) -> Cases:
    """Add each row's value in the column that marks the test rows, as the origin `set`."""
    columns = cases.columns
    columns.require(name, "split.column")
    for used in (data.target, *data.features):
        # A split by a formula, such as a band of depth, may rest on a feature.
        if used == name or (
            not columns.is_derived(name)
            and columns.find(name) in map(columns.find, columns.sources(used))
        ):
            raise ConfigKeyError("split.column", "tables.set_column_in_use", name=name, used=used)
    sets = [tidy(cell) for cell in columns.texts(name, cases.rows)]
    return replace(cases, origins=cases.origins.assign(set=sets))


def read_target(columns: Columns, data: Data, task: Task, rows: np.ndarray) -> np.ndarray:
    """Return measured values with NaN for a gap, or labels with None."""
    if task == "regression":
        try:
            return columns.numbers(data.target, rows)
        except CellError:
            _refuse_unreadable(columns, [data.target, *data.numeric_features], rows)
            raise
    return np.array(read_classes(columns, data, rows), object)


def read_features(columns: Columns, data: Data, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return each feature as numbers with NaN for a gap, or as labels with None."""
    try:
        return {
            name: columns.numbers(name, rows)
            if name not in data.categorical
            else np.array(read_labels(columns, name, rows), object)
            for name in data.features
        }
    except CellError:
        _refuse_unreadable(columns, data.numeric_features, rows)
        raise


def site_name(columns: Columns) -> str | None:
    """Return the site of the file's rows that name none."""
    reading = columns.origin.reading
    return reading.group_name if isinstance(reading, CaseFile) else None


def _read_groups(columns: Columns, name: str, rows: np.ndarray) -> np.ndarray | None:
    """Return each row's site, or None if the file names none."""
    site = site_name(columns)
    if not columns.has(name):
        return None if site is None else np.full(len(rows), site, object)
    return np.array([label or site for label in read_labels(columns, name, rows, {""})], object)


def refuse_gaps(
    columns: Columns, rows: np.ndarray, values: Mapping[str, np.ndarray], fix: Message
) -> None:
    """Raise an error that names the first missing cell, if there is one."""
    gaps = np.column_stack([pd.isna(column) for column in values.values()])
    if gaps.any():
        position, column = np.argwhere(gaps)[0]
        name = columns.first_gap(list(values)[column], rows[position])
        others = int(gaps.any(axis=1).sum()) - 1
        code = "tables.gaps" if others else "tables.gap"
        raise columns.cell_error(name, rows[position], code, others=others, fix=fix)


def _incomplete_rows(rows: np.ndarray, values: Mapping[str, np.ndarray]) -> dict[int, Message]:
    names = np.array(list(values), object)
    gaps = np.column_stack([pd.isna(column) for column in values.values()])
    return {
        int(rows[at]): Message("tables.incomplete_row", columns=listing(names[gaps[at]], 4))
        for at in np.flatnonzero(gaps.any(axis=1))
    }


@dataclass
class Obstacles:
    """The cells that keep a column from being read, and the keys that would let it be."""

    # The first cell of each kind that cannot be read.
    errors: list[CellError] = field(default_factory=list)
    # The reading keys that would settle them.
    keys: dict[str, Any] = field(default_factory=dict)
    # The column under those keys, or None if a cell needs more than a usual key.
    values: np.ndarray | None = None


def find_obstacles(columns: Columns, name: str, rows: np.ndarray, **keys: Any) -> Obstacles:
    """Find the keys that a column needs, by reading it again with each key that an error names."""
    found = Obstacles(keys=keys)
    while len(found.errors) < _MOST_PER_COLUMN:
        reading = columns.origin.reading.model_copy(update=found.keys)
        try:
            found.values = columns.read_as(reading).numbers(name, rows)
            break
        except CellError as error:
            found.errors.append(error)
            if error.key in _USUAL_SETTINGS:
                found.keys[error.key] = _USUAL_SETTINGS[error.key]
            elif error.key and error.mark and error.mark not in getattr(reading, error.key):
                found.keys[error.key] = [*getattr(reading, error.key), error.mark]
            else:
                break
    return found


def _refuse_unreadable(columns: Columns, names: Iterable[str], rows: np.ndarray) -> None:
    """Raise one error for all of these columns, if they have several kinds of unreadable cell."""
    errors: dict[str, None] = {}
    keys: dict[str, Any] = {}
    for name in names:
        errors |= dict.fromkeys(e.message for e in find_obstacles(columns, name, rows).errors)
        keys = find_obstacles(columns, name, rows, **keys).keys
    if len(errors) < 2:
        return
    first, *others = list(errors)[:_MOST_SHOWN]
    for other in others:
        first = Message("tables.two_problems", first=first, second=other)
    if keys:
        section = columns.origin.section
        settings = [f"{section}.{key}: {yaml_io.inline(keys[key])}" for key in keys]
        first = Message("tables.all_keys", problems=first, keys=settings)
    raise InputError(first) from None
