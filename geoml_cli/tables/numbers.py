"""The number in a cell, or the reason why it has none and the key that settles it."""

import math
import re

import numpy as np

from geoml_cli.tables.cells import NOT_AVAILABLE, match_key, tidy
from geoml_cli.tables.decimal_mark import NARROW, OTHER, TWO_READINGS, fits
from geoml_cli.tables.grid import Origin

# Trees compute in single precision and scalers square their values.
LARGEST = 1e30

_NUMBER = r"[+-]? ?(?:\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)(?:[eE][+-]?\d+)?"
_PLAIN = re.compile(_NUMBER)
_RANGE = re.compile(rf"({_NUMBER})%? ?(?:~|-|—|to|至) ?({_NUMBER})")
_BOUND = re.compile(rf"([<≤⩽]|[>≥⩾])=? ?({_NUMBER})")
_MARKED = re.compile(rf"([^\d(+-]{{0,3}}?) ?{_NUMBER} ?([^\d\s.,)][^\d]{{0,11}}[23]?)?")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}.*|\d+:\d\d.*|\d+月\d+日|\d+-[A-Z][a-z]{2}")
_POWER_OF_TEN = re.compile(r" ?[×x*] ?10\^")
_NUL_TO_SPACE = bytes.maketrans(b"\0", b" ")
_POWERS_OF_TEN = np.array([10**power for power in range(16)], float)
_SWAP_MARKS = str.maketrans(OTHER)


class Unreadable(Exception):
    """A cell is not plainly a number. `key` is the reading key that would settle it."""

    def __init__(self, problem: str, key: str | None = None) -> None:
        super().__init__(problem)
        self.key = key


def plain_numbers(joined: str, mark: str | None) -> np.ndarray:
    """The bare numbers among NUL-joined cells, at speed. Any other is NaN, for `NumberReader`."""
    if mark is None:
        joined = TWO_READINGS.sub("?", joined.translate(NARROW))
    elif mark == ",":
        joined = joined.translate(_SWAP_MARKS)
    values = _short_decimals(joined.encode(errors="replace"))
    if values is None:
        values = _floats(joined.replace("_", "?").split("\0"))  # Python would read 1_000
    values[~(np.abs(values) <= LARGEST)] = np.nan
    return values + 0.0  # -0 becomes 0, so that equal rows have equal bytes


def _short_decimals(joined: bytes) -> np.ndarray | None:
    """Reads cells such as -12.5 several times faster than `float`, if all are of that form.

    Up to 15 digits and a power of ten are both exact, so their quotient is rounded as by `float`.
    """
    if joined.translate(None, b"0123456789.-\0"):
        return None
    codes = np.frombuffer(joined + b"\0", np.uint8)
    ends, points = np.flatnonzero(codes == 0), np.flatnonzero(codes == ord("."))
    starts = np.append(0, ends[:-1] + 1)
    owners = np.searchsorted(ends, points)
    negative = codes[starts] == ord("-")
    digits = ends - starts - negative - np.bincount(owners, minlength=len(ends))
    malformed = negative.sum() != joined.count(b"-") or (np.diff(owners) == 0).any()
    if malformed or digits.min() < 1 or digits.max() > 15:
        return None
    whole = np.fromstring(joined.translate(_NUL_TO_SPACE, b"."), np.int64, sep=" ")
    places = np.zeros(len(ends), np.intp)
    places[owners] = ends[owners] - points - 1
    return whole / _POWERS_OF_TEN[places]


def _floats(cells: list[str]) -> np.ndarray:
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return np.fromiter(map(_float_or_nan, cells), float, len(cells))


def _float_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


