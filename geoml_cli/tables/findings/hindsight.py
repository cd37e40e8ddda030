"""Columns that cannot have been known before the target: its predictions and running sums."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from geoml_cli.tables.table import Table
from geoml_cli.tables.units import split_header
from geoml_cli.tables.vocabulary import words_of

# Fewer rows than this show no leak of any kind.
FEWEST_ROWS = 20
_PREDICTED = re.compile(
    r"\b(predict\w*|pred|fitted|forecast\w*|estimated?|calc(ulated)?|computed|model\w*|output)\b"
    r"|\b(ann|svm|svr|rf|gpr|xgb\w*|anfis|regression)\b|预测|拟合|计算|估算|模型|输出|神经网络"
)
# What a header may say besides, and still name no quantity of its own.
_FILLER_WORDS = re.compile(
    r"\b(value|class|grade|label|probability|score)\b|值|结果|等级|类别|概率"
)
# Lin's concordance with the target, for a column that is named as a prediction and for any other.
_NAMED_CONCORDANCE, _CONCORDANCE = 0.5, 0.85
# The rank correlation with the target below which a column is of no use as its prediction.
_WEAKEST = 0.3
# A fitted model errs to both sides: its mean error is at most this share of their scatter.
_BIAS = 0.5
# The share of a prediction's variance that the features explain, since it was made from them.
_FROM_FEATURES = 0.5
# How far a listed error may be from the true one, as a share of how much the errors vary.
_ERROR_TOLERANCE = 0.2
# How closely the steps of a running sum follow the target, by rank or as a share of the rows.
_SUM_AGREEMENT = 0.95
# The share of rows in which a running sum does not fall. In the others it starts again.
_RISING = 0.7


def predictions(table: Table, columns: dict[str, np.ndarray], y: np.ndarray) -> list[str]:
    """Return the columns that hold some model's predictions of the target, then their errors."""
    found = [name for name in columns if _is_prediction(name, table, columns, y)]
    if table.classes:
        return found
    others = [name for name in columns if name not in found]
    return found + [
        name for name in others if any(_is_error(columns[name], columns[one], y) for one in found)
    ]


def _is_error(values: np.ndarray, predicted: np.ndarray, y: np.ndarray) -> bool:
    """Return whether the values are a prediction's error or ratio, in any of the usual forms."""
    miss = predicted - y
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.array([miss / y, miss / predicted, predicted / y, y / predicted])
    forms = pd.DataFrame(np.abs(np.vstack([miss, miss**2, shares, 100 * shares])).T)
    forms = forms.where(np.isfinite(forms))[~np.isnan(values + miss)]
    misfit = forms.sub(np.abs(values[forms.index]), axis=0).abs().median()
    spread = (forms - forms.median()).abs().median()
    return len(forms) >= FEWEST_ROWS and bool((misfit < _ERROR_TOLERANCE * spread).any())


def _is_prediction(name: str, table: Table, columns: dict[str, np.ndarray], y: np.ndarray) -> bool:
    known = ~np.isnan(columns[name])
    values, y = columns[name][known], y[known]
    if len(values) < FEWEST_ROWS or not np.ptp(values) or not np.ptp(y):
        return False
    is_named = bool(_PREDICTED.search(words_of(name)))
    # `Estimated depth` is an input. A bare `Predicted` can only be of the target, on any scale.
    rest = _FILLER_WORDS.sub(" ", _PREDICTED.sub(" ", words_of(name))).split()
    is_bare = set(rest) <= set(words_of(table.target).split())
    says_predicted = re.search("pred|预测", name.lower())
    if is_bare and says_predicted and _rank_correlation(values, y) >= _WEAKEST:
        return True
    if table.classes:
        # Ratings are coded like grades and follow them, so only the name can tell.
        is_graded = len(np.unique(values)) <= len(table.classes)
        return is_named and is_graded and _rank_correlation(values, y) >= _NAMED_CONCORDANCE
    # The previous reading of a series is known beforehand. It repeats the target of other rows.
    is_earlier = np.isin(values, y).mean() > 0.8 and 2 * len(np.unique(y)) > len(y)
    if (values > 0).all() and (y > 0).all():
        values, y = np.log(values), np.log(y)
    miss = values - y
    concordance = 1 - np.mean(miss**2) / (values.var() + y.var() + miss.mean() ** 2)
    if is_named:
        return bool(concordance >= _NAMED_CONCORDANCE)
    if concordance < _CONCORDANCE or abs(miss.mean()) > _BIAS * miss.std() or is_earlier:
        return False
    units = {split_header(header)[1] for header in (name, table.target)} - {None}
    others = {n: v[known] for n, v in columns.items() if n != name and n in table.features}
    return len(units) < 2 and _explained_share(values, others) >= _FROM_FEATURES


