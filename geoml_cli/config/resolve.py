"""Checks models against their declarations and the table, and fills in every default."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Any

from geoml_cli.config.resolve_tune import accept, param_named, resolve_tune
from geoml_cli.config.schema import Config, Decision, ModelConfig, Preprocess
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.models import declared
from geoml_cli.models.declaration import CLASSIFICATION, Columns, Model
from geoml_cli.text import loose, suggestion

# A model's name becomes a folder, and part of a dotted key.
MODEL_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)\w([\w +()-]{0,58}[\w+)])?", re.I)


def resolve(config: Config, columns: Columns) -> Config:
    """The config as it is run and saved."""
    _check_names(config)
    config = config.model_copy(
        update={"data": config.data.model_copy(update={"task": columns.task})}
    )
    for name in fitting_order(config):
        _check_base(config, name)
        _check_preprocess(config, name, columns)
        _check_decision(config, name, columns)
    models = {name: _resolve_model(config, name, columns) for name in config.models}
    return config.model_copy(update={"models": models})


def declaration_of(config: Config, name: str) -> Model:
    kind = config.models[name].type
    if kind not in declared():
        raise ConfigKeyError(f"models.{name}.type", f"found {kind}. {suggestion(kind, declared())}")
    return declared()[kind]


def fitting_order(config: Config) -> list[str]:
    """Model names, each after its base."""
    for name, model in config.models.items():
        if model.base is not None and model.base not in config.models:
            hint = suggestion(model.base, (other for other in config.models if other != name))
            raise ConfigKeyError(f"models.{name}.base", f"no model is named {model.base}. {hint}")
    bases = {name: [model.base] if model.base else [] for name, model in config.models.items()}
    try:
        return list(TopologicalSorter(bases).static_order())
    except CycleError as error:
        name = error.args[1][0]
        raise ConfigKeyError(f"models.{name}.base", "a model cannot be its own base.") from None


def preprocess_of(config: Config, name: str) -> Preprocess:
    """The steps in force for one model."""
    model = config.models[name]
    inherited = preprocess_of(config, model.base) if model.base else config.preprocess
    steps = inherited.model_copy(update=_stated(model.preprocess))
    if declaration_of(config, name).reference:
        return Preprocess(impute=steps.impute, scale="none", target="none")
    if declaration_of(config, name).scales_itself:
        return steps.model_copy(update={"scale": "magnitude"})
    return steps


def decision_of(config: Config, name: str) -> Decision:
    if not declaration_of(config, name).learns:
        return Decision()
    return config.decision.model_copy(update=_stated(config.models[name].decision))


def calibrates(decision: Decision, model: Model) -> bool:
    """Expected costs need true probabilities, and `min_recall` must know which row is likelier."""
    ranks_hazards = decision.min_recall is not None and not model.probabilities
    return decision.calibrate or decision.costs is not None or ranks_hazards


def where_set(config: Config, name: str, section: str, key: str) -> str:
    """Where a model's `preprocess` or `decision` key was set: on the model, or for the run."""
    own = key in getattr(config.models[name], section).model_fields_set
    return f"models.{name}.{section}.{key}" if own else f"{section}.{key}"


def saved_form(config: Config) -> dict[str, Any]:
    """Values for config.yaml. Models keep only their own overrides, so edits still reach them."""
    values = config.model_dump(mode="json", by_alias=True)
    for name, model in config.models.items():
        for section in ("preprocess", "decision"):
            stated = _stated(getattr(model, section))
            values["models"][name][section] = {
                key: value
                for key, value in values["models"][name][section].items()
                if key in stated
            }
    return values


def _stated(section: Preprocess | Decision) -> dict[str, Any]:
    return {key: getattr(section, key) for key in section.model_fields_set}


def _check_names(config: Config) -> None:
    seen: dict[str, str] = {}
    for name in config.models:
        if not MODEL_NAME.fullmatch(name):
            raise ConfigKeyError(
                f"models.{name}",
                "not usable as a folder's name. Use up to 60 letters, digits, spaces or _+-().",
            )
        if (twin := seen.setdefault(loose(name), name)) != name:
            raise ConfigKeyError(f"models.{name}", f"too like the name {twin}; rename one.")


