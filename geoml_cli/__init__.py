"""Machine learning on the case-history tables of rock and mining engineering."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from geoml_cli.errors import GeomlError, InputError

if TYPE_CHECKING:
    from geoml_cli.api import Run, open_run, run
    from geoml_cli.fitting.auto import AutoClassifier, AutoRegressor

__version__ = "0.1.0"
__all__ = ["AutoClassifier", "AutoRegressor", "GeomlError", "InputError", "Run", "open_run", "run"]

logging.getLogger("geoml").addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that `geoml --help` need not load pandas."""
    if name not in __all__:
        raise AttributeError(name)
    module = "fitting.auto" if name.startswith("Auto") else "api"
    return getattr(import_module(f"{__name__}.{module}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
