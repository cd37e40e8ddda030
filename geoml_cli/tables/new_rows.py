"""Rows to predict: their features, read as the training table's were."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.errors import InputError
from geoml_cli.tables import summary_rows
from geoml_cli.tables.cases import read_features, refuse_gaps
from geoml_cli.tables.cells import looks_numeric
from geoml_cli.tables.columns import Columns, formula_inputs, wanted_headers
from geoml_cli.tables.grid import Origin, read_source
from geoml_cli.tables.header import Header
from geoml_cli.tables.labels import encode
from geoml_cli.tables.packed import Rows
from geoml_cli.tables.sheet import HEADER, NOT_DATA, Sheet, read_sheet, spell_lines
from geoml_cli.text import listing, suggestion

Categories = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class NewRows:
    header: list[str]
    # Every column of the input as text, one list per row.
    cells: list[list[str]]
    # Laid out as `Table.X`. A category that training did not have is -1.
    X: np.ndarray
    # The lines below the header that were not taken as rows, which the user must be told.
    skipped: tuple[str, ...] = ()
    # As `Table.inputs`.
    inputs: dict[str, np.ndarray] = field(default_factory=dict)
    # The rows that are not cases, by position, each with the reason. Their values are NaN.
    refused: dict[int, str] = field(default_factory=dict)


def load_new_rows(
    data: Data,
    reading: Reading,
    categories: Categories,
    *,
    impute: bool,
    decimal_commas: bool = False,
) -> NewRows:
    """Reads the file of `reading`. Incomplete rows and summary rows are never dropped.

    `data.derive` and `decimal_commas` must be those of the training table's `Loaded`.
    """
    source = read_source(Path(reading.path or ""), "TABLE")
    wanted = wanted_headers(data.features, data.derive, data.columns, reading.columns)
    sheet = read_sheet(source.content, Origin(str(source.path), reading), wanted)
    columns = Columns(sheet, data, decimal_commas=decimal_commas)
    _require_features(columns, data)
    refused = {} if reading.keep_summary_rows else _summary_rows(columns, categories)
    return _new_rows(columns, data, categories, impute, refused)


def new_rows_from_values(
    data: Data, values: Mapping[str, str], categories: Categories, *, impute: bool
) -> NewRows:
    """One row from values typed on the command line."""
    if commas := [f"{name}={value}" for name, value in values.items() if _has_comma(value)]:
        raise InputError(f"--value {commas[0]}: type numbers with a decimal point and no commas.")
    reading = data.for_other_file("").model_copy(update={"decimal": "."})
    header = Header([], [[name] for name in values])
    cells = Rows.of([list(values.values())]).columns(len(values))
    sheet = Sheet(Origin("--value", reading), header, cells, [1], [0], [], [])
    columns = Columns(sheet, data)
    _refuse_unknown_names(columns, data)
    for name in data.features:
        if not columns.has(name):
            lacking = next(s for s in columns.sources(name) if columns.find(s) is None)
            given = f"No value for '{lacking}' among {listing(values)}"
            raise InputError(f"{given}. Add --value {lacking}=VALUE.")
    _require_features(columns, data)
    if unused := [name for index, name in enumerate(values) if index not in columns.used]:
        raise InputError(
            f"--value {unused[0]} would not be used. Give each input once, and either a derived "
            "column or the values it is derived from, not both."
        )
    return _new_rows(columns, data, categories, impute, refused={})


def _has_comma(value: str) -> bool:
    return "," in value and looks_numeric(value)


def _refuse_unknown_names(columns: Columns, data: Data) -> None:
    valid = dict.fromkeys(data.features)
    for name, inputs in reversed(formula_inputs(data.derive).items()):
        if name in valid:
            valid |= dict.fromkeys(inputs)
    known = {columns.find(name) for name in valid}
    for index, name in enumerate(columns.headers):
        if index not in known and name not in valid:
            problem = f"--value {name}: the run has no input '{name}'."
            raise InputError(f"{problem} {suggestion(name, valid)}")


def _require_features(columns: Columns, data: Data) -> None:
    for name in data.features:
        columns.require(name, None)
    columns.require_distinct(data.features)


def _summary_rows(columns: Columns, categories: Categories) -> dict[int, str]:
    known = [label for labels in categories.values() for label in labels]
    found = summary_rows.find_among_new_rows(columns, known)
    return {row: f"{summary_rows.REASON} ({kind})" for row, kind in found.items()}


def _new_rows(
    columns: Columns, data: Data, categories: Categories, impute: bool, refused: dict[int, str]
) -> NewRows:
    sheet = columns.sheet
    rows = np.delete(np.arange(len(sheet.rows)), list(refused))
    values = read_features(columns, data, rows)
    if not impute:
        fix = "Fill it in, or predict with a model that was trained with `preprocess.impute`."
        refuse_gaps(columns, rows, values, fix)
    for name in data.categorical:
        if name in values:
            values[name] = encode(values[name].tolist(), categories[name])

    def in_all_rows(column: np.ndarray) -> np.ndarray:
        padded = np.full(len(sheet.rows), np.nan)
        padded[rows] = column
        return padded

    inputs = columns.inputs(data.features, rows)
    return NewRows(
        header=columns.headers,
        cells=[list(row) for row in zip(*sheet.columns, strict=True)],
        X=np.column_stack([in_all_rows(column) for column in values.values()]),
        skipped=_skipped_lines(sheet),
        inputs={name: in_all_rows(column) for name, column in inputs.items()},
        refused=refused,
    )


def _skipped_lines(sheet: Sheet) -> tuple[str, ...]:
    skipped = [note for note in sheet.notes if note.startswith(NOT_DATA)]
    if len(sheet.header.rows) > 1:  # a first case with words for all its numbers looks like units
        skipped += [note for note in sheet.notes if note.startswith(HEADER)]
    if sheet.dropped:
        skipped.append(f"Dropped as asked: {spell_lines([row.line for row in sheet.dropped])}.")
    return tuple(skipped)
