"""From the `data` keys to the table that a run uses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from geoml_cli import formula, limits
from geoml_cli.config.data_schema import MEANING_KEYS, Data, Reading
from geoml_cli.errors import ConfigKeyError
from geoml_cli.messages import Message
from geoml_cli.section import Task
from geoml_cli.tables import catalogue
from geoml_cli.tables.cases import Cases, read_cases, site_name
from geoml_cli.tables.columns import Columns, wanted_headers
from geoml_cli.tables.consistency import check_keys, check_limit_names
from geoml_cli.tables.labels import encode, in_order, unify
from geoml_cli.tables.new_rows import NewRows, load_new_rows, new_rows_from_values
from geoml_cli.tables.read.cells import Names, mostly_numeric, plain_whole
from geoml_cli.tables.read.dataframe import FRAME_FILE, FRAME_READING
from geoml_cli.tables.read.grid import Origin, open_frame, read_file
from geoml_cli.tables.read.sheet import Sheet, read_sheet
from geoml_cli.tables.summary_rows import find_summary_rows
from geoml_cli.tables.table import DroppedRow, Source, Table, as_column, make_table
from geoml_cli.tables.target import infer_task
from geoml_cli.text import listing, suggestion

__all__ = ["FRAME_READING", "Loaded", "NewRows", "load", "load_new_rows", "new_rows_from_values"]

FEWEST_ROWS = 4


@dataclass(frozen=True)
class Loaded:
    """A table and how it was read. Only `sources` depends on where the files were."""

    table: Table
    sources: tuple[Source, ...]
    dropped: tuple[DroppedRow, ...]
    notes: tuple[Message, ...]
    # `data.derive` with constants written out and one name per column, so that it means the same
    # in any other file.
    derive: dict[str, str] = field(default_factory=dict)
    # Whether the main file has decimal commas, after which 5.200 in another file is in doubt.
    decimal_commas: bool = False
    # The main file's other columns, for findings: floats, or text in an array of objects.
    unused: dict[str, np.ndarray] = field(default_factory=dict)
    # `data.units`, and the unit in the main file's header for any other column in use.
    units: dict[str, str] = field(default_factory=dict)
    # Those of the notes that tell of units, which every command shows.
    unit_notes: tuple[Message, ...] = ()


def load(
    data: Data,
    test: Reading | None = None,
    *,
    impute: bool = False,
    frame: pd.DataFrame | None = None,
) -> Loaded:
    """Reads the table, or `frame` in its place, then the tables of `data.more` and a test file.

    With `impute`, a missing feature is NaN and not an error.
    """
    check_keys(data)
    source, main = open_main(data, frame)
    _require_columns(main, data, source)
    headers = {name: main.headers[index] for name, index in main.required.items()}
    units = main.header_units() | data.units
    resolved = data.model_copy(update={"derive": _in_one_spelling(main, data), "units": units})
    if resolved.derive != main.derive:
        main = Columns(main.sheet, resolved)
        _require_columns(main, resolved, source)
    summaries = find_summary_rows(main)
    task = infer_task(main, data, np.delete(np.arange(len(main.sheet)), list(summaries)))
    check_limit_names(main, data, task)
    files = [read_cases(source, main, data, task, summaries, impute=impute)]
    for origin, stem, is_test in _other_files(data, test):
        source = _read_source(origin, stem, is_test=is_test)
        sheet = _read_sheet(source, origin, resolved)
        columns = Columns(sheet, resolved, main=False, decimal_commas=main.has_decimal_commas())
        _require_columns(columns, data, source)
        files.append(
            read_cases(source, columns, data, task, find_summary_rows(columns), impute=impute)
        )
    _check_row_counts(files)
    # Row numbers run on from one file to the next.
    dropped: list[DroppedRow] = []
    origins, offset = [], 0
    for cases in files:
        named = {"file": _file_name(cases)} if data.more else {}
        dropped += (
            replace(row, row=row.row + offset, file=named.get("file")) for row in cases.dropped
        )
        origins.append(cases.origins.assign(row=cases.origins["row"] + offset, **named))
        offset += len(cases.rows) + len(cases.dropped)
    return Loaded(
        table=_join(files, pd.concat(origins).set_index("row"), data, task),
        sources=tuple(cases.source for cases in files),
        dropped=tuple(dropped),
        notes=tuple(_notes(files, data, headers)),
        derive=dict(main.derive),
        decimal_commas=main.has_decimal_commas(),
        unused=_unused([cases for cases in files if not cases.source.is_test]),
        units=units,
        unit_notes=tuple(
            _of_file(note, cases, data) for cases in files for note in cases.columns.unit_notes()
        )
        + tuple(_merged_codes(files, data)),
    )


def open_main(data: Data, frame: pd.DataFrame | None = None) -> tuple[Source, Columns]:
    """Opens the table that settles what the config's names and constants mean."""
    if frame is not None:
        content, origin = open_frame(frame, data, data)
        source = Source(Path(FRAME_FILE), content, f"input/{FRAME_FILE}", "data.path")
    elif (data.path is None) == (data.dataset is None):
        raise ConfigKeyError("data.path", "tables.path_or_dataset")
    else:
        path = Path(data.path or "") if data.dataset is None else catalogue.fetch(data.dataset)
        origin = Origin(str(path), data)
        source = _read_source(origin, "table", is_test=False)
    return source, Columns(_read_sheet(source, origin, data), data)


