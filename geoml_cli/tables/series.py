"""Rows that are steps of one test, such as the loads on one pile or the readings of one gauge.

Such rows share all their features but the one that is stepped, so a model that has seen some of
them recognises the test. Rows of a factorial design or of coarse features share values too, but
there each set has a neighbour that differs in just one more feature. The search uses neither the
target nor the order of the rows.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geoml_cli.tables.copies import find_copies
from geoml_cli.tables.table import Table

_FEWEST_TESTS, _FEWEST_STEPS = 5, 3
# The share of the distinct rows that must be steps.
_LEAST_SHARE = 1 / 3
# Fewer steps than this may be separate specimens of a laboratory programme.
_LONG_SERIES = 5
# A feature identifies the tests if it has this many different values for each of them.
_OWN_VALUES = 0.8
# Rows are compared with all the others for up to this many rows, and about this many cells.
_PROBES, _PROBED_CELLS = 60, 20_000_000


@dataclass(frozen=True)
class Series:
    # The features that change from step to step.
    stepped: tuple[str, ...]
    # A number per row, equal for the rows of one test.
    test: np.ndarray


def find_series(table: Table, features: Sequence[str]) -> Series | None:
    """Return the tests that the rows are steps of, or None if they are separate cases."""
    names = sorted(features)
    identical = find_copies(table, names).identical
    distinct = np.unique(identical, return_index=True)[1]
    if len(names) < 3 or len(distinct) < _FEWEST_TESTS * _FEWEST_STEPS:
        return None
    # Features by rows. A gap equals a gap.
    values = np.array([np.nan_to_num(table.numbers(name)[distinct], nan=np.inf) for name in names])
    varies = values.min(axis=1) < values.max(axis=1)
    names, values = np.array(names)[varies], values[varies]

    is_stepped = np.array(Counter(map(tuple, _differences(values))).most_common(1)[0][0])
    stepped = tuple(names[is_stepped].tolist())
    if 2 * len(stepped) > len(names) or set(stepped) & set(table.categories):
        return None
    shared = pd.DataFrame(values[~is_stepped].T)
    test = shared.groupby(list(shared.columns)).ngroup().to_numpy()
    _, first, sizes = np.unique(test, return_index=True, return_counts=True)
    steps = sizes[sizes >= _FEWEST_STEPS]
    if len(steps) < _FEWEST_TESTS or steps.sum() < _LEAST_SHARE * len(test):
        return None

    is_long = np.median(steps) >= _LONG_SERIES
    if not _are_unlike(values[~is_stepped][:, first], bool(is_long)):
        return None
    return Series(stepped, test[identical]) if _move_together(values[is_stepped], test) else None


def _are_unlike(tests: np.ndarray, is_long: bool) -> bool:
    """Return whether the shared features identify each test, unlike the levels of a design."""
    unlike = np.median(_differences(tests).sum(axis=1))
    if not is_long:
        return bool(unlike >= max(2, len(tests) / 2))
    has_own_value = max(len(np.unique(values)) for values in tests) >= _OWN_VALUES * tests.shape[1]
    return bool(unlike >= 2 or (has_own_value and len(tests) >= 2))


def _differences(values: np.ndarray) -> np.ndarray:
    """Return the features in which each sampled row differs from its most similar row.

    `values` is features by distinct rows, and the result is sampled rows by features.
    """
    count = values.shape[1]
    probes = min(count, int(np.clip(_PROBED_CELLS / values.size, 5, _PROBES)))
    found = []
    for row in np.linspace(0, count - 1, probes).astype(int):
        differs = values != values[:, [row]]
        distance = differs.sum(axis=0)
        distance[row] = len(values) + 1
        found.append(differs[:, distance.argmin()])
    return np.array(found)


def _move_together(stepped: np.ndarray, test: np.ndarray) -> bool:
    """Return whether the stepped features move together within the tests, as load and time do."""
    order = np.lexsort((*stepped[::-1], test))
    before, after = stepped[:, order[:-1]], stepped[:, order[1:]]
    is_within = np.diff(test[order]) == 0
    rises, falls = ((moved & is_within).sum(axis=1) for moved in (after > before, after < before))
    return bool((np.minimum(rises, falls) <= 0.1 * (rises + falls)).all())
