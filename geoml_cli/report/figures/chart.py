"""Design charts, drawn in the manner of the published stability graphs.

A figure holds facts alone. How to read it, and what is wrong with it, go in the caption beside it.
"""

from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from rich.cells import cell_len
from scipy import ndimage

from geoml_cli.messages import Message
from geoml_cli.report import colours, contours
from geoml_cli.report.panel import MOST_VECTOR_POINTS, Gallery, Panel, Plot
from geoml_cli.report.results import RunResults
from geoml_cli.report.saved_chart import (
    NEAR,
    ChartFiles,
    bound_name,
    conditions,
    hazard_chance,
    how_to_read,
    read_chart,
    remarks,
    subject_of,
)
from geoml_cli.runs.design_text import rounded_safely
from geoml_cli.runs.folder import Folder
from geoml_cli.text import rounded

SIZE = (4.6, 3.6)
ZONE_STRENGTH = 0.22
WHITE_EDGE = [withStroke(linewidth=3, foreground="white")]
# Chosen contours stand above the markers.
ON_TOP: dict[str, Any] = {"zorder": 6, "path_effects": WHITE_EDGE}
MOST_LABELS = 3
# A design follows a bound, so the median is the thinnest. A chance has no bound.
BOUND_STYLES: dict[str, dict[str, Any]] = {
    "": {"color": colours.INK, "lw": 1.5},
    "upper": {"color": colours.ALERT, "lw": 2},
    "median": {"color": colours.INK, "lw": 0.8},
    "lower": {"color": colours.BLUE, "lw": 1.4},
}
# The pale part of a map whose lightness falls steadily, so that lines show on it, also in grey.
VALUE_COLOURS = ListedColormap(colormaps["YlGnBu"](np.linspace(0, 0.6, 128)))
NO_CASES: dict[str, Any] = {"fc": "#ffffffb0", "ec": "#7d858e", "hatch": "////", "lw": 0.5}
# Gaps between cases that a circle of this radius cannot enter are not hatched. In axis lengths.
SMALLEST_GAP = 0.25
# Half the height of a zone's name, and half the width of each character, in lengths of the axes.
NAME_HEIGHT, NAME_WIDTH = 0.04, 0.009


def gallery(results: RunResults) -> Gallery:
    with results.run.reading("charts") as folder:
        names = [path.parent.name for path in folder.glob("*/chart.json")]
        names.sort(key=lambda name: int(name.partition("_")[0]))
    plots = [plot(results, results.run.chart_folder(name), f"chart {name}") for name in names]
    return Gallery(Message("figures.charts"), Message("figures.charts_caption"), plots)


def plot(results: RunResults, files: Folder, name: str) -> Plot:
    """Return the plot of a saved chart. `files` is the chart's own folder."""
    chart = read_chart(files, len(results.classes))
    with files.reading("chart.json"):
        model, target = chart.about["model"], results.label(results.data["target"])
        labels = [results.label(axis["feature"]) for axis in chart.axes.values()]
        note = " ".join(conditions(results, chart))
        caption = " ".join([*how_to_read(results, chart), *remarks(results, chart)])
    if len(labels) == 1:
        probable = results.models[model]["probabilities"]
        labels.append(Message("chart.probability") if probable else target)
    fitted = np.isin(results.table.rows, results.run.recipe(model)["rows"])
    draw = partial(_draw, results, chart, fitted)
    title = Message("figures.chart_title", target=target, model=results.labels.model(model))
    return Plot(name, title, draw, labels[0], labels[1], SIZE, note, caption=caption)


def _draw(results: RunResults, chart: ChartFiles, fitted: np.ndarray, panel: Panel) -> None:
    for side, axis in chart.axes.items():
        if axis["log"]:
            panel.log_axis(side, axis["low"], axis["high"])
        panel.axes.set(**{f"{side}lim": (axis["low"], axis["high"])})
    cases = np.column_stack([results.table.columns[a["feature"]] for a in chart.axes.values()])
    if chart.sides == "x":
        _draw_curves(results, chart, cases[:, 0], fitted, panel)
    elif results.classes:
        _draw_zones(results, chart, panel)
        _name_zones(results, chart, cases, panel)
        _draw_cases(results, cases, fitted, panel)
        _draw_risk_line(results, chart, panel)
    else:
        _draw_values(results, chart, cases, panel)
    _draw_local_cases(results, chart, panel)
    _draw_chosen(results, chart, panel)
    _hatch_where_no_cases(chart, len(cases) > MOST_VECTOR_POINTS, panel)
    draw_frame(panel)


