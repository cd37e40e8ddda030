"""The figure of a design: its chart with the point on it, or for a table the limit in each row."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from geoml_cli.config.output_schema import Chart
from geoml_cli.errors import InputError
from geoml_cli.formula import inputs_of
from geoml_cli.messages import Message
from geoml_cli.queries.applicability import far_outside
from geoml_cli.queries.chart_layout import MARGIN, STEPS
from geoml_cli.queries.chart_plane import Plane
from geoml_cli.queries.charts import save_chart
from geoml_cli.queries.designs import problem_behind
from geoml_cli.queries.note.solution import Solution
from geoml_cli.queries.predict import fractile_column
from geoml_cli.report import colours
from geoml_cli.report.build import names_in_figures
from geoml_cli.report.figures import chart as chart_figure
from geoml_cli.report.panel import Panel, Plot
from geoml_cli.report.render import SavedFigure, render
from geoml_cli.runs.design_record import FoundDesign, range_ends
from geoml_cli.runs.folder import Folder
from geoml_cli.runs.stored_table import as_labels

# The axes in inches. They are wider than a chart's own, to leave the page room for text.
SIZE = (5.4, 2.9)
# In mm.
PAGE_WIDTH = 170
DESIGN_POINT: dict[str, Any] = {
    "marker": "*",
    "markersize": 12,
    "color": "#ffd400",
    "mec": colours.INK,
    "markeredgewidth": 0.8,
    "zorder": 8,
    "clip_on": False,
}


def design_plot(solution: Solution, folder: Path) -> Plot | None:
    """Return the figure of a solution, or None if no chart can pass through its design.

    `folder` takes the chart's files.
    """
    if solution.table:
        return _limit_plot(solution) if solution.found else None
    for axes in _possible_axes(solution):
        chart = _chart(solution, axes)
        if _passes_through_design(solution, chart):
            save_chart(folder, problem_behind(solution.problem, solution.designs[0]).model, chart)
            plot = chart_figure.plot(solution.results, Folder(folder), "chart")
            draw = partial(_draw_chart, solution, plot, axes)
            # The note's own table gives the held values.
            return replace(plot, title="", draw=draw, size=SIZE, note="")
    return None


def _possible_axes(solution: Solution) -> Iterator[list[str]]:
    """Yield the choices of axes, best first: two for grades or two features, and else one."""
    model, (first, *others) = solution.model, solution.problem.ranges
    if others:
        yield [first, others[0]]
    numeric = [name for name in model.used_features if name not in model.table.categories]
    if model.table.classes or len(numeric) == 2:
        partners = [name for name in numeric if name not in solution.moving]
        for name in sorted(partners, key=partial(_effect, solution), reverse=True):
            yield [first, name]
    yield [first]


def _effect(solution: Solution, feature: str) -> float:
    """Measure how far the answer at the design moves over the usual values of one feature."""
    model, at = solution.model, solution.model.table.features.index(feature)
    X = np.repeat(solution.predictor.X, 2, axis=0)
    X[:, at] = np.nanquantile(model.cases[:, at], [0.1, 0.9])
    predicted, scores = model.predict(X)[0]
    return float(np.ptp(predicted if scores is None else scores, axis=0).sum())


def _chart(solution: Solution, axes: list[str]) -> Chart:
    """Return the chart of the requirement, with all other inputs held as they are in the design."""
    problem, model = solution.problem, solution.model
    on_axes = {*axes, *inputs_of(model.formulas, axes), *model.followers(axes)}
    hold = {
        name: as_labels(values, model.table.categories.get(name, ()))[0]
        for name, values in solution.predictor.inputs.columns.items()
        if name not in on_axes and np.isfinite(values).all()
    }
    keys: dict[str, Any] = {"hold": hold}
    for side, name in zip("xy", axes, strict=False):
        keys |= {side: name, f"{side}_range": _widened_range(solution, name)}
    if problem.grades:
        keys |= {"levels": [problem.risk], "grade": model.table.classes[problem.grades[0]]}
    else:
        levels = [end for end in (problem.lowest, problem.highest) if np.isfinite(end)]
        risk = problem.question.risk or (1 - problem.question.confidence) / 2
        keys |= {"levels": levels, "risk": risk}
    return Chart.model_construct(**keys)


def _widened_range(solution: Solution, name: str) -> list[float] | None:
    """Return the ends of an axis whose design lies beyond the cases, or None for the usual ones."""
    values = np.append(solution.model.seen_values(name), solution.columns[name])
    low, high = np.nanmin(values), np.nanmax(values)
    if low < values[-1] < high or values[-1] in values[:-1]:
        return None
    margin = MARGIN * (high - low)
    return [max(low - margin, 0.9 * low) if low > 0 else low - margin, high + margin]


def _passes_through_design(solution: Solution, chart: Chart) -> bool:
    """Say whether the chart can be drawn, and gives the model the design's own features there."""
    try:
        plane = Plane(solution.model, chart)
        point = [axis.share(solution.columns[axis.feature]) * STEPS for axis in plane.axes]
        X = plane.features(np.column_stack(point))
        plane.features(np.array([[0.0] * len(point), [STEPS] * len(point)]))
    except InputError:
        return False
    used = solution.model.used
    return np.allclose(X[:, used], solution.predictor.X[:, used], rtol=1e-4, equal_nan=True)


