"""Reading the number in a cell: decimal marks, ranges, bounds, percentages and footnote marks."""

import math
import re
from functools import cached_property
from typing import Any

import numpy as np

from geoml_cli.config.data_schema import Reading
from geoml_cli.tables.read.cells import NOT_AVAILABLE, looks_numeric, match_key, tidy
from geoml_cli.tables.read.sheet import Sheet

# Where one of these is the decimal mark, the other sets thousands apart.
_OTHER_MARK = {".": ",", ",": "."}
# A decimal number with three places, or a whole number with its thousands set apart.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# Full-width characters, and unusual spaces and dashes.
_TO_ASCII = str.maketrans(
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
    | dict.fromkeys("\u00a0\u2009\u202f\u3000", " ")
    | {"−": "-", "–": "-", "‐": "-", "‑": "-", "〜": "~", "∼": "~", "’": "'"}
)
_DIGIT_RUN = re.compile(r"[\d.,]*\d")
_SPELLING = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:\{other}\d{{3}})+)(?:\{mark}\d*)?")
    for mark, other in _OTHER_MARK.items()
}

# Trees compute in single precision and scalers square their values.
LARGEST = 1e30

_NUMBER = r"[+-]? ?(?:\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)(?:[eE][+-]?\d+)?"
_PLAIN = re.compile(_NUMBER)
_RANGE = re.compile(rf"({_NUMBER})%? ?(?:~|-|—|to|至) ?({_NUMBER})")
_BOUND = re.compile(rf"([<≤⩽]|[>≥⩾])=? ?({_NUMBER})")
_MARKED = re.compile(rf"([^\d(+-]{{0,3}}?) ?{_NUMBER} ?([^\d\s.,)][^\d]{{0,11}}[23]?)?")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}.*|\d+:\d\d.*|\d+月\d+日|\d+-[A-Z][a-z]{2}")
_POWER_OF_TEN = re.compile(r" ?[×x*] ?10\^")
_SWAP_MARKS = str.maketrans(_OTHER_MARK)


def _fits_mark(digits: str, mark: str) -> bool:
    """Return whether digits with commas and points are a number under this decimal mark."""
    return _SPELLING[mark].fullmatch(digits) is not None


class DecimalMarks:
    """Settles `1,234` and `1.234` from the other numbers of the column, then of the file.

    `expect_commas` says that the training table had decimal commas, so a point needs proof too.
    """

    def __init__(self, sheet: Sheet, expect_commas: bool) -> None:
        self._sheet, self._expect_commas = sheet, expect_commas

    def of(self, cells: np.ndarray, distinct: np.ndarray) -> str | None:
        """Return a column's decimal mark, or None if its ambiguous cells need the `decimal` key."""
        if self._sheet.origin.reading.decimal:
            return self._sheet.origin.reading.decimal
        text = "".join(distinct)
        present = {mark for mark in _OTHER_MARK if mark in text or chr(ord(mark) + 0xFEE0) in text}
        if len(present) == 2:
            return self._of_mixed(distinct)
        return self._of_single(cells, present.pop()) if present else "."

    def _of_mixed(self, cells: np.ndarray) -> str | None:
        proofs = _proven_marks(cells)
        marks = set(proofs.values())
        grouped = any(_OTHER_MARK[mark] in digits for digits, mark in proofs.items())
        return marks.pop() if len(marks) == 1 and grouped else None

    def _of_single(self, cells: np.ndarray, sign: str) -> str | None:
        proven = set(_proven_marks(cells[:20]).values()) or set(_proven_marks(cells).values())
        if proven:
            return proven.pop() if len(proven) == 1 else None
        if sign == "," or self._point_needs_proof(cells):
            # Other columns alone never prove that a point is a thousands separator.
            agreed = self._in_file in ({sign}, {"."})
            return next(iter(self._in_file)) if agreed else None
        return "." if "," not in self._in_file else None

    def _point_needs_proof(self, cells: np.ndarray) -> bool:
        if self._sheet.grid.delimiter is not None:
            return self._expect_commas or self._sheet.grid.delimiter == ";"
        # A workbook's stored numbers are certain. Only a cell of text keeps the zero of 5.200.
        return self._expect_commas and any(re.search(r"\.\d\d0\b", cell) for cell in cells)

    @cached_property
    def _in_file(self) -> set[str]:
        return {
            mark for cells in self._sheet.columns for mark in _proven_marks(cells[:200]).values()
        }


def _proven_marks(cells: np.ndarray) -> dict[str, str]:
    """Return the numbers that fit one decimal mark only, each with that mark."""
    text = " ".join(filter(looks_numeric, set(cells))).translate(_TO_ASCII)
    fitting = {
        run: [m for m in _OTHER_MARK if _fits_mark(run, m)] for run in set(_DIGIT_RUN.findall(text))
    }
    return {digits: marks[0] for digits, marks in fitting.items() if len(marks) == 1}


