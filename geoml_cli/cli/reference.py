"""`geoml models` and `geoml schema`."""

from geoml_cli import api
from geoml_cli.api.text import model_lines
from geoml_cli.cli import options as opt
from geoml_cli.cli.console import say, say_json


def models(as_json: opt.Json = False) -> None:
    """List the models, tuners and metrics with their parameters."""
    if as_json:
        say_json(api.list_models())
    else:
        say(*model_lines(api.list_models()))


def schema() -> None:
    """Print the config's JSON Schema, for editors and validators."""
    say_json(api.config_schema(), indent=2)
