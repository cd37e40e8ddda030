"""What `init` proposes: sites, grades, gaps, units and directions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from geoml_cli.config.load import load_config


@pytest.fixture
def init(geoml, tmp_path, monkeypatch):
    """The config that `init` writes for a table or DataFrame, its remarks, and `check`'s result."""
    monkeypatch.chdir(tmp_path)

    def call(table, target="y", *options):
        if isinstance(table, pd.DataFrame):
            table.to_csv("t.csv", index=False)
            table = Path("t.csv")
        result = geoml("init", table, "--target", target, *options)
        assert result.code == 0, result.err
        path = Path(f"{table.stem}.yaml")
        checked = geoml("check", path, "--json")
        assert checked.code == 0, checked.err
        return load_config(path).config, result.err, json.loads(checked.out)

    return call


def synthetic(rows=60, **columns):
    values = np.random.default_rng(0).uniform(1, 9, (rows, 4)).round(2)
    filled = {name: np.resize(np.array(cells, object), rows) for name, cells in columns.items()}
    return pd.DataFrame(values, columns=["a", "b", "c", "y"]).assign(**filled)


def stopes(rows=200):
    """Synthetic stopes, which fail where HR is large for their N."""
    rng = np.random.default_rng(0)
    ranges = {"Q": (1, 60), "A": (0.1, 1), "B": (0.2, 1), "C": (2, 8), "Jn": (2, 15), "HR": (2, 20)}
    frame = pd.DataFrame({name: rng.uniform(*ends, rows).round(2) for name, ends in ranges.items()})
    frame["N"] = (frame.Q * frame.A * frame.B * frame.C).round(2)
    excess = np.log(frame.HR / 3 / frame.N**0.4) + rng.normal(0, 0.3, rows)
    return frame.assign(y=np.where(excess > 0, "unstable", "stable"))


def blasts(rows=150, charge_power=0.8):
    """Synthetic blasts, in which the larger charges were fired farther away."""
    rng = np.random.default_rng(0)
    distance = rng.uniform(50, 600, rows).round()
    charge = (distance / 3 * rng.lognormal(0, 0.4, rows)).round(1)
    ppv = 900 * charge**charge_power / distance**1.6 * rng.lognormal(0, 0.3, rows)
    return pd.DataFrame({"R": distance, "Q": charge, "PPV": ppv.round(3)})


def found(checked, kind):
    return [finding for finding in checked["findings"] if finding["kind"] == kind]


def test_the_site_becomes_the_group_and_no_row_is_lost(init):
    frame = synthetic(**{"Site id": [1, 2, 3, 4, ""], "Reference": ["X", "Y", "Z"]})
    config, said, checked = init(frame)
    assert (config.data.group, config.data.features) == ("Site id", ["a", "b", "c"])
    assert checked["rows"] == 60 and "never saw it: Site id" in said


def test_a_further_table_is_one_more_site(init):
    synthetic(70)[60:].to_csv("own.csv", index=False)
    more = "data.more=[{path: own.csv, group_name: Mine}]"
    config, _, checked = init(synthetic(site=list("ABC")), "y", "--set", more)
    assert (config.data.group, checked["rows"], checked["splits"]) == ("site", 70, 4)
    assert "path: own.csv" in Path("t.yaml").read_text(encoding="utf-8")


def test_a_site_written_once_for_each_block_is_left_to_the_user(init):
    frame = synthetic(mine=["A", "", "", "B", "", "", "C", "", ""])
    config, said, _ = init(frame)
    assert config.data.group is None and "must be filled in first" in said


def test_chance_agreement_on_one_feature_does_not_tie_the_sites(init):
    frame = synthetic(site=list("ABCD"), a=[10, 20, 30, 40, 50]).drop(columns=["b", "c"])
    assert init(frame)[2]["splits"] == 4


