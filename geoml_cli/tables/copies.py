"""Rows that may be one case entered twice: identical rows, and near-copies.

Near-copies agree on every feature to within rounding or 2%. In a dense table or a series of
tests separate cases do that too, so a pair must also lie far closer together than to the rows
around it, and the table must hold more such pairs than chance would give. The target is unused.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat

import numpy as np

from geoml_cli.tables.table import Table

# The share of a value by which a copy may differ, and the most that rounding may explain.
_TOLERANCE = 0.02
_COARSEST_ROUNDING = 0.1
# A row's surroundings reach to this neighbour, so a case is found in up to this many versions.
_NEIGHBOURS = 8
# The farthest that a copy may be, as a share of the distance to that neighbour. The rows of an
# evenly sampled profile are at a quarter, so they are not taken for copies.
_CLOSENESS = 0.2
# The share of pairs that may be coincidences, and the level at which chance is ruled out.
_FALSE_SHARE = 0.1
_SIGNIFICANCE = 0.01
_FEW_ROWS = 500
# Beyond this many rows the search is bounded, so that its time grows with the rows and no faster.
_MANY_ROWS = 10_000
_SAMPLED_ROWS = 3_000


@dataclass(frozen=True)
class Copies:
    # A number per row, equal for rows whose features are all equal or missing alike.
    identical: np.ndarray
    # Pairs of those numbers, one pair to a line, whose rows are near-copies of each other.
    near_pairs: np.ndarray
    # A number per row, equal for rows that are identical or joined by near-copies.
    joined: np.ndarray

    def identical_to(self, rows: np.ndarray) -> np.ndarray:
        """Return whether each row of the table is identical to one of `rows`."""
        return np.isin(self.identical, self.identical[rows])

    def near_to(self, rows: np.ndarray) -> np.ndarray:
        """Return whether each row of the table is a near-copy of one of `rows`."""
        among_rows = np.isin(self.near_pairs, self.identical[rows])
        return np.isin(self.identical, self.near_pairs[:, ::-1][among_rows])


def find_copies(table: Table, features: Sequence[str]) -> Copies:
    """Return the identical rows and near-copies in these features. The search is cached."""
    names = sorted(features)
    content = b"".join(table.numbers(name).tobytes() for name in names)
    return _search(content, tuple(name in table.categories for name in names))


@lru_cache(maxsize=4)
def _search(content: bytes, is_category: tuple[bool, ...]) -> Copies:
    columns = np.frombuffer(content).reshape(len(is_category), -1)
    # Adding zero turns -0.0 into 0.0, so that equal values have equal bytes.
    values = np.add(columns.T, 0.0, order="C")
    values[np.isnan(values)] = np.inf
    rows = values.view(f"V{8 * len(columns)}").ravel()
    _, distinct, identical = np.unique(rows, return_index=True, return_inverse=True)
    pairs = _near_pairs(columns.take(distinct, axis=1), is_category)
    return Copies(identical, pairs, linked_sets(pairs, len(distinct))[identical])


def linked_sets(pairs: np.ndarray, count: int) -> np.ndarray:
    """Number `count` items so that those which a chain of `pairs` links share a number."""
    if not len(pairs):
        return np.arange(count)

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def _near_pairs(columns: np.ndarray, is_category: tuple[bool, ...]) -> np.ndarray:
    """Return the pairs of near-copies among distinct rows."""
    count = columns.shape[1]
    none = np.empty((0, 2), dtype=int)
    if count <= 2 * _NEIGHBOURS:
        return none
    # The farthest that a copy is sought. It shrinks beyond 10,000 rows, to bound the work.
    reach = min(0.1, 10 / count**0.5)
    candidates = _rows_with_neighbours(columns, is_category, reach)
    if not len(candidates):
        return none
    if len(candidates) <= _FEW_ROWS:
        # A few rows share a cell by chance. Comparing them saves a tree of the whole table.
        few = np.column_stack(list(map(_positions, columns, is_category, repeat(candidates))))
        if all((np.abs(few - point).max(axis=1) <= reach).sum() == 1 for point in few):
            return none
    points = np.column_stack(list(map(_positions, columns, is_category)))
    if len(candidates) > _MANY_ROWS:
        # If a sample holds no copy, they are too rare to move a score.
        sample = candidates[:: len(candidates) // _SAMPLED_ROWS]
        if not _agree(columns, _close_pairs(points, sample, reach)[0]).any():
            return none
    pairs, chances = _close_pairs(points, candidates, reach)
    agree = _agree(columns, pairs)
    return pairs[agree][_beyond_chance(chances[agree], count)]


def _positions(
    values: np.ndarray, is_category: bool, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Return each value's place from 0 to 1 among the column's distinct values.

    No unit, offset or skew distorts it. Gaps and categories are near only to their equals.
    """
    levels = values[~np.isnan(values)]
    if len(levels) > _MANY_ROWS:
        # Most distinct values of a long, skewed column lie in its tail, and would crowd the rows
        # into one corner. Its percentiles spread them evenly.
        ordered = np.sort(levels)
        levels = ordered[np.linspace(0, len(ordered) - 1, 101).astype(int)]
    levels, values = np.unique(levels), values[rows]
    known = ~np.isnan(values)
    if is_category or not known.any():
        return np.where(known, values, -1)
    shares = np.linspace(0, 1, min(len(levels), 11))
    deciles = np.interp(shares * (len(levels) - 1), np.arange(len(levels)), levels)
    # Rounded, so that the last bits of a change of unit decide no tie.
    return np.where(known, np.interp(values, deciles, shares).round(9), -1)


