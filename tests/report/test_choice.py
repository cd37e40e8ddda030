"""Which figures a report draws, by default and on request."""

import numpy as np

from geoml_cli.config.output_schema import Report
from geoml_cli.report import build
from geoml_cli.report.choice import chosen, kinds
from geoml_cli.report.results import RunResults
from geoml_cli.runs.migrate import open_folder
from tests.support import graded, measured

MODELS = {"guess": {"type": "baseline"}, "m": {"type": "linear"}}


def drawn(run, figures=None):
    results = RunResults(open_folder(run), Report(figures=figures))
    return chosen(results, build._galleries(results))


def panels(parts):
    return {plot.name for part in parts.values() for gallery in part for plot in gallery.plots}


def test_three_test_rows_get_no_taylor_diagram_unless_it_is_asked_for(run_study):
    run = run_study(measured(30), MODELS, split={"method": "last", "test_size": 3})
    usual = {"summary", "predicted", "rows", "relative_errors", "scatter"}
    assert set(kinds(drawn(run))) == usual
    assert set(kinds(drawn(run, ["usual", "taylor"]))) == usual | {"taylor"}
    assert "predicted guess" in panels(drawn(run, ["all"])) - panels(drawn(run))
    assert "predicted_test" not in kinds(drawn(run, ["all"]))


def test_a_criterion_gets_a_matrix_but_no_roc_curve_and_a_baseline_neither(run_study):
    grades = ["safe", "burst"]
    rule = {"type": "criterion", "params": {"feature": "a", "bounds": [0.5]}}
    run = run_study(graded(80, classes=grades), MODELS | {"rule": rule}, {"classes": grades})
    matrices = {name for name in panels(drawn(run)) if name.startswith("confusion")}
    assert matrices == {"confusion test m", "confusion test rule"}
    for figures, models in ((None, ["m"]), (["roc_test"], ["guess", "m", "rule"])):
        figure = build.report_figure(open_folder(run), "roc_test", {"figures": figures})
        (legend,) = figure.subfigs[0].legends
        assert [text.get_text().split(",")[0] for text in legend.texts] == models


def test_sites_are_drawn_with_the_worst_first(run_study):
    frame, sites = measured(40, noise=0.1), np.array(list("pqrs") * 10)
    frame = frame.assign(site=sites, y=frame.y + 9 * (sites == "r"))
    run = open_folder(run_study(frame, MODELS, {"group": "site"}, split={"method": "loo"}))
    (axes,) = build.report_figure(run, "sites").axes
    assert axes.get_yticklabels()[0].get_text() == "r (n = 10)"
    stored = [site["rmse"] for site in run.metrics["models"]["m"]["per_site"].values()]
    assert list(axes.lines[0].get_xdata()) == sorted(stored, reverse=True)


def test_folds_of_one_class_get_no_roc_curve_and_crowded_values_a_log_axis(run_study):
    # Each site is a fold, and only the last of the four has both classes.
    frame = graded(40, classes=["0", "1"]).assign(site=np.repeat(list("pqrs"), 10))
    frame = frame.assign(y=list("0" * 10 + "1" * 10 + "0" * 15 + "1" * 5))
    frame = frame.assign(b=np.random.default_rng(0).permutation(np.geomspace(0.01, 100, 40)))
    split = {"method": "kfold", "folds": 4, "repeats": 1}
    run = run_study(frame, MODELS, {"classes": ["0", "1"], "group": "site"}, split=split)
    assert RunResults(open_folder(run)).folds_without_auc == (3, 4)
    assert "roc_test" not in kinds(drawn(run))
    boxes = build.report_figure(open_folder(run), "box").axes
    assert [axes.get_ylabel() for axes in boxes if axes.get_yscale() == "log"] == ["b"]


def test_crowded_values_get_a_log_axis_where_their_effect_is_drawn(run_study):
    frame = graded(40).assign(b=np.random.default_rng(0).permutation(np.geomspace(0.01, 100, 40)))
    run = open_folder(run_study(frame, {"m": {"type": "linear"}}, explain=["m"]))
    for name in ("shap_dependence_m_n", "partial_dependence_m_n"):
        panels = build.report_figure(run, name).axes
        assert [axes.get_xlabel() for axes in panels if axes.get_xscale() == "log"] == ["b"]
