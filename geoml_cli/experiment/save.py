"""Writes a run's results into its folder. docs/run-folder.md describes each file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from geoml_cli.evaluation.metrics import HEADLINE, METRICS, curve, relative_errors
from geoml_cli.evaluation.outcomes import Outcomes, Prediction
from geoml_cli.experiment.diagnostics import importance_from
from geoml_cli.experiment.plan import Plan
from geoml_cli.experiment.split_run import ModelRun
from geoml_cli.fitting.preprocessor import Preprocessor
from geoml_cli.fitting.recipe import Recipe
from geoml_cli.fitting.splits import Split
from geoml_cli.models.declaration import ResultTable
from geoml_cli.runs.files import write_csv, write_json, write_sheets, write_text
from geoml_cli.runs.record import MetricsRecord
from geoml_cli.runs.stored_table import as_labels, write_table
from geoml_cli.tables.table import Table
from geoml_cli.tuning.tuner import candidates_table


def save(folder: Path, plan: Plan, runs: dict[str, ModelRun], metrics: MetricsRecord) -> None:
    """Write a run's inputs, config, splits, predictions, models and scores."""
    table = plan.table
    (folder / "input").mkdir()
    for source in plan.sources:
        (folder / source.stored_name).write_bytes(source.content)
    write_text(folder / "config.yaml", plan.saved_config)
    # Users edit config.yaml to run it again, so the record of what was run is kept apart.
    write_json(folder / "config.json", plan.saved_values)
    write_table(folder, table, plan.description)
    write_csv(folder / "blocks.csv", ["row", "block"], [[table.rows, plan.study.blocks + 1]])
    write_csv(folder / "splits.csv", ["repeat", "fold", "row", "role"], _roles(plan))
    predictions = [{"model": name} | part for name in runs for part in _predictions(runs[name])]
    write_sheets(folder / "predictions.csv", predictions)
    for name, run in runs.items():
        _save_model(folder / "models" / name, run, plan.config.models[name].tune)
    write_json(folder / "metrics.json", metrics)


def _roles(plan: Plan) -> Iterator[list]:
    for split in plan.splits:
        roles = ["train"] * split.rows
        for position in split.test.tolist():
            roles[position] = "test"
        yield [split.repeat, split.fold, plan.table.rows, roles]


def _place(split: Split) -> ResultTable:
    return {"repeat": split.repeat, "fold": split.fold}


def _predicted(table: Table, positions: np.ndarray, found: Prediction, **role: str) -> ResultTable:
    sheet: ResultTable = {"row": table.rows[positions], **role}
    sheet["actual"] = as_labels(table.y[positions], table.classes)
    sheet["predicted"] = as_labels(found.predicted, table.classes)
    for grade, name in enumerate(table.classes):
        sheet[f"score_{name}"] = found.class_scores[:, grade]
    return sheet | table.places(positions)


def _predictions(run: ModelRun) -> Iterator[ResultTable]:
    table, final = run.plan.table, run.plan.final
    if run.plan.has_one_split:
        yield _place(final) | _predicted(table, final.train, run.final.train, role="train")
    for split, result in run.tested:
        yield _place(split) | _predicted(table, split.test, result.test, role="test")
    fitted = _predicted(table, final.train, run.final.train, role="final")
    yield {"repeat": 0, "fold": 0} | fitted