class NumberReader:
    """Reads the cells of one column by the reading keys, and records the keys it needed."""

    def __init__(self, origin: Origin, mark: str | None) -> None:
        self._key, self._reading, self._mark = origin.key, origin.reading, mark
        self._missing = NOT_AVAILABLE | {match_key(text) for text in origin.reading.missing}
        marks = (tidy(text).translate(NARROW) for text in origin.reading.strip)
        self._strip = sorted(marks, key=len, reverse=True)
        self.keys_used: set[str] = set()

    def read(self, cell: str) -> float:
        if match_key(cell) in self._missing:
            return math.nan
        text = _POWER_OF_TEN.sub("e", tidy(cell).translate(NARROW).removeprefix("'"))
        value = self._read_percent(self._stripped(text), cell)
        if abs(value) > LARGEST:
            raise Unreadable(f"is beyond ±{LARGEST:g}. Correct it or use a larger unit.")
        return value

    def _stripped(self, text: str) -> str:
        for mark in self._strip:
            if (bare := text.removeprefix(mark).removesuffix(mark).strip()) != text:
                self.keys_used.add("strip")
                text = bare
        return text

    def _read_percent(self, text: str, cell: str) -> float:
        if not text.endswith("%"):
            return self._read_form(text, cell)
        value = self._read_form(text[:-1].strip(), cell)
        way = self._setting("percent", "a percentage", "number (12% is 12) or fraction (0.12)")
        return value / 100 if way == "fraction" else value

    def _read_form(self, text: str, cell: str) -> float:
        if len(text) > 100:
            raise self._no_number(text, cell)
        if _DATE.fullmatch(text) and not fits(text, ","):
            raise Unreadable("is a date or time. A spreadsheet may have made it from a number.")
        if _PLAIN.fullmatch(text):
            return self._read_plain(text)
        if ends := _RANGE.fullmatch(text):
            low, high = sorted(map(self._read_plain, ends.groups()))
            way = self._setting("ranges", "a range", "midpoint, low or high")
            return {"midpoint": (low + high) / 2, "low": low, "high": high}[way]
        if bound := _BOUND.fullmatch(text):
            value = self._read_plain(bound[2])
            way = self._setting("bounds", "a bound", "value (<5 is 5), half (2.5) or missing")
            half = value / 2 if bound[1] in "<≤⩽" and value > 0 else value
            return {"value": value, "half": half, "missing": math.nan}[way]
        raise self._no_number(text, cell)

    def _read_plain(self, text: str) -> float:
        sign = "-" if text.startswith("-") else ""
        digits, _, exponent = re.sub(r"^[+-]|[ ']", "", text).lower().partition("e")
        certain = exponent or re.search(r"\d[ ']\d", text)
        mark = self._mark_of(digits, certain=bool(certain))
        if "," in digits:
            self.keys_used.add("decimal commas" if mark == "," else "thousands commas")
        bare = digits.replace(OTHER[mark], "").replace(mark, ".")
        return float(f"{sign}{bare}e{exponent or 0}")

    def _mark_of(self, digits: str, *, certain: bool) -> str:
        key = self._key("decimal")
        if TWO_READINGS.fullmatch(digits):
            if certain:
                return digits[-4]
            if self._mark is None:
                whole, places = digits[:-4], digits[-3:]
                raise Unreadable(
                    f"could be {whole}.{places} (a decimal) or {whole}{places}. "
                    f'Set `{key}` to the file\'s decimal mark, "." or ",".',
                    "decimal",
                )
            return self._mark
        for mark in self._reading.decimal or OTHER:
            if fits(digits, mark):
                return mark
        raise Unreadable(f"has a comma or point out of place. Correct it, or check `{key}`.")

    def _setting(self, key: str, what: str, choices: str) -> str:
        if getattr(self._reading, key) is None:
            raise Unreadable(f"is {what}. Set `{self._key(key)}` to {choices}.", key)
        self.keys_used.add(key)
        return getattr(self._reading, key)

    def _no_number(self, text: str, cell: str) -> Unreadable:
        if marked := _MARKED.fullmatch(text[:100]):
            mark = marked[2] or marked[1]
            return Unreadable(
                f"is a number with '{mark}' beside it. If that does not change its value, "
                f'add it to the marks to ignore: `{self._key("strip")}: ["{mark}"]`.',
                "strip",
            )
        return Unreadable(
            "is not a number. If it marks a missing value, add it to "
            f'`{self._key("missing")}: ["{tidy(cell)[:40]}"]`.',
            "missing",
        )
