"""Lays out the calculation note as two A4 pages, in one file that runs no script."""

import html
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from markupsafe import Markup
from rich.cells import cell_len

from geoml_cli.messages import Message
from geoml_cli.models.constants import quoted
from geoml_cli.queries.note import wording
from geoml_cli.queries.note.figures import design_plot, save_plot
from geoml_cli.queries.note.hand_check import with_fewest_digits
from geoml_cli.queries.note.solution import Solution
from geoml_cli.queries.note.tables import (
    MOST_CASES,
    LimitTable,
    input_table,
    local_table,
    nearest_table,
)
from geoml_cli.report import equations
from geoml_cli.report.page import fill
from geoml_cli.report.panel import Plot
from geoml_cli.runs.text import TextTable
from geoml_cli.text import printable

TEMPLATE = "queries/note/note.html"
# A longer table of limits follows the two pages, as an annex.
MOST_LIMITS = 14
MOST_EQUATIONS = 3
# More inputs than this stand in two tables, side by side.
MOST_INPUTS = 9

# Each page takes the largest of these font sizes, in points, at which its text fits.
FONT_SIZES = (9.5, 9, 8.5, 8, 7.5, 7, 6.5, 6)
# In points: the size of a page, and the most that its text takes beside the figure or signatures.
PAGE_WIDTH, PAGE_HEIGHT, TEXT_HEIGHTS = 510, 760, (560, 700)
POINTS_PER_INCH = 72
# In inches: the height of the figure's axes, and of its labels and legend.
LOWEST_AXES, TALLEST_AXES, AROUND_AXES = 2.5, 4.4, 1.1
# In ems: a generous width of a character, the height of a line, and the space around a block.
CHARACTER_WIDTH, LINE_HEIGHT = 0.54, 1.35
SPACING = {"h1": 2, "h2": 1.4, "tr": 0.4, "p": 0.25, "li": 0.2}
# How much more room the text of these classes takes than its characters alone.
WIDER = {"equation": 1.25, "record": 1.35, "lead": 1.8, "alert": 1.2}
BLOCK = re.compile(r"(<(h1|h2|p|li|table)\b[^>]*>)(.*?)</\2>", re.DOTALL)


def note_html(solution: Solution) -> str:
    """Return the note, in the language in use."""
    with TemporaryDirectory() as folder:
        plot = design_plot(solution, Path(folder))
        content = _first_page(solution, plot) | _second_page(solution)
        draft = fill(TEMPLATE, **content, figure="", sizes=FONT_SIZES)
        pages = re.findall(r"<section.*?</section>", draft, re.DOTALL)
        sizes, figure = list(map(_font_size, pages, TEXT_HEIGHTS)), ""
        if plot:
            room = (PAGE_HEIGHT - _text_height(pages[0], sizes[0])) / POINTS_PER_INCH
            height = min(max(room - AROUND_AXES, LOWEST_AXES), TALLEST_AXES)
            plot = replace(plot, size=(plot.size[0], height))
            figure = save_plot(solution, plot, Path(folder, "figure.svg")).data_url
    return fill(TEMPLATE, **content, figure=figure, sizes=sizes)


def _font_size(page: str, room: float) -> float:
    """Return the largest font size at which a page's text is no taller than `room`."""
    fitting = (size for size in FONT_SIZES if _text_height(page, size) <= room)
    return next(fitting, FONT_SIZES[-1])


def _text_height(page: str, size: float) -> float:
    """Estimate the height of a page's text in points, as there is no browser to ask."""
    per_line = PAGE_WIDTH / (CHARACTER_WIDTH * size)
    ems = 0.0
    for opening, tag, inner in BLOCK.findall(page):
        if tag == "table":
            # Tables that stand side by side share both the width and the height.
            share = 0.5 if "half" in opening else 1
            ems += share * _table_height(inner, share * per_line, "record" in opening)
        else:
            width = _width(inner) * next((k for name, k in WIDER.items() if name in opening), 1)
            ems += SPACING[tag] + LINE_HEIGHT * math.ceil(width / per_line)
    return size * ems


