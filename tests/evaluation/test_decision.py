import numpy as np
import pytest

from tests.support import GRADES, graded, measured, metrics, predictions, read

SCORES = [f"score_{grade}" for grade in GRADES]
LAST = {"method": "last", "test_size": 1000}


def test_calibration_undoes_oversampling_and_never_contradicts_the_label(run_study):
    models = {
        "svm": {"type": "svm"},
        "knn": {"type": "knn"},
        "raw": {"type": "knn", "decision": {"calibrate": False}},
    }
    keys = {"preprocess": {"oversample": "random"}, "decision": {"calibrate": True}, "split": LAST}
    run = run_study(graded(1400, noise=1), models, {"classes": GRADES}, **keys)
    for name in ("svm", "knn"):
        rows = predictions(run, name, "test")
        np.testing.assert_allclose(rows[SCORES].sum(axis=1), 1)
        assert (rows[SCORES].idxmax(axis=1) == "score_" + rows.predicted).all()
        assert rows[SCORES].max(axis=1).mean() == pytest.approx(
            (rows.actual == rows.predicted).mean(), abs=0.06
        )
    scored = metrics(run)["models"]
    assert scored["knn"]["test"]["brier"] < scored["raw"]["test"]["brier"]


def test_costs_choose_the_cheapest_grade(run_study):
    costs = [[5 * (a - p) if p < a else p - a for p in range(4)] for a in range(4)]
    models = {"wary": {"type": "linear"}, "plain": {"type": "linear", "decision": {"costs": None}}}
    run = run_study(
        graded(1400, noise=1), models, {"classes": GRADES}, decision={"costs": costs}, split=LAST
    )
    rows, scored = predictions(run, "wary", "test"), metrics(run)["models"]
    assert (
        rows.predicted.map(GRADES.index).tolist()
        == (rows[SCORES].to_numpy() @ costs).argmin(axis=1).tolist()
    )
    for metric in ("mean_cost", "under_predicted"):
        assert scored["wary"]["test"][metric] < scored["plain"]["test"][metric]
    assert metrics(run)["comparison"]["metric"] == "mean_cost"


def test_a_minimum_recall_carries_over_to_new_rows(run_study):
    models = {"wary": {"type": "svm", "decision": {"min_recall": 0.9}}, "plain": {"type": "svm"}}
    run = run_study(graded(1600, noise=1), models, {"classes": GRADES}, split=LAST)
    wary, plain = (m["test"]["per_class"]["H"]["recall"] for m in metrics(run)["models"].values())
    assert plain < 0.75
    assert 0.84 < wary < 0.99
    assert metrics(run)["default_model"] == "wary"


@pytest.mark.parametrize("split", [{"method": "shuffle"}, {"method": "loo"}])
def test_permutation_importance_ranks_signal_above_noise(split, run_study):
    run = run_study(
        measured(noise=0.1), {"m": {"type": "linear"}}, permutation_importance=5, split=split
    )
    found = read(run, "models/m/permutation_importance.csv")
    assert found.feature.tolist() == ["a", "b", "c"]
    assert found.importance[0] > 0.5
    assert abs(found.importance[2]) < 0.05
