"""The design question: how far may some inputs go before the risk is too high?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from geoml_cli import formula
from geoml_cli.derived import with_derived
from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.progress import SILENT, Progress
from geoml_cli.queries import hazard
from geoml_cli.queries.design_search import FIRST_SIDE, Found, Grid, search
from geoml_cli.queries.forecast import DRAWS, exact_forecast
from geoml_cli.queries.inputs import Inputs
from geoml_cli.queries.past_cases import case_record, nearest_cases
from geoml_cli.queries.predict import Predictor
from geoml_cli.queries.resampling import resampled_shifts
from geoml_cli.queries.rows import find_name, open_columns, read_rows, require_name, spreads_in
from geoml_cli.queries.stored_model import StoredModel, read_blocks
from geoml_cli.runs.read import Run
from geoml_cli.tables import summary_rows
from geoml_cli.text import suggestion

DEFAULT_RISK = 0.1
# A range whose ends differ by more than this factor is searched on a logarithmic scale.
WIDE_RANGE = 20


@dataclass(frozen=True)
class Question:
    """The options of `geoml solve`. An end of None in `vary` is that of the cases."""

    vary: Mapping[str, tuple[float | None, float | None]]
    maximize: str | None = None
    minimize: str | None = None
    risk: float | None = None
    grade: object = None
    at_most: float | None = None
    at_least: float | None = None
    confidence: float = 0.9
    nearest: int = 3
    draws: int = DRAWS


@dataclass(frozen=True)
class Range:
    """Where one input is searched, and what set each end: `cases`, `limits` or `range`."""

    low: float
    high: float
    causes: tuple[str, str]

    def at(self, places: np.ndarray) -> np.ndarray:
        """The values from 0 to 1 along it, rounded so that what is printed is what was tried."""
        if self.low > 0 and self.high > WIDE_RANGE * self.low:
            values = self.low * (self.high / self.low) ** places
        else:
            values = self.low + (self.high - self.low) * places
        return np.clip([float(f"{value:g}") for value in values.tolist()], self.low, self.high)


class Solver:
    """Answers one question for any values of the inputs that do not vary."""

    def __init__(self, run: Run, model: StoredModel, question: Question) -> None:
        self.run, self.model, self.question = run, model, question
        if (question.maximize is None) == (question.minimize is None):
            raise InputError("solve.one_objective")
        self.objective = question.maximize or question.minimize or ""
        self.sign = 1 if question.maximize else -1
        self.grades, self.lowest, self.highest = self._requirement()
        names = dict.fromkeys([*model.inputs, *model.used_features])
        numeric = [name for name in names if name not in model.table.categories]
        varied = {require_name(model, n, numeric, "--vary"): e for n, e in question.vary.items()}
        if not 0 < len(varied) <= max(FIRST_SIDE) or len(varied) < len(question.vary):
            raise InputError("solve.vary_count", most=max(FIRST_SIDE))
        self.ranges = {name: self._range(name, *ends) for name, ends in varied.items()}
        self.blocks = read_blocks(run, model.table)
        # What the user must know of the model, gathered as cases are solved.
        self.warnings: dict[str, None] = {}
        recipe = model.recipe
        reweighted = recipe.preprocess.oversample != "none" or recipe.params.get("class_weight")
        if self.grades and reweighted and not recipe.decision.calibration:
            self.warnings[Message("solve.reweighted", model=model.name)] = None

    def _requirement(self) -> tuple[list[int], float, float]:
        """The hazard's grades, and the bounds on the value or on the hazard's log-odds."""
        asked, table = self.question, self.model.table
        if table.classes:
            if asked.at_most is not None or asked.at_least is not None:
                raise InputError("solve.bounds_for_grades")
            if not 0 < self.risk < 1:
                raise InputError("solve.bad_risk", risk=self.risk)
            hazard.require_probabilities(self.model)
            return hazard.hazard_grades(table, asked.grade), -np.inf, logit(self.risk)
        lowest = -np.inf if asked.at_least is None else asked.at_least
        highest = np.inf if asked.at_most is None else asked.at_most
        bounded = lowest < highest and np.isfinite([lowest, highest]).any()
        if not bounded or asked.risk is not None or asked.grade is not None:
            raise InputError("solve.bounds_for_values", target=table.target)
        return [], lowest, highest

    @property
    def risk(self) -> float:
        return DEFAULT_RISK if self.question.risk is None else self.question.risk

    def _range(self, name: str, low: float | None, high: float | None) -> Range:
        past, limits = self.model.past_values(name), self.model.limits(name)
        lows = {"range": -np.inf if low is None else low, "limits": limits[0]}
        highs = {"range": np.inf if high is None else high, "limits": limits[1]}
        lows["cases"], highs["cases"] = np.fmin.reduce(past), np.fmax.reduce(past)
        causes = max(lows, key=lows.__getitem__), min(highs, key=highs.__getitem__)
        low, high = float(lows[causes[0]]), float(highs[causes[1]])
        if not low < high:
            raise InputError("solve.empty_range", name=name, low=lows["cases"], high=highs["cases"])
        return Range(low, high, causes)

    def settings(self, design: Mapping[str, float]) -> list[str]:
        """Each varied input's value, with its unit."""
        units = self.model.data.units
        return [f"{name} = {design[name]:g} {units.get(name, '')}".strip() for name in self.ranges]

    def solve(self, values: Mapping[str, Any], spread: Mapping[str, Any] = {}) -> dict[str, Any]:
        """The answer as `--json` prints it. `spread` holds standard deviations by input."""
        for typed in values:
            if name := find_name(self.model, typed, self.ranges):
                raise InputError("solve.varied_and_fixed", name=name)
        return _Case(self, values, spread).answer()

    def solve_table(
        self,
        source: Path | pd.DataFrame,
        values: Mapping[str, Any],
        spread: Mapping[str, Any],
        overrides: Sequence[str] = (),
        progress: Progress = SILENT,
    ) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
        """Each row's cells and answer. The table gives what neither varies nor is in `values`."""
        model, columns = self.model, open_columns(self.run, self.model, source, overrides)
        names = dict.fromkeys(s for name in model.used_features for s in columns.sources(name))
        typed = {find_name(model, name, names) for name in values}
        fixed = [name for name in names if name not in self.ranges and name not in typed]
        for name in fixed:
            columns.require(name, None)
        labels = [label for levels in model.table.categories.values() for label in levels]
        refused = summary_rows.find_among_new_rows(columns, labels)
        self.warnings |= dict.fromkeys(columns.sheet.skipped)
        rows = np.delete(np.arange(len(columns.sheet)), list(refused))
        given = {
            name: columns.texts(name, rows)
            if name in model.table.categories
            else [repr(v).replace("nan", "") for v in columns.numbers(name, rows).tolist()]
            for name in fixed
        }
        cases = iter(pd.DataFrame(given, index=rows).to_dict("index").values())
        progress.start(Message("queries.answering", rows=len(columns.sheet)), len(columns.sheet))
        for row, cells in enumerate(columns.sheet.cells.to_numpy().tolist()):
            if row in refused:
                answer = _no_design(refused[row])
            else:
                answer = self.solve(next(cases) | dict(values), spread)
            yield dict(zip(columns.headers, cells, strict=True)), answer
            progress.advance()


