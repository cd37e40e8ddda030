"""Each model's metrics with their 95% intervals, and paired comparisons between models.

A jackknife over blocks gives the variance of a pooled metric, whatever the size of the folds.
Nadeau and Bengio's (2003) correction then allows for the overlap of their training rows.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, TypedDict

import numpy as np

from geoml_cli.evaluation.metrics import Metric, significant
from geoml_cli.evaluation.outcomes import Outcomes, mean_of_defined
from geoml_cli.messages import Message

# More blocks than this are merged into that many parts, each left out in turn.
PARTS = 100
# Large tables need fewer for a steady variance, and each part costs a pass over the rows.
LARGE_ROWS, LARGE_PARTS = 2_000, 30
LEVEL = 0.95
# Two parts can score alike by symmetry alone, which would pass for certainty.
FEWEST_PARTS = 3
# An interval wider than this, or of no width, says nothing and is reported as undefined.
WIDEST_FACTOR = 1e4
# An AUC describes one site if that site has a part in more than this share of the pairs.
MOST_PAIRS = 0.8

# Values by the name of their metric. Under `per_class`, each class has such values too.
Scores = dict[str, Any]
Intervals = dict[str, tuple[float, float] | None]


class Pair(TypedDict):
    """Two models compared on the same rows."""

    better: str
    worse: str
    difference: float
    interval: list[float] | None
    p_value: float
    within_noise: bool


class Comparison(TypedDict):
    """The best model, those level with it, and every pair of models."""

    metric: str
    best: str
    within_noise: list[str]
    pairs: list[Pair]


@dataclass(frozen=True)
class Estimate:
    """A metric per repeat, on all tested rows and with each part left out."""

    value: float
    # Repeats by parts.
    without: np.ndarray

    def __sub__(self, other: "Estimate") -> "Estimate":
        equal = significant(self.value) == significant(other.value)
        return Estimate(0.0 if equal else self.value - other.value, self.without - other.without)


class Jackknife:
    """Leaves out one part of the tested rows at a time. A part is one block, or several."""

    def __init__(self, blocks: np.ndarray, folds: int, repeats: int, seed: int) -> None:
        """Make the parts. `blocks` numbers each tested row, and a single split has one fold."""
        numbers = np.unique(blocks, return_inverse=True)[1]
        most = PARTS if len(blocks) <= LARGE_ROWS else LARGE_PARTS
        parts = np.random.RandomState(seed).permutation(numbers.max() + 1)[numbers] % most
        self.parts = int(parts.max()) + 1
        self.blocks = int(numbers.max()) + 1
        self.weights = (parts != np.arange(self.parts)[:, None]).astype(float)
        # 1/(folds × repeats) + test/train rows, over the 1/folds of independent folds.
        self.inflation = 1 / repeats + folds / (folds - 1) if folds > 1 else 1.0

    @staticmethod
    def of_splits(
        blocks: np.ndarray, tests: Sequence[np.ndarray], folds: int, seed: int
    ) -> "Jackknife":
        """Return the jackknife for a run.

        `blocks` has a number for each row of the table, and `tests` the positions that each repeat
        tested, in table order.
        """
        if folds == 1 and len(tests) > 1:
            return HoldOutJackknife(blocks, tests, seed)
        return Jackknife(blocks[tests[0]], folds, len(tests), seed)

    def estimate(self, metric: Metric, repeats: Sequence[Outcomes]) -> Estimate:
        value = np.mean([metric.compute(outcomes)[0] for outcomes in repeats])
        without = [metric.compute(replace(outcomes, weights=self.weights)) for outcomes in repeats]
        if metric.of_pairs and np.isfinite(value) and any(map(self._rests_on_one_part, repeats)):
            # The other parts would hardly move it, which would pass for certainty.
            return Estimate(float(value), np.full_like(without, np.nan))
        return Estimate(float(value), np.array(without))

    def _rests_on_one_part(self, outcomes: Outcomes) -> bool:
        """Say whether nearly all the pairs of different classes within a fold need one part."""
        weights = np.vstack([np.ones(len(outcomes.actual)), self.weights])
        pairs = np.zeros(len(weights))
        for rows in outcomes.rows_by_fold:
            counts = weights[:, rows] @ np.eye(outcomes.n_classes)[outcomes.actual[rows]]
            pairs += counts.sum(axis=1) ** 2 - (counts**2).sum(axis=1)
        return bool(pairs.min() < (1 - MOST_PAIRS) * pairs[0])

    def std_error(self, estimate: Estimate) -> float:
        """Return the standard error, corrected for overlapping folds, or NaN with too few parts."""
        if self.parts < FEWEST_PARTS:
            return math.nan
        variance = (self.parts - 1) * estimate.without.var(axis=1).mean()
        return math.sqrt(variance * self.inflation)

    @property
    def critical(self) -> float:
        """Half the width of an interval, in standard errors."""
        from scipy.special import stdtrit

        return float(stdtrit(self.parts - 1, (1 + LEVEL) / 2))

    def interval(self, metric: Metric, estimate: Estimate) -> tuple[float, float] | None:
        """Return a metric's 95% interval, or None if it would say nothing."""
        value, error = estimate.value, self.std_error(estimate)
        if math.isnan(value + error):
            return None
        if metric.interval == "share":
            return self._wilson(value, error)
        # Errors are positive and skewed, and so is 1 - R², so their interval is on a log scale.
        size = 1 - value if metric.interval == "r2" else value
        reach = self.critical * error / size if size > 0 else 0.0
        if not 1e-9 < reach <= math.log(WIDEST_FACTOR):
            return None
        factor = math.exp(reach)
        low, high = size / factor, size * factor
        return (1 - high, 1 - low) if metric.interval == "r2" else (low, high)

    def _wilson(self, share: float, error: float) -> tuple[float, float]:
        """Return Wilson's interval at the effective number of rows (Kott and Carr 1997)."""
        spread = share * (1 - share)
        rows = spread / error**2 if min(spread, error) > 1e-9 else self.blocks / self.inflation
        low, high = wilson_interval(min(max(share, 0), 1), rows, self.critical)
        return max(0.0, min(share, float(low))), min(1.0, max(share, float(high)))

    def p_value(self, difference: Estimate, other_error: float = 0.0) -> float:
        """Return the p-value of a paired t-test that two models score the same.

        `other_error` is a standard error from a cause other than the rows.
        """
        from scipy.special import stdtr

        error = math.hypot(self.std_error(difference), other_error)
        if math.isnan(error) or difference.value == 0:
            return 1.0
        # With few rows, all may favour one model by luck; a sign test bounds the evidence.
        floor = 2.0 ** (1 - self.parts)
        statistic = abs(difference.value) / error if error else math.inf
        return max(floor, float(2 * stdtr(self.parts - 1, -statistic)))


