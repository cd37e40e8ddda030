"""Shifts the chances of grades by local cases, as far as held-out sites show that it helps."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from geoml_cli.evaluation.conformal import HeldOut

# Shifts of the log odds of the last grade against the first, and how they may spread over sites.
SHIFTS = np.linspace(-12, 12, 97)
SPREADS = np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4])
# A site's cases are not fully independent, so they count as this many at most.
MOST_CASES = 10
FEWEST_SITES = 4
# Added to chances before taking logs, since some models give exactly 0.
LEAST_CHANCE = 1e-3


class GradeShift(NamedTuple):
    """How far a site's chances lean towards the later grades."""

    # The posterior probability of each of `SHIFTS`.
    weights: np.ndarray
    # How much the shift was found to differ between sites. At 0, local cases change nothing.
    spread: float

    @property
    def mean(self) -> float:
        return float(self.weights @ SHIFTS)

    @property
    def deviation(self) -> float:
        return math.sqrt(self.weights @ (SHIFTS - self.mean) ** 2)

    def __call__(self, chances: np.ndarray) -> np.ndarray:
        """Return the site's chances, averaged over the shifts that its cases leave possible.

        The mean shift alone would take one harmless case for proof of a safe site.
        """
        factors = np.exp(np.outer(SHIFTS, leans(chances.shape[1])))
        return chances * ((self.weights / (chances @ factors.T)) @ factors)


NO_SHIFT = GradeShift((SHIFTS == 0).astype(float), 0.0)


def leans(classes: int) -> np.ndarray:
    """Return the share of a shift that is added to the logarithm of each grade's chance."""
    return np.linspace(0, 1, classes)


def shifted_by(shift: float, chances: np.ndarray) -> np.ndarray:
    """Return the chances at a site whose shift is known."""
    weighted = chances * np.exp(shift * leans(chances.shape[1]))
    return weighted / weighted.sum(axis=1, keepdims=True)


def _log_likelihoods(chances: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Return the log likelihood of one site's grades under each of `SHIFTS`."""
    added = SHIFTS[:, None, None] * leans(chances.shape[1])
    logs = log_softmax(np.log(chances + LEAST_CHANCE) + added, axis=2)
    total = logs[:, np.arange(len(actual)), actual.astype(int)].sum(axis=1)
    return total * min(1, MOST_CASES / max(len(actual), 1))


def shift_spread(known: HeldOut, ordered: bool) -> float:
    """Return how much the shift differs between sites, as far as held-out sites show it.

    A site's marginal likelihood scores each of its cases as predicted from those before it. The
    spread is the smallest whose gain over no shift is within a standard error of the best gain.
    """
    chances = known.prediction.class_scores
    if known.sites is None or not (ordered or chances.shape[1] == 2):
        return 0.0
    names, sizes = np.unique(known.sites, return_counts=True)
    # A lone case cannot show that one case tells anything of the next.
    sites = [known.sites == name for name in names[sizes > 1]]
    if len(sites) < FEWEST_SITES:
        return 0.0
    fits = np.array([_log_likelihoods(chances[rows], known.actual[rows]) for rows in sites])
    priors = log_softmax(-0.5 * (SHIFTS / SPREADS[:, None]) ** 2, axis=1)
    unshifted = fits[:, len(SHIFTS) // 2]
    # A row for each spread from 0 up, and a column for each site.
    scores = np.vstack([unshifted, logsumexp(fits + priors[:, None], axis=2)])
    losses = scores[scores.mean(axis=1).argmax()] - scores
    is_as_good = losses.mean(axis=1) <= losses.std(axis=1, ddof=1) / math.sqrt(len(sites))
    return float(np.append(0, SPREADS)[is_as_good.argmax()])


def has_mixed_sites(known: HeldOut) -> bool:
    """Say whether enough sites hold more than one grade.

    If they do not, each site's cases were probably collected for their grade.
    """
    if known.sites is None:
        return False
    grades = [known.actual[known.sites == site] for site in np.unique(known.sites)]
    return sum(np.ptp(own) > 0 for own in grades) >= FEWEST_SITES


def learn_shift(
    known: HeldOut, chances: np.ndarray, actual: np.ndarray, ordered: bool
) -> GradeShift:
    """Learn a site's shift from its cases' grades, and the chances that the model gave them."""
    if not (spread := shift_spread(known, ordered)):
        return NO_SHIFT
    weights = softmax(_log_likelihoods(chances, actual) - 0.5 * (SHIFTS / spread) ** 2)
    shift = GradeShift(weights, spread)
    # A spread that may only reflect how the cases were collected must not make a design bolder.
    is_stricter = ordered and shift.mean > 0
    return shift if is_stricter or has_mixed_sites(known) else NO_SHIFT
