"""The keys under `report`."""

from typing import Literal

from pydantic import Field

from geoml_cli.section import Section

Format = Literal["svg", "png", "pdf"]


class Report(Section):
    """The figures and report.html."""

    formats: list[Format] = Field(default=["svg"])
    """Formats of the figures: `png` (300 dpi) and `pdf` can be added. SVG is always written."""
