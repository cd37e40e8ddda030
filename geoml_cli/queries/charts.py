"""Design charts: a model's predictions over one or two features, saved for report/ to draw."""

import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from geoml_cli.config.output_schema import Chart
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.messages import LOGGER, Message, option
from geoml_cli.queries.chart_layout import check_chart
from geoml_cli.queries.chart_plane import BOUNDS, Plane, contour
from geoml_cli.queries.design_question import DEFAULT_RISK
from geoml_cli.queries.hazard import chance_of
from geoml_cli.queries.local_findings import local_record
from geoml_cli.queries.stored_model import StoredModel, read_data_keys
from geoml_cli.queries.typed_names import TypedNames
from geoml_cli.report import contours
from geoml_cli.report.build import draw_chart
from geoml_cli.report.results import RunResults
from geoml_cli.report.saved_chart import how_to_read, read_chart, remarks
from geoml_cli.runs.files import write_csv, write_json
from geoml_cli.runs.folder import Folder, RunFolder
from geoml_cli.runs.outputs import Output
from geoml_cli.runs.record import AxisRecord, ChartRecord, ReversalRecord, RiskLineRecord
from geoml_cli.runs.stored_table import as_labels, read_table
from geoml_cli.text import file_stems

# Smaller reversals are not reported: a probability, or a share of the range of the values.
SMALLEST_REVERSAL = 0.05
# Outlines by the class or level that they bound.
Outlines = dict[Any, list[np.ndarray]]


def axes_name(chart: Chart) -> str:
    return chart.x if chart.y is None else f"{chart.x} {chart.y}"


def save_charts(
    run_folder: Path, charts: Sequence[Chart], models: Mapping[str, StoredModel], default: str
) -> None:
    """Write a numbered folder for each chart and model."""
    drawn = []
    for chart in charts:
        drawn += [(chart, n) for n in (models if chart.every_model else [chart.model or default])]
    stems = file_stems(f"{n} {axes_name(c)} {name}" for n, (c, name) in enumerate(drawn, 1))
    for stem, (chart, name) in zip(stems, drawn, strict=True):
        folder = run_folder / "charts" / stem
        folder.mkdir(parents=True)
        save_chart(folder, models[name], chart)


def save_chart(folder: Path, model: StoredModel, chart: Chart) -> None:
    """Write a chart's files into a folder."""
    plane, classes = Plane(model, chart), model.table.classes
    forecast, bounds = plane.at_nodes, {}
    if plane.has_bounds:
        bounds = dict(zip(BOUNDS, forecast.bounds_at(plane.risk).T, strict=True))
    _save_grid(folder / "grid.csv", plane, bounds)
    surface = forecast.prediction.predicted.reshape(plane.shape)
    levels = [] if classes else contours.round_levels(surface)
    kinds: dict[Any, Outlines]
    if classes:
        boundaries, zones = _zones(plane, surface)
        _save_outlines(folder / "zones.csv", plane, {"": zones})
        kinds = {"": boundaries}
        for level in chart.levels if plane.grades else []:
            kinds[level] = {classes[plane.grades[0]]: plane.design_lines("upper", level)}
    else:
        chosen = {level: contour(surface, plane.value_at, level) for level in chart.levels}
        kinds = {"median": chosen or {v: contours.level_lines(surface, v) for v in levels}}
        for bound in bounds:
            kinds[bound] = {level: plane.design_lines(bound, level) for level in chart.levels}
    _save_outlines(folder / "boundaries.csv", plane, kinds)
    x, *y = (AxisRecord(feature=a.feature, log=a.log, low=a.low, high=a.high) for a in plane.axes)
    about: ChartRecord = {
        "model": model.name,
        "synthetic": model.data.synthetic,
        "y": y[0] if y else None,
        "x": x,
        "held": list(map(plane.describe_held, plane.held)),
        "levels": levels,
        "chosen_levels": chart.levels,
        "hazard": [classes[at] for at in plane.grades],
        "following": plane.following,
        "risk": plane.risk if chart.levels and not classes else None,
        "reversals": list(_reversals(plane)),
    }
    if plane.grades and y and not chart.levels and (line := _risk_line(plane)):
        about["risk_line"] = line
    if plane.dipped and (chart.levels or "risk_line" in about):
        about["dips"] = sorted(plane.dipped)
    if model.local and (record := local_record(model)):
        marks = np.column_stack([plane.local_points(), model.local.actual])
        about["local"], about["local_cases"] = record, marks[~np.isnan(marks).any(axis=1)].tolist()
    write_json(folder / "chart.json", about)


