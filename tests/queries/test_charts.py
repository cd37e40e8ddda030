import json
import math

import numpy as np
import pandas as pd
import pytest

from geoml_cli import InputError
from tests.support import GRADES, graded, read, vibration

LINEAR = {"m": {"type": "linear"}}


@pytest.fixture(scope="module")
def values(study):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(0, 10, (40, 2)), columns=["a", "b"])
    laws = {"plane": "a + 2 * b", "notch": "a - b - where(abs(a - 5) < 1, 3, 0)"}
    models = {name: {"type": "formula", "params": {"expression": e}} for name, e in laws.items()}
    return study(frame.assign(y=frame.a - frame.b), models)


def test_a_chosen_risk_lies_where_predict_gives_it(study, tmp_path):
    chart = {
        "x": "a",
        "y": "b",
        "levels": [0.1],
        "grade": "M",
        "hold": {"c": 500},
        "model": "index",
    }
    run = study(
        graded(80), {"index": "equation", "svm": "svm"}, {"classes": GRADES}, charts=[chart]
    )
    lines = read(run.folder, "charts/1_a_b_index/boundaries.csv")
    assert set(lines.zone[lines.level.isna()]) == {"L", "M", "H"}
    found = run.predict(lines[lines.level == 0.1].assign(c=500), "index")
    assert set(found.zone) == {"M"}
    np.testing.assert_allclose(found.score_M + found.score_H, 0.1, atol=2e-4)
    folder = run.chart("a", levels=[0.1], hold={"b": 500, "c": 500}, model="index", output=tmp_path)
    design = run.solve("a", maximize="a", values={"b": 500, "c": 500}, model="index")
    assert read(folder, "boundaries.csv").dropna().a.item() == pytest.approx(
        design["objective"], abs=2e-3
    )
    assert "P(H) = 0.1" in (folder / "chart.svg").read_text("utf-8")
    for keys, message in [
        ({"model": "svm"}, "decision.calibrate"),
        ({"levels": [10]}, "between 0 and 1"),
    ]:
        with pytest.raises(InputError, match=message):
            run.chart("a", output=tmp_path, **{"levels": [0.1]} | keys)


def test_chosen_values_on_one_axis_and_on_two(geoml, values, tmp_path):
    command = ["chart", values.folder, "--model", "plane", "--x", "a", "--level", 12, "--level", 99]
    result = geoml(*command, "--hold", "b=4", "--output", tmp_path / "one")
    assert "does not cross 99" in result.err and "trend" not in result.err
    (line,) = read(tmp_path / "one", "boundaries.csv").query("bound == 'median'").to_dict("records")
    assert line == {"level": 12, "line": 1, "a": pytest.approx(4, abs=1e-3), "bound": "median"}
    assert geoml(*command, "--y", "b", "--output", tmp_path / "two").code == 0
    lines = read(tmp_path / "two", "boundaries.csv").query("bound == 'median'")
    np.testing.assert_allclose(lines.a + 2 * lines.b, 12, atol=2e-3)
    assert "--log-y: this needs a vertical axis" in geoml(*command, "--log-y").err


@pytest.fixture(scope="module")
def blasts(study):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"R": random.uniform(80, 500, 90), "Q": random.uniform(10, 300, 90)})
    scatter = np.exp(random.normal(0, 0.3, 90))
    frame["y"] = 1000 * (frame.R / np.sqrt(frame.Q)) ** -1.5 * scatter
    chart = {"x": "R", "y": "Q", "levels": [15], "risk": 0.1}
    return study(frame, {"law": "equation"}, charts=[chart])


def test_the_bounds_of_a_value_are_the_designs_of_solve(geoml, blasts, tmp_path, monkeypatch):
    labels = set()
    monkeypatch.setattr("matplotlib.axes.Axes.annotate", lambda _, text, *a, **k: labels.add(text))
    command = ["chart", blasts.folder, "--x", "Q", "--hold", "R=150", "--output", tmp_path]
    assert geoml(*command, "--level", 15).code == 0
    charges = read(tmp_path, "boundaries.csv").set_index("bound").Q
    most = blasts.solve("Q", maximize="Q", values={"R": 150}, at_most=15, risk=0.05)["objective"]
    least = blasts.solve("Q", minimize="Q", values={"R": 150}, at_least=15, risk=0.05)["objective"]
    assert [charges["upper"], charges["lower"]] == pytest.approx([most, least], rel=2e-3)
    # The law itself gives 83 kg, and 43 kg with 1.645 deviations of scatter.
    assert charges["median"] == pytest.approx(83, rel=0.15)
    # The 95% fractile of 90 errors has a standard error of 0.22 deviations, or 9% of the charge.
    assert most == pytest.approx(43, rel=0.2)
    drawn = (tmp_path / "chart.svg").read_text("utf-8")
    assert all(name in drawn for name in ("95% upper bound", "median", "95% lower bound"))
    # A step of this axis is 3 kg, so each limit is labelled in whole kilograms, on its safe side.
    assert {str(math.floor(most)), str(round(charges["median"])), str(math.ceil(least))} <= labels
    assert geoml(*command, "--level", 15, "--risk", 0.5).code == 2