class HoldOutJackknife(Jackknife):
    """The jackknife of a mean over random splits, whose test rows overlap.

    A part is left out of every test set at once, so a row that is tested again is no new evidence.
    """

    def __init__(self, blocks: np.ndarray, tests: Sequence[np.ndarray], seed: int) -> None:
        tested = np.unique(np.concatenate(tests))
        super().__init__(blocks[tested], 1, 1, seed)
        self.columns = [np.searchsorted(tested, test) for test in tests]
        share, repeats = float(np.mean(list(map(len, tests)))) / len(blocks), len(tests)
        # Both are in units of the variance of one split's score. The jackknife measures the
        # overlap of the test rows, and Nadeau and Bengio allow for that of the training rows too.
        measured = 1 / repeats + share * (1 - 1 / repeats)
        self.inflation = (1 / repeats + share / (1 - share)) / measured

    def estimate(self, metric: Metric, repeats: Sequence[Outcomes]) -> Estimate:
        value = np.mean([metric.compute(outcomes)[0] for outcomes in repeats])
        without = np.full((len(repeats), self.parts), np.nan)
        for scores, outcomes, columns in zip(without, repeats, self.columns, strict=True):
            weights = self.weights[:, columns]
            # A test set of one site is empty without it, and then drops out of the mean.
            has_rows = weights.any(axis=1)
            scores[has_rows] = metric.compute(replace(outcomes, weights=weights[has_rows]))
        return Estimate(float(value), mean_of_defined(without, axis=0)[None])


