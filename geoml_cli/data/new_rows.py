"""Rows to predict: their features, read as the training table's were."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.data.cases import read_features, refuse_gaps
from geoml_cli.data.cells import looks_numeric
from geoml_cli.data.columns import Columns, wanted_headers
from geoml_cli.data.grid import Origin, read_source
from geoml_cli.data.header import Header
from geoml_cli.data.labels import encode
from geoml_cli.data.packed import Rows
from geoml_cli.data.sheet import NOT_DATA, Sheet, read_sheet, spell_lines
from geoml_cli.errors import InputError
from geoml_cli.text import listing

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


def load_new_rows(data: Data, reading: Reading, categories: Categories, *, impute: bool) -> NewRows:
    """Reads the file of `reading`. Incomplete rows and summary rows are never dropped."""
    source = read_source(Path(reading.path or ""), "TABLE")
    wanted = wanted_headers(data.features, data.derive, data.columns, reading.columns)
    sheet = read_sheet(source.content, Origin(str(source.path), reading), wanted)
    return _new_rows(Columns(sheet, data.derive, data.columns), data, categories, impute)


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
    columns = Columns(sheet, data.derive, data.columns)
    for name in data.features:
        if not columns.has(name):
            lacking = next(s for s in columns.sources(name) if columns.find(s) is None)
            given = f"No value for '{lacking}' among {listing(values)}"
            raise InputError(f"{given}. Add --value {lacking}=VALUE.")
        if columns.find(name) is not None and name not in columns.sources(name):
            raise InputError(f"Give either '{name}' or the values it is derived from, not both.")
    return _new_rows(columns, data, categories, impute)


def _has_comma(value: str) -> bool:
    return "," in value and looks_numeric(value)


def _new_rows(columns: Columns, data: Data, categories: Categories, impute: bool) -> NewRows:
    sheet, rows = columns.sheet, np.arange(len(columns.sheet.rows))
    for name in data.features:
        columns.require(name, None)
    values = read_features(columns, data, rows)
    if not impute:
        fix = "Fill it in, or predict with a model that was trained with `preprocess.impute`."
        refuse_gaps(columns, rows, values, fix)
    for name in data.categorical:
        if name in values:
            values[name] = encode(values[name].tolist(), categories[name])
    skipped = [note for note in sheet.notes if note.startswith(NOT_DATA)]
    if sheet.dropped:
        skipped.append(f"Dropped as asked: {spell_lines([row.line for row in sheet.dropped])}.")
    cells = [list(row) for row in zip(*sheet.columns, strict=True)]
    X = np.column_stack(list(values.values()))
    return NewRows(columns.headers, cells, X, tuple(skipped), columns.inputs(data.features, rows))
