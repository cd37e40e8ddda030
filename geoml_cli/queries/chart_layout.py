"""Where a design chart's points lie, and the features at each. It needs no fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geoml_cli.config.output_schema import Chart
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.formula import inputs_of
from geoml_cli.queries.hazard import hazard_grades
from geoml_cli.queries.links import Links, Values, formulas_behind
from geoml_cli.report.contours import suits_logarithm
from geoml_cli.tables.table import Table, typical_value
from geoml_cli.text import loose, suggestion

STEPS = 100
# How far an axis runs past the cases, as a share of their range.
MARGIN = 0.04
# A relation that fails at more than this share of the points is broken, and not merely rounded.
BROKEN_SHARE = 0.1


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


def grid_points(axes: int) -> np.ndarray:
    """Return every point of a chart in grid steps, as rows of x and any y."""
    steps = [np.arange(STEPS + 1.0)] * axes
    return np.column_stack([along.ravel() for along in np.meshgrid(*steps)])


def check_chart(
    chart: Chart, table: Table, derive: Mapping[str, str], models: Sequence[str], key: str
) -> None:
    """Refuse what cannot be drawn. `key` is the start of each key's name in messages."""
    if chart.model is not None and chart.model not in models:
        hint = suggestion(chart.model, models)
        raise ConfigKeyError(f"{key}model", "resolve.no_model", name=chart.model, hint=hint)
    if chart.model is not None and chart.every_model:
        raise ConfigKeyError(f"{key}every_model", "queries.model_or_every")
    if chart.x == chart.y:
        raise ConfigKeyError(f"{key}y", "queries.same_axes", name=chart.y)
    for name in ("log_y", "y_range"):
        if chart.y is None and getattr(chart, name):
            raise ConfigKeyError(key + name, "queries.needs_y")
    _check_levels(chart, table, key)
    layout = ChartLayout(chart, table, derive, np.arange(len(table)), key)
    layout.features(grid_points(len(layout.axes)))


def _check_levels(chart: Chart, table: Table, key: str) -> None:
    if chart.risk is not None and (table.classes or not chart.levels):
        raise ConfigKeyError(f"{key}risk", "chart.risk_needs_levels")
    if chart.grade is not None:
        try:
            hazard_grades(table, chart.grade)
        except InputError as error:
            raise ConfigKeyError(f"{key}grade", error.message) from None
    elif chart.levels and table.classes and not table.ordered:
        raise ConfigKeyError(f"{key}levels", "queries.levels_need_hazard")
    for level in chart.levels if table.classes else []:
        if not 0 < level < 1:
            raise ConfigKeyError(f"{key}levels", "queries.levels_are_chances", found=level)


