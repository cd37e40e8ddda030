"""The numbers in a file's own columns, in the config's units and within its limits."""

from copy import copy
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.messages import Message
from geoml_cli.tables import units
from geoml_cli.tables.columns.headers import Headers
from geoml_cli.tables.read.cells import UNCALCULATED, header_key, mostly_numeric, tidy
from geoml_cli.tables.read.numbers import DecimalMarks, NumberReader, Unreadable, plain_numbers
from geoml_cli.tables.read.sheet import Sheet
from geoml_cli.text import listing

# The ways of reading a number that a note tells of, in the order of the notes.
_NOTED = ("ranges", "bounds", "percent", "strip", "decimal_commas", "thousands_commas")


class CellError(InputError):
    """A cell that cannot be used as it is, with the reading key that would settle it."""

    def __init__(
        self, place: str, cell: str, problem: Message, key: str | None = None, mark: str = ""
    ) -> None:
        super().__init__("text.at", place=place, problem=problem)
        self.place, self.cell, self.problem = place, cell, problem
        # For a key that lists marks, `mark` is the one to add.
        self.key, self.mark = key, mark


class FileColumns(Headers):
    """Reads the columns that a file holds, and keeps notes of how they were read."""

    def __init__(self, sheet: Sheet, data: Data, main: bool, decimal_commas: bool) -> None:
        super().__init__(sheet, data, main)
        self._limits = data.limits
        self._marks = DecimalMarks(sheet, decimal_commas)
        # By position: a column's bare numbers, and its decimal mark.
        self._plain: dict[int, tuple[np.ndarray, str | None]] = {}
        # Dictionaries serve as sets that keep their order.
        self._keys_used: dict[str, dict[str, None]] = {}
        self._unit_notes: dict[Message, None] = {}
        # The `units` of a file other than the main one, by the config's names.
        self._stated_units: dict[str, str] = {}

    def read_as(self, reading: Reading) -> Self:
        """Return the same columns under other keys for ranges, bounds and marks."""
        other = copy(self)
        other.origin = replace(self.origin, reading=reading)
        return other

    def plain(self, index: int) -> np.ndarray:
        """Return a column's bare numbers in all rows, and NaN for any other cell."""
        if index not in self._plain:
            cells = self.sheet.columns[index]
            # Measurements are rounded and so repeat. Each spelling is parsed once.
            codes, spellings = pd.factorize(cells)
            mark = self._marks.of(cells, spellings)
            self._plain[index] = plain_numbers(spellings.tolist(), mark)[codes], mark
        return self._plain[index][0]

    def decimal_mark(self, index: int) -> str | None:
        """Return a column's decimal mark, or None if its cells leave it open."""
        self.plain(index)
        return self._plain[index][1]

    def refuse_uncalculated(self, name: str) -> None:
        """Check that a workbook holds a result for every formula of the column."""
        if self.sheet.grid.delimiter is None:
            rows = np.flatnonzero(self.sheet.columns[self._index(name)] == UNCALCULATED)
            if len(rows):
                raise self.cell_error(name, rows[0], "tables.uncalculated")

    def cell_error(self, name: str, row: int, code: str, /, **arguments: Any) -> CellError:
        """Return an error about one cell. Its template may also use `cell` and `section`."""
        index, line = self._index(name), self.origin.place(self.sheet.lines[row])
        place = Message("tables.in_column", place=line, name=self.headers[index])
        cell = tidy(self.sheet.columns[index][row])
        shown = f"'{cell[:80]}'" if cell else Message("tables.cell_blank")
        problem = Message(code, cell=shown, section=self.origin.section, **arguments)
        return CellError(place, cell, problem)

    def notes(self) -> list[Message]:
        """Return the reading keys that were needed, each with its columns."""
        settings = dict(self.origin.reading) | {"percent": self.percent_reading()}
        return [
            Message(f"tables.read_{key}", setting=settings.get(key), columns=listing(headers))
            for key in _NOTED
            if (headers := self._keys_used.get(key))
        ]

    def unit_notes(self) -> list[Message]:
        """Return notes on the units that were converted so far, and on those that were not."""
        return list(self._unit_notes)

    def has_decimal_commas(self) -> bool:
        """Return whether the comma is the decimal mark, by the key or in a column read so far."""
        return self.origin.reading.decimal == "," or "decimal_commas" in self._keys_used

    def percent_reading(self) -> str | None:
        """Return how percentages are read: by the key, or else as a workbook stores them."""
        return self.origin.reading.percent or ("fraction" if "percent" in self._keys_used else None)

    def _read(self, name: str, rows: np.ndarray) -> np.ndarray:
        index = self._index(name)
        values = self.plain(index)[rows]
        cells, mark = self.sheet.columns[index], self._plain[index][1]
        reader = NumberReader(self.origin.reading, mark)
        read = cache(reader.read)
        # The positions of the cells that state their own unit, for each such unit.
        by_unit: dict[str, list[int]] = {}
        split = cache(partial(self._without_unit, name))
        for position in np.flatnonzero(np.isnan(values)).tolist():
            number, unit = split(cells[rows[position]])
            if unit:
                by_unit.setdefault(unit, []).append(position)
            try:
                values[position] = read(number)
            except Unreadable as error:
                raise self._unreadable(name, rows[position], error) from None
        if gaps := self.origin.reading.gap_marks:
            values[np.isin(values, plain_numbers(gaps, "."))] = np.nan
        commas = ["decimal_commas"] if mark == "," else []
        for key in [*reader.keys_used, *commas]:
            self._keys_used.setdefault(key, {})[self.headers[index]] = None
        self._scale_percentages(name, rows, values)
        in_column_unit = np.delete(np.arange(len(rows)), list(chain(*by_unit.values())))
        if len(in_column_unit) and (source := self._unit_in_file(name)):
            values[in_column_unit] = self._converted(name, values[in_column_unit], source)
        for unit, positions in by_unit.items():
            values[positions] = self._converted(name, values[positions], unit, rows[positions[0]])
        return values

    def _without_unit(self, name: str, cell: str) -> tuple[str, str | None]:
        """Take the unit from a cell such as `30 ft`, if the column has one to convert it to."""
        number, unit = units.split_value(cell)
        target = self.unit_of(name)
        if not unit or not target or not units.comparable(unit, target):
            return cell, None
        is_mere_mark = unit in self.origin.reading.strip and units.overrules(target, unit)
        return (cell, None) if is_mere_mark else (number, unit)

    def _scale_percentages(self, name: str, rows: np.ndarray, values: np.ndarray) -> None:
        """Apply `percent`, in place, to cells that a workbook stores as 0.45 and shows as 45%."""
        if not (lines := self.sheet.grid.percent_lines.get(self._index(name))):
            return
        shown = np.isin(np.take(self.sheet.lines, rows), lines) & ~np.isnan(values)
        if not shown.any():
            return
        way = self.origin.reading.percent
        if way is None and not self.is_main:
            first = shown.argmax()
            raise self.cell_error(name, rows[first], "tables.shown_percent", shown=values[first])
        if way == "number":
            values[shown] = np.round(values[shown] * 100, 12)
        self._keys_used.setdefault("percent", {})[self.headers[self._index(name)]] = None

    def _unit_in_file(self, name: str) -> str | None:
        """Return the unit from which a column must be converted, and note any doubt of it."""
        header, trained = self.headers[self._index(name)], self._training_header(name)
        target = self.unit_of(name)
        about: dict[str, Any] = {"header": header, "target": target}
        if (stated := self._stated_units.get(name)) is not None:
            if stated and not target:
                raise ConfigKeyError(self.origin.key("units"), "units.no_target", name=name)
            if stated and target and not units.comparable(stated, target):
                key = self.origin.key("units")
                raise ConfigKeyError(key, "units.unknown", source=stated, target=target)
            return stated
        if not target:
            return None
        given, in_training = (units.split_header(text, target)[1] for text in (header, trained))
        is_as_trained = header_key(header) == header_key(trained)
        if not given:
            if (label := units.bracketed(header)) and not is_as_trained:
                self._unit_notes[Message("units.not_compared", source=label, **about)] = None
            elif in_training and self.sheet.lines[0]:
                self._unit_notes[Message("units.assumed", **about)] = None
        elif not units.comparable(given, target):
            self._unit_notes[Message("units.not_compared", source=given, **about)] = None
        elif source := units.unit_to_convert(header, target, is_as_trained):
            return source
        elif not units.spelt_alike(given, target):
            self._unit_notes[Message("units.overruled", source=given, **about)] = None
        return None

    def _converted(
        self, name: str, values: np.ndarray, source: str, row: int | None = None
    ) -> np.ndarray:
        """Convert to the column's unit from the file's, or from that of the cell in `row`."""
        header, target = self.headers[self._index(name)], self.unit_of(name) or source
        if units.spelt_alike(source, target):
            return values
        about: dict[str, Any] = {"header": header, "source": source, "target": target}
        try:
            about["factor"] = units.factor_text(source, target)
        except units.AmbiguousUnit as error:
            code = "units.ambiguous" if row is None else "units.ambiguous_cell"
            code = code if error.unit == source else "units.ambiguous_target"
            raise self._error(code, name=name, meanings=error.meanings, **about) from None
        except units.OtherDimension:
            if row is not None:
                raise self.cell_error(name, row, "units.cell_other_dimension", **about) from None
            code = "units.main_other_dimension" if self.is_main else "units.other_dimension"
            raise self._error(code, name=name, **about) from None
        code = "units.converted" if row is None else "units.cells_converted"
        self._unit_notes[Message(code, **about)] = None
        return units.convert(values, source, target)

    def _check_limits(self, name: str, rows: np.ndarray, values: np.ndarray) -> None:
        low, high = self._limits.get(name, (None, None))
        ends = (("units.below_limit", low, np.less), ("units.above_limit", high, np.greater))
        for code, limit, is_beyond in ends:
            if limit is not None and len(beyond := np.flatnonzero(is_beyond(values, limit))):
                found = {"name": name, "value": values[beyond[0]], "limit": limit}
                raise self.cell_error(name, rows[beyond[0]], code, **found)

    def _unreadable(self, name: str, row: int, error: Unreadable) -> CellError:
        found = self.cell_error(name, row, error.code, **error.arguments)
        unit = units.split_value(found.cell)[1] if error.key == "strip" else None
        if unit and not self.unit_of(name):
            return self.cell_error(name, row, "units.in_cell", column=name, unit=unit)
        problem, cells = found.problem, self.sheet.columns[self._index(name)]
        if error.key in ("missing", "strip") and not mostly_numeric(cells):
            problem = Message("tables.or_categorical", problem=problem, name=name)
            return CellError(found.place, found.cell, problem)
        if error.key == "missing" and self.sheet.lines[row]:
            line, section = self.sheet.lines[row], self.origin.section
            problem = Message("tables.or_skip_line", problem=problem, section=section, line=line)
        mark = error.arguments.get("mark", "")
        return CellError(found.place, found.cell, problem, error.key, mark)
