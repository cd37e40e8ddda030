"""report.html: one file that needs no network and runs no script."""

import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2

from geoml_cli.report.methods import methods
from geoml_cli.report.render import Drawn
from geoml_cli.report.source import Source
from geoml_cli.runs import tables
from geoml_cli.text import printable

PIXELS_PER_INCH = 96


class Picture(NamedTuple):
    stem: str
    title: str
    drawn: Drawn

    @property
    def address(self) -> str:
        """As an image, a figure cannot clash with another's ids or styles."""
        svg = self.drawn.svg.decode()
        svg = re.sub(r'<!--.*?-->|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :], flags=re.S)
        svg = re.sub(r"\s+", " ", svg).replace("> <", "><")
        return "data:image/svg+xml," + quote(svg, safe=' !"()*+,/:;<=>')

    @property
    def pixels(self) -> list[int]:
        return [round(inches * PIXELS_PER_INCH) for inches in self.drawn.size]


class Shown(NamedTuple):
    """A gallery whose figures have been drawn."""

    title: str
    caption: str
    pictures: Sequence[Picture]


def page(source: Source, grids: dict[str, tables.Grid], parts: dict[str, list[Shown]]) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(grids=grids, parts=parts, methods=methods(source), **_words(source))


def _words(source: Source) -> dict[str, Any]:
    metrics, data = source.metrics, source.data
    return {
        "name": metrics["name"],
        "target": source.label(data["target"]),
        "synthetic": tables.SYNTHETIC if metrics["synthetic"] else "",
        "protocol": tables.protocol(metrics),
        "conclusion": tables.conclusion(metrics),
        "safety": tables.safety(metrics, data["ordered"]),
        "default_model": metrics["default_model"] if len(source.models) > 1 else "",
        "gates": [(gate["passed"], tables.gate_line(gate)) for gate in metrics["gates"]],
        "warnings": tables.warnings(source.run),
        "remarks": [found["message"] for found in data["findings"] if not found["serious"]],
        "reading": data["reading"],
        "choices": tables.choices(metrics),
        "first_repeat": source.first_repeat,
        "regression": not source.classes,
        "undefined": _undefined(source),
    }


def _undefined(source: Source) -> dict[str, dict[str, None]]:
    """Each reason for an n/a, with the scores that it explains."""
    keys: dict[str, dict[str, None]] = {}
    for model in source.models.values():
        for key, reason in model["undefined"].items():
            keys.setdefault(reason, {})[key] = None
    return keys
