"""The manual's commands run, its links lead somewhere, and its generated page is current."""

import re
import runpy
import shlex
import shutil
import subprocess

import pandas as pd
import pytest
import yaml

from tests.support import COMMAND, ROOT, measured, metrics

PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md"), ROOT / "data/README.md"])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def blocks(page, language):
    found = FENCED.findall(page.read_text(encoding="utf-8"))
    return [body for kind, body in found if kind == language]


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [line for line in lines if line.startswith("geoml ")]


@pytest.fixture
def shell(tmp_path, monkeypatch, geoml):
    """Runs a documented line in a copy of the checkout, beside a user's own workbook."""
    for folder in ("configs", "data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    cases = pd.read_csv(ROOT / "data/rockburst_synthetic.csv")[:40]
    cases.to_excel(tmp_path / "cases.xlsx", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GEOML_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("pooch.retrieve", lambda *_, **__: pytest.fail("tried to download"))

    def run(line):
        words = shlex.split(line, comments=True)[1:]
        result = geoml(*(next(tmp_path.glob(word)) if "/*" in word else word for word in words))
        assert result.code == ("# exits 1" in line), f"{line}\n{result.err}"
        return result

    return run


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page)], ids=lambda page: page.name
)
def test_the_commands_of_a_page_run_in_order(page, shell, tmp_path, request):
    for block in blocks(page, "yaml"):
        if named := re.match(r"# (\w+\.yaml)\n", block):
            (tmp_path / named[1]).write_text(block, encoding="utf-8")
    for line in commands(page):
        if dataset := re.search("rockburst_zhou2016|stope_mathews", line):
            # Placed where a download would go, so that no test reaches the network.
            (tmp_path / "cache").mkdir(exist_ok=True)
            name = f"{dataset[0]}.csv"
            shutil.copyfile(request.getfixturevalue("cases") / name, tmp_path / "cache" / name)
        shell(line)


def test_the_ci_workflow_passes_until_the_data_changes(shell, tmp_path):
    workflow = yaml.safe_load(blocks(ROOT / "docs/ci.md", "yaml")[-1])
    steps = [step.get("run", "").split(" >> ")[0] for step in workflow["jobs"]["rerun"]["steps"]]
    run, diff = (step for step in steps if step.startswith("geoml "))
    (tmp_path / "study.yaml").write_text("extends: configs/subsidence_rf.yaml")
    shell("geoml run study.yaml --no-report --out reference")
    shell(f"{run} --no-report")
    assert "agree" in shell(diff).out
    table = tmp_path / "data/subsidence_synthetic.csv"
    pd.read_csv(table).drop(index=3).to_csv(table, index=False)
    shell(f"{run} --no-report")
    assert "removed 1" in shell(f"{diff} # exits 1").out


def test_a_new_model_and_a_new_tuner_take_one_file_each(write_config, tmp_path):
    package = shutil.copytree(ROOT / "geoml_cli", tmp_path / "geoml_cli")
    model, tuner = blocks(ROOT / "docs/architecture.md", "python")
    (package / "models/types/pls.py").write_text(model, encoding="utf-8")
    (package / "tuning/tuners/hypercube.py").write_text(tuner, encoding="utf-8")
    tune = {"method": "hypercube", "folds": 3, "iterations": 6}
    config = write_config(measured(), {"m": {"type": "pls", "tune": tune}})
    subprocess.run([*COMMAND, "run", config], cwd=tmp_path, check=True, capture_output=True)
    (run,) = tmp_path.glob("runs/2*")
    assert metrics(run)["models"]["m"]["tuning"]["candidates"] == 3
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "partial least squares" in page and "Latin hypercube sampling (6 candidates)" in page


def test_the_python_page_runs(shell):
    names = {}
    for block in blocks(ROOT / "docs/python.md", "python"):
        exec(block, names)
    first, contributions = names["X"].head(2), names["contributions"]
    predicted = names["again"].predict(first, model="mine").predicted
    assert names["copy"].predict(first) == pytest.approx(predicted)
    assert contributions.base_values + contributions.values.sum(axis=1) == pytest.approx(predicted)
    assert names["curve"]["average"].std() > 0


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate_reference.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_heading(page):
    text = FENCED.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
