"""A hierarchical model of errors: each site has its own offset, scatter and slope.

    error = offset + scatter * noise

Offsets and noise follow skewed t distributions, and scatters are log-normal over sites. What a
table leaves uncertain about these is averaged over, so few sites widen the answer by themselves.
Cases from a new site then update its offset and scatter, as in the quasi-site-specific models of
Ching and Phoon. Every integral is a sum over a grid, so nothing is sampled.

Errors and predictions here are in units of the table's root-mean-square error.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, logsumexp, ndtri, polygamma, softmax, stdtr

# Degrees of freedom of every t distribution: few enough that one wild case has little pull.
FREEDOM = 5
# A distribution is tabulated at these normal scores.
SCORES = np.linspace(-4, 4, 81)
# Log-normal priors, as a median and the standard deviation of its logarithm.
SCATTER_PRIOR, SCATTER_SPREAD_PRIOR, OFFSET_SPREAD_PRIOR = (0.7, 1.0), (0.4, 0.5), (0.65, 1.0)
# Standard deviations of the normal priors of the mean offset, and of a skew.
MEAN_OFFSET_PRIOR, SKEW_PRIOR = 0.35, 0.5
# Offsets spread as this power of the scatter: a site that scatters more also lies further off.
COUPLING = 0.5
# A site's cases are not fully independent, so they count as this many at most.
MOST_CASES, MOST_CASES_FOR_SKEW = 100, 20
# A site's slope keeps this share of the model's, so that answers still rise with the prediction.
LEAST_SLOPE = 0.2
# Cases contradict the model if their slope is this surely below half, or above twice, its own.
CONTRADICTION = 0.95


def _log_t(values: np.ndarray) -> np.ndarray:
    """Return the log density of Student's t, up to a constant."""
    return -(FREEDOM + 1) / 2 * np.log1p(values**2 / FREEDOM)


def _log_prior(values: np.ndarray, median: float, spread: float) -> np.ndarray:
    """Return the log density of a log-normal prior on a grid of even ratios."""
    return -0.5 * (np.log(values / median) / spread) ** 2


# A table of Student's t. Like most grids here, it is fine in the middle and coarse in the tails.
_T_VALUES = np.sinh(np.linspace(-6, 6, 601))
_T_CHANCES = stdtr(FREEDOM, _T_VALUES)
_T_MEAN_SIZE = float(np.abs(_T_VALUES) @ np.gradient(_T_CHANCES))
_T_VARIANCE = FREEDOM / (FREEDOM - 2)


class SkewedT:
    """A t distribution with halves of different widths (Fernández and Steel 1998).

    Its mean is 0 and its variance 1. A positive `skew` lengthens the upper tail.
    """

    def __init__(self, skew: float) -> None:
        self.lower, self.upper = np.exp(-skew), np.exp(skew)
        self.mean = _T_MEAN_SIZE * (self.upper - self.lower)
        self.deviation = np.sqrt(_T_VARIANCE * (self.upper**2 - 1 + self.lower**2) - self.mean**2)

    def log_density(self, values: np.ndarray) -> np.ndarray:
        raw = values * self.deviation + self.mean
        halves = raw / np.where(raw > 0, self.upper, self.lower)
        return _log_t(halves) + np.log(self.deviation / (self.lower + self.upper))

    def cdf(self, values: np.ndarray) -> np.ndarray:
        widths = np.where(_T_VALUES > 0, self.upper, self.lower)
        chances = (self.lower + widths * (2 * _T_CHANCES - 1)) / (self.lower + self.upper)
        return np.interp(values * self.deviation + self.mean, _T_VALUES * widths, chances)


class SiteSlope(NamedTuple):
    """How a site's values rise with the predictions, as a multiple of the model's slope."""

    slope: float
    deviation: float
    contradicts: bool
    # The degrees of freedom that fitting it took from the cases, from 0 to 1.
    leverage: float


