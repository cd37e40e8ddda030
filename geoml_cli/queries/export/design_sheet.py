"""Writes a sheet for each saved design, which gives the allowable value from the other inputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.cells import cell_len
from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname, xl_col_to_name

from geoml_cli.config.output_schema import SavedDesign
from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.queries.answer_files import write_cell
from geoml_cli.queries.designs import Request, question_record, saved_design
from geoml_cli.queries.export.calculation import Status
from geoml_cli.queries.export.search_rows import (
    CASE,
    ROWS_PER_CASE,
    SCAN_STEPS,
    SearchRows,
    with_inputs,
)
from geoml_cli.queries.export.spreadsheet import (
    INPUT_STYLE,
    LONGEST_FORMULA,
    ROW,
    number_style,
    write_constants,
)
from geoml_cli.queries.local_findings import local_record, surprising_grade
from geoml_cli.queries.reading import FixedInputs
from geoml_cli.queries.solve import solve
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.report.labels import Labels
from geoml_cli.runs.design_text import requirement, rounded_limit
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.stored_table import as_labels
from geoml_cli.text import printable

CASES = 12
# The row of the headers, counted from 0. The question stands above it.
HEADER_ROW = 4


@dataclass(frozen=True)
class DesignSheet:
    """A saved design with its search, and the number that names its sheets."""

    name: str
    number: int
    search: SearchRows
    fixed: FixedInputs

    @property
    def title(self) -> Message:
        return Message("export.sheet_design", number=self.number)

    @property
    def search_title(self) -> Message:
        return Message("export.sheet_search", number=self.number)

    def at(self, cell: str, case: int, step: int) -> str:
        """Refer to a cell of the search at one step of a case. Step -1 is its last."""
        row = 2 + case * ROWS_PER_CASE + step % ROWS_PER_CASE
        return f"{quote_sheetname(self.search_title)}!{cell.replace(ROW, str(row))}"


def design_sheets(
    run: RunFolder, model_for: Callable[[SavedDesign], StoredModel]
) -> tuple[list[DesignSheet], list[Message]]:
    """Return the sheets of the run's saved designs, and say why any design gets none.

    `model_for` gives the workbook's model for the site that a design is about.
    """
    sheets: list[DesignSheet] = []
    refusals = []
    for name in run.config.get("designs", {}):
        saved = saved_design(run, name)
        try:
            sheets.append(_design_sheet(name, len(sheets) + 1, saved, model_for(saved)))
        except InputError as error:
            refusals.append(Message("export.no_design_sheet", name=name, reason=error.message))
    return sheets, refusals


def _design_sheet(name: str, number: int, saved: SavedDesign, model: StoredModel) -> DesignSheet:
    model = with_inputs(model, [*saved.ranges, *saved.values])
    problem, fixed = Request.of_saved(saved).pose(model)
    if surprising_grade(model, problem.grades):
        raise InputError("export.design_contradicted")
    search = SearchRows(problem, fixed, Message("export.sheet_search_constants", number=number))
    if max(len(column.formula) for column in search.sheet.columns) >= LONGEST_FORMULA:
        raise InputError("export.design_too_long")
    (design,) = solve(problem, fixed, resample=False)
    if design["found"] is True and design["dips"]:
        raise InputError("export.design_dips", names=design["dips"])
    return DesignSheet(name, number, search, fixed)


def write_design_sheet(book: Workbook, design: DesignSheet) -> None:
    """Write the sheet in which cases are typed. The first holds the saved design's own inputs."""
    search, sheet = design.search, book.add_worksheet(design.title)
    model, bold = search.model, book.add_format({"bold": True})
    for row, line in enumerate(_introduction(design)):
        sheet.write_string(row, 0, printable(line), None if row else bold)
    with_unit = Labels({}, model.data.units).quantity
    allowable = Message("note.allowable", name=with_unit(search.varied))
    headers = [*map(with_unit, search.typed), allowable]
    headers += [Message("export.unrounded"), Message("note.remarks")]
    heading = book.add_format({"bold": True, "bottom": 2})
    for at, header in enumerate(headers):
        sheet.write_string(HEADER_ROW, at, printable(header), heading)
        sheet.set_column(at, at, max(14, cell_len(header) + 3))
    typed_style = book.add_format(INPUT_STYLE)
    styles = [bold, book.add_format(number_style(model.past_values(search.varied))), None]
    for case in range(CASES if search.typed else 1):
        row = HEADER_ROW + 1 + case
        for at, name in enumerate(search.typed):
            write_cell(sheet, row, at, None if case else _saved_value(design, name), typed_style)
        for at, formula in enumerate(_answers(design, case)):
            sheet.write_formula(row, len(search.typed) + at, formula, styles[at], "")
    for at, name in enumerate(search.typed):
        if labels := search.calculation.labels.get(name):
            rule = {"validate": "list", "source": f"={labels}"}
            sheet.data_validation(HEADER_ROW + 1, at, HEADER_ROW + CASES, at, rule)


