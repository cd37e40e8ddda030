"""The estimator that a user would write for hierarchical clustering, which scikit-learn lacks."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import pairwise_distances_argmin


class GradedClusters(ClassifierMixin, BaseEstimator):
    def __init__(self, n_clusters=2):
        self.n_clusters = n_clusters

    def fit(self, X, y):
        found = AgglomerativeClustering(self.n_clusters).fit_predict(X)
        members = [found == cluster for cluster in range(self.n_clusters)]
        self.classes_ = np.unique(y)
        self.centres_ = np.array([X[rows].mean(axis=0) for rows in members])
        self.grades_ = np.array([np.bincount(y[rows]).argmax() for rows in members])
        return self

    def predict(self, X):
        return self.grades_[pairwise_distances_argmin(X, self.centres_)]
