"""Small studies of real tables: a swarm's worth, published criteria, and flawed ways of testing."""

import json

from benchmarks import tables
from benchmarks.measure import GEOML, ROOT, geoml_run, header, once, row

# Each published criterion, and the column that holds its index: σθ/σc, σc/σt or Wet.
CRITERIA = {"russenes": "x0", "wang_stress": "x0", "wang_brittleness": "x1", "wang_energy": "x2"}
FOREST = {"forest": {"type": "random_forest"}}
TEN_FOLDS = {"method": "kfold", "folds": 10, "repeats": 1}


def swarm(folder):
    run = geoml_run(ROOT / "configs/blast_pso_xgboost.yaml", folder, "--no-report")
    header("model", "RMSE, m")
    for name, model in json.loads(run.output)["metrics"]["models"].items():
        row(name, f"{model['test']['rmse']:.3f}")


def criteria(folder):
    table = tables.real("rockburst_zhou2016", folder)
    models = {
        name: {"type": "criterion", "params": {"name": name, "feature": feature}}
        for name, feature in CRITERIA.items()
    }
    run = geoml_run(table.config(models, split=TEN_FOLDS), folder / "runs", "--no-report")
    header("criterion", "cases", "graded correctly")
    for name, model in json.loads(run.output)["metrics"]["models"].items():
        row(name, table.rows, round(model["test"]["accuracy"] * table.rows))


def audits(folder):
    header("table", "metric", "way of testing", "score")
    for name in ("rockburst_zhou2016_sources", "blast_fragmentation"):
        table = tables.real(name, folder, by_site=True)
        config = table.config(FOREST, split=TEN_FOLDS)
        audit = json.loads(once([GEOML, "audit", config, "--seeds", 10, "--json"]).output)
        for way in audit["models"]["forest"].values():
            if way["score"] is not None:
                row(table.label, audit["metric"], way["title"], f"{way['score']:.3f}")
