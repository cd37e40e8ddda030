"""A file as named columns of text. Every command reads tables through `read_sheet`."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from geoml_cli.tables.cells import count_filled, looks_numeric, match_key, mostly_numeric
from geoml_cli.tables.delimited import read_delimited
from geoml_cli.tables.grid import Grid, Origin
from geoml_cli.tables.header import Header, find_header, is_comment
from geoml_cli.tables.packed import Column, Rows
from geoml_cli.tables.table import DroppedRow
from geoml_cli.text import listing

HEADER = "Header on"
NOT_DATA = "Not data:"

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOTE_START = re.compile(
    r"[*†\x1a]|(notes?|sources?|references?|remarks?)\b|注|备注|说明|(数据|资料)?来源",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sheet:
    origin: Origin
    header: Header
    columns: list[Column]
    # For each row in use: its number among the data rows, and its line in the file.
    rows: list[int]
    lines: list[int]
    dropped: list[DroppedRow]
    notes: list[str]
    delimiter: str | None = None
    after_gap: frozenset[int] = frozenset()


def read_sheet(content: bytes, origin: Origin, wanted: Collection[str]) -> Sheet:
    """Reads a file of any form. The `wanted` headers help to find the sheet and the header."""
    grid = _read_grid(content, origin, wanted)
    if not grid.rows:
        raise origin.error("the file is empty. Give a table with a header and rows.")
    header = find_header(grid, origin, wanted)
    body, notes = _data_rows(grid, header)
    reasons = _reasons_to_drop(origin, [grid.lines[row] for row in body])
    dropped = [DroppedRow(i + 1, grid.lines[body[i]], reason) for i, reason in reasons.items()]
    numbers = [i + 1 for i in range(len(body)) if i not in reasons]
    rows = grid.rows.take(body[number - 1] for number in numbers)
    lines = [grid.lines[body[number - 1]] for number in numbers]
    header_note = f"{HEADER} {spell_lines([grid.lines[row] for row in header.rows])}"
    if not rows:
        keys = ", ".join(f"`{origin.key(k)}`" for k in ("header_lines", "first_line", "last_line"))
        raise origin.error(f"no rows to read. {header_note}; the keys {keys} say where they are.")
    columns = _columns(rows, lines, header, origin)
    notes = [*grid.notes, f"{header_note}.", *notes]
    return Sheet(
        origin, header, columns, numbers, lines, dropped, notes, grid.delimiter, grid.after_gap
    )


def spell_lines(lines: Sequence[int]) -> str:
    if len(lines) > 2 and lines[-1] - lines[0] == len(lines) - 1:
        return f"lines {lines[0]} to {lines[-1]}"
    return f"line{'s' * (len(lines) > 1)} {listing(lines)}"


def _read_grid(content: bytes, origin: Origin, wanted: Collection[str]) -> Grid:
    if not content.startswith(_WORKBOOK_STARTS):
        return read_delimited(content, origin)
    from geoml_cli.tables.workbook import read_workbook

    return read_workbook(content, origin, wanted)


def _data_rows(grid: Grid, header: Header) -> tuple[list[int], list[str]]:
    """The rows below the header without repeats of it, comments and the notes at the foot."""
    start, end = header.rows[-1] + 1, len(grid.rows)
    sample = zip_longest(*grid.rows[start : start + 30], fillvalue="")
    numeric = [index for index, column in enumerate(sample) if mostly_numeric(column)]
    foot = _start_of_notes(grid, start, numeric, len(header.parts))
    repeats = _repeated_headers(grid, header, range(start, foot))
    records = grid.rows.records
    marked = [
        row for row in range(start, foot) if "#" in records[row] and is_comment(grid.rows[row])
    ]
    comments = [row for row in marked if _is_text(grid.rows[row], numeric, len(header.parts))]
    skipped = {
        "a repeat of the header": repeats,
        "comments": comments,
        "notes below the table": range(foot, end),
    }
    notes = [
        f"{NOT_DATA} {what} on {spell_lines([grid.lines[row] for row in rows])}."
        for what, rows in skipped.items()
        if rows
    ]
    not_data = {*repeats, *comments}
    if kept := [grid.lines[row] for row in marked if row not in not_data]:
        notes.append(f"Read as data, though starting with #: {spell_lines(kept)}.")
    return [row for row in range(start, foot) if row not in not_data], notes


def _is_text(row: list[str], numeric: list[int], width: int) -> bool:
    """Whether a row is a remark: no number where one belongs, and not shaped like the others."""
    if any(looks_numeric(row[column]) for column in numeric if column < len(row)):
        return False
    return len(row) != width or count_filled(row) <= max(min(2, width - 1), width // 4)


def _start_of_notes(grid: Grid, start: int, numeric: list[int], width: int) -> int:
    end = first = len(grid.rows)
    while first > start + 1 and _is_text(grid.rows[first - 1], numeric, width):
        first -= 1
    # A last row that merely lacks its numbers is data, so notes must announce themselves.
    for index in range(first, end):
        row = grid.rows[index]
        text = next(filter(str.strip, row)).strip()
        apart = grid.lines[index] in grid.after_gap or len(row) == 1 < width
        if apart or _NOTE_START.match(text) or (len(text) > 25 and count_filled(row) == 1):
            return index
    return end


def _repeated_headers(grid: Grid, header: Header, body: range) -> list[int]:
    repeats: set[int] = set()
    for original in (grid.rows[row] for row in header.rows):
        longest, spelt = (
            max(map(str.strip, original), key=len).lower(),
            list(filter(None, map(match_key, original))),
        )
        alike = (row for row in body if longest in grid.rows.records[row].lower())
        repeats.update(row for row in alike if _spells(grid.rows[row], spelt))
    return sorted(repeats)


def _spells(row: list[str], spelt: list[str]) -> bool:
    keys = filter(None, map(match_key, row))
    return all(key == other for key, other in zip_longest(keys, spelt))


def _reasons_to_drop(origin: Origin, lines: list[int]) -> dict[int, str]:
    reading, skipped = origin.reading, set(origin.reading.skip_lines)
    reasons = {}
    for index, line in enumerate(lines):
        if line in skipped:
            reasons[index] = f"listed in {origin.key('skip_lines')}"
        elif reading.first_line and line < reading.first_line:
            reasons[index] = f"above {origin.key('first_line')}"
        elif reading.last_line and line > reading.last_line:
            reasons[index] = f"below {origin.key('last_line')}"
    return reasons


def _columns(rows: Rows, lines: list[int], header: Header, origin: Origin) -> list[Column]:
    columns = rows.columns(len(header.parts))
    if set(rows.lengths) != {len(columns)}:
        _check_ragged_rows(rows, lines, header, columns, origin)
    return columns


def _check_ragged_rows(
    rows: Rows,
    lines: list[int],
    header: Header,
    columns: list[Column],
    origin: Origin,
) -> None:
    """A lost or extra delimiter shifts a row's values into the wrong columns."""
    width = len(header.parts)
    usual = Counter(rows.lengths).most_common(1)[0][0]
    named = max((column for column, parts in enumerate(header.parts) if parts), default=0) + 1
    # Where the last column may be blank, an extra blank cell could hide a shift.
    may_hide_shift = not all(map(str.strip, columns[named - 1]))
    for row, line in zip(rows, lines, strict=True):
        longer = len(row) > max(width, usual) and may_hide_shift and row[named - 1].strip()
        if any(map(str.strip, row[width:])) or longer:
            fix = "Put quotes round a cell that holds the delimiter"
        elif len(row) < named and not origin.reading.pad_short_rows:
            fix = f"If it lacks only its last cells, set `{origin.key('pad_short_rows')}: true`"
        else:
            continue
        raise origin.error(
            f"{len(row)} cells ({listing(row, 8)[:200]}), but the header has {width}. {fix}, or "
            f"drop the row with `{origin.key('skip_lines')}: [{line}]`. If the whole file is cut "
            f"wrongly, set `{origin.key('delimiter')}` or `{origin.key('header_lines')}`.",
            line,
        )