def _save_model(folder: Path, run: ModelRun, tune: Any) -> None:
    folder.mkdir(parents=True)
    table = run.plan.table
    write_json(folder / "model.json", run.final.recipe.to_json())
    if run.final.recipe.preprocess.scale not in ("none", "magnitude"):
        _save_scaled(folder / "scaled.csv", table, run.final.recipe)
    sheets = {stem: [sheet] for stem, sheet in run.final.details.items()}
    sheets["folds"] = list(_folds(run, list(getattr(tune, "space", {}))))
    tunings = [(split, result.tuning) for split, result in run.by_task if result.tuning]
    sheets["tuning"] = [_place(split) | tuning.trials for split, tuning in tunings]
    sheets["inner_folds"] = [_place(s) | part for s, own in tunings for part in own.inner_folds]
    if run.out_of_fold:
        sheets["out_of_fold"] = [_predicted(table, *run.out_of_fold)]
    if losses := [r.shuffled_losses for _, r in run.tested if r.shuffled_losses is not None]:
        tested = sum(len(split.test) for split in run.plan.splits)
        sheets["permutation_importance"] = [importance_from(table, losses, tested)]
    if table.classes:
        outcomes = run.by_role
        _save_confusion(folder / "confusion_matrix.csv", table, outcomes["test"])
        _save_confusion(folder / "confusion_matrix_train.csv", table, outcomes["train"])
        header = ["role", "repeat", "class", "threshold", "fpr", "tpr", "fold", "pairs"]
        write_csv(folder / "roc.csv", header, _roc(table, outcomes))
    else:
        sheets["errors"] = list(_errors(run))
    for stem, parts in sheets.items():
        if parts:
            write_sheets(folder / f"{stem}.csv", parts)


def _save_scaled(path: Path, table: Table, recipe: Recipe) -> None:
    """Write every row's numeric features as the final model scales them."""
    fitted = np.isin(table.rows, recipe.rows)
    scaler = Preprocessor.of(table, recipe.preprocess, recipe.features, gaps=True)
    scaled = scaler.fit(table.X[fitted]).transform(table.X)
    numeric = [at for at, name in enumerate(scaler.names_) if name not in table.categories]
    header = ["row", "fitted", *(scaler.names_[at] for at in numeric), table.target]
    target = as_labels(table.y, table.classes)
    write_csv(path, header, [[table.rows, fitted.astype(int), *scaled.T[numeric], target]])


def _folds(run: ModelRun, tuned: list[str]) -> Iterator[ResultTable]:
    """Yield a line for each fit: its test score, what was chosen, and the class counts it saw."""
    table = run.plan.table
    metric = METRICS[HEADLINE[table.task]]
    for split, result in run.by_task:
        score = metric.compute(run.outcomes(split.test, result.test)) if split.repeat else [""]
        sizes = {"train_rows": len(result.recipe.rows), "test_rows": len(split.test)}
        sheet = _place(split) | sizes | {metric.name: score, "status": result.status}
        sheet |= candidates_table([result.recipe.params], tuned)
        if result.recipe.preprocess.select:
            sheet["features"] = "; ".join(result.recipe.features)
        for stage, counts in zip(("before", "after"), result.class_counts or (), strict=False):
            sheet |= {f"{stage}_{name}": n for name, n in zip(table.classes, counts, strict=True)}
        yield sheet


def _save_confusion(path: Path, table: Table, repeats: list[Outcomes]) -> None:
    counts = np.sum([outcomes.confusion[0] for outcomes in repeats], axis=0)
    write_csv(path, ["actual", *table.classes], [[table.classes, *counts.T]])


def _roc(table: Table, by_role: dict[str, list[Outcomes]]) -> Iterator[list]:
    """Yield a ROC curve for each fold, as different fits' scores cannot be ranked together."""
    for role in ("test", "train"):
        for repeat, outcomes in enumerate(by_role[role], 1):
            for fold, rows in enumerate(outcomes.rows_by_fold, 1):
                for grade, name in enumerate(table.classes):
                    positive = outcomes.actual[rows] == grade
                    if pairs := int(positive.sum() * (~positive).sum()):
                        scores = outcomes.class_scores[0, rows, grade]
                        yield [role, repeat, name, *curve(positive, scores), fold, pairs]


def _errors(run: ModelRun) -> Iterator[ResultTable]:
    for split, result in run.tested:
        sheet = _place(split) | _predicted(run.plan.table, split.test, result.test)
        actual, predicted = sheet["actual"], sheet["predicted"]
        sheet["abs_error"] = np.abs(predicted - actual)
        sheet["rel_error"] = relative_errors(actual, predicted)
        yield sheet
