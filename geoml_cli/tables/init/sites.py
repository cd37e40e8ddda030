"""Choosing the column that names each row's site."""

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.copies import find_copies, linked_sets
from geoml_cli.tables.init.proposal import Proposal
from geoml_cli.tables.labels import read_labels, site_key, unify
from geoml_cli.tables.series import find_series
from geoml_cli.tables.table import Table
from geoml_cli.tables.units import split_header
from geoml_cli.tables.vocabulary import site_rank

# With two sites, a training set is one site, and leaves none to judge intervals on.
_FEWEST_SITES = 3
# More blanks than this may mean "none" or "as above", which only the table's owner knows.
MOST_BLANK = 0.3
# A column with a new name in nearly every row is an id.
_MOST_DISTINCT = 0.8


def propose_group(proposal: Proposal, columns: Columns, rows: np.ndarray) -> None:
    """Make the best column of sites `data.group`, or note why it cannot be."""
    data = proposal.data()
    taken = {data.target, data.id, *data.features, *data.categorical}
    candidates = {}
    for name in columns.headers:
        if (
            name not in taken
            and columns.headers.count(name) == 1
            and holds_sites(columns, name, rows)
        ):
            labels = pd.Series(unify(read_labels(columns, name, rows, absent={""}), site_key))
            if 1 < labels.nunique() <= _MOST_DISTINCT * labels.count():
                candidates[name] = labels.nunique(), labels.isna().mean()
    if not candidates:
        return

    def rank(name: str) -> tuple[bool, int | None, float]:
        sites, blank = candidates[name]
        return sites < _FEWEST_SITES or blank > MOST_BLANK, site_rank(name), blank

    best = min(candidates, key=rank)
    sites, blank = candidates[best]
    if sites < _FEWEST_SITES:
        proposal.possible_group = best, Message("init.few_sites", sites=sites)
    elif blank > MOST_BLANK:
        proposal.possible_group = best, Message("init.blank_sites", share=blank)
    else:
        proposal.assume("group", best, Message("init.assumes_group", sites=sites))
        if blank and "group_name" not in proposal.keys:
            proposal.assume(
                "group_name", "unnamed", Message("init.assumes_group_name", share=blank)
            )


def settle_linked_sites(proposal: Proposal, table: Table) -> None:
    """Keep enough sites to test on, where rows with equal features tie the sites together.

    Such rows are declared independent if they agree by chance. Otherwise the group is withdrawn.
    """
    if "group" not in proposal.assumed or _separate_sites(table) >= _FEWEST_SITES:
        return
    if _agree_by_chance(table):
        proposal.split["identical_rows"] = "independent"
        return
    proposal.possible_group = proposal.keys["group"], Message("init.linked_sites")
    proposal.withdraw("group")
    proposal.withdraw("group_name")


def holds_sites(columns: Columns, name: str, rows: np.ndarray) -> bool:
    """Return whether a header names sites, and its cells are no measurements such as a chainage."""
    if site_rank(name) is None or name not in columns.headers:
        return False
    values = columns.plain(columns.headers.index(name))[rows]
    has_unit = split_header(name)[1] is not None and not np.isnan(values).all()
    return not has_unit and np.mean(values % 1 > 0) < 0.5


def _separate_sites(table: Table) -> int:
    """Count the sites. Those that share a case count as one, as they do in a split."""
    sites = pd.factorize(table.origins["group"])[0]
    series = find_series(table, table.features)
    cases = series.test if series else find_copies(table, table.features).joined
    # Sites and cases are the items, and each row links its site to its case.
    count = sites.max() + 1
    sets = linked_sets(np.column_stack([sites, count + cases]), count + cases.max() + 1)
    return len(np.unique(sets[:count]))


def _agree_by_chance(table: Table) -> bool:
    """Return whether rows with equal features are separate cases.

    They are if the features are too few to tell cases apart, or if their targets often differ.
    """
    targets = pd.Series(table.y).groupby(find_copies(table, table.features).identical)
    differ = (targets.nunique() > 1)[targets.size() > 1]
    return len(table.features) <= 2 or bool(differ.mean() > 1 / 3)
