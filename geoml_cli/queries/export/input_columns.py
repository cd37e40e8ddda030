"""Turns a workbook's typed cells into features, with the same steps and checks as `Inputs`."""

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.queries.export.spreadsheet import Calculator, call, cell_formula
from geoml_cli.queries.links import Link
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.tables.read.cells import NOT_AVAILABLE, match_key

# A spreadsheet cannot normalise text, so the usual other spellings are replaced one by one.
_SPACES = dict.fromkeys(" \u00a0\u3000\u200b", "")
_NUMERALS = {numeral: match_key(numeral) for numeral in "ⅰⅱⅲⅳⅴⅵ"}


class InputColumns:
    """Adds the working for the `typed` cells to a sheet.

    `values` has the cell of every input and computed column, which holds a number unless there is a
    gap. The lists hold conditions under which a row gets no answer.
    """

    def __init__(self, model: StoredModel, sheet: Calculator, typed: dict[str, str]) -> None:
        self.model, self.sheet, self.links = model, sheet, model.links.among(typed)
        # The range of cells that lists each category's labels.
        self.labels: dict[str, str] = {}
        self.incomplete: list[str] = []
        self.undefined: list[str] = []
        self.contradicted: list[str] = []
        self.values: dict[str, str] = {}
        # For each column that may rest on a filled blank, the condition that it does.
        self.filled: dict[str, str] = {}
        for name, link in self.links.steps([], typed):
            given = self._read(name, typed[name]) if name in typed else ""
            if link and name == link.column:
                self.values[name] = self._index(link, given)
                continue
            self.values[name] = self._input(name, given)
            if link:
                # A formula gives this link's column already, so the link can only be checked.
                self.contradicted.append(self._differs(link, self._computed(link)))

    def _read(self, name: str, cell: str) -> str:
        """Return the cell of a number or a category's index. Text for a number gets no answer."""
        text = f"LOWER(ASC({cell}))"
        for old, new in (_SPACES | _NUMERALS).items():
            text = f'SUBSTITUTE({text},"{old}","{new}")'
        text = self.sheet.step(f"{name}_text", text)
        absent = call("OR", [f'{text}="{mark}"' for mark in sorted(NOT_AVAILABLE)])
        if name not in self.model.table.categories:
            # VALUE also reads 3-5 as a date, so the number must spell the text again.
            plain = f'IFERROR(IF(VALUE({text})&""={text},VALUE({text}),"?"),"?")'
            number = f'IF(ISNUMBER({cell}),{cell},IF({absent},"",{plain}))'
            number = self.sheet.step(f"{name}_number", number)
            self.incomplete.append(f'{number}="?"')
            return number
        levels = self.model.table.categories[name]
        self.labels[name] = self.sheet.constant_range(name, levels)
        label = Message("constants.matched", name=name)
        keys = self.sheet.constant_range(label, map(match_key, levels))
        # As in `match_key`, 01 and 1.0 are 1. Unlike MATCH, EXACT takes no * or ? for a wildcard.
        whole = f'IFERROR(IF(VALUE({text})=INT(VALUE({text})),VALUE({text})&"",{text}),{text})'
        same = f"(EXACT({text},{keys})+EXACT({whole},{keys})>0)"
        place = f"ROW({keys})-ROW({keys.partition(':')[0]})+1"
        # A new category gets -1.
        code = f'IF({absent},"",SUMPRODUCT(MAX({same}*({place})))-1)'
        return self.sheet.step(f"{name}_code", code)

    def _may_be_filled(self, name: str) -> bool:
        return bool(self.model.recipe.preprocess.impute) and self.model.was_ever_blank(name)

    def _input(self, name: str, given: str) -> str:
        if not self._may_be_filled(name):
            self.incomplete.append(f"NOT(ISNUMBER({given}))")
            return given
        self.filled[name] = f"NOT(ISNUMBER({given}))"
        label = Message("constants.if_blank", name=name)
        fill = self.sheet.constant(label, self.model.fill_value(name))
        return self.sheet.step(f"{name}_filled", f"IF(ISNUMBER({given}),{given},{fill})")

    def _index(self, link: Link, given: str) -> str:
        """Return the cell of a column that follows from its parts, unless it is `given`."""
        name, computed = link.column, self._computed(link)
        filled_parts = [self.filled[part] for part in link.parts if part in self.filled]
        if filled_parts:
            self.filled[name] = call("OR", filled_parts)
        if not given:
            return computed
        if filled_parts:
            # A typical value of the part would contradict an index that is given.
            unfit = f"ISNUMBER({given})" if self._may_be_filled(name) else "TRUE"
            self.incomplete.append(f"AND({self.filled[name]},{unfit})")
        value = self.sheet.step(f"{name}_used", f"IF(ISNUMBER({given}),{given},{computed})")
        self.values[name] = value
        self.contradicted.append(self._differs(link, computed))
        return value

    def _computed(self, link: Link) -> str:
        if link.formula is None:
            text = self._interpolated(link)
        else:
            text = cell_formula(link.formula, self.values)
        known = call("AND", [f"ISNUMBER({self.values[part]})" for part in link.parts] or ["1"])
        header = f"{link.column}_computed" if link.found else link.column
        cell = self.sheet.step(header, f'IF({known},{text},"")')
        self.undefined.append(f"ISERROR({cell})")
        return cell

    def _interpolated(self, link: Link) -> str:
        names = (link.parts[0], link.column)
        xs, ys = (
            self.sheet.constant_range(Message("constants.curve", name=name), knots)
            for name, knots in zip(names, link.curve, strict=True)
        )
        x = f"MEDIAN({self.values[link.parts[0]]},MIN({xs}),MAX({xs}))"
        at = f"MIN(MATCH({x},{xs},1),{len(link.curve[0]) - 1})"
        x0, x1, y0, y1 = (f"INDEX({cells},{at}+{step})" for cells in (xs, ys) for step in (0, 1))
        return f"{y0}+({y1}-{y0})*({x}-{x0})/({x1}-{x0})"

    def _differs(self, link: Link, computed: str) -> str:
        """Return the condition under which a relation is broken, as in `Link.broken`."""
        given = self.values[link.column]
        if link.formula is None:
            given = f"MEDIAN({given},{np.min(link.curve[1]):.17G},{np.max(link.curve[1]):.17G})"
        allowed = f"{link.rounding:.17G}+{link.tolerance:.17G}*ABS({computed})"
        return f"IFERROR(ABS({given}-{computed})>{allowed},FALSE)"
