"""Typesets fitted equations, which runs store as lines of geoml's formula language."""

import ast
import html
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup

from geoml_cli import formula
from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.report.labels import closed_up
from geoml_cli.report.latex import latex_text
from geoml_cli.report.results import RunResults
from geoml_cli.text import printable

# Each operator's precedence, and its sign in HTML and in LaTeX.
_OPERATORS: dict[type, tuple[int, str, str]] = {
    ast.Lt: (0, "&lt;", "<"),
    ast.LtE: (0, "≤", r"\leq"),
    ast.Gt: (0, "&gt;", ">"),
    ast.GtE: (0, "≥", r"\geq"),
    ast.Eq: (0, "=", "="),
    ast.NotEq: (0, "≠", r"\neq"),
    ast.Add: (1, "+", "+"),
    ast.Sub: (1, "−", "-"),
    ast.Mult: (2, "·", r"\cdot"),
    ast.Div: (2, "/", "/"),
}
_SUM, _PRODUCT, _POWER, _ATOM = 1, 2, 3, 4
# An equals sign outside backticks that is no part of a comparison.
_EQUALS = re.compile(r"(?<![<>=!])=(?!=)(?=(?:[^`]*`[^`]*`)*[^`]*$)")
# The label of a category, as in rock == 'granite', which a formula itself cannot hold.
_LABEL = re.compile(r"""(?<=== )('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?=\))""")
# Stands for a backtick within a name while a line is parsed, since backticks enclose names.
_INNER_BACKTICK = "\ue000"


@dataclass(frozen=True)
class Notation:
    """How one markup language writes the parts of an equation."""

    escape: Callable[[str], str]
    signs: Mapping[type, str]
    variable: str
    upright: str
    raised: str
    mathematics: str
    # Between the sides, where no line should break.
    equals: str

    def text(self, words: str) -> str:
        return self.escape(words.replace(_INNER_BACKTICK, "`"))


HTML = Notation(
    lambda text: html.escape(printable(text)),
    {operator: sign for operator, (_, sign, _) in _OPERATORS.items()},
    "<var>{}</var>",
    "{}",
    "{}<sup>{}</sup>",
    "{}",
    " = ",
)
LATEX = Notation(
    latex_text,
    {operator: sign for operator, (_, _, sign) in _OPERATORS.items()},
    r"\textit{{{}}}",
    r"\textrm{{{}}}",
    "{}^{{{}}}",
    "${}$",
    "~=~",
)


def typeset(line: str, notation: Notation, label: Callable[[str], str] = str) -> str:
    """Typeset one line of an equation. A side that is not a formula is set as plain text."""
    sides = []
    for side in _EQUALS.split(_LABEL.sub(lambda label: f"`{label[0][1:-1]}`", line)):
        try:
            parsed = formula.ParsedFormula(side)
            shown = {key: label(name) for key, name in parsed.columns.items()}
            sides.append(notation.mathematics.format(_Writer(notation, shown).write(parsed.tree)))
        except InputError:
            sides.append(notation.text(side.strip()))
    return notation.equals.join(sides)


