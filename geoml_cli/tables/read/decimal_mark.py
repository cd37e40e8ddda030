"""Which of comma and point is a column's decimal mark."""

import re
from functools import cached_property

import numpy as np

from geoml_cli.tables.read.cells import looks_numeric
from geoml_cli.tables.read.sheet import Sheet

OTHER = {".": ",", ",": "."}
# A decimal number with three places, or a whole number with its thousands set apart.
TWO_READINGS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
NARROW = str.maketrans(
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
    | dict.fromkeys("\u00a0\u2009\u202f\u3000", " ")
    | {"−": "-", "–": "-", "‐": "-", "‑": "-", "〜": "~", "∼": "~", "’": "'"}
)
_DIGIT_RUN = re.compile(r"[\d.,]*\d")
_SPELLING = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:\{other}\d{{3}})+)(?:\{mark}\d*)?")
    for mark, other in OTHER.items()
}


def fits(digits: str, mark: str) -> bool:
    """Whether digits with commas and points are a number under this decimal mark."""
    return _SPELLING[mark].fullmatch(digits) is not None


class DecimalMarks:
    """Settles `1,234` and `1.234` from the other numbers of the column, then of the file.

    `expect_commas` says that the training table had decimal commas, so a point needs proof too.
    """

    def __init__(self, sheet: Sheet, expect_commas: bool) -> None:
        self._sheet, self._expect_commas = sheet, expect_commas

    def of(self, cells: np.ndarray, distinct: np.ndarray) -> str | None:
        """A column's decimal mark, or None if its ambiguous cells need the `decimal` key."""
        if self._sheet.origin.reading.decimal:
            return self._sheet.origin.reading.decimal
        text = "".join(distinct)
        present = {mark for mark in OTHER if mark in text or chr(ord(mark) + 0xFEE0) in text}
        if len(present) == 2:
            return self._of_mixed(distinct)
        return self._of_single(cells, present.pop()) if present else "."

    def _of_mixed(self, cells: np.ndarray) -> str | None:
        proofs = _proofs(cells)
        marks = set(proofs.values())
        grouped = any(OTHER[mark] in digits for digits, mark in proofs.items())
        return marks.pop() if len(marks) == 1 and grouped else None

    def _of_single(self, cells: np.ndarray, sign: str) -> str | None:
        proven = set(_proofs(cells[:20]).values()) or set(_proofs(cells).values())
        if proven:
            return proven.pop() if len(proven) == 1 else None
        if sign == "," or self._point_needs_proof(cells):
            # A point is never taken to set thousands apart on the word of other columns.
            agreed = self._in_file in ({sign}, {"."})
            return next(iter(self._in_file)) if agreed else None
        return "." if "," not in self._in_file else None

    def _point_needs_proof(self, cells: np.ndarray) -> bool:
        if self._sheet.delimiter is not None:
            return self._expect_commas or self._sheet.delimiter == ";"
        # A workbook's stored numbers are certain. Only a cell of text keeps the zero of 5.200.
        return self._expect_commas and any(re.search(r"\.\d\d0\b", cell) for cell in cells)

    @cached_property
    def _in_file(self) -> set[str]:
        return {mark for cells in self._sheet.columns for mark in _proofs(cells[:200]).values()}


def _proofs(cells: np.ndarray) -> dict[str, str]:
    """The numbers that fit one decimal mark only, each with that mark."""
    text = " ".join(filter(looks_numeric, set(cells))).translate(NARROW)
    fitting = {run: [m for m in OTHER if fits(run, m)] for run in set(_DIGIT_RUN.findall(text))}
    return {digits: marks[0] for digits, marks in fitting.items() if len(marks) == 1}
