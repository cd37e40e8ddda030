"""What the searches for relations share: their result, and a column with its rounding."""

import keyword
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geoml_cli.tables import vocabulary
from geoml_cli.tables.copies import last_place

# Fewer different cases than this could agree by chance.
FEWEST_ROWS = 12
FEWEST_FOR_A_PAIR = 20
# A computed column has at least this many different values.
FEWEST_VALUES = 8
# The share of rows in which a relation must hold.
HOLDS_IN = 0.85
# The searches look at this many rows. What they find is checked on all.
SAMPLE = 300
_MOST_DIGITS = 9
# A column that is exact in this share of the rows is as good as exact in all.
_MOSTLY = 0.75


@dataclass(frozen=True)
class Relation:
    """A column that is computed from others."""

    column: str
    parts: tuple[str, ...]
    # As in `data.derive`. None for a monotone function of one part whose form is unknown.
    formula: str | None
    # Positions of the rows whose value differs from the computed one by more than rounding.
    wrong_rows: tuple[int, ...]
    # For each part, 1 if the column rises with it and -1 if it falls.
    signs: tuple[int, ...] = ()
    is_product: bool = False
    # Whether it is a product of several parts and of a constant that was fitted to the table.
    is_fitted: bool = False


@dataclass(frozen=True)
class SolvedRelation:
    """A relation solved for one of its columns, with a score of how computed that one looks."""

    relation: Relation
    plausibility: float


class NumberColumn:
    """A column of numbers, and how finely they were written."""

    def __init__(self, name: str, values: np.ndarray) -> None:
        self.name = name
        self.values = np.where(np.isfinite(values), values, np.nan).astype(float)

    @property
    def in_formula(self) -> str:
        is_plain = self.name.isascii() and self.name.isidentifier()
        return self.name if is_plain and not keyword.iskeyword(self.name) else f"`{self.name}`"

    @cached_property
    def logs(self) -> np.ndarray:
        return np.log(np.where(self.values > 0, self.values, np.nan))

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.values[~np.isnan(self.values)]))

    @cached_property
    def _unit(self) -> float:
        """The factor of a past change of unit, such as 0.3048, or else 1.

        Values that were rounded and then converted are whole multiples of it.
        """
        sizes = np.unique(np.abs(self.values[sample_of(np.flatnonzero(~np.isnan(self.values)))]))
        gap = np.diff(sizes).min(initial=sizes[-1])
        for unit in (1e-6, *gap / np.arange(1, 11)):
            multiples = sizes / unit
            if np.abs(multiples - np.round(multiples)).max() < 1e-3:
                return 1.0 if unit == 1e-6 else float(sizes[-1] / np.round(multiples[-1]))
        return 1.0

    @cached_property
    def _first_digit(self) -> np.ndarray:
        """The power of ten of each value's first digit. NaN for zero."""
        sizes = np.where(self.values != 0, np.abs(self.values) / self._unit, np.nan)
        return np.floor(np.log10(sizes) + 1e-12)

    @cached_property
    def _digits(self) -> np.ndarray:
        """The number of significant digits in each value, without zeros at its end."""
        return self._first_digit + 1 - np.log10(last_place(self.values / self._unit)).round()

    @cached_property
    def steps(self) -> np.ndarray:
        """The unit of each value's last digit. Among values such as 0.28, that of 0.3 is 0.01."""
        first, digits = self._first_digit, self._digits
        last, known = first + 1 - digits, ~np.isnan(first)
        # A column is rounded to a number of decimals, or of significant digits.
        by_decimals = quantile(last[known], 0.25)
        by_digits = first + 1 - quantile(digits[known], 0.75)
        steps = self._unit * 10 ** np.fmin(last, np.fmax(by_decimals, by_digits))
        if by_decimals >= 0 and self.distinct < 2 * FEWEST_VALUES:
            return np.zeros(len(steps))  # counts, ratings and nominal sizes are exact
        return steps

    def looks_computed(self, computed: np.ndarray) -> float:
        """Score how likely it is that this column is the computed one of a relation.

        A computed column equals the formula's result to its last digit, which counts for more if it
        has many digits. It has more different values than its parts, and often an index's name.
        """
        known = ~np.isnan(self.values + computed)
        errors = np.abs(self.values - computed)[known]
        exact = min(np.mean(errors <= 1.001 * self.steps[known] + 1e-9) / _MOSTLY, 1)
        digits = np.mean(np.minimum(self._digits[known & (self.values != 0)], 5))
        variety = np.log(self.distinct / len(self.values))
        return exact * (1 + 1.5 * digits) + variety / 2 + 2 * vocabulary.names_an_index(self.name)


def quantile(values: np.ndarray, share: float) -> float:
    """Return the value at this share of the sorted values, many times quicker than numpy's."""
    place = min(int(share * len(values)), len(values) - 1)
    return float(np.partition(values, place)[place])


def spread(values: np.ndarray) -> float:
    """Return the distance from the median within which 85% of the values lie."""
    return quantile(np.abs(values - quantile(values, 0.5)), HOLDS_IN)


def sample_of(rows: np.ndarray) -> np.ndarray:
    """Return up to `SAMPLE` of these positions, evenly spaced."""
    return rows if len(rows) <= SAMPLE else rows[np.arange(SAMPLE) * len(rows) // SAMPLE]


def shortest(number: float, within: float) -> float:
    """Return the number with the fewest digits that is this near, such as 0.65 for 0.6494."""
    candidates = [0.0, *(float(f"{number:.{digits}g}") for digits in range(1, _MOST_DIGITS))]
    return next((short for short in candidates if abs(short - number) <= within), number)
