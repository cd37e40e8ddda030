"""From the `data` keys to the table that a run uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from geoml_cli import limits
from geoml_cli.config.data_schema import MEANING_KEYS, Data, Reading
from geoml_cli.errors import ConfigKeyError
from geoml_cli.section import Task
from geoml_cli.tables import catalogue
from geoml_cli.tables.cases import Cases, group_key, read_cases, rows_without_summary
from geoml_cli.tables.cells import Names, mostly_numeric, tidy
from geoml_cli.tables.columns import Columns, wanted_headers
from geoml_cli.tables.consistency import check_keys
from geoml_cli.tables.grid import Origin, read_source
from geoml_cli.tables.labels import encode, in_order, unify
from geoml_cli.tables.new_rows import NewRows, load_new_rows, new_rows_from_values
from geoml_cli.tables.sheet import read_sheet
from geoml_cli.tables.table import DroppedRow, Source, Table, as_column, make_table
from geoml_cli.tables.target import infer_task
from geoml_cli.text import listing

__all__ = ["Loaded", "NewRows", "load", "load_new_rows", "new_rows_from_values", "open_columns"]

FEWEST_ROWS = 4


@dataclass(frozen=True)
class Loaded:
    """A table and how it was read. Only `sources` depends on where the files were."""

    table: Table
    sources: tuple[Source, ...]
    dropped: tuple[DroppedRow, ...]
    notes: tuple[str, ...]
    # `data.derive` with its constants written out, so that it means the same in any other file.
    derive: dict[str, str] = field(default_factory=dict)
    # Whether the main file has decimal commas, after which 5.200 in another file is in doubt.
    decimal_commas: bool = False
    # The main file's other columns, for findings: floats, or text in an array of objects.
    unused: dict[str, np.ndarray] = field(default_factory=dict)


def load(data: Data, test: Reading | None = None, *, impute: bool = False) -> Loaded:
    """Reads the table and a test file. With `impute`, a missing feature is NaN, not an error."""
    check_keys(data)
    source, columns = open_columns(data)
    _require_columns(columns, data, main=True)
    selection = rows_without_summary(columns)
    task = infer_task(columns, data, selection[0])
    sources, files = [source], [read_cases(columns, data, task, selection, impute=impute)]
    derive, decimal_commas = dict(columns.derive), columns.has_decimal_commas()
    if test is not None:
        resolved = data.model_copy(update={"derive": derive})
        source, columns = open_columns(resolved, test, decimal_commas=decimal_commas)
        _require_columns(columns, data, main=False)
        sources.append(source)
        files.append(read_cases(columns, data, task, rows_without_summary(columns), impute=impute))
    _check_row_counts(files)
    offsets = [0, len(files[0].rows) + len(files[0].dropped)]
    dropped = [
        replace(row, row=row.row + offset)
        for cases, offset in zip(files, offsets, strict=False)
        for row in cases.dropped
    ]
    table = _join(files, offsets, data, task)
    return Loaded(
        table=table,
        sources=tuple(sources),
        dropped=tuple(dropped),
        notes=_notes(files, data),
        derive=derive,
        decimal_commas=decimal_commas,
        unused=_unused(files[0]),
    )


def open_columns(
    data: Data, test: Reading | None = None, *, decimal_commas: bool = False
) -> tuple[Source, Columns]:
    """Opens the main file, or else the test file."""
    reading, section = (data, "data") if test is None else (_inherit(test, data), "split")
    if test is None and data.dataset is not None:
        path = catalogue.fetch(data.dataset)
    elif reading.path is None:
        raise ConfigKeyError(f"{section}.path", "is needed: the table's file.")
    else:
        path = Path(reading.path)
    source = read_source(path, f"{section}.path")
    names = [data.target, *data.features]
    wanted = wanted_headers(names, data.derive, data.columns, reading.columns)
    sheet = read_sheet(source.content, Origin(str(path), reading, section), wanted)
    return source, Columns(sheet, data, main=test is None, decimal_commas=decimal_commas)


def _inherit(test: Reading, data: Data) -> Reading:
    """A mark such as -999 means the same in the test file, unless that file has its own."""
    shared = {key: getattr(test, key) or getattr(data, key) for key in MEANING_KEYS}
    return test.model_copy(update=shared)


def _require_columns(columns: Columns, data: Data, *, main: bool) -> None:
    named = [("target", data.target), *(("features", name) for name in data.features)]
    owners: dict[int | None, str] = {}
    for key, name in named:
        columns.require(name, f"data.{key}" if main else "split.path")
        if columns.is_derived(name):
            _refuse_use_of_target(columns, data, name)
            continue
        if (other := owners.setdefault(columns.find(name), name)) != name:
            problem = f"'{name}' and '{other}' are the same column of {columns.origin.name}."
            raise ConfigKeyError("data.features", f"{problem} Remove '{name}'.")
    columns.require_distinct(data.features)
    for key, label in (("group", data.group), ("id", data.id)):
        if label is not None and (main or columns.has(label)):
            columns.require(label, f"data.{key}")


def _refuse_use_of_target(columns: Columns, data: Data, derived: str) -> None:
    if columns.is_derived(data.target):
        return
    if columns.find(data.target) in map(columns.find, columns.sources(derived)):
        problem = f"uses the target '{data.target}', which is unknown when predicting."
        raise ConfigKeyError(f"data.derive.{derived}", f"{problem} Remove it from the features.")


def _check_row_counts(files: list[Cases]) -> None:
    for cases, fewest in zip(files, (FEWEST_ROWS, 1), strict=False):
        if len(cases.rows) < fewest:
            reasons = listing(dict.fromkeys(row.reason for row in cases.dropped), 3)
            dropped = f" after dropping {len(cases.dropped)} ({reasons})" if reasons else ""
            raise cases.columns.origin.error(
                f"{len(cases.rows)} rows to use{dropped}. At least {fewest} are needed."
            )


def _join(files: list[Cases], offsets: list[int], data: Data, task: Task) -> Table:
    def joined(name: str) -> np.ndarray:
        return np.concatenate([cases.values[name] for cases in files])

    values = {name: joined(name) for name in data.features}
    categories = {}
    for name in (name for name in data.features if name in data.categorical):
        labels = unify(values[name].tolist())
        categories[name] = _categories(name, labels)
        values[name] = encode(labels, categories[name])
    _refuse_empty_features(values, len(files[0].rows))
    y, classes = _encode_target(joined(data.target), data, task, len(files[0].rows))
    numbers = [
        np.array(cases.columns.sheet.rows)[cases.rows] + offset
        for cases, offset in zip(files, offsets, strict=False)
    ]
    inputs = [cases.columns.inputs(data.features, cases.rows) for cases in files]
    rows = np.concatenate(numbers)
    columns = {name: as_column(values[name], categories.get(name, ())) for name in data.features}
    columns[data.target] = as_column(y, classes, data.classes is not None)
    origins = {
        "in_test_file": np.arange(len(rows)) >= len(files[0].rows),
        "id": None if data.id is None else _ids(files, numbers, data.id),
        "group": None if data.group is None else _groups(files, data.group),
    }
    return make_table(
        rows,
        columns,
        origins,
        {name: np.concatenate([part[name] for part in inputs]) for name in inputs[0]},
    )


def _categories(name: str, labels: Sequence[str | None]) -> tuple[str, ...]:
    names = in_order(labels)
    if len(names) > limits.COLUMNS:
        problem = f"'{name}' has {len(names):,} categories; the limit is {limits.COLUMNS:,}."
        raise ConfigKeyError("data.categorical", f"{problem} Merge some or leave it out.")
    return names


def _refuse_empty_features(values: dict[str, np.ndarray], main_rows: int) -> None:
    for name, column in values.items():
        if np.isnan(column[:main_rows]).all():
            raise ConfigKeyError("data.features", f"'{name}' has no value in any row. Remove it.")


def _encode_target(
    target: np.ndarray, data: Data, task: Task, main_rows: int
) -> tuple[np.ndarray, tuple[str, ...]]:
    labels = target.tolist() if task == "regression" or data.classes else unify(target.tolist())
    if len(set(labels[:main_rows])) == 1:
        problem = f"'{data.target}' is '{labels[0]}' in every row, so there is nothing to learn."
        raise ConfigKeyError("data.target", f"{problem} Add other cases or choose another column.")
    if task == "regression":
        return target, ()
    classes = tuple(data.classes or in_order(labels))
    if len(classes) > limits.CLASSES:
        raise ConfigKeyError(
            "data.target",
            f"'{data.target}' has {len(classes)} classes ({listing(classes, 5)}); the limit is "
            f"{limits.CLASSES}. For measurements set `data.task: regression`.",
        )
    return encode(labels, classes).astype(np.intp), classes


def _groups(files: list[Cases], name: str) -> tuple[str, ...]:
    columns = (
        cases.values.get(group_key(name), ["test file"] * len(cases.rows)) for cases in files
    )
    return tuple(map(str, unify([label for column in columns for label in column])))


def _ids(files: list[Cases], numbers: list[np.ndarray], name: str) -> tuple[str, ...]:
    """A row without an id is named by its number."""
    ids: list[str] = []
    for cases, rows in zip(files, numbers, strict=True):
        cells = (
            cases.columns.texts(name, cases.rows) if cases.columns.has(name) else [""] * len(rows)
        )
        ids += (tidy(cell) or f"row {row}" for cell, row in zip(cells, rows.tolist(), strict=True))
    return tuple(ids)


def _notes(files: list[Cases], data: Data) -> tuple[str, ...]:
    notes = [
        prefix + note
        for cases, prefix in zip(files, ("", "Test file: "), strict=False)
        for note in (*cases.columns.sheet.notes, *cases.columns.notes())
    ]
    main = files[0]
    if data.relabel:
        found = Names.of(set(main.columns.texts(data.target, main.rows)))
        if idle := [label for label in data.relabel if not found.find(label)]:
            notes.append(f"No row has these labels of data.relabel: {listing(idle)}.")
    return tuple(notes)


def _unused(cases: Cases) -> dict[str, np.ndarray]:
    columns, unused = cases.columns, {}
    for index, header in enumerate(columns.headers):
        if header and index not in columns.used:
            cells = columns.sheet.columns[index]
            values = (
                columns.plain(index) if mostly_numeric(cells) else np.array(list(cells), object)
            )
            unused[header] = values[cases.rows]
    return unused
