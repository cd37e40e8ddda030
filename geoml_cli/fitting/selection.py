"""Backward elimination of features by forest importance."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geoml_cli.config.schema import Preprocess
from geoml_cli.fitting.target import TargetScale
from geoml_cli.fitting.transform import Transform
from geoml_cli.models.fitted import importance_sheet, labels_of
from geoml_cli.models.rows import Rows
from geoml_cli.models.types.forest import RANDOM_FOREST, Forest
from geoml_cli.tables.table import Table


@dataclass(frozen=True)
class Step:
    """A forest on the features still in play, with their importances, strongest first."""

    transform: Transform
    forest: Forest
    ranking: dict[str, float]


def eliminate(training: Table, steps: Preprocess, seed: int) -> Iterator[Step]:
    """From all features down to one, ranking afresh after each is dropped."""
    assert steps.select is not None
    params = RANDOM_FOREST.defaults(training.task)
    params |= {"n_estimators": steps.select.trees, "random_state": seed}
    features = list(training.features)
    target = TargetScale() if training.classes else TargetScale.learn(training.y, steps.target)
    while features:
        transform = Transform(
            training, features, Preprocess(impute=steps.impute, scale="magnitude")
        )
        rows = Rows(
            transform(training.X),
            target.transform(training.y),
            len(training.classes),
            training.ordered,
            transform.names,
            picks=np.arange(len(training)),
            to_unit=target.inverse_transform,
        )
        forest = Forest(rows, params)
        sheet = importance_sheet(transform.names, forest.importances())
        yield Step(transform, forest, dict(zip(sheet["feature"], sheet["importance"], strict=True)))
        features.remove(sheet["feature"][-1])


def select(training: Table, steps: Preprocess, seed: int) -> list[dict[str, float]]:
    """The ranking at each step, ending with that of the features kept."""
    assert steps.select is not None
    rankings = []
    for step in eliminate(training, steps, seed):
        rankings.append(step.ranking)
        if len(step.ranking) == steps.select.keep:
            break
    return rankings


def errors_by_count(training: Table, held_out: Table, steps: Preprocess, seed: int) -> list[float]:
    """The forest's error rate or mean squared error on held-out rows with 1, 2, ... features."""
    errors = []
    for step in eliminate(training, steps, seed):
        scores = step.forest.scores(step.transform(held_out.X))
        if training.classes:
            errors.append(float(np.mean(labels_of(scores, training.ordered) != held_out.y)))
        else:
            errors.append(float(np.mean((step.forest.rows.to_unit(scores) - held_out.y) ** 2)))
    return errors[::-1]
