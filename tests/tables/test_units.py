"""Units in headers, limits, and several tables. All tables here are synthetic."""

import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import geoml_cli
from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.errors import InputError
from geoml_cli.queries.typed_names import TypedNames
from geoml_cli.runs import migrate
from geoml_cli.tables.new_rows import load_new_rows, new_rows_from_values
from geoml_cli.tables.units import convert, split_header
from tests import support
from tests.support import codes_in

LINEAR = {"m": {"type": "linear"}}
PSI_PER_MPA = 145.03773773


def rocks(rows=30, seed=0, header="ucs (MPa)"):
    random = np.random.default_rng(seed)
    ucs, ratio = random.uniform(40, 200, rows).round(1), random.uniform(0.1, 0.9, rows).round(3)
    y = (ucs * ratio + random.normal(0, 9, rows) + 30).round(2)
    return pd.DataFrame({header: ucs, "stress_ratio": ratio, "y": y})


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("σc/MPa", "σc", "MPa"),
        ("E（Gpa）", "E", "GPa"),
        ("ucs [psi]", "ucs", "psi"),
        ("Is(50) [Mpa]", "Is(50)", "MPa"),
        ("ρ/(g·cm⁻³)", "ρ", "g·cm-3"),
        ("Pf_kg_m3", "Pf", "kg/m3"),
        ("Vp m/s", "Vp", "m/s"),
        ("埋深/m", "埋深", "m"),
        ("x50_m", "x50", "m"),
        ("D_mm", "D", "mm"),
        ("S-mm", "S", "mm"),
        ("qc-bot-Mpa", "qc-bot", "MPa"),
        ("A bot-Cm2", "A bot", "cm2"),
        ("charge (t)", "charge", "t"),
        ("Q (kg/delay)", "Q", "kg/delay"),
        *((text, text, None) for text in ("Q (per delay)", "Charge per delay", "MCPD (kg/D)")),
        ("curing time (d)", "curing time", "d"),
        ("charge/kg", "charge", "kg"),
        ("装药量/t", "装药量", "t"),
        ("joints per m", "joints", "1/m"),
        ("blows/ft", "blows", "1/ft"),
        ("pf_kg_per_m3", "pf", "kg/m3"),
        *((text, text, None) for text in ("sigma_cm", "phi_m", "f_cm", "x_bar", "sigma_c_m")),
        *((text, text, None) for text in ("Spacing (S)", "diameter (d)", "ratio (h/d)", "r (HR)")),
        *((text, text, None) for text in ("Vs (Corrected)", "SD(dist)", "depth (min)", "i (Cc)")),
        *((text, text, None) for text in ("passing 2 mm", "blows per 30 cm")),
        *((text, text, None) for text in ("w/h", "σθ/σc", "sigma_t", "sigma_m", "Is(50)", "S/B")),
    ],
)
def test_the_unit_of_a_header(header, name, unit):
    assert split_header(header) == (name, unit)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("Gpa", "MPa", 1000),
        ("kN/m²", "kPa", 1),
        ("g·cm-3", "kg/m3", 1000),
        ("g", "m/s2", 9.80665),
        ("-", "%", 100),
        ("℃", "K", 274.15),
        ("kNm", "kN·m", 1),
        ("kN-m", "N.m", 1000),
        ("kg/cm2", "kPa", 98.0665),
        ("t/m2", "kPa", 9.80665),
        ("ton/m3", "kg/m3", 1000),
        ("gr/cm3", "kg/m3", 1000),
        ("tsf", "psf", 2000),
        ("ksf", "kPa", 47.8802589803),
        ("pcf", "kg/m3", 16.018463374),
        ("pcf", "kN/m3", 0.157087463846),
        ("ips", "mm/s", 25.4),
        ("r/min", "rpm", 1),
        ("lb per delay", "kg/delay", 0.45359237),
        ("kg/hole", "t", 0.001),
        ("mD", "m2", 9.86923266716e-16),
        ("blows/ft", "per m", 3.28083989501),
    ],
)
def test_conversions(source, target, expected):
    assert convert(np.ones(1), source, target) == pytest.approx([expected], rel=1e-10, abs=0)


def test_the_training_file_is_converted_but_not_the_input_of_a_formula_of_that_name(read):
    text = "a (GPa),b (m),y\n0.1,1000,N\n0.2,2000,H\n0.3,500,N\n0.4,10,H\n"
    keys = {"columns": {"b": "b (m)"}, "derive": {"b": "b / 1000"}}
    loaded = read(text, units={"a": "MPa", "b": "km"}, **keys)
    assert loaded.table.X[:2].tolist() == [[100, 1], [200, 2]]
    assert [(n.code, n.arguments["factor"]) for n in loaded.warnings] == [
        ("units.converted", "× 1000")
    ]


