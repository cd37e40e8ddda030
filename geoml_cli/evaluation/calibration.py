"""Turns a model's own scores into probabilities that hold, and into a threshold for the hazard.

A `Calibration` is part of a fit, where `decision.calibrate` asks for it. A `Revision` is found when
a stored model is questioned, and only if its probabilities fail on held-out cases.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from geoml_cli.evaluation.conformal import upper_bound

# Added before taking logs, since trees and neighbours give probabilities of exactly 0.
FLOOR = 0.01
# Below any score that a model gives but 0.
NEGLIGIBLE = 1e-100


@dataclass(frozen=True)
class Calibration:
    """A temperature and one offset per class (Alexandari, Kundaje and Shrikumar 2020).

    The offsets undo oversampling, and so few parameters can be learned from a small table.
    """

    logarithm: bool
    slope: float
    offsets: list[float]

    @classmethod
    def learn(cls, scores: np.ndarray, actual: np.ndarray, probabilities: bool) -> "Calibration":
        from scipy.optimize import minimize

        inputs, (n, k) = _inputs(scores, probabilities), scores.shape
        # Platt's softened targets keep a perfectly separated table from giving certainties.
        smoothing = (1 / (np.bincount(actual, minlength=k) + 2))[actual, None]
        targets = np.where(np.eye(k)[actual], 1 - smoothing, smoothing / (k - 1))

        def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = softmax(theta[0] * inputs + theta[1:], axis=1)
            misfit = (fitted - targets) / n
            value = -(targets * np.log(fitted + 1e-300)).sum() / n
            return value, np.append((misfit * inputs).sum(), misfit.sum(axis=0))

        bounds = [(0, None)] + [(None, None)] * k
        theta = minimize(loss, np.append(1.0, np.zeros(k)), jac=True, bounds=bounds).x
        return cls(probabilities, float(theta[0]), theta[1:].tolist())

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.slope * _inputs(scores, self.logarithm) + self.offsets, axis=1)


@dataclass(frozen=True)
class GradeCalibration:
    """A calibration of each "this grade or worse", under which a monotone model stays monotone."""

    parts: list[Calibration]

    @classmethod
    def learn(cls, chances: np.ndarray, actual: np.ndarray) -> "GradeCalibration":
        """Learn from `chances`, with a column for each grade or worse from the second grade on."""
        return cls(
            [
                Calibration.learn(_both_sides(column), (actual >= grade).astype(int), True)
                for grade, column in enumerate(chances.T, 1)
            ]
        )

    def __call__(self, chances: np.ndarray) -> np.ndarray:
        by_grade = zip(self.parts, chances.T, strict=True)
        return np.column_stack([part(_both_sides(column))[:, 1] for part, column in by_grade])


def _both_sides(chance: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - chance, chance])


def _inputs(scores: np.ndarray, logarithm: bool) -> np.ndarray:
    return np.log(scores + FLOOR) if logarithm else scores


def hazard_scores(scores: np.ndarray) -> np.ndarray:
    """Return the hazard's own score, by which rows are ranked for `min_recall`.

    Voting models give most rows exactly 0, and a threshold among those would call every row the
    hazard. They are ranked by how severe their other votes are.
    """
    severity = np.maximum(scores @ np.arange(scores.shape[1]), 0)
    return np.where(scores[:, -1] == 0, NEGLIGIBLE * severity, scores[:, -1])


def hazard_threshold(
    scores: np.ndarray, actual: np.ndarray, sites: np.ndarray | None, min_recall: float
) -> float:
    """Return the score from which to call the hazard, so that its recall is `min_recall`.

    It is at most the mean class score, which any winning score reaches, so a row that the model
    itself would call the hazard still is.
    """
    is_hazard = actual == scores.shape[1] - 1
    own = hazard_scores(scores[is_hazard])
    if not len(own):
        return float(scores.mean())
    bound = -upper_bound(-own, min_recall, None if sites is None else sites[is_hazard])
    return float(min(max(bound, own.min()), scores.mean() - 1e-12))


# Trees and neighbours give chances of exactly 0 and 1, whose log-odds are infinite.
REVISION_FLOOR = 1e-3
# Chances up to this one are those that designs are read from.
DESIGN_CHANCES = 0.3
# The gain in twice the log-likelihood at which the corrected chances replace the model's own.
# A model that understates the low risks is corrected on much less evidence than a cautious one.
GAIN_IF_BOLD, GAIN_IF_CAUTIOUS = 2.0, 12.0
# The pull of the intercept towards 0, of the model's weight towards 1 and of the trend's towards 0.
INTERCEPT_PENALTY, WEIGHT_PENALTY = 0.01, 1.0


@dataclass(frozen=True)
class Revision:
    """A logistic regression on the log-odds of a model and of a plain trend.

    This is model revision (Steyerberg and others 2004). The model's log-odds alone would not do:
    a search for a design finds the places where a jagged model is lucky, so the true risk there is
    higher than in the average case with the same score.
    """

    intercept: float
    # For the model, and then for the trend if there is one. None is negative, so the corrected
    # chance keeps every direction that the sources keep.
    weights: tuple[float, ...]

    def __call__(self, chances: np.ndarray) -> np.ndarray:
        """Return each row's corrected chance, from `chances` of shape (rows, sources)."""
        return expit(self.intercept + _log_odds(chances) @ self.weights)


