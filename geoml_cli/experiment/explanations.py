"""Computes SHAP values and partial dependence of a final model, on its training rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from geoml_cli.errors import InputError
from geoml_cli.messages import LOGGER, Message
from geoml_cli.models.declaration import ResultTable
from geoml_cli.parallel import one_thread
from geoml_cli.parallel.worker_pool import map_parts
from geoml_cli.queries.explain import background_of, free_features, shapley_values, with_followers
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.runs.files import write_sheets
from geoml_cli.runs.stored_table import as_labels
from geoml_cli.seeds import Seeds

# The rows to explain. Several classes share the first number, but each gets at least the second.
MOST_ROWS, FEWEST_ROWS = 100, 20
# Rows that one worker explains at a time. It is fixed, so that results do not depend on the jobs.
ROWS_PER_PART = 10
GRID_POINTS = 20


def save_explanations(folder: Path, model: StoredModel, jobs: int) -> None:
    """Write shap.csv and partial_dependence.csv into the model's folder, or warn why not."""
    grades = _explained_grades(model)
    count = max(FEWEST_ROWS, MOST_ROWS // len(grades))
    random = np.random.default_rng(Seeds(model.recipe.seed).of("explained rows"))
    positions = np.sort(random.permutation(model.positions)[:count])
    parts = [
        (grade, positions[start : start + ROWS_PER_PART])
        for grade in grades
        for start in range(0, len(positions), ROWS_PER_PART)
    ]
    try:
        with one_thread():
            found = map_parts(lambda at: list(_shap(model, *parts[at])), len(parts), jobs)
            curves = list(_partial_dependence(model, grades))
    except InputError as error:
        # A formula can be undefined where the features of different rows are mixed.
        LOGGER.warning(Message("report.not_explained", model=model.name, reason=error))
        return
    write_sheets(folder / "shap.csv", [sheet for sheets in found for sheet in sheets])
    write_sheets(folder / "partial_dependence.csv", curves)


def _explained_grades(model: StoredModel) -> list[int | None]:
    """Return the hazard class if there is one, or else every class. For values, return [None]."""
    count = len(model.table.classes)
    if not count:
        return [None]
    return [count - 1] if model.table.ordered or count == 2 else list(range(count))


def _subject(model: StoredModel, grade: int | None, feature: str) -> ResultTable:
    return {"class": "" if grade is None else model.table.classes[grade], "feature": feature}


def _shap(model: StoredModel, grade: int | None, positions: np.ndarray) -> Iterator[ResultTable]:
    table, X = model.table, model.table.X[positions]
    found = shapley_values(model, X, grade)
    # A figure would scale the rounding error of a feature without effect up into a finding.
    values = np.where(np.abs(found.values) > 1e-12 * np.abs(found.output).max(), found.values, 0)
    for name in free_features(model):
        at = table.features.index(name)
        yield _subject(model, grade, name) | {
            "row": table.rows[positions],
            "value": as_labels(X[:, at], table.categories.get(name, ())),
            "shap": values[:, at],
            "std_error": "" if found.errors is None else found.errors[:, at],
            "base": found.base,
            "output": found.output,
        }


def _partial_dependence(model: StoredModel, grades: list[int | None]) -> Iterator[ResultTable]:
    """Yield the mean output over the background rows, with one feature set to each grid value."""
    table = model.table
    background = table.X[background_of(model)]
    for name in free_features(model):
        at, labels = table.features.index(name), table.categories.get(name, ())
        grid = _grid(model.cases[:, at], bool(labels))
        if not len(grid):
            continue
        rows = np.tile(background, (len(grid), 1))
        rows[:, at] = np.repeat(grid, len(background))
        prediction = model.predict(with_followers(model, rows))[0]
        for grade in grades:
            outputs = prediction.predicted if grade is None else prediction.class_scores[:, grade]
            means = outputs.reshape(len(grid), -1).mean(axis=1)
            yield _subject(model, grade, name) | {"value": as_labels(grid, labels), "mean": means}


def _grid(values: np.ndarray, categorical: bool) -> np.ndarray:
    """Return every value if there are few, or else the commonest categories or even quantiles."""
    known = values[~np.isnan(values)]
    distinct, counts = np.unique(known, return_counts=True)
    if categorical or len(distinct) <= GRID_POINTS:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:GRID_POINTS]])
    return np.unique(np.quantile(known, np.linspace(0.025, 0.975, GRID_POINTS)))
