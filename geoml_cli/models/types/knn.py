"""Nearest neighbours. Among rows at the same distance, the earlier in the table is nearer."""

from collections.abc import Sequence

import numpy as np

from geoml_cli.models.declaration import Model, Param, Params
from geoml_cli.models.fitted import Staged
from geoml_cli.models.neighbours import nearest
from geoml_cli.models.rows import Rows

POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": np.inf}


class Knn(Staged):
    def __init__(self, rows: Rows, params: Params) -> None:
        self.rows = rows
        self.size = params["n_neighbors"]
        self.power: float = POWERS.get(params["metric"]) or params["p"]
        self.by_distance = params["weights"] == "distance"

    def stages(self, X: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        known, y = self.rows.with_copies()

        def search() -> tuple[np.ndarray, np.ndarray]:
            return nearest(known, X, self.size, self.power)

        key = ("neighbours", self.size, self.power)
        distances, indices = self.rows.cached(key, search) if X is self.rows.held_out else search()
        weights = _inverse(distances) if self.by_distance else np.ones_like(distances)
        n_classes = self.rows.n_classes
        values = np.eye(n_classes)[y[indices]] if n_classes else y[indices][..., None]
        last = np.asarray(sizes) - 1
        totals = np.cumsum(weights[..., None] * values, axis=1)[:, last]
        means = (totals / np.cumsum(weights, axis=1)[:, last, None]).swapaxes(0, 1)
        return means if n_classes else means[..., 0]


def _inverse(distances: np.ndarray) -> np.ndarray:
    """Weights of 1/distance; where a training row is hit exactly, only such rows count."""
    hits = distances == 0
    return np.where(hits[:, :1], hits, 1 / np.where(hits, 1, distances))


MODELS = [
    Model(
        "knn",
        "a nearest-neighbour model",
        "Vote or mean of the nearest training rows.",
        Knn,
        {
            "n_neighbors": Param(
                "Neighbours that vote.", 5, int, low=1, counts_rows=True, smooths=True
            ),
            "weights": Param("Weight of a neighbour.", "uniform", words=("uniform", "distance")),
            "metric": Param("Distance.", "minkowski", words=("minkowski", *POWERS)),
            "p": Param(
                "Minkowski power; 2 is Euclidean.",
                2.0,
                float,
                low=1,
                high=100,
                when=("metric", ("minkowski",)),
            ),
        },
        space={"n_neighbors": {"low": 1, "high": 20}},
        prefix="n_neighbors",
    )
]
