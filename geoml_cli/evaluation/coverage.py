"""How often sets and intervals held the truth on test rows, and how large they were."""

import math
from collections.abc import Sequence
from statistics import fmean, geometric_mean
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd

from geoml_cli.evaluation.conformal import DEFAULT_CONFIDENCE, HeldOut, prediction_sets
from geoml_cli.evaluation.predictive import learn_distribution

LOCAL_COUNTS = (0, 3, 5, 10)
# The gain from local cases is measured on at least this many sites, with this many folds and draws.
FEWEST_JUDGED, FOLDS, TRIALS = 3, 10, 60


def check_rows(known: HeldOut, tested: HeldOut, ordered: bool) -> pd.DataFrame:
    """Return each tested row's `actual` and `site`, whether it was `covered`, and the `size`."""
    actual = tested.actual
    if tested.prediction.scores is None:
        distribution = learn_distribution(known)
        lower, upper = distribution.interval(tested.prediction.predicted, DEFAULT_CONFIDENCE)
        covered, size = (lower <= actual) & (actual <= upper), upper - lower
    else:
        inside = prediction_sets(known, tested.prediction, DEFAULT_CONFIDENCE, ordered)
        covered, size = inside[np.arange(len(actual)), actual], inside.sum(axis=1)
    return pd.DataFrame({"actual": actual, "site": tested.sites, "covered": covered, "size": size})


class SiteCoverage(TypedDict):
    rows: int
    coverage: float


class Coverage(TypedDict):
    """How a model's prediction sets or intervals did on the test rows."""

    confidence: float
    coverage: float
    # In classes, or as a width.
    mean_size: float
    # The share of sets that hold every class.
    all_classes: float | None
    per_class: dict[str, float]
    per_site: dict[str, SiteCoverage]


def summarise(rows: pd.DataFrame, classes: Sequence[str], repeats: int) -> Coverage | None:
    """Return the coverage of `check_rows`, or None if some interval has no ends."""
    if not np.isfinite(rows["size"]).all():
        return None
    by_class = rows.groupby("actual")["covered"].mean() if classes else {}
    return {
        "confidence": DEFAULT_CONFIDENCE,
        "coverage": float(rows["covered"].mean()),
        "mean_size": float(rows["size"].mean()),
        "all_classes": float((rows["size"] == len(classes)).mean()) if classes else None,
        "per_class": {classes[grade]: float(share) for grade, share in by_class.items()},
        "per_site": {
            site: {"rows": math.ceil(len(covered) / repeats), "coverage": float(covered.mean())}
            for site, covered in rows.groupby("site")["covered"]
        },
    }


class Judged(NamedTuple):
    """Means over some intervals. The score is the width plus a penalty for each miss."""

    coverage: float
    width: float
    score: float


def judge(actual: np.ndarray, lower: np.ndarray, upper: np.ndarray, confidence: float) -> Judged:
    """Return the coverage, width and interval score (Gneiting and Raftery 2007)."""
    misses = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
    width = float(np.mean(upper - lower))
    return Judged(float(np.mean(misses == 0)), width, width + 2 / (1 - confidence) * misses.mean())


class Gain(TypedDict):
    """How intervals did at held-out sites with some local cases, each site counting once."""

    local_cases: int
    sites: int
    coverage: float
    # The geometric mean over the sites, so that one site of large values does not decide it.
    width: float


def gains_from_testing(known: HeldOut, seed: int) -> list[Gain]:
    """Measure the gain from each number of local cases, from a run's held-out values alone.

    Each site is judged by a distribution learned without it, with local cases drawn at random.
    So that they can be compared, all counts are judged on the same cases of the same sites: those
    with more cases than the largest count. A count that too few sites exceed is left out.
    """
    if known.sites is None or known.prediction.scores is not None:
        return []
    _, site_of, sizes = np.unique(known.sites, return_inverse=True, return_counts=True)
    counts = [count for count in LOCAL_COUNTS if (sizes > count).sum() >= FEWEST_JUDGED]
    if not any(counts):
        return []
    random, most = np.random.default_rng(seed), max(counts)
    predicted, actual = known.prediction.predicted, known.actual
    sites = random.permutation(np.flatnonzero(sizes > most))[:TRIALS]
    trials: dict[int, list[Judged]] = {count: [] for count in counts}
    for fold in np.array_split(sites, min(len(sites), FOLDS)):
        before = learn_distribution(known.take(~np.isin(site_of, fold)))
        for site in np.repeat(fold, TRIALS // len(sites)):
            local, rest = np.split(random.permutation(np.flatnonzero(site_of == site)), [most])
            for count in counts:
                after = before.updated(predicted[local[:count]], actual[local[:count]])
                ends = after.interval(predicted[rest], DEFAULT_CONFIDENCE)
                trials[count].append(judge(actual[rest], *ends, DEFAULT_CONFIDENCE))
    return [
        {
            "local_cases": count,
            "sites": len(sites),
            "coverage": fmean(trial.coverage for trial in judged),
            "width": geometric_mean(max(trial.width, 1e-300) for trial in judged),
        }
        for count, judged in trials.items()
    ]
