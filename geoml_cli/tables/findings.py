"""What the owner of a table should know before trusting a score."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from geoml_cli.tables import summary_rows
from geoml_cli.tables.cells import match_key
from geoml_cli.tables.copies import Copies, find_copies
from geoml_cli.tables.leaks import leaks
from geoml_cli.tables.load import Loaded
from geoml_cli.tables.table import Finding, Table
from geoml_cli.text import listing

_ID_HEADER = re.compile(
    r"(.*[\s_-])?(id|no|nr)\.?|#|(case|number|index|serial|row)|number of .*|unnamed: 0|.*[编序]号",
    re.IGNORECASE,
)
_MISSING_CODES = (-9999, -999, -99, 999, 9999, 99999)


def findings(loaded: Loaded, folds: int | None) -> list[Finding]:
    """Every finding, the serious ones first. `folds` is the number that classes must fill."""
    table = loaded.table
    columns = _all_columns(loaded)
    useless = list(_useless_columns(table, columns))
    named = {name for finding in useless for name in finding.columns}
    copies = find_copies(table, table.features)
    identical = _sets(copies.identical)
    found = [
        *_dropped_rows(loaded),
        *leaks(table, {name: values for name, values in columns.items() if name not in named}),
        *useless,
        *_duplicates(table, identical),
        *_near_copies(table, copies),
        *_oversampling(table, identical),
        *_small_classes(table, folds),
        *_similar_groups(table),
        *_repeated_ids(table),
        *_outliers(table),
    ]
    return sorted(found, key=lambda finding: not finding.serious)


def _all_columns(loaded: Loaded) -> dict[str, np.ndarray]:
    """The main file's features and other columns. Categories and text are arrays of objects."""
    table = loaded.table
    main = table.X[: len(table) - table.test_file_rows]
    features = {
        name: np.nan_to_num(values, nan=-1).astype(object) if name in table.categories else values
        for name, values in zip(table.features, np.ascontiguousarray(main.T), strict=True)
    }
    return features | {name: v for name, v in loaded.unused.items() if name not in features}


def _numbers(table: Table, positions: np.ndarray | list[int]) -> tuple[int, ...]:
    return tuple(table.rows[positions].tolist())


def _dropped_rows(loaded: Loaded) -> Iterator[Finding]:
    summaries = [row for row in loaded.dropped if row.reason.startswith(summary_rows.REASON)]
    if summaries:
        kinds = (f"line {r.line}{r.reason.removeprefix(summary_rows.REASON)}" for r in summaries)
        message = (
            f"Summary rows at the foot were left out: {listing(kinds)}. Confirm it with "
            "`last_line`, or set `keep_summary_rows: true` if they are cases."
        )
        yield Finding("summary_rows", True, message, rows=tuple(row.row for row in summaries))
    if rows := tuple(row.row for row in loaded.dropped if row.reason.startswith("no value")):
        message = f"Incomplete rows were dropped ({len(rows)}): {listing(rows)}."
        yield Finding("incomplete_rows", 10 * len(rows) > len(loaded.table), message, rows=rows)


def _useless_columns(table: Table, columns: dict[str, np.ndarray]) -> Iterator[Finding]:
    for name, values in columns.items():
        used = name in table.features
        advice = "Remove it from `data.features`." if used else "It is not a feature."
        if _is_constant(values):
            message = f"'{name}' has the same value in every row. {advice}"
            yield Finding("constant", used, message, (name,))
        elif _is_id(name, values):
            message = f"'{name}' looks like an id: it names rows and measures nothing. {advice}"
            yield Finding("id", used, message, (name,))


def _is_constant(values: np.ndarray) -> bool:
    if values.dtype == object:
        return bool(str(values[0]).strip()) and bool((values == values[0]).all())
    return bool(np.fmin.reduce(values) == np.fmax.reduce(values))


def _is_id(name: str, values: np.ndarray) -> bool:
    sample = values[:2000]
    if len(sample) < 8:
        return False
    if values.dtype == object:
        return len(set(sample)) == len(sample)
    if not (sample == np.round(sample)).all():
        return False
    counts_up = np.mean(np.diff(sample) == 1) >= 0.9
    return bool(counts_up or (_ID_HEADER.fullmatch(name) and len(set(sample)) >= 0.9 * len(sample)))


def _sets(numbers: np.ndarray) -> list[list[int]]:
    """The sets of two or more rows that have the same number, in the table's order."""
    shared = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
    sets: dict[int, list[int]] = {}
    for position, number in zip(shared.tolist(), numbers[shared].tolist(), strict=True):
        sets.setdefault(number, []).append(position)
    return list(sets.values())


def _repeats(table: Table, copies: list[list[int]]) -> list[int]:
    """The rows that have both the features and the target of an earlier row."""
    y = table.y.tolist()
    repeats: list[int] = []
    for rows in copies:
        firsts = {y[row]: row for row in reversed(rows)}
        repeats += (row for row in rows if firsts[y[row]] != row)
    return sorted(repeats)


def _duplicates(table: Table, copies: list[list[int]]) -> Iterator[Finding]:
    if rows := _numbers(table, _repeats(table, copies)):
        message = (
            f"Rows that repeat an earlier row's features and target ({len(rows)}): "
            f"{listing(rows)}. Each copy adds weight to its case."
        )
        yield Finding("duplicates", 5 * len(rows) > len(table), message, rows=rows)
    y = table.y.tolist()
    if sets := [_numbers(table, rows) for rows in copies if len({y[row] for row in rows}) > 1]:
        rows = tuple(sorted(row for rows in sets for row in rows))
        examples = listing((f"({listing(rows, 4)})" for rows in sets), 5)
        message = (
            f"{len(rows)} rows share their features with a row of another '{table.target}': "
            f"{examples}. No model can get them all right; check them or add a feature."
        )
        serious = table.task == "classification" and 10 * len(rows) > len(table)
        yield Finding("conflicting_labels", serious, message, (table.target,), rows)


