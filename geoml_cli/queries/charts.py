"""Design charts: a model's predictions over two features, saved for report/ to draw."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from geoml_cli.config.report_schema import Chart
from geoml_cli.derived import inputs_of, with_derived
from geoml_cli.errors import ConfigKeyError
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.queries.stored_model import StoredModel, load_model
from geoml_cli.report import contours
from geoml_cli.report.names import file_stems
from geoml_cli.runs.files import write_csv, write_json
from geoml_cli.runs.read import Run
from geoml_cli.runs.stored_table import spelt
from geoml_cli.tables.table import Table
from geoml_cli.text import listing, loose, suggestion

STEPS = 100
# How far an axis runs past the cases, as a share of their range.
MARGIN = 0.04
# Outlines by the class or level that they bound.
Outlines = dict[Any, list[np.ndarray]]


@dataclass(frozen=True)
class Axis:
    feature: str
    log: bool
    low: float
    high: float

    def value(self, steps: np.ndarray) -> np.ndarray:
        share = steps / STEPS
        if self.log:
            return self.low * (self.high / self.low) ** share
        return self.low + (self.high - self.low) * share

    def share(self, values: np.ndarray) -> np.ndarray:
        if self.log:
            return np.log(values / self.low) / np.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)


def check_chart(
    chart: Chart, table: Table, derive: Mapping[str, str], models: Sequence[str], key: str
) -> None:
    """Refuses what cannot be drawn. `key` is the start of each key's name in messages."""
    if chart.model is not None and chart.model not in models:
        raise ConfigKeyError(
            f"{key}model", f"no model is named {chart.model}. {suggestion(chart.model, models)}"
        )
    if chart.model is not None and chart.every_model:
        raise ConfigKeyError(f"{key}every_model", "give either model or every_model, not both.")
    if chart.x == chart.y:
        raise ConfigKeyError(f"{key}y", f"{chart.y} is on both axes; choose two features.")
    Layout(chart, table, derive, np.arange(len(table)), key).features(_grid_points())


def _grid_points() -> np.ndarray:
    steps = np.arange(STEPS + 1.0)
    return np.column_stack([along.ravel() for along in np.meshgrid(steps, steps)])


def _known(table: Table, feature: str, positions: Any = slice(None)) -> np.ndarray:
    values = table.columns.get(feature, np.full(len(table), np.nan))[positions]
    return values[~np.isnan(values)]


def _axes(chart: Chart, table: Table, key: str = "") -> tuple[Axis, Axis]:
    return _axis(chart, "x", table, key), _axis(chart, "y", table, key)


def _axis(chart: Chart, side: str, table: Table, key: str) -> Axis:
    feature, log, span = (getattr(chart, name) for name in (side, f"log_{side}", f"{side}_range"))
    numeric = [name for name in table.columns if name not in table.categories]
    if feature not in numeric:
        problem = f"{feature} is not a numeric feature. {suggestion(feature, numeric)}"
        problem += " `charts: null` removes the charts." if key else ""
        raise ConfigKeyError(key + side, problem)
    values = _known(table, feature)
    if len(np.unique(values)) < 2:
        raise ConfigKeyError(key + side, f"{feature} does not vary; choose another feature.")
    if log and values.min() <= 0:
        problem = f"{feature} goes down to {values.min():g}, but a log axis needs values above 0."
        raise ConfigKeyError(f"{key}log_{side}", f"{problem} Use a linear axis.")
    if span and (span[0] >= span[1] or (log and span[0] <= 0)):
        problem = f"found {span[0]:g} and {span[1]:g}; expected the low end, then the high end"
        raise ConfigKeyError(f"{key}{side}_range", problem + (", both above 0." if log else "."))
    cases = Axis(feature, log, float(values.min()), float(values.max()))
    low, high = span or cases.value(np.array([-MARGIN, 1 + MARGIN]) * STEPS).tolist()
    if cases.low >= 0 and not (span or log):
        # A span cannot be negative, and a formula may have no value at zero.
        low = max(low, cases.low / 2)
    return Axis(feature, log, low, high)


