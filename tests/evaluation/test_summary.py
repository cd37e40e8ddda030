import numpy as np
import pytest
from scipy import stats

from geoml_cli.evaluation.metrics import METRICS
from geoml_cli.evaluation.outcomes import Outcomes
from geoml_cli.evaluation.summary import Jackknife, holm
from tests.support import graded, metrics


def graded_outcomes(right):
    return [Outcomes.single(np.ones(len(right), int), right.astype(int), np.zeros((len(right), 2)))]


def interval(right, blocks, folds=1, repeats=1):
    jackknife, accuracy = Jackknife(blocks, folds, repeats, seed=0), METRICS["accuracy"]
    return jackknife.interval(accuracy, jackknife.estimate(accuracy, graded_outcomes(right)))


@pytest.mark.parametrize("hits", [0, 45, 74])
def test_one_splits_accuracy_interval_is_close_to_wilsons(hits):
    expected = stats.binomtest(hits, 74).proportion_ci(method="wilson")
    assert interval(np.arange(74) < hits, np.arange(74)) == pytest.approx(
        tuple(expected), abs=0.004
    )


def test_overlapping_folds_widen_the_variance_as_nadeau_and_bengio_say():
    right, folds = np.random.default_rng(0).random(100) < 0.6, np.arange(100) % 10
    jackknife = Jackknife(folds, folds=10, repeats=3, seed=0)
    error = jackknife.std_error(jackknife.estimate(METRICS["accuracy"], graded_outcomes(right)))
    per_fold = [right[folds == fold].mean() for fold in range(10)]
    assert error**2 == pytest.approx((1 / 30 + 1 / 9) * np.var(per_fold, ddof=1))


def test_groups_that_fail_together_widen_the_interval():
    right = np.arange(100) < 60
    assert np.ptp(interval(right, np.arange(100) // 10)) > 2.5 * np.ptp(
        interval(right, np.arange(100))
    )


def test_one_splits_comparison_is_the_paired_t_test():
    a, b = np.random.default_rng(0).random((2, 60)) < [[0.8], [0.6]]
    jackknife = Jackknife(np.arange(60), 1, 1, seed=0)
    first, second = (jackknife.estimate(METRICS["accuracy"], graded_outcomes(r)) for r in (a, b))
    assert jackknife.p_value(first - second) == pytest.approx(
        stats.ttest_rel(a * 1.0, b * 1.0).pvalue
    )


def test_holm_adjusts_in_order():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_the_comparison_tells_a_real_lead_from_noise(run_study):
    models = {
        "a": {"type": "linear"},
        "b": {"type": "linear", "params": {"C": 1.1}},
        "none": {"type": "baseline"},
    }
    found = metrics(run_study(graded(200), models, split={"method": "kfold", "folds": 5}))[
        "comparison"
    ]
    assert {found["best"], *found["within_noise"]} == {"a", "b"}


def test_nested_intervals_cover_chance_on_random_labels(run_study):
    covered = 0
    for seed in range(30):
        frame = graded(60, seed).assign(y=np.random.default_rng([1, seed]).choice(["a", "b"], 60))
        model = {"type": "knn", "tune": {"method": "grid", "folds": 3}}
        run = run_study(frame, {"m": model}, split={"method": "kfold", "folds": 5, "repeats": 1})
        low, high = metrics(run)["models"]["m"]["intervals"]["accuracy"]
        covered += low <= 0.5 <= high
    assert covered >= 27


def test_a_perfect_score_on_few_groups_is_still_uncertain():
    assert interval(np.ones(600, bool), np.arange(600) // 60)[0] < 0.75


def test_more_repeats_of_the_same_rows_leave_nadeau_and_bengios_variance():
    random = np.random.default_rng(0)
    errors = random.normal(size=100)
    tests = [np.sort(random.permutation(100)[:25]) for _ in range(400)]
    outcomes = [Outcomes.single(np.zeros(25), errors[test], None) for test in tests]
    jackknife = Jackknife.of_splits(np.arange(100), tests, 1, 0)
    expected = np.abs(errors).var(ddof=1) / 25 * (1 / 400 + 25 / 75)
    found = jackknife.std_error(jackknife.estimate(METRICS["mae"], outcomes))
    assert found == pytest.approx(expected**0.5, rel=0.1)


@pytest.mark.parametrize(("largest", "has_interval"), [(20, True), (200, False)])
def test_an_auc_that_rests_on_one_site_has_no_interval(largest, has_interval):
    sites = np.repeat(np.arange(6), [largest, 20, 20, 20, 20, 20])
    actual = np.arange(len(sites)) % 2
    scores = actual + np.random.default_rng(0).normal(size=len(sites))
    stacked = np.column_stack([-scores, scores])[None]
    outcomes = Outcomes(actual, (scores > 0.5)[None].astype(int), stacked, folds=sites)
    jackknife, auc = Jackknife(sites, folds=6, repeats=1, seed=0), METRICS["auc_macro"]
    estimate = jackknife.estimate(auc, [outcomes])
    assert estimate.value > 0.6 and bool(jackknife.interval(auc, estimate)) == has_interval
