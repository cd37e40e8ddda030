"""Clusters take their majority grade; a new row takes that of the nearest cluster's centre."""

import numpy as np

from geoml_cli.models.declaration import CLASSIFICATION, Model, Param, Params
from geoml_cli.models.fitted import Rule, in_pieces
from geoml_cli.models.kernels import squared_distances
from geoml_cli.models.rows import Rows


def fit(rows: Rows, params: Params) -> Rule:
    from scipy.cluster.hierarchy import fcluster, linkage

    X, y = rows.with_copies()
    method = params["linkage"]
    merges = rows.cached(("linkage", method), lambda: linkage(X, method))
    clusters = fcluster(merges, params["n_clusters"] or rows.n_classes, "maxclust") - 1
    sizes = np.bincount(clusters)[:, None]
    centres, grades = np.zeros((len(sizes), X.shape[1])), np.zeros((len(sizes), rows.n_classes))
    np.add.at(centres, clusters, X)
    np.add.at(grades, (clusters, y), 1)
    centres, shares = centres / sizes, grades / sizes

    def nearest_shares(new: np.ndarray) -> np.ndarray:
        return shares[squared_distances(new, centres).argmin(axis=1)]

    return Rule(lambda new: in_pieces(nearest_shares, new, len(centres)))


MODELS = [
    Model(
        "hierarchical_clustering",
        "hierarchical clustering",
        "Agglomerative clusters, each graded by its majority.",
        fit,
        {
            "n_clusters": Param(
                "Null is one per class.", None, int, (None,), low=1, counts_rows=True
            ),
            "linkage": Param(
                "Distance between clusters.",
                "ward",
                words=("ward", "complete", "average", "single"),
            ),
        },
        space={"n_clusters": {"low": 2, "high": 20}},
        tasks=(CLASSIFICATION,),
        most_rows=10_000,
        imports=("scipy.cluster.hierarchy",),
    )
]
