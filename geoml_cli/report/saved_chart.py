"""Reads the files of a design chart, which queries/charts.py saves, and words its caption."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from geoml_cli.formula import inputs_of
from geoml_cli.messages import Message
from geoml_cli.report.results import RunResults
from geoml_cli.runs.folder import Folder
from geoml_cli.runs.record import AxisRecord, ChartRecord, HeldRecord
from geoml_cli.runs.text import short_coverage
from geoml_cli.text import listing, number, rounded

# A point is near the cases if a training row lies within this share of the axes' lengths.
NEAR = 0.1
# Lists of lines by name. Each line is an array of points.
Lines = dict[str, list[np.ndarray]]


@dataclass(frozen=True)
class ChartFiles:
    """A chart's files. The grids are indexed by y, then x; without a y axis, by x alone."""

    about: ChartRecord
    x: np.ndarray
    # Empty without a y axis.
    y: np.ndarray
    # For classes, the one that is predicted at each node.
    grades: np.ndarray
    distance: np.ndarray
    # One grid of predicted values, or a grid of scores for each class.
    surface: np.ndarray
    boundaries: Lines
    zones: Lines
    # The lines of each chosen level, by bound. Those of a chance stand under "".
    chosen: dict[float, Lines]
    # The grids of a value's `lower` and `upper` bounds, if levels were chosen.
    bounds: dict[str, np.ndarray]

    @property
    def axes(self) -> dict[str, AxisRecord]:
        """The x axis and any y axis, by side."""
        return {"x": self.about["x"]} | ({"y": self.about["y"]} if self.about["y"] else {})

    @property
    def risk(self) -> float:
        """The risk at which the bounds are drawn, or 0 if the chart has none."""
        return self.about["risk"] or 0

    @property
    def sides(self) -> str:
        return "".join(self.axes)


def read_chart(files: Folder, classes: int) -> ChartFiles:
    """Read a chart's folder, given the run's number of classes, which is 0 for values."""
    with files.reading("chart.json"):
        about: ChartRecord = files.json("chart.json")
        axes = 2 if about["y"] else 1
    with files.reading("grid.csv"):
        # Columns go by position, since the first ones bear the user's names.
        frame = files.frame("grid.csv", text=["predicted"] if classes else [])
        heights = range(axes + 2, axes + 2 + classes) if classes else [axes]
        shape = [round(len(frame) ** (1 / axes))] * axes
        grids = frame.iloc[:, [0, axes - 1, axes + 1, *heights]].to_numpy(float).T
        x, y, distance, *surface = grids.reshape(-1, *shape)
        grades = frame.iloc[:, axes].to_numpy().reshape(shape)
        ends = frame.iloc[:, axes + 2 + classes :].items()
        bounds = {str(name): column.to_numpy(float).reshape(shape) for name, column in ends}
    boundaries: Lines = {}
    zones: Lines = {}
    chosen: dict[float, Lines] = {level: {} for level in about["chosen_levels"]}
    for name, kind, line in _outlines(files, "boundaries.csv", axes):
        if classes and not kind:
            boundaries.setdefault(name, []).append(line)
        elif classes:
            chosen[kind].setdefault("", []).append(line)
        elif chosen:
            chosen[name].setdefault(kind or "median", []).append(line)
    for name, _, ring in _outlines(files, "zones.csv", axes) if classes else []:
        zones.setdefault(name, []).append(ring)
    x, y = (x[0], y[:, 0]) if axes == 2 else (x, np.empty(0))
    surfaces = np.array(surface)
    return ChartFiles(about, x, y, grades, distance, surfaces, boundaries, zones, chosen, bounds)


def _outlines(files: Folder, name: str, axes: int) -> Iterator[tuple[Any, Any, np.ndarray]]:
    """Yield each line's zone or level, its chance or bound if any, and its points by axes."""
    with files.reading(name):
        frame = files.frame(name, text=["zone"])
        frame = frame.set_axis(range(frame.shape[1]), axis=1).reindex(columns=range(axes + 3))
        for (zone, _), rows in frame.groupby([0, 1], sort=False):
            kinds = rows[axes + 2].dropna().tolist()
            yield zone, kinds[0] if kinds else None, rows.iloc[:, 2:-1].to_numpy(float)


def subject_of(results: RunResults, chart: ChartFiles) -> str:
    """Name what the chosen levels and the reversals refer to: the target, or a chance."""
    if not (grades := [results.outcome(grade) for grade in chart.about["hazard"]]):
        return results.labels.column(results.data["target"])
    name = Message("queries.or_worse", grade=grades[0]) if len(grades) > 1 else grades[0]
    return f"P({name})"