def test_gaps_counts_and_marks(init):
    holes = np.random.default_rng(1).permutation(900)[:60]
    frame = synthetic(
        water=["无", "滴水", "涌水"], **{"Number of holes": holes, "y": [1.5, "-", 2.5, 7]}
    )
    frame["b"] = frame.b.astype(object).mask(frame.index % 2 == 1, "无")
    config, _, checked = init(frame, "y", "--set", "data.categorical=[water]")
    assert config.data.features == ["a", "b", "c", "water", "Number of holes"]
    assert "无" in checked["categories"]["water"] and checked["rows"] == 45


def test_a_ratio_that_parts_the_grades_is_kept_with_a_warning(init):
    frame = synthetic().assign(y=lambda f: np.where(f.a > f.b, "unstable", "stable"))
    config, said, _ = init(frame.rename(columns={"a": "Span (m)", "b": "RMR"}))
    assert config.data.features == ["Span (m)", "RMR", "c"] and "keep both" in said
    assert config.data.units == {"Span (m)": "m"}
    assert config.data.monotone == {"Span (m)": "increasing", "RMR": "decreasing"}


def test_rows_with_exchanged_columns_are_left_out(init):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"R": random.uniform(250, 500, 120), "Q": random.uniform(20, 200, 120)})
    table["y"] = 900 * (table.R / table.Q**0.5) ** -1.6 * random.lognormal(0, 0.3, 120)
    table.loc[[5, 40, 41, 99, 100], ["R", "y"]] = table.loc[[5, 40, 41, 99, 100], ["y", "R"]].values
    table.loc[100, "R"] = np.nan
    config, _, checked = init(table.round(2))
    assert list(config.data.skip_lines) == [7, 42, 43, 101, 102] and checked["rows"] == 115
    Path("t.yaml").unlink()
    assert init(table.round(2), "y", "--set", "data.skip_lines=[]")[2]["rows"] == 120


@pytest.mark.parametrize(("spoilt", "is_derived"), [("N", True), ("Q", False)])
def test_a_formula_replaces_the_listed_index_unless_its_parts_are_wrong(init, spoilt, is_derived):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.lognormal(0.5, 0.7, (300, 4)).round(2), columns=["Q", "A", "B", "HR"]
    )
    table["N"] = (table.Q * table.A * table.B).round(3)
    fails = 4 * np.log(table.HR) - 2 * np.log(table.N) + 1 + random.logistic(size=300) > 0
    table["y"] = np.where(fails, "unstable", "stable")
    table.loc[:29, spoilt] *= np.resize([20, 0.05], 30)
    data = init(table)[0].data
    assert (data.features, "N" in data.derive) == (["HR", "N"], is_derived)


@pytest.mark.parametrize(
    ("uncharged", "scatter", "scale", "derived"),
    [(0, 0, 1, ["c"]), (1, 0, 1, []), (1, 0, 2.2, []), (0.3, 0, 1, []), (0, 0.005, 1, [])],
)
def test_a_measured_depth_is_not_computed_from_its_charge(init, uncharged, scatter, scale, derived):
    rng = np.random.default_rng(1)
    diameter, depth = rng.choice([75, 89, 115, 150], 120), rng.integers(10, 30, 120)
    charge = 0.000942 * diameter**2 * (depth - uncharged) * rng.normal(1, scatter, 120)
    config, _, _ = init(synthetic(120, a=diameter, b=depth, c=(scale * charge).round(1)))
    assert (list(config.data.derive), list(config.data.features)) == (derived, ["a", "b", "c"])


@pytest.mark.parametrize(("scatter", "derived"), [(0, ["c"]), (0.006, [])])
def test_a_ratio_is_derived_if_cut_off_but_not_if_only_close(init, scatter, derived):
    rng = np.random.default_rng(1)
    frame = synthetic(120, a=rng.integers(20_000, 90_000, 120), b=rng.integers(5_000, 30_000, 120))
    ratio = (frame.a / frame.b).astype(float) * rng.normal(1, scatter, 120)
    config, _, _ = init(frame.assign(c=np.floor(1000 * ratio) / 1000))
    assert (list(config.data.derive), list(config.data.features)) == (derived, ["a", "b", "c"])


