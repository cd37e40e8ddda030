"""A sheet's columns by the config's names, as numbers or as text."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from geoml_cli import formula
from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.tables.cells import Names, match_key, mostly_numeric, tidy
from geoml_cli.tables.decimal_mark import DecimalMarks
from geoml_cli.tables.numbers import LARGEST, NumberReader, Unreadable, plain_numbers
from geoml_cli.tables.sheet import Sheet
from geoml_cli.text import listing, suggestion


class CellError(InputError):
    """A cell that cannot be used as it is, with the reading key that would settle it."""

    def __init__(self, place: str, cell: str, problem: str, key: str | None = None) -> None:
        super().__init__("text.at", place=place, problem=problem)
        self.place, self.cell, self.problem, self.key = place, cell, problem, key


def formula_inputs(derive: Mapping[str, str]) -> dict[str, list[str]]:
    inputs = {}
    for name, expression in derive.items():
        try:
            inputs[name] = formula.names_in(expression)
        except InputError as error:
            raise ConfigKeyError(f"data.derive.{name}", str(error)) from error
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
            raise ConfigKeyError(f"data.derive.{name}", str(error)) from error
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

    A file other than the `main` one may use a column's name or either header, and give a derived
    column directly. `decimal_commas` says that the main file had them.
    """

    def __init__(
        self, sheet: Sheet, data: Data, *, main: bool = False, decimal_commas: bool = False
    ) -> None:
        self.sheet, self.origin = sheet, sheet.origin
        self.headers = sheet.header.names
        self.derive = resolve_constants(data, sheet) if main else data.derive
        self._inputs, self._file_inputs = formula_inputs(self.derive), file_inputs(self.derive)
        self._raw_keys = {match_key(raw) for names in self._file_inputs.values() for raw in names}
        self._main, self._main_headers = main, data.columns
        self._alike: dict[str, set[str]] = {}
        named = [data.target, *data.features, *self.derive]
        for name in wanted_headers(named, self.derive, data.columns):
            self._alike.setdefault(match_key(name), set()).add(name)
        self._names = (Names.of(self.headers), sheet.header.short_names())
        self._marks = DecimalMarks(sheet, decimal_commas)
        self._plain: dict[int, tuple[np.ndarray, str | None]] = {}
        self._derived: dict[str, np.ndarray] = {}
        self._sources = cache(self._find_sources)
        self._keys_used: dict[str, dict[str, None]] = {}
        self.used: set[int] = set()

    def read_as(self, reading: Reading) -> "Columns":
        """The same columns under other keys for ranges, bounds and marks."""
        other = copy(self)
        other.origin = replace(self.origin, reading=reading)
        return other

    def find(self, name: str) -> int | None:
        """The position of a column that the file itself holds."""
        own = self.origin.reading.columns
        spellings = [own[name]] if name in own else []
        if not self._main or not spellings:
            # The main file's header comes first, as another column may bear the config's name.
            spellings += [self._main_header(name), name]
        for spelling, names in product(spellings, self._names):
            found = names.find(spelling, self._rivals(name, spelling))
            if len(found) > 1:
                both = listing(f"{index + 1} ('{self.headers[index]}')" for index in found)
                raise self.origin.error(
                    f"'{name}' matches columns {both}. Spell the one you mean exactly in "
                    f"`{self.origin.key('columns')}`, or give them different headers."
                )
            if found:
                return found[0]
        return None

    def has(self, name: str) -> bool:
        return all(self.find(source) is not None for source in self.sources(name))

    def require(self, name: str, key: str | None) -> None:
        """Checks that a name set by the config `key` can be read from this file."""
        for source in self.sources(name):
            index = self.find(source)
            if index is None:
                raise self._absent(source, name, key)
            self.used.add(index)

    def require_distinct(self, names: Iterable[str]) -> None:
        """Checks that no column serves two inputs, unless `data.columns` gave it both names."""
        owners: dict[int, str] = {}
        for source in (source for name in names for source in self.sources(name)):
            index = self._index(source)
            owner = owners.setdefault(index, source)
            if self._main_header(owner) != self._main_header(source):
                raise self.origin.error(
                    f"'{source}' and '{owner}' are the same column, '{self.headers[index]}'. "
                    "Give each a column of its own, headed exactly so."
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
        cells = list(self.sheet.columns[self._index(name)])
        return [cells[row] for row in rows.tolist()]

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
            mark = self._marks.of(cells)
            self._plain[index] = plain_numbers(cells.joined(), mark), mark
        return self._plain[index][0]

    def cell_error(self, name: str, row: int, problem: str, key: str | None = None) -> CellError:
        """An error about one cell; `problem` follows its value."""
        place = self.origin.place(self.sheet.lines[row])
        if self.is_derived(name) and name not in self.sources(name):
            return CellError(f"{place}, derived column '{name}'", "", f"the value {problem}", key)
        index = self._index(name)
        cell = tidy(self.sheet.columns[index][row])
        shown = f"'{cell[:80]}'" if cell else "the blank cell"
        return CellError(
            f"{place}, column '{self.headers[index]}'", cell, f"{shown} {problem}", key
        )

    def first_gap(self, name: str, row: int) -> str:
        """The file's column that leaves a name without a value in this row."""
        if not self.is_derived(name):
            return name
        gaps = (s for s in self.sources(name) if np.isnan(self._read(s, np.array([row]))[0]))
        return next(gaps, name)

    def notes(self) -> list[str]:
        reading = self.origin.reading
        said = {
            "ranges": f"Ranges read as their {reading.ranges}",
            "bounds": f"Bounds such as <5 read as {reading.bounds}",
            "percent": f"Percentages read as a {reading.percent}",
            "strip": f"Marks beside numbers ({listing(reading.strip)}) ignored",
            "decimal commas": "Commas read as decimal marks",
            "thousands commas": "Commas read as thousands separators",
        }
        used = self._keys_used
        return [f"{said[key]} in {listing(used[key])}." for key in said if key in used]

    def has_decimal_commas(self) -> bool:
        """Whether the comma is the decimal mark, by the key or in a column read so far."""
        return self.origin.reading.decimal == "," or "decimal commas" in self._keys_used

    def _main_header(self, name: str) -> str:
        return self._main_headers.get(name, name)

    def _rivals(self, name: str, spelling: str) -> Collection[str]:
        """The config's other names that differ from a spelling only as `H` does from `h`."""
        return self._alike.get(match_key(spelling), set()) - {name, self._main_header(name)}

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
        if self._main or match_key(name) in self._raw_keys or self.find(name) is None:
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
        return self._derived[name]

    def _compute(self, name: str, rows: np.ndarray) -> np.ndarray:
        place = list(self.derive).index(name)
        inputs = {used: self._numbers(used, rows, place) for used in self._inputs[name]}
        values = np.broadcast_to(formula.evaluate(self.derive[name], inputs), rows.shape) + 0.0
        gaps = np.isnan([np.zeros(len(rows)), *inputs.values()]).any(axis=0)
        for row in np.flatnonzero(~(np.abs(values) <= LARGEST) & ~gaps)[:1]:
            given = listing(f"{used} = {column[row]:g}" for used, column in inputs.items())
            raise self.origin.error(
                f"`data.derive.{name}` ({self.derive[name]}) gives {values[row]:g} from {given}. "
                f"Correct the formula, or drop the row with `{self.origin.key('skip_lines')}`.",
                self.sheet.lines[rows[row]],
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
        values[np.isin(values, plain_numbers("\0".join(self.origin.reading.missing), "."))] = np.nan
        commas = ["decimal commas"] if mark == "," else []
        for key in [*reader.keys_used, *commas]:
            self._keys_used.setdefault(key, {})[self.headers[index]] = None
        return values

    def _unreadable(self, name: str, row: int, error: Unreadable) -> CellError:
        problem, key = str(error), error.key
        if key in ("missing", "strip") and not mostly_numeric(
            self.sheet.columns[self._index(name)]
        ):
            problem += f" If the column holds categories, list '{name}' in `data.categorical`."
        elif key == "missing" and self.sheet.lines[row]:
            skip = f"{self.origin.key('skip_lines')}: [{self.sheet.lines[row]}]"
            problem += f" If the row is not data, set `{skip}`."
        return self.cell_error(name, row, problem, key)

    def _absent(self, source: str, name: str, key: str | None) -> InputError:
        header = self.origin.reading.columns.get(source, source)
        purpose = f", which '{name}' is derived from" if source != name else ""
        cut = "delimiter" if len(self.headers) == 1 else "header_lines"
        hint = suggestion(header, (text[:80] for text in self.headers if text))
        if rivals := [rival for rival in self._rivals(source, header) if rival in self.headers]:
            hint = f"The config uses '{rivals[0]}' too, and one column cannot serve both names."
        problem = (
            f"{self.origin.name} has no column '{header}'{purpose}. {hint} "
            f"`{self.origin.key('columns')}` maps a name to another header; "
            f"if these are not the headers, set `{self.origin.key(cut)}`."
        )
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