def _stated(chart: Chart, table: Table, key: str = "") -> dict[str, float]:
    """The values under `hold`, as they stand in `Table.X`."""
    others = [name for name in table.columns if name not in (chart.x, chart.y)]
    stated: dict[str, float] = {}
    for name, value in chart.hold.items():
        at, levels = f"{key}hold.{name}", table.categories.get(name)
        if name not in others:
            raise ConfigKeyError(at, f"not one of the other features. {suggestion(name, others)}")
        if levels is not None:
            stated[name] = _category(str(value), levels, at)
        elif isinstance(value, str):
            raise ConfigKeyError(at, f"found {value}; expected a number.")
        else:
            stated[name] = value
    return stated


def _category(text: str, levels: tuple[str, ...], key: str) -> int:
    alike = [level for level in levels if loose(level) == loose(text)]
    if text not in levels and len(alike) != 1:
        raise ConfigKeyError(key, f"found {text}. {suggestion(text, levels)}")
    return levels.index(text if text in levels else alike[0])


class Layout:
    """The features at each point of a chart. Points are given in grid steps, as rows of x and y.

    Derived features are computed from their inputs, exactly as `predict` computes them.
    """

    def __init__(
        self,
        chart: Chart,
        table: Table,
        derive: Mapping[str, str],
        fitted: np.ndarray,
        key: str = "",
    ) -> None:
        self.table, self.fitted, self.key = table, fitted, key
        self.axes = _axes(chart, table, key)
        self.stated = _stated(chart, table, key)
        keys = {chart.x: "x", chart.y: "y"} | {name: f"hold.{name}" for name in self.stated}
        # A formula such as `depth: depth / 1000` only changes a unit, and names the feature.
        given = {name for name in table.features if name in keys or name in table.inputs}
        self.formulas = {name: text for name, text in derive.items() if name not in given}
        needed = inputs_of(self.formulas, table.features)
        for name in (name for name in keys if name in derive and name not in table.inputs):
            inputs = inputs_of(
                {n: t for n, t in derive.items() if n == name or n not in given}, [name]
            )
            if set(inputs) <= {*needed, *keys}:
                problem = f"{name} follows from {listing(inputs)}, which the model also depends on."
                raise ConfigKeyError(key + keys[name], f"{problem} Use those in its place.")
        self.held = {name: self._held(name) for name in needed if name not in (chart.x, chart.y)}

    def _held(self, name: str) -> float:
        known = _known(self.table, name, self.fitted)
        if name in self.stated or not len(known):
            return self.stated.get(name, np.nan)
        if name in self.table.categories:
            return int(np.bincount(known.astype(int)).argmax())
        return float(np.median(known))

    def values(self, points: np.ndarray) -> list[np.ndarray]:
        return [axis.value(steps) for axis, steps in zip(self.axes, points.T, strict=True)]

    def features(self, points: np.ndarray) -> np.ndarray:
        """Laid out as `Table.X`."""
        columns = {name: np.full(len(points), float(value)) for name, value in self.held.items()}
        columns |= {a.feature: v for a, v in zip(self.axes, self.values(points), strict=True)}
        columns = with_derived(self.formulas, columns)
        for name in self.table.features:
            if name in self.formulas and not np.isfinite(columns[name]).all():
                problem = f"{name} has no value on part of the chart. Narrow x_range or y_range."
                raise ConfigKeyError(f"{self.key}x_range", problem)
        return np.column_stack([columns[name] for name in self.table.features])


class Plane(Layout):
    """A model over a chart's axes."""

    def __init__(self, model: StoredModel, chart: Chart) -> None:
        super().__init__(chart, model.table, model.data.derive, model.positions)
        self.model = model

    def predict(self, points: np.ndarray) -> Prediction:
        return self.model.predict(self.features(points))[0]

    def distances(self, points: np.ndarray) -> np.ndarray:
        """To the nearest training row, with each axis one long."""
        from scipy.spatial import KDTree

        columns = self.table.columns
        shares = np.column_stack([a.share(columns[a.feature][self.fitted]) for a in self.axes])
        placed = shares[~np.isnan(shares).any(axis=1)]
        return np.minimum(KDTree(placed).query(points / STEPS)[0], 1)

    def describe_held(self, name: str) -> dict[str, Any]:
        known, value = _known(self.table, name, self.fitted), self.held[name]
        levels = self.table.categories.get(name, ())
        inside = value in known if levels else (known <= value).any() and (known >= value).any()
        return {
            "feature": name,
            "value": spelt(np.array([value], dtype=float), levels)[0],
            "source": "stated" if name in self.stated else "commonest" if levels else "median",
            "outside_range": not inside,
        }


