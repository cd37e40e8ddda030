"""A model over a chart's axes: its answers there, and the lines that a design may follow."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import logit

from geoml_cli.config.output_schema import Chart
from geoml_cli.evaluation.conformal import DEFAULT_CONFIDENCE
from geoml_cli.queries.chart_layout import STEPS, ChartLayout, grid_points
from geoml_cli.queries.dips import Dips
from geoml_cli.queries.forecast import Forecast, exact_forecast, rows_needed
from geoml_cli.queries.hazard import hazard_grades, log_odds_of
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.report import contours
from geoml_cli.runs.record import HeldRecord
from geoml_cli.runs.stored_table import as_labels

# The chance of passing each of a value's bounds.
DEFAULT_RISK = 0.05
# A value's one-sided bounds, in order.
BOUNDS = ("lower", "upper")
# A design line is checked at these shares of each segment, and this many grid steps to its side.
ALONG, ASIDE = np.arange(4) / 4, np.arange(1, 13) / 12


class Plane(ChartLayout):
    """A model over a chart's axes. Points are given in grid steps, as rows of x and any y."""

    def __init__(self, model: StoredModel, chart: Chart) -> None:
        local = {}
        if model.local:
            features = dict(zip(model.table.features, model.local.X.T, strict=True))
            local = model.local.values | {name: features[name] for name in model.used_features}
            # A category that the table lacks has no label to be held at.
            for name in local.keys() & model.table.categories.keys():
                local[name] = np.where(local[name] < 0, np.nan, local[name])
        super().__init__(chart, model.table, model.data.derive, model.positions, local=local)
        self.model, self.shape = model, [STEPS + 1] * len(self.axes)
        self.risk = chart.risk or DEFAULT_RISK
        enough_rows = len(model.held_out.actual) >= rows_needed(self.risk)
        self.has_bounds = bool(chart.levels) and not self.table.classes and enough_rows
        has_hazard = self.table.ordered or chart.grade is not None
        # The classes whose chance the levels refer to, if there is such a chance.
        self.grades = []
        if has_hazard and model.chances:
            self.grades = hazard_grades(self.table, chart.grade)
        self.nodes = grid_points(len(self.axes))
        # The inputs along which a dip of the model has moved a design line.
        self.dipped: set[str] = set()

    @cached_property
    def at_nodes(self) -> Forecast:
        return self.forecast(self.nodes)

    def forecast(self, points: np.ndarray) -> Forecast:
        """Return the chances or distributions by which `solve` judges a design."""
        return exact_forecast(self.model, self.features(points), DEFAULT_CONFIDENCE)

    def value_at(self, points: np.ndarray) -> np.ndarray:
        return self.forecast(points).prediction.predicted

    def design_lines(self, bound: str, level: float) -> list[np.ndarray]:
        """Return where a bound reaches a level, without credit for dips, as in `solve`.

        For grades, the bound is `upper` and the level is a chance of the hazard.
        """
        side, level = BOUNDS.index(bound), logit(level) if self.grades else level
        own = self._bounds(self.at_nodes)[:, side].reshape(self.shape)
        # A dip raises the upper bound, and lowers the lower one.
        sign = 1 if bound == "upper" else -1
        margins = sign * self._dip_margins(sign * (level - own), side)

        def height_at(points: np.ndarray) -> np.ndarray:
            return self._bounds(self.forecast(points))[:, side] + _between_nodes(margins, points)

        def is_safe(points: np.ndarray) -> np.ndarray:
            return sign * (level - height_at(points)) >= 0

        lines = contour(own + margins, height_at, level)
        return past_slivers(lines, sign * (level - own - margins) >= 0, is_safe)

    def _bounds(self, forecast: Forecast) -> np.ndarray:
        """Return each point's lower and upper bound. For grades, both are the hazard's log-odds."""
        if self.grades:
            return np.column_stack([log_odds_of(self.grades, forecast.chances)] * 2)
        return forecast.bounds_at(self.risk)

    def _dip_margins(self, slack: np.ndarray, side: int) -> np.ndarray:
        """Return how much of its `slack` each node owes to a dip.

        Measuring a dip takes many predictions, so only the nodes where a design can lie are
        measured: those at the edge of the safe region, which moves inwards as dips are found.
        """
        margins = np.zeros(self.shape)
        supported = self.model.supports(self.features(self.nodes)).reshape(self.shape)
        if not supported.any():
            return margins
        # Beyond the cases a dip has no rims to be measured by, and would seem to end where they do.
        # So a node there takes the margin of the nearest node among them.
        _, indices = ndimage.distance_transform_edt(~supported, return_indices=True)
        nearest = tuple(indices)
        unmeasured = {name: supported.copy() for name in self._dips.probes}

        def unmeasured_edge(name: str) -> np.ndarray:
            safe = slack >= margins[nearest]
            edge = _border(safe, True) | _border(~safe, True) | _border(safe & supported, False)
            wanted = np.zeros(self.shape, bool)
            wanted[tuple(index[edge] for index in nearest)] = True
            return wanted & unmeasured[name]

        # A wide dip is crossed along its own input alone. The others wait for the new edge.
        while unsettled := [name for name in unmeasured if unmeasured_edge(name).any()]:
            for name in unsettled:
                reach = 0
                while (new := unmeasured_edge(name)).any():
                    # Looking further ahead each time keeps the rounds few.
                    if reach:
                        new = ndimage.binary_dilation(new, None, reach) & unmeasured[name]
                    depths = self._dip_depths(name, self.nodes[new.ravel()], side)
                    margins[new] = np.maximum(margins[new], depths)
                    if ((slack[new] >= 0) & (slack[new] < depths)).any():
                        self.dipped.add(name)
                    unmeasured[name] &= ~new
                    reach += 2
        return margins[nearest]

    def _dip_depths(self, name: str, points: np.ndarray, side: int) -> np.ndarray:
        """Return the depth of any dip along one input, at these points. A real optimum is none."""
        inputs = self.inputs(points)

        def change(at: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            columns = self.columns({key: v[at] for key, v in inputs.items()} | {name: values})
            X = np.column_stack([columns[feature] for feature in self.table.features])
            possible = np.isfinite(X[:, self.model.used]).all(axis=1)
            return np.where(possible[:, None], X, self.model.cases[0]), possible

        values = inputs[name]
        depths = self._dips.depths(name, values, self.forecast(points), change)[:, side]
        real = [v for v in np.unique(values[depths > 0]) if self._dips.is_real(name, v)]
        return np.where(np.isin(values, real), 0, depths)

    @cached_property
    def _dips(self) -> Dips:
        model = self.model
        used = {*model.inputs, *model.used_features} - self.table.categories.keys()
        past = {name: self.cases[name] for name in self.inputs(self.nodes[:1]) if name in used}

        def slack(forecast: Forecast) -> np.ndarray:
            return self._bounds(forecast) * [1, -1]

        return Dips(model, past, past, slack, self.grades, DEFAULT_CONFIDENCE)

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Return each point's distance to the nearest case, in lengths of the axes.

        The axes do not show held values, so it is 1 where `predict` finds no case like a point.
        """
        cases = np.column_stack([self.cases[axis.feature] for axis in self.axes])
        if self.model.local:
            cases = np.vstack([cases, self.local_points()])
        shares = np.column_stack([a.share(v) for a, v in zip(self.axes, cases.T, strict=True)])
        placed = shares[~np.isnan(shares).any(axis=1)]
        on_the_axes = np.minimum(KDTree(placed).query(points / STEPS)[0], 1)
        if not self.held and not self.following:
            return on_the_axes
        X, applicability = self.features(points), self.model.applicability
        return np.where(applicability.unusual(X) | applicability.far_outside(X), 1, on_the_axes)

    def local_points(self) -> np.ndarray:
        """Return the local cases' values on the axes, with NaN where they have none."""
        assert self.model.local is not None
        absent = np.full(len(self.model.local.actual), np.nan)
        return np.column_stack([self.local.get(axis.feature, absent) for axis in self.axes])

    def describe_held(self, name: str) -> HeldRecord:
        cases, value = self.with_local(name, self.cases[name]), self.held[name]
        levels = self.table.categories.get(name, ())
        inside = value in cases if levels else (cases <= value).any() and (cases >= value).any()
        typical = "commonest" if levels else "median"
        if name in self.local:
            typical = f"local_{typical}"
        return {
            "feature": name,
            "value": as_labels(np.array([value]), levels)[0],
            "source": "stated" if name in self.stated else typical,
            "outside_range": not inside,
        }


def contour(
    heights: np.ndarray, height_at: Callable[[np.ndarray], np.ndarray], level: float
) -> list[np.ndarray]:
    """Return the lines of a level. Between the grid's nodes, they are found on the model itself."""
    above = heights > level
    lines = contours.level_lines(above, 0.5)
    return contours.sharpened(lines, above, lambda points: height_at(points) > level)


def past_slivers(
    lines: list[np.ndarray], safe: np.ndarray, is_safe: Callable[[np.ndarray], np.ndarray]
) -> list[np.ndarray]:
    """Move lines past any unsafe points within a grid step of them, on the side that is `safe`.

    Trees give unsafe slivers that fall between the grid's nodes, and `solve` stops at the first.
    """
    if not lines:
        return []
    starts = np.concatenate(lines)
    ends = np.concatenate([np.vstack([line[1:], line[-1:]]) for line in lines])
    vertices, indices = np.unique(np.vstack([starts, ends]), axis=0, return_inverse=True)
    first, second = indices.reshape(2, -1)
    towards = _directions_into(safe, vertices)
    # These have the shape (segments, ALONG, ASIDE, axes).
    on_line = starts[:, None, None] + ALONG[:, None, None] * (ends - starts)[:, None, None]
    tried = (on_line + ASIDE[:, None] * towards[first, None, None]).clip(0, STEPS)
    unsafe = ~is_safe(tried.reshape(-1, safe.ndim)).reshape(tried.shape[:-1])
    # If the furthest point is unsafe too, the safe zone is narrow and has its own line there.
    needed = np.where(unsafe & ~unsafe[..., -1:], ASIDE + ASIDE[0], 0).max(axis=(1, 2))
    shifts = np.zeros(len(vertices))
    for vertex in (first, second):
        np.maximum.at(shifts, vertex, needed)
    moved = (vertices + shifts[:, None] * towards).clip(0, STEPS)
    return np.split(moved[first], np.cumsum([len(line) for line in lines])[:-1])


def _directions_into(region: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the unit vector that leads into a region, from each of some points on its outline."""
    slopes = [
        ndimage.gaussian_filter(region.astype(float), 1, order=tuple(order))
        for order in np.eye(region.ndim, dtype=int)[::-1]
    ]
    vectors = np.column_stack([_between_nodes(slope, points) for slope in slopes])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def _between_nodes(grid: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Interpolate a grid, which is indexed by y and then x."""
    return ndimage.map_coordinates(grid, points.T[::-1], order=1)


def _border(region: np.ndarray, beyond_chart: bool) -> np.ndarray:
    """Flag the nodes of a region that have a neighbour outside it."""
    return region & ~ndimage.binary_erosion(region, border_value=beyond_chart)