def _risk_line(plane: Plane) -> RiskLineRecord | None:
    """Return the design line at the default risk, if it is in one piece among the cases."""
    pieces = plane.design_lines("upper", DEFAULT_RISK)
    pieces = [piece for piece in pieces if plane.model.supports(plane.features(piece)).any()]
    if len(pieces) != 1:
        return None
    points = np.column_stack([_rounded(values, 6) for values in plane.values(pieces[0])])
    return {"risk": DEFAULT_RISK, "points": points.tolist()}


def _largest_reversal(
    surface: np.ndarray, axis: int, trend: int
) -> tuple[float, tuple[int, ...], tuple[int, ...]]:
    """Return the largest move against a `trend` of 1 or -1, and the nodes at its start and end."""
    rising = trend * np.moveaxis(surface, axis, -1)
    falls = np.maximum.accumulate(rising, axis=-1) - rising
    *line, end = map(int, np.unravel_index(falls.argmax(), falls.shape))
    # The last node at which it stood at its peak.
    start = end - int(rising[*line, end::-1].argmax())
    return falls.max(), (*line[:axis], start, *line[axis:]), (*line[:axis], end, *line[axis:])


def _reversals(plane: Plane) -> Iterator[ReversalRecord]:
    """Yield the largest reversal along each axis, of the hazard's chance or else the prediction."""
    table, forecast = plane.table, plane.at_nodes
    if table.classes and not (plane.grades or table.ordered):
        return
    heights = forecast.prediction.predicted.reshape(plane.shape)
    if plane.grades:
        heights = chance_of(plane.grades, forecast.chances).reshape(plane.shape)
    # A ripple on a flat chart is no reversal, and nor is a difference of rounding.
    least = max(np.ptp(np.quantile(table.y, [0.05, 0.95])), 1e-9 * np.abs(heights).max())
    span = 1 if table.classes else max(np.ptp(heights), least)
    for side, axis in enumerate(plane.axes):
        # Grids are indexed by y, then x.
        along = heights.ndim - 1 - side
        is_rising = (heights.take(-1, along) - heights.take(0, along)).mean() >= 0
        stated = plane.model.data.monotone.get(axis.feature, "")
        trend = {"increasing": 1, "decreasing": -1}.get(stated, 1 if is_rising else -1)
        size, start, end = _largest_reversal(heights, along, trend)
        if size > SMALLEST_REVERSAL * span:
            ends = np.column_stack(plane.values(np.array([start[::-1], end[::-1]])))
            changed = np.array([heights[start], heights[end]])
            labels = () if plane.grades else table.classes
            yield {
                "side": "xy"[side],
                "trend": "increasing" if trend > 0 else "decreasing",
                "points": ends.tolist(),
                "heights": list(as_labels(changed, labels)),
            }


