"""Columns and rows that flatter a score, each in several shapes. All tables are synthetic."""

import numpy as np
import pandas as pd
import pytest

from geoml_cli.errors import InputError
from geoml_cli.tables.findings import findings
from geoml_cli.tables.init.propose import propose


class Proposed:
    """What `init` makes of a table, under the names that the table was written with."""

    def __init__(self, path, names):
        own = {header: name for name, header in names.items()}
        proposal = propose(path, names["y"], [])
        self.left_out = {own[name]: why.code for name, why in proposal.left_out.items()}
        found = findings(proposal.load(), 5)
        self.serious = {finding.kind: finding for finding in found if finding.serious}


@pytest.fixture(params=["plain", "shuffled", "chinese"])
def shape(request):
    return request.param


@pytest.fixture
def random(shape):
    return np.random.default_rng(len(shape))


@pytest.fixture
def rows(shape):
    return {"plain": 80, "shuffled": 200, "chinese": 48}[shape]


@pytest.fixture
def init(tmp_path, shape):
    """Proposes a config for the table in one shape. No header but a site's says what it holds."""

    def call(frame):
        names = {name: name for name in frame}
        if shape == "shuffled":
            frame = frame.sample(frac=1, random_state=0)
        if shape == "chinese":
            names = dict(zip(frame, "甲乙丙丁戊己庚辛", strict=False)) | {"site": "矿名"}
        frame.rename(columns=names).to_csv(tmp_path / "t.csv", index=False)
        proposed = Proposed(tmp_path / "t.csv", names)
        proposed.index = frame.index
        return proposed

    return call


@pytest.fixture
def blasts(random, rows):
    a, b = random.uniform([100, 200], [900, 2000], (rows, 2)).round(1).T
    y = 900 * (a / b**0.5) ** -1.5 * random.lognormal(0, 0.3, rows)
    return pd.DataFrame({"a": a, "b": b, "y": y.round(2)})


def test_a_prediction_its_error_and_a_training_mark_are_left_out(init, blasts, random, shape):
    blasts["p"] = (blasts.y * random.lognormal(0, 0.2, len(blasts))).round(2)
    blasts["e"] = (100 * (blasts.p / blasts.y - 1).abs()).round(1)
    marks = ["训练集", "测试集"] if shape == "chinese" else ["Training", "Validation"]
    blasts["m"] = random.choice(marks, len(blasts))
    assert init(blasts).left_out == {
        "p": "init.left_out_prediction",
        "e": "init.left_out_prediction",
        "m": "init.bookkeeping",
    }


def test_a_poor_prediction_is_known_by_its_name_and_scale(tmp_path):
    random = np.random.default_rng(0)
    a, noise = random.uniform(1, 9, (2, 60)).round(2)
    frame = pd.DataFrame({"Estimated depth": 100 * a, "预测值": 0.8 * a + 2, "y": a + noise / 3})
    frame.round(2).to_csv(tmp_path / "t.csv", index=False)
    assert propose(tmp_path / "t.csv", "y", []).keys["features"] == ["Estimated depth"]


def test_a_column_that_is_only_called_predicted_is_left_out_of_grades(tmp_path, blasts, random):
    blasts["y"] = (blasts.y > blasts.y.median()).astype(int)
    blasts["Predicted probability"] = (0.4 * blasts.y + 0.6 * random.random(len(blasts))).round(2)
    blasts.to_csv(tmp_path / "t.csv", index=False)
    assert list(propose(tmp_path / "t.csv", "y", []).left_out) == ["Predicted probability"]


def test_real_inputs_on_the_scale_of_the_target_stay(init, blasts, random):
    blasts["c"] = random.uniform(10, 90, len(blasts)).round(1)
    blasts["y"] = (blasts.c + random.normal(0, 5, len(blasts))).round(1)
    assert init(blasts).left_out == {}
    # As effective stress follows total stress, which depth explains.
    blasts["c"] = (blasts.a * random.uniform(0.9, 1.1, len(blasts))).round(1)
    blasts["y"] = (blasts.c * random.uniform(0.7, 1, len(blasts))).round(1)
    assert init(blasts).left_out == {}


