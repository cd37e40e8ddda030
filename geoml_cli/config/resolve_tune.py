"""Checks a `tune` section against the model's declaration, and fills in its defaults."""

from typing import Any

from geoml_cli.config.tune_schema import Dimension, Range, Search, Tune
from geoml_cli.errors import ConfigKeyError
from geoml_cli.evaluation.metrics import HEADLINE, METRICS, metrics_for
from geoml_cli.models.declaration import Columns, Model, Param, Params
from geoml_cli.text import loose, suggestion


def param_named(model: Model, columns: Columns, parent: str, name: str) -> Param:
    params = model.params_for(columns.task)
    if name not in params:
        problem = f"not a parameter of {model.type} in {columns.task}. {suggestion(name, params)}"
        raise ConfigKeyError(f"{parent}.{name}", problem)
    return params[name]


def accept(param: Param, key: str, value: Any) -> Any:
    try:
        return param.accept(value)
    except ValueError as error:
        raise ConfigKeyError(key, f"{error}.") from None


def resolve_tune(tune: Tune, model: Model, fixed: Params, columns: Columns, key: str) -> Tune:
    # The acceptance level of kcv is stated as an accuracy, however rare a class is.
    default = columns.headline if isinstance(tune, Search) else HEADLINE[columns.task]
    metric = _metric(tune.metric or default, model, columns, f"{key}.metric")
    update: dict[str, Any] = {"metric": metric}
    used = [metric]
    if isinstance(tune, Search):
        update["space"] = _space(tune, model, fixed, columns, f"{key}.space")
        # One class's recall is the same for many candidates, so it needs a second opinion.
        tie_break = tune.tie_break or (
            HEADLINE[columns.task] if METRICS[metric].per_class else None
        )
        if tie_break:
            update["tie_break"] = _metric(tie_break, model, columns, f"{key}.tie_break")
            used.append(tie_break)
    elif tune.accept is None:
        if METRICS[metric].sign < 0:
            raise ConfigKeyError(f"{key}.accept", f"give the highest {metric} to accept.")
        update["accept"] = 0.9
    update["of_class"] = _class(tune.of_class, used, columns, f"{key}.class")
    return tune.model_copy(update=update)


def _metric(name: str, model: Model, columns: Columns, key: str) -> str:
    usable = [metric.name for metric in metrics_for(columns.task, ordered=True)]
    if name not in usable:
        raise ConfigKeyError(key, f"found {name}. {suggestion(name, usable)}")
    if METRICS[name].needs == "order" and not columns.ordered:
        raise ConfigKeyError(key, f"{name} needs ordered grades; list data.classes, mildest first.")
    if METRICS[name].needs == "probabilities" and not model.probabilities:
        raise ConfigKeyError(key, f"{model.type} has no probabilities of its own; try auc_macro.")
    return name


def _class(name: str | None, metrics: list[str], columns: Columns, key: str) -> str | None:
    if not any(METRICS[metric].per_class for metric in metrics):
        if name is not None:
            raise ConfigKeyError(key, "this needs metric recall, precision, f1 or auc.")
        return None
    if name is None and columns.ordered:
        return columns.classes[-1]
    for grade in sorted(columns.classes, key=lambda grade: grade != name):
        if name is not None and loose(grade) == loose(name):
            return grade
    raise ConfigKeyError(key, f"name a class. {suggestion(name or '', columns.classes)}")


def _space(
    tune: Search, model: Model, fixed: Params, columns: Columns, key: str
) -> dict[str, Dimension]:
    base = model.defaults(columns.task) | fixed
    space = tune.space or {
        name: values if isinstance(values, list) else Range(**values)
        for name, values in model.space.items()
        if name in base and name not in fixed and model.has_effect(name, base)
    }
    if not any(name not in base or model.has_effect(name, base) for name in space):
        raise ConfigKeyError(
            key, f"nothing here has an effect on {model.type}; change it, or remove tune."
        )
    return {
        name: _dimension(param_named(model, columns, key, name), values, f"{key}.{name}")
        for name, values in space.items()
    }


def _dimension(param: Param, values: Dimension, key: str) -> Dimension:
    if isinstance(values, list):
        return [accept(param, key, value) for value in values]
    if param.kind not in (int, float):
        raise ConfigKeyError(
            key, f"this parameter has no range; list choices of {param.allowed()}."
        )
    low, high = accept(param, f"{key}.low", values.low), accept(param, f"{key}.high", values.high)
    if param.kind is int and low % 1:
        raise ConfigKeyError(
            key, "a range of this parameter counts whole numbers; list shares as choices."
        )
    if low > high:
        raise ConfigKeyError(key, f"low ({low}) is above high ({high}); swap them.")
    if values.log and low <= 0:
        raise ConfigKeyError(key, "a log range needs low above 0.")
    if values.step is not None and values.points is not None:
        raise ConfigKeyError(key, "give either step or points, not both.")
    if values.log and values.step is not None and values.step <= 1:
        raise ConfigKeyError(f"{key}.step", "with log, step is a factor and must be above 1.")
    if param.kind is int and not values.log and (values.step or 0) % 1:
        raise ConfigKeyError(
            f"{key}.step", "this parameter is a whole number, so its step must be."
        )
    return values.model_copy(update={"low": param.kind(low), "high": param.kind(high)})
