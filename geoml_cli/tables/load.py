"""Reading the table that the `data` keys describe, with notes on how it was read."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.messages import Message
from geoml_cli.tables.cases import Cases, read_cases, with_sets
from geoml_cli.tables.columns import Columns, in_one_spelling
from geoml_cli.tables.files import open_main, open_others
from geoml_cli.tables.join import join, unused_columns
from geoml_cli.tables.key_checks import check_keys, check_limit_names, require_columns
from geoml_cli.tables.labels import in_order, infer_task, site_key, unify
from geoml_cli.tables.read.cells import Names, count_filled, plain_whole
from geoml_cli.tables.read.header import column_letters
from geoml_cli.tables.summary_rows import find_summary_rows
from geoml_cli.tables.table import DroppedRow, Source, Table
from geoml_cli.text import listing


@dataclass(frozen=True)
class Loaded:
    """A table and how it was read. Only `sources` and `files` tell where the files were."""

    table: Table
    sources: tuple[Source, ...]
    dropped: tuple[DroppedRow, ...]
    notes: tuple[Message, ...]
    # `data.derive` with constants written out and one name per column, so that it means the same
    # in any other file.
    derive: dict[str, str]
    # Whether the main file has decimal commas, after which 5.200 in another file is in doubt.
    decimal_commas: bool
    # The main file's other columns, for findings: floats, or text in an array of objects.
    unused: dict[str, np.ndarray]
    # `data.units`, and the unit in the main file's header for any other column in use.
    units: dict[str, str]
    # `data.units` alone, by the config's names for its columns.
    stated_units: dict[str, str]
    # The notes that every command shows, such as those of hidden rows and converted units.
    warnings: tuple[Message, ...]
    # `data.percent`, or else how the main workbook's percentages were read.
    percent: str | None
    # `data.monotone`, which findings compare with the table.
    monotone: dict[str, str]
    # Each file's own cells and columns, in the order of `sources`.
    files: tuple[Cases, ...]


def load(
    data: Data,
    test: Reading | None = None,
    *,
    gaps_in: Collection[str] = (),
    frame: pd.DataFrame | None = None,
    set_column: str | None = None,
) -> Loaded:
    """Read the table, or `frame` in its place, then the tables of `data.more` and a test file.

    A missing value is NaN in the features named in `gaps_in`, and an error in any other.
    `set_column` is the column that says which rows are for testing.
    """
    check_keys(data)
    source, main = open_main(data, frame)
    require_columns(main, data, source)
    headers = {name: main.headers[index] for name, index in main.required.items()}
    # The main file settles what units, constants and spellings mean in all the others.
    stated = main.by_column_name(data.units, data)
    units = main.header_units() | stated
    resolved = data.model_copy(update={"derive": main.derive, "units": units})
    if (derive := in_one_spelling(resolved, main.required)) != main.derive or stated != data.units:
        resolved = resolved.model_copy(update={"derive": derive})
        main = Columns(main.sheet, resolved)
        require_columns(main, resolved, source)
    summaries = find_summary_rows(main, data)
    task = infer_task(main, data, main.sheet.rows_without(summaries))
    check_limit_names(main, data, task)
    files = [read_cases(source, main, data, task, summaries, gaps_in)]
    percent = main.percent_reading()
    resolved = resolved.model_copy(update={"percent": percent})
    for source, columns in open_others(resolved, test, main.has_decimal_commas()):
        require_columns(columns, data, source)
        summaries = find_summary_rows(columns, data)
        files.append(read_cases(source, columns, data, task, summaries, gaps_in))
    if set_column is not None:
        files = [with_sets(cases, set_column, data) for cases in files]
    table, dropped = join(files, data, task)
    return Loaded(
        table=table,
        sources=tuple(cases.source for cases in files),
        dropped=dropped,
        notes=tuple(_reading_notes(files, data, headers)),
        derive=dict(main.derive),
        decimal_commas=main.has_decimal_commas(),
        unused=unused_columns(files),
        units=units,
        stated_units=stated,
        warnings=tuple(_warning_notes(files, data)),
        percent=percent,
        monotone=dict(data.monotone),
        files=tuple(files),
    )


def _reading_notes(files: list[Cases], data: Data, headers: dict[str, str]) -> Iterator[Message]:
    """Yield the notes that `geoml check` shows. `headers` maps names to the main file's."""
    for cases in files:
        for note in (*cases.columns.sheet.notes, *cases.columns.notes()):
            yield _of_file(note, cases, data)
    if data.relabel and (idle := _idle_labels(files, data)):
        yield Message("tables.idle_relabel", labels=listing(idle))
    spellings: dict[str, list[str]] = {}
    for name, header in headers.items():
        if name not in data.columns:
            spellings.setdefault(header, []).append(f"'{name}'")
    for header, names in spellings.items():
        if len(names) > 1:
            yield Message("tables.two_spellings", names=names, header=header)


def _warning_notes(files: list[Cases], data: Data) -> Iterator[Message]:
    """Yield the notes that every command shows: hidden rows, lost columns, units and labels."""
    for cases in files:
        hidden = [note for note in cases.columns.sheet.skipped if note.code == "tables.hidden_rows"]
        for note in (*hidden, *_unheaded_columns(cases), *cases.columns.unit_notes()):
            yield _of_file(note, cases, data)
    # Codes such as `01` and `1` are taken for one category, but may be two.
    for name in data.categorical:
        labels = {label for cases in files for label in cases.values[name] if label is not None}
        if merged := _alike(sorted(filter(str.isdecimal, labels)), plain_whole):
            yield Message("tables.merged_codes", name=name, labels=listing(merged))
    sites = {site for cases in files for site in cases.origins.get("group", ()) if site}
    if merged := _alike(in_order(unify(list(sites))), site_key):
        yield Message("tables.merged_sites", name=data.group, labels=listing(merged))


def _alike(labels: Sequence[str], key: Callable[[str], str]) -> list[str]:
    """Return the labels that share their key with another."""
    counts = Counter(map(key, labels))
    return [label for label in labels if counts[key(label)] > 1]


def _unheaded_columns(cases: Cases) -> Iterator[Message]:
    """Name the columns without a header, other than stray remarks and the rows' own numbers."""
    columns, lost = cases.columns, []
    for index, letter in enumerate(column_letters(len(columns.headers))):
        if not columns.headers[index]:
            cells = columns.sheet.columns[index][cases.rows]
            is_filled = 4 * count_filled(cells) >= len(cells)
            if is_filled and not (np.diff(columns.plain(index)) == 1).all():
                lost.append(letter)
    if lost:
        yield Message("tables.no_header_over", columns=listing(lost))


def _idle_labels(files: list[Cases], data: Data) -> list[str]:
    """Return the labels of `data.relabel` that no training row has."""
    training = (cases for cases in files if not cases.source.is_test)
    found = Names.of(
        {cell for one in training for cell in one.columns.texts(data.target, one.rows)}
    )
    return [label for label in data.relabel if not found.find(label)]


def _of_file(note: Message, cases: Cases, data: Data) -> Message:
    if cases.source.is_test:
        return Message("tables.test_file_note", note=note)
    return Message("text.at", place=cases.source.path.name, problem=note) if data.more else note