@dataclass(frozen=True)
class SiteErrors:
    """What is known of a site before any of its cases."""

    noise: SkewedT
    # The mean and standard deviation of the logarithm of the scatter.
    log_scatter: float
    scatter_spread: float
    # The offsets' distribution is a mixture. These give each part's mean and spread, and a row of
    # weights for each of the skews.
    means: np.ndarray
    spreads: np.ndarray
    skews: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(cls, errors: np.ndarray, site_of: np.ndarray) -> "SiteErrors":
        """Learn from errors at sites numbered from 0."""
        sizes = np.bincount(site_of)
        offsets = np.bincount(site_of, errors) / sizes
        residuals = errors - offsets[site_of]
        typical, spread, logs = _log_scatters(np.bincount(site_of, residuals**2), sizes - 1)
        skew = _skew(residuals, site_of, logs, typical, spread)
        # Offsets tend to be skewed the way that the noise is, as both depend on the scale.
        skews = skew / 2 + SKEW_PRIOR * np.array([-1, 0, 1])
        reach = 3 * MEAN_OFFSET_PRIOR * min(1, np.sqrt(8 / len(sizes)))
        grid = np.meshgrid(np.linspace(-reach, reach, 13), np.geomspace(0.05, 4, 24))
        means, spreads = (axis.ravel() for axis in grid)
        # How far each site's mean error would spread, under each pair of a mean and a spread.
        between = spreads[:, None] * np.exp(COUPLING * (logs - typical))
        observed = np.sqrt(between**2 + np.exp(2 * logs) / sizes)
        distances = (offsets - means[:, None]) / observed
        log_fits = np.array([SkewedT(each).log_density(distances).sum(axis=1) for each in skews])
        log_fits += _log_prior(spreads, *OFFSET_SPREAD_PRIOR) - np.log(observed).sum(axis=1)
        log_fits += np.log([[1], [2], [1]]) - 0.5 * (means / MEAN_OFFSET_PRIOR) ** 2
        weights = softmax(log_fits)
        # Dropping the negligible parts makes later sums quicker.
        kept = weights.sum(axis=0) > 1e-4
        return cls(
            SkewedT(skew), typical, spread, means[kept], spreads[kept], skews, weights[:, kept]
        )

    @classmethod
    def assume(cls, errors: np.ndarray) -> "SiteErrors":
        """Assume that sites differ by as much as these errors do, to within a factor of two.

        Most of each error is taken as scatter within a site.
        """
        one_site, typical = np.zeros(len(errors), dtype=int), np.zeros(1)
        skew = _skew(errors - errors.mean(), one_site, typical, 0.0, 0.5, most_cases=MOST_CASES)
        spreads = np.geomspace(0.25, 4, 9)
        weights = softmax(_log_prior(spreads, 1.0, np.log(2)))
        return cls(
            SkewedT(skew), np.log(0.8), 0.6, np.zeros(9), spreads, np.zeros(1), weights[None]
        )

    @cached_property
    def _scatters(self) -> np.ndarray:
        """The grid of scatters that a site may have."""
        return np.exp(self.log_scatter + 0.5 * np.sinh(np.linspace(-2.3, 2.5, 33)))

    @cached_property
    def _offset_table(self) -> tuple[np.ndarray, np.ndarray]:
        """Offsets at a site of typical scatter, and their log density."""
        offsets = 0.1 * np.sinh(np.linspace(-10, 10, 241))
        distances = (offsets[:, None] - self.means) / self.spreads
        density = sum(
            np.exp(SkewedT(skew).log_density(distances)) @ (weights / self.spreads)
            for skew, weights in zip(self.skews, self.weights, strict=True)
        )
        return offsets, np.log(density)

    def _log_scatter_prior(self) -> np.ndarray:
        """Return the log weight of each of `_scatters`.

        The upper tail is heavy, so that a few cases can show a site to scatter more than any other.
        """
        logs = np.log(self._scatters)
        distances = (logs - self.log_scatter) / self.scatter_spread
        density = np.where(distances > 0, _log_t(distances), -0.5 * distances**2)
        return density + np.log(np.gradient(logs))

    def quantiles(self, errors: np.ndarray) -> np.ndarray:
        """Return the next error's quantiles at `SCORES`, given the site's `errors` so far."""
        scatters = self._scatters[:, None]
        centre = self.weights.sum(axis=0) @ self.means
        offsets = centre + 0.2 * np.sinh(np.linspace(-5, 5, 61))
        if len(errors):
            # The grid is finest where the cases put the offset, however far off that is.
            middle = np.median(errors)
            step = max(np.median(np.abs(errors - middle)), 0.2 * np.exp(self.log_scatter))
            near = middle + step / np.sqrt(len(errors)) * np.sinh(np.linspace(-3.5, 3.5, 29))
            offsets = np.union1d(offsets[::2], near)
        # The log posterior on a grid of scatters by offsets: their priors, then the cases' fit.
        widening = (scatters / np.exp(self.log_scatter)) ** COUPLING
        log_fits = np.interp(centre + (offsets - centre) / widening, *self._offset_table)
        log_fits += self._log_scatter_prior()[:, None] + np.log(np.gradient(offsets) / widening)
        noise = (errors - offsets[:, None]) / scatters[..., None]
        log_fits += self.noise.log_density(noise).sum(axis=2) - len(errors) * np.log(scatters)
        weights = softmax(log_fits)
        rows, columns = np.nonzero(weights > 1e-7)
        return self._mixed(offsets[columns], self._scatters[rows], weights[rows, columns])

    def _mixed(self, offsets: np.ndarray, scatters: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the quantiles of the noise, shifted and scaled in each of these ways."""
        mean = weights @ offsets
        width = np.sqrt(weights @ (scatters**2 + (offsets - mean) ** 2))
        errors = mean + width / 2 * np.sinh(np.linspace(-5, 5, 81))
        chances = self.noise.cdf((errors[:, None] - offsets) / scatters) @ weights / weights.sum()
        return np.interp(SCORES, ndtri(chances.clip(1e-12, 1 - 1e-12)), errors)

    def trend(self, distances: np.ndarray, errors: np.ndarray, prior: float) -> SiteSlope:
        """Fit a slope to a site's errors, at these distances from its mean prediction.

        `prior` is how much the slope is thought to differ between sites.
        """
        # Each change of slope on a grid is scored, with the site's scatter summed out.
        reach = np.arcsinh(8 / prior)
        changes = prior / 2 * np.sinh(np.linspace(-reach, reach, 101))
        residuals = errors - changes[:, None] * distances
        residuals -= np.median(residuals, axis=1, keepdims=True)
        scatters = self._scatters[:, None]
        log_fits = SkewedT(0).log_density(residuals / scatters[..., None]).sum(axis=2)
        log_fits += self._log_scatter_prior()[:, None] - (len(errors) - 1) * np.log(scatters)
        steps = np.log(np.gradient(changes))
        likelihood = logsumexp(log_fits, axis=0) + steps
        log_prior = SkewedT(0).log_density(changes / prior)
        weights, unaided = softmax(likelihood + log_prior), softmax(likelihood)
        slope = max(1 + weights @ changes, LEAST_SLOPE)
        variance = weights @ (1 + changes - slope) ** 2
        # Only the cases themselves, unaided by the prior, can contradict the model.
        contradicts = max(unaided[changes < -0.5].sum(), unaided[changes > 1].sum()) > CONTRADICTION
        leverage = max(0, 1 - variance / (softmax(steps + log_prior) @ changes**2))
        return SiteSlope(float(slope), float(np.sqrt(variance)), bool(contradicts), leverage)


def _log_scatters(squares: np.ndarray, freedom: np.ndarray) -> tuple[float, float, np.ndarray]:
    """Return the mean and spread of a new site's log scatter, and an estimate for each site.

    `squares` is each site's sum of squared residuals, with `freedom` degrees of freedom.
    """
    has_repeats = freedom > 0
    half = freedom[has_repeats] / 2
    # Repeated values would otherwise give a site no scatter at all.
    least = 1e-3 * squares.sum() / freedom.sum()
    variances = np.maximum(squares[has_repeats] / freedom[has_repeats], least)
    logs = (np.log(np.maximum(variances, 1e-6)) - digamma(half) + np.log(half)) / 2
    # Twice the sampling variance under normal noise, as the noise has heavier tails.
    sampling = polygamma(1, half) / 2
    # A normal random-effects model of the logs, averaged over a grid of their spread.
    spreads, centre = np.geomspace(0.05, 1.5, 16), np.log(SCATTER_PRIOR[0])
    totals = spreads[:, None] ** 2 + sampling
    precisions = (1 / totals).sum(axis=1) + SCATTER_PRIOR[1] ** -2
    means = ((logs - centre) / totals).sum(axis=1) / precisions
    misfits = (np.log(totals) + (logs - centre) ** 2 / totals).sum(axis=1)
    misfits += np.log(precisions) - means**2 * precisions
    weights = softmax(_log_prior(spreads, *SCATTER_SPREAD_PRIOR) - misfits / 2)
    mean, variance = centre + weights @ means, weights @ (spreads**2 + 1 / precisions)
    by_site = np.full(len(freedom), mean)
    by_site[has_repeats] += (logs - mean) * variance / (variance + sampling)
    return float(mean), float(np.sqrt(variance)), by_site


def _skew(
    residuals: np.ndarray,
    site_of: np.ndarray,
    logs: np.ndarray,
    typical: float,
    spread: float,
    most_cases: int = MOST_CASES_FOR_SKEW,
) -> float:
    """Return the noise's posterior mean skew, given an estimate of each site's log scatter.

    Each site's offset and scatter are summed out, since plugging them in would blur the skew.
    """
    order, sizes = np.argsort(site_of, kind="stable"), np.bincount(site_of)
    residuals, site_of, starts = residuals[order], site_of[order], np.cumsum(sizes) - sizes
    # For each site, five log scatters and nine offsets around its estimates.
    trials = logs + np.linspace(-2, 2, 5)[:, None, None] / np.sqrt(spread**-2 + sizes)
    shifts = np.linspace(-2.5, 2.5, 9)[:, None] * np.exp(logs) / np.sqrt(sizes)
    noise = (residuals - shifts[:, site_of]) / np.exp(trials)[..., site_of]
    log_prior = -sizes * trials - 0.5 * ((trials - typical) / spread) ** 2
    counts = np.minimum(1, most_cases / sizes) * (sizes > 2)
    skews = np.linspace(-1.2, 1.2, 9)
    log_fits = [np.add.reduceat(SkewedT(skew).log_density(noise), starts, axis=2) for skew in skews]
    totals = logsumexp(np.array(log_fits) + log_prior, axis=(1, 2)) @ counts
    return float(softmax(totals - 0.5 * (skews / SKEW_PRIOR) ** 2) @ skews)
