"""Solves a design question for one set of fixed values, and says what the answer rests on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logit

from geoml_cli import formula
from geoml_cli.derived import with_derived
from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.queries import hazard
from geoml_cli.queries.design_search import Found, Grid, search
from geoml_cli.queries.forecast import exact_forecast
from geoml_cli.queries.inputs import Inputs
from geoml_cli.queries.past_cases import case_record, nearest_cases
from geoml_cli.queries.predict import Predictor
from geoml_cli.queries.resampling import resampled_shifts
from geoml_cli.queries.rows import as_typed_value, find_name, read_rows, spreads_in
from geoml_cli.text import suggestion

if TYPE_CHECKING:
    from geoml_cli.queries.solve import Solver


def no_design(reason: str) -> dict[str, Any]:
    return {"found": False, "inputs": None, "objective": None, "prediction": None, "reason": reason}


class DesignCase:
    """The search for one set of fixed values."""

    def __init__(
        self, solver: "Solver", values: Mapping[str, Any], spread: Mapping[str, Any]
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
        # The search keeps to the limits of derived columns, which the first guess may well break.
        data = self.model.data
        limits = {name: ends for name, ends in data.limits.items() if name not in data.derive}
        model = replace(self.model, data=data.model_copy(update={"limits": limits}))
        typed = {name: as_typed_value(model, name, value) for name, value in design.items()}
        rows = read_rows(run, model, typed | self.values)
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
            return no_design(self._why_none(found.first))
        design = self._design_at(found.last, found.best)
        final = self._predictor(design)
        if final.far:
            return no_design(Message("solve.refused", reason=final.far[0]))
        nearest: Any = []
        if count := solver.question.nearest:
            nearest = model.positions[nearest_cases(model, final.rows.X, count, model.positions)[0]]
        return {
            "found": True,
            "inputs": design | self._fixed_values(),
            "objective": solver.sign * float(found.last.merit[found.best]),
            "prediction": self._prediction(final),
            "bounded_by": self._bounds(found.last, found.best),
            "resampled": self._resampled(found, final),
            "nearest": [case_record(model, at) for at in nearest],
        }

    def _prediction(self, predictor: Predictor) -> dict[str, Any]:
        """`predict`'s answer and, for grades, the `risk`."""
        prediction, classes = predictor.answers().to_dict("records")[0], self.model.table.classes
        if grades := self.solver.grades:
            prediction["risk"] = sum(prediction[f"score_{classes[at]}"] for at in grades)
        return prediction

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
            design = self._design_at(grid, closest)
            outcome = self.solver.outcome(self._prediction(self._predictor(design)))
            return Message("solve.never_met", design=self.solver.settings(design), outcome=outcome)
        island = int(safe[np.abs(safe - grid.cautious_end).argmin()])
        start, later = (
            self.solver.settings(self._design_at(grid, at)) for at in (grid.cautious_end, island)
        )
        return Message("solve.only_island", start=start, later=later)
