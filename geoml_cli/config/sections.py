"""Walks the schema, to learn which keys are valid where."""

from collections.abc import Iterator
from functools import cache
from typing import Any, get_args, get_origin

from geoml_cli.config.schema import Config
from geoml_cli.config.yaml_io import KeyPath
from geoml_cli.section import Section

ANY_NAME = "<name>"


def keys_of(section: type[Section]) -> list[str]:
    return [spec.alias or name for name, spec in section.model_fields.items()]


def method_of(section: type[Section]) -> str | None:
    spec = section.model_fields.get("method")
    return get_args(spec.annotation)[0] if spec else None


def all_sections(
    annotation: Any = Config, path: KeyPath = ()
) -> Iterator[tuple[KeyPath, type[Section]]]:
    """Every section with its place. Several share a place where `method` chooses among them."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield path, annotation
        for key, spec in zip(keys_of(annotation), annotation.model_fields.values(), strict=True):
            yield from all_sections(spec.annotation, (*path, key))
    elif get_origin(annotation) in (dict, list):
        yield from all_sections(get_args(annotation)[-1], (*path, ANY_NAME))
    else:
        for argument in get_args(annotation):
            yield from all_sections(argument, path)


@cache
def sections_at(path: KeyPath) -> list[type[Section]]:
    return [
        section
        for place, section in all_sections()
        if len(place) == len(path)
        and all(step in (ANY_NAME, key) for step, key in zip(place, path, strict=True))
    ]


def section_at(path: KeyPath, method: object) -> type[Section] | None:
    return next((found for found in sections_at(path) if method_of(found) == method), None)


def is_key(path: KeyPath, key: str) -> bool:
    return any(key in keys_of(section) for section in sections_at(path))
