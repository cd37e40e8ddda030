"""A sheet's columns by the config's names, as numbers or as text."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli import formula
from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.messages import Message
from geoml_cli.tables import units
from geoml_cli.tables.read.cells import UNCALCULATED, Names, header_key, mostly_numeric, tidy
from geoml_cli.tables.read.decimal_mark import DecimalMarks
from geoml_cli.tables.read.numbers import LARGEST, NumberReader, Unreadable, plain_numbers
from geoml_cli.tables.read.sheet import Sheet
from geoml_cli.text import listing, suggestion


class CellError(InputError):
    """A cell that cannot be used as it is, with the reading key that would settle it."""

    def __init__(
        self, place: str, cell: str, problem: Message, key: str | None = None, mark: str = ""
    ) -> None:
        super().__init__("text.at", place=place, problem=problem)
        self.place, self.cell, self.problem = place, cell, problem
        # For a key that lists marks, `mark` is the one to add.
        self.key, self.mark = key, mark


def formula_inputs(derive: Mapping[str, str]) -> dict[str, list[str]]:
    inputs = {}
    for name, expression in derive.items():
        try:
            inputs[name] = formula.names_in(expression)
        except InputError as error:
            raise ConfigKeyError(f"data.derive.{name}", error.message) from error
    return inputs


def resolve_constants(data: Data, sheet: Sheet) -> dict[str, str]:
    """`data.derive` with its constants written out, as the training table's columns settle it."""
    known = {text.lstrip("# ") for parts in sheet.header.parts for text in parts}
    known |= {*data.columns, *({data.target, *data.features} - set(data.derive))}
    resolved: dict[str, str] = {}
    for name, expression in data.derive.items():
        try:
            resolved[name] = formula.with_constants(expression, [*sorted(known), *resolved])
        except InputError as error:
            raise ConfigKeyError(f"data.derive.{name}", error.message) from error
    return resolved


