"""Design charts, drawn from the grid and outlines that experiment/charts.py chart."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from geoml_cli.derived import inputs_of
from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.panel import MOST_VECTOR_POINTS, Gallery, Panel, Plot
from geoml_cli.report.results import RunResults
from geoml_cli.runs.read import Run
from geoml_cli.text import listing

SIZE = (4.6, 3.6)
# Further than this from every training row, in lengths of the axes, the chart is faded.
NEAR = 0.1
PROBABILITIES = {0.1: ":", 0.5: "-.", 0.9: "--"}
ZONE_STRENGTH = 0.4


@dataclass(frozen=True)
class ChartFiles:
    """A chart's files. The grids are indexed by y, then x."""

    about: dict[str, Any]
    x: np.ndarray
    y: np.ndarray
    distance: np.ndarray
    # One grid of predicted values, or a grid of scores for each class.
    surface: np.ndarray
    boundaries: dict[str, list[np.ndarray]]
    zones: dict[str, list[np.ndarray]]


def gallery(results: RunResults) -> Gallery:
    with results.run.reading("charts") as folder:
        names = [path.parent.name for path in folder.glob("*/chart.json")]
        names.sort(key=lambda name: int(name.partition("_")[0]))
    plots = [plot(results, Run(folder / name), f"chart {name}") for name in names]
    return Gallery(Message("figures.charts"), Message("figures.charts_caption"), plots)


def plot(results: RunResults, files: Run, name: str) -> Plot:
    """`files` is the chart's own folder."""
    chart = _read(files, len(results.classes))
    with files.reading("chart.json"):
        model, target = chart.about["model"], results.label(results.data["target"])
        x, y = (results.label(chart.about[side]["feature"]) for side in "xy")
        note = _note(results, chart.about)
    fitted = np.isin(results.table.rows, results.run.json(f"models/{model}/model.json")["rows"])
    draw = partial(_draw, results, chart, fitted)
    title = Message("figures.chart_title", target=target, model=model)
    return Plot(name, title, draw, x, y, SIZE, note)


def _read(files: Run, classes: int) -> ChartFiles:
    with files.reading("grid.csv"):
        # Columns go by position, since the first two bear the user's names.
        frame = files.frame("grid.csv")
        columns = [0, 1, *range(3, 4 + classes)] if classes else [0, 1, 3, 2]
        side = round(len(frame) ** 0.5)
        x, y, distance, *surface = frame.iloc[:, columns].to_numpy(float).T.reshape(-1, side, side)
    about, boundaries = files.json("chart.json"), _outlines(files, "boundaries.csv")
    zones = _outlines(files, "zones.csv") if classes else {}
    return ChartFiles(about, x[0], y[:, 0], distance, np.array(surface), boundaries, zones)


def _outlines(files: Run, name: str) -> dict[str, list[np.ndarray]]:
    """The lines of each zone or level, as points by x and y."""
    found: dict[Any, list[np.ndarray]] = {}
    with files.reading(name):
        frame = files.frame(name, text=["zone"]).set_axis(["zone", "line", "x", "y"], axis=1)
        for (zone, _), points in frame.groupby(["zone", "line"], sort=False):
            found.setdefault(zone, []).append(points[["x", "y"]].to_numpy(float))
    return found


def _held(results: RunResults, held: dict[str, Any]) -> str:
    value = held["value"]
    shown = f"{value:.6g}" if isinstance(value, float) else value or Message("figures.held_missing")
    setting = f"{held['feature']} = {shown} {results.unit(held['feature'])}".strip()
    remarks = [] if held["source"] == "stated" else [Message(f"figures.held_{held['source']}")]
    if held["outside_range"]:
        remarks.append(Message("figures.held_outside"))
    if remarks:
        return Message("figures.held_with_remarks", setting=setting, remarks=remarks)
    return setting


def _note(results: RunResults, about: dict[str, Any]) -> str:
    """How to read it, what was held, and whether the model can respond to both axes."""
    used = results.models[about["model"]]["features"]
    used = used + inputs_of(results.data["keys"]["derive"], used)
    held = [item for item in about["held"] if item["feature"] in used]
    held.sort(key=lambda item: item["source"] != "stated")
    lines = [
        Message("figures.axis_unused", feature=about[side]["feature"])
        for side in "xy"
        if about[side]["feature"] not in used
    ]
    if results.classes:
        lines.append(Message("figures.zones_and_markers"))
    if held:
        values = listing((_held(results, item) for item in held), 20)
        lines.append(Message("figures.held", values=values))
    return " ".join(lines)


