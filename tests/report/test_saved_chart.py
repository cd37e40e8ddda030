import json
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from geoml_cli.report.build import report_figure
from geoml_cli.report.figures.chart import _mark_crossings
from geoml_cli.report.results import RunResults
from geoml_cli.report.saved_chart import _remarks_on_bounds
from geoml_cli.runs.migrate import open_folder
from tests.support import contents, graded, measured, read

GRADES = ["low", "mid", "high"]
# The grade is `mid` from a = 3, and `high` from a = 30.
BANDS = {"bands": {"type": "criterion", "params": {"feature": "a", "bounds": [3, 30]}}}
PLANE = {"plane": {"type": "formula", "params": {"expression": "a + b + c"}}}


@pytest.fixture
def frame():
    a = np.geomspace(1, 100, 31)
    # Columns that rose in step would be functions of one another, which no chart may set apart.
    order = np.arange(31)
    order[1:-1] = np.random.default_rng(0).permutation(order[1:-1])
    c = np.random.default_rng(1).permutation(a) ** 2
    return pd.DataFrame({"a": a, "b": order - 1.0, "c": c, "y": a + 0.5})


@pytest.fixture
def grades(frame):
    return frame.assign(y=[GRADES[at] for at in np.digitize(frame.a, [3, 30])])


def about(folder):
    return json.loads((folder / "chart.json").read_bytes())


def test_boundaries_lie_on_known_bounds_and_are_saved_without_a_report(run_study, grades):
    chart = {"x": "a", "y": "b", "log_x": True}
    run = run_study(grades, BANDS, data={"classes": GRADES}, charts=[chart])
    lines = read(run, "charts/1_a_b_bands/boundaries.csv")
    assert list(lines) == ["zone", "line", "a", "b"]
    assert set(lines.zone) == {"mid", "high"}
    np.testing.assert_allclose(lines.a, lines.zone.map({"mid": 3, "high": 30}), rtol=3e-4)
    assert not (run / "figures").exists()


def test_the_default_held_value_is_the_median_of_training_rows_only(run_study, frame):
    split, chart = {"method": "last", "test_size": 10}, {"x": "a", "y": "b"}
    folder = run_study(frame, PLANE, split=split, charts=[chart]) / "charts/1_a_b_plane"
    (held,), grid = about(folder)["held"], read(folder, "grid.csv")
    assert (held["value"], held["source"]) == (pytest.approx(frame.c[:21].median()), "median")
    np.testing.assert_allclose(grid.predicted, grid.a + grid.b + held["value"], rtol=1e-7)
    # The last rows were only tested, so they lend the chart no support.
    two = frame.drop(columns="c")
    run = run_study(two, {"plane": {"type": "linear"}}, split=split, charts=[chart])
    corners = read(run, "charts/1_a_b_plane/grid.csv").distance.iloc[[0, -1]].tolist()
    assert corners[0] < 0.1 < corners[1]


