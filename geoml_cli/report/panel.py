"""One pair of axes with its labels. It measures itself, so that no label is ever clipped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from matplotlib import ticker
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, offset_copy
from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.contours import suits_logarithm
from geoml_cli.report.fonts import Fonts

# Sizes of the axes, in inches, before they are fitted to the figure's width.
SMALL, SQUARE, WIDE = (2.8, 2.0), (2.4, 2.4), (6.8, 2.0)
LIST_WIDTH = 2.5
CHARACTERS_PER_INCH = 13
# In inches: the least size to which axes shrink, and the room for their last number to overhang.
LEAST_WIDTH, LEAST_HEIGHT, OVERHANG = 1.5, 1.4, 0.16
LONGEST_NAME = 34
LABEL_GAP = 0.05
# More points than this become one image inside the figure, which keeps the file small.
MOST_VECTOR_POINTS = 1000
# Measures text. It is shared because matplotlib remembers sizes for each renderer.
RENDERER = RendererAgg(1, 1, 100)
# Only wraps text, and prints nothing.
CONSOLE = Console()


@dataclass(frozen=True, eq=False)
class Plot:
    """A panel that is yet to be drawn."""

    # Names its file, where it has one of its own.
    name: str
    title: str
    draw: Callable[["Panel"], None]
    x_label: str = ""
    y_label: str = ""
    size: tuple[float, float] = SMALL
    # Is drawn under the axes, so that it stays with the figure wherever that is pasted.
    note: str = ""
    # Narrower axes than this, in inches, could not be read.
    least_width: float = LEAST_WIDTH
    # Whether it keeps its proportions at any width. A square always does.
    to_scale: bool = False
    # How to read this one plot. It is printed beside the figure, and never in it.
    caption: str = ""
    # Whether it is one of two panels that should share a row.
    paired: bool = False
    # Whether it says so little that it is drawn only if `report.figures` names its figure.
    on_request: bool = False

    @property
    def is_list(self) -> bool:
        """Whether it has a named line for each item, and so keeps its height at any width."""
        return self.size[0] == LIST_WIDTH

    def height_at(self, width: float) -> float:
        """Return the height of axes that are `width` inches wide."""
        own_width, height = self.size
        if self.to_scale or own_width == height:
            return height * width / own_width
        if self.is_list:
            return height
        return min(height, max(height * width / own_width, LEAST_HEIGHT))


@dataclass(frozen=True)
class Gallery:
    """Plots of one kind, with the caption that they share."""

    title: str
    caption: str
    plots: Sequence[Plot]
    # Names the file of which they are the panels. Without it, each is a figure of its own.
    name: str = ""

    @classmethod
    def named(
        cls, name: str, plots: Sequence[Plot], title: str, caption: str, **words: Any
    ) -> Self:
        """Return the gallery of one file, given the codes of its title and caption."""
        return cls(Message(title), Message(caption, **words), plots, name)


def side_by_side(train: Gallery, test: Gallery, name: str, title: str) -> Gallery:
    """Return a gallery with each training panel to the left of its test panel."""
    # Test rows of one class have no ROC curve, so a panel may lack its partner.
    pairs = zip(train.plots, test.plots, strict=True) if len(train.plots) == len(test.plots) else []
    # One note on both lets a figure give its legend and note once.
    plots = [replace(plot, paired=True, note=pair[1].note) for pair in pairs for plot in pair]
    return Gallery(title, test.caption, plots, name)


def list_size(items: int) -> tuple[float, float]:
    """Return the size of a plot that has a line for each item."""
    return LIST_WIDTH, max(0.7, 0.2 * items + 0.2)


def room_for_names(count: int) -> float:
    """Return the least width of axes, in inches, with this many names along them."""
    return max(LEAST_WIDTH, 0.1 * count)


def shortened(text: str, most: int = LONGEST_NAME) -> str:
    """Cut out the middle of a long text, since long names often differ only at the end."""
    if cell_len(text) <= most:
        return text
    half = (most - 1) // 2
    return chop_cells(text, half)[0] + "…" + chop_cells(text[::-1], half)[0][::-1]


def wrapped(text: str, width: int) -> str:
    """Break text at spaces, and inside words that fill a line, as Chinese text does."""
    text = " ".join(text.split())
    if cell_len(text) <= width:
        return text
    lines = Text(text).wrap(CONSOLE, width)
    return "\n".join(line.plain.strip() for line in lines if line.plain.strip())


class Panel:
    """One pair of axes. Add users' text by its methods, which shorten it and check its font."""

    def __init__(self, plot: Plot, fonts: Fonts, sheet: Figure) -> None:
        """`sheet` measures one inch by one, so that places on it are in inches."""
        self.plot, self.fonts = plot, fonts
        self.width, self.height = plot.size
        self.figure: Any = sheet.add_subfigure(sheet.add_gridspec()[0], frameon=False)
        self.axes: Any = self.figure.add_axes((0, 0, 1, 1))
        # Holds all that is drawn, in inches from the lower left corner of the axes.
        self.box = Bbox.from_bounds(0, 0, 0, 0)
        self._x_names: list[str] = []
        self.move_to(0, 0)
        for axis in (self.axes.xaxis, self.axes.yaxis):
            axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
        self.legend_entries: list[tuple[Any, str]] = []

    def fit_name(self, text: str, most: int = LONGEST_NAME) -> str:
        """Return text that the fonts can draw, in at most so many characters."""
        return shortened(self.fonts.drawable(text), most)

    def add_to_legend(self, handle: Any, text: str, detail: str = "") -> None:
        """Add an entry to the legend. A long `text` is shortened, but never the `detail`."""
        self.legend_entries.append((handle, self.fit_name(text, 48) + detail))

    def line(self, x: Any, y: Any, label: str = "", detail: str = "", **style: Any) -> None:
        (drawn,) = self.axes.plot(x, y, **style)
        if label:
            self.add_to_legend(drawn, label, detail)

    def dots(self, x: Any, y: Any, label: str = "", **style: Any) -> None:
        usual: Any = {"marker": "o", "markersize": 3.5, "markeredgewidth": 0, "color": colours.BLUE}
        dense = {"markersize": 1.5, "rasterized": True, "alpha": 0.5, "zorder": 1.5}
        style = usual | style | {"linestyle": ""}
        self.line(x, y, **(style | dense if len(x) > MOST_VECTOR_POINTS else style))
        if label:
            self.add_to_legend(Line2D([], [], **style), label)

    def diagonal(self) -> None:
        self.line([0, 1], [0, 1], color=colours.PALE, linewidth=0.8, zorder=1)

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        """Draw small text within the axes, centred on a point."""
        usual = {"ha": "center", "va": "center", "fontsize": 7, "in_layout": False}
        lines = map(self.fonts.drawable, text.split("\n"))
        self.axes.text(x, y, "\n".join(lines), **(usual | style))

    def colour_bar(self, shaded: Any, label: str, longest: int) -> Any:
        """Add a colour bar on the right, with a label of at most `longest` characters."""
        bar = self.figure.colorbar(shaded, cax=self.figure.add_axes((1.03, 0, 0.035, 1)))
        bar.set_label(self.fit_name(label, longest))
        return bar

    def set_x_names(self, names: Sequence[str]) -> None:
        """Put names at 0, 1, 2... along the horizontal axis, turned if they would touch."""
        self._x_names = [self.fit_name(name) for name in names]
        self.axes.set_xlim(-0.5, len(names) - 0.5)

    def set_y_names(self, names: Sequence[str], most: int = LONGEST_NAME) -> None:
        """Put names at 0, 1, 2... down the vertical axis."""
        self.axes.set_yticks(range(len(names)), [self.fit_name(name, most) for name in names])
        self.axes.set_ylim(len(names) - 0.5, -0.5)

    def integer_ticks(self, side: str) -> None:
        locator = getattr(self.axes, f"{side}axis").get_major_locator()
        locator.set_params(integer=True, min_n_ticks=1)

    def spread_out(self, side: str, values: np.ndarray) -> None:
        """Make an axis logarithmic if the values would crowd at its low end."""
        if len(values) and suits_logarithm(values, values.min(), values.max()):
            self.log_axis(side, values.min(), values.max())

    def log_axis(self, side: str, low: float, high: float) -> None:
        """Make an axis logarithmic, with plain numbers, as matplotlib's own labels are markup."""
        self.axes.set(**{f"{side}scale": "log"})
        axis, decades = getattr(self.axes, f"{side}axis"), np.log10(high / low)
        axis.set_major_locator(ticker.LogLocator() if decades >= 1 else ticker.MaxNLocator(5))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(ticker.NullLocator())

    def draw(self) -> tuple[float, float]:
        """Draw the plot, and return the inches that it needs to the left and right of its axes."""
        plot, axes = self.plot, self.axes
        plot.draw(self)
        self._fit_numbers(axes.yaxis)
        boxes = [self._set_label(axes.yaxis, self._paragraph(shortened(plot.y_label, 120), 2))]
        boxes += [other.get_tightbbox(RENDERER) for other in self.figure.axes[1:]]
        left, right = Bbox.union(boxes).intervalx / RENDERER.dpi
        self.box.x0 = left
        return max(-left, OVERHANG), max(right - self.width, 0) + OVERHANG

    def finish(self, width: float, letter: str = "") -> None:
        """Make the axes `width` inches wide, and add the labels that must fit that width."""
        plot, axes = self.plot, self.axes
        self.width, self.height = width, plot.height_at(width)
        self.move_to(0, 0)
        if self._x_names:
            self._fit_x_names()
        self._fit_numbers(axes.xaxis)
        x_label = self._paragraph(shortened(plot.x_label, 120), width * 1.3)
        self._include(self._set_label(axes.xaxis, x_label))
        title = self._paragraph(f"({letter}) {plot.title}" if letter else plot.title, width * 1.2)
        # The tight box of the whole panel would measure every tick again, which is slow.
        for text in (axes.set_title(title, loc="left", y=1, pad=6), axes.yaxis.label, *axes.texts):
            if text.get_text() and text.get_in_layout():
                self._include(text.get_window_extent(RENDERER))
        for other in self.figure.axes[1:]:
            self._include(other.get_tightbbox(RENDERER))

    def move_to(self, left: float, bottom: float) -> None:
        self.figure.bbox_relative.bounds = left, bottom, self.width, self.height

    @property
    def depth(self) -> float:
        """Inches from the top of the axes to the bottom of all that is drawn."""
        return self.height - self.box.y0

    @property
    def footer_text(self) -> tuple[str, ...]:
        return *(label for _, label in self.legend_entries), self.plot.note

    def add_footer(self, left: float, top: float, width: float) -> None:
        """Add the legend and the note in a space `width` inches wide."""
        if self.legend_entries:
            self._include(self._legend(left, top, width).get_window_extent(RENDERER))
        if self.plot.note:
            note = self._paragraph(self.plot.note, width * 1.25)
            self._add_text(note, left, min(top, self.box.y0) - 0.05, va="top")

    def mark_synthetic(self) -> None:
        text = self.fonts.drawable(Message("figures.synthetic"))
        self._add_text(text, 0, self.box.y1 + 0.04, va="bottom", color=colours.ALERT)

    def _fit_x_names(self) -> None:
        labels = self._x_names
        style: dict[str, Any] = {}
        room = self.width * CHARACTERS_PER_INCH / len(labels)
        if max(map(cell_len, labels)) + 0.5 > room:
            # A slanted name reaches to the left, where there is room for about ten characters.
            reach = max(cell_len(label) * 0.77 - room * at for at, label in enumerate(labels))
            slanted = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
            style = slanted if room > 3.5 and reach < 10 else {"rotation": 90, "fontsize": 7}
        self.axes.set_xticks(range(len(labels)), labels, **style)

    def _fit_numbers(self, axis: Any) -> None:
        """Choose ticks whose numbers stay apart, and write each without a common factor."""
        locator = axis.get_major_locator()
        if isinstance(locator, ticker.LogLocator):
            axis.set_major_locator(ticker.FixedLocator(self._log_ticks(axis)))
        if not isinstance(locator, ticker.MaxNLocator):
            return
        largest = np.abs(locator()).max()
        if not 1e-4 <= largest < 1e7:
            axis.set_major_formatter(lambda at, _: f"{at if abs(at) > largest / 1e9 else 0:.6g}")
        low, high = sorted(axis.get_view_interval())
        slack = (high - low) * 1e-9

        def visible() -> list[float]:
            return [at for at in locator() if low - slack <= at <= high + slack]

        labels = axis.get_major_formatter().format_ticks(visible())
        needed = len(labels) * max(map(len, labels), default=0)
        if axis is self.axes.xaxis and needed > self.width * CHARACTERS_PER_INCH:
            locator.set_params(nbins=3)
        # matplotlib would otherwise make ticks beyond the axes too, which takes time.
        axis.set_major_locator(ticker.FixedLocator(visible()))

    def _log_ticks(self, axis: Any) -> list[float]:
        """Choose the densest ticks whose numbers stay apart: 1, 2, 5, or every so many decades."""
        low, high = np.log10(sorted(axis.get_view_interval()))
        powers = np.arange(np.floor(low), np.ceil(high) + 1)
        choices = [np.add.outer(powers, np.log10([1, 2, 5])).ravel()]
        choices += [powers[powers % step == 0] for step in range(1, len(powers))]
        is_across = axis is self.axes.xaxis
        per_decade = (self.width if is_across else self.height) / (high - low)
        for choice in choices:
            places = choice[(low - 1e-9 <= choice) & (choice <= high + 1e-9)]
            # In characters, with a space. Numbers above each other need only their height.
            sizes = np.array([len(f"{10**at:g}") + 1 if is_across else 3 for at in places])
            room = np.diff(places) * per_decade * CHARACTERS_PER_INCH
            if (room >= (sizes[1:] + sizes[:-1]) / 2).all():
                break
        return list(10**places)

    def _set_label(self, axis: Any, text: str) -> Bbox:
        """Place the label clear of the ticks, and return the box of both and the axes, in pixels.

        Left to itself, matplotlib would measure the ticks again at each step of drawing.
        """
        axes = self.axes
        ticks = [label.get_window_extent(RENDERER) for label in axis.get_majorticklabels()]
        box = Bbox.union([axes.bbox, *ticks])
        left, down = (box.p0 - axes.bbox.p0) / RENDERER.dpi - LABEL_GAP
        x, y = axis.label.get_position()
        place, shift = ((x, 0), (0, down)) if axis is axes.xaxis else ((0, y), (left, 0))
        axis.set_label_coords(*place, offset_copy(axes.transAxes, self.figure, *shift))
        label = axis.set_label_text(text)
        return Bbox.union([box, label.get_window_extent(RENDERER)]) if text else box

    def _paragraph(self, text: str, inches: float) -> str:
        return wrapped(self.fonts.drawable(text), round(inches * CHARACTERS_PER_INCH))

    def _add_text(self, text: str, x: float, y: float, **style: Any) -> None:
        place = x / self.width, y / self.height
        added = self.figure.text(*place, text, fontsize=7.5, **style)
        self._include(added.get_window_extent(RENDERER))

    def _legend(self, left: float, top: float, width: float) -> Any:
        room = int(width * CHARACTERS_PER_INCH * 1.15)
        handles = [handle for handle, _ in self.legend_entries]
        # A key and its spacing take the room of six characters.
        labels = [wrapped(label, room - 6) for _, label in self.legend_entries]
        columns = max(1, room // (max(map(cell_len, labels)) + 6))
        corner = left / self.width, top / self.height
        return self.figure.legend(
            handles, labels, loc="upper left", bbox_to_anchor=corner, ncols=columns
        )

    def _include(self, pixels: Bbox) -> None:
        """Grow `box` to hold another, which is in pixels."""
        inches = Bbox(pixels.get_points() / RENDERER.dpi)
        self.box = Bbox.union([self.box, inches])
