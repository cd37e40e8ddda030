"""The table of what more testing buys, in new runs and in stored ones."""

import numpy as np
import pytest

from geoml_cli.report.page import _gains_caption
from geoml_cli.report.results import RunResults
from geoml_cli.report.tables import all_tables
from geoml_cli.runs.migrate import open_folder
from tests.support import ROOT, measured, metrics

GAINS = [
    {"local_cases": 0, "sites": 8, "coverage": 0.912, "width": 1234.5},
    {"local_cases": 5, "sites": 8, "coverage": 0.888, "width": 308.6},
]


def at_sites():
    frame, sites = measured(48, 0, noise=0.2), np.arange(48) % 8
    return frame.assign(site=sites, y=frame.y + 2 * np.sin(sites))


def test_a_run_stores_what_its_report_would_measure(run_study):
    split = {"method": "kfold", "folds": 4, "repeats": 1}
    folder = run_study(at_sites(), {"m": {"type": "linear"}}, {"group": "site"}, split=split)
    stored = metrics(folder)["gains_from_testing"]
    assert [gain["local_cases"] for gain in stored] == [0, 3, 5]
    assert stored[-1]["width"] < stored[0]["width"] / 2
    run = open_folder(folder)
    del run.metrics["gains_from_testing"]
    for again, gain in zip(RunResults(run).gains, stored, strict=True):
        assert again == pytest.approx(gain)


def test_a_released_run_gets_the_table_if_it_has_values():
    values, grades = (
        open_folder(ROOT / f"tests/stored_runs/format_2_{kind}") for kind in ("values", "grades")
    )
    assert [gain["local_cases"] for gain in RunResults(values).gains][:2] == [0, 3]
    assert RunResults(grades).gains == []


def test_the_table_and_its_sentence_compare_with_no_local_cases():
    results = RunResults(open_folder(ROOT / "tests/stored_runs/format_2_values"))
    results.gains = GAINS
    assert all_tables(results)["gains_from_testing"].rows == [
        ["0", "91%", "1230", "100%"],
        ["5", "89%", "309", "25%"],
    ]
    assert _gains_caption(results).arguments["finding"].code == "report.testing_narrows"
    results.gains = [GAINS[0], GAINS[1] | {"width": 1300}]
    assert _gains_caption(results).arguments["finding"].code == "report.testing_does_not_narrow"
