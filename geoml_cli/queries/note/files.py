"""Writes a solved question to a file: the calculation note, or a design table."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich.cells import cell_len

from geoml_cli.errors import InputError
from geoml_cli.messages import Message, speaking
from geoml_cli.queries.answer_files import (
    as_typed,
    check_place,
    design_columns,
    new_workbook,
    write_cell,
    write_design_table,
    write_sheet,
)
from geoml_cli.queries.export.spreadsheet import write_pairs
from geoml_cli.queries.note import wording
from geoml_cli.queries.note.figures import design_plot, save_plot
from geoml_cli.queries.note.page import note_html
from geoml_cli.queries.note.solution import Solution
from geoml_cli.queries.note.tables import LimitTable, input_table
from geoml_cli.runs.files import write_text
from geoml_cli.runs.outputs import replacing_file
from geoml_cli.text import printable

NOTE, TABLES = ".html", (".csv", ".xlsx")


def check_design_file(path: Path, has_table: bool, protected: Sequence[Path], force: bool) -> None:
    """Refuse a file that cannot be written, before any work."""
    if path.suffix.lower() not in (NOTE, *(TABLES if has_table else ())):
        raise InputError("note.bad_suffix", path=path)
    check_place(path, protected, force)


def write_design_file(solution: Solution, path: Path) -> None:
    """Write the format that the name ends in. An earlier file stays until the new one is whole."""
    with replacing_file(path) as draft:
        if path.suffix.lower() == ".csv":
            with draft.open("w", encoding="utf-8-sig", newline="") as file:
                write_design_table(file, solution.problem, solution.fixed.rows, solution.designs)
            return
        with speaking(solution.model.run.language):
            if path.suffix.lower() == NOTE:
                write_text(draft, note_html(solution))
            else:
                _write_workbook(solution, draft, path)


def _write_workbook(solution: Solution, draft: Path, path: Path) -> None:
    """Write the limits for people, then the columns of the CSV file, then what they rest on."""
    # The figure is read from its folder only when the workbook is closed.
    with TemporaryDirectory() as folder, new_workbook(draft, path) as book:
        _write_limits(book, solution, Path(folder))
        header, columns = design_columns(solution.problem, solution.fixed.rows, solution.designs)
        write_sheet(book.add_worksheet("designs"), header, iter([columns]))
        inputs = [(name, " | ".join(rest)) for name, *rest in input_table(solution).rows]
        about = [
            (Message("note.model"), wording.model_in_words(solution)),
            *inputs,
            (Message("note.validity"), wording.validity(solution)),
            (Message("note.local"), wording.local_cases(solution)),
            *((Message("note.testing"), line) for line in wording.testing(solution)),
            *((Message("export.warning"), line) for line in wording.warnings(solution)),
            *wording.record(solution),
            (Message("note.command"), solution.command),
        ]
        write_pairs(book, Message("export.sheet_about"), [list(map(printable, p)) for p in about])


def _write_limits(book: Any, solution: Solution, folder: Path) -> None:
    """Write a sheet to print: the question, the table, its remarks and the figure."""
    sheet, limits = book.add_worksheet(Message("note.sheet_limits")), LimitTable(solution)
    header, rows = limits.table
    wrapped = {"text_wrap": True, "valign": "top", "align": "left"}
    plain, bold = book.add_format(wrapped), book.add_format(wrapped | {"bold": True})
    widths = [min(max(14, *map(cell_len, cells)) + 2, 24) for cells in zip(*rows, strict=True)]
    for at, width in enumerate(widths):
        sheet.set_column(at, at, width)
    sheet.set_paper(9)  # A4
    sheet.fit_to_pages(1, 0)

    def paragraphs(first: int, lines: Sequence[str], style: Any) -> int:
        for row, line in enumerate(lines, first):
            sheet.merge_range(row, 0, row, len(header) - 1, "", style)
            sheet.write_string(row, 0, printable(line), style)
            sheet.set_row(row, 15 * (cell_len(line) // sum(widths) + 1))
        return first + len(lines) + 1

    question = [wording.question(solution), *wording.held(solution)]
    top = paragraphs(0, [*wording.alerts(solution), *question, *wording.doubts(solution)], bold)
    heading = book.add_format(wrapped | {"bold": True, "bottom": 2})
    header_lines = max(cell_len(h) // (w - 2) + 1 for h, w in zip(header, widths, strict=True))
    sheet.set_row(top, 15 * header_lines)
    texts = [list(map(printable, header)), *(as_typed(map(printable, cells)) for cells in rows)]
    for row, cells in enumerate(texts, top):
        for at, cell in enumerate(cells):
            style = heading if row == top else bold if at == len(limits.given) else plain
            write_cell(sheet, row, at, cell, style)
    remarks = [Message("note.rounded_rows"), *limits.footnotes, *wording.opinions(solution)]
    below = paragraphs(top + len(rows) + 2, remarks, plain)
    if plot := design_plot(solution, folder):
        save_plot(solution, plot, folder / "limit.png")
        sheet.insert_image(below, 0, str(folder / "limit.png"), {"description": plot.caption})
