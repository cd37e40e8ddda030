import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from geoml_cli import InputError
from geoml_cli.queries.stored_model import StoredModel
from tests.support import read

GRADES = {"classes": ["stable", "unstable"]}


def stopes(rows=300):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"span": random.uniform(2, 20, rows), "q": random.uniform(1, 30, rows)})
    failed = random.random(rows) < expit(4 * np.log(frame.span) - 1.5 * np.log(frame.q) - 5)
    return frame.assign(y=np.where(failed, "unstable", "stable"))


@pytest.fixture(scope="module")
def stope(study):
    return study(stopes(), {"index": "equation", "svm": "svm"}, GRADES)


@pytest.fixture(scope="module")
def blast(study):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"charge": random.uniform(10, 200, 150), "far": random.uniform(50, 400, 150)}
    )
    frame["y"] = 900 * (frame.far / frame.charge**0.5) ** -1.5 * random.lognormal(0, 0.2, 150)
    data = {
        "features": ["sd"],
        "derive": {"sd": "far / sqrt(charge)"},
        "limits": {"charge": [0, 200]},
    }
    return study(frame, {"law": "equation"}, data)


def test_the_design_is_the_end_of_a_dense_scan(geoml, stope):
    command = ["solve", stope.folder, "--model", "index", "--vary", "span", "--maximize", "span"]
    answer = json.loads(geoml(*command, "--value", "q=12", "--risk", 0.2, "--json").out)
    scan = pd.DataFrame({"span": np.arange(2.5, 19, 0.001), "q": 12})
    span = scan.span[stope.predict(scan, "index").score_unstable <= 0.2].max()
    assert answer["inputs"] == {"span": pytest.approx(span, abs=0.002), "q": 12}
    assert answer["objective"] == answer["inputs"]["span"] and answer["bounded_by"] == [
        "requirement"
    ]
    assert 0.199 < answer["prediction"]["risk"] <= 0.2
    assert span - 2 < answer["resampled"]["low"] < span < answer["resampled"]["high"] < span + 2
    nearest = answer["nearest"][0]
    assert stopes().iloc[nearest["source"]["row"] - 1].span == nearest["values"]["span"]
    told = geoml(*command, "--value", "q=12").out
    assert "The requirement bounds it" in told and "data row" not in told


def test_a_value_is_bounded_at_the_end_of_its_interval_through_derive(blast):
    asked = {"maximize": "charge", "at_most": 12, "confidence": 0.8}
    answer = blast.solve("charge", values={"far": 200}, **asked)
    assert blast.predict(answer["inputs"], confidence=0.8).upper[0] == pytest.approx(12, rel=1e-3)
    unsure = blast.solve("charge", values={"far": "200+-30"}, **asked)
    assert unsure["objective"] < 0.9 * answer["objective"]
    assert unsure["prediction"]["upper"] == pytest.approx(12, rel=5e-3)
    closest = blast.solve("far", values={"charge": 100}, minimize="far", at_most=12, confidence=0.8)
    assert closest["objective"] / 10 == pytest.approx(200 / answer["objective"] ** 0.5, rel=1e-3)


def test_two_inputs_reach_the_best_of_a_dense_grid(stope):
    answer = stope.solve({"span": None, "q": (2, 25)}, maximize="span - 0.3 * q", model="index")
    span, q = (a.ravel() for a in np.meshgrid(np.linspace(2.5, 15, 400), np.linspace(2, 25, 400)))
    chance = stope.estimator("index").predict_proba(pd.DataFrame({"span": span, "q": q}))[:, 1]
    assert answer["objective"] == pytest.approx((span - 0.3 * q)[chance <= 0.1].max(), abs=0.01)
    assert answer["prediction"]["risk"] <= 0.1


