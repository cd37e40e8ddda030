"""Folders of runs: `diff`, `rerun` and `accept`. Every table is synthetic."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import geoml_cli as api
from geoml_cli.config import yaml_io
from geoml_cli.errors import GeomlError
from geoml_cli.experiment import run as running
from tests.support import FEATURES, ROOT, contents, logged, measured, refused

QUICK = {"report": False, "jobs": 1}


def config(name, **keys):
    return {
        "name": name,
        "data": {"path": "table.csv", "target": "y", "features": FEATURES},
        "split": {"test_size": 0.3},
        "models": {"baseline": {"type": "baseline"}, "m": {"type": "linear"}},
    } | keys


def edit_cell():
    table = measured(30)
    table.loc[3, "a"] = 503.0
    table.to_csv("table.csv", index=False)


def statuses(found):
    return {(run["name"], *run["swept"].values()): run["status"] for run in found["runs"]}


def actions(accepted):
    return {reference["name"]: reference["action"] for reference in accepted}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("references"))
        measured(30).to_csv("table.csv", index=False)
        api.run_batch([config("pit"), config("pit 2")], **QUICK)
        api.accept()
        return Path.cwd()


@pytest.fixture(autouse=True)
def study(original, tmp_path, monkeypatch):
    """A folder with a table, two runs and their references."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "study"))


def test_answers_saved_beside_the_runs_do_not_make_their_folder_a_run():
    api.open_run().predict("table.csv", output="runs/predictions.csv")
    assert api.diff("reference", "runs")["agree"]
    assert len(api.compare().runs) == len(api.compare("reference").runs)


def test_the_newest_run_of_each_name_is_compared(geoml):
    assert geoml("diff", "reference", "runs").code == 0
    edit_cell()
    newest = api.run(config("pit"), **QUICK)
    assert statuses(api.diff("reference", "runs")) == {("pit",): "differ", ("pit 2",): "agree"}
    result = geoml("diff", "reference", "runs")
    assert result.code == 1 and "row 4, a: " in result.out and len(result.out.splitlines()) < 10
    assert api.open_run("pit").folder == newest.folder
    assert api.open_run("pit 2").metrics["name"] == "pit 2"
    assert api.diff("reference", "latest")["a"] == str(Path("reference/pit"))


def test_one_edited_cell_fits_a_screen_and_the_rest_comes_on_request(geoml):
    edit_cell()
    api.run(config("pit"), **QUICK)
    short, full = (geoml("diff", "reference", "pit", *more).out for more in ([], ["--details"]))
    assert len(short.splitlines()) <= 20
    assert short.index("edited") < short.index("\nm ") < short.index("\nbaseline ")
    found = api.diff("reference", "pit")
    assert found["metrics"] and all(change["key"] in full for change in found["metrics"])


def test_a_run_that_one_folder_lacks_is_a_difference(geoml):
    api.run_batch([config("pit"), config("shaft")], out="other", **QUICK)
    expected = {("pit",): "agree", ("pit 2",): "missing", ("shaft",): "new"}
    assert statuses(api.diff("reference", "other")) == expected
    result = geoml("diff", "reference", "other", "--markdown", "--junit", "diff.xml")
    assert result.code == 1 and result.out.startswith("### The results differ in 2 of 3")
    cases = ElementTree.parse("diff.xml").iter("testcase")
    failed = {case.get("name"): case.find("failure") is not None for case in cases}
    assert failed == {"pit": False, "pit 2": True, "shaft": True}
    with refused("runs.no_namesake"):
        api.diff("reference", "shaft", out="other")
    Path("empty").mkdir()
    with refused("runs.no_runs"):
        api.diff("reference", "empty")


def test_runs_of_a_sweep_pair_by_their_setting():
    api.run_batch(config("s", sweep={"seed": [1, 2]}), out="swept", **QUICK)
    api.accept("swept", into="kept")
    again = api.rerun("kept", out="again", **QUICK)
    assert again.diff["agree"] and api.diff("swept", "again")["agree"]
    api.run_batch(config("s", sweep={"seed": [2, 3]}), out="swept", **QUICK)
    found = api.diff("kept", "swept")
    assert statuses(found) == {("s", 1): "missing", ("s", 2): "agree", ("s", 3): "new"}
    assert not any(run["diff"]["config"] for run in found["runs"] if run["diff"])
    api.accept("swept", into="kept", prune=True)
    assert api.diff("kept", "swept")["agree"]


def test_a_sweep_that_recorded_no_settings_pairs_by_number():
    api.run(config("s_1", seed=5), out="old", **QUICK)
    api.run_batch(config("s", sweep={"seed": [5]}), out="new", **QUICK)
    assert api.diff("old", "new")["agree"]


def test_configs_that_share_a_name_are_warned_of(geoml):
    for file in ("a.yaml", "b.yaml"):
        Path(file).write_text(yaml_io.dump(config("pit")), encoding="utf-8")
    result = geoml("run", "a.yaml", "b.yaml", "--no-report", "--skip-unchanged", "--jobs", 1)
    assert "experiment.shared_name" in result.warnings


def test_a_failed_rerun_does_not_stop_the_others(geoml, monkeypatch):
    save = running.save

    def failing(folder, plan, *results):
        if plan.config.name == "pit":
            raise GeomlError("runs.none_given")
        save(folder, plan, *results)

    monkeypatch.setattr(running, "save", failing)
    options = ["--no-report", "--jobs", 1, "--json", "--junit", "r.xml"]
    result = geoml("rerun", "reference/pit", "reference/pit_2", *options)
    assert result.code == 3
    assert statuses(json.loads(result.out)) == {("pit",): "failed", ("pit 2",): "agree"}
    assert ElementTree.parse("r.xml").find("testsuite").get("errors") == "1"


