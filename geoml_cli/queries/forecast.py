"""Predictions with their sets or intervals, for exact inputs or averaged over uncertain ones.

Every question reads a value from the model's one distribution, and a grade's set from `set_of`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from geoml_cli.errors import InputError
from geoml_cli.evaluation import conformal
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.evaluation.predictive import Distribution
from geoml_cli.evaluation.scale import sign_of
from geoml_cli.messages import option
from geoml_cli.queries.extrapolation import WiderDistribution
from geoml_cli.queries.rows import Inputs
from geoml_cli.queries.stored_model import BATCH_ROWS, StoredModel
from geoml_cli.seeds import Seeds

DRAWS, FEWEST_DRAWS, MOST_DRAWS = 1_000, 100, 1_000_000
# An input's range is cut into this many slices to find the variance that it accounts for.
SLICES = 25


class Tails(NamedTuple):
    """The one-sided answers that are wanted of a value."""

    fractiles: Sequence[float] = ()
    # The bounds whose chances of being passed are wanted.
    above: float | None = None
    below: float | None = None

    @property
    def are_wanted(self) -> bool:
        return bool(self.fractiles) or self.above is not None or self.below is not None


class ExactOutcome(NamedTuple):
    """The distribution of each row's value, around the model's `own` predictions."""

    model: StoredModel
    own: np.ndarray
    # Beyond the cases, this takes the place of the model's distribution.
    wider: WiderDistribution | None = None

    @property
    def distribution(self) -> Distribution | WiderDistribution:
        return self.wider or self.model.distribution

    def interval(self, confidence: float) -> np.ndarray:
        """Return the two ends of each row's interval."""
        ends = self.distribution.interval(self.own, confidence)
        return np.column_stack(ends).clip(*self.model.bounds)

    def quantile(self, chance: float | np.ndarray) -> np.ndarray:
        """Return the values that the actual ones fall below with this chance."""
        return self.distribution.quantile(self.own, chance).clip(*self.model.bounds)

    def chance_above(self, bound: float) -> np.ndarray:
        low, high = self.model.bounds
        if not low <= bound < high:
            return np.full(len(self.own), float(bound < low))
        return 1 - self.distribution.cdf(self.own, bound)

    def chance_below(self, bound: float) -> np.ndarray:
        low, high = self.model.bounds
        if not low < bound <= high:
            return np.full(len(self.own), float(bound > high))
        return self.distribution.cdf(self.own, bound)


class DrawnOutcome(NamedTuple):
    """The distribution under uncertain inputs: a value by row and draw, or NaN if impossible."""

    values: np.ndarray

    def quantile(self, chance: float | np.ndarray) -> np.ndarray:
        # Of n draws, the k-th has the chance k / (n + 1), which keeps a tail from being cut short.
        return np.nanquantile(self.values, chance, axis=1, method="weibull")

    def chance_above(self, bound: float) -> np.ndarray:
        return (self.values > bound).mean(axis=1, where=~np.isnan(self.values))

    def chance_below(self, bound: float) -> np.ndarray:
        return (self.values < bound).mean(axis=1, where=~np.isnan(self.values))


@dataclass(frozen=True)
class Forecast:
    """The answers for some rows. Every array has an entry per row."""

    # With local cases, a value is the site's median.
    prediction: Prediction
    # For grades, rows by classes: whether each is in the set. For values, the interval's two ends.
    region: np.ndarray
    # Whether the model's own value lay beyond what is possible.
    impossible: np.ndarray
    # Rows by classes: the scores, corrected if they are probabilities that did not hold, and
    # shifted by any local cases. For values it has no columns.
    chances: np.ndarray
    # For values only.
    outcome: ExactOutcome | DrawnOutcome | None = None
    # With uncertain inputs: the share of draws outside the training range, the standard deviation
    # of a value over the draws, and each input's share of the variance.
    outside: np.ndarray | None = None
    deviation: np.ndarray | None = None
    shares: dict[str, np.ndarray] = field(default_factory=dict)

    def bounds_at(self, risk: float) -> np.ndarray:
        """Return each value's lower and upper bound, each of which is passed with this chance."""
        assert self.outcome is not None
        return np.column_stack([self.outcome.quantile(risk), self.outcome.quantile(1 - risk)])