class Unreadable(Exception):
    """A cell is not plainly a number. `key` is the reading key that would settle it."""

    def __init__(self, code: str, key: str | None = None, **arguments: Any) -> None:
        self.code, self.key, self.arguments = code, key, arguments


def plain_numbers(cells: list[str], mark: str | None) -> np.ndarray:
    """Return the cells as `float` reads them. The others are NaN, and left to `NumberReader`."""
    # One pass over the whole column is far quicker than one for each cell. No cell holds a NUL.
    original = text = "\0".join(cells)
    if mark is None:
        text = _AMBIGUOUS.sub("?", text.translate(_TO_ASCII))
    elif mark == ",":
        text = text.translate(_SWAP_MARKS)
    text = text.replace("_", "?")  # Python would read 1_000
    if text != original:
        cells = text.split("\0")
    try:
        values = np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        values = np.fromiter(map(_float_or_nan, cells), float, len(cells))
    values[~(np.abs(values) <= LARGEST)] = np.nan
    return values + 0.0  # -0 becomes 0, so that equal rows have equal bytes


def _float_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


class NumberReader:
    """Reads the cells of one column by the reading keys, and records the keys it needed."""

    def __init__(self, reading: Reading, decimal: str | None) -> None:
        self._reading, self._mark = reading, decimal
        self._missing = NOT_AVAILABLE | {match_key(mark) for mark in reading.gap_marks}
        marks = (tidy(text).translate(_TO_ASCII) for text in reading.strip)
        self._strip = sorted(marks, key=len, reverse=True)
        self.keys_used: set[str] = set()

    def read(self, cell: str) -> float:
        if match_key(cell) in self._missing:
            return math.nan
        text = _POWER_OF_TEN.sub("e", tidy(cell).translate(_TO_ASCII).removeprefix("'"))
        text = self._stripped(text)
        value = self._read_form(text.removesuffix("%").strip(), cell)
        if text.endswith("%") and self._setting("percent") == "fraction":
            value /= 100
        if abs(value) > LARGEST:
            raise Unreadable("tables.too_large", largest=LARGEST)
        return value

    def _stripped(self, text: str) -> str:
        for mark in self._strip:
            if (bare := text.removeprefix(mark).removesuffix(mark).strip()) != text:
                self.keys_used.add("strip")
                text = bare
        return text

    def _read_form(self, text: str, cell: str) -> float:
        if len(text) > 100:
            raise self._no_number(text, cell)
        if _DATE.fullmatch(text) and not _fits_mark(text, ","):
            raise Unreadable("tables.date")
        if _PLAIN.fullmatch(text):
            return self._read_plain(text)
        if ends := _RANGE.fullmatch(text):
            low, high = sorted(map(self._read_plain, ends.groups()))
            way = self._setting("ranges")
            return {"midpoint": (low + high) / 2, "low": low, "high": high}[way]
        if bound := _BOUND.fullmatch(text):
            value = self._read_plain(bound[2])
            way = self._setting("bounds")
            half = value / 2 if bound[1] in "<≤⩽" and value > 0 else value
            return {"value": value, "half": half, "missing": math.nan}[way]
        raise self._no_number(text, cell)

    def _read_plain(self, text: str) -> float:
        sign = "-" if text.startswith("-") else ""
        digits, _, exponent = re.sub(r"^[+-]|[ ']", "", text).lower().partition("e")
        certain = exponent or re.search(r"\d[ ']\d", text)
        mark = self._mark_of(digits, certain=bool(certain))
        if "," in digits:
            self.keys_used.add("decimal_commas" if mark == "," else "thousands_commas")
        bare = digits.replace(_OTHER_MARK[mark], "").replace(mark, ".")
        return float(f"{sign}{bare}e{exponent or 0}")

    def _mark_of(self, digits: str, *, certain: bool) -> str:
        if _AMBIGUOUS.fullmatch(digits):
            if certain:
                return digits[-4]
            if self._mark is None:
                raise Unreadable(
                    "tables.two_readings", "decimal", whole=digits[:-4], places=digits[-3:]
                )
            return self._mark
        for mark in self._reading.decimal or _OTHER_MARK:
            if _fits_mark(digits, mark):
                return mark
        raise Unreadable("tables.misplaced_mark")

    def _setting(self, key: str) -> str:
        if getattr(self._reading, key) is None:
            raise Unreadable(f"tables.needs_{key}", key)
        self.keys_used.add(key)
        return getattr(self._reading, key)

    def _no_number(self, text: str, cell: str) -> Unreadable:
        if marked := _MARKED.fullmatch(text[:100]):
            return Unreadable("tables.marked_number", "strip", mark=marked[2] or marked[1])
        return Unreadable("tables.not_a_number", "missing", mark=tidy(cell)[:40])