def _check_base(config: Config, name: str) -> None:
    base, key = config.models[name].base, f"models.{name}.base"
    if base is None:
        return
    if not declaration_of(config, name).takes_base:
        raise ConfigKeyError(key, f"{config.models[name].type} takes no base; remove this key.")
    if not declaration_of(config, base).weighted:
        usable = ", ".join(model.type for model in declared().values() if model.weighted)
        raise ConfigKeyError(key, f"{base} cannot weigh rows, so cannot be boosted. Use: {usable}.")


def _check_preprocess(config: Config, name: str, columns: Columns) -> None:
    steps, count = preprocess_of(config, name), len(config.data.features)
    if steps.oversample != "none" and columns.task != CLASSIFICATION:
        key = where_set(config, name, "preprocess", "oversample")
        raise ConfigKeyError(key, "oversampling needs classes; in regression, set it to none.")
    if steps.target == "log" and not columns.positive_target:
        key = where_set(config, name, "preprocess", "target")
        raise ConfigKeyError(key, "log needs a measured target that is above 0 in every row.")
    if steps.select and steps.select.keep != "cv" and steps.select.keep > count:
        key = where_set(config, name, "preprocess", "select")
        raise ConfigKeyError(
            f"{key}.keep", f"found {steps.select.keep}, but there are {count} features."
        )


def _check_decision(config: Config, name: str, columns: Columns) -> None:
    decision, k = decision_of(config, name), len(columns.classes)

    def refuse(key: str, problem: str) -> ConfigKeyError:
        return ConfigKeyError(where_set(config, name, "decision", key), problem)

    for key in decision.model_dump(exclude_defaults=True):
        if columns.task != CLASSIFICATION:
            raise refuse(key, "this needs classes; remove it in regression.")
        if key != "calibrate" and not columns.ordered:
            raise refuse(key, "this needs ordered grades; list data.classes, mildest first.")
    if decision.costs is not None and [len(row) for row in decision.costs] != [k] * k:
        raise refuse(
            "costs", f"expected {k} rows (actual) of {k} costs (predicted), as in data.classes."
        )
    if decision.costs is not None and decision.min_recall is not None:
        raise refuse("min_recall", "give either costs or min_recall, not both.")


def _resolve_model(config: Config, name: str, columns: Columns) -> ModelConfig:
    given, model, key = config.models[name], declaration_of(config, name), f"models.{name}"
    if columns.task not in model.tasks:
        raise ConfigKeyError(f"{key}.type", f"{model.type} cannot do {columns.task}.")
    fixed = {
        param: accept(
            param_named(model, columns, f"{key}.params", param), f"{key}.params.{param}", value
        )
        for param, value in given.params.items()
    }
    params = model.defaults(columns.task) | fixed
    tune = given.tune and resolve_tune(given.tune, model, fixed, columns, f"{key}.tune")
    space = getattr(tune, "space", {})
    choices = {param: values for param, values in space.items() if isinstance(values, list)}
    params |= {param: values[0] for param, values in choices.items()}
    changes = [{param: value} for param, values in choices.items() for value in values]
    for change in [{}, *changes] if model.check else []:
        try:
            model.check(params | change, columns)  # type: ignore[misc]
        except (ValueError, InputError) as error:
            raise ConfigKeyError(f"{key}.params", f"{str(error).rstrip('.')}.") from None
    untuned = {param: value for param, value in params.items() if param not in space}
    curves = _resolve_curves(given, model, columns, f"{key}.curves")
    return given.model_copy(update={"params": untuned, "tune": tune, "curves": curves})


def _resolve_curves(
    given: ModelConfig, model: Model, columns: Columns, key: str
) -> dict[str, list[Any]]:
    if given.curves and model.prefix is None:
        raise ConfigKeyError(
            key, f"{model.type} has no rounds, trees or neighbours to draw against."
        )
    if not all(given.curves.values()):
        raise ConfigKeyError(key, "each parameter needs at least one value.")
    return {
        name: [accept(param_named(model, columns, key, name), f"{key}.{name}", v) for v in values]
        for name, values in given.curves.items()
    }
