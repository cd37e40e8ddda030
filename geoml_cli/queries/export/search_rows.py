"""The search of `solve` along one input, as rows of cell formulas.

Each row is the whole calculator at one value of that input, so the search sees through derived
indices, corrected chances and local cases alike. The first rows of a case step from the cautious
end until the requirement fails. The next ones halve the last step, again and again.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.queries.design_question import DesignProblem
from geoml_cli.queries.export.calculation import Calculation, Status
from geoml_cli.queries.export.spreadsheet import ROW, call
from geoml_cli.queries.forecast import Tails
from geoml_cli.queries.reading import FixedInputs
from geoml_cli.queries.rows import Inputs
from geoml_cli.queries.stored_model import StoredModel

SCAN_STEPS, HALVINGS = 48, 12
# After the halvings, one row looks just past the limit to see what bounds it, and one is on it.
ROWS_PER_CASE = SCAN_STEPS + 1 + HALVINGS + 2
# Stands for a case's row on the sheet where it is typed.
CASE = "{case}"
REMARKS = ("bound_requirement", "bound_range", "not_met", "no_cases")


def with_inputs(model: StoredModel, names: list[str]) -> StoredModel:
    """Return the model with any derived columns among `names` as inputs in their own right."""
    typed = {model.names.find(name) for name in names}
    given = [name for name in model.formulas if name in typed and name not in model.inputs]
    if not given:
        return model
    derive = {name: text for name, text in model.data.derive.items() if name not in given}
    table, rows = model.table, np.arange(len(model.table))
    steps = {name: model.past_values(name, rows) for name in given if name not in table.features}
    table = replace(table, inputs=table.inputs.assign(**steps))
    return replace(model, table=table, data=model.data.model_copy(update={"derive": derive}))


def _rises_with_input(problem: DesignProblem, fixed: FixedInputs) -> bool:
    """Say whether the objective is better at the high end. Refuse what a sheet cannot search."""
    model, (name, *others) = problem.model, problem.ranges
    if others:
        raise InputError("export.design_varies_several")
    if fixed.rows.spreads:
        raise InputError("export.design_uncertain")
    if problem.question.extrapolate:
        raise InputError("export.design_extrapolates")
    computed = model.links.among(model.inputs).computed
    if name not in {*model.inputs} - computed or {*model.followers([name])} - computed:
        raise InputError("export.design_tied", name=name)
    designs = problem.designs(np.linspace(0, 1, SCAN_STEPS)[:, None])
    rows = fixed.rows.take(np.zeros(SCAN_STEPS, int)).with_values(designs)
    steps = np.diff(problem.merit(Inputs(model, rows).columns))
    if not ((steps > 0).all() or (steps < 0).all()):
        raise InputError("export.design_turns", name=name, objective=problem.objective)
    return bool(steps[0] > 0)


class SearchRows:
    """The formulas of one design's search. An `InputError` says why there can be none."""

    def __init__(self, problem: DesignProblem, fixed: FixedInputs, constants_sheet: str) -> None:
        self.problem, self.model = problem, problem.model
        self.rises = _rises_with_input(problem, fixed)
        (self.varied,) = problem.ranges
        moving = {self.varied, *self.model.followers([self.varied])}
        self.typed = [name for name in self.model.inputs if name not in moving]
        confidence, tails = problem.question.confidence, Tails(problem.tails.fractiles)
        self.calculation = Calculation(self.model, confidence, tails, constants_sheet)
        self.sheet = sheet = self.calculation.sheet
        sheet.condition = ""
        answers, status = self.calculation.answers, self.calculation.status
        answered = f"N({status})>={Status.OUTSIDE}"
        # As in `solve`, a design never rests on a blank that was filled in.
        measured = f'{answers["imputed"].cell}=""' if "imputed" in answers else "TRUE"
        self.safe = sheet.step("safe", f"IF({answered},{self._requirement()},FALSE)")
        in_range = f"AND(N({status})={Status.FINE},{measured})"
        self.supported = sheet.step("supported", f"IF({in_range},{self._is_usual(in_range)},FALSE)")
        # The state of the search. A place runs from 0 at the cautious end to 1 at the other.
        names = ("place", "started", "stopped", "best_place")
        self.place, self.started, self.stopped, self.best = (sheet.column(n).cell for n in names)
        # The cell of each remark that a case can get.
        self.remarks = {
            code: sheet.constant(code, Message(f"export.design_{code}")) for code in REMARKS
        }
        span = problem.ranges[self.varied]
        self.low = sheet.constant(Message("constants.low", name=self.varied), span.low)
        self.high = sheet.constant(Message("constants.high", name=self.varied), span.high)

    def _requirement(self) -> str:
        """Return the condition that `DesignProblem.slack` is not negative."""
        problem, answers, sheet = self.problem, self.calculation.answers, self.sheet
        if problem.grades:
            chances = [answers[self.model.chance_columns[at]].cell for at in problem.grades]
            return f"{call('SUM', chances)}<={sheet.constant('risk', problem.risk)}"
        names = list(self.calculation.fractiles) or ["lower", "upper"]
        lowest = sheet.constant("at_least", problem.lowest)
        highest = sheet.constant("at_most", problem.highest)
        return f"AND({answers[names[0]].cell}>={lowest},{answers[names[-1]].cell}<={highest})"

    def _is_usual(self, in_range: str) -> str:
        """Return the condition that a case lies near, as `UnusualCombinations` measures it."""
        applicability, sheet = self.model.applicability, self.sheet
        if applicability.numeric.sum() < 2:
            return "TRUE"
        cases, ranks = applicability.combinations, []
        names = np.array(self.model.table.features)[applicability.numeric].tolist()
        for name, values in zip(names, cases.sorted_columns, strict=True):
            cell, past = self.calculation.features[name], sheet.constant_range(name, values)
            rank = f"SUMPRODUCT(({past}<{cell})+({past}<={cell}))/{2 * len(values)}"
            ranks.append(sheet.step(f"rank_{name}", f"IF({in_range},{rank},0)"))
        squares = []
        for weights, places in zip(cases.whitening.T, cases.tree.data.T, strict=True):
            terms = (f"{weight:.17G}*{rank}" for weight, rank in zip(weights, ranks, strict=True))
            own = sheet.step("whitened", "+".join(terms))
            squares.append(f"({sheet.constant_range('whitened', places)}-{own})^2")
        limit = sheet.constant("distance", cases.limit)
        return f"SQRT(SUMPRODUCT(MIN({'+'.join(squares)})))<={limit}"

    def _value(self) -> str:
        """Return the varied input at a row's place, as `InputRange.at` gives it."""
        low, high = self.low, self.high
        share = self.place if self.rises else f"(1-{self.place})"
        if self.problem.ranges[self.varied].is_logarithmic:
            value = f"{low}*({high}/{low})^{share}"
        else:
            value = f"{low}+({high}-{low})*{share}"
        return f'IF(ISNUMBER({self.place}),MEDIAN({low},{value},{high}),"")'

    def _states(self, is_asked: str) -> Iterator[dict[str, str]]:
        """Yield the formulas of the search's state for each row of a case, by their cells."""
        started, stopped, best = (
            cell.replace(ROW, "{previous}") for cell in (self.started, self.stopped, self.best)
        )
        is_good = f"AND({self.safe},{self.supported})"
        for step in range(SCAN_STEPS + 1):
            was_started, was_stopped = (started, stopped) if step else ("FALSE", "FALSE")
            place = f"{step}/{SCAN_STEPS}"
            yield {
                self.place: f'IF(AND({is_asked},NOT({was_stopped})),{place},"")',
                self.started: f"OR({was_started},{self.supported})",
                self.stopped: f"OR({was_stopped},AND({self.started},NOT({self.safe})))",
                self.best: f"IF({is_good},{self.place},{best if step else '-1'})",
            }
        strides = [f"1/{SCAN_STEPS * 2**halving}" for halving in range(1, HALVINGS + 1)]
        for stride in [*strides, strides[-1], "0"]:
            yield {
                self.place: f'IF({best}<0,"",MIN({best}+{stride},1))',
                self.started: started,
                self.best: f"IF({is_good},{self.place},{best})",
            }

    def formulas(self, typed: Mapping[str, str]) -> list[list[str]]:
        """Return a case's rows of formulas, given the cell in which each input is typed."""
        inputs = self.calculation.inputs
        given = {
            inputs[name]: f'IF(OR({self.place}="",{cell}=""),"",{cell})'
            for name, cell in typed.items()
        }
        given[inputs[self.varied]] = self._value()
        is_asked = f"{call('COUNTA', typed.values())}>0" if typed else "TRUE"
        return [
            [(given | state).get(column.cell, column.formula) for column in self.sheet.columns]
            for state in self._states(is_asked)
        ]
