import numpy as np
import pytest

from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.text import number, number_like, score_format, warnings
from tests.support import measured


@pytest.mark.parametrize("gaps", [1, 10])
def test_dropped_rows_are_warned_of_once(gaps, run_study):
    frame = measured(30)
    frame.loc[: gaps - 1, "a"] = np.nan
    run = RunFolder(run_study(frame, {"m": {"type": "linear"}}, {"drop_incomplete": True}))
    assert sum(f"dropped ({gaps})" in warning for warning in warnings(run)) == 1


def test_scores_are_as_precise_as_their_interval():
    assert score_format(0.8331, (0.45, 0.97))(0.8156) == "0.82"
    assert score_format(0.8331, (0.825, 0.841))(0.8156) == "0.816"
    assert score_format(25.606, None)(25.867) == "26"


def test_one_far_end_of_an_interval_takes_no_digits_from_the_score():
    r2 = score_format(0.285, (-4011.4, 0.9999))
    assert [r2(value) for value in (0.233, 0.9, -4011.4)] == ["0.23", "0.90", "-4000"]
    assert score_format(61.2, (9.8, 3000.0))(61.2) == "61"


def test_significant_digits_and_an_intervals_decimals():
    values = [0.69512, 0.034, 9.996, 1234.5, -0.0, 1.234e-7]
    assert [number(v, 3) for v in values] == ["0.695", "0.0340", "10.0", "1230", "0.00", "1.23e-07"]
    assert [number_like(end, 0.699) for end in (0.00289, -1e-5, 120.4)] == ["0.003", "0.000", "120"]
