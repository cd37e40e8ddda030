"""The value that stands for a feature when none is given: in a gap, or off a chart's axes."""

import numpy as np


def typical_value(values: np.ndarray, categorical: bool, method: str = "median") -> float:
    """The commonest category, or the median or mean of the known values. NaN if there are none."""
    known = values[~np.isnan(values)]
    if not len(known):
        return np.nan
    if categorical:
        levels, counts = np.unique(known, return_counts=True)
        return float(levels[counts.argmax()])
    return float(np.median(known) if method == "median" else known.mean())
