"""Features that define the target, alone or as a product or ratio."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.tables.copies import last_place
from geoml_cli.tables.findings.columns import find_useless_columns
from geoml_cli.tables.findings.hindsight import FEWEST_ROWS, predictions, running_sums
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import Finding, Table

# A leak may show in only this share of the rows, with gaps in the rest.
_LEAST_KNOWN = 0.2
# The share of the errors of always guessing the commonest class that a leak removes.
_CLASS_LEAK = 0.95
# The share of the variance of the target's ranks that a leak explains. If a few rows are typos, it
# must explain the second share without them, and the third with them.
_RANK_LEAK = 0.99
_RANK_LEAK_WITHOUT_TYPOS = 0.998
_RANK_LEAK_WITH_TYPOS = 0.25
# A column is a multiple of the target if their ratio is constant to within 1.5% in 60% of the rows.
# Two measurements never agree so closely.
_EXACT, _EXACT_ROWS = 0.015, 0.6

# Products are sought among this many columns, those most correlated with the target.
_FACTORS = {"regression": 24, "classification": 8}
# Products are screened on this many rows, and the best few are then judged on all.
_SCREENED_ROWS, _SHORTLIST = 120, 10
# A product is judged by the spread between these quantiles, so typos do not hide it.
_BULK = (0.15, 0.85)
# The share of the variance of the target's log that a leak explains.
_PRODUCT_LEAK = 0.96
# A computed target misses its formula by rounding alone, and a measured one scatters about its
# law. This is the widest spread of the misses, in natural logs, beyond the target's own rounding.
_WIDEST_MISS = 0.1
# A column is no factor if it removes this share of the errors of guessing the class by itself.
_STRONG_COLUMN = 0.8

_SAMPLED_ROWS = 2_000


def find_leaks(subject: Subject) -> Iterator[Finding]:
    """Yield the features that give the target away, alone or as a product or ratio."""
    table = subject.table
    useless = {finding.columns[0] for finding in find_useless_columns(subject)}
    rows = np.arange(table.main_rows)
    if len(rows) > _SAMPLED_ROWS:
        rows = np.random.default_rng(0).choice(rows, _SAMPLED_ROWS, replace=False)
    y = table.y[rows]
    if len(rows) < FEWEST_ROWS or np.ptp(y) == 0:
        return
    sampled = {
        name: values[rows] for name, values in subject.columns.items() if name not in useless
    }
    alone = dict(_single_leaks(table, sampled, y))
    for name, evidence in alone.items():
        yield _leak_finding(table, (name,), name, evidence)
    numeric = {n: v for n, v in sampled.items() if v.dtype != object and n not in alone}
    made = dict.fromkeys(predictions(table, numeric, y), "prediction")
    # A sum shows only between neighbouring rows, so the sample will not do.
    head = np.arange(min(table.main_rows, _SAMPLED_ROWS))
    listed = {name: subject.columns[name][head] for name in numeric}
    made |= dict.fromkeys(running_sums(listed, table.y[head], table.sites(head)), "running_sum")
    for name, kind in made.items():
        advice = Message("findings.remove_hindsight")
        message = Message(f"findings.made_{kind}", name=name, target=table.target, advice=advice)
        yield Finding(kind, True, message, (name,))
        del numeric[name]
    if found := _product_leak(table, numeric, y):
        powers, evidence = found
        yield _leak_finding(table, tuple(powers), _product_text(powers), evidence)


def _leak_finding(table: Table, names: tuple[str, ...], term: str, evidence: Message) -> Finding:
    may_be_criterion = len(names) > 1 and table.classes
    advice = Message("findings.leak_or_criterion" if may_be_criterion else "findings.remove_leak")
    code = "findings.leak_column" if len(names) == 1 else "findings.leak_product"
    message = Message(code, term=term, target=table.target, evidence=evidence, advice=advice)
    return Finding("leak", True, message, names)


def _product_text(powers: dict[str, int]) -> str:
    above = " × ".join(name for name, power in powers.items() if power > 0) or "1"
    below = [name for name, power in powers.items() if power < 0]
    divisor = f"({' × '.join(below)})" if len(below) > 1 else "".join(below)
    return f"{above} / {divisor}" if below else above


def _single_leaks(
    table: Table, columns: dict[str, np.ndarray], y: np.ndarray
) -> Iterator[tuple[str, Message]]:
    """Yield each column that defines the target, with the evidence."""
    for name, values in columns.items():
        known = ~pd.isna(values)
        if known.sum() < _rows_needed(y) or np.ptp(y[known]) == 0:
            continue
        if table.task == "classification":
            if right := _class_share(values[known], y[known]):
                yield name, Message("findings.gives_class", share=right)
            elif right := _recoded_share(values[known], y[known]):
                yield name, Message("findings.follows_class", share=right)
        elif values.dtype == object:
            continue
        elif correlation := _rank_leak(values[known], y[known]):
            yield name, Message("findings.rank_correlation", correlation=correlation)
        elif multiple := _multiple_leak(values[known], y[known]):
            yield name, multiple


def _rows_needed(y: np.ndarray) -> float:
    """Return the number of rows in which a leak must show."""
    return max(FEWEST_ROWS, _LEAST_KNOWN * len(y))


def _class_share(values: np.ndarray, y: np.ndarray, least: float = _CLASS_LEAK) -> float | None:
    """Return the share of rows whose class follows from the values, if it shows a leak."""
    sizes = np.bincount(y)
    baseline_errors = len(y) - sizes.max()
    if baseline_errors < 5:
        return None
    levels = np.unique(values, return_inverse=True)[1]
    counts = np.bincount(levels * len(sizes) + y, minlength=(levels.max() + 1) * len(sizes))
    counts = counts.reshape(-1, len(sizes))
    if values.dtype != object:
        right = _right_by_thresholds(counts[:, sizes > 0])
    else:  # one row of each label is right by construction
        right = counts.max(axis=1).sum() if len(counts) <= len(y) / 8 else 0
    return right / len(y) if len(y) - right <= (1 - least) * baseline_errors else None


def _right_by_thresholds(counts: np.ndarray) -> int:
    """Return the most rows that can be classified right with one interval for each class.

    `counts` has a row for each value, in order, and a column for each class.
    """
    centres = np.arange(len(counts)) @ counts / counts.sum(axis=0)
    below = np.zeros((len(counts) + 1, counts.shape[1]), int)
    np.cumsum(counts, axis=0, out=below[1:])
    best = np.zeros(len(below), int)
    for members in below.T[np.argsort(centres)]:
        best = np.maximum.accumulate(best - members) + members
    return int(best[-1])


def _recoded_share(values: np.ndarray, y: np.ndarray) -> float | None:
    """Return the share of rows whose value follows from the class, as a coarser grade does."""
    levels, distinct = pd.factorize(values)
    if len(distinct) > len(np.unique(y)) + 2:
        return None
    return _class_share(y.astype(object), levels)


def _multiple_leak(values: np.ndarray, y: np.ndarray) -> Message | None:
    """Return the evidence if the values are the target times a constant in most rows."""
    is_nonzero = (values != 0) & (y != 0)
    if is_nonzero.sum() < FEWEST_ROWS:
        return None
    ratios, sizes = values[is_nonzero] / y[is_nonzero], np.log(np.abs(y[is_nonzero]))
    factor = np.median(ratios)
    misfit = np.abs(ratios - factor)
    is_exact = misfit <= _EXACT * abs(factor)
    if is_exact.mean() < _EXACT_ROWS:
        return None
    # Two columns that hardly vary are in proportion too.
    spread = np.median(np.abs(sizes[is_exact] - np.median(sizes[is_exact])))
    if spread * abs(factor) <= 15 * np.median(misfit[is_exact]) + 1e-9 * abs(factor):
        return None
    return Message("findings.is_multiple", factor=factor, share=is_exact.mean())


def _rank_leak(values: np.ndarray, y: np.ndarray) -> float | None:
    """Return the rank correlation if it shows a leak, with or without the 3% that fit worst."""
    if not np.ptp(values):
        return None
    ranks = pd.DataFrame(np.column_stack([values, y])).rank().to_numpy()
    correlation = np.corrcoef(ranks.T)[0, 1]
    if correlation**2 >= _RANK_LEAK:
        return correlation
    if correlation**2 < _RANK_LEAK_WITH_TYPOS:
        return None
    centred = ranks - ranks.mean(axis=0)
    misfit = np.abs(centred[:, 0] - np.sign(correlation) * centred[:, 1])
    bulk = ranks[misfit <= np.quantile(misfit, 0.97)]
    if not np.ptp(bulk, axis=0).all():
        return None
    correlation = np.corrcoef(bulk.T)[0, 1]
    return correlation if correlation**2 >= _RANK_LEAK_WITHOUT_TYPOS else None


def _product_leak(
    table: Table, columns: dict[str, np.ndarray], y: np.ndarray
) -> tuple[dict[str, int], Message] | None:
    """Return the power of each factor, and the evidence. Products are sought as sums of logs."""
    logs = pd.DataFrame({name: _log(v) for name, v in columns.items() if _is_positive(v, y)})
    if len(logs.columns) < 2:
        return None
    target = _log(y) if table.task == "regression" else y
    with np.errstate(invalid="ignore", divide="ignore"):
        strength = logs.corrwith(pd.Series(target)).abs()
    strongest = set(strength.nlargest(_FACTORS[table.task]).index)
    names = [name for name in logs if name in strongest]
    search = _measured_product if table.task == "regression" else _graded_product
    found = search(logs[names].to_numpy(), target)
    if found is None:
        return None
    powers = {name: power for name, power in zip(names, found[0], strict=True) if power}
    return powers, found[1]


def _is_positive(values: np.ndarray, y: np.ndarray) -> bool:
    """Return whether a column is positive in enough rows, and in 95% of those that have a value."""
    positive = np.sum(values > 0)
    return bool(positive >= _rows_needed(y) and positive >= 19 * np.sum(values <= 0))


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values > 0, values, np.nan))


def _measured_product(logs: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, Message] | None:
    """Return the fewest columns, each to the power 1 or -1, whose product is proportional to y."""
    count = logs.shape[1]
    fullest = np.argsort(np.isnan(logs).sum(axis=1) + count * np.isnan(target), kind="stable")
    # Half are the rows with the fewest gaps, so that columns that are seldom filled meet too.
    half = _SCREENED_ROWS // 2
    screened = np.union1d(fullest[:half], np.arange(len(target))[:: len(target) // half + 1])
    for size in range(2, min(3, count) + 1):
        sets = np.array(list(combinations(range(count), size)))
        signs = np.array(list(product((1, -1), repeat=size)))
        left = _unexplained(logs[screened], target[screened], sets, signs, FEWEST_ROWS / 2)
        sets = sets[np.argsort(left.min(axis=1))[:_SHORTLIST]]
        left = _unexplained(logs, target, sets, signs, _rows_needed(target))
        best_set, best_signs = np.unravel_index(left.argmin(), left.shape)
        if left.min() > 1 - _PRODUCT_LEAK:
            continue
        misses = target - logs[:, sets[best_set]] @ signs[best_signs]
        if np.ptp(np.nanquantile(misses, _BULK)) > _WIDEST_MISS + _rounding(target):
            continue
        # A product must clearly improve on what one of its factors explains by itself.
        factors = pd.DataFrame(np.column_stack([target, logs[:, sets[best_set]]]))
        alone = factors.corr("spearman").iloc[1:, 0].abs().max()
        if left.min() <= (1 - alone**2) / 4:
            powers = np.zeros(count, int)
            powers[sets[best_set]] = signs[best_signs]
            return powers, Message("findings.explains_variance", share=1 - left.min())
    return None


def _rounding(logs: np.ndarray) -> float:
    """Return the last decimal place of the values behind these logs, as a share of their median."""
    values = np.exp(logs[~np.isnan(logs)])
    return float(np.quantile(last_place(values), 0.25) / np.median(values))


def _unexplained(
    logs: np.ndarray, target: np.ndarray, sets: np.ndarray, signs: np.ndarray, fewest: float
) -> np.ndarray:
    """Return the share of the target's variance that each product leaves, in the bulk of the rows.

    `sets` (columns) and `signs` (powers) have a line of factors each, and the result is sets by
    signs. A product known in too few rows leaves all.
    """
    factors, target = logs.T.astype(np.float32)[sets], target.astype(np.float32)
    known = ~np.isnan(target + factors.sum(axis=1, keepdims=True))
    counts = known.sum(axis=-1, keepdims=True)
    spread = _bulk_spread(np.where(known, target, np.nan), counts)
    left = _bulk_spread(target - signs.astype(np.float32) @ factors, counts)
    is_judged = (counts[..., 0] >= fewest) & (spread > 0)
    return np.divide(left, spread, out=np.ones(left.shape), where=is_judged) ** 2


def _bulk_spread(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the spread between the `_BULK` quantiles along the last axis, of `counts` values.

    Sorting puts gaps last, and is far quicker than `nanquantile`.
    """
    positions = np.round((counts - 1) * np.array(_BULK)).astype(int)
    ends = np.take_along_axis(np.sort(values), positions, axis=-1)
    return ends[..., 1] - ends[..., 0]


def _graded_product(logs: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Message] | None:
    """Find two columns whose product or ratio falls into one interval for each class."""
    # A column that nearly separates the classes will do so fully with some partner, by chance.
    known = ~np.isnan(logs.T)
    weak = [
        at
        for at, rows in enumerate(known)
        if not _class_share(logs[rows, at], y[rows], _STRONG_COLUMN)
    ]
    for (first, second), sign in product(combinations(weak, 2), (1, -1)):
        rows = known[first] & known[second]
        combined = np.round(logs[rows, first] + sign * logs[rows, second], 9)
        if rows.sum() >= _rows_needed(y) and (right := _class_share(combined, y[rows])):
            powers = np.zeros(logs.shape[1], int)
            powers[[first, second]] = 1, sign
            return powers, Message("findings.gives_class", share=right)
    return None
