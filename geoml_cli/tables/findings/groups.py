"""Faults in the sites, ids and classes: misspelt, repeated, uniform or too small."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.read.cells import match_key
from geoml_cli.tables.table import Finding
from geoml_cli.text import listing


def find_similar_sites(subject: Subject) -> Iterator[Finding]:
    """Yield the sites whose names differ only in punctuation."""
    spellings: dict[str, list[str]] = {}
    for group in dict.fromkeys(subject.table.groups or ()):
        # Punctuation between digits tells sites apart: 1-12 is not 11-2.
        letters = re.sub(r"(?<!\d)[\W_]+|[\W_]+(?!\d)", "", match_key(group))
        spellings.setdefault(letters, []).append(f"'{group}'")
    similar = [
        Message("findings.and", first=names[:-1], second=names[-1])
        for names in spellings.values()
        if len(names) > 1
    ]
    if similar:
        message = Message("findings.similar_groups", groups=listing(similar, 5))
        yield Finding("similar_groups", True, message)


def find_repeated_ids(subject: Subject) -> Iterator[Finding]:
    table = subject.table
    counts = Counter((table.ids or ())[: table.main_rows])
    if repeated := [name for name, count in counts.items() if count > 1]:
        message = Message("findings.repeated_ids", ids=listing(repeated))
        yield Finding("repeated_ids", False, message)


def find_one_outcome_sites(subject: Subject) -> Iterator[Finding]:
    """Yield a caution if most sites hold one class, as when each source reports only failures."""
    table = subject.table
    sites = table.sites(np.arange(table.main_rows))
    if sites is None or not table.classes:
        return
    counts = pd.crosstab(sites, subject.y).to_numpy()
    sizes, shares = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    is_uniform = counts.max(axis=1) == sizes
    # A small site, or one without the rare class, is often uniform by chance.
    by_chance = np.average((shares ** sizes[:, None]).sum(axis=1), weights=sizes)
    excess = np.average(is_uniform, weights=sizes) - by_chance
    if is_uniform.mean() <= 0.5 or excess < max(0.25, (1 - by_chance) / 2):
        return
    count = int(is_uniform.sum())
    note = Message("findings.one_outcome_sites", count=count, sites=len(sizes), target=table.target)
    yield Finding("one_outcome_sites", True, note, (table.target,))


def find_small_classes(subject: Subject) -> Iterator[Finding]:
    """Yield the classes with no rows, with one or two, or with fewer than there are folds."""
    table, folds = subject.table, subject.folds
    below_folds: dict[Message, tuple[int, ...]] = {}
    for index, name in enumerate(table.classes):
        rows = table.row_numbers(np.flatnonzero(subject.y == index))
        if not rows:
            message = Message("findings.empty_class", name=name)
            yield Finding("small_class", True, message, (table.target,))
        elif len(rows) < 3:
            message = Message("findings.tiny_class", name=name, size=len(rows))
            yield Finding("small_class", True, message, (table.target,), rows)
        elif len(rows) < (folds or 0):
            below_folds[Message("findings.class_size", name=name, size=len(rows))] = rows
    if below_folds:
        message = Message("findings.classes_below_folds", classes=listing(below_folds), folds=folds)
        rows = tuple(sorted(chain(*below_folds.values())))
        yield Finding("small_class", True, message, (table.target,), rows)
