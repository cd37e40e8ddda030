"""The tables of a design's documents: its inputs, each row's limit, and the cases behind them."""

from collections.abc import Iterable, Iterator

import numpy as np

from geoml_cli.messages import Message, all_templates, reworded
from geoml_cli.queries.note.solution import Solution
from geoml_cli.report.panel import shortened
from geoml_cli.runs.design_record import FoundDesign, SecondOpinion
from geoml_cli.runs.design_text import rounded_limit, rounded_range
from geoml_cli.runs.stored_table import as_labels
from geoml_cli.runs.text import TextTable
from geoml_cli.text import number, shown

BLANK = "\N{EN DASH}"
# What fits across a printed page.
MOST_COLUMNS, MOST_OPINIONS = 8, 3
# The rows of a table of past or local cases.
MOST_CASES = 6


def for_checker(text: str) -> str:
    """Reword a message without its options and config keys, if it has such a variant."""
    topic, _, key = getattr(text, "code", "").partition(".")
    if isinstance(text, Message) and f"{key}_for_checker" in all_templates().get(topic, {}):
        return Message(f"{text.code}_for_checker", **text.arguments)
    return reworded(text)


def _values(solution: Solution, name: str, values: np.ndarray, digits: int = 6) -> list[str]:
    """Write a column's numbers, or the labels for which they stand."""
    levels = solution.model.table.categories.get(name, ())
    if levels:
        return [levels[int(code)] if code >= 0 else BLANK for code in np.nan_to_num(values, nan=-1)]
    return [number(value, digits) for value in values]


def input_table(solution: Solution) -> TextTable:
    """Tabulate each input with its value, its uncertainty and the range of the cases."""
    rows = [
        [
            solution.results.label(name),
            stated_value(solution, name),
            _uncertainty(solution, name),
            _range_of_cases(solution, name),
        ]
        for name in solution.columns
    ]
    header = ["note.input", "note.value", "note.uncertainty", "note.range"]
    return TextTable(list(map(Message, header)), rows)


def stated_value(solution: Solution, name: str) -> str:
    """Write an input's value, or say why it has no single one."""
    if name in solution.problem.ranges:
        return Message("note.sought")
    if name in solution.moving and (solution.table or not solution.found):
        return Message("note.follows")
    if name in solution.differing:
        return Message("note.by_row")
    row = next(iter(solution.found), 0)
    if name not in solution.fixed.rows.columns or name in solution.moving:
        return Message("note.computed", value=number(solution.columns[name][row]))
    return _values(solution, name, solution.fixed.rows.columns[name][[row]])[0]


def _uncertainty(solution: Solution, name: str) -> str:
    if spread := solution.fixed.rows.spreads.get(name):
        return Message("note.uniform" if spread.uniform else "note.normal", size=spread.size)
    is_given = name in solution.fixed.rows.columns and name not in solution.moving
    return Message("note.exact") if is_given else BLANK


def _range_of_cases(solution: Solution, name: str) -> str:
    seen = solution.model.seen_values(name)
    seen = seen[~np.isnan(seen)]
    if name in solution.model.table.categories:
        return shortened(", ".join(_values(solution, name, np.unique(seen))), 60)
    return _from_to(seen.min(), seen.max()) if len(seen) else BLANK


def _from_to(low: float, high: float) -> str:
    return Message("note.from_to", low=number(low), high=number(high))


