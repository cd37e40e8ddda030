"""Finds the feature that holds a published criterion's index, by its usual names."""

import re

from geoml_cli.config.schema import Config, ModelConfig
from geoml_cli.tables.vocabulary import BRITTLENESS, STRESS_RATIO, WET, words_of

INDICES = {
    "russenes": STRESS_RATIO,
    "wang_stress": STRESS_RATIO,
    "wang_brittleness": BRITTLENESS,
    "wang_energy": WET,
    "kidybinski": WET,
}


def with_criterion_features(config: Config) -> Config:
    """Fills in a criterion's `feature` where exactly one bears a usual name of its index."""

    def completed(model: ModelConfig) -> ModelConfig:
        names = INDICES.get(str(model.params.get("name")))
        if model.type != "criterion" or not names or model.params.get("feature"):
            return model
        found = [name for name in config.data.features if re.fullmatch(names, words_of(name))]
        if len(found) != 1:
            return model
        return model.model_copy(update={"params": model.params | {"feature": found[0]}})

    models = {name: completed(model) for name, model in config.models.items()}
    return config.model_copy(update={"models": models})
