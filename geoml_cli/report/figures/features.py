"""The data: how each feature is spread, and how it goes with the target."""

from functools import partial

import numpy as np
from matplotlib import cbook
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch

from geoml_cli.report import colours
from geoml_cli.report.panel import SMALL, Gallery, Panel, Plot, list_size
from geoml_cli.report.source import Source
from geoml_cli.tables.table import Table

MOST_FEATURES, MOST_CATEGORIES = 12, 20


def galleries(source: Source) -> list[Gallery]:
    table = source.table
    used = source.models[source.metrics["default_model"]]["features"]
    shown = sorted(table.features, key=lambda name: name not in used)[:MOST_FEATURES]
    numeric = [name for name in shown if name not in table.categories]
    scope = "All rows, before preprocessing; missing values are left out."
    if len(shown) < len(table.features):
        scope += f" {len(shown)} of the {len(table.features)} features are shown."
    if table.classes:
        boxes = "Boxes hold the middle half, and whiskers reach up to 1.5 boxes further."
        first = Gallery("Features by class", f"{boxes} {scope}", [_box(source, n) for n in numeric])
    else:
        first = Gallery("Target against features", scope, [_scatter(source, n) for n in numeric])
    return [first, Gallery("Histograms", scope, [_histogram(source, name) for name in shown])]


def _known(table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    values = table.X[:, table.features.index(name)]
    return values[~np.isnan(values)], table.y[~np.isnan(values)]


def _by_class(table: Table, name: str) -> list[np.ndarray]:
    values, y = _known(table, name)
    return [values[y == grade] for grade in range(len(table.classes))] or [values]


def _palette(table: Table) -> list[str]:
    return colours.of_classes(len(table.classes), table.ordered) or [colours.BLUE]


def _box(source: Source, name: str) -> Plot:
    table = source.table
    size = max(SMALL[0], 0.16 * len(table.classes)), SMALL[1]
    draw = partial(_draw_boxes, table, name)
    return Plot(f"box {name}", name, draw, table.target, source.label(name), size)


def _draw_boxes(table: Table, name: str, panel: Panel) -> None:
    """Axes.boxplot would make seven artists for each box."""
    whiskers, medians, outliers = [], [], []
    for at, (values, colour) in enumerate(
        zip(_by_class(table, name), _palette(table), strict=True)
    ):
        if len(values):
            box, sides = cbook.boxplot_stats(values)[0], [at - 0.3, at + 0.3]
            fill = colours.tint(colour, 0.65)
            panel.axes.fill_between(sides, box["q1"], box["q3"], fc=fill, ec=colour, zorder=2)
            whiskers.append([(at, box["whislo"]), (at, box["whishi"])])
            medians.append([(side, box["med"]) for side in sides])
            outliers += [(at, value) for value in np.unique(box["fliers"])]
    for lines, width, order in ((whiskers, 0.7, 1), (medians, 1.4, 3)):
        panel.axes.add_collection(LineCollection(lines, color=colours.INK, lw=width, zorder=order))
    panel.dots(*np.reshape(outliers, (-1, 2)).T, color=colours.GREY)
    panel.axes.autoscale_view()
    panel.names_across(table.classes)


def _scatter(source: Source, name: str) -> Plot:
    def draw(panel: Panel) -> None:
        panel.dots(*_known(source.table, name), alpha=0.75)

    target = source.label(source.table.target)
    return Plot(f"scatter {name}", name, draw, source.label(name), target)


def _histogram(source: Source, name: str) -> Plot:
    table = source.table
    if name not in table.categories:
        draw = partial(_draw_histogram, table, name)
        return Plot(f"histogram {name}", name, draw, source.label(name), "rows")
    levels = len(table.categories[name])
    note = f"The {MOST_CATEGORIES} commonest of {levels}." if levels > MOST_CATEGORIES else ""
    size = list_size(min(levels, MOST_CATEGORIES))
    draw = partial(_draw_categories, table, name)
    return Plot(f"histogram {name}", name, draw, "rows", size=size, note=note)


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


def _draw_histogram(table: Table, name: str, panel: Panel) -> None:
    edges = bin_edges(_known(table, name)[0])
    tops = np.cumsum([np.histogram(values, edges)[0] for values in _by_class(table, name)], axis=0)
    for top, colour in zip(tops[::-1], _palette(table)[::-1], strict=True):
        panel.axes.stairs(top, edges, fill=True, color=colour, linewidth=0)
    panel.whole_numbers("y")
    key_classes(table, panel)


def _draw_categories(table: Table, name: str, panel: Panel) -> None:
    levels = table.categories[name]
    counts = [np.bincount(v.astype(int), minlength=len(levels)) for v in _by_class(table, name)]
    order = np.argsort(-np.sum(counts, axis=0), kind="stable")[:MOST_CATEGORIES]
    for top, colour in zip(np.cumsum(counts, axis=0)[::-1], _palette(table)[::-1], strict=True):
        panel.axes.barh(range(len(order)), top[order], color=colour)
    panel.names_down([levels[at] for at in order])
    panel.whole_numbers("x")
    key_classes(table, panel)


def key_classes(table: Table, panel: Panel) -> None:
    for name, colour in zip(table.classes, _palette(table), strict=False):
        panel.key(Patch(color=colour), name)
