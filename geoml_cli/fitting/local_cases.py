"""`split.local_cases`: the rows of each site that are known before the rest are predicted."""

from collections import Counter
from dataclasses import replace

import numpy as np

from geoml_cli.config.schema import Config
from geoml_cli.errors import ConfigKeyError
from geoml_cli.fitting.blocks import find_blocks
from geoml_cli.fitting.splits import Split
from geoml_cli.messages import Message
from geoml_cli.seeds import Seeds
from geoml_cli.tables.table import Table
from geoml_cli.text import listing


def with_local_cases(
    splits: list[Split], table: Table, config: Config
) -> tuple[list[Split], list[str]]:
    """The splits with each site's local cases among the training rows, and any note on them."""
    if not (count := config.split.local_cases):
        return splits, []
    if table.groups is None or not config.split.is_random:
        raise ConfigKeyError("split.local_cases", "fitting.local_cases_need_sites")
    copies, seed = find_blocks(table, config, by_site=False), Seeds(config.seed).of("local cases")
    local = _draw(table, copies, count, seed)
    drawn = Counter(table.groups[position] for position in local)
    short = listing(site for site in dict.fromkeys(table.groups) if drawn[site] < count)
    notes: list[str] = (
        [Message("fitting.few_local_cases", count=count, sites=short)] if short else []
    )
    return [replace(split, test=np.setdiff1d(split.test, local)) for split in splits], notes


def _draw(table: Table, copies: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The positions of up to `count` rows of each site, always leaving one to test.

    `copies` numbers the sets of copies, which move whole so that no tested row has a known twin.
    The rows are drawn in one order, so a sweep over `count` adds cases to those that it had.
    """
    sites = np.unique(table.groups or (), return_inverse=True)[1]
    room = np.minimum(count, np.bincount(sites) - 1)
    chosen = []
    for number in np.random.RandomState(seed).permutation(copies.max() + 1):
        needed = np.bincount(sites[copies == number], minlength=len(room))
        if (needed <= room).all():
            room -= needed
            chosen.append(number)
    return np.flatnonzero(np.isin(copies, chosen))
