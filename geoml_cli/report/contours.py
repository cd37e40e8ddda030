"""The outlines of zones and levels on a chart's grid, in grid steps."""

import math
from collections.abc import Callable

import numpy as np
from contourpy import contour_generator

# Each halving of a grid step is one more prediction for every point of a boundary.
HALVINGS = 7


def level_lines(values: np.ndarray, level: float) -> list[np.ndarray]:
    """The lines along which `values`, indexed by y then x, cross a level."""
    lines = contour_generator(z=values.astype(float), line_type="Separate").lines(level)
    return [np.asarray(line) for line in lines]


def zone_rings(inside: np.ndarray) -> list[np.ndarray]:
    """Closed outlines of where `inside` holds. Holes run the other way round."""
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
    """Moves points from halfway between two grid nodes to where `holds` changes between them."""
    if not lines:
        return []
    points, places = np.unique(np.concatenate(lines).round(6), axis=0, return_inverse=True)
    low, high = np.floor(points), np.ceil(points)
    at_low = inside[low[:, 1].astype(int), low[:, 0].astype(int)]
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        like_low = (holds(middle) == at_low)[:, None]
        low, high = np.where(like_low, middle, low), np.where(like_low, high, middle)
    ends = np.cumsum([len(line) for line in lines])
    return np.split(((low + high) / 2)[places.ravel()], ends[:-1])


def round_levels(values: np.ndarray, most: int = 8) -> list[float]:
    """Round numbers strictly between the least and the greatest value."""
    low, high = float(values.min()), float(values.max())
    if math.isclose(low, high):
        return []
    power = 10 ** math.floor(math.log10((high - low) / most))
    step = next(power * size for size in (1, 2, 5, 10) if (high - low) / (power * size) <= most)
    multiples = range(math.floor(low / step) + 1, math.ceil(high / step))
    return [float(f"{multiple * step:.12g}") for multiple in multiples]