def needed_revision(
    chances: np.ndarray, happened: np.ndarray, blocks: np.ndarray
) -> Revision | None:
    """Return the correction that held-out cases call for, or None if the model's chances hold.

    `chances` has a column for the model and may have one for a trend. `happened` says for each
    case whether the event did, and `blocks` numbers the sites or copies.
    """
    own = chances[:, 0]
    # The cases of one site err together, so they count for less than their number.
    weight = 1 / _design_effect(happened - own, blocks)
    revision = _fit(_log_odds(chances), happened, weight)
    revised = revision(chances)
    gain = 2 * weight * (_log_likelihood(revised, happened) - _log_likelihood(own, happened))
    low = own <= DESIGN_CHANCES
    is_bold = revised[low].sum() > own[low].sum()
    return revision if gain > (GAIN_IF_BOLD if is_bold else GAIN_IF_CAUTIOUS) else None


def _log_odds(chances: np.ndarray) -> np.ndarray:
    # A smooth model's small chances mean something, so the floor is added rather than imposed.
    return logit(REVISION_FLOOR + (1 - 2 * REVISION_FLOOR) * chances.clip(0, 1))


def _log_likelihood(chances: np.ndarray, happened: np.ndarray) -> float:
    return float(np.log(np.where(happened, chances, 1 - chances).clip(min=1e-6)).sum())


def _design_effect(errors: np.ndarray, blocks: np.ndarray) -> float:
    """Return how many cases tell as much as one independent case would (Kish 1965)."""
    errors = errors - errors.mean()
    by_block = np.bincount(blocks, errors)
    return max(1.0, float(by_block @ by_block) / max(float(errors @ errors), 1e-12))


def _fit(log_odds: np.ndarray, happened: np.ndarray, weight: float) -> Revision:
    """Fit the regression. scikit-learn's has neither bounds nor a prior that is not zero."""
    from scipy.optimize import minimize

    sources = log_odds.shape[1]
    terms = np.column_stack([np.ones(len(log_odds)), log_odds])
    unchanged = np.eye(sources + 1)[1]
    penalties = np.array([INTERCEPT_PENALTY, *[WEIGHT_PENALTY] * sources])

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        index, change = terms @ theta, theta - unchanged
        misfit = weight * (np.logaddexp(0, index) - happened * index).sum()
        gradient = weight * terms.T @ (expit(index) - happened)
        return misfit + penalties @ change**2 / 2, gradient + penalties * change

    bounds = [(None, None), *[(0, None)] * sources]
    theta = minimize(loss, unchanged, jac=True, bounds=bounds, tol=1e-12).x
    return Revision(float(theta[0]), tuple(theta[1:].tolist()))
