"""Weighted means of other models: `stack`, and `auto`, which chooses its own members.

fitting/stack.py fits them, as the members are whole recipes. Those of `auto` err in different ways.
A forest finds thresholds, and extra trees sharp local detail. Trees on ratios find the form of most
rock indices. Gaussian processes find smooth trends, and the equation travels best to a new site.
A run stores the stack that `auto` stood for, so improving it changes no stored model.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from geoml_cli.models.declaration import (
    CLASSIFICATION,
    RANDOM_STATE,
    REGRESSION,
    Cache,
    FitContext,
    Model,
    Param,
    Params,
    Problem,
    ResultTable,
    importance_table,
)
from geoml_cli.models.scaling import skew

TREES = 100
# A Gaussian process's time grows with the cube of the rows that set its kernel together.
IN_PIECES = {"piece_rows": 200}
# A few trees are enough to choose its 20 features from a wide table.
SMOOTH = IN_PIECES | {"ranking_trees": 20}
# Grades say little about the weights, so more folds would only cost time.
GRADE_STACK = {"folds": 2}
# `reach` is needed as a law on logarithms can run away at a new site, whatever its weight.
VALUE_STACK = {"folds": 3, "reach": 0.5}
PAIRED_FEATURES = 10
# Past this many features, the forest tries a third of them at each split, which is quicker.
WIDE = 20


def assemble(params: Params, problem: Problem, cache: Cache | None = None) -> Any:
    own = {name: value for name, value in params.items() if name != "stack"}
    return params["stack"](problem=problem, fast=cache is not None, **own)


def describe(stack: Any, fit: FitContext) -> dict[str, Any]:
    return {"weights": dict(zip(stack.members, stack.weights_.tolist(), strict=True))}


def details(stack: Any, fit: FitContext) -> dict[str, ResultTable]:
    """Return the importances of the first member that has them."""
    for member in stack.fitted_:
        if (shares := getattr(member.estimator, "feature_importances_", None)) is not None:
            return {"importances": importance_table(member.preprocess.names_, shares)}
    return {}


STACK = Model(
    "stack",
    "a weighted mean of models",
    "A mean of the models in `members`, with `weights` as given or learned from inner folds.",
    assemble,
    {
        "shrinkage": Param(
            "Draws learned weights towards `prior`, less so the more blocks there are.",
            {CLASSIFICATION: 100.0, REGRESSION: 30.0},
            float,
            low=0,
        ),
        "prior": Param("A weight for each member; null is equal weights.", None, list, (None,)),
        "reach": Param(
            "How far a member may go beyond the training values, as a share of their range.",
            None,
            float,
            (None,),
            low=0,
            task=REGRESSION,
        ),
        "folds": Param("Inner folds from which the weights are learned.", 5, int, low=2, high=100),
        "random_state": RANDOM_STATE,
    },
    family="stack",
    fast=assemble,
    details=details,
    describe=describe,
)


@dataclass(frozen=True)
class MemberChoice:
    """One member that `auto` asks for."""

    type: str
    params: Params = field(default_factory=dict)
    # Its `preprocess.target`.
    target: str = "zscore"


# Among other members, its predictions matter and not its constants.
EQUATION = MemberChoice("equation", {"penalty": "ridge"})


@dataclass(frozen=True)
class Composition:
    """The stack that `auto` stands for on one table."""

    members: dict[str, MemberChoice]
    weights: list[float] | None = None
    # The stack's own parameters.
    params: Params = field(default_factory=dict)


def compose(width: int, values: np.ndarray | None, has_sites: bool, monotone: bool) -> Composition:
    """Choose the stack for `width` features. `values` are the targets, or None for classes."""
    skewed = values is not None and values.min() > 0 and skew(np.log(values)) < skew(values)
    target, trees = "log" if skewed else "zscore", {"n_estimators": TREES, "ranking_trees": 0}
    if monotone:
        return _monotone(values, has_sites, target)
    plain = {"paired_features": 0, "trends": False, "max_features": 1.0, "min_samples_leaf": 1}
    ranking = {"ranking_trees": 30} if width > PAIRED_FEATURES else {}
    some_features = {"max_features": 1 / 3} if width > WIDE and values is not None else {}
    members = {
        "forest": MemberChoice("random_forest", {"n_estimators": TREES} | some_features),
        "extra_trees": MemberChoice("ratio_trees", trees | plain),
        "ratio_trees": MemberChoice("ratio_trees", trees | ranking, target),
        "smooth_trend": MemberChoice("smooth_trend", SMOOTH, target),
        "equation": EQUATION,
    }
    if values is None:
        by_class = {"ordinal": False, "block_effects": False}
        members["smooth_classes"] = MemberChoice("smooth_trend", SMOOTH | by_class)
        # At a new site the equation beat every other member, so it starts with half the weight.
        prior = [len(members) - 1.0 if name == "equation" else 1.0 for name in members]
        return Composition(members, params=GRADE_STACK | ({"prior": prior} if has_sites else {}))
    unlogged = {"logs": False, "nu": 2.5, "pooling": 1.0, "block_effects": False}
    members["smooth_unlogged"] = MemberChoice("smooth_trend", SMOOTH | unlogged)
    if values.min() > 0:
        members["smooth_root"] = MemberChoice("smooth_trend", SMOOTH, "sqrt")
    return Composition(members, params=VALUE_STACK)


def _monotone(values: np.ndarray | None, has_sites: bool, target: str) -> Composition:
    """Return a stack whose members all keep to `data.monotone`, so that their mean does too."""
    best_cuts = {"random_cuts": False, "n_estimators": 100, "max_features": 0.4}
    smooth_target = "sqrt" if values is not None and values.min() > 0 else "zscore"
    members = {
        "boosting": MemberChoice("monotone_trees", best_cuts, target),
        "random_boosting": MemberChoice("monotone_trees"),
        "smooth_trend": MemberChoice("monotone_trend", IN_PIECES, smooth_target),
        "equation": EQUATION,
    }
    if values is None:
        # Learned weights would cost several times as much. The equation suits new sites.
        return Composition(members, [1.0, 1.0, 1.0, 3.0 if has_sites else 1.0])
    return Composition(members, params=VALUE_STACK)


AUTO = replace(
    STACK,
    type="auto",
    summary="No settings: a stack of forests, Gaussian processes and an equation.",
    params={"random_state": RANDOM_STATE},
    monotone=True,
    scaling="internal",
)


MODELS = [STACK, AUTO]
