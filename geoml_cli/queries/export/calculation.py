"""The steps of `predict` around the model, as columns: checks, decision, set or interval."""

from collections.abc import Mapping, Sequence
from enum import IntEnum, auto

import numpy as np

from geoml_cli.evaluation import conformal
from geoml_cli.evaluation.calibration import (
    FLOOR,
    REVISION_FLOOR,
    Calibration,
    GradeCalibration,
    Revision,
)
from geoml_cli.evaluation.site_grades import SHIFTS, GradeShift, leans
from geoml_cli.messages import Message
from geoml_cli.queries.applicability import near_limits
from geoml_cli.queries.chances import Chances
from geoml_cli.queries.export.distribution import DistributionColumns
from geoml_cli.queries.export.input_columns import InputColumns
from geoml_cli.queries.export.models import EXPORTERS, fitted_equation, from_at_least, softmax
from geoml_cli.queries.export.spreadsheet import Calculator, Column, call
from geoml_cli.queries.forecast import Tails
from geoml_cli.queries.local_findings import like_range
from geoml_cli.queries.predict import SEPARATOR, fractile_column
from geoml_cli.queries.stored_model import StoredModel


class Status(IntEnum):
    """What the column `status` holds for a row. Only the last two get an answer."""

    INCOMPLETE = auto()
    UNDEFINED = auto()
    IMPOSSIBLE = auto()
    CONTRADICTED = auto()
    FAR = auto()
    OUTSIDE = auto()
    FINE = auto()


