"""Searches a box for the best point that is safe and supported by cases. It knows no model.

A grid shows the whole safe region, so that an isolated patch of it can be passed over. Finer grids
then close in on the best point. Coordinates run from 0 to 1 along each side.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

# The points of the first grid and of each finer one, by the number of sides of the box.
FIRST_SIDE = {1: 513, 2: 65, 3: 17, 4: 9, 5: 5}
FINER_SIDE = {1: 129, 2: 17, 3: 9, 4: 5, 5: 5}
# Where each point costs many draws.
COSTLY_FIRST_SIDE = {1: 65, 2: 17, 3: 7, 4: 5, 5: 3}
COSTLY_FINER_SIDE = {1: 17, 2: 7, 3: 5, 4: 3, 5: 3}
# The search ends at a step this small, or after this many finer grids.
FINEST_STEP, MOST_ROUNDS = 2e-4, 6


class Grid(NamedTuple):
    """Points, and what was found at each."""

    # Points by sides, in the order of a flattened array.
    points: np.ndarray
    # Higher is better; NaN where the objective has no value.
    merit: np.ndarray
    # Within `data.limits`.
    possible: np.ndarray
    # Possible, and among the cases.
    supported: np.ndarray
    # Points by two: how far the answer could fall, and rise, and still meet the requirement.
    slack: np.ndarray

    def safe(self, shift: float = 0) -> np.ndarray:
        """Whether each point meets the requirement, with the model's answers moved by `shift`."""
        return (self.slack[:, 0] >= -shift) & (self.slack[:, 1] >= shift)

    def regions(self, shift: float = 0) -> np.ndarray:
        """A number for each connected safe region, and 0 elsewhere."""
        count, sides = self.points.shape
        shape = [round(count ** (1 / sides))] * sides
        return ndimage.label((self.safe(shift) & self.possible).reshape(shape))[0].ravel()

    def best_of(self, region: np.ndarray) -> int:
        return int(np.where(region & self.supported, self.merit, -np.inf).argmax())

    @property
    def cautious_end(self) -> int:
        """Along one side: the supported point at the end where the objective is worse.

        If the objective is best between the ends, it is the safer end.
        """
        ends = np.flatnonzero(self.supported)[[0, -1]]
        if self.merit[ends].max() < self.merit[self.supported].max():
            return int(ends[self.slack[ends].min(axis=1).argmax()])
        return int(ends[self.merit[ends].argmin()])

    def choose(self, shift: float = 0) -> int | None:
        """The best point of the region that holds the cautious end or, in a box, of the largest."""
        regions = self.regions(shift)
        sizes = np.bincount(regions[self.supported], minlength=2)
        if not sizes[1:].any():
            return None
        region = regions[self.cautious_end] if self.points.shape[1] == 1 else sizes[1:].argmax() + 1
        return self.best_of(regions == region) if region else None


class Found(NamedTuple):
    first: Grid
    last: Grid
    # The index of the best point in `last`, if there is one.
    best: int | None


def search(evaluate: Callable[[np.ndarray], Grid], sides: int, costly: bool) -> Found:
    """`evaluate` takes points by sides."""
    count = (COSTLY_FIRST_SIDE if costly else FIRST_SIDE)[sides]
    first = grid = evaluate(_points(count, sides))
    best, step = first.choose(), 1 / (count - 1)
    if best is None:
        return Found(first, first, None)
    count = (COSTLY_FINER_SIDE if costly else FINER_SIDE)[sides]
    for _ in range(MOST_ROUNDS):
        # The best point may lie further along a boundary than the next node.
        reach = step * (2 if count > 5 and sides > 1 else 1 if count > 3 else 0.6)
        around = grid.points[best] + reach * (2 * _points(count, sides) - 1)
        finer = evaluate(around.clip(0, 1))
        regions, centre = finer.regions(), len(around) // 2
        if not regions[centre]:
            break
        grid, best, step = finer, finer.best_of(regions == regions[centre]), 2 * reach / (count - 1)
        if step < FINEST_STEP:
            break
    return Found(first, grid, best)


def _points(count: int, sides: int) -> np.ndarray:
    return np.indices([count] * sides).reshape(sides, -1).T / (count - 1)
