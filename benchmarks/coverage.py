"""How often 90% prediction sets and intervals hold on real tables, and how large they are."""

import json

import numpy as np

from benchmarks import tables
from benchmarks.measure import geoml_run, header, row

SPLITS = 12
MODELS = {kind: {"type": kind} for kind in ("auto", "random_forest", "linear")}
BY_GRADE = ("rockburst_zhou2016", "stope_mathews", "seismic_bumps")


def _runs(table, folder):
    """The metrics of 70/30 splits. Each takes its sets from inner folds of its training rows."""
    config = table.config(MODELS, sweep={"seed": list(range(SPLITS))})
    lines = geoml_run(config, folder / "runs", "--no-report").output.splitlines()
    return [json.loads(line)["metrics"] for line in lines]


def _cell(table, runs, model):
    """Coverage, of the worst grade if the table has no sites, and the size of the answer."""
    sets = [run["models"][model]["sets"] for run in runs]
    rows = [run["split"]["test_rows"] for run in runs]
    coverage = np.average([found["coverage"] for found in sets], weights=rows)
    if "group" not in table.data:
        grades = sets[0]["per_class"]
        coverage = min(np.mean([found["per_class"][grade] for found in sets]) for grade in grades)
    sizes = [found["mean_size"] for found in sets]
    if not table.classify:
        return f"{coverage:.1%}, {np.median(sizes):.3g} wide"
    whole = np.mean([found["all_classes"] for found in sets])
    return f"{coverage:.1%}, {np.mean(sizes):.2f} of {len(table.data['classes'])} ({whole:.0%} all)"


def main(folder):
    for title, names, by_site in (
        ("worst grade", BY_GRADE, False),
        ("rows at unseen sites", tables.names(by_site=True), True),
    ):
        header(title, *MODELS)
        for name in names:
            table = tables.real(name, folder, by_site)
            runs = _runs(table, folder)
            row(table.label, *(_cell(table, runs, model) for model in MODELS))
