"""One declaration per model. A file in `types/` that defines `MODELS` is all that one needs.

Declarations import scikit-learn only when they fit, so reading a config stays quick.
"""

import pkgutil
from functools import cache
from importlib import import_module

from geoml_cli.models import types
from geoml_cli.models.declaration import Model


@cache
def declared() -> dict[str, Model]:
    """Every model type, by name."""
    files = pkgutil.iter_modules(types.__path__, f"{types.__name__}.")
    found = [model for file in files for model in import_module(file.name).MODELS]
    return {model.type: model for model in sorted(found, key=lambda model: model.type)}
