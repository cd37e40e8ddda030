"""Arithmetic over columns, for `derive` and the `formula` model. Nothing else can be written.

In a mapping of formulas, such as `data.derive`, each sees the inputs and the formulas above it.
"""

import ast
import functools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
from simpleeval import SimpleEval

from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.text import loose

LONGEST = 1_000  # characters
DEEPEST = 100  # nested operations


def _as_number(comparison: np.ufunc) -> Callable[..., np.ndarray]:
    return lambda left, right: comparison(left, right).astype(float)


# Everything is computed in floats, so a huge power overflows at once instead of filling memory.
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: _as_number(np.less),
    ast.LtE: _as_number(np.less_equal),
    ast.Gt: _as_number(np.greater),
    ast.GtE: _as_number(np.greater_equal),
    ast.Eq: _as_number(np.equal),
    ast.NotEq: _as_number(np.not_equal),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "ln": np.log,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "atan": np.arctan,
    "radians": np.radians,
    "degrees": np.degrees,
    "min": lambda *values: functools.reduce(np.minimum, values),
    "max": lambda *values: functools.reduce(np.maximum, values),
    "where": np.where,
}
_ARGUMENTS = {"min": range(2, LONGEST), "max": range(2, LONGEST), "where": range(3, 4)}
_SIGNS = str.maketrans(
    {"^": "**", "×": "*", "÷": "/", "−": "-", "（": "(", "）": ")", "，": ",", "\n": " "}
)
# A header in backticks is matched whole, so that nothing inside it is taken for an identifier.
_IDENTIFIER = re.compile(r"`[^`]+`|(?<!\w)(?P<name>[^\W\d]\w*)(?P<call>\s*[(（])?")


def names_in(expression: str) -> list[str]:
    """Return the names that a formula uses, in order. Raise InputError if it is not allowed."""
    return list(dict.fromkeys(ParsedFormula(expression).columns.values()))


def with_constants(expression: str, columns: Collection[str]) -> str:
    """Replace `pi` by its value, unless the training table has a column of that name."""
    resolved = renamed(expression, {"pi": repr(np.pi)})
    if resolved == expression or "pi" in columns:
        return expression
    for name in columns:
        # Beside a plasticity index headed PI, both `ll - pi` and `phi * pi / 180` are likely.
        if loose(name) == "pi":
            raise InputError("formula.ambiguous_pi", expression=expression, name=name)
    return resolved


def renamed(expression: str, replacements: Mapping[str, str]) -> str:
    """Return the formula with whole names replaced. A name in backticks is given with them.

    A function's name is replaced only where it is called, as a column may bear that name too.
    """

    def replacement(match: re.Match[str]) -> str:
        name = unicodedata.normalize("NFKC", match["name"] or "")  # as the parser reads it
        call = match["call"] or ""
        is_function = name in _FUNCTIONS or name == "log"
        if name in replacements and is_function == bool(call):
            return replacements[name] + call
        return match[0] if match["name"] else replacements.get(match[0], match[0])

    return _IDENTIFIER.sub(replacement, expression)


def evaluate(expression: str, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return a value for each row: NaN where an input is missing, not finite where undefined."""
    formula = ParsedFormula(expression)
    absent = [name for name in formula.columns.values() if name not in columns]
    if absent:
        raise InputError("formula.no_column", expression=expression, name=absent[0])
    inputs = {key: np.asarray(columns[name], float) for key, name in formula.columns.items()}
    evaluator = SimpleEval(_OPERATORS, _FUNCTIONS, inputs)
    with np.errstate(all="ignore"):  # callers name the rows whose result is not finite
        result = evaluator.eval(expression, previously_parsed=formula.tree)
    values = np.full(np.shape(next(iter(columns.values()), 0.0)), result, dtype=float)
    for column in inputs.values():
        values[np.isnan(column)] = np.nan  # a comparison would otherwise hide the gap
    return values


def inputs_of(formulas: Mapping[str, str], names: Iterable[str]) -> list[str]:
    """Return the columns without a formula that these names are, or are computed from."""
    needed = dict.fromkeys(names)
    for name, expression in reversed(list(formulas.items())):
        if name in needed:
            del needed[name]
            needed |= dict.fromkeys(names_in(expression))
    return list(needed)


def depends_on(formulas: Mapping[str, str], column: str, name: str) -> bool:
    """Return whether `column` is `name` or is computed from it. `name` may be derived too."""
    others = {other: text for other, text in formulas.items() if other != name}
    return name in inputs_of(others, [column])


def with_derived(
    formulas: Mapping[str, str], columns: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Return the columns, and the result of every formula whose inputs are among them."""
    columns = dict(columns)
    for name, expression in formulas.items():
        if columns.keys() >= set(names_in(expression)):
            columns[name] = evaluate(expression, columns)
    return columns


class ParsedFormula:
    """A formula's checked syntax `tree`, and in `columns` the column behind each identifier."""

    def __init__(self, expression: str) -> None:
        self._expression = expression
        self._quoted: dict[str, str] = {}
        self.columns: dict[str, str] = {}
        self.tree = self._parse()
        self._check(self.tree, depth=0)

    def _parse(self) -> ast.expr:
        if len(self._expression) > LONGEST:
            self._refuse("formula.too_long", most=LONGEST)
        code = re.sub(r"`([^`]+)`", self._identifier, self._expression).translate(_SIGNS)
        if re.search(r"[#'\"\\]", code):  # Python would drop whatever follows a '#'
            self._refuse("formula.forbidden_sign")
        try:
            return ast.parse(code.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self._refuse("formula.unreadable")

    def _identifier(self, quoted: re.Match[str]) -> str:
        identifier = f"_quoted_{len(self._quoted)}"
        self._quoted[identifier] = quoted[1]
        return f" {identifier} "

    def _check(self, node: ast.expr, depth: int) -> None:
        if depth > DEEPEST:
            self._refuse("formula.too_deep", most=DEEPEST)
        for operand in self._operands(node):
            self._check(operand, depth + 1)

    def _operands(self, node: ast.expr) -> list[ast.expr]:
        match node:
            case ast.Constant(value=int() | float() as number):
                node.value = float(str(number + 0))  # through text, a huge integer becomes inf
                return []
            case ast.Name(id=identifier):
                self.columns[identifier] = self._quoted.get(identifier, identifier)
                return []
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
                return [operand]
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return [left, right]
            case ast.Compare(left, [comparison], [right]) if type(comparison) in _OPERATORS:
                return [left, right]
            case ast.Call(ast.Name(id="log")):
                self._refuse("formula.ambiguous_log")
            case ast.Call(ast.Name(id=function), arguments, []) if function in _FUNCTIONS:
                if len(arguments) not in _ARGUMENTS.get(function, range(1, 2)):
                    self._refuse("formula.argument_count", function=function)
                return arguments
        return self._refuse("formula.forbidden")

    def _refuse(self, code: str, **arguments: Any) -> NoReturn:
        allowed = Message("formula.allowed", functions=list(_FUNCTIONS))
        raise InputError(code, expression=self._expression[:200], allowed=allowed, **arguments)
