"""Stacking (Breiman 1996): a mean of models, with non-negative weights from inner folds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.optimize import nnls
from sklearn.base import BaseEstimator

from geoml_cli.evaluation.outcomes import pooled
from geoml_cli.fitting.preparation import PreparedRows
from geoml_cli.fitting.recipe import Recipe
from geoml_cli.fitting.splits import assign_folds, pairs_of, renumber
from geoml_cli.models.declaration import Cache, Params, Problem
from geoml_cli.models.scores import scores_of
from geoml_cli.models.training_rows import OK, TrainingRows

FOLDS = 5
# In an inner fold, a forest has this many times fewer trees, which is enough to weigh it by.
FEWER_TREES = 5


def fit_params(recipe: Recipe) -> Params:
    """Return what `Model.build` takes: the parameters, with any members, base and directions."""
    if recipe.members:
        return recipe.params | {"stack": partial(Stack, recipe.members, recipe.weights)}
    parts = {"base": recipe.base, "monotone": recipe.monotone}
    return recipe.params | {name: part for name, part in parts.items() if part}


class FittedMember(PreparedRows):
    """One recipe, with its own preprocessing, fitted on some of a stack's rows."""

    def __init__(self, recipe: Recipe, problem: Problem, rows: TrainingRows, fast: bool) -> None:
        model, steps, self.decision = recipe.model, recipe.preprocess, recipe.decision
        super().__init__(
            problem, rows, model, steps, recipe.features, recipe.seed, model.takes_gaps
        )
        cache: Cache = {}
        estimator = model.build(fit_params(recipe), self.problem, cache if fast else None)
        self.estimator, self.status = self.targets.fit(estimator)
        cache.clear()

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.restore(scores_of(self.estimator, self.preprocess.transform(X)))

    def restore(self, scores: np.ndarray) -> np.ndarray:
        """Return probabilities of all the classes, or values in the target's unit."""
        return self.decision.calibrated(self.targets.restore(scores))


class Stack(BaseEstimator):
    """A weighted mean of recipes. X is laid out as `Table.X`; y holds class indices, or values."""

    # Each member's fit is watched for warnings already.
    reports_status = True

    def __init__(
        self,
        members: Mapping[str, Recipe],
        weights: Sequence[float] | None,
        problem: Problem,
        shrinkage: float,
        prior: Sequence[float] | None = None,
        reach: float | None = None,
        folds: int = FOLDS,
        random_state: int = 0,
        fast: bool = False,
    ) -> None:
        self.members, self.weights, self.problem = members, weights, problem
        self.shrinkage, self.prior, self.reach = shrinkage, prior, reach
        self.folds, self.random_state, self.fast = folds, random_state, fast

    def fit(self, X: np.ndarray, y: np.ndarray, groups: Any = None, sites: Any = None) -> Self:
        blocks = np.arange(len(y)) if groups is None else renumber(np.asarray(groups))
        rows, recipes = TrainingRows(X, y, None, blocks, sites), list(self.members.values())
        margin = np.inf if self.reach is None else self.reach * np.ptp(y)
        self.limits_ = y.min() - margin, y.max() + margin
        self.fitted_ = [FittedMember(recipe, self.problem, rows, self.fast) for recipe in recipes]
        self.status_ = next((each.status for each in self.fitted_ if each.status != OK), OK)
        weights = np.array(self.weights or self.prior or [1.0] * len(recipes))
        if self.weights is None and blocks.any():
            strata = y if self.problem.classes else np.zeros(len(y), dtype=int)
            fold_of = assign_folds(strata, blocks, self.folds, self.random_state)
            truth = np.eye(len(self.problem.classes))[y] if self.problem.classes else y
            errors = [
                (self._held_out(recipe, member, rows, fold_of).clip(*self.limits_) - truth).ravel()
                for recipe, member in zip(recipes, self.fitted_, strict=True)
            ]
            shrinkage = self.shrinkage / (blocks.max() + 1)
            weights = best_weights(np.column_stack(errors), weights / weights.sum(), shrinkage)
        self.weights_ = weights / weights.sum()
        return self

    def _held_out(
        self, recipe: Recipe, member: FittedMember, rows: TrainingRows, fold_of: np.ndarray
    ) -> np.ndarray:
        """Return a member's scores for each row, from a fit without that row's fold."""
        has_new_rows = len(member.targets.rows.y) > len(fold_of)
        if hasattr(member.estimator, "held_out_scores") and not has_new_rows:
            return member.restore(member.estimator.held_out_scores(fold_of))
        if recipe.model.family == "bagging":
            trees = max(1, recipe.params["n_estimators"] // FEWER_TREES)
            recipe = replace(recipe, params=recipe.params | {"n_estimators": trees})
        pairs = pairs_of(fold_of)
        scores = [
            FittedMember(recipe, self.problem, rows.take(kept), fast=True).scores(rows.X[held_out])
            for kept, held_out in pairs
        ]
        return pooled([held_out for _, held_out in pairs], scores)[1]

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        """Return probabilities of shape (rows, classes), or values of shape (rows,)."""
        weighted = zip(self.weights_, self.fitted_, strict=True)
        parts = [w * member.scores(X).clip(*self.limits_) for w, member in weighted if w]
        return np.sum(parts, axis=0)


def best_weights(errors: np.ndarray, prior: np.ndarray, shrinkage: float) -> np.ndarray:
    """Return non-negative weights, adding up to 1, for errors of shape (predictions, members).

    They minimise the squared error, as a share of the best member's, plus `shrinkage` times their
    squared distance from the weights `prior`.
    """
    count, least = errors.shape[1], np.linalg.norm(errors, axis=0).min()
    scaled = errors / (least or np.abs(errors).max() * 1e-12 or 1)
    # Both terms scale with the weights, so any pull on their sum gives the same proportions.
    distance = np.sqrt(shrinkage) * (np.eye(count) - prior[:, None])
    system = np.vstack([scaled, distance, np.ones(count)])
    weights, _ = nnls(system, np.append(np.zeros(len(system) - 1), 1))
    return weights / weights.sum()
