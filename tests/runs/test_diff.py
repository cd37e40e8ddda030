import json
import shutil

import pandas as pd
import pytest

from tests.support import GRADES, graded, measured, metrics, predictions

SVM = {"m": {"type": "svm"}}
LAST = {"method": "last", "test_size": 20}


@pytest.fixture
def diff(geoml):
    def call(*arguments):
        result = geoml("diff", *arguments, "--json")
        found = json.loads(result.out)
        assert result.code == (not found["agree"])
        return found

    return call


def test_a_config_change_is_traced_to_metrics_cells_and_rows(run_study, diff, geoml):
    a, b = (
        run_study(graded(), {"m": {"type": "svm", "params": {"C": C}}}, {"classes": GRADES})
        for C in (1, 90)
    )
    found = diff(a, b)
    assert found["config"] == [{"key": "models.m.params.C", "a": 1, "b": 90}]
    assert not found["data"]
    assert not found["splits_changed"]
    old, new = (predictions(run, "m", "test").set_index("row").predicted for run in (a, b))
    changed = [
        p["row"] for p in found["predictions"] if p["role"] == "test" and p["change"] == "predicted"
    ]
    assert changed == old.index[old != new].tolist() != []
    assert sum(cell["b"] - cell["a"] for cell in found["confusion"]) == 0 < len(found["confusion"])
    text = geoml("diff", a, b, "--details").out
    counted = next(line for line in text.splitlines() if line.split()[:1] == ["m"]).split()[-1]
    assert counted == str(len(changed))
    assert (
        text.index("Config")
        < text.index("Metrics")
        < text.index("Confusion")
        < text.index("Predictions")
    )
    assert not diff(a, b, "--tolerance", 99)["agree"]
    assert diff(a, b, "--tolerance", 99, "--row-tolerance", 0.5)["agree"]


@pytest.mark.parametrize("data", [{}, {"id": "case"}], ids=["by content", "by id"])
def test_added_removed_and_edited_rows_are_named_without_their_neighbours(data, run_study, diff):
    frame = measured().assign(case=[f"K{n}" for n in range(80)])
    changed = pd.concat(
        [measured(1, seed=5).assign(case="new"), frame.drop(index=30)], ignore_index=True
    )
    changed.loc[10, "b"] = 7.0
    found = diff(run_study(frame, SVM, data, split=LAST), run_study(changed, SVM, data, split=LAST))
    assert [(row["change"], row["row"], row["column"]) for row in found["data"]] == [
        ("removed", 31, None),
        ("added", 1, None),
        ("edited", 11, "b"),
    ]


def test_a_small_move_passes_a_tolerance(run_study, diff):
    a, b = (
        run_study(measured(), {"m": {"type": "linear", "params": {"alpha": x}}})
        for x in (1, 1.0001)
    )
    assert not diff(a, b)["agree"]
    assert diff(a, b, "--tolerance", 1e-3)["agree"]


def test_constants_weights_and_reversals_are_listed(run_study, diff, geoml):
    a = run_study(measured(), {"law": {"type": "equation"}})
    b = shutil.copytree(a, a.with_name("edited"))
    for folder, share, factor in ((a, 0.25, 1), (b, 0.5, 2)):
        stored = metrics(folder)
        stored["models"]["law"] |= {"weights": {"member": share}, "reversals": share}
        stored["models"]["law"]["constants"]["b_a"] *= factor
        stored["models"]["law"]["constants"]["b_b"] *= 1 + factor * 1e-12
        (folder / "metrics.json").write_text(json.dumps(stored), encoding="utf-8")
    found = diff(a, b)
    assert [c["key"] for c in found["constants"]] == ["law.constants.b_a", "law.weights.member"]
    assert found["metrics"] == [{"key": "law.reversals", "a": 0.25, "b": 0.5}]
    assert "Constants and weights (2)" in geoml("diff", a, b, "--details").out
    # No main score has moved, so the short text says what has.
    assert "law.reversals" in geoml("diff", a, b).out


def test_a_cause_without_an_effect_is_shown_but_agrees(run_study, diff):
    a, b = run_study(graded(), SVM), run_study(graded(), SVM, name="renamed")
    provenance = json.loads((a / "provenance.json").read_text(encoding="utf-8"))
    provenance["versions"]["numpy"] = "1.0"
    (a / "provenance.json").write_text(json.dumps(provenance), encoding="utf-8")
    found = diff(a, b)
    assert found["agree"]
    assert [change["key"] for change in found["config"] + found["versions"]] == ["name", "numpy"]


def test_runs_of_different_tasks_and_models_differ(run_study, geoml):
    a, b = run_study(graded(), SVM), run_study(measured(), SVM | {"other": {"type": "knn"}})
    for pair in ((a, b), (b, a)):
        assert geoml("diff", *pair).code == geoml("diff", *pair, "--markdown").code == 1


def test_rerun_needs_only_the_folder(run_study, geoml, tmp_path):
    run = run_study(graded(), SVM).rename(tmp_path / "reference")
    shutil.rmtree(tmp_path / "study0")
    assert geoml("rerun", run, "--out", tmp_path / "again", "--no-report").code == 0
    stored = metrics(run)
    stored["models"]["m"]["test"]["accuracy"] += 0.01
    (run / "metrics.json").write_text(json.dumps(stored), encoding="utf-8")
    result = geoml("rerun", run, "--out", tmp_path / "again", "--no-report")
    assert result.code == 1
    assert "-0.010" in result.out


def test_runs_are_found_by_prefix_latest_and_previous(run_study, geoml, tmp_path):
    runs = [run_study(graded(), SVM, name=name) for name in ("alpha", "beta", "beta2")]
    shutil.copytree(runs[0], tmp_path / "runs/reference")

    def show(name):
        return geoml("show", name, "--out", tmp_path / "runs", "--json")

    for name, run in (
        ("al", runs[0]),
        ("previous", runs[1]),
        ("latest", runs[2]),
        (runs[1].name, runs[1]),
    ):
        assert json.loads(show(name).out)["run"] == str(run)
    assert "matches 2 runs" in show("bet").err
    assert show("gamma").code == 2
    assert len(geoml("list", "--out", tmp_path / "runs").out.splitlines()) == 2 + 4


def test_diff_sees_a_change_in_a_target_of_tiny_numbers(run_study, geoml):
    frame = measured().eval("y = y * 1e-15")
    a, b = (run_study(frame, {"m": {"type": "linear", "params": {"alpha": n}}}) for n in (1, 2))
    found = json.loads(geoml("diff", a, b, "--json").out)
    assert len(found["predictions"]) == found["predictions_compared"]


def test_a_key_that_was_unset_shows_its_null(run_study, geoml):
    frame = measured().assign(case=lambda frame: [f"T{n}" for n in frame.index])
    a, b = (run_study(frame, SVM, {"features": ["a", "b"], "id": id}) for id in ("case", None))
    lines = [line.split() for line in geoml("diff", a, b).out.splitlines()]
    assert ["data.id", "case", "null"] in lines
