"""Rows to predict: their features, read as the training table's were."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.tables import summary_rows
from geoml_cli.tables.cases import find_obstacles, read_features
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.columns.headers import formula_inputs
from geoml_cli.tables.files import open_new_file
from geoml_cli.tables.labels import encode, refuse_garbled
from geoml_cli.tables.read.cells import looks_numeric
from geoml_cli.tables.read.grid import Origin
from geoml_cli.tables.read.sheet import Sheet
from geoml_cli.text import listing, suggestion

Categories = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class NewRows:
    header: list[str]
    # Every column of the input as text, one list per row.
    cells: list[list[str]]
    # Laid out as `Table.X`. A category that training did not have is -1.
    X: np.ndarray
    # The lines that were not taken as rows, and conversions, which the user must be told.
    skipped: tuple[Message, ...] = ()
    # As `Table.inputs`, with any step of a formula that is given in place of its own inputs.
    inputs: dict[str, np.ndarray] = field(default_factory=dict)
    # The rows that are not cases, by position, each with the reason. Their values are NaN.
    refused: dict[int, Message] = field(default_factory=dict)


def load_new_rows(
    data: Data,
    reading: Reading,
    categories: Categories,
    *,
    decimal_commas: bool = False,
    frame: pd.DataFrame | None = None,
    used: Collection[str] | None = None,
) -> NewRows:
    """Read the file of `reading`, or else `frame`. Gaps are NaN, and no row is dropped.

    `data.derive` and `decimal_commas` are those of the training table's `Loaded`. Only the features
    that the model has `used` are read, by default all. The others are NaN.
    """
    columns = open_new_file(data, reading, decimal_commas, frame)
    needed = _only(data, used)
    _require_features(columns, needed)
    known = [label for labels in categories.values() for label in labels]
    refused = summary_rows.find_among_new_rows(columns, known)
    return _new_rows(columns, data, needed, categories, refused)


def new_rows_from_values(
    data: Data,
    values: Mapping[str, str],
    categories: Categories,
    *,
    used: Collection[str] | None = None,
) -> NewRows:
    """Read one row from values that the user typed. Only `used` features need a value."""
    for name, value in values.items():
        if "," in value and looks_numeric(value):
            raise InputError("tables.value_comma", name=name, value=value)
    reading = data.for_other_file("").model_copy(update={"decimal": "."})
    columns = Columns(Sheet.of_values(values, Origin("--value", reading)), data, main=False)
    _refuse_unknown_names(columns, data)
    needed = _only(data, used)
    for name in needed.features:
        if not columns.has(name):
            lacking = next(s for s in columns.sources(name) if columns.find(s) is None)
            raise InputError("tables.value_missing", name=lacking, given=listing(values))
    _require_features(columns, _only(data, list(filter(columns.has, data.features))))
    if unused := [name for index, name in enumerate(values) if index not in columns.used]:
        raise InputError("tables.value_unused", name=unused[0])
    for name in (s for n in needed.features if n not in categories for s in columns.sources(n)):
        _refuse_unplain_value(columns, name)
    return _new_rows(columns, data, needed, categories, refused={})


def _refuse_unplain_value(columns: Columns, name: str) -> None:
    """Refuse a typed value that is no plain number, without the usual advice to set a key."""
    for error in find_obstacles(columns, name, np.array([0])).errors:
        if error.problem.code == "units.in_cell":
            raise InputError("units.value_without_target", name=name, value=error.cell)
        if error.key or error.problem.code == "tables.or_categorical":
            raise InputError("tables.value_not_plain", name=name, value=error.cell)


def _only(data: Data, used: Collection[str] | None) -> Data:
    """Return the keys with only the `used` features."""
    features = [name for name in data.features if used is None or name in used]
    return data.model_copy(update={"features": features})


def _refuse_unknown_names(columns: Columns, data: Data) -> None:
    valid = dict.fromkeys(data.features)
    for name, inputs in reversed(formula_inputs(data.derive).items()):
        if name in valid:
            valid |= dict.fromkeys(inputs)
    known = {columns.find(name) for name in valid}
    for index, name in enumerate(columns.headers):
        if index not in known and name not in valid:
            raise InputError("tables.value_unknown", name=name, hint=suggestion(name, valid))


def _require_features(columns: Columns, data: Data) -> None:
    for name in data.features:
        columns.require(name, None)
    columns.require_distinct(data.features)


def _new_rows(
    columns: Columns,
    data: Data,
    needed: Data,
    categories: Categories,
    refused: dict[int, Message],
) -> NewRows:
    sheet = columns.sheet
    rows = sheet.rows_without(refused)
    values = read_features(columns, needed, rows)
    for name in data.categorical:
        if name in values:
            refuse_garbled(columns, name, rows, categories[name])
            values[name] = encode(values[name].tolist(), categories[name])

    def in_all_rows(column: np.ndarray) -> np.ndarray:
        padded = np.full(len(sheet), np.nan)
        padded[rows] = column
        return padded

    inputs = columns.inputs(needed.features, rows)
    # The table may give a step of a formula, such as a distance in place of its two parts.
    sources = (source for name in needed.features for source in columns.sources(name))
    steps = [name for name in sources if name in data.derive and name not in values | inputs]
    inputs |= {name: columns.numbers(name, rows) for name in steps if name not in data.features}
    unread = np.full(len(rows), np.nan)
    return NewRows(
        header=columns.headers,
        cells=sheet.cells.to_numpy().tolist(),
        X=np.column_stack([in_all_rows(values.get(name, unread)) for name in data.features]),
        skipped=(*sheet.skipped, *columns.unit_notes()),
        inputs={name: in_all_rows(column) for name, column in inputs.items()},
        refused=refused,
    )
