"""Equations, constants, weights, reversals and sites, from entries that the tests write."""

import re
import shutil
import subprocess
from collections import defaultdict

import pytest

from geoml_cli.api.run_text import run_lines
from geoml_cli.report import equations
from geoml_cli.report.equations import HTML, LATEX, typeset
from geoml_cli.report.methods import References, methods
from geoml_cli.report.page import page
from geoml_cli.report.results import RunResults
from geoml_cli.report.tables import all_tables, write_tables
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.text import site_scope
from tests.report.test_latex import DOCUMENT
from tests.support import GRADES, graded, measured

LAW = "y = 0.21 * a^-0.8 * b^0.3"
ENTRY = {
    "equation": [LAW],
    "constants": {"K": 0.21, "b_a": -123.456},
    "constant_intervals": {"K": [0.18, 0.25], "b_a": None},
    "weights": {"forest": 0.75, "index": 0.25},
    "reversals": 0.0004,
    "per_site": {"<north>": {"rows": 12, "rmse": 0.5}, "south": {"rows": 18, "rmse": None}},
}


@pytest.fixture
def results(run_study):
    frame = measured(30).assign(site=[*"ABC"] * 10)
    data = {"group": "site", "units": {"a": "kg/m3", "c": "m", "y": "mm"}}
    results = RunResults(RunFolder(run_study(frame, {"m": {"type": "knn"}}, data)))
    results.models["m"] |= ENTRY
    return results


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (LAW, "y = 0.21 · a<sup>−0.8</sup> · b<sup>0.3</sup>"),
        ("ln(y) = -2 * a - (b - c) / (a * c)", "ln(y) = −2 · a − (b − c) / (a · c)"),
        (
            "y = (-2)^a * (a^2)^b * -(a + 1)",
            "y = (−2)<sup>a</sup> · (a<sup>2</sup>)<sup>b</sup> · (−(a + 1))",
        ),
        ("y = 1.5e-07 * (a >= 2)", "y = 1.5 · 10<sup>−7</sup> · (a ≥ 2)"),
        ("`P(y = <b>)` = 2 * (rock == 'a=<i>')", "P(y = &lt;b&gt;) = 2 · (rock = a=&lt;i&gt;)"),
        ("y = 2 * a + 0 * ln(b) - c", "y = 2 · a − c"),
        ("no <formula> here", "no &lt;formula&gt; here"),
    ],
)
def test_typesetting_keeps_the_meaning_and_users_text_stays_text(line, expected):
    assert typeset(line, HTML).replace("<var>", "").replace("</var>", "") == expected


def test_the_table_of_models_gives_a_formulas_fitted_constants(run_study):
    frame = measured(30).assign(y=lambda rows: 2.5 * rows.a)
    law = {"type": "formula", "params": {"expression": "K * a", "constants": {"K": 777}}}
    ((_, _, params),) = all_tables(RunResults(RunFolder(run_study(frame, {"m": law}))))[
        "models"
    ].rows
    assert '"K": 2.5' in params and "777" not in params


def test_a_backtick_in_a_name_or_label_is_typeset_as_it_is(run_study):
    frame = measured(30).rename(columns={"a": "p` + `q"}).assign(b=["it`s", "a`b"] * 15)
    run = run_study(frame, {"m": {"type": "equation"}}, {"categorical": ["b"]})
    results = RunResults(RunFolder(run))
    ((_, (line,), _),) = equations.as_html(results)
    assert "<var>p` + `q</var>" in line and re.search("<var>(it`s|a`b)</var>", line)
    latex = equations.as_latex(results, [])
    assert r"\textit{p\textasciigrave{} + \textasciigrave{}q}" in latex


def test_the_terminal_prints_each_entry(results):
    lines = [" ".join(line.split()) for line in run_lines(results.run, details=True)]
    assert {LAW, "m K 0.21 [0.18, 0.25]", "m b_a -123.5 n/a", "<north> 12 0.50 n/a"} <= set(lines)
    assert "m: weights forest 75%, index 25%" in lines
    assert "m moves against data.monotone in 0.04% of the steps tried." in lines
    assert "at a site not in the table" in " ".join(lines)