def remarks(results: RunResults, chart: ChartFiles) -> Iterator[str]:
    """Say which chosen levels are not on the chart, and where the model reverses."""
    about, subject = chart.about, subject_of(results, chart)
    if about["held"] and chart.distance.min() > NEAR:
        yield Message("chart.no_cases_near")
    if results.classes and about["chosen_levels"] and not about["hazard"]:
        yield Message("chart.no_chances", model=results.labels.model(about["model"]))
    else:
        yield from _remarks_on_levels(results, chart)
    if about["risk"]:
        yield from _remarks_on_bounds(results, chart)
    if dips := about.get("dips"):
        yield Message("chart.dips", names=map(results.labels.column, dips))
    for reversal in about["reversals"]:
        at, (start, end) = chart.sides.index(reversal["side"]), reversal["points"]
        feature = results.labels.column(chart.axes[reversal["side"]]["feature"])
        first, last = (
            rounded(v) if isinstance(v, float) else results.labels.grade(v)
            for v in reversal["heights"]
        )
        place = Message(
            "chart.between", feature=feature, start=rounded(start[at]), end=rounded(end[at])
        )
        if about["y"]:
            other = results.labels.column(chart.axes[chart.sides[1 - at]]["feature"])
            place = Message(
                "chart.between_at", between=place, other=other, value=rounded(start[1 - at])
            )
        change = {"feature": feature, "first": first, "last": last, "place": place}
        yield Message(f"chart.reverses_{reversal['trend']}", subject=subject, **change)
    if about["reversals"]:
        yield Message("chart.reversal_advice")


def hazard_chance(results: RunResults, chart: ChartFiles) -> np.ndarray:
    return chart.surface[list(map(results.classes.index, chart.about["hazard"]))].sum(axis=0)


def _remarks_on_levels(results: RunResults, chart: ChartFiles) -> Iterator[str]:
    """Say which chosen levels have no line at all, and why."""
    subject, absent = subject_of(results, chart), []
    heights = hazard_chance(results, chart) if results.classes else chart.surface[0]
    for level, lines in chart.chosen.items():
        if not lines and heights.min() < level < heights.max():
            yield Message("chart.only_in_dips", subject=subject, level=level)
        elif not lines:
            absent.append(f"{level:g}")
    if absent:
        yield Message("chart.level_not_reached", subject=subject, levels=absent)


def _remarks_on_bounds(results: RunResults, chart: ChartFiles) -> Iterator[str]:
    """Say which bounds are missing from the chart, and whether they held on the test rows."""
    if not chart.bounds:
        yield Message("chart.no_bounds", risk=chart.risk)
        return
    for level, lines in chart.chosen.items():
        for name, ends in chart.bounds.items():
            if not lines or name in lines:
                continue
            bound = bound_name(name, chart.risk)
            if ends.min() < level < ends.max():
                subject = Message("chart.the_bound", bound=bound)
                yield Message("chart.only_in_dips", subject=subject, level=level)
            else:
                side = "above" if ends.min() >= level else "below"
                yield Message(f"chart.bound_{side}", bound=bound, level=level)
    yield from short_coverage(results.labelled_metrics, results.labels.model(chart.about["model"]))


def bound_name(bound: str, risk: float) -> Message:
    return Message(f"chart.line_{bound}", percent=100 * (1 - risk))


def _held(results: RunResults, held: HeldRecord) -> str:
    value = held["value"]
    if isinstance(value, float):
        # A stated value is shown as it was typed. A median needs no more than four digits.
        shown = f"{value:g}" if held["source"] == "stated" else number(value)
    else:
        shown = value or Message("figures.held_missing")
    name = results.labels.column(held["feature"])
    setting = f"{name} = {shown} {results.unit(held['feature'])}".strip()
    remarks = [] if held["source"] == "stated" else [Message(f"figures.held_{held['source']}")]
    if held["outside_range"]:
        remarks.append(Message("figures.held_outside"))
    if remarks:
        return Message("figures.held_with_remarks", setting=setting, remarks=remarks)
    return setting


def _used_columns(results: RunResults, chart: ChartFiles) -> list[str]:
    used = results.models[chart.about["model"]]["features"]
    return used + inputs_of(results.run.data_keys()["derive"], used)


def conditions(results: RunResults, chart: ChartFiles) -> list[str]:
    """State the values of the other features, without which the chart would mean nothing."""
    about, used = chart.about, _used_columns(results, chart)
    held = [item for item in about["held"] if item["feature"] in used]
    held.sort(key=lambda item: item["source"] != "stated")
    lines: list[str] = []
    if local := about.get("local"):
        lines.append(Message("chart.for_site", count=local["cases"]))
    if held:
        values = listing((_held(results, item) for item in held), 20)
        lines.append(Message("figures.held", values=values))
    if following := [name for name in about.get("following", []) if name in used]:
        lines.append(Message("chart.following", names=map(results.labels.column, following)))
    return lines


def how_to_read(results: RunResults, chart: ChartFiles) -> Iterator[str]:
    """Yield the sentences of a caption that say what the chart shows."""
    if results.classes:
        yield Message("figures.zones_and_markers")
        if (local := chart.about.get("local")) and local.get("shift"):
            yield Message("figures.zones_not_local")
    if chart.bounds:
        yield Message("chart.bounds", subject=subject_of(results, chart), percent=100 * chart.risk)
    if conditions(results, chart):
        yield Message("chart.cases_differ")
    for axis in chart.axes.values():
        if axis["feature"] not in _used_columns(results, chart):
            yield Message("figures.axis_unused", feature=results.labels.column(axis["feature"]))
