"""From a model's own scores to calibrated probabilities, and to a grade that weighs the risk."""

import math
from dataclasses import dataclass

import numpy as np

# Added before taking logs, since trees and neighbours give probabilities of exactly 0.
FLOOR = 0.01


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
        doubt = (1 / (np.bincount(actual, minlength=k) + 2))[actual, None]
        targets = np.where(np.eye(k)[actual], 1 - doubt, doubt / (k - 1))

        def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = _softmax(theta[0] * inputs + theta[1:])
            misfit = (fitted - targets) / n
            value = -(targets * np.log(fitted + 1e-300)).sum() / n
            return value, np.append((misfit * inputs).sum(), misfit.sum(axis=0))

        bounds = [(0, None)] + [(None, None)] * k
        theta = minimize(loss, np.append(1.0, np.zeros(k)), jac=True, bounds=bounds).x
        return cls(probabilities, float(theta[0]), theta[1:].tolist())

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return _softmax(self.slope * _inputs(scores, self.logarithm) + self.offsets)


def _inputs(scores: np.ndarray, logarithm: bool) -> np.ndarray:
    return np.log(scores + FLOOR) if logarithm else scores


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def hazard_lead(scores: np.ndarray) -> np.ndarray:
    """How far the hazard class's score is above the best other's."""
    return scores[:, -1] - scores[:, :-1].max(axis=1)


def hazard_threshold(scores: np.ndarray, actual: np.ndarray, min_recall: float) -> float:
    """The lead from which to call the hazard, so that a new hazard row is found that often.

    It is a conformal quantile of the hazard rows' leads, and never stricter than the model.
    """
    leads = np.sort(hazard_lead(scores)[actual == scores.shape[1] - 1])
    missable = math.floor(round((len(leads) + 1) * (1 - min_recall), 9))
    return min(0.0, float(leads[max(missable, 1) - 1])) if len(leads) else 0.0
