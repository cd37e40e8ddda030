"""The data: how each feature is spread, and how it goes with the target and the others."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.panel import (
    MOST_VECTOR_POINTS,
    SMALL,
    Gallery,
    Panel,
    Plot,
    list_size,
    room_for_names,
)
from geoml_cli.report.results import RunResults
from geoml_cli.tables.table import Table

MOST_FEATURES, MOST_CATEGORIES = 12, 20
# In inches: the least that holds "−0.12".
CORRELATION_CELL = 0.3
# More features than this would not fit across a page.
MOST_CORRELATED = 19


def galleries(results: RunResults) -> list[Gallery]:
    table = results.table
    shown = results.features_by_use[:MOST_FEATURES]
    numeric = [name for name in shown if name not in table.categories]
    subset = Message("figures.some_features", shown=len(shown), total=len(table.features))
    scope = Message("figures.all_rows", subset=subset if len(shown) < len(table.features) else "")
    if table.classes:
        boxes = [_box(results, name) for name in numeric]
        first = Gallery.named("box", boxes, "figures.boxes", "figures.boxes_caption", scope=scope)
    else:
        scatters = [_scatter(results, name) for name in numeric]
        first = Gallery(Message("figures.scatter"), scope, scatters, "scatter")
    histograms = [_histogram(results, name) for name in numeric]
    counts = [_histogram(results, name) for name in shown if name not in numeric]
    return [
        first,
        Gallery(Message("figures.histograms"), scope, histograms, "histogram"),
        Gallery(Message("figures.categories"), scope, counts, "categories"),
    ]


def _known(table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a feature and the target, in the rows where the feature is not missing."""
    values = table.X[:, table.features.index(name)]
    return values[~np.isnan(values)], table.y[~np.isnan(values)]


def _by_class(table: Table, name: str) -> list[np.ndarray]:
    values, y = _known(table, name)
    return [values[y == grade] for grade in range(len(table.classes))] or [values]


def _box(results: RunResults, name: str) -> Plot:
    table = results.table
    size = max(SMALL[0], 0.16 * len(table.classes)), SMALL[1]
    draw, column = partial(_draw_boxes, results, name), results.labels.column
    label, least = results.label(name), room_for_names(len(table.classes))
    title, x = column(name), column(table.target)
    return Plot(f"box {name}", title, draw, x, label, size, least_width=least)


def _draw_boxes(results: RunResults, name: str, panel: Panel) -> None:
    table = results.table
    drawn = panel.axes.boxplot(
        _by_class(table, name),
        positions=range(len(table.classes)),
        manage_ticks=False,
        widths=0.6,
        patch_artist=True,
        showcaps=False,
        whiskerprops={"color": colours.INK, "linewidth": 0.7},
        medianprops={"color": colours.INK, "linewidth": 1.4},
        flierprops={"markersize": 3.5, "markeredgewidth": 0, "markerfacecolor": colours.GREY},
    )
    boxes = drawn["boxes"]
    for box, outliers, colour in zip(boxes, drawn["fliers"], results.class_colours, strict=True):
        box.set(facecolor=colours.tint(colour, 0.65), edgecolor=colour, linewidth=0.6)
        outliers.set_rasterized(len(outliers.get_ydata()) > MOST_VECTOR_POINTS)
    panel.set_x_names(results.class_labels)
    panel.spread_out("y", _known(table, name)[0])


def _scatter(results: RunResults, name: str) -> Plot:
    def draw(panel: Panel) -> None:
        values, outcomes = _known(results.table, name)
        panel.dots(values, outcomes, alpha=0.75)
        panel.spread_out("x", values)

    target = results.label(results.table.target)
    return Plot(f"scatter {name}", results.labels.column(name), draw, results.label(name), target)


def _histogram(results: RunResults, name: str) -> Plot:
    table, stem, rows = results.table, f"histogram {name}", Message("figures.rows")
    title = results.labels.column(name)
    if name not in table.categories:
        return Plot(stem, title, partial(_draw_histogram, results, name), results.label(name), rows)
    total, note = len(table.categories[name]), ""
    if total > MOST_CATEGORIES:
        note = Message("figures.commonest_categories", shown=MOST_CATEGORIES, total=total)
    size = list_size(min(total, MOST_CATEGORIES))
    return Plot(stem, title, partial(_draw_categories, results, name), rows, size=size, note=note)


