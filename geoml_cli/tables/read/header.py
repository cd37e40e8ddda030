"""Finding the header among titles, comments and rows of units."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice, pairwise, product, zip_longest
from string import ascii_uppercase

from geoml_cli.config.data_schema import Reading
from geoml_cli.errors import ConfigKeyError
from geoml_cli.tables.read.cells import (
    NOT_AVAILABLE,
    Names,
    count_filled,
    header_key,
    looks_numeric,
    match_key,
    tidy,
)
from geoml_cli.tables.read.grid import Grid, Origin
from geoml_cli.tables.units import bracketed, spelt_alike, split_header, stem_of

_SEARCHED_ROWS = 200
_MOST_LINES = 4
# How a measurement begins, such as `90 MPa` or `ca. 3 to 5`, and a unit such as `1/s` does not.
_MEASUREMENT = re.compile(
    r"([\s<>≤≥＜＞=~～≈+\-−约]|ca?\.|approx\.?|about)*(?!1/|10[\^⁻²³⁴-⁹]|10[-−]\d\s*[^\d\s])\.?\d"
)


@dataclass(frozen=True)
class Header:
    # Positions in the grid.
    rows: list[int]
    # Each column's texts from top to bottom.
    parts: list[list[str]]
    # The position in the grid at which the rows of cases start.
    end: int = 0

    @property
    def names(self) -> list[str]:
        return [reduce(_extended, parts) if parts else "" for parts in self.parts]

    def short_names(self) -> Names:
        """Return shorter names for columns: `depth` for `depth` over `(m)`, or for `# depth`."""
        names = (
            (" ".join(parts[start:end]).lstrip("#"), column)
            for column, parts in enumerate(self.parts)
            for start in range(len(parts))
            for end in range(start + 1, min(len(parts), start + _MOST_LINES) + 1)
        )
        return Names(names, header_key)


def _extended(name: str, below: str) -> str:
    """Return a name with the text below it, unless that repeats its unit, as `m` under `H(m)`."""
    unit = below[1:-1] if below[0] in "([（【" else below
    own = split_header(name, unit)[1] or bracketed(name)
    return name if own and spelt_alike(own, unit) else f"{name} {below}"


def find_header(grid: Grid, origin: Origin, wanted: Collection[str]) -> Header:
    """Return the header's rows, as `header_lines` gives them or around the likeliest row."""
    rows = _given_rows(grid, origin)
    if not rows:
        search = _HeaderSearch(grid, origin.reading, wanted)
        if (start := search.start_without_header()) is not None:
            return Header(
                [], [[name] for name in column_letters(grid.lengths[start:].max())], start
            )
        rows = search.header_rows()
    width = grid.lengths[rows].max()
    return Header(rows, [_parts(grid, rows, column) for column in range(width)], rows[-1] + 1)


def wanted_keys(names: Collection[str]) -> set[str]:
    return {header_key(form) for name in names for form in (name, stem_of(name))}


def is_wanted(cell: str, keys: Collection[str]) -> bool:
    """Return whether a cell, with or without its unit, is one of these header keys."""
    return any(header_key(form) in keys for form in {cell, stem_of(cell)})


def column_letters(count: int) -> list[str]:
    """Return a spreadsheet's names for its columns: A, B, C..."""
    names = ("".join(name) for size in (1, 2, 3) for name in product(ascii_uppercase, repeat=size))
    return list(islice(names, count))


def is_comment(row: list[str]) -> bool:
    return row[0].lstrip().startswith("#")


def _given_rows(grid: Grid, origin: Origin) -> list[int]:
    key, lines = origin.key("header_lines"), origin.reading.header_lines or []
    for line in lines:
        if line not in grid.cells.index:
            raise ConfigKeyError(key, "tables.blank_header_line", line=line, file=origin.name)
    return sorted({grid.lines.index(line) for line in lines})


def _parts(grid: Grid, rows: list[int], column: int) -> list[str]:
    texts = [tidy(grid.columns[column][row]) for row in rows]
    if len(rows) > 1:
        spread = [grid.spans.get((grid.lines[row], column), "") for row in rows]
        texts = [text or tidy(span) for text, span in zip(texts, spread, strict=True)]
    return list(dict.fromkeys(text for text in texts if text.strip("-—–=")))


