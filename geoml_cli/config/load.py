"""From a file or a dict, with overrides and sweeps, to validated configs."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from geoml_cli import limits
from geoml_cli.config import yaml_io
from geoml_cli.config.data_schema import Reading
from geoml_cli.config.every_model import covers, is_for_every_model, named_keys
from geoml_cli.config.layers import Layers
from geoml_cli.config.schema import Config, keys_of, method_of, section_at, sections_at
from geoml_cli.config.yaml_io import KeyPath
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.messages import Message, option, templates
from geoml_cli.models.declaration import spell
from geoml_cli.text import suggestion


@dataclass(frozen=True)
class LoadedConfig:
    """A valid config, with the layers that say where each of its keys was set."""

    config: Config
    layers: Layers

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Add to a ConfigKeyError the file and line that set its key."""
        try:
            yield
        except ConfigKeyError as error:
            where = self.layers.where(tuple(error.key.split(".")))
            raise InputError("text.at", place=where, problem=error.message) from None

    def changed(self, changes: dict[str, Any], origin: str) -> "LoadedConfig":
        """Return a copy of this config with new values for some dotted keys."""
        layers = deepcopy(self.layers)
        for key, value in changes.items():
            layers.set(tuple(key.split(".")), value, origin)
        return validate(layers)


def load_config(path: Path, overrides: Sequence[str] = ()) -> LoadedConfig:
    """Read a YAML file and those that it extends, then apply each `KEY=VALUE`."""
    layers = Layers(path)
    layers.add_file(path)
    apply_overrides(layers, overrides)
    layers.values.setdefault("name", path.stem)
    return validate(layers)


def apply_overrides(layers: Layers, overrides: Sequence[str]) -> None:
    """Set each `KEY=VALUE`. A key that is set is no longer swept."""
    for text in overrides:
        key, value = parse_override(text)
        origin, dotted = f"{option('--set')} {text}", ".".join(key)
        if not (keys := named_keys(key, layers.values)):
            raise InputError("text.at", place=origin, problem=Message("config.no_model_has_key"))
        for each in keys:
            layers.set(*_whole_list(layers, each, value), origin)
        sweep = layers.values.get("sweep")
        for swept in list(sweep) if isinstance(sweep, dict) else []:
            if swept == dotted or covers(dotted, str(swept)):
                del layers.values["sweep"][swept]
            elif covers(str(swept), dotted):
                problem = Message("config.swept_for_all", swept=swept)
                raise InputError("text.at", place=origin, problem=problem)


def parse_override(text: str) -> tuple[KeyPath, Any]:
    key, equals, value = text.partition("=")
    parts = tuple(key.strip().split("."))
    if not equals or not all(parts) or parts == ("extends",):
        raise InputError("config.override_form", text=text)
    if value in (" ", ",", "|"):  # a delimiter or decimal mark, whose quotes the shell has taken
        return parts, value
    return parts, yaml_io.parse(value, f"{option('--set')} {key}", parts)[0]


def _whole_list(layers: Layers, key: KeyPath, value: Any) -> tuple[KeyPath, Any]:
    """Turn `data.more.0.sheet=2` into a new value for all of `data.more`, as lists do not merge."""
    if key[:2] != ("data", "more") or len(key) < 4:
        return key, value
    more = (layers.values.get("data") or {}).get("more") or []
    tables = Layers(layers.file, {str(at): deepcopy(table) for at, table in enumerate(more)})
    tables.set(key[2:], value, "")
    return key[:2], list(tables.values.values())


def name_tables_as_sites(data: Any) -> None:
    """Make each table a site, if one has a `group_name` and there is no `data.group`."""
    if not isinstance(data, dict) or data.get("group") or not isinstance(data.get("more"), list):
        return
    tables = [data, *(table for table in data["more"] if isinstance(table, dict))]
    if any(table.get("group_name") for table in tables):
        data["group"] = "table"
        for number, table in enumerate(tables, 1):
            table["group_name"] = table.get("group_name") or f"table {number}"


