import html
import json
import os
import re
import shlex
import shutil
from unittest import mock

import numpy as np
import openpyxl
import pandas as pd
import pytest

from geoml_cli.report.panel import Panel
from tests.report.test_page import QUIET

MARKUP = "<b>$(x)</b>'s"
LAW = {"type": "formula", "params": {"expression": "K * (R / sqrt(Q))^(-b)"}}
LAW["params"] |= {"constants": {"K": 500, "b": 1.5}, "errors": "log"}
HOUSE = {"vary": "Q", "maximize": "Q", "at_most": 10, "risk": 0.05, "model": "equation"}


def synthetic_blasts(rows, seed=0, factor=1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"Q": random.uniform(10, 200, rows), "R": random.uniform(100, 500, rows)})
    scatter = random.lognormal(0, 0.2, rows)
    return frame.assign(y=factor * 900 * (frame.R / frame.Q**0.5) ** -1.5 * scatter)


@pytest.fixture(scope="module")
def blasts(study):
    return study(synthetic_blasts(80), {"equation": "equation", "law": LAW}, {"units": {"Q": "kg"}})


@pytest.fixture(scope="module")
def stopes(study):
    """A run in Chinese, whose names are markup."""
    frame = synthetic_blasts(120).rename(columns={"R": MARKUP})
    frame["y"] = np.where(frame.y > 8, "<i>坏</i>", "好")
    frame.loc[::9, "y"] = "好"
    data = {"classes": ["好", "<i>坏</i>"]}
    return study(frame, {"equation": "equation"}, data, report={"language": "zh"})


def text_of(path):
    return html.unescape(
        re.sub(r"<style>.*?</style>|<[^>]*>", " ", path.read_text("utf-8"), flags=re.S)
    )


def lead_of(path):
    return html.unescape(re.search(r'class="lead">(.*?)<', path.read_text("utf-8"))[1])


def repeated(geoml, path):
    """Run the command that a note gives, and return its designs."""
    command = html.unescape(
        re.sub("</?span>", "", re.search("<code>(.*)</code>", path.read_text("utf-8"))[1])
    )
    return list(map(json.loads, geoml(*shlex.split(command)[1:], "--json").out.splitlines()))


def test_a_note_gives_the_design_rounded_towards_safety(blasts, tmp_path):
    note = tmp_path / "note.html"
    design = blasts.solve(**HOUSE, values={"R": 250}, output=note)
    allowed = float(re.fullmatch(r"Q ≤ (\S+)\skg", lead_of(note))[1])
    assert 0.95 * design["objective"] < allowed < design["objective"]
    assert blasts.predict({"Q": allowed, "R": 250}, "equation", above=10).chance_above[0] <= 0.05
    text, (source,) = (
        text_of(note),
        json.loads((blasts.folder / "provenance.json").read_bytes())["sources"],
    )
    assert f"{design['objective']:.4g}" in text and source["sha256"] in text
    assert all(case["name"] in text for case in design["nearest"]) and "law gives Q" in text

    design = blasts.solve("R", minimize="R", values={"Q": 90}, at_most=10, output=note)
    assert (
        design["objective"] < float(lead_of(note).removeprefix("R ≥")) < 1.05 * design["objective"]
    )


@pytest.mark.skipif(os.name == "nt", reason="splits the command as a POSIX shell does")
def test_the_command_in_a_note_repeats_its_design(geoml, blasts, stopes, tmp_path):
    note, local = tmp_path / "note.html", tmp_path / "trial blasts.csv"
    synthetic_blasts(5, seed=1, factor=0.6).to_csv(local, index=False)
    asked = HOUSE | {"vary": {"Q": (20.5, None)}, "draws": 200, "spread": {"Q": 2}}
    design = blasts.solve(**asked, values={"R": "200+-10"}, local=local, output=note)
    assert repeated(geoml, note)[0]["inputs"] == design["inputs"]
    assert "Without them: Q =" in text_of(note) and "± 10" in text_of(note)

    design = stopes.solve("Q", maximize="Q", values={MARKUP: 300}, risk=0.2, output=note)
    assert repeated(geoml, note)[0]["inputs"] == design["inputs"]
    assert "计算书" in text_of(note) and MARKUP in text_of(note)
    assert not re.search("<(b|i|script)>", note.read_text("utf-8"))


