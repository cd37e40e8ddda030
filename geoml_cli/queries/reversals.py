"""Where a chart's hazard or value runs against its own trend along an axis."""

from typing import NamedTuple

import numpy as np

# Smaller reversals are not reported: a probability, or a share of the range of the values.
SMALLEST = 0.05


class Reversal(NamedTuple):
    # The nodes of the grid at which the largest reversal begins and ends, as indices.
    start: tuple[int, ...]
    end: tuple[int, ...]
    # 1 if the trend is upward, else -1.
    trend: int


def largest_reversal(
    surface: np.ndarray, axis: int, smallest: float, trend: int = 0
) -> Reversal | None:
    """Along one axis of a grid. Without a `trend`, it is that from end to end, on average."""
    lines = np.moveaxis(surface, axis, -1)
    trend = trend or (1 if (lines[..., -1] - lines[..., 0]).mean() >= 0 else -1)
    rising = trend * lines
    falls = np.maximum.accumulate(rising, axis=-1) - rising
    if falls.max() <= smallest:
        return None
    *line, end = map(int, np.unravel_index(falls.argmax(), falls.shape))
    # The last node at which it stood at its peak.
    start = end - int(rising[*line, end::-1].argmax())
    return Reversal((*line[:axis], start, *line[axis:]), (*line[:axis], end, *line[axis:]), trend)
