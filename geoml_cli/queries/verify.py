"""Tests whether a stored model scores as well on new cases as on the run's test rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from geoml_cli.evaluation.conformal import DEFAULT_CONFIDENCE, HeldOut
from geoml_cli.evaluation.metrics import METRICS, cost_metric, headline_metric, recall
from geoml_cli.evaluation.outcomes import Outcomes, Prediction, ratio
from geoml_cli.evaluation.scale import sign_of
from geoml_cli.evaluation.summary import holm
from geoml_cli.messages import Message
from geoml_cli.models.scores import PIECE_CELLS
from geoml_cli.queries.applicability import far_outside, outside_range
from geoml_cli.queries.forecast import ExactOutcome, Forecast, exact_forecast, set_of
from geoml_cli.queries.hazard import chance_of, hazard_grades
from geoml_cli.queries.local_findings import local_record
from geoml_cli.queries.outcome_table import read_outcome_table
from geoml_cli.queries.reading import NewTable
from geoml_cli.queries.repeated_cases import repeated_cases, twins_of
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.queries.verify_record import (
    Bias,
    MissedHazards,
    PoorSite,
    ScoreCheck,
    ShiftedInput,
    Verification,
)
from geoml_cli.runs.stored_table import read_predictions
from geoml_cli.runs.text import falls_short
from geoml_cli.seeds import Seeds
from geoml_cli.tables.table import Table

# The chance of a false alarm, for all the checks together.
FALSE_ALARMS = 0.05
PERMUTATIONS = 1_999
# With fewer new cases, or cases of the hazard, the lack of an alarm says little.
FEWEST_ROWS, FEWEST_HAZARDS = 20, 5
# A shift matters if the new median leaves these quantiles of the cases, if more than this share of
# the new values leave their range, or if the shares of the categories overlap by less than that.
_USUAL_RANGE, _MOST_OUTSIDE, _LEAST_OVERLAP = (0.1, 0.9), 0.2, 0.5
# A bias needs this many cases, and this size in standard deviations of the errors.
FEWEST_FOR_BIAS, SMALLEST_BIAS = 3, 0.2
# Cases from fewer sites are judged as those sites' own, and not as a sample of all sites.
FEWEST_SITES = 5
# The unit of a row that takes no part in a permutation.
LEFT_OUT = -1

# Scores sets of rows, which are given as weights, so that higher is better.
Merit = Callable[[Outcomes], np.ndarray]


class Promise(NamedTuple):
    """A score, and the value that the run's test rows promised for it."""

    name: str
    compute: Callable[[Outcomes], np.ndarray]
    # 1 if higher is better, else -1.
    sign: int
    promised: float | None

    def merit(self, chosen: Outcomes) -> np.ndarray:
        return self.sign * self.compute(chosen)


def verify(model: StoredModel, source: NewTable) -> Verification:
    """Score the rows of a table that are new and have an outcome, and judge the model by them."""
    read = read_outcome_table(model, source, Message("verify.fix_gaps"))
    table, predictor = model.table, read.predictor
    as_given = predictor.inputs.X_as_given[read.positions]
    near = model.run.config["split"].get("identical_rows", "together") == "together"
    trained = repeated_cases(model, as_given, read.actual, read.features, near)
    is_local = np.zeros(len(trained), bool)
    if local := model.local:
        X = predictor.X[read.positions]
        is_local = twins_of(model, local.X, local.actual, X, read.actual, model.used_features) >= 0
    scored = ~trained & ~is_local
    new, actual = read.positions[scored], read.actual[scored]
    filled = {row: names for row, names in predictor.inputs.blanks.items() if row in new}
    found: Verification = {
        "model": model.name,
        "verdict": "too_few",
        "rows": len(new),
        "ignored": {
            "trained_on": int(trained.sum()),
            "no_outcome": read.no_outcome,
            "incomplete": read.incomplete,
        },
        "filled": len(filled),
        "far_outside": len(predictor.far.keys() & new.tolist()),
        "checks": [],
        "bias": None,
        "poor_sites": [],
        "hazards": None,
        "shifted": [],
        "warnings": list(predictor.warnings()),
    }
    if record := local_record(model):
        found["local"], found["ignored"]["local"] = record, int((is_local & ~trained).sum())
    if read.incomplete:
        found["warnings"].append(Message("verify.incomplete", count=read.incomplete))
    if filled:
        blank = dict.fromkeys(name for names in filled.values() for name in names)
        found["warnings"].append(Message("verify.filled", count=len(filled), names=blank))
    if not len(new):
        return found
    forecast = exact_forecast(model, predictor.X[new], DEFAULT_CONFIDENCE)
    prediction, sites = forecast.prediction, None if read.sites is None else read.sites[scored]
    pool = _pool(model, forecast, actual, sites)
    found["checks"], found["bias"] = _compare(model, pool)
    found["poor_sites"] = _poor_sites(sites, pool.covered[pool.is_new])
    found["hazards"] = _missed_hazards(table, actual, prediction.predicted)
    given, names = predictor.inputs.known, dict.fromkeys([*model.inputs, *model.used_features])
    found["shifted"] = _shifted(model, {name: given[name][new] for name in names if name in given})
    # A model that `predict` would not even apply to most of the cases does not hold on them.
    if any(check["worse"] for check in found["checks"]) or found["far_outside"] > len(new) / 2:
        found["verdict"] = "worse"
    elif found["bias"] and found["bias"]["biased"]:
        found["verdict"] = "biased"
    elif len(new) >= FEWEST_ROWS:
        found["verdict"] = "holds"
    return found


