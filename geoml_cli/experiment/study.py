"""Holds a config with its table, and checks before training that its fits are feasible."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoml_cli import limits
from geoml_cli.config.data_schema import Data
from geoml_cli.config.per_model import (
    decision_of,
    declaration_of,
    features_of,
    preprocess_of,
    stated_steps,
    where_set,
)
from geoml_cli.config.schema import Config, Decision
from geoml_cli.errors import ConfigKeyError
from geoml_cli.fitting.learn import curve_space, first_recipe, fold_sets
from geoml_cli.fitting.splits import Split, strata_of
from geoml_cli.fitting.training import OUT_OF_FOLD, Training
from geoml_cli.seeds import Seeds
from geoml_cli.tables.table import Table
from geoml_cli.tuning.space import Space
from geoml_cli.tuning.tuner import Folds
from geoml_cli.versions import result_versions

# A trial fit on up to this many rows is quick enough to be part of checking a config.
TRIAL_ROWS = 2_000


@dataclass(frozen=True)
class Study:
    """A resolved config with its table: all that a worker needs to run any split."""

    config: Config
    table: Table
    # A number per row. Rows with the same number stay on one side of every split.
    blocks: np.ndarray
    # The keys by which new rows are read, as the training table settled them.
    data: Data

    @property
    def versions(self) -> dict[str, str]:
        """The versions that bear on the results, with those that its models and tuners need."""
        needs = [declaration_of(self.config, name).packages for name in self.config.models]
        needs += [model.tune.packages for model in self.config.models.values() if model.tune]
        return result_versions(frozenset().union(*needs))

    def with_models(self, names: Sequence[str]) -> "Study":
        """Return the study cut down to these models and those that they are made from."""
        needed = list(names)
        for name in needed:
            needed += self.config.models[name].needs
        models = {name: model for name, model in self.config.models.items() if name in needed}
        return replace(self, config=self.config.model_copy(update={"models": models}))

    def training(self, split: Split, jobs: int = 1) -> Training:
        seeds = Seeds(self.config.seed, split.repeat, split.fold)
        return Training(self.table, self.blocks, split.train, seeds, jobs)


def check_feasible(study: Study, tasks: Sequence[Split]) -> None:
    """Refuse a model whose fits would be too many, or would have unsuitable rows."""
    for name in study.config.models:
        _check_candidates(study.config, name)
        _check_log_target(study, name)
        _check_clip_and_pca(study, name)
        _check_most_rows(study, tasks, name)
        _check_foldable(study, tasks, name)
        _check_fewest_rows(study, tasks, name)
        _check_tuned_class(study, tasks, name)
        _check_named_estimator(study, tasks[0], name)
        _check_fixed_formula(study, name)


def _space(config: Config, name: str) -> Space:
    given, model = config.models[name], declaration_of(config, name)
    params = model.defaults(str(config.data.task)) | given.params
    return Space(model, params, getattr(given.tune, "space", {}))


def _candidates(config: Config, name: str) -> int:
    tune = config.models[name].tune
    return tune.count(_space(config, name)) if tune else 0


def fit_counts(config: Config, tasks: int) -> dict[str, dict[str, int]]:
    """Count each model's candidates, and the fits that they would take with nothing reused."""
    counts = {}
    for name, given in config.models.items():
        candidates = _candidates(config, name)
        fits = tasks * (1 + candidates * (given.tune.folds if given.tune else 0))
        counts[name] = {"candidates": candidates, "fits": fits}
    return counts


def _check_candidates(config: Config, name: str) -> None:
    counts = {"tune.space": _candidates(config, name)}
    if curves := config.models[name].curves:
        space = _space(config, name)
        largest = {size: space.largest(size) for size in space.axes if size == space.model.prefix}
        counts["curves"] = curve_space(space.fixed | largest, space.model, curves).grid_size()
    for key, count in counts.items():
        if count > limits.CANDIDATES:
            sizes = {"count": count, "limit": limits.CANDIDATES}
            raise ConfigKeyError(f"models.{name}.{key}", "experiment.too_many_candidates", **sizes)


def _check_log_target(study: Study, name: str) -> None:
    table, given = study.table, study.config.models[name]
    scale = preprocess_of(study.config, name).target
    key = where_set(study.config, name, "preprocess", "target")
    if given.params.get("constants") and given.params.get("errors"):
        scale, key = given.params["errors"], f"models.{name}.params.errors"
    elif given.params.get("constants"):
        scale = stated_steps(study.config, name).target
    if scale in ("log", "sqrt") and (table.classes or table.y.min() <= 0):
        raise ConfigKeyError(key, "experiment.log_target", scale=scale)


def _check_clip_and_pca(study: Study, name: str) -> None:
    given, steps = study.config.models[name], preprocess_of(study.config, name)
    for step in ("clip", "pca"):
        if getattr(given.preprocess, step) and not getattr(steps, step):
            key = f"models.{name}.preprocess.{step}"
            raise ConfigKeyError(key, "learning.own_units", type=given.type)
    count = len(set(features_of(study.config, name)) - set(study.table.categories))
    if steps.select and steps.select.keep != "cv":
        count = min(count, steps.select.keep)
    if steps.pca and steps.pca > count:
        key = where_set(study.config, name, "preprocess", "pca")
        raise ConfigKeyError(key, "learning.too_many_components", found=steps.pca, count=count)


