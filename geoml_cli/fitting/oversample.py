"""Brings every class of the training rows up to the size of the largest."""

import numpy as np


def random_picks(y: np.ndarray, seed: int) -> np.ndarray:
    """Each row's position, then those of the copies, as imbalanced-learn would draw them.

    Positions, unlike copied rows, let a model count a row several times at the cost of one.
    """
    random = np.random.RandomState(seed)
    counts = np.bincount(y)
    copies = [
        random.choice(np.flatnonzero(y == grade), counts.max() - count)
        for grade, count in enumerate(counts)
    ]
    return np.concatenate([np.arange(len(y)), *copies])


def smote(
    X: np.ndarray, y: np.ndarray, neighbours: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows, then new ones on the lines between neighbours of one class."""
    from imblearn.over_sampling import SMOTE

    return SMOTE(k_neighbors=neighbours, random_state=seed).fit_resample(X, y)