def test_labels_are_not_converted_and_other_dimensions_are_refused(read, refusal):
    text = "a (blows),b (m),y\n1,1,N\n2,2,H\n3,5,N\n4,1,H\n"
    keys = {"columns": {"a": "a (blows)", "b": "b (m)"}}
    assert read(text, units={"a": "strokes"}, **keys).table.X[0].tolist() == [1, 1]
    assert "cannot be converted to MPa" in refusal(
        text, units={"a": "strokes", "b": "MPa"}, columns={"a": "a (blows)"}
    )
    assert "no column 'a'" in refusal(text, units={"a": "MPa"})


def test_new_rows_are_converted_however_they_are_given(geoml, run_study, tmp_path):
    folder, new = run_study(rocks(), LINEAR), tmp_path / "new.csv"

    def predicted(*arguments):
        result = geoml("predict", folder, *arguments)
        assert result.code == 0, result.err
        return pd.read_csv(io.StringIO(result.out)).predicted[0], result.err

    expected, _ = predicted("--value", "ucs (MPa)=100", "--value", "stress_ratio=0.5")
    frame = pd.DataFrame({"UCS [psi]": [100 * PSI_PER_MPA], "stress ratio": [0.5]})
    frame.to_csv(new, index=False)
    for arguments in ([new], ["--value", "ucs/GPa=0.1", "--value", "stress ratio=0.5"]):
        value, said = predicted(*arguments)
        assert value == pytest.approx(expected) and "was converted" in said
    assert geoml_cli.open_run(folder).predict(frame).predicted[0] == pytest.approx(expected)
    new.write_text("ucs,stress_ratio\n0.1,0.5\n", encoding="utf-8")
    assert predicted(new, "--set", "data.units={ucs (MPa): GPa}")[0] == pytest.approx(expected)
    new.write_text("ucs (m),stress_ratio\n100,0.5\n", encoding="utf-8")
    assert "cannot be converted" in geoml("predict", folder, new).err


def test_a_test_file_is_converted_and_compared_with_the_training_range(geoml, write_config):
    config = write_config(rocks(), LINEAR, split={"path": "test.csv"})
    text = "ucs (GPa),stress_ratio,y\n0.1,0.5,80\n0.9,0.5,90\n"
    config.with_name("test.csv").write_text(text, encoding="utf-8")
    converted, outside, far = json.loads(geoml("check", config, "--json").out)["notes"]
    assert "from GPa to MPa" in converted and "1 of the test file's 2 rows" in outside
    assert "ucs (MPa) = 900" in far


def test_pint_is_not_imported_while_units_agree(write_config):
    config = write_config(rocks(header="ucs (Mpa)"), LINEAR, {"units": {"ucs (Mpa)": "MPa"}})
    command = [sys.executable, "-X", "importtime", "-m", "geoml_cli", "check", config]
    imports = subprocess.run(
        command, capture_output=True, text=True, check=True, encoding="utf-8"
    ).stderr
    assert " pandas\n" in imports and " pint\n" not in imports


def test_limits_name_the_cell_in_any_file(geoml, refusal, run_study):
    text = "a (GPa),b,y\n0.1,1,N\n0.7,2,H\n0.3,5,N\n0.4,1,H\n"
    message = refusal(text, units={"a": "MPa"}, limits={"a": [0, 600]})
    assert "line 3, column 'a (GPa)': '0.7' gives a = 700" in message
    folder = run_study(rocks(header="ucs"), LINEAR, {"limits": {"stress_ratio": [0, None]}})
    values = ["--value", "ucs=90", "--value", "stress_ratio=-0.01", "--extrapolate"]
    assert "below the lowest possible value" in geoml("predict", folder, *values).err


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"limits": {"aa": [0, 1]}}, "units.not_a_number_column"),
        ({"limits": {"y": [0, 1]}}, "units.not_a_number_column"),
        ({"limits": {"a": [2, 1]}}, "units.limits_order"),
        (
            {"limits": {"c": [0, 3]}, "derive": {"c": "a * b"}, "features": ["c"]},
            "units.above_limit",
        ),
        ({"monotone": {"b": "increasing"}, "categorical": ["b"]}, "units.not_a_number_feature"),
    ],
)
def test_bad_limits_and_directions(refusal, keys, code):
    assert code in codes_in(refusal("a,b,y\n1,1,N\n2,2,H\n3,5,N\n4,1,H\n", **keys))


