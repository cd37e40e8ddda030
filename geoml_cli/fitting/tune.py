"""Joins a model's `tune` and `curves` keys to the tuners and the scorer."""

from dataclasses import dataclass, replace
from typing import Any

from geoml_cli.config.schema import ModelConfig
from geoml_cli.errors import GeomlError
from geoml_cli.evaluation.metrics import HEADLINE
from geoml_cli.fitting.recipe import Recipe
from geoml_cli.fitting.training import Training
from geoml_cli.messages import Message
from geoml_cli.models.declaration import Model, Params
from geoml_cli.models.details import ResultTable
from geoml_cli.models.training_rows import OK
from geoml_cli.progress import Progress
from geoml_cli.tuning.scorer import Objective, Scorer
from geoml_cli.tuning.space import Range, Space, key_of
from geoml_cli.tuning.trials import candidates_table, trials_table
from geoml_cli.tuning.tuner import Folds, Tuner

CURVE_FOLDS: Folds = ("tune", 10)
# Each new set of folds needs new workers, which cost more than a few small fits.
ROWS_WORTH_NEW_WORKERS = 1_000


@dataclass(frozen=True)
class Tuning:
    """The record of a search: tuning.csv, inner_folds.csv, and its entry in metrics.json."""

    trials: ResultTable
    inner_folds: list[ResultTable]
    summary: dict[str, Any]


def fold_sets(given: ModelConfig) -> list[Folds]:
    """The inner folds that a model's tuner may use. Its curves use the first."""
    if given.tune:
        return given.tune.fold_sets()
    return [CURVE_FOLDS] if given.curves else []


def _scorer(
    training: Training,
    recipe: Recipe,
    folds: Folds,
    objective: Objective,
    jobs: int,
    progress: Progress,
) -> Scorer:
    inner = training.inner_folds(recipe, folds)
    return Scorer(inner, recipe.model, recipe.fit_params, objective, jobs, progress.advance)


def tune_recipe(
    training: Training, name: str, recipe: Recipe, tune: Tuner, progress: Progress
) -> tuple[Recipe, Tuning]:
    table, space = training.table, Space(recipe.model, recipe.params, getattr(tune, "space", {}))
    of_class = None if tune.of_class is None else table.classes.index(tune.of_class)
    objective = Objective(str(tune.metric), getattr(tune, "tie_break", None), of_class)
    is_small_work = len(tune.fold_sets()) > 1 and len(table) <= ROWS_WORTH_NEW_WORKERS
    jobs = 1 if is_small_work else training.jobs
    progress.start(Message("fitting.tuning", model=name, method=tune.method), tune.count(space))
    choice = tune.choose(
        space,
        lambda folds: _scorer(training, recipe, folds, objective, jobs, progress),
        training.seeds.of("search"),
    )
    trials, best = choice.trials, choice.trials[choice.chosen]
    if best.score.status != OK:
        place = {"repeat": training.seeds.repeat, "fold": training.seeds.fold}
        raise GeomlError("fitting.no_candidate", model=name, status=best.score.status, **place)
    recipe = replace(recipe, params=recipe.params | best.candidate)
    if choice.kept_fold:
        folds, part = choice.kept_fold
        rows = table.rows[training.pairs(folds)[part][0]]
        recipe = replace(recipe, rows=rows.tolist(), seed=training.seed(folds, part))
    summary = {
        "method": tune.method,
        "metric": tune.metric,
        "class": tune.of_class,
        "folds": len(best.score.per_fold),
        "chosen": best.candidate,
        "score": best.score.value,
        "candidates": len({key_of(trial.candidate) for trial in trials}),
        "unscored": len({key_of(t.candidate) for t in trials if t.score.status != OK}),
    }
    inner_folds = [
        {"row": table.rows, "inner_fold": training.fold_of(folds) + 1} | columns
        for folds, columns in choice.folds.items()
    ]
    record = trials_table(trials, list(space.axes), choice.chosen, bool(objective.tie_break))
    return recipe, Tuning(record, inner_folds, summary | choice.summary)


def curve_space(params: Params, model: Model, curves: dict[str, list]) -> Space:
    """Every size of the model's prefix parameter, for each combination of the listed values."""
    prefix = str(model.prefix)
    largest = max(curves.get(prefix, [params[prefix]]))
    return Space(model, params, curves | {prefix: Range(low=1, high=largest)})


def error_curves(
    training: Training, name: str, recipe: Recipe, given: ModelConfig, progress: Progress
) -> ResultTable:
    """Mean inner-fold error rate or RMSE against rounds, trees or neighbours."""
    space = curve_space(recipe.params, recipe.model, given.curves)
    candidates, classify = space.grid(), bool(training.table.classes)
    progress.start(Message("fitting.curves", model=name), len(candidates))
    folds, objective = fold_sets(given)[0], Objective(HEADLINE[training.table.task])
    with _scorer(training, recipe, folds, objective, training.jobs, progress) as scorer:
        scores = scorer.score(candidates)
    errors = [1 - score.value if classify else score.value for score in scores]
    table = candidates_table(candidates, list(space.axes))
    return table | {"error": errors, "status": [score.status for score in scores]}
