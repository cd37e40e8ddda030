"""The settings of one model, which come from its own keys, its base or members, and the run."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

from geoml_cli.config.preprocess_schema import PreprocessConfig
from geoml_cli.config.schema import Config, Decision, ModelConfig
from geoml_cli.errors import ConfigKeyError, blaming
from geoml_cli.models import find_model, model_names
from geoml_cli.models.declaration import Model
from geoml_cli.models.external import PYTHON
from geoml_cli.text import suggestion

# Each level of stacks fits the one below it six times.
MOST_LEVELS = 3


def declaration_of(config: Config, name: str) -> Model:
    """Return what the model's type declares: its estimator, parameters and capabilities."""
    given, key = config.models[name], f"models.{name}.type"
    if model := given.declaration or find_model(given.type):
        return _named_estimator(model, given, name)
    if given.type == PYTHON:
        raise ConfigKeyError(key, "resolve.python_only", model=name)
    hint = suggestion(given.type, model_names())
    raise ConfigKeyError(key, "resolve.found", found=given.type, hint=hint)


def _named_estimator(model: Model, given: ModelConfig, name: str) -> Model:
    key = f"models.{name}.estimator"
    # The type decides, since a stored run's `model` is already the estimator that was named.
    kind = find_model(given.type)
    if given.estimator is not None and not (kind and kind.by_name):
        raise ConfigKeyError(key, "learning.takes_no_estimator")
    if model.by_name is None:
        return model
    with blaming(key):
        return model.by_name(name, given.estimator, given.params, getattr(given.tune, "space", {}))


def fitting_order(config: Config) -> list[str]:
    """Return the models' names, each after its base or members."""

    def key(name: str) -> str:
        return f"models.{name}.{'base' if config.models[name].base else 'members'}"

    for name, model in config.models.items():
        if unknown := [needed for needed in model.needs if needed not in config.models]:
            hint = suggestion(unknown[0], (other for other in config.models if other != name))
            raise ConfigKeyError(key(name), "resolve.no_model", name=unknown[0], hint=hint)
    needs = {name: model.needs for name, model in config.models.items()}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        raise ConfigKeyError(key(error.args[1][0]), "resolve.own_base") from None
    levels: dict[str, int] = {}
    for name in order:
        levels[name] = max((levels[needed] + 1 for needed in needs[name]), default=0)
        if levels[name] > MOST_LEVELS:
            raise ConfigKeyError(key(name), "resolve.too_deep", most=MOST_LEVELS)
    return order


def features_of(config: Config, name: str) -> list[str]:
    """Return the features that a model may use, in the table's order."""
    model = config.models[name]
    inherited = [feature for needed in model.needs for feature in features_of(config, needed)]
    own = model.features or inherited or config.data.features
    return [feature for feature in config.data.features if feature in own]


def stated_steps(config: Config, name: str) -> PreprocessConfig:
    """Return the preprocessing that the config states for a model, whether or not it applies."""
    model = config.models[name]
    inherited = preprocess_of(config, model.base) if model.base else config.preprocess
    steps = inherited.model_copy(update=_stated(model.preprocess))
    return steps.model_copy(update={"select": None}) if model.features else steps


def preprocess_of(config: Config, name: str) -> PreprocessConfig:
    """Return the preprocessing that one model gets."""
    steps = stated_steps(config, name)
    if config.models[name].members:
        return PreprocessConfig(impute=steps.impute, scale="none", target="none")
    return steps_for(declaration_of(config, name), steps)


def steps_for(model: Model, steps: PreprocessConfig) -> PreprocessConfig:
    """Return the steps, without those that this kind of model must not have."""
    if model.reference:
        return PreprocessConfig(impute=steps.impute, scale="none", target="none")
    if model.scaling == "none":
        return steps.model_copy(
            update={"scale": "none", "target": "none", "clip": None, "pca": None}
        )
    if model.scaling == "internal":
        return steps.model_copy(update={"scale": "magnitude", "pca": None})
    return steps


def on_scaled_target(config: Config, name: str) -> list[str]:
    """List a model's parameters whose values apply to the scaled target, not to its own unit."""
    if config.data.task != "regression" or preprocess_of(config, name).target == "none":
        return []
    return list(declaration_of(config, name).on_target_scale)


def features_with_gaps_allowed(config: Config) -> list[str]:
    """Return the features whose gaps every model that uses them can fill or accept."""
    strict = [name for name in fitting_order(config) if not _allows_gaps(config, name)]
    needed = {feature for name in strict for feature in features_of(config, name)}
    swept = [name for names in config.split.feature_sets for name in names]
    return [name for name in (*config.data.features, *swept) if name not in needed]


def _allows_gaps(config: Config, name: str) -> bool:
    if config.models[name].members:
        return True  # each member answers for itself
    steps = preprocess_of(config, name)
    takes_gaps = declaration_of(config, name).takes_gaps and not steps.needs_every_value
    return bool(steps.impute) or takes_gaps


def monotone_of(config: Config, name: str) -> dict[str, int]:
    """Return the directions that a model honours, as 1 or -1. A stack must have no free member."""
    members = config.models[name].members
    if members:
        honours = all(monotone_of(config, one) == directions_of(config, one) for one in members)
    else:
        honours = declaration_of(config, name).monotone
    return directions_of(config, name) if honours else {}


def directions_of(config: Config, name: str) -> dict[str, int]:
    """Return `data.monotone` for the features that a model may use, as 1 or -1."""
    used, stated = features_of(config, name), config.data.monotone
    return {key: 1 if stated[key] == "increasing" else -1 for key in used if key in stated}


def decision_of(config: Config, name: str) -> Decision:
    """Return the calibration and decision rule in force for one model."""
    if not declaration_of(config, name).learns:
        return Decision()
    return config.decision.model_copy(update=_stated(config.models[name].decision))


def calibrates(decision: Decision, model: Model) -> bool:
    """Return whether a model's scores are calibrated.

    Expected costs need true probabilities, and `min_recall` must know which row is likelier.
    """
    ranks_hazards = decision.min_recall is not None and not model.probabilities
    return decision.calibrate or decision.costs is not None or ranks_hazards


def where_set(config: Config, name: str, section: str, key: str) -> str:
    """Return where a `preprocess` or `decision` key was set: on the model, or for the run."""
    own = key in getattr(config.models[name], section).model_fields_set
    return f"models.{name}.{section}.{key}" if own else f"{section}.{key}"


def saved_form(config: Config) -> dict[str, Any]:
    """Return the values for config.yaml.

    Models keep only their own overrides, so that an edit of the run's keys still reaches them.
    """
    values = config.model_dump(mode="json", by_alias=True)
    for name, model in config.models.items():
        for section in ("preprocess", "decision"):
            stated, saved = getattr(model, section).model_fields_set, values["models"][name]
            saved[section] = {key: value for key, value in saved[section].items() if key in stated}
    return values


def _stated(section: PreprocessConfig | Decision) -> dict[str, Any]:
    return {key: getattr(section, key) for key in section.model_fields_set}
