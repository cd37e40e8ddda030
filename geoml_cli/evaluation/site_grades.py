"""Shifts the chances of grades by local cases, as far as held-out sites show that it helps."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp, softmax, xlogy

from geoml_cli.evaluation.conformal import HeldOut

# Shifts of the log odds of the last grade against the first, and how they may spread over sites.
SHIFTS = np.linspace(-12, 12, 97)
SPREADS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0)
# The range in which `GradeShift.power` is sought.
POWERS = (1, 4)
# A site's cases are not fully independent, so they count as this many at most.
MOST_CASES = 10
FEWEST_SITES = 4
# Added to chances before taking logs, since some models give exactly 0.
LEAST_CHANCE = 1e-3


class GradeShift(NamedTuple):
    """How far a site's chances lean towards the later grades."""

    # The probability of each of `SHIFTS`, with the site's cases and without them.
    weights: np.ndarray
    prior: np.ndarray
    # How much the shift was found to differ between sites. At 0, local cases change nothing.
    spread: float
    # The model's chances are a mean over all sites. Raised to this power, they are one site's.
    power: float

    @property
    def mean(self) -> float:
        return float(self.weights @ SHIFTS)

    @property
    def deviation(self) -> float:
        return math.sqrt(self.weights @ (SHIFTS - self.mean) ** 2)

    def given(self, shift: float, chances: np.ndarray) -> np.ndarray:
        """Return the site's chances if its shift were known."""
        weighted = chances**self.power * np.exp(shift * leans(chances.shape[1]))
        return weighted / weighted.sum(axis=1, keepdims=True)

    def __call__(self, chances: np.ndarray) -> np.ndarray:
        """Return the site's chances, averaged over the shifts that its cases leave possible.

        The mean shift alone would take one harmless case for proof of a safe site.
        """
        # As a ratio, it leaves the chances exactly as they are where the cases show nothing.
        own = chances**self.power
        weighted = chances * _mean_factors(own, self.weights) / _mean_factors(own, self.prior)
        return weighted / weighted.sum(axis=1, keepdims=True)


_ZERO = (SHIFTS == 0).astype(float)
NO_SHIFT = GradeShift(_ZERO, _ZERO, 0.0, 1.0)


def leans(classes: int) -> np.ndarray:
    """Return the share of a shift that is added to the logarithm of each grade's chance."""
    return np.linspace(0, 1, classes)


def _mean_factors(own: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return what turns one site's `own` odds into its chances, averaged over weighted `SHIFTS`."""
    factors = np.exp(np.outer(SHIFTS, leans(own.shape[1])))
    return (weights / (own @ factors.T)) @ factors


def _prior(spread: float, chances: np.ndarray) -> GradeShift:
    """Return the shift of a site without cases, at the power that best gives these chances back."""
    weights = softmax(-0.5 * (SHIFTS / spread) ** 2)

    def cross_entropy(power: float) -> float:
        own = chances**power
        return -xlogy(chances, own * _mean_factors(own, weights) + 1e-300).sum()

    return GradeShift(weights, weights, spread, minimize_scalar(cross_entropy, bounds=POWERS).x)


def _log_joint(prior: GradeShift, chances: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Return the log probability of each of `SHIFTS` together with one site's grades."""
    added = SHIFTS[:, None, None] * leans(chances.shape[1])
    logs = log_softmax(prior.power * np.log(chances + LEAST_CHANCE) + added, axis=2)
    total = logs[:, np.arange(len(actual)), actual.astype(int)].sum(axis=1)
    return total * min(1, MOST_CASES / max(len(actual), 1)) + xlogy(1, prior.weights)


def learn_prior(known: HeldOut, ordered: bool) -> GradeShift:
    """Learn how much the shift differs between sites, as far as held-out sites show it.

    A site's marginal likelihood scores each of its cases as predicted from those before it. The
    spread is the smallest whose gain over no shift is within a standard error of the best gain.
    """
    chances = known.prediction.class_scores
    if known.sites is None or not (ordered or chances.shape[1] == 2):
        return NO_SHIFT
    names, sizes = np.unique(known.sites, return_counts=True)
    # A lone case cannot show that one case tells anything of the next.
    sites = [known.sites == name for name in names[sizes > 1]]
    if len(sites) < FEWEST_SITES:
        return NO_SHIFT
    priors = [NO_SHIFT, *(_prior(spread, chances) for spread in SPREADS)]
    joint = [[_log_joint(p, chances[rows], known.actual[rows]) for rows in sites] for p in priors]
    # A row for each spread from 0 up, and a column for each site.
    scores = logsumexp(joint, axis=2)
    losses = scores[scores.mean(axis=1).argmax()] - scores
    is_as_good = losses.mean(axis=1) <= losses.std(axis=1, ddof=1) / math.sqrt(len(sites))
    return priors[is_as_good.argmax()]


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
    prior = learn_prior(known, ordered)
    shift = prior._replace(weights=softmax(_log_joint(prior, chances, actual)))
    # A spread that may only reflect how the cases were collected must not make a design bolder.
    is_stricter = ordered and shift.mean > 0
    return shift if is_stricter or has_mixed_sites(known) else NO_SHIFT