def test_chart_draws_from_a_run_and_leaves_it_alone(geoml, run_study, frame, tmp_path):
    run, output = run_study(frame, PLANE), tmp_path / "chart"
    before = contents(run)
    command = ["chart", run, "--x", "a", "--y", "b", "--output", output]
    assert geoml(*command, "--format", "pdf").code == 0
    pdf = (output / "chart.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"CreationDate" not in pdf and b"atplotlib" not in pdf
    assert geoml(*command, "--hold", "c=-7", "--x-range", 0, 50).code == 0
    lines = read(output, "boundaries.csv")
    np.testing.assert_allclose(lines.a + lines.b - 7, lines.level, atol=1e-6)
    assert lines.a.max() == 50
    assert "c = -7 (OUTSIDE the training rows)" in (output / "chart.svg").read_text("utf-8")
    assert not (output / "chart.pdf").exists()
    assert contents(run) == before


def test_the_line_of_the_usual_risk_needs_probabilities(geoml, run_study, tmp_path):
    run = run_study(
        graded(classes=GRADES),
        {"svm": {"type": "svm"}, "line": {"type": "linear"}},
        {"classes": GRADES},
    )
    drawn = {}
    for model in ("svm", "line"):
        geoml("chart", run, "--x", "a", "--y", "b", "--model", model, "--output", tmp_path / model)
        drawn[model] = "P(high) = 0.1" in (tmp_path / model / "chart.svg").read_text("utf-8")
    assert drawn == {"svm": False, "line": True}


def test_a_font_is_sought_for_an_axis_that_is_no_feature(geoml, run_study, frame, monkeypatch):
    monkeypatch.setattr("geoml_cli.report.fonts._installed", list)
    data = {"features": ["r", "b"], "derive": {"r": "埋深 / 2"}}
    run = run_study(frame.rename(columns={"a": "埋深"}), {"m": {"type": "linear"}}, data)
    result = geoml("chart", run, "--x", "埋深", "--y", "b", "--output", run.parent / "chart")
    assert "no installed font has 埋 深" in result.err


def test_a_category_is_held_by_name_or_at_the_commonest(run_study, frame):
    rock = np.where(np.arange(31) % 4, "shale", "granite")
    frame = frame.assign(c=rock, y=np.where(rock == "shale", 1.5, 9.5))
    charts = [{"x": "a", "y": "b"}, {"x": "a", "y": "b", "hold": {"c": "Granite"}}]
    models = {"knn": {"type": "knn", "params": {"n_neighbors": 1}}}
    run = run_study(frame, models, {"categorical": ["c"]}, charts=charts)
    found = [
        (about(folder)["held"][0]["value"], set(read(folder, "grid.csv").predicted))
        for folder in sorted((run / "charts").iterdir())
    ]
    assert found == [("shale", {1.5}), ("granite", {9.5})]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"x": "aa"}, "charts.0.x: aa is not a numeric feature. Did you mean 'a'?"),
        ({"x": "b"}, "charts.0.y: b is on both axes"),
        ({"log_y": True}, "charts.0.log_y: b goes down to -1"),
        ({"model": "plain"}, "charts.0.model: no model is named plain"),
        ({"model": "plane", "every_model": True}, "either model or every_model"),
        ({"hold": {"a": 1}}, "charts.0.hold.a: not one of the other features"),
        ({"hold": {"c": "deep"}}, "charts.0.hold.c: found deep; expected a number"),
        ({"x_range": [5, 1]}, "charts.0.x_range: found 5 and 1"),
        ({"x_range": [0, 9], "log_x": True}, "both above 0"),
        ({"logx": True}, "charts.0.logx: unknown key. Did you mean 'log_x'?"),
    ],
)
def test_a_bad_chart_is_refused_before_training(geoml, write_config, frame, keys, message):
    config = write_config(frame, PLANE, charts=[{"x": "a", "y": "b"} | keys])
    result = geoml("run", config, "--out", config.parent / "runs")
    assert (result.code, message in result.err) == (2, True), result.err
    assert not (config.parent / "runs").exists()


def test_chart_refuses_bad_options_and_other_peoples_files(geoml, run_study, frame, tmp_path):
    run = run_study(frame, PLANE)
    (tmp_path / "grid.csv").write_text("mine", encoding="utf-8")
    for options, message in [
        (["--log-y"], "--log-y: b goes down to -1"),
        (["--hold", "c=nan"], "--hold c: found nan; expected a number"),
        (["--hold", "c"], "must be NAME=VALUE"),
        (["--x-range", 0, "inf"], "--x-range: expected two finite numbers"),
        (["--output", run / "mine"], "inside the run"),
        (["--output", tmp_path], "would overwrite"),
    ]:
        result = geoml("chart", run, "--x", "a", "--y", "b", *options)
        assert (result.code, message in result.err) == (2, True), result.err
    assert (tmp_path / "grid.csv").read_text(encoding="utf-8") == "mine"


def test_a_limit_beyond_a_dip_is_rounded_towards_safety():
    # The bound is below 5 until x = 8.28, but only by a dip until x = 2.22.
    x, lines = np.linspace(0, 10, 51), [np.array([[2.22]]), np.array([[8.28]])]
    bounds, chosen = {"upper": x - 3.28}, {5: {"upper": lines}}
    chart, panel = Mock(x=x, bounds=bounds, surface=[x], chosen=chosen), Mock()
    _mark_crossings(Mock(classes=()), chart, 5, "upper", panel)
    assert [call.args[0] for call in panel.axes.annotate.call_args_list] == ["2.3", "8.2"]


@pytest.mark.parametrize(
    ("level", "code"),
    [(2, "chart.bound_above"), (6, "chart.only_in_dips"), (9, "chart.bound_below")],
)
def test_a_bound_without_a_line_is_said_to_lie_where_it_does(run_study, frame, level, code):
    results = RunResults(open_folder(run_study(frame, PLANE)))
    chosen, bounds = {level: {"median": [np.array([[1.0]])]}}, {"upper": np.array([8, 4, 8])}
    chart = Mock(about={"model": "plane"}, risk=0.05, chosen=chosen, bounds=bounds)
    assert next(_remarks_on_bounds(results, chart)).code == code


def test_hatching_lies_under_crowded_cases(run_study):
    cases = measured(1_100)
    chart = {"x": "a", "y": "b", "x_range": [-1_500, 500]}
    run = run_study(cases, {"m": {"type": "linear"}}, charts=[chart])
    axes = report_figure(open_folder(run), "chart_1_a_b_m").axes[0]
    (hatch,) = [patch for patch in axes.patches if patch.get_hatch()]
    (dots,) = [each for each in axes.collections if len(each.get_offsets()) == len(cases)]
    assert hatch.get_zorder() < dots.get_zorder()
