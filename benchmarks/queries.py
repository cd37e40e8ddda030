"""The time and memory of `solve`, `explain` and uncertain inputs, beside a plain `predict`."""

import pandas as pd
import yaml

from benchmarks.measure import GEOML, ROOT, geoml_run, header, median, row

CASE = ["--value", "rmr=65", "--value", "span=12"]
QUESTION = ["--vary", "span", "--maximize", "span"]


def main(folder, model="auto", counts=(250, 1_000), times=3):
    cases = pd.read_csv(ROOT / "data/stope_synthetic.csv")
    cases[:250].to_csv(folder / "cases.csv", index=False)
    data = {"path": "cases.csv", "target": "stability", "features": ["rmr", "span"]}
    data |= {"classes": ["stable", "potentially_unstable", "unstable"], "synthetic": True}
    split = {"method": "kfold", "folds": 5, "repeats": 1}
    config = {"data": data, "split": split, "models": {model: {"type": model}}}
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    run = geoml_run(folder / "study.yaml", folder / "runs", "--no-report").run_folder
    plain = median([GEOML, "predict", run, *CASE], times)
    header(f"`{model}` on 250 synthetic stopes", "seconds", "MB", "× a plain `predict`")

    def line(label, command, *arguments, times=times):
        # A row without a design makes `solve` exit 1.
        found = median([GEOML, command, run, *arguments], times, accept=(0, 1))
        ratio = found.seconds / plain.seconds
        row(label, f"{found.seconds:.2f}", f"{found.megabytes:.0f}", f"{ratio:.2f}")

    row("`predict`, one case", f"{plain.seconds:.2f}", f"{plain.megabytes:.0f}", "1.00")
    line("`solve`", "solve", *QUESTION, *CASE[:2])
    line("`explain`", "explain", *CASE)
    line("`predict`, 10,000 draws", "predict", *CASE, "--spread", "rmr=5", "--draws", 10_000)
    for count in counts:
        table = folder / f"new_{count}.csv"
        cases.sample(count, replace=True, random_state=0).to_csv(table, index=False)
        line(f"`solve`, {count:,} rows", "solve", table, *QUESTION, times=1)
        line(f"`explain`, {count:,} rows", "explain", table, times=1)
        line(f"`predict --spread`, {count:,} rows", "predict", table, "--spread", "rmr=5", times=1)