def _in_one_spelling(main: Columns, data: Data) -> dict[str, str]:
    """`data.derive` with `depth` as `Depth` where both name one column, to vary as one."""
    first: dict[int, str] = {}
    spellings: dict[str, str] = {}
    for name in sorted(main.required, key=lambda name: name not in data.features):
        if name in data.derive or name in data.columns:
            continue
        if (other := first.setdefault(main.required[name], name)) != name:
            spellings |= dict.fromkeys([name, f"`{name}`"], f"`{other}`")
    return {name: formula.renamed(text, spellings) for name, text in main.derive.items()}


def _other_files(data: Data, test: Reading | None) -> Iterator[tuple[Origin, str, bool]]:
    """Each further file, its name in the run folder, and whether it is the test file (last)."""
    for index, reading in enumerate(data.more):
        section = f"data.more.{index}"
        if reading.path is None:
            raise ConfigKeyError(f"{section}.path", "tables.path_needed")
        # A rerun reads the stored copy, which must keep its name.
        name = re.sub(r"^more\d+_", "", re.sub(r"\W", "_", Path(reading.path).stem))[:40]
        origin = Origin(str(Path(reading.path)), _inherit(reading, data), section)
        yield origin, f"more{index + 1}_{name}", False
    if test is not None:
        if test.path is None:
            raise ConfigKeyError("split.path", "tables.path_needed")
        yield Origin(str(Path(test.path)), _inherit(test, data), "split"), "test", True


def _read_source(origin: Origin, stem: str, *, is_test: bool) -> Source:
    path, key = Path(origin.name), origin.key("path")
    return Source(path, read_file(path, key), f"input/{stem}{path.suffix.lower()}", key, is_test)


def _read_sheet(source: Source, origin: Origin, data: Data) -> Sheet:
    names = [data.target, *data.features]
    wanted = wanted_headers(names, data.derive, data.columns, origin.reading.columns)
    return read_sheet(source.content, origin, wanted)


def _inherit(reading: Reading, data: Data) -> Reading:
    """A mark such as -999 means the same in another file, unless that file has its own."""
    shared = {key: getattr(reading, key) or getattr(data, key) for key in MEANING_KEYS}
    return reading.model_copy(update=shared)


def _require_columns(columns: Columns, data: Data, source: Source) -> None:
    main = columns.is_main
    named = [("target", data.target), *(("features", name) for name in data.features)]
    owners: dict[int | None, str] = {}
    for key, name in named:
        columns.require(name, f"data.{key}" if main else source.key)
        if columns.is_derived(name):
            _refuse_use_of_target(columns, data, name)
            continue
        if (other := owners.setdefault(columns.find(name), name)) != name:
            raise ConfigKeyError(
                "data.features",
                "tables.repeated_column",
                name=name,
                other=other,
                file=columns.origin.name,
            )
    if not main:
        columns.require_distinct(data.features)
        known = dict.fromkeys(used for _, name in named for used in (name, *columns.sources(name)))
        for name in columns.origin.reading.units:
            if name not in known and name not in data.units:
                key, hint = columns.origin.key("units"), suggestion(name, known)
                raise ConfigKeyError(key, "units.not_a_number_column", name=name, hint=hint)
    if data.id is not None and (main or columns.has(data.id)):
        columns.require(data.id, "data.id")
    if data.group is None:
        return
    if columns.has(data.group) or (main and site_name(columns) is None):
        columns.require(data.group, "data.group")
    elif not source.is_test and site_name(columns) is None:
        found = {"file": columns.origin.name, "name": data.group, "section": columns.origin.section}
        raise ConfigKeyError(source.key, "tables.no_site", **found)


def _refuse_use_of_target(columns: Columns, data: Data, derived: str) -> None:
    if columns.is_derived(data.target):
        return
    if columns.find(data.target) in map(columns.find, columns.sources(derived)):
        raise ConfigKeyError(
            f"data.derive.{derived}", "tables.formula_uses_target", target=data.target
        )


def _check_row_counts(files: list[Cases]) -> None:
    training_rows = sum(len(cases.rows) for cases in files if not cases.source.is_test)
    for cases in files:
        count, fewest = (
            (training_rows, FEWEST_ROWS) if cases.columns.is_main else (len(cases.rows), 1)
        )
        if count < fewest:
            reasons = listing(dict.fromkeys(row.reason for row in cases.dropped), 3)
            code = "tables.few_rows_left" if cases.dropped else "tables.few_rows"
            raise cases.columns.origin.error(
                Message(
                    code, count=count, fewest=fewest, dropped=len(cases.dropped), reasons=reasons
                )
            )


