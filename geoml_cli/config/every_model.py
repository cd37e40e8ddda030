"""Keys such as `models.*.tune.population`, which stand for that key of every model that has it."""

from fnmatch import fnmatchcase
from typing import Any

from geoml_cli.config.schema import keys_of, section_at
from geoml_cli.config.yaml_io import KeyPath
from geoml_cli.models import find_model


def is_for_every_model(key: KeyPath) -> bool:
    return key[:2] == ("models", "*") and len(key) > 2


def covers(wide: str, key: str) -> bool:
    """Return whether a dotted key such as `models.*.tune` stands for `models.svm.tune`."""
    return wide != key and is_for_every_model(tuple(wide.split("."))) and fnmatchcase(key, wide)


def named_keys(key: KeyPath, values: dict[str, Any]) -> list[KeyPath]:
    """Return the keys that a key stands for: itself, or with `*` one for each model that has it.

    `values` is the config so far.
    """
    if not is_for_every_model(key):
        return [key]
    models = values.get("models")
    return [
        ("models", name, *key[2:])
        for name, model in (models.items() if isinstance(models, dict) else ())
        if isinstance(model, dict) and _has_key(model, key[2:])
    ]


def _has_key(model: dict[str, Any], key: KeyPath) -> bool:
    """Return whether a model states a key, or could state it with some effect."""
    if _states(model, key):
        return True
    declared = find_model(str(model.get("type")))
    params = declared.params if declared else {}
    match key:
        case ("tune",):
            return bool(declared and declared.space)
        case ("tune", "space", param, *_):
            return param in params and _tuner_takes(model, "space")
        case ("tune", name, *_):
            return _tuner_takes(model, name)
        case ("params", param, *_):
            return param in params and not _states(model, ("tune", "space", param))
        case ("preprocess" | "decision" | "features", *_):
            # A stack leaves these to its members, and a baseline reads no feature.
            is_baseline = bool(declared and declared.family == "baseline")
            return not (is_baseline or model.get("members"))
    return False


def _states(values: Any, key: KeyPath) -> bool:
    for part in key:
        if not isinstance(values, dict) or part not in values:
            return False
        values = values[part]
    return True


def _tuner_takes(model: dict[str, Any], name: str) -> bool:
    if not _states(model, ("tune", "method")):
        return False
    section = section_at(("models", "*", "tune"), model["tune"]["method"])
    # An unknown method is left for validation to report.
    return section is None or name in keys_of(section)