def validate(layers: Layers) -> LoadedConfig:
    """Validate the merged keys. An error names the file and line that set the key at fault."""
    values = deepcopy(layers.values)
    if isinstance(split := values.get("split"), dict) and "method" not in split:
        implied = {"path": "file", "column": "column", "test_size": "shuffle"}
        split["method"] = next((implied[key] for key in implied if key in split), "kfold")
    name_tables_as_sites(values.get("data"))
    try:
        return LoadedConfig(Config.model_validate(values), layers)
    except ValidationError as error:
        key, problem = explain(error, values)
        raise InputError(
            "config.at_key", place=layers.where(key), key=".".join(key), problem=problem
        ) from None


def with_reading_overrides(reading: Reading, overrides: Sequence[str]) -> Reading:
    """Return the reading keys of a further file, changed by each `data.KEY=VALUE`."""
    source = option("--set", python="reading")
    layers = Layers(Path(source), {"data": reading.model_dump(include=set(Reading.model_fields))})
    for text in overrides:
        key, value = parse_override(text)
        if len(key) < 2 or key[0] != "data" or key[1] not in Reading.model_fields:
            valid = (f"data.{name}" for name in Reading.model_fields if name != "path")
            hint = suggestion(".".join(key), valid)
            raise InputError("config.not_a_reading_key", text=text, hint=hint)
        layers.set(key, value, f"{source} {text}")
    try:
        return Reading.model_validate(layers.values["data"])
    except ValidationError as error:
        key, problem = explain(error, layers.values["data"])
        raise InputError("text.at", place=layers.where(("data", *key)), problem=problem) from None


def expand(given: LoadedConfig) -> list[tuple[dict[str, Any], LoadedConfig]]:
    """Return each run's swept values, and its config."""
    sweep = given.config.sweep
    if not sweep:
        return [({}, given)]
    with given.locating_errors():
        _check_sweep(given.config)
    variants: list[tuple[dict[str, Any], LoadedConfig]] = []
    seen = set()
    for values in product(*sweep.values()):
        name = f"{given.config.name[:190]}_{len(variants) + 1}"
        swept, variant = _variant(given, name, dict(zip(sweep, values, strict=True)))
        # Random search has no population, so one run stands for every value of that key.
        if len(swept) == len(sweep) or repr(swept) not in seen:
            seen.add(repr(swept))
            variants.append((swept, variant))
    with given.locating_errors():
        for key in sweep:
            if not any(key in swept for swept, _ in variants):
                raise ConfigKeyError(f"sweep.{key}", "config.no_model_has_key")
    # Rows that are identical under any of the feature sets stay together in all the runs.
    distinct = dict.fromkeys(tuple(variant.config.data.features) for _, variant in variants)
    sets = list(map(list, distinct))
    if len(sets) > 1:
        return [(swept, v.changed({"split.feature_sets": sets}, "sweep")) for swept, v in variants]
    return variants


def _variant(
    given: LoadedConfig, name: str, swept: dict[str, Any]
) -> tuple[dict[str, Any], LoadedConfig]:
    """Return one run of a sweep, and its swept values without those that no model takes."""
    settings = [f"{key} = {spell(value)}" for key, value in swept.items()]
    origin = Message("config.in_sweep", place=given.layers.where(("sweep",)), values=settings)
    layers = deepcopy(given.layers)
    layers.set(("sweep",), None, "sweep")
    layers.set(("name",), name, "sweep")
    for dotted in sorted(swept, key=_order_of_setting):
        keys = named_keys(tuple(dotted.split(".")), layers.values)
        for key in keys:
            layers.set(key, swept[dotted], origin)
        if not keys:
            del swept[dotted]
    return swept, validate(layers)


