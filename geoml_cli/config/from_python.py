"""A config as the Python API is given it: a file or a dict, with some keys set by arguments."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from geoml_cli.config.layers import Layers
from geoml_cli.config.load import LoadedConfig, validate

ORIGIN = "config"


def config_from_python(config: Any, changes: Mapping[tuple[str, str], Any]) -> LoadedConfig:
    is_dict = isinstance(config, Mapping)
    layers = Layers(Path(ORIGIN if is_dict else config))
    if is_dict:
        layers.add_values(_plain(config), {}, layers.file)
    else:
        layers.add_file(layers.file)
    for key, value in changes.items():
        layers.set(key, _plain(value), ORIGIN)
    layers.values.setdefault("name", "study" if is_dict else layers.file.stem)
    return validate(layers)


def _plain(value: Any) -> Any:
    """As YAML would give it: keys and paths as text, and tuples, ranges and arrays as lists."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value
