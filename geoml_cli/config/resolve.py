"""Checking a config's models against their declarations and the table, and filling in defaults."""

import re
import sys
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from geoml_cli.config.data_schema import Data
from geoml_cli.config.per_model import (
    decision_of,
    declaration_of,
    features_of,
    fitting_order,
    monotone_of,
    preprocess_of,
    where_set,
)
from geoml_cli.config.schema import Config, Decision, ModelConfig
from geoml_cli.errors import ConfigKeyError, blaming
from geoml_cli.evaluation.metrics import HEADLINE, METRICS, metrics_for
from geoml_cli.formula import depends_on
from geoml_cli.models import built_in
from geoml_cli.models.declaration import Model, Param, Params, Problem
from geoml_cli.text import loose, suggestion
from geoml_cli.tuning.space import Dimension, SearchRange
from geoml_cli.tuning.tuner import Search, Tuner

# A model's name becomes a folder, and part of a dotted key.
_MODEL_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)\w([\w +()-]{0,58}[\w+)])?", re.I)


def resolve(config: Config, problem: Problem, headline: str) -> Config:
    """Return the config as it is run and saved. Searches optimise `headline` by default."""
    _check_names(config)
    data = config.data.model_copy(update={"task": problem.task})
    config = config.model_copy(update={"data": data})
    _check_monotone(config.data, problem)
    for name in fitting_order(config):
        _check_base(config, name)
        _check_members(config.models[name], name, config.data.features)
        _check_preprocess(config, name, problem)
        _check_decision(config, name, problem)
    models = {name: _resolve_model(config, name, problem, headline) for name in config.models}
    return config.model_copy(update={"models": models})


def _check_names(config: Config) -> None:
    """Check that each model's name can be a folder on any system, and that listed models exist."""
    seen: dict[str, str] = {}
    for name in config.models:
        if not _MODEL_NAME.fullmatch(name):
            raise ConfigKeyError(f"models.{name}", "resolve.bad_name")
        if (twin := seen.setdefault(loose(name), name)) != name:
            raise ConfigKeyError(f"models.{name}", "resolve.similar_name", other=twin)
    for key, names in (("explain", config.explain), ("learning_curve", config.learning_curve)):
        for name in names:
            if name not in config.models:
                hint = suggestion(name, config.models)
                raise ConfigKeyError(key, "resolve.no_model", name=name, hint=hint)


def _check_members(model: ModelConfig, name: str, features: list[str]) -> None:
    """Check a model's own `features`, and the members and weights of a stack."""
    key, members, weights = f"models.{name}", model.members, model.weights
    if unknown := [feature for feature in model.features or [] if feature not in features]:
        hint = suggestion(unknown[0], features)
        raise ConfigKeyError(f"{key}.features", "resolve.no_feature", name=unknown[0], hint=hint)
    if model.type != "stack":
        if members or weights is not None:
            raise ConfigKeyError(f"{key}.type", "resolve.not_a_stack", type=model.type)
        return
    if len(members) < 2 or len(set(members)) < len(members):
        raise ConfigKeyError(f"{key}.members", "resolve.few_members")
    if model.features or model.preprocess.model_fields_set:
        raise ConfigKeyError(key, "resolve.set_on_members")
    if isinstance(weights, dict) and weights.keys() == set(members):
        weights = list(weights.values())
    stated = [("weights", weights), ("params.prior", model.params.get("prior"))]
    if isinstance(priors := getattr(model.tune, "space", {}).get("prior"), list):
        stated += [("tune.space.prior", prior) for prior in priors]
    for place, shares in stated:
        if shares is not None and not _is_share_for_each(shares, len(members)):
            raise ConfigKeyError(f"{key}.{place}", "resolve.weights", members=members)


def _is_share_for_each(shares: object, count: int) -> bool:
    if not isinstance(shares, list) or len(shares) != count:
        return False
    return all(isinstance(share, int | float) and share >= 0 for share in shares) and any(shares)


def _check_monotone(data: Data, problem: Problem) -> None:
    """Check that directions have ordered grades, and cover what is derived from their features."""
    if data.monotone and problem.classes and not problem.ordered:
        raise ConfigKeyError("data.monotone", "resolve.needs_order")
    for name in data.monotone:
        key = f"data.monotone.{name}"
        # Through a free feature that is computed from it, a model could still move either way.
        for feature in data.features:
            if feature not in data.monotone and depends_on(data.derive, feature, name):
                raise ConfigKeyError(key, "resolve.free_derived", name=name, feature=feature)


