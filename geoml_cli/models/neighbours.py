"""The nearest rows, in an order that does not depend on how many are asked for."""

import numpy as np

from geoml_cli.models.scores import PIECE_CELLS, in_pieces

# Extra rows asked of the index, so that a tie at the last place is usually seen whole.
SPARE = 8


def nearest(
    known: np.ndarray, X: np.ndarray, count: int, power: float = 2.0
) -> tuple[np.ndarray, np.ndarray]:
    """Distances to, and indices of, each row's `count` nearest `known` rows, earlier on a tie."""
    if len(known) * len(X) * X.shape[1] <= PIECE_CELLS or len(known) <= count + SPARE:
        ranked = _rank_all(known, X, count, power)
    else:
        ranked = _rank_by_index(known, X, count, power)
    return ranked[:, 0], ranked[:, 1].astype(int)


def _rank_all(known: np.ndarray, X: np.ndarray, count: int, power: float) -> np.ndarray:
    def rank(piece: np.ndarray) -> np.ndarray:
        distances = np.linalg.norm(known - piece[:, None], power, axis=2)
        indices = np.argsort(distances, axis=1, kind="stable")[:, :count]
        return np.stack([np.take_along_axis(distances, indices, axis=1), indices], axis=1)

    return in_pieces(rank, X, known.size)


def _rank_by_index(known: np.ndarray, X: np.ndarray, count: int, power: float) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=count + SPARE, p=power).fit(known)

    def rank(piece: np.ndarray) -> np.ndarray:
        indices = np.sort(index.kneighbors(piece, return_distance=False), axis=1)
        distances = np.linalg.norm(known[indices] - piece[:, None], power, axis=2)
        order = np.argsort(distances, axis=1, kind="stable")
        ranked = np.take_along_axis(np.stack([distances, indices], axis=1), order[:, None], axis=2)
        open_tie = np.isclose(ranked[:, 0, count - 1], ranked[:, 0, -1])
        ranked = ranked[..., :count]
        if open_tie.any():
            ranked[open_tie] = _rank_all(known, piece[open_tie], count, power)
        return ranked

    return in_pieces(rank, X, (count + SPARE) * X.shape[1])