@pytest.mark.parametrize(
    ("file", "target", "derived"),
    [
        ("flyrock.csv", "Flyrock Distance (m)", set()),
        ("blast_log.csv", "PPV MON", {"Av. CPH", "Powder Factor(kg/m3)"}),
    ],
)
def test_only_the_computed_columns_of_real_blasts_are_derived(init, cases, file, target, derived):
    config, remarks, _ = init(cases / file, target)
    assert set(config.data.derive) == derived
    assert "disagree" not in remarks


def test_a_unit_written_twice_changes_nothing(init, cases):
    header, body = (cases / "tunnel_squeezing.csv").read_text(encoding="utf-8").split("\n", 1)
    configs = []
    for name, units in {"once": "", "twice": ",m,m,,MPa,%,\n"}.items():
        Path(f"{name}.csv").write_text(f"{header}\n{units}{body}", encoding="utf-8")
        configs.append(init(Path(f"{name}.csv"), "Class")[0].data.model_dump(exclude={"path"}))
    assert configs[0] == configs[1]
    assert list(configs[1]["classes"]) == ["1", "2", "3"]


def test_a_column_of_formula_errors_is_left_out_as_such(init):
    assert "d" not in init(synthetic(d=["#REF!", "#DIV/0!", ""]))[0].data.features
    assert "errors, such as #REF!" in Path("t.yaml").read_text()


def test_sites_are_counted_without_their_accents(init):
    assert init(synthetic(site=["Almería", "Almeria", "Jaén", "Jaen"]))[0].data.group is None


def test_a_large_table_gets_fewer_splits(init):
    assert init(synthetic(2000))[2]["splits"] == 5


@pytest.mark.parametrize(
    ("file", "target", "rows", "group", "serious"),
    [
        ("blast_fragmentation.csv", "x50_m", 97, "site", set()),
        ("rockburst_shallow.csv", "Strength class", 69, "Collection sources", set()),
        ("stope_mathews.csv", "Stability", 426, "Location", {"one_outcome_sites"}),
        ("tunnel_squeezing.csv", "Class", 117, None, set()),
        ("liquefaction_gravel.xlsx", "Liqefied ？", 234, "Earthquake Name", set()),
        ("blast_log.csv", "PPV MON", 830, None, set()),
        ("coal_measure_rocks.csv", "抗压强度/MPa", 279, "矿名", set()),
        ("suite/clay_strength.csv", "su(mob) (kN/m2)", 1050, "Site id", set()),
    ],
)
def test_real_tables(init, cases, file, target, rows, group, serious):
    checked = init(cases / file, target)[2]
    assert (checked["rows"], checked["group"]) == (rows, group)
    assert {finding["kind"] for finding in checked["findings"] if finding["serious"]} == serious


def test_text_of_a_few_repeated_values_is_proposed_as_categories(init):
    table = synthetic(
        rock=["Shale", "shale ", "coal", "sandstone", ""], 地下水=["无", "滴水", "涌水"]
    )
    config, remarks, checked = init(table)
    assert config.data.categorical == ["rock", "地下水"]
    assert config.data.features == ["a", "b", "c", "rock", "地下水"]
    assert len(checked["categories"]["rock"]) == 3 and "无" in checked["categories"]["地下水"]
    assert "categories: rock, 地下水" in remarks


def test_other_text_is_left_out_with_its_reason(init):
    table = synthetic(
        rock=[f"rock {number}" for number in range(20)],
        joints=["open", "tight", "", ""],
        Remarks=["checked", "wet"],
        mode=["x"],
        Split=["train", "test"],
        **{"Failure type": ["shear", "tensile"]},
    )
    table["mode"] = np.where(table.y > 5, "strong", "weak")
    assert init(table)[0].data.features == ["a", "b", "c"]
    text = Path("t.yaml").read_text(encoding="utf-8")
    for name, reason in {
        "rock": "text with 20 different values in 60 rows",
        "joints": "text that is blank in 50% of rows",
        "Remarks": "text that records",
        "mode": "text that may describe the outcome",
        "Split": "sorts the rows into sets",
        "Failure type": "text that may describe the outcome",
    }.items():
        assert f"# - {name}  # {reason}" in text