def _check_installed(model: Model, key: str) -> None:
    """Check that the packages that a model needs are there, without importing them."""
    absent = [name for name in model.packages if not (name in sys.modules or find_spec(name))]
    if absent and model.extra:
        raise ConfigKeyError(key, "learning.needs_extra", type=model.type, extra=model.extra)
    if absent:
        raise ConfigKeyError(key, "resolve.needs_package", type=model.type, names=absent)


def _check_base(config: Config, name: str) -> None:
    base, key = config.models[name].base, f"models.{name}.base"
    if base is not None and declaration_of(config, name).family != "wrapper":
        raise ConfigKeyError(key, "resolve.takes_no_base", type=config.models[name].type)
    if base is not None and not declaration_of(config, base).weighted:
        usable = sorted(model.type for model in built_in().values() if model.weighted)
        raise ConfigKeyError(key, "resolve.unweighted_base", base=base, usable=usable)


def _check_preprocess(config: Config, name: str, problem: Problem) -> None:
    steps, count = preprocess_of(config, name), len(config.data.features)
    if steps.pca and monotone_of(config, name):
        raise ConfigKeyError(where_set(config, name, "preprocess", "pca"), "resolve.pca_monotone")
    if steps.oversample != "none" and not problem.classes:
        key = where_set(config, name, "preprocess", "oversample")
        raise ConfigKeyError(key, "resolve.oversample_needs_classes")
    if steps.select and steps.select.keep != "cv" and steps.select.keep > count:
        key = where_set(config, name, "preprocess", "select") + ".keep"
        raise ConfigKeyError(key, "resolve.keep", found=steps.select.keep, count=count)


def _check_decision(config: Config, name: str, problem: Problem) -> None:
    decision, count = decision_of(config, name), len(problem.classes)
    keys = {key: where_set(config, name, "decision", key) for key in Decision.model_fields}
    for key in decision.model_dump(exclude_defaults=True):
        if not problem.classes:
            raise ConfigKeyError(keys[key], "resolve.needs_classes")
        if key != "calibrate" and not problem.ordered:
            raise ConfigKeyError(keys[key], "resolve.needs_order")
    if decision.costs is not None and [len(row) for row in decision.costs] != [count] * count:
        raise ConfigKeyError(keys["costs"], "resolve.costs_shape", count=count)
    if decision.costs is not None and decision.min_recall is not None:
        raise ConfigKeyError(keys["min_recall"], "resolve.costs_or_recall")


def _resolve_model(config: Config, name: str, problem: Problem, headline: str) -> ModelConfig:
    given, model, key = config.models[name], declaration_of(config, name), f"models.{name}"
    if problem.task not in model.tasks:
        raise ConfigKeyError(
            f"{key}.type", "resolve.wrong_task", type=model.type, task=problem.task
        )
    _check_installed(model, f"{key}.type")
    fixed = {}
    for param, value in given.params.items():
        place = f"{key}.params.{param}"
        fixed[param] = _accept(_param_named(model, problem, place, param), place, value)
    tune = given.tune and _resolve_tune(given.tune, model, fixed, problem, headline, f"{key}.tune")
    params, space = model.defaults(problem.task) | fixed, getattr(tune, "space", {})
    used, directions = features_of(config, name), monotone_of(config, name)
    own = replace(problem, numeric=tuple(each for each in problem.numeric if each in used))
    checked = params | ({"monotone": directions} if directions else {})
    _check_choices(model, checked, space, own, f"{key}.params")
    untuned = {param: value for param, value in params.items() if param not in space}
    curves = _resolve_curves(given, model, problem, f"{key}.curves")
    return given.model_copy(update={"params": untuned, "tune": tune, "curves": curves})


def _check_choices(
    model: Model, params: Params, space: dict[str, Dimension], problem: Problem, key: str
) -> None:
    """Run the model's own check on its parameters, and on each value that the space lists."""
    if model.check is None:
        return
    choices = {param: values for param, values in space.items() if isinstance(values, list)}
    params = params | {param: values[0] for param, values in choices.items()}
    changes = [{param: value} for param, values in choices.items() for value in values]
    with blaming(key):
        for change in [{}, *changes]:
            model.check(params | change, problem)


def _resolve_curves(
    given: ModelConfig, model: Model, problem: Problem, key: str
) -> dict[str, list]:
    if given.curves and model.prefix is None:
        raise ConfigKeyError(key, "resolve.no_curves", type=model.type)
    if not all(given.curves.values()):
        raise ConfigKeyError(key, "resolve.empty_curve")
    curves = {}
    for name, values in given.curves.items():
        param = _param_named(model, problem, f"{key}.{name}", name)
        curves[name] = [_accept(param, f"{key}.{name}", value) for value in values]
    return curves


