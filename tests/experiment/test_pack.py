"""`pack`. Every table is synthetic, and all that must stay private says SECRET."""

import platform
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from sklearn.linear_model import Ridge

import geoml_cli as api
from tests.support import FEATURES, GRADES, ROOT, graded, logged, measured, metrics, read, refused

QUICK = {"report": False, "jobs": 1}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    (tmp_path / "SECRET").mkdir()
    monkeypatch.chdir(tmp_path / "SECRET")


def run_of(data, split=None, **keys):
    data = {"path": "SECRET.csv", "target": "y", "features": FEATURES} | data
    config = {"data": data, "split": split or {"test_size": 0.3}}
    return api.run(config | {"models": {"m": {"type": "linear"}}} | keys, **QUICK)


def unpacked(run, report=False):
    """Pack a run, check that the copy is private and repeats the run, and return its folder."""
    assert run.pack("study.zip", report=report, jobs=1)["agree"]
    with zipfile.ZipFile("study.zip") as archive:
        for name in archive.namelist():
            text = name + archive.read(name).decode()
            for private in ("SECRET", str(Path.cwd().parent), "/tmp", platform.release()):
                assert private not in text, name
        archive.extractall("unpacked")
    (copy,) = Path("unpacked").glob("*/run")
    assert read(copy, "data.csv").equals(read(run.folder, "data.csv"))
    again = api.rerun(copy, **QUICK)
    assert again.diff["agree"] and api.diff(run, again.run)["agree"]
    return copy


def test_only_the_used_columns_reach_the_reviewer():
    table = measured(40).assign(site=list("pqrs") * 10, case=[f"=K{n}" for n in range(40)])
    table = table.assign(SECRET_leak=2 * table.y, source="SECRET report")
    table.loc[5, "y"] = None
    text = table.to_csv(index=False)
    Path("SECRET.csv").write_text(f"# SECRET title\n{text}\nNote: SECRET\n", encoding="utf-8")
    data = {
        "features": ["a", "ratio"],
        "derive": {"ratio": "b / c", "SECRET_unused": "SECRET_leak * 2"},
        "limits": {"SECRET_leak": [0, None], "a": [0, None]},
        "units": {"SECRET_leak": "m", "a": "m"},
        "group": "site",
        "id": "case",
        "drop_incomplete": True,
    }
    run = run_of(data, report={"figures": ["predicted"]})
    copy = unpacked(run, report=True)
    assert list(read(copy, "input/table.csv")) == [*FEATURES, "y", "site", "case"]
    assert ",=" not in (copy / "input/table.csv").read_text(encoding="utf-8")
    assert (copy / "report.html").is_file()
    assert api.open_run(copy).predict(table[:3]).equals(run.predict(table[:3]))
    pinned = (copy.parent / "requirements.txt").read_text(encoding="utf-8").splitlines()
    assert f"pandas=={pd.__version__}" in pinned


def test_a_workbook_loses_its_other_sheets_and_keeps_its_percentages():
    table = measured(30).round(2).assign(c=lambda frame: frame.c / 1000, remark="SECRET")
    with xlsxwriter.Workbook("SECRET.xlsx") as book:
        book.set_properties({"author": "SECRET"})
        book.add_worksheet("SECRET prices").write(0, 0, "SECRET")
        sheet = book.add_worksheet("SECRET cases")
        sheet.write_row(0, 0, list(table))
        sheet.write_row(1, 0, ["(ft)", "(m)", "", "(m)", ""])
        sheet.write_comment(2, 0, "SECRET")
        for line, row in enumerate(table.to_numpy().tolist(), 2):
            sheet.write_row(line, 0, row)
            sheet.write(line, 2, row[2], book.add_format({"num_format": "0%"}))
    keys = {"sheet": "SECRET cases", "percent": "number", "first_line": 5}
    run = run_of({"path": "SECRET.xlsx", "units": {"a": "m"}, **keys})
    assert read(unpacked(run), "data.csv").c.between(10, 100).all()


