"""Design charts: a model's predictions over two features, saved for report/ to draw."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from geoml_cli.config.chart_schema import Chart
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.queries.chart_layout import STEPS, Layout, grid_points
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.report import contours
from geoml_cli.report.names import file_stems
from geoml_cli.runs.files import write_csv, write_json
from geoml_cli.runs.stored_table import as_labels

# Outlines by the class or level that they bound.
Outlines = dict[Any, list[np.ndarray]]


class Plane(Layout):
    """A model over a chart's axes. Points are given in grid steps, as rows of x and y."""

    def __init__(self, model: StoredModel, chart: Chart) -> None:
        super().__init__(chart, model.table, model.data.derive, model.positions)
        self.model = model

    def predict(self, points: np.ndarray) -> Prediction:
        return self.model.predict(self.features(points))[0]

    def distances(self, points: np.ndarray) -> np.ndarray:
        """To the nearest training row, with each axis one long."""
        shares = np.column_stack([axis.share(self.cases[axis.feature]) for axis in self.axes])
        placed = shares[~np.isnan(shares).any(axis=1)]
        return np.minimum(KDTree(placed).query(points / STEPS)[0], 1)

    def describe_held(self, name: str) -> dict[str, Any]:
        cases, value = self.cases[name], self.held[name]
        levels = self.table.categories.get(name, ())
        inside = value in cases if levels else (cases <= value).any() and (cases >= value).any()
        return {
            "feature": name,
            "value": as_labels(np.array([value]), levels)[0],
            "source": "stated" if name in self.stated else "commonest" if levels else "median",
            "outside_range": not inside,
        }


def save_charts(
    folder: Path, charts: Sequence[Chart], models: Mapping[str, StoredModel], default: str
) -> None:
    """Writes a numbered folder for each chart and model."""
    drawn = [
        (c, name) for c in charts for name in (models if c.every_model else [c.model or default])
    ]
    stems = file_stems(f"{n} {c.x} {c.y} {name}" for n, (c, name) in enumerate(drawn, 1))
    for stem, (chart, name) in zip(stems, drawn, strict=True):
        (folder / stem).mkdir(parents=True)
        save_chart(folder / stem, models[name], chart)


def save_chart(folder: Path, model: StoredModel, chart: Chart) -> None:
    plane, points = Plane(model, chart), grid_points()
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
        as_labels(predicted, classes) if classes else _short(predicted),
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
