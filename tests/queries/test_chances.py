"""A chance that `solve`, a chart or `predict` gives is the true one, whatever the model."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

import geoml_cli as api
from geoml_cli.evaluation.calibration import needed_revision
from geoml_cli.fitting import fit_cache
from geoml_cli.queries.chances import Chances, Trend

GRADES = {"classes": ["stable", "unstable"]}
MODELS = {
    "equation": "equation",
    "boosted": "xgboost",
    "tree": "decision_tree",
    "uniform": {"type": "bayes_discriminant", "params": {"priors": "uniform"}},
    "copied": {"type": "linear", "params": {"C": 100}, "preprocess": {"oversample": "random"}},
    "svm": "svm",
}


def true_risk(span, q):
    return expit(0.7 * span - 0.1 * q - 3.5)


def stopes(rows=900):
    """Most of them failed, so that equal class weights understate the risk."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"span": random.uniform(1, 20, rows), "q": random.uniform(1, 30, rows)})
    failed = random.random(rows) < true_risk(frame.span, frame.q)
    return frame.assign(y=np.where(failed, "unstable", "stable"))


@pytest.fixture(scope="module")
def run(study):
    return study(stopes(), MODELS, GRADES)


def mean_true_risk(run, model):
    table = pd.DataFrame({"q": [12, 16, 20, 24]})
    answers = run.solve("span", table=table, maximize="span", risk=0.2, model=model)
    return np.mean(true_risk(np.array([answer["objective"] for answer in answers]), table.q))


@pytest.mark.parametrize("model", ["equation", "boosted", "tree", "uniform", "copied"])
def test_the_true_risk_of_a_design_is_the_one_asked(run, model):
    assert mean_true_risk(run, model) == pytest.approx(0.2, rel=0.3)


def test_a_users_reweighted_estimator_is_corrected_too(tmp_path):
    config = {"data": {"target": "y", "features": ["span", "q"]} | GRADES}
    config["split"] = {"method": "shuffle", "test_size": 20}
    models = {"own": LogisticRegression(C=100, class_weight={0: 8, 1: 1})}
    run = api.run(config, table=stopes(), models=models, out=tmp_path, report=False, jobs=1)
    assert mean_true_risk(run, "own") == pytest.approx(0.2, rel=0.3)


@pytest.fixture
def threads_of_fits(monkeypatch, tmp_path):
    """Lists the most threads that any library had, at each fit of the plain equation."""
    monkeypatch.setenv("GEOML_CACHE", str(tmp_path))
    threads, fit = [], Trend._fit

    def counted(trend, rows):
        threads.append(max(pool["num_threads"] for pool in threadpool_info()))
        return fit(trend, rows)

    monkeypatch.setattr(Trend, "_fit", counted)
    return threads


def test_a_question_takes_one_thread_and_gives_the_others_back(run, threads_of_fits):
    with threadpool_limits(2):
        before = threadpool_info()
        api.open_run(run).predict({"span": 5, "q": 16}, model="uniform")
        assert set(threads_of_fits) == {1} and threadpool_info() == before


def test_the_test_of_the_chances_is_kept_for_the_same_cases_only(
    run, study, threads_of_fits, monkeypatch
):
    monkeypatch.setattr(fit_cache, "FEWEST_SECONDS", 0)
    other = study(stopes().assign(q=lambda frame: frame.q**1.01), {"tree": "decision_tree"}, GRADES)
    answers, fits = [], []
    for asked in (run, run, other):
        threads_of_fits.clear()
        answers.append(api.open_run(asked).predict({"span": 5, "q": 16}, model="tree"))
        fits.append(len(threads_of_fits))
    assert fits == [6, 1, 6] and answers[0].equals(answers[1])


def test_predict_and_charts_give_the_chance_that_solve_used(run, tmp_path):
    answer = run.solve("span", values={"q": 16}, maximize="span", risk=0.2, model="uniform")
    row = run.predict(answer["inputs"], "uniform").iloc[0]
    assert row.chance_unstable == pytest.approx(0.2, abs=1e-3) and row.score_unstable < 0.15
    chart = run.chart("span", hold={"q": 16}, levels=[0.2], model="uniform", output=tmp_path)
    line = pd.read_csv(chart / "boundaries.csv").query("level == 0.2")
    assert line.span.tolist() == pytest.approx([answer["objective"]], abs=0.01)
    assert "chance_unstable" not in run.predict(answer["inputs"], "equation")


def test_a_refusal_names_the_models_that_can_answer(run):
    with pytest.raises(api.InputError) as refusal:
        run.solve("span", values={"q": 16}, maximize="span", model="svm")
    assert "equation" in refusal.value.message.arguments["advice"].arguments["names"]


def test_a_revision_finds_a_known_distortion_and_leaves_true_chances():
    random, blocks = np.random.default_rng(0), np.arange(5_000)
    chances = expit(random.normal(-1, 1.5, len(blocks)))
    happened = random.random(len(blocks)) < chances
    assert needed_revision(chances[:, None], happened, blocks) is None
    revision = needed_revision(expit(1.5 * logit(chances) - 0.9)[:, None], happened, blocks)
    assert [revision.intercept, *revision.weights] == pytest.approx([0.6, 1 / 1.5], abs=0.1)


def test_the_cases_of_one_site_count_for_less():
    random, sites = np.random.default_rng(0), np.arange(600) % 3
    chances = expit(random.normal(0, 1, len(sites)))
    happened = random.random(len(sites)) < expit(logit(chances) + np.array([-3, -1.5, 1])[sites])
    assert needed_revision(chances[:, None], happened, np.arange(len(sites)))
    assert needed_revision(chances[:, None], happened, sites) is None


def test_rounding_leaves_no_corrected_chance_below_zero():
    scores = np.array([[0, 0.5 + 2e-16, 0.5]])
    known = Mock(prediction=Mock(class_scores=scores))
    chances = Chances(known, np.arange(1), Mock(is_the_model=True), ordered=True)
    chances.revisions = [None, lambda sources: sources[:, 0] / 2]
    assert scores.sum() > 1 and chances.of(scores, scores).tolist() == [[0, 0.75, 0.25]]