@pytest.mark.parametrize("y", [None, "b"])
def test_a_design_line_stops_at_a_sliver_between_the_nodes_as_solve_does(study, tmp_path, y):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(0, 10, (40, 2)), columns=["a", "b"])
    sliver = {"expression": "a + 0 * b + where(abs(a - 5.02) < 0.012, 1, 0)"}
    run = study(frame.assign(y=frame.a), {"m": {"type": "formula", "params": sliver}})
    design = run.solve("a", maximize="a", values={"b": 5}, at_most=5.09, risk=0.05)
    assert design["objective"] == pytest.approx(5.008, abs=1e-3)
    run.chart("a", y, levels=[5.09], x_range=(0, 10), output=tmp_path)
    line = read(tmp_path, "boundaries.csv").query("bound == 'upper'")
    assert line.a.between(4.99, 5.008).all()


def test_a_configs_chart_has_bounds_at_its_own_risk(blasts):
    lines = read(blasts.folder, "charts/1_r_q_law/boundaries.csv")
    found = blasts.predict(lines, fractiles=[0.1, 0.9]).dropna(subset="predicted")
    columns = {"upper": "fractile_0.9", "median": "predicted", "lower": "fractile_0.1"}
    for bound, column in columns.items():
        assert (found.bound == bound).any()
        np.testing.assert_allclose(found[column][found.bound == bound], 15, rtol=2e-3)


def test_a_chart_says_which_bounds_it_lacks(blasts, tmp_path, caplog):
    blasts.chart("Q", hold={"R": 200}, levels=[15], x_range=[120, 180], output=tmp_path)
    assert {"chart.bound_above", "chart.bound_below"} <= {r.msg.code for r in caplog.records}
    blasts.chart("Q", hold={"R": 200}, levels=[15], risk=0.001, output=tmp_path)
    assert "chart.no_bounds" in {record.msg.code for record in caplog.records}
    assert set(read(tmp_path, "boundaries.csv").bound) == {"median"}


def test_a_chart_says_where_the_model_reverses(geoml, values, tmp_path):
    result = geoml(
        "chart", values.folder, "--model", "notch", "--x", "a", "--y", "b", "--output", tmp_path
    )
    (reversal,) = json.loads((tmp_path / "chart.json").read_bytes())["reversals"]
    (start, _), (end, _) = reversal["points"]
    assert (reversal["side"], reversal["trend"]) == (
        "x",
        "increasing",
    ) and 3.8 < start < 4 < end < 4.2
    assert "Against its upward trend with a" in result.err and "data.monotone" in result.err
    # Advice stands beside the figure, and never in it.
    assert "data.monotone" in json.loads((tmp_path / "chart.json").read_bytes())["caption"]
    assert "monotone" not in (tmp_path / "chart.svg").read_text("utf-8")


def test_an_axis_is_logarithmic_where_the_cases_would_crowd(study, tmp_path):
    frame = pd.DataFrame({"a": np.geomspace(0.1, 500, 40), "b": np.tile([1, 30, 60, 90], 10)})
    run = study(frame.assign(y=frame.a + frame.b), {"line": "linear"})

    def scales(**options):
        about = json.loads(
            (run.chart("a", "b", output=tmp_path, **options) / "chart.json").read_bytes()
        )
        return about["x"]["log"], about["y"]["log"]

    assert scales() == (True, False)
    assert scales(x_range=(0, 500), log_y=True) == (False, True)


def test_a_chart_is_hatched_where_no_case_is_like_its_held_values(study, tmp_path, caplog):
    frame = pd.DataFrame({"a": np.linspace(1, 10, 60)})
    frame["b"] = frame.a + np.random.default_rng(0).normal(0, 0.3, 60)
    run = study(frame.assign(y=frame.a + frame.b), {"line": "linear"})
    grid = read(run.chart("a", hold={"b": 3}, output=tmp_path), "grid.csv")[5:-5]
    cautioned = run.predict(grid[["a"]].assign(b=3)).caution != ""
    assert 0.3 < cautioned.mean() < 0.9
    assert (grid.distance == 1).tolist() == cautioned.tolist()
    assert "no cases near" in (tmp_path / "chart.svg").read_text("utf-8")
    assert "whole chart is a guess" not in caplog.text
    run.chart("a", hold={"b": 300}, output=tmp_path / "far")
    assert "whole chart is a guess" in caplog.text


def test_a_chart_agrees_with_predict_through_derived_features(
    run_study, predict_rows, geoml, tmp_path
):
    data = {"derive": {"sd": "distance / sqrt(charge)"}, "features": ["sd", "charge"]}
    run = run_study(vibration(80, 0), LINEAR, data, charts=[{"x": "distance", "y": "charge"}])
    grid = read(run, "charts/1_distance_charge_m/grid.csv")[::97]
    found = predict_rows(run, grid[["distance", "charge"]], "--extrapolate")
    np.testing.assert_allclose(grid.predicted, found.predicted, rtol=1e-5)
    assert grid.predicted.min() > 0
    command = ["chart", run, "--x", "sd", "--y", "charge", "--output", tmp_path / "chart"]
    assert geoml(*command).code == 0
    refused = geoml(*command, "--hold", "distance=100")
    assert (refused.code, "sd follows from distance, charge" in refused.err) == (2, True)
