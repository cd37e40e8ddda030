"""Clusters take their majority grade; a new row takes that of the nearest cluster's centre."""

from typing import Any

from geoml_cli.models.declaration import CLASSIFICATION, Cache, Model, Param, Params, Problem


def estimator(params: Params, problem: Problem) -> Any:
    from geoml_cli.models.estimators.clusters import GradedClusters

    return GradedClusters(**params)


def fast(params: Params, problem: Problem, cache: Cache) -> Any:
    from geoml_cli.models.fast.clusters import FastClusters

    return FastClusters(**params).sharing(cache)


MODELS = [
    Model(
        "hierarchical_clustering",
        "hierarchical clustering",
        "Agglomerative clusters, each graded by its majority.",
        estimator,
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
        fast=fast,
    )
]
