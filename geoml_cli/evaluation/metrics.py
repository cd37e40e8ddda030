"""Every metric, declared once for tuning, reporting, intervals and the docs. NaN is undefined."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from geoml_cli.evaluation.outcomes import Outcomes, mean_of_defined, ratio

Compute = Callable[[Outcomes], np.ndarray]
CLASSIFICATION, REGRESSION = "classification", "regression"
HEADLINE = {CLASSIFICATION: "accuracy", REGRESSION: "rmse"}
# A class is rare if the commonest has more than this many times its rows.
RARE = 3


def curve(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the corners of a ROC curve from (0, 0): thresholds, false and true-positive rates."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
    thresholds = np.append(np.nan, scores[order][ends])
    true = np.append(0, np.cumsum(positive[order])[ends])
    false = np.append(0, ends + 1) - true
    turns = np.diff(false)[1:] * np.diff(true)[:-1] != np.diff(false)[:-1] * np.diff(true)[1:]
    keep = np.concatenate([[True], turns, [True]])
    return thresholds[keep], false[keep] / false[-1], true[keep] / true[-1]


def _area(
    positive: np.ndarray, scores: np.ndarray, folds: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the AUC for each row of `weights`.

    It is the share of the pairs of a positive and a negative row, both from one fold, in which the
    positive one scores higher. A tie counts half.
    """
    order = np.lexsort((scores, folds))
    folds, scores, weights = folds[order], scores[order], weights[:, order]
    starts_fold = np.append(True, folds[1:] != folds[:-1])
    # From here on, a column stands for the rows of one fold that have one score.
    ties = np.flatnonzero(starts_fold | np.append(True, scores[1:] != scores[:-1]))
    positives = np.add.reduceat(weights * positive[order], ties, axis=1)
    negatives = np.add.reduceat(weights, ties, axis=1) - positives
    outscored = np.cumsum(negatives, axis=1) - negatives / 2
    fold_positives, fold_negatives, wins = np.add.reduceat(
        [positives, negatives, positives * outscored], np.flatnonzero(starts_fold[ties]), axis=2
    )
    # The running sum also counted the negative rows of all earlier folds.
    wins -= fold_positives * (np.cumsum(fold_negatives, axis=1) - fold_negatives)
    return ratio(wins.sum(axis=1), (fold_positives * fold_negatives).sum(axis=1))


@dataclass(frozen=True)
class Metric:
    """A measure of predictions, and how it is tuned on and reported."""

    name: str
    compute: Compute
    task: str = CLASSIFICATION
    # 1 where higher is better, -1 where lower is.
    sign: int = 1
    # "order" of the grades, or "probabilities".
    needs: str | None = None
    # The scale on which its interval is built: "share", "error" or "r2".
    interval: str | None = None
    # The code of the message that says why it can be undefined.
    undefined_when: str = "metrics.overflow"
    # Gives one value per class; tuning then takes the class that `tune.class` names.
    per_class: bool = False
    # With fewer classes it says nothing, and is left out.
    fewest_classes: int = 0
    # It compares pairs of rows of different classes, within each fold.
    of_pairs: bool = False

    @property
    def summary(self) -> str:
        return self.compute.__doc__ or ""


METRICS: dict[str, Metric] = {}


def metric(**traits: Any) -> Callable[[Compute], Compute]:
    """Register the decorated function as a metric. Its docstring is its entry in the reference."""

    def declare(compute: Compute) -> Compute:
        METRICS[compute.__name__] = Metric(compute.__name__, compute, **traits)
        return compute

    return declare


def _hits(outcomes: Outcomes) -> np.ndarray:
    return np.diagonal(outcomes.confusion, axis1=1, axis2=2)


def _macro(outcomes: Outcomes, per_class: np.ndarray) -> np.ndarray:
    """Average over the classes that occur or are predicted, with undefined as 0, as scikit-learn.

    Leaving out a class that is never predicted would reward a model for ignoring it.
    """
    seen = outcomes.confusion.sum(axis=1) + outcomes.confusion.sum(axis=2) > 0
    return ratio(np.nansum(per_class, axis=1), seen.sum(axis=1))


@metric(interval="share")
def accuracy(outcomes: Outcomes) -> np.ndarray:
    """Share of rows graded rightly."""
    return outcomes.mean(outcomes.predicted == outcomes.actual)


@metric(interval="share")
def balanced_accuracy(outcomes: Outcomes) -> np.ndarray:
    """Mean recall of the classes that occur."""
    return mean_of_defined(recall(outcomes))


@metric(per_class=True, undefined_when="metrics.never_predicted")
def precision(outcomes: Outcomes) -> np.ndarray:
    """Share of the rows called a class that belong to it."""
    return ratio(_hits(outcomes), outcomes.confusion.sum(axis=1))


