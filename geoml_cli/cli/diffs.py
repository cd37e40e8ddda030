"""`geoml diff`, `rerun` and `accept`: the commands that compare runs with earlier ones."""

from pathlib import Path
from typing import Annotated, Any

import typer

from geoml_cli import api
from geoml_cli.api.diffs import REFERENCE, Rerun
from geoml_cli.api.text import accepted_lines, diff_lines, markdown_lines, missed_gate_lines
from geoml_cli.cli import options as opt
from geoml_cli.cli.console import progress_display, say, say_json, tell
from geoml_cli.errors import GeomlError

Runs = Annotated[list[str], typer.Argument(metavar="RUN", help="Runs, or folders of runs.")]
Details = Annotated[bool, typer.Option("--details", help="List every change.")]


def diff(
    run_a: Annotated[str, typer.Argument(metavar="A", help="A run, or a folder of runs.")],
    run_b: Annotated[str, typer.Argument(metavar="B", help="The run or folder to compare with.")],
    out: opt.Out = opt.RUNS,
    tolerance: opt.Tolerance = opt.TOLERANCE,
    row_tolerance: opt.RowTolerance = 0,
    details: Details = False,
    as_json: opt.Json = False,
    markdown: opt.Markdown = False,
    junit: opt.Junit = None,
    force: opt.Force = False,
) -> None:
    """Show what changed between two runs, or two folders of runs. Exits 1 if results differ."""
    found = api.diff(
        run_a,
        run_b,
        out=out,
        tolerance=tolerance,
        row_tolerance=row_tolerance,
        junit=junit,
        force=force,
    )
    _say_diff(found, details, as_json, markdown)
    raise typer.Exit(int(not found["agree"]))


def _say_diff(found: Any, details: bool, as_json: bool, markdown: bool) -> None:

    if as_json:
        say_json(found)
    else:
        say(*(markdown_lines if markdown else diff_lines)(found, details))


def rerun(
    runs: Runs,
    out: opt.Out = opt.RUNS,
    jobs: opt.Jobs = None,
    no_report: opt.NoReport = False,
    scheduler: opt.Scheduler = None,
    tolerance: opt.Tolerance = opt.TOLERANCE,
    row_tolerance: opt.RowTolerance = 0,
    details: Details = False,
    as_json: opt.Json = False,
    markdown: opt.Markdown = False,
    junit: opt.Junit = None,
    force: opt.Force = False,
) -> None:
    """Repeat runs from their own folders, and compare old with new."""
    again = api.rerun(
        runs if len(runs) > 1 else runs[0],
        out=out,
        report=not no_report,
        jobs=jobs,
        scheduler=scheduler,
        tolerance=tolerance,
        row_tolerance=row_tolerance,
        junit=junit,
        force=force,
        progress=progress_display(),
    )
    _say_diff(again.diff, details, as_json, markdown)
    missed = again.run.missed_gates if isinstance(again, Rerun) else missed_gate_lines(again.diff)
    tell(*missed)
    if not isinstance(again, Rerun) and len(again.runs) < len(again.diff["runs"]):
        raise typer.Exit(GeomlError.exit_code)
    raise typer.Exit(int(bool(missed) or not again.diff["agree"]))


def accept(
    runs: Runs,
    into: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder of reference runs.")
    ] = REFERENCE,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the references that no given run repeats.")
    ] = False,
    force: opt.Force = False,
    out: opt.Out = opt.RUNS,
    as_json: opt.Json = False,
) -> None:
    """Make runs the references that diff and rerun compare with."""
    references = api.accept(runs, into=into, out=out, prune=prune, force=force)
    if as_json:
        say_json(references)
    else:
        say(*accepted_lines(references))
