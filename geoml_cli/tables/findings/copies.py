"""Cases that occur more than once: duplicates, steps of one test, and oversampled rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import Finding
from geoml_cli.tables.units import split_header
from geoml_cli.text import listing

# A class is padded if this share of its rows is made up.
_PADDED = 0.2
_MOST_GRADES = 10
# Bounds on the search for rows that lie between two others.
_SAMPLED_ROWS, _NEIGHBOURS, _MOST_COLUMNS = 40, 150, 50
# The share of true cases that may lie between two others by chance, and the widest angle, in
# radians, by which rounding may bend the line.
_CHANCE, _WIDEST_ANGLE = 0.01, 0.05


def find_copied_rows(subject: Subject) -> Iterator[Finding]:
    """Yield duplicates, equal rows with different targets, near-copies and steps of one test."""
    table, copies = subject.table, subject.copies
    if rows := table.row_numbers(subject.is_repeat):
        message = Message("findings.duplicates", count=len(rows), rows=listing(rows))
        yield Finding("duplicates", 5 * len(rows) > len(table), message, rows=rows)

    targets_per_set = np.bincount(copies.identical[~subject.is_repeat])
    conflicts = targets_per_set[copies.identical] > 1
    # Repeated measurements differ as a matter of course, but one case should have one grade.
    if table.classes and (rows := table.row_numbers(conflicts)):
        sets = _list_sets(rows, copies.identical[conflicts])
        message = Message(
            "findings.conflicting_labels", count=len(rows), target=table.target, sets=sets
        )
        serious = 10 * len(rows) > len(table)
        yield Finding("conflicting_labels", serious, message, (table.target,), rows)

    is_near = copies.near_to(np.arange(len(table)))
    if rows := table.row_numbers(is_near):
        sets = _list_sets(rows, copies.joined[is_near])
        message = Message("findings.near_copies", count=len(rows), sets=sets)
        yield Finding("near_copies", 5 * len(rows) > len(table), message, rows=rows)

    if series := subject.series:
        sizes = np.bincount(series.test)
        rows = table.row_numbers(sizes[series.test] > 1)
        first = series.test[np.argmax(sizes[series.test] > 1)]
        message = Message(
            "findings.series",
            count=len(rows),
            tests=int(np.sum(sizes > 1)),
            names=listing(series.stepped),
            rows=listing(table.row_numbers(series.test == first)),
        )
        yield Finding("series", True, message, series.stepped, rows)


def _list_sets(rows: tuple[int, ...], set_numbers: np.ndarray) -> Message:
    sets: dict[int, list[int]] = {}
    for row, number in zip(rows, set_numbers.tolist(), strict=True):
        sets.setdefault(number, []).append(row)
    return listing(
        (Message("findings.row_set", rows=listing(members, 4)) for members in sets.values()), 5
    )


def find_shared_cases(subject: Subject) -> Iterator[Finding]:
    """Yield the cases that occur in more than one table."""
    table = subject.table
    if "file" not in table.origins:
        return
    case = subject.copies.joined[: table.main_rows]
    sources = pd.Series(table.origins["source"].to_numpy()[: table.main_rows])
    shared = np.flatnonzero(sources.groupby(case).transform("nunique") > 1)
    if not len(shared):
        return
    cases = pd.unique(case[shared])
    examples = [
        Message("findings.row_set", rows=table.lines(np.flatnonzero(case == number)))
        for number in cases[:5]
    ]
    message = Message("findings.shared_cases", count=len(cases), examples=listing(examples))
    yield Finding("shared_cases", True, message, rows=table.row_numbers(shared))


def find_oversampling(subject: Subject) -> Iterator[Finding]:
    """Yield the signs that a table was padded with copies or with interpolated rows (SMOTE)."""
    yield from _padded_classes(subject) if subject.table.classes else _blended_grades(subject)


def _padded_classes(subject: Subject) -> Iterator[Finding]:
    """Find equally large classes of which some, but not all, are full of made-up rows."""
    table, y = subject.table, subject.y
    present, sizes = np.unique(y, return_counts=True)
    if sizes.min() < max(10, 0.95 * sizes.max()):
        return
    cases = pd.DataFrame({"case": subject.copies.joined[: table.main_rows], "target": y})
    is_copy, X = cases.duplicated().to_numpy(), _continuous_features(subject)
    signs = {
        "findings.oversampled_copies": [is_copy[y == grade].mean() for grade in present],
        "findings.oversampled_decimals": [_share_between(X[y == grade]) for grade in present],
    }
    for code, shares in signs.items():
        if max(shares) >= _PADDED and min(shares) <= max(shares) / 4:
            padded = np.array(table.classes)[present[np.array(shares) >= _PADDED]]
            message = Message(code, classes=listing(padded.tolist()))
            yield Finding("oversampled", True, message, (table.target,))
            return


def _continuous_features(subject: Subject) -> np.ndarray:
    """Return the features in which interpolation shows. Counts and codes are rounded after it."""
    table = subject.table
    X = table.X[: table.main_rows, :_MOST_COLUMNS]
    has_decimals = (X % 1 > 0).any(axis=0)
    return X[:, has_decimals] if has_decimals.sum() >= 2 else X


def _share_between(X: np.ndarray) -> float:
    """Return the share of the rows that lie on the straight line between two others."""
    X = np.unique(X[~np.isnan(X).any(axis=1)], axis=0)
    X = X[:, [2 * len(np.unique(column)) > len(X) for column in X.T]]
    if len(X) < 10 or X.shape[1] < 2:
        return 0
    # Whitened, so that neither units nor related columns bring the rows into line.
    points, spreads, _ = np.linalg.svd((X - X.mean(axis=0)) / X.std(axis=0).clip(1e-30), False)
    points = points[:, spreads > 0.02 * spreads[0]]
    if (dimensions := points.shape[1]) < 2:
        return 0
    pairs = min(_NEIGHBOURS, len(points)) ** 2 / 2
    angle = min(_WIDEST_ANGLE, (_CHANCE / pairs) ** (1 / (dimensions - 1)))
    is_between = []
    for row in range(0, len(points), len(points) // _SAMPLED_ROWS + 1):
        # Rows that share a value lie in a plane, and so fall into line more readily.
        offsets = (points - points[row])[(X[row] != X).all(axis=1)]
        lengths = np.linalg.norm(offsets, axis=1).clip(1e-30)
        nearest = np.argsort(lengths)[:_NEIGHBOURS]
        directions = offsets[nearest] / lengths[nearest, None]
        is_between.append((directions @ directions.T).min(initial=0) < -np.cos(angle))
    return float(np.mean(is_between))


def _blended_grades(subject: Subject) -> Iterator[Finding]:
    """Find a target of a few grades, with many different fractions between them."""
    table, y = subject.table, subject.y
    is_whole = y % 1 == 0
    grades, sizes = np.unique(y[is_whole], return_counts=True)
    is_scale = 2 <= len(grades) <= _MOST_GRADES and np.ptp(y) == len(grades) - 1 == np.ptp(grades)
    if not is_scale or sizes[[0, -1]].min() < 3 or split_header(table.target)[1]:
        return
    if len(np.unique(y[~is_whole])) <= len(grades):
        return  # half grades
    # A measured share may also reach both its ends, so they must hold most of the rows, unless
    # the others stand out by their features' decimals.
    X = table.X[: table.main_rows]
    is_long = (np.abs(X - np.round(X, 4)) > 1e-9).any(axis=1)
    stands_out = is_long[~is_whole].mean() > 0.8 and is_long[is_whole].mean() < 0.5
    if is_whole.mean() >= 0.5 or stands_out:
        rows = np.flatnonzero(~is_whole)
        message = Message(
            "findings.blended_grades",
            target=table.target,
            grades=listing(grades.astype(int).tolist()),
            lines=table.lines(rows),
        )
        yield Finding("blended_grades", True, message, (table.target,), table.row_numbers(rows))
