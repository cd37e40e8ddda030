"""`geoml init`, `check`, `models`, `schema` and `data`: the commands that come before a run."""

from typing import Annotated

import typer

from geoml_cli import api
from geoml_cli.api.text import check_lines, model_lines
from geoml_cli.cli import options as opt
from geoml_cli.cli.console import say, say_json, tell
from geoml_cli.messages import Message
from geoml_cli.terminal import command_line

app = typer.Typer(help="List and fetch public case histories.", no_args_is_help=True)


def init(
    source: Annotated[
        str, typer.Argument(metavar="STUDY|TABLE", help="A shipped study, or your own table.")
    ],
    target: Annotated[
        str | None, typer.Option("--target", metavar="COLUMN", help="The column to predict.")
    ] = None,
    overrides: opt.Overrides = None,
) -> None:
    """Write a config for your table, or a shipped study. Never overwrites."""
    study = api.init(source, target, overrides=overrides)
    say(*(Message("init.wrote", path=path) for path in study.written))
    commands = [command_line(command, study.config) for command in ("check", "run")]
    tell(*study.remarks, Message("init.next" if study.remarks else "init.next_study"), *commands)


def check(
    config: opt.ConfigFile, overrides: opt.Overrides = None, as_json: opt.Json = False
) -> None:
    """Validate a config and its table, and list data findings. Trains nothing."""
    runs = api.check(config, overrides=overrides)
    if as_json:
        for found in runs:
            say_json(found)
    else:
        say(*check_lines(runs))


def models(as_json: opt.Json = False) -> None:
    """List the models, tuners and metrics with their parameters."""
    if as_json:
        say_json(api.list_models())
    else:
        say(*model_lines(api.list_models()))


def schema() -> None:
    """Print the config's JSON Schema, for editors and validators."""
    say_json(api.config_schema(), indent=2)


@app.command("list")
def list_datasets() -> None:
    """List the catalogue's tables with their credit and licence."""
    for found in api.list_datasets():
        code = "tables.dataset_cached" if found["cached"] else "tables.dataset_absent"
        credit = Message("tables.dataset_credit", credit=found["credit"])
        copy = Message(
            "tables.dataset_copy", repository=found["repository"], licence=found["licence"]
        )
        say(Message(code, name=found["name"], about=found["about"]), f"  {credit}", f"  {copy}")


@app.command()
def fetch(name: Annotated[str, typer.Argument(help="A name from `geoml data list`.")]) -> None:
    """Download a table into the cache, once, and print its path."""
    say(str(api.fetch_dataset(name)))
