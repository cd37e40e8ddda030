"""`geoml run` and `audit`: the commands that train models."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from geoml_cli import api
from geoml_cli.api.run_text import next_lines
from geoml_cli.api.text import audit_lines, batch_lines
from geoml_cli.cli import options as opt
from geoml_cli.cli.console import progress_display, say, say_json, tell
from geoml_cli.cli.runs import say_run
from geoml_cli.messages import LOGGER


def run(
    configs: Annotated[list[Path], typer.Argument(metavar="CONFIG", help="YAML configs.")],
    out: opt.Out = opt.RUNS,
    overrides: opt.Overrides = None,
    jobs: opt.Jobs = None,
    report: Annotated[
        bool | None,
        typer.Option(
            "--report/--no-report",
            help="Build figures and report.html. Default: unless a sweep has over 10 runs.",
            show_default=False,
        ),
    ] = None,
    as_json: opt.Json = False,
    scheduler: opt.Scheduler = None,
    junit: opt.Junit = None,
    force: opt.Force = False,
    skip_unchanged: Annotated[
        bool,
        typer.Option(
            "--skip-unchanged", help="Reuse a run with the same config, data and versions."
        ),
    ] = False,
) -> None:
    """Run each config into a new run folder."""
    batch = api.run_batch(
        configs,
        overrides=overrides,
        out=out,
        report=report,
        jobs=jobs,
        scheduler=scheduler,
        skip_unchanged=skip_unchanged,
        progress=progress_display(),
        junit=junit,
        force=force,
        on_outcome=partial(_say_outcome, as_json=as_json),
    )
    if len(batch.outcomes) > 1 and not as_json:
        if batch.comparison:
            say("", *batch.comparison.summary().split("\n"))
        if lines := list(batch_lines(batch.outcomes)):
            say("", *lines)
    elif batch.runs and not as_json:
        say_run(batch.runs[0], as_json)
        tell(*next_lines(batch.runs[0], None if out == opt.RUNS else out))
    raise typer.Exit(max(outcome.exit_code for outcome in batch.outcomes))


def _say_outcome(outcome: Any, finished: api.Run | None, as_json: bool) -> None:
    if finished is None:
        LOGGER.error(outcome.error)
    elif as_json:
        say_run(finished, as_json)
        tell(*finished.missed_gates)


def audit(
    config: opt.ConfigFile,
    overrides: opt.Overrides = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME", help="Audit only this model; repeatable."),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Seeds to average over.")] = 20,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
    as_json: opt.Json = False,
) -> None:
    """Show how far flawed ways of testing would inflate the score."""
    found = api.audit(
        config,
        models,
        seeds=seeds,
        overrides=overrides,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress_display(),
    )
    if as_json:
        say_json(found)
    else:
        say(*audit_lines(found))
