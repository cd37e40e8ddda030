"""What a single cell looks like, and how headers and labels are matched."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from geoml_cli.text import loose

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\u00ad"))
NOT_AVAILABLE = frozenset({"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "<na>"})
SHEET_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)", re.IGNORECASE)
# Stands in a workbook's cell whose formula has no stored result.
UNCALCULATED = "#UNCALCULATED"

_NUMBER_LIKE = re.compile(
    r"[\s<>≤≥＜＞=~～≈'+\-−–－＋.,]*\d[\d\s.,．，'’~～〜+\-−–—－%％]*(?:[eE][+\-−]?\d+)?[a-z*]?\s*"
)
_WHOLE = re.compile(r"\+?(-?)0*(\d+?)(?:\.0*|,00?)?")


def looks_numeric(cell: str) -> bool:
    """Return whether a cell is a number, perhaps as a range, as a bound or with a footnote mark."""
    return len(cell) < 60 and _NUMBER_LIKE.fullmatch(cell) is not None


def mostly_numeric(cells: Sequence[str] | np.ndarray) -> bool:
    """Return whether at least half of a sample of a column's filled cells look like numbers."""
    filled = [cell for cell in cells[:: len(cells) // 50 + 1] if cell.strip()]
    return bool(filled) and 2 * sum(map(looks_numeric, filled)) >= len(filled)


def same_stem(stem: str, other: str) -> bool:
    """Return whether two headers without units agree. Short symbols keep their case: D is not d."""
    return header_key(stem) == header_key(other) if len(stem) > 2 else stem == other


def count_filled(row: Sequence[str]) -> int:
    return len(list(filter(str.strip, row)))


def tidy(text: str) -> str:
    """Return text on one line, without padding or invisible characters."""
    return " ".join(text.translate(_INVISIBLE).split())


def plain_whole(text: str) -> str:
    """Return `2.0` and `02` as `2`, and any other text as it is."""
    whole = _WHOLE.fullmatch(text) if len(text) < 60 else None
    return whole[1] + whole[2] if whole else text


def match_key(text: str) -> str:
    """Return the form in which spellings of one name are equal: `Ⅳ` and `iv`, `2.0` and `2`."""
    return plain_whole(loose(text.translate(_INVISIBLE)))


def header_key(text: str) -> str:
    """Return the `match_key` of a header, in which `stress_ratio` also equals `stress ratio`."""
    return match_key(text).replace("_", "")


class Names:
    """Names to look up: exactly first, then ignoring case, spacing and width."""

    def __init__(
        self, names: Iterable[tuple[str, int]], key: Callable[[str], str] = match_key
    ) -> None:
        self._key = key
        self._exact: dict[str, set[int]] = {}
        self._loose: dict[str, set[int]] = {}
        for name, index in names:
            self._exact.setdefault(tidy(name), set()).add(index)
            self._loose.setdefault(key(name), set()).add(index)

    @classmethod
    def of(cls, names: Iterable[str], key: Callable[[str], str] = match_key) -> "Names":
        return cls(((name, index) for index, name in enumerate(names)), key)

    def find(self, name: str, rivals: Iterable[str] = ()) -> list[int]:
        """Return the positions that match a name, except those that a rival spells exactly."""
        if exact := self._exact.get(tidy(name)):
            return sorted(exact)
        taken = {index for rival in rivals for index in self._exact.get(tidy(rival), ())}
        return sorted(self._loose.get(self._key(name), set()) - taken)
