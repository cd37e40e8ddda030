"""What people see on a terminal of 80 columns."""

import io
import math
import shlex

import pandas as pd
import pytest
import typer

from geoml_cli import terminal
from geoml_cli.cli import main
from geoml_cli.progress import SILENT
from geoml_cli.terminal import fit, width_of
from geoml_cli.text import nearest, rounded, rounded_with_ends
from tests.support import ROOT, measured

QUICK = ["--no-report", "--jobs", 1, "--skip-unchanged"]


@pytest.fixture
def on_terminal(geoml, monkeypatch, tmp_path):
    """Return the lines that a command leaves on the screen, none of which may be too wide."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    for module in (terminal, main):
        monkeypatch.setattr(module, "terminal_width", lambda stream: 80)
    # The bar is erased when the work ends.
    monkeypatch.setattr("geoml_cli.cli.run.progress_display", lambda: SILENT)

    def lines(*arguments):
        result = geoml(*arguments)
        assert result.code == 0, result.err
        shown = (result.out + result.err).splitlines()
        assert [line for line in shown if width_of(line) > 80] == []
        return shown

    return lines


def test_the_default_study_fits_one_screen(on_terminal):
    study = ["run", ROOT / "configs/rockburst_adaboost_bas_svm.yaml", *QUICK]
    study += ["--set", "models.bas_svm.tune.iterations=3"]
    for name in ("adaboost_svm", "adaboost_bas_svm"):
        study += ["--set", f"models.{name}.tune.folds=2"]
    assert len(on_terminal(*study)) <= 24
    assert len(on_terminal(*study, "--language", "zh")) <= 24
    assert any("chose" in line for line in on_terminal("show", "latest"))


def test_the_study_of_init_fits_one_screen_and_ends_with_a_command_that_works(on_terminal):
    cases = pd.read_csv(ROOT / "data/rockburst_synthetic.csv")[:60]
    cases.to_csv("my cases.csv", index=False)
    run = shlex.split(on_terminal("init", "my cases.csv", "--target", "grade")[-1])[1:]
    shown = on_terminal(*run, *QUICK, "--set", "split={method: kfold, folds: 2, repeats: 1}")
    assert len(shown) <= 24 and not any(" b_" in line for line in shown)
    assert any(" b_" in line for line in on_terminal("show", "latest"))
    on_terminal(*shlex.split(shown[-1])[1:])


def test_a_feature_may_be_named_like_the_row_number(on_terminal, write_config):
    cases = measured(30).rename(columns={"a": "row", "b": "b" * 40, "c": "c" * 20})
    config = write_config(cases, {"m": {"type": "linear"}})
    assert on_terminal("run", config, *QUICK)[-1] == "  geoml chart latest --x row"


def test_the_suggested_chart_is_of_a_feature_that_matters(on_terminal, write_config):
    cases = measured(30).rename(columns={"a": "a" * 40, "b": "b" * 40})
    config = write_config(cases.assign(y=-cases.c), {"m": {"type": "linear"}})
    assert on_terminal("run", config, *QUICK)[-1] == "  geoml chart latest --x c"


def test_a_single_case_is_rounded_unless_it_is_json(on_terminal, geoml, write_config):
    config = write_config(measured().round(1), {"m": {"type": "linear"}}, {"features": ["a", "b"]})
    predict = shlex.split(on_terminal("run", config, *QUICK, "--out", "a b")[-1])[1:]
    assert predict[:4] == ["predict", "latest", "--out", "a b"]
    (shown,) = [line.split()[1] for line in on_terminal(*predict) if line.startswith("predicted")]
    exact = pd.read_json(io.StringIO(geoml(*predict, "--json").out))["predicted"][0]
    assert len(shown) <= 5 < len(str(exact)) and float(shown) == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_help_lists_every_command_under_a_task_in_full(on_terminal, language):
    shown = on_terminal("--help", "--language", language)
    commands = typer.main.get_command(main.app).commands
    rows = [line for line in shown if line[:2] == "  " and line.split()[0] in commands]
    assert len(rows) == len(commands)
    assert all(row[-1] in ".。" and not row.endswith("...") for row in rows)
    on_terminal("solve", "--help", "--language", language)


def test_prose_breaks_between_words_but_not_in_a_command_or_before_chinese_punctuation():
    assert fit("one two [0.1, 0.2] `a b` three", 12) == [
        "one two",
        "  [0.1, 0.2]",
        "  `a b`",
        "  three",
    ]
    assert fit("岩爆等级，很高。", 8) == ["岩爆等", "  级，很", "  高。"]
    assert fit("特征：密度、弹性模量", 16) == ["特征：密度、", "  弹性模量"]
    for whole in ("  geoml show latest --out runs", "model  accuracy and more"):
        assert fit(whole, 10) == [whole]


def test_a_wide_table_folds_with_its_names():
    token = terminal.WIDTH.set(12)
    lines = terminal.table_lines(["name", "first", "second"], [["岩爆", "1", "2"]])
    terminal.WIDTH.reset(token)
    assert lines[2::4] == ["岩爆  1", "岩爆  2"]


def test_the_cells_of_a_table_wrap(on_terminal):
    assert "Boosting rounds." in "\n".join(on_terminal("models"))


def test_a_guess_prefers_the_name_that_starts_alike():
    assert nearest("x50_m", ["XB_m", "x50_measured_m"]) == "x50_measured_m"
    assert nearest("rsme", ["r2", "rmse"]) == "rmse"


def test_numbers_are_rounded_to_what_their_interval_supports():
    assert rounded_with_ends(0.8551, 0.8083, 0.8921) == ["0.86", "0.81", "0.89"]
    assert rounded_with_ends(0.99613, 0.9931, 0.9982) == ["0.996", "0.993", "0.998"]
    assert rounded_with_ends(12345.6, 9871.0, 15012.0) == ["12000", "10000", "15000"]
    assert rounded_with_ends(412.0, 61.0, 2830.0) == ["410", "61", "2800"]
    assert rounded_with_ends(0.28, -4011.4, 0.9999) == ["0.28", "-4000", "1.00"]
    assert rounded_with_ends(-0.001, -0.52, 0.5) == ["0.00", "-0.52", "0.50"]
    assert rounded_with_ends(4.567, -math.inf, math.inf) == ["4.57", "-inf", "inf"]
    assert [rounded(value) for value in (0.0, 0.5, 1.234e-9)] == ["0", "0.500", "1.23e-09"]
