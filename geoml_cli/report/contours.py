"""The geometry of a chart: the scale of its axes, and its zones and levels in grid steps."""

import math
from collections.abc import Callable

import numpy as np
from contourpy import contour_generator

# Each halving of a grid step is one more prediction for every point of a boundary.
HALVINGS = 7
# An axis is logarithmic if its ends have this ratio, and half the cases lie in this share of it.
WIDE_RATIO, CROWDED_SHARE = 50, 0.2


def suits_logarithm(cases: np.ndarray, low: float, high: float) -> bool:
    """Say whether half of the cases would crowd at the low end of a linear axis with these ends."""
    is_wide = min(low, np.nanmin(cases)) > 0 and high > WIDE_RATIO * low
    return bool(is_wide and np.nanmedian(cases) < low + CROWDED_SHARE * (high - low))


def level_lines(values: np.ndarray, level: float) -> list[np.ndarray]:
    """Return the lines along which `values`, indexed by y then x, cross a level.

    Along a single axis, each line is one point.
    """
    if values.ndim == 1:
        excess = values.astype(float) - level
        before = np.flatnonzero(np.diff(excess > 0))
        crossings = before + excess[before] / (excess[before] - excess[before + 1])
        return list(crossings.reshape(-1, 1, 1))
    lines = contour_generator(z=values.astype(float), line_type="Separate").lines(level)
    return [np.asarray(line) for line in lines]


def zone_rings(inside: np.ndarray) -> list[np.ndarray]:
    """Return the closed outlines of where `inside` holds. Holes run the other way round."""
    generator = contour_generator(z=inside.astype(float), fill_type="OuterOffset")
    points, offsets = generator.filled(0.5, 2)[:2]
    return [
        ring
        for polygon, starts in zip(points, offsets, strict=True)
        for ring in np.split(np.asarray(polygon), np.asarray(starts)[1:-1])
    ]


def sharpened(
    lines: list[np.ndarray], inside: np.ndarray, holds: Callable[[np.ndarray], np.ndarray]
) -> list[np.ndarray]:
    """Move each point of the lines, by bisection, to where `holds` changes between two nodes."""
    if not lines:
        return []
    points, places = np.unique(np.concatenate(lines).round(6), axis=0, return_inverse=True)
    low, high = np.floor(points), np.ceil(points)
    at_low = inside[*low.astype(int).T[::-1]]
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        like_low = (holds(middle) == at_low)[:, None]
        low, high = np.where(like_low, middle, low), np.where(like_low, high, middle)
    ends = np.cumsum([len(line) for line in lines])
    return np.split(((low + high) / 2)[places.ravel()], ends[:-1])


def round_levels(values: np.ndarray) -> list[float]:
    """Return round numbers strictly between the least and the greatest value."""
    # Imported here, since a run without a report saves its charts too.
    from matplotlib import rc_context, ticker

    low, high = float(values.min()), float(values.max())
    if math.isclose(low, high):
        return []
    with rc_context({"axes.autolimit_mode": "data"}):
        ticks = ticker.MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high)
    levels = [float(f"{tick:.12g}") for tick in ticks]
    return [level for level in levels if low < level < high]
