"""A file as named columns of text. Every command reads tables through `read_sheet`."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.tables.read.cells import count_filled, looks_numeric, match_key, mostly_numeric
from geoml_cli.tables.read.delimited import read_delimited
from geoml_cli.tables.read.grid import Grid, Origin, TextCells
from geoml_cli.tables.read.header import Header, find_header, is_comment
from geoml_cli.tables.table import DroppedRow, spell_lines
from geoml_cli.text import listing

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# How files begin that are mistaken for a table, and the message that names each.
_OTHER_FILES = {
    rb'(\xef\xbb\xbf)?\s*("GROUP","[A-Z]{4}"|"\*\*[A-Z]{4}")\s*[\r\n]': "tables.ags_file",
    rb"%PDF-": "tables.pdf_file",
    rb"\{\\rtf": "tables.word_file",
}
_NOTE_START = re.compile(
    r"[*†\x1a]|(notes?|sources?|references?|remarks?)\b|注|备注|说明|(数据|资料)?来源",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sheet(TextCells):
    """The table within a grid: its header, and the rows below that hold data."""

    origin: Origin
    grid: Grid
    header: Header
    # The rows in use. Columns count from 0.
    cells: pd.DataFrame
    # The number of each of those rows among the file's data rows, from 1.
    row_numbers: np.ndarray
    dropped: Sequence[DroppedRow] = ()
    notes: Sequence[Message] = ()
    # The notes on lines that were, or were not, taken as rows. `predict` shows these.
    skipped: Sequence[Message] = ()

    @classmethod
    def of_values(cls, values: Mapping[str, str], origin: Origin) -> "Sheet":
        """Return a sheet of one row that comes from no file, and so has line 0."""
        cells = pd.DataFrame([list(values.values())], dtype=object)
        header = Header([], [[name] for name in values])
        return cls(origin, Grid(cells, np.array([len(values)])), header, cells, np.array([1]))

    def rows_without(self, positions: Iterable[int]) -> np.ndarray:
        """Return the positions of all rows but these."""
        return np.delete(np.arange(len(self)), list(positions))


def read_sheet(content: bytes, origin: Origin, wanted: Collection[str]) -> Sheet:
    """Read a file of any form. The `wanted` headers help to find the sheet and the header."""
    grid = _read_grid(content, origin, wanted)
    if grid.cells.empty:
        raise origin.error(Message("tables.empty_file"))
    header = find_header(grid, origin, wanted)
    header_note = Message("tables.no_header", last=header.names[-1])
    if header.rows:
        lines = spell_lines([grid.lines[row] for row in header.rows])
        header_note = Message("tables.header_on", lines=lines)
    body, notes = _data_rows(grid, header)
    dropped = list(_dropped_as_asked(origin, grid.cells.index[body].tolist()))
    kept = np.delete(np.arange(len(body)), [row.row - 1 for row in dropped])
    if not len(kept):
        raise origin.error(Message("tables.no_rows", header=header_note, section=origin.section))
    rows = body[kept]
    _check_ragged_rows(grid, rows, header, origin)
    cells = pd.DataFrame(
        grid.array[rows, : len(header.parts)], grid.cells.index[rows], dtype=object
    )
    skipped = [note for note in notes if note.code != "tables.hash_rows_kept"]
    if len(header.rows) != 1:  # a first case with words for all its numbers looks like units
        skipped.append(header_note)
    if dropped:
        lines = spell_lines([row.line for row in dropped])
        skipped.append(Message("tables.dropped_as_asked", lines=lines))
    if hidden := cells.index.intersection(grid.hidden).sort_values().tolist():
        lines = spell_lines(hidden)
        skipped.append(Message("tables.hidden_rows", lines=lines, section=origin.section))
    skipped += [note for note in grid.notes if note.code == "tables.usual_sheet"]
    notes = [*grid.notes, header_note, *notes]
    return Sheet(origin, grid, header, cells, kept + 1, dropped, notes, skipped)


def _read_grid(content: bytes, origin: Origin, wanted: Collection[str]) -> Grid:
    for sign, code in _OTHER_FILES.items():
        if re.match(sign, content[:4000], re.DOTALL):
            raise origin.error(Message(code))
    if not content.startswith(_WORKBOOK_STARTS):
        return read_delimited(content, origin)
    from geoml_cli.tables.read.workbook import read_workbook

    return read_workbook(content, origin, wanted)


def _data_rows(grid: Grid, header: Header) -> tuple[np.ndarray, list[Message]]:
    """Return the rows below the header, without repeats of it, comments and footnotes."""
    start, end = header.end, len(grid.cells)
    sample = zip_longest(*grid.rows(start, 30), fillvalue="")
    numeric = [index for index, column in enumerate(sample) if mostly_numeric(column)]
    foot = _start_of_notes(grid, start, numeric, len(header.parts))
    repeats = _repeated_headers(grid, header, range(start, foot))
    marked = [row for row, cell in enumerate(grid.columns[0][start:foot], start) if "#" in cell]
    marked = [row for row in marked if is_comment(grid.row(row))]
    comments = [row for row in marked if _is_text(grid.row(row), numeric, len(header.parts))]
    not_data = {*repeats, *comments}
    noted = {
        "tables.repeated_header": repeats,
        "tables.comments": comments,
        "tables.footnotes": range(foot, end),
        "tables.hash_rows_kept": [row for row in marked if row not in not_data],
    }
    notes = [
        Message(code, lines=spell_lines([grid.lines[row] for row in rows]))
        for code, rows in noted.items()
        if rows
    ]
    return np.setdiff1d(np.arange(start, foot), list(not_data), assume_unique=True), notes


def _is_text(row: list[str], numeric: list[int], width: int) -> bool:
    """Return whether a row is a remark: it has another shape, and no number where one belongs."""
    if any(looks_numeric(row[column]) for column in numeric if column < len(row)):
        return False
    return len(row) != width or count_filled(row) <= max(min(2, width - 1), width // 4)


def _start_of_notes(grid: Grid, start: int, numeric: list[int], width: int) -> int:
    end = first = len(grid.cells)
    while first > start + 1 and _is_text(grid.row(first - 1), numeric, width):
        first -= 1
    # A last row that merely lacks its numbers is data, so a note needs a further sign.
    for index in range(first, end):
        row = grid.row(index)
        text = next(filter(str.strip, row), "").strip()
        apart = grid.lines[index] in grid.after_gap or len(row) == 1 < width
        if apart or _NOTE_START.match(text) or (len(text) > 25 and count_filled(row) == 1):
            return index
    return end


def _repeated_headers(grid: Grid, header: Header, body: range) -> list[int]:
    repeats: set[int] = set()
    for original in map(grid.row, header.rows):
        if all(map(looks_numeric, original)):
            continue  # under the headers 0 and 1, a row of 0 and 1 is a case
        keys = list(filter(None, map(match_key, original)))
        # One column rules out nearly every row, which saves comparing them all in full.
        longest = max(original, key=lambda cell: len(cell.strip()))
        column, text = grid.columns[original.index(longest)], longest.strip().lower()
        alike = (row for row in body if text in column[row].lower())
        repeats.update(
            row for row in alike if list(filter(None, map(match_key, grid.row(row)))) == keys
        )
    return sorted(repeats)


def _dropped_as_asked(origin: Origin, lines: list[int]) -> Iterator[DroppedRow]:
    reading, section, skipped = origin.reading, origin.section, set(origin.reading.skip_lines)
    first, last = reading.first_line, reading.last_line
    for row, line in enumerate(lines, 1):
        if line in skipped:
            yield DroppedRow(row, line, Message("tables.in_skip_lines", section=section))
        elif first and line < first:
            yield DroppedRow(row, line, Message("tables.above_first_line", section=section))
        elif last and line > last:
            yield DroppedRow(row, line, Message("tables.below_last_line", section=section))


def _check_ragged_rows(grid: Grid, rows: np.ndarray, header: Header, origin: Origin) -> None:
    """Refuse a row with a lost or extra delimiter, whose values are in the wrong columns."""
    width, lengths = len(header.parts), grid.lengths[rows]
    if (lengths == width).all():
        return
    usual = pd.Series(lengths).value_counts(sort=False).idxmax()
    named = max((column for column, parts in enumerate(header.parts) if parts), default=0) + 1
    # Where the last column may be blank, an extra blank cell could hide a shift.
    may_hide_shift = not all(map(str.strip, grid.columns[named - 1][rows]))
    for position in rows[lengths != width]:
        row, line = grid.row(position), grid.lines[position]
        longer = len(row) > max(width, usual) and may_hide_shift and row[named - 1].strip()
        if any(map(str.strip, row[width:])) or longer:
            fix = Message("tables.fix_long_row")
        elif len(row) < named and not origin.reading.pad_short_rows:
            fix = Message("tables.fix_short_row", section=origin.section)
        else:
            continue
        found = {"count": len(row), "cells": listing([cell[:25] for cell in row], 8), "line": line}
        problem = Message(
            "tables.ragged_row", width=width, fix=fix, section=origin.section, **found
        )
        raise origin.error(problem, line)