def test_predict_asks_only_for_the_selected_features(geoml, run_study):
    frame = support.measured(40).assign(y=lambda f: f.a + f.c / 1000)
    folder = run_study(frame, LINEAR, preprocess={"select": {"keep": 1, "trees": 5}})
    alone = geoml("predict", folder, "--value", "a=500", "--json")
    with_unused = geoml("predict", folder, "--value", "a=500", "--value", "b=1", "--json")
    assert json.loads(alone.out)[0]["predicted"] == json.loads(with_unused.out)[0]["predicted"]


def test_several_tables(geoml, write_config, run_config, tmp_path):
    published, own = rocks(header="ucs"), rocks(8, seed=1, header="ucs")
    more = [{"path": "site b.csv", "columns": {"ucs": "Rc"}, "units": {"ucs": "GPa"}}]
    config = write_config(published, LINEAR, {"units": {"ucs": "MPa"}, "more": more})
    own = pd.concat([own, published[4:5]])
    in_gpa = own.assign(ucs=(own.ucs / 1000).round(4)).rename(columns={"ucs": "Rc"})
    in_gpa.to_csv(config.with_name("site b.csv"), index=False, sep=";", decimal=",")
    first = run_config(config, "--set", "data.more.0.skip_lines=[3]")

    assert support.read(first, "data.csv").ucs.tolist() == [*published.ucs, *own.ucs.drop(1)]
    about = json.loads((first / "data.json").read_bytes())
    assert [(row["file"], row["line"]) for row in about["dropped"]] == [("site b.csv", 3)]
    shared = next(f for f in about["findings"] if f["kind"] == "shared_cases")
    assert "line 6 of table.csv, line 10 of site b.csv" in shared["message"]
    last = support.predictions(first, "m", "final").query("row == 31")
    assert last[["file", "line"]].to_numpy().tolist() == [["site b.csv", 2]]

    changes = json.loads(geoml("diff", first, run_config(config), "--json").out)["data"]
    assert [(c["change"], c["file"], c["line"]) for c in changes] == [("added", "site b.csv", 3)]
    shutil.rmtree(config.parent)
    rerun = geoml("rerun", first, "--out", tmp_path / "again", "--no-report", "--jobs", 1)
    assert rerun.code == 0, rerun.err


def test_each_table_needs_a_site(geoml, write_config, run_config):
    published = rocks().assign(site=["A", "B", "C"] * 10)
    config = write_config(published, LINEAR, {"group": "site", "more": [{"path": "own.csv"}]})
    rocks(6, seed=1).to_csv(config.with_name("own.csv"), index=False)
    assert "data.more.0.group_name" in geoml("check", config).err
    named = ["--set", "data.more.0.group_name=Mine"]
    assert set(support.read(run_config(config, *named), "data.csv").site) == {"A", "B", "C", "Mine"}
    by_table = run_config(config, *named, "--set", "data.group=null")
    assert set(support.read(by_table, "data.csv").table) == {"table 1", "Mine"}


def test_the_units_of_a_released_run_stay_labels(tmp_path):
    keys = {"columns": {"ucs": "ucs (MPa)"}, "units": {"ucs": "GPa"}, "derive": {}}
    stored = json.loads((support.ROOT / "tests/stored_runs/format_1/data.json").read_bytes())
    (tmp_path / "data.json").write_text(json.dumps(stored | {"keys": keys}))
    data = Data(target="y", features=["ucs"], **migrate.Format1Folder(tmp_path).data["keys"])
    assert new_rows_from_values(data, {"ucs (MPa)": "90"}, {}).X.tolist() == [[90]]


@pytest.fixture
def read_new(save):
    """Reads one new value of a run's only feature, as `predict` does."""

    def call(feature, header, cell, run_units=None, **keys):
        data = Data(target="y", features=[feature], units=run_units or {})
        reading = Reading(path=save(f"case,{header}\nA,{cell}\n", "new.csv"), **keys)
        return load_new_rows(data, reading, {}).X.item()

    return call


def test_a_count_per_length_is_converted_as_one(read_new):
    assert read_new("joints per m", "joints per ft", 3.048) == pytest.approx(10)
    assert read_new("节理（条/m）", "节理（条/cm）", 0.1) == pytest.approx(10)