class LimitTable:
    """Each row's allowable values beside its own inputs. Remarks are numbered, as footnotes."""

    def __init__(self, solution: Solution) -> None:
        self.solution, results = solution, solution.results
        self.given = self._given_columns()
        self.others = list(solution.opinions)[:MOST_OPINIONS]
        self.remarks: list[str] = []
        self._cautions = cautions(solution)
        self._has_risk = "risk" in solution.problem.result_columns
        varied = map(results.label, solution.problem.ranges)
        header = [*self.given, *(Message("note.allowable", name=name) for name in varied)]
        if not solution.varied_objective:
            header.append(results.label(solution.problem.objective))
        if not solution.problem.grades:
            header.append(Message("note.predicted", name=results.label(results.data["target"])))
        header += [Message("note.chance" if self._has_risk else "note.interval")]
        header += [Message("note.true_limit"), *map(results.labels.model, self.others)]
        rows = [self._row(row) for row in range(len(solution.designs))]
        self.table = TextTable([*header, Message("note.remarks")], rows)

    @property
    def footnotes(self) -> list[str]:
        return [Message("note.footnote", number=n, text=t) for n, t in enumerate(self.remarks, 1)]

    def _given_columns(self) -> dict[str, list[str]]:
        """Return a column that names the rows, if there is one, and the inputs that differ."""
        solution, rows = self.solution, self.solution.fixed.rows
        names = [name for name in solution.differing if name in rows.columns]
        columns = {solution.results.label(n): _values(solution, n, rows.columns[n]) for n in names}
        model = solution.model
        for header, cells in zip(rows.header, zip(*rows.cells, strict=True), strict=True):
            if header != model.table.target and not model.names.find(header) and any(cells):
                return {header: list(cells)} | columns
        if 0 < len(columns) <= 2:
            return columns
        return {Message("figures.row"): [str(row + 1) for row in range(len(rows))]} | columns

    def _row(self, row: int) -> list[str]:
        solution, design = self.solution, self.solution.designs[row]
        cells = [column[row] for column in self.given.values()]
        if design["found"] is True:
            cells += [*map(shown, solution.allowable[row].values()), *self._findings(design)]
        else:
            count = len(solution.problem.ranges) + 1
            count += (not solution.varied_objective) + (not solution.problem.grades)
            cells += [Message("note.no_design"), *[BLANK] * count]
        cells += [self._opinion(row, solution.opinions[name].get(row)) for name in self.others]
        return [*cells, " ".join(f"[{self._number_of(text)}]" for text in self._remarks(row))]

    def _findings(self, design: FoundDesign) -> Iterator[str]:
        prediction = design["prediction"]
        if not self.solution.varied_objective:
            yield rounded_limit(design, design["objective"])
        if not self.solution.problem.grades:
            yield number(prediction["predicted"], 4 if self.solution.equation else 3)
        if self._has_risk:
            yield f"{prediction['risk']:.1%}"
        else:
            yield _from_to(prediction["lower"], prediction["upper"])
        ends = rounded_range(design)
        code = "note.from_to" if len(ends) == 2 else "note.from" if "low" in ends else "note.up_to"
        yield Message(code, **ends) if ends else BLANK

    def _opinion(self, row: int, opinion: SecondOpinion | None) -> str:
        if opinion is None or opinion["objective"] is None:
            return BLANK
        limit = rounded_limit(self.solution.designs[row], opinion["objective"])
        if "requirement" not in opinion["bounded_by"]:
            # Its search ended at the edge of the cases, and not at a limit.
            limit = f"{'≥' if self.solution.problem.sign > 0 else '≤'} {limit}"
        return f"{limit} *" if opinion["differs"] else limit

    def _remarks(self, row: int) -> Iterator[str]:
        design = self.solution.designs[row]
        if design["found"] is False:
            yield Message("solve.none", reason=for_checker(design["reason"]))
            return
        if "extrapolated" in design:
            yield Message("note.row_extrapolated")
        if "requirement" not in design["bounded_by"]:
            yield from (Message(f"solve.bound_{cause}") for cause in design["bounded_by"])
        if len(rounded_range(design)) == 1:
            yield Message("note.open_range")
        if design["dips"]:
            yield Message("solve.dips_for_checker", names=design["dips"])
        if caution := self._cautions[row]:
            yield Message("solve.caution", text=caution)

    def _number_of(self, remark: str) -> int:
        if remark not in self.remarks:
            self.remarks.append(remark)
        return self.remarks.index(remark) + 1


def cautions(solution: Solution) -> list[str]:
    """Return what `predict` cautions of at each design, in the language in use."""
    return solution.predictor.answers()["caution"].tolist()


def _case_columns(solution: Solution, available: Iterable[str]) -> list[str]:
    """Choose the columns that describe a case: the varied inputs first, and then the features."""
    names = dict.fromkeys([*solution.problem.ranges, *solution.model.used_features])
    return [name for name in names if name in available][:MOST_COLUMNS]


def _outcome(solution: Solution, outcome: float | str) -> str:
    return solution.results.labels.grade(outcome) if isinstance(outcome, str) else number(outcome)


def nearest_table(solution: Solution) -> TextTable:
    """Tabulate the nearest past cases, taking the nearest to each design before any second."""
    lists = [design["nearest"] for design in solution.found.values()]
    by_rank = (case for rank in zip(*lists, strict=True) for case in rank)
    cases = list({case["source"]["row"]: case for case in by_rank}.values())
    results = solution.results
    names = _case_columns(solution, cases[0]["values"] if cases else ())
    header = [Message("note.case"), *map(results.label, [*names, results.data["target"]])]
    rows = []
    for case in cases[:MOST_CASES]:
        site = case["source"].get("group")
        title = Message("note.case_at", name=case["name"], site=site) if site else case["name"]
        values = [number(case["values"][name]) for name in names]
        rows.append([title, *values, _outcome(solution, case["outcome"])])
    return TextTable(header, rows)


def local_table(solution: Solution) -> TextTable | None:
    """Tabulate the local cases, with what the model made of each before they corrected it."""
    model, results = solution.model, solution.results
    if not model.local:
        return None
    X, classes = model.local.X[:MOST_CASES], model.table.classes
    columns = dict(zip(model.table.features, X.T, strict=True))
    names = _case_columns(solution, columns)
    cells = [_values(solution, name, columns[name], digits=4) for name in names]
    for outcomes in (model.local.actual[:MOST_CASES], model.predict(X)[0].predicted):
        cells.append([_outcome(solution, value) for value in as_labels(outcomes, classes)])
    header = [*map(results.label, [*names, results.data["target"]]), Message("note.uncorrected")]
    return TextTable(header, list(zip(*cells, strict=True)))
