"""Finds the best design for each case of a design problem, and says what each answer rests on."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from geoml_cli.errors import InputError
from geoml_cli.messages import Message, option
from geoml_cli.progress import SILENT, Progress
from geoml_cli.queries.design_question import DesignProblem
from geoml_cli.queries.design_search import COSTLY_FIRST_SIDE, SearchGrid, SearchResult, search
from geoml_cli.queries.dips import Dips
from geoml_cli.queries.forecast import Forecast, check_tail, exact_forecast
from geoml_cli.queries.links import Values
from geoml_cli.queries.local_findings import local_record, surprising_grade
from geoml_cli.queries.past_cases import case_record, nearest_cases
from geoml_cli.queries.predict import Predictor
from geoml_cli.queries.reading import FixedInputs
from geoml_cli.queries.resampling import Resampler
from geoml_cli.runs.design_record import Design, FoundDesign, NoDesign, Resampled
from geoml_cli.text import shown

# This many rows of a table are solved together.
BATCH_CASES = 50
# The most draws times points of the first grid. A forest needs about a minute for these.
MOST_PREDICTIONS = 5_000_000
# The share of the resamples beyond each end of the true limit's range.
RANGE_TAIL = 0.05


def solve(
    problem: DesignProblem, fixed: FixedInputs, progress: Progress = SILENT, resample: bool = True
) -> Iterator[Design]:
    """Yield the design for each of the rows in turn, as soon as its batch is solved."""
    rows, draws, sides = fixed.rows, problem.question.draws, len(problem.ranges)
    points = COSTLY_FIRST_SIDE[sides] ** sides
    if rows.spreads and draws * points > MOST_PREDICTIONS:
        raise InputError("solve.too_many_draws", draws=draws, most=MOST_PREDICTIONS // points)
    if rows.spreads and problem.tails.are_wanted:
        check_tail(problem.model, problem.risk, "--risk", draws)
    resampler, local = Resampler(problem) if resample else None, local_record(problem.model)
    refused = rows.refused
    if surprising_grade(problem.model, problem.grades):
        refused = dict.fromkeys(range(len(rows)), Message("local.no_design")) | refused
    cases = np.setdiff1d(np.arange(len(rows)), list(refused))
    # With uncertain inputs, one case's draws fill many calls to the model.
    size = 1 if rows.spreads else BATCH_CASES
    designs = (
        design
        for start in range(0, len(cases), size)
        for design in CaseBatch(problem, fixed, cases[start : start + size]).designs(resampler)
    )
    progress.start(Message("queries.answering", rows=len(rows)), len(rows))
    for row in range(len(rows)):
        design = no_design(refused[row]) if row in refused else next(designs)
        if local:
            design["local"] = local
        yield design
        progress.advance()


def no_design(reason: str) -> NoDesign:
    return NoDesign(found=False, inputs=None, objective=None, prediction=None, reason=reason)


class CaseBatch:
    """Searches for the designs of the rows of `fixed` at some `positions`: cases 0, 1 and so on.

    They share every call to the model, as a call costs as much as thousands of predictions.
    """

    def __init__(self, problem: DesignProblem, fixed: FixedInputs, positions: np.ndarray) -> None:
        self.problem, self.model = problem, problem.model
        self.fixed, self.positions = fixed, positions
        self.rows = fixed.rows.take(positions)
        # The search changes whole rows, so each case starts with the median of what varies.
        self.typical = {name: np.nanmedian(self.model.past_values(name)) for name in problem.ranges}
        self.start = self._predictor([self.typical] * len(positions))
        self.inputs = self.start.inputs
        for name in problem.ranges:
            self.inputs.require(name, option("--vary"))
        self._refuse_undefined()
        past = {name: self.model.past_values(name) for name in self.inputs.numeric}
        changeable = list(filter(self.inputs.can_change, past))
        confidence = problem.question.confidence
        self.dips = Dips(self.model, past, changeable, problem.slack, problem.grades, confidence)
        # For each input, the cases whose search fills the model's dips along it.
        self.filled = {name: np.zeros(len(positions), bool) for name in self.dips.probes}

    def _predictor(self, designs: list[dict[str, float]]) -> Predictor:
        """Return what `predict` would answer for each case at its own design."""
        values = {name: np.array([each[name] for each in designs]) for name in self.problem.ranges}
        asked, rows = self.problem.question, self.rows.with_values(values)
        return Predictor(
            self.model,
            rows,
            asked.confidence,
            extrapolate=True,
            draws=asked.draws,
            tails=self.problem.tails,
        )

    def _refuse_undefined(self) -> None:
        """Refuse a case whose inputs leave a formula without a value, as a zero divisor does."""
        for case, at in np.argwhere(~np.isfinite(self.inputs.X) & self.model.used).tolist():
            if case not in self.inputs.blanks:
                given = [f"{name} = {v[case]:g}" for name, v in self.inputs.columns.items()]
                raise InputError(
                    "solve.undefined", name=self.model.table.features[at], inputs=given
                )

    def designs(self, resampler: Resampler | None) -> list[Design]:
        """Search every case, and return its design or the reason why it has none."""
        problem, model = self.problem, self.model
        results = self._search()
        chosen = [self._best_or_closest(result) for result in results]
        final = self._predictor(chosen)
        if model.extrapolation:
            final.far.clear()  # the design's own mark says how far it is
        predictions = self._predictions(final)
        shifts = resampler.shifts(final.X) if resampler else np.empty((len(chosen), 0))
        nearest = np.empty((len(chosen), 0), int)
        if count := problem.question.nearest:
            among = model.listed_positions
            nearest = among[nearest_cases(model, final.X, count, among)]

        def design(case: int, result: SearchResult) -> Design:
            if reason := final.gaps.get(case) or final.contradictions.get(case):
                return no_design(Message("solve.unsound_inputs", reason=reason))
            if result.best is None:
                return no_design(
                    self._why_none(case, result.first, chosen[case], predictions[case])
                )
            if case in final.far:
                return no_design(Message("solve.refused", reason=final.far[case]))
            return FoundDesign(
                found=True,
                inputs=chosen[case] | self._fixed_values(case),
                objective=problem.sign * float(result.last.merit[result.best]),
                prediction=predictions[case],
                bounded_by=self._bounds(result.last, result.best),
                dips=self._dips_of(case),
                resampled=self._resampled(result, shifts[case]),
                nearest=[case_record(model, at) for at in nearest[case]],
            )

        return [design(case, result) for case, result in enumerate(results)]

    # The search.

    def _search(self) -> list[SearchResult]:
        """Search each case, and again with the dips filled if its design lies in one."""
        sides, costly = len(self.problem.ranges), bool(self.rows.spreads)
        results: dict[int, SearchResult] = {}
        pending = np.arange(len(self.rows))
        while len(pending):
            searched = search(partial(self._evaluate_among, pending), len(pending), sides, costly)
            latest = dict(zip(pending.tolist(), searched, strict=True))
            results |= latest
            pending = self._note_dips(latest)
        return list(results.values())

    def _evaluate_among(
        self, pending: np.ndarray, indices: np.ndarray, points: np.ndarray
    ) -> SearchGrid:
        """Evaluate the points in pieces, to bound the memory. `indices` point into `pending`."""
        cases, size = pending[indices], self.start.piece_rows
        pieces = [
            self.evaluate(cases[start : start + size], points[start : start + size])
            for start in range(0, len(cases), size)
        ]
        return SearchGrid(*map(np.concatenate, zip(*pieces, strict=True)))

    def evaluate(self, cases: np.ndarray, points: np.ndarray) -> SearchGrid:
        """Judge each point for its case: its merit, its support and its slack."""
        problem, designs = self.problem, self.problem.designs(points)
        fixed = {name: column[cases] for name, column in self.inputs.columns.items()}
        merit = problem.merit(fixed | designs)
        X, possible = self.inputs.changed(cases, designs)
        possible &= np.isfinite(merit)
        supported = possible & self.model.supports(X)
        if uncertain := self.start.uncertain:
            slack = problem.slack(uncertain.forecast(problem.question.confidence, cases, designs))
        else:
            slack = problem.slack(self._exact_forecast(X))
        depths = np.zeros_like(slack)
        for name, filled in self.filled.items():
            if (at := filled[cases] & supported & (slack >= 0).all(axis=1)).any():
                own = {key: values[at] for key, values in designs.items()}
                found = self._dip_depths(name, cases[at], own, self._exact_forecast(X[at]))
                depths[at] = np.maximum(depths[at], found)
        return SearchGrid(points, merit, possible, supported, slack - depths)

    def _exact_forecast(self, X: np.ndarray) -> Forecast:
        return exact_forecast(self.model, X, self.problem.question.confidence)

    def _note_dips(self, results: Mapping[int, SearchResult]) -> np.ndarray:
        """Add to `filled` the inputs along which a design lies in a dip, and return those cases."""
        found = {case: result for case, result in results.items() if result.best is not None}
        cases, dipped = np.array(list(found), int), np.zeros(len(found), bool)
        if not found:
            return cases
        designs = self.problem.designs(np.array([r.last.points[r.best] for r in found.values()]))
        slack = np.array([result.last.slack[result.best] for result in found.values()])
        forecast = self._exact_forecast(self.inputs.changed(cases, designs)[0])
        for name in self.dips.probes:
            unsafe = (slack < self._dip_depths(name, cases, designs, forecast)).any(axis=1)
            values = self._values(name, cases, designs)
            for at in np.flatnonzero(unsafe & ~self.filled[name][cases]):
                if not self.dips.is_real(name, values[at]):
                    self.filled[name][cases[at]] = dipped[at] = True
        return cases[dipped]

    def _dip_depths(
        self, name: str, cases: np.ndarray, designs: Values, forecast: Forecast
    ) -> np.ndarray:
        """Return how much of each design's slack it owes to a dip along one input."""

        def change(at: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            varied = {key: column[at] for key, column in designs.items()}
            return self.inputs.changed(cases[at], varied | {name: values})

        return self.dips.depths(name, self._values(name, cases, designs), forecast, change)

    def _values(self, name: str, cases: np.ndarray, designs: Values) -> np.ndarray:
        """Return an input's value in each design, whether it varies or is fixed."""
        return designs[name] if name in designs else self.inputs.columns[name][cases]

    # The parts of an answer.

    def _best_or_closest(self, result: SearchResult) -> dict[str, float]:
        """Return the best design or, without one, that which comes closest to the requirement."""
        grid = result.first
        if len(np.unique(grid.merit[grid.possible])) == 1:
            raise InputError("solve.constant_objective", objective=self.problem.objective)
        if result.best is not None:
            return self._design_at(result.last, result.best)
        if not grid.supported.any():
            return self.typical
        closest = grid._replace(merit=grid.slack.min(axis=1)).best_of(grid.supported)
        return self._design_at(grid, int(closest))

    def _design_at(self, grid: SearchGrid, at: int) -> dict[str, float]:
        return {name: v.item() for name, v in self.problem.designs(grid.points[[at]]).items()}

    def _fixed_values(self, case: int) -> dict[str, Any]:
        """Return a case's numbers in the run's units, and its other values as they were written."""
        values = {}
        for typed, written in self.fixed.as_written.items():
            name = self.model.names.find(typed)
            if name is None or name not in self.inputs.columns:
                values[typed] = written[self.positions[case]]
            elif name in self.model.table.categories:
                values[name] = written[self.positions[case]]
            else:
                values[name] = self.inputs.columns[name][case].item()
        return values

    def _predictions(self, predictor: Predictor) -> list[dict[str, Any]]:
        """Return the answers of `predict`, with the `risk`. Of two bounds, the riskier counts."""
        answers = predictor.answers()
        if grades := self.problem.grades:
            answers["risk"] = sum(answers[self.model.chance_columns[at]] for at in grades)
        elif self.problem.tails.are_wanted:
            answers["risk"] = answers.filter(["chance_above", "chance_below"]).max(axis=1)
        # A DataFrame may turn messages into plain text.
        cautions = (text for _, columns in predictor.pieces() for text in columns["caution"])
        rows = zip(answers.to_dict("records"), cautions, strict=True)
        return [row | {"caution": caution} for row, caution in rows]

    def _dips_of(self, case: int) -> list[str]:
        return [name for name, filled in self.filled.items() if filled[case]]

    def _bounds(self, grid: SearchGrid, best: int) -> list[str]:
        """Name what rules out the better designs next to the best one."""
        better = grid.merit > grid.merit[best]
        causes = {
            "requirement": (better & grid.possible & ~grid.safe()).any(),
            "cases": (better & grid.possible & ~grid.supported).any(),
            "limits": (better & ~grid.possible).any(),
        }
        bounds = [cause for cause, holds in causes.items() if holds]
        for place, span in zip(grid.points[best], self.problem.ranges.values(), strict=True):
            if place in (0, 1):
                bounds.append(span.causes[int(place)])
        return list(dict.fromkeys(bounds)) or ["objective"]

    def _resampled(self, result: SearchResult, shifts: np.ndarray) -> Resampled | None:
        """Find how the objective moves when the model's answer moves by each of the `shifts`."""
        grid = result.first
        (start,), chosen = grid.choose(), grid.choose(shifts) if len(shifts) else []
        if not chosen:
            return None
        # The first grid is coarse, so it gives only the movement.
        moved = result.last.merit[result.best] + grid.merit[chosen] - grid.merit[start]
        merits = moved.clip(np.nanmin(grid.merit), np.nanmax(grid.merit))
        # The resamples without a design rank below all others, so they use up the cautious tail.
        without = (len(shifts) - len(chosen)) / len(shifts)
        shares = (np.array([RANGE_TAIL, 1 - RANGE_TAIL]) - without) / (1 - without)
        cautious, bold = (self.problem.sign * np.quantile(merits, shares.clip(0, 1))).tolist()
        ends = [None if without > RANGE_TAIL else cautious, bold]
        low, high = ends if self.problem.sign > 0 else reversed(ends)
        return Resampled(low=low, high=high, no_design=without)

    def _why_none(
        self,
        case: int,
        grid: SearchGrid,
        closest: Mapping[str, float],
        prediction: Mapping[str, Any],
    ) -> str:
        """Say why a search found nothing. `prediction` is that at the `closest` design."""
        problem = self.problem
        if not grid.supported.any():
            cases = np.full(len(grid.points), case)
            X = self.inputs.changed(cases, problem.designs(grid.points))[0]
            always = self.model.applicability.outside(X[grid.possible]).all(axis=0)
            if grid.possible.any() and always.any():
                return Message("solve.outside", names=np.array(self.model.table.features)[always])
            return Message("solve.no_cases", values=self._nearest_values(case))
        safe = np.flatnonzero(grid.safe() & grid.supported)
        if not len(safe) and (names := self._dips_of(case)):
            return Message("solve.only_dip", names=names)
        if not len(safe):
            design = problem.describe_design(closest, 3)
            outcome = problem.describe_outcome(prediction)
            return Message("solve.never_met", design=design, outcome=outcome)
        island = int(safe[np.abs(safe - grid.cautious_end).argmin()])
        start = problem.describe_design(self._design_at(grid, grid.cautious_end), 3)
        later = problem.describe_design(self._design_at(grid, island), 4)
        return Message("solve.only_island", start=start, later=later)

    def _nearest_values(self, case: int) -> list[str]:
        """Write the inputs of the past case that is most like this one."""
        model, among = self.model, self.model.listed_positions
        position = among[nearest_cases(model, self.start.X[[case]], 1, among).item()]
        values = case_record(model, position)["values"]
        names = [*self._fixed_values(case), *self.problem.ranges]
        return [f"{name} = {shown(values[name])}" for name in names if name in values]
