import numpy as np
import pytest

from geoml_cli.errors import InputError
from geoml_cli.formula import evaluate, names_in

COLUMNS = {"a": np.array([1.0, 4.0]), "σc/MPa": np.array([10.0, np.nan])}


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ("2 * a^2 − 1", [1, 31]),
        ("sqrt(a) × log10(100)", [2, 4]),
        ("where(a > 2, max(a, 5, 3), -a)", [-1, 5]),
        ("(`σc/MPa` > 5) + (a > 0)", [2, np.nan]),
        ("cos(pi)", [-1, -1]),
        ("9 ** 9 ** 9 ** 9", [np.inf, np.inf]),
    ],
)
def test_known_answers(expression, values):
    np.testing.assert_equal(evaluate(expression, COLUMNS), values)


def test_names_come_in_order_once():
    assert names_in("σθ / `σc/MPa` + ln(σθ) * pi") == ["σθ", "σc/MPa"]


@pytest.mark.parametrize(
    "expression",
    [
        *("", "a +", "a; a", "a # b", "a.real", "a[0]", "'x' * 9", "open(a)", "sqrt(a, a)"),
        *("lambda: 1", "[a]", "1 < a < 2", "a and a", "1j", "a << 9", "-" * 500 + "a", "a" * 2000),
    ],
    ids=range(17),
)
def test_anything_else_is_refused(expression):
    with pytest.raises(InputError, match="A formula holds"):
        names_in(expression)