def _no_design(reason: str) -> dict[str, Any]:
    return {"found": False, "inputs": None, "objective": None, "prediction": None, "reason": reason}


class _Case:
    """The search for one set of fixed values."""

    def __init__(
        self, solver: Solver, values: Mapping[str, Any], spread: Mapping[str, Any]
    ) -> None:
        self.solver, self.model, self.values = solver, solver.model, dict(values)
        self.spreads = spreads_in(self.model, values, spread)
        typical = {name: np.nanmedian(self.model.past_values(name)) for name in solver.ranges}
        self.predictor = self._predictor(typical)
        self.inputs = Inputs(self.model, self.predictor.rows)
        for name in solver.ranges:
            self.inputs.require(name, "--vary")
        solver.warnings |= dict.fromkeys(self.predictor.warnings())

    def _predictor(self, design: Mapping[str, float]) -> Predictor:
        run, asked = self.solver.run, self.solver.question
        rows = read_rows(run, self.model, dict(design) | self.values)
        return Predictor(
            run, self.model, rows, asked.confidence, 0, True, self.spreads, asked.draws
        )

    def _designs(self, points: np.ndarray) -> dict[str, np.ndarray]:
        ranges = self.solver.ranges
        return {name: ranges[name].at(along) for name, along in zip(ranges, points.T, strict=True)}

    def _objective(self, designs: Mapping[str, np.ndarray]) -> np.ndarray:
        """In it a name means what the user gives, also where a formula only changes its unit."""
        model, rows = self.model, np.zeros(len(next(iter(designs.values()))), int)
        given = {name: column[rows] for name, column in self.inputs.columns.items()} | {**designs}
        others = {n: text for n, text in model.data.derive.items() if n not in given}
        columns = with_derived(others, given)
        expression = self.solver.objective
        if name := find_name(model, expression, columns):
            return columns[name]
        expression = formula.with_constants(expression, columns)
        for name in formula.names_in(expression):
            if name not in columns:
                raise InputError("solve.objective_name", name=name, hint=suggestion(name, columns))
        return formula.evaluate(expression, columns)

    def _evaluate(self, points: np.ndarray) -> Grid:
        solver, designs, rows = self.solver, self._designs(points), np.zeros(len(points), int)
        merit = solver.sign * self._objective(designs)
        X, possible = self.inputs.changed(rows, designs)
        possible &= np.isfinite(merit)
        outside, unusual = self.predictor.unlike_cases(X)
        known, confidence = self.predictor.known, self.predictor.confidence
        if uncertain := self.predictor.uncertain:
            batches = np.array_split(range(len(rows)), -(-len(rows) // uncertain.rows_per_batch))
            forecasts = [
                uncertain.forecast(
                    known, confidence, rows[at], {n: v[at] for n, v in designs.items()}
                )
                for at in batches
            ]
        else:
            forecasts = [exact_forecast(self.model, known, X, confidence)]
        if solver.grades:
            scores = np.concatenate([forecast.prediction.class_scores for forecast in forecasts])
            low = high = logit(hazard.chance_of(solver.grades, scores).clip(1e-12, 1 - 1e-12))
        else:
            low, high = np.concatenate([forecast.region for forecast in forecasts]).T
        slack = np.column_stack([low - solver.lowest, solver.highest - high])
        return Grid(points, merit, possible, possible & ~outside.any(axis=1) & ~unusual, slack)

    def answer(self) -> dict[str, Any]:
        solver, model = self.solver, self.model
        found = search(self._evaluate, len(solver.ranges), costly=bool(self.spreads))
        if len(np.unique(found.first.merit[found.first.possible])) == 1:
            raise InputError("solve.constant_objective", objective=solver.objective)
        if found.best is None:
            return _no_design(self._why_none(found.first))
        design = self._design_at(found.last, found.best)
        final = self._predictor(design)
        prediction = final.answers().to_dict("records")[0]
        if solver.grades:
            scores = [prediction[f"score_{model.table.classes[at]}"] for at in solver.grades]
            prediction["risk"] = sum(scores)
        nearest: Any = []
        if count := solver.question.nearest:
            nearest = model.positions[nearest_cases(model, final.rows.X, count, model.positions)[0]]
        return {
            "found": True,
            "inputs": design | self._fixed_values(),
            "objective": solver.sign * float(found.last.merit[found.best]),
            "prediction": prediction,
            "bounded_by": self._bounds(found.last, found.best),
            "resampled": self._resampled(found, final),
            "nearest": [case_record(model, at) for at in nearest],
        }

    def _design_at(self, grid: Grid, at: int) -> dict[str, float]:
        return {name: v.item() for name, v in self._designs(grid.points[[at]]).items()}

    def _fixed_values(self) -> dict[str, Any]:
        """A category as it was typed, and an uncertain input by its centre."""
        fixed = {}
        for typed, value in self.values.items():
            name = find_name(self.model, typed, self.inputs.columns)
            numeric = name is not None and name not in self.model.table.categories
            fixed[name or typed] = self.inputs.columns[name].item() if name and numeric else value
        return fixed

    def _bounds(self, grid: Grid, best: int) -> list[str]:
        """What rules out the better designs next to the best one."""
        better = grid.merit > grid.merit[best]
        causes = {
            "requirement": (better & grid.possible & ~grid.safe()).any(),
            "cases": (better & grid.possible & ~grid.supported).any(),
            "limits": (better & ~grid.possible).any(),
        }
        bounds = [cause for cause, holds in causes.items() if holds]
        for place, span in zip(grid.points[best], self.solver.ranges.values(), strict=True):
            if place in (0, 1):
                bounds.append(span.causes[int(place)])
        return list(dict.fromkeys(bounds)) or ["objective"]

    def _resampled(self, found: Found, final: Predictor) -> dict[str, Any] | None:
        """The middle 90% of the objective, over the resamples that leave a design."""
        solver, grid, start = self.solver, found.first, found.first.choose()
        shifts = resampled_shifts(
            solver.run, self.model, final.rows.X, solver.grades, solver.blocks
        )
        chosen = [at for shift in shifts if (at := grid.choose(shift)) is not None]
        if not chosen:
            return None
        # The first grid is coarse, so it gives only the movement.
        moved = found.last.merit[found.best] + grid.merit[chosen] - grid.merit[start]
        merits = moved.clip(np.nanmin(grid.merit), np.nanmax(grid.merit))
        low, high = np.quantile(solver.sign * merits, [0.05, 0.95]).tolist()
        return {"low": low, "high": high, "no_design": 1 - len(chosen) / len(shifts)}

    def _why_none(self, grid: Grid) -> str:
        if not grid.supported.any():
            X = self.inputs.changed(np.zeros(len(grid.points), int), self._designs(grid.points))[0]
            always = self.predictor.unlike_cases(X[grid.possible])[0].all(axis=0)
            if grid.possible.any() and always.any():
                return Message("solve.outside", names=np.array(self.model.table.features)[always])
            return Message("solve.no_cases")
        safe = np.flatnonzero(grid.safe() & grid.supported)
        if not len(safe):
            closest = grid._replace(merit=grid.slack.min(axis=1)).best_of(grid.supported)
            return Message(
                "solve.never_met", design=self.solver.settings(self._design_at(grid, closest))
            )
        island = int(safe[np.abs(safe - grid.cautious_end).argmin()])
        start, later = (
            self.solver.settings(self._design_at(grid, at)) for at in (grid.cautious_end, island)
        )
        return Message("solve.only_island", start=start, later=later)
