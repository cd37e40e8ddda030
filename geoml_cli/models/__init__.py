"""One declaration per model. A file in `types/` that defines `MODELS` is all that one needs.

A declaration imports its estimator only when asked for one, so reading a config stays quick.
"""

import pkgutil
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from geoml_cli.errors import GeomlError
from geoml_cli.models import types
from geoml_cli.models.declaration import Model

ENTRY_POINT = "geoml.models"


@cache
def built_in() -> dict[str, Model]:
    files = pkgutil.iter_modules(types.__path__, f"{types.__name__}.")
    return {model.type: model for file in files for model in import_module(file.name).MODELS}


def find_model(name: str) -> Model | None:
    """Return a built-in type, or one that an installed package declares under that name."""
    if name in built_in():
        return built_in()[name]
    for entry in entry_points(group=ENTRY_POINT, name=name):
        try:
            model = entry.load()
        except Exception as error:
            raise GeomlError("models.plugin_failed", name=name, error=error) from error
        if not isinstance(model, Model) or model.type != name:
            raise GeomlError("models.plugin_invalid", name=name, value=entry.value)
        return replace(model, packages=(entry.module.partition(".")[0], *model.packages))
    return None


def model_names() -> list[str]:
    return sorted({*built_in(), *entry_points(group=ENTRY_POINT).names})


def declared() -> dict[str, Model]:
    """Return every model type, by name."""
    return {name: model for name in model_names() if (model := find_model(name))}