def test_a_note_says_why_there_is_no_design_and_when_it_extrapolates(geoml, blasts, tmp_path):
    note = tmp_path / "note.html"
    asked = ["--vary", "Q", "--maximize", "Q", "--value", "R=110", "--at-most", 0.5]
    result = geoml("solve", blasts.folder, *asked, "--output", note)
    assert result.code == 1 and result.out.startswith("No design")
    assert lead_of(note).startswith("No design") and "comes closest" in text_of(note)
    blasts.solve(**HOUSE, values={"R": 520}, extrapolate=True, output=note)
    assert text_of(note).index("EXTRAPOLATED") < text_of(note).index("Question and inputs")


def test_a_design_table_gives_each_rows_limit(blasts, tmp_path):
    table = pd.DataFrame({"house": ["=1+1", "b", "c"], "R": [200, 260, 5000]})
    designs = blasts.solve(**HOUSE, table=table, output=tmp_path / "limits.csv")
    limits = [design["objective"] for design in designs[:2]]
    assert pd.read_csv(tmp_path / "limits.csv").Q[:2].tolist() == limits
    with mock.patch.object(Panel, "line", autospec=True, side_effect=Panel.line) as line:
        blasts.solve(**HOUSE, table=table, output=tmp_path / "limits.xlsx")
    # The far row would stretch the figure's axis tenfold.
    assert max(max(call.args[1]) for call in line.call_args_list) <= 500
    sheet = openpyxl.load_workbook(tmp_path / "limits.xlsx").worksheets[0]
    rows = {row[0].value: row for row in sheet.iter_rows()}
    assert rows["=1+1"][0].data_type == "s" and len(sheet._images) == 1
    for name, limit in zip(table.house, limits, strict=False):
        assert 0.95 * limit < rows[name][2].value <= limit
    assert rows["c"][2].value == "no design"


def test_a_note_replaces_no_file_of_the_users(geoml, blasts, tmp_path):
    mine, table = tmp_path / "mine.html", tmp_path / "houses.csv"
    mine.write_text("mine")
    table.write_text("R\n250\n")
    command = ["solve", blasts.folder, table, "--vary", "Q", "--maximize", "Q", "--at-most", 10]
    assert geoml(*command, "--output", mine).error == "runs.would_overwrite"
    assert geoml(*command, "--output", table, "--force").error == "runs.holds_input"
    assert geoml(*command, "--output", blasts.folder / "a.html").error == "runs.inside_run"
    assert (mine.read_text(), table.read_text()) == ("mine", "R\n250\n")
    assert geoml(*command, "--output", mine, "--force").code == 0 and "Checked by" in text_of(mine)


def test_a_note_prints_on_two_pages_and_a_long_table_follows_them(blasts, stopes, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    driver = pytest.importorskip("playwright.sync_api")
    stopes.solve("Q", maximize="Q", values={MARKUP: 300}, output=tmp_path / "one.html")
    for rows in (14, 15):
        table, local = pd.DataFrame({"R": np.linspace(90, 520, rows)}), synthetic_blasts(9, seed=1)
        blasts.solve(**HOUSE, table=table, local=local, output=tmp_path / f"{rows}.html")
    pages, root = {}, hasattr(os, "geteuid") and os.geteuid() == 0
    with driver.sync_playwright() as playwright:
        options = {"executable_path": chromium, "args": QUIET, "chromium_sandbox": not root}
        page = playwright.chromium.launch(**options).new_page()
        for name in ("one", "14", "15"):
            page.goto((tmp_path / f"{name}.html").as_uri())
            assert page.evaluate("document.images[0].naturalWidth") > 100
            pages[name] = len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True)))
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert pages == {"one": 2, "14": 2, "15": 3}


