"""A real-coded genetic algorithm."""

from typing import Literal

import numpy as np
from pydantic import Field

from geoml_cli.tuning.swarm import Population, Swarm, best_first

# A child's gene may lie this share of its parents' distance beyond either of them.
BLEND = 0.5
# The standard deviation of a mutation: a tenth of the parameter's range.
MUTATION_SPREAD = 0.2


class Genetic(Swarm):
    """Genetic algorithm: tournaments of two, blend crossover, and survival of the best."""

    wording = (
        "a genetic algorithm ({population} individuals, {iterations} generations, "
        "crossover rate {crossover:g}, mutation rate {mutation:g})"
    )
    citation = (
        "Eshelman LJ, Schaffer JD (1993) Real-coded genetic algorithms and interval-schemata. "
        "Foundations of Genetic Algorithms 2, 187–202."
    )

    method: Literal["ga"]
    crossover: float = Field(default=0.9, ge=0, le=1)
    """Chance that a child blends two parents and does not copy one."""
    mutation: float = Field(default=0.1, ge=0, le=1)
    """Chance that each of a child's parameters takes a random step."""

    def search(self, swarm: Population, random: np.random.RandomState) -> None:
        size, shape = self.population, swarm.positions.shape
        while swarm.progress < 1:
            first, second = random.randint(size, size=(2, 2, size))
            winners = np.where(swarm.ranks[first] >= swarm.ranks[second], first, second)
            mothers, fathers = swarm.positions[winners]
            crosses = random.random_sample((size, 1)) < self.crossover
            blended = mothers + random.uniform(-BLEND, 1 + BLEND, shape) * (fathers - mothers)
            children = np.where(crosses, blended, mothers)
            mutates = random.random_sample(shape) < self.mutation
            children[mutates] += random.normal(0, MUTATION_SPREAD, mutates.sum())
            children, child_ranks = swarm.evaluate(children)
            everyone = np.vstack([swarm.positions, children])
            ranks = np.append(swarm.ranks, child_ranks)
            survivors = best_first(ranks)[:size]
            swarm.positions, swarm.ranks = everyone[survivors], ranks[survivors]


TUNER = Genetic
