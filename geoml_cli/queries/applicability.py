"""Whether new rows are like the training cases: in range, far outside it, or an unseen mixture."""

from functools import cached_property

import numpy as np

# A value this many times closer to zero than any case is taken for another unit.
UNIT_FACTOR = 5
# That holds where the cases keep clear of zero: the least is above this share of the median.
CLEAR_OF_ZERO = 0.01
# A row is unusual if it is this much further from the cases than all but the loneliest of them.
LONELY_QUANTILE, LONELY_FACTOR = 0.98, 1.5
FEWEST_CASES, MOST_CASES = 10, 2_000


def outside_range(cases: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Say for each value whether it lies beyond every case in its column. Gaps do not."""
    return (values < np.fmin.reduce(cases)) | (values > np.fmax.reduce(cases))


def near_limits(cases: np.ndarray) -> tuple[float, float]:
    """Return the limits beyond which a value suggests another unit, sign or kind of ground."""
    cases = cases[~np.isnan(cases)]
    if not len(cases):
        return -np.inf, np.inf
    if cases.max() <= 0 and cases.min() < 0:
        low, high = near_limits(-cases)
        return -high, -low
    low, high, median = cases.min(), cases.max(), np.median(cases)
    reach = max(high - low, abs(median) / 10)
    floor = low - reach
    if low >= 0:
        floor = max(floor, low / UNIT_FACTOR if low > CLEAR_OF_ZERO * median else 0)
    return float(floor), float(high + reach)


def far_outside(cases: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Say for each value of one column whether it lies beyond the `near_limits`."""
    low, high = near_limits(cases)
    return (values < low) | (values > high)


class UnusualCombinations:
    """Finds rows that are far from every case, such as a soft rock with a high wave speed.

    Ranks keep an outlier from setting the scale, and whitening makes a step across a correlation
    count for more than a step along it.
    """

    def __init__(self, cases: np.ndarray) -> None:
        from scipy.spatial import KDTree

        self.sorted_columns = [np.sort(column[~np.isnan(column)]) for column in cases.T]
        ranks = np.unique(self._ranks(cases), axis=0)
        covariance = np.atleast_2d(np.cov(ranks.T, bias=True)) + 1e-3 * np.eye(ranks.shape[1])
        self.whitening = np.linalg.cholesky(np.linalg.inv(covariance))
        self.tree = KDTree(ranks @ self.whitening)
        self.limit = np.inf
        if len(ranks) >= FEWEST_CASES:
            sample = self.tree.data[:: len(ranks) // MOST_CASES + 1]
            to_neighbour = self.tree.query(sample, k=2)[0][:, 1]
            self.limit = LONELY_FACTOR * np.quantile(to_neighbour, LONELY_QUANTILE)

    def _ranks(self, X: np.ndarray) -> np.ndarray:
        """Return each value's place among the cases, from 0 to 1. A gap stands in the middle."""
        ranks = np.full(X.shape, 0.5)
        for at, column in enumerate(self.sorted_columns):
            known = ~np.isnan(X[:, at])
            ends = [np.searchsorted(column, X[known, at], side) for side in ("left", "right")]
            ranks[known, at] = np.mean(ends, axis=0) / max(1, len(column))
        return ranks

    def distances(self, X: np.ndarray) -> np.ndarray:
        return self.tree.query(self._ranks(X) @ self.whitening)[0]

    def find(self, X: np.ndarray) -> np.ndarray:
        # A rough search finds a near enough case for most rows, several times more quickly.
        unusual = self.tree.query(self._ranks(X) @ self.whitening, eps=2)[0] > self.limit
        unusual[unusual] = self.distances(X[unusual]) > self.limit
        return unusual


class Applicability:
    """Compares rows with a model's training `cases`. Both are laid out as `Table.X`.

    `used` and `categorical` say for each column whether the model uses it, and whether it holds
    categories.
    """

    def __init__(self, cases: np.ndarray, used: np.ndarray, categorical: np.ndarray) -> None:
        self.cases, self.used, self.numeric = cases, used, used & ~categorical

    def outside(self, X: np.ndarray) -> np.ndarray:
        """Flag each cell of X that holds a number beyond those trained on, or a new category."""
        outside = outside_range(self.cases, X)
        for at in np.flatnonzero(self.used & ~self.numeric):
            outside[:, at] = ~np.isin(X[:, at], self.cases[:, at]) & ~np.isnan(X[:, at])
        return outside & self.used

    def far_outside(self, X: np.ndarray) -> np.ndarray:
        """Say for each row whether some number lies beyond its column's `near_limits`."""
        far = np.zeros(len(X), bool)
        for at in np.flatnonzero(self.numeric):
            far |= far_outside(self.cases[:, at], X[:, at])
        return far

    def unusual(self, X: np.ndarray) -> np.ndarray:
        """Say for each row whether its numbers together are far from those of every case."""
        if self.numeric.sum() < 2:
            return np.zeros(len(X), bool)
        return self.combinations.find(X[:, self.numeric])

    def supports(self, X: np.ndarray) -> np.ndarray:
        """Say for each row whether it lies among the cases: in range, and not `unusual`."""
        return ~self.outside(X).any(axis=1) & ~self.unusual(X)

    def distance_beyond(self, X: np.ndarray) -> np.ndarray:
        """Return how far each row lies beyond the cases, which is 0 if they support its numbers.

        It is a share of a column's range or, for an unusual row, of the distance that is usual.
        """
        distance = np.zeros(len(X))
        if self.numeric.sum() > 1:
            usual = self.combinations
            distance = np.maximum(usual.distances(X[:, self.numeric]) / usual.limit - 1, 0)
        for at in np.flatnonzero(self.numeric):
            cases, values = self.cases[:, at], X[:, at]
            if np.fmin.reduce(cases) > 0:
                cases, values = np.log(cases), np.log(np.maximum(values, 1e-300))
            low, high = np.fmin.reduce(cases), np.fmax.reduce(cases)
            beyond = np.maximum(low - values, values - high)
            distance = np.fmax(distance, beyond / (high - low or 1))
        return distance

    @cached_property
    def combinations(self) -> UnusualCombinations:
        return UnusualCombinations(self.cases[:, self.numeric])