def _resolve_tune(
    tune: Tuner, model: Model, fixed: Params, problem: Problem, headline: str, key: str
) -> Tuner:
    """Check a `tune` section, and fill in its metric and search space."""
    # The acceptance level of kcv is stated as an accuracy, however rare a class is.
    default = headline if isinstance(tune, Search) else HEADLINE[problem.task]
    metrics = [_checked_metric(tune.metric or default, model, problem, f"{key}.metric")]
    update: dict[str, Any] = {"metric": metrics[0]}
    if isinstance(tune, Search):
        update["space"] = _resolve_space(tune, model, fixed, problem, f"{key}.space")
        # One class's recall is the same for many candidates, so a second metric breaks ties.
        if tune.tie_break or METRICS[metrics[0]].per_class:
            tie_break = tune.tie_break or HEADLINE[problem.task]
            update["tie_break"] = _checked_metric(tie_break, model, problem, f"{key}.tie_break")
            metrics.append(tie_break)
    update["of_class"] = _class_to_score(tune.of_class, metrics, problem, f"{key}.class")
    return tune.model_copy(update=update).resolved(key)


def _param_named(model: Model, problem: Problem, key: str, name: str) -> Param:
    params = model.params_for(problem.task)
    if name not in params:
        hint = suggestion(name, params)
        raise ConfigKeyError(key, "resolve.no_param", type=model.type, task=problem.task, hint=hint)
    return params[name]


def _accept(param: Param, key: str, value: Any) -> Any:
    with blaming(key):
        return param.accept(value)


def _checked_metric(name: str, model: Model, problem: Problem, key: str) -> str:
    usable = [metric.name for metric in metrics_for(problem.task, ordered=True)]
    if name not in usable:
        raise ConfigKeyError(key, "resolve.found", found=name, hint=suggestion(name, usable))
    if METRICS[name].needs == "order" and not problem.ordered:
        raise ConfigKeyError(key, "resolve.metric_needs_order", metric=name)
    if len(problem.classes) < (fewest := METRICS[name].fewest_classes):
        raise ConfigKeyError(key, "learning.too_few_classes", metric=name, count=fewest)
    if METRICS[name].needs == "probabilities" and not model.probabilities:
        raise ConfigKeyError(key, "resolve.no_probabilities", type=model.type)
    return name


def _class_to_score(name: str | None, metrics: list[str], problem: Problem, key: str) -> str | None:
    if not any(METRICS[metric].per_class for metric in metrics):
        if name is not None:
            raise ConfigKeyError(key, "resolve.class_needs_metric")
        return None
    if name is None and problem.ordered:
        return problem.classes[-1]
    for grade in sorted(problem.classes, key=lambda grade: grade != name):
        if name is not None and loose(grade) == loose(name):
            return grade
    raise ConfigKeyError(key, "resolve.name_a_class", hint=suggestion(name or "", problem.classes))


def _resolve_space(
    tune: Search, model: Model, fixed: Params, problem: Problem, key: str
) -> dict[str, Dimension]:
    if not tune.space and not model.space:
        raise ConfigKeyError(key, "learning.no_default_space", name=model.type)
    base = model.defaults(problem.task) | fixed
    space = tune.space or {
        name: values if isinstance(values, list) else SearchRange(**values)
        for name, values in model.space.items()
        if name in base and name not in fixed and model.has_effect(name, base)
    }
    if not any(name not in base or model.has_effect(name, base) for name in space):
        raise ConfigKeyError(key, "resolve.idle_space", type=model.type)
    params = {name: _param_named(model, problem, f"{key}.{name}", name) for name in space}
    return {name: _resolve_dimension(params[name], space[name], f"{key}.{name}") for name in space}


def _resolve_dimension(param: Param, values: Dimension, key: str) -> Dimension:
    if isinstance(values, list):
        return [_accept(param, key, value) for value in values]
    if param.kind not in (int, float):
        raise ConfigKeyError(key, "resolve.no_range", allowed=param.allowed())
    low, high = _accept(param, f"{key}.low", values.low), _accept(param, f"{key}.high", values.high)
    if param.kind is int and low % 1:
        raise ConfigKeyError(key, "resolve.whole_range")
    if low > high:
        raise ConfigKeyError(key, "resolve.reversed_range", low=low, high=high)
    if values.log and low <= 0:
        raise ConfigKeyError(key, "resolve.log_range")
    if values.step is not None and values.points is not None:
        raise ConfigKeyError(key, "resolve.step_or_points")
    if values.log and values.step is not None and values.step <= 1:
        raise ConfigKeyError(f"{key}.step", "resolve.log_step")
    if param.kind is int and not values.log and (values.step or 0) % 1:
        raise ConfigKeyError(f"{key}.step", "resolve.whole_step")
    return values.model_copy(update={"low": param.kind(low), "high": param.kind(high)})
