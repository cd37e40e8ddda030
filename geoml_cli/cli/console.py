"""Results go to stdout, and warnings and progress to stderr. Users' text is never markup."""

import errno
import io
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from geoml_cli.api.text import to_json
from geoml_cli.messages import LANGUAGE, LOGGER, Message, speaking
from geoml_cli.progress import Progress
from geoml_cli.terminal import write_lines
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
    """Make redirected stdout and stderr UTF-8 with LF line ends, and return their pipes."""
    pipes = []
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if not stream.isatty():
            pipes.append(Pipe(stream.fileno(), "w", closefd=False))
            buffer = io.BufferedWriter(pipes[-1])
            stream = io.TextIOWrapper(buffer, "utf-8", newline="\n", line_buffering=True)
            setattr(sys, name, stream)
        stream.reconfigure(errors="backslashreplace")
    return pipes


def say(*lines: str) -> None:
    """Print results."""
    write_lines(lines, sys.stdout)


def tell(*lines: str) -> None:
    """Print remarks, which stay out of a pipe or file that takes the results."""
    write_lines(lines, sys.stderr)


class _LogHandler(logging.Handler):
    """Keeps to the terminal's language, even while a report is built in another."""

    def __init__(self) -> None:
        super().__init__()
        self.language = LANGUAGE.get()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.msg if isinstance(record.msg, Message) else record.getMessage()
        with speaking(self.language):
            if record.levelno >= logging.ERROR:
                tell(*Message("cli.error", text=text).split("\n"))
            elif record.levelno >= logging.WARNING:
                tell(Message("cli.warning", text=text))
            else:
                tell(text)


@contextmanager
def showing_log() -> Iterator[None]:
    """Show on stderr what the library logs, since the library itself never prints."""
    level, handler = LOGGER.level, _LogHandler()
    LOGGER.setLevel(logging.INFO)
    LOGGER.addHandler(handler)
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(level)


def say_json(value: Any, indent: int | None = None) -> None:

    print(to_json(value, indent), flush=True)


class StageLines(Progress):
    """Prints a line for each stage."""

    def start(self, label: str, total: float) -> None:
        tell(f"  {label}")


class TerminalBar(Progress):
    """Draws a bar, which vanishes when the work ends."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        # Redrawn by hand: a drawing thread could hold a lock while workers are forked.
        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self.task = self.bar.add_task("")
        self.last_drawn = 0.0

    def __enter__(self) -> Self:
        self.bar.reset(self.task, description="")
        self.bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.bar.stop()

    def start(self, label: str, total: float) -> None:
        self.bar.reset(self.task, description=printable(label), total=total)

    def start_minor(self, label: str, total: float) -> None:
        self.start(label, total)

    def advance(self, amount: float = 1) -> None:
        self.bar.advance(self.task, amount)
        if time.monotonic() - self.last_drawn > 0.1:
            self.bar.refresh()
            self.last_drawn = time.monotonic()


def progress_display() -> Progress:
    """Return a bar for a terminal, or a line per stage for a log file."""
    return TerminalBar() if sys.stderr.isatty() else StageLines()
