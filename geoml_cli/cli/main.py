"""The `geoml` command. Commands import the engine only when they run, so help is instant."""

import gc
import glob
import os
import re
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from geoml_cli import __version__
from geoml_cli.cli import design, diffs, predict, run, runs, tables
from geoml_cli.cli.console import open_streams, showing_log, tell
from geoml_cli.cli.language import run_translated, system_language, take_language
from geoml_cli.errors import describe_failure
from geoml_cli.messages import LANGUAGE, LOGGER, ON_COMMAND_LINE, Message, speaking
from geoml_cli.parallel import ONE_THREAD
from geoml_cli.terminal import WIDTH, terminal_width

# What a shell reports for a program that SIGPIPE ended.
CLOSED_PIPE = 141
# A question's table is read by these keys from `--set`, and not from the config.
ASK_ABOUT_TABLES = ("predict", "solve", "explain", "verify")
NUMBER_KEYS = ("decimal", "missing", "strip", "ranges", "bounds", "percent")

# The commands under each heading of the help, in the order of a study. `data` has its own.
TASKS: dict[str, list[Any]] = {
    "study": [tables.init, tables.check, run.run, run.audit],
    "ask": [predict.predict, design.solve, design.chart, predict.explain, predict.verify],
    "share": [runs.list_runs, runs.show, runs.report, design.export, runs.pack],
    "compare": [runs.compare, diffs.diff, diffs.rerun, diffs.accept],
    "look_up": [tables.models, tables.schema],
}


class CommandsByTask(TyperGroup):
    """Lists the commands under their tasks, each with the whole first sentence of its help."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        longest = max(map(len, self.commands))
        for task in TASKS:
            rows = [
                (name.ljust(longest), re.split(r"(?<=\.) |(?<=。)", command.help or "")[0])
                for name, command in self.commands.items()
                if getattr(command, "rich_help_panel", None) == task
            ]
            with formatter.section(Message(f"usage.task_{task}")):
                formatter.write_dl(rows)


app = typer.Typer(
    name="geoml",
    cls=CommandsByTask,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for task, commands in TASKS.items():
    for command in commands:
        app.command("list" if command is runs.list_runs else None, rich_help_panel=task)(command)
app.add_typer(tables.app, name="data", rich_help_panel="look_up")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"geoml {__version__}")
        raise typer.Exit


@app.callback()
def geoml(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
    # Declared for the help alone: `invoke` has taken it from the arguments already.
    language: Annotated[
        str | None,
        typer.Option(
            metavar="CODE", help="The language of messages: en or zh. Any command takes it."
        ),
    ] = None,
) -> None:
    """Machine learning on the case-history tables of rock and mining engineering."""


def invoke(arguments: list[str]) -> int:
    """Run a command line and return its exit code."""
    token, width = ON_COMMAND_LINE.set(True), WIDTH.set(terminal_width(sys.stdout))
    try:
        with speaking(system_language()):
            return _invoke(arguments)
    finally:
        ON_COMMAND_LINE.reset(token)
        WIDTH.reset(width)


def _invoke(arguments: list[str]) -> int:
    try:
        language, arguments = take_language(arguments)
        LANGUAGE.set(language)
        with showing_log():
            return run_translated(app, arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    except Exception as error:  # noqa: BLE001
        message, code = describe_failure(error)
        with showing_log():
            LOGGER.error(message)
        if getattr(error, "key", None) in NUMBER_KEYS and arguments[0] in ASK_ABOUT_TABLES:
            tell(Message("queries.set_reading_key"))
        return code


def expand_wildcards(arguments: list[str]) -> list[str]:
    """Expand * and ? as a Unix shell would, since those of Windows leave it to the program."""
    expanded = []
    for argument in arguments:
        # On Windows only * and ? are wildcards; a bracket is part of a name.
        pattern = argument.replace("[", "[[]")
        has_wildcard = "*" in argument or "?" in argument
        matches = sorted(glob.glob(pattern)) if has_wildcard else []  # noqa: PTH207
        expanded += matches or [argument]
    return expanded


def _keep_first_objects(phase: str, details: dict[str, int]) -> None:
    """Exempt what exists at the first garbage collection, which is nearly all library code."""
    gc.callbacks.remove(_keep_first_objects)
    gc.freeze()


def main() -> None:
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Names become file names, and Python fixes their encoding when it starts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Processes fill the cores; idle BLAS threads would only slow the import and the forks.
    os.environ.update(ONE_THREAD)
    pipes = open_streams()
    # A cancelled CI job cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Collecting garbage among the libraries' own objects takes a quarter of a short run.
    gc.set_threshold(200_000)
    gc.callbacks.append(_keep_first_objects)
    code = invoke(expand_wildcards(sys.argv[1:]) if os.name == "nt" else sys.argv[1:])
    if code == 0 and any(pipe.broken for pipe in pipes):
        code = CLOSED_PIPE
    gc.freeze()
    sys.exit(code)
