"""Columns that are computed from others are found, and mere correlations are not."""

import numpy as np
import pandas as pd
import pytest

from geoml_cli import formula
from geoml_cli.tables.relations import find_relations

WRONG = tuple(range(3, 200, 13))


def synthetic(rows=200):
    rng = np.random.default_rng(0)
    ranges = {"a": (60, 220), "b": (5, 50), "c": (0.2, 1), "d": (2, 8), "e": (1, 25), "f": (1, 9)}
    return {name: rng.uniform(*ends, rows).round(2) for name, ends in ranges.items()}


@pytest.mark.parametrize(
    "expression",
    [
        "a * b * c * d",
        "b / a",
        "0.65 * a * c * d / b",
        "a / sqrt(b)",
        "a / b^(1/3)",
        "3.281 * b",
        "a + b + e",
        "(a - b) / (a + b)",
        "a * b / (2 * (a + b))",
        "(a - b) / e",
        "9 * ln(b) + 44",
    ],
)
def test_a_formula_is_found_despite_rounding_gaps_and_wrong_rows(expression):
    columns = synthetic()
    true = formula.evaluate(expression, columns)
    columns["x"] = true.round(3)
    columns["x"][list(WRONG)] *= 1.6
    columns["b"][[0, 50]] = columns["f"][::5] = np.nan
    (relation,) = find_relations(columns)
    assert (relation.column, set(relation.parts)) == ("x", set(formula.names_in(expression)))
    assert relation.wrong_rows == WRONG
    np.testing.assert_allclose(formula.evaluate(relation.formula, synthetic()), true, rtol=2e-3)


def test_a_curve_of_unknown_form_has_no_formula():
    columns = synthetic()
    depth = columns["e"]
    columns["x"] = np.where(depth < 9.15, 1 - 0.00765 * depth, 1.174 - 0.0267 * depth).round(3)
    columns["x"][list(WRONG)] /= 2
    (relation,) = find_relations(columns)
    assert (relation.column, relation.parts, relation.formula) == ("x", ("e",), None)
    assert (relation.signs, relation.wrong_rows) == ((-1,), WRONG)


@pytest.mark.parametrize("names", ["xyz", "zyx", "丙甲乙"])
def test_a_chain_comes_in_order_whatever_its_names(names):
    columns = synthetic()
    ratio = columns["a"] / columns["b"]
    first, second, third = names
    columns[second] = ((ratio - 1) / (ratio + 1)).round(3)
    columns[first], columns[third] = ratio.round(5), (columns["e"] / columns["a"]).round(6)
    relations = {r.column: r.parts for r in find_relations(dict(reversed(columns.items())))}
    assert relations == {first: ("a", "b"), second: (first,), third: ("a", "e")}
    assert list(relations).index(first) < list(relations).index(second)


@pytest.mark.parametrize("rows", [8, 15, 40, 400])
def test_close_measurements_and_ratings_are_no_relation(rows):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        common = rng.lognormal(0, 0.6, rows)
        columns = {f"m{p}": (10 * common**p * rng.lognormal(0, 0.04, rows)) for p in (1, 0.5, -1)}
        columns["twin"] = 3 * common * rng.lognormal(0, 0.04, rows)
        columns |= {f"r{at}": rng.integers(1, 5, rows).astype(float) for at in range(3)}
        columns["double"] = 2 * columns["r0"]
        assert find_relations({name: values.round(2) for name, values in columns.items()}) == []


def test_a_product_is_found_among_many_columns_and_rows():
    values = np.random.default_rng(0).uniform(1, 9, (120, 5_000)).round(2)
    columns = {f"c{at}": column for at, column in enumerate(values)}
    columns["x"] = values[7] * values[50] / values[99]
    assert [r.parts for r in find_relations(columns)] == [("c50", "c7", "c99")]


def test_the_wrong_ratios_of_the_rockburst_cases(cases):
    frame = pd.read_csv(cases / "rockburst_zhou2016_sources.csv").select_dtypes(float)
    relations = find_relations({name: column.to_numpy() for name, column in frame.items()})
    assert {relation.column for relation in relations} == {"scf", "b1", "b2"}
    rows = {row + 1 for relation in relations for row in relation.wrong_rows}
    assert rows == {20, 21, 24, 96, 97, 98, 244, 245, 246}


def test_a_factor_that_is_one_in_most_rows_is_found():
    columns = synthetic()
    columns["f"] = np.where(np.arange(200) % 12, 1, 1.3)
    columns["x"] = (columns["a"] * columns["c"] * columns["f"]).round(3)
    (relation,) = find_relations(columns)
    assert (relation.parts, relation.wrong_rows) == (("a", "c", "f"), ())


def test_relations_that_share_columns_are_told_apart(cases):
    frame = pd.read_csv(cases / "blast_log.csv").apply(pd.to_numeric, errors="coerce")
    relations = find_relations({name: column.to_numpy(float) for name, column in frame.items()})
    parts = {relation.column: relation.parts for relation in relations}
    assert parts["Powder Factor(kg/m3)"] == ("Explosive(kg)", "Volume(m3)")
