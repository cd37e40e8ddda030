"""Lays text out for a terminal, in which a Chinese character is two columns wide."""

import os
import re
import shlex
import shutil
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from itertools import chain, zip_longest
from typing import IO

from geoml_cli.text import printable

# The width of the terminal that results go to, or None if they go to a file or to Python.
WIDTH: ContextVar[int | None] = ContextVar("width", default=None)
GAP = "  "
USUAL_WIDTH = 80
# A score with its interval fits in this, and so is never wrapped.
_NARROWEST_CELL = 24
MOST_NAMING_COLUMNS = 5

_CHINESE = "\u2e80-\u9fff\uff00-\uff60"
_OPENING, _CLOSING = "（“‘《「", "，。、；：？！）”’》」"
_NAME = r"(?<=[、：])[^\s、，。：]{1,14}(?=、|$)|(?<=“)[^\s”]{1,14}(?=”)"
_LATIN = rf"(?:`[^`]{{1,40}}`|\[[^\]]{{1,30}}\]|[^\s{_CHINESE}])+"
# A line breaks only between these pieces: a listed or quoted Chinese name, a word, short code in
# backticks, an interval, or one character. Each takes its punctuation and the space before it.
_WORD = re.compile(rf"\s*[{_OPENING}]*(?:{_NAME}|{_LATIN}|\S)[{_CLOSING}]*")


def width_of(text: str) -> int:
    """Return the number of columns that a text takes."""
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)


def wrap(text: str, width: int, indent: int) -> list[str]:
    """Break a text between words, and `indent` the later lines. A long word is left whole."""
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1].strip() and width_of(lines[-1] + word) > width:
            lines.append(" " * indent + word.lstrip())
        else:
            lines[-1] += word
    return lines


def fit(line: str, width: int) -> list[str]:
    """Wrap a line of prose. A table's row stays whole, and so does a command, to be pasted."""
    words = line.lstrip()
    is_command = line.startswith(GAP) and words.startswith("geoml ")
    if GAP in words or is_command or width_of(line) <= width:
        return [line]
    return wrap(line, width, indent=len(line) - len(words) + len(GAP))


def terminal_width(stream: IO[str]) -> int | None:
    """Return the columns of the terminal that a stream goes to, or None for a file or a pipe."""
    if not stream.isatty():
        return None
    # `shutil` asks stdout, which may be a pipe while stderr is not.
    with suppress(OSError):
        if columns := os.get_terminal_size(stream.fileno()).columns:
            return columns
    return shutil.get_terminal_size().columns


def write_lines(lines: Iterable[str], stream: IO[str]) -> None:
    """Print lines, wrapped for a terminal. Elsewhere a message keeps to one line, for grep."""
    width = terminal_width(stream)
    for line in map(printable, lines):
        print(*(fit(line, width) if width else [line]), sep="\n", file=stream)
    stream.flush()


def table_lines(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Align a table. To fit a terminal, long cells wrap, and columns continue in a block below."""
    texts = [[printable(cell) for cell in row] for row in (header, *rows)]
    limit = _cell_limit([max(map(width_of, column)) for column in zip(*texts, strict=True)])
    heading, *body = [_row_lines(row, limit) for row in texts]
    cells = [*heading, *chain(*body)]
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
    cells.insert(len(heading), ["-" * width for width in widths])
    lines = []
    for block in _blocks(widths, naming_columns(rows)):
        lines.append("")
        for row in cells:
            padded = [row[at] + " " * (widths[at] - width_of(row[at])) for at in block]
            lines += filter(None, [GAP.join(padded).rstrip()])
    return lines[1:]


def _cell_limit(widths: Sequence[int]) -> int:
    """Return the widest that a cell may be for the table to fit, or all that it needs."""
    if room := WIDTH.get():
        for limit in range(max(widths), _NARROWEST_CELL - 1, -1):
            if sum(min(width, limit) + len(GAP) for width in widths) - len(GAP) <= room:
                return limit
        return max(room // 2, _NARROWEST_CELL)
    return max(widths)


def _row_lines(row: Sequence[str], limit: int) -> list[Sequence[str]]:
    wrapped = [wrap(cell, limit, 0) if width_of(cell) > limit else [cell] for cell in row]
    return list(zip_longest(*wrapped, fillvalue=""))


def naming_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    """List the first columns that tell the rows apart, which each part of a table repeats."""
    for count in range(1, MOST_NAMING_COLUMNS + 1):
        if len({tuple(row[:count]) for row in rows}) == len(rows):
            return list(range(count))
    return [0, 1]


def _blocks(widths: Sequence[int], names: list[int]) -> Iterator[list[int]]:
    """Yield the columns of each block, which starts with the `names` of the rows."""

    def fits(columns: list[int]) -> bool:
        room = WIDTH.get()
        return room is None or sum(widths[at] + len(GAP) for at in columns) - len(GAP) <= room

    block, others = names[: len(widths)], range(len(names), len(widths))
    can_fold = all(fits([*names, column]) for column in others)
    for column in others:
        if can_fold and not fits([*block, column]):
            yield block
            block = names
        block = [*block, column]
    yield block


def command_line(*arguments: object) -> str:
    """Return a `geoml` command as an indented line that a shell will take as it stands."""
    return GAP + " ".join(["geoml", *(_quoted(str(argument)) for argument in arguments)])


def _quoted(argument: str) -> str:
    if re.fullmatch(r"[\w.+=/:-]+", argument):
        return argument
    if os.name != "nt" and re.search(r'["$`!\\]', argument):
        return shlex.quote(argument)
    # Double quotes, since the Windows command prompt knows no others.
    return f'"{argument}"'
