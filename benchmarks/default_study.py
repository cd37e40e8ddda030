"""The study that `init` proposes, beside the same study under an earlier release."""

import contextlib
import io
import json
import statistics
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd

from benchmarks import tables
from benchmarks.measure import ROOT, header, once, row

RELEASE = "b4015e6"
# Each table as its authors saved it, with its target.
REAL = {
    "suite/rockburst_microseismic.csv": "grade",
    "blast_fragmentation.csv": "x50_m",
    "tunnel_squeezing.csv": "Class",
    "suite/stabilised_soil.csv": "q_u (kPa)",
    "suite/liquefaction_vs.csv": "Liquefied?",
    "stope_mathews.csv": "Stability",
    "seismic_bumps.csv": "class",
}
SYNTHETIC = ((400, 8), (3_000, 8), (400, 80))
# A study that is quicker than this is timed three times.
NOISY_SECONDS = 10


def _geoml(source):
    """The command that runs the package in the folder `source`, and not the installed one."""
    start = f"import sys; sys.path.insert(0, {str(source)!r}); from geoml_cli.cli.main import main"
    return [sys.executable, "-c", f"{start}; main()"]


def _unpack_release(folder):
    archive = subprocess.check_output(["git", "archive", RELEASE, "geoml_cli"], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return folder


def _error(run):
    """The log loss of `auto` for grades, which is steadier than its accuracy, or else its RMSE."""
    scores = json.loads(run.output)["metrics"]["models"]["auto"]["test"]
    return scores.get("log_loss") or scores["rmse"]


def _side_by_side(path, target, sources):
    """Each version's runs of the config that its own `init` writes, taking turns."""
    commands = []
    for name, source in sources.items():
        Path(name).mkdir()
        with contextlib.chdir(name):
            once([*_geoml(source), "init", path, "--target", target])
        config = Path(name, path.stem).with_suffix(".yaml")
        commands.append([*_geoml(source), "run", config, "--jobs", 2, "--json"])
    turns = [[once(command) for command in commands]]
    if turns[0][0].seconds < NOISY_SECONDS:
        turns += [[once(command) for command in commands] for _ in range(2)]
    return zip(*turns, strict=True)


def main(folder):
    sources = {"release": _unpack_release(folder / "release"), "today": ROOT}
    studies = [(tables.cases() / name, target) for name, target in REAL.items()]
    for rows, columns in SYNTHETIC:
        made = tables.synthetic(rows, columns, 0, folder).path
        studies.append((made.rename(made.with_stem(f"synthetic_{rows}x{columns}")), "y"))
    times = "release, s", "today, s", "time ratio"
    header("table", "rows", *times, "release's error", "today's error", "error ratio")
    for path, target in studies:
        (place := folder / path.stem).mkdir()
        with contextlib.chdir(place):
            sides = list(_side_by_side(path, target, sources))
        old, new = (statistics.median(run.seconds for run in runs) for runs in sides)
        errors = [_error(runs[0]) for runs in sides]
        rows = len(pd.read_csv(path, comment="#"))
        seconds = f"{old:.2f}", f"{new:.2f}", f"{new / old:.2f}"
        row(
            path.stem,
            rows,
            *seconds,
            *(f"{e:#.4g}" for e in errors),
            f"{errors[1] / errors[0]:.3f}",
        )