def _check_most_rows(study: Study, tasks: Sequence[Split], name: str) -> None:
    model, rows = declaration_of(study.config, name), len(tasks[0].train)
    if preprocess_of(study.config, name).oversample != "none":
        rows = len(study.table.classes) * int(np.bincount(study.table.y[tasks[0].train]).max())
    if model.most_rows and rows > model.most_rows:
        sizes = {"rows": rows, "limit": model.most_rows, "type": model.type}
        raise ConfigKeyError(f"models.{name}.type", "experiment.too_many_rows", **sizes)


def _needed_folds(config: Config, name: str) -> list[Folds]:
    folds = fold_sets(config.models[name])
    return folds + ([OUT_OF_FOLD] if decision_of(config, name) != Decision() else [])


def _check_foldable(study: Study, tasks: Sequence[Split], name: str) -> None:
    select = preprocess_of(study.config, name).select
    given = study.config.models[name]
    # A stack learns its weights, and calibrates margins, in inner folds.
    has_margins = study.table.classes and not all(
        declaration_of(study.config, member).probabilities for member in given.members
    )
    stack_needs = has_margins or (given.members and given.weights is None)
    selection_needs = select and select.keep == "cv"
    needs_folds = stack_needs or selection_needs or _needed_folds(study.config, name)
    if needs_folds and any(np.ptp(study.blocks[split.train]) == 0 for split in tasks):
        raise ConfigKeyError(f"models.{name}", "experiment.one_training_block")


def _check_tuned_class(study: Study, tasks: Sequence[Split], name: str) -> None:
    tune, table = study.config.models[name].tune, study.table
    if tune and tune.of_class is not None:
        grade = table.classes.index(tune.of_class)
        if not all((table.y[split.train] == grade).any() for split in tasks):
            key = f"models.{name}.tune.class"
            raise ConfigKeyError(key, "experiment.class_absent", name=tune.of_class)


def _class_counts(study: Study, tasks: Sequence[Split], name: str) -> Iterator[np.ndarray]:
    """Yield the rows per class in each set that the model will be fitted on."""
    is_hold_out = len(tasks) == 1 or study.config.repeats_hold_out
    folds = _needed_folds(study.config, name) + ([OUT_OF_FOLD] if is_hold_out else [])
    for split in tasks:
        training = study.training(split)
        strata = strata_of(training.table)
        yield np.bincount(strata)
        for kind in folds:
            yield from (np.bincount(strata[kept]) for kept, _ in training.pairs(kind))


def _row_counting(config: Config, name: str) -> Iterator[tuple[str, int]]:
    """Yield the key and largest value of each parameter that cannot exceed the training rows."""
    space, curves = _space(config, name), config.models[name].curves
    for param in (key for key, spec in space.model.params.items() if spec.counts_rows):
        if param in space.axes:
            yield f"models.{name}.tune.space.{param}", space.largest(param)
        else:
            yield f"models.{name}.params.{param}", space.fixed[param] or 0
        if param in curves:
            yield f"models.{name}.curves.{param}", max(curves[param])


def _check_fewest_rows(study: Study, tasks: Sequence[Split], name: str) -> None:
    steps, counting = preprocess_of(study.config, name), dict(_row_counting(study.config, name))
    if not counting and not steps.interpolates:
        return
    sets = list(_class_counts(study, tasks, name))
    fewest = min(int(counts.sum()) for counts in sets)
    for key, largest in counting.items():
        if largest > fewest:
            raise ConfigKeyError(key, "experiment.above_rows", found=largest, rows=fewest)
    if steps.interpolates:
        _check_smote(study, name, sets, steps.smote_neighbors)


def _check_smote(study: Study, name: str, sets: list[np.ndarray], neighbours: int) -> None:
    short = [(n, at) for counts in sets for at, n in enumerate(counts) if 0 < n < counts.max()]
    rows, grade = min(short, default=(neighbours + 1, 0))
    if rows <= neighbours:
        key = where_set(study.config, name, "preprocess", "smote_neighbors")
        found = {"needed": neighbours + 1, "rows": rows, "name": study.table.classes[grade]}
        if rows > 1:
            raise ConfigKeyError(key, "experiment.smote_neighbours", most=rows - 1, **found)
        raise ConfigKeyError(key, "experiment.smote_one_row", **found)


def _check_named_estimator(study: Study, split: Split, name: str) -> None:
    """Try one fit, since only that shows what a scikit-learn class demands of the table."""
    given = study.config.models[name]
    if given.estimator is None or given.tune or len(split.train) > TRIAL_ROWS:
        return
    from geoml_cli.fitting.pipeline import fit_pipeline

    recipe = first_recipe(study.training(split), study.config, name, {})
    try:
        fit_pipeline(recipe, study.data, study.table, study.blocks)
    except (ValueError, TypeError) as error:
        found = {"name": given.estimator, "error": str(error).strip().partition("\n")[0]}
        raise ConfigKeyError(f"models.{name}.estimator", "learning.cannot_fit", **found) from None


def _check_fixed_formula(study: Study, name: str) -> None:
    """Apply a formula that learns nothing to every row, so that any failure comes now."""
    given = study.config.models[name]
    is_fitted = given.tune or given.params.get("constants")
    if study.table.classes or is_fitted or declaration_of(study.config, name).learns:
        return
    from geoml_cli.fitting.pipeline import fit_pipeline, predict_features

    recipe = first_recipe(study.training(Split.of_all(study.table)), study.config, name, {})
    predict_features(fit_pipeline(recipe, study.data, study.table, study.blocks), study.table.X)