def test_it_stays_within_the_range_the_limits_and_the_cases(study, stope):
    asked = {"maximize": "span", "risk": 0.999, "values": {"q": 15}, "model": "index"}
    assert stope.solve({"span": (3, 9)}, **asked)["bounded_by"] == ["range"]
    peak = stope.solve("span", **asked | {"maximize": "-(span - 4)^2", "risk": 0.5})
    assert peak["bounded_by"] == ["objective"]
    assert peak["inputs"]["span"] == pytest.approx(4, abs=0.01)
    wide = stope.solve({"span": (3, 90)}, **asked)
    assert wide["bounded_by"] == ["cases"] and wide["objective"] <= stopes().span.max()
    # The cases lie along a diagonal, and the model would allow any corner.
    along = stopes(120).assign(q=lambda frame: frame.span + np.sin(frame.index))
    run = study(along, {"index": "equation"}, GRADES)
    answer = run.solve("span", **asked | {"values": {"q": 8}})
    assert answer["bounded_by"] == ["cases"] and answer["objective"] < 11
    assert (
        "outside the training range in q"
        in run.solve("span", **asked | {"values": {"q": 25}})["reason"]
    )
    data = {"features": ["span", "q", "area"], "derive": {"area": "span * q"}}
    run = study(stopes(), {"index": "equation"}, GRADES | data | {"limits": {"area": [0, 600]}})
    # A limit that the cases keep to seldom binds, so the fitted model is given a tighter one.
    run._model("index").data.limits["area"] = (0, 150)
    answer = run.solve("span", **asked | {"maximize": "area"})
    assert answer["inputs"]["span"] == pytest.approx(10, abs=0.01)
    assert answer["bounded_by"] == ["limits"]


def test_without_a_design_it_exits_1_and_says_why(geoml, stope):
    command = ["solve", stope.folder, "--model", "index", "--vary", "span", "--value", "q=12"]
    result = geoml(*command, "--maximize", "span", "--risk", 1e-9, "--json")
    assert result.code == 1 and json.loads(result.out)["found"] is False
    assert "comes closest" in result.out
    assert "cautious end" in geoml(*command, "--minimize", "span").out


def test_the_chance_of_the_next_grade_is_told_unless_a_grade_was_chosen(geoml, study):
    frame = stopes()
    frame.loc[(frame.y == "unstable") & (frame.span > 14), "y"] = "caved"
    run = study(frame, {"index": "equation"}, {"classes": ["stable", "unstable", "caved"]})
    asked = ["solve", run.folder, "--vary", "span", "--maximize", "span", "--value", "q=10"]
    chance = 1 - run.solve("span", values={"q": 10}, maximize="span")["prediction"]["chance_stable"]
    assert f"unstable or worse is {chance:.0%}" in geoml(*asked).out
    assert "or worse" not in geoml(*asked, "--grade", "caved").out


def test_a_table_gets_a_design_for_each_row(geoml, stope, tmp_path):
    table = pd.DataFrame({"stope": ["a", "b", "c"], "q": [5, 20, 300]})
    table.to_csv(tmp_path / "new.csv", index=False)
    options = ["--model", "index", "--vary", "span", "--maximize", "span"]
    result = geoml("solve", stope.folder, tmp_path / "new.csv", *options)
    found = pd.read_csv(io.StringIO(result.out))
    alone = stope.solve("span", values={"q": 20}, maximize="span", model="index")
    assert result.code == 1 and found.span[1] == alone["objective"] and np.isnan(found.span[2])
    assert stope.solve("span", table=table, maximize="span", model="index")[1] == alone


def test_rows_share_the_calls_to_the_model_and_keep_their_own_answers(blast, monkeypatch):
    distances, asked = [60, 5000, *np.linspace(150, 390, 58)], {"maximize": "charge", "at_most": 9}
    alone = [blast.solve("charge", values={"far": far}, **asked) for far in distances[:4]]
    assert [answer["found"] for answer in alone] == [False, False, True, True]
    calls, predict = [], StoredModel.predict
    monkeypatch.setattr(StoredModel, "predict", lambda *given: calls.append(1) or predict(*given))
    last = blast.solve("charge", values={"far": distances[-1]}, **asked)
    for_one_row = len(calls)
    together = blast.solve("charge", table=pd.DataFrame({"far": distances}), **asked)
    # The table is solved in two batches, the first of which has two pieces.
    assert len(calls) - for_one_row <= 2 * for_one_row + 1 < 20
    for found, expected in zip([*together[:4], together[-1]], [*alone, last], strict=True):
        for key in ("reason", "inputs", "prediction", "resampled"):
            assert found.get(key) == pytest.approx(expected.get(key))
        assert found.get("nearest") == expected.get("nearest")


@pytest.mark.parametrize("gaps", [0, 5])
def test_a_blank_input_never_yields_a_design(study, gaps):
    frame = stopes(80).assign(q=lambda frame: frame.q.mask(frame.index < gaps))
    run = study(frame, {"index": "equation"}, GRADES, preprocess={"impute": "median"})
    table = pd.DataFrame({"name": ["a", "b"], "q": [12, np.nan]})
    measured, blank = run.solve("span", table=table, maximize="span")
    assert measured["found"] and not blank["found"]
    assert blank["reason"].code == "solve.unsound_inputs"


