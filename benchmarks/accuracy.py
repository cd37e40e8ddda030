"""`auto` beside an untuned 500-tree forest, PyCaret and FLAML, on identical folds."""

import contextlib
import json
import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks import tables
from benchmarks.measure import HERE, geoml_run, header, once, row

FOLDS = 5
# Each names the Python of an environment that holds the tool.
PEERS = {"pycaret": "PYCARET_PYTHON", "flaml": "FLAML_PYTHON"}


def _contest(name, folder, repeats, peers):
    table = tables.real(name, folder)
    # A large table's score is steady after two repeats.
    split = {"method": "kfold", "folds": FOLDS, "repeats": repeats if table.rows < 1000 else 2}
    ours = geoml_run(
        table.config({"m": {"type": "auto"}}, split=split),
        folder / "runs",
        "--no-report",
        "--jobs",
        1,
    )
    metrics = json.loads(ours.output)["metrics"]
    test, folds = metrics["models"]["m"]["test"], FOLDS * split["repeats"]
    error = 1 - test["accuracy"] if table.classify else test["rmse"]
    # The whole process is counted, with its imports and its extra fit on all rows.
    found = {"auto": {"error": error, "seconds": ours.seconds / folds}}
    pythons = {"forest": sys.executable} | peers
    for tool, python in pythons.items():
        output = once([python, HERE / "peer.py", tool, ours.run_folder, metrics["task"]]).output
        found[tool] = json.loads(output.splitlines()[-1])
    return table, found


def against_peers(folder):
    peers = {tool: os.environ[name] for tool, name in PEERS.items() if name in os.environ}
    _contests(folder, 2, peers)


def against_forest(folder):
    """The peers are too slow for the repeats that a small table needs to settle."""
    _contests(folder, 10, {})


def _contests(folder, repeats, peers):
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    ratios = {}
    # The peers write logs into the current folder.
    with contextlib.chdir(folder), ThreadPoolExecutor(2) as cores:
        for table, found in cores.map(
            lambda name: _contest(name, folder, repeats, peers), tables.REAL
        ):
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
