"""`data.monotone`, local cases, and the scores of sites. Only the Mathews table is real."""

import numpy as np
import pandas as pd
import pytest

import geoml_cli
from geoml_cli.models import declared
from tests.support import GRADES, graded, measured, metrics, read

DIRECTIONS = {"a": "increasing", "b": "decreasing"}
FEW_ROUNDS = {"n_estimators": 15, "iterations": 15}
MONOTONE = [name for name, model in declared().items() if model.monotone]


def model_of(kind):
    return {
        "type": kind,
        "params": {k: v for k, v in FEW_ROUNDS.items() if k in declared()[kind].params},
    }


def hazards(run, frame, name, axes):
    """Over two features: the grade and the chance of each grade or worse, or the value."""
    pipeline = geoml_cli.open_run(run).estimator(name)
    first, second = np.meshgrid(
        *(np.linspace(frame[a].min(), frame[a].max(), n) for a, n in axes.items()), indexing="ij"
    )
    grid = pd.DataFrame(dict(zip(axes, (first.ravel(), second.ravel()), strict=True))).assign(c=500)
    found, classes = pipeline.predict(grid), metrics(run)["classes"]
    if classes:
        scores = pd.DataFrame(pipeline.predict_proba(grid), columns=pipeline.classes_.astype(str))
        grades = [classes.index(str(label)) for label in found]
        found = np.column_stack([grades, scores[classes[::-1]].cumsum(axis=1)])
    return found.reshape(*first.shape, -1)


def never_reverses(grid):
    return np.diff(grid, axis=0).min() > -1e-9 and np.diff(grid, axis=1).max() < 1e-9


@pytest.mark.parametrize("kind", MONOTONE)
@pytest.mark.parametrize("classes", [GRADES, None])
def test_monotone_models_keep_a_direction_that_the_cases_contradict(run_study, kind, classes):
    frame = graded(80) if classes else measured(80)
    run = run_study(frame, {"m": model_of(kind)}, {"classes": classes, "monotone": DIRECTIONS})
    grid = hazards(run, frame, "m", {"a": 30, "b": 30})
    assert never_reverses(grid) and np.ptp(grid[..., 0]) > 0
    assert metrics(run)["models"]["m"]["reversals"] == 0


@pytest.mark.parametrize("decision", [{"calibrate": True}, {"min_recall": 0.9}])
def test_a_decision_rule_keeps_it_too(run_study, decision):
    frame, data = graded(150), {"classes": GRADES, "monotone": DIRECTIONS}
    run = run_study(frame, {"m": model_of("gradient_boosting")}, data, decision=decision)
    assert never_reverses(hazards(run, frame, "m", {"a": 30, "b": 30}))


def test_a_free_model_reports_its_reversals_and_is_not_the_default(run_study):
    models = {"free": {"type": "linear"}, "kept": {"type": "equation"}}
    models["mixed"] = {"type": "stack", "members": ["free", "kept"]}
    found = metrics(run_study(measured(), models, {"monotone": DIRECTIONS}))
    assert found["comparison"]["best"] != "kept" == found["default_model"]
    # Every step along b reverses, and none along a.
    assert [model["reversals"] for model in found["models"].values()] == [0.5, 0, 0.5]


def test_no_stope_is_safer_for_being_larger(cases, run_study):
    frame = pd.read_csv(cases / "stope_mathews.csv")[["HR", "N", "Stability"]].dropna()
    data = {"classes": [0, 1], "monotone": {"HR": "increasing", "N": "decreasing"}}
    run = run_study(frame.rename(columns={"Stability": "y"}), {"m": {"type": "auto"}}, data)
    assert never_reverses(hazards(run, frame, "m", {"HR": 200, "N": 200}))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"classes": None}, "ordered grades"),
        ({"features": ["a", "b", "r"], "derive": {"r": "c / a"}}, "computed from a"),
    ],
)
def test_a_direction_that_cannot_be_kept_is_refused(geoml, write_config, data, words):
    data = {"classes": GRADES, "monotone": DIRECTIONS} | data
    result = geoml("check", write_config(graded(), {"m": {"type": "equation"}}, data))
    assert result.code == 2 and words in result.err


def at_sites():
    site = np.append(np.arange(72) // 12, [6, 6])
    frame = measured(74, noise=0.1).assign(site=site)
    return frame.assign(c=frame.c / 100 + 10 * site, y=frame.y + 6 * (site % 2))


def test_local_cases_join_the_training_rows_and_help(run_study):
    frame, models, tested, errors = at_sites(), {"m": {"type": "extra_trees"}}, {}, {}
    for count in (0, 2, 5):
        run = run_study(
            frame, models, {"group": "site"}, split={"method": "loo", "local_cases": count}
        )
        tested[count] = set(read(run, "splits.csv").query("role == 'test'").row)
        errors[count] = metrics(run)["models"]["m"]["test"]["rmse"]
    assert tested[5] < tested[2] < tested[0] and errors[5] < errors[0] / 2
    per_site = metrics(run)["models"]["m"]["per_site"]
    assert [site["rows"] for site in per_site.values()] == [7] * 6 + [1]
    pooled = sum(site["rows"] * site["rmse"] ** 2 for site in per_site.values()) / 43
    assert pooled**0.5 == pytest.approx(errors[5])
    assert "fewer than 5 local cases" in metrics(run)["notes"][0]


def test_a_local_case_has_no_twin_among_the_test_rows(run_study):
    frame, split = pd.concat([at_sites()] * 2), {"method": "kfold", "folds": 3, "local_cases": 5}
    run = run_study(frame, {"m": {"type": "baseline"}}, {"group": "site"}, split=split)
    tested = set(read(run, "splits.csv").query("role == 'test'").row - 1)
    assert len(tested) == 148 - 6 * 4 - 2 and tested == {(row + 74) % 148 for row in tested}


def test_local_cases_need_sites(geoml, write_config):
    split = {"method": "kfold", "local_cases": 5}
    result = geoml("check", write_config(measured(), {"m": {"type": "knn"}}, split=split))
    assert result.code == 2 and "data.group" in result.err


LAW = {"expression": "K * a", "constants": {"K": 1}}


def test_gates_bound_reversals_and_constants(run_study):
    require = {"law.reversals": {"max": 0}, "law.constants.K": {"min": 0, "max": 5}}
    models, data = {"law": {"type": "formula", "params": LAW}}, {"monotone": {"a": "increasing"}}
    found = metrics(run_study(measured(20), models, data, require=require))
    assert [gate["value"] for gate in found["gates"]] == [
        0,
        found["models"]["law"]["constants"]["K"],
    ]


@pytest.mark.parametrize("space", [{"errors": ["log"]}, {"constants": [{"K": 1}, {"K": 2}]}])
def test_a_tuned_formula_takes_its_errors_on_the_stated_scale(run_study, space):
    frame, params = measured(20), {key: value for key, value in LAW.items() if key not in space}
    law = {"type": "formula", "params": params, "tune": {"method": "grid", "space": space}}
    run = run_study(frame, {"law": law}, preprocess={"target": "log"})
    assert metrics(run)["models"]["law"]["params"]["errors"] == "log"


def test_an_index_is_not_named_like_one_of_its_features(run_study):
    frame = graded(30).rename(columns={"a": "index"})
    run = run_study(frame, {"m": {"type": "equation"}}, {"classes": GRADES})
    first, second, *_ = metrics(run)["models"]["m"]["equation"]
    assert first.startswith("grade_index = ") and second.endswith("- grade_index))")