def file_inputs(derive: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """For each derived column, the training file's columns behind it, through any chain."""
    behind: dict[str, tuple[str, ...]] = {}
    for name, inputs in formula_inputs(derive).items():
        sources = [source for used in inputs for source in behind.get(used, (used,))]
        behind[name] = tuple(dict.fromkeys(sources))
    return behind


class Columns:
    """Finds columns through `columns` and `derive`. `rows` are positions among the sheet's rows.

    Any file but the main one comes with whether that had `decimal_commas`. It may use a column's
    name or the main file's header, and give a derived column directly.
    """

    def __init__(
        self, sheet: Sheet, data: Data, main: bool = True, decimal_commas: bool = False
    ) -> None:
        self.sheet, self.origin = sheet, sheet.origin
        self.headers = sheet.header.names
        self.derive = resolve_constants(data, sheet) if main else data.derive
        self._inputs, self._file_inputs = formula_inputs(self.derive), file_inputs(self.derive)
        self._raw_keys = {header_key(raw) for names in self._file_inputs.values() for raw in names}
        self.is_main, self._main_headers = main, data.columns
        named = [data.target, *data.features, *self.derive]
        self._config_names = {
            name: header_key(name)
            for name in sorted(wanted_headers(named, self.derive, data.columns))
        }
        self._names = (Names.of(self.headers, header_key), sheet.header.short_names())
        self._split_headers = [units.split_header(header) for header in self.headers]
        # With `depth: depth / 1000`, the unit and limits are the result's, not the file's.
        replaced = {name for name in self.derive if header_key(name) in self._raw_keys}
        self._units = {name: unit for name, unit in data.units.items() if name not in replaced}
        self._limits, self._replaced = data.limits, replaced
        self._unit_notes: dict[Message, None] = {}
        self._marks = DecimalMarks(sheet, decimal_commas)
        self._plain: dict[int, tuple[np.ndarray, str | None]] = {}
        self._derived: dict[str, np.ndarray] = {}
        self._sources = cache(self._find_sources)
        self._keys_used: dict[str, dict[str, None]] = {}
        # The position of the column behind each name that was required.
        self.required: dict[str, int] = {}

    @property
    def used(self) -> set[int]:
        return set(self.required.values())

    def read_as(self, reading: Reading) -> "Columns":
        """The same columns under other keys for ranges, bounds and marks."""
        other = copy(self)
        other.origin = replace(self.origin, reading=reading)
        return other

    def find(self, name: str) -> int | None:
        """The position of a column that the file itself holds."""
        own = self.origin.reading.columns
        spellings = [own[name]] if name in own else []
        if not self.is_main or not spellings:
            # The main file's header comes first, as another column may bear the config's name.
            spellings += [self._main_headers.get(name, name), name]
        matches = chain(
            (
                names.find(spelling, self._rivals(name, spelling))
                for spelling, names in product(spellings, self._names)
            ),
            (self._in_other_unit(name, spelling) for spelling in spellings),
        )
        found = next(filter(None, matches), [])
        if len(found) > 1:
            both = listing(f"{index + 1} ('{self.headers[index]}')" for index in found)
            raise self._error("tables.ambiguous_column", name=name, columns=both)
        return found[0] if found else None

    def unit_of(self, name: str) -> str | None:
        """The unit in which a file's column is used: the config's, or the main file's."""
        return self._units.get(name) or units.split_header(self._training_header(name))[1]

    def header_units(self) -> dict[str, str]:
        """The unit in the header of each required column that has one."""
        given = {name: self._split_headers[index][1] for name, index in self.required.items()}
        return {name: unit for name, unit in given.items() if unit and name not in self.derive}

    def has(self, name: str) -> bool:
        return all(self.find(source) is not None for source in self.sources(name))

    def require(self, name: str, key: str | None) -> None:
        """Checks that a name set by the config `key` can be read from this file."""
        for source in self.sources(name):
            index = self.find(source)
            if index is None:
                raise self._absent(source, name, key)
            self.required[source] = index
            self.refuse_uncalculated(source)

    def refuse_uncalculated(self, name: str) -> None:
        if self.sheet.delimiter is None:
            rows = np.flatnonzero(self.sheet.columns[self._index(name)] == UNCALCULATED)
            if len(rows):
                raise self.cell_error(name, rows[0], "tables.uncalculated")

    def require_distinct(self, names: Iterable[str]) -> None:
        """Checks that no column serves two inputs, unless one did in the training table."""
        owners: dict[int, str] = {}
        for source in (source for name in names for source in self.sources(name)):
            index = self._index(source)
            owner = owners.setdefault(index, source)
            if self._training_header(owner) != self._training_header(source):
                raise self._error(
                    "tables.shared_column", name=source, other=owner, header=self.headers[index]
                )

    def sources(self, name: str) -> tuple[str, ...]:
        """The file's columns behind a name: itself, or those its formula uses."""
        return self._sources(name, len(self.derive))

    def is_derived(self, name: str) -> bool:
        return self._is_computed(name, len(self.derive))

    def texts(self, name: str, rows: np.ndarray) -> list[str]:
        if self.is_derived(name):
            values = self.numbers(name, rows).tolist()
            return [f"{value:.15g}".replace("nan", "") for value in values]
        return self.sheet.columns[self._index(name)][rows].tolist()

    def numbers(self, name: str, rows: np.ndarray) -> np.ndarray:
        """A column's values, NaN where missing. An unreadable cell is an error."""
        self._derived.clear()
        return self._numbers(name, rows, len(self.derive))

    def inputs(self, features: Sequence[str], rows: np.ndarray) -> dict[str, np.ndarray]:
        """The raw values behind the derived features; NaN where this file gives the result."""
        derived = [name for name in features if name in self.derive]
        given = {source for name in derived for source in self.sources(name)}
        names = dict.fromkeys(source for name in derived for source in self._file_inputs[name])
        return {
            name: self._read(name, rows) if name in given else np.full(len(rows), np.nan)
            for name in names
        }

    def plain(self, index: int) -> np.ndarray:
        """A column's bare numbers in all rows, NaN for any other cell."""
        if index not in self._plain:
            cells = self.sheet.columns[index]
            # Measurements are rounded and so repeat. Each spelling is parsed once.
            codes, spellings = pd.factorize(cells)
            mark = self._marks.of(cells, spellings)
            self._plain[index] = plain_numbers(spellings.tolist(), mark)[codes], mark
        return self._plain[index][0]

    def cell_error(self, name: str, row: int, code: str, /, **arguments: Any) -> CellError:
        """An error about one cell. Its template may also use `cell` and `section`."""
        place = self.origin.place(self.sheet.lines[row])
        shown: str
        if self.is_derived(name) and name not in self.sources(name):
            place = Message("tables.in_derived_column", place=place, name=name)
            cell, shown = "", Message("tables.cell_derived")
        else:
            index = self._index(name)
            place = Message("tables.in_column", place=place, name=self.headers[index])
            cell = tidy(self.sheet.columns[index][row])
            shown = f"'{cell[:80]}'" if cell else Message("tables.cell_blank")
        problem = Message(code, cell=shown, section=self.origin.section, **arguments)
        return CellError(place, cell, problem)

    def first_gap(self, name: str, row: int) -> str:
        """The file's column that leaves a name without a value in this row."""
        if not self.is_derived(name):
            return name
        gaps = (s for s in self.sources(name) if np.isnan(self._read(s, np.array([row]))[0]))
        return next(gaps, name)

    def notes(self) -> list[Message]:
        """The reading keys that were needed, each with its columns."""
        settings = self.origin.reading.model_dump()
        return [
            Message(f"tables.read_{key}", setting=settings.get(key), columns=listing(headers))
            for key in (
                "ranges",
                "bounds",
                "percent",
                "strip",
                "decimal_commas",
                "thousands_commas",
            )
            if (headers := self._keys_used.get(key))
        ]

    def unit_notes(self) -> list[Message]:
        """What was converted so far, and what was not."""
        return list(self._unit_notes)

    def has_decimal_commas(self) -> bool:
        """Whether the comma is the decimal mark, by the key or in a column read so far."""
        return self.origin.reading.decimal == "," or "decimal_commas" in self._keys_used

    def _error(self, code: str, line: int | None = None, **arguments: Any) -> InputError:
        return self.origin.error(Message(code, section=self.origin.section, **arguments), line)

    def _training_header(self, name: str) -> str:
        return self._main_headers.get(name, name)

    def _rivals(self, name: str, spelling: str) -> list[str]:
        """Names that differ from a spelling as `H` does from `h`, and mean another column."""
        if self.is_main:
            return []
        key, header = header_key(spelling), self._training_header(name)
        return [
            other
            for other, other_key in self._config_names.items()
            if other_key == key and header not in (other, self._training_header(other))
        ]

    def _in_other_unit(self, name: str, spelling: str) -> list[int]:
        """The columns whose header differs from a spelling only by its unit."""
        if not (unit := self.unit_of(name)):
            return []
        bare = units.split_header(spelling)[0]
        # Short symbols differ by their case: `D (m)` is not `d (mm)`.
        key = header_key if len(bare) > 2 else str
        others = {header_key(self._training_header(other)) for other in self._config_names}
        others -= {header_key(name), header_key(self._training_header(name))}
        return [
            index
            for index, (stem, given) in enumerate(self._split_headers)
            if key(stem) == key(bare)
            and header_key(self.headers[index]) not in others
            and (units.comparable(given, unit) if given else not self.is_main)
        ]

    def _index(self, name: str) -> int:
        index = self.find(name)
        if index is None:
            raise self._absent(name, name, None)
        return index

    def _is_computed(self, name: str, before: int) -> bool:
        """A formula sees only the formulas above it, so `depth: depth / 1000` reads the file."""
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

    def _read(self, name: str, rows: np.ndarray) -> np.ndarray:
        index = self._index(name)
        values = self.plain(index)[rows]
        cells, mark = self.sheet.columns[index], self._plain[index][1]
        reader = NumberReader(self.origin, mark)
        read = cache(reader.read)
        for position in np.flatnonzero(np.isnan(values)).tolist():
            try:
                values[position] = read(cells[rows[position]])
            except Unreadable as error:
                raise self._unreadable(name, rows[position], error) from None
        gaps = [*self.origin.reading.missing, *self.origin.reading.missing_numbers]
        values[np.isin(values, plain_numbers(gaps, "."))] = np.nan
        commas = ["decimal_commas"] if mark == "," else []
        for key in [*reader.keys_used, *commas]:
            self._keys_used.setdefault(key, {})[self.headers[index]] = None
        values = self._converted(name, index, values)
        if name not in self._replaced:
            self._check_limits(name, rows, values)
        return values

    def _converted(self, name: str, index: int, values: np.ndarray) -> np.ndarray:
        stated = None if self.is_main else self.origin.reading.units.get(name)
        source, target = stated or self._split_headers[index][1], self.unit_of(name)
        about: dict[str, Any] = {"header": self.headers[index], "source": source, "target": target}
        if not target:
            if stated:
                raise ConfigKeyError(self.origin.key("units"), "units.no_target", name=name)
        elif not source:
            if units.split_header(self._training_header(name))[1] and self.sheet.lines[0]:
                self._unit_notes[Message("units.assumed", **about)] = None
        elif not units.comparable(source, target):
            if stated:
                raise ConfigKeyError(self.origin.key("units"), "units.unknown", **about)
            self._unit_notes[Message("units.not_compared", **about)] = None
        elif not units.spelt_alike(source, target):
            try:
                values = units.convert(values, source, target)
            except units.OtherDimension:
                code = "units.main_other_dimension" if self.is_main else "units.other_dimension"
                raise self._error(code, name=name, **about) from None
            self._unit_notes[Message("units.converted", **about)] = None
        return values

    def _check_limits(self, name: str, rows: np.ndarray, values: np.ndarray) -> None:
        low, high = self._limits.get(name, (None, None))
        ends = (("units.below_limit", low, np.less), ("units.above_limit", high, np.greater))
        for code, limit, is_beyond in ends:
            if limit is not None and len(beyond := np.flatnonzero(is_beyond(values, limit))):
                found = {"name": name, "value": values[beyond[0]], "limit": limit}
                raise self.cell_error(name, rows[beyond[0]], code, **found)

    def _unreadable(self, name: str, row: int, error: Unreadable) -> CellError:
        found = self.cell_error(name, row, error.code, **error.arguments)
        problem, cells = found.problem, self.sheet.columns[self._index(name)]
        if error.key in ("missing", "strip") and not mostly_numeric(cells):
            problem = Message("tables.or_categorical", problem=problem, name=name)
            return CellError(found.place, found.cell, problem)
        if error.key == "missing" and self.sheet.lines[row]:
            line, section = self.sheet.lines[row], self.origin.section
            problem = Message("tables.or_skip_line", problem=problem, section=section, line=line)
        return CellError(
            found.place, found.cell, problem, error.key, error.arguments.get("mark", "")
        )

    def _absent(self, source: str, name: str, key: str | None) -> InputError:
        header = self.origin.reading.columns.get(source, source)
        hint = suggestion(header, (text[:80] for text in self.headers if text))
        if rivals := [rival for rival in self._rivals(source, header) if rival in self.headers]:
            hint = Message("tables.column_taken", name=rivals[0])
        layout_key = self.origin.key("delimiter" if len(self.headers) == 1 else "header_lines")
        fix = Message("tables.fix_column", section=self.origin.section, key=layout_key)
        if not self.sheet.header.rows:
            fix = Message("tables.fix_no_header", fix=fix)
        elif header_key(header) in (header_key(stem) for stem, _ in self._split_headers):
            fix = Message("tables.fix_unit", name=source, fix=fix)
        code = "tables.no_column" if source == name else "tables.no_input_column"
        problem = Message(code, file=self.origin.name, header=header, name=name, hint=hint, fix=fix)
        if key is None:
            return InputError(problem)
        if header != source:
            return ConfigKeyError(self.origin.key(f"columns.{source}"), problem)
        return ConfigKeyError(key if source == name else f"data.derive.{name}", problem)


def wanted_headers(
    names: Sequence[str], derive: Mapping[str, str], *mappings: Mapping[str, str]
) -> set[str]:
    """Every header that the config may mean, which is how the header's line is recognised."""
    inputs = (name for used in formula_inputs(derive).values() for name in used)
    return {*names, *inputs, *(header for mapping in mappings for header in mapping.values())}
