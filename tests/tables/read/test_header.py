"""The names of columns whose header has several rows."""

import pytest

from geoml_cli.tables.read.header import Header


@pytest.mark.parametrize(
    ("above", "below", "name"),
    [
        ("H(m)", "m", "H(m)"),
        ("H (m)", "[m]", "H (m)"),
        ("σc/MPa", "(MPa)", "σc/MPa"),
        ("埋深（m）", "（m）", "埋深（m）"),
        ("depth_m", "m", "depth_m"),
        ("PF (kg/m3)", "kg/m³", "PF (kg/m3)"),
        ("H", "m", "H m"),
        ("H(m)", "ft", "H(m) ft"),
        ("H(m)", "mean", "H(m) mean"),
    ],
)
def test_a_unit_is_not_repeated(above, below, name):
    header = Header([0, 1], [[above, below]])
    assert header.names == [name]
    assert header.short_names().find(f"{above} {below}") == [0]
