"""Runs that released versions wrote open with every command, and predict as they did."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from geoml_cli.messages import Message
from geoml_cli.models import declared
from geoml_cli.runs.migrate import open_folder
from tests.support import ROOT, metrics, read

STORED = ROOT / "tests/stored_runs"
RUNS = sorted(path.parent.name for path in STORED.glob("format_?_*/metrics.json"))
MODELS = [(run, name) for run in RUNS for name in metrics(STORED / run)["models"]]
# In format 1, their labels came from a rule that could pass over a likelier hazard.
CORRECTED = ("recall", "recall_svm")
# A rerun uses today's `auto`.
CHANGED_SINCE = {
    "format_1_grades": {*CORRECTED, "auto"},
    "format_1_values": {"auto"},
    "format_2_grades": {"auto"},
    "format_2_values": {"auto"},
    "format_2_monotone_grades": {"auto"},
    "format_2_monotone_values": {"auto"},
    "format_3_values": {"auto"},
}


def format_and_study(run):
    _, number, study = run.split("_", 2)
    return int(number), study


def new_rows(run):
    number, study = format_and_study(run)
    return STORED / f"format_{number}_predictions/{study.split('_')[-1]}_new.csv"


@pytest.fixture(params=RUNS)
def stored(request, tmp_path):
    return Path(shutil.copytree(STORED / request.param, tmp_path / "runs" / request.param))


@pytest.mark.parametrize(("number", "count"), [(1, 14), (2, 24)])
def test_every_model_type_of_each_format_is_stored(number, count):
    runs = [run for run in RUNS if format_and_study(run)[0] == number]
    stored = {model["type"] for run in runs for model in metrics(STORED / run)["models"].values()}
    assert len(stored) == count
    assert stored <= set(declared())


@pytest.mark.parametrize(("run", "name"), MODELS)
def test_new_rows_get_the_released_predictions(run, name, geoml):
    number, study = format_and_study(run)
    result = geoml("predict", STORED / run, new_rows(run), "--model", name)
    assert result.code == 0, result.err
    found = pd.read_csv(io.StringIO(result.out), keep_default_na=False)
    released = read(STORED, f"format_{number}_predictions/{study}_predicted.csv")
    released = released.query("model == @name")
    if study.endswith("values"):
        # A release gave these a negative value, or the smallest case in its place.
        smallest = read(STORED / run, "data.csv").iloc[:, -1].min()
        possible = (released.predicted > 0) & (released.predicted != smallest)
        np.testing.assert_allclose(
            found.predicted[possible.to_numpy()], released.predicted[possible], 1e-6
        )
        assert (found.lower > 0).all()
        return
    scores = [frame.filter(like="score_") for frame in (found, released)]
    np.testing.assert_allclose(*scores, atol=1e-6)
    if number > 1 or name not in CORRECTED:
        assert found.predicted.tolist() == released.predicted.tolist()


@pytest.mark.parametrize("name", CORRECTED)
def test_a_released_min_recall_model_alarms_the_likeliest_hazards(name, geoml):
    run = STORED / "format_1_grades"
    result = geoml("predict", run, run / "input/table.csv", "--model", name)
    found = pd.read_csv(io.StringIO(result.out))
    alarmed = found.predicted == "H"
    assert found.score_H[alarmed].min() > found.score_H[~alarmed].max()
    assert alarmed[found.grade == "H"].mean() >= 0.8
    assert "min_recall" in geoml("show", run).err


def test_the_commands_that_read_a_run_open_them(stored, geoml):
    assert stored.name.split("_")[-1] in geoml("list", "--out", stored.parent).out
    model = list(metrics(stored)["models"])[-1]
    assert model in geoml("show", stored).out
    assert geoml("diff", stored, STORED / stored.name).code == 0
    # Text that stays text is quicker to write than outlines.
    assert geoml("report", stored, "--editable-text", "--jobs", 1).code == 0
    assert model in (stored / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("run", RUNS)
def test_the_commands_that_ask_a_model_open_them(run, geoml, tmp_path):
    folder, found = STORED / run, metrics(STORED / run)
    model = ["--model", "equation" if "equation" in found["models"] else "linear"]
    target = read(folder, "data.csv").iloc[:, -1]
    if found["classes"]:
        varied, held, requirement = "stress", "wet", ["--risk", 0.3]
    else:
        varied, held, requirement = "charge", "distance", ["--at-most", target.quantile(0.9)]
    question = ["--vary", varied, "--maximize", varied, *requirement, "--json"]
    solved = geoml("solve", folder, new_rows(run), *question, *model)
    assert any(json.loads(line)["found"] for line in solved.out.splitlines()), solved.err
    commands = [
        ["chart", folder, "--x", varied, "--y", held, "--output", tmp_path / "chart"],
        ["explain", folder, new_rows(run)],
        ["export", folder, "--output", tmp_path / "calculator.xlsx"],
    ]
    for command in commands:
        result = geoml(*command, *model)
        assert result.code == 0, result.err
    cases = pd.read_csv(new_rows(run))
    if run.startswith("format_1"):
        cases[target.name] = target
    cases.to_csv(tmp_path / "cases.csv", index=False)
    assert "verdict" in geoml("verify", folder, tmp_path / "cases.csv", "--json", *model).out


def test_a_rerun_changes_only_what_was_corrected(stored, geoml):
    options = ["--out", stored.parent, "--no-report", "--json", "--jobs", 1, "--tolerance", 1e-6]
    found = json.loads(geoml("rerun", stored, *options).out)
    changed = {row["model"] for row in found["predictions"]}
    # Sets and intervals at a new site follow today's rules.
    keys = [change["key"].split(".") for change in found["metrics"]]
    changed |= {key[0] for key in keys if not {"sets", "coverage"} & set(key)}
    assert changed <= CHANGED_SINCE.get(stored.name, set())
    assert found["predictions_compared"] > 100


@pytest.mark.parametrize("run", ["format_1_grades", "format_1_values"])
def test_a_report_is_not_worded_from_an_edited_config(run, geoml, tmp_path):
    stored = Path(shutil.copytree(STORED / run, tmp_path / "stored"))
    config = stored / "config.yaml"
    config.write_text(
        config.read_text(encoding="utf-8").replace("scale: minmax", "scale: zscore"),
        encoding="utf-8",
    )
    result = geoml("report", stored)
    assert result.code == 2
    assert "config.yaml" in result.err


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(STORED / "format_1", tmp_path / "runs/stored")


def test_notes_of_format_1_name_their_model(format_1):
    notes = ["Model svm: capped, in 1 of its 2 fits.", "Model svm2: other.", "Few rows."]
    (format_1 / "metrics.json").write_text(
        json.dumps(metrics(format_1) | {"notes": notes}), encoding="utf-8"
    )
    run = open_folder(format_1)
    assert run.metrics["notes"] == notes
    assert [note.arguments.get("model") for note in run.metrics["notes"]] == ["svm", None, None]
    assert {type(note) for note in run.data["reading"]} == {Message}
    assert run.recipe("svm")["features"] == metrics(format_1)["models"]["svm"]["features"]


def test_a_config_of_format_1_is_rerun_with_its_old_meaning():
    from geoml_cli.config.load import load_config

    config = (
        open_folder(STORED / "format_1")
        .rerun_config(load_config(STORED / "format_1" / "config.yaml"))
        .config
    )
    assert (config.preprocess.target, config.split.identical_rows) == ("none", "exact")


def test_a_stored_run_of_format_1_opens_with_every_command(format_1, geoml):
    out = ["--out", format_1.parent]
    assert "stored" in geoml("list", *out).out
    assert "boosted" in geoml("show", format_1).out
    assert geoml("diff", format_1, STORED / "format_1").code == 0
    assert geoml("rerun", format_1, *out, "--no-report", "--jobs", 1, "--tolerance", 1e-6).code == 0
    for model in metrics(format_1)["models"]:
        assert geoml("predict", format_1, format_1 / "input/table.csv", "--model", model).code == 0
    assert geoml("report", format_1, "--jobs", 1).code == 0
    assert (format_1 / "report.html").stat().st_size > 10_000
