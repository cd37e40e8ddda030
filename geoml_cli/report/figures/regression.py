"""How measured values were predicted: parity plots, errors and the Taylor diagram."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.collections import LineCollection
from matplotlib.mlab import GaussianKDE
from matplotlib.patches import Patch

from geoml_cli.evaluation.metrics import relative_errors
from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.figures.features import bin_edges
from geoml_cli.report.labels import closed_up, metric_name
from geoml_cli.report.panel import (
    SMALL,
    SQUARE,
    WIDE,
    Gallery,
    Panel,
    Plot,
    room_for_names,
    side_by_side,
)
from geoml_cli.report.results import ON_ROWS, RunResults
from geoml_cli.runs.record import Role

# The rays of a Taylor diagram, with one quadrant and with two.
CORRELATIONS = (0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.99)
CORRELATIONS_OF_BOTH_SIGNS = (-0.9, -0.6, -0.3, 0, 0.3, 0.6, 0.8, 0.9, 0.99)
# The axes reach this far beyond the outer arc, to hold its labels.
REACH = 1.2
Point = tuple[float, float]

# Shares of the measured value, with the strength of each band's colour.
BANDS = {0.2: 0.13, 0.1: 0.3}


def position(actual: np.ndarray, predicted: np.ndarray) -> Point:
    """Place a model at SD × r across and SD × sqrt(1 - r²) up. `actual` must not be constant."""
    across = np.cov(actual, predicted, bias=True)[0, 1] / actual.std()
    return across, np.sqrt(max(predicted.var() - across**2, 0))


def _taylor(results: RunResults) -> Gallery:
    plots = []
    if results.test_rows["actual"].nunique() > 2:
        actual = results.test_rows["actual"].to_numpy()
        points = {
            results.labels.model(name): position(actual, frame["predicted"].to_numpy())
            for name, frame in results.test_predictions.items()
        }
        furthest = max(actual.std(), *(np.hypot(*point) for point in points.values()))
        radii = ticker.MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, 1.08 * furthest)
        # A baseline lies just left of the origin, and does not need the second quadrant.
        both_signs = min(across for across, _ in points.values()) < -0.04 * radii[-1]
        draw = partial(_draw_taylor, actual.std(), points, np.asarray(radii), both_signs)
        label = results.label(results.data["target"], Message("figures.standard_deviation"))
        x, y, size = label, "" if both_signs else label, (5.4 if both_signs else 2.7, 2.7)
        title = Message("figures.on_test_rows", subject=Message("figures.taylor"))
        plots = [Plot("taylor", title, draw, x, y, size, to_scale=True)]
    caption = Message("figures.taylor_caption", repeat=results.first_repeat)
    return Gallery(Message("figures.taylor"), caption, plots)


def _arc(radius: float, end: float, centre: float = 0) -> np.ndarray:
    """Return points of shape (n, 2), from the horizontal axis to the angle `end`."""
    angles = np.linspace(0, end, 60)
    return np.column_stack([centre + radius * np.cos(angles), radius * np.sin(angles)])


def _draw_taylor(
    measured: float, points: dict[str, Point], radii: np.ndarray, both_signs: bool, panel: Panel
) -> None:
    axes, outer = panel.axes, radii[-1]
    end, low = (np.pi, -outer) if both_signs else (np.pi / 2, 0)
    axes.set(xlim=(low * REACH, outer * REACH), ylim=(0, outer * REACH))
    has_long_numbers = max(len(f"{radius:g}") for radius in radii) > 4
    axes.set(xticks=radii[::2] if has_long_numbers else radii, yticks=[] if both_signs else radii)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.spines["bottom"].set_bounds(low, outer)
    axes.spines["left"].set(visible=not both_signs, bounds=(0, outer))
    _draw_correlations(outer, both_signs, panel)
    rings = [_arc(radius, end) for radius in radii[1:-1]]
    axes.add_collection(LineCollection(rings, color=colours.PALE, lw=0.4), autolim=False)
    panel.line(*_arc(outer, end).T, color="black", linewidth=0.6)
    panel.line(*_arc(measured, end).T, color=colours.INK, linewidth=0.6, linestyle="--")
    marks = {"clip_on": False, "zorder": 4, "markeredgewidth": 0.4, "mec": "white"}
    label = Message("figures.measured")
    panel.dots([measured], [0], label, marker="*", markersize=11, color=colours.INK, **marks)
    for at, (name, (across, up)) in enumerate(points.items()):
        style = {"color": colours.distinct(at), "marker": colours.marker(at), "markersize": 6.5}
        panel.dots([across], [up], name, **style, **marks)
    _draw_error_arcs(measured, radii, low, panel)


def _draw_correlations(outer: float, both_signs: bool, panel: Panel) -> None:
    rays = []
    for r in CORRELATIONS_OF_BOTH_SIGNS if both_signs else CORRELATIONS:
        tip = outer * np.array([r, np.sqrt(1 - r**2)])
        rays.append([(0, 0), tip])
        x, y = tip * 1.06
        panel.text(x, y, f"{r:g}".replace("-", "−"), rotation=-np.degrees(np.arcsin(r)))
    panel.axes.add_collection(LineCollection(rays, color=colours.PALE, lw=0.4), autolim=False)
    corner = 1.18 * outer / np.sqrt(2)
    panel.text(corner, corner, Message("figures.correlation_axis"), rotation=-45, fontsize=8)


def _draw_error_arcs(measured: float, radii: np.ndarray, low: float, panel: Panel) -> None:
    """Draw arcs of equal centred RMSE around the measured values, within the diagram."""
    for error in radii[1:-1]:
        arc = _arc(error, np.pi, measured)
        arc = arc[(np.hypot(*arc.T) <= radii[-1]) & (arc[:, 0] >= low)]
        label = Message("figures.centred_rmse") if error == radii[1] else ""
        panel.line(arc[:, 0], arc[:, 1], label, color=colours.GREY, linewidth=0.6, linestyle=":")
        if len(arc):
            backing = {"fc": "white", "ec": "none", "pad": 0.4}
            x, y = arc[arc[:, 1].argmax()]
            panel.text(x, y, f"{error:g}", color=colours.GREY, fontsize=6.5, bbox=backing)


def galleries(results: RunResults) -> list[Gallery]:
    """Return the galleries of a run on values, and none for classes."""
    if results.classes:
        return []
    target, names, repeat = results.data["target"], results.row_names, results.first_repeat
    error, value = results.label(target, Message("figures.error")), results.label(target)
    row = results.row_label if names else Message("figures.row")
    size = SMALL if 0 < len(names) <= 24 else (WIDE[0], 1.05)
    least = room_for_names(len(names))
    strip: dict[str, Any] = {"x_label": row, "size": size, "least_width": least}
    frames = {name: with_errors(frame) for name, frame in results.test_predictions.items()}

    def gallery(
        stem: str, title: str, caption: str, draw: Callable[[Any, Panel], None], **layout: Any
    ) -> Gallery:
        plots = []
        for name, frame in frames.items():
            heading = Message("figures.on_test_rows", subject=results.labels.model(name))
            plot = Plot(f"{stem} {name}", heading, partial(draw, frame), **layout)
            plots.append(replace(plot, on_request=results.is_baseline(name)))
        return Gallery.named(stem, plots, title, caption, repeat=repeat)

    words, draw = ("figures.one_by_one", "figures.values_caption"), partial(_draw_rows, names)
    by_row = [gallery("rows", *words, draw, y_label=value, **strip)]
    words = "figures.errors", "figures.errors_caption"
    draw = partial(_draw_errors, names, "error")
    by_row.append(gallery("errors", *words, draw, y_label=error, **strip))
    if results.test_rows["actual"].all():
        draw = partial(_draw_errors, names, "percent_error")
        words = "figures.relative_errors", "figures.relative_errors_caption"
        label = Message("figures.relative_error")
        by_row.append(gallery("relative errors", *words, draw, y_label=label, **strip))
    words, label = ("figures.spread", "figures.spread_caption"), Message("figures.rows")
    spread = gallery("error histogram", *words, _draw_spread, x_label=error, y_label=label)
    test, train = parity(results, "test"), parity(results, "train")
    both = side_by_side(train, test, "predicted", test.title)
    return [both, test, train, _taylor(results), *by_row, spread]


def summary(results: RunResults) -> Gallery:
    """Return the report's first figure: the default model's test rows, predicted and measured."""
    model = results.metrics["default_model"]
    frame = results.test_predictions[model]
    plot = parity(results, "test").plots[list(results.models).index(model)]
    caption = closed_up(Message("figures.summary_values", repeat=results.first_repeat))
    draw = partial(_draw_summary, frame)
    plot = replace(plot, name="summary", draw=draw, note="", caption=caption, on_request=False)
    return Gallery(Message("figures.parity"), "", [plot])


def _draw_summary(frame: Any, panel: Panel) -> None:
    ends = _ends([frame])
    panel.axes.set(xlim=ends, ylim=ends)
    panel.line(ends, ends, color=colours.GREY, linewidth=0.7, zorder=1)
    panel.dots(frame["actual"], frame["predicted"], alpha=0.7)
    corner = {"transform": panel.axes.transAxes, "color": colours.GREY}
    panel.text(0.04, 0.97, Message("figures.too_high"), ha="left", **corner)
    panel.text(0.99, 0.04, Message("figures.too_low"), ha="right", **corner)


def parity(results: RunResults, role: Role) -> Gallery:
    """Plot predicted against measured values, with a panel for each model."""
    x, y = map(results.target_label, ("figures.measured_target", "figures.predicted_target"))
    repeats = results.metrics["split"]["repeats"]
    note = Message("figures.parity_repeats", repeats=repeats) if repeats > 1 else ""
    frames = {"test": results.test_predictions, "train": results.train_predictions}
    plots = []
    for name in results.models:
        # A model's two panels share their scale, so that their scatter can be compared.
        ends = _ends([by_model[name] for by_model in frames.values()])
        draw = partial(_draw_parity, frames[role][name], ends, _scores(results, name, role))
        title = Message(ON_ROWS[role], subject=results.labels.model(name))
        stem = f"predicted {name}" if role == "test" else f"predicted train {name}"
        own_note, idle = note if role == "test" else "", results.is_baseline(name)
        plots.append(Plot(stem, title, draw, x, y, SQUARE, own_note, on_request=idle))
    return Gallery.named(f"predicted {role}", plots, "figures.parity", "figures.parity_caption")


def _scores(results: RunResults, model: str, role: Role) -> list[str]:
    """Word a model's R² and RMSE, with the same numbers as in the file tables/results."""
    scores = results.models[model][role]
    units = {"r2": "", "rmse": results.unit(results.data["target"])}
    return [
        f"{metric_name(metric)} = {results.number(scores[metric])} {unit}".strip()
        for metric, unit in units.items()
        if scores.get(metric) is not None
    ]


