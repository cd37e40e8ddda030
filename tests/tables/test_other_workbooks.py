from pathlib import Path

import pytest

from geoml_cli.config.data_schema import Data
from geoml_cli.tables.load import load


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_older_and_open_workbook_formats_give_their_values(suffix):
    path = Path(__file__).with_name("workbooks") / f"synthetic.{suffix}"
    classes = ["无", "None", "IV", "2"]
    table = load(
        Data(path=str(path), target="等级", features=["应力比", "wet"], classes=classes)
    ).table
    assert table.X.tolist() == [[0.25, 1.5], [0.5, 3], [0.75, 4.5], [1, 6]]
    assert table.y.tolist() == [0, 1, 2, 3]
