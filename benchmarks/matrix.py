"""Every model with each tuner that suits it, on small, large, narrow and wide tables."""

import statistics

from benchmarks import tables
from benchmarks.measure import api_run, header, row
from benchmarks.side_by_side import RACE_COLUMNS, race
from geoml_cli.models import declared

COLUMNS = ("table", "model", "tuner", *RACE_COLUMNS, "geoml's API, s")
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


def _suits(kind, table):
    return table.task in declared()[kind].tasks


def _model(kind, method, **tune):
    params = {"amplitude": 1.0, "alpha": 0.1} if kind == "gaussian_process" else {}
    return {"type": kind, "params": params, "tune": {"method": method, **tune}}


def _line(table, model):
    """Measures and records one workload, and returns its ratio."""
    found = race(table, model)
    in_process = api_run(table.config({"m": model}), table.path.parent / "runs")
    row(table.label, model["type"], model["tune"]["method"], *found.cells(), f"{in_process:.2f}")
    return found.ratio


def small(folder):
    ratios = []
    header(*COLUMNS)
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
                ratios.append(_line(table, model))
    mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
    print(f"\n{len(ratios)} workloads: geometric mean {mean:.1f}×, median {median:.1f}×.")


def large(folder):
    table = tables.real("lateral_spreading", folder)
    header(*COLUMNS)
    for kind, space in LARGE.items():
        if _suits(kind, table):
            _line(table, _model(kind, "grid", folds=5, space=space))
