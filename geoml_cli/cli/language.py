"""Chooses the command line's language, and translates what Typer prints."""

import io
import locale
import os
import re
import shutil
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any, get_args

import typer

from geoml_cli.errors import InputError
from geoml_cli.messages import LANGUAGE, Language, Message, templates, translated
from geoml_cli.terminal import GAP, USUAL_WIDTH, width_of, wrap, write_lines

OPTION, SETTING = "--language", "GEOML_LANGUAGE"
# The least room in which a description is wrapped beside its option.
NARROWEST_HELP = 20


def system_language() -> str:
    names = [os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG")]
    # Windows sets none of those, and names its locale as in Chinese (Simplified)_China.
    name = next(filter(None, names), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def take_language(arguments: list[str]) -> tuple[str, list[str]]:
    """Return the language to use, and the other arguments.

    It is read before Typer parses them, since help and usage errors need it too.
    """
    source, language = SETTING, os.environ.get(SETTING) or system_language()
    others, remaining = [], iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name == OPTION:
            source, language = OPTION, value if equals else next(remaining, "")
        elif argument == "--":
            others += [argument, *remaining]
        else:
            others.append(argument)
    if language not in get_args(Language):
        raise InputError("usage.bad_language", source=source, found=language)
    # Given to `report` or `compare`, the option is also that command's own.
    if source == OPTION and others[:1] in (["report"], ["compare"]):
        others[1:1] = [OPTION, language]
    return language, others


def commands_under(command: Any) -> Iterator[Any]:
    yield command
    for child in getattr(command, "commands", {}).values():
        yield from commands_under(child)


@cache
def _translated_commands(app: typer.Typer, language: str) -> Any:
    """Build the commands, once for each language."""
    group = typer.main.get_command(app)
    for command in commands_under(group):
        _translate_help(command)
    return group


def run_translated(app: typer.Typer, arguments: list[str]) -> int:
    """Run a command line with help and usage errors translated, and return its exit code."""
    group = _translated_commands(app, LANGUAGE.get())
    try:
        return group.main(arguments, prog_name="geoml", standalone_mode=False) or 0
    except typer.TyperException as error:
        usage_error: Any = error
        shown = io.StringIO()
        usage_error.show(shown)
        write_lines(_typer_words(shown.getvalue()).splitlines(), sys.stderr)
        return usage_error.exit_code


def _translate_help(command: Any) -> None:
    for part in (command, *command.params):
        part.help = translated(part.help)
    get_help = command.get_help

    def translated_help(context: Any) -> str:
        # Typer takes every character for one column, so it must leave the wrapping to us.
        context.terminal_width = sys.maxsize
        return "\n".join(_wrapped_help(_typer_words(get_help(context))))

    command.get_help = translated_help


def _wrapped_help(text: str) -> Iterator[str]:
    """Wrap each line under the start of its description."""
    width = min(shutil.get_terminal_size().columns, USUAL_WIDTH)
    for line in text.split("\n"):
        start = re.match(r" *(\S+( \S+)*  +)?", line)
        indent = width_of(start[0]) if start else 0
        yield from wrap(line, width, indent if width - indent >= NARROWEST_HELP else 4 * len(GAP))


def _typer_words(text: str) -> str:
    """Translate Typer's own phrases in a text."""
    for name, template in templates("usage").items():
        if name.startswith("typer_"):
            key = name.removeprefix("typer_")
            # A field matches any text, and a space may have become a line break.
            pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+?)", re.escape(template))
            for match in re.finditer(pattern.replace(r"\ ", r"\s+"), text):
                text = text.replace(match[0], Message(f"usage.typer_{key}", **match.groupdict()))
    return text
