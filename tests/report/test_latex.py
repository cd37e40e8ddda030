import shutil
import subprocess

import pytest

from geoml_cli.report.latex import latex, latex_text
from geoml_cli.runs.text import SYNTHETIC, TextTable

DOCUMENT = (
    r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
)
GREEK = [chr(code) for code in [*range(0x391, 0x3A2), *range(0x3A3, 0x3AA), *range(0x3B1, 0x3CA)]]
SIGNS = "≥ ≤ ≠ ± × Ⅳ ⅲ m³ s⁻¹ σ₁ µ Ω ℃ ° ㎡ （５～６） ① ½ φ′ ☃ é ñ ß – “a” [x] * \\ & %"
GRIDS = {
    "symbols": TextTable(["name", "value"], [[text, "1"] for text in [*GREEK, *SIGNS.split()]]),
    "wide": TextTable(["metric", *(f"model {n}" for n in range(20))], [["rmse", *["0.123"] * 20]]),
    "results": TextTable(
        [
            "model",
            "balanced accuracy",
            "macro F1",
            "macro AUC",
            "under-predicted",
            "train accuracy",
        ],
        [[f"adaboost_bas_svm{n}", *["0.695 [0.565, 0.800]"] * 4, "0.719"] for n in range(8)],
    ),
    "numbers": TextTable(
        ["a", "b"], [["x", text] for text in ("-1.2e-05", "3 ± 10.25", "n/a", "90%")]
    ),
    "long": TextTable(["row", "grade"], [[str(n), "H"] for n in range(200)]),
    "long cells": TextTable(
        ["model", "class", "params"], [["W" * 60, "M" * 50, "gamma 1, " * 30]] * 2
    ),
}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("name", GRIDS)
def test_a_table_compiles_and_stays_on_the_page(name, tmp_path):
    (tmp_path / "table.tex").write_text(latex(GRIDS[name], [SYNTHETIC]), encoding="utf-8")
    (tmp_path / "paper.tex").write_text(DOCUMENT, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace", encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


def test_symbols_keep_their_meaning():
    text = latex(TextTable(["σ₁ ≥ 1½", "kg/m³"], [["Ⅳ", "20℃"]]))
    assert r"$\sigma$\textsubscript{1} $\geq$ 1 1/2 & kg/m\textsuperscript{3}" in text
    assert r"IV & 20$^\circ$C" in text
    assert list(map(latex_text, ["５：６", "场地：强度"])) == ["5:6", "场地：强度"]


def test_each_part_names_its_rows_and_keeps_errors_with_their_model():
    header = ["row", *(name for n in range(6) for name in (f"model{n}", "abs. error"))]
    parts = latex(TextTable(header, [["case7", *map(str, range(12))]])).split(r"\medskip")
    assert len(parts) > 1
    cells = []
    for part in parts:
        assert "row & model" in part
        cells += part.split("case7 & ")[1].split(r" \\")[0].split(" & ")
    assert cells == list(map(str, range(12)))


def test_latex_shows_text_as_it_is():
    assert latex_text(r"[5%]--\x{~}") == r"{[}5\%{]}-{}-\textbackslash{}x\{\textasciitilde{}\}"


def test_results_are_one_table():
    assert latex(GRIDS["results"]).count("tabular}{") == 1
    many = TextTable(["model", *"abcdefghi"], [["svm", *["0.695 [0.565, 0.800]"] * 9]])
    assert latex(many).count("tabular}{") > 1
    assert latex(many, may_turn=True).count("tabular}{") == 1


def test_decimal_points_are_in_line():
    text = latex(TextTable(["model", "score"], [["a", "-0.125"], ["b", "10.5"]]))
    assert r"a & \phantom{0}$-$0.125 \\" in text
    assert r"b & \phantom{$-$}10.5\phantom{25} \\" in text
