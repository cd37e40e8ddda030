"""Everything that is learned from one split's training rows, model by model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from geoml_cli.config.resolve import (
    calibrates,
    decision_of,
    declaration_of,
    fitting_order,
    preprocess_of,
)
from geoml_cli.config.schema import Config, Decision
from geoml_cli.evaluation.decision import Calibration, hazard_threshold
from geoml_cli.fitting.prepare import take
from geoml_cli.fitting.recipe import DecisionRule, Recipe, Trained, train
from geoml_cli.fitting.splits import strata_of
from geoml_cli.fitting.training import OUT_OF_FOLD, Training
from geoml_cli.fitting.tune import Tuning, tuned
from geoml_cli.models.fitted import Sheet
from geoml_cli.parallel.crew import each_part
from geoml_cli.progress import SILENT, Progress

# Prediction sets are steady with this many out-of-fold rows of each class, so no more are fitted.
ENOUGH_OUT_OF_FOLD = 1_000


@dataclass(frozen=True)
class Learned:
    recipe: Recipe
    tuning: Tuning | None
    sheets: dict[str, Sheet]


def first_recipe(training: Training, config: Config, name: str, known: dict[str, Recipe]) -> Recipe:
    """A model as the config states it, before any tuning."""
    given, model = config.models[name], declaration_of(config, name)
    params = model.defaults(training.table.task) | given.params
    if params.get("random_state", 0) is None:
        params["random_state"] = training.seeds.of("model")
    base = known[given.base] if given.base else None
    return Recipe(
        given.type,
        params,
        training.with_feature_count(preprocess_of(config, name))[0],
        training.seed(),
        training.table.rows.tolist(),
        {"type": base.type, "params": base.params} if base else None,
    )


def learn(
    training: Training, config: Config, progress: Progress = SILENT
) -> Iterator[tuple[str, Learned]]:
    known: dict[str, Recipe] = {}
    for name in fitting_order(config):
        recipe, tune = first_recipe(training, config, name, known), config.models[name].tune
        tuning = tuned(training, name, recipe, tune, progress) if tune else None
        recipe = tuning.recipe if tuning else recipe
        known[name] = with_decision(training, recipe, decision_of(config, name))
        errors = training.with_feature_count(preprocess_of(config, name))[1]
        counts = {} if errors is None else {"features": range(1, len(errors) + 1), "error": errors}
        yield name, Learned(known[name], tuning, {"selection_curve": counts} if counts else {})


def fit(training: Training, recipe: Recipe) -> Trained:
    if len(recipe.rows) < len(training.table):
        kept = np.flatnonzero(np.isin(training.table.rows, recipe.rows))
        return train(recipe, take(training.table, kept))
    prepared = training.prepared(recipe.preprocess, recipe.model.reference)
    return train(recipe, training.table, prepared)


def with_decision(training: Training, recipe: Recipe, decision: Decision) -> Recipe:
    if decision == Decision():
        return recipe
    positions, scores = OutOfFold(training, recipe, len(training.table)).all()
    actual, calibration, threshold = training.table.y[positions], None, None
    if calibrates(decision, recipe.model):
        calibration = Calibration.learn(scores, actual, recipe.model.probabilities)
        scores = calibration(scores)
    if decision.min_recall:
        threshold = hazard_threshold(
            scores, actual, training.table.sites(positions), decision.min_recall
        )
    return replace(recipe, decision=DecisionRule(calibration, decision.costs, threshold))


class OutOfFold:
    """A recipe's own scores for training rows that it was not fitted on, in fresh inner folds."""

    def __init__(
        self, training: Training, recipe: Recipe, enough: int = ENOUGH_OUT_OF_FOLD
    ) -> None:
        self.training = training
        self.recipe = recipe
        pairs = training.pairs(OUT_OF_FOLD) if training.can_be_folded else []
        strata = np.unique(strata_of(training.table), return_inverse=True)[1]
        counts = [np.bincount(strata[rows], minlength=strata.max() + 1) for _, rows in pairs]
        covered = np.cumsum(counts, axis=0).min(axis=1) if pairs else []
        # Every site is needed, however many rows the first few have.
        enough = enough if training.table.groups is None else len(training.table)
        self.pairs = pairs[: int(np.searchsorted(covered, enough)) + 1]

    def one(self, part: int) -> np.ndarray:
        table, (kept, held_out) = self.training.table, self.pairs[part]
        recipe = replace(self.recipe, seed=self.training.seed(OUT_OF_FOLD, part))
        return train(recipe, take(table, kept)).own_scores(table.X[held_out])

    def joined(self, parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Ascending positions among the training rows, and their scores."""
        positions = np.concatenate([held_out for _, held_out in self.pairs])
        return np.sort(positions), np.concatenate(parts)[np.argsort(positions)]

    def all(self) -> tuple[np.ndarray, np.ndarray]:
        return self.joined(each_part(self.one, len(self.pairs), self.training.jobs))