def exact_forecast(model: StoredModel, X: np.ndarray, confidence: float) -> Forecast:
    """Return the forecast for rows laid out as `Table.X`."""
    prediction, impossible = model.predict(X)
    beyond = model.extrapolation if model.adds_margin else None
    if prediction.scores is None:
        own = prediction.predicted
        wider = beyond.distribution(X, model.distribution) if beyond else None
        middle, outcome = Prediction(middle_of(model, own), None), ExactOutcome(model, own, wider)
        return Forecast(middle, outcome.interval(confidence), impossible, X[:, :0], outcome)
    chances = model.chances.of(prediction.scores, X) if model.chances else prediction.scores
    if model.shift:
        chances = model.shift(chances)
    if beyond:
        chances = beyond.chances(X, chances)
    return Forecast(prediction, set_of(model, prediction, confidence), impossible, chances)


def middle_of(model: StoredModel, predicted: np.ndarray) -> np.ndarray:
    """Return the model's own values or, with local cases, the site's medians there."""
    return ExactOutcome(model, predicted).quantile(0.5) if model.local else predicted


def set_of(model: StoredModel, prediction: Prediction, confidence: float) -> np.ndarray:
    """Return booleans of shape (rows, classes): is the class in the row's prediction set?"""
    return conformal.prediction_sets(model.held_out, prediction, confidence, model.table.ordered)


def check_confidence(model: StoredModel, confidence: float) -> None:
    """Refuse a confidence that is no share, or that the held-out rows cannot support."""
    if not 0 < confidence < 1:
        raise InputError("queries.bad_confidence", confidence=confidence)
    rows, needed = len(model.held_out.actual), conformal.units_needed(confidence)
    # A set can fall back on holding every class, but an interval would have no ends.
    if rows < needed and not model.table.classes:
        if not rows:
            raise InputError("queries.no_out_of_fold")
        sizes = {"needed": needed, "rows": rows, "most": conformal.supported_confidence(rows)}
        raise InputError("queries.confidence_too_high", confidence=confidence, **sizes)


def rows_needed(chance: float) -> int:
    """Return the fewest held-out rows from which the fractile of this chance can be estimated."""
    return conformal.units_needed(max(chance, 1 - chance))


def check_tail(model: StoredModel, chance: float, name: str, draws: int | None = None) -> None:
    """Refuse the option `name` if it is no share, or a tail too small for the rows or `draws`."""
    asked = {"option": option(name), "chance": chance}
    if not 0 < chance < 1:
        raise InputError("queries.bad_tail", **asked)
    # One less a tiny chance would be rounded to 1.
    rows, needed = len(model.held_out.actual), rows_needed(min(max(chance, 1e-9), 1 - 1e-9))
    if rows < needed:
        least = np.ceil(1000 / (rows + 1)) / 1000
        raise InputError("queries.tail_too_small", **asked, needed=needed, rows=rows, least=least)
    if draws is not None and draws < needed:
        raise InputError("queries.tail_needs_draws", **asked, needed=needed)


def check_tails(model: StoredModel, tails: Tails, draws: int | None = None) -> None:
    """Refuse one-sided answers that this model cannot give."""
    if tails.are_wanted and model.table.classes:
        raise InputError("queries.tails_for_values")
    for chance in tails.fractiles:
        check_tail(model, chance, "--fractile", draws)
    for name, bound in (("--above", tails.above), ("--below", tails.below)):
        if bound is not None and not np.isfinite(bound):
            raise InputError("queries.bad_bound", option=option(name), bound=bound)


