"""`geoml report`."""

from enum import StrEnum
from typing import Annotated

import typer

from geoml_cli.cli import options as opt
from geoml_cli.cli.console import say, warn
from geoml_cli.errors import InputError
from geoml_cli.messages import Message


class Format(StrEnum):
    SVG = "svg"
    PNG = "png"
    PDF = "pdf"
    TIFF = "tiff"


Formats = Annotated[
    list[Format] | None,
    typer.Option("--format", help="Write figures in this format as well as SVG; repeatable."),
]


def report(
    run: opt.RunName,
    formats: Formats = None,
    widths: Annotated[
        list[float] | None,
        typer.Option("--width", metavar="MM", help="A column width for figures; repeatable."),
    ] = None,
    font: Annotated[
        str | None, typer.Option(metavar="NAME", help="An installed font for the figures.")
    ] = None,
    editable_text: Annotated[
        bool, typer.Option("--editable-text", help="Keep text in SVG files as text.")
    ] = False,
    separate_panels: Annotated[
        bool, typer.Option("--separate-panels", help="Write each panel as a figure of its own.")
    ] = False,
    jobs: opt.Jobs = None,
    out: opt.Out = opt.RUNS,
) -> None:
    """Build the figures and report.html from a run folder."""
    from geoml_cli.config.report_schema import NARROWEST, WIDEST
    from geoml_cli.report.build import PAGE, build_report
    from geoml_cli.runs.find import open_run

    for width in widths or []:
        if not NARROWEST <= width <= WIDEST:
            raise InputError("report.bad_width", width=width, low=NARROWEST, high=WIDEST)
    given = {
        "widths": widths,
        "font": font,
        "editable_text": editable_text,
        "separate_panels": separate_panels,
    }
    changes = {key: value for key, value in given.items() if value}
    opened = open_run(run, out)
    opened.check_unedited()
    warn(build_report(opened, opt.workers_for(jobs).jobs, formats or (), changes))
    say(Message("cli.report", path=opened.folder / PAGE))
