"""Lays out panels as lettered figures of a journal's width, and writes reproducible files."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from string import ascii_lowercase
from typing import IO, Any, NamedTuple
from urllib.parse import quote

import matplotlib
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from PIL import Image

from geoml_cli.config.output_schema import Report
from geoml_cli.messages import templates, translated
from geoml_cli.parallel import CAN_FORK
from geoml_cli.parallel.worker_pool import map_parts
from geoml_cli.report import colours
from geoml_cli.report.fonts import Fonts, fonts_for
from geoml_cli.report.panel import RENDERER, Panel, Plot

MM_PER_INCH = 25.4
# In inches: around the figure, between columns, between rows, and a page without its caption.
BORDER, GAP, ROW_GAP, PAGE_HEIGHT = 0.04, 0.1, 0.18, 9.2
# The room that labels usually take: beside a panel, beside a list of names, and above and below.
USUAL_MARGIN, LIST_MARGIN, USUAL_HEADROOM = 0.7, 1.8, 0.75
# Axes may shrink to TIGHT times their plot's own width to save a row, and to COMFORTABLE times it
# to fit a narrower column. They grow to at most STRETCHED times it.
TIGHT, COMFORTABLE, STRETCHED = 0.5, 0.78, 1.35
MOST_COLUMNS, MOST_ROWS = 4, 6

# On screen, figures are shown a quarter larger than in print.
PIXELS_PER_INCH = 120
TIFF_DPI = 600
# Characters that cannot stand in an address within apostrophes.
UNSAFE = re.compile(r'[^\w !"()*+,./:;<=>~-]+', re.ASCII)
STYLE = {
    "font.size": 8,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 9),
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "patch.linewidth": 0.6,
    "hatch.linewidth": 0.45,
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


def pages(plots: Sequence[Plot], widths: Sequence[float]) -> list[Sequence[Plot]]:
    """Split plots into figures that each fit on a page. `widths` are in mm."""
    if not plots:
        return []
    margin = LIST_MARGIN if any(plot.is_list for plot in plots) else USUAL_MARGIN
    columns, width = _grid(plots, margin, widths)
    axes_width = _cell_width(width, columns) - margin
    height = max(plot.height_at(axes_width) for plot in plots) + USUAL_HEADROOM
    most_rows, rows = min(max(1, int(PAGE_HEIGHT / height)), MOST_ROWS), ceil(len(plots) / columns)
    # The pages share the rows evenly, so that the last is not left with one.
    count = columns * ceil(rows / ceil(rows / most_rows))
    return [plots[start : start + count] for start in range(0, len(plots), count)]


def _cell_width(width: float, columns: int) -> float:
    """Return the inches that each panel has for its axes and labels."""
    return (width - 2 * BORDER + GAP) / columns - GAP


def _grid(plots: Sequence[Plot], margin: float, widths: Sequence[float]) -> tuple[int, float]:
    """Choose the number of columns and the width in inches that give the fewest, fullest rows."""
    inches = sorted(width / MM_PER_INCH for width in widths)

    def fits(width: float, columns: int, share: float) -> bool:
        needed = max(max(plot.least_width, share * plot.size[0]) for plot in plots)
        return needed + margin <= _cell_width(width, columns)

    most = max((n for n in range(1, MOST_COLUMNS + 1) if fits(inches[-1], n, TIGHT)), default=1)
    rows = ceil(len(plots) / most)
    columns = ceil(len(plots) / rows)
    if plots[0].paired and most > 1:
        columns = 4 if most == 4 and len(plots) > 4 else 2
    return columns, next((w for w in inches if fits(w, columns, COMFORTABLE)), inches[-1])


def compose(
    plots: Sequence[Plot], fonts: Fonts, widths: Sequence[float], synthetic: bool
) -> tuple[Figure, Bbox]:
    """Draw plots on one figure, and return it with the box in inches that holds all of it.

    The axes give way so that text keeps its size. Where they cannot, the box is wider than asked.
    """
    figure = ShownFigure(figsize=(1, 1), dpi=RENDERER.dpi)
    panels = [Panel(plot, fonts, figure) for plot in plots]
    left, right = map(max, zip(*(panel.draw() for panel in panels), strict=True))
    columns, width = _grid(plots, left + right, widths)
    cell = _cell_width(width, columns)
    axes_width = min(cell - left - right, STRETCHED * max(plot.size[0] for plot in plots))
    axes_width = max(axes_width, *(plot.least_width for plot in plots))
    # A legend and note that every panel has are given once, under the last row.
    shared = len({panel.footer_text for panel in panels}) == 1
    for letter, panel in zip(ascii_lowercase, panels, strict=False):
        panel.finish(axes_width, letter if len(panels) > 1 else "")
        if not shared:
            panel.add_footer(-left, panel.box.y0, cell)
    if synthetic:
        panels[0].mark_synthetic()
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    left = max(left, *(-panel.box.x0 for panel in panels))
    step = max(cell, *(left + panel.box.x1 for panel in panels)) + GAP
    if shared:
        first = rows[-1][0]
        first.add_footer(-left, first.height - max(p.depth for p in rows[-1]), width - 2 * BORDER)
    return figure, _arrange(rows, left, step, width)


def _arrange(rows: list[list[Panel]], left: float, step: float, width: float) -> Bbox:
    """Move the panels into place, with the tops of each row's axes level."""
    top, right = 0.0, width - 2 * BORDER
    for row in rows:
        top -= max(panel.box.y1 - panel.height for panel in row)
        for column, panel in enumerate(row):
            panel.move_to(left + column * step, top - panel.height)
            right = max(right, left + column * step + panel.box.x1)
        top -= max(panel.depth for panel in row) + ROW_GAP
    return Bbox.from_extents(0, top + ROW_GAP, right, 0).padded(BORDER)