def _rows_with_neighbours(
    columns: np.ndarray, is_category: tuple[bool, ...], reach: float
) -> np.ndarray:
    """Return the rows that may have another within `reach`. This is far faster than a k-d tree.

    Each column in turn cuts the rows into smaller cells, and a row alone in its cell is dropped.
    A row just below a cut enters the cell above as well, so that no close pair is parted.
    """
    count = columns.shape[1]
    rows, cells = np.arange(count), np.zeros(count, dtype=int)
    for values, categorical in zip(columns, is_category, strict=True):
        if not 0 < len(rows) <= 10 * count:
            break
        column = _positions(values, categorical, rows)
        # Slice 0 holds gaps, 1 to 5 the fifths of a column, and the last all later categories.
        own, above = (
            (4.999 * place + 1).clip(0, 6).astype(np.int8)
            for place in (column, np.minimum(column + reach, np.ceil(column)))
        )
        twice = np.flatnonzero(own != above)
        cells = np.concatenate([7 * cells + own, 7 * cells[twice] + above[twice]])
        rows = np.concatenate([rows, rows[twice]])
        is_shared = np.bincount(cells) > 1
        kept = is_shared[cells]
        rows, cells = rows[kept], np.cumsum(is_shared)[cells[kept]]
    return np.unique(rows)


