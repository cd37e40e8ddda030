"""The commands that compare runs with earlier ones: `diff`, `rerun` and `accept`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from geoml_cli.api import arguments, configs
from geoml_cli.api.arguments import RUNS, TOLERANCE, PathLike, as_list, as_path
from geoml_cli.api.runs import Run, open_stored
from geoml_cli.errors import InputError
from geoml_cli.messages import LOGGER, warn
from geoml_cli.progress import SILENT, Progress
from geoml_cli.runs.accept import Accepted, accept_runs
from geoml_cli.runs.diff import Diff
from geoml_cli.runs.diff_text import junit_cases
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.junit import Outcome, check_junit, write_junit
from geoml_cli.runs.migrate import open_folder
from geoml_cli.runs.pairs import (
    FolderDiff,
    NamedRun,
    compare_pair,
    folder_diff,
    hidden_runs,
    named_run,
    newest_runs,
    paired,
    without_repeats,
)
from geoml_cli.runs.read import holds_runs, locate_all, runs_of_sweep

if TYPE_CHECKING:
    from geoml_cli.experiment.batch import Runner
    from geoml_cli.experiment.plan import Plan

REFERENCE = Path("reference")


def diff(
    a: PathLike,
    b: PathLike,
    *,
    out: PathLike = RUNS,
    tolerance: float = TOLERANCE,
    row_tolerance: float = 0,
    junit: PathLike | None = None,
    force: bool = False,
) -> Diff | FolderDiff:
    """Find what changed between two runs, or between two folders of runs.

    In folders, the newest run of each name is compared, and a run that one folder lacks is a
    difference. One run and a folder compare that run with its namesake in the folder.

    Parameters
    ----------
    a, b : Run, str or Path
        The runs, their names as `open_run` takes them, folders of runs, or names of sweeps.
    out : str or Path
        The folder in which names are looked up.
    tolerance : float
        How far a metric or score may move.
    row_tolerance : float
        The share of predictions that may change.
    junit : str or Path, optional
        A file for the result as JUnit XML, with a test case for each run.
    force : bool
        Replace that file even if geoml did not write it.

    Returns
    -------
    dict
        What `geoml diff --json` prints. `agree` says whether the results are the same. For two
        folders, `runs` lists each run's `name`, `status` and `diff`.

    Examples
    --------
    >>> geoml.diff(run, run)["agree"]
    True
    >>> geoml.diff("runs", "runs")["runs"][0]["status"]
    'agree'
    """
    arguments.check_tolerances(tolerance, row_tolerance)
    old, new = _runs_meant_by(a, out), _runs_meant_by(b, out)
    if junit:
        check_junit(as_path(junit, "--junit"), [], force)
    kinds = _kind_of(a, out), _kind_of(b, out)
    match kinds:
        # A sweep is set against its own runs in a folder, and not against all the others.
        case "sweep", "folder":
            new = _of_one_sweep(new, old)
        case "folder", "sweep":
            old = _of_one_sweep(old, new)
        case "folder" | "sweep", "run":
            old = [_namesake(new[0], old, a)]
        case "run", "folder" | "sweep":
            new = [_namesake(old[0], new, b)]
    partners = [(old[0], new[0])] if "run" in kinds else paired(old, new)
    pairs = [compare_pair(*pair, tolerance, row_tolerance) for pair in partners]
    if junit:
        write_junit(Path(junit), list(junit_cases(pairs)))
    if "run" in kinds and pairs[0]["diff"]:
        return pairs[0]["diff"]
    return folder_diff(pairs, tolerance, row_tolerance)


def _kind_of(reference: object, out: PathLike) -> Literal["folder", "sweep", "run"]:
    """Tell whether a reference names a folder of runs, a sweep, or else one run."""
    if isinstance(reference, str | os.PathLike) and holds_runs(os.fspath(reference)):
        return "folder"
    if isinstance(reference, str) and runs_of_sweep(reference, as_path(out, "--out")):
        return "sweep"
    return "run"


def _of_one_sweep(runs: Sequence[NamedRun], sweep: Sequence[NamedRun]) -> list[NamedRun]:
    """Keep the runs that belong to a sweep. Those of formats 1 and 2 are known by their names."""
    names = {run.name for run in sweep}
    return [run for run in runs if run.sweep == sweep[0].sweep or run.name in names]


def _runs_meant_by(reference: PathLike, out: PathLike) -> list[NamedRun]:
    """Return the run that is named, or the newest run of each name in a folder or a sweep."""
    if _kind_of(reference, out) == "run":
        return [named_run(open_stored(reference, out, allow_edits=True).folder)]
    folders = locate_all(os.fspath(reference), Path(out))
    newest = newest_runs(folders)
    warn(hidden_runs(folders, newest))
    return newest


def _all_runs(references: PathLike | Sequence[PathLike], out: PathLike) -> list[NamedRun]:
    """Return each run that any of the references means, once."""
    runs = [run for reference in as_list(references) for run in _runs_meant_by(reference, out)]
    if not runs:
        raise InputError("runs.none_given")
    return list({run.folder.resolve(): run for run in runs}.values())


def _namesake(run: NamedRun, others: Sequence[NamedRun], folder: PathLike) -> NamedRun:
    """Return the one of the `others` that repeats a run."""
    partner = paired([run], others)[0][1]
    if partner is None:
        raise InputError("runs.no_namesake", name=run.name, folder=os.fspath(folder))
    return partner


class Rerun(NamedTuple):
    """The new run that `rerun` made, and what `diff` finds between the old one and it."""

    run: Run
    diff: Diff


class Reruns(NamedTuple):
    """The new runs that `rerun` made of several, and their differences, as of two folders."""

    runs: list[Run]
    diff: FolderDiff


def rerun(
    reference: PathLike | Sequence[PathLike] = "latest",
    *,
    models: Mapping[str, Any] | None = None,
    out: PathLike = RUNS,
    report: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    tolerance: float = TOLERANCE,
    row_tolerance: float = 0,
    junit: PathLike | None = None,
    force: bool = False,
    progress: Progress = SILENT,
) -> Rerun | Reruns:
    """Repeat runs from the configs and tables in their own folders, and compare old with new.

    Of several runs, none is trained unless all can be read. One that then fails does not stop
    the others: its `status` is "failed".

    Parameters
    ----------
    reference : Run, str, Path, or a list of them
        A run, its name as `open_run` takes it, a folder of runs, or the name of a sweep.
    models : dict, optional
        Your own estimators of those runs again, by name.
    out, report, jobs, scheduler, progress
        As for `run`.
    tolerance, row_tolerance, junit, force
        As for `diff`.

    Returns
    -------
    Rerun or Reruns
        The new `run` and the `diff` from the old one. For a list or a folder, the new `runs`,
        and their `diff` as of two folders.

    Examples
    --------
    >>> geoml.rerun(run, report=False, jobs=1).diff["agree"]
    True
    """
    from geoml_cli.experiment.batch import Runner

    arguments.check_tolerances(tolerance, row_tolerance)
    old = _all_runs(reference, out)
    if junit:
        check_junit(as_path(junit, "--junit"), [], force)
    runner = Runner(as_path(out, "--out"), arguments.workers_for(jobs, scheduler), report, progress)
    plans = [_plan_again(open_folder(run.folder).check_whole(), models) for run in old]
    is_one = isinstance(reference, str | os.PathLike) and _kind_of(reference, out) == "run"
    made = [runner.run(plans[0])] if is_one else _run_all(runner, plans)
    pairs, runs = [], []
    for before, after in zip(old, made, strict=True):
        if isinstance(after, str):
            pair = compare_pair(before, None, tolerance, row_tolerance)
            pair["status"], pair["problems"] = "failed", [after]
        else:
            runs.append(Run(after, models))
            pair = compare_pair(before, named_run(after.folder), tolerance, row_tolerance)
            pair["problems"] = runs[-1].missed_gates
        pairs.append(pair)
    if junit:
        write_junit(Path(junit), list(junit_cases(pairs)))
    if is_one and pairs[0]["diff"]:
        return Rerun(runs[0], pairs[0]["diff"])
    return Reruns(runs, folder_diff(pairs, tolerance, row_tolerance))


def _plan_again(run: RunFolder, models: Mapping[str, Any] | None) -> Plan:
    plan = configs.plan_of(configs.stored_config(run), None, models)
    # The new run must pair with others of its setting, as the old one does.
    return replace(plan, sweep=run.provenance.get("sweep"))


def _run_all(runner: Runner, plans: Sequence[Plan]) -> list[RunFolder | str]:
    """Return each plan's new run, or the error that stopped it."""
    from geoml_cli.experiment.batch import Job

    jobs = [Job(Outcome(plan.config.name, str(plan.config_file), {}), plan) for plan in plans]
    made: dict[str, RunFolder | str] = {}
    for outcome in runner.run_all(jobs):
        if outcome.error:
            LOGGER.error(outcome.error)
        made[outcome.config] = outcome.run or outcome.error or ""
    return [made[job.outcome.config] for job in jobs]