def _near_copies(table: Table, copies: Copies) -> Iterator[Finding]:
    is_near = copies.near_to(np.arange(len(table)))
    if not is_near.any():
        return
    rows = _numbers(table, np.flatnonzero(is_near))
    sets = [_numbers(table, rows) for rows in _sets(copies.joined) if is_near[rows[0]]]
    examples = listing((f"({listing(rows, 4)})" for rows in sets), 5)
    message = (
        f"{len(rows)} rows have a near-copy, a row that agrees on every feature to within rounding "
        f"or about 2%: {examples}. Check whether each set is one case, entered more than once. "
        "Scores are too high if a split parts it; by default, random splits do not."
    )
    yield Finding("near_copies", 5 * len(rows) > len(table), message, rows=rows)


def _oversampling(table: Table, copies: list[list[int]]) -> Iterator[Finding]:
    """Equal classes, some padded with copies or with rows of many more decimals (SMOTE)."""
    if table.task == "regression":
        return
    main = len(table) - table.test_file_rows
    X, y = table.X[:main], table.y[:main]
    sizes = np.bincount(y)
    present = sizes > 0
    if sizes[present].min() < max(10, 0.95 * sizes.max()):
        return
    copied = [row for row in _repeats(table, copies) if row < main]
    interpolated = (np.abs(X[:, :50] - np.round(X[:, :50], 4)) > 1e-9).any(axis=1)
    for sign, rows in (("copies", copied), ("rows with unusually many decimals", interpolated)):
        shares = np.bincount(y[rows], minlength=len(sizes))[present] / sizes[present]
        if shares.max() >= 0.2 and shares.min() <= shares.max() / 4:
            padded = np.array(table.classes)[np.flatnonzero(present)[shares >= 0.2]]
            message = (
                f"The table looks oversampled already: its classes are equally large, and {sign} "
                f"fill {listing(padded)}. Scores will be too high. Use the original cases with "
                "`preprocess.oversample`."
            )
            yield Finding("oversampled", True, message, (table.target,))
            return


def _small_classes(table: Table, folds: int | None) -> Iterator[Finding]:
    if table.task == "regression":
        return
    y = table.y[: len(table) - table.test_file_rows]
    for name, size in zip(table.classes, np.bincount(y, minlength=len(table.classes)), strict=True):
        if size == 0:
            problem = "has no rows to train on, so no model can predict it"
        elif size < (folds or 0):
            problem = f"has too few rows ({size}) to be in each of {folds} folds"
        elif size < 3:
            problem = f"has too few rows ({size}) to be both learnt and tested"
        else:
            continue
        message = f"Class '{name}' {problem}. Add cases, or merge it with `data.relabel`."
        rows = _numbers(table, np.flatnonzero(y == table.classes.index(name)))
        yield Finding("small_class", True, message, (table.target,), rows)


def _similar_groups(table: Table) -> Iterator[Finding]:
    spellings: dict[str, list[str]] = {}
    for group in dict.fromkeys(table.groups or ()):
        # Punctuation between digits tells sites apart: 1-12 is not 11-2.
        letters = re.sub(r"(?<!\d)[\W_]+|[\W_]+(?!\d)", "", match_key(group))
        spellings.setdefault(letters, []).append(f"'{group}'")
    if similar := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        message = (
            f"Groups that differ only in punctuation: {listing(similar, 5)}. If they are one "
            "group, spell them alike, or it can straddle a split."
        )
        yield Finding("similar_groups", True, message)


def _repeated_ids(table: Table) -> Iterator[Finding]:
    ids = (table.ids or ())[: len(table) - table.test_file_rows]
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        yield Finding("repeated_ids", False, f"Ids that name several rows: {listing(repeated)}.")


def _outliers(table: Table) -> Iterator[Finding]:
    columns = dict(zip(table.features, np.ascontiguousarray(table.X.T), strict=True))
    if table.task == "regression":
        columns[table.target] = table.y
    for name, values in columns.items():
        if name in table.categories or not (far := _far_out(values)).any():
            continue
        rows = _numbers(table, np.flatnonzero(far))
        shown = [f"{v:g} in row {row}" for row, v in zip(rows[:5], values[far], strict=False)]
        codes = [code for code in _MISSING_CODES if code in values[far]]
        advice = "Check the values and their units."
        if codes:
            advice = f"If {codes[0]} marks a missing value, list it in `data.missing`."
        message = f"'{name}' has values far from the rest ({len(rows)}): {listing(shown)}. {advice}"
        yield Finding("outliers", bool(codes), message, (name,), rows)


def _far_out(values: np.ndarray) -> np.ndarray:
    """Tukey's far-out values. Rock properties are often skewed, so high ones must be far out on
    a log scale too."""
    known = np.sort(values[~np.isnan(values)][:: len(values) // 5000 + 1])
    low, high = known[[len(known) // 4, len(known) * 3 // 4]] if len(known) >= 8 else (0, 0)
    if low == high:
        return np.zeros(len(values), bool)
    upper = high + 3 * (high - low)
    if low > 0:
        upper = max(upper, high * min(high / low, 1e6) ** 3)
    coded = np.isin(values, _MISSING_CODES) & (np.abs(values) > 5 * max(abs(low), abs(high)))
    return (values < low - 3 * (high - low)) | (values > upper) | coded
