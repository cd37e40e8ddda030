from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from geoml_cli.config.output_schema import Report
from geoml_cli.report.contours import round_levels
from geoml_cli.report.figures import features, profile, regression
from geoml_cli.report.figures.classification import mean_curve, reliability
from geoml_cli.report.figures.features import bin_edges
from geoml_cli.report.figures.tuning import TuningHistory
from geoml_cli.report.labels import Labels
from geoml_cli.report.render import render
from geoml_cli.report.results import RunResults
from geoml_cli.report.tables import all_tables
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.text import number
from tests.report.support import texts
from tests.support import measured, metrics

LINEAR = {"m": {"type": "linear"}}


def shown(gallery, tmp_path):
    render([(tmp_path / "figure", gallery.plots)], "", False, Report())
    return texts(tmp_path / "figure.svg")


def test_reliability_bins():
    bins = reliability(np.array([0, 0.1, 0.9, 1, 0.8]), np.array([0, 1, 1, 1, 0], dtype=bool))
    np.testing.assert_allclose(bins, [[0.05, 0.9], [0.5, 2 / 3], [2, 3]])


def test_a_mean_roc_curve_has_the_mean_area():
    perfect, chance = np.array([[0, 0, 1], [0, 1, 1]]), np.array([[0, 1], [0, 1]])
    false, true = mean_curve([perfect, chance])
    assert np.trapezoid(true, false) == pytest.approx(0.75)


def test_whole_numbers_fill_bins_evenly_and_a_constant_gets_one():
    assert np.histogram(np.arange(30), bin_edges(np.arange(30.0)))[0].tolist() == [5] * 6
    assert np.histogram([1e20] * 3, bin_edges(np.full(3, 1e20)))[0].tolist() == [0, 0, 3, 0, 0]


def test_a_chainage_has_three_digits_of_metres():
    places = [12050.5, 12000, 12100, 999.9999999]
    assert list(map(profile.chainage, places)) == ["12+050.5", "12+000", "12+100", "1+000"]


def test_levels_are_round_and_inside():
    assert round_levels(np.array([0.1, 0.62])) == [0.2, 0.3, 0.4, 0.5, 0.6]
    assert round_levels(np.array([4.8, 5.2])) == [4.9, 5.0, 5.1]
    assert round_levels(np.array([3.0, 3.0])) == []


def test_figures_show_the_correlations_and_the_reported_scores(run_study, tmp_path):
    frame, models = measured(40), LINEAR | {"guess": {"type": "baseline"}}
    run = run_study(frame, models, {"units": {"y": "m3"}})
    results = RunResults(RunFolder(run))
    numbers = [t for t in shown(features.correlation_gallery(results), tmp_path) if "." in t]
    expected = np.corrcoef(frame.to_numpy().T)[np.tril_indices(4, -1)]
    assert [float(t.replace("−", "-")) for t in numbers] == pytest.approx(expected, abs=0.005)
    sheet = shown(regression.parity(results, "test"), tmp_path)
    for letter, (name, model) in zip("ab", metrics(run)["models"].items(), strict=True):
        r2 = number(model["test"]["r2"]).replace("-", "−")
        scores = f"R² = {r2}", f"RMSE = {model['test']['rmse']:.3f} m³"
        assert {f"({letter}) {name}, test rows", *scores, "±10%", "±20%"} <= set(sheet)
    assert all_tables(results)["results"].header == [
        *("model", "RMSE (m³)", "MAE (m³)", "R²", "train RMSE (m³)")
    ]
    for frame in results.test_predictions.values():
        frame["actual"] -= 10
    assert "±10%" not in shown(regression.parity(results, "test"), tmp_path)


@pytest.mark.parametrize("slope", [0.8, -0.8])
def test_the_taylor_diagram_holds_sd_correlation_and_centred_rmse(slope):
    actual, noise = np.random.default_rng(0).normal(size=(2, 50))
    predicted = 5 + slope * actual + noise
    across, up = regression.position(actual, predicted)
    assert np.hypot(across, up) == pytest.approx(predicted.std())
    assert across / predicted.std() == pytest.approx(np.corrcoef(actual, predicted)[0, 1])
    assert np.hypot(across - actual.std(), up) == pytest.approx((predicted - actual).std())
    assert regression.position(actual, np.full(50, 3.0)) == (0, 0)


def test_convergence_counts_every_evaluation_of_the_final_search():
    scores = [np.nan, 5, 6, np.nan, 4, 4, 7, np.nan]
    trials = pd.DataFrame({"repeat": [0] * 8 + [1], "score": [*scores, 1], "chosen": 0})
    results = SimpleNamespace(
        models={"m": {"tuning": {"metric": "rmse", "class": None}}},
        labels=Labels({}),
        metric_label=lambda *_: "",
        frame=lambda *_: trials,
    )
    history = TuningHistory(results, "m", SimpleNamespace(method="pso"))
    assert history.best_so_far().to_dict() == {2: 5, 5: 4, 8: 4}