def _zones(plane: Plane, grades: np.ndarray) -> tuple[Outlines, Outlines]:
    """Outline each class by boundaries and by rings. An ordered grade includes all worse ones."""
    belongs = np.greater_equal if plane.table.ordered else np.equal

    def outlines(grade: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
        inside = belongs(grades, grade)
        lines = contours.level_lines(inside, 0.5)
        both = contours.sharpened(
            lines + (contours.zone_rings(inside) if inside.ndim == 2 else []),
            inside,
            lambda points: belongs(plane.model.predict(plane.features(points))[0].predicted, grade),
        )
        return both[: len(lines)], both[len(lines) :]

    boundaries, zones = {}, {}
    for grade, name in enumerate(plane.table.classes):
        boundaries[name], zones[name] = outlines(grade)
    return boundaries, zones


def _rounded(values: np.ndarray, digits: int = 9) -> np.ndarray:
    """Round to significant digits, which halves the size of the files."""
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


def _save_grid(path: Path, plane: Plane, bounds: Mapping[str, np.ndarray]) -> None:
    points, forecast = plane.nodes, plane.at_nodes
    classes, predicted = plane.table.classes, forecast.prediction.predicted
    header = [axis.feature for axis in plane.axes] + ["predicted", "distance"]
    columns = [
        *map(_rounded, plane.values(points)),
        as_labels(predicted, classes) if classes else _rounded(predicted),
        plane.distances(points).round(4),
        *(_rounded(column, 4) for column in forecast.chances.T),
        *map(_rounded, bounds.values()),
    ]
    write_csv(path, [*header, *plane.model.chance_columns, *bounds], [columns])


def _save_outlines(path: Path, plane: Plane, kinds: Mapping[Any, Outlines]) -> None:
    """Write the lines of each kind, which the last column names unless no kind has a name.

    The kinds are the bounds of a value, or the chosen chances of a grade.
    """
    first, last = ("zone", "level") if plane.table.classes else ("level", "bound")
    header = [first, "line", *(axis.feature for axis in plane.axes)]
    if any(kinds):
        header.append(last)
    blocks, count = [], Counter[Any]()
    for kind, outlines in kinds.items():
        for name, lines in outlines.items():
            for line in lines:
                count[name] += 1
                columns = [[name] * len(line), count[name], *map(_rounded, plane.values(line))]
                blocks.append([*columns, [kind] * len(line)][: len(header)])
    write_csv(path, header, blocks)


def checked_chart(run: RunFolder, keys: dict[str, Any]) -> Chart:
    """Check the keys of a config's chart against a finished run. None stands for a default."""
    keys = {k: list(v) if isinstance(v, tuple) else v for k, v in keys.items() if v is not None}
    for key in ("x_range", "y_range"):
        if not all(map(math.isfinite, keys.get(key, ()))):
            raise ConfigKeyError(key, "queries.infinite_range")
    try:
        wanted = Chart.model_validate(keys)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        raise ConfigKeyError(key, "chart.bad_key", problem=problem["msg"]) from None
    table, data = read_table(run), read_data_keys(run)
    names = TypedNames(data)
    hold = {typed: names.held_value(typed, value) for typed, value in wanted.hold.items()}
    wanted = wanted.model_copy(update={"hold": names.by_run_name(hold, option("--hold"))})
    check_chart(wanted, table, data.derive, list(run.metrics["models"]), "")
    return wanted


def write_chart(
    run: RunFolder,
    wanted: Chart,
    load: Callable[[str | None], StoredModel],
    folder: Path | None,
    formats: Collection[str],
    force: bool,
) -> tuple[Path, list[str]]:
    """Save and draw a chart, and return its folder and warnings. `load` refits a model."""
    folder, classes = folder or _default_folder(wanted), run.data["classes"]
    names = ["chart.json", "grid.csv", "boundaries.csv"]
    names += [f"chart.{kind}" for kind in ("svg", *formats)]
    if classes:
        names.append("zones.csv")
    output = Output(folder, "chart")
    output.check(names, [run.folder], force)
    if not force and _holds_other_axes(folder, wanted):
        raise InputError("queries.other_axes", folder=folder)
    model = load(wanted.model)
    if classes and wanted.levels:
        model.require_chances()
    for name, value in wanted.hold.items():
        low, high = model.limits(name)
        if name not in model.table.categories and not low <= float(value) <= high:
            raise InputError("queries.hold_impossible", name=name, value=value)
    with output.replacing() as new:
        save_chart(new, model, wanted)
        draw_chart(run, new, formats)
    chart = read_chart(Folder(folder), len(classes))
    results = RunResults(run)
    if caption := " ".join(how_to_read(results, chart)):
        LOGGER.info(caption)
    warnings = [*model.skill_warnings, *remarks(results, chart), *model.correction_notes()]
    if local := local_record(model):
        warnings += local["warnings"]
    if outside := [held["feature"] for held in chart.about["held"] if held["outside_range"]]:
        warnings.append(Message("queries.held_outside", names=outside))
    return folder, warnings


def _default_folder(wanted: Chart) -> Path:
    """Name a folder for the axes, with a number if others give the same name, as H and h do."""
    (stem,) = file_stems([f"chart {axes_name(wanted)}"])
    folder, count = Path(stem), 1
    while _holds_other_axes(folder, wanted):
        count += 1
        folder = Path(f"{stem}_{count}")
    return folder


def _holds_other_axes(folder: Path, wanted: Chart) -> bool:
    try:
        about = json.loads((folder / "chart.json").read_bytes())
        return (about["x"]["feature"], about["y"] and about["y"]["feature"]) != (wanted.x, wanted.y)
    except (OSError, ValueError, LookupError, TypeError):
        return False