class Calculation:
    """The columns of a calculator: inputs, answers under `predict`'s names, and working."""

    def __init__(
        self, model: StoredModel, confidence: float, tails: Tails, constants_sheet: str = ""
    ) -> None:
        self.model, self.table, self.confidence = model, model.table, confidence
        self.sheet = sheet = Calculator(constants_sheet)
        self.inputs = {name: sheet.column(name).cell for name in model.inputs}
        classes = self.table.classes
        scores = dict.fromkeys([*(f"score_{c}" for c in classes), *model.chance_columns])
        self.fractiles = {fractile_column(chance): chance for chance in tails.fractiles}
        bounds = {"chance_above": tails.above, "chance_below": tails.below}
        self.bounds = {name: bound for name, bound in bounds.items() if bound is not None}
        of_values = ["lower", "upper", *self.fractiles, *self.bounds]
        region = [*scores, "prediction_set"] if classes else of_values
        imputed = ["imputed"] if model.recipe.preprocess.impute else []
        names = ["predicted", *region, "outside_range", *imputed, "caution"]
        self.answers: dict[str, Column] = {name: sheet.column(name) for name in names}
        # The cell of each caution's text, and the condition under which a row gets it.
        self.cautions: dict[str, str] = {}
        sheet.condition = any_typed = f"{call('COUNTA', self.inputs.values())}>0"
        self.working = working = InputColumns(model, sheet, self.inputs)
        self.labels = working.labels
        self.features = {n: working.values[model.links.key(n)] for n in model.used_features}
        self._define_cautions(self._faults())
        self._compare_with_local_cases()
        outputs = EXPORTERS[model.recipe.model.type](model, sheet, self.features)
        if classes:
            self._chances(self._grade(outputs))
        else:
            self._value(outputs[0])
        sheet.condition = any_typed
        self._answer("caution", _join_cells([*self.cautions.values()], [*self.cautions]))

    def _answer(self, name: str, text: str) -> str:
        return self.sheet.define(self.answers[name], text)

    def _beyond(self, cell: str, name: str, ends: Sequence[float]) -> str:
        """Return the condition that a cell holds a number outside these ends."""
        low = self.sheet.constant(Message("constants.low", name=name), ends[0])
        high = self.sheet.constant(Message("constants.high", name=name), ends[1])
        return f"IF(ISNUMBER({cell}),OR({cell}<{low},{cell}>{high}),FALSE)"

    def _faults(self) -> dict[Status, list[str]]:
        """Return the conditions under which a row has each status but the last."""
        model, working = self.model, self.working
        impossible, far, outside = [], [], []
        for name in model.data.limits:
            if cell := working.values.get(model.links.key(name)):
                label = Message("constants.limit", name=name)
                impossible.append(self._beyond(cell, label, model.limits(name)))
        for name in self.inputs:
            if name not in self.labels:
                label, past = Message("constants.answered", name=name), model.seen_values(name)
                far.append(self._beyond(working.values[name], label, near_limits(past)))
        for name, cell in self.features.items():
            cases = model.applicability.cases[:, self.table.features.index(name)]
            if name in self.labels:
                outside.append(_is_none_of(cell, cases))
                continue
            if name in model.formulas:
                label = Message("constants.answered", name=name)
                far.append(self._beyond(cell, label, near_limits(cases)))
            ends = np.fmin.reduce(cases), np.fmax.reduce(cases)
            outside.append(self._beyond(cell, Message("constants.trained", name=name), ends))
        found = working.incomplete, working.undefined, impossible, working.contradicted
        return dict(zip(Status, [*found, far, outside], strict=False))

    def _define_cautions(self, faults: dict[Status, list[str]]) -> None:
        """Give a row the status of its first fault, and blank later columns if it has no answer."""
        model, sheet, status = self.model, self.sheet, str(Status.FINE)
        for number, tests in reversed(faults.items()):
            status = f"IF({call('OR', tests)},{number},{status})" if tests else status
        self.status = status = sheet.step("status", status)
        cautions = [Message(f"export.status_{fault.name.lower()}") for fault in faults]
        texts = sheet.constant_range(Message("constants.caution"), [*cautions, ""])
        own = sheet.step("status_text", f'INDEX({texts},{status})&""')
        self.cautions[own] = f'{own}<>""'
        sheet.condition = f"N({status})>={Status.FAR}"
        names = sheet.constant_range(Message("constants.feature"), model.used_features)
        self._answer("outside_range", _joined(faults[Status.OUTSIDE], names))
        sheet.condition = f"N({status})>={Status.OUTSIDE}"
        if "imputed" in self.answers:
            filled = [self.working.filled.get(model.links.key(n)) for n in model.used_features]
            imputed = self._answer("imputed", _joined([f or "FALSE" for f in filled], names))
            self._caution(Message("export.filled"), f'{imputed}<>""')

    def _compare_with_local_cases(self) -> None:
        """Caution a row whose inputs are unlike the local cases', as `unlike_local_cases` does."""
        model = self.model
        if not model.local or (self.table.classes and not model.shift):
            return
        unlike = []
        for name, cell in self.features.items():
            at = self.table.features.index(name)
            own, label = model.local.X[:, at], Message("constants.like_local", name=name)
            if name in self.labels:
                unlike.append(_is_none_of(cell, own))
            else:
                unlike.append(self._beyond(cell, label, like_range(own, model.cases[:, at])))
        self._caution(Message("export.unlike_local"), call("OR", unlike))

    def _caution(self, text: str, condition: str) -> None:
        """Add a caution for the rows that get an answer and meet the condition."""
        cell = self.sheet.constant(Message("constants.caution"), text)
        self.cautions[cell] = f"AND({self.sheet.condition},{condition})"

    def _value(self, text: str) -> None:
        """Define the value, its interval and any fractiles, as `exact_forecast` does."""
        sheet, limit = self.sheet, Message("constants.limit", name=self.table.target)
        low = sheet.constant(Message("constants.low", name=limit), self.model.bounds[0])
        high = sheet.constant(Message("constants.high", name=limit), self.model.bounds[1])
        own = sheet.step("model_value", text)
        value = sheet.step("possible_value", f"MAX({low},MIN({own},{high}))")
        self._caution(Message("queries.impossible"), f"{own}<>{value}")
        distribution = self.model.distribution
        columns = DistributionColumns(distribution, sheet, value)
        lower, upper = distribution.interval_errors(self.confidence)
        errors = {"lower": lower, "upper": upper}
        errors |= {name: float(distribution.error_at(p)) for name, p in self.fractiles.items()}
        if self.model.local:
            errors["predicted"] = float(distribution.error_at(0.5))
            label = Message("constants.like_local", name="predicted")
            is_far = self._beyond(columns.outer, label, distribution.near_places)
            self._caution(Message("local.beyond"), is_far)
        else:
            self._answer("predicted", value)
        for name, error in errors.items():
            self._answer(name, f"MAX({low},MIN({columns.value_at(name, error)},{high}))")
        if self.bounds:
            self._chances_of_passing(columns, low, high)

    def _chances_of_passing(self, columns: DistributionColumns, low: str, high: str) -> None:
        """Define each bound's chance, as `ExactOutcome` does within the target's possible ends."""
        chances = []
        for name, number in self.bounds.items():
            bound = self.sheet.constant(Message("constants.bound_of", name=name), number)
            cdf = columns.cdf(name, bound)
            if name == "chance_above":
                text = f"IF({bound}<{low},1,IF({bound}>={high},0,1-{cdf}))"
            else:
                text = f"IF({bound}<={low},0,IF({bound}>{high},1,{cdf}))"
            chances.append(self._answer(name, text))
        least = self.model.distribution.least_chance
        is_untested = f"{call('MIN', chances)}<{least:G}"
        self._caution(Message("queries.untested_tail", least=least), is_untested)

    def _grade(self, scores: list[str]) -> list[str]:
        """Define the grade and its set, and return the cells of the class scores."""
        sheet, classes = self.sheet, self.table.classes
        calibration = self.model.recipe.decision.calibration
        if isinstance(calibration, GradeCalibration):
            chances = []
            for at, part in enumerate(calibration.parts, 1):
                worse = sheet.step(f"raw_at_least_{classes[at]}", "+".join(scores[at:]))
                sides: dict[str, str] = {
                    Message("export.below", grade=classes[at]): f"1-{worse}",
                    Message("export.at_least", grade=classes[at]): worse,
                }
                chances.append(self._calibrated(part, sides)[1])
            scores = from_at_least(chances)
        elif calibration:
            scores = self._calibrated(calibration, dict(zip(classes, scores, strict=True)))
        scores = [self._answer(f"score_{c}", s) for c, s in zip(classes, scores, strict=True)]
        grade = sheet.step("grade_index", self._decided(scores))
        labels = sheet.constant_range(Message("constants.class"), classes)
        self._answer("predicted", f"INDEX({labels},{grade}+1)")
        self._answer("prediction_set", _joined(self._in_set(scores, grade), labels))
        return scores

    def _chances(self, scores: list[str]) -> None:
        """Define the chances, if a correction or local cases make them differ from the scores."""
        model = self.model
        if not model.chances or not (model.chances.are_corrected or model.shift):
            return
        texts = scores
        if model.chances.are_corrected:
            texts = self._corrected(model.chances, scores)
        if model.shift:
            texts = self._shifted(model.shift, texts)
        for name, text in zip(model.chance_columns, texts, strict=True):
            self._answer(name, text)

    def _shifted(self, shift: GradeShift, chances: list[str]) -> list[str]:
        """Return the formulas of the site's chances, as `GradeShift` computes them."""
        sheet, classes = self.sheet, self.table.classes
        power = sheet.constant(Message("constants.local_power"), shift.power)
        shifts = sheet.constant_range(Message("constants.local_shift"), SHIFTS)
        after = sheet.constant_range(Message("constants.local_weight"), shift.weights)
        before = sheet.constant_range(Message("constants.local_prior"), shift.prior)
        cells = [
            sheet.step(f"unshifted_{name}", f"MAX({text},0)")
            for name, text in zip(classes, chances, strict=True)
        ]
        factors = [f"EXP({lean}*{shifts})" for lean in leans(len(classes))]
        total = "+".join(f"POWER({c},{power})*{f}" for c, f in zip(cells, factors, strict=True))
        weighted = []
        for name, cell, factor in zip(classes, cells, factors, strict=True):
            means = [f"SUMPRODUCT({weights}*{factor}/({total}))" for weights in (after, before)]
            weighted.append(sheet.step(f"shifted_{name}", f"{cell}*{means[0]}/{means[1]}"))
        return [f"{cell}/{call('SUM', weighted)}" for cell in weighted]

    def _corrected(self, chances: Chances, scores: list[str]) -> list[str]:
        """Return the formulas of the corrected chances, as `Chances.of` computes them."""
        model, sheet, sources = self.model, self.sheet, [scores]
        if not model.trend.is_the_model:
            trend, features = model.trend.fitted, self.features
            sources.append(fitted_equation(model, trend.estimator, trend.problem, sheet, features))
        by_event = []
        for event, correction in zip(chances.events, chances.revisions, strict=True):
            name = self.table.classes[event[0]]
            sums = [call("SUM", [source[at] for at in event]) for source in sources]
            text = self._revised(correction, name, sums) if correction else sums[0]
            by_event.append(sheet.step(f"corrected_{name}", text))
        if chances.cumulative:
            return from_at_least([call("MAX", by_event[at:]) for at in range(len(by_event))])
        return [f"{cell}/{call('SUM', by_event)}" for cell in by_event]

    def _revised(self, correction: Revision, name: str, chances: Sequence[str]) -> str:
        """Return the formula of a logistic regression on the log-odds of these chances."""
        sheet, floor = self.sheet, REVISION_FLOOR
        label = Message("export.correction_offset", name=name)
        terms = [sheet.constant(label, correction.intercept)]
        for weight, chance in zip(correction.weights, chances, strict=True):
            cell = sheet.step(f"uncorrected_{name}", f"{floor}+(1-2*{floor})*{chance}")
            factor = sheet.constant(Message("export.correction_weight", name=name), weight)
            terms.append(f"{factor}*LN({cell}/(1-{cell}))")
        return f"1/(1+EXP(-({'+'.join(terms)})))"

    def _calibrated(self, calibration: Calibration, scores: Mapping[str, str]) -> list[str]:
        """Return the formulas of the calibrated probabilities, given each class's score."""
        sheet, logits = self.sheet, []
        slope = sheet.constant(Message("constants.calibration_slope"), calibration.slope)
        for (name, score), offset in zip(scores.items(), calibration.offsets, strict=True):
            score = f"LN({score}+{FLOOR})" if calibration.logarithm else f"({score})"
            offset_cell = sheet.constant(Message("constants.calibration_offset", name=name), offset)
            logits.append(sheet.step(f"calibrated_{name}", f"{slope}*{score}+{offset_cell}"))
        return softmax(logits)

    def _decided(self, scores: Sequence[str]) -> str:
        """Return the index of the grade, as `DecisionRule` chooses it."""
        sheet, classes, rule = self.sheet, self.table.classes, self.model.recipe.decision
        if rule.costs is not None:
            merits = []
            for at, name in enumerate(classes):
                costs = []
                for actual, row, score in zip(classes, rule.costs, scores, strict=True):
                    label = Message("constants.cost", actual=actual, name=name)
                    costs.append(f"{sheet.constant(label, row[at])}*{score}")
                merits.append("-" + sheet.step(f"cost_{name}", "+".join(costs)))
            return self._highest(merits)
        count = len(scores) if rule.hazard_threshold is None else len(scores) - 1
        grade = self._highest(scores[:count])
        if rule.median:
            grade = "0" + "".join(f"+({call('SUM', scores[at:])}>=0.5)" for at in range(1, count))
        if rule.hazard_threshold is None:
            return grade
        threshold = sheet.constant(Message("constants.hazard_threshold"), rule.hazard_threshold)
        return f"IF({scores[-1]}>={threshold},{len(classes) - 1},{grade})"

    def _highest(self, merits: Sequence[str]) -> str:
        """Return the best merit's index. A tie goes to the worse grade, or the first class."""
        pick, other = ("MAX", 0) if self.table.ordered else ("MIN", len(merits))
        top = call("MAX", merits)
        return call(pick, [f"IF({merit}>={top},{at},{other})" for at, merit in enumerate(merits)])

    def _in_set(self, scores: Sequence[str], grade: str) -> list[str]:
        """Return for each class the condition that it is in the set, as `set_of` has it."""
        sheet, classes, ordered = self.sheet, self.table.classes, self.table.ordered
        misfits = [f"-{score}" for score in scores]
        if ordered:
            leads = [f"({score}-{call('MIN', scores)})" for score in scores]
            total = "+".join(f"{at}*{lead}" for at, lead in enumerate(leads))
            mean = sheet.step("mean_grade", f"({total})/MAX({call('SUM', leads)},1E-300)")
            weight = f"{conformal.TIE_BREAK:G}"
            misfits = [f"{weight}*ABS({at}-{mean})-{score}" for at, score in enumerate(scores)]
        bounds, inside = conformal.class_bounds(self.model.held_out, self.confidence, ordered), []
        for at, name in enumerate(classes):
            bound = sheet.constant(Message("constants.set_bound", name=name), bounds[at])
            fits = f"IF(OR({grade}={at},{misfits[at]}<={bound}),1,0)"
            inside.append(sheet.step(f"fits_{name}", fits))
        if not ordered:
            return inside
        # A set of ordered grades has no holes.
        return [
            f"{call('SUM', inside[: at + 1])}*{call('SUM', inside[at:])}"
            for at in range(len(inside))
        ]


def _is_none_of(cell: str, codes: np.ndarray) -> str:
    """Return the condition that a cell holds a category's code, but none of these."""
    others = [f"{cell}<>{code:g}" for code in np.unique(codes[~np.isnan(codes)])]
    return call("AND", [f"ISNUMBER({cell})", *others])


def _joined(conditions: Sequence[str], labels: str) -> str:
    """Join the labels of the range `labels` whose conditions hold."""
    return _join_cells(conditions, [f"INDEX({labels},{at + 1})" for at in range(len(conditions))])


def _join_cells(conditions: Sequence[str], texts: Sequence[str]) -> str:
    pairs = zip(conditions, texts, strict=True)
    parts = (f'IF({condition},"{SEPARATOR}"&{text},"")' for condition, text in pairs)
    return f"MID({'&'.join(parts)},{len(SEPARATOR) + 1},9999)"
