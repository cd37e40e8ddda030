"""The metrics that a study reports, and the `require` gates that bound them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from geoml_cli.config.per_model import calibrates, decision_of, declaration_of
from geoml_cli.config.schema import Config
from geoml_cli.errors import ConfigKeyError
from geoml_cli.evaluation.metrics import (
    METRICS,
    Metric,
    cost_metric,
    headline_metric,
    metrics_for,
    significant,
)
from geoml_cli.evaluation.outcomes import Outcomes
from geoml_cli.fitting.splits import Split
from geoml_cli.messages import Message
from geoml_cli.queries.typed_names import TypedNames
from geoml_cli.runs.design_record import Design
from geoml_cli.runs.record import GateRecord, ModelRecord
from geoml_cli.tables.table import Table
from geoml_cli.text import nearest, suggestion


def reported_metrics(config: Config, table: Table) -> list[Metric]:
    costs = [cost_metric(config.decision.costs)] if config.decision.costs else []
    return metrics_for(table.task, table.ordered, len(table.classes)) + costs


def comparison_metric(config: Config, table: Table, y: np.ndarray) -> Metric:
    """Return the metric that ranks the models. It depends on how rare a hazard is in `y`."""
    headline = headline_metric(y, len(table.classes), table.ordered)
    name = config.metric or ("mean_cost" if config.decision.costs else headline)
    return next(each for each in reported_metrics(config, table) if each.name == name)


def check_metric(config: Config, table: Table, splits: Sequence[Split]) -> None:
    """Refuse a `metric` that would not give every model one number."""
    if (name := config.metric) is None:
        return
    reported = {each.name: each for each in reported_metrics(config, table)}
    if name not in reported:
        needs_order = name in METRICS and METRICS[name].needs == "order"
        if needs_order and table.classes and not table.ordered:
            raise ConfigKeyError("metric", "resolve.metric_needs_order", metric=name)
        usable = [each.name for each in reported.values() if not each.per_class]
        raise ConfigKeyError("metric", "resolve.found", found=name, hint=suggestion(name, usable))
    metric = reported[name]
    if metric.per_class:
        raise ConfigKeyError("metric", "resolve.metric_of_class", metric=name)
    for model in config.models if metric.needs == "probabilities" else ():
        declared = declaration_of(config, model)
        if not (declared.probabilities or calibrates(decision_of(config, model), declared)):
            found = {"metric": name, "model": model}
            raise ConfigKeyError("metric", "resolve.metric_needs_probabilities", **found)
    for _, repeat in groupby(splits, key=lambda split: split.repeat):
        if np.isnan(metric.compute(_perfect_outcomes(table, list(repeat)))[0]):
            reason = Message(metric.undefined_when)
            raise ConfigKeyError("metric", "resolve.metric_undefined", metric=name, reason=reason)


def _perfect_outcomes(table: Table, splits: Sequence[Split]) -> Outcomes:
    """Return the outcomes of a model that is always right on the test rows of these splits."""
    actual = table.y[np.concatenate([split.test for split in splits])]
    scores = np.eye(len(table.classes))[actual] if table.classes else None
    folds = np.concatenate([np.full(len(split.test), split.fold) for split in splits])
    return replace(Outcomes.single(actual, actual, scores), folds=folds)


def _paths(config: Config, table: Table) -> dict[str, tuple]:
    """Return each possible gate's dotted name, and the keys that lead to its number."""

    def within_model(name: str) -> Iterator[tuple]:
        for metric in reported_metrics(config, table):
            places = [("per_class", c) for c in table.classes] if metric.per_class else [()]
            yield from ((role, *at, metric.name) for role in ("test", "train") for at in places)
            if metric.interval:
                yield from (("intervals", metric.name, end) for end in ("low", "high"))
        yield "test", "coverage"
        yield from (("test", "per_class", grade, "coverage") for grade in table.classes)
        if config.data.monotone:
            yield ("reversals",)
        constants = config.models[name].params.get("constants") or {}
        yield from (("constants", constant) for constant in constants)

    def within_design(name: str) -> Iterator[tuple]:
        yield from [("objective",), ("resampled", "low"), ("resampled", "high")]
        for typed in config.designs[name].ranges:
            yield "inputs", TypedNames(config.data).find(typed) or typed

    paths = {}
    for name in config.models:
        for rest in within_model(name):
            paths[".".join((name, *rest))] = ("models", name, *rest)
    for name in config.designs:
        for rest in within_design(name):
            paths[".".join(("designs", name, *rest))] = ("designs", name, *rest)
    return paths


def check_gates(config: Config, table: Table) -> None:
    """Refuse a gate that names no number, or whose bounds make no sense."""
    paths = _paths(config, table)
    shares = [m.name for m in METRICS.values() if m.interval == "share" or m.per_class]
    shares.append("coverage")
    for name, gate in config.require.items():
        key = f"require.{name}"
        if name not in paths:
            guess = nearest(name, paths) or next(iter(paths))
            raise ConfigKeyError(key, "experiment.unknown_gate", guess=guess)
        if gate.min is None and gate.max is None:
            raise ConfigKeyError(key, "experiment.gate_without_bound")
        _, _, part, *steps = paths[name]
        is_score = part in ("test", "train", "intervals")
        is_share = part == "reversals" or (is_score and set(steps) & set(shares))
        if is_share and not all(0 <= bound <= 1 for bound in (gate.min or 0, gate.max or 0)):
            raise ConfigKeyError(key, "experiment.gate_on_share")
        if gate.min is not None and gate.max is not None and gate.min > gate.max:
            raise ConfigKeyError(key, "experiment.gate_reversed")


def _value_at(value: Any, path: tuple) -> float | None:
    for step in path:
        if value is None:
            return None
        if isinstance(value, tuple):
            value = dict(zip(("low", "high"), value, strict=True))
        value = value.get(step)
    return value


def judge(
    config: Config, table: Table, models: dict[str, ModelRecord], designs: Mapping[str, Design] = {}
) -> list[GateRecord]:
    """Return each gate with its value and whether it passed.

    A gate on an undefined metric is missed, and so is one on a question without a design.
    """
    paths = _paths(config, table)
    verdicts: list[GateRecord] = []
    for name, gate in config.require.items():
        value = _value_at({"models": models, "designs": designs}, paths[name])
        # Rounded, so that a mean of equal scores is not a hair below the bound that it meets.
        passed = value is not None and (
            (gate.min is None or significant(value) >= significant(gate.min))
            and (gate.max is None or significant(value) <= significant(gate.max))
        )
        verdicts.append(
            {"key": name, "min": gate.min, "max": gate.max, "value": value, "passed": passed}
        )
    return verdicts
