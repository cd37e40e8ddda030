"""Writes the calculator, its constants, and a sheet that says how far it can be trusted."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.cells import cell_len
from xlsxwriter import Workbook

from geoml_cli.config.output_schema import SavedDesign
from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.queries.answer_files import new_workbook
from geoml_cli.queries.export.calculation import Calculation
from geoml_cli.queries.export.design_sheet import (
    design_sheets,
    write_design_sheet,
    write_search_sheets,
)
from geoml_cli.queries.export.models import EXPORTERS, NoFormula
from geoml_cli.queries.export.spreadsheet import (
    INPUT_STYLE,
    LONGEST_FORMULA,
    LONGEST_PROMPT,
    ROW,
    number_style,
    write_constants,
    write_pairs,
)
from geoml_cli.queries.forecast import Tails, check_confidence, check_tails
from geoml_cli.queries.local_findings import local_record
from geoml_cli.queries.predict import how_to_read, warnings_about
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.report.labels import Labels, metric_name
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.outputs import check_file, protected_paths, replacing_file
from geoml_cli.runs.text import protocol, safety, with_interval

ROWS = 300
# In widths of a digit. A Chinese character takes two.
WIDTHS = {"predicted": 22, "prediction_set": 40, "caution": 95}
CAUTION_STYLE = {"font_color": "#b8321a"}
WORKING_STYLE = {"font_color": "#6e7781"}


def check_workbook(
    run: RunFolder, name: str | None, path: Path, force: bool, inputs: Sequence[Path] = ()
) -> None:
    """Refuse what can be refused before the model is fitted."""
    if path.suffix.lower() != ".xlsx" or not path.parent.is_dir():
        raise InputError("export.bad_output", path=path)
    check_file(path, [*protected_paths(run), *inputs], force)
    name, models = name or run.metrics["default_model"], run.metrics["models"]
    if name in models and models[name]["type"] not in EXPORTERS:
        raise _refusal(run, name, "export.no_equation")


def _refusal(run: RunFolder, name: str, code: str) -> InputError:
    """Return the error that names the best model that can be exported, with both scores."""
    models, metric = run.metrics["models"], run.metrics["comparison"]["metric"]
    score = with_interval(models[name], metric)
    problem = Message(code, model=name, metric=metric_name(metric), score=score)
    # The comparison holds every pair of models, the better first.
    pairs = run.metrics["comparison"]["pairs"]
    ranked = [run.metrics["comparison"]["best"], *(pair["worse"] for pair in pairs)]
    others = [other for other in ranked if other != name and models[other]["type"] in EXPORTERS]
    if not others:
        return InputError("export.none_in_run", problem=problem, types=list(EXPORTERS))
    score = with_interval(models[others[0]], metric)
    return InputError("export.use_other", problem=problem, model=others[0], score=score)


def write_workbook(
    model: StoredModel,
    path: Path,
    confidence: float,
    tails: Tails,
    model_for: Callable[[SavedDesign], StoredModel],
) -> list[str]:
    """Write the calculator, and return the warnings about the model, which it holds too.

    `model_for` gives the same model for the site that a saved design is about.
    """
    run = model.run
    check_confidence(model, confidence)
    check_tails(model, tails)
    try:
        calculation = Calculation(model, confidence, tails)
    except NoFormula:
        raise _refusal(run, model.name, "export.no_formula") from None
    columns, warnings = calculation.sheet.columns, list(warnings_about(model, confidence))
    if max(len(column.formula.replace(ROW, str(ROWS))) for column in columns) >= LONGEST_FORMULA:
        raise _refusal(run, model.name, "export.too_long")
    designs, refusals = design_sheets(run, model_for)
    warnings += refusals
    # Numbers then stand under their headers, and clear of the text beside them.
    options = {"default_format_properties": {"align": "left"}}
    with replacing_file(path) as draft, new_workbook(draft, path, **options) as book:
        _write_cases(book, calculation)
        for design in designs:
            write_design_sheet(book, design)
        write_constants(book, calculation.sheet)
        about = list(_about(calculation, warnings))
        if designs:
            about.insert(1, (Message("export.hidden"), Message("export.hidden_text")))
        write_pairs(book, Message("export.sheet_about"), about)
        for design in designs:
            write_search_sheets(book, design)
    return warnings


def _answer_style(model: StoredModel, name: str) -> dict[str, Any]:
    if name.startswith(("score_", "chance_")):
        return {"num_format": "0.000"}
    if name in ("outside_range", "imputed", "caution"):
        return CAUTION_STYLE
    digits = {} if model.table.classes else number_style(model.table.y)
    return digits | {"bold": name == "predicted"}


def _write_cases(book: Workbook, calculation: Calculation) -> None:
    sheet, model = book.add_worksheet(Message("export.sheet_cases")), calculation.model
    styles = {x.cell: _answer_style(model, name) for name, x in calculation.answers.items()}
    for at, column in enumerate(calculation.sheet.columns):
        style = styles.get(column.cell, WORKING_STYLE if column.formula else INPUT_STYLE)
        heading = book.add_format(style | {"bold": True, "bottom": 2})
        sheet.write_string(0, at, column.header, heading)
        sheet.set_column(at, at, WIDTHS.get(column.header, max(14, cell_len(column.header) + 3)))
        cell_format = book.add_format(style)
        for row in range(1, ROWS + 1):
            if column.formula:
                text = column.formula.replace(ROW, str(row + 1))
                sheet.write_formula(row, at, text, cell_format, "")
            else:
                sheet.write_blank(row, at, None, cell_format)
        is_prediction = column is calculation.answers["predicted"]
        if unit := model.data.units.get(model.table.target if is_prediction else column.header):
            sheet.write_comment(0, at, Message("export.in_unit", unit=unit))
    for at, name in enumerate(calculation.inputs):
        rule = {"validate": "any", "input_message": _input_text(model, name)[:LONGEST_PROMPT]}
        if name in calculation.labels:
            rule |= {"validate": "list", "source": f"={calculation.labels[name]}"}
        sheet.data_validation(1, at, ROWS, at, rule)
    sheet.freeze_panes(1, 0)


def _input_text(model: StoredModel, name: str) -> str:
    if name in model.table.categories:
        return Message("export.one_of", labels=model.table.categories[name])
    past, unit = model.seen_values(name), model.data.units.get(name, "")
    ends = {"low": np.fmin.reduce(past), "high": np.fmax.reduce(past)}
    if unit:
        return Message("export.range_in_unit", unit=unit, **ends)
    return Message("export.range", **ends)


def _about(calculation: Calculation, warnings: list[str]) -> Iterator[tuple[str, str]]:
    run, model, confidence = calculation.model.run, calculation.model, calculation.confidence
    scored, metric = run.metrics["models"][model.name], run.metrics["comparison"]["metric"]
    yield Message("export.use"), Message("export.use_text", rows=ROWS)
    yield Message("export.run"), run.folder.name
    yield Message("export.model"), f"{model.name} ({scored['type']})"
    # The run's equation is not this model's if a site's own rows were left out of the fit.
    if not (model.local and len(model.local.positions)):
        yield from (("", line) for line in scored.get("equation", []))
    yield Message("export.predicts"), Labels({}, model.data.units).quantity(model.table.target)
    if not model.table.classes:
        yield from (("predicted", line) for line in how_to_read(model))
    for name, bound in calculation.bounds.items():
        yield name, Message("export.bound", name=name, bound=bound)
    yield Message("export.test_score", metric=metric_name(metric)), with_interval(scored, metric)
    yield Message("export.tested_by"), protocol(run.metrics)
    for line in safety(run.metrics, model.table.ordered, [model.name]):
        yield "", line
    limits = Message("export.limits_text", confidence=confidence, rows=len(model.cases))
    yield Message("export.limits"), limits
    if local := local_record(model):
        yield Message("export.local_cases"), local["sentence"]
    for warning in warnings:
        yield Message("export.warning"), warning
    for name in model.inputs:
        yield name, _input_text(model, name)
    for name, expression in model.formulas.items():
        yield name, Message("export.derived", expression=expression)
    for link in model.links.among(model.inputs).found:
        yield link.column, Message("export.follows", parts=link.parts)
