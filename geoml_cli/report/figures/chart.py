"""Design charts, drawn from the grid and outlines that experiment/charts.py saved."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from geoml_cli.derived import inputs_of
from geoml_cli.report import colours
from geoml_cli.report.panel import MOST_VECTOR_POINTS, Gallery, Panel, Plot
from geoml_cli.report.source import Source
from geoml_cli.runs.read import Run
from geoml_cli.text import listing

SIZE = (4.6, 3.6)
# Further than this from every training row, in lengths of the axes, the chart is faded.
NEAR = 0.1
PROBABILITIES = {0.1: ":", 0.5: "-.", 0.9: "--"}
ZONE_STRENGTH = 0.4


@dataclass(frozen=True)
class Saved:
    """A chart's files. The grids are indexed by y, then x."""

    about: dict[str, Any]
    x: np.ndarray
    y: np.ndarray
    distance: np.ndarray
    # The predicted values, or the scores with a grid for each class.
    surface: np.ndarray
    boundaries: dict[str, list[np.ndarray]]
    zones: dict[str, list[np.ndarray]]


def gallery(source: Source) -> Gallery:
    with source.run.reading("charts") as folder:
        names = [path.parent.name for path in folder.glob("*/chart.json")]
        names.sort(key=lambda name: int(name.partition("_")[0]))
    return Gallery(
        "Design charts",
        "What the final model predicts over two features. The chart is faded where no training "
        "case lies within a tenth of the axes: there the model only extrapolates. Most cases shown "
        "were fitted, so the chart looks more accurate than it is; trust the test scores.",
        [plot(source, Run(folder / name), f"chart {name}") for name in names],
    )


def plot(source: Source, files: Run, name: str) -> Plot:
    """`files` is the chart's own folder."""
    saved = _read(files, len(source.classes))
    with files.reading("chart.json"):
        model, target = saved.about["model"], source.label(source.data["target"])
        x, y = (source.label(saved.about[side]["feature"]) for side in "xy")
        note = _note(source, saved.about)
    fitted = np.isin(source.table.rows, source.run.json(f"models/{model}/model.json")["rows"])
    draw = partial(_draw, source, saved, fitted)
    return Plot(name, f"{target} predicted by {model}", draw, x, y, SIZE, note)


def _read(files: Run, classes: int) -> Saved:
    with files.reading("grid.csv"):
        rows = files.rows("grid.csv")[1]
        side = round(len(rows) ** 0.5)
        cells = [row[:2] + row[3:] if classes else [*row[:2], row[3], row[2]] for row in rows]
        grids = np.array(cells, dtype=float).T.reshape(3 + (classes or 1), side, side)
    return Saved(
        files.json("chart.json"),
        grids[0, 0],
        grids[1, :, 0],
        grids[2],
        grids[3:] if classes else grids[3],
        _outlines(files, "boundaries.csv"),
        _outlines(files, "zones.csv") if classes else {},
    )


def _outlines(files: Run, name: str) -> dict[str, list[np.ndarray]]:
    found: dict[str, list[np.ndarray]] = {}
    with files.reading(name):
        for (zone, _), rows in groupby(files.rows(name)[1], key=lambda row: row[:2]):
            found.setdefault(zone, []).append(np.array([row[2:] for row in rows], dtype=float))
    return found


def _held(source: Source, held: dict[str, Any]) -> str:
    value = held["value"]
    shown = f"{value:.6g}" if isinstance(value, float) else value or "missing"
    remarks = [held["source"]] * (held["source"] != "stated")
    remarks += ["OUTSIDE the training rows"] * held["outside_range"]
    text = f"{held['feature']} = {shown} {source.unit(held['feature'])}".strip()
    return f"{text} ({', '.join(remarks)})" if remarks else text


def _note(source: Source, about: dict[str, Any]) -> str:
    """How to read it, what was held, and whether the model can respond to both axes."""
    used = source.models[about["model"]]["features"]
    used = used + inputs_of(source.data["keys"]["derive"], used)
    held = [item for item in about["held"] if item["feature"] in used]
    held.sort(key=lambda item: item["source"] != "stated")
    lines = [
        f"The model does not use {about[side]['feature']}."
        for side in "xy"
        if about[side]["feature"] not in used
    ]
    if source.classes:
        lines.append("Zones show the predicted class, and markers each case's actual class.")
    if held:
        values = listing((_held(source, item) for item in held), 20)
        lines.append(f"Held: {values}. The cases have their own values of these.")
    return " ".join(lines)


