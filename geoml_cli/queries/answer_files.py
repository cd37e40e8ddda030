"""Writes a query's answers as CSV, JSON or a workbook, and its figure."""

import io
import math
import re
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain, starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any

from geoml_cli.errors import GeomlError, InputError, reason_of
from geoml_cli.models.declaration import ResultTable
from geoml_cli.progress import Progress
from geoml_cli.queries.design_question import DesignProblem
from geoml_cli.queries.local_findings import local_record
from geoml_cli.queries.predict import SEPARATOR, Predictor, distinct_names
from geoml_cli.queries.rows import Rows
from geoml_cli.runs.design_record import Design
from geoml_cli.runs.design_text import extrapolation_lines
from geoml_cli.runs.files import Numeral, to_json, write_rows
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.outputs import check_file, replacing_file

if TYPE_CHECKING:
    from geoml_cli.report.panel import Plot

FORMATS = ("csv", "json", "xlsx")
# A leading zero or many digits mark a label, which a spreadsheet must not turn into a number.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
ColumnBlocks = Iterator[list[Sequence[Any]]]


def as_typed(cells: Iterable[str]) -> list[str]:
    """Return the input's own cells, with those that are numbers marked as such."""
    return [Numeral(cell) if _NUMBER.fullmatch(cell) else cell for cell in cells]


def _with_inputs(predictor: Predictor, progress: Progress) -> tuple[list[str], ColumnBlocks]:
    """Join the input's cells and the answers. Blocks of rows come one at a time, to save memory."""
    rows, pieces = predictor.rows, predictor.pieces(progress)
    first = next(pieces)

    def block(piece: slice, sheet: ResultTable) -> list[Sequence[Any]]:
        given = zip(*rows.cells[piece], strict=True)
        return [*map(as_typed, given), *sheet.values()]

    taken = [*first[1], "local"] if predictor.model.local else list(first[1])
    header = [*distinct_names(rows.header, taken), *first[1]]
    return header, starmap(block, chain([first], pieces))


def write_design_table(
    stream: IO[str], problem: DesignProblem, rows: Rows, designs: Sequence[Design]
) -> None:
    """Write the `design_columns` as CSV."""
    header, columns = design_columns(problem, rows, designs)
    for at, name in enumerate(header):
        # A terminal would round a float to the nearest, which can take a limit past what is safe.
        if name in problem.ranges or name.startswith(("objective", "resampled_")):
            columns[at] = [Numeral(x) if isinstance(x, float) else x for x in columns[at]]
    write_rows(stream, header, [columns])


def design_columns(
    problem: DesignProblem, rows: Rows, designs: Sequence[Design]
) -> tuple[list[str], list[Sequence[Any]]]:
    """Return a header and its columns: each row's own cells, and then its design."""
    others = [opinion["model"] for design in designs for opinion in design["second_opinions"]]
    records = [_design_record(problem, design, list(dict.fromkeys(others))) for design in designs]
    names = list(records[0])
    given = map(as_typed, zip(*rows.cells, strict=True))
    answers = ([record[name] for record in records] for name in names)
    return [*distinct_names(rows.header, names), *names], [*given, *answers]


def _design_record(problem: DesignProblem, design: Design, others: Sequence[str]) -> dict[str, Any]:
    """Flatten a design into the cells of one row. `others` are the models that gave opinions."""
    results = problem.result_columns
    names = [*problem.ranges, "objective", *results, "bounded_by"]
    record: dict[str, Any] = dict.fromkeys([*names, "resampled_low", "resampled_high"])
    opinions = {opinion["model"]: opinion for opinion in design["second_opinions"]}
    for name in others:
        record[f"objective_{name}"] = opinions[name]["objective"] if name in opinions else None
    if others:
        record["models_differ"] = SEPARATOR.join(n for n, o in opinions.items() if o["differs"])
    if problem.question.extrapolate:
        record["extrapolated"] = "".join(extrapolation_lines(design))
    if problem.model.data.synthetic:
        record["trained_on"] = "synthetic"
    if design["found"] is False:
        return record | {"caution": design["reason"]}
    record |= {name: design["inputs"][name] for name in problem.ranges}
    record |= {name: design["prediction"][name] for name in [*results, "caution"]}
    record |= {"objective": design["objective"], "bounded_by": SEPARATOR.join(design["bounded_by"])}
    if moves := design["resampled"]:
        record |= {"resampled_low": moves["low"], "resampled_high": moves["high"]}
    return record


def _records(blocks: ColumnBlocks) -> Iterator[list[Any]]:
    """Yield the blocks row by row, with typed numerals as numbers."""
    for columns in blocks:
        for row in zip(*columns, strict=True):
            yield [cell.value if isinstance(cell, Numeral) else cell for cell in row]