def draw_frame(panel: Panel) -> None:
    """Close the frame and rule a faint grid, so that values can be read off the print."""
    axes = panel.axes
    axes.spines[:].set_visible(True)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set_minor_locator(ticker.LogLocator(subs=range(2, 10), numticks=20))
            axis.set_minor_formatter(ticker.NullFormatter())
    axes.tick_params(which="both", direction="in", top=True, right=True)
    axes.grid(color=colours.INK, alpha=0.13, lw=0.4)


def _draw_curves(
    results: RunResults, chart: ChartFiles, x: np.ndarray, fitted: np.ndarray, panel: Panel
) -> None:
    """Draw a chart with one axis. Each grade has a row of markers, under any curves."""
    axes, classes, y = panel.axes, results.classes, results.table.y
    if not classes:
        panel.dots(x, y, Message("chart.case"), color=colours.GREY, zorder=3)
        if chart.bounds:
            curves = chart.bounds | {"median": chart.surface[0]}
            for bound in ("upper", "median", "lower"):
                curve = bound_name(bound, chart.risk)
                panel.line(chart.x, curves[bound], curve, **BOUND_STYLES[bound])
        else:
            curve = Message("profile.predicted")
            panel.line(chart.x, chart.surface[0], curve, color=colours.BLUE, lw=1.8)
        return
    for name, colour in zip(classes, results.class_colours, strict=True):
        # Each node's colour reaches halfway to the next.
        zone = {"fc": colours.tint(colour, ZONE_STRENGTH), "lw": 0, "step": "mid"}
        inside = chart.grades == name
        axes.fill_between(chart.x, 0, inside, transform=axes.get_xaxis_transform(), **zone)
    if not results.models[chart.about["model"]]["probabilities"]:
        _draw_cases(results, np.column_stack([x, y]), fitted, panel)
        panel.set_y_names(results.class_labels)
        axes.invert_yaxis()
        return
    _draw_cases(results, np.column_stack([x, 0.05 * (y - len(classes))]), fitted, panel)
    axes.set(ylim=(-0.05 * (len(classes) + 1), 1.02), yticks=np.linspace(0, 1, 6))
    ordered = results.data["ordered"]
    for grade in range(1 if ordered else 0, len(classes)):
        chances = chart.surface[grade:] if ordered else chart.surface[[grade]]
        name = results.outcome(classes[grade])
        label = Message("queries.or_worse", grade=name) if len(chances) > 1 else name
        style: Any = {"color": results.class_colours[grade], "lw": 1.8}
        panel.line(chart.x, chances.sum(axis=0), f"P({label})", **style)


def _draw_local_cases(results: RunResults, chart: ChartFiles, panel: Panel) -> None:
    """Mark the site's own cases as diamonds, in their grades' colours if they have grades."""
    if not len(cases := np.array(chart.about.get("local_cases", []))):
        return
    x, y, outcomes = cases[:, 0], cases[:, 1], cases[:, -1]
    fills = [colours.ALERT] * len(cases)
    if results.classes:
        fills = [results.class_colours[int(grade)] for grade in outcomes]
        if chart.sides == "x" and results.models[chart.about["model"]]["probabilities"]:
            y = 0.05 * (y - len(results.classes))
    panel.axes.scatter(x, y, 30, fills, marker="D", edgecolors=colours.INK, lw=0.5, zorder=5)
    key = Line2D([], [], ls="", marker="D", ms=5, mew=0.5, mec=colours.INK, mfc=fills[0])
    panel.add_to_legend(key, Message("chart.local_case"))


def _draw_chosen(results: RunResults, chart: ChartFiles, panel: Panel) -> None:
    """Draw the levels that the user chose, with any bounds."""
    unit = "" if results.classes else results.unit(results.data["target"])
    # Solid lines are the boundaries of zones, or the curves along one axis.
    first_dashes = 1 if results.classes or chart.sides == "x" else 0
    for at, (level, by_bound) in enumerate(chart.chosen.items(), first_dashes):
        subject, detail = subject_of(results, chart), f" = {level:g} {unit}".rstrip()
        if chart.sides == "x":
            style: Any = {"color": colours.INK, "lw": 1, "ls": colours.dashes(at)}
            panel.axes.axhline(level, **style)
            panel.add_to_legend(Line2D([], [], **style), subject, detail)
            for bound in by_bound:
                _mark_crossings(results, chart, level, bound, panel)
            continue
        for bound in filter(by_bound.__contains__, BOUND_STYLES):
            style = BOUND_STYLES[bound] | {"ls": colours.dashes(at)}
            for line in by_bound[bound]:
                panel.line(line[:, 0], line[:, 1], **style, **ON_TOP)
            kind = f", {bound_name(bound, chart.risk)}" if bound else ""
            panel.add_to_legend(Line2D([], [], **style), subject, detail + kind)


