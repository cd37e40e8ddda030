import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from geoml_cli.report.figures.classification import _curves_by_class
from tests.support import graded, measured, metrics, predictions, rare_hazard, read

KFOLD = {"method": "kfold", "folds": 5, "repeats": 1}
BURST = {"classes": ["calm", "burst"]}
TEN_FOLDS = {"method": "kfold", "folds": 10, "repeats": 1}
LINEAR = {"m": {"type": "linear"}}
DIRECTIONS = {"a": "increasing", "b": "decreasing"}


def test_ignoring_a_rare_hazard_does_not_win(run_study, geoml):
    frame = rare_hazard(600, 0)
    models = {
        "baseline": {"type": "baseline"},
        "wary": {"type": "linear", "params": {"class_weight": "balanced"}},
        "tuned": {"type": "knn", "tune": {"method": "grid", "folds": 3}},
    }
    run = run_study(frame, models, BURST, split=KFOLD)
    found, tested = metrics(run), predictions(run, "wary", "test")
    assert (found["comparison"]["best"], found["default_model"]) == ("wary", "wary")
    assert found["models"]["tuned"]["tuning"]["metric"] == "balanced_accuracy"
    missed = ((tested.actual == "burst") & (tested.predicted == "calm")).sum()
    assert f"wary missed {missed} of the {(frame.y == 'burst').sum()} " in geoml("show", run).out


def test_a_run_in_which_no_model_finds_the_hazard_says_so(run_study, geoml):
    models = {"baseline": {"type": "baseline"}, "m": {"type": "linear", "params": {"C": 0.01}}}
    shown = geoml("show", run_study(rare_hazard(300, 0), models, BURST, split=KFOLD)).out
    assert "finds no case of burst" in shown
    assert "scores best" not in shown


@pytest.mark.parametrize("target", ["zscore", "log"])
def test_scores_do_not_depend_on_units(target, run_study):
    models = {kind: {"type": kind} for kind in ("svm", "auto", "baseline")}
    for kind in ("random_forest", "gradient_boosting"):
        models[kind] = {"type": kind, "params": {"n_estimators": 10}}
    models["svm"]["preprocess"] = {"select": {"keep": 2, "trees": 10}}
    frame, keys = measured(50), {"preprocess": {"target": target}}
    tiny = frame.assign(y=frame.y * 1e-15, a=frame.a * 2.0**-50)
    usual, other = (metrics(run_study(table, models, **keys)) for table in (frame, tiny))
    for name, model in usual["models"].items():
        scores = other["models"][name]["test"]
        assert scores["r2"] == pytest.approx(model["test"]["r2"], abs=1e-6)
        assert scores["rmse"] * 1e15 == pytest.approx(model["test"]["rmse"], rel=1e-6)
    for key in ("best", "within_noise"):
        assert other["comparison"][key] == usual["comparison"][key]
    assert other["default_model"] == usual["default_model"]


def test_auc_is_taken_within_folds(run_study):
    frame = graded(60, classes=["no", "yes"])
    run = run_study(frame, LINEAR | {"baseline": {"type": "baseline"}}, split=TEN_FOLDS)
    scored, folds = metrics(run)["models"], predictions(run, "m", "test").groupby("fold")
    areas = [roc_auc_score(rows.actual, rows.score_yes) for _, rows in folds]
    expected = np.average(areas, weights=[rows.actual.value_counts().prod() for _, rows in folds])
    assert scored["m"]["test"]["auc_macro"] == pytest.approx(expected)
    assert scored["baseline"]["test"]["auc_macro"] == 0.5


def test_a_tiny_site_does_not_decide_the_auc_or_its_curve(run_study):
    # Two sites of 40 cases follow the rule, and one of two cases contradicts it.
    a = np.r_[np.linspace(-2, 2, 40), np.linspace(-2.1, 2.1, 40), -1.01, 1.01]
    frame = pd.DataFrame({"a": a, "site": np.repeat(["p", "q", "r"], [40, 40, 2])})
    frame["y"] = np.where((a > 0) != (frame.site == "r"), "yes", "no")
    data = {"features": ["a"], "group": "site", "classes": ["no", "yes"]}
    run = run_study(frame, LINEAR, data, split={"method": "loo"})
    assert metrics(run)["models"]["m"]["test"]["auc_macro"] == pytest.approx(800 / 801)
    curve = _curves_by_class(read(run, "models/m/roc.csv"), "test")["yes"]
    assert np.trapezoid(curve[1], curve[0]) == pytest.approx(800 / 801, abs=1e-3)


def test_leaving_one_row_out_gives_no_auc(run_study):
    run = run_study(graded(30), {"m": {"type": "baseline"}}, split={"method": "loo"})
    assert metrics(run)["models"]["m"]["test"]["auc_macro"] is None


def test_two_groups_give_no_interval(run_study):
    frame = measured(40).assign(site=np.arange(40) % 2)
    run = run_study(frame, {"m": {"type": "baseline"}}, {"group": "site"}, split=TEN_FOLDS)
    assert set(metrics(run)["models"]["m"]["intervals"].values()) == {None}


def test_a_free_model_reports_its_reversals_and_is_not_the_default(run_study):
    models = {"free": {"type": "linear"}, "kept": {"type": "equation"}}
    models["mixed"] = {"type": "stack", "members": ["free", "kept"]}
    found = metrics(run_study(measured(), models, {"monotone": DIRECTIONS}))
    assert found["comparison"]["best"] != "kept" == found["default_model"]
    # Every step along b reverses, and none along a.
    assert [model["reversals"] for model in found["models"].values()] == [0.5, 0, 0.5]


def test_metric_ranks_the_models_and_chooses_the_default(write_config, run_config):
    # A few wild rows rule the RMSE, and the model that bends towards them misses all the others.
    frame = measured(noise=0).assign(y=lambda rows: rows.a.where(rows.index % 8 > 0, rows.a + 80))
    models = {
        name: {"type": "formula", "params": {"expression": text}}
        for name, text in {"exact": "a", "bent": "a + 10"}.items()
    }
    config = write_config(frame, models, split={"folds": 2, "repeats": 1})
    for changes, best in (([], "bent"), (["--set=metric=mae"], "exact")):
        found = metrics(run_config(config, *changes))
        assert found["comparison"]["best"] == found["default_model"] == best