@pytest.mark.parametrize("is_even", [True, False])
def test_a_running_sum_is_left_out_but_not_the_depth(init, blasts, random, shape, is_even):
    blasts["site"] = np.repeat(list("PQRS"), len(blasts) // 4)
    blasts["y"] = random.integers(10, 150, len(blasts))
    step = pd.Series(0.5 if is_even else random.choice([0.5, 0.75, 1], len(blasts)), blasts.index)
    blasts["z"] = step.groupby(blasts.site).cumsum()
    blasts["t"] = (step * blasts.y).groupby(blasts.site).cumsum()
    assert init(blasts).left_out == {"t": "init.left_out_running_sum"}


def test_a_running_sum_that_starts_again_at_unnamed_holes(init, blasts):
    blasts["t"] = blasts.y.groupby(blasts.index // 8).cumsum().round(2)
    assert init(blasts).left_out == {"t": "init.left_out_running_sum"}


def test_a_sum_of_earlier_rows_and_widening_time_steps_stay(init, blasts, random):
    blasts["t"] = np.geomspace(1, 900, len(blasts)).round(2)
    blasts["y"] = (np.log(blasts.t) + random.normal(3, 0.5, len(blasts))).round(2)
    assert init(blasts).left_out == {}
    blasts["y"] = random.uniform(1, 9, len(blasts)).round(2)
    blasts["t"] = (blasts.y.cumsum() - blasts.y).round(2)
    assert init(blasts).left_out == {}


@pytest.mark.parametrize("factor", [6.83, -0.002])
def test_a_multiple_of_the_target_in_most_rows_is_left_out(init, blasts, random, factor):
    blasts["y"] = random.normal(0.05, 0.007, len(blasts)).round(4)
    is_measured = np.arange(len(blasts)) % 5 == 0
    blasts["c"] = blasts.y * factor * np.where(is_measured, 0.85, 1)
    assert init(blasts).left_out == {"c": "init.left_out_leak"}


def test_a_row_number_with_gaps_is_left_out(init, blasts):
    blasts["c"] = np.arange(1001.0, 1001 + len(blasts))
    blasts.loc[[20, 41], "c"] = np.nan
    assert init(blasts).left_out == {"c": "init.left_out_id"}


def test_a_depth_in_whole_metres_is_no_row_number(tmp_path, blasts):
    blasts.assign(**{"z (m)": range(len(blasts))}).to_csv(tmp_path / "t.csv", index=False)
    assert propose(tmp_path / "t.csv", "y", []).left_out == {}


def test_a_law_with_scatter_is_no_leak_but_a_formula_is(init, blasts, random):
    blasts["b"] = random.choice([1, 5, 10, 30, 100], len(blasts))
    exact = 100 * blasts.b / blasts.a
    measured = init(blasts.assign(y=(exact * random.lognormal(0, 0.12, len(blasts))).round(3)))
    assert (measured.left_out, measured.serious.get("leak")) == ({}, None)
    assert list(init(blasts.assign(y=exact.round(2))).left_out.values()) == ["init.left_out_factor"]


@pytest.mark.parametrize("scale", [lambda f: f / f.max(), lambda f: (f - f.mean()) / f.std()])
def test_scattered_normalised_rows_are_named(init, blasts, random, scale):
    chosen = random.choice(len(blasts), len(blasts) // 8, replace=False)
    blasts.loc[chosen, ["a", "b"]] = scale(blasts).loc[chosen, ["a", "b"]].round(3)
    proposed = init(blasts)
    named = np.array(proposed.serious["normalised"].rows) - 1
    assert set(proposed.index[named]) == set(chosen)


def test_the_smallest_cases_of_a_table_are_not_normalised(init, blasts, random):
    size = random.lognormal(2.5, 2, (len(blasts), 1))
    blasts[["a", "b"]] = (size * random.lognormal(0, 0.1, (len(blasts), 2))).round(3)
    assert "normalised" not in init(blasts).serious


def between(frame, count, random):
    first, second = (frame.iloc[random.integers(len(frame), size=count)].to_numpy() for _ in "12")
    return pd.DataFrame(first + random.random((count, 1)) * (second - first), columns=frame.columns)


@pytest.mark.parametrize(("grades", "decimals"), [(2, 12), (4, 3)])
def test_grades_with_interpolated_rows(init, blasts, random, grades, decimals):
    blasts["y"] = pd.qcut(blasts.y, grades, labels=False)
    made = between(blasts, len(blasts) // 2, random).round(decimals)
    finding = init(pd.concat([blasts, made])).serious["blended_grades"]
    assert len(finding.rows) == (made.y % 1 > 0).sum()


def test_a_measured_share_that_reaches_its_ends_is_no_grade(init, blasts, random):
    share = random.normal(0.5, 0.4, len(blasts)).clip(0, 1).round(2)
    assert init(blasts.assign(y=share)).serious == {}


@pytest.mark.parametrize(("columns", "decimals"), [(2, 12), (3, 6), (6, 2)])
def test_interpolation_is_oversampling_but_long_decimals_are_not(
    init, random, rows, columns, decimals
):
    cases = pd.DataFrame(random.normal(300, 50, (2 * rows, columns)).round(1)).add_prefix("x")
    labels = ["shale"] * rows + ["granite"] * rows
    converted = pd.concat([cases[:rows], cases[rows:] / 1.01325]).round(decimals)
    assert init(converted.assign(y=labels)).serious == {}
    few = cases[rows : rows + rows // 3]
    padded = pd.concat([cases[:rows], few, between(few, rows - len(few), random)]).round(decimals)
    assert init(padded.assign(y=labels)).serious["oversampled"].message.arguments["classes"] == (
        "granite"
    )


def test_sites_that_hold_one_outcome(init, blasts, random):
    blasts["site"] = np.repeat(list("PQRSTUVW"), len(blasts) // 8)
    compiled = np.where(blasts.site < "S", "failed", "stable")
    compiled[:2] = "stable"
    message = init(blasts.assign(y=compiled)).serious["one_outcome_sites"].message
    assert (message.arguments["count"], message.arguments["sites"]) == (7, 8)
    # Three failures leave most sites without one, whoever compiles them.
    rare = np.where(random.permutation(len(blasts)) < 3, "failed", "stable")
    assert "one_outcome_sites" not in init(blasts.assign(y=rare)).serious


@pytest.mark.parametrize("cell", ["", "N/A", "#DIV/0!"])
def test_an_empty_target_is_named_as_the_cause(refusal, tmp_path, cell):
    content = "a,b,y\n" + "".join(f"{row},{row % 3},{cell}\n" for row in range(9))
    assert "'y' has no value" in refusal(content, task="regression", drop_incomplete="target")
    with pytest.raises(InputError) as error:
        propose(tmp_path / "table.csv", "y", [])
    assert error.value.message.arguments["problem"].code == "findings.empty_target"