def _mark_crossings(
    results: RunResults, chart: ChartFiles, level: float, bound: str, panel: Panel
) -> None:
    """Mark where a curve crosses a level. A limit is rounded towards safety, to a grid step."""
    crossings = [line.item() for line in chart.chosen[level][bound]]
    colour = BOUND_STYLES[bound]["color"]
    panel.dots(crossings, [level] * len(crossings), markersize=5, color=colour, **ON_TOP)
    if len(crossings) <= MOST_LABELS:
        label = {"textcoords": "offset points", "fontsize": 8, "color": colour, **ON_TOP}
        # The three crossings of a value can lie close together.
        offset = {"upper": (-5, 14), "lower": (5, -12)}.get(bound, (5, 5))
        heights = chart.bounds.get(bound, chart.surface[0])
        heights = hazard_chance(results, chart) if results.classes else heights
        # Count from the least safe node, since one that looks safe may lie in a dip.
        worst = chart.x[heights.argmin() if bound == "lower" else heights.argmax()]
        is_safe_before = sum(x < worst for x in crossings) % 2 == 1
        for x in crossings:
            step = float(np.interp(x, chart.x, np.gradient(chart.x)))
            limit = rounded_safely(x, is_safe_before, 10 * step)
            text = f"{float(rounded(x, step)):g}" if bound == "median" else limit
            panel.axes.annotate(text, (x, level), offset, **label)
            is_safe_before = not is_safe_before


def _fill(rings: list[np.ndarray], panel: Panel, **style: Any) -> None:
    """Fill the area within closed outlines, of which some may be holes."""
    outline = Path.make_compound_path(*(Path(ring, closed=True) for ring in rings))
    panel.axes.add_artist(PathPatch(outline, **style))


def _draw_zones(results: RunResults, chart: ChartFiles, panel: Panel) -> None:
    for name, colour in zip(results.classes, results.class_colours, strict=True):
        _fill(chart.zones.get(name, []), panel, fc=colours.tint(colour, ZONE_STRENGTH), lw=0)
    lines = [line for lines in chart.boundaries.values() for line in lines]
    panel.axes.add_collection(LineCollection(lines, color=colours.INK, lw=1.1), autolim=False)


def _name_zones(results: RunResults, chart: ChartFiles, cases: np.ndarray, panel: Panel) -> None:
    """Write each class's name where its zone has the most room, off the hatching if possible."""
    last = len(chart.x) - 1
    free, near = np.ones(chart.distance.shape, bool), _depth_among_cases(chart) > 0
    x, y = cases[~np.isnan(cases).any(axis=1)].T
    free[np.searchsorted(chart.y, y).clip(max=last), np.searchsorted(chart.x, x).clip(max=last)] = 0
    if chart.about["hazard"]:
        # Lines of chance stay clear of the names as well.
        chance, line = hazard_chance(results, chart), chart.about.get("risk_line")
        for level in [line["risk"]] if line else chart.about["chosen_levels"]:
            free &= ndimage.binary_dilation(chance > level) == (chance > level)
    for grade, colour in zip(results.classes, results.class_colours, strict=True):
        backing = {"fc": colours.tint(colour, ZONE_STRENGTH), "ec": "none", "pad": 1.5}
        name = panel.fit_name(results.outcome(grade))
        half_sizes = np.array([NAME_HEIGHT, NAME_WIDTH * (cell_len(name) + 2)]) * last
        for allowed in (free & near, free):
            inside = np.pad(allowed & (chart.grades == grade), 1)
            room = ndimage.distance_transform_edt(inside, sampling=1 / half_sizes)[1:-1, 1:-1]
            if room.max() >= 1:
                row, column = np.unravel_index(room.argmax(), room.shape)
                style = {"fontsize": 8.5, "style": "italic", "zorder": 3}
                panel.text(chart.x[column], chart.y[row], name, bbox=backing, **style)
                break


def _draw_cases(results: RunResults, cases: np.ndarray, fitted: np.ndarray, panel: Panel) -> None:
    (x, y), size = cases.T, 4.5 if len(cases) < 200 else 3.4
    for grade, name in enumerate(results.classes):
        own, colour = results.table.y == grade, results.class_colours[grade]
        style: Any = {"marker": colours.marker(grade), "color": colour, "markersize": size}
        edge: Any = {"markeredgewidth": 0.3, "mec": colours.INK}
        zone = Patch(color=colours.tint(colour, ZONE_STRENGTH))
        panel.add_to_legend((zone, Line2D([], [], ls="", **style, **edge)), results.outcome(name))
        panel.dots(x[own & fitted], y[own & fitted], zorder=4, **style, **edge)
        edge = {"markeredgewidth": 0.7, "mfc": "white"}
        panel.dots(x[own & ~fitted], y[own & ~fitted], zorder=4, **style, **edge)
    if not fitted.all():
        hollow = Line2D([], [], ls="", marker="o", ms=3.5, mew=0.8, mfc="white", mec=colours.GREY)
        panel.add_to_legend(hollow, Message("figures.not_fitted"))