def test_a_rerun_that_misses_a_gate_fails(geoml):
    api.run(config("gated", require={"m.test.rmse": {"max": 0}}), out="gated", **QUICK)
    result = geoml("rerun", "gated", "--no-report", "--jobs", 1, "--junit", "r.xml")
    assert result.code == 1 and "gated: Gate MISSED" in result.err
    assert "MISSED" in ElementTree.parse("r.xml").find(".//failure").text


def test_accepting_replaces_only_what_changed_and_keeps_the_users_files():
    mine = [Path("reference", name) for name in ("a.txt", "pit/notes.csv", "pit/input/table.bak")]
    for path in mine:
        path.write_text("mine", encoding="utf-8")
    untouched = Path("reference/pit_2/provenance.json").read_bytes()
    new, _ = api.run_batch(
        [config("pit", models={"other": {"type": "knn"}}), config("pit 2")], **QUICK
    ).runs
    assert actions(api.accept()) == {"pit": "replaced", "pit 2": "unchanged"}
    assert api.diff("reference", "runs")["agree"]
    added = {"notes.csv": b"mine", "input/table.bak": b"mine"}
    assert contents(Path("reference/pit")) == contents(new.folder) | added
    assert Path("reference/pit_2/provenance.json").read_bytes() == untouched
    assert actions(api.accept("pit 2"))["pit"] == "kept"
    assert actions(api.accept("pit 2", prune=True))["pit"] == "removed"
    assert [path.read_text(encoding="utf-8") for path in mine] == ["mine"] * 3
    assert len(api.list_runs("reference")) == 1


@pytest.mark.parametrize("name", ["config.yaml", "input/table.csv", "predictions.csv"])
def test_an_edited_file_is_neither_lost_nor_accepted(name):
    def edit(path):
        path.write_bytes(path.read_bytes().replace(b"0.3", b"0.4"))

    edit(Path("reference/pit_2", name))
    before = {run: contents(Path("reference", run)) for run in ("pit", "pit_2")}
    edit_cell()
    batch = api.run_batch([config("pit"), config("pit 2")], **QUICK)
    with refused("accept.would_lose", Path(name).name):
        api.accept()
    assert before == {run: contents(Path("reference", run)) for run in before}
    assert set(actions(api.accept(force=True)).values()) == {"replaced"}
    edit(batch.runs[0].folder / name)
    with refused("runs.edited"):
        api.accept(into="elsewhere")


def test_references_never_go_inside_a_run():
    with refused("runs.inside_run"):
        api.accept(into="reference/pit")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_checkout_with_crlf_line_ends_is_not_taken_for_edited():
    for name in ("format_1", "format_2_values"):
        shutil.copytree(ROOT / "tests/stored_runs" / name, Path("reference", name))
    small = config("pit", report={"figures": ["predicted"]})
    Path("pit.yaml").write_text(yaml_io.dump(small), encoding="utf-8")
    shutil.copytree(api.run("pit.yaml", jobs=1), "reference/reported")
    for words in ("init", "add reference", "checkout-index --all --prefix=crlf/"):
        command = ["git", "-c", "core.autocrlf=true", *words.split()]
        subprocess.run(command, check=True, capture_output=True)
    for folder in Path("crlf/reference").iterdir():
        assert b"\r\n" in (folder / "predictions.csv").read_bytes()
        assert api.diff(folder, Path("reference", folder.name))["agree"]
        assert api.accept(folder, into=f"copy_{folder.name}")[0]["action"] == "added"
    run = api.open_run("crlf/reference/reported")
    assert run.predict("table.csv").equals(api.open_run("pit").predict("table.csv"))
    assert b"\r\n" not in run.report(jobs=1).read_bytes()


def test_a_sweeps_name_means_its_runs_until_a_newer_run_takes_the_name():
    api.run_batch(config("坑|1", sweep={"seed": [1, 2]}), **QUICK)
    assert [reference["action"] for reference in api.accept("坑|1")].count("added") == 2
    both = {("坑|1", 1): "agree", ("坑|1", 2): "agree"}
    assert statuses(api.diff("reference", "坑|1")) == both
    assert statuses(api.diff("坑|1", "reference")) == both
    assert statuses(api.rerun("坑|1", out="runs", **QUICK).diff) == both
    with refused("runs.is_sweep"):
        api.open_run("坑|1")
    single = api.run(config("坑|1"), **QUICK)
    assert set(api.compare("坑|1").runs["run"]) == {single.folder.name}


def test_names_that_share_a_folder_name_are_told_apart():
    own = api.run(config("pit_2"), **QUICK)
    api.run(config("pit 2"), **QUICK)
    assert api.open_run("pit_2").folder == own.folder
    assert api.open_run("pit 2", out="reference").metrics["name"] == "pit 2"


def test_a_reference_that_a_newer_one_hides_is_named():
    shutil.copytree(api.run(config("pit", seed=3), **QUICK), "reference/a_later_pit")
    with logged() as log:
        found = api.diff("reference", "runs")
    assert found["agree"] and log.warnings == ["runs.hidden_by_newer"]


def test_a_batch_of_separate_studies_is_not_compared():
    with logged() as log:
        other = config("other", split={"test_size": 0.4})
        batch = api.run_batch([config("pit"), other], out="new", **QUICK)
    assert batch.comparison is None and "compare.not_ranked_together" not in log.codes


def test_a_key_that_an_older_format_lacks_is_not_given_as_the_cause(geoml):
    shutil.copytree(ROOT / "tests/stored_runs/format_1", "old/format_1")
    printed = geoml("rerun", "old", "--no-report", "--jobs", 1).out
    assert "→" in printed and "(absent)" not in printed
