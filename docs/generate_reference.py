"""Writes docs/reference.md from the commands, the schema and the declarations: `make docs`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from geoml_cli.cli.main import app
from geoml_cli.config.reference import catalogue_of_parts, one_line, section_keys
from geoml_cli.config.schema import ANY_NAME, all_sections, method_of

PAGE = Path(__file__).with_name("reference.md")
INTRO = """\
# Reference

Generated from the code by `make docs`. [Writing a config](config.md) explains how the keys combine.

## Commands

Results go to stdout; progress and warnings to stderr. `RUN` is looked up under `--out`.

| exit code | meaning |
|---|---|
| 0 | Done; for `diff` and `rerun`, the results agree |
| 1 | The results differ, or a `require` gate was missed |
| 2 | A bad config, table, run folder or argument |
| 3 | Anything else failed; `GEOML_DEBUG=1` shows the traceback |
| 130 | Interrupted |
| 141 | Done, but stdout was closed early, as by `head` |
"""


def table(rows: list[dict[str, str]]) -> str:
    if not rows:
        return ""
    lines = [list(rows[0]), ["---"] * len(rows[0])]
    lines += [[f"`{first}`", *rest] for first, *rest in (row.values() for row in rows)]
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def option_row(option: Any) -> dict[str, str]:
    value = "" if option.is_flag else f" {option.metavar or option.name.upper()}"
    default = "" if option.default is None or option.is_flag else str(option.default)
    return {"option": option.opts[0] + value, "default": default, "meaning": option.help or ""}


def argument_name(argument: Any) -> str:
    name = argument.metavar or argument.name.upper()
    name = name if argument.required else f"[{name}]"
    return name if argument.nargs == 1 else f"{name}..."


def commands(group: Any, prefix: str = "geoml") -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
            continue
        options = [param for param in command.params if param.opts[0].startswith("-")]
        arguments = [argument_name(param) for param in command.params if param not in options]
        yield f"### `{' '.join([prefix, name, *arguments])}`\n\n{one_line(command.help)}\n"
        yield table([option_row(option) for option in options])


def config_keys() -> Iterator[str]:
    seen = set()
    for path, section in all_sections():
        if section not in seen and path[-1:] != ("tune",):
            seen.add(section)
            method = f" with `method: {method_of(section)}`" if method_of(section) else ""
            title = f"`{'.'.join(path).replace(ANY_NAME, '*')}`" if path else "Top level"
            yield f"### {title}{method}\n\n{one_line(section.__doc__)}\n"
            yield table(section_keys(section))


def parts() -> Iterator[str]:
    found = catalogue_of_parts()
    for kind, note in (
        ("models", " Two defaults are for classification / regression."),
        ("tuners", ""),
    ):
        yield f"## {kind.title()}\n\n`geoml models` prints the same.{note}\n"
        for name, part in found[kind].items():
            yield f"### `{name}`\n\n{part['summary']}\n"
            yield table(part["keys"])
            yield f"Default space: `{part['space']}`\n" if part.get("space") else ""
    yield "## Metrics\n"
    yield table(found["metrics"])


def page() -> str:
    blocks = [
        INTRO,
        *commands(typer.main.get_command(app)),
        "## Config keys\n",
        *config_keys(),
        *parts(),
    ]
    return "\n".join(filter(None, blocks))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
