"""A `sweep` becomes one config per combination of its values."""

import math
from itertools import product
from typing import Any

from geoml_cli import limits
from geoml_cli.config.load import LoadedConfig
from geoml_cli.config.schema import Config
from geoml_cli.errors import ConfigKeyError
from geoml_cli.messages import Message
from geoml_cli.models.declaration import spell


def expand(given: LoadedConfig) -> list[tuple[dict[str, Any], LoadedConfig]]:
    """Each run's swept values, and its config."""
    sweep = given.config.sweep
    if not sweep:
        return [({}, given)]
    with given.locating_errors():
        _check(given.config)
    variants = []
    for number, values in enumerate(product(*sweep.values()), 1):
        swept = dict(zip(sweep, values, strict=True))
        variant = given.changed(
            {"sweep": None, "name": f"{given.config.name[:190]}_{number}"}, "sweep"
        )
        settings = [f"{key} = {spell(value)}" for key, value in swept.items()]
        origin = Message("config.in_sweep", place=given.layers.where(("sweep",)), values=settings)
        variants.append((swept, variant.changed(swept, origin)))
    # Rows that are identical under any of the feature sets stay together in all the runs.
    sets = [
        list(names) for names in dict.fromkeys(tuple(v.config.data.features) for _, v in variants)
    ]
    if len(sets) > 1:
        return [(swept, v.changed({"split.feature_sets": sets}, "sweep")) for swept, v in variants]
    return variants


def _check(config: Config) -> None:
    sweep = config.sweep
    tuned = [
        f"models.{name}.params.{param}"
        for name, model in config.models.items()
        for param in getattr(model.tune, "space", {})
    ]
    for key in sweep:
        if key in tuned:
            raise ConfigKeyError(f"sweep.{key}", "config.sweep_tuned")
        if not all(key.split(".")) or key.split(".")[0] in ("sweep", "extends"):
            raise ConfigKeyError(f"sweep.{key}", "config.sweep_key")
    if (count := math.prod(map(len, sweep.values()))) > limits.SWEEP_RUNS:
        raise ConfigKeyError(
            "sweep", "config.sweep_too_large", count=count, limit=limits.SWEEP_RUNS
        )
