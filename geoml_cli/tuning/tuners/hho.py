"""Harris hawks optimisation."""

from typing import Literal

import numpy as np

from geoml_cli.tuning.swarm import Population, Swarm

# The exponent of a Lévy flight, and the spread of its numerator that follows from it.
LEVY_EXPONENT, LEVY_SPREAD = 1.5, 0.6966


class Hawks(Swarm):
    """Harris hawks: they perch at random, then besiege the best point as its energy falls."""

    wording = "Harris hawks optimisation ({population} hawks, {iterations} iterations)"
    citation = (
        "Heidari AA, Mirjalili S, Faris H, Aljarah I, Mafarja M, Chen H (2019) Harris hawks "
        "optimization: algorithm and applications. Future Generation Computer Systems 97, 849–872."
    )

    method: Literal["hho"]

    def search(self, swarm: Population, random: np.random.RandomState) -> None:
        per_hawk = (self.population, 1)
        while swarm.progress < 1:
            hawks, prey = swarm.positions, swarm.leaders[0]
            energy = 2 * (1 - swarm.progress) * random.uniform(-1, 1, per_hawk)
            explores, is_soft = np.abs(energy) >= 1, np.abs(energy) >= 0.5
            jumped = random.uniform(0, 2, per_hawk) * prey
            soft_siege = prey - hawks - energy * np.abs(jumped - hawks)
            hard_siege = prey - energy * np.abs(prey - hawks)
            moves = np.select(
                [explores, is_soft], [_perches(hawks, prey, random), soft_siege], hard_siege
            )
            dives = prey - energy * np.abs(jumped - np.where(is_soft, hawks, hawks.mean(axis=0)))
            diving = ~explores[:, 0] & (random.random_sample(self.population) < 0.5)
            hawks[~diving], swarm.ranks[~diving] = swarm.evaluate(moves[~diving])
            # A dive is kept only if it gains. One that does not is tried again, with a swerve.
            missed = swarm.try_moves(np.flatnonzero(diving), dives[diving])
            swarm.try_moves(missed, dives[missed] + _swerves(dives[missed].shape, random))


def _perches(hawks: np.ndarray, prey: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Beside another hawk, or at a random offset from the prey and the flock's mean."""
    choice, r1, r2, r3, r4 = random.random_sample((5, len(hawks), 1))
    others = hawks[random.randint(len(hawks), size=len(hawks))]
    by_another = others - r1 * np.abs(others - 2 * r2 * hawks)
    by_flock = prey - hawks.mean(axis=0) - r3 * (2 * r4 - 1)
    return np.where(choice >= 0.5, by_another, by_flock)


def _swerves(shape: tuple[int, ...], random: np.random.RandomState) -> np.ndarray:
    """Random shares of Lévy flights."""
    numerator, denominator = random.normal(size=(2, *shape))
    flights = 0.01 * LEVY_SPREAD * numerator / np.abs(denominator) ** (1 / LEVY_EXPONENT)
    return random.random_sample(shape) * flights


TUNER = Hawks