def test_a_note_for_a_site_gives_the_equation_that_was_fitted_without_it(study, tmp_path):
    frame = synthetic_blasts(80).assign(site=np.repeat(list("abcdefgh"), 10))
    run = study(frame, {"equation": "equation"}, {"group": "site"})
    run.solve(**HOUSE, values={"R": 250}, site="a", output=tmp_path / "note.html")
    others = study(frame[10:], {"equation": "equation"}, {"group": "site"})
    whole, refitted = (r.metrics["models"]["equation"]["constants"]["K"] for r in (run, others))
    text = text_of(tmp_path / "note.html")
    shown = float(re.search(r"y\s+= (\S+) ·", text)[1])
    assert shown == pytest.approx(refitted, rel=1e-3) != whole


def test_the_equation_in_a_note_reproduces_its_limit_by_hand(blasts, tmp_path):
    design = blasts.solve(**HOUSE, values={"R": 250}, output=tmp_path / "note.html")
    text = text_of(tmp_path / "note.html").replace("\N{MINUS SIGN}", "-")
    value = float(re.search(r"it gives y = (\d+\.\d+)", text)[1])
    written = re.search(r"y\s+= (\S+) ·\s+Q\D+?([\d.]+)\s+·\s+R\D+?(-[\d.]+)", text).groups()
    factor, of_charge, of_distance = map(float, written)
    by_hand = (value / factor / 250**of_distance) ** (1 / of_charge)
    assert by_hand == pytest.approx(design["objective"], rel=1e-3)
    assert len(written[0].replace(".", "")) < 6 and "than a guess" not in text


def test_a_range_is_open_where_many_resamples_have_no_design(geoml, blasts, tmp_path):
    note, asked = tmp_path / "note.html", HOUSE | {"values": {"R": 250}}
    closed = blasts.solve(**asked)
    asked["vary"] = {"Q": (0.995 * closed["objective"], None)}
    moves = blasts.solve(**asked, output=note)["resampled"]
    assert moves["no_design"] > 0.05 and moves["low"] is None
    assert moves["high"] == pytest.approx(closed["resampled"]["high"], rel=0.03)
    assert text_of(note).count("no design meets") == text_of(note).count("no lower end") == 1

    farthest = blasts.solve("R", minimize="R", values={"Q": 90}, at_most=10)["objective"] + 1
    command = ["solve", blasts.folder, "--vary", f"R=:{farthest}", "--minimize", "R"]
    assert "no upper end" in geoml(*command, "--value", "Q=90", "--at-most", 10).out

    del asked["values"]
    blasts.solve(**asked, table=pd.DataFrame({"R": [250, 300]}), output=note)
    assert "or below" in text_of(note) and "open at one end" in text_of(note)


def test_every_answer_says_when_its_model_is_no_better_than_a_guess(study, tmp_path, caplog):
    noise = synthetic_blasts(40).assign(y=np.random.default_rng(1).uniform(4, 6, 40))
    run = study(noise, {"equation": "equation", "baseline": "baseline"})
    run.solve(**HOUSE, values={"R": 250}, output=tmp_path / "note.html")
    text = text_of(tmp_path / "note.html")
    assert text.index("better than a guess") < text.index("Design chart")
    about = pd.read_excel(
        run.export(tmp_path / "book.xlsx", "equation"), "about", engine="openpyxl"
    )
    assert about.to_csv().count("better than a guess") == text.count("better than a guess") == 1
    for ask in (
        lambda: run.predict({"Q": 50, "R": 300}, model="equation"),
        lambda: run.solve("Q", values={"R": 300}, maximize="Q", at_most=99, model="equation"),
        lambda: run.chart("Q", model="equation", output=tmp_path / "chart"),
    ):
        caplog.clear()
        ask()
        assert caplog.text.count("better than a guess") == 1
