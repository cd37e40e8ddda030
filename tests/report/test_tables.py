import statistics

import numpy as np
import pandas as pd

from geoml_cli.config.output_schema import Report
from geoml_cli.report.results import RunResults
from geoml_cli.report.tables import all_tables, rounded_for_page
from geoml_cli.runs.folder import RunFolder
from tests.support import measured

LINEAR = {"m": {"type": "linear"}}


def test_statistics_cover_the_target_and_each_class(run_study):
    frame = pd.DataFrame({"a": [1, 2, 3, 4, 5, np.nan, 7, 20], "b": 5, "y": [*"LLLLHHHH"]})
    data = {"classes": ["L", "H"], "units": {"a": "kg/m3"}}
    run = run_study(frame, LINEAR, data, preprocess={"impute": "mean"})
    tables = all_tables(RunResults(RunFolder(run)))
    assert tables["features"].rows == [
        ["a (kg/m³)", "7", "6.000", "6.481", "1", "4", "20", "1"],
        ["b", "8", "5.000", "0.000", "5", "5", "5", "0"],
        ["y", "8", "", "", "", "2 categories", "", "0"],
    ]
    assert tables["features_by_class"].rows[:2] == [
        ["rows", "4", "4"],
        ["a (kg/m³)", "2.500 ± 1.291", "10.67 ± 8.14"],
    ]
    r = statistics.correlation([1, 2, 3, 4, 5, 7, 20], [0, 0, 0, 0, 1, 1, 1])
    assert tables["correlation"].rows[0] == ["a", "1.00", "n/a", f"{r:.2f}"]


def test_a_unit_in_a_header_is_not_repeated(run_study):
    frame = measured(20).rename(columns={"a": "density (kg/m3)", "b": "密度（kg*m3）"})
    units = {"density (kg/m3)": "kg/m3", "密度（kg*m3）": "kg*m3", "c": "m2"}
    results = RunResults(RunFolder(run_study(frame, LINEAR, {"units": units})))
    assert list(map(results.label, units)) == ["density (kg/m³)", "密度 (kg*m³)", "c (m²)"]
    assert results.label("density (kg/m3)", "error") == "error (kg/m³)"


def test_the_page_rounds_scores_to_their_intervals_and_the_files_do_not(run_study):
    run = RunFolder(run_study(measured(20), LINEAR))
    model = run.metrics["models"]["m"]
    model["test"]["rmse"], model["intervals"]["rmse"] = 18.748, [14.531, 24.188]
    results = RunResults(run)
    assert rounded_for_page(results)["results"].rows[0][1] == "19 [15, 24]"
    assert all_tables(results)["results"].rows[0][1] == "18.748 [14.531, 24.188]"
    assert rounded_for_page(RunResults(run, Report(digits=4))) == {}