def test_text_that_gives_away_a_grade_is_left_out(init):
    table = synthetic(
        y=["N", "L", "M", "H"],
        sound=["quiet", "crack", "bang", "crack", "quiet", "bang", "crack", "bang"],
        Russenes=["N", "L", "M", "H", "L"],
        rock=["granite", "marble", "gneiss"],
    )
    assert init(table)[0].data.categorical == ["rock"]


def test_text_that_only_tells_sites_apart_is_left_out(init):
    table = synthetic(mine=list("PQRS"), basin=["north", "south"], rock=["shale", "coal", "tuff"])
    assert init(table)[0].data.categorical == ["rock"]


def test_given_categories_are_not_added_to(init):
    table = synthetic(rock=["shale", "coal"], water=["dry", "damp", "wet"])
    assert init(table, "y", "--set", "data.categorical=[water]")[0].data.categorical == ["water"]


def test_only_coordinates_are_taken_for_a_position(init):
    table = synthetic().rename(columns={"a": "Long axis", "b": "Lat (deg)", "c": "Lat. pressure"})
    assert init(table)[0].data.features == ["Long axis", "Lat. pressure"]


def test_classes_smaller_than_the_folds_are_one_warning_of_init_and_check(init):
    _, remarks, checked = init(synthetic(21, y=["N", "L", "M"]))
    (message,) = [found["message"] for found in checked["findings"] if found["serious"]]
    assert "'N' (7), 'L' (7), 'M' (7)" in message
    assert "fewer than 10 rows" in remarks


def test_an_index_is_derived_and_stands_for_its_parts(init):
    data = init(stopes())[0].data
    assert (data.features, data.derive) == (["HR", "N"], {"N": "A * B * C * Q"})
    assert data.monotone == {"HR": "increasing", "N": "decreasing"}


def test_an_index_is_found_under_any_name(init):
    frame = stopes().drop(columns="Jn").iloc[:, ::-1]
    data = init(frame.set_axis(["y", *"甲乙丙丁戊己"], axis=1))[0].data
    assert (data.features, list(data.derive)) == (["甲", "乙"], ["甲"])


def test_chosen_features_are_kept_beside_their_index(init):
    data = init(stopes(), "y", "--set", "data.features=[Q, A, B, C, N, HR]")[0].data
    assert (len(data.features), list(data.derive)) == (6, ["N"])


def test_an_index_whose_parts_are_blank_is_read_from_the_table(init):
    frame = stopes()
    frame.loc[:60, ["Q", "A"]] = np.nan
    config = init(frame)[0]
    assert (config.data.features, config.data.derive) == (["HR", "N"], {})
    assert config.preprocess.impute is None


def test_rows_with_a_wrong_index_are_named_whether_or_not_it_is_derived(init, geoml):
    frame = stopes()
    frame.loc[[4, 70], "N"] *= 3
    (finding,) = found(init(frame)[2], "wrong_index")
    assert finding["rows"] == [5, 71]
    listed = json.loads(geoml("check", "t.yaml", "--set", "data.derive=null", "--json").out)
    assert found(listed, "wrong_index")[0]["rows"] == [5, 71]


def test_init_warns_once_of_all_the_wrong_indices(init):
    frame = stopes().assign(ratio=lambda f: (f.HR / f.Jn).round(3))
    frame.loc[[4, 70], "N"] *= 3
    frame.loc[[4, 90], "ratio"] *= 3
    said = " ".join(init(frame)[1].split())
    assert said.count("Warning") == 1 and "lines 6, 72, 92" in said


def test_weaker_rock_is_worse_through_every_index(init):
    rng = np.random.default_rng(0)
    stress, strength, tensile = rng.uniform([10, 60, 4], [120, 220, 15], (150, 3)).round(1).T
    frame = pd.DataFrame({"σθ": stress, "σc": strength, "σt": tensile})
    frame["SCF"], frame["B1"] = (stress / strength).round(2), (strength / tensile).round(2)
    frame["B2"] = ((strength - tensile) / (strength + tensile)).round(3)
    frame["rockburst"] = np.where(frame.SCF + rng.normal(0, 0.2, 150) > 0.5, "yes", "no")
    data = init(frame, "rockburst")[0].data
    assert data.features == ["SCF", "B1"]
    assert data.monotone == {"SCF": "increasing", "B1": "decreasing"}


