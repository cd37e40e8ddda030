"""Progress on stderr: a bar on a terminal, and one plain line per stage elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from geoml_cli.cli.console import tell
from geoml_cli.progress import Progress
from geoml_cli.text import printable


class StageLines(Progress):
    def start(self, label: str, total: float) -> None:
        tell(f"  {label}")


class TerminalBar(Progress):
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

    def start(self, label: str, total: float) -> None:
        self.bar.reset(self.task, description=printable(label), total=total)

    def advance(self, amount: float = 1) -> None:
        self.bar.advance(self.task, amount)
        if time.monotonic() - self.last_drawn > 0.1:
            self.bar.refresh()
            self.last_drawn = time.monotonic()


@contextmanager
def shown() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield StageLines()
        return
    progress = TerminalBar()
    with progress.bar:
        yield progress
