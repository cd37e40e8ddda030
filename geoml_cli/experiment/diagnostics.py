"""Checks of a fitted model beyond its score: importances, learning curves and reversals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.pipeline import Pipeline

from geoml_cli.config.data_schema import Data
from geoml_cli.errors import GeomlError
from geoml_cli.evaluation.metrics import METRICS, headline_metric
from geoml_cli.evaluation.outcomes import Outcomes
from geoml_cli.fitting.pipeline import fit_pipeline, predict_features
from geoml_cli.fitting.recipe import DecisionRule, Recipe
from geoml_cli.fitting.splits import Split, assign_folds, renumber, strata_of
from geoml_cli.fitting.training import Training
from geoml_cli.messages import LOGGER, Message
from geoml_cli.models.declaration import ResultTable
from geoml_cli.models.scores import at_least
from geoml_cli.tables.table import Table
from geoml_cli.tuning.tuner import Folds

# Shuffling fewer rows than this barely moves them, so they borrow values from training rows.
FEWEST_TO_SHUFFLE = 10

CURVE_FOLDS: Folds = ("learning curve", 5)
CURVE_SIZES = 5

REVERSAL_CASES, REVERSAL_STEPS = 100, 20


def shuffled_losses(
    pipeline: Pipeline, table: Table, split: Split, repeats: int, seed: int
) -> np.ndarray:
    """Return the summed 0/1 or squared test loss with each feature shuffled in turn."""
    # The result has a column for each repeat, and a first row in which nothing is shuffled.
    random = np.random.RandomState(seed)
    X, actual = table.X[split.test], table.y[split.test]
    pool = X if len(X) >= FEWEST_TO_SHUFFLE else table.X[split.train]
    donors = np.ravel([np.resize(random.permutation(len(pool)), len(X)) for _ in range(repeats)])
    losses = []
    for column in [None, *range(X.shape[1])]:
        shuffled = np.tile(X, (repeats, 1))
        if column is not None:
            shuffled[:, column] = pool[donors, column]
        predicted = predict_features(pipeline, shuffled).predicted.reshape(repeats, -1)
        by_row = predicted != actual if table.classes else (predicted - actual) ** 2
        losses.append(by_row.sum(axis=1))
    return np.array(losses, dtype=float)


def importance_from(table: Table, losses: Sequence[np.ndarray], tested: int) -> ResultTable:
    """Tabulate the rise in error rate or RMSE over all splits, and its spread between shuffles."""
    errors = np.sum(losses, axis=0) / tested
    errors = errors if table.classes else np.sqrt(errors)
    rises = errors[1:] - errors[0]
    order = np.argsort(-rises.mean(axis=1), kind="stable")
    return {
        "feature": [table.features[at] for at in order],
        "importance": rises.mean(axis=1)[order],
        "std": rises.std(axis=1)[order],
    }


def learning_curve(
    training: Training, data: Data, name: str, recipe: Recipe
) -> dict[str, ResultTable]:
    """Return the table `learning_curve`, with a line for each inner fold at each training size.

    Each size adds whole blocks to the one before. A fit that fails has a status and no scores.
    """
    table, pairs = training.table, training.pairs(CURVE_FOLDS)
    if not pairs:
        LOGGER.warning(Message("report.no_learning_curve", model=name))
        return {}
    metric = headline_metric(table.y, len(table.classes), table.ordered)
    steps = min(CURVE_SIZES, *(len(np.unique(training.blocks[kept])) for kept, _ in pairs))
    lines = []
    for fold, (kept, held_out) in enumerate(pairs):
        seed = training.seeds.of(*CURVE_FOLDS, fold)
        step_of = assign_folds(strata_of(table)[kept], renumber(training.blocks[kept]), steps, seed)
        for step in range(steps):
            fitted = kept[step_of <= step]
            line = {"step": step + 1, "fold": fold + 1, "rows": len(fitted), "metric": metric}
            # The decision rule is left out, since it was learned from the held-out rows too.
            part = replace(
                recipe,
                rows=table.rows[fitted].tolist(),
                seed=training.seed((*CURVE_FOLDS, step), fold),
                decision=DecisionRule(),
            )
            lines.append(line | _scores(training, data, part, held_out, metric))
    return {"learning_curve": {key: [line[key] for line in lines] for key in lines[0]}}


def _scores(
    training: Training, data: Data, recipe: Recipe, held_out: np.ndarray, metric: str
) -> dict[str, float | str]:
    """Select features and fit on the recipe's rows, then score those and the held-out ones."""
    table = training.table
    sides = {"train": recipe.positions_in(table), "held_out": held_out}
    unscored: dict[str, float | str] = dict.fromkeys(sides, np.nan)
    for key, value in recipe.params.items():
        if recipe.model.params[key].counts_rows and (value or 0) > len(recipe.rows):
            return unscored | {"status": Message("report.too_few_rows", name=key, value=value)}
    try:
        if recipe.preprocess.select:
            features = training.selected(recipe.preprocess, sides["train"], recipe.seed)
            recipe = replace(recipe, features=features)
        pipeline = fit_pipeline(recipe, data, table, training.blocks)
        predictions = {side: predict_features(pipeline, table.X[at]) for side, at in sides.items()}
    except (GeomlError, ValueError) as error:
        # A small share can hold too few rows, such as for the neighbours that SMOTE needs.
        return unscored | {"status": getattr(error, "message", str(error))}
    scores = {
        side: METRICS[metric].compute(Outcomes.single(table.y[sides[side]], *prediction))[0]
        for side, prediction in predictions.items()
    }
    return scores | {"status": pipeline["model"].status_}


def share_of_reversals(pipeline: Pipeline, table: Table, directions: Mapping[str, int]) -> float:
    """Return the share of steps through each feature's range that go against `directions`.

    Steps hold equally many cases. One reverses if the value, or the chance of some grade or
    worse, moves the wrong way. For a model without probabilities, the grade itself is judged.
    """
    cases = table.X[:: math.ceil(len(table) / REVERSAL_CASES)]
    reversed_steps = []
    for name, direction in directions.items():
        column = table.features.index(name)
        shares = np.linspace(0, 1, REVERSAL_STEPS + 1)
        values = np.unique(np.nanquantile(table.X[:, column], shares))
        X = cases.repeat(len(values), axis=0)
        X[:, column] = np.tile(values, len(cases))
        found = predict_features(pipeline, X)
        graded = found.scores is not None and pipeline["model"].probabilities
        hazard = at_least(found.class_scores) if graded else found.predicted
        changes = direction * np.diff(hazard.reshape(len(cases), len(values), -1), axis=1)
        reversed_steps += (changes < -1e-9 * np.abs(hazard).max()).any(axis=2).ravel().tolist()
    return float(np.mean(reversed_steps)) if reversed_steps else 0.0
