"""Every model with each tuner that suits it, on small, large, narrow and wide tables."""

import statistics

from benchmarks import tables
from benchmarks.side_by_side import race, race_header
from geoml_cli.models import declared

SEARCHES = ("grid", "random", "bas")
# Random search and BAS suit two or more parameters; over one, a grid is exhaustive.
SMALL = {
    "svm": (*SEARCHES, "kcv"),
    "random_forest": SEARCHES,
    "extra_trees": SEARCHES,
    "adaboost": SEARCHES,
    "gradient_boosting": SEARCHES,
    "knn": ("grid",),
    "linear": ("grid",),
    "gaussian_process": ("grid",),
    "bayes_discriminant": ("grid",),
    "hierarchical_clustering": ("grid",),
}
TREES = {"n_estimators": [20, 40, 60, 80, 100], "max_depth": [6, 12]}
STAGES = {"n_estimators": [10, 20, 30, 40, 50]}
KERNELS = {"C": [0.1, 1, 10], "gamma": [0.1, 1, 10]}
LARGE = {
    "svm": KERNELS,
    "random_forest": TREES,
    "extra_trees": TREES,
    "adaboost": STAGES,
    "gradient_boosting": STAGES,
    "knn": {},
    "linear": {},
    "bayes_discriminant": {},
    "hierarchical_clustering": {},
}
# Past these, the script's own fits take minutes each or gigabytes.
MOST_ROWS = {"svm": 10_000, "hierarchical_clustering": 10_000}


def _suits(kind, table):
    task = "classification" if table.classify else "regression"
    return task in declared()[kind].tasks and table.rows <= MOST_ROWS.get(kind, table.rows)


def _model(kind, method, **tune):
    params = {"amplitude": 1.0, "alpha": 0.1} if kind == "gaussian_process" else {}
    return {"type": kind, "params": params, "tune": {"method": method, **tune}}


def small(folder):
    races = []
    race_header("table", "model", "tuner")
    for table in (
        tables.real("rockburst_shallow", folder),
        tables.real("flyrock", folder),
        tables.synthetic(500, 40, 3, folder),
    ):
        for kind, methods in SMALL.items():
            for method in methods if _suits(kind, table) else ():
                model = _model(kind, method)
                if table.classify:
                    model["params"].pop("alpha", None)
                if method == "kcv" and not table.classify:
                    model["tune"]["accept"] = 0
                races.append(race(table, model))
                races[-1].print(table.label, kind, method)
    ratios = [r.ratio for r in races if r.theirs.seconds >= 5]
    print(
        f"\nWhere the script takes 5 s or more ({len(ratios)} workloads): geometric mean "
        f"{statistics.geometric_mean(ratios):.1f}×, lowest {min(ratios):.1f}×."
    )


def large(folder):
    race_header("table", "model", "tuner")
    for table in tables.real("lateral_spreading", folder), tables.synthetic(50_000, 10, 0, folder):
        for kind, space in LARGE.items():
            if _suits(kind, table):
                race(table, _model(kind, "grid", folds=5, space=space)).print(
                    table.label, kind, "grid"
                )
