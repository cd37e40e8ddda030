"""The types, defaults and checks of the arguments that commands share."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from geoml_cli.errors import InputError
from geoml_cli.messages import Language, option
from geoml_cli.text import suggestion

if TYPE_CHECKING:
    from geoml_cli.parallel.workers import Workers

PathLike = str | os.PathLike[str]
# A YAML file, or a dict with the same keys.
ConfigLike = PathLike | Mapping[str, Any]
# Dotted keys with their values, or texts such as "split.folds=5".
Overrides = Mapping[str, Any] | Sequence[str]

RUNS = Path("runs")
# Wide enough for the rounding that differs between machines.
TOLERANCE = 1e-6
# How the type of an argument is named to the user.
_TYPE_NAMES = {Real: "int | float", Integral: "int", Mapping: "dict", os.PathLike: "Path"}


def check_type(value: Any, name: str, *kinds: Any) -> None:
    """Refuse an argument that is of none of these types. Only Python can pass such a one."""
    if not isinstance(value, kinds):
        expected = " | ".join(_TYPE_NAMES.get(kind, kind.__name__) for kind in kinds)
        found = type(value).__name__
        raise InputError("api.wrong_type", option=option(name), found=found, expected=expected)


def as_path(value: Any, name: str) -> Path:
    """Return the value of the option `name` as a path."""
    check_type(value, name, str, os.PathLike)
    return Path(value)


def as_reference(value: Any, name: str) -> str:
    """Return a run's name or path as text. A `Run` serves as the path of its folder."""
    check_type(value, name, str, os.PathLike)
    return os.fspath(value)


def as_list(value: Any) -> list[Any]:
    """Return the values of a repeatable option, which may be given one value or None."""
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        return [] if value is None else [value]
    return list(value)


def check_number(value: Any, name: str, low: float, high: float = math.inf) -> None:
    """Refuse a value of the option `name` that is not a number from `low` to `high`."""
    check_type(value, name, Real)
    if not low <= float(value) <= high:
        if high == math.inf:
            raise InputError("api.too_low", option=option(name), found=value, low=low)
        raise InputError("api.out_of_range", option=option(name), found=value, low=low, high=high)


def check_count(value: Any, name: str, low: int, high: float = math.inf) -> None:
    """Refuse a value of the option `name` that is not a whole number from `low` to `high`."""
    check_type(value, name, Integral)
    check_number(value, name, low, high)


def check_tolerances(tolerance: float, row_tolerance: float) -> None:
    """Refuse a negative tolerance, and a share of rows above 1."""
    check_number(tolerance, "--tolerance", 0)
    check_number(row_tolerance, "--row-tolerance", 0, 1)


def figure_formats(formats: Any) -> list[str]:
    """Return the formats in which figures are wanted, and refuse an unknown one."""
    from geoml_cli.config.output_schema import Format

    names = [str(name) for name in as_list(formats)]
    for name in names:
        if name not in get_args(Format):
            raise InputError("api.bad_format", name=name, hint=suggestion(name, get_args(Format)))
    return names


def wording(language: Any, labels: Any, metrics: Any = (), digits: Any = None) -> dict[str, Any]:
    """Check the options that word a report, and return those that are given, by their keys."""
    from geoml_cli.config.output_schema import MOST_DIGITS

    if language is not None and language not in get_args(Language):
        raise InputError("usage.bad_language", source=option("--language"), found=language)
    if labels is not None:
        check_type(labels, "labels", Mapping)
    if digits is not None:
        check_count(digits, "--digits", 1, MOST_DIGITS)
    given = {
        "language": language,
        "labels": {str(name): str(label) for name, label in (labels or {}).items()},
        "metrics": list(map(str, as_list(metrics))),
        "digits": digits,
    }
    return {key: value for key, value in given.items() if value}


def workers_for(jobs: int | None, scheduler: str | None = None) -> "Workers":
    """Return where the work goes: `jobs` cores (by default all), or a Dask cluster."""
    from geoml_cli.parallel.workers import Workers

    if jobs is not None:
        check_type(jobs, "--jobs", Integral)
        if (jobs := int(jobs)) < 1:
            raise InputError("experiment.bad_jobs", jobs=jobs)
    if scheduler is not None:
        check_type(scheduler, "--scheduler", str)
    return Workers.of(jobs, scheduler)
