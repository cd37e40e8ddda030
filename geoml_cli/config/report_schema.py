"""The keys under `report`."""

from typing import Annotated, Literal

from pydantic import Field

from geoml_cli.messages import Language
from geoml_cli.section import Section

Format = Literal["svg", "png", "pdf", "tiff"]
NARROWEST, WIDEST = 60, 500  # mm


class Report(Section):
    """The figures and report.html."""

    language: Language = "en"
    """The language of the report, figures, methods text and calculator: `en` or `zh`."""
    formats: list[Format] = Field(default=["svg"])
    """Formats of the figures: `png` (300 dpi), `tiff` (600 dpi) and `pdf` can be added. SVG is
    always written."""
    widths: list[Annotated[float, Field(ge=NARROWEST, le=WIDEST)]] = Field(
        default=[90.0, 140.0, 190.0], min_length=1
    )
    """The journal's column widths in mm. Each figure takes the narrowest that suits it."""
    font: str | None = None
    """An installed font for the figures, such as `Arial`. Default: DejaVu Sans."""
    editable_text: bool = False
    """Keeps text in SVG files as text, not outlines. It then needs the font wherever it is seen."""
    separate_panels: bool = False
    """Writes each panel as a figure of its own, without a letter."""
