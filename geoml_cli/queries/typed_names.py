"""Finds the column that a typed name stands for, and converts an option's number to its unit."""

import re
from collections.abc import Collection, Mapping
from typing import TypeVar

import numpy as np

from geoml_cli.config.data_schema import Data
from geoml_cli.errors import InputError
from geoml_cli.formula import inputs_of
from geoml_cli.tables import units
from geoml_cli.tables.read.cells import Names, same_stem
from geoml_cli.text import NUMBER, suggestion

Value = TypeVar("Value")


class TypedNames:
    """Matches typed names to features, inputs and derived columns, as a new file's headers are."""

    def __init__(self, data: Data) -> None:
        self.data = data
        inputs = inputs_of(data.derive, [*data.features, *data.derive])
        self.names = list(dict.fromkeys([*data.features, *inputs, *data.derive]))
        self.headers = [data.columns.get(name, name) for name in self.names]

    def find_by_spelling(self, typed: str) -> str | None:
        """Return the column that has this name, or had this header in the training table."""
        found = Names.of(self.names).find(typed) or Names.of(self.headers).find(typed)
        return self.names[found[0]] if len(found) == 1 else None

    def find(self, typed: str) -> str | None:
        """Find a column by spelling, or else by its stem: `ucs (GPa)` finds `ucs` in MPa."""
        # The target `H` is not the feature `h`.
        if typed == self.data.target and typed not in self.names:
            return None
        if name := self.find_by_spelling(typed):
            return name
        found = [
            name
            for name, header in zip(self.names, self.headers, strict=True)
            if any(self._is_in_some_unit(typed, text, name) for text in (name, header))
        ]
        return found[0] if len(found) == 1 else None

    def objective(self, typed: str, varied: Collection[str]) -> str:
        """Return the column that an objective names, or else the formula as it was typed."""
        # Q/t is a quotient, and not Q in tonnes, unless the varied input is typed so as well.
        is_name = typed in varied or not re.search(r"[-+*/^]", typed)
        return (self.find(typed) if is_name else self.find_by_spelling(typed)) or typed

    def require(self, typed: str, allowed: Collection[str], option: str) -> str:
        """Return the column that was typed after an `option`. It must be among the `allowed`."""
        name = self.find(typed)
        if name is None or name not in allowed:
            hint = suggestion(typed, allowed)
            raise InputError("queries.not_an_input", option=option, name=typed, hint=hint)
        return name

    def by_run_name(self, values: Mapping[str, Value], option: str) -> dict[str, Value]:
        """Put an option's values under the run's names, and refuse two spellings of one name."""
        named = {self.find(typed) or typed: value for typed, value in values.items()}
        if len(named) < len(values):
            raise InputError("queries.bad_pairs", option=option)
        return named

    def in_run_unit(self, typed: str, number: float, unit: str | None = None) -> float:
        """Convert a number from its own `unit`, or else from any unit that its name states."""
        own = self._unit_of(self.find(typed))
        as_trained = self.find_by_spelling(typed) is not None
        source = unit or units.unit_to_convert(typed, own, as_trained)
        if not source or not own:
            return number
        name = f"{typed}={number:g} {unit}" if unit else typed
        try:
            return units.convert(np.array([number]), source, own).item()
        except units.OtherDimension:
            raise InputError("queries.other_dimension", name=name, unit=own) from None
        except units.AmbiguousUnit as error:
            found = {"unit": error.unit, "meanings": error.meanings, "target": own}
            raise InputError("units.ambiguous_name", name=name, **found) from None

    def difference_in_run_unit(self, typed: str, size: float) -> float:
        """Convert a difference, which an offset such as that of °F leaves as it is."""
        return abs(self.in_run_unit(typed, size) - self.in_run_unit(typed, 0))

    def held_value(self, typed: str, value: float | str) -> float | str:
        """Return a number, or a text such as `30 ft`, in the run's unit. Other text is kept."""
        name = self.find(typed)
        if name in self.data.categorical:
            return value
        if not isinstance(value, str):
            return self.in_run_unit(typed, value)
        (number, unit), own = units.split_value(value), self._unit_of(name)
        is_convertible = not unit or (own and units.comparable(unit, own))
        if not is_convertible or not re.fullmatch(NUMBER, number.strip()):
            return value
        return self.in_run_unit(typed, float(number), unit)

    def _unit_of(self, name: str | None) -> str | None:
        # With `depth: depth / 1000` the run's unit is the result's, not that of what is typed.
        return None if name in self.data.derive else self.data.units.get(name or "")

    def _is_in_some_unit(self, typed: str, spelling: str, name: str) -> bool:
        if not (own := self._unit_of(name)):
            return False
        stem, unit = units.split_header(typed, own)
        is_named = same_stem(stem, units.split_header(spelling, own)[0])
        return is_named and units.comparable(unit or own, own)