def _draw(source: Source, saved: Saved, fitted: np.ndarray, panel: Panel) -> None:
    for side in "xy":
        axis = saved.about[side]
        if axis["log"]:
            panel.log_axis(side, axis["low"], axis["high"])
        panel.axes.set(**{f"{side}lim": (axis["low"], axis["high"])})
    cases = np.column_stack([source.table.columns[saved.about[side]["feature"]] for side in "xy"])
    if source.classes:
        _draw_zones(source, saved, panel)
        _draw_graded_cases(source, cases, fitted, panel)
        if source.models[saved.about["model"]]["probabilities"]:
            _draw_probabilities(source, saved, panel)
    else:
        _draw_values(source, saved, cases, panel)
    _fade(saved, panel)
    panel.axes.spines[:].set_visible(True)


def _draw_zones(source: Source, saved: Saved, panel: Panel) -> None:
    palette = colours.of_classes(len(source.classes), source.data["ordered"])
    for name, colour in zip(source.classes, palette, strict=True):
        fill = colours.tint(colour, ZONE_STRENGTH)
        if rings := [Path(ring, closed=True) for ring in saved.zones.get(name, [])]:
            panel.axes.add_artist(PathPatch(Path.make_compound_path(*rings), fc=fill, lw=0))
    lines = [line for lines in saved.boundaries.values() for line in lines]
    panel.axes.add_collection(LineCollection(lines, color=colours.INK, lw=1.1), autolim=False)


def _draw_graded_cases(source: Source, cases: np.ndarray, fitted: np.ndarray, panel: Panel) -> None:
    palette = colours.of_classes(len(source.classes), source.data["ordered"])
    (x, y), size = cases.T, 5 if len(cases) < 200 else 4
    for grade, (name, colour) in enumerate(zip(source.classes, palette, strict=True)):
        own = source.table.y == grade
        style: Any = {
            "marker": colours.marker(grade),
            "color": colour,
            "markersize": size,
            "zorder": 4,
        }
        edge: Any = {"markeredgewidth": 0.3, "mec": colours.INK}
        zone = Patch(color=colours.tint(colour, ZONE_STRENGTH))
        panel.key((zone, Line2D([], [], linestyle="", **style, **edge)), name)
        panel.dots(x[own & fitted], y[own & fitted], **style, **edge)
        panel.dots(x[own & ~fitted], y[own & ~fitted], mfc="white", markeredgewidth=0.8, **style)
    if not fitted.all():
        hollow = Line2D([], [], ls="", marker="o", ms=3.5, mew=0.8, mfc="white", mec=colours.GREY)
        panel.key(hollow, "hollow: not fitted on")


def _draw_probabilities(source: Source, saved: Saved, panel: Panel) -> None:
    chance = saved.surface[-1] if source.watched else saved.surface.max(axis=0)
    for level, dashes in PROBABILITIES.items():
        if chance.min() < level < chance.max():
            style: dict[str, Any] = {"colors": "#444444", "linewidths": 0.6, "linestyles": dashes}
            panel.axes.contour(saved.x, saved.y, chance, [level], **style)
            key = Line2D([], [], color="#444444", lw=0.6, ls=dashes)
            panel.key(key, f"P({source.watched or 'likeliest class'})", f" = {level}")


def _draw_values(source: Source, saved: Saved, cases: np.ndarray, panel: Panel) -> None:
    measured, axes = source.table.y, panel.axes
    both = np.concatenate([saved.surface.ravel(), measured])
    shading = {"cmap": colormaps["viridis_r"], "vmin": both.min(), "vmax": both.max()}
    reach = 1e-6 * (np.abs(saved.surface).max() or 1)
    bands = [saved.surface.min() - reach, *saved.about["levels"], saved.surface.max() + reach]
    axes.contourf(saved.x, saved.y, saved.surface, bands, **shading)
    if levels := saved.about["levels"]:
        lines = axes.contour(saved.x, saved.y, saved.surface, levels, colors="k", linewidths=0.6)
        lines.set_linestyle("-")
        for label in axes.clabel(lines, fmt="%g", fontsize=7, inline=False, zorder=5):
            label.set_bbox({"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.6})
    crowded = len(cases) > MOST_VECTOR_POINTS
    style = {"s": 3, "lw": 0, "rasterized": True} if crowded else {"s": 18, "lw": 0.5, "ec": "k"}
    dots = axes.scatter(*cases.T, c=measured, zorder=1.5 if crowded else 4, **shading, **style)
    bar = panel.figure.colorbar(dots, cax=panel.figure.add_axes((1.03, 0, 0.035, 1)))
    bar.set_label(panel.name(source.label(source.table.target), 48))
    ring = Line2D([], [], ls="", marker="o", ms=4, mew=0.5, mfc=colours.PALE, mec="k")
    panel.key(ring, "case, coloured as measured")


def _fade(saved: Saved, panel: Panel) -> None:
    if saved.distance.max() > NEAR:
        veil = {"colors": "white", "alpha": 0.72, "zorder": 2.4}
        panel.axes.contourf(saved.x, saved.y, saved.distance, [NEAR, 2], **veil)
        panel.key(Patch(fc="#f6f7f8", ec=colours.PALE), "faded: no cases near")
