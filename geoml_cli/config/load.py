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
    config: Config
    layers: Layers

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Adds to a ConfigKeyError the file and line that set its key."""
        try:
            yield
        except ConfigKeyError as error:
            where = self.layers.where(tuple(error.key.split(".")))
            raise InputError(f"{where}: {error}") from None

    def changed(self, changes: dict[str, Any], origin: str) -> "LoadedConfig":
        """This config with dotted keys set anew."""
        layers = deepcopy(self.layers)
        for key, value in changes.items():
            layers.set(tuple(key.split(".")), value, origin)
        return _validate(layers)


def load_config(path: Path, overrides: Sequence[str] = ()) -> LoadedConfig:
    layers = Layers(path)
    layers.add_file(path)
    for text in overrides:
        key, value = parse_override(text)
        layers.set(key, value, f"--set {text}")
        if isinstance(sweep := layers.values.get("sweep"), dict):
            sweep.pop(".".join(key), None)
    layers.values.setdefault("name", path.stem)
    return _validate(layers)


def parse_override(text: str) -> tuple[KeyPath, Any]:
    key, equals, value = text.partition("=")
    parts = tuple(key.strip().split("."))
    if not equals or not all(parts) or parts == ("extends",):
        raise InputError(f"--set {text}: expected KEY=VALUE, such as split.test_size=0.2.")
    return parts, yaml_io.parse(value, f"--set {key}")[0]


def _validate(layers: Layers) -> LoadedConfig:
    values = deepcopy(layers.values)
    if isinstance(split := values.get("split"), dict) and "method" not in split:
        implied = {"path": "file", "test_size": "shuffle"}
        split["method"] = next((implied[key] for key in implied if key in split), "kfold")
    try:
        return LoadedConfig(Config.model_validate(values), layers)
    except ValidationError as error:
        key, problem = explain(error, values)
        raise InputError(f"{layers.where(key)}: {'.'.join(key)}: {problem}") from None


def with_reading_overrides(reading: Reading, overrides: Sequence[str]) -> Reading:
    """Applies `--set data.KEY=VALUE` to how one more file is read."""
    layers = Layers(Path("--set"), {"data": reading.model_dump(include=set(Reading.model_fields))})
    for text in overrides:
        key, value = parse_override(text)
        if len(key) < 2 or key[0] != "data" or key[1] not in Reading.model_fields:
            valid = (f"data.{name}" for name in Reading.model_fields if name != "path")
            raise InputError(f"--set {text}: not a reading key. {suggestion('.'.join(key), valid)}")
        layers.set(key, value, f"--set {text}")
    try:
        return Reading.model_validate(layers.values["data"])
    except ValidationError as error:
        key, problem = explain(error, layers.values["data"])
        raise InputError(f"{layers.where(('data', *key))}: {problem}") from None
