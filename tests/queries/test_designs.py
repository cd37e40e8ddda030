import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import geoml_cli as api
from geoml_cli import InputError
from geoml_cli.messages import speaking
from geoml_cli.queries.second_opinions import as_opinion
from geoml_cli.runs.design_text import rounded_safely
from geoml_cli.runs.folder import RunFolder
from tests.support import code_of

SITE_LAW = {"expression": "K * (R / sqrt(Q))^(-b)", "constants": {"K": 500, "b": 1.5}}
MODELS = {
    "equation": {"type": "equation"},
    "site_law": {"type": "formula", "params": SITE_LAW | {"errors": "log"}},
    # Twice the charge's exponent, and so far too strict for large charges.
    "steep": {"type": "formula", "params": {"expression": "30 * (R / Q)^(-1.5)"}},
}
HOUSE = {"vary": "Q", "maximize": "Q", "values": {"R": 200}, "at_most": 10, "risk": 0.05}
HOUSE |= {"model": "equation"}
ASKED = {"maximize": "Q", "at_most": 10, "risk": 0.05, "model": "equation"}


def blasts(rows=120, seed=1, factor=900):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"Q": random.uniform(10, 200, rows), "R": random.uniform(50, 400, rows)})
    scatter = random.lognormal(0, 0.2, rows)
    return frame.assign(y=factor * (frame.R / frame.Q**0.5) ** -1.5 * scatter)


@pytest.fixture(scope="module")
def run(study):
    designs = {"house": HOUSE, "clinic": HOUSE | {"at_most": 0.01}}
    gates = {f"designs.{name}.objective": {"min": 20} for name in designs}
    return study(blasts(), MODELS, {"units": {"Q": "kg"}}, designs=designs, require=gates)


def test_a_saved_design_is_stored_as_solve_gives_it(geoml, run):
    stored = json.loads((run.folder / "metrics.json").read_text("utf-8"))["designs"]
    typed = ["--vary", "Q", "--maximize", "Q", "--value", "R=200", "--at-most", 10, "--risk", 0.05]
    by_options = geoml("solve", run.folder, *typed, "--model", "equation", "--json")
    assert json.loads(by_options.out) == stored["house"]
    again = geoml("solve", run.folder, "--design", "clinic", "--json")
    assert (again.code, json.loads(again.out)) == (1, stored["clinic"])
    # The charge at which the true law's 95% bound is 10.
    true_limit = (200 * (10 / 900 / np.exp(1.645 * 0.2)) ** (1 / 1.5)) ** 2
    assert stored["house"]["objective"] == pytest.approx(true_limit, rel=0.15)
    assert geoml("solve", run.folder, "--design", "hous").error == "designs.unknown"
    at_defaults = [["--confidence", 0.9], ["--nearest", 3], ["--draws", 1000]]
    for change in (["--risk", 0.1], ["--value", "R=1"], *at_defaults):
        changed = geoml("solve", run.folder, "--design", "house", *change)
        assert changed.error == "designs.with_question"


def test_a_step_of_a_formula_can_be_given_in_place_of_its_parts(study):
    table = blasts()
    angle = np.random.default_rng(0).uniform(0.3, 1, len(table))
    table = table.assign(across=table.R * np.cos(angle), down=table.R * np.sin(angle))
    derive = {"R": "sqrt(across^2 + down^2)", "SD": "R / sqrt(Q)"}
    data = {"derive": derive, "features": ["SD"]}
    run = study(table.drop(columns="R"), {"law": "equation"}, data)
    asked = {"vary": "Q", "maximize": "Q", "at_most": 10}
    limit = run.solve(values={"across": 160, "down": 120}, **asked)["objective"]
    designs = [
        run.solve(values={"R": 200}, **asked),
        *run.solve(table=pd.DataFrame({"R": [200]}), **asked),
        *run.solve(values={"R": 200}, table=table[["across", "down"]][:1], **asked),
    ]
    assert [design["objective"] for design in designs] == pytest.approx([limit] * 3)
    with pytest.raises(InputError, match="R = 20000"):
        run.predict({"R": 20_000, "Q": 100})


def test_a_stored_caution_can_be_worded_in_another_language(study):
    window = HOUSE | {"at_least": 0.01, "model": "equation"}
    run = study(blasts(), {"equation": "equation"}, designs={"house": window})
    with speaking("zh"):
        caution = RunFolder(run.folder).metrics["designs"]["house"]["prediction"]["caution"]
    assert (caution.code, caution.language) == ("queries.untested_tail", "zh")