def _draw(results: RunResults, chart: ChartFiles, fitted: np.ndarray, panel: Panel) -> None:
    for side in "xy":
        axis = chart.about[side]
        if axis["log"]:
            panel.log_axis(side, axis["low"], axis["high"])
        panel.axes.set(**{f"{side}lim": (axis["low"], axis["high"])})
    cases = np.column_stack([results.table.columns[chart.about[side]["feature"]] for side in "xy"])
    if results.classes:
        _draw_zones(results, chart, panel)
        _draw_cases(results, cases, fitted, panel)
        if results.models[chart.about["model"]]["probabilities"]:
            _draw_probabilities(results, chart, panel)
    else:
        _draw_values(results, chart, cases, panel)
    _fade(chart, panel)
    panel.axes.spines[:].set_visible(True)


def _draw_zones(results: RunResults, chart: ChartFiles, panel: Panel) -> None:
    for name, colour in zip(results.classes, results.class_colours, strict=True):
        fill = colours.tint(colour, ZONE_STRENGTH)
        if rings := [Path(ring, closed=True) for ring in chart.zones.get(name, [])]:
            panel.axes.add_artist(PathPatch(Path.make_compound_path(*rings), fc=fill, lw=0))
    lines = [line for lines in chart.boundaries.values() for line in lines]
    panel.axes.add_collection(LineCollection(lines, color=colours.INK, lw=1.1), autolim=False)


def _draw_cases(results: RunResults, cases: np.ndarray, fitted: np.ndarray, panel: Panel) -> None:
    (x, y), size = cases.T, 5 if len(cases) < 200 else 4
    for grade, (name, colour) in enumerate(
        zip(results.classes, results.class_colours, strict=True)
    ):
        own = results.table.y == grade
        style: Any = {"marker": colours.marker(grade), "color": colour, "markersize": size}
        edge: Any = {"markeredgewidth": 0.3, "mec": colours.INK}
        zone = Patch(color=colours.tint(colour, ZONE_STRENGTH))
        panel.add_to_legend((zone, Line2D([], [], linestyle="", **style, **edge)), name)
        panel.dots(x[own & fitted], y[own & fitted], zorder=4, **style, **edge)
        edge = {"markeredgewidth": 0.8, "mfc": "white"}
        panel.dots(x[own & ~fitted], y[own & ~fitted], zorder=4, **style, **edge)
    if not fitted.all():
        hollow = Line2D([], [], ls="", marker="o", ms=3.5, mew=0.8, mfc="white", mec=colours.GREY)
        panel.add_to_legend(hollow, Message("figures.not_fitted"))


def _draw_probabilities(results: RunResults, chart: ChartFiles, panel: Panel) -> None:
    chance = chart.surface[-1] if results.hazard_class else chart.surface.max(axis=0)
    subject = results.hazard_class or Message("figures.likeliest_class")
    for level, dashes in PROBABILITIES.items():
        if chance.min() < level < chance.max():
            style: dict[str, Any] = {"colors": "#444444", "linewidths": 0.6, "linestyles": dashes}
            panel.axes.contour(chart.x, chart.y, chance, [level], **style)
            key = Line2D([], [], color="#444444", lw=0.6, ls=dashes)
            panel.add_to_legend(key, f"P({subject})", f" = {level}")


def _draw_values(results: RunResults, chart: ChartFiles, cases: np.ndarray, panel: Panel) -> None:
    measured, surface, axes = results.table.y, chart.surface[0], panel.axes
    both = np.concatenate([surface.ravel(), measured])
    shading = {"cmap": colormaps["viridis_r"], "vmin": both.min(), "vmax": both.max()}
    reach = 1e-6 * (np.abs(surface).max() or 1)
    bands = [surface.min() - reach, *chart.about["levels"], surface.max() + reach]
    axes.contourf(chart.x, chart.y, surface, bands, **shading)
    if levels := chart.about["levels"]:
        lines = axes.contour(chart.x, chart.y, surface, levels, colors="k", linewidths=0.6)
        lines.set_linestyle("-")
        for label in axes.clabel(lines, fmt="%g", fontsize=7, inline=False, zorder=5):
            label.set_bbox({"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.6})
    crowded = len(cases) > MOST_VECTOR_POINTS
    style = {"s": 3, "lw": 0, "rasterized": True} if crowded else {"s": 18, "lw": 0.5, "ec": "k"}
    dots = axes.scatter(*cases.T, c=measured, zorder=1.5 if crowded else 4, **shading, **style)
    bar = panel.figure.colorbar(dots, cax=panel.figure.add_axes((1.03, 0, 0.035, 1)))
    bar.set_label(panel.fit_name(results.label(results.table.target), 48))
    ring = Line2D([], [], ls="", marker="o", ms=4, mew=0.5, mfc=colours.PALE, mec="k")
    panel.add_to_legend(ring, Message("figures.measured_case"))


def _fade(chart: ChartFiles, panel: Panel) -> None:
    if chart.distance.max() > NEAR:
        veil = {"colors": "white", "alpha": 0.72, "zorder": 2.4}
        panel.axes.contourf(chart.x, chart.y, chart.distance, [NEAR, 2], **veil)
        panel.add_to_legend(Patch(fc="#f6f7f8", ec=colours.PALE), Message("figures.faded"))
