"""`auto` beside an untuned 500-tree forest, PyCaret and FLAML, on identical folds."""

import json
import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks import tables
from benchmarks.measure import HERE, geoml_run, header, once, row

SPLIT = {"method": "kfold", "folds": 5, "repeats": 2}
# Each names the Python of an environment that holds the tool.
PEERS = {"pycaret": "PYCARET_PYTHON", "flaml": "FLAML_PYTHON"}


def _contest(name, folder):
    table = tables.real(name, folder)
    ours = geoml_run(
        table.config({"m": {"type": "auto"}}, split=SPLIT),
        folder / "runs",
        "--no-report",
        "--jobs",
        1,
    )
    metrics = json.loads(ours.output)["metrics"]
    test, folds = metrics["models"]["m"]["test"], SPLIT["folds"] * SPLIT["repeats"]
    error = 1 - test["accuracy"] if table.classify else test["rmse"]
    # The whole process is counted, with its imports and its extra fit on all rows.
    found = {"auto": {"error": error, "seconds": ours.seconds / folds}}
    pythons = {"forest": sys.executable} | {
        t: os.environ[v] for t, v in PEERS.items() if v in os.environ
    }
    for tool, python in pythons.items():
        output = once([python, HERE / "peer.py", tool, ours.run_folder, metrics["task"]]).output
        found[tool] = json.loads(output.splitlines()[-1])
    return table, found


def main(folder):
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    # The peers write logs into the current folder.
    os.chdir(folder)
    ratios = {}
    with ThreadPoolExecutor(2) as cores:
        for table, found in cores.map(lambda name: _contest(name, folder), tables.REAL):
            if not ratios:
                header("table", *found, "auto / forest")
            for tool, result in found.items():
                ratios.setdefault(tool, []).append(result["error"] / found["forest"]["error"])
            cells = [
                f"{result['error']:#.3g} ({result['seconds']:.1f} s)" for result in found.values()
            ]
            row(table.label, *cells, f"{ratios['auto'][-1]:.3f}")
    row(
        "geometric mean, forest = 1",
        *(f"{statistics.geometric_mean(r):.3f}" for r in ratios.values()),
        "",
    )
