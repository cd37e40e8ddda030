"""From a file and `--set` overrides to a validated config."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from geoml_cli.config import yaml_io
from geoml_cli.config.data_schema import Reading
from geoml_cli.config.explain import explain
from geoml_cli.config.layers import Layers
from geoml_cli.config.schema import Config
from geoml_cli.config.yaml_io import KeyPath
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.text import suggestion


@dataclass(frozen=True)
class LoadedConfig:
    """A valid config, with the layers that say where each of its keys was set."""

    config: Config
    layers: Layers

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Adds to a ConfigKeyError the file and line that set its key."""
        try:
            yield
        except ConfigKeyError as error:
            where = self.layers.where(tuple(error.key.split(".")))
            raise InputError("text.at", place=where, problem=error.message) from None

    def changed(self, changes: dict[str, Any], origin: str) -> "LoadedConfig":
        """This config with dotted keys set anew."""
        layers = deepcopy(self.layers)
        for key, value in changes.items():
            layers.set(tuple(key.split(".")), value, origin)
        return validate(layers)


def load_config(path: Path, overrides: Sequence[str] = ()) -> LoadedConfig:
    """Reads a YAML file and those that it extends, then applies each `KEY=VALUE`."""
    layers = Layers(path)
    layers.add_file(path)
    for text in overrides:
        key, value = parse_override(text)
        layers.set(*_whole_list(layers, key, value), f"--set {text}")
        if isinstance(sweep := layers.values.get("sweep"), dict):
            sweep.pop(".".join(key), None)
    layers.values.setdefault("name", path.stem)
    return validate(layers)


def parse_override(text: str) -> tuple[KeyPath, Any]:
    key, equals, value = text.partition("=")
    parts = tuple(key.strip().split("."))
    if not equals or not all(parts) or parts == ("extends",):
        raise InputError("config.override_form", text=text)
    if value in (" ", ",", "|"):  # a delimiter or decimal mark, whose quotes the shell has taken
        return parts, value
    return parts, yaml_io.parse(value, f"--set {key}", parts)[0]


def _whole_list(layers: Layers, key: KeyPath, value: Any) -> tuple[KeyPath, Any]:
    """`data.more.0.sheet=2` as a new value for all of `data.more`, since lists do not merge."""
    if key[:2] != ("data", "more") or len(key) < 4:
        return key, value
    more = (layers.values.get("data") or {}).get("more") or []
    tables = Layers(layers.file, {str(at): deepcopy(table) for at, table in enumerate(more)})
    tables.set(key[2:], value, "")
    return key[:2], list(tables.values.values())


def name_tables_as_sites(data: Any) -> None:
    """A `group_name` without `data.group` makes each table a site."""
    if not isinstance(data, dict) or data.get("group") or not isinstance(data.get("more"), list):
        return
    tables = [data, *(table for table in data["more"] if isinstance(table, dict))]
    if any(table.get("group_name") for table in tables):
        data["group"] = "table"
        for number, table in enumerate(tables, 1):
            table["group_name"] = table.get("group_name") or f"table {number}"


def validate(layers: Layers) -> LoadedConfig:
    values = deepcopy(layers.values)
    if isinstance(split := values.get("split"), dict) and "method" not in split:
        implied = {"path": "file", "test_size": "shuffle"}
        split["method"] = next((implied[key] for key in implied if key in split), "kfold")
    name_tables_as_sites(values.get("data"))
    try:
        return LoadedConfig(Config.model_validate(values), layers)
    except ValidationError as error:
        key, problem = explain(error, values)
        raise InputError(
            "config.at_key", place=layers.where(key), key=".".join(key), problem=problem
        ) from None


def with_reading_overrides(reading: Reading, overrides: Sequence[str]) -> Reading:
    """Applies `--set data.KEY=VALUE` to how one more file is read."""
    layers = Layers(Path("--set"), {"data": reading.model_dump(include=set(Reading.model_fields))})
    for text in overrides:
        key, value = parse_override(text)
        if len(key) < 2 or key[0] != "data" or key[1] not in Reading.model_fields:
            valid = (f"data.{name}" for name in Reading.model_fields if name != "path")
            hint = suggestion(".".join(key), valid)
            raise InputError("config.not_a_reading_key", text=text, hint=hint)
        layers.set(key, value, f"--set {text}")
    try:
        return Reading.model_validate(layers.values["data"])
    except ValidationError as error:
        key, problem = explain(error, layers.values["data"])
        raise InputError("text.at", place=layers.where(("data", *key)), problem=problem) from None
