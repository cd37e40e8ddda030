"""Local cases and one-sided answers. Every table is synthetic, with y = ratio * a * sqrt(b)."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, t

from geoml_cli import InputError
from geoml_cli.runs.design_record import range_ends
from tests.support import code_of, logged

SCATTER = 0.08
CASE = {"a": 100, "b": 4}
ENDS = ["predicted", "lower", "upper"]
TREES = {"type": "random_forest", "params": {"n_estimators": 20}}


def cases_at(ratio, count, seed=0, a=(30, 300)):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.uniform(*a, count), "b": random.uniform(1, 9, count)})
    scatter = np.exp(random.normal(0, SCATTER, count))
    return frame.assign(y=ratio * frame.a * np.sqrt(frame.b) * scatter)


# The ratios of twelve sites, which lie evenly about 1. S0 has the lowest.
RATIOS = np.exp(0.35 * norm.ppf((np.arange(12) + 0.5) / 12))
TABLE = pd.concat(
    [cases_at(ratio, 10, 100 + at).assign(site=f"S{at}") for at, ratio in enumerate(RATIOS)],
    ignore_index=True,
)
# At CASE, this site's median is 120.
OURS = cases_at(0.6, 20)


@pytest.fixture(scope="module")
def run(study):
    data = {"group": "site", "units": {"y": "kPa", "a": "kPa"}}
    return study(TABLE, {"law": "equation", "trees": TREES}, data)


def refusal(call, *arguments, **options):
    with pytest.raises(InputError) as error:
        call(*arguments, **options)
    return code_of(error.value.message)


def test_local_cases_recover_their_sites_distribution(run):
    found = run.predict(CASE, "law", local=OURS, fractiles=[0.05, 0.5], below=120)
    # Student's prediction interval, for someone who knows the law but not the site's ratio.
    logs = np.log(200 * OURS.eval("y / a / b**0.5"))
    ends = t.ppf([0.5, 0.05, 0.95], 19, logs.mean(), logs.std() * np.sqrt(1 + 1 / 20))
    assert found.loc[0, ENDS].tolist() == pytest.approx(np.exp(ends).tolist(), rel=0.04)
    assert found.loc[0, ["fractile_0.5", "fractile_0.05"]].tolist() == pytest.approx(
        found.loc[0, ["predicted", "lower"]].tolist()
    )
    assert found.chance_below[0] == pytest.approx(0.5, abs=0.2)
    learned = found.attrs["local"]
    assert learned["share"] == pytest.approx(-0.4, abs=0.04) and learned["width_ratio"] < 0.2
    assert learned["sentence"].arguments["place"].code == "local.below"
    assert learned["warnings"] == [] and found.caution[0] == ""


def test_each_further_case_narrows_the_answer_and_the_run_keeps_none(run):
    asked = [None, OURS[:1], OURS[:6], None]
    widths = [run.predict(CASE, "law", local=own).eval("upper - lower")[0] for own in asked]
    assert widths[0] > widths[1] > widths[2] and widths[3] == widths[0]


def test_a_site_that_the_model_has_absorbed_is_corrected_once(study):
    # A column that names the site lets trees learn its whole offset.
    table = TABLE.assign(mark=TABLE.site.str[1:].astype(float), y=TABLE.y / TABLE.eval("a * b**.5"))
    run = study(table, {"trees": TREES}, {"group": "site"})
    own = table[table.site == "S0"]
    assert run.predict(own).predicted.mean() == pytest.approx(RATIOS[0], rel=0.1)
    assert run.predict(own, site="S0").predicted.mean() == pytest.approx(RATIOS[0], rel=0.1)


def test_a_site_of_the_table_is_answered_as_if_it_were_new(run, study):
    others = study(TABLE[TABLE.site != "S0"], {"law": "equation"}, {"group": "site"})
    as_new = others.predict(CASE, local=TABLE[:10]).loc[0, ENDS].tolist()
    assert run.predict(CASE, "law", site="s0").loc[0, ENDS].tolist() == pytest.approx(as_new, 0.02)


@pytest.mark.parametrize("model", ["law", "trees"])
def test_rows_of_the_table_count_once_however_they_are_given(run, model):
    by_name = run.predict(CASE, model, site="S0")
    for rows in (TABLE[:10], TABLE[:4].drop(columns="site").round(2)):
        found = run.predict(CASE, model, local=rows)
        pd.testing.assert_frame_equal(found, by_name)
        assert found.attrs["local"]["cases"] == 10
    more = pd.concat([TABLE[:4], cases_at(RATIOS[0], 3).assign(site="S0")])
    learned = run.predict(CASE, model, local=more).attrs["local"]
    assert (learned["site"], learned["cases"], learned["from_table"]) == ("S0", 13, 10)


def test_without_sites_the_assumption_is_stated(study):
    run = study(TABLE.drop(columns="site"), {"law": "equation"})
    found = run.predict(CASE, local=pd.concat([TABLE[:2], OURS]))
    assert found.predicted[0] == pytest.approx(120, rel=0.08)
    learned = found.attrs["local"]
    assert [warning.code for warning in learned["warnings"]] == ["local.assumes_sites"]
    assert (learned["cases"], learned["from_table"]) == (22, 2)
    assert refusal(run.predict, CASE, site="S0") == "local.no_sites"
    assert refusal(run.predict, CASE, local=TABLE) == "local.too_few_others"


def test_a_file_is_read_like_any_table_and_json_says_what_was_learned(run, geoml, tmp_path):
    path = tmp_path / "ours.csv"
    written = pd.DataFrame({"应力": OURS.a, "b": OURS.b, "y (MPa)": OURS.y / 1000})
    written.to_csv(path, index=False, sep=";", encoding="gbk")
    command = ["predict", run.folder, "--value", "a=100", "--value", "b=4", "--local", path]
    command += ["--set", "local.columns={a: 应力}"]
    result = geoml(*command, "--json")
    (row,) = json.loads(result.out)
    assert row["predicted"] == pytest.approx(run.predict(CASE, local=OURS).predicted[0])
    assert result.err.count(row["local"]["sentence"]) == 1
    assert geoml(*command, "--output", path, "--force").code == 2


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"local": "absent.csv"}, "local.no_file"),
        ({"local": OURS.drop(columns="y")}, "local.unreadable"),
        ({"site": "S99"}, "local.unknown_site"),
        ({"local": TABLE[5:15]}, "local.several_sites"),
        ({"local": TABLE[5:15].drop(columns="site")}, "local.several_sites"),
        ({"local": OURS.assign(y=np.nan)}, "local.no_cases"),
        ({"local": OURS.assign(a=1000 * OURS.a)}, "local.all_far"),
        ({"local": OURS.assign(y=-OURS.y)}, "local.impossible"),
        ({"reading": {"local.sheet": "May"}}, "local.keys_without_cases"),
        ({"fractiles": 5}, "queries.bad_tail"),
        ({"fractiles": 0.001}, "queries.tail_too_small"),
        ({"fractiles": 0.009, "spread": {"a": 1}, "draws": 100}, "queries.tail_needs_draws"),
        ({"above": np.nan}, "queries.bad_bound"),
    ],
)
def test_what_cannot_be_answered_is_refused(run, options, code):
    assert refusal(run.predict, CASE, "law", **options) == code


@pytest.mark.parametrize(
    ("cases", "code"),
    [
        (OURS.assign(y=OURS.y / 1000), "local.rare_site"),
        (OURS.assign(y=OURS.y.mask(OURS.index == 2, 1000 * OURS.y)), "local.rare_cases"),
        (OURS.iloc[[0, 1, 0]], "local.repeats"),
        (OURS.assign(y=120**2 / OURS.y), "local.contradicts"),
        (OURS.assign(a=OURS.a.mask(OURS.index == 2, 1e5)), "local.far"),
        (OURS.assign(y=OURS.y.mask(OURS.index == 2)), "local.incomplete"),
    ],
)
def test_doubtful_cases_are_named(run, cases, code):
    with logged() as log:
        run.predict(CASE, "law", local=cases)
    assert code in log.warnings


def test_site_chooses_among_the_sites_of_a_file(run):
    both = pd.concat([OURS.assign(site="ours"), cases_at(2, 5, 1).assign(site="theirs")])
    found = run.predict(CASE, "law", local=both, site="ours")
    pd.testing.assert_frame_equal(found, run.predict(CASE, "law", local=OURS))


def test_a_row_unlike_the_local_cases_is_cautioned(run):
    rows = pd.DataFrame({"a": [45, 290], "b": 4})
    found = run.predict(rows, "law", local=cases_at(0.6, 6, a=(30, 60)))
    assert found.caution.tolist() == ["", "unlike the local cases in a"]


def test_local_cases_extend_the_range_in_which_designs_are_given(run):
    deep = cases_at(0.6, 6, a=(320, 380))
    asked = {"maximize": "b", "values": {"a": 350}, "at_most": 500, "model": "law"}
    assert not run.solve("b", **asked)["found"]
    design = run.solve("b", local=deep, risk=0.05, **asked)
    assert design["objective"] == pytest.approx((500 / 210 / np.exp(1.645 * SCATTER)) ** 2, 0.2)
    assert design["prediction"]["outside_range"] == "" and design["local"]["cases"] == 6


@pytest.mark.parametrize("spread", [{}, {"b": 0.5}])
@pytest.mark.parametrize("local", [None, OURS], ids=["anywhere", "local"])
def test_fractiles_chances_and_designs_agree(run, local, spread):
    shared = {"model": "law", "local": local, "spread": spread}
    design = run.solve("a", minimize="a", values={"b": 4}, at_least=110, risk=0.02, **shared)
    found = run.predict(design["inputs"], fractiles=0.02, below=110, above=110, **shared).iloc[0]
    assert found["fractile_0.02"] == pytest.approx(110, rel=1e-3)
    assert design["prediction"]["risk"] == found.chance_below == pytest.approx(0.02, abs=0.002)
    assert found.chance_above + found.chance_below == pytest.approx(1)
    low, high = range_ends(design["resampled"])
    assert low < design["objective"] < high


def test_spellings_of_one_site_are_one_site(run):
    spelt = OURS.assign(site=["North", " north", "NORTH ", "\uff2eorth"] * 5)
    assert run.predict(CASE, local=spelt).equals(run.predict(CASE, local=OURS))


def test_a_chance_beyond_the_cases_is_cautioned_and_an_impossible_value_has_none(run):
    found = run.predict(CASE, "law", above=2000, below=-1).iloc[0]
    assert found.chance_above < 0.005 and found.chance_below == 0
    assert "too small" in found.caution


def test_a_local_chart_is_held_at_the_site_and_its_line_is_the_design(run, tmp_path):
    folder = run.chart("a", levels=110, model="law", local=OURS, output=tmp_path)
    about = json.loads((folder / "chart.json").read_bytes())
    (held,) = about["held"]
    assert held["value"] == pytest.approx(OURS.b.median()) and len(about["local_cases"]) == 20
    lines = pd.read_csv(folder / "boundaries.csv").set_index("bound").a
    asked = {"minimize": "a", "values": {"b": held["value"]}, "at_least": 110, "model": "law"}
    for bound, risk in {"lower": 0.05, "median": 0.5}.items():
        design = run.solve("a", risk=risk, local=OURS, **asked)
        assert lines[bound] == pytest.approx(design["objective"], rel=2e-3)


def test_verify_judges_the_sites_answers_on_its_other_cases(run):
    later = pd.concat([OURS, cases_at(0.6, 30, 1)])
    assert run.verify(later, "law")["verdict"] == "biased"
    verdict = run.verify(later, "law", local=OURS)
    assert (verdict["verdict"], verdict["rows"], verdict["ignored"]["local"]) == ("holds", 30, 20)
    assert run.verify(cases_at(0.9, 30, 1), "law", local=OURS)["verdict"] == "worse"


@pytest.mark.parametrize("cases", [OURS[:3], TABLE[:3]])
def test_a_case_that_is_entered_twice_counts_once(run, cases):
    once, twice = (run.predict(CASE, "law", local=pd.concat([cases] * n)) for n in (1, 2))
    pd.testing.assert_frame_equal(once, twice)


def test_a_site_that_is_nearly_one_of_the_tables_is_named(study):
    table = TABLE.replace({"site": {"S0": "Bothkennar"}})
    run = study(table, {"law": "equation"}, {"group": "site"})
    found = run.predict(CASE, local=OURS[:3].assign(site="Bothkenar")).attrs["local"]
    assert [warning.code for warning in found["warnings"]] == ["local.similar_site"]


def test_a_confidence_is_not_taken_for_a_risk(run):
    asked = {"maximize": "a", "values": {"b": 4}, "at_most": 300}
    assert refusal(run.solve, "a", risk=0.95, **asked) == "solve.likely_risk"


def grades_at(lean, count, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.normal(size=count), "b": random.normal(size=count)})
    fails = random.logistic(size=count) < 1.5 * frame.a + lean
    return frame.assign(y=np.where(fails, "fails", "stands"))


@pytest.mark.parametrize("sites_differ_by", [0, 2])
def test_chances_shift_only_if_sites_differ(study, geoml, sites_differ_by):
    leans = sites_differ_by * norm.ppf((np.arange(12) + 0.5) / 12)
    table = pd.concat([grades_at(lean, 15, at).assign(site=at) for at, lean in enumerate(leans)])
    run = study(table, {"index": "equation"}, {"group": "site", "classes": ["stands", "fails"]})
    case, ours = {"a": 0, "b": 0}, grades_at(3, 10, 99)
    before, after = run.predict(case), run.predict(case, local=ours)
    assert after.prediction_set[0] == before.prediction_set[0]
    result = geoml("predict", run.folder, "--value", "a=0", "--value", "b=0")
    assert "queries.design_by_chance" in result.codes
    if not sites_differ_by:
        pd.testing.assert_frame_equal(after, before)
        assert after.attrs["local"]["sentence"].arguments["reason"].code == "local.without_gain"
        return
    assert before.score_fails[0] < 0.65 and after.chance_fails[0] > 0.8
    design = run.solve("a", maximize="a", values={"b": 0}, risk=0.5, local=ours)
    assert design["prediction"]["chance_fails"] == pytest.approx(0.5, abs=0.01)
    note = run.folder.parent / "note.html"
    run.solve("a", maximize="a", values={"b": 0}, risk=0.5, local=ours, output=note)
    text = note.read_text(encoding="utf-8")
    assert "before it is corrected" in text and "but not the zones" in text
    assert refusal(run.predict, case, fractiles=0.05) == "queries.tails_for_values"


def test_grades_that_contradict_the_chances_are_named_and_vouch_for_nothing(study):
    run = study(grades_at(0, 100, 0), {"index": "equation"}, {"classes": ["stands", "fails"]})
    beyond = pd.DataFrame({"a": np.linspace(-4, -3.5, 4), "b": 0})
    asked = {"maximize": "b", "values": {"a": -3.8}}
    assert run.solve("b", local=beyond.assign(y="stands"), **asked)["found"]
    design = run.solve("b", local=beyond.assign(y="fails"), **asked)
    assert not design["found"]
    assert [warning.code for warning in design["local"]["warnings"]] == ["local.surprising"]
    # Nor is a design given among the table's own cases.
    asked = {"maximize": "a", "values": {"b": 0}}
    assert run.solve("a", **asked)["found"]
    failures = pd.DataFrame({"a": [-1.9, -1.8, -1.7], "b": 0, "y": "fails"})
    assert run.solve("a", local=failures, **asked)["reason"].code == "local.no_design"


def test_harmless_local_cases_do_not_hide_failures_that_a_design_would_allow(study, caplog):
    run = study(grades_at(0, 400, 0), {"index": "equation"}, {"classes": ["stands", "fails"]})
    ours = pd.DataFrame({"a": np.linspace(-2.1, -1.7, 5), "b": 0, "y": "stands"})
    asked = {"maximize": "a", "values": {"b": 0}}
    ours.loc[0, "y"] = "fails"
    assert run.solve("a", local=ours, **asked)["found"] and "1 of 5 were fails" in caplog.text
    ours.loc[1, "y"] = "fails"
    assert run.solve("a", local=ours, **asked)["reason"].code == "local.no_design"
    assert "2 of 5 are fails" in caplog.text
