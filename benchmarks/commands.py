"""Every command, beside the import or the pandas call that its target is stated against."""

import contextlib
import shutil
import sys

from benchmarks import tables
from benchmarks.measure import GEOML, ROOT, geoml_run, header, median, python, row

STUDY = ROOT / "configs/rockburst_adaboost_bas_svm.yaml"


def _line(label, ours, yardstick=None, name=""):
    against = (
        [f"{name}: {yardstick.seconds:.2f}", f"{ours.seconds / yardstick.seconds:.2f}"]
        if yardstick
        else ["", ""]
    )
    memory = f"{ours.megabytes:.0f}" if ours.seconds > 0.5 else ""
    row(label, f"{ours.seconds:.2f}", memory, *against)


def _new_rows(count, folder):
    head, *lines = (ROOT / "data/rockburst_synthetic.csv").read_text().splitlines()
    path = folder / f"new_{count}.csv"
    path.write_text("\n".join([head, *(lines[at % len(lines)] for at in range(count))]))
    return path


def main(folder):
    out, svm = folder / "runs", (python("import sklearn.svm"), "`import sklearn.svm`")
    plotting = python("import sklearn.svm, matplotlib.pyplot"), "the same with `matplotlib.pyplot`"
    header("command", "seconds", "MB", "yardstick", "share of it")
    for command in ("--help", "models", "schema", "data list"):
        _line(f"`{command}`", median([GEOML, *command.split()], 5), *svm)
    bare, full = geoml_run(STUDY, out, "--no-report", times=3), geoml_run(STUDY, out, times=3)
    _line("`run --no-report`, rockburst study", bare)
    _line(
        "what its figures and report add",
        full._replace(seconds=full.seconds - bare.seconds),
        *plotting,
    )
    run, other = bare.run_folder, geoml_run(STUDY, out, "--no-report", "--set", "seed=1").run_folder
    _line("`report`", median([GEOML, "report", other]), *plotting)
    _line("`rerun --no-report`", median([GEOML, "rerun", run, "--out", out, "--no-report"]))
    _line(
        "`audit --seeds 2`", median([GEOML, "audit", STUDY, "--seeds", 2, "--model", "bas_svm"], 1)
    )
    _line("`show`", median([GEOML, "show", run], 5), *svm)
    _line("`diff`", median([GEOML, "diff", run, other], 5, accept=(1,)), *svm)
    for number in range(1000):
        (copy := folder / "many" / f"{number:08}_run").mkdir(parents=True)
        shutil.copy(run / "metrics.json", copy)
    _line("`list`, 1,000 runs", median([GEOML, "list", "--out", folder / "many"], 5), *svm)
    for count in (10, 25_000, 100_000):
        predict = [GEOML, "predict", run, _new_rows(count, folder), "--model", "adaboost_bas_svm"]
        _line(
            f"`predict`, AdaBoost-BAS-SVM, {count:,} rows",
            median(predict),
            *(svm if count == 10 else ()),
        )
    small = ROOT / "configs/subsidence_rf.yaml"
    for count in (1, 10):
        batch = geoml_run(small, out, *[small] * (count - 1), "--no-report", times=3)
        _line(f"`run --no-report`, batch of {count} subsidence studies", batch)
    for count in (25_000, 100_000, 400_000):
        table = tables.synthetic(count, 19, 3, folder)
        pandas = median(
            [sys.executable, "-c", f"import pandas; pandas.read_csv({str(table.path)!r})"]
        )
        check = median(
            [GEOML, "check", table.config({"m": {"type": "linear"}}, split={"method": "kfold"})]
        )
        _line(f"`check`, {count:,} × 20, synthetic", check, pandas, "`pandas.read_csv`")
    with contextlib.chdir(folder / "many"):
        _line("`init STUDY`", median([GEOML, "init", STUDY.stem], 1))
        table = tables.cases() / "rockburst_zhou2016.csv"
        _line("`init TABLE`", median([GEOML, "init", table, "--target", "Burst_Ranking"], 1))