def _missed_hazards(
    table: Table, actual: np.ndarray, predicted: np.ndarray
) -> MissedHazards | None:
    if not table.ordered:
        return None
    worst = len(table.classes) - 1
    missed = predicted[actual == worst] != worst
    return {"grade": table.classes[worst], "cases": len(missed), "missed": int(missed.sum())}


class Pool(NamedTuple):
    """The new cases, and after them the run's test rows."""

    rows: HeldOut
    is_new: np.ndarray
    # Each row's set or interval, as `Forecast.region`, and whether it held the truth.
    regions: np.ndarray
    covered: np.ndarray
    new_sites: np.ndarray | None
    old_sites: np.ndarray | None


def _pool(model: StoredModel, new: Forecast, actual: np.ndarray, sites: np.ndarray | None) -> Pool:
    table = model.table
    only = {"model": model.name, "role": "test", "repeat": "1"}
    positions, old = read_predictions(model.run, "predictions.csv", table, **only)
    old = Prediction(old.predicted.astype(actual.dtype), old.scores)
    is_new = np.arange(len(actual) + len(positions)) < len(actual)
    actual = np.concatenate([actual, table.y[positions]])
    predicted, scores = np.concatenate([new.prediction.predicted, old.predicted]), None
    if table.classes:
        own = new.chances if model.shift else new.prediction.class_scores
        scores = np.vstack([own, old.class_scores])
        regions = np.vstack([new.region, set_of(model, old, DEFAULT_CONFIDENCE)])
        covered = regions[np.arange(len(actual)), actual]
    else:
        # The test rows are from other sites, for which local cases do not speak.
        anywhere = replace(model, local=None) if model.local else model
        old_intervals = ExactOutcome(anywhere, old.predicted).interval(DEFAULT_CONFIDENCE)
        regions = np.vstack([new.region, old_intervals])
        covered = (regions[:, 0] <= actual) & (actual <= regions[:, 1])
    rows = HeldOut(actual, Prediction(predicted, scores))
    return Pool(rows, is_new, regions, covered, sites, table.sites(positions))


def _compare(model: StoredModel, pool: Pool) -> tuple[list[ScoreCheck], Bias | None]:
    """Set each score of the new cases beside the run's, and test whether noise explains the gap."""
    outcomes, is_new = Outcomes.single(pool.rows.actual, *pool.rows.prediction), pool.is_new
    promises, bias = _promises(model, pool.covered), None
    merits = [promise.merit for promise in promises]
    if model.recipe.gives_probabilities or not model.table.classes:
        bias = BiasTest(model, pool)
        merits.append(bias.merit)
    p_values = np.zeros(len(merits))
    random = np.random.default_rng(Seeds(model.recipe.seed).of("verify"))
    # A gap counts only if neither the luck of the rows nor that of the sites explains it.
    for units in _exchangeable_units(len(is_new), pool.new_sites, pool.old_sites, random):
        permuted = _permuted(merits, outcomes, is_new, units, random)
        p_values = np.maximum(p_values, _adjusted_p_values(permuted))
    new_rows = replace(outcomes, weights=is_new[None].astype(float))
    checks = []
    # Any last p-value is that of the bias.
    for promise, p_value in zip(promises, p_values.tolist(), strict=False):
        value = float(promise.compute(new_rows)[0])
        checks.append(
            ScoreCheck(
                name=promise.name,
                promised=promise.promised,
                found=None if np.isnan(value) else value,
                p_value=p_value,
                worse=p_value <= FALSE_ALARMS,
            )
        )
    return checks, bias.describe(float(p_values[-1])) if bias else None