class ChartLayout:
    """A chart's axes, and the values at which it holds the other features.

    Every point obeys the relations among the columns, whether stated or found in the cases. An
    index follows its parts. Where the index is set, its free parts follow it. `fitted` are the
    positions of the rows whose typical values are held, unless `local` has a site's own values.
    """

    def __init__(
        self,
        chart: Chart,
        table: Table,
        derive: Mapping[str, str],
        fitted: np.ndarray,
        key: str = "",
        local: Mapping[str, np.ndarray] = {},
    ) -> None:
        self.chart, self.table, self.key = chart, table, key
        self.local = {name: values for name, values in local.items() if not np.isnan(values).all()}
        self.axes = [self._axis(side) for side in ("xy" if chart.y is not None else "x")]
        sides = {axis.feature: side for axis, side in zip(self.axes, "xy", strict=False)}
        self.stated = {name: self._stated(name, value) for name, value in chart.hold.items()}
        self.keys = sides | {name: f"hold.{name}" for name in self.stated}
        formulas = self._formulas(derive)
        needed = inputs_of(formulas, table.features)
        self.cases = {name: self._column(name)[fitted] for name in (*table.columns, *needed)}
        self.links = Links.of(
            {name: self.cases[name] for name in needed if name not in table.categories},
            {name: self.cases[name] for name in table.features if name not in table.categories},
            formulas,
        )
        free = [name for name in needed if name not in self.links.computed]
        usual = self.cases | self.local
        self.typical = {n: typical_value(usual[n], n in table.categories) for n in free}
        # The parts of an index on an axis are not mentioned, unless the model sees them otherwise.
        unset = {name: text for name, text in formulas.items() if name not in self.keys}
        seen = [name for name in inputs_of(unset, table.features) if name not in sides]
        # Such a part is the first to move, since nothing else then changes.
        unseen = {name: np.inf for name in free if name not in seen}
        self.links = replace(self.links, influence={**self.links.influence, **unseen})
        self.axes = list(map(self._within_reach, self.axes, "xy"))
        steps = self.links.steps(self.keys, free)
        computed = {step.name for step in steps if step.link}
        # One part alone would soon leave its range, so the others go along as they do in the cases.
        self.companions = {
            part: link.column
            for name, link in steps
            if link and name in link.parts and name in seen and link.column in self.keys
            for part in link.parts
            if part in free and part not in {*computed, *self.keys}
            if np.nanmin([self.cases[part], self.cases[link.column]]) > 0
        }
        computed |= self.companions.keys()
        self.held = {n: (self.typical | self.stated)[n] for n in seen if n not in computed}
        # The columns that are neither held nor derived, but move to keep a relation.
        moving = self.links.moving([*self.keys, *self.companions], free)
        moved = {*self.companions, *(step.name for step in moving)}
        self.following = [name for name in seen if name in moved]

    def _formulas(self, derive: Mapping[str, str]) -> dict[str, str]:
        """Return the formulas that the chart needs.

        One such as `depth: depth / 1000` is left out, since on a chart the name means the result.
        """
        replaced = [n for n in derive if n in self.table.features and n in self.table.inputs]
        others = {name: text for name, text in derive.items() if name not in replaced}
        for name in replaced:
            earlier = dict(list(derive.items())[: list(derive).index(name)])
            if name in inputs_of(earlier, earlier.keys() & others.keys()):
                key = self.key + self.keys.get(name, "x")
                raise ConfigKeyError(key, "queries.reused_input", name=name)
        formulas = formulas_behind(others, self.table.features)
        # An index that is set needs no parts, unless something else depends on them.
        for name in [name for name in self.keys if name in formulas]:
            rest = [n for n in (*self.table.features, *self.keys) if n != name]
            without = {n: text for n, text in formulas.items() if n != name}
            if set(inputs_of(formulas, [name])).isdisjoint(inputs_of(without, rest)):
                formulas = formulas_behind(without, self.table.features)
        return formulas

    def _within_reach(self, axis: Axis, side: str) -> Axis:
        """Drop the margin at an end where no value of its parts gives an index that value."""
        if axis.feature not in self.links.computed or getattr(self.chart, f"{side}_range"):
            return axis
        ends, cases = np.array([axis.low, axis.high]), self._column(axis.feature)
        typical = {name: np.full(2, value) for name, value in self.typical.items()}
        columns = self.links.settle({axis.feature: ends}, typical)
        reached = np.isfinite([columns[name] for name in self.links.tied_to([axis.feature])])
        low, high = np.where(reached.all(axis=0), ends, [np.nanmin(cases), np.nanmax(cases)])
        return replace(axis, low=float(low), high=float(high))

    def with_local(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return a column's values, followed by those of any local cases."""
        return np.concatenate([values, self.local.get(name, [])])

    def _column(self, name: str) -> np.ndarray:
        return self.table.columns.get(name, np.full(len(self.table), np.nan))

    def _axis(self, side: str) -> Axis:
        name, log = getattr(self.chart, side), getattr(self.chart, f"log_{side}")
        span = getattr(self.chart, f"{side}_range")
        numeric = [name for name in self.table.columns if name not in self.table.categories]
        if name not in numeric:
            code = "queries.bad_config_axis" if self.key else "queries.bad_axis"
            raise ConfigKeyError(self.key + side, code, name=name, hint=suggestion(name, numeric))
        cases = self.with_local(name, self._column(name))
        low, high = (float(end.reduce(cases)) for end in (np.fmin, np.fmax))
        if not low < high:
            raise ConfigKeyError(self.key + side, "queries.constant_axis", name=name)
        if log is None:
            log = suits_logarithm(self._column(name), *(span or (low, high)))
        if log and low <= 0:
            raise ConfigKeyError(f"{self.key}log_{side}", "queries.log_axis", name=name, low=low)
        if span and (span[0] >= span[1] or (log and span[0] <= 0)):
            code = "queries.bad_log_range" if log else "queries.bad_range"
            raise ConfigKeyError(f"{self.key}{side}_range", code, low=span[0], high=span[1])
        past_cases = Axis(name, log, low, high).value(np.array([-MARGIN, 1 + MARGIN]) * STEPS)
        ends = span or past_cases.tolist()
        # A length cannot be negative, and a formula may have no value at zero.
        floor = low / 2 if low >= 0 and not (span or log) else -np.inf
        return Axis(name, log, max(ends[0], floor), ends[1])

    def _stated(self, name: str, value: Any) -> float:
        """Return a value under `hold`, as it stands in `Table.X`."""
        others = [n for n in self.table.columns if n not in (self.chart.x, self.chart.y)]
        key, levels = f"{self.key}hold.{name}", self.table.categories.get(name)
        if name not in others:
            raise ConfigKeyError(key, "queries.bad_hold", hint=suggestion(name, others))
        if levels is None:
            if isinstance(value, str):
                raise ConfigKeyError(key, "queries.hold_number", found=value)
            return float(value)
        text = str(value)
        if text in levels:
            return float(levels.index(text))
        alike = [level for level in levels if loose(level) == loose(text)]
        if len(alike) != 1:
            raise ConfigKeyError(key, "resolve.found", found=text, hint=suggestion(text, levels))
        return float(levels.index(alike[0]))

    def values(self, points: np.ndarray) -> list[np.ndarray]:
        return [axis.value(steps) for axis, steps in zip(self.axes, points.T, strict=True)]

    def _usual(self, part: str, index: str, values: np.ndarray) -> np.ndarray:
        """Return a part's usual value at these values of its index, by a fitted power law."""
        cases = np.array([self.cases[index], self.cases[part]])
        indices, parts = cases[:, ~np.isnan(cases).any(axis=0)]
        line = np.polyfit(np.log(indices), np.log(parts), 1)
        usual = np.exp(np.polyval(line, np.log(values.clip(indices.min(), indices.max()))))
        return usual.clip(parts.min(), parts.max())

    def inputs(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """Return the values of the axes and of the held columns at these points."""
        held = {name: np.full(len(points), v) for name, v in (self.held | self.stated).items()}
        return held | {a.feature: v for a, v in zip(self.axes, self.values(points), strict=True)}

    def columns(self, inputs: Values) -> dict[str, np.ndarray]:
        """Return every column, given the `inputs` at some points."""
        given = {name: inputs[name] for name in self.keys}
        count = len(given[self.chart.x])
        usual = {n: inputs.get(n, np.full(count, value)) for n, value in self.typical.items()}
        usual |= {n: self._usual(n, index, given[index]) for n, index in self.companions.items()}
        return self.links.settle(given, usual)

    def features(self, points: np.ndarray) -> np.ndarray:
        """Return the features at these points, laid out as `Table.X`. Refuse a broken relation."""
        columns = self.columns(self.inputs(points))
        steps = self.links.steps(self.keys, self.typical)
        for link in self.links.links:
            is_followed = any(step.link is link for step in steps)
            if not is_followed and link.broken(columns).mean() > BROKEN_SHARE:
                key = self.key + self.keys.get(link.column, "x")
                about = {"name": link.column, "inputs": link.parts}
                raise ConfigKeyError(key, "queries.follows_from", **about)
        for name in (step.name for step in steps if step.link):
            if name in self.table.features and not np.isfinite(columns[name]).all():
                raise ConfigKeyError(f"{self.key}x_range", "queries.undefined_on_chart", name=name)
        return np.column_stack([columns[name] for name in self.table.features])