class SavedFigure(NamedTuple):
    """A figure's SVG file, and its width and height on the page in pixels."""

    file: str
    data_url: str
    width: int
    height: int


def data_url(path: Path) -> str:
    """Return an SVG file as an image's address, so that its ids and styles clash with no other."""
    svg = path.read_text("utf-8")
    svg = re.sub(r'<!--.*?-->|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :], flags=re.S)
    svg = re.sub(r"\s+", " ", svg).replace("> <", "><")
    # Few characters need quoting, and `quote` is slow on all the others.
    return "data:image/svg+xml," + re.sub(UNSAFE, lambda found: quote(found[0]), svg)


def render(
    figures: Sequence[tuple[Path, Sequence[Plot]]],
    names: str,
    synthetic: bool,
    settings: Report,
    jobs: int = 1,
) -> list[SavedFigure]:
    """Write each figure at its path, in each format. `names` holds every name in the figures."""

    def draw(at: int) -> SavedFigure:
        return _write(*figures[at], fonts, synthetic, settings)

    with _styled(names, settings) as fonts:
        # A worker that is not forked would lack the style.
        return map_parts(draw, len(figures), jobs if CAN_FORK else 1)


class ShownFigure(Figure):
    """A figure that a notebook displays, whether or not pyplot was imported."""

    def _repr_png_(self) -> bytes:
        drawn = io.BytesIO()
        self.savefig(drawn, format="png", dpi=PIXELS_PER_INCH)
        return drawn.getvalue()


def as_figure(plots: Sequence[Plot], names: str, synthetic: bool, settings: Report) -> Figure:
    """Draw plots on a figure of their printed size, for the user to change or save."""
    with _styled(names, settings) as fonts:
        figure, box = compose(plots, fonts, settings.widths, synthetic)
        # Panels were placed in inches, and now become shares of the whole.
        for panel in figure.subfigs:
            corners = (panel.bbox_relative.get_points() - box.p0) / box.size
            panel.bbox_relative.set_points(corners)
        figure.set_size_inches(*box.size)
        # Ticks are made at the first drawing, and must get the style too.
        figure.draw_without_rendering()
    return figure


@contextmanager
def _styled(names: str, settings: Report) -> Iterator[Fonts]:
    """Apply the report's style inside a `with` block, and yield the fonts that draw `names`."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        fonts = fonts_for(names + _own_words(), settings.font)
        lettering = {
            "font.family": fonts.families,
            # Journals ask for TrueType in PDF, but some fonts have outlines of another kind.
            "pdf.fonttype": 42 if fonts.are_truetype else 3,
            "svg.fonttype": "none" if settings.editable_text else "path",
        }
        style: Any = STYLE | lettering
        matplotlib.rcParams.update(style)
        yield fonts


def _own_words() -> str:
    """Join the figures' own words, which need a font as the user's names do."""
    return "".join(translated(text, f"figures.{key}") for key, text in templates("figures").items())


def _write(
    path: Path, plots: Sequence[Plot], fonts: Fonts, synthetic: bool, settings: Report
) -> SavedFigure:
    figure, box = compose(plots, fonts, settings.widths, synthetic)
    for kind in dict.fromkeys(["svg", *sorted(settings.formats)]):
        # Given a path, matplotlib would end the lines of an SVG file as the platform does.
        with path.with_suffix(f".{kind}").open("w+b") as file:
            if kind == "tiff":
                _write_tiff(figure, box, file)
            else:
                figure.savefig(file, format=kind, bbox_inches=box, **OPTIONS[kind])
    svg = path.with_suffix(".svg")
    return SavedFigure(svg.name, data_url(svg), *(round(n * PIXELS_PER_INCH) for n in box.size))


def _write_tiff(figure: Figure, box: Bbox, file: IO[bytes]) -> None:
    """Write a compressed TIFF without an alpha channel, which publishers often refuse."""
    drawn = io.BytesIO()
    figure.savefig(drawn, format="tiff", bbox_inches=box, dpi=TIFF_DPI)
    image = Image.open(drawn).convert("RGB")
    image.save(file, "tiff", compression="tiff_lzw", dpi=(TIFF_DPI, TIFF_DPI))
