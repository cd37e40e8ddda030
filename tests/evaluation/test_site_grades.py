"""Sets and shifted chances at new sites, on synthetic grades."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import norm

from geoml_cli.evaluation.conformal import HeldOut, class_bounds, prediction_sets
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.evaluation.site_grades import learn_shift


def graded(spread, sites=30, rows=12, seed=0):
    """Three grades, whose true log odds are the model's plus a shift for each site."""
    random, site_of = np.random.default_rng(seed), np.repeat(np.arange(sites), rows)
    logs = -((random.uniform(-0.5, 2.5, (len(site_of), 1)) - np.arange(3)) ** 2)
    shifts = spread * random.normal(size=(sites, 1))[site_of] * [0, 0.5, 1]
    actual = (logs + shifts + random.gumbel(size=logs.shape)).argmax(axis=1)
    return HeldOut(actual, Prediction(logs.argmax(axis=1), softmax(logs, axis=1)), site_of)


def test_the_worst_case_of_a_few_sites_does_not_decide_the_bound():
    chances = np.arange(1, 101) / 100
    prediction = Prediction(np.zeros(100, int), np.column_stack([chances, 1 - chances]))
    known = HeldOut(np.zeros(100, int), prediction, np.arange(100) % 5)
    # 0.9 of 5.25 sites is 94.5 of the 100 rows. The other class has no rows to rule it out.
    assert class_bounds(known, 0.9, ordered=False) == [-0.06, np.inf]


def test_each_grade_is_covered_at_new_sites():
    new, covered = graded(1.5, sites=300, seed=99), []
    for seed in range(20):
        inside = prediction_sets(graded(1.5, sites=8, seed=seed), new.prediction, 0.9, True)
        covered.append([inside[new.actual == grade, grade].mean() for grade in range(3)])
    assert (np.mean(covered, axis=0) > 0.88).all()
    assert (np.mean(covered, axis=0) < 0.97).all()


def test_local_cases_shift_the_chances_where_sites_differ():
    even = np.full((5, 3), 1 / 3)
    shift = learn_shift(graded(3), even, np.full(5, 2), ordered=True)
    assert 1.5 <= shift.spread <= 4
    assert shift(even)[0, 2] > 0.6
    assert shift(even).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("known", "ordered"),
    [
        (graded(0), True),
        (graded(3, sites=3), True),
        (graded(3), False),
        (HeldOut(graded(3).actual, graded(3).prediction), True),
    ],
)
def test_local_cases_change_nothing_without_evidence_that_they_help(known, ordered):
    even = np.full((5, 3), 1 / 3)
    shift = learn_shift(known, even, np.full(5, 2), ordered)
    assert shift.spread == 0 and shift(even) == pytest.approx(even)


def test_sites_of_one_grade_each_allow_only_a_stricter_design():
    known = graded(0)
    by_outcome = HeldOut(known.actual, known.prediction, known.actual * 5 + known.sites % 5)
    even = np.full((5, 3), 1 / 3)
    mild, severe = (learn_shift(by_outcome, even, np.full(5, grade), True) for grade in (0, 2))
    assert mild(even) == pytest.approx(even) and severe(even)[0, 2] > 0.45


LOG_ODDS, SITE_SHIFTS = np.linspace(-12, 12, 241), 3 * norm.ppf((np.arange(999) + 0.5) / 999)
# What a sound model says of a new site: the mean of the true risk over all sites.
RISKS = expit(LOG_ODDS[:, None] + SITE_SHIFTS).mean(axis=1)


def two_grades(risks):
    return np.column_stack([1 - np.array(risks), risks])


@pytest.fixture(scope="module")
def far_apart():
    """Sites whose true log odds differ with a standard deviation of 3."""
    random, sites = np.random.default_rng(0), np.repeat(np.arange(200), 10)
    at = random.integers(60, 180, len(sites))
    failed = (
        random.logistic(size=len(sites)) < LOG_ODDS[at] + random.choice(SITE_SHIFTS, 200)[sites]
    )
    return HeldOut(failed.astype(int), Prediction(failed * 0, two_grades(RISKS[at])), sites)


@pytest.mark.parametrize("grades", [[0], [0] * 5, [1], [0, 0, 0, 1, 1]])
def test_a_design_at_a_site_has_the_true_risk_that_it_states(far_apart, grades):
    # The local cases lie where the model gives a 10% risk.
    site = learn_shift(far_apart, two_grades([0.1] * len(grades)), np.array(grades), True)
    design = np.interp(0.1, site(two_grades(RISKS))[:, 1], LOG_ODDS)
    there = expit(np.interp(0.1, RISKS, LOG_ODDS) + SITE_SHIFTS)
    likelihoods = there ** sum(grades) * (1 - there) ** grades.count(0)
    true_risk = np.average(expit(design + SITE_SHIFTS), weights=likelihoods)
    assert true_risk == pytest.approx(0.1, rel=0.25)


@pytest.mark.parametrize("risk", [0.02, 0.1, 0.5, 0.9])
def test_one_case_moves_the_chance_towards_its_own_grade(far_apart, risk):
    chances = two_grades([risk])
    stood, failed = (learn_shift(far_apart, chances, np.array([g]), True) for g in (0, 1))
    assert stood(chances)[0, 1] < risk < failed(chances)[0, 1]