def with_errors(frame: Any) -> Any:
    """Add each prediction's signed `error`, and its size over the actual value in per cent."""
    actual, predicted = frame["actual"].to_numpy(), frame["predicted"].to_numpy()
    percent = 100 * relative_errors(actual, predicted)
    return frame.assign(error=predicted - actual, percent_error=percent)


def _ends(frames: list[Any]) -> np.ndarray:
    """Return the ends of an axis that holds these measured and predicted values."""
    both = np.concatenate([frame[["actual", "predicted"]].to_numpy() for frame in frames])
    margin = 0.05 * (np.ptp(both) or np.abs(both).max() or 1)
    return np.array([both.min() - margin, both.max() + margin])


def _draw_parity(frame: Any, ends: np.ndarray, scores: list[str], panel: Panel) -> None:
    panel.axes.set(xlim=ends, ylim=ends)
    panel.line(ends, ends, "1:1", color=colours.GREY, linewidth=0.7, zorder=1)
    # A share of the measured value means nothing on a scale that passes through zero.
    if (frame["actual"] >= 0).all() or (frame["actual"] <= 0).all():
        x = np.sort([*ends, np.clip(0, *ends)])
        for share, strength in BANDS.items():
            fill = colours.tint(colours.GREY, strength)
            panel.axes.fill_between(x, x * (1 - share), x * (1 + share), fc=fill, zorder=0)
            panel.add_to_legend(Patch(color=fill), f"±{share:.0%}")
    panel.dots(frame["actual"], frame["predicted"], alpha=0.8, markersize=3)
    lines = "\n".join(panel.fit_name(score, 26).replace("= -", "= −") for score in scores)
    panel.text(0.04, 0.99, lines, transform=panel.axes.transAxes, ha="left", va="top")


