"""The commands that take a config: `check`, `run` and `audit`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from geoml_cli.api import arguments, configs
from geoml_cli.api.arguments import RUNS, ConfigLike, Overrides, PathLike, as_list, as_path
from geoml_cli.api.comparison import RunComparison
from geoml_cli.api.runs import Run
from geoml_cli.errors import GeomlError, InputError
from geoml_cli.messages import LOGGER, Message, warn
from geoml_cli.progress import SILENT, Progress
from geoml_cli.runs.junit import Outcome, case_of, check_junit, write_junit
from geoml_cli.runs.read import open_runs
from geoml_cli.runs.write import folder_name

if TYPE_CHECKING:
    import pandas as pd

    from geoml_cli.experiment.batch import Job

# A sweep of more runs than this builds no reports by default.
MOST_REPORTS = 10


def check(
    config: ConfigLike,
    *,
    table: pd.DataFrame | PathLike | None = None,
    models: Mapping[str, Any] | None = None,
    overrides: Overrides | None = None,
) -> list[dict[str, Any]]:
    """Validate a config and its table, and list what was found in the data. Nothing is trained.

    Parameters
    ----------
    config, table, models, overrides
        As for `run`. The config may have a sweep.

    Returns
    -------
    list of dict
        What `geoml check --json` prints, for each run that the config would make: among others
        `rows`, `findings`, `dropped`, `notes`, the `metric` and the number of `fits`.

    Examples
    --------
    >>> (found,) = geoml.check("configs/subsidence_rf.yaml")
    >>> found["rows"], found["split"]
    (34, 'last')
    """
    from geoml_cli.experiment.study import fit_counts

    summaries = []
    for swept, plan in configs.plans_of(config, table, models, overrides):
        counts = fit_counts(plan.config, len(plan.tasks))
        summaries.append(
            {
                "name": plan.config.name,
                **plan.description,
                "split": plan.config.split.method,
                "splits": len(plan.splits),
                "test_rows": round(fmean(len(split.test) for split in plan.splits)),
                "metric": plan.metric.name,
                "swept": swept,
                "notes": plan.notes,
                "models": counts,
                "fits": sum(model["fits"] for model in counts.values()),
            }
        )
    return summaries


def run(
    config: ConfigLike,
    *,
    table: pd.DataFrame | PathLike | None = None,
    models: Mapping[str, Any] | None = None,
    overrides: Overrides | None = None,
    out: PathLike = RUNS,
    report: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_unchanged: bool = False,
    progress: Progress = SILENT,
) -> Run:
    """Run one study into a new run folder. For a sweep or several configs, use `run_batch`.

    Parameters
    ----------
    config : str, Path or dict
        A YAML file, or a dict with the same keys.
    table : DataFrame, str or Path, optional
        The cases, in place of the config's `data.path`.
    models : dict, optional
        Scikit-learn estimators to add, by name. Each is an estimator, or a dict with `estimator`
        and any other keys of a model, such as `tune`. They are cloned, never changed.
    overrides : dict, optional
        Values for dotted keys of the config, such as `{"split.folds": 5}`. None removes a key.
    out : str or Path
        The folder that holds the runs.
    report : bool
        Build the figures and report.html.
    jobs : int, optional
        Cores to use. Default: all.
    scheduler : str, optional
        The address of a Dask scheduler to send the work to.
    skip_unchanged : bool
        Reuse a run in `out` that has the same config, data and versions. A run with your own
        estimators is never reused, since geoml cannot tell whether they have changed.
    progress : geoml_cli.progress.Progress, optional
        Is told of each stage of the work.

    Returns
    -------
    Run
        The run. A missed gate raises no error, so read its `missed_gates`.

    Examples
    --------
    >>> config = {
    ...     "data": {"target": "x50_m", "features": ["Pf_kg_m3", "XB_m", "E_GPa"]},
    ...     "split": {"test_size": 0.25},
    ...     "models": {"linear": {"type": "linear"}},
    ... }
    >>> blasts = pd.read_csv("data/blast_fragmentation.csv")
    >>> list(geoml.run(config, table=blasts, report=False, jobs=1).scores.index)
    ['linear']
    """
    from geoml_cli.experiment.batch import Runner

    workers = arguments.workers_for(jobs, scheduler)
    given = configs.load(config, table, models, overrides)
    if given.config.sweep:
        raise InputError("experiment.sweep_in_run")
    plan = configs.plan_of(given, table, models)
    runner = Runner(as_path(out, "--out"), workers, report, progress, skip_unchanged)
    return Run(runner.reuse(plan) or runner.run(plan), models)


@dataclass(frozen=True)
class Batch:
    """The runs of several configs or of a sweep, as `run_batch` returns them."""

    # What became of each run: its `name`, `swept` values, `status` and any `error`.
    outcomes: list[Outcome]
    # The runs that were finished or reused, in order.
    runs: list[Run]
    # Their comparison, already saved. None if no two were tested on the same rows.
    comparison: RunComparison | None = None

    @property
    def scores(self) -> pd.DataFrame:
        """The `scores` of all the runs, after the columns `run`, any swept keys, and `model`."""
        import pandas as pd

        finished = [outcome for outcome in self.outcomes if outcome.run]
        lines = [
            {"run": outcome.name, **outcome.swept, **line}
            for outcome, run in zip(finished, self.runs, strict=True)
            for line in run.scores.reset_index().to_dict("records")
        ]
        return pd.DataFrame(lines)


def run_batch(
    configs: ConfigLike | Sequence[ConfigLike],
    *,
    table: pd.DataFrame | PathLike | None = None,
    models: Mapping[str, Any] | None = None,
    overrides: Overrides | None = None,
    out: PathLike = RUNS,
    report: bool | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_unchanged: bool = False,
    progress: Progress = SILENT,
    junit: PathLike | None = None,
    force: bool = False,
    on_outcome: Callable[[Outcome, Run | None], None] | None = None,
) -> Batch:
    """Run several configs, or the runs of a sweep, each into a new run folder.

    The cores, or the cluster, work on several runs at once, with the same results as one job.
    Nothing is trained unless every config is valid. A run that fails does not stop the others:
    its error is raised when they have finished.

    Parameters
    ----------
    configs : str, Path, dict, or a list of them
        The configs. Any of them may have a sweep.
    table, models, overrides, out, jobs, scheduler, skip_unchanged, progress
        As for `run`. They apply to every config.
    report : bool, optional
        Build each run's figures and report.html. Default: unless a sweep makes over 10 runs.
        False also leaves out the comparison's figures.
    junit : str or Path, optional
        A file for the outcomes as JUnit XML.
    force : bool
        Replace that file even if geoml did not write it.
    on_outcome : callable, optional
        Is called with each outcome and its run, or None, as soon as the run has ended or its
        config is refused. Errors are then left to it, and are not raised.

    Returns
    -------
    Batch
        Its `runs`, their `scores` in one table, and the `outcomes`. A sweep, or configs on the same
        rows, also has a `comparison`, as `compare` returns it, which is saved in `out`.

    Examples
    --------
    >>> changes = {"models": {"linear": {"type": "linear"}}, "sweep.seed": [1, 2]}
    >>> batch = geoml.run_batch("configs/subsidence_rf.yaml", overrides=changes, report=False)
    >>> batch.scores[["run", "seed", "model"]]
                   run  seed   model
    0  subsidence_rf_1     1  linear
    1  subsidence_rf_2     2  linear
    """
    from geoml_cli.experiment.batch import Runner

    workers = arguments.workers_for(jobs, scheduler)
    folder = as_path(out, "--out")
    planned = [
        job for config in as_list(configs) for job in _jobs_of(config, table, models, overrides)
    ]
    warn(_shared_names(planned))
    if junit:
        inputs = [Path(job.outcome.config) for job in planned]
        inputs += [source.path for job in planned if job.plan for source in job.plan.sources]
        check_junit(as_path(junit, "--junit"), inputs, force)
    reports = _builds_reports(report, planned)
    runner = Runner(folder, workers, reports, progress, skip_unchanged, can_resume=True)
    batch = Batch([], [])
    with closing(runner.run_all(planned)) as outcomes:
        for outcome in outcomes:
            finished = Run(outcome.run, models) if outcome.run else None
            batch.outcomes.append(outcome)
            if finished:
                batch.runs.append(finished)
            if on_outcome and (finished or outcome.error):
                on_outcome(outcome, finished)
    if junit:
        write_junit(Path(junit), list(map(case_of, batch.outcomes)))
    if len(batch.runs) > 1:
        comparison = _compared(batch.runs, planned, folder, report is not False, jobs)
        batch = replace(batch, comparison=comparison)
    for outcome in batch.outcomes:
        if outcome.error and not on_outcome:
            is_bad_input = outcome.error_code == InputError.exit_code
            raise (InputError if is_bad_input else GeomlError)(outcome.error)
    return batch


def _compared(
    runs: list[Run], planned: Sequence[Job], out: Path, figures: bool, jobs: int | None
) -> RunComparison | None:
    """Compare a batch's runs and save the comparison, unless no two can be compared.

    A failure here is only a warning, since the runs themselves are saved.
    """
    from geoml_cli.comparison.study import ComparedRuns

    sweeps = {job.plan.sweep["name"] if job.plan.sweep else "" for job in planned if job.plan}
    only_sweep = next(iter(sweeps)) if len(sweeps) == 1 else ""
    folder = out / (f"comparison_{folder_name(only_sweep)}" if only_sweep else "comparison")
    comparison = None
    try:
        compared = ComparedRuns(open_runs(list(map(os.fspath, runs)), out), {}, None)
        if len(compared.rankings) == len(runs) and not any(sweeps):
            return None
        comparison = RunComparison(compared)
        # That several configs study different rows is no surprise.
        warn(comparison.warnings if only_sweep else [])
        comparison.save(folder, figures=figures, jobs=jobs)
    except GeomlError as error:
        warn([Message("experiment.comparison_not_saved", problem=error.message)])
    return comparison


def _builds_reports(report: bool | None, planned: Sequence[Job]) -> bool:
    """Settle whether each run gets a report. In a large sweep they take longer than the fits."""
    if report is not None:
        return report
    if sum(bool(job.outcome.swept) for job in planned) <= MOST_REPORTS:
        return True
    LOGGER.info(Message("experiment.no_reports", most=MOST_REPORTS))
    return False


def _shared_names(planned: Sequence[Job]) -> list[Message]:
    """Warn of configs whose runs have one name, of which `diff` would see only the last."""
    files: dict[str, dict[str, None]] = {}
    for job in planned:
        if job.plan:
            name = job.plan.sweep["name"] if job.plan.sweep else job.outcome.name
            files.setdefault(name, {})[job.outcome.config] = None
    return [
        Message("experiment.shared_name", name=name, configs=list(sharing))
        for name, sharing in files.items()
        if len(sharing) > 1
    ]


def _jobs_of(
    config: ConfigLike, table: Any, models: Mapping[str, Any] | None, overrides: Overrides | None
) -> list[Job]:
    """Return a job for each run of a config, or one job that says why the config is refused."""
    from geoml_cli.experiment.batch import Job

    file = Path(config if isinstance(config, str | os.PathLike) else configs.ORIGIN)
    try:
        plans = configs.plans_of(config, table, models, overrides)
    except GeomlError as error:
        return [Job(Outcome(file.stem, str(file), {}, None, error.message, error.exit_code))]
    return [Job(Outcome(plan.config.name, str(file), swept), plan) for swept, plan in plans]


def audit(
    config: ConfigLike,
    model: str | Collection[str] | None = None,
    *,
    seeds: int = 20,
    table: pd.DataFrame | PathLike | None = None,
    models: Mapping[str, Any] | None = None,
    overrides: Overrides | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Score a study soundly, and also as flawed protocols would have. Nothing is written.

    Parameters
    ----------
    config : str, Path or dict
        A YAML file, or a dict with the same keys. It may not have a sweep.
    model : str or list of str, optional
        The models to audit. Default: all.
    seeds : int
        The number of seeds to average over, from 2 to 1,000.
    table, models, overrides, jobs, scheduler, progress
        As for `run`.

    Returns
    -------
    dict
        What `geoml audit --json` prints: under `models`, each protocol's `score`, and its `gap`
        from the sound one.

    Examples
    --------
    >>> linear = {"models": {"linear": {"type": "linear"}}}
    >>> found = geoml.audit("configs/subsidence_rf.yaml", seeds=2, overrides=linear, jobs=1)
    >>> found["metric"], found["models"]["linear"]["sound"]["gap"]
    ('rmse', 0.0)
    """
    from geoml_cli.experiment import audit as auditing
    from geoml_cli.experiment.batch import plan_warnings

    arguments.check_count(seeds, "--seeds", 2, 1000)
    workers = arguments.workers_for(jobs, scheduler)
    given = configs.load(config, table, models, overrides)
    if given.config.sweep:
        raise InputError("cli.audit_sweep", config=given.layers.file)
    plan = configs.plan_of(given, table, models)
    warn(plan_warnings(plan))
    with progress:
        return auditing.audit(
            plan.study, list(map(str, as_list(model))), int(seeds), workers, progress
        )