class _HeaderSearch:
    def __init__(self, grid: Grid, reading: Reading, wanted: Collection[str]) -> None:
        self.grid, self.declared_headless = grid, reading.header_lines == []
        self.missing = NOT_AVAILABLE | {match_key(mark) for mark in reading.gap_marks}
        self.strip = sorted(map(tidy, reading.strip), key=len, reverse=True)
        self.rows = grid.rows(0, _SEARCHED_ROWS)
        self.wanted = wanted_keys(wanted)
        plain = [row for row in self.rows if not is_comment(row)] or self.rows
        counts = sorted(map(count_filled, plain))
        self.width = counts[len(counts) * 3 // 4]
        self.likeliest = self._likeliest_row()

    def start_without_header(self) -> int | None:
        """Return the position of the first case, if the file has no header."""
        start = self.likeliest
        row = self.rows[start]
        is_named = any(is_wanted(cell, self.wanted) for cell in row)
        # Configs that older runs saved have `header_lines: []` for a header that is found unaided.
        if self.declared_headless and not (is_named and not self._is_case(start)):
            return next((at for at, row in enumerate(self.rows) if not is_comment(row)), 0)
        if not self._is_case(start):
            return None
        numbers = [int(cell) for cell in row if cell.strip().isdecimal()]
        counts_up = all(low < high for low, high in pairwise(numbers))
        if is_named and counts_up and len(numbers) == sum(map(looks_numeric, row)):
            return None  # years, or the column numbers that pandas writes
        while start and self._is_case(start - 1):
            start -= 1
        return start

    def _is_case(self, index: int) -> bool:
        """Return whether a row has numbers, and no word where the rows below have numbers."""
        row, below = self.rows[index], zip_longest(*self.rows[index + 1 : index + 30], fillvalue="")
        if 2 * count_filled(row) <= self.width or is_comment(row):
            return False
        has_number = False
        for cell, column in zip(row, below, strict=False):
            if match_key(cell) not in self.missing and self._holds_measurements(column):
                if not looks_numeric(cell):
                    return False
                has_number = True
        return has_number

    def header_rows(self) -> list[int]:
        rows = [self.likeliest]
        while len(rows) < _MOST_LINES and self._continues_header(rows[-1] + 1):
            rows.append(rows[-1] + 1)
        while len(rows) < _MOST_LINES and self._begins_header(rows[0] - 1, rows):
            rows.insert(0, rows[0] - 1)
        return rows

    def _likeliest_row(self) -> int:
        best, best_rank, data_rows = 0, (-1, False, False), 0
        for index, row in enumerate(self.rows):
            filled = count_filled(row)
            if 2 * filled < self.width or filled < min(2, self.width):
                continue
            numbers = sum(map(looks_numeric, row))
            matches = sum(is_wanted(cell.lstrip("#"), self.wanted) for cell in set(row))
            full = 4 * filled >= 3 * self.width and 2 * numbers < filled
            rank = (matches, full and not data_rows, not is_comment(row))
            if rank > best_rank:
                best, best_rank = index, rank
            data_rows += 2 * numbers >= filled > 2 and not is_comment(row)
            if data_rows > 10:
                break
        return best

    def _continues_header(self, index: int) -> bool:
        """Return whether a row holds words, such as units, where the rows below hold numbers."""
        below = self.rows[index + 1 : index + 30]
        if not below or is_comment(self.rows[index]) or any(map(looks_numeric, self.rows[index])):
            return False
        if self.rows[index] == self.rows[index - 1]:
            return False
        if all(re.fullmatch(r"[-—–=\s]*", cell) for cell in self.rows[index]):
            return True  # a rule, or no unit for any column
        words = 0
        columns = zip_longest(*below, fillvalue="")
        for above, cell, column in zip(
            self.rows[index - 1], self.rows[index], columns, strict=False
        ):
            if match_key(cell) in self.missing:
                continue
            if self._holds_measurements(column):
                # `28 d` under `UCS` is part of the header if the config names it so.
                if self._is_measurement(cell) and header_key(above + cell) not in self.wanted:
                    return False
                words += any(letter.isalpha() or letter in "%°" for letter in cell)
            elif cell in column:
                return False  # a label that rows below have too: a data row without numbers
        return words > 0

    def _holds_measurements(self, column: Sequence[str]) -> bool:
        filled = [cell for cell in column if match_key(cell) not in self.missing]
        return bool(filled) and 2 * sum(map(self._is_measurement, filled)) >= len(filled)

    def _is_measurement(self, cell: str) -> bool:
        """Return whether a cell holds a value, even one that needs a reading key."""
        text = tidy(cell)
        for mark in self.strip:
            text = text.removeprefix(mark).removesuffix(mark).strip()
        return looks_numeric(text) or _MEASUREMENT.match(text) is not None

    def _begins_header(self, index: int, header: list[int]) -> bool:
        """Return whether the row above the header is a part of it, and not a title."""
        if index < 0 or self.grid.lines[index + 1] in self.grid.after_gap:
            return False
        row = self.rows[index]
        if is_comment(row) or count_filled(row) < 2 or any(map(looks_numeric, row)):
            return False
        if len(row) != len(self.rows[header[0]]):
            return False
        names = [" ".join(_parts(self.grid, header, column)) for column in range(len(row))]
        named = list(filter(None, names))
        fills_gap = any(cell.strip() and not name for cell, name in zip(row, names, strict=True))
        return fills_gap or len(set(named)) < len(named) or count_filled(row) >= max(3, self.width)
