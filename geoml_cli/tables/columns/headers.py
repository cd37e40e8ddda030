"""Which of a sheet's columns a name in the config means."""

from collections.abc import Mapping, Sequence
from itertools import chain, product
from typing import Any

from geoml_cli import formula
from geoml_cli.config.data_schema import Data
from geoml_cli.errors import ConfigKeyError, InputError, blaming
from geoml_cli.messages import Message
from geoml_cli.tables import units
from geoml_cli.tables.read.cells import Names, header_key, same_stem
from geoml_cli.tables.read.sheet import Sheet
from geoml_cli.text import listing, suggestion


class Headers:
    """Finds columns by name. A file other than the main one may also use the main file's header."""

    def __init__(self, sheet: Sheet, data: Data, main: bool) -> None:
        self.sheet, self.origin, self.is_main = sheet, sheet.origin, main
        self.headers = sheet.header.names
        self._main_headers, self._units = data.columns, data.units
        named = [data.target, *data.features, *data.derive]
        self._config_names = {
            name: header_key(name)
            for name in sorted(wanted_headers(named, data.derive, data.columns))
        }
        self._names = (Names.of(self.headers, header_key), sheet.header.short_names())
        self._positions: dict[str, int | None] = {}

    def find(self, name: str) -> int | None:
        """Return the position of a column that the file itself holds."""
        if name not in self._positions:
            self._positions[name] = self._search(name)
        return self._positions[name]

    def unit_of(self, name: str) -> str | None:
        """Return the unit in which a file's column is used: the config's, or the main file's."""
        if name in self._units:
            return self._units[name] or None
        return units.split_header(self._training_header(name))[1]

    def _index(self, name: str) -> int:
        index = self.find(name)
        if index is None:
            raise self._absent(name, name, None)
        return index

    def _search(self, name: str) -> int | None:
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

    def _training_header(self, name: str) -> str:
        return self._main_headers.get(name, name)

    def _rivals(self, name: str, spelling: str) -> list[str]:
        """Return the names of other columns that differ from a spelling as `H` does from `h`."""
        if self.is_main:
            return []
        key, header = header_key(spelling), self._training_header(name)
        return [
            other
            for other, other_key in self._config_names.items()
            if other_key == key and header not in (other, self._training_header(other))
        ]

    def _in_other_unit(self, name: str, spelling: str) -> list[int]:
        """Return the columns whose header differs from a spelling only by its unit."""
        if not (unit := self.unit_of(name)):
            return []
        bare = units.split_header(spelling, unit)[0]
        others = {header_key(self._training_header(other)) for other in self._config_names}
        others -= {header_key(name), header_key(self._training_header(name))}
        return [
            index
            for index, header in enumerate(self.headers)
            if header_key(header) not in others and self._is_headed(header, bare, unit)
        ]

    def _is_headed(self, header: str, bare: str, unit: str) -> bool:
        # Telling a unit from a subscript may import Pint, which other columns must not cause.
        if not header_key(header).startswith(header_key(bare)):
            return False
        stem, given = units.split_header(header, unit)
        return same_stem(bare, stem) and (
            units.comparable(given, unit) if given else not self.is_main
        )

    def _error(self, code: str, line: int | None = None, **arguments: Any) -> InputError:
        return self.origin.error(Message(code, section=self.origin.section, **arguments), line)

    def _absent(self, source: str, name: str, key: str | None) -> InputError:
        header = self.origin.reading.columns.get(source, source)
        hint = suggestion(header, (text[:80] for text in self.headers if text))
        if rivals := [rival for rival in self._rivals(source, header) if rival in self.headers]:
            hint = Message("tables.column_taken", name=rivals[0])
        layout_key = self.origin.key("delimiter" if len(self.headers) == 1 else "header_lines")
        fix = Message("tables.fix_column", section=self.origin.section, key=layout_key)
        if not self.sheet.header.rows:
            fix = Message("tables.fix_no_header", fix=fix)
        elif header_key(header) in map(header_key, map(units.stem_of, self.headers)):
            fix = Message("tables.fix_unit", name=source, fix=fix)
        code = "tables.no_column" if source == name else "tables.no_input_column"
        problem = Message(code, file=self.origin.name, header=header, name=name, hint=hint, fix=fix)
        if key is None:
            return InputError(problem)
        if header != source:
            return ConfigKeyError(self.origin.key(f"columns.{source}"), problem)
        return ConfigKeyError(key if source == name else f"data.derive.{name}", problem)


def formula_inputs(derive: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the names that each formula uses."""
    inputs = {}
    for name, expression in derive.items():
        with blaming(f"data.derive.{name}"):
            inputs[name] = formula.names_in(expression)
    return inputs


def wanted_headers(
    names: Sequence[str], derive: Mapping[str, str], *mappings: Mapping[str, str]
) -> set[str]:
    """Return every header that the config may mean. They help to find the header's line."""
    inputs = (name for used in formula_inputs(derive).values() for name in used)
    return {*names, *inputs, *(header for mapping in mappings for header in mapping.values())}
