"""The predictive distribution of a value, learned from any model's held-out errors.

Without sites it is the distribution of those errors themselves (a conformal predictive
distribution, Vovk and others 2019). With sites it is that of a case at a new site, which cases
from that site then sharpen.

An answer takes three steps: put the prediction on the `Scale`, where it is called a place; add an
error from a table of quantiles, along the `ErrorLine`; and restore the result to the target's unit.
docs/methods.md gives the reasons.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, stdtrit

from geoml_cli.evaluation.conformal import HeldOut, upper_bound
from geoml_cli.evaluation.scale import Scale
from geoml_cli.evaluation.site_errors import FREEDOM, MOST_CASES, SCORES, SiteErrors

# With fewer rows than this beyond each site's first, scatter cannot be told from offsets.
FEWEST_REPEATS = 5
# The weight of the hierarchical model's quantile, as a number of cases observed beyond it.
MODEL_WORTH = 2 / 3
# How much a site's slope differs from the model's: at most this much, and at most so much as to
# explain this share of the table's error over the spread of its predictions.
SLOPE_SPREAD, SLOPE_SHARE = 0.4, 0.6
# Local cases that scatter less than sites usually do are often neighbours, and more alike than
# the rest of their site. So the usual scatter counts for as much as this many of them.
USUAL_SCATTER_WORTH = 2
# A prediction is far from the local cases once the distance widens its interval by this factor.
FAR = 1.25


class ErrorLine(NamedTuple):
    """Where errors are measured from on the scale, and how they grow away from the local cases.

    At a prediction's place x, an error e of the distribution's table gives the stretched value

        level + slope * (x - centre) + e + clip(e, -reach, reach) * (widening(x) - 1)
    """

    centre: float = 0.0
    level: float = 0.0
    slope: float = 1.0
    growth: float = 0.0

    @property
    def reach(self) -> float:
        """The largest error that can grow in full while its quantile still rises with x."""
        return self.slope / self.growth if self.growth else 0.0

    def widening(self, places: np.ndarray) -> np.ndarray:
        """Return the factor by which errors grow at these places."""
        return np.hypot(1, self.growth * (places - self.centre))

    def value(self, places: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Return the stretched values that these errors give at these places."""
        added = np.clip(errors, -self.reach, self.reach) * (self.widening(places) - 1)
        return self.level + self.slope * (places - self.centre) + errors + added

    def error(self, places: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Invert `value`."""
        widening = self.widening(places)
        misses = values - self.level - self.slope * (places - self.centre)
        return misses - np.clip(misses / widening, -self.reach, self.reach) * (widening - 1)


class LocalFindings(NamedTuple):
    """What local cases showed, at the prediction in their midst."""

    cases: int
    # The site's median less the prediction: in the target's unit, and as a share of the
    # prediction (-0.38 is 38% smaller in size). The share is None if the target changes sign.
    offset: float
    share: float | None
    # The width of the 90% interval, as a multiple of that without the local cases.
    width_ratio: float
    # Whether the values clearly rise less than half, or more than twice, as fast as predicted.
    contradicts_trend: bool
    # Whether it had to be assumed how much sites differ.
    assumes_sites: bool
    # The lowest and highest predictions among the cases.
    predicted_range: tuple[float, float]


@dataclass(frozen=True)
class Distribution:
    """The distribution of the actual value at any predicted value.

    Its methods broadcast their arguments against each other.
    """

    scale: Scale
    # A rising table of errors and their normal scores, read by linear interpolation.
    errors: np.ndarray
    scores: np.ndarray
    past: "PastErrors"
    line: ErrorLine
    local: LocalFindings | None = None

    @property
    def least_chance(self) -> float:
        """The smallest tail that the rows can vouch for. Beyond it, the tail's shape is assumed."""
        return 1 / (len(self.past.errors) + 1)

    def error_at(self, chance: ArrayLike) -> np.ndarray:
        """Return the error on the scale that is not exceeded with this chance."""
        return np.interp(ndtri(chance), self.scores, self.errors)

    def interval_errors(self, confidence: float) -> tuple[float, float]:
        """Return the errors on the scale at an interval's two ends.

        Without sites or local cases it is the conformal interval: symmetric on the scale, with
        tails that may differ, and infinite with too few rows. Any other has equal tails.
        """
        if self.past.site_of is None and self.local is None:
            half = upper_bound(np.abs(self.past.errors), confidence)
            return -half, half
        lower, upper = self.error_at([(1 - confidence) / 2, (1 + confidence) / 2])
        return float(lower), float(upper)

    def value_at(self, predicted: ArrayLike, error: ArrayLike) -> np.ndarray:
        """Return the value that an error of the table stands for at this prediction."""
        scale, error = self.scale, np.asarray(error)
        # The cases say nothing of a prediction nearer to zero than all of them. Its outer
        # quantiles stay those of the smallest case, and its inner ones follow it towards zero.
        is_inner = scale.sign * np.sign(error) < 0
        places = np.where(is_inner, scale.stretch(predicted), scale.place(predicted))
        return scale.restore(self.line.value(places, error))

    def quantile(self, predicted: ArrayLike, chance: ArrayLike) -> np.ndarray:
        """Return the value that the actual one falls below with this chance."""
        return self.value_at(predicted, self.error_at(chance))

    def interval(self, predicted: ArrayLike, confidence: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper ends."""
        lower, upper = self.interval_errors(confidence)
        return self.value_at(predicted, lower), self.value_at(predicted, upper)

    def cdf(self, predicted: ArrayLike, bound: ArrayLike) -> np.ndarray:
        """Return the chance that the actual value is at most `bound`."""
        scale, stretched = self.scale, self.scale.stretch(bound)
        outer = self.line.error(scale.place(predicted), stretched)
        inner = self.line.error(scale.stretch(predicted), stretched)
        # These differ only where `value_at` jumps at an error of 0. A bound in that gap gets 0.
        errors = np.clip(0, np.minimum(inner, outer), np.maximum(inner, outer))
        chances = ndtr(np.interp(errors, self.errors, self.scores))
        has_wrong_sign = scale.sign * np.asarray(bound) < 0
        return np.where(has_wrong_sign, float(scale.sign < 0), chances)

    @property
    def near_places(self) -> tuple[float, float]:
        """The lowest and highest places that are not far from those of the local cases."""
        if self.local is None:
            return -np.inf, np.inf
        low, high = self.scale.place(self.local.predicted_range)
        line, most = self.line, self.past.places.std()
        radius = np.sqrt(FAR**2 - 1) / line.growth if line.growth else np.inf
        return (
            float(np.clip(line.centre - radius, low - most, low)),
            float(np.clip(line.centre + radius, high, high + most)),
        )

    def is_far(self, predicted: ArrayLike) -> np.ndarray:
        """Return whether each prediction lies well outside those of the local cases."""
        places, (low, high) = self.scale.place(predicted), self.near_places
        return (places < low) | (places > high)

    def updated(self, predicted: ArrayLike, actual: ArrayLike) -> "Distribution":
        """Return the distribution at the site of these cases, in place of any earlier local ones.

        The model must not have been fitted on them, and the held-out errors must not hold them.
        """
        predicted, before = np.asarray(predicted, dtype=float), self.past.distribution()
        if not len(predicted):
            return before
        places, errors = self.scale.place(predicted), self.scale.errors(predicted, actual)
        table, line, contradicts = self.past.at_site(places, errors)
        after = Distribution(self.scale, table, SCORES, self.past, line)
        middle = float(self.scale.restore(np.array(line.centre)))
        offset = float(after.quantile(middle, 0.5)) - middle
        old_width = float(np.ptp(before.interval(middle, 0.9)))
        new_width = float(np.ptp(after.quantile(middle, [0.05, 0.95])))
        findings = LocalFindings(
            cases=len(predicted),
            offset=offset,
            share=offset / middle if self.scale.sign and middle else None,
            width_ratio=new_width / old_width if old_width else np.inf,
            contradicts_trend=contradicts,
            assumes_sites=self.past.site_of is None,
            predicted_range=(float(predicted.min()), float(predicted.max())),
        )
        return replace(after, local=findings)


def has_sites(sites: Collection | None) -> bool:
    """Tell whether rows at these sites can show both how sites differ and how cases scatter."""
    return sites is not None and 1 < len(set(sites)) <= len(sites) - FEWEST_REPEATS


class PastErrors:
    """Held-out errors on their scale, and what they say about sites."""

    def __init__(self, known: HeldOut) -> None:
        # Each row's site as a number, and weights under which every site counts once.
        self.site_of, self.weights = None, None
        if known.sites is not None and has_sites(known.sites):
            _, site_of, sizes = np.unique(known.sites, return_inverse=True, return_counts=True)
            self.site_of, self.weights = site_of, 1 / (sizes[site_of] * len(sizes))
        self.scale = Scale.learn(known.prediction.predicted, known.actual, self.weights)
        self.places = self.scale.place(known.prediction.predicted)
        self.errors = self.scale.stretch(known.actual) - self.places

    @cached_property
    def unit(self) -> float:
        """The root-mean-square error, with each site counting once. It is never zero."""
        size = np.sqrt(np.average(self.errors**2, weights=self.weights))
        return float(max(size, 1e-9 * np.abs(self.places).max()) or 1e-9)

    @cached_property
    def sites(self) -> SiteErrors:
        """The hierarchical model of the errors, in multiples of `unit`."""
        if self.site_of is None:
            return SiteErrors.assume(self.errors / self.unit)
        return SiteErrors.learn(self.errors / self.unit, self.site_of)

    def distribution(self) -> Distribution:
        """Return the distribution without any local cases."""
        return Distribution(self.scale, *self._table, self, ErrorLine())

    def at_site(self, places: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, ErrorLine, bool]:
        """Return a site's errors at `SCORES`, its line, and whether it contradicts the trend."""
        centre = float(places.mean())
        # Of very many cases, some evenly spread through the errors stand for the rest.
        ranks = np.linspace(0, len(errors) - 1, min(len(errors), MOST_CASES)).round().astype(int)
        kept = np.lexsort((places, errors))[ranks]
        distances, errors = (places[kept] - centre) / self.unit, errors[kept] / self.unit
        slope_spread = 1 / max(1 / SLOPE_SPREAD, self.places.std() / (SLOPE_SHARE * self.unit))
        trend = self.sites.trend(distances, errors, slope_spread)
        errors = errors - (trend.slope - 1) * distances
        # A fitted slope leaves the cases closer to their line than the next one will be.
        inflation = np.sqrt(1 + trend.leverage / max(len(errors) - 1 - trend.leverage, 1))
        errors = errors + (inflation - 1) * (errors - np.median(errors))
        table = self.unit * self.sites.quantiles(errors)
        # An uncertain slope widens the errors with distance, in proportion to their own spread.
        low, median, high = np.interp([-1, 0, 1], SCORES, table)
        growth = float(2 * trend.deviation / (high - low))
        line = ErrorLine(centre, float(centre + median), trend.slope, growth)
        usual = self.unit * np.exp(self.sites.log_scatter)
        tightness = max(1, 2 * usual / (high - low)) if self.site_of is not None else 1
        widening = tightness ** (USUAL_SCATTER_WORTH / (USUAL_SCATTER_WORTH + len(places)))
        return _rising(widening * (table - median)), line, trend.contradicts

    def _at_new_site(self, site_of: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the quantiles of a new site's error at `SCORES`.

        The hierarchical model cannot take every shape, so each of its quantiles is moved towards
        that of the errors themselves, the further the more independent cases lie beyond it.
        """
        errors, sizes = self.errors, np.bincount(site_of)
        offsets = np.bincount(site_of, errors) / sizes
        within = np.sum((errors - offsets[site_of]) ** 2) / (len(errors) - len(sizes))
        total = weights @ (errors - weights @ errors) ** 2 * len(sizes) / (len(sizes) - 1)
        # Cases of one site share this much of their variance, and so count as fewer.
        shared = np.clip(1 - within / total, 0, 1) if total else 1
        independent = 1 / (shared / len(sizes) + (1 - shared) * (weights @ weights))
        order = np.argsort(errors)
        shares = weights[order].cumsum() - weights[order] / 2
        empirical = np.interp(ndtr(SCORES), shares, errors[order])
        modelled = self.unit * self.sites.quantiles(np.empty(0))
        beyond = independent * ndtr(-np.abs(SCORES))
        return np.sort((beyond * empirical + MODEL_WORTH * modelled) / (beyond + MODEL_WORTH))

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """The quantiles of a new case's error, and their normal scores."""
        if self.site_of is not None and self.weights is not None:
            return _rising(self._at_new_site(self.site_of, self.weights)), SCORES
        if not len(self.errors):
            return np.full(len(SCORES), np.nan), SCORES
        # A new error falls below the k-th of n with the chance k / (n + 1).
        count = len(self.errors)
        ranks = np.unique((ndtr(SCORES) * (count + 1)).round().clip(1, count)).astype(int)
        errors, scores = np.sort(self.errors)[ranks - 1], ndtri(ranks / (count + 1))
        # Beyond the largest errors, the tails are those of a t distribution.
        outer = SCORES[scores[-1] + 0.01 < SCORES]
        steps = stdtrit(FREEDOM, ndtr(outer)) - stdtrit(FREEDOM, count / (count + 1))
        steps *= self.unit * np.sqrt(1 - 2 / FREEDOM)
        errors = np.concatenate([errors[0] - steps[::-1], errors, errors[-1] + steps])
        return _rising(errors), np.concatenate([-outer[::-1], scores, outer])


def _rising(errors: np.ndarray) -> np.ndarray:
    """Make equal errors differ minutely, so that the table can be read in either direction."""
    return errors + 1e-12 * np.abs(errors).max() * np.linspace(-1, 1, len(errors))


def learn_distribution(known: HeldOut) -> Distribution:
    """Learn the distribution for a new case, which is at a new site if the table has sites."""
    return PastErrors(known).distribution()
