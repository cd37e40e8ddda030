"""geoml's formula language as spreadsheet formulas, and the sheet of columns that holds them."""

import ast
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.cells import cell_len
from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname, xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from geoml_cli.formula import ParsedFormula
from geoml_cli.messages import Message
from geoml_cli.queries.answer_files import write_cell

# Stands for the row's number in a column's formula.
ROW = "{row}"
TEXT_WIDTH = 110
INPUT_STYLE = {"bg_color": "#fff8dc", "border": 1, "border_color": "#c5cbd1"}
# Excel's limits, in characters.
LONGEST_FORMULA, LONGEST_PROMPT = 8_192, 255
_OPERATORS = {
    ast.Add: "({}+{})",
    ast.Sub: "({}-{})",
    ast.Mult: "({}*{})",
    ast.Div: "({}/{})",
    # In a spreadsheet, -2^2 is 4.
    ast.Pow: "POWER({},{})",
    ast.USub: "(-{})",
    ast.UAdd: "{}",
    ast.Lt: "IF({}<{},1,0)",
    ast.LtE: "IF({}<={},1,0)",
    ast.Gt: "IF({}>{},1,0)",
    ast.GtE: "IF({}>={},1,0)",
    ast.Eq: "IF({}={},1,0)",
    ast.NotEq: "IF({}<>{},1,0)",
}


def cell_formula(expression: str, cells: Mapping[str, str]) -> str:
    """Translate a formula of geoml's, given the cell that stands for each name in it."""
    parsed = ParsedFormula(expression)

    def written(node: ast.expr) -> str:
        match node:
            case ast.Name(id=identifier):
                return cells[parsed.columns[identifier]]
            case ast.UnaryOp(operator, operand):
                return _OPERATORS[type(operator)].format(written(operand))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                return _OPERATORS[type(sign)].format(written(left), written(right))
            case ast.Call(ast.Name(id=function), arguments):
                # All other functions have the same name in both languages.
                return call(
                    "IF" if function == "where" else function.upper(), map(written, arguments)
                )
        return ast.unparse(node).upper()

    return written(parsed.tree)


def call(function: str, arguments: Iterable[str]) -> str:
    return f"{function}({','.join(arguments)})"


@dataclass
class Column:
    header: str
    # Its cell in any row, such as $C{row}.
    cell: str
    # Empty for a column that the user fills in.
    formula: str = ""


class Calculator:
    """Columns with a formula for every row, and the constants that those refer to.

    Users' text is only ever a constant or a header, and never part of a formula.
    """

    def __init__(self, constants_sheet: str = "") -> None:
        self.columns: list[Column] = []
        self.constants_sheet = constants_sheet or Message("export.sheet_constants")
        self.constants: list[tuple[str, float | str]] = []
        # While it is set, new formulas are blank in rows that do not meet this condition.
        self.condition = ""

    def column(self, header: str) -> Column:
        """Add a column, whose formula can be defined later."""
        while header in [column.header for column in self.columns]:
            header += "_"
        self.columns.append(Column(header, f"${xl_col_to_name(len(self.columns))}{ROW}"))
        return self.columns[-1]

    def define(self, column: Column, text: str) -> str:
        """Set a column's formula, and return its cell."""
        column.formula = f'IF({self.condition},{text},"")' if self.condition else text
        return column.cell

    def step(self, header: str, text: str) -> str:
        """Add a column of working, and return its cell."""
        return self.define(self.column(header), text)

    def constant(self, name: str, value: float | str) -> str:
        """Add a constant, and return its cell. A huge number stands in for infinity."""
        self.constants.append(
            (name, value if isinstance(value, str) else max(-1e300, min(value, 1e300)))
        )
        return f"{quote_sheetname(self.constants_sheet)}!$B${len(self.constants) + 1}"

    def constant_range(self, name: str, values: Iterable[float | str]) -> str:
        """Add a list of constants, and return its range of cells."""
        cells = [self.constant(f"{name} {at}", value) for at, value in enumerate(values)]
        return f"{cells[0]}:{cells[-1].partition('!')[2]}"


def number_style(cases: np.ndarray) -> dict[str, Any]:
    """Return a style that shows four digits of the smaller values among these."""
    sizes = np.abs(cases)[np.abs(cases) > 0]
    decimals = 3 - math.floor(math.log10(np.quantile(sizes, 0.1))) if len(sizes) else 0
    return {"num_format": f"{0:.{max(decimals, 0)}f}"}


def write_pairs(book: Workbook, name: str, lines: list[Any]) -> Worksheet:
    """Add a sheet of names and their values."""
    sheet = book.add_worksheet(name)
    wrapped = book.add_format({"text_wrap": True, "align": "left", "valign": "top"})
    sheet.set_column(0, 0, 45, book.add_format({"bold": True, "valign": "top"}))
    sheet.set_column(1, 1, TEXT_WIDTH, wrapped)
    for row, line in enumerate(lines):
        sheet.set_row(row, 15 * (cell_len(str(line[-1])) // TEXT_WIDTH + 1))
        for at, cell in enumerate(line):
            write_cell(sheet, row, at, cell)
    return sheet


def write_constants(book: Workbook, calculator: Calculator) -> Worksheet:
    """Add the sheet of constants that a calculator's formulas refer to."""
    heading = [Message("export.constant"), Message("export.value")]
    return write_pairs(book, calculator.constants_sheet, [heading, *calculator.constants])
