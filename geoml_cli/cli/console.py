"""Results to stdout, everything else to stderr. Users' text is never read as markup."""

import errno
import io
import sys
from collections.abc import Sequence
from typing import Any

from geoml_cli.text import printable


class Pipe(io.FileIO):
    """Drops what is written once the reader has gone, so that `| head` costs no finished work."""

    broken = False

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # Windows reports a closed pipe as an invalid argument.
            if error.errno not in (errno.EPIPE, errno.EINVAL):
                raise
            self.broken = True
            return len(data)


def open_streams() -> list[Pipe]:
    """Makes redirected stdout and stderr UTF-8, and returns their pipes."""
    pipes = []
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if not stream.isatty():
            pipes.append(Pipe(stream.fileno(), "w", closefd=False))
            stream = io.TextIOWrapper(io.BufferedWriter(pipes[-1]), "utf-8", line_buffering=True)
            setattr(sys, name, stream)
        stream.reconfigure(errors="backslashreplace")
    return pipes


def say(*lines: str) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def tell(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr, flush=True)


def warn(lines: Sequence[str]) -> None:
    tell(*(f"Warning: {line}" for line in lines))


def say_json(value: Any, indent: int | None = None) -> None:
    from geoml_cli.runs.files import to_json

    print(to_json(value, indent), flush=True)


def say_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Aligned plain text that is never cut short, whatever the width of the terminal."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded = (
        (cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=True))
        for row in lines
    )
    say(*("  ".join(cells).rstrip() for cells in padded))
