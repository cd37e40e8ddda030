"""Prediction sets and intervals from out-of-fold errors (Vovk 2015, cross-conformal)."""

import math

import numpy as np


def rows_needed(confidence: float) -> int:
    """The fewest out-of-fold rows that can support this confidence."""
    return math.ceil(round(confidence / (1 - confidence), 9))


def _quantile(strangeness: np.ndarray, confidence: float) -> float:
    rank = math.ceil(round((len(strangeness) + 1) * confidence, 9))
    return float(np.sort(strangeness)[rank - 1]) if rank <= len(strangeness) else math.inf


def half_width(actual: np.ndarray, predicted: np.ndarray, confidence: float) -> float:
    return _quantile(np.abs(predicted - actual), confidence)


def _strangeness(scores: np.ndarray, ordered: bool) -> np.ndarray:
    """Rows by classes. Among equal scores, a grade further from the mean one is stranger."""
    grades, lead = np.arange(scores.shape[1]), scores - scores.min(axis=1, keepdims=True)
    mean = (lead * grades).sum(axis=1) / np.maximum(lead.sum(axis=1), 1e-300)
    distance = np.abs(grades - mean[:, None]) if ordered else 0
    return 1e-9 * distance - scores


def prediction_sets(
    known_scores: np.ndarray,
    known_actual: np.ndarray,
    scores: np.ndarray,
    predicted: np.ndarray,
    confidence: float,
    ordered: bool,
) -> np.ndarray:
    """Rows by classes: whether the class is in the row's set. The predicted class always is."""
    known = _strangeness(known_scores, ordered)[np.arange(len(known_actual)), known_actual]
    inside = _strangeness(scores, ordered) <= _quantile(known, confidence)
    inside[np.arange(len(predicted)), predicted] = True
    if ordered:
        # A grade between two that are possible cannot be ruled out.
        return (inside.cumsum(axis=1) > 0) & (inside[:, ::-1].cumsum(axis=1) > 0)[:, ::-1]
    return inside
