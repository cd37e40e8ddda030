"""Writes users' text and tables for pdfLaTeX. Tables need the booktabs package."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len

from geoml_cli.report.panel import wrapped
from geoml_cli.runs.text import TextTable
from geoml_cli.terminal import naming_columns
from geoml_cli.text import printable

_GREEK = """
αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa λlambda
μmu νnu ξxi πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta
∆Delta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega
"""
_SIGNS = """
≥geq ≧geq ⩾geq ≤leq ≦leq ⩽leq ≠neq ≈approx ≡equiv ∼sim 〜sim ≪ll ≫gg ±pm ∓mp ×times ÷div ·cdot
⋅cdot ∙cdot •bullet ∞infty √surd ∝propto ∂partial ∇nabla ∑Sigma ∠angle ⊥perp ∥parallel ∈in
→rightarrow ←leftarrow ↑uparrow ↓downarrow ↔leftrightarrow △triangle ∅emptyset ⌀oslash
"""
_FORMS = (
    {mark: "\\" + mark for mark in "&%$#_{}"}
    # After the end of a row, these would be read as its options.
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    # Each entry above is a character, then its command.
    | {entry[0]: f"$\\{entry[1:]}$" for entry in (_GREEK + _SIGNS).split()}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "°": r"$^\circ$",
        "′": "$'$",
        "−": "$-$",
        "⁄": "/",
        "∕": "/",
    }
)
# Signs that LaTeX reads as they are.
_KNOWN = "–—‘’“”‰†‡€£¥§©®"
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}

# The text of LaTeX's article class, in ems and lines.
PAGE_WIDTH, PAGE_LINES = 34.3, 32
# Characters to a line of a cell. The narrow ones break up numbers, so they are a last resort.
CELL_LENGTHS, NARROW_CELL_LENGTHS = (60, 48, 40, 34, 28, 24), (18, 14, 10, 6)
HEADER_LENGTH = 10

# Its groups are the sign, the whole part and the rest.
_NUMBER = re.compile(r"(-?)(\d+)((?:\.\d+)?(?:e[-+]\d+)?%?)", re.ASCII)
_INTERVAL = re.compile(rf"\[{_NUMBER.pattern}, {_NUMBER.pattern}\]", re.ASCII)

# A cell is its lines.
Row = list[list[str]]


def latex_text(text: object) -> str:
    """Escape text so that pdfLaTeX prints it with no further package."""
    characters = unicodedata.normalize("NFC", printable(text))
    # Chinese needs XeLaTeX in any case, so it keeps its own commas and colons.
    kept = "，：；" if re.search("[\u4e00-\u9fff]", characters) else ""
    escaped = "".join(each if each in kept else _character(each) for each in characters)
    return re.sub("-(?=-)", "-{}", escaped)


def _character(character: str) -> str:
    if character in _FORMS:
        return _FORMS[character]
    # Ⅳ is IV, ℃ is °C, and ³ is a raised 3.
    kind, _, codes = unicodedata.decomposition(character).partition(" ")
    if kind.startswith("<"):
        plain = "".join(_character(chr(int(code, 16))) for code in codes.split())
        if kind == "<fraction>":
            return f" {plain}"
        return f"{_SCRIPTS[kind]}{{{plain}}}" if kind in _SCRIPTS else plain
    is_chinese_mark = "\u3000" <= character <= "\u303f"
    if character.isascii() or character.isalpha() or is_chinese_mark or character in _KNOWN:
        return character
    # Its code, as figures show a character that no font has.
    return f"{{[}}{ord(character):04X}{{]}}"


class TypeSize(NamedTuple):
    """A size of type, with the space that it leaves on each side of a cell."""

    command: str
    # The width of its letters, as a share of the normal size's.
    scale: float
    padding: int  # points
    # Numbers of very different sizes take less room if their decimal points are not in line.
    aligns_decimals: bool = True


SIZES = (TypeSize("", 1, 6), TypeSize(r"\small", 0.925, 4), TypeSize(r"\footnotesize", 0.85, 3))
CRAMPED = SIZES[-1]._replace(aligns_decimals=False)
# Intervals are set in \scriptsize, under their value.
INTERVAL_SCALE = 0.8


class TableLayout(NamedTuple):
    """A table's wrapped cells, and its split into parts that fit across a page."""

    # The header comes first.
    rows: list[Row]
    # The columns of each part.
    parts: list[list[int]]
    size: TypeSize
    fits: bool


