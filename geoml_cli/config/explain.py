"""Words pydantic's first complaint in the config's own terms."""

import re
from typing import Any

from pydantic import ValidationError

from geoml_cli.config.sections import keys_of, method_of, section_at, sections_at
from geoml_cli.config.yaml_io import KeyPath
from geoml_cli.models.declaration import spell
from geoml_cli.text import suggestion

_TERMS = {
    r"^Input should be": "expected",
    r"a valid dictionary.*": "a mapping of keys to values",
    r"a valid list": "a list, such as [a, b]",
    r"a valid string": "text",
    r"a valid integer": "a whole number",
    r"a valid boolean": "true or false",
    r"a valid ": "a ",
    r"^(List|Dictionary) should have (.*) after validation.*": r"expected \2",
}


def explain(error: ValidationError, values: dict[str, Any]) -> tuple[KeyPath, str]:
    """The key at fault and what is wrong. A misspelt key comes first, as it causes the rest."""
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key, holder = _follow(first["loc"], values)
    kind = first["type"]
    if kind == "extra_forbidden":
        return key, _unknown_key(key, holder)
    if kind == "missing":
        return (*key, str(first["loc"][-1])), "this key is required; add it."
    if kind.startswith("union_tag") and isinstance(first["input"], dict):
        methods = [str(method_of(section)) for section in sections_at(key)]
        found = first["input"].get("method")
        problem = "this key is required." if found is None else f"found {spell(found)}."
        return (*key, "method"), f"{problem} {suggestion(str(found or ''), methods)}"
    expected = first["msg"]
    for pattern, words in _TERMS.items():
        expected = re.sub(pattern, words, expected)
    return key, f"found {spell(first['input'])[:80]}; {expected}."


def _follow(location: tuple[int | str, ...], values: Any) -> tuple[KeyPath, Any]:
    """The part of pydantic's location that the user typed, and the mapping that holds its end."""
    key: list[str] = []
    holder = None
    for step in location:
        in_mapping = isinstance(values, dict) and step in values
        if in_mapping or (isinstance(values, list) and isinstance(step, int)):
            key.append(str(step))
            holder, values = values, values[step]
    return tuple(key), holder


def _unknown_key(key: KeyPath, holder: dict[str, Any]) -> str:
    sections = sections_at(key[:-1])
    section = section_at(key[:-1], holder.get("method")) or sections[0]
    others = [method_of(other) for other in sections if key[-1] in keys_of(other)]
    if others:
        return f"not a key of method {method_of(section)}. Remove it, or use method {others[0]}."
    return f"unknown key. {suggestion(key[-1], keys_of(section))}"