def test_the_page_and_latex_show_each_entry(results, tmp_path):
    text_tables = all_tables(results)
    html = page(results, text_tables, defaultdict(list), {})
    for part in ("<var>a</var><sup>−0.8</sup>", "Units: y in mm, a in kg/m³.", "[0.18, 0.25]"):
        assert part in html
    for part in ("forest 75%", "at a site not in the table"):
        assert part in html
    write_tables(tmp_path, results, text_tables)
    sites = (tmp_path / "site_scores.md").read_text("utf-8")
    assert "&lt;north&gt;" in sites and "m RMSE (mm)" in sites
    law = r"$\textit{y}$~=~$0.21 \cdot \textit{a}^{-0.8} \cdot \textit{b}^{0.3}$"
    assert law in (tmp_path / "equations.tex").read_text("utf-8")
    assert "at a site not in the table" in (tmp_path / "results.tex").read_text("utf-8")


def test_methods_state_directions_and_local_cases(results):
    _ = results.config
    stored = results.run.config
    stored["data"]["monotone"] = {"a": "increasing", "b": "decreasing"}
    results.metrics["split"]["local_cases"] = 5
    text = " ".join(methods(results, References()))
    assert "y rises with a, falls with b" in text and "by model: m 0.04%." in text
    assert "5 cases of each held-out site were among the training rows" in text
    assert "not in the table" not in text
    # The user's own split may have any site on both sides.
    results.metrics["split"]["method"] = "last"
    assert site_scope(results.run) == ""


def methods_of(run):
    return " ".join(methods(RunResults(RunFolder(run)), References()))


def test_methods_say_what_was_run_for_stacks_and_monotone_grades(run_study):
    tune = {"method": "grid", "space": {"C": [1, 2]}}
    models = {
        "svm": {"type": "svm", "tune": tune, "features": ["a", "b"]},
        "auto": {"type": "auto"},
        "line": {"type": "linear"},
        "both": {"type": "stack", "members": ["svm", "line"]},
    }
    data = {"classes": GRADES, "group": "site", "monotone": {"a": "increasing"}}
    text = methods_of(run_study(graded(48).assign(site=[*"ABCD"] * 12), models, data))
    assert "It used only a, b. It was tuned for accuracy in 3-fold" in text
    assert "boosting (boosted trees that keep to stated directions, with n_estimators 100" in text
    assert "Gaussian" not in text and "smooth_trend 17%, equation 50%" in text
    assert "svm, line. The scores of svm were first calibrated" in text
    assert "Their weights were set from training rows only" in text
    assert "For auto, the predicted grade was the median" in text
    assert "constraint on auto." in text


def test_methods_give_the_scales_of_autos_members_and_how_constants_were_fitted(run_study):
    law = {"type": "formula", "params": {"expression": "K * a", "constants": {"K": 1}}}
    models, data = {"auto": {"type": "auto"}, "law": law}, {"monotone": {"a": "increasing"}}
    text = methods_of(run_study(measured(20), models, data, preprocess={"target": "log"}))
    assert "auto's smooth_trend, the logarithm of the target was standardised." in text
    assert "by least squares on the logarithm of the target" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_long_and_awkward_equations_compile_and_stay_on_the_page(results, tmp_path):
    terms = [f"0.123456 * ln(σ_θ{n})" for n in range(60)]
    results.models["m"]["equation"] = [
        "index = " + " + ".join(terms[:20]),
        "index = " + " + ".join(terms),
        "`P(y ≥ 50% & $)` = 1 / (1 + exp(2e-9 - index)) * a^b^c * (rock == '#1')",
    ]
    assert r"\cdot" in typeset(results.models["m"]["equation"][2], LATEX)
    (tmp_path / "table.tex").write_text(equations.as_latex(results, []), encoding="utf-8")
    (tmp_path / "paper.tex").write_text(DOCUMENT, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace", encoding="utf-8"
    )
    assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout
