"""Columns that define the target, alone or as a product or ratio."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.tables.findings import useless_columns
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import Finding, Table

_FEWEST_ROWS = 20
_SAMPLED_ROWS = 2_000
# The share of the errors of always guessing the commonest class that a leak removes.
_CLASS_LEAK = 0.95
_STRONG_COLUMN = 0.8
# The share of variance explained: of the target's ranks by one column, of its log by a product.
_RANK_LEAK = 0.99
_PRODUCT_LEAK = 0.95
# Products are sought among this many columns, those most correlated with the target.
_FACTORS = {"regression": 24, "classification": 8}


def find(subject: Subject) -> Iterator[Finding]:
    table = subject.table
    useless = {finding.columns[0] for finding in useless_columns.find(subject)}
    rows = np.arange(table.main_rows)
    if len(rows) > _SAMPLED_ROWS:
        rows = np.random.default_rng(0).choice(rows, _SAMPLED_ROWS, replace=False)
    y = table.y[rows]
    if len(rows) < _FEWEST_ROWS or np.ptp(y) == 0:
        return
    sampled = {
        name: values[rows] for name, values in subject.columns.items() if name not in useless
    }
    alone = dict(_single_leaks(table, sampled, y))
    for name, evidence in alone.items():
        yield _finding(table, (name,), name, evidence)
    numeric = {n: v for n, v in sampled.items() if v.dtype != object and n not in alone}
    features = {name: values for name, values in numeric.items() if name in table.features}
    found = _product_leak(table, features, y)
    if found is None and len(features) < len(numeric):
        found = _product_leak(table, numeric, y)
    if found:
        yield found


def _finding(table: Table, names: tuple[str, ...], term: str, evidence: Message) -> Finding:
    used = set(names) <= set(table.features)
    advice = Message("findings.remove_leak" if used else "findings.avoid_leak")
    code = "findings.leak_column" if len(names) == 1 else "findings.leak_product"
    message = Message(code, term=term, target=table.target, evidence=evidence, advice=advice)
    return Finding("leak", used, message, names)


def _single_leaks(
    table: Table, columns: dict[str, np.ndarray], y: np.ndarray
) -> Iterator[tuple[str, Message]]:
    for name, values in columns.items():
        known = np.ones(len(y), bool) if values.dtype == object else ~np.isnan(values)
        if known.sum() < max(_FEWEST_ROWS, len(y) / 2) or np.ptp(y[known]) == 0:
            continue
        if table.task == "classification":
            right = _class_share(values[known], y[known])
            if right:
                yield name, Message("findings.gives_class", share=right)
        elif values.dtype != object and np.ptp(values[known]) > 0:
            correlation = pd.DataFrame({"x": values, "y": y}).corr("spearman").loc["x", "y"]
            if correlation**2 >= _RANK_LEAK:
                yield name, Message("findings.rank_correlation", correlation=correlation)


def _class_share(values: np.ndarray, y: np.ndarray, least: float = _CLASS_LEAK) -> float | None:
    """The share of rows whose class follows from the values, if it is that of a leak."""
    sizes = np.bincount(y)
    baseline_errors = len(y) - sizes.max()
    if baseline_errors < 5:
        return None
    _, levels = np.unique(values.astype(str) if values.dtype == object else values, False, True)
    counts = np.bincount(levels * len(sizes) + y, minlength=(levels.max() + 1) * len(sizes))
    counts = counts.reshape(-1, len(sizes))
    if values.dtype != object:
        right = _right_by_thresholds(counts[:, sizes > 0])
    else:  # one row of each label is right by construction
        right = counts.max(axis=1).sum() if len(counts) <= len(y) / 8 else 0
    return right / len(y) if len(y) - right <= (1 - least) * baseline_errors else None


def _right_by_thresholds(counts: np.ndarray) -> int:
    """The most rows that one band per class gets right. `counts` is sorted values by classes."""
    centres = np.arange(len(counts)) @ counts / counts.sum(axis=0)
    below = np.zeros((len(counts) + 1, counts.shape[1]), int)
    np.cumsum(counts, axis=0, out=below[1:])
    best = np.zeros(len(below), int)
    for members in below.T[np.argsort(centres)]:
        best = np.maximum.accumulate(best - members) + members
    return int(best[-1])


def _product_leak(table: Table, columns: dict[str, np.ndarray], y: np.ndarray) -> Finding | None:
    """Products and ratios are sums and differences of logs."""
    positive = {name: values for name, values in columns.items() if np.mean(values > 0) >= 0.95}
    if len(positive) < 2:
        return None
    names, X = list(positive), np.column_stack(list(positive.values()))
    rows = (y > 0) if table.task == "regression" else np.ones(len(y), bool)
    if np.mean((X > 0).all(axis=1)) < 0.5:  # too many gaps together: keep the complete columns
        complete = np.flatnonzero((X > 0).all(axis=0))
        names, X = [names[index] for index in complete], X[:, complete]
    rows = rows & (X > 0).all(axis=1)
    if len(names) < 2 or rows.sum() < max(_FEWEST_ROWS, len(y) / 2) or np.ptp(y[rows]) == 0:
        return None
    logs, y = np.log(X[rows]), y[rows]
    target = np.log(y) if table.task == "regression" else y
    chosen = _most_related(logs, target)[: _FACTORS[table.task]]
    search = _measured_product if table.task == "regression" else _graded_product
    found = search(logs[:, chosen], target)
    if found is None:
        return None
    powers = {names[index]: power for index, power in zip(chosen, found[0], strict=True) if power}
    powers = {name: powers[name] for name in names if name in powers}
    return _finding(table, tuple(powers), _spell(powers), found[1])


def _most_related(logs: np.ndarray, target: np.ndarray) -> np.ndarray:
    centred = logs - logs.mean(axis=0)
    strength = np.abs((target - target.mean()) @ centred) / (
        np.linalg.norm(centred, axis=0) + 1e-12
    )
    return np.argsort(-strength, kind="stable")


def _measured_product(logs: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, Message] | None:
    """The fewest columns, each to the power 1 or -1, whose product is proportional to y."""
    covariance = np.cov(np.column_stack([logs, target]).T)
    among, with_target, variance = covariance[:-1, :-1], covariance[-1, :-1], covariance[-1, -1]
    # What one column explains by itself, which a product must clearly improve on.
    unexplained = 1 - np.max(with_target**2 / (np.diag(among) + 1e-12)) / variance
    for size in range(2, min(3, len(among)) + 1):
        sets = np.array(list(combinations(range(len(among)), size)))
        signs = np.array(list(product((1, -1), repeat=size)))
        spread = np.einsum("si,cij,sj->cs", signs, among[sets[:, :, None], sets[:, None]], signs)
        left = 1 + (spread - 2 * with_target[sets] @ signs.T) / variance
        best, sign = np.unravel_index(left.argmin(), left.shape)
        if left.min() <= min(1 - _PRODUCT_LEAK, unexplained / 2):
            powers = np.zeros(len(among), int)
            powers[sets[best]] = signs[sign]
            return powers, Message("findings.explains_variance", share=1 - left.min())
    return None


def _graded_product(logs: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Message] | None:
    """Two columns whose product or ratio falls into one band per class."""
    # A column that nearly separates the classes will do so fully with some partner, by chance.
    weak = [i for i, column in enumerate(logs.T) if not _class_share(column, y, _STRONG_COLUMN)]
    for (first, second), sign in product(combinations(weak, 2), (1, -1)):
        if right := _class_share(np.round(logs[:, first] + sign * logs[:, second], 9), y):
            powers = np.zeros(logs.shape[1], int)
            powers[[first, second]] = 1, sign
            return powers, Message("findings.gives_class", share=right)
    return None


def _spell(powers: dict[str, int]) -> str:
    above = " × ".join(name for name, power in powers.items() if power > 0) or "1"
    below = [name for name, power in powers.items() if power < 0]
    divisor = " × ".join(below)
    if len(below) > 1:
        divisor = f"({divisor})"
    return f"{above} / {divisor}" if below else above