@pytest.mark.parametrize("names", [("R", "Q", "PPV"), ("爆心距/m", "最大单段药量/kg", "峰值振速")])
def test_charge_and_distance_are_held_though_they_go_together(init, names):
    config, _, checked = init(blasts().set_axis(names, axis=1), names[2])
    assert config.data.monotone == {names[0]: "decreasing", names[1]: "increasing"}
    assert not found(checked, "against_direction")


def test_the_size_of_a_blast_does_not_stand_in_for_its_charge_per_delay(init):
    frame = blasts().rename(columns={"Q": "Charge per delay"})
    frame["Holes"] = np.random.default_rng(1).integers(20, 90, len(frame))
    frame["Total charge"] = frame.Holes * frame["Charge per delay"] ** 0.8
    assert init(frame, "PPV")[0].data.features == ["R", "Charge per delay"]


def test_the_site_law_is_proposed_for_ground_vibration(init):
    frame = blasts().assign(SD=lambda f: (f.R / f.Q**0.5).round(3))
    law = init(frame, "PPV")[0].models["site_law"].params
    assert (law["expression"], law["errors"]) == ("K * (R / sqrt(Q))^(-b)", "log")


def test_the_site_law_is_not_proposed_for_air_overpressure(init):
    assert "site_law" not in init(blasts().rename(columns={"PPV": "AOp"}), "AOp")[0].models


def test_a_scaled_distance_is_derived_and_held(init):
    data = init(blasts().assign(x=lambda f: (f.R / f.Q**0.5).round(3)), "PPV")[0].data
    assert (data.derive, data.monotone["x"]) == ({"x": "R / sqrt(Q)"}, "decreasing")


def test_a_contradicted_direction_is_a_finding_and_is_not_held(init, geoml):
    config, _, checked = init(blasts(charge_power=-0.8), "PPV")
    assert config.data.monotone == {"R": "decreasing"}
    assert found(checked, "against_direction")[0]["columns"] == ["Q"]
    stated = geoml("check", "t.yaml", "--set", "data.monotone.Q=increasing", "--json")
    assert found(json.loads(stated.out), "against_direction")[0]["serious"]


@pytest.mark.parametrize("grades", [["0", "1"], ["1", "0"], ["yes", "no"], ["B", "A"]])
def test_known_inputs_tell_which_grade_is_the_hazard(init, grades):
    frame = stopes().replace({"stable": grades[0], "unstable": grades[1]})
    data = init(frame.rename(columns={"y": "stands"}), "stands")[0].data
    assert (data.classes, data.monotone["HR"]) == (grades, "increasing")


def test_directions_wait_for_an_order_that_the_table_does_not_show(init):
    data = init(stopes().assign(y=[0, 1] * 100))[0].data
    assert (data.classes, data.monotone) == (None, {})
    assert "# monotone:" in Path("t.yaml").read_text(encoding="utf-8")


def test_grades_in_the_wrong_order_are_a_serious_finding(init):
    config, _, checked = init(stopes(), "y", "--set", "data.classes=[unstable, stable]")
    (finding,) = found(checked, "against_direction")
    assert finding["serious"] and "wrong order" in finding["message"]
    assert config.data.monotone == {}


@pytest.mark.parametrize(
    ("file", "target", "features"),
    [
        ("stope_mathews.csv", "Stability", ["HR", "N"]),
        ("suite/stope_potvin.csv", "State", ["N'", "HR"]),
        ("rockburst_zhou2016.csv", "Burst_Ranking", ["SCF", "B1", "Wet"]),
        ("liquefaction_spt.xlsx", "Liq", ["Avg Depth", "Depth GWT", "(N1)60cs", "CSR7.5"]),
    ],
)
def test_real_tables_get_the_axes_of_their_usual_graph(init, cases, file, target, features):
    data = init(cases / file, target)[0].data
    assert data.features == features and set(features[-2:]) <= set(data.monotone)