@dataclass(frozen=True)
class _Writer:
    """Writes a parsed formula in one notation."""

    notation: Notation
    # The column behind each identifier.
    columns: Mapping[str, str]

    def write(self, node: ast.expr, least: int = 0) -> str:
        """Write a node, in brackets if it binds less tightly than `least`."""
        text, precedence = self._bare(node)
        return text if precedence >= least else f"({text})"

    def _bare(self, node: ast.expr) -> tuple[str, int]:
        """Return a node's text without outer brackets, and the precedence of its operator."""
        notation = self.notation
        match node:
            case ast.Constant(value=float() as number):
                return self._number(number)
            case ast.Name(id=name):
                return notation.variable.format(notation.text(self.columns[name])), _ATOM
            case ast.UnaryOp(op=sign, operand=operand):
                written = notation.signs[ast.Sub if isinstance(sign, ast.USub) else ast.Add]
                return written + self.write(operand, _PRODUCT), _PRODUCT
            case ast.BinOp(base, ast.Pow(), power):
                return notation.raised.format(self.write(base, _ATOM), self.write(power)), _POWER
            case ast.BinOp(left, ast.Add() | ast.Sub(), ast.BinOp(ast.Constant(0), ast.Mult())):
                # A term whose coefficient is zero.
                return self._bare(left)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                precedence, written = _OPERATORS[type(operator)][0], notation.signs[type(operator)]
                first = self.write(left, max(precedence, _SUM))
                return f"{first} {written} {self.write(right, precedence + 1)}", precedence
            case ast.Call(ast.Name(id=function), arguments):
                listed = ", ".join(map(self.write, arguments))
                return f"{notation.upright.format(function)}({listed})", _ATOM
        raise AssertionError(ast.dump(node))

    def _number(self, number: float) -> tuple[str, int]:
        digits, _, exponent = f"{number:.12g}".partition("e")
        if not exponent:
            return digits, _ATOM
        signs = self.notation.signs
        power = self.notation.raised.format(10, str(int(exponent)).replace("-", signs[ast.Sub]))
        return f"{digits} {signs[ast.Mult]} {power}", _PRODUCT


def _symbol(results: RunResults, name: str) -> str:
    """Return a column's label, in brackets if it could be misread within an equation, as a/b."""
    label = results.labels.column(name)
    # As in the left side of an ordinal equation.
    for grade in results.classes:
        if name == f"P({results.data['target']} ≥ {grade})":
            target = results.labels.column(results.data["target"])
            return f"P({target} ≥ {results.labels.grade(grade)})"
    return f"({label})" if label != name and re.search(r"[-+*/·×^]", label) else label


def _units(results: RunResults, lines: list[str]) -> str:
    """Say in which units the equation holds."""
    columns = [results.data["target"], *results.data["features"]]
    stated = [
        Message("report.in_unit", name=results.labels.column(name), unit=results.unit(name))
        for name in columns
        if results.unit(name) and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", " ".join(lines))
    ]
    return closed_up(Message("report.units" if stated else "report.table_units", units=stated))


def _typeset_lines(results: RunResults, lines: list[str], notation: Notation) -> list[str]:
    """Typeset an equation with the run's labels."""
    data = results.data
    levels = [level for levels in data["categories"].values() for level in levels]
    names = [data["target"], *data["features"], *data["classes"], *levels]
    for name in sorted(names, key=len, reverse=True):
        lines = [line.replace(name, name.replace("`", _INNER_BACKTICK)) for line in lines]
    return [typeset(line, notation, partial(_symbol, results)) for line in lines]


def _equations(results: RunResults) -> Iterator[tuple[str, list[str]]]:
    """Yield a heading and the stored lines of each fitted equation."""
    target = results.labels.column(results.data["target"])
    for name, model in results.models.items():
        if lines := model.get("equation"):
            heading = Message("report.equation_of", model=results.labels.model(name), target=target)
            yield closed_up(heading), lines


def lines_as_html(results: RunResults, lines: list[str]) -> tuple[list[Markup], str]:
    """Return one equation's lines as HTML, and a sentence on its units."""
    return list(map(Markup, _typeset_lines(results, lines, HTML))), _units(results, lines)


def as_html(results: RunResults) -> list[tuple[str, list[Markup], str]]:
    """Return each equation's heading, its lines as HTML, and a sentence on units."""
    return [(heading, *lines_as_html(results, lines)) for heading, lines in _equations(results)]


def as_latex(results: RunResults, notes: list[str]) -> str:
    """Typeset every equation inline, since a display would not break at an operator."""
    parts = []
    for heading, lines in _equations(results):
        written = _typeset_lines(results, lines, LATEX)
        texts = [latex_text(heading), *written, *map(latex_text, [_units(results, lines), *notes])]
        paragraphs = "".join(f"\\hangindent=2em {text}\\par\\smallskip\n" for text in texts)
        parts.append(f"\\begin{{flushleft}}\n{paragraphs}\\end{{flushleft}}\n")
    return "".join(parts)
