"""One task of a run: learn every model on a split's training rows, then predict its test rows."""

from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from geoml_cli.config.resolve import declaration_of, preprocess_of
from geoml_cli.errors import GeomlError
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.experiment.importance import shuffled_losses
from geoml_cli.experiment.study import Study
from geoml_cli.fitting.learn import Learned, learn
from geoml_cli.fitting.pipeline import fit_pipeline, predict_features
from geoml_cli.fitting.recipe import Recipe
from geoml_cli.fitting.splits import Split
from geoml_cli.fitting.training import Training, problem_of
from geoml_cli.fitting.tune import Tuning, error_curves
from geoml_cli.messages import Message
from geoml_cli.models.details import FitContext, ResultTable
from geoml_cli.progress import SILENT, Progress


@dataclass(frozen=True)
class ModelResult:
    recipe: Recipe
    status: str
    # Rows per class before and after oversampling.
    class_counts: tuple[list[int], list[int]] | None
    test: Prediction
    shuffled_losses: np.ndarray | None
    tuning: Tuning | None
    # The rest is filled in for the final model only.
    train: Prediction
    # Positions in the table, and their predictions.
    out_of_fold: tuple[np.ndarray, Prediction] | None = None
    # Tables for the model's folder, by file stem.
    details: dict[str, ResultTable] = field(default_factory=dict)
    # Kept only where charts need it, as a forest is large to send between processes.
    pipeline: Any = None


def preload(study: Study) -> ThreadpoolController:
    """Imports what the fits need, so that forked workers do not each pay for it."""
    models = {name: declaration_of(study.config, name) for name in study.config.models}
    for name, model in models.items():
        if model.learns:
            params = model.defaults(study.table.task) | study.config.models[name].params
            model.build(params, problem_of(study.table), {})
        if preprocess_of(study.config, name).oversample == "smote":
            import_module("imblearn.over_sampling")
    return _thread_pools(study.packages)


@cache
def _thread_pools(packages: frozenset[str]) -> ThreadpoolController:
    """Looked for again only when other packages have been imported, as it is slow."""
    return ThreadpoolController()


def run_split(
    study: Study, split: Split, final: bool, jobs: int = 1, progress: Progress = SILENT
) -> dict[str, ModelResult]:
    # One thread each: the processes already fill the cores, and sums keep one order.
    with preload(study).limit(limits=1):
        training, results = study.training(split, jobs), {}
        # After k-fold the outer folds give out-of-fold predictions; a single split makes its own.
        for name, learned in learn(training, study.config, final and len(split.test) > 0, progress):
            progress.start(Message("fitting.fit", model=name), 1)
            result = _fit_and_predict(study, split, training, name, learned, final)
            if final and (given := study.config.models[name]).curves:
                curves = error_curves(training, name, learned.recipe, given, progress)
                result.details["curves"] = curves
            results[name] = result
        return results


def _fit_and_predict(
    study: Study, split: Split, training: Training, name: str, learned: Learned, final: bool
) -> ModelResult:
    table, recipe, tested = study.table, learned.recipe, len(split.test)
    pipeline = fit_pipeline(recipe, study.data, training.table, training.blocks, fast=not final)
    asked = np.concatenate([split.test, split.train]) if final else split.test
    prediction = predict_features(pipeline, table.X[asked])
    if not np.isfinite(prediction.class_scores if table.classes else prediction.predicted).all():
        raise GeomlError("fitting.overflow", model=name)
    repeats = study.config.permutation_importance if tested else 0
    seed = training.seeds.of("permutation")
    result = ModelResult(
        recipe,
        pipeline["model"].status_,
        pipeline["model"].prepared_.class_counts() if table.classes else None,
        prediction.take(slice(tested)),
        shuffled_losses(pipeline, table, split, repeats, seed) if repeats else None,
        learned.tuning,
        prediction.take(slice(tested, None)),
    )
    if not final:
        return result
    if learned.out_of_fold:
        positions, held_out = learned.out_of_fold
        result = replace(result, out_of_fold=(split.train[positions], held_out))
    details = _model_details(pipeline, recipe) | _selection_details(study, training, name, recipe)
    return replace(result, details=details, pipeline=pipeline if study.config.charts else None)


def _model_details(pipeline: Any, recipe: Recipe) -> dict[str, ResultTable]:
    step = pipeline["model"]
    prepared = step.prepared_
    if recipe.model.details is None or len(prepared.present) == 1:
        return {}
    oversampled = bool(step.classes) and len(set(map(sum, prepared.class_counts()))) > 1
    names, to_unit = pipeline["preprocess"].names_, prepared.target.inverse_transform
    context = FitContext(prepared.rows, names, step.ordered, oversampled, to_unit)
    return recipe.model.details(step.estimator_, context)


def _selection_details(
    study: Study, training: Training, name: str, recipe: Recipe
) -> dict[str, ResultTable]:
    """The inner error by number of features, and each feature's importance at each step."""
    details: dict[str, ResultTable] = {}
    if (errors := training.with_feature_count(preprocess_of(study.config, name))[1]) is not None:
        details["selection_curve"] = {"features": range(1, len(errors) + 1), "error": errors}
    positions = recipe.positions_in(training.table)
    if rankings := training.rankings(recipe.preprocess, positions, recipe.seed):
        details["selection"] = {
            "features": [len(ranking) for ranking in rankings for _ in ranking],
            "feature": [feature for ranking in rankings for feature in ranking],
            "importance": [value for ranking in rankings for value in ranking.values()],
        }
    return details