def _draw_chart(solution: Solution, plot: Plot, axes: list[str], panel: Panel) -> None:
    plot.draw(panel)
    if not (design := solution.found.get(0)):
        return
    point = [solution.columns[name][0] for name in axes]
    if len(axes) == 1:
        point.append(_judged_by(solution, design))
    panel.dots([point[0]], [point[1]], Message("note.design_point"), **DESIGN_POINT)


def _judged_by(solution: Solution, design: FoundDesign) -> float:
    """Return the design's chance, or that bound of its value which is closest to its limit."""
    problem, prediction = solution.problem, design["prediction"]
    if problem.grades:
        return prediction["risk"]
    names = list(map(fractile_column, problem.tails.fractiles)) or ["lower", "upper"]
    low, high = prediction[names[0]], prediction[names[-1]]
    return low if low - problem.lowest < problem.highest - high else high


def save_plot(solution: Solution, plot: Plot, path: Path) -> SavedFigure:
    """Save a plot as SVG and in the format that `path` ends in, at the width of a page."""
    results, formats = solution.results, [path.suffix[1:]]
    settings = results.settings.model_copy(update={"formats": formats, "widths": [PAGE_WIDTH]})
    words = names_in_figures(results) + Message("note.design_point")
    return render([(path, [plot])], words, results.metrics["synthetic"], settings)[0]


def _limit_plot(solution: Solution) -> Plot:
    """Plot each row's limit against the numeric input that differs most, or else its number."""
    results = solution.results
    numeric = [name for name in solution.differing if name not in solution.model.table.categories]
    along = max(numeric, key=lambda name: len(np.unique(solution.columns[name])), default=None)
    x_label = results.label(along) if along else Message("figures.row")
    draw = partial(_draw_limits, solution, along)
    y_label, caption = results.label(solution.problem.objective), Message("note.limit_caption")
    return Plot("limit", "", draw, x_label, y_label, SIZE, caption=caption)


def _draw_limits(solution: Solution, along: str | None, panel: Panel) -> None:
    places = solution.columns[along] if along else np.arange(len(solution.designs)) + 1.0
    rows = np.argsort(places)
    if along:
        # One row far from the cases would squeeze all the others into a corner.
        is_far = far_outside(solution.model.seen_values(along), places)
        rows = rows[~is_far[rows] | np.isin(rows, list(solution.found))]
    x, designs = places[rows], [solution.designs[row] for row in rows]
    # A line would suggest that nothing else changes between the rows.
    is_curve = along is not None and solution.differ_only_in(along)
    if along and solution.varied_objective:
        _draw_past_cases(solution, along, solution.varied_objective, panel)
    limits = np.array([design["objective"] for design in designs], float)
    style: Any = {"color": colours.INK, "marker": "o", "ms": 4.5, "lw": 1.8, "zorder": 7}
    name = solution.results.labels.model(solution.model.name)
    panel.line(x, limits, name, ls="-" if is_curve else "", **style)
    for at, (model, opinions) in enumerate(solution.opinions.items()):
        others = [opinions[row]["objective"] if row in opinions else None for row in rows]
        style = {"color": colours.distinct(at), "marker": colours.marker(at + 1), "ms": 4}
        dashes = colours.dashes(at % 3 + 1) if is_curve else ""
        label = solution.results.labels.model(model)
        panel.line(x, np.array(others, float), label, ls=dashes, mfc="white", zorder=6, **style)
    ranges = [design["found"] and design["resampled"] for design in designs]
    if any(ranges):
        _draw_ranges(x, np.array([range_ends(r) if r else [np.nan] * 2 for r in ranges]), panel)
    if np.isnan(limits).any():
        foot = {"transform": panel.axes.get_xaxis_transform(), "clip_on": False, "zorder": 7}
        style = {"marker": "x", "color": colours.ALERT, "ls": "", "ms": 6, "mew": 1.5}
        absent = x[np.isnan(limits)]
        panel.line(absent, np.full(len(absent), 0.03), Message("note.no_design"), **style, **foot)
    if not along:
        panel.integer_ticks("x")
    chart_figure.draw_frame(panel)


def _draw_ranges(x: np.ndarray, ends: np.ndarray, panel: Panel) -> None:
    """Draw each row's range of the true limit. An open end runs to the frame."""
    panel.axes.update_datalim(np.column_stack([x.repeat(2), ends.ravel()]))
    panel.axes.autoscale_view()
    frame = panel.axes.set_ylim(panel.axes.get_ylim())
    bars = panel.axes.vlines(x, *ends.clip(*frame).T, color=colours.INK, lw=0.8, zorder=6)
    panel.add_to_legend(bars, Message("note.true_limit"))


def _draw_past_cases(solution: Solution, x_name: str, y_name: str, panel: Panel) -> None:
    """Draw the cases behind the limits, with those that broke the requirement apart."""
    model, problem = solution.model, solution.problem
    x, y = model.past_values(x_name), model.past_values(y_name)
    outcome = model.table.y[model.positions]
    if problem.grades:
        broke = np.isin(outcome, problem.grades)
    else:
        broke = (outcome < problem.lowest) | (outcome > problem.highest)
    panel.dots(x[~broke], y[~broke], Message("note.case_kept"), color=colours.PALE, markersize=2.5)
    style: Any = {"color": colours.ALERT, "marker": "^", "markersize": 3.5}
    panel.dots(x[broke], y[broke], Message("note.case_broke"), **style)