def _join(files: list[Cases], origins: pd.DataFrame, data: Data, task: Task) -> Table:
    main_rows = int((~origins["in_test_file"]).sum())
    values = _concatenate([cases.values for cases in files])
    columns = {name: _feature(name, values[name], data, main_rows) for name in data.features}
    y, classes = _encode_target(values[data.target], data, task, main_rows)
    columns[data.target] = as_column(y, classes, data.classes is not None)
    if data.id is not None:
        ids = origins["id"].fillna("")
        origins["id"] = [name or f"row {row}" for row, name in ids.items()]
    if data.group is not None:
        origins["group"] = unify(origins["group"].fillna("test file").tolist())
    inputs = _concatenate([cases.columns.inputs(data.features, cases.rows) for cases in files])
    return make_table(origins.index.to_numpy(), columns, dict(origins.items()), inputs)


def _concatenate(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The columns that all parts have, end to end."""
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in shared}


def _feature(name: str, values: np.ndarray, data: Data, main_rows: int) -> object:
    if pd.isna(values[:main_rows]).all():
        raise ConfigKeyError("data.features", "tables.empty_feature", name=name)
    if name not in data.categorical:
        return values
    labels = unify(values.tolist())
    names = in_order(labels)
    if len(names) > limits.COLUMNS:
        found = {"name": name, "count": len(names), "most": limits.COLUMNS}
        raise ConfigKeyError("data.categorical", "tables.too_many_categories", **found)
    return as_column(encode(labels, names), names)


def _encode_target(
    target: np.ndarray, data: Data, task: Task, main_rows: int
) -> tuple[np.ndarray, tuple[str, ...]]:
    labels = target.tolist() if task == "regression" or data.classes else unify(target.tolist())
    if len(set(labels[:main_rows])) == 1:
        raise ConfigKeyError(
            "data.target", "tables.constant_target", target=data.target, value=labels[0]
        )
    if task == "regression":
        return target, ()
    classes = tuple(data.classes or in_order(labels))
    if len(classes) > limits.CLASSES:
        found = {"target": data.target, "count": len(classes), "classes": listing(classes, 5)}
        raise ConfigKeyError("data.target", "tables.too_many_classes", most=limits.CLASSES, **found)
    return encode(labels, classes).astype(np.intp), classes


def _file_name(cases: Cases) -> str:
    return cases.source.path.name


def _of_file(note: Message, cases: Cases, data: Data) -> Message:
    if cases.source.is_test:
        return Message("tables.test_file_note", note=note)
    return Message("text.at", place=_file_name(cases), problem=note) if data.more else note


def _notes(files: list[Cases], data: Data, headers: dict[str, str]) -> Iterator[Message]:
    labels: set[str] = set()
    for cases in files:
        for note in (*cases.columns.sheet.notes, *cases.columns.notes()):
            yield _of_file(note, cases, data)
        if data.relabel and not cases.source.is_test:
            labels.update(cases.columns.texts(data.target, cases.rows))
    found = Names.of(labels)
    if idle := [label for label in data.relabel if not found.find(label)]:
        yield Message("tables.idle_relabel", labels=listing(idle))
    spellings: dict[str, list[str]] = {}
    for name, header in headers.items():
        if name not in data.columns:
            spellings.setdefault(header, []).append(f"'{name}'")
    for header, names in spellings.items():
        if len(names) > 1:
            yield Message("tables.two_spellings", names=names, header=header)


def _merged_codes(files: list[Cases], data: Data) -> Iterator[Message]:
    """`01` and `1` may be one code that a spreadsheet has shortened, or two."""
    for name in data.categorical:
        labels = {label for cases in files for label in cases.values[name] if label is not None}
        codes = pd.Series(sorted(filter(str.isdecimal, labels)), dtype=object)
        if merged := codes[codes.map(plain_whole).duplicated(keep=False)].tolist():
            yield Message("tables.merged_codes", name=name, labels=listing(merged))


def _unused(files: list[Cases]) -> dict[str, np.ndarray]:
    parts = []
    for cases in files:
        columns, used, part = cases.columns, cases.columns.used, {}
        for index, cells in enumerate(columns.sheet.columns):
            if columns.headers[index] and index not in used:
                values = columns.plain(index) if mostly_numeric(cells) else cells
                part[columns.headers[index]] = values[cases.rows]
        parts.append(part)
    shared = _concatenate(parts)
    # A column of numbers in one table and of text in another cannot be examined as either.
    return {n: v for n, v in shared.items() if all(part[n].dtype == v.dtype for part in parts)}
