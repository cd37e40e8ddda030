"""Beetle antennae search (Jiang and Li 2017) in the unit cube."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from geoml_cli.config.tune_schema import Bas


def walk(
    rank: Callable[[Sequence[np.ndarray]], Sequence[Any]], dimensions: int, bas: Bas, seed: int
) -> list[tuple[int, str, np.ndarray]]:
    """Every point visited, as (iteration, probe, point). `rank` says how good points are.

    Where the antennae rank the same the beetle still moves, along its random heading.
    """
    random = np.random.RandomState(seed)
    position, step = random.random_sample(dimensions), bas.step
    visited = [(0, "start", position)]
    for iteration in range(1, bas.iterations + 1):
        heading = random.uniform(-1, 1, dimensions)
        heading /= np.linalg.norm(heading)
        reach = heading * step / bas.c / 2
        left, right = (position + reach).clip(0, 1), (position - reach).clip(0, 1)
        # The position's own rank steers nothing, but asking now saves the scorer a round trip.
        _, on_left, on_right = rank([position, left, right])
        position = (position + (step if on_left >= on_right else -step) * heading).clip(0, 1)
        step *= bas.eta
        visited += [
            (iteration, "left", left),
            (iteration, "right", right),
            (iteration, "move", position),
        ]
    return visited