def bin_edges(values: np.ndarray) -> np.ndarray:
    count = int(np.clip(np.sqrt(len(values)) * 1.3, 5, 40))
    # Values that differ only by rounding cannot be cut into bins.
    if not len(values) or np.ptp(values) <= 1e-9 * np.abs(values).max():
        centre = values[0] if len(values) else 0
        return centre + np.linspace(-0.5, 0.5, 6) * (abs(centre) or 1)
    if np.ptp(values) >= 1 and (values == values.round()).all():
        # Each bin must hold as many whole numbers as the next, or some would stand out.
        width = np.ceil((np.ptp(values) + 1) / count)
        return values.min() - 0.5 + width * np.arange(np.ptp(values) // width + 2)
    return np.histogram_bin_edges(values, count)


def _draw_histogram(results: RunResults, name: str, panel: Panel) -> None:
    table = results.table
    edges = bin_edges(_known(table, name)[0])
    fills = results.class_colours or [colours.BLUE]
    panel.axes.hist(_by_class(table, name), edges, stacked=True, histtype="stepfilled", color=fills)
    panel.integer_ticks("y")
    add_class_legend(results, panel)


def _draw_categories(results: RunResults, name: str, panel: Panel) -> None:
    table = results.table
    labels = table.categories[name]
    counts = [np.bincount(v.astype(int), minlength=len(labels)) for v in _by_class(table, name)]
    order = np.argsort(-np.sum(counts, axis=0), kind="stable")[:MOST_CATEGORIES]
    fills = results.class_colours or [colours.BLUE]
    for top, colour in zip(np.cumsum(counts, axis=0)[::-1], fills[::-1], strict=True):
        panel.axes.barh(range(len(order)), top[order], color=colour)
    panel.set_y_names([labels[at] for at in order])
    panel.integer_ticks("x")
    add_class_legend(results, panel)


def add_class_legend(results: RunResults, panel: Panel) -> None:
    for name, colour in zip(results.class_labels, results.class_colours, strict=True):
        panel.add_to_legend(Patch(color=colour), name)


def correlation_gallery(results: RunResults) -> Gallery:
    """Return the correlation matrix of the features and the target."""
    table, matrix, plots = results.table, correlations(results), []
    if len(matrix) > 1:
        notes = [Message("figures.grades_numbered")] if table.ordered else []
        shown = len(set(matrix) - {results.labels.column(table.target)})
        total = len(table.features)
        if shown < total:
            notes.append(Message("figures.some_features", shown=shown, total=total))
        least = CORRELATION_CELL * (len(matrix) - 1)
        side, title = max(1.3, least * 1.2), Message("figures.pearson")
        draw, note = partial(_draw_correlations, matrix), " ".join(notes)
        plots = [Plot("correlation", title, draw, "", "", (side, side), note, max(1.3, least))]
    return Gallery(Message("figures.correlation"), Message("figures.correlation_caption"), plots)


def _draw_correlations(matrix: pd.DataFrame, panel: Panel) -> None:
    """Draw each pair once, below the diagonal."""
    values = matrix.to_numpy()[1:, :-1]
    below = np.tri(len(values), dtype=bool)
    draw_cells(panel, np.where(below, values, np.nan), cmap="RdBu_r", vmin=-1, vmax=1)
    for row, column in np.argwhere(below):
        value = values[row, column]
        ink = "white" if abs(value) > 0.65 else colours.INK
        panel.text(column, row, coefficient(value).replace("-", "−"), color=ink, fontsize=6.5)
    panel.set_x_names(list(matrix)[:-1])
    panel.set_y_names(list(matrix)[1:])


def draw_cells(panel: Panel, values: np.ndarray, **style: Any) -> None:
    down, across = (np.arange(size + 1) - 0.5 for size in values.shape)
    crowded = values.size > 1000
    panel.axes.pcolormesh(across, down, values, ec="white", lw=0.5, rasterized=crowded, **style)
    panel.axes.spines[:].set_visible(False)
    panel.axes.tick_params(left=False, bottom=False, pad=0)


def correlations(results: RunResults) -> pd.DataFrame:
    """Return Pearson's r among the numeric features and the target, NaN for a constant column.

    Ordered grades count as 0, 1, 2..., and classes without an order are left out.
    """
    table = results.table
    numeric = [name for name in results.features_by_use if name not in table.categories]
    names = [name for name in table.features if name in numeric[:MOST_CORRELATED]]
    if table.ordered or not table.classes:
        names.append(table.target)
    matrix = pd.DataFrame({name: table.numbers(name) for name in names}).corr()
    return matrix.rename(index=results.labels.column, columns=results.labels.column)


def coefficient(value: float) -> str:
    return Message("results.undefined_cell") if np.isnan(value) else f"{value:z.2f}"
