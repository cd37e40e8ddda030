"""The run's splits: made once, and shared by every model."""

import math
from dataclasses import dataclass

import numpy as np

from geoml_cli import limits
from geoml_cli.config import schema
from geoml_cli.errors import ConfigKeyError
from geoml_cli.fitting.blocks import IF_SEPARATE, block_notes
from geoml_cli.fitting.dealing import deal_folds, deal_test_set
from geoml_cli.seeds import Seeds
from geoml_cli.tables.copies import find_copies
from geoml_cli.tables.table import Table
from geoml_cli.text import listing


@dataclass(frozen=True)
class Split:
    """Repeats and folds count from 1. Repeat 0, fold 0 trains on all rows and tests none."""

    repeat: int
    fold: int
    # Positions in the table.
    test: np.ndarray
    rows: int

    @classmethod
    def of_all(cls, table: Table) -> "Split":
        return cls(0, 0, np.arange(0), len(table))

    @property
    def train(self) -> np.ndarray:
        return np.delete(np.arange(self.rows), self.test)


def strata_of(table: Table) -> np.ndarray:
    return table.y if table.classes else np.zeros(len(table), dtype=int)


def make_splits(table: Table, blocks: np.ndarray, method: schema.Split, seed: int) -> list[Split]:
    n, n_blocks = len(table), int(blocks.max()) + 1
    if isinstance(method, schema.TestFile):
        return [Split(1, 1, np.arange(n - table.test_file_rows, n), n)]
    if isinstance(method, schema.Last):
        return [Split(1, 1, np.arange(n - test_rows(method.test_size, n), n), n)]
    if n_blocks < 2:
        raise ConfigKeyError(
            "data.group" if table.groups else "data.features",
            f"groups and copied rows link all rows, so none can be held out. {IF_SEPARATE}",
        )
    if isinstance(method, schema.Shuffle):
        size = test_rows(method.test_size, n)
        is_test = deal_test_set(strata_of(table), blocks, size, Seeds(seed, 1).of("split"))
        return [Split(1, 1, np.flatnonzero(is_test), n)]
    folds = min(method.folds, n_blocks) if isinstance(method, schema.KFold) else n_blocks
    # With a fold per block, every repeat would be the same.
    repeats = method.repeats if isinstance(method, schema.KFold) and folds < n_blocks else 1
    if n * folds * repeats > limits.SPLIT_LINES:
        raise ConfigKeyError(
            "split",
            f"{folds * repeats:,} splits of {n:,} rows pass the limit of {limits.SPLIT_LINES:,} "
            "rows in all. Use kfold with fewer folds or repeats, or shuffle.",
        )
    splits = []
    for repeat in range(1, repeats + 1):
        fold_of = deal_folds(strata_of(table), blocks, folds, Seeds(seed, repeat).of("split"))
        splits += [Split(repeat, f + 1, np.flatnonzero(fold_of == f), n) for f in range(folds)]
    return splits


def test_rows(test_size: float, rows: int) -> int:
    # Rounded first, as 0.07 * 100 is a hair above 7.
    size = math.ceil(round(test_size * rows, 9)) if test_size < 1 else test_size
    if size % 1 or not 1 <= size <= rows - 2:
        raise ConfigKeyError(
            "split.test_size",
            f"found {test_size}; expected a share below 1 or a whole number of rows, "
            f"leaving at least 2 of the {rows} rows for training.",
        )
    return int(size)


def split_notes(
    table: Table, blocks: np.ndarray, method: schema.Split, splits: list[Split]
) -> list[str]:
    """Wherever the splits fall short of what was asked, or of what a reader would assume."""
    first = splits[0]
    notes = block_notes(table, blocks) if method.is_random else _overlap_notes(table, method, first)
    if isinstance(method, schema.KFold) and splits[-1].fold == blocks.max() + 1:
        notes.append(
            f"Only {splits[-1].fold} blocks (groups or distinct rows) can be held out, "
            "so each is one fold and the folds are not repeated."
        )
    if isinstance(method, schema.Shuffle):
        asked = test_rows(method.test_size, len(table))
        if asked != len(first.test):
            notes.append(
                f"The test set has {len(first.test)} rows, the nearest to {asked} that keeps "
                "groups and copies together."
            )
    return notes + _class_notes(table, splits)


def _overlap_notes(table: Table, method: schema.Split, split: Split) -> list[str]:
    """Only direct overlap counts: a block also holds rows that are linked through others."""
    overlaps = {}
    if method.identical_rows != "independent":
        copies = find_copies(table, table.features)
        is_identical = copies.identical_to(split.train)
        overlaps["have the same features as"] = is_identical
        if method.identical_rows == "together":
            overlaps["are near-copies of"] = copies.near_to(split.train) & ~is_identical
    if table.groups is not None:
        groups = np.unique(table.groups, return_inverse=True)[1]
        overlaps["share a group with"] = np.isin(groups, groups[split.train])
    return [
        f"Test rows that {relation} a training row overlap with it, so their scores may be too "
        "good: "
        f"{listing(table.rows[split.test][is_overlapping[split.test]])}."
        for relation, is_overlapping in overlaps.items()
        if is_overlapping[split.test].any()
    ]


def _class_notes(table: Table, splits: list[Split]) -> list[str]:
    if not table.classes:
        return []
    totals = np.bincount(table.y, minlength=len(table.classes))
    tested = np.array([np.bincount(table.y[s.test], minlength=len(totals)) for s in splits])
    notes = []
    for name, total, counts in zip(table.classes, totals, tested.T, strict=True):
        if total and (untrained := int((counts == total).sum())):
            notes.append(
                f"Class {name} ({total} rows) has no training rows in {untrained} of "
                f"{len(splits)} splits, where it cannot be predicted."
            )
        if total and not counts.any():
            notes.append(f"Class {name} ({total} rows) has no test rows, so it is not scored.")
    return notes
