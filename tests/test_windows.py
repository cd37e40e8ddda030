"""What Windows does differently, imitated: its shells, its paths and its file locks."""

from pathlib import Path

import pytest

from geoml_cli.cli.main import expand_wildcards
from tests.support import measured, metrics

KNN = {"m": {"type": "knn"}}


def refuse(*_):
    raise PermissionError(13, "Access is denied")


def test_wildcards_are_expanded_and_formulas_are_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b.yaml", "a.yaml"):
        Path(name).touch()
    assert expand_wildcards(["*.yaml", "span*height"]) == ["a.yaml", "b.yaml", "span*height"]


@pytest.mark.parametrize("path", [r"C:\Users\li\t.csv", r"D:\mine\t.csv"])
def test_a_path_in_double_quotes_gets_advice(geoml, tmp_path, path):
    (tmp_path / "c.yaml").write_text(f'data: {{path: "{path}"}}')
    assert "single quotes" in geoml("check", tmp_path / "c.yaml").err


def test_a_finished_run_survives_a_locked_file(run_study, monkeypatch):
    monkeypatch.setattr(Path, "rename", refuse)
    run = run_study(measured(), KNN)
    assert metrics(run)["rows"] == 80 and list(run.parent.iterdir()) == [run]


def test_an_output_that_is_open_elsewhere_is_named(run_study, geoml, tmp_path, monkeypatch):
    run, replace = run_study(measured(), KNN), Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda a, b: refuse() if b.name == "p.xlsx" else replace(a, b)
    )
    result = geoml("predict", run, run / "input/table.csv", "--output", tmp_path / "p.xlsx")
    assert result.code == 3 and "p.xlsx" in result.err and "close it" in result.err
