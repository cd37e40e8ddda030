"""A file's cells as text, before anything is known about headers or numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from geoml_cli import limits
from geoml_cli.config.data_schema import Reading
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.tables.packed import Rows
from geoml_cli.tables.table import Source

MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class Origin:
    """A file and its reading keys, which messages name."""

    name: str
    reading: Reading
    section: str = "data"

    def key(self, name: str) -> str:
        return f"{self.section}.{name}"

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.place(line)}: {problem}")

    def place(self, line: int | None) -> str:
        return f"{self.name}, line {line}" if line else self.name


@dataclass(frozen=True)
class Grid:
    """The rows that are not blank, each with the line of the file on which it starts."""

    rows: Rows
    lines: list[int]
    notes: list[str]
    # None in a workbook.
    delimiter: str | None = None
    # The lines that follow a blank one.
    after_gap: frozenset[int] = frozenset()
    # The text of a cell merged across columns, by the line and column of each cell it covers.
    spans: dict[tuple[int, int], str] = field(default_factory=dict)


def drop_blank_rows(rows: Rows, lines: Sequence[int]) -> tuple[Rows, list[int], frozenset[int]]:
    """The rows with text, their lines, and those of the lines that follow a blank row."""
    kept = rows.not_blank()
    after_gap = frozenset(lines[index] for above, index in pairwise(kept) if index > above + 1)
    return rows.take(kept), [lines[index] for index in kept], after_gap


def read_source(path: Path, key: str) -> Source:
    try:
        with path.open("rb") as file:
            content = file.read(limits.FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ConfigKeyError(key, f"cannot read {path}: {reason}. Give a table's file.") from error
    if len(content) > limits.FILE_BYTES:
        raise InputError(
            f"{path}: larger than the limit of {limits.FILE_BYTES // 10**6} MB. "
            "Save only the rows and columns that you need."
        )
    return Source(path, content)


def check_size(origin: Origin, rows: int, columns: int) -> None:
    if rows > limits.ROWS + 1 or columns > limits.COLUMNS or rows * columns > MOST_CELLS:
        raise origin.error(
            f"its cells reach line {rows:,} and column {columns:,}. The limits are "
            f"{limits.ROWS:,} rows, {limits.COLUMNS:,} columns and {MOST_CELLS:,} cells. "
            "Save only the rows and columns that you need."
        )
