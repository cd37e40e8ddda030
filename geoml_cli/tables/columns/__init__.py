"""A sheet's columns by the config's names, as numbers or as text.

`Headers` finds a file's columns, `FileColumns` reads them, and `Columns` adds the derived ones.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from geoml_cli import formula
from geoml_cli.config.data_schema import Data
from geoml_cli.errors import ConfigKeyError, blaming
from geoml_cli.messages import Message
from geoml_cli.tables.columns.headers import formula_inputs
from geoml_cli.tables.columns.values import CellError, FileColumns
from geoml_cli.tables.read.cells import header_key, same_stem
from geoml_cli.tables.read.numbers import LARGEST
from geoml_cli.tables.read.sheet import Sheet
from geoml_cli.tables.units import split_header, stem_of
from geoml_cli.text import listing, suggestion


class Columns(FileColumns):
    """The file's own and the derived columns. `rows` are positions among the sheet's rows.

    A file other than the main one may give a derived column directly. For such a file,
    `decimal_commas` says whether the main file had them. A formula can use only the formulas above
    it, so the private methods take their number as `before`.
    """

    def __init__(
        self, sheet: Sheet, data: Data, main: bool = True, decimal_commas: bool = False
    ) -> None:
        self.derive = _resolve_constants(data, sheet) if main else data.derive
        self._inputs, self._file_inputs = formula_inputs(self.derive), _file_inputs(self.derive)
        self._raw_keys = {header_key(raw) for names in self._file_inputs.values() for raw in names}
        # With `depth: depth / 1000`, the unit and limits are the result's, not the file's.
        self._replaced = {name for name in self.derive if header_key(name) in self._raw_keys}
        units = {name: unit for name, unit in data.units.items() if name not in self._replaced}
        data = data.model_copy(update={"derive": self.derive, "units": units})
        super().__init__(sheet, data, main, decimal_commas)
        self._derived: dict[str, np.ndarray] = {}
        self._sources = cache(self._find_sources)
        # The position of the column behind each name that was required.
        self.required: dict[str, int] = {}
        if not main:
            self._stated_units = self.by_column_name(sheet.origin.reading.units, data)

    @property
    def used(self) -> set[int]:
        """The positions of the columns that were required."""
        return set(self.required.values())

    def header_units(self) -> dict[str, str]:
        """Return the unit in the header of each required column that has one."""
        given = {name: split_header(self.headers[at])[1] for name, at in self.required.items()}
        return {name: unit for name, unit in given.items() if unit and name not in self.derive}

    def by_column_name(self, units: Mapping[str, str], data: Data) -> dict[str, str]:
        """Return a `units` key under the config's names. It may also use headers and their stems.

        An entry that names no column is an error, since a misspelt one would convert nothing.
        """
        inputs = [name for names in self._file_inputs.values() for name in names]
        names = list(dict.fromkeys([data.target, *data.features, *self.derive, *inputs]))
        unused = [*self.headers, *map(stem_of, self.headers), *data.columns]
        unused += [] if self.is_main else data.units
        named: dict[str, str] = {}
        for key, unit in units.items():
            found = [key] if key in names else self._names_meant_by(key, names)
            if not found and header_key(key) not in map(header_key, unused):
                where, hint = f"{self.origin.key('units')}.{key}", suggestion(key, names)
                raise ConfigKeyError(where, "units.no_column", name=key, hint=hint)
            named |= {name: units.get(name, unit) for name in found or [key]}
        return named

    def _names_meant_by(self, key: str, names: Sequence[str]) -> list[str]:
        if self.find(key) is not None:
            return [name for name in names if self.find(name) == self.find(key)]
        found = [name for name in names if same_stem(key, stem_of(self._training_header(name)))]
        return found if len(found) == 1 else []

    def has(self, name: str) -> bool:
        """Return whether the file holds the column, or all that it is derived from."""
        return all(self.find(source) is not None for source in self.sources(name))

    def require(self, name: str, key: str | None) -> None:
        """Check that a name set by the config `key` can be read from this file."""
        for source in self.sources(name):
            index = self.find(source)
            if index is None:
                raise self._absent(source, name, key)
            self.required[source] = index
            self.refuse_uncalculated(source)

    def require_distinct(self, names: Iterable[str]) -> None:
        """Check that no column serves two inputs, unless one did in the training table."""
        owners: dict[int, str] = {}
        for source in (source for name in names for source in self.sources(name)):
            index = self._index(source)
            owner = owners.setdefault(index, source)
            if self._training_header(owner) != self._training_header(source):
                raise self._error(
                    "tables.shared_column", name=source, other=owner, header=self.headers[index]
                )

    def sources(self, name: str) -> tuple[str, ...]:
        """Return the file's columns behind a name: itself, or those its formula uses."""
        return self._sources(name, len(self.derive))

    def is_derived(self, name: str) -> bool:
        """Return whether the column is computed for this file, as opposed to given by it."""
        return self._is_computed(name, len(self.derive))

    def texts(self, name: str, rows: np.ndarray) -> list[str]:
        """Return a column's cells as they are written."""
        if self.is_derived(name):
            values = self.numbers(name, rows).tolist()
            return [f"{value:.15g}".replace("nan", "") for value in values]
        return self.sheet.columns[self._index(name)][rows].tolist()

    def numbers(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return a column's values, NaN where missing. An unreadable cell is an error."""
        self._derived.clear()
        return self._numbers(name, rows, len(self.derive))

    def inputs(self, features: Sequence[str], rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return the raw values behind the derived features, NaN if the file gives the result."""
        derived = [name for name in features if name in self.derive]
        given = {source for name in derived for source in self.sources(name)}
        names = dict.fromkeys(source for name in derived for source in self._file_inputs[name])
        return {
            name: self._read(name, rows) if name in given else np.full(len(rows), np.nan)
            for name in names
        }

    def cell_error(self, name: str, row: int, code: str, /, **arguments: Any) -> CellError:
        """Return an error about one cell, or about one value of a derived column."""
        if name in self.sources(name):
            return super().cell_error(name, row, code, **arguments)
        line = self.origin.place(self.sheet.lines[row])
        place = Message("tables.in_derived_column", place=line, name=name)
        shown = Message("tables.cell_derived")
        problem = Message(code, cell=shown, section=self.origin.section, **arguments)
        return CellError(place, "", problem)

    def first_gap(self, name: str, row: int) -> str:
        """Return the file's column that leaves a name without a value in this row."""
        if not self.is_derived(name):
            return name
        gaps = (s for s in self.sources(name) if np.isnan(self._read(s, np.array([row]))[0]))
        return next(gaps, name)

    def _is_computed(self, name: str, before: int) -> bool:
        if name not in list(self.derive)[:before]:
            return False
        # A column that bears the name of a formula's input is that input, and never a result.
        if self.is_main or header_key(name) in self._raw_keys or self.find(name) is None:
            return True
        return all(self.find(source) is not None for source in self._formula_sources(name))

    def _find_sources(self, name: str, before: int) -> tuple[str, ...]:
        return self._formula_sources(name) if self._is_computed(name, before) else (name,)

    def _formula_sources(self, name: str) -> tuple[str, ...]:
        place = list(self.derive).index(name)
        sources = (source for used in self._inputs[name] for source in self._sources(used, place))
        return tuple(dict.fromkeys(sources))

    def _read(self, name: str, rows: np.ndarray) -> np.ndarray:
        values = super()._read(name, rows)
        if name not in self._replaced:
            self._check_limits(name, rows, values)
        return values

    def _numbers(self, name: str, rows: np.ndarray, before: int) -> np.ndarray:
        if not self._is_computed(name, before):
            return self._read(name, rows)
        if name not in self._derived:
            self._derived[name] = self._compute(name, rows)
            self._check_limits(name, rows, self._derived[name])
        return self._derived[name]

    def _compute(self, name: str, rows: np.ndarray) -> np.ndarray:
        place = list(self.derive).index(name)
        inputs = {used: self._numbers(used, rows, place) for used in self._inputs[name]}
        values = np.broadcast_to(formula.evaluate(self.derive[name], inputs), rows.shape) + 0.0
        gaps = np.isnan([np.zeros(len(rows)), *inputs.values()]).any(axis=0)
        undefined = ~(np.abs(values) <= LARGEST) & ~gaps
        if undefined.any():
            row = undefined.argmax()
            given = listing(f"{used} = {column[row]:g}" for used, column in inputs.items())
            found = {"expression": self.derive[name], "value": values[row], "inputs": given}
            raise self._error(
                "tables.formula_undefined", self.sheet.lines[rows[row]], name=name, **found
            )
        return values


def _file_inputs(derive: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Return the training file's columns behind each derived column, through any chain."""
    behind: dict[str, tuple[str, ...]] = {}
    for name, inputs in formula_inputs(derive).items():
        sources = [source for used in inputs for source in behind.get(used, (used,))]
        behind[name] = tuple(dict.fromkeys(sources))
    return behind


def _resolve_constants(data: Data, sheet: Sheet) -> dict[str, str]:
    """Return `data.derive` with `pi` as a number, unless the training table has that column."""
    known = {text.lstrip("# ") for parts in sheet.header.parts for text in parts}
    known |= {*data.columns, *({data.target, *data.features} - set(data.derive))}
    resolved: dict[str, str] = {}
    for name, expression in data.derive.items():
        with blaming(f"data.derive.{name}"):
            resolved[name] = formula.with_constants(expression, [*sorted(known), *resolved])
    return resolved


def in_one_spelling(data: Data, positions: Mapping[str, int]) -> dict[str, str]:
    """Return `data.derive` with one name for each column, where it has `depth` and `Depth`.

    `positions` holds the main file's column for each name in use. A feature's spelling wins.
    """
    first: dict[int, str] = {}
    spellings: dict[str, str] = {}
    for name in sorted(positions, key=lambda name: name not in data.features):
        if name in data.derive or name in data.columns:
            continue
        if (other := first.setdefault(positions[name], name)) != name:
            spellings |= dict.fromkeys([name, f"`{name}`"], f"`{other}`")
    return {name: formula.renamed(text, spellings) for name, text in data.derive.items()}
