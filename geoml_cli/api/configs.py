"""Turns a config file or dict, with a DataFrame, estimators and overrides, into checked plans."""

import os
from collections.abc import KeysView, Mapping, ValuesView
from dataclasses import replace
from decimal import Decimal
from enum import Enum
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geoml_cli.api.arguments import ConfigLike, Overrides, as_list, check_type
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.messages import Message
from geoml_cli.runs.folder import RunFolder

if TYPE_CHECKING:
    from geoml_cli.config.load import LoadedConfig
    from geoml_cli.experiment.plan import ExaminedTable, Plan

# What errors name in place of a file, for a config that was given as a dict.
ORIGIN = "config"
# Limits far beyond any real config, which stop a dict that holds itself or an endless range.
DEEPEST, LONGEST = 20, 100_000


def plans_of(
    config: ConfigLike, table: Any, models: Mapping[str, Any] | None, overrides: Overrides | None
) -> list[tuple[dict[str, Any], "Plan"]]:
    """Return the swept values and the plan of each run that a config asks for."""
    from geoml_cli.config.load import expand

    given = load(config, table, models, overrides)
    plans = []
    tables: dict[str, ExaminedTable] = {}
    for swept, variant in expand(given):
        plan = plan_of(variant, table, models, tables)
        if swept:
            plan = replace(plan, sweep={"name": given.config.name, "values": swept})
        plans.append((swept, plan))
    return plans


def load(
    config: ConfigLike, table: Any, models: Mapping[str, Any] | None, overrides: Overrides | None
) -> "LoadedConfig":
    """Read a config, put the `table`, `models` and `overrides` into it, and validate it."""
    import pandas as pd

    from geoml_cli.config.layers import Layers
    from geoml_cli.config.load import apply_overrides, validate
    from geoml_cli.models.external import PYTHON
    from geoml_cli.tables.files import FRAME_READING

    check_type(config, "config", str, os.PathLike, Mapping)
    if isinstance(config, Mapping):
        layers = Layers(Path(ORIGIN))
        layers.add_values(plain(config), {}, layers.file)
    else:
        layers = Layers(Path(config))
        layers.add_file(layers.file)
    if isinstance(table, pd.DataFrame):
        for key, value in {**FRAME_READING, "path": None, "dataset": None}.items():
            layers.set(("data", key), plain(value), ORIGIN)
    elif table is not None:
        check_type(table, "table", pd.DataFrame, str, os.PathLike)
        layers.set(("data", "path"), plain(table), ORIGIN)
    for name, (_, keys) in model_entries(models).items():
        layers.set(("models", name), plain(keys, ("models", name)) | {"type": PYTHON}, ORIGIN)
    apply_overrides(layers, override_texts(overrides))
    layers.values.setdefault("name", "study" if isinstance(config, Mapping) else layers.file.stem)
    return validate(layers)


def stored_config(run: "RunFolder") -> "LoadedConfig":
    """Load a run's config.yaml, which reads the tables in the run's own folder."""
    from geoml_cli.config.load import load_config

    run.check_inputs()
    return run.rerun_config(load_config(run.path("config.yaml")))


def plan_of(
    given: "LoadedConfig",
    table: Any,
    models: Mapping[str, Any] | None,
    tables: "dict[str, ExaminedTable] | None" = None,
) -> "Plan":
    """Check a config against its table, with the user's estimators as the models of their names."""
    from geoml_cli.experiment.plan import make_plan
    from geoml_cli.models.external import PYTHON, declare_estimator

    for name, (estimator, _) in model_entries(models).items():
        model = given.config.models.get(name)
        if model and model.type == PYTHON:
            varied = model.params | getattr(model.tune, "space", {})
            model.declare(declare_estimator(name, estimator, varied))
    return make_plan(given, None if isinstance(table, str | os.PathLike) else table, tables)


def model_entries(models: Mapping[str, Any] | None) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Split each entry of the argument `models` into its estimator and its other keys."""
    if models is None:
        return {}
    check_type(models, "models", Mapping)
    entries = {}
    for name, given in models.items():
        keys = dict(given) if isinstance(given, Mapping) else {"estimator": given}
        entries[str(name)] = keys.pop("estimator", None), keys
    return entries


def override_texts(overrides: Overrides | None) -> list[str]:
    """Return overrides in the form KEY=VALUE, in which the command line gives them."""
    if isinstance(overrides, Mapping):
        from geoml_cli.config.yaml_io import inline

        return [f"{key}={inline(value)}" for key, value in plain(overrides).items()]
    texts = as_list(overrides)
    for text in texts:
        check_type(text, "--set", str)
    return texts


def plain(value: Any, key: tuple[str, ...] = ()) -> Any:
    """Return a Python value as YAML would give it. Refuse, by its key, what YAML cannot hold."""
    if len(key) > DEEPEST:
        raise ConfigKeyError(".".join(key[:3]), "api.too_large")
    if isinstance(value, Enum):
        return plain(value.value, key)
    if hasattr(value, "tolist") and not isinstance(value, type):
        # NumPy's scalars and arrays, and pandas' Series and Index.
        value = value.tolist()
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Mapping):
        names = [str(plain(name, key)) for name in value]
        items = zip(names, value.values(), strict=True)
        return {name: plain(item, (*key, name)) for name, item in items}
    if isinstance(value, list | tuple | range | KeysView | ValuesView):
        values = list(islice(value, LONGEST + 1))
        if len(values) > LONGEST:
            raise ConfigKeyError(".".join(key), "api.too_large")
        return [plain(item, (*key, str(at))) for at, item in enumerate(values)]
    raise _not_plain(value, ".".join(key) or ORIGIN)


def _not_plain(value: Any, key: str) -> InputError:
    """Return the error for an object in a config, with the way to say what it may have meant."""
    if hasattr(value, "get_n_splits"):
        hint = Message("api.use_split_keys")
    elif hasattr(value, "columns"):
        hint = Message("api.use_table")
    elif hasattr(value, "fit") or ".params." in key:
        hint = Message("api.use_models")
    else:
        hint = Message("api.use_plain_values")
    return ConfigKeyError(key, "api.not_plain", found=type(value).__name__, hint=hint)
