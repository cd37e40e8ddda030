"""The sparrow search algorithm."""

import math
from typing import Literal

import numpy as np

from geoml_cli.tuning.swarm import Population, Swarm, best_first

# The paper's settings: the shares of producers and of scouts, and the safety threshold.
PRODUCERS, SCOUTS, SAFETY = 0.2, 0.1, 0.8


class Sparrows(Swarm):
    """Sparrow search: producers forage, scroungers follow the best of them, and scouts flee."""

    wording = "the sparrow search algorithm ({population} sparrows, {iterations} iterations)"
    citation = (
        "Xue J, Shen B (2020) A novel swarm intelligence optimization approach: sparrow search "
        "algorithm. Systems Science & Control Engineering 8(1), 22–34."
    )

    method: Literal["ssa"]

    def search(self, swarm: Population, random: np.random.RandomState) -> None:
        while swarm.progress < 1:
            order = np.array(best_first(swarm.ranks))
            producers, scroungers = np.split(order, [math.ceil(PRODUCERS * self.population)])
            worst = swarm.positions[order[-1]].copy()
            swarm.try_moves(producers, self._forage(swarm.positions[producers], random))
            swarm.try_moves(scroungers, self._follow(swarm, scroungers, worst, random))
            scouts = random.permutation(self.population)[: math.ceil(SCOUTS * self.population)]
            swarm.try_moves(scouts, self._flee(swarm, scouts, worst, random))

    def _forage(self, producers: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        per_sparrow = (len(producers), 1)
        if random.random_sample() >= SAFETY:
            return producers + random.normal(size=per_sparrow)
        place = np.arange(1, len(producers) + 1)[:, None]
        alpha = 1 - random.random_sample(per_sparrow)
        return producers * np.exp(-place / (alpha * self.iterations))

    def _follow(
        self,
        swarm: Population,
        members: np.ndarray,
        worst: np.ndarray,
        random: np.random.RandomState,
    ) -> np.ndarray:
        """The better half of the flock feeds by the best point, and the rest fly elsewhere."""
        sparrows, best = swarm.positions[members], swarm.leaders[0]
        place = np.arange(self.population - len(members), self.population)[:, None] + 1
        signs = random.choice([-1, 1], sparrows.shape)
        feeding = best + (np.abs(sparrows - best) * signs).mean(axis=1, keepdims=True)
        starving = random.normal(size=place.shape) * np.exp((worst - sparrows) / place**2)
        return np.where(place > self.population / 2, starving, feeding)

    def _flee(
        self,
        swarm: Population,
        members: np.ndarray,
        worst: np.ndarray,
        random: np.random.RandomState,
    ) -> np.ndarray:
        sparrows, best = swarm.positions[members], swarm.leaders[0]
        to_best = best + random.normal(size=sparrows.shape) * np.abs(sparrows - best)
        # The paper divides this step by a difference of scores, which would tie the search to the
        # target's unit.
        aside = sparrows + random.uniform(-1, 1, (len(members), 1)) * np.abs(sparrows - worst)
        is_best = swarm.ranks[members] == swarm.leader_ranks[:1]
        return np.where(is_best[:, None], aside, to_best)


TUNER = Sparrows
