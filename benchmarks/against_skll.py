"""SKLL, the nearest config-driven peer, on one SVM grid and one forest grid."""

import os
import sys
from pathlib import Path

import pandas as pd

from benchmarks import tables
from benchmarks.measure import geoml_run, header, once, row

VALUES = [0.01, 0.0316, 0.1, 0.316, 1.0, 3.16, 10.0, 31.6, 100.0]
GRIDS = {
    "svm": ("SVC", {"C": VALUES, "gamma": VALUES}),
    "random_forest": (
        "RandomForestClassifier",
        {"n_estimators": [50, 100, 150, 200], "max_depth": [2, 4, 6, 8, 10]},
    ),
}
CONFIG = """\
[General]
experiment_name = {learner}
task = evaluate
[Input]
train_file = train.csv
test_file = test.csv
label_col = y
learners = ["{learner}"]
feature_scaling = both
[Tuning]
objectives = ["accuracy"]
grid_search_folds = 10
grid_search_jobs = 2
param_grids = [{grid}]
[Output]
results = results
logs = results
predictions = results
"""


def main(folder):
    if "SKLL_PYTHON" not in os.environ:
        sys.exit("Set SKLL_PYTHON to the Python of an environment that holds SKLL.")
    command = Path(os.environ["SKLL_PYTHON"]).with_name("run_experiment")
    table = tables.real("rockburst_zhou2016", folder)
    header("grid", "geoml", "SKLL", "ratio")
    for kind, (learner, grid) in GRIDS.items():
        model = {"type": kind, "tune": {"method": "grid", "space": grid}}
        config = table.config({"m": model}, preprocess={"scale": "zscore"})
        ours = geoml_run(config, folder / "runs", "--no-report", "--jobs", 2, times=3)
        for role, rows in pd.read_csv(table.path).groupby(
            pd.read_csv(ours.run_folder / "splits.csv").role
        ):
            rows.to_csv(folder / f"{role}.csv", index=False)
        (folder / "skll.cfg").write_text(CONFIG.format(learner=learner, grid=grid))
        theirs = once([command, "--local", folder / "skll.cfg"])
        sizes = " × ".join(str(len(values)) for values in grid.values())
        row(
            f"{kind}, {sizes}",
            f"{ours.seconds:.1f} s",
            f"{theirs.seconds:.1f} s",
            f"{theirs.seconds / ours.seconds:.1f}×",
        )
