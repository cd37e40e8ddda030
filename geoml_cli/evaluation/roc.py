"""One-against-the-rest ROC curves and the area under them."""

import numpy as np

from geoml_cli.evaluation.outcomes import Outcomes, mean_of_defined, ratio


def _counts(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Falling thresholds, with the false and true positives at each, per row of `weights`."""
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    steps = np.append(np.flatnonzero(np.diff(ranked)), len(ranked) - 1)
    weights = np.ones((1, len(order))) if weights is None else weights[:, order]
    true = np.cumsum(weights * positive[order], axis=1)[:, steps]
    return ranked[steps], np.cumsum(weights, axis=1)[:, steps] - true, true


def curve(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Thresholds, false-positive and true-positive rates, from (0, 0), corners only."""
    thresholds, (false,), (true,) = _counts(positive, scores, None)
    thresholds, false, true = np.append(np.nan, thresholds), np.append(0, false), np.append(0, true)
    turns = np.diff(false)[1:] * np.diff(true)[:-1] != np.diff(false)[:-1] * np.diff(true)[1:]
    keep = np.concatenate([[True], turns, [True]])
    return thresholds[keep], false[keep] / false[-1], true[keep] / true[-1]


def _area(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    _, false, true = _counts(positive, scores, weights)
    heights = true - np.diff(true, axis=1, prepend=0) / 2
    area = (np.diff(false, axis=1, prepend=0) * heights).sum(axis=1)
    return ratio(area, false[:, -1] * true[:, -1])


def auc(outcomes: Outcomes) -> np.ndarray:
    """Stack by classes: the mean over the folds that hold rows both in and outside the class.

    The scores of different fits are never ranked against each other. Holding out a class's rows
    lowers its score in that fold, so pooled folds would understate the area.
    """
    weights = outcomes.weights
    stack = len(outcomes.class_scores) if weights is None else len(weights)
    by_fold = [np.full((stack, outcomes.n_classes), np.nan)]
    for rows in outcomes.rows_by_fold:
        if np.ptp(outcomes.actual[rows]) > 0:
            fold_weights = None if weights is None else weights[:, rows]
            by_fold.append(
                _areas(outcomes.actual[rows], outcomes.class_scores[:, rows], fold_weights)
            )
    return mean_of_defined(np.array(by_fold), axis=0)


def _areas(actual: np.ndarray, stacked: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    areas = [
        [_area(actual == grade, scores[:, grade], weights) for grade in range(scores.shape[1])]
        for scores in stacked
    ]
    return np.concatenate([np.column_stack(per_class) for per_class in areas])
