"""`geoml list`, `show`, `compare`, `report` and `pack`: the commands that read finished runs."""

from pathlib import Path
from typing import Annotated

import typer

from geoml_cli import api
from geoml_cli.api.text import list_lines
from geoml_cli.cli import options as opt
from geoml_cli.cli.console import progress_display, say, say_json
from geoml_cli.messages import Message, warn


def list_runs(out: opt.Out = opt.RUNS, as_json: opt.Json = False) -> None:
    """List the runs, oldest first."""
    runs = api.list_runs(out)
    if as_json:
        for run in runs:
            if run["metrics"]:
                say_json(run | {"run": str(run["run"])})
    elif runs:
        say(*list_lines(runs))
    else:
        say(Message("cli.no_runs", out=out))


def show(run: opt.RunName, out: opt.Out = opt.RUNS, as_json: opt.Json = False) -> None:
    """Show one run's results."""
    opened = api.open_run(run, out=out)
    warn(opened.warnings)
    say_run(opened, as_json, details=True)


def say_run(run: api.Run, as_json: bool, details: bool = False) -> None:
    if as_json:
        say_json({"run": str(run.folder), "metrics": run.metrics})
    else:
        say(*run.summary(details).split("\n"))


Formats = Annotated[
    list[str] | None,
    typer.Option(
        "--format",
        metavar="svg|png|pdf|tiff",
        help="Write figures in this format as well as SVG; repeatable.",
    ),
]
ReportLanguage = Annotated[
    str | None, typer.Option(metavar="en|zh", help="The report's language. Default: the config's.")
]
Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--label",
        metavar="NAME=TEXT",
        help="What to print for a column, grade or model; repeatable.",
    ),
]
Metrics = Annotated[
    list[str] | None,
    typer.Option("--metric", metavar="NAME", help="A metric for the main table; repeatable."),
]
Digits = Annotated[
    int | None, typer.Option(metavar="N", help="Significant digits in tables and figures.")
]


def report(
    run: opt.RunName,
    formats: Formats = None,
    language: ReportLanguage = None,
    labels: Labels = None,
    metrics: Metrics = None,
    digits: Digits = None,
    figures: Annotated[
        list[str] | None,
        typer.Option(
            "--figure", metavar="NAME", help="A figure to draw, or usual, or all; repeatable."
        ),
    ] = None,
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
    page = api.open_run(run, out=out).report(
        formats or (),
        language=language,
        labels=opt.pairs(labels, "--label", form=str),
        metrics=metrics or (),
        digits=digits,
        figures=figures or (),
        widths=widths or (),
        font=font,
        editable_text=editable_text,
        separate_panels=separate_panels,
        jobs=jobs,
    )
    say(Message("cli.report", path=page))


def compare(
    runs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="RUN_OR_FOLDER",
            help="Runs, folders of runs, or the name of a sweep. Default: all the runs.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save the tables, the figures and a page in this folder."),
    ] = None,
    rank_by: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The metric that finds the best. Default: the runs'."),
    ] = None,
    metrics: Metrics = None,
    labels: Labels = None,
    digits: Digits = None,
    language: ReportLanguage = None,
    formats: Formats = None,
    force: opt.Force = False,
    jobs: opt.Jobs = None,
    out: opt.Out = opt.RUNS,
    as_json: opt.Json = False,
) -> None:
    """Compare models and settings over many runs. Their seeds are pooled."""
    found = api.compare(
        runs or None,
        output,
        rank_by=rank_by,
        metrics=metrics or (),
        labels=opt.pairs(labels, "--label", form=str),
        digits=digits,
        language=language,
        formats=formats or (),
        force=force,
        jobs=jobs,
        out=out,
    )
    if as_json:
        frames = {"summary": found.scores, "pairs": found.pairs}
        records = {name: frame.to_dict("records") for name, frame in frames.items()}
        say_json({"output": output and str(output)} | records)
    else:
        say(*found.summary().split("\n"))


def pack(
    run: opt.RunName,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The .zip file to write.")],
    no_report: opt.NoReport = False,
    jobs: opt.Jobs = None,
    force: opt.Force = False,
    out: opt.Out = opt.RUNS,
    as_json: opt.Json = False,
) -> None:
    """Copy a run for a reviewer. It keeps only the columns that the run used."""
    packed = api.open_run(run, out=out).pack(
        output, report=not no_report, jobs=jobs, force=force, progress=progress_display()
    )
    if as_json:
        say_json(packed)
    else:
        say(Message("pack.wrote", path=packed["output"], columns=packed["columns"]))
        if packed["agree"]:
            say(Message("pack.checked"))