class UncertainInputs:
    """Independent draws of some inputs. All rows share one seeded, evenly spread sequence."""

    def __init__(self, inputs: Inputs, draws: int) -> None:
        if not FEWEST_DRAWS <= draws <= MOST_DRAWS:
            raise InputError("queries.bad_draws", draws=draws, low=FEWEST_DRAWS, high=MOST_DRAWS)
        self.inputs, self.model, self.draws = inputs, inputs.model, draws
        for name in inputs.rows.spreads:
            inputs.require(name, option("--spread"))
        self.spreads = dict(sorted(inputs.rows.spreads.items()))
        random = np.random.default_rng(Seeds(self.model.recipe.seed).of("draws"))
        # The first column is for the model's own error.
        points = qmc.Halton(len(self.spreads) + 1, seed=random).random(draws)
        # Trees predict faster when each draw takes much the same branches as the one before.
        self.errors, *quantiles = points[points[:, 1].argsort()].T
        self.quantiles = dict(zip(self.spreads, quantiles, strict=True))
        self.rows_per_batch = max(1, BATCH_ROWS // draws)

    def forecast(
        self, confidence: float, rows: np.ndarray, changes: Mapping[str, np.ndarray]
    ) -> Forecast:
        """Average over the draws, for up to `rows_per_batch` row positions with `changes` made."""
        model, shape = self.model, (len(rows), self.draws)
        drawn = {name: np.repeat(values, self.draws) for name, values in changes.items()}
        for name in self.spreads:
            centres = changes.get(name, self.inputs.columns[name][rows])
            drawn[name] = self._draw(name, centres[:, None]).ravel()
        X, possible = self.inputs.changed(np.repeat(rows, self.draws), drawn)
        each = exact_forecast(model, X, confidence)
        # A row with no possible draw keeps its stand-ins, so that its means are finite.
        kept = possible.reshape(shape) | ~possible.reshape(shape).any(axis=1, keepdims=True)

        def mean(values: np.ndarray) -> np.ndarray:
            return values.reshape(*shape, -1).mean(axis=1, where=kept[..., None])

        values, scores = each.prediction
        outputs = (values if scores is None else scores).reshape(*shape, -1)
        centred = np.where(kept[..., None], outputs - mean(outputs)[:, None], 0)
        deviation, outcome, chances = None, None, each.chances[: len(rows)]
        if each.outcome is not None:
            prediction = Prediction(mean(values)[:, 0], None)
            # Each draw of the inputs gets one draw of the error, from its own distribution.
            outcomes = each.outcome.quantile(np.tile(self.errors, len(rows))).reshape(shape)
            outcome = DrawnOutcome(np.where(kept, outcomes, np.nan))
            region = outcome.quantile(np.array([1 - confidence, 1 + confidence]) / 2).T
            deviation = np.sqrt(mean(centred**2)[:, 0])
        else:
            # The scores of the draws are calibrated already.
            decide = replace(model.recipe.decision, calibration=None)
            prediction, chances = decide(mean(outputs), model.table.ordered), mean(each.chances)
            least = _least_shares(model, confidence)
            region = mean(each.region) > least
            region = conformal.completed_sets(region, prediction.predicted, model.table.ordered)
        stray = model.applicability.outside(X).any(axis=1) | ~possible
        outside = stray.reshape(shape).mean(axis=1)
        shares = {name: _variance_share(centred, kept, q) for name, q in self.quantiles.items()}
        impossible = mean(each.impossible)[:, 0] > 0.5
        return Forecast(
            prediction, region, impossible, chances, outcome, outside, deviation, shares
        )

    def _draw(self, name: str, centres: np.ndarray) -> np.ndarray:
        """Draw values of shape (rows, draws), within the limits or else of the cases' one sign."""
        size, uniform = self.spreads[name]
        low, high = np.array(self.model.limits(name))
        if name not in self.model.data.limits:
            sign = sign_of(self.model.past_values(name))
            low = np.where((sign > 0) & (centres >= 0), 0, low)
            high = np.where((sign < 0) & (centres <= 0), 0, high)
        ends = np.array([(low - centres) / size, (high - centres) / size])
        first, last = ends.clip(-1, 1) if uniform else ndtr(ends)
        places = first + (last - first) * self.quantiles[name]
        return np.clip(centres + size * (places if uniform else ndtri(places)), low, high)


def _least_shares(model: StoredModel, confidence: float) -> np.ndarray:
    """Return for each grade the share of the draws that must have it in their sets.

    A rare grade's cases come from the tails of the draws, which one share for all would cut off.
    So the share is in proportion to that of the past cases whose sets hold the grade.
    """
    past = model.held_out.prediction
    sets = set_of(model, Prediction(past.predicted.astype(int), past.scores), confidence)
    return (1 - confidence) * np.minimum(sets.sum(axis=0) / max(len(sets), 1), 0.5)


def _variance_share(centred: np.ndarray, kept: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Return the share of the variance that knowing an input would remove (Sobol's first order).

    `centred` is rows by draws by outputs, with zero for the draws that are not `kept`.
    """
    slices = np.eye(SLICES)[(quantiles * SLICES).astype(int)]
    sums, counts = slices.T @ centred, np.maximum(kept @ slices, 1)
    between = ((sums**2).sum(axis=2) / counts).sum(axis=1)
    # Outputs that differ by rounding alone have nothing to share out.
    varies = np.ptp(np.where(kept[..., None], centred, 0), axis=1).max(axis=1) > 1e-12
    return np.where(varies, between / np.maximum((centred**2).sum(axis=(1, 2)), 1e-300), 0)
