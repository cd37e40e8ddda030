"""The tuners that search a space. They propose candidates and never fit."""

from collections.abc import Sequence

import numpy as np

from geoml_cli.config.tune_schema import Bas, Grid, Random, Search
from geoml_cli.tuning import bas
from geoml_cli.tuning.scorer import Scorer
from geoml_cli.tuning.space import Space
from geoml_cli.tuning.trials import Trial, best_of, simplest_near


def _grid(tune: Grid, space: Space, scorer: Scorer, seed: int) -> list[Trial]:
    candidates = space.grid()
    return list(map(Trial, candidates, scorer.score(candidates)))


def _random(tune: Random, space: Space, scorer: Scorer, seed: int) -> list[Trial]:
    points = np.random.RandomState(seed).random_sample((tune.iterations, len(space.axes)))
    candidates = [space.at(point) for point in points.tolist()]
    return list(map(Trial, candidates, scorer.score(candidates)))


def _bas(tune: Bas, space: Space, scorer: Scorer, seed: int) -> list[Trial]:
    sizes = space.prefix_values()

    def rank(points: Sequence[np.ndarray]) -> list[tuple[float, ...]]:
        return [score.rank for score in scorer.score([space.at(p.tolist()) for p in points], sizes)]

    visited = bas.walk(rank, len(space.axes), tune, seed)
    candidates = [space.at(point.tolist()) for _, _, point in visited]
    scores = scorer.score(candidates, sizes)
    notes = [
        {"iteration": iteration, "probe": probe, "margin": score.margin}
        for (iteration, probe, _), score in zip(visited, scores, strict=True)
    ]
    return list(map(Trial, candidates, scores, notes))


TUNERS = {"grid": _grid, "random": _random, "bas": _bas}


def search(tune: Search, space: Space, scorer: Scorer, seed: int) -> tuple[list[Trial], int]:
    """Every trial, and the position of the chosen one."""
    trials = TUNERS[tune.method](tune, space, scorer, seed)  # type: ignore[operator]
    best = best_of(trials, smooth=isinstance(tune, Bas))
    return trials, simplest_near(trials, best, space) if tune.one_standard_error else best


def candidate_count(tune: Search, space: Space) -> int:
    """How many candidates the tuner proposes, repeats included."""
    if isinstance(tune, Bas):
        return 3 * tune.iterations + 1
    return tune.iterations if isinstance(tune, Random) else space.grid_size()
