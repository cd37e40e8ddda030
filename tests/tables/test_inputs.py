"""Which of a file's columns a name stands for, in training and afterwards."""

from types import SimpleNamespace

import numpy as np
import pytest

from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.errors import InputError
from geoml_cli.models.types.formula import fit as fit_formula
from geoml_cli.tables.load import load_new_rows, new_rows_from_values

TABLE = "a,b,c,y\n1,2,5,N\n2,4,6,H\n9,9,9,\n3,8,7,N\n4,16,8,H\n"
CHAIN = {
    "derive": {"a": "a * 10", "s": "b + 1", "r": "s / a", "idle": "c * 2"},
    "features": ["r", "c"],
    "drop_incomplete": True,
}


def trained(**keys):
    return Data(**{"path": "table.csv", "target": "y"} | keys)


def test_a_table_keeps_the_raw_columns_behind_derived_features(read, save):
    test = Reading(path=save("s,a,c,y\n3,7,1,N\n", "test.csv"))
    inputs = read(TABLE, test, **CHAIN).table.inputs
    np.testing.assert_equal(inputs, {"b": [2, 4, 8, 16, np.nan], "a": [1, 2, 3, 4, 7]})
    assert read(TABLE, drop_incomplete=True).table.inputs == {}


def test_new_rows_keep_the_raw_columns_behind_derived_features(save):
    data = trained(**CHAIN)
    typed = new_rows_from_values(data, {"a": "2", "b": "3", "c": "1"}, {}, impute=False)
    np.testing.assert_equal(typed.inputs, {"b": [3], "a": [2]})
    direct = load_new_rows(data, Reading(path=save("r,c\n1,2\n")), {}, impute=False)
    np.testing.assert_equal(direct.inputs, {"b": [np.nan], "a": [np.nan]})


def test_a_column_wins_over_the_constant_pi(read):
    content = "ll,pi,y\n40,8,N\n60,26,H\n68,18,N\n30,5,H\n"
    loaded = read(content, derive={"pl": "ll - pi"}, features=["pl"])
    assert (loaded.table.X[:, 0].tolist(), loaded.derive) == ([32, 34, 50, 25], {"pl": "ll - pi"})
    data = trained(derive=loaded.derive, features=["pl"])
    with pytest.raises(InputError, match="No value for 'pi'"):
        new_rows_from_values(data, {"ll": "40"}, {}, impute=False)


def test_a_mapped_or_derived_column_wins_over_the_constant_pi(read):
    keys = {"features": ["r"], "drop_incomplete": True}
    assert read(TABLE, columns={"pi": "b"}, derive={"r": "c - pi"}, **keys).table.X[0] == 3
    assert read(TABLE, derive={"pi": "b - a", "r": "c - pi"}, **keys).table.X[0] == 4


def test_the_training_table_settles_what_pi_is(read, save):
    path = save("a,pi,y\n2,30,N\n", "other.csv")
    keys = {"derive": {"r": "a * pi"}, "features": ["r"], "drop_incomplete": True}
    loaded = read(TABLE, Reading(path=path), **keys)
    data = trained(derive=loaded.derive, features=["r"])
    new = load_new_rows(data, Reading(path=path), {}, impute=False)
    assert loaded.table.X[-1, 0] == new.X[0, 0] == 2 * np.pi


@pytest.mark.parametrize(("second", "expected"), [("pi", 32), ("w", 40 - np.pi)])
def test_a_feature_wins_over_the_constant_pi_in_the_formula_model(second, expected):
    X = np.array([[40.0, 8.0]])
    rule = fit_formula(SimpleNamespace(names=("ll", second)), {"expression": "ll - pi"})
    assert rule.scores(X) == expected


@pytest.mark.parametrize(
    "keys",
    [
        {"features": ["H", "h"]},
        {"features": ["r"], "derive": {"r": "H / h"}},
        {"features": ["H", "r"], "derive": {"r": "h * 2"}},
    ],
)
def test_one_column_never_serves_two_inputs(refusal, save, keys):
    both, one = "H,h,y\n1,2,a\n2,3,b\n3,4,a\n4,5,b\n", "H,y\n1,a\n2,b\n3,a\n4,b\n"
    other = Reading(path=save(one, "other.csv"))
    assert "no column 'h'" in refusal(one, **keys)
    assert "no column 'h'" in refusal(both, test=other, **keys)
    with pytest.raises(InputError, match="no column 'h'"):
        load_new_rows(trained(**keys), other, {}, impute=True)
    with pytest.raises(InputError, match="No value for 'h'"):
        new_rows_from_values(trained(**keys), {"H": "400"}, {}, impute=True)


@pytest.mark.parametrize(
    ("keys", "header", "words"),
    [
        ({"features": ["Vp", "vP"]}, "VP", "the same column"),
        ({"features": ["h", "H"], "columns": {"h": "H", "H": "height"}}, "H", "the same column"),
        ({"features": ["w"], "target": "W"}, "W", "no column 'w'"),
        ({"features": ["h"], "derive": {"h": "H * k"}}, "H", "no column 'k'"),
        ({"features": ["h"], "derive": {"h": "h * k"}}, "h", "no column 'k'"),
    ],
)
def test_a_column_is_not_taken_for_its_namesake(save, keys, header, words):
    with pytest.raises(InputError, match=words):
        load_new_rows(trained(**keys), Reading(path=save(f"{header}\n4\n")), {}, impute=True)


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ({"cc": "1"}, "no input 'cc'. Did you mean 'c'"),
        ({"idle": "1"}, "no input 'idle'"),
        ({"y": "N"}, "no input 'y'"),
        ({"r": "1"}, "--value r would not be used"),
        ({"s": "1"}, "--value s would not be used"),
        ({"Load": "1"}, "would not be used"),
    ],
)
def test_every_typed_value_must_be_used(extra, words):
    data = trained(**CHAIN, columns={"b": "Load"})
    with pytest.raises(InputError, match=words):
        new_rows_from_values(data, {"a": "2", "b": "3", "c": "1"} | extra, {}, impute=False)