class BiasTest:
    """Whether the outcomes lean to one side of the predictions, more than on the test rows.

    A value's error is measured in lengths of its interval, so large and small values count alike.
    A grade's is whether it occurred, less its chance. An ordered grade includes all worse ones.
    """

    def __init__(self, model: StoredModel, pool: Pool) -> None:
        table, pooled, is_new = model.table, pool.rows, pool.is_new
        self.table, self.new, self.is_new = table, pooled.take(is_new), is_new
        if table.classes:
            named = table.classes[1:] if table.ordered else table.classes
            self.grades = [hazard_grades(table, name) for name in named]
            occurred, chances = self._occurrences(pooled)
            errors = occurred - chances
        else:
            errors = _errors_in_intervals(pooled, pool.regions)[:, None]
        # Rows by kinds of outcome, in standard deviations.
        self.errors = np.nan_to_num(ratio(errors, errors.std(axis=0)))

    def _occurrences(self, rows: HeldOut) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each set of grades occurred, and its chance, as rows by sets."""
        occurred = [np.isin(rows.actual, grades) for grades in self.grades]
        chances = [chance_of(grades, rows.prediction.class_scores) for grades in self.grades]
        return np.column_stack(occurred), np.column_stack(chances)

    def _leans(self, weights: np.ndarray) -> np.ndarray:
        """Return how far the mean errors of each set of rows lie from those of all the rows."""
        return weights @ (self.errors - self.errors.mean(axis=0)) / weights.sum(axis=1)[:, None]

    def merit(self, chosen: Outcomes) -> np.ndarray:
        assert chosen.weights is not None
        return -np.abs(self._leans(chosen.weights)).max(axis=1)

    def describe(self, p_value: float) -> Bias:
        """Give the direction and size of the largest lean, and whether it counts as a bias."""
        (leans,) = self._leans(self.is_new[None].astype(float))
        at = int(np.abs(leans).argmax())
        # The new cases may differ from the test rows because those were the biased ones.
        size = np.sign(leans[at]) * self.errors[self.is_new, at].mean()
        matters = size >= SMALLEST_BIAS and self.is_new.sum() >= FEWEST_FOR_BIAS
        found: Bias = {"biased": bool(matters and p_value <= FALSE_ALARMS), "p_value": p_value}
        if self.table.classes:
            occurred, chances = (column[:, at].sum() for column in self._occurrences(self.new))
            grades = [self.table.classes[grade] for grade in self.grades[at]]
            return found | {"grades": grades, "occurred": int(occurred), "expected": float(chances)}
        actual, predicted = self.new.actual, self.new.prediction.predicted
        # A ratio means something only for a quantity that is always positive.
        positive = sign_of(self.table.y) > 0 and (predicted > 0).all()
        return found | {
            "rows_above": int((actual > predicted).sum()),
            "rows_below": int((actual < predicted).sum()),
            "median_difference": float(np.median(actual - predicted)),
            "median_ratio": float(np.median(actual / predicted)) if positive else None,
        }


def _errors_in_intervals(rows: HeldOut, intervals: np.ndarray) -> np.ndarray:
    """Scale errors to -1 and 1 at the ends of their intervals.

    They are cut off there, so that a few wild values neither make a bias nor hide one.
    """
    predicted = rows.prediction.predicted
    lower, upper = intervals.T
    errors = rows.actual - predicted
    reach = np.where(errors > 0, upper - predicted, predicted - lower)
    return np.nan_to_num(ratio(errors, np.maximum(reach, np.abs(errors))))


def _exchangeable_units(
    rows: int,
    new_sites: np.ndarray | None,
    old_sites: np.ndarray | None,
    random: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Yield the units to permute: the rows, and then the sites if each side has enough."""
    yield np.arange(rows)
    if new_sites is None or old_sites is None:
        return
    new, old = pd.factorize(new_sites)[0], pd.factorize(old_sites)[0]
    if min(new.max(), old.max()) + 1 >= FEWEST_SITES:
        # Scores vary more at a small site, so old sites are cut to the size of the new ones.
        shuffled = pd.Series(old).sample(frac=1, random_state=random)
        kept = shuffled.groupby(shuffled).cumcount().sort_index() < round(np.bincount(new).mean())
        yield np.concatenate([new, np.where(kept, old + new.max() + 1, LEFT_OUT)])