def _introduction(design: DesignSheet) -> Iterator[str]:
    search = design.search
    model, span = search.model, search.problem.ranges[search.varied]
    asked = question_record(model, search.problem.question)
    needs = requirement(asked, model.table.target, model.data.units)
    best = Message("note.largest" if search.rises else "note.smallest")
    sought = Message("note.find", best=best, objective=search.varied)
    yield Message("export.design_question", name=design.name, sought=sought, requirement=needs)
    yield Message(
        "export.design_use", model=model.name, name=search.varied, low=span.low, high=span.high
    )
    if local := local_record(model):
        yield local["sentence"]
    # The run's own model may be much stricter than the equation that a workbook needs.
    own = model.run.metrics["designs"][design.name]
    if (other := own["question"]["model"]) != model.name:
        limit: str = Message("note.no_design")
        if own["found"] is True:
            limit = f"{own['question']['objective']} = {rounded_limit(own, own['objective'])}"
        yield Message("export.design_of_run", model=other, limit=limit)


def _saved_value(design: DesignSheet, name: str) -> Any:
    values = design.fixed.rows.columns.get(name, np.array([np.nan]))
    if np.isnan(values[0]) or (name in design.search.calculation.labels and values[0] < 0):
        return None
    return as_labels(values, design.search.model.table.categories.get(name, ()))[0]


def _answers(design: DesignSheet, case: int) -> list[str]:
    """Return the formulas of a case's rounded limit, its limit, and its remark."""
    search, calculation = design.search, design.search.calculation
    limit = design.at(calculation.inputs[search.varied], case, -1)
    # Three significant digits, towards the cautious end.
    sign = "" if search.rises else "-"
    place = f"10^(INT(LOG10(ABS({limit})))-2)"
    rounded = f"IF({limit}=0,0,{sign}INT(ROUND({sign}{limit}/{place},9))*{place})"

    text = search.remarks
    # Step -2 lies just past the limit.
    supported, safe = (design.at(cell, case, -2) for cell in (search.supported, search.safe))
    fails = f"AND({supported},NOT({safe}))"
    bound = f"IF({fails},{text['bound_requirement']},{text['bound_range']})"
    caution = design.at(calculation.answers["caution"].cell, case, -1)
    # The middle of the range shows whether the other inputs are at fault.
    status = design.at(calculation.status, case, SCAN_STEPS // 2)
    fault = design.at(calculation.answers["caution"].cell, case, SCAN_STEPS // 2)
    unanswered = f"IF(N({status})<{Status.FAR},{fault},{text['no_cases']})"
    none = f"IF({design.at(search.started, case, -1)},{text['not_met']},{unanswered})"
    remark = f'IF({limit}="",{none},TRIM({bound}&" "&{caution}))'
    is_blank = f'{design.at(search.place, case, 0)}=""'
    return [f'IF({limit}="","",{rounded})', limit, f'IF({is_blank},"",{remark})']


def write_search_sheets(book: Workbook, design: DesignSheet) -> None:
    """Write the working of a design's sheet and its constants, both hidden."""
    search, sheet = design.search, book.add_worksheet(design.search_title)
    for at, column in enumerate(search.sheet.columns):
        sheet.write_string(0, at, column.header)
    title = quote_sheetname(design.title)
    typed = {name: f"{title}!${xl_col_to_name(at)}{CASE}" for at, name in enumerate(search.typed)}
    steps = search.formulas(typed)
    for case in range(CASES if typed else 1):
        for row, formulas in enumerate(steps, 1 + case * ROWS_PER_CASE):
            places = {"row": row + 1, "previous": row, "case": HEADER_ROW + 2 + case}
            for at, formula in enumerate(formulas):
                if formula:
                    sheet.write_formula(row, at, formula.format_map(places), None, "")
    sheet.hide()
    write_constants(book, search.sheet).hide()
