"""Stacks, `auto`, and a model's own features. All rows are synthetic."""

import io

import numpy as np
import pandas as pd
import pytest

from geoml_cli.fitting.splits import pairs_of
from geoml_cli.fitting.stack import best_weights
from tests.support import GRADES, graded, measured, metrics, noise, predictions, read

PAIR = {"line": {"type": "linear"}, "near": {"type": "knn", "params": {"n_neighbors": 1}}}


def stack(**keys):
    return {"both": {"type": "stack", "members": list(PAIR)} | keys}


@pytest.mark.parametrize("weights", [[3, 1], {"near": 0.25, "line": 0.75}])
def test_fixed_weights_give_the_mean_of_the_members_as_they_were_tuned(run_study, geoml, weights):
    tune = {"method": "grid", "folds": 3, "space": {"n_neighbors": [3, 9]}}
    near = {"type": "knn", "tune": tune, "features": ["a"], "preprocess": {"oversample": "random"}}
    run = run_study(graded(), stack(weights=weights) | PAIR | {"near": near}, {"classes": GRADES})
    both, line, near = (predictions(run, n, "test").score_H.to_numpy() for n in ("both", *PAIR))
    np.testing.assert_allclose(both, 0.75 * line + 0.25 * near)
    again = geoml("predict", run, run / "input/table.csv", "--model", "both", "--extrapolate").out
    rows = predictions(run, "both", "test").row - 1
    np.testing.assert_allclose(pd.read_csv(io.StringIO(again)).score_H[rows], both)


def test_weights_are_those_that_cancel_the_errors():
    errors, equal = np.random.default_rng(0).normal(size=(50, 1)) * [1, -3, 5], np.ones(3) / 3
    errors[:, 2] += 1
    assert best_weights(errors, equal, 0) == pytest.approx([0.75, 0.25, 0], abs=1e-6)
    assert best_weights(errors, np.array([0.6, 0.1, 0.3]), 1e9) == pytest.approx([0.6, 0.1, 0.3])


def test_a_member_that_only_knows_the_sites_gets_no_weight_at_a_new_one(run_study):
    random, site = np.random.default_rng(0), np.arange(240) // 8
    centres, offsets = random.normal(size=(30, 4)), random.normal(size=30)
    frame = pd.DataFrame(centres[site] + 0.1 * random.normal(size=(240, 4)), columns=list("abcd"))
    frame = frame.assign(site=site, y=3 * frame.a + 2 * offsets[site])
    models, share = PAIR | stack(params={"shrinkage": 0}), {}
    for group in (None, "site"):
        split = {"method": "shuffle", "identical_rows": "exact"}
        run = run_study(frame, models, {"group": group}, split=split)
        share[group] = metrics(run)["models"]["both"]["weights"]["near"]
    assert share[None] > 0.8 and share["site"] < 0.3


@pytest.mark.parametrize(("params", "folds"), [({}, 5), ({"folds": 2}, 2)])
def test_weights_are_learned_from_the_stated_number_of_folds(run_study, monkeypatch, params, folds):
    used = set()

    def counted_pairs(fold_of):
        used.add(len(set(fold_of)))
        return pairs_of(fold_of)

    monkeypatch.setattr("geoml_cli.fitting.stack.pairs_of", counted_pairs)
    run_study(measured(), PAIR | stack(params=params))
    assert used == {folds}


def test_margins_and_rules_are_calibrated_before_they_are_averaged(run_study):
    rule = {"type": "criterion", "params": {"feature": "a", "bounds": [499.5, 500, 501]}}
    models = {"line": {"type": "svm"}, "near": rule} | stack()
    scores = predictions(run_study(graded(), models, {"classes": GRADES}), "both", "test")
    np.testing.assert_allclose(scores.filter(like="score_").sum(axis=1), 1)
    assert (scores.filter(like="score_") > 0).all(axis=None)


def test_a_models_own_features_give_what_a_run_on_them_gives(run_study):
    tuned = {"type": "knn", "tune": {"method": "grid", "folds": 3}}
    both = run_study(measured(), {"all": tuned, "m": tuned | {"features": ["b", "a"]}})
    alone = run_study(measured(), {"m": tuned}, {"features": ["a", "b"]})
    found, expected = (list(predictions(run, "m", "test").predicted) for run in (both, alone))
    assert found == expected != list(predictions(both, "all", "test").predicted)
    assert len(metrics(both)["comparison"]["pairs"]) == 1


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"members": ["line", "nearr"]}, "near"),
        ({"members": ["line", "both"]}, "its own"),
        ({"members": ["line"]}, "at least two"),
        ({"weights": [1]}, "a weight for each"),
        ({"weights": {"line": 1, "far": 1}}, "a weight for each"),
        ({"type": "svm"}, "takes no members"),
        ({"preprocess": {"scale": "zscore"}}, "on its members"),
        ({"type": "svm", "members": [], "features": ["aa"]}, "not among data.features"),
    ],
)
def test_a_bad_stack_is_refused(geoml, write_config, keys, words):
    result = geoml("check", write_config(measured(), PAIR | stack(**keys)))
    assert result.code == 2 and words in result.err


FOUR_FOLDS = {"method": "kfold", "folds": 4, "repeats": 1}


def test_a_members_features_are_selected_without_the_rows_that_size_the_sets(run_study):
    line = {"type": "linear", "preprocess": {"select": {"keep": 1}}}
    run = run_study(noise(24, 3), PAIR | {"line": line} | stack(weights=[1, 0]))
    alone, stacked = (
        read(run, f"models/{name}/out_of_fold.csv").score_a for name in ("line", "both")
    )
    np.testing.assert_allclose(stacked, alone)


@pytest.mark.parametrize("method", ["smote", "borderline_smote", "adasyn"])
def test_a_stacks_folds_may_have_too_few_rows_for_a_members_neighbours(run_study, method):
    near = {"type": "knn", "params": {"n_neighbors": 30}, "preprocess": {"oversample": "none"}}
    models, steps = PAIR | {"near": near} | stack(), {"oversample": method}
    run = run_study(noise(40, 2, share=0.2), models, split=FOUR_FOLDS, preprocess=steps)
    np.testing.assert_allclose(
        predictions(run, "both", "test").filter(like="score_").sum(axis=1), 1
    )


def test_fixed_weights_need_no_second_training_site(run_study):
    frame = measured(20).assign(site=["A", "B"] * 10)
    run = run_study(frame, PAIR | stack(weights=[3, 1]), {"group": "site"})
    assert metrics(run)["models"]["both"]["weights"] == {"line": 0.75, "near": 0.25}


def test_each_tuned_prior_needs_a_weight_for_each_member(geoml, write_config, tmp_path):
    tune = {"method": "grid", "space": {"prior": [[1, 2], [-1, 2]]}}
    result = geoml("run", write_config(measured(20), PAIR | stack(tune=tune)), "--out", tmp_path)
    assert result.code == 2 and "tune.space.prior: expected a weight for each" in result.err


@pytest.mark.parametrize(("levels", "code"), [(3, 0), (4, 2), (300, 2)])
def test_stacks_have_a_limited_depth(geoml, write_config, levels, code):
    models = {"a": {"type": "knn"}, "m0": {"type": "linear"}}
    for level in range(levels):
        models[f"m{level + 1}"] = {"type": "stack", "members": ["a", f"m{level}"]}
    result = geoml("check", write_config(measured(60), models))
    assert result.code == code and ("models.m4.members" in result.err) == bool(code)
