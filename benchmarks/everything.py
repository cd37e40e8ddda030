"""Every model, tuner and command, through the command line and the Python API, at three sizes."""

import contextlib
from functools import partial
from pathlib import Path

import pandas as pd
import yaml

import geoml_cli
from benchmarks import tables
from benchmarks.measure import GEOML, api_run, geoml_run, header, once, row, seconds_of
from geoml_cli.models import declared

# Tables other than those of `matrix.small`, on which the shortcuts were profiled.
SIZES = ("rockburst_microseismic", "liquefaction_vs", "lateral_spreading")
VALUES = "blast_vibration_log"
TUNERS = ("grid", "random", "bas", "kcv", "bayes", "pso", "gwo", "woa", "ssa", "hho", "ga")
# What a model cannot do without.
NEEDED = {
    "stack": {"members": ["a", "b"]},
    "sklearn": {"estimator": "HistGradientBoosting{Kind}"},
    "criterion": {"params": {"feature": "x0"}},
    "formula": {"params": {"expression": "a + b * x0", "constants": {"a": 1, "b": 1}}},
}


def _line(table, label, config):
    out = table.path.parent / "runs"
    found = geoml_run(config, out, "--no-report", "--jobs", 2)
    seconds = f"{found.seconds:.2f}", f"{api_run(config, out):.2f}"
    row(table.label, label, *seconds, f"{found.megabytes:.0f}")


def _models_for(kind, table):
    model = {"type": kind} | NEEDED.get(kind, {})
    if kind == "sklearn":
        name = model["estimator"].format(Kind="Classifier" if table.classify else "Regressor")
        model["estimator"] = name
    if kind == "criterion":
        shares = [at / len(table.data["classes"]) for at in range(1, len(table.data["classes"]))]
        bounds = pd.read_csv(table.path).x0.quantile(shares).tolist()
        model["params"] = model["params"] | {"bounds": bounds}
    members = {"a": {"type": "random_forest"}, "b": {"type": "linear"}} if kind == "stack" else {}
    return members | {"m": model}


def models(folder):
    header("table", "model", "command line, s", "API, s", "MB")
    for table in (tables.real(name, folder) for name in (*SIZES, VALUES)):
        for kind, model in declared().items():
            is_small_enough = table.rows <= (model.most_rows or table.rows)
            if table.task in model.tasks and is_small_enough:
                _line(table, kind, table.config(_models_for(kind, table)))


def tuners(folder):
    header("table", "model and tuner", "command line, s", "API, s", "MB")
    for table in (tables.real(name, folder) for name in SIZES):
        # A swarm's 600 support vector machines would take most of an hour on the largest table.
        kind, folds = ("svm", 10) if table.rows < 1_000 else ("decision_tree", 5)
        for method in TUNERS:
            model = {"type": kind, "tune": {"method": method, "folds": folds}}
            _line(table, f"{kind}, {method}", table.config({"m": model}))


def commands(folder):
    header("table", "command", "command line, s", "API, s", "MB")
    for name in SIZES:
        (place := folder / name).mkdir()
        with contextlib.chdir(place):
            _commands_on(tables.real(name, place))


def _commands_on(table):
    """The study that `init` proposes on four fifths of the rows. The rest are the new cases."""

    def line(*arguments, api=None, label=None):
        # Exit code 1 is an answer: no design, a worse score or a difference.
        found = once([GEOML, *arguments], accept=(0, 1))
        seconds = f"{found.seconds:.2f}", f"{seconds_of(api):.2f}" if api else ""
        row(table.label, label or arguments[0], *seconds, f"{found.megabytes:.0f}")

    cases = pd.read_csv(table.path).dropna().drop_duplicates()
    new = cases.sample(frac=0.2, random_state=0)
    cases.drop(new.index).to_csv("cases.csv", index=False)
    new.to_csv("new.csv", index=False)
    new[:10].to_csv("ten.csv", index=False)

    line("init", "cases.csv", "--target", "y", "--set", f"data.classes={table.data['classes']}")
    data = yaml.safe_load(Path("cases.yaml").read_bytes())["data"]
    fixed = [name for name in data["features"] if name not in ("x0", *data.get("derive", ()))]
    case = cases[fixed].median().to_dict()
    values = [part for name, value in case.items() for part in ("--value", f"{name}={value}")]
    line("check", "cases.yaml")
    line("run", "cases.yaml", api=partial(geoml_cli.run, "cases.yaml"))
    run = geoml_cli.open_run()
    # The first question fits the model, and the others find it in the cache.
    line("predict", "latest", "new.csv", "--model", "auto", label="predict with auto, first")
    for model in ("auto", "equation"):
        predict, label = partial(run.predict, "new.csv", model=model), f"predict with {model}"
        line("predict", "latest", "new.csv", "--model", model, api=predict, label=label)
    line("explain", "latest", "ten.csv", api=partial(run.explain, "ten.csv"))
    solve = partial(run.solve, "x0", maximize="x0", values=case)
    line("solve", "latest", "--vary", "x0", "--maximize", "x0", *values, api=solve)
    chart = partial(run.chart, "x0", "x1", output="chart")
    line("chart", "latest", "--x", "x0", "--y", "x1", api=chart)
    line("verify", "latest", "new.csv", api=partial(run.verify, "new.csv"))
    export = partial(run.export, "api.xlsx", "equation")
    line("export", "latest", "--model", "equation", "--output", "cli.xlsx", api=export)
    line("report", "latest")
    line("audit", "cases.yaml", "--seeds", 2, "--model", "equation")
    line("rerun", "latest", "--no-report")
    for arguments in (["show", "latest"], ["diff", "previous", "latest"], ["list"]):
        line(*arguments)