def save_charts(run: Run, charts: Sequence[Chart]) -> None:
    """Writes a numbered folder under charts/ for each chart and model."""
    load, metrics = cache(partial(load_model, run)), run.metrics
    drawn = [
        (chart, name)
        for chart in charts
        for name in (
            metrics["models"] if chart.every_model else [chart.model or metrics["default_model"]]
        )
    ]
    stems = file_stems(f"{n} {c.x} {c.y} {name}" for n, (c, name) in enumerate(drawn, 1))
    for stem, (chart, name) in zip(stems, drawn, strict=True):
        folder = run.path(f"charts/{stem}")
        folder.mkdir(parents=True)
        save_chart(folder, load(name), chart)


def save_chart(folder: Path, model: StoredModel, chart: Chart) -> None:
    plane, points = Plane(model, chart), _grid_points()
    prediction = plane.predict(points)
    _save_grid(folder / "grid.csv", plane, points, prediction)
    surface = prediction.predicted.reshape(STEPS + 1, -1)
    levels = [] if model.table.classes else contours.round_levels(surface)
    if model.table.classes:
        boundaries, zones = _zones(plane, surface)
        _save_outlines(folder / "zones.csv", plane, "zone", zones)
        _save_outlines(folder / "boundaries.csv", plane, "zone", boundaries)
    else:
        lines = {level: contours.level_lines(surface, level) for level in levels}
        _save_outlines(folder / "boundaries.csv", plane, "level", lines)
    x, y = map(asdict, plane.axes)
    about = {"model": model.name, "synthetic": model.data.synthetic, "x": x, "y": y}
    write_json(
        folder / "chart.json",
        about | {"held": list(map(plane.describe_held, plane.held)), "levels": levels},
    )


def _zones(plane: Plane, grades: np.ndarray) -> tuple[Outlines, Outlines]:
    """Each class's boundaries and rings. The zone of an ordered grade includes all worse ones."""
    belongs = np.greater_equal if plane.table.ordered else np.equal

    def outlines(grade: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
        inside = belongs(grades, grade)
        lines = contours.level_lines(inside, 0.5)
        both = contours.sharpened(
            lines + contours.zone_rings(inside),
            inside,
            lambda points: belongs(plane.predict(points).predicted, grade),
        )
        return both[: len(lines)], both[len(lines) :]

    found = {name: outlines(grade) for grade, name in enumerate(plane.table.classes)}
    return {n: pair[0] for n, pair in found.items()}, {n: pair[1] for n, pair in found.items()}


def _short(values: np.ndarray, digits: int = 9) -> np.ndarray:
    """Fewer digits halve the size of the files."""
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


def _save_grid(path: Path, plane: Plane, points: np.ndarray, prediction: Prediction) -> None:
    classes, (predicted, scores) = plane.table.classes, prediction
    header = [axis.feature for axis in plane.axes] + ["predicted", "distance"]
    columns = [
        *map(_short, plane.values(points)),
        spelt(predicted, classes) if classes else _short(predicted),
        plane.distances(points).round(4),
        *(_short(column, 4) for column in ([] if scores is None else scores.T)),
    ]
    write_csv(path, header + [f"score_{name}" for name in classes], [columns])


def _save_outlines(path: Path, plane: Plane, kind: str, outlines: Outlines) -> None:
    blocks = (
        [[name] * len(line), number, *map(_short, plane.values(line))]
        for name, lines in outlines.items()
        for number, line in enumerate(lines, 1)
    )
    write_csv(path, [kind, "line", *(axis.feature for axis in plane.axes)], blocks)