def _poor_sites(sites: np.ndarray | None, covered: np.ndarray) -> list[PoorSite]:
    """List those of several sites whose coverage is clearly short, which an average would hide."""
    if sites is None or len(set(sites)) < 2:
        return []
    by_site = pd.Series(covered).groupby(sites)
    return [
        {"site": site, "rows": len(own), "coverage": float(own.mean())}
        for site, own in by_site
        if falls_short(own.mean(), DEFAULT_CONFIDENCE, len(own), len(by_site))
    ]


def _promises(model: StoredModel, covered: np.ndarray) -> list[Promise]:
    """List the scores to check. `covered` is that of the `Pool`."""
    run, table = model.run, model.table
    promised = run.metrics["models"][model.name]["test"]
    # A config's own `metric` may be one that a few new cases cannot show, such as the AUC.
    headline = headline_metric(table.y, len(table.classes), table.ordered)
    if not run.config.get("metric"):
        headline = run.metrics["comparison"]["metric"]
    costs = run.config["decision"]["costs"]
    metrics = [cost_metric(costs) if costs else METRICS[headline]]
    if table.classes and model.recipe.gives_probabilities:
        # Labels can stay right while the probabilities that `solve` relies on go wrong.
        metrics.append(METRICS["brier"])
    if table.ordered:
        metrics.append(METRICS["under_predicted"])
    checks = [Promise(each.name, each.compute, each.sign, promised[each.name]) for each in metrics]
    checks.append(Promise("coverage", lambda rows: rows.mean(covered), 1, DEFAULT_CONFIDENCE))
    if table.ordered:
        hazard_recall = promised["per_class"][table.classes[-1]]["recall"]
        checks.append(Promise("hazard_recall", lambda rows: recall(rows)[:, -1], 1, hazard_recall))
    return checks


def _permuted(
    merits: Sequence[Merit],
    pooled: Outcomes,
    is_new: np.ndarray,
    units: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """Score the new rows first, and then random sets of as many `units` from all the rows."""

    def scored(chosen: np.ndarray) -> np.ndarray:
        outcomes = replace(pooled, weights=chosen.astype(float))
        return np.column_stack([merit(outcomes) for merit in merits])

    step = max(1, PIECE_CELLS // len(is_new))
    is_new_unit = np.isin(np.arange(units.max() + 1), units[is_new])
    values = [scored(is_new[None])]
    for start in range(0, PERMUTATIONS, step):
        copies = np.tile(is_new_unit, (min(step, PERMUTATIONS - start), 1))
        values.append(scored(random.permuted(copies, axis=1)[:, units] & (units != LEFT_OUT)))
    return np.vstack(values)


def _adjusted_p_values(merits: np.ndarray) -> np.ndarray:
    """Return the first row's p-values, adjusted for correlated checks (Westfall and Young)."""
    ranks = stats.rankdata(np.nan_to_num(merits, nan=np.inf), "max", axis=0)
    return (ranks.min(axis=1)[:, None] <= ranks[0]).mean(axis=0)


def _shifted(model: StoredModel, columns: dict[str, np.ndarray]) -> list[ShiftedInput]:
    """List the inputs whose new values have moved, beyond luck, to where the cases are few."""
    tested, p_values, moved_far = [], [], set()
    for name, values in columns.items():
        old, new = (v[~np.isnan(v)] for v in (model.past_values(name), values))
        if not len(old) or not len(new):
            continue
        if name in model.table.categories:
            counts = pd.crosstab(np.r_[old, new], np.arange(len(old) + len(new)) < len(old))
            p_values.append(stats.chi2_contingency(counts).pvalue)
            entry = ShiftedInput(name=name, outside=float(1 - np.isin(new, old).mean()))
            shares = (counts / counts.sum()).to_numpy()
            is_far = shares.min(axis=1).sum() < _LEAST_OVERLAP
        else:
            p_values.append(stats.ks_2samp(old, new, method="asymp").pvalue)
            entry = ShiftedInput(
                name=name,
                outside=float(outside_range(old, new).mean()),
                far_outside=float(far_outside(old, new).mean()),
                median_then=float(np.median(old)),
                median_now=float(np.median(new)),
            )
            low, high = np.quantile(old, _USUAL_RANGE)
            is_far = not low <= np.median(new) <= high
        tested.append(entry)
        if is_far or entry["outside"] > _MOST_OUTSIDE:
            moved_far.add(name)
    return [
        entry | {"p_value": p}
        for entry, p in zip(tested, holm(np.nan_to_num(p_values, nan=1).tolist()), strict=True)
        if (p <= FALSE_ALARMS and entry["name"] in moved_far) or entry.get("far_outside", 0) > 0.5
    ]
