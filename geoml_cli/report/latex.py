"""Tables for LaTeX's booktabs package."""

import re
from collections.abc import Sequence

from geoml_cli.runs.tables import Grid
from geoml_cli.text import printable

_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    # After the end of a row, these would be read as its options.
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def latex_text(text: object) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_ESCAPES))


def latex(grid: Grid, notes: Sequence[str] = ()) -> str:
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in (grid.header, *grid.rows))
    width = len(grid.header)
    lines = [
        rf"\begin{{tabular}}{{{'l' * width}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        *(rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {latex_text(n)}}} \\" for n in notes),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