@metric(per_class=True, undefined_when="metrics.class_absent")
def recall(outcomes: Outcomes) -> np.ndarray:
    """Share of a class's rows that are found."""
    return ratio(_hits(outcomes), outcomes.confusion.sum(axis=2))


@metric(per_class=True, undefined_when="metrics.class_unseen")
def f1(outcomes: Outcomes) -> np.ndarray:
    """Harmonic mean of a class's precision and recall."""
    confusion = outcomes.confusion
    return ratio(2 * _hits(outcomes), confusion.sum(axis=1) + confusion.sum(axis=2))


@metric(per_class=True, undefined_when="metrics.no_mixed_fold")
def auc(outcomes: Outcomes) -> np.ndarray:
    """Area under a class's ROC curve against the rest, averaged over the folds."""
    # Holding out a class's rows lowers its score in that fold, so pooling would understate it.
    actual = outcomes.actual
    folds = np.zeros(len(actual), int) if outcomes.folds is None else outcomes.folds
    weights = np.ones((1, len(actual))) if outcomes.weights is None else outcomes.weights
    by_class = []
    for grade, stacked in enumerate(np.moveaxis(outcomes.class_scores, -1, 0)):
        areas = [_area(actual == grade, scores, folds, weights) for scores in stacked]
        by_class.append(np.concatenate(areas))
    return np.column_stack(by_class)


@metric()
def precision_macro(outcomes: Outcomes) -> np.ndarray:
    """Mean precision; a class that is never predicted counts as 0."""
    return _macro(outcomes, precision(outcomes))


@metric()
def recall_macro(outcomes: Outcomes) -> np.ndarray:
    """Mean recall; a class that is predicted but does not occur counts as 0."""
    return _macro(outcomes, recall(outcomes))


@metric(interval="share")
def f1_macro(outcomes: Outcomes) -> np.ndarray:
    """Mean F1."""
    return _macro(outcomes, f1(outcomes))


@metric(interval="share", undefined_when="metrics.folds_of_one_class", of_pairs=True)
def auc_macro(outcomes: Outcomes) -> np.ndarray:
    """Mean AUC of the classes that occur."""
    return mean_of_defined(auc(outcomes))


@metric()
def mcc(outcomes: Outcomes) -> np.ndarray:
    """Matthews correlation coefficient; 0 if only one class occurs or is predicted."""
    actual, predicted = outcomes.confusion.sum(axis=2), outcomes.confusion.sum(axis=1)
    rows = actual.sum(axis=1).astype(float)
    covariance = _hits(outcomes).sum(axis=1) * rows - (actual * predicted).sum(axis=1)
    variances = [rows**2 - (counts**2).sum(axis=1) for counts in (actual, predicted)]
    return np.nan_to_num(ratio(covariance, np.sqrt(variances[0] * variances[1])))


def _kappa(outcomes: Outcomes, cost: np.ndarray) -> np.ndarray:
    """Return one minus the cost of the errors over their cost by chance."""
    seen = outcomes.confusion
    by_chance = seen.sum(axis=2, keepdims=True) * seen.sum(axis=1, keepdims=True)
    observed = (cost * seen).sum(axis=(1, 2)) * seen.sum(axis=(1, 2))
    return 1 - ratio(observed, (cost * by_chance).sum(axis=(1, 2)))


@metric(undefined_when="metrics.one_class")
def kappa(outcomes: Outcomes) -> np.ndarray:
    """Cohen's kappa: agreement beyond chance."""
    return _kappa(outcomes, 1 - np.eye(outcomes.n_classes))


@metric(sign=-1, needs="order", interval="share")
def under_predicted(outcomes: Outcomes) -> np.ndarray:
    """Share of rows graded milder than they were: the unsafe errors."""
    return outcomes.mean(outcomes.predicted < outcomes.actual)


@metric(needs="order", fewest_classes=3)
def within_one_grade(outcomes: Outcomes) -> np.ndarray:
    """Share of rows at most one grade off, among three grades or more."""
    return outcomes.mean(np.abs(outcomes.errors) <= 1)


@metric(needs="order", undefined_when="metrics.one_class")
def weighted_kappa(outcomes: Outcomes) -> np.ndarray:
    """Cohen's kappa with quadratic weights: agreement beyond chance, far misses costing more."""
    grades = np.arange(outcomes.n_classes)
    return _kappa(outcomes, (grades[:, None] - grades) ** 2)


@metric(sign=-1, needs="probabilities")
def log_loss(outcomes: Outcomes) -> np.ndarray:
    """Mean negative log of the probability given to the true class."""
    given = outcomes.class_scores[:, np.arange(len(outcomes.actual)), outcomes.actual]
    tiny = np.finfo(float).eps
    return outcomes.mean(-np.log(np.clip(given, tiny, 1 - tiny)))