def _draw_risk_line(results: RunResults, chart: ChartFiles, panel: Panel) -> None:
    if line := chart.about.get("risk_line"):
        style: Any = BOUND_STYLES[""] | {"ls": "--"}
        x, y = np.transpose(line["points"])
        panel.line(x, y, **style, **ON_TOP)
        key = Line2D([], [], **style)
        panel.add_to_legend(key, subject_of(results, chart), f" = {line['risk']:g}")


def _from_steps(chart: ChartFiles, points: np.ndarray) -> np.ndarray:
    """Convert points from grid steps to the values on the axes."""
    steps = np.arange(len(chart.x))
    along = zip(points.T, (chart.x, chart.y), strict=True)
    return np.column_stack([np.interp(at, steps, nodes) for at, nodes in along])


def _draw_values(results: RunResults, chart: ChartFiles, cases: np.ndarray, panel: Panel) -> None:
    measured, surface, axes = results.table.y, chart.surface[0], panel.axes
    both = np.concatenate([surface.ravel(), measured])
    shading = {"cmap": VALUE_COLOURS, "vmin": both.min(), "vmax": both.max()}
    reach = 1e-6 * (np.abs(surface).max() or 1)
    bands = [surface.min() - reach, *chart.about["levels"], surface.max() + reach]
    axes.contourf(chart.x, chart.y, surface, bands, **shading)
    if (levels := chart.about["levels"]) and not chart.chosen:
        lines = axes.contour(chart.x, chart.y, surface, levels, colors="k", linewidths=0.6)
        lines.set_linestyle("-")
        for label in axes.clabel(lines, fmt="%g", fontsize=7, inline=False, zorder=5):
            label.set_bbox({"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.6})
    crowded, size = len(cases) > MOST_VECTOR_POINTS, 18 if len(cases) < 200 else 8
    # A case that fits the model has the colour of its ground, so only its edge shows it.
    edge = 0.3 * min(1, MOST_VECTOR_POINTS / len(cases))
    style = {"s": 5 if crowded else size, "lw": edge, "ec": "k", "rasterized": crowded}
    dots = axes.scatter(*cases.T, c=measured, zorder=1.5 if crowded else 4, **shading, **style)
    panel.colour_bar(dots, results.label(results.table.target), 48)
    ring = Line2D([], [], ls="", marker="o", ms=4, mew=0.5, mfc=colours.PALE, mec="k")
    panel.add_to_legend(ring, Message("figures.measured_case"))


def _depth_among_cases(chart: ChartFiles) -> np.ndarray:
    """Return each node's distance into the region of the cases in grid steps, negative outside it.

    Small gaps between the cases are closed, which gives one smooth outline in place of a disc
    around each case. Points that are unlike the cases stay outside.
    """
    near, radius = chart.distance <= NEAR, SMALLEST_GAP * len(chart.x)
    if near.all() or not near.any():
        return np.where(near, radius, -radius)
    margin = int(2 * radius)
    outside = ndimage.distance_transform_edt(~np.pad(near, margin))
    room = ndimage.distance_transform_edt(outside <= radius) - radius + 1.5
    room = room[(slice(margin, -margin),) * near.ndim]
    unlike = chart.distance >= 1
    return ndimage.gaussian_filter(np.where(unlike, -3, room.clip(-3, 3)), 1.5)


def _hatch_where_no_cases(chart: ChartFiles, is_crowded: bool, panel: Panel) -> None:
    """Hatch over the lines and under the cases. Crowded cases lie under the lines themselves."""
    axes, room = panel.axes, _depth_among_cases(chart)
    if room.min() >= 0:
        return
    if chart.sides == "x":
        place = {"transform": axes.get_xaxis_transform(), "zorder": 1.4}
        axes.fill_between(chart.x, 0, 1, room < 0, **NO_CASES, **place)
    else:
        rings = contours.zone_rings((0.5 - room / 2).clip(0, 1))
        outlines = [_from_steps(chart, ring) for ring in rings]
        _fill(outlines, panel, zorder=1.4 if is_crowded else 2.4, **NO_CASES)
    panel.add_to_legend(Patch(**NO_CASES), Message("figures.no_cases"))