def _table_height(table: str, per_line: float, is_prose: bool) -> float:
    """Estimate a table's height in ems. Columns that do not fit are all narrowed alike."""
    rows = [
        [_width(cell) + 2 for cell in re.findall(r"<t[hd]\b.*?</t[hd]>", row, re.DOTALL)]
        for row in table.split("</tr>")[:-1]
    ]
    if is_prose:
        lines = [math.ceil(WIDER["record"] * sum(row) / per_line) for row in rows]
    else:
        widest = [max(column) for column in zip(*rows, strict=True)]
        narrowed = min(1, per_line / sum(widest))
        shares = (max(cell / most for cell, most in zip(row, widest, strict=True)) for row in rows)
        lines = [math.ceil(share / narrowed) for share in shares]
    return sum(SPACING["tr"] + LINE_HEIGHT * count for count in lines)


def _width(markup: str) -> int:
    return cell_len(html.unescape(re.sub(r"<[^>]*>", "", markup)))


def _first_page(solution: Solution, plot: Plot | None) -> dict[str, Any]:
    caption = wording.chart_caption(solution, plot.caption) if plot else Message("note.no_chart")
    content = {
        "printable": printable,
        "run_name": solution.model.run.folder.name,
        "title": wording.title(solution),
        "alerts": list(wording.alerts(solution)),
        "question": wording.question(solution),
        "inputs": _side_by_side(input_table(solution)),
        "lead": wording.lead(solution),
        "caption": caption,
        "doubts": list(wording.doubts(solution)),
        "opinions": wording.opinions(solution),
    }
    if not solution.table:
        return content | {"result": list(wording.result(solution)), "limits": None, "annex": []}
    limits = LimitTable(solution)
    remarks = [Message("note.rounded_rows"), *limits.footnotes]
    if len(solution.designs) <= MOST_LIMITS:
        return content | {"result": remarks, "limits": limits, "annex": []}
    summary = Message("note.see_annex", found=len(solution.found), rows=len(solution.designs))
    return content | {"result": [summary], "limits": limits, "annex": remarks}


def _side_by_side(table: TextTable) -> list[TextTable]:
    if len(table.rows) <= MOST_INPUTS:
        return [table]
    half = math.ceil(len(table.rows) / 2)
    return [table._replace(rows=table.rows[:half]), table._replace(rows=table.rows[half:])]


def _second_page(solution: Solution) -> dict[str, Any]:
    local, local_remarks = solution.model.local, [wording.local_cases(solution)]
    if local and len(local.actual) > MOST_CASES:
        local_remarks.append(Message("note.first_cases", count=MOST_CASES))
    return {
        "equations": list(_equations(solution)),
        "validity": wording.validity(solution),
        "nearest": nearest_table(solution),
        "local": local_remarks,
        "local_cases": local_table(solution),
        "testing": list(wording.testing(solution)),
        "warnings": wording.warnings(solution),
        "record": list(wording.record(solution)),
        # A line must not break within an option.
        "command": re.split(r"(?<= )(?=--)", solution.command),
    }


def _equations(solution: Solution) -> Iterator[tuple[str, list[Markup]]]:
    """Yield the design's own model, and then the equations behind the second opinions."""
    results, model = solution.results, solution.model
    derived = [f"{quoted(name)} = {text}" for name, text in model.formulas.items()]
    own = with_fewest_digits(solution, solution.equation)
    found = {wording.model_in_words(solution): derived + own}
    # The stored equations are not those of fits that left out the local site.
    for name in [] if solution.model.is_refitted else solution.opinions:
        if (stored := results.models[name].get("equation")) and len(found) < MOST_EQUATIONS:
            heading = Message("note.other_equation", name=results.labels.model(name))
            found[heading] = with_fewest_digits(solution, stored)
    for words, written in found.items():
        lines, units = equations.lines_as_html(results, written)
        # A word joiner keeps each power on the line of its base.
        lines = [line.replace(Markup("<sup>"), Markup("&NoBreak;<sup>")) for line in lines]
        yield f"{words} {units}" if lines else words, lines
