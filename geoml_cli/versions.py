"""The versions that results depend on."""

from functools import cache
from importlib.metadata import packages_distributions, version

from geoml_cli import __version__

LIBRARIES = ("numpy", "scipy", "scikit-learn", "imbalanced-learn")


@cache
def result_versions(packages: frozenset[str] = frozenset()) -> dict[str, str]:
    """`packages` are those that a run's models need, by the names under which they are imported."""
    installed = packages_distributions() if packages else {}
    others = sorted(name for package in packages for name in installed.get(package, []))
    return {"geoml": __version__} | {name: version(name) for name in (*LIBRARIES, *others)}