def latex(grid: TextTable, notes: Sequence[str] = (), may_turn: bool = False) -> str:
    """Write a table as LaTeX with aligned decimals, in several parts if it would leave the page.

    With `may_turn`, rows and columns change places if that keeps it in one part.
    """
    layout = _best_layout(grid)
    if may_turn and len(layout.parts) > 1:
        names, *others = zip(grid.header, *grid.rows, strict=True)
        turned = _best_layout(TextTable(names, others))
        layout = turned if len(turned.parts) == 1 else layout
    columns = zip(*layout.rows, strict=True)
    set_columns = [_column(cells, at, layout.size) for at, cells in enumerate(columns)]
    tabulars = []
    for part in layout.parts:
        alignments, cells = zip(*(set_columns[at] for at in part), strict=True)
        header, *rows = map(list, zip(*cells, strict=True))
        alignment = "".join(alignments)
        tabulars += [_tabular(alignment, header, page, layout.size, notes) for page in _pages(rows)]
    return "\\medskip\n".join(tabulars)


def _best_layout(grid: TextTable) -> TableLayout:
    """Choose the layout with the fewest parts, then the least wrapping and the largest type."""
    choices = [(length, size) for length in CELL_LENGTHS for size in SIZES]
    choices += [(length, CRAMPED) for length in CELL_LENGTHS]
    fitting = []
    for layout in (_layout(grid, *choice) for choice in choices):
        if layout.fits and len(layout.parts) == 1:
            return layout
        if layout.fits:
            fitting.append(layout)
    if fitting:
        return min(fitting, key=lambda layout: len(layout.parts))
    layouts = [_layout(grid, length, CRAMPED) for length in NARROW_CELL_LENGTHS]
    return next((layout for layout in layouts if layout.fits), layouts[-1])


def _layout(grid: TextTable, length: int, size: TypeSize) -> TableLayout:
    """Wrap cells to `length` characters, and split the columns into parts that fit the page."""
    rows = [[_heading(grid, at, length) for at in range(len(grid.header))]]
    rows += [[_lines(cell, length) for cell in row] for row in grid.rows]
    gap = size.padding / 5
    widths = [gap + _column_width(column, size) for column in zip(*rows, strict=True)]

    def fits(columns: list[int]) -> bool:
        # The outer edges have no padding.
        return sum(widths[at] for at in columns) - gap <= PAGE_WIDTH

    keys = naming_columns(grid.rows)
    parts = [keys.copy()]
    for columns in _column_groups(grid.header, len(keys)):
        if parts[-1] != keys and not fits(parts[-1] + columns):
            parts.append(keys.copy())
        parts[-1] += columns
    return TableLayout(rows, parts, size, all(map(fits, parts)))


def _column_groups(header: Sequence[str], start: int) -> list[list[int]]:
    """Group the columns, keeping a recurring one, such as an error, with the one before it."""
    groups: list[list[int]] = []
    for at in range(start, len(header)):
        if groups and header.count(header[at]) > 1:
            groups[-1].append(at)
        else:
            groups.append([at])
    return groups


def _heading(grid: TextTable, at: int, length: int) -> list[str]:
    """Wrap a heading to about the width of its column's cells, with its words kept whole."""
    heading = " ".join(printable(grid.header[at]).split())
    cells = [line for row in grid.rows for line in _lines(row[at], length)]
    # A line may also end after a hyphen or an underscore, as in a model's name.
    words = re.findall(r"[-_]*[^-_ ]+[-_ ]*|[-_ ]+", heading)
    most = min(length, max(HEADER_LENGTH, *map(cell_len, [*words, *cells])))
    return _filled(words, most)


def _filled(words: Sequence[str], most: int) -> list[str]:
    """Join words, which bring their own spaces, into lines of at most so many characters."""
    lines = [""]
    for word in words:
        if lines[-1] and cell_len(lines[-1] + word.rstrip()) > most:
            lines.append("")
        lines[-1] += word
    return [piece for line in lines for piece in wrapped(line, most).split("\n")]


def _lines(text: str, length: int) -> list[str]:
    value, _, interval = text.partition(" ")
    if _NUMBER.fullmatch(value) and _INTERVAL.fullmatch(interval):
        return [value, interval]
    # A list breaks between its items, so that a parameter stays with its value.
    return _filled(re.split("(?<=, )", printable(text)), length)


def _is_under_value(cell: list[str], line: int) -> bool:
    return line == 1 and bool(_NUMBER.fullmatch(cell[0]) and _INTERVAL.fullmatch(cell[1]))


def _column_width(cells: Sequence[list[str]], size: TypeSize) -> float:
    """Estimate a column's width in ems of the normal size, with the padding of its numbers."""
    padding = _paddings([cell[0] for cell in cells[1:]], size)
    return max(
        INTERVAL_SCALE * _width(line)
        if _is_under_value(cell, at)
        else size.scale * _width(" ± ".join(map("".join, padding.get(line, [[line]]))))
        for cell in cells
        for at, line in enumerate(cell)
    )