@metric(sign=-1, needs="probabilities")
def brier(outcomes: Outcomes) -> np.ndarray:
    """Squared error of the probabilities, summed over classes and halved for two."""
    k = outcomes.n_classes
    squared = ((outcomes.class_scores - np.eye(k)[outcomes.actual]) ** 2).sum(axis=2)
    return outcomes.mean(squared) / (2 if k == 2 else 1)


@metric(task=REGRESSION, sign=-1, interval="error")
def mae(outcomes: Outcomes) -> np.ndarray:
    """Mean absolute error."""
    return outcomes.mean(np.abs(outcomes.errors))


@metric(task=REGRESSION, sign=-1)
def mse(outcomes: Outcomes) -> np.ndarray:
    """Mean squared error."""
    return outcomes.mean(outcomes.errors**2)


@metric(task=REGRESSION, sign=-1, interval="error")
def rmse(outcomes: Outcomes) -> np.ndarray:
    """Root mean squared error."""
    return np.sqrt(mse(outcomes))


def _variance(outcomes: Outcomes, values: np.ndarray) -> np.ndarray:
    # Measured from the first value, so that equal values give exactly zero.
    values = np.atleast_2d(values) - np.atleast_2d(values)[:, :1]
    return outcomes.mean((values - outcomes.mean(values)[:, None]) ** 2)


@metric(task=REGRESSION, interval="r2", undefined_when="metrics.constant_target")
def r2(outcomes: Outcomes) -> np.ndarray:
    """Coefficient of determination; 0 is no better than the mean."""
    return 1 - ratio(mse(outcomes), _variance(outcomes, outcomes.actual))


@metric(task=REGRESSION, undefined_when="metrics.constant_target")
def explained_variance(outcomes: Outcomes) -> np.ndarray:
    """R² with any constant offset forgiven."""
    return 1 - ratio(_variance(outcomes, outcomes.errors), _variance(outcomes, outcomes.actual))


@metric(task=REGRESSION, undefined_when="metrics.constant_target")
def vaf(outcomes: Outcomes) -> np.ndarray:
    """Variance accounted for: the explained variance in per cent."""
    return 100 * explained_variance(outcomes)


@metric(task=REGRESSION, sign=-1, undefined_when="metrics.zero_target")
def mape(outcomes: Outcomes) -> np.ndarray:
    """Mean absolute percentage error, as a share: 0.1 is 10%."""
    return outcomes.mean(relative_errors(outcomes.actual, outcomes.predicted))


@metric(task=REGRESSION, interval="share")
def a20(outcomes: Outcomes) -> np.ndarray:
    """Share of rows whose measured value is from 0.8 to 1.2 times the predicted one."""
    # The slack keeps a row that lies on the limit inside it, in any unit.
    limit = (0.2 + 1e-12) * np.abs(outcomes.predicted)
    return outcomes.mean(np.abs(outcomes.errors) <= limit)


@metric(task=REGRESSION, sign=-1)
def max_abs_error(outcomes: Outcomes) -> np.ndarray:
    """Largest absolute error."""
    return np.abs(outcomes.errors).max(axis=1)


@metric(task=REGRESSION, sign=-1, undefined_when="metrics.zero_target")
def max_rel_error(outcomes: Outcomes) -> np.ndarray:
    """Largest error as a share of the measured value."""
    return relative_errors(outcomes.actual, outcomes.predicted).max(axis=1)


def relative_errors(actual: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return ratio(np.abs(predicted - actual), np.abs(actual))


def headline_metric(y: np.ndarray, n_classes: int, ordered: bool) -> str:
    """Name the metric that models are compared and tuned on, given the training targets.

    A model wins on accuracy by ignoring a rare hazard, but not on balanced accuracy. Without an
    order, any class may be the hazard.
    """
    if not n_classes:
        return "rmse"
    counts = np.bincount(y, minlength=n_classes)
    hazards = counts[-1] if ordered else counts[counts > 0].min()
    return "balanced_accuracy" if RARE * hazards < counts.max() else "accuracy"


def significant(value: float) -> float:
    """Round to 12 significant digits, so that the order of a sum cannot break a tie."""
    return float(f"{value:.11e}")


def metrics_for(task: str, ordered: bool, n_classes: int | None = None) -> list[Metric]:
    """List the metrics that suit a table. Without `n_classes`, any number of classes is assumed."""
    return [
        m
        for m in METRICS.values()
        if m.task == task
        and (ordered or m.needs != "order")
        and (n_classes is None or n_classes >= m.fewest_classes)
    ]


def cost_metric(costs: list[list[float]]) -> Metric:
    """Return the metric of mean cost per row, under the user's matrix of actual by predicted."""
    matrix = np.array(costs)

    def mean_cost(outcomes: Outcomes) -> np.ndarray:
        return outcomes.mean(matrix[outcomes.actual, outcomes.predicted])

    return Metric("mean_cost", mean_cost, sign=-1, interval="error")