def _close_pairs(
    points: np.ndarray, candidates: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs much closer than their surroundings, and how likely each is by chance."""
    from scipy.spatial import KDTree

    tree = KDTree(points, balanced_tree=len(points) <= _MANY_ROWS)
    # Sorting all of a long table would take as long as the search.
    order = np.lexsort(points.T) if len(points) <= _MANY_ROWS else np.arange(len(points))
    sample = points[order[:: len(points) // 200 + 1]]
    inner, outer = tree.query(sample, [_NEIGHBOURS + 1, 2 * _NEIGHBOURS + 1], p=np.inf)[0].T
    # Twice the neighbours take 2 ** (1 / dimensions) times the distance. Related columns span
    # fewer dimensions than their number, which makes close rows likelier.
    dimensions = 1 / max(np.log2((outer + 1e-9) / (inner + 1e-9)).mean(), 1e-9)
    # A remote row's surroundings count as no wider than is usual in the table.
    horizon = min(reach / _CLOSENESS, np.quantile(inner, 0.9) + 1e-9)

    nearest, _ = tree.query(
        points[candidates], [2], p=np.inf, distance_upper_bound=_CLOSENESS * horizon
    )
    rows = candidates[np.isfinite(nearest[:, 0])]
    distances, neighbours = tree.query(
        points[rows], _NEIGHBOURS + 1, p=np.inf, distance_upper_bound=horizon
    )
    surroundings = np.full(len(points) + 1, horizon)
    surroundings[rows] = distances[:, -1].clip(1e-9, horizon)
    ratios = distances / np.minimum(surroundings[rows, None], surroundings[neighbours])
    at, rank = np.nonzero((ratios < _CLOSENESS - 1e-6) & (rows[:, None] < neighbours))
    pairs = np.column_stack([rows[at], neighbours[at, rank]])
    distance, ratio = distances[at, rank], ratios[at, rank]
    by_column = _chance_by_column(points, pairs, neighbours[at, 1:], distance, ratio)
    return pairs, np.maximum((_NEIGHBOURS - 1) * ratio**dimensions, by_column)


def _chance_by_column(
    points: np.ndarray,
    pairs: np.ndarray,
    neighbours: np.ndarray,
    distance: np.ndarray,
    ratio: np.ndarray,
) -> np.ndarray:
    """Return the chance that a row nearby, or any in the table, is as close in every column.

    Sharing a value says little where many rows have it, as with gaps and coarse columns.
    """
    if not len(pairs):
        return np.empty(0)
    is_other = (neighbours < len(points)) & (neighbours != pairs[:, 1:])
    nearby, anywhere = np.ones((2, len(pairs)))
    for column in points.T:
        value = column[pairs[:, 0]]
        levels, counts = np.unique(column, return_counts=True)
        share_of_table = (counts[np.searchsorted(levels, value)] - 2) / len(points)
        is_alike = is_other & (column.take(neighbours, mode="clip") == value[:, None])
        share_nearby = is_alike.sum(axis=1) / is_other.sum(axis=1).clip(1)
        nearby *= np.max([ratio, share_of_table, share_nearby], axis=0)
        anywhere *= np.maximum(2 * distance, share_of_table)
    return np.maximum((_NEIGHBOURS - 1) * nearby, len(points) * anywhere)


def _agree(columns: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return whether each pair agrees in every column to within rounding or the tolerance."""
    first, second = np.nan_to_num(columns[:, pairs[:, 0]]), np.nan_to_num(columns[:, pairs[:, 1]])
    # Slightly less, so that a difference right on a limit is within it in any unit.
    difference = np.abs(first - second) * (1 - 1e-9)
    size = np.maximum(np.abs(first), np.abs(second))
    # Near zero, rounding is judged by the size of the column's other values.
    typical = np.median(np.abs(np.nan_to_num(columns)), axis=1, keepdims=True)
    is_small = difference <= _COARSEST_ROUNDING * np.maximum(size, typical)
    finer, coarser = np.sort([last_place(first), last_place(second)], axis=0)
    is_rounded = is_small & (difference <= coarser / 2)
    # A ratio that was worked out again moves by one in its last digit, or as far as rounding
    # moved its inputs.
    is_one_off = is_small & (difference <= finer)
    moved = np.divide(difference, size, out=np.zeros_like(size), where=is_rounded & (size > 0))
    tolerance = _TOLERANCE + np.minimum(moved.max(axis=0), _COARSEST_ROUNDING / 2)
    return np.all(is_rounded | is_one_off | (difference <= tolerance * size), axis=0)


def last_place(values: np.ndarray) -> np.ndarray:
    """Return the last significant digit's place: 0.01 for 2.65, 10 for 2650, infinite for 0."""
    size = np.where(values == 0, 1, np.abs(values))
    leading = 10 ** np.floor(np.log10(size) + 1e-12)
    digits = np.round(size / leading * 1e8)
    trailing_zeros = sum(digits % 10**power == 0 for power in range(1, 9))
    return np.where(values == 0, np.inf, leading * 10.0 ** (trailing_zeros - 8))


def _beyond_chance(chances: np.ndarray, rows: int) -> np.ndarray:
    """Select the closest pairs, as long as they far outnumber the expected coincidences.

    This is Benjamini and Hochberg's rule, with a Poisson test that keeps a clean table clean.
    """
    from scipy.special import pdtrc

    ordered = np.sort(chances)
    found, expected = np.arange(1, len(ordered) + 1), ordered * rows / 2
    passes = (expected <= _FALSE_SHARE * found) & (pdtrc(found - 1, expected) < _SIGNIFICANCE)
    return chances <= ordered[passes].max(initial=-1)
