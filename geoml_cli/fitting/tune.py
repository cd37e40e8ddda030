"""Joins a model's `tune` and `curves` keys to the tuners and the scorer."""

from dataclasses import dataclass, replace
from typing import Any

from geoml_cli.config.tune_schema import Kcv, Range, Tune, Tuner
from geoml_cli.errors import GeomlError
from geoml_cli.evaluation.metrics import HEADLINE
from geoml_cli.fitting.recipe import Recipe
from geoml_cli.fitting.training import Folds, Training
from geoml_cli.models.declaration import Model, Params
from geoml_cli.models.fitted import OK, Sheet
from geoml_cli.progress import Progress
from geoml_cli.tuning import kcv
from geoml_cli.tuning.scorer import Objective, Score, Scorer
from geoml_cli.tuning.search import candidate_count, search
from geoml_cli.tuning.space import Space, key_of
from geoml_cli.tuning.trials import Trial, best_of, candidates_sheet, trials_sheet

DEFAULT_FOLDS = 10
# Each attempt has new folds and so needs new workers, which cost more than a few small fits.
KCV_ROWS_WORTH_FORKING = 1_000


@dataclass(frozen=True)
class Tuning:
    """The recipe that tuning arrived at, and its record."""

    recipe: Recipe
    trials: Sheet
    inner_folds: list[Sheet]
    summary: dict[str, Any]


def fold_sets(tune: Tune | None) -> list[Folds]:
    """The inner folds that a tuner may use; without one, those of `curves`."""
    if isinstance(tune, Kcv):
        return [("kcv", attempt, tune.folds) for attempt in range(1, tune.max_attempts + 1)]
    return [("tune", tune.folds if tune else DEFAULT_FOLDS)]


def tuned(training: Training, name: str, recipe: Recipe, tune: Tune, progress: Progress) -> Tuning:
    if isinstance(tune, Kcv):
        return _kcv(training, name, recipe, tune, progress)
    (folds,) = fold_sets(tune)
    inner = training.inner_folds(recipe.preprocess, folds, recipe.model.reference)
    space = Space(recipe.model, recipe.params, tune.space)
    progress.start(f"{name}: {tune.method}", candidate_count(tune, space))
    objective = _objective(training, tune)
    with Scorer(
        inner, recipe.model, recipe.fit_params, objective, training.jobs, progress.advance
    ) as scorer:
        trials, chosen = search(tune, space, scorer, training.seeds.of("search"))
    _require_winner(training, name, trials[chosen].score)
    return Tuning(
        replace(recipe, params=recipe.params | trials[chosen].candidate),
        trials_sheet(trials, list(tune.space), chosen, bool(tune.tie_break)),
        [_folds_sheet(training, folds)],
        _summary(tune, trials, chosen),
    )


def _kcv(training: Training, name: str, recipe: Recipe, tune: Kcv, progress: Progress) -> Tuning:
    sets = fold_sets(tune)
    jobs = training.jobs if len(training.table) > KCV_ROWS_WORTH_FORKING else 1
    progress.start(f"{name}: kcv", tune.max_attempts)

    def score(attempt: int) -> Score:
        inner = training.inner_folds(recipe.preprocess, sets[attempt - 1], recipe.model.reference)
        objective = _objective(training, tune)
        with Scorer(inner, recipe.model, recipe.fit_params, objective, jobs) as scorer:
            progress.advance()
            return scorer.score([{}])[0]

    trials = kcv.attempts(tune, score)
    chosen = best_of(trials)
    _require_winner(training, name, trials[chosen].score)
    summary = kcv.summary(tune, trials, chosen)
    part = summary["kept_fold"] - 1
    kept = training.table.rows[training.pairs(sets[chosen])[part][0]]
    return Tuning(
        replace(recipe, rows=kept.tolist(), seed=training.seed(sets[chosen], part)),
        trials_sheet(trials, [], chosen, tie=False),
        [_folds_sheet(training, folds) | {"attempt": folds[1]} for folds in sets[: len(trials)]],
        _summary(tune, trials, chosen) | summary,
    )


def _objective(training: Training, tune: Tuner) -> Objective:
    of_class = None if tune.of_class is None else training.table.classes.index(tune.of_class)
    return Objective(str(tune.metric), getattr(tune, "tie_break", None), of_class)


def _require_winner(training: Training, name: str, best: Score) -> None:
    if best.status != OK:
        raise GeomlError(
            f"Model {name}: no candidate could be scored in repeat {training.seeds.repeat}, fold "
            f"{training.seeds.fold} ({best.status}). Change models.{name}.tune or its params."
        )


def _folds_sheet(training: Training, folds: Folds) -> Sheet:
    return {"row": training.table.rows, "inner_fold": training.fold_of(folds) + 1}


def _summary(tune: Tune, trials: list[Trial], chosen: int) -> dict[str, Any]:
    return {
        "method": tune.method,
        "metric": tune.metric,
        "class": tune.of_class,
        "folds": len(trials[chosen].score.per_fold),
        "chosen": trials[chosen].candidate,
        "score": trials[chosen].score.value,
        "candidates": len({key_of(trial.candidate) for trial in trials}),
        "unscored": len({key_of(t.candidate) for t in trials if t.score.status != OK}),
    }


def curve_space(params: Params, model: Model, curves: dict[str, list]) -> Space:
    """Every size of the model's prefix parameter, for each combination of the listed values."""
    prefix = str(model.prefix)
    largest = max(curves.get(prefix, [params[prefix]]))
    return Space(model, params, curves | {prefix: Range(low=1, high=largest)})


def error_curves(
    training: Training,
    name: str,
    recipe: Recipe,
    curves: dict[str, list],
    tune: Tune | None,
    progress: Progress,
) -> Sheet:
    """Mean inner-fold error rate or RMSE against rounds, trees or neighbours."""
    space = curve_space(recipe.params, recipe.model, curves)
    candidates, classify = space.grid(), bool(training.table.classes)
    inner = training.inner_folds(recipe.preprocess, fold_sets(tune)[0], recipe.model.reference)
    progress.start(f"{name}: curves", len(candidates))
    objective = Objective(HEADLINE[training.table.task])
    with Scorer(
        inner, recipe.model, recipe.fit_params, objective, training.jobs, progress.advance
    ) as scorer:
        scores = scorer.score(candidates)
    errors = [1 - score.value if classify else score.value for score in scores]
    sheet = candidates_sheet(candidates, list(space.axes))
    return sheet | {"error": errors, "status": [score.status for score in scores]}