def accept(
    runs: PathLike | Sequence[PathLike] = RUNS,
    *,
    into: PathLike = REFERENCE,
    out: PathLike = RUNS,
    prune: bool = False,
    force: bool = False,
) -> list[Accepted]:
    """Make runs the references that `diff` and `rerun` compare with.

    Each run is copied, without its report, in place of the reference of the same name. Files that
    you have added to a reference stay. Nothing is changed if a file that you edited would be lost.

    Parameters
    ----------
    runs : Run, str, Path, or a list of them
        Runs, their names as `open_run` takes them, folders of runs, or names of sweeps.
    into : str or Path
        The folder of references. It is made if it does not exist.
    out : str or Path
        The folder in which names are looked up.
    prune : bool
        Remove the references that none of these runs repeats.
    force : bool
        Replace a reference even if its own files have been edited.

    Returns
    -------
    list of dict
        Each reference's `name`, `swept` values and `folder`, and the `action`: "added",
        "replaced", "unchanged", or for one without a new run "kept" or "removed".

    Examples
    --------
    >>> geoml.accept(run)[0]["action"], geoml.diff("reference", run)["agree"]
    ('added', True)
    """
    chosen = without_repeats(_all_runs(runs, out))
    return accept_runs(chosen, as_path(into, "--into"), TOLERANCE, prune, force)
