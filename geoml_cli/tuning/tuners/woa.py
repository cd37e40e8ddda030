"""The whale optimisation algorithm."""

from typing import Literal

import numpy as np

from geoml_cli.tuning.swarm import Population, Swarm


class Whales(Swarm):
    """Whale optimisation: each whale encircles the best point or another whale, or spirals in."""

    wording = "the whale optimisation algorithm ({population} whales, {iterations} iterations)"
    citation = (
        "Mirjalili S, Lewis A (2016) The whale optimization algorithm. "
        "Advances in Engineering Software 95, 51–67."
    )

    method: Literal["woa"]

    def search(self, swarm: Population, random: np.random.RandomState) -> None:
        per_whale = (self.population, 1)
        while swarm.progress < 1:
            whales, best = swarm.positions, swarm.leaders[0]
            # The paper's A, C and l. Its spiral constant b is 1.
            reach = 2 * (1 - swarm.progress) * random.uniform(-1, 1, per_whale)
            emphasis = random.uniform(0, 2, per_whale)
            turn = random.uniform(-1, 1, per_whale)
            others = whales[random.randint(self.population, size=self.population)]
            prey = np.where(np.abs(reach) < 1, best, others)
            encircling = prey - reach * np.abs(emphasis * prey - whales)
            spiralling = best + np.abs(best - whales) * np.exp(turn) * np.cos(2 * np.pi * turn)
            swarm.move(np.where(random.random_sample(per_whale) < 0.5, encircling, spiralling))


TUNER = Whales
