"""How far a model's answer at one point may lie from the truth, found without refitting it.

A flexible model's answer follows the cases near the point, so resampling their held-out errors
moves it much as a refit would. That shows the scatter but not a wrong shape. Two signs of the
latter are added: those errors lean one way, or a plain equation gives another answer.
At a site with local cases, the scatter is that of their offset.
"""

from functools import cached_property

import numpy as np
from scipy import stats
from scipy.special import ndtr, ndtri

from geoml_cli.evaluation.predictive import USUAL_SCATTER_WORTH
from geoml_cli.queries.design_question import DesignProblem
from geoml_cli.queries.forecast import ExactOutcome, exact_forecast, middle_of
from geoml_cli.queries.hazard import chance_of, log_odds_of
from geoml_cli.queries.past_cases import nearest_cases

RESAMPLES = 200
# Chances are kept this far from 0 and 1, where one case would decide everything.
LEAST_CHANCE = 0.01


class Resampler:
    """Gives the likely errors of a value's bound or, with `grades`, of their log-odds."""

    def __init__(self, problem: DesignProblem) -> None:
        self.problem, self.confidence = problem, problem.question.confidence
        model, grades, known = problem.model, problem.grades, problem.model.held_out
        self.model, self.grades = model, grades
        self.positions, self.blocks = known.positions, model.blocks[known.positions]
        if not len(self.positions):
            return
        # A shift is the sum of some rows' errors over the sum of their information.
        if model.chances:
            chances = chance_of(grades, model.chances.held_out())
            self.errors = np.isin(known.actual, grades) - chances
            chances = chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
            self.information = chances * (1 - chances)
        else:
            # Errors grow with the value as the intervals do, so each is measured by its interval.
            predicted = known.prediction.predicted.clip(*model.bounds)
            self.errors = (known.actual - predicted) / self._half_widths(predicted)
            self.information = np.ones(len(predicted))

    def shifts(self, X: np.ndarray) -> np.ndarray:
        """Return the shifts of the value or of the log-odds, of shape (rows of X, resamples)."""
        if not len(self.positions):
            return np.empty((len(X), 0))
        variances = self._log_odds_variances(X) if self.grades else self._value_variances(X)
        if beyond := self.model.extrapolation:
            # An error of the logarithm is a share of the bound that the design meets.
            bound = min(abs(self.problem.lowest), abs(self.problem.highest))
            variances += (beyond.doubt(X).size * (bound if beyond.on_logs else 1)) ** 2
        shares = (np.arange(RESAMPLES) + 0.5) / RESAMPLES
        degrees = max(1, len(np.unique(self.blocks)) - 1)
        shifts = np.sqrt(variances)[:, None] * stats.t.ppf(shares, degrees)
        if (only := self._only_bound) is None:
            return shifts
        # Errors shrink with the value, so even a large one leaves a small value small.
        scale = self.model.distribution.scale
        moved = scale.restore(scale.place(only) - shifts / scale.step(only))
        return scale.restore(scale.place(only)) - moved

    @cached_property
    def _only_bound(self) -> float | None:
        """The bound that a value must keep to, or None for grades and for two bounds."""
        finite = [end for end in (self.problem.lowest, self.problem.highest) if np.isfinite(end)]
        return finite[0] if len(finite) == 1 and not self.grades else None

    def _log_odds_variances(self, X: np.ndarray) -> np.ndarray:
        model = self.model
        variances = self._near_variances(X)
        own = exact_forecast(model, X, self.confidence).chances
        if not model.trend.is_the_model:
            plain = model.shift(model.trend.scores(X)) if model.shift else model.trend.scores(X)
            gap = log_odds_of(self.grades, own, 1e-6) - log_odds_of(self.grades, plain, 1e-6)
            variances += gap**2
        if shift := model.shift:
            unshifted = model.unshifted_chances(X)
            low, high = (
                log_odds_of(self.grades, shift.given(end, unshifted), 1e-6)
                for end in (shift.mean - shift.deviation, shift.mean + shift.deviation)
            )
            variances += ((high - low) / 2) ** 2
        return variances

    def _value_variances(self, X: np.ndarray) -> np.ndarray:
        model, own = self.model, self.model.predict(X)[0].predicted
        middle = middle_of(model, own)
        if model.local:
            outcome, cases = ExactOutcome(model, own), len(model.local.actual)
            scatter = (outcome.quantile(ndtr(1)) - outcome.quantile(ndtr(-1))) / 2
            of_middle, count = scatter**2 / cases, cases + USUAL_SCATTER_WORTH
        else:
            of_middle = self._near_variances(X) * self._half_widths(own) ** 2
            count = len(np.unique(self.blocks))
        if not model.trend.is_the_model:
            of_middle += (middle - middle_of(model, self._plain(X))) ** 2
        if self._only_bound is not None:
            # An error of the middle moves the bound equally far on the scale of the errors.
            step = model.distribution.scale.step
            of_middle *= (step(self._only_bound) / step(middle)) ** 2
        return of_middle + self._bound_variance(own, count)

    def _plain(self, X: np.ndarray) -> np.ndarray:
        """Return the plain equation's values, less any gap to the model at the local cases."""
        model, values = self.model, self.model.trend.scores(X)
        if not model.local:
            return values
        scale, at_site = model.distribution.scale, model.local.X
        gaps = scale.place(model.trend.scores(at_site)) - scale.place(model.predict(at_site)[0][0])
        return scale.restore(scale.place(values) - gaps.mean())

    def _near_variances(self, X: np.ndarray) -> np.ndarray:
        """Return the variance of the mean error among the cases near each row."""
        # The neighbourhood grows more slowly than the table, as a smoother's does.
        count = round(len(self.positions) ** (2 / 3))
        neighbourhoods = nearest_cases(self.model, X, count, self.positions)
        return np.array([self._variance_among(near) for near in neighbourhoods])

    def _variance_among(self, near: np.ndarray) -> float:
        errors, information = self.errors[near], self.information[near].sum()
        by_block = np.bincount(self.blocks[near], errors)
        scatter = float(by_block @ by_block) / information**2
        if self.grades:
            # A few cases that all stood still leave room for a failure.
            scatter = max(scatter, 1 / information)
        # Their mean error says more than their scatter only if it is the larger.
        return max(scatter, float(errors.sum() / information) ** 2)

    def _bound_variance(self, own: np.ndarray, count: int) -> np.ndarray:
        """Return the variance of a bound learned from `count` cases. Of two, the greater."""
        problem, outcome = self.problem, ExactOutcome(self.model, own)
        risk = problem.risk if problem.tails.are_wanted else (1 - self.confidence) / 2
        sides = ((problem.lowest, ndtri(risk)), (problem.highest, -ndtri(risk)))
        # How far the bound moves for one unit of its normal score, which a long tail makes large.
        steps = [
            outcome.quantile(ndtr(score + 0.5)) - outcome.quantile(ndtr(score - 0.5))
            for bound, score in sides
            if np.isfinite(bound)
        ]
        inside = abs(1 - 2 * risk)
        of_score = inside * (1 - inside) / count / (2 * stats.norm.pdf(ndtri(risk))) ** 2
        return of_score * np.max(steps, axis=0) ** 2

    def _half_widths(self, predicted: np.ndarray) -> np.ndarray:
        widths = np.ptp(ExactOutcome(self.model, predicted).interval(self.confidence), axis=1)
        return np.maximum(widths / 2, 1e-12 * np.abs(self.model.held_out.actual).max())
