"""Clusters take their majority grade; a new row takes that of the nearest cluster's centre."""

from typing import Any, Self

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from geoml_cli.models.estimators.base import ProbabilityClassifier
from geoml_cli.models.scores import in_pieces


class GradedClusters(ProbabilityClassifier):
    """Agglomerative clusters, by default one per class."""

    def __init__(self, n_clusters: int | None = None, linkage: str = "ward") -> None:
        self.n_clusters, self.linkage = n_clusters, linkage

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._check_training(X, y)
        if len(y) < 2:
            raise ValueError("Clusters cannot be formed from 1 sample.")
        count = self.n_clusters or self.n_classes_
        clusters = hierarchy.fcluster(self._merges(X), count, "maxclust") - 1
        sizes = np.bincount(clusters)[:, None]
        totals, grades = np.zeros((len(sizes), X.shape[1])), np.zeros((len(sizes), self.n_classes_))
        np.add.at(totals, clusters, X)
        np.add.at(grades, (clusters, y), 1)
        self.centres_, self.shares_ = totals / sizes, grades / sizes
        return self

    def _merges(self, X: np.ndarray) -> np.ndarray:
        return hierarchy.linkage(X, self.linkage)

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        def nearest_shares(piece: np.ndarray) -> np.ndarray:
            return self.shares_[cdist(piece, self.centres_, "sqeuclidean").argmin(axis=1)]

        return in_pieces(nearest_shares, X, len(self.centres_))