def test_a_gate_bounds_a_design_and_misses_without_one(geoml, run):
    house, clinic = run.metrics["gates"]
    assert house["passed"] and house["value"] == run.metrics["designs"]["house"]["objective"]
    assert not clinic["passed"] and clinic["value"] is None
    shown = geoml("show", run.folder).out
    assert shown.index(f"house: Q = {int(house['value'])}") < shown.index("rmse")
    assert "clinic: no design" in shown


def test_other_models_give_their_limits_and_a_real_difference_is_named(geoml, run):
    design = run.metrics["designs"]["house"]
    opinions = {opinion["model"]: opinion for opinion in design["second_opinions"]}
    own = run.solve(design="house", model="site_law")
    assert opinions["site_law"]["objective"] == own["objective"]
    assert [opinions[name]["differs"] for name in ("site_law", "steep")] == [None, "less"]
    both = run.solve(["Q", "R"], **ASKED | {"maximize": "Q / R"})
    assert list(both["second_opinions"][0]["inputs"]) == ["Q", "R"]
    assert "Stricter: steep" in geoml("solve", run.folder, "--design", "house").out


def test_an_open_range_does_not_hide_a_stricter_opinion(run):
    design = run.metrics["designs"]["house"]
    limit = design["objective"]
    own = design | {"resampled": {"low": None, "high": 2 * limit, "no_design": 0.2}}
    opinions = [
        as_opinion("m", "equation", design | {"objective": f * limit}, own)
        for f in (0.7, 0.97, 1.5, 3)
    ]
    assert [opinion["differs"] for opinion in opinions] == ["less", None, None, "more"]


def test_a_long_table_gets_opinions_from_plain_models_on_its_first_rows(study):
    run = study(blasts(), MODELS | {"tree": "decision_tree"})
    single = run.solve("Q", values={"R": 200}, **ASKED)
    assert [each["model"] for each in single["second_opinions"]] == ["site_law", "steep", "tree"]
    written = io.StringIO()
    run.solve("Q", table=pd.DataFrame({"R": np.linspace(180, 220, 101)}), stream=written, **ASKED)
    table = pd.read_csv(io.StringIO(written.getvalue()))
    assert "objective_tree" not in table and table.models_differ[0] == "steep"
    assert table.objective_site_law.notna().tolist() == [True] * 100 + [False]


def test_a_criterion_gives_the_point_where_its_grade_changes(study):
    frame = blasts().assign(y=lambda frame: np.where(frame.y > 10, "damage", "none"))
    rule = {"type": "criterion", "params": {"feature": "Q", "bounds": [150]}}
    unmoved = {"type": "criterion", "params": {"feature": "R", "bounds": [90], "falling": True}}
    models = {"index": "equation", "rule": rule, "unmoved": unmoved}
    run = study(frame, models, {"classes": ["none", "damage"]})
    design = run.solve("Q", maximize="Q", values={"R": 200}, model="index")
    (opinion,) = design["second_opinions"]
    assert 149.9 < opinion["objective"] < 150 and opinion["differs"] == "more"

    far = run.solve("Q", maximize="Q", values={"R": 600}, model="index", extrapolate=True)
    plain = run.estimator("index").predict_proba(pd.DataFrame([far["inputs"]]))[0, 0]
    assert far["extrapolated"] and plain < far["prediction"]["risk"] <= 0.1
    with pytest.raises(api.InputError, match="index") as refusal:
        run.solve("Q", maximize="Q", values={"R": 600}, model="rule", extrapolate=True)
    assert code_of(refusal.value.message) == "designs.cannot_extrapolate"


def test_extrapolation_goes_on_from_the_edge_of_the_cases_without_a_jump(geoml, run):
    distances = pd.DataFrame({"R": np.geomspace(200, 700, 80)})
    among = run.solve("Q", table=distances, **ASKED)
    beyond = run.solve("Q", table=distances, extrapolate=True, **ASKED)
    steps = np.diff(np.log([design["objective"] for design in beyond]))
    # Under the true law, the charge grows with the square of the distance.
    assert np.all((steps > 0.5 * np.log(3.5) / 79) & (steps < 2.5 * np.log(3.5) / 79))
    for inner, outer in zip(among, beyond, strict=True):
        is_free = inner["found"] and "cases" not in inner["bounded_by"]
        assert ("extrapolated" not in outer) == is_free
        assert not is_free or inner["objective"] == outer["objective"]
    assert [value["name"] for value in beyond[-1]["extrapolated"]] == ["Q", "R"]
    near, far = (design["prediction"] for design in (beyond[0], beyond[-1]))
    assert far["predicted"] < near["predicted"] and far["risk"] == pytest.approx(0.05, abs=1e-3)
    checked = run.predict(beyond[-1]["inputs"], "equation", extrapolate=True, above=10)
    assert checked.chance_above[0] == pytest.approx(far["risk"])
    typed = ["--vary", "Q", "--maximize", "Q", "--at-most", 10, "--model", "equation"]
    told = geoml("solve", run.folder, *typed, "--value", "R=700", "--extrapolate")
    assert told.out.startswith("EXTRAPOLATED")
    too_far = run.solve("Q", values={"R": 70_000}, extrapolate=True, **ASKED)
    assert code_of(too_far["reason"]) == "designs.out_of_reach"


