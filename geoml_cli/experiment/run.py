"""From a plan to a run folder."""

from datetime import UTC, datetime
from pathlib import Path

from geoml_cli.experiment.plan import Plan
from geoml_cli.experiment.results import ModelRun
from geoml_cli.experiment.save import save
from geoml_cli.experiment.scoring import score_run
from geoml_cli.experiment.split_run import run_split
from geoml_cli.parallel.workers import Workers
from geoml_cli.progress import SILENT, Progress
from geoml_cli.queries.charts import save_charts
from geoml_cli.runs.provenance import write_provenance
from geoml_cli.runs.publish import publish
from geoml_cli.runs.read import Run


def fit_all(plan: Plan, workers: Workers, progress: Progress = SILENT) -> dict[str, ModelRun]:
    """Several splits run side by side; a single split shares out its inner folds instead."""
    count = len(plan.tasks)
    tasks = [(plan.study, s, s is plan.final, workers.jobs_within(count)) for s in plan.tasks]
    if count == 1 and workers.is_local(count):
        results = [run_split(*tasks[0], progress)]
    else:
        plan.study.preload()
        progress.start(f"{count} splits" if count > 1 else "1 split", count)
        results = []
        for result in workers.in_order(run_split, tasks):
            results.append(result)
            progress.advance()
    return {name: ModelRun(plan, [r[name] for r in results]) for name in plan.config.models}


def run_plan(
    plan: Plan, out: Path, workers: Workers, report: bool, progress: Progress = SILENT
) -> Run:
    started = datetime.now(UTC)
    runs = fit_all(plan, workers, progress)
    metrics = score_run(plan, runs)

    def write(folder: Path) -> None:
        save(folder, plan, runs, metrics)
        if charts := plan.config.charts:
            progress.start("charts", 1)
            save_charts(Run(folder), charts)
        if report:
            from geoml_cli.report.build import build_report

            progress.start("report", 1)
            build_report(Run(folder), jobs=workers.jobs)
        write_provenance(folder, plan.config_file, plan.sources, started, plan.fingerprint)

    return Run(publish(out, plan.config.name, write))