def _positions(names: list[str], frame: Any, panel: Panel) -> np.ndarray:
    """Place a few rows side by side under their names, and many at their row numbers."""
    if names:
        panel.set_x_names(names)
    return np.arange(len(frame)) if names else frame["row"]


def _draw_rows(names: list[str], frame: Any, panel: Panel) -> None:
    x, actual, predicted = _positions(names, frame, panel), frame["actual"], frame["predicted"]
    if names:
        panel.axes.vlines(x, actual, predicted, color=colours.PALE, linewidth=0.8, zorder=1)
    panel.dots(x, actual, Message("figures.measured"), color=colours.INK)
    panel.dots(x, predicted, Message("figures.predicted"), color=colours.distinct(1), marker="D")


def _draw_errors(names: list[str], column: str, frame: Any, panel: Panel) -> None:
    x = _positions(names, frame, panel)
    panel.axes.axhline(0, color=colours.GREY, linewidth=0.6)
    if names:
        panel.axes.vlines(x, 0, frame[column], color=colours.BLUE)
    panel.dots(x, frame[column])


def _draw_spread(frame: Any, panel: Panel) -> None:
    errors, fill = frame["error"].to_numpy(), colours.tint(colours.BLUE, 0.4)
    counts, edges, _ = panel.axes.hist(errors, bin_edges(errors), histtype="stepfilled", color=fill)
    panel.axes.axvline(0, color=colours.GREY, linewidth=0.6)
    panel.integer_ticks("y")
    if np.count_nonzero(counts) > 1:
        density = GaussianKDE(errors)
        margin = 3 * density.factor * errors.std(ddof=1)
        x = np.linspace(errors.min() - margin, errors.max() + margin, 150)
        panel.line(x, density(x) * len(errors) * (edges[1] - edges[0]), color=colours.BLUE)
