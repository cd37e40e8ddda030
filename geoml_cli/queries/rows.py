"""Reads the rows that a question is about: a file, a DataFrame, or one case's typed values."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.config.load import with_reading_overrides
from geoml_cli.derived import inputs_of
from geoml_cli.errors import InputError
from geoml_cli.fitting.typical import typical_value
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.runs.read import Run
from geoml_cli.tables import units
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.load import NewRows, load_new_rows, new_rows_from_values
from geoml_cli.tables.new_rows import open_new_file
from geoml_cli.tables.read.cells import Names
from geoml_cli.text import suggestion

Source: TypeAlias = Path | pd.DataFrame | Mapping[str, Any]
NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_UNCERTAIN = re.compile(rf"\s*({NUMBER})\s*(\+-|\+/-|±|\.\.)\s*({NUMBER})\s*")


class Spread(NamedTuple):
    """How far an input may lie from its value: a standard deviation, or half a uniform range."""

    size: float
    uniform: bool = False


def find_name(model: StoredModel, typed: str, names: Iterable[str]) -> str | None:
    """Which of `names` was typed, as itself or as its header in the training table."""
    names = list(names)
    # `H` is not a way to type `h` in a run that has both.
    if typed in model.table.columns and typed not in names:
        return None
    headers = [model.data.columns.get(name, name) for name in names]
    found = Names.of(names).find(typed) or Names.of(headers).find(typed)
    return names[found[0]] if len(found) == 1 else None


def require_name(model: StoredModel, typed: str, names: Collection[str], option: str) -> str:
    if (name := find_name(model, typed, names)) is None:
        hint = suggestion(typed, names)
        raise InputError("queries.not_an_input", option=option, name=typed, hint=hint)
    return name


def typed_units(model: StoredModel, typed: str) -> tuple[str, str] | None:
    """The unit that a typed name such as `ucs (GPa)` states, and the run's, if they differ."""
    name = find_name(model, typed, model.inputs)
    source, target = units.split_header(typed)[1], model.data.units.get(name or "")
    if not source or not target or name in model.data.derive or units.spelt_alike(source, target):
        return None
    return (source, target) if units.comparable(source, target) else None


def in_run_unit(model: StoredModel, typed: str, value: float) -> float:
    """A number that was typed for this name, and so in any unit that the name states."""
    both = typed_units(model, typed)
    return units.convert(np.array([value]), *both).item() if both else value


def _spread_in_run_unit(model: StoredModel, typed: str, size: float) -> float:
    return abs(in_run_unit(model, typed, size) - in_run_unit(model, typed, 0))


def as_typed_value(model: StoredModel, name: str, value: float) -> str:
    """The text that `read_rows` reads as this value, which is in the run's unit."""
    if both := typed_units(model, name):
        value = units.convert(np.array([value]), both[1], both[0]).item()
    return "" if np.isnan(value) else repr(float(value))


def read_rows(
    run: Run,
    model: StoredModel,
    source: Source,
    overrides: Sequence[str] = (),
    features: Sequence[str] = (),
) -> NewRows:
    """Reads `features`, by default those that the model uses, as the training table's were read.

    The other features get a typical value. An uncertain typed value is read as its centre.
    """
    table, features = model.table, list(features or model.used_features)
    data, impute = model.data, model.recipe.accepts_gaps
    if isinstance(source, Mapping):
        centres = {
            typed: _centre_and_spread(model, typed, value)[0]
            for typed, value in source.items()
            if not _is_unused(model, typed)
        }
        rows = new_rows_from_values(data, centres, table.categories, impute=impute, used=features)
        rows = replace(rows, header=list(source), cells=[list(map(str, source.values()))])
    else:
        rows = load_new_rows(
            data,
            _reading(data, source, overrides),
            table.categories,
            impute=impute,
            decimal_commas=run.data["decimal_commas"],
            frame=None if isinstance(source, Path) else source,
            used=features,
        )
    for at, name in enumerate(table.features):
        if name not in features:
            rows.X[:, at] = typical_value(model.cases[:, at], name in table.categories)
    return rows


def open_columns(
    run: Run, model: StoredModel, source: Path | pd.DataFrame, overrides: Sequence[str]
) -> Columns:
    """A table's columns by the run's names, for questions that need others than the features."""
    reading, frame = (
        _reading(model.data, source, overrides),
        None if isinstance(source, Path) else source,
    )
    return open_new_file(model.data, reading, run.data["decimal_commas"], frame)


def spreads_in(model: StoredModel, source: Source, sizes: Mapping[str, Any]) -> dict[str, Spread]:
    """The uncertain inputs by their typed names: of typed values, and the deviations `sizes`."""
    spreads = {}
    for typed, value in source.items() if isinstance(source, Mapping) else ():
        if spread := _centre_and_spread(model, typed, value)[1]:
            spreads[typed] = spread
    for typed, size in sizes.items():
        if not re.fullmatch(NUMBER, str(size).strip()) or not 0 <= float(size) < np.inf:
            raise InputError("queries.bad_spread", name=typed, size=size)
        if typed in spreads:
            raise InputError("queries.two_spreads", name=typed)
        spreads[typed] = Spread(_spread_in_run_unit(model, typed, float(size)))
    return {t: spread for t, spread in spreads.items() if spread.size and not _is_unused(model, t)}


def _reading(data: Data, source: Path | pd.DataFrame, overrides: Sequence[str]) -> Reading:
    path = source if isinstance(source, Path) else ""
    return with_reading_overrides(data.for_other_file(path), overrides)


def _is_unused(model: StoredModel, typed: str) -> bool:
    """Whether it names a column of the run that this model does not depend on."""
    derive = model.data.derive
    known = {*model.table.features, *inputs_of(derive, model.table.features), *derive}
    name = find_name(model, typed, known)
    return name is not None and name not in {*model.used_features, *model.formulas, *model.inputs}


def _centre_and_spread(model: StoredModel, typed: str, value: Any) -> tuple[str, Spread | None]:
    """Reads `80+-15` as normal and `3..5` as uniform. Anything else is left to the table reader."""
    text = "" if value is None else str(value)
    match = _UNCERTAIN.fullmatch(text)
    if not match or find_name(model, typed, model.table.categories):
        return text, None
    first, second = float(match[1]), float(match[3])
    uniform = match[2] == ".."
    centre, size = ((first + second) / 2, (second - first) / 2) if uniform else (first, second)
    if not 0 <= size < np.inf:
        raise InputError("queries.bad_uncertain_value", name=typed, value=text)
    return repr(centre), Spread(_spread_in_run_unit(model, typed, size), uniform)
