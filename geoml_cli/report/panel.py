"""One pair of axes of a fixed size. The page grows around it, so that no label is ever clipped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox
from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.fonts import Fonts

# Sizes of the axes, in inches. With labels, the first fills one column of a journal's page.
SMALL, SQUARE, WIDE = (2.8, 2.0), (2.4, 2.4), (6.8, 2.0)
CHARACTERS_PER_INCH = 13
LONGEST_NAME = 34
# More points than this become one image inside the figure, which keeps the file small.
MOST_VECTOR_POINTS = 1000
# Measures text. It is shared because matplotlib remembers sizes for each renderer.
RENDERER = RendererAgg(1, 1, 100)
# Only wraps text, and prints nothing.
CONSOLE = Console()


@dataclass(frozen=True, eq=False)
class Plot:
    """A figure that is yet to be drawn."""

    # Becomes the file's name.
    name: str
    title: str
    draw: Callable[["Panel"], None]
    x_label: str = ""
    y_label: str = ""
    size: tuple[float, float] = SMALL
    # What must stay with the figure wherever it is pasted.
    note: str = ""


@dataclass(frozen=True)
class Gallery:
    """Figures of one kind, with the caption that they share."""

    title: str
    caption: str
    plots: Sequence[Plot]


def list_size(items: int) -> tuple[float, float]:
    """For a figure with a line for each item."""
    return 2.5, max(0.7, 0.2 * items + 0.2)


def shortened(text: str, most: int = LONGEST_NAME) -> str:
    """Keeps both ends, since long names often differ only at the last."""
    if cell_len(text) <= most:
        return text
    half = (most - 1) // 2
    return chop_cells(text, half)[0] + "…" + chop_cells(text[::-1], half)[0][::-1]


def wrapped(text: str, width: int) -> str:
    """Breaks at spaces, and inside words that fill a line, as Chinese text does."""
    lines = Text(" ".join(text.split())).wrap(CONSOLE, width)
    return "\n".join(line.plain.strip() for line in lines if line.plain.strip())


class Panel:
    """Users' words reach a figure only through these methods, which make them fit and drawable."""

    def __init__(self, plot: Plot, fonts: Fonts) -> None:
        self.plot, self.fonts = plot, fonts
        self.figure = Figure(figsize=plot.size, dpi=RENDERER.dpi)
        self.axes: Any = self.figure.add_axes((0, 0, 1, 1))
        for axis in (self.axes.xaxis, self.axes.yaxis):
            axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
        self.legend_entries: list[tuple[Any, str]] = []

    def fit_name(self, text: str, most: int = LONGEST_NAME) -> str:
        return shortened(self.fonts.drawable(text), most)

    def add_to_legend(self, handle: Any, text: str, detail: str = "") -> None:
        """A long `text` is shortened, and the `detail` after it never is."""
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

    def diagonal(self, low: float = 0, high: float = 1) -> None:
        self.line([low, high], [low, high], color=colours.PALE, linewidth=0.8, zorder=1)

    def set_x_names(self, names: Sequence[str]) -> None:
        """Names at 0, 1, 2... along the horizontal axis, turned if they would touch."""
        labels = [self.fit_name(name) for name in names]
        room = self.plot.size[0] * CHARACTERS_PER_INCH / len(labels)
        turned: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        style = turned if room > 3.5 else {"rotation": 90, "fontsize": 6.5}
        fits = max(map(cell_len, labels)) + 0.5 <= room
        self.axes.set_xticks(range(len(labels)), labels, **({} if fits else style))
        self.axes.set_xlim(-0.5, len(labels) - 0.5)

    def set_y_names(self, names: Sequence[str]) -> None:
        self.axes.set_yticks(range(len(names)), [self.fit_name(name) for name in names])
        self.axes.set_ylim(len(names) - 0.5, -0.5)

    def integer_ticks(self, side: str) -> None:
        getattr(self.axes, f"{side}axis").get_major_locator().set_params(
            integer=True, min_n_ticks=1
        )

    def log_axis(self, side: str, low: float, high: float) -> None:
        """Plain numbers, since matplotlib's own labels for powers of ten are markup."""
        self.axes.set(**{f"{side}scale": "log"})
        axis, decades = getattr(self.axes, f"{side}axis"), np.log10(high / low)
        inches = self.plot.size["xy".index(side)]
        subs = (1, 2, 5) if decades * 1.4 <= inches else (1,)
        spaced = ticker.LogLocator(subs=subs, numticks=7)
        axis.set_major_locator(spaced if decades >= 1 else ticker.MaxNLocator(5))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(ticker.NullLocator())

    def finish(self, synthetic: bool) -> Bbox:
        """Adds the labels, legend and notes. Returns the box in inches that holds everything."""
        plot, axes = self.plot, self.axes
        width, height = plot.size
        for axis in (axes.xaxis, axes.yaxis):
            self._fit_numbers(axis)
        axes.set_xlabel(self._paragraph(shortened(plot.x_label, 120), width * 1.2))
        axes.set_ylabel(self._paragraph(shortened(plot.y_label, 120), max(height, 2) * 1.15))
        if synthetic:
            self._annotate(
                Message("figures.synthetic"), (0, 1), 4, va="bottom", color=colours.ALERT
            )
        title = self._paragraph(plot.title, max(width, 2.7))
        axes.set_title(title, loc="left", y=1, pad=17 if synthetic else 7)
        box = self.figure.get_tightbbox(RENDERER)
        if self.legend_entries:
            box = self._including(box, self._legend(box.y0 / height))
        if plot.note:
            note = self._paragraph(plot.note, width * 1.2)
            box = self._including(box, self._annotate(note, (0, box.y0 / height), -4, va="top"))
        return box.padded(0.06)

    def _fit_numbers(self, axis: Any) -> None:
        """Keeps long numbers apart, and whole: a common factor in a corner is easily missed."""
        locator = axis.get_major_locator()
        if not isinstance(locator, ticker.MaxNLocator):
            return
        largest = np.abs(locator()).max()
        if not 1e-4 <= largest < 1e7:
            axis.set_major_formatter(lambda at, _: f"{at if abs(at) > largest / 1e9 else 0:.6g}")
        labels = axis.get_major_formatter().format_ticks(locator())
        needed = (len(labels) - 1) * max(map(len, labels))
        if axis is self.axes.xaxis and needed > self.plot.size[0] * CHARACTERS_PER_INCH:
            locator.set_params(nbins=3)

    def _paragraph(self, text: str, inches: float) -> str:
        return wrapped(self.fonts.drawable(text), round(inches * CHARACTERS_PER_INCH))

    def _annotate(self, text: str, at: tuple[float, float], rise: float, **style: Any) -> Any:
        return self.axes.annotate(
            text, at, (0, rise), "axes fraction", "offset points", fontsize=7.5, **style
        )

    def _legend(self, top: float) -> Any:
        handles, labels = zip(*self.legend_entries, strict=True)
        room = (self.plot.size[0] + 0.5) * CHARACTERS_PER_INCH * 1.15
        columns = max(1, int(room / (max(map(cell_len, labels)) + 6)))
        return self.axes.legend(
            handles, labels, loc="upper left", bbox_to_anchor=(0, top), ncols=columns
        )

    def _including(self, box: Bbox, artist: Any) -> Bbox:
        extent = artist.get_window_extent(RENDERER)
        return Bbox.union([box, extent.transformed(self.figure.dpi_scale_trans.inverted())])
