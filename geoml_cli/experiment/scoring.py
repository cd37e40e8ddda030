"""Builds metrics.json from a run's predictions."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from geoml_cli.config.per_model import decision_of, declaration_of
from geoml_cli.evaluation import summary
from geoml_cli.evaluation.conformal import units_needed
from geoml_cli.evaluation.coverage import gains_from_testing
from geoml_cli.evaluation.metrics import HEADLINE, METRICS, Metric, significant
from geoml_cli.evaluation.summary import Jackknife
from geoml_cli.experiment.gates import judge, reported_metrics
from geoml_cli.experiment.plan import Plan
from geoml_cli.experiment.split_run import ModelRun
from geoml_cli.messages import Message
from geoml_cli.models.declaration import Model
from geoml_cli.models.training_rows import OK
from geoml_cli.runs.record import FORMAT, MetricsRecord, ModelRecord, SplitRecord
from geoml_cli.seeds import Seeds


def score_run(plan: Plan, runs: dict[str, ModelRun]) -> MetricsRecord:
    """Return the content of metrics.json."""
    config, table, last = plan.config, plan.table, plan.splits[-1]
    metrics = reported_metrics(config, table)
    any_run = next(iter(runs.values()))
    tested = [any_run.repeat(number)[0] for number in any_run.repeats]
    seed = Seeds(config.split_seed).of("intervals")
    jackknife = Jackknife.of_splits(plan.study.blocks, tested, last.fold, seed)
    models = {
        name: _score_model(run, declaration_of(config, name), metrics, jackknife)
        for name, run in runs.items()
    }
    tests = {name: run.by_role["test"] for name, run in runs.items()}
    record: MetricsRecord = {
        "format": FORMAT,
        "name": config.name,
        "task": table.task,
        "synthetic": config.data.synthetic,
        "rows": len(table),
        "classes": list(table.classes) or None,
        "split": _split_record(plan),
        "models": models,
        "comparison": summary.compare(plan.metric, tests, jackknife),
        "default_model": _default_model(runs, plan.metric),
        "gates": judge(config, table, models),
        "notes": plan.notes + [note for name, run in runs.items() for note in _notes(name, run)],
    }
    default = runs[record["default_model"]]
    # With `split.local_cases`, the held-out errors are not those at a new site.
    if default.out_of_fold and not config.split.local_cases:
        known = default.as_held_out(*default.out_of_fold)
        if gains := gains_from_testing(known, Seeds(config.seed).of("local cases")):
            record["gains_from_testing"] = gains
    return record


def _split_record(plan: Plan) -> SplitRecord:
    tests = [split.test for split in plan.splits]
    record: SplitRecord = {
        "method": plan.config.split.method,
        "folds": plan.splits[-1].fold,
        "repeats": plan.splits[-1].repeat,
        "train_rows": len(plan.final.train),
        "test_rows": len(np.unique(np.concatenate(tests))),
        "local_cases": plan.config.split.local_cases,
        "blocks": int(plan.study.blocks.max()) + 1,
    }
    if plan.config.repeats_hold_out:
        record["rows_per_test"] = float(np.mean(list(map(len, tests))))
    return record


def _score_model(
    run: ModelRun, declaration: Model, metrics: list[Metric], jackknife: Jackknife
) -> ModelRecord:
    recipe, outcomes, classes = run.final.recipe, run.by_role, run.plan.table.classes
    probable = recipe.gives_probabilities
    train, train_reasons = summary.measure(metrics, outcomes["train"], classes, probable)
    test, test_reasons = summary.measure(metrics, outcomes["test"], classes, probable)
    intervals, interval_reasons = summary.intervals(metrics, outcomes["test"], jackknife)
    reasons = {"train": train_reasons, "test": test_reasons, "intervals": interval_reasons}
    undefined = {f"{part}.{key}": why for part in reasons for key, why in reasons[part].items()}
    sets = run.coverage()
    test["coverage"] = sets["coverage"] if sets else None
    for grade, values in test.get("per_class", {}).items():
        values["coverage"] = sets["per_class"].get(grade) if sets else None
    if sets is None:
        undefined["test.coverage"] = Message("metrics.no_interval")
    scored: ModelRecord = {
        "type": declaration.type,
        "params": {key: value for key, value in recipe.params.items() if key in declaration.params},
        "base": recipe.to_json()["base"],
        "title": declaration.title,
        **run.final.description,
        "features": recipe.features,
        "probabilities": probable and bool(classes),
        "train": train,
        "test": test,
        "intervals": intervals,
        "sets": sets,
        "per_site": _per_site(run),
        "undefined": undefined,
        "tuning": run.final.tuning.summary if run.final.tuning else None,
    }
    if declaration.family == "baseline":
        scored["baseline"] = True
    if not scored["per_site"]:
        del scored["per_site"]
    return scored


def _per_site(run: ModelRun) -> dict[str, dict[str, float]]:
    """Return the accuracy or RMSE on each site's test rows, averaged over its repeats."""
    if run.plan.table.groups is None:
        return {}
    table, metric = run.plan.table, METRICS[HEADLINE[run.plan.table.task]]
    rows: dict[str, int] = {}
    scores: dict[str, list[float]] = {}
    for positions, prediction in map(run.repeat, run.repeats):
        sites = np.asarray(table.sites(positions))
        for site in dict.fromkeys(sites):
            own = sites == site
            outcomes = run.outcomes(positions[own], prediction.take(own))
            rows[site] = int(own.sum())
            scores.setdefault(site, []).append(metric.compute(outcomes)[0])
    return {site: {"rows": rows[site], metric.name: float(np.mean(scores[site]))} for site in rows}


def _default_model(runs: dict[str, ModelRun], metric: Metric) -> str:
    """Choose the best model on out-of-fold rows, preferring monotone and hazard-guarding ones."""

    def merit(name: str) -> tuple[bool, bool, bool, float]:
        run, recipe = runs[name], runs[name].final.recipe
        scores = [metric.compute(outcomes)[0] for outcomes in run.held_out()]
        value = np.mean(scores) if scores else 0
        # A model without features, or whose fit fell short, is the last resort.
        usable = recipe.model.family != "baseline" and run.final.status == OK
        score = metric.sign * significant(float(value))
        return usable, bool(recipe.monotone), recipe.decision.guards_hazard, score

    return max(runs, key=merit)


def _notes(name: str, run: ModelRun) -> Iterator[Message]:
    """Yield a model's warnings. Each has the argument `model`, by which `predict` finds it."""
    statuses = Counter(result.status for result in run.results if result.status != OK)
    for status, count in statuses.items():
        fits = len(run.results)
        yield Message("experiment.status", model=name, status=status, count=count, fits=fits)
    if (recall := decision_of(run.plan.config, name).min_recall) is not None:
        table = run.plan.table
        hazards = int((table.y[run.plan.final.train] == len(table.classes) - 1).sum())
        if hazards < units_needed(min(recall, 1 - 1e-9)):
            found = {"rows": hazards, "name": table.classes[-1], "likely": hazards / (hazards + 1)}
            yield Message("experiment.few_hazards", model=name, recall=recall, **found)
    tunings = [result.tuning.summary for result in run.results if result.tuning]
    if unscored := sum(tuning["unscored"] for tuning in tunings):
        yield Message("experiment.unscored", model=name, count=unscored)
    if missed := sum(not tuning.get("accepted", True) for tuning in tunings):
        yield Message("experiment.not_accepted", model=name, count=missed, fits=len(tunings))
