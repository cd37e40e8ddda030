import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from geoml_cli.runs.files import write_csv, write_json
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.migrate import open_folder
from geoml_cli.text import suggestion
from tests.support import ROOT, measured, metrics, read

STORED = ROOT / "tests/stored_runs/format_1"
LINEAR = {"m": {"type": "linear"}}


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(STORED, tmp_path / "runs/stored"))


@pytest.mark.parametrize("command", ["show", "rerun", "report"])
def test_a_newer_format_is_refused(command, stored, geoml):
    (stored / "metrics.json").write_text('{"format": 99}', encoding="utf-8")
    result = geoml(command, stored, "--out", stored.parent)
    assert result.code == 2
    assert "format 99" in result.err
    assert "Upgrade" in result.err


@pytest.mark.parametrize("damage", ["missing", "cut short", "binary", "emptied"])
@pytest.mark.parametrize(
    "name",
    [
        "metrics.json",
        "data.json",
        "provenance.json",
        "config.yaml",
        "predictions.csv",
        "data.csv",
        "models/svm/model.json",
    ],
)
def test_a_damaged_file_is_named(name, damage, stored, geoml):
    content = (stored / name).read_bytes()
    (stored / name).unlink()
    if damage != "missing":
        forms = {
            "cut short": content[: len(content) // 3],
            "binary": b"\xff\x00" * 9,
            "emptied": b"{}",
        }
        (stored / name).write_bytes(forms[damage])
    result = geoml("predict", stored, STORED / "input/table.csv", "--model", "svm")
    assert result.code == 2
    assert str(stored / name) in result.err
    assert geoml("list", "--out", stored.parent).code == 0


def test_a_frame_keeps_text_exact_floats_and_repeated_headers(tmp_path):
    ids, floats = ["None", "007", ""], [0.1 + 0.2, np.nan, -1e-300]
    write_csv(tmp_path / "any.csv", ["row", "id", "row"], [[[1, 2, 3], ids, floats]])
    frame = RunFolder(tmp_path).frame("any.csv", text=["id"])
    assert list(frame) == ["row", "id", "row"]
    assert frame["id"].tolist() == ids
    np.testing.assert_array_equal(frame["row"].T, [[1, 2, 3], floats])


def test_messages_are_stored_as_text_and_read_back_with_their_codes(stored):
    note = suggestion("dept", ["depth"])
    write_json(stored / "metrics.json", metrics(stored) | {"format": 2, "notes": [note]})
    assert metrics(stored)["notes"] == [str(note)]
    found = open_folder(stored).metrics
    assert (found["notes"][0].code, found["notes"][0].arguments) == (note.code, note.arguments)
    assert found["notes"][0].arguments["valid"].code == "text.valid"
    assert "messages" not in found


@pytest.mark.parametrize(
    ("function", "command"),
    [
        ("geoml_cli.api.text.number", ["list", "--out", STORED.parent]),
        ("geoml_cli.runs.migrate._bags_weighted_rows", ["show", STORED]),
        ("geoml_cli.runs.diff._changes", ["diff", STORED, STORED]),
    ],
)
def test_an_error_in_geoml_is_not_blamed_on_format_1(function, command, geoml, monkeypatch):
    monkeypatch.setattr(function, lambda *_: {}["a bug"])
    result = geoml(*command)
    assert (result.code, "a bug" in result.err, "damaged" in result.err) == (3, True, False)


@pytest.mark.parametrize("key", ["test", "intervals", "tuning"])
def test_a_model_that_lacks_a_key_is_damage(key, stored, geoml):
    content = metrics(stored)
    del content["models"]["svm"][key]
    (stored / "metrics.json").write_text(json.dumps(content), encoding="utf-8")
    assert "unreadable" in geoml("list", "--out", stored.parent).out
    assert f"damaged (it lacks '{key}')" in geoml("diff", stored, STORED).err


@pytest.mark.parametrize("name", ["metrics.json", "predictions.csv"])
def test_edited_scores_and_predictions_are_refused(name, run_study, geoml):
    run = run_study(measured(), {"m": {"type": "linear"}})
    if name == "metrics.json":
        content = metrics(run)
        content["models"]["m"]["test"]["rmse"] *= 10
        (run / name).write_text(json.dumps(content), encoding="utf-8")
    else:
        lines = read(run, name)
        lines.loc[lines.role == "test", "predicted"] += 5
        lines.to_csv(run / name, index=False)
    table = run / "input/table.csv"
    for command, *arguments in (["show"], ["verify", table], ["predict", table]):
        result = geoml(command, run, *arguments)
        assert (result.code, name in result.err) == (2, True)


@pytest.mark.parametrize("name", ["models/m/out_of_fold.csv", "data.json"])
def test_an_edited_result_is_refused(name, run_study, geoml):
    run = run_study(measured(), LINEAR)
    path = run / name
    path.write_bytes(path.read_bytes().replace(b"0", b"1", 1))
    for command in (["predict", run, run / "input/table.csv"], ["report", run]):
        result = geoml(*command)
        assert (result.code, str(path) in result.err) == (2, True)


@pytest.mark.parametrize("released", [True, False])
def test_an_error_in_geoml_is_not_called_a_damaged_run(released, run_study, geoml, monkeypatch):
    run = ROOT / "tests/stored_runs/format_1_values" if released else run_study(measured(), LINEAR)

    def broken(*_, **__):
        raise TypeError("a bug")

    monkeypatch.setattr("sklearn.linear_model.Ridge.fit", broken)
    monkeypatch.setattr("geoml_cli.runs.text.protocol", broken)
    predict = ["predict", run, run / "input/table.csv", "--model", "linear" if released else "m"]
    for command in (predict, ["show", run]):
        result = geoml(*command)
        assert (result.code, "a bug" in result.err, "damaged" in result.err) == (3, True, False)
