"""The versions that results depend on."""

from functools import cache
from importlib.metadata import version

from geoml_cli import __version__

LIBRARIES = ("numpy", "scipy", "scikit-learn", "imbalanced-learn")


@cache
def result_versions() -> dict[str, str]:
    return {"geoml": __version__} | {name: version(name) for name in LIBRARIES}
