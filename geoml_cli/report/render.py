"""Draws plots into files whose bytes depend on nothing but the plot and the fonts."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import matplotlib

from geoml_cli.parallel import CAN_FORK
from geoml_cli.parallel.worker_pool import map_parts
from geoml_cli.report import colours
from geoml_cli.report.fonts import Fonts, fonts_for
from geoml_cli.report.panel import Panel, Plot

PIXELS_PER_INCH = 96
STYLE = {
    "font.size": 8.5,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.titlesize": 9.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 9),
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "patch.linewidth": 0.6,
    "patch.facecolor": colours.BLUE,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "svg.hashsalt": "geoml",
}
# Without these, matplotlib records its version and the time.
OPTIONS: dict[str, dict[str, Any]] = {
    "svg": {"dpi": 150, "metadata": dict.fromkeys(("Creator", "Date", "Format", "Type"))},
    "png": {"dpi": 300, "metadata": {"Software": None}},
    "pdf": {"dpi": 300, "metadata": dict.fromkeys(("Creator", "Producer", "CreationDate"))},
}


class SavedFigure(NamedTuple):
    """A figure's SVG file, and its width and height on the page in pixels."""

    file: str
    data_url: str
    width: int
    height: int


def data_url(path: Path) -> str:
    """An SVG file as an image, which cannot clash with another figure's ids or styles."""
    svg = path.read_text("utf-8")
    svg = re.sub(r'<!--.*?-->|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :], flags=re.S)
    svg = re.sub(r"\s+", " ", svg).replace("> <", "><")
    return "data:image/svg+xml," + quote(svg, safe=' !"()*+,/:;<=>')


def render(
    plots: Sequence[tuple[Path, Plot]],
    names: str,
    synthetic: bool,
    formats: Collection[str],
    jobs: int = 1,
) -> list[SavedFigure]:
    """Writes each plot beside its path, in each format. `names` holds every name in the plots."""

    def draw(at: int) -> SavedFigure:
        return _write(*plots[at], fonts, synthetic, formats)

    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        fonts = fonts_for(names)
        # Journals ask for TrueType in PDF, but Chinese fonts often have outlines of another kind.
        lettering = {"font.family": fonts.families, "pdf.fonttype": 3 if fonts.families[1:] else 42}
        settings: Any = STYLE | lettering
        matplotlib.rcParams.update(settings)
        # Where work cannot be forked it goes to threads, which matplotlib does not support.
        return map_parts(draw, len(plots), jobs if CAN_FORK else 1)


def _write(
    path: Path, plot: Plot, fonts: Fonts, synthetic: bool, formats: Collection[str]
) -> SavedFigure:
    panel = Panel(plot, fonts)
    plot.draw(panel)
    box = panel.finish(synthetic)
    for kind in dict.fromkeys(["svg", *sorted(formats)]):
        # Given a path, matplotlib would end the lines of an SVG file as the platform does.
        with path.with_suffix(f".{kind}").open("wb") as file:
            panel.figure.savefig(file, format=kind, bbox_inches=box, **OPTIONS[kind])
    svg = path.with_suffix(".svg")
    return SavedFigure(svg.name, data_url(svg), *(round(n * PIXELS_PER_INCH) for n in box.size))
