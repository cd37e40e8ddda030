"""The rows of one file that a run uses, with every other row accounted for."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from geoml_cli.config.data_schema import Data
from geoml_cli.section import Task
from geoml_cli.tables import summary_rows
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.labels import read_classes, read_labels
from geoml_cli.tables.table import DroppedRow
from geoml_cli.text import listing


@dataclass(frozen=True)
class Cases:
    columns: Columns
    # Positions among the sheet's rows.
    rows: np.ndarray
    # By column name: floats, or labels in an array of objects.
    values: dict[str, np.ndarray]
    dropped: list[DroppedRow]


def rows_without_summary(columns: Columns) -> tuple[np.ndarray, dict[int, str]]:
    """The rows that are cases, and the reasons for dropping the others."""
    keep = columns.origin.reading.keep_summary_rows
    found = {} if keep else summary_rows.find_summary_rows(columns)
    reasons = {row: f"{summary_rows.REASON} ({kind})" for row, kind in found.items()}
    return np.arange(len(columns.sheet.rows) - len(found)), reasons


def read_cases(
    columns: Columns,
    data: Data,
    task: Task,
    selection: tuple[np.ndarray, dict[int, str]],
    *,
    impute: bool,
) -> Cases:
    rows, reasons = selection[0], dict(selection[1])
    drop, sheet = columns.origin.reading.drop_incomplete, columns.sheet
    target = read_target(columns, data, task, rows)
    labelled = ~is_missing(target)
    if not drop:
        refuse_gaps(columns, rows, {data.target: target}, _dropping(columns, "target"))
    reasons |= dict.fromkeys(rows[~labelled].tolist(), f"no value for {data.target}")
    rows = rows[labelled]
    values = {data.target: target[labelled], **read_features(columns, data, rows)}
    if data.group and columns.has(data.group):
        groups = np.array(read_labels(columns, data.group, rows, absent={""}), object)
        if drop is not True:
            refuse_gaps(columns, rows, {data.group: groups}, _dropping(columns, "true"))
        values[group_key(data.group)] = groups
    if drop is True:
        complete, lacking = _complete_rows(values, rows)
        rows, values = rows[complete], {name: column[complete] for name, column in values.items()}
        reasons |= lacking
    elif not impute:
        fix = f"Set `preprocess.impute: median` to fill gaps. {_dropping(columns, 'true')}"
        refuse_gaps(columns, rows, values, fix)
    dropped = [DroppedRow(sheet.rows[row], sheet.lines[row], why) for row, why in reasons.items()]
    return Cases(columns, rows, values, sorted([*sheet.dropped, *dropped], key=lambda d: d.row))


def group_key(name: str) -> str:
    """Where `Cases.values` keeps the groups, since their column may also be a number feature."""
    return f"the group, {name}"


def read_target(columns: Columns, data: Data, task: Task, rows: np.ndarray) -> np.ndarray:
    if task == "regression":
        return columns.numbers(data.target, rows)
    return np.array(read_classes(columns, data, rows), object)


def read_features(columns: Columns, data: Data, rows: np.ndarray) -> dict[str, np.ndarray]:
    categorical = set(data.categorical)
    return {
        name: np.array(read_labels(columns, name, rows), object)
        if name in categorical
        else columns.numbers(name, rows)
        for name in data.features
    }


def is_missing(values: np.ndarray) -> np.ndarray:
    if values.dtype == object:
        return np.array([label is None for label in values], bool)
    return np.isnan(values)


def refuse_gaps(
    columns: Columns, rows: np.ndarray, values: Mapping[str, np.ndarray], fix: str
) -> None:
    """Raises an error that names the first missing cell, if there is one."""
    gaps = np.column_stack([is_missing(column) for column in values.values()])
    if gaps.any():
        position, column = np.argwhere(gaps)[0]
        name = columns.first_gap(list(values)[column], rows[position])
        others = int(gaps.any(axis=1).sum()) - 1
        also = f" (other rows with a gap: {others})" if others else ""
        raise columns.cell_error(name, rows[position], f"is a missing value{also}. {fix}")


def _dropping(columns: Columns, setting: str) -> str:
    return f"Set `{columns.origin.key('drop_incomplete')}: {setting}` to drop such rows."


def _complete_rows(
    values: Mapping[str, np.ndarray], rows: np.ndarray
) -> tuple[np.ndarray, dict[int, str]]:
    names = np.array(list(values), object)
    gaps = np.column_stack([is_missing(column) for column in values.values()])
    incomplete = np.asarray(gaps.any(axis=1))
    reasons = {
        int(rows[position]): f"no value for {listing(names[gaps[position]], 4)}"
        for position in np.flatnonzero(incomplete)
    }
    return ~incomplete, reasons
