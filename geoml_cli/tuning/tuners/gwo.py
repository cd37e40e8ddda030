"""The grey wolf optimiser."""

from typing import Literal

import numpy as np

from geoml_cli.tuning.swarm import Population, Swarm


class GreyWolves(Swarm):
    """Grey wolf optimiser: the pack closes in on the best three points so far."""

    wording = "the grey wolf optimiser ({population} wolves, {iterations} iterations)"
    citation = (
        "Mirjalili S, Mirjalili SM, Lewis A (2014) Grey wolf optimizer. "
        "Advances in Engineering Software 69, 46–61."
    )

    method: Literal["gwo"]

    def search(self, swarm: Population, random: np.random.RandomState) -> None:
        shape = (3, *swarm.positions.shape)
        while swarm.progress < 1:
            leaders = swarm.leaders[:, None]
            # The paper's A and C, drawn for each leader, wolf and dimension.
            reach = 2 * (1 - swarm.progress) * random.uniform(-1, 1, shape)
            emphasis = random.uniform(0, 2, shape)
            aims = leaders - reach * np.abs(emphasis * leaders - swarm.positions)
            swarm.move(aims.mean(axis=0))


TUNER = GreyWolves
