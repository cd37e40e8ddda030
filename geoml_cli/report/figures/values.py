"""How measured values were predicted."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from geoml_cli.evaluation.metrics import relative_errors
from geoml_cli.report import colours
from geoml_cli.report.figures.features import bin_edges
from geoml_cli.report.panel import SMALL, SQUARE, WIDE, Gallery, Panel, Plot
from geoml_cli.report.source import Source

# The test rows of one model: their numbers, measured values and predictions.
Draw = Callable[[np.ndarray, np.ndarray, np.ndarray, Panel], None]


def galleries(source: Source) -> list[Gallery]:
    if source.classes:
        return []
    target, names, row = source.data["target"], source.row_names, source.data["id"] or "row"
    measured, predicted = (
        source.label(target, f"{word} {{}}") for word in ("measured", "predicted")
    )
    error = source.label(target, "predicted − measured")
    across = row if names else "row"
    strip = SMALL if 0 < len(names) <= 24 else (WIDE[0] + 0.8, 1.5)

    def each(stem: str, draw: Draw, x: str, y: str, size: tuple[float, float]) -> list[Plot]:
        return [
            Plot(f"{stem} {name}", f"{name}, test rows", partial(draw, *_columns(rows)), x, y, size)
            for name, rows in source.tested.items()
        ]

    errors = each("errors", partial(_draw_errors, names), across, error, strip)
    if _columns(next(iter(source.tested.values())))[1].all():
        relative = partial(_draw_relative, names)
        errors += each("relative errors", relative, across, "relative error (%)", strip)
    return [
        Gallery(
            "Predicted against measured",
            "Perfect predictions lie on the diagonal." + source.first_repeat,
            each("predicted", _draw_parity, measured, predicted, SQUARE),
        ),
        Gallery(
            "Test rows one by one",
            "The measured and predicted value of each test row." + source.first_repeat,
            each("rows", partial(_draw_rows, names), across, source.label(target), strip),
        ),
        Gallery(
            "Error of each test row",
            "Above zero, the model predicted too much. The relative error is the size of the error "
            "over the measured value, and is drawn only if none is zero." + source.first_repeat,
            errors,
        ),
        Gallery(
            "Spread of the errors",
            "Histograms with a Gaussian kernel density, by Scott's rule." + source.first_repeat,
            each("error histogram", _draw_spread, error, "rows", SMALL),
        ),
    ]


def _columns(rows: Any) -> np.ndarray:
    return rows[["row", "actual", "predicted"]].to_numpy().T


def _draw_parity(_: np.ndarray, actual: np.ndarray, predicted: np.ndarray, panel: Panel) -> None:
    both = np.concatenate([actual, predicted])
    panel.diagonal(both.min(), both.max())
    panel.dots(actual, predicted, alpha=0.8)


def _places(names: list[str], rows: np.ndarray, panel: Panel) -> np.ndarray:
    """A few rows stand side by side under their names; many stand at their row numbers."""
    if names:
        panel.names_across(names)
    return np.arange(len(rows)) if names else rows


def _draw_rows(
    names: list[str], rows: np.ndarray, actual: np.ndarray, predicted: np.ndarray, panel: Panel
) -> None:
    places = _places(names, rows, panel)
    if names:
        panel.axes.vlines(places, actual, predicted, color=colours.PALE, linewidth=0.8, zorder=1)
    panel.dots(places, actual, color=colours.INK, key="measured")
    panel.dots(places, predicted, color=colours.distinct(1), marker="D", key="predicted")


def _draw_sizes(names: list[str], rows: np.ndarray, sizes: np.ndarray, panel: Panel) -> None:
    places = _places(names, rows, panel)
    panel.axes.axhline(0, color=colours.GREY, linewidth=0.6)
    if names:
        panel.axes.vlines(places, 0, sizes, color=colours.BLUE)
    panel.dots(places, sizes)


def _draw_errors(
    names: list[str], rows: np.ndarray, actual: np.ndarray, predicted: np.ndarray, panel: Panel
) -> None:
    _draw_sizes(names, rows, predicted - actual, panel)


def _draw_relative(
    names: list[str], rows: np.ndarray, actual: np.ndarray, predicted: np.ndarray, panel: Panel
) -> None:
    _draw_sizes(names, rows, 100 * relative_errors(actual, predicted), panel)


def density(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """scipy.stats has this too, but takes longer to import than the figures take to draw."""
    width = values.std(ddof=1) * len(values) ** -0.2
    places = np.linspace(values.min() - 3 * width, values.max() + 3 * width, 150)
    heights = [np.exp(-0.5 * ((place - values) / width) ** 2).mean() for place in places]
    return places, np.array(heights) / (width * np.sqrt(2 * np.pi))


def _draw_spread(_: np.ndarray, actual: np.ndarray, predicted: np.ndarray, panel: Panel) -> None:
    errors = predicted - actual
    counts, edges = np.histogram(errors, bin_edges(errors))
    panel.axes.stairs(counts, edges, fill=True, color=colours.tint(colours.BLUE, 0.4))
    panel.axes.axvline(0, color=colours.GREY, linewidth=0.6)
    panel.whole_numbers("y")
    if np.count_nonzero(counts) > 1:
        places, heights = density(errors)
        panel.line(places, heights * len(errors) * (edges[1] - edges[0]), color=colours.BLUE)
