"""What makes a line, what counts once, and what is never ranked together."""

import shutil

import pytest

import geoml_cli as geoml
from geoml_cli.messages import Message
from tests.support import ROOT, code_of, codes_in, graded, measured, refused

KNN = {"knn": {"type": "knn"}}
FOLDS = {"method": "kfold", "folds": 2, "repeats": 1}


def test_a_model_is_listed_once_for_each_setting_that_touches_it(swept):
    found = geoml.compare(swept)
    assert found.scores.columns[:4].tolist() == ["model", "tune.method", "tune.population", "runs"]
    assert found.scores["model"].value_counts().to_dict() == {"knn": 4, "linear": 1, "baseline": 1}
    assert set(found.scores["runs"]) == {2} and len(found.runs) == 12 and not found.warnings


def test_a_sweep_is_found_by_its_name_and_a_run_given_twice_counts_once(swept):
    whole = geoml.compare(swept).scores
    assert geoml.compare(["study", "latest"], out=swept).scores.equals(whole)


def test_a_shared_key_reaches_only_the_models_that_obey_it(study, tmp_path):
    models = {
        "baseline": {"type": "baseline"},
        "free": {"type": "knn"},
        "fixed": {"type": "knn", "features": ["a"], "preprocess": {"scale": "minmax"}},
        "stack": {"type": "stack", "members": ["free", "fixed"]},
    }
    sweep = {"preprocess.scale": ["minmax", "zscore"], "data.features": [["a", "b"], ["a", "c"]]}
    scores = geoml.compare(
        study(tmp_path / "runs", measured(20), models=models, sweep=sweep)
    ).scores
    counts = {"baseline": 1, "fixed": 1, "free": 4, "stack": 4}
    assert scores["model"].value_counts().to_dict() == counts


def test_the_seeds_of_a_search_pool_and_leave_other_models_alone(study, tmp_path):
    tune = {"method": "random", "iterations": 2, "folds": 2}
    models = {"linear": {"type": "linear"}, "seed": {"type": "svm", "tune": tune}}
    out = study(tmp_path / "runs", models=models, sweep={"models.*.tune.seed": [1, 2, 3]})
    found = geoml.compare(out)
    assert found.scores.set_index("model")["runs"].to_dict() == {"linear": 1, "seed": 3}
    assert found.runs["tune.seed"].dropna().tolist() == [1, 2, 3]


def test_a_rerun_counts_once_whatever_its_name_or_report(study, tmp_path):
    study(tmp_path / "runs")
    found = geoml.compare(study(tmp_path / "runs", name="again", report={"digits": 2}))
    assert found.scores["runs"].tolist() == [1] and not found.warnings
    assert "again" in found.runs["run"][0]


def test_a_new_column_is_a_setting_and_no_other_table(study, tmp_path):
    study(tmp_path / "runs")
    wider = measured(40).assign(d=range(40))
    found = geoml.compare(study(tmp_path / "runs", wider, {"features": ["a", "b", "c", "d"]}))
    assert len(found.pairs) == 1 and "features" in found.scores and not found.warnings


def edited(column):
    frame = measured(40)
    frame.loc[6, column] += 1
    return frame


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"frame": measured(39)}, "other_row_count"),
        ({"frame": edited("y")}, "other_outcomes"),
        ({"frame": edited("a")}, "other_values"),
        ({"data": {"target": "c", "features": ["a", "b"]}}, "other_target"),
        ({"split": FOLDS}, "other_key"),
        ({"seed": 5, "models": KNN}, "other_test_rows"),
        ({"sweep": {"seed": [0, 5]}, "models": KNN}, "some_other_test_rows"),
    ],
)
def test_runs_on_other_rows_are_not_ranked_together(study, tmp_path, changes, reason):
    study(tmp_path / "runs", name="first")
    found = geoml.compare(study(tmp_path / "runs", name="second", **changes))
    (warning,) = found.warnings
    assert {"compare.not_ranked_together", f"compare.{reason}"} <= set(codes_in(warning))
    assert "first" in warning and "second" in warning
    assert found.scores["group"].tolist() == [1, 2]
    assert "rank_score_total" not in found.scores and found.pairs.empty
    assert found.summary().startswith(Message("compare.several_groups", count=2))


def test_rows_in_other_sites_are_not_ranked_together(study, tmp_path):
    for count, models in ((4, {"linear": {"type": "linear"}}), (5, KNN)):
        frame = measured(40).assign(site=[f"pit {row % count}" for row in range(40)])
        study(tmp_path / "runs", frame, {"group": "site"}, split=FOLDS, models=models)
    (warning,) = geoml.compare(tmp_path / "runs").warnings
    assert "compare.other_values" in codes_in(warning)


def test_folds_of_other_seeds_are_ranked_but_not_paired(study, tmp_path):
    study(tmp_path / "runs", split=FOLDS)
    found = geoml.compare(study(tmp_path / "runs", split=FOLDS, seed=1, models=KNN))
    assert "rank_score_total" in found.scores and found.pairs.empty and not found.warnings


def test_costs_under_two_matrices_are_not_compared(study, tmp_path):
    sweep = {"decision.costs": [[[0, 1], [5, 0]], [[0, 10], [50, 0]]]}
    frame, data = graded(60, classes=["low", "high"]), {"classes": ["low", "high"]}
    found = geoml.compare(study(tmp_path / "runs", frame, data, sweep=sweep))
    assert "test_mean_cost" not in found.scores and found.pairs["metric"].tolist() == ["accuracy"]


def test_runs_of_every_format_make_one_table():
    stored = ROOT / "tests" / "stored_runs"
    found = geoml.compare(stored)
    line = found.runs.set_index(["run", "model"]).loc["format_1_values", "forest"]
    assert line["test_rmse"] == geoml.open_run(stored / "format_1_values").scores["rmse"]["forest"]
    assert found.runs["run"].nunique() == 8 and found.scores["group"].nunique() == 6
    assert "runs.outdated_min_recall" in map(code_of, found.warnings)


@pytest.mark.parametrize("file", ["metrics.json", "config.json", "predictions.csv"])
def test_an_edited_run_is_refused(swept, tmp_path, file):
    path = shutil.copytree(geoml.open_run(out=swept).folder, tmp_path / "run") / file
    path.write_text(path.read_text("utf-8").replace("2", "3"), "utf-8")
    with refused("runs.edited", file):
        geoml.compare(path.parent).summary()


def test_other_targets_are_warned_of_once(study, tmp_path):
    for target in ("y", "b", "c"):
        study(tmp_path / "runs", measured(20), {"target": target, "features": ["a"]}, name=target)
    found = geoml.compare(tmp_path / "runs")
    assert found.scores["group"].tolist() == [1, 2, 3] and len(found.warnings) == 1
