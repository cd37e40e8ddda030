"""Which of a file's columns a name stands for, in training and afterwards."""

import numpy as np

from geoml_cli.config.data_schema import Data, Reading
from geoml_cli.data.load import load_new_rows, new_rows_from_values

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
