"""Permutation importance: how much worse held-out rows are predicted with one feature shuffled."""

from collections.abc import Sequence

import numpy as np
from sklearn.pipeline import Pipeline

from geoml_cli.fitting.pipeline import predict_features
from geoml_cli.fitting.splits import Split
from geoml_cli.models.details import ResultTable
from geoml_cli.tables.table import Table

# Shuffling fewer rows than this barely moves them, so they borrow values from training rows.
FEWEST_TO_SHUFFLE = 10


def shuffled_losses(
    pipeline: Pipeline, table: Table, split: Split, repeats: int, seed: int
) -> np.ndarray:
    """Summed 0/1 or squared losses, features by repeats, after a first row with none shuffled."""
    random = np.random.RandomState(seed)
    X, actual = table.X[split.test], table.y[split.test]
    pool = X if len(X) >= FEWEST_TO_SHUFFLE else table.X[split.train]
    donors = np.concatenate(
        [np.resize(random.permutation(len(pool)), len(X)) for _ in range(repeats)]
    )
    losses = []
    for column in [None, *range(X.shape[1])]:
        shuffled = np.tile(X, (repeats, 1))
        if column is not None:
            shuffled[:, column] = pool[donors, column]
        predicted = predict_features(pipeline, shuffled).predicted.reshape(repeats, -1)
        losses.append(
            (predicted != actual if table.classes else (predicted - actual) ** 2).sum(axis=1)
        )
    return np.array(losses, dtype=float)


def importance_from(table: Table, losses: Sequence[np.ndarray], tested: int) -> ResultTable:
    """The rise in error rate or RMSE over all splits, with its spread between shuffles."""
    errors = np.sum(losses, axis=0) / tested
    errors = errors if table.classes else np.sqrt(errors)
    rises = errors[1:] - errors[0]
    order = np.argsort(-rises.mean(axis=1), kind="stable")
    return {
        "feature": [table.features[at] for at in order],
        "importance": rises.mean(axis=1)[order],
        "std": rises.std(axis=1)[order],
    }
