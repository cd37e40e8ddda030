from unittest import mock

import numpy as np
import openpyxl
import pandas as pd
import pytest

from geoml_cli.queries.export.design_sheet import HEADER_ROW
from tests.queries.test_note import synthetic_blasts

CHARGE = {"vary": "Q", "maximize": "Q", "values": {"R": 250}, "at_most": 10, "risk": 0.05}
DISTANCE = {"vary": "R", "minimize": "R", "values": {"Q": 80}, "at_most": 6}
GRADE = {"vary": "Q", "maximize": "Q", "values": {"R": 250}, "risk": 0.2}
# Too near, among the cases, where the cases end before the limit does, and outside their range.
TYPED = {"R": [102, 170, 250, 330, 480, 560], "Q": [5, 20, 80, 150, 190, 260]}


@pytest.fixture(scope="module")
def exported(recalculate, study, tmp_path_factory):
    """Each workbook's run, local cases and designs, and its values as LibreOffice computes them."""
    folder, frame = tmp_path_factory.mktemp("designs"), synthetic_blasts(200)
    # Large charges were fired only near by, so the cases hold some designs back.
    frame = frame[frame.Q < 330 - frame.R / 2]
    derived = {"derive": {"scaled": "R / sqrt(Q)"}, "features": ["scaled"]}
    grades = frame.assign(y=np.where((frame.y > 8) ^ (frame.index % 25 == 0), "bad", "good"))
    studies = {
        "plain": (frame, {}, None, [CHARGE, DISTANCE]),
        "derived": (frame, derived, synthetic_blasts(5, seed=1, factor=0.7), [CHARGE]),
        "grades": (grades, {"classes": ["good", "bad"]}, None, [GRADE]),
    }
    runs = {}
    for name, (table, data, local, designs) in studies.items():
        saved = {f"d{at}": design for at, design in enumerate(designs)}
        runs[name] = study(table, {"equation": "equation"}, data, designs=saved), local, designs
        # Empty rows are slow to recalculate, so only one is left under the typed cases.
        with (
            mock.patch("geoml_cli.queries.export.workbook.ROWS", 2),
            mock.patch("geoml_cli.queries.export.design_sheet.CASES", len(TYPED["R"]) + 2),
        ):
            path = runs[name][0].export(folder / f"{name}.xlsx", local=local)
        book = openpyxl.load_workbook(path)
        for number, design in enumerate(designs, 1):
            for row, value in enumerate(TYPED[next(iter(design["values"]))], HEADER_ROW + 3):
                book[f"design {number}"].cell(row, 1, value)
        book.save(folder / f"{name}.xlsx")
    recalculate(folder)
    return {folder / "out" / f"{name}.xlsx": run for name, run in runs.items()}


def test_the_workbooks_limit_is_that_of_solve(exported):
    causes = set()
    for path, (run, local, designs) in exported.items():
        for number, design in enumerate(designs, 1):
            sheet = pd.read_excel(path, f"design {number}", header=HEADER_ROW, engine="calamine")
            ((name, saved),) = design["values"].items()
            assert sheet[name].dropna().tolist() == [saved, *TYPED[name]]
            typed = sheet.dropna(subset=name)
            found = run.solve(**design | {"values": {}}, table=typed[[name]], local=local)
            limits = np.array([each["objective"] for each in found], float)
            rounded, exact, remarks = (typed.iloc[:, at].to_numpy() for at in (1, 2, 3))
            np.testing.assert_allclose(exact.astype(float), limits, rtol=1e-3, err_msg=path.name)
            for each, safe, limit, remark in zip(found, rounded, exact, remarks, strict=True):
                causes.add(cause := each["bounded_by"][0] if each["found"] else "none")
                assert ("sets this limit" in remark) == (cause == "requirement")
                if each["found"]:
                    margin = (limit - safe) / limit * (1 if "maximize" in design else -1)
                    assert -1e-9 < margin < 0.01
            assert sheet[len(typed) :].isna().all(axis=None)
        assert "every past case" in pd.read_excel(path, "about", engine="calamine").to_csv()
    assert causes == {"requirement", "cases", "none"}


def test_a_workbook_says_why_a_design_has_no_sheet(study, tmp_path, caplog):
    designs = {
        "both": CHARGE | {"vary": ["Q", "R"], "values": {}},
        "uncertain": CHARGE | {"spread": {"R": 5}, "draws": 100},
        "turns": CHARGE | {"maximize": "-(Q - 50)^2"},
    }
    run = study(synthetic_blasts(40), {"equation": "equation"}, designs=designs)
    path = run.export(tmp_path / "book.xlsx")
    said = [r.msg for r in caplog.records if getattr(r.msg, "code", "") == "export.no_design_sheet"]
    reasons = [message.arguments["reason"].code for message in said]
    assert reasons == [f"export.design_{why}" for why in ("varies_several", "uncertain", "turns")]
    assert openpyxl.load_workbook(path).sheetnames == ["cases", "constants", "about"]


def test_a_design_sheet_gives_the_limit_of_the_runs_own_model_too(study, tmp_path):
    models = {"equation": "equation", "linear": "linear"}
    run = study(synthetic_blasts(60), models, designs={"d": CHARGE | {"model": "equation"}})
    own, lines = run.metrics["designs"]["d"]["objective"], {}
    for name in models:
        with (
            mock.patch("geoml_cli.queries.export.workbook.ROWS", 2),
            mock.patch("geoml_cli.queries.export.design_sheet.CASES", 1),
        ):
            book = openpyxl.load_workbook(run.export(tmp_path / f"{name}.xlsx", name))
        lines[name] = book["design 1"]["A3"].value
    assert lines["equation"] is None and "another model, equation" in lines["linear"]
    assert 0.95 * own < float(lines["linear"].split("Q = ")[1].rstrip(".")) <= own