def test_an_input_beyond_the_cases_is_marked_although_its_feature_is_among_them(study):
    data = {"features": ["sd"], "derive": {"sd": "R / sqrt(Q)"}}
    run = study(blasts(), {"equation": "equation"}, data)
    design = run.solve("Q", values={"R": 390}, extrapolate=True, **ASKED)
    assert [value["name"] for value in design["extrapolated"]] == ["Q"]


def test_a_run_keeps_its_local_cases_and_diff_says_how_the_limit_moved(
    geoml, run, write_config, run_config, tmp_path
):
    designs = {"house": HOUSE | {"local": "trials.csv"}, "farm": HOUSE | {"local": "unread.csv"}}
    config = write_config(blasts(), MODELS, {"units": {"Q": "kg"}}, designs=designs)
    blasts(8).assign(y="unread").to_csv(config.parent / "unread.csv", index=False)
    blasts(8, seed=2, factor=1_400).to_csv(config.parent / "trials.csv", index=False)
    local = api.open_run(run_config(config))
    shutil.rmtree(config.parent)
    design = local.metrics["designs"]["house"]
    assert design["local"]["cases"] == 8
    told = geoml("show", local.folder).out
    assert "Your 8 cases" in told and "The table shows no sites" in told
    assert local.metrics["designs"]["farm"]["reason"].startswith("input")
    assert local.solve(design="house")["objective"] == design["objective"]
    assert geoml("rerun", local.folder, "--out", tmp_path / "again", "--no-report").code == 0
    moved = geoml("diff", run.folder, local.folder)
    before = int(run.metrics["designs"]["house"]["objective"])
    assert moved.code == 1 and "clinic: this question is no longer asked" in moved.out
    assert moved.out.index(f"house: Q fell from {before}") < moved.out.index("rmse")


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"vary": "Z"}, "designs.not_an_input"),
        ({"vary": {"Q": [9, 1]}}, "designs.range_reversed"),
        ({"values": {}}, "designs.lacks_values"),
        ({"values": {"R": "far"}}, "designs.not_a_number"),
        ({"values": {"R": 1, "Q": 1}}, "designs.varied_and_fixed"),
        ({"minimize": "Q"}, "designs.one_objective"),
        ({"maximize": "Q * cost"}, "solve.objective_name"),
        ({"at_least": 11}, "designs.bounds_for_values"),
        ({"model": "mean"}, "designs.no_able_model"),
        ({"model": "tree", "extrapolate": True}, "designs.only_equations"),
        ({"site": "north"}, "designs.no_sites"),
        ({"local": "absent.csv"}, "tables.cannot_read"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused_before_training(
    geoml, write_config, change, code
):
    models = MODELS | {"mean": {"type": "baseline"}, "tree": {"type": "decision_tree"}}
    result = geoml("check", write_config(blasts(30), models, designs={"house": HOUSE | change}))
    assert result.code == 2 and code in result.codes and "designs.house" in result.err


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((77.9, True, 30), "77"),
        ((0.4201, False, 0.2), "0.43"),
        ((0.3, True), "0.3"),
        ((-12.34, True), "-12.4"),
        ((2345.6, True, 5), "2345"),
    ],
)
def test_a_limit_is_rounded_towards_safety(arguments, text):
    assert rounded_safely(*arguments) == text


def test_a_terminal_does_not_round_a_table_of_limits(run):
    screen = io.StringIO()
    screen.isatty = lambda: True
    designs = run.solve("Q", table=pd.DataFrame({"R": [190, 200]}), stream=screen, **ASKED)
    table = pd.read_csv(io.StringIO(screen.getvalue()))
    assert table.Q.tolist() == table.objective.tolist() == [d["objective"] for d in designs]