def test_an_index_follows_the_varied_part(study):
    frame = stopes().assign(load=lambda frame: (frame.span / frame.q).round(3))
    run = study(frame, {"index": "linear"}, GRADES)
    answer = run.solve("span", values={"q": 12, "load": 0.2}, maximize="span")
    assert answer == run.solve("span", values={"q": 12}, maximize="span")
    assert answer["objective"] == pytest.approx(5.1, rel=0.3)


def test_draws_times_grid_points_are_limited(stope):
    with pytest.raises(InputError) as refusal:
        stope.solve("span", values={"q": "12+-1"}, maximize="span", model="index", draws=900_000)
    assert refusal.value.message.code == "solve.too_many_draws"


def charted_limit(folder):
    return read(folder, "boundaries.csv").query("bound == 'upper'").charge.min()


def law_with(extra, rows=300):
    """A vibration law, times `extra` of the distance."""
    random = np.random.default_rng(1)
    charge, far = random.uniform(10, 300, rows), random.uniform(100, 400, rows)
    y = 900 * (far / charge**0.5) ** -1.5 * extra(far) * random.lognormal(0, 0.1, rows)
    return pd.DataFrame({"charge": charge, "far": far, "y": y})


def test_neither_a_design_nor_a_chart_rests_on_a_dip(study, tmp_path, caplog):
    # The blasts of one week, all at about 200 m, were recorded too low.
    frame = law_with(lambda far: np.where(abs(far - 200) < 12, 0.4, 1))
    run = study(frame, {"trees": "extra_trees"}, preprocess={"target": "log"})
    table = pd.DataFrame({"far": [200, 250]})
    dip, beyond = run.solve("charge", table=table, maximize="charge", at_most=12)
    assert run.predict({"charge": 1.3 * beyond["objective"], "far": 200}).upper[0] < 12
    assert dip["dips"] == ["far"] and dip["objective"] <= 1.1 * beyond["objective"]
    dip = run.solve("charge", values={"far": 200}, maximize="charge", at_most=12, risk=0.05)
    run.chart("charge", hold={"far": 200}, levels=[12], output=tmp_path / "one")
    assert charted_limit(tmp_path / "one") == pytest.approx(dip["objective"], rel=0.02)
    assert "chart.dips" in {record.msg.code for record in caplog.records}
    run.chart("far", "charge", x_range=(100, 400), levels=[12], output=tmp_path / "two")
    line = read(tmp_path / "two", "boundaries.csv").query("bound == 'upper' and far == 199")
    assert line.charge.min() == pytest.approx(dip["objective"], rel=0.05)


def test_the_default_line_of_a_chart_of_grades_keeps_out_of_a_dip(study, tmp_path):
    frame = law_with(lambda far: np.where(abs(far - 200) < 20, 0.25, 1), rows=400)
    frame["y"] = np.where(frame.y > 9, "unstable", "stable")
    run = study(frame, {"smooth": "smooth_trend"}, GRADES)
    design = run.solve("charge", values={"far": 200}, maximize="charge")
    run.chart("far", "charge", x_range=(190, 210), output=tmp_path)
    line = json.loads((tmp_path / "chart.json").read_bytes())["risk_line"]
    charted = min(charge for far, charge in line["points"] if far == 200)
    assert design["dips"] == ["far"] and line["risk"] == 0.1
    assert charted == pytest.approx(design["objective"], rel=0.05)


def test_a_dip_does_not_end_where_the_cases_do(study, tmp_path):
    frame = law_with(lambda far: np.where(abs(far - 200) < 12, 0.4, 1))
    frame["depth"] = np.random.default_rng(2).uniform(10, 20, len(frame))
    run = study(frame, {"trees": "extra_trees"}, preprocess={"target": "log"})
    run.chart("depth", "charge", x_range=(5, 25), hold={"far": 200}, levels=[12], output=tmp_path)
    line = read(tmp_path, "boundaries.csv").query("bound == 'upper'")
    among = line.depth.between(10, 20)
    assert line.charge[~among].max() <= 1.1 * line.charge[among].quantile(0.9)