def write_stream(file: IO[str], form: str, predictor: Predictor, progress: Progress) -> None:
    """Write the answers as CSV, or as JSON, in which each row also bears any `local` findings."""
    header, blocks = _with_inputs(predictor, progress)
    if form == "csv":
        write_rows(file, header, blocks)
        return
    local = local_record(predictor.model)
    for at, row in enumerate(_records(blocks)):
        record = dict(zip(header, row, strict=True)) | ({"local": local} if local else {})
        file.write((",\n" if at else "[\n") + to_json(record))
    file.write("\n]\n")


@contextmanager
def new_workbook(draft: Path, output: Path, **options: Any) -> Iterator[Any]:
    """Yield a workbook, and then save it as the `draft` of `output`.

    It is zipped in memory, as a zip file that fails on disk complains again when it is collected.
    """
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    content = io.BytesIO()
    try:
        with Workbook(content, options) as book:
            # A fixed date makes the bytes depend on the content alone.
            book.set_properties({"created": datetime(2000, 1, 1)})
            yield book
        draft.write_bytes(content.getvalue())
    except (OSError, FileCreateError) as error:
        cause = error if isinstance(error, OSError) else error.args[0]
        # XlsxWriter left its zip file open. It must be freed now, while `content` is still open.
        traceback.clear_frames(cause.__traceback__)
        raise GeomlError("text.file_failed", path=output, reason=reason_of(cause)) from None


def write_cell(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> int:
    """Write a number, text or a blank, and return XlsxWriter's status."""
    # Never `write`, which would guess that some text is a formula or a link.
    if isinstance(value, Numeral):
        return sheet.write_number(row, column, value.value, style)
    if isinstance(value, str):
        return sheet.write_string(row, column, value, style)
    if value is None or not math.isfinite(value):
        return sheet.write_blank(row, column, None, style)
    return sheet.write_number(row, column, value, style)


def write_sheet(sheet: Any, header: list[str], blocks: ColumnBlocks) -> None:
    """Write a table into a worksheet, with all text kept as text."""
    for r, row in enumerate(chain([header], _records(blocks))):
        for c, cell in enumerate(row):
            # XlsxWriter cuts or drops what does not fit, and says so only by this code.
            if write_cell(sheet, r, c, cell):
                raise InputError("queries.workbook_limit", row=r + 1, column=header[c][:60])


def check_output(output: Path, protected: Sequence[Path], force: bool = False) -> None:
    """Refuse a file that cannot be written. Not even `force` replaces a `protected` one."""
    if output.suffix.lower()[1:] not in FORMATS:
        raise InputError("queries.output_suffix", path=output)
    check_place(output, protected, force)


def check_place(output: Path, protected: Sequence[Path], force: bool) -> None:
    """Refuse a file whose folder is missing, or that may not be replaced."""
    if not output.parent.is_dir() or output.is_dir():
        raise InputError("queries.output_place", path=output)
    check_file(output, protected, force)


def write_file(output: Path, predictor: Predictor, progress: Progress) -> None:
    """Write the format that the name ends in. An earlier file stays until the new one is whole."""
    form = output.suffix.lower()[1:]
    with replacing_file(output) as draft:
        if form == "xlsx":
            header, blocks = _with_inputs(predictor, progress)
            with new_workbook(draft, output, constant_memory=True) as book:
                write_sheet(book.add_worksheet("predictions"), header, blocks)
        else:
            encoding = "utf-8-sig" if form == "csv" else "utf-8"
            with draft.open("w", encoding=encoding, newline="") as file:
                write_stream(file, form, predictor, progress)


def check_figure(path: Path, protected: Sequence[Path], force: bool) -> None:
    if path.suffix.lower() not in (".svg", ".png", ".pdf") or not path.parent.is_dir():
        raise InputError("queries.figure_suffix", path=path)
    check_file(path, protected, force)


def save_figure(run: RunFolder, plot: "Plot", path: Path) -> None:
    """Draw one plot with the run's font and widths, in the format that `path` ends in."""
    from geoml_cli.report.build import figure_settings
    from geoml_cli.report.render import render

    names = [run.data[key] for key in ("features", "target", "classes", "categories", "units")]
    words = to_json([names, run.config.get("report"), plot.title, plot.x_label, plot.note])
    with TemporaryDirectory() as folder, replacing_file(path) as draft:
        drawn = Path(folder, "figure").with_suffix(path.suffix.lower())
        settings = figure_settings(run, [drawn.suffix[1:]])
        render([(drawn, [plot])], words, run.metrics["synthetic"], settings)
        draft.write_bytes(drawn.read_bytes())