def _order_of_setting(dotted: str) -> int:
    """Order a sweep's keys, so that a model's type and tuner are known before `*` asks for them."""
    if not is_for_every_model(tuple(dotted.split("."))):
        return 0
    return {"type": 1, "tune": 2, "tune.method": 3}.get(dotted.removeprefix("models.*."), 4)


def _check_sweep(config: Config) -> None:
    sweep = config.sweep
    tuned = [
        f"models.{name}.params.{param}"
        for name, model in config.models.items()
        for param in getattr(model.tune, "space", {})
    ]
    for key in sweep:
        if key in tuned:
            raise ConfigKeyError(f"sweep.{key}", "config.sweep_tuned")
        if wide := next((other for other in sweep if covers(other, key)), None):
            raise ConfigKeyError(f"sweep.{key}", "config.swept_for_all", swept=wide)
        if not all(key.split(".")) or key.split(".")[0] in ("sweep", "extends"):
            raise ConfigKeyError(f"sweep.{key}", "config.sweep_key")
    if (count := math.prod(map(len, sweep.values()))) > limits.SWEEP_RUNS:
        raise ConfigKeyError(
            "sweep", "config.sweep_too_large", count=count, limit=limits.SWEEP_RUNS
        )


def explain(error: ValidationError, values: dict[str, Any]) -> tuple[KeyPath, Message]:
    """Return the key at fault in pydantic's error, and what is wrong in the config's own terms.

    A misspelt key comes first, as it causes the other errors.
    """
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key, holder = _typed_key(first["loc"], values)
    kind = first["type"]
    if kind == "extra_forbidden":
        return key, _unknown_key(key, holder)
    if kind == "missing":
        return (*key, str(first["loc"][-1])), Message("config.required")
    if kind.startswith("union_tag") and isinstance(first["input"], dict):
        methods = [str(method_of(section)) for section in sections_at(key)]
        found = first["input"].get("method")
        hint = suggestion(str(found or ""), methods)
        if found is None:
            return (*key, "method"), Message("config.method_required", hint=hint)
        return (*key, "method"), Message("config.unknown_method", found=spell(found), hint=hint)
    found = spell(first["input"])[:80]
    if kind in ("int_type", "float_type") and isinstance(first["input"], str):
        found = f'"{found}"'  # or a number within quotes would look like the number itself
    if kind in ("model_type", "model_attributes_type"):  # a section that is not a mapping
        return key, Message("config.invalid_dict_type", found=found)
    if kind == "literal_error":
        choices = first["ctx"]["expected"].replace("' or '", "', '")
        return key, Message("config.invalid_choice", found=found, choices=choices)
    if f"invalid_{kind}" in templates("config"):
        return key, Message(f"config.invalid_{kind}", found=found, **first.get("ctx", {}))
    return key, Message("config.other_problem", found=found, problem=first["msg"])


def _typed_key(location: tuple[int | str, ...], values: Any) -> tuple[KeyPath, Any]:
    """Return the part of pydantic's location that the user typed, and the mapping it ends in."""
    key: list[str] = []
    holder = tagged = None
    for step in location:
        # pydantic names a section's method before its keys, and `column` is both.
        if isinstance(values, dict) and values is not tagged and values.get("method") == step:
            tagged = values
            continue
        in_mapping = isinstance(values, dict) and step in values
        if in_mapping or (isinstance(values, list) and isinstance(step, int)):
            key.append(str(step))
            holder, values = values, values[step]
    return tuple(key), holder


def _unknown_key(key: KeyPath, holder: dict[str, Any]) -> Message:
    sections = sections_at(key[:-1])
    section = section_at(key[:-1], holder.get("method")) or sections[0]
    others = [method_of(other) for other in sections if key[-1] in keys_of(other)]
    if others:
        return Message("config.key_of_other_method", method=method_of(section), other=others[0])
    return Message("config.unknown_key", hint=suggestion(key[-1], keys_of(section)))