def wilson_interval(share: Any, rows: Any, critical: float) -> tuple[Any, Any]:
    """Return the ends of Wilson's interval for a share of this many rows. It takes arrays too."""
    shrinkage = critical**2 / rows
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    half = np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4) / (1 + shrinkage)
    return centre - half, centre + half


def holm(p_values: Sequence[float], untested: int = 0) -> list[float]:
    """Adjust p-values for being one of several (Holm 1979). `untested` more count as 1."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * (np.arange(len(order), 0, -1) + untested)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()


def measure(
    metrics: Sequence[Metric],
    repeats: Sequence[Outcomes],
    classes: Sequence[str],
    has_probabilities: bool,
) -> tuple[Scores, dict[str, str]]:
    """Return each metric's mean over the repeats, and the reason for each that is undefined."""
    values: Scores = {}
    per_class: dict[str, Scores] = {name: {} for name in classes}
    reasons: dict[str, str] = {}

    def defined(value: float, metric: Metric, key: str) -> float | None:
        if math.isfinite(value):
            return value
        reasons[key] = Message(metric.undefined_when)
        if len(repeats) > 1:
            reasons[key] = Message("metrics.in_some_repeat", reason=reasons[key])
        return None

    for metric in metrics:
        if metric.needs == "probabilities" and not has_probabilities:
            values[metric.name], reasons[metric.name] = None, Message("metrics.not_probabilities")
            continue
        mean = np.mean([metric.compute(outcomes)[0] for outcomes in repeats], axis=0).tolist()
        if not metric.per_class:
            values[metric.name] = defined(mean, metric, metric.name)
            continue
        for name, value in zip(classes, mean, strict=True):
            per_class[name][metric.name] = defined(value, metric, f"per_class.{name}.{metric.name}")
    for grade, name in enumerate(classes):
        per_class[name]["support"] = int((repeats[0].actual == grade).sum())
    return values | ({"per_class": per_class} if classes else {}), reasons


def intervals(
    metrics: Sequence[Metric], repeats: Sequence[Outcomes], jackknife: Jackknife
) -> tuple[Intervals, dict[str, str]]:
    """Return the 95% interval of each metric that has one, and the reason for each undefined."""
    found = {
        metric.name: jackknife.interval(metric, jackknife.estimate(metric, repeats))
        for metric in metrics
        if metric.interval
    }
    return found, {
        name: Message("metrics.too_few_rows")
        for name, interval in found.items()
        if interval is None
    }


def compare(
    metric: Metric, models: Mapping[str, Sequence[Outcomes]], jackknife: Jackknife
) -> Comparison:
    """Compare every pair of models on the same rows, and find those level with the best."""
    estimates = {name: jackknife.estimate(metric, repeats) for name, repeats in models.items()}
    ranked = sorted(estimates, key=lambda name: -metric.sign * significant(estimates[name].value))
    differences = {(a, b): estimates[a] - estimates[b] for a, b in combinations(ranked, 2)}
    adjusted = holm([jackknife.p_value(difference) for difference in differences.values()])
    pairs: list[Pair] = []
    for ((better, worse), difference), p in zip(differences.items(), adjusted, strict=True):
        half = jackknife.critical * jackknife.std_error(difference)
        interval = None if math.isnan(half) else [difference.value - half, difference.value + half]
        pairs.append(
            Pair(
                better=better,
                worse=worse,
                difference=difference.value,
                interval=interval,
                p_value=p,
                within_noise=p >= 1 - LEVEL,
            )
        )
    tied = [pair["worse"] for pair in pairs if pair["better"] == ranked[0] and pair["within_noise"]]
    return {"metric": metric.name, "best": ranked[0], "within_noise": tied, "pairs": pairs}