@pytest.mark.parametrize(
    ("unit", "meaning", "kg"), [("ton", "t", 1e3), ("gr", "g", 1e-3), ("kt", "kilotonne", 1e6)]
)
def test_an_ambiguous_unit_is_refused_until_the_key_settles_it(read_new, unit, meaning, kg):
    with pytest.raises(InputError, match=rf"{meaning}, .*data\.units"):
        read_new("charge (kg)", f"charge ({unit})", 1)
    with pytest.raises(InputError, match=r"data\.units"):
        read_new(f"charge ({unit})", "charge (kg)", 1)
    assert read_new("charge (kg)", f"charge ({unit})", 1, units={"charge": meaning}) == kg
    settled = {f"charge ({unit})": meaning}
    assert read_new(f"charge ({unit})", f"charge ({unit})", 2, settled) == 2
    assert read_new(f"charge ({unit})", "charge (kg)", kg, settled) == 1


@pytest.mark.parametrize(
    ("feature", "recorded", "other"),
    [
        ("phi_m", {}, "phi"),
        ("Vs (Corrected)", {}, "Vs"),
        ("mean_m", {"mean_m": "none"}, "mean"),
        ("sigma", {"sigma": "MPa"}, "sigma_cm"),
        ("joints per m", {"joints per m": "m"}, "joints per ft"),
    ],
)
def test_another_column_never_serves(read_new, feature, recorded, other):
    with pytest.raises(InputError):
        read_new(feature, other, 1, recorded)


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("sigma_cm", "cm"),
        ("Spacing (S)", "s"),
        ("joints per m", "m"),
        ("Vs (Corrected)", "Corrected"),
        ("charge (ton)", "ton"),
        ("torque_kN_m", "kN/m"),
    ],
)
def test_a_run_with_a_wrongly_recorded_unit_reads_its_own_header(read_new, header, unit):
    assert read_new(header, header, 7, {header: unit}) == 7


def test_the_key_overrules_a_header_in_every_file(geoml, run_study, tmp_path):
    frame = rocks(header="rock_mass_m").rename(columns={"stress_ratio": "ratio (m)"})
    folder = run_study(frame, LINEAR, {"units": {"rock_mass_m": "MPa", "ratio (m)": "none"}})
    assert support.read(folder, "data.csv").rock_mass_m.tolist() == frame.rock_mass_m.tolist()
    run = geoml_cli.open_run(folder)
    expected = run.predict(frame).predicted[0]
    typed = {"rock_mass_m": f"{frame.rock_mass_m[0]}+-0.001", "ratio (m)": frame["ratio (m)"][0]}
    assert run.predict(typed).predicted[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("key", ["span", "span (m)", "Span"])
@pytest.mark.parametrize("header", ["span", "span (m)"])
def test_a_files_unit_is_stated_under_any_name_of_its_column(read_new, key, header):
    assert read_new("span (m)", header, 10, units={key: "ft"}) == 3.048


def test_a_unit_on_a_second_header_line_is_converted(read_new):
    assert read_new("charge", "charge\n-,t", 2, {"charge": "kg"}) == 2000
    assert read_new("span (m)", "span\n-,inches", 100) == 2.54


def test_a_key_that_names_no_column_is_an_error(read_new, read, refusal):
    with pytest.raises(InputError, match=r"data\.units\.spam"):
        read_new("span (m)", "span", 10, units={"spam": "ft"})
    text = "a,b,unused,y\n1,1,1,N\n2,2,1,H\n3,5,1,N\n4,1,1,H\n"
    assert "data.units.c" in refusal(text, units={"c": "m"})
    assert len(read(text, units={"unused": "m"}).table) == 4


def test_a_value_with_its_own_unit_is_converted(read_new):
    def typed(value, units):
        data = Data(target="y", features=["span"], units=units)
        return new_rows_from_values(data, {"span": value}, {}).X.item()

    assert typed("30 ft", {"span": "m"}) == typed("914.4cm", {"span": "m"}) == 9.144
    names = TypedNames(Data(target="y", features=["span"], units={"span": "m"}))
    assert names.held_value("span", "30 ft") == 9.144
    assert read_new("span (m)", "span (cm)", "30 ft", strip=["ft"]) == 9.144
    for value, units in (("30 ft", {}), ("30 kg", {"span": "m"})):
        with pytest.raises(InputError) as error:
            typed(value, units)
        assert "strip" not in str(error.value) and "converted" in str(error.value)
