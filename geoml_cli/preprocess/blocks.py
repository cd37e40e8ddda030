"""Blocks: rows that must stay on one side of every split."""

import numpy as np

from geoml_cli.config.schema import Config
from geoml_cli.data.table import Table

IF_SEPARATE = "If such rows are separate cases, set split.identical_rows: independent."


def find_blocks(table: Table, config: Config) -> np.ndarray:
    """A block number per row, joining rows with identical features and rows of one group."""
    together = config.split.identical_rows == "together"
    sets = [config.data.features, *config.split.feature_sets] if together else []
    keys = [identical(table.X[:, [table.features.index(f) for f in names]]) for names in sets]
    if table.groups is not None:
        keys.append(np.unique(table.groups, return_inverse=True)[1])
    blocks = np.arange(len(table))
    while True:
        before = blocks
        for key in keys:
            first = np.full(key.max() + 1, len(table))
            np.minimum.at(first, key, blocks)
            blocks = first[key]
        blocks = blocks[blocks]
        if (blocks == before).all():
            return renumber(blocks)


def block_notes(table: Table, blocks: np.ndarray) -> list[str]:
    """Where keeping identical rows together changes what the score means."""
    count = int(blocks.max()) + 1
    if table.groups is not None and count < len(set(table.groups)):
        return [
            f"Rows with identical features link the {len(set(table.groups))} groups into {count} "
            f"blocks, which are held out whole. {IF_SEPARATE}"
        ]
    if table.groups is None and count < len(table) / 2:
        return [
            f"The {len(table)} rows have only {count} distinct combinations of features, so the "
            f"scores are for combinations never seen in training. {IF_SEPARATE}"
        ]
    return []


def identical(X: np.ndarray) -> np.ndarray:
    """A number per row, equal for rows whose values are all equal or missing alike."""
    # Adding zero turns -0.0 into 0.0, so that equal values have equal bytes.
    values = np.ascontiguousarray(np.where(np.isnan(X), np.inf, X + 0.0))
    return np.unique(values.view(f"V{values.shape[1] * 8}").ravel(), return_inverse=True)[1]


def renumber(blocks: np.ndarray) -> np.ndarray:
    """Numbers from 0 in order of first appearance, so that they depend on no other rows."""
    _, first, inverse = np.unique(blocks, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
