"""`geoml report`."""

from enum import StrEnum
from typing import Annotated

import typer

from geoml_cli.cli import options as opt
from geoml_cli.cli.console import say, warn
from geoml_cli.messages import Message


class Format(StrEnum):
    SVG = "svg"
    PNG = "png"
    PDF = "pdf"


Formats = Annotated[
    list[Format] | None,
    typer.Option("--format", help="Write figures in this format as well as SVG; repeatable."),
]


def report(
    run: opt.RunName, formats: Formats = None, jobs: opt.Jobs = None, out: opt.Out = opt.RUNS
) -> None:
    """Build the figures and report.html from a run folder."""
    from geoml_cli.report.build import PAGE, build_report
    from geoml_cli.runs.find import open_run

    opened = open_run(run, out)
    opened.check_unedited()
    warn(build_report(opened, opt.workers_for(jobs).jobs, formats or ()))
    say(Message("cli.report", path=opened.folder / PAGE))