def _explained_share(values: np.ndarray, others: dict[str, np.ndarray]) -> float:
    """Return the adjusted R² of a linear fit of the values' ranks on those of other columns."""
    ranks = pd.DataFrame(others, index=range(len(values))).rank(pct=True).fillna(0.5)
    X, target = np.column_stack([np.ones(len(values)), ranks]), pd.Series(values).rank().to_numpy()
    left = target - X @ np.linalg.lstsq(X, target, rcond=None)[0]
    freedom = len(values) - X.shape[1]
    return 1 - left @ left / freedom / target.var(ddof=1) if freedom > 0 else 0


def running_sums(
    columns: dict[str, np.ndarray], y: np.ndarray, sites: np.ndarray | None
) -> Iterator[str]:
    """Yield the columns that grow from row to row by the row's own target, or a multiple of it."""
    as_listed = np.arange(len(y))
    for name, values in columns.items():
        # Sorting a sum restores the order in which it was made, if the rows have been moved.
        by_size = np.lexsort((values,) if sites is None else (values, sites))
        orders = (as_listed, as_listed[::-1], by_size)
        if _adds_target(values, y) or any(_grows_by_target(name, columns, y, o) for o in orders):
            yield name


def _adds_target(values: np.ndarray, y: np.ndarray) -> bool:
    """Return whether each value, less its row's target, is another row's value or zero."""
    own, by_chance = (
        np.isin((values - added).round(6), [0, *values.round(6)]).mean()
        for added in (y, np.random.default_rng(0).permutation(y))
    )
    return bool(own >= _SUM_AGREEMENT and by_chance < 0.6 and len(np.unique(values)) >= FEWEST_ROWS)


def _grows_by_target(
    name: str, columns: dict[str, np.ndarray], y: np.ndarray, order: np.ndarray
) -> bool:
    """Return whether a column's rises from row to row, in this `order`, follow the target."""
    values, y = columns[name][order], y[order][1:]
    steps = _rises(values)
    if steps is None or (alone := _rank_correlation(steps, y)) < 0.5:
        return False
    # A rate is summed over intervals of depth or time, which may be uneven.
    best = alone
    for other in columns.keys() - {name}:
        intervals = _rises(columns[other][order])
        if intervals is not None and _rank_correlation(intervals, y) < alone:
            rates = steps / np.where(intervals > 0, intervals, np.nan)
            best = max(best, _rank_correlation(rates, y))
    # The steps must follow the target far better than the column itself does. Steps of time often
    # widen as time goes on, and so follow anything that grows with it.
    return best >= _SUM_AGREEMENT and 1 - best**2 < (1 - _rank_correlation(values[1:], y) ** 2) / 4


def _rises(values: np.ndarray) -> np.ndarray | None:
    """Return each row's rise from the last, NaN where it falls; None if it often falls."""
    steps = np.diff(values)
    if np.sum(steps >= 0) < _RISING * np.sum(~np.isnan(steps)):
        return None
    # Single precision drops the residue of subtraction, which would rank equal steps apart.
    return np.where(steps >= 0, steps, np.nan).astype(np.float32)


def _rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return the size of the rank correlation, or 0 if too few rows show it."""
    pair = pd.DataFrame(np.column_stack([first, second]))
    return abs(np.nan_to_num(pair.corr("spearman", min_periods=FEWEST_ROWS // 2).iloc[0, 1]))
