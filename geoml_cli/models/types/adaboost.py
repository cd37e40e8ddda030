"""AdaBoost over a truly weighted learner: SAMME for grades, AdaBoost.R2 for values.

Sources: Zhu, Zou, Rosset and Hastie 2009; Drucker 1997. Weights keep a mean of 1. Weights that
summed to 1 would divide an SVM's C by the row count and leave it predicting one class.
"""

import math
from collections.abc import Sequence

import numpy as np

from geoml_cli.models.declaration import (
    CLASSIFICATION,
    RANDOM_STATE,
    REGRESSION,
    Model,
    Param,
    Params,
)
from geoml_cli.models.fitted import OK, Fitted, Sheet, Staged, labels_of
from geoml_cli.models.rows import Rows
from geoml_cli.models.types.forest import RANDOM_FOREST

# libsvm drops rows of weight zero, which would shift the indices of its support vectors.
SMALLEST_WEIGHT = 1e-12


class AdaBoost(Staged):
    def __init__(self, rows: Rows, params: Params) -> None:
        self.rows = rows
        self.size = params["n_estimators"]
        self.learners: list[Fitted] = []
        self.votes: list[float] = []
        self.errors: list[float] = []
        base, base_params = params.get("base") or _small_tree(rows, params["random_state"])
        # A learner no better than chance gets wrong this share of the weight.
        chance = 1 - 1 / rows.n_classes if rows.n_classes else 0.5
        weights = np.ones(len(rows.y))
        for _ in range(self.size):
            learner = base.fit(rows.reweighted(weights) if self.learners else rows, base_params)
            losses = self._losses(learner)
            error = float(np.average(losses, weights=weights * rows.copies))
            if error >= chance - 1e-12:
                if not self.learners:
                    self._add(learner, 1.0, error)
                    self.status = "failed: the first learner is no better than chance"
                break
            if error <= 0:
                self._add(learner, 1.0, error)
                break
            odds = (1 - error) / error * chance / (1 - chance)
            self._add(learner, params["learning_rate"] * math.log(odds), error)
            weights = weights * np.exp(self.votes[-1] * (losses - 1))
            weights = np.maximum(
                weights / np.average(weights, weights=rows.copies), SMALLEST_WEIGHT
            )

    def _add(self, learner: Fitted, vote: float, error: float) -> None:
        self.learners.append(learner)
        self.votes.append(vote)
        self.errors.append(error)
        if learner.status != OK:
            self.status = learner.status

    def _losses(self, learner: Fitted) -> np.ndarray:
        """Each training row's loss, from 0 to 1."""
        predicted = self._predict(learner, self.rows.X)
        if self.rows.n_classes:
            return (predicted != self.rows.y).astype(float)
        misses = np.abs(predicted - self.rows.y)
        return misses / (misses.max() or 1)

    def _predict(self, learner: Fitted, X: np.ndarray) -> np.ndarray:
        scores = learner.scores(X)
        return labels_of(scores, self.rows.ordered) if self.rows.n_classes else scores

    def stages(self, X: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        predicted = np.array([self._predict(learner, X) for learner in self.learners])
        votes = np.array(self.votes)
        # Boosting that stopped early answers the same for every larger size.
        rounds = np.minimum(sizes, len(votes))
        if not self.rows.n_classes:
            return np.array([_weighted_median(predicted[:n], votes[:n]) for n in rounds])
        total, shares = np.zeros((len(X), self.rows.n_classes)), {}
        for n, (labels, vote) in enumerate(zip(predicted, votes, strict=True), 1):
            total[np.arange(len(X)), labels] += vote
            if n in rounds:
                shares[n] = total / votes[:n].sum()
        return np.array([shares[n] for n in rounds])

    def details(self) -> dict[str, Sheet]:
        rounds = range(1, len(self.votes) + 1)
        return {"rounds": {"round": rounds, "weighted_error": self.errors, "vote": self.votes}}


def _small_tree(rows: Rows, random_state: int) -> tuple[Model, Params]:
    """scikit-learn's default learner: a stump for grades, three levels for values."""
    return RANDOM_FOREST, {
        **RANDOM_FOREST.defaults(CLASSIFICATION if rows.n_classes else REGRESSION),
        "n_estimators": 1,
        "bootstrap": False,
        "max_features": None,
        "max_depth": 1 if rows.n_classes else 3,
        "random_state": random_state,
    }


def _weighted_median(predicted: np.ndarray, votes: np.ndarray) -> np.ndarray:
    order = np.argsort(predicted, axis=0, kind="stable")
    middle = (np.cumsum(votes[order], axis=0) >= votes.sum() / 2).argmax(axis=0)
    columns = np.arange(predicted.shape[1])
    return predicted[order[middle, columns], columns]


MODELS = [
    Model(
        "adaboost",
        "AdaBoost",
        "AdaBoost over the model named by `base`, or over small trees without one.",
        AdaBoost,
        {
            "n_estimators": Param("Most boosting rounds.", 50, int, low=1, high=10_000),
            "learning_rate": Param("Shrinks each round's vote.", 1.0, float, above=0, high=10),
            "random_state": RANDOM_STATE,
        },
        space={"n_estimators": {"low": 1, "high": 50}, "learning_rate": [0.2, 0.5, 1.0]},
        prefix="n_estimators",
        probabilities=False,
        takes_base=True,
        imports=RANDOM_FOREST.imports,
    )
]