def test_a_real_optimum_is_not_taken_for_a_dip(study, tmp_path):
    frame = law_with(lambda far: (far / 250) ** 1.5 * (1 + ((far - 250) / 80) ** 2))
    run = study(frame, {"smooth": "gaussian_process"}, preprocess={"target": "log"})
    answer = run.solve("charge", values={"far": 250}, maximize="charge", at_most=12)
    assert answer["dips"] == [] and answer["prediction"]["upper"] == pytest.approx(12, rel=1e-3)
    run.chart("charge", hold={"far": 250}, levels=[12], output=tmp_path)
    answer = run.solve("charge", values={"far": 250}, maximize="charge", at_most=12, risk=0.05)
    assert charted_limit(tmp_path) == pytest.approx(answer["objective"], rel=1e-3)


def test_inputs_unlike_every_case_are_told_the_nearest_one(study):
    frame = law_with(lambda far: 1, rows=80).assign(delay=lambda frame: frame.far / 10)
    frame["delay"] += np.random.default_rng(0).normal(0, 2, 80)
    run, asked = study(frame, {"law": "equation"}), {"maximize": "charge", "at_most": 100}
    reason = run.solve("charge", values={"far": 120, "delay": 38}, **asked)["reason"]
    assert reason.code == "solve.no_cases"
    nearest = dict(setting.split(" = ") for setting in reason.arguments["values"])
    assert np.isclose(frame[list(nearest)], pd.Series(nearest).astype(float)).all(axis=1).any()
    del nearest["charge"]
    assert run.solve("charge", values=nearest, **asked)["found"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "svm"}, "decision.calibrate"),
        ({"vary": "spam"}, "Did you mean 'span'"),
        ({"vary": {"span": (50, 60)}}, "nothing of that range"),
        ({"values": {}}, "No value for 'q'"),
        ({"values": {"q": 3, "span": 4}}, "is in both"),
        ({"maximize": "q"}, "does not change"),
        ({"maximize": "span * cost"}, "names cost"),
        ({"minimize": "span"}, "Give either"),
        ({"risk": 10}, "between 0 and 1"),
        ({"at_most": 1}, "predicts grades"),
        ({"grade": "stable"}, "Every case is stable or worse"),
    ],
)
def test_a_bad_question_is_refused(stope, changes, message):
    asked = {"vary": "span", "maximize": "span", "values": {"q": 12}, "model": "index"}
    with pytest.raises(InputError, match=message):
        stope.solve(**asked | changes)


def test_the_mathews_graph_allows_about_five_metres_at_n_12(study, cases):
    frame = pd.read_csv(cases / "stope_mathews.csv").rename(columns={"Stability": "y"})
    run = study(frame[["HR", "N", "y"]], {"index": "equation"}, {"classes": [0, 1]})
    assert 4 < run.solve("HR", maximize="HR", values={"N": 12})["objective"] < 6.5


def test_a_design_names_a_numeric_grade_and_warns_of_no_sets(geoml, study):
    frame = stopes(120).rename(columns={"span": "span (m)", "q": "<q>"})
    frame = frame.assign(y=(frame.y == "unstable").astype(int), site=np.arange(120) % 4)
    data = {"classes": [0, 1], "group": "site", "units": {"span (m)": "m"}}
    run = study(frame, {"index": "equation"}, data)
    asked = ["solve", run.folder, "--vary", "span", "--maximize", "span", "--value"]
    solved = geoml(*asked, "<q>=12")
    assert solved.out.startswith("Design: span (m) =") and "chance of y = 1 " in solved.out
    assert not re.search(r"\.\d{5}", solved.out)
    predicted = geoml("predict", run.folder, "--value", "span=8", "--value", "<q>=12")
    assert "queries.new_site" in predicted.codes and "queries.new_site" not in solved.codes
    assert geoml("predict", run.folder, "--value", "span>=8", "--value", "<q>=12").code == 2


def test_the_range_of_a_limit_is_as_wide_for_an_upper_bound_as_for_a_lower(study):
    # The errors are in proportion, so both limits are known to about the same factor.
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"c": random.uniform(2, 40, 200), "w": random.uniform(1, 3, 200)})
    frame["y"] = 10 * frame.c / frame.w * random.lognormal(0, 0.5, 200)
    run, asked = study(frame, {"law": "equation"}), {"values": {"w": 2}, "risk": 0.05}
    most = run.solve("c", maximize="c", at_most=170, **asked)["resampled"]
    least = run.solve("c", minimize="c", at_least=33, **asked)["resampled"]
    widths = [np.log(ends["high"] / ends["low"]) for ends in (most, least)]
    assert widths[0] == pytest.approx(widths[1], rel=0.3)