def test_several_files_in_gbk_and_with_decimal_commas_get_a_chinese_readme():
    table = graded(90).round(3).assign(备注="SECRET 内部资料", rock=["砂岩", "1,5", "泥岩"] * 30)
    table[:40].rename(columns={"a": "埋深"}).to_csv("SECRET.csv", index=False, encoding="gbk")
    more = table[40:70].astype({"b": object})
    more.loc[41, "b"] = "490,5～491,5"
    more["b"] = more["b"].astype(str).str.replace(".", ",")
    more.to_csv("SECRET_more.csv", index=False, sep=";", decimal=",")
    table[70:].to_excel("SECRET_test.xlsx", index=False)
    data = {
        "features": [*FEATURES, "rock"],
        "categorical": ["rock"],
        "classes": GRADES,
        "columns": {"a": "埋深", "SECRET": "备注"},
        "ranges": "midpoint",
        "group_name": "north",
        "more": [{"path": "SECRET_more.csv", "group_name": "south", "decimal": ","}],
    }
    copy = unpacked(run_of(data, {"path": "SECRET_test.xlsx"}, report={"language": "zh"}))
    readme = (copy.parent / "README.md").read_text(encoding="utf-8")
    assert "复现" in readme and "埋深" in readme and "备注" not in readme


def test_the_column_of_a_split_is_kept():
    measured(30).assign(part=["train", "train", "test"] * 10).to_csv("SECRET.csv", index=False)
    unpacked(run_of({}, {"method": "column", "column": "part", "test": ["test"]}))


def test_the_local_cases_of_a_design_are_extracted_too():
    measured(60).assign(site=list("pqrstu") * 10).to_csv("SECRET.csv", index=False)
    local = measured(8, seed=1).assign(y=lambda frame: frame.y + 1, remark="SECRET")
    local.to_excel("SECRET_local.xlsx", sheet_name="SECRET", index=False)
    design = {"vary": "a", "maximize": "a", "at_most": 13, "values": {"b": 500, "c": 500}}
    design |= {"local": "SECRET_local.xlsx", "reading": {"sheet": "SECRET", "skip_lines": [3]}}
    run = run_of({"group": "site"}, designs={"d": design})
    copy = unpacked(run)
    assert run.metrics["designs"]["d"]["found"]
    assert metrics(copy)["designs"]["d"]["objective"] == run.metrics["designs"]["d"]["objective"]
    api.accept(copy)
    assert Path("reference/study/input/local1.csv").is_file()


def test_a_run_of_format_1_is_packed_in_todays_format():
    run = api.open_run(ROOT / "tests/stored_runs/format_1")
    run.pack("study.zip", **QUICK)
    shutil.unpack_archive("study.zip")
    (copy,) = Path().glob("*/run")
    assert api.rerun(copy, **QUICK).diff["agree"]
    assert api.open_run(copy).predict(copy / "input/table.csv").predicted.notna().all()


def test_other_results_are_declared_to_the_author_and_the_reviewer():
    config = {"data": {"target": "y", "features": FEATURES}, "split": {"test_size": 0.3}}
    run = api.run(config, table=measured(30), models={"own": Ridge()}, **QUICK)
    with logged() as log:
        packed = api.open_run(run, models={"own": Ridge(50)}).pack("study.zip", **QUICK)
    assert not packed["agree"] and log.warnings == ["pack.results_changed"]
    shutil.unpack_archive("study.zip")
    readme = Path("study/README.md").read_text("utf-8")
    assert "not all those of the author's run" in readme and "is not included: own" in readme


def test_a_file_of_the_users_and_an_edited_run_are_refused():
    measured(30).to_csv("SECRET.csv", index=False)
    run = run_of({})
    Path("mine.zip").write_bytes(b"mine")
    with refused("runs.would_overwrite"):
        run.pack("mine.zip")
    config = run.folder / "config.yaml"
    config.write_bytes(config.read_bytes().replace(b"seed: 0", b"seed: 1"))
    with refused("runs.edited", "config.yaml"):
        run.pack("study.zip")