def _width(line: str) -> float:
    """Estimate a line's width in Computer Modern generously, in ems."""
    width = 0.0
    for character in unicodedata.normalize("NFKC", line):
        if character in ".,:;[]il":
            width += 0.28
        elif character in " ()fjrst":
            width += 0.39
        elif character in "mwMW%" or not character.isascii():
            width += 1.0
        elif character.isdigit():
            width += 0.5
        else:
            width += 0.54 if character.islower() else 0.78
    return width


def _paddings(texts: Sequence[str], size: TypeSize) -> dict[str, list[tuple[str, str, str]]]:
    """Split each number, or mean ± SD, into parts that are (blank before, number, blank after).

    The blanks give all of a column's numbers one width, with their decimal points in line.
    """
    split = {text: [_NUMBER.fullmatch(part) for part in text.split(" ± ")] for text in texts}
    numbers: dict[str, Any] = {text: parts for text, parts in split.items() if all(parts)}
    padded: dict[str, list[tuple[str, str, str]]] = {text: [] for text in numbers}
    for at in range(max(map(len, numbers.values()), default=0)):
        parts = {text: found[at] for text, found in numbers.items() if at < len(found)}
        sign, whole, tail = (max((p[n] for p in parts.values()), key=len) for n in (1, 2, 3))
        for text, part in parts.items():
            before = sign[len(part[1]) :] + "0" * (len(whole) - len(part[2]))
            aligned = before, part[0], tail[len(part[3]) :]
            padded[text].append(aligned if size.aligns_decimals else ("", part[0], ""))
    return padded


def _column(cells: Sequence[list[str]], at: int, size: TypeSize) -> tuple[str, list[list[str]]]:
    """Return a column's alignment, and its cells in LaTeX. The first column names the rows."""
    values = [cell[0] for cell in cells[1:] if cell[0]]
    padding = _paddings(values, size)
    numeric = [text for text in values if text in padding or text.startswith(("[", "< "))]
    if at == 0 or 2 * len(numeric) < len(values) or not values:
        return "l", [list(map(latex_text, cell)) for cell in cells]

    def line_of(cell: list[str], line: int) -> str:
        text = cell[line]
        if _is_under_value(cell, line):
            return rf"{{\scriptsize {_mathematical(text)}}}"
        if text not in padding:
            return _mathematical(text) if _INTERVAL.fullmatch(text) else latex_text(text)
        parts = [_blank(a) + _mathematical(number) + _blank(b) for a, number, b in padding[text]]
        return r" $\pm$ ".join(parts)

    body = [[line_of(cell, line) for line in range(len(cell))] for cell in cells[1:]]
    return "c", [list(map(latex_text, cells[0])), *body]


def _mathematical(numbers: str) -> str:
    """Write numbers with true minus signs and powers of ten."""
    text = re.sub(r"e\+?(-?)0*(\d+)", r"$\\times$10\\textsuperscript{\1\2}", numbers)
    return text.replace("-", "$-$").replace("%", r"\%").replace("[", "{[}").replace("]", "{]}")


def _blank(text: str) -> str:
    return rf"\phantom{{{_mathematical(text)}}}" if text else ""


def _pages(rows: list[Row]) -> Iterator[list[Row]]:
    """Split rows into runs that each fit down a page."""
    page: list[Row] = []
    lines = 0
    for row in rows:
        height = max(map(len, row))
        if page and lines + height > PAGE_LINES:
            yield page
            page, lines = [], 0
        page.append(row)
        lines += height
    yield page


def _row(row: Row) -> Iterator[str]:
    for line in range(max(map(len, row))):
        yield " & ".join(cell[line] if line < len(cell) else "" for cell in row) + r" \\"


def _tabular(
    alignment: str, header: Row, rows: list[Row], size: TypeSize, notes: Sequence[str]
) -> str:
    lines = [rf"{{{size.command}\setlength{{\tabcolsep}}{{{size.padding}pt}}"]
    lines += [rf"\noindent\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule", *_row(header)]
    lines.append(r"\midrule")
    is_tall = any(len(cell) > 1 for row in rows for cell in row)
    for at, row in enumerate(rows):
        lines += [r"\addlinespace[2pt]"] if at and is_tall else []
        lines += _row(row)
    lines += [r"\bottomrule", r"\end{tabular}\par}"]
    if notes:
        text = " ".join(map(latex_text, notes))
        lines.append(rf"\nopagebreak\smallskip{{\footnotesize\raggedright\noindent {text}\par}}")
    return "\n".join([*lines, ""])
