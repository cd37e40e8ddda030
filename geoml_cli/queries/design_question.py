"""The design question: how far may some inputs go before the risk is too high?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from geoml_cli import formula
from geoml_cli.errors import InputError
from geoml_cli.messages import Message, option
from geoml_cli.queries import hazard
from geoml_cli.queries.design_search import FIRST_SIDE
from geoml_cli.queries.extrapolation import reach_of
from geoml_cli.queries.forecast import DRAWS, Forecast, Tails, check_tail
from geoml_cli.queries.predict import fractile_column
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.text import named_outcome, number, rounded_with_ends, suggestion

DEFAULT_RISK = 0.1
# A range whose ends differ by more than this factor is searched on a logarithmic scale.
WIDE_RANGE = 20


@dataclass(frozen=True)
class Question:
    """The options of `solve`, as they were given. An end of None in `vary` is that of the cases."""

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
    extrapolate: bool = False


@dataclass(frozen=True)
class InputRange:
    """Where one input is searched, and what set each end: `cases`, `limits` or `range`."""

    low: float
    high: float
    causes: tuple[str, str]

    @property
    def is_logarithmic(self) -> bool:
        return self.low > 0 and self.high > WIDE_RANGE * self.low

    def place_of(self, values: np.ndarray) -> np.ndarray:
        """Return where these values lie in the range, from 0 to 1."""
        if self.is_logarithmic:
            return np.log(values / self.low) / np.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def at(self, places: np.ndarray) -> np.ndarray:
        """Return the values at places from 0 to 1, rounded as they will be printed."""
        if self.is_logarithmic:
            values = self.low * (self.high / self.low) ** places
        else:
            values = self.low + (self.high - self.low) * places
        return np.clip([float(f"{value:g}") for value in values.tolist()], self.low, self.high)


def rounded_estimate(answer: Mapping[str, Any]) -> dict[str, str]:
    """Round a predicted value and the ends of its interval alike."""
    keys = ("predicted", "lower", "upper")
    return dict(zip(keys, rounded_with_ends(*(answer[key] for key in keys)), strict=True))


class DesignProblem:
    """A question checked against a model: its objective, its requirement and where to search.

    The requirement keeps a value's interval between `lowest` and `highest`, or with a risk its
    one-sided bounds. For grades, it keeps the log-odds of the hazard's `grades` below `highest`.
    """

    def __init__(self, model: StoredModel, question: Question) -> None:
        self.model, self.question = model, question
        if model.recipe.model.family == "baseline":
            raise InputError("solve.baseline", model=model.name)
        if (question.maximize is None) == (question.minimize is None):
            raise InputError("solve.one_objective")
        self.objective = model.names.objective(
            question.maximize or question.minimize or "", question.vary
        )
        self.sign = 1 if question.maximize else -1
        self.risk = DEFAULT_RISK if question.risk is None else question.risk
        self.grades, self.lowest, self.highest = self._requirement()
        self.ranges = self._ranges()

    def _requirement(self) -> tuple[list[int], float, float]:
        """Return `grades`, `lowest` and `highest`."""
        asked, table = self.question, self.model.table
        if table.classes:
            if asked.at_most is not None or asked.at_least is not None:
                raise InputError("solve.bounds_for_grades")
            if not 0 < self.risk < 1:
                raise InputError("solve.bad_risk", risk=self.risk)
            self.model.require_chances()
            return hazard.hazard_grades(table, asked.grade), -np.inf, logit(self.risk)
        lowest = -np.inf if asked.at_least is None else asked.at_least
        highest = np.inf if asked.at_most is None else asked.at_most
        bounded = lowest < highest and np.isfinite([lowest, highest]).any()
        if not bounded or asked.grade is not None:
            raise InputError("solve.bounds_for_values", target=table.target)
        if asked.risk is not None:
            if 0.5 < asked.risk < 1:
                raise InputError("solve.likely_risk", risk=asked.risk, rest=1 - asked.risk)
            check_tail(self.model, asked.risk, "--risk")
        return [], lowest, highest

    @property
    def tails(self) -> Tails:
        """The fractiles and chances by which a value's design is judged, if it has a risk."""
        asked = self.question
        if self.grades or asked.risk is None:
            return Tails()
        sides = ((asked.at_least, asked.risk), (asked.at_most, 1 - asked.risk))
        fractiles = [chance for bound, chance in sides if bound is not None]
        return Tails(fractiles, above=asked.at_most, below=asked.at_least)

    @property
    def result_columns(self) -> list[str]:
        """The keys of a design's `prediction` that show how it meets the requirement."""
        if self.grades:
            return ["risk"]
        if not self.tails.are_wanted:
            return ["predicted", "lower", "upper"]
        return ["predicted", "lower", "upper", *map(fractile_column, self.tails.fractiles), "risk"]

    def _ranges(self) -> dict[str, InputRange]:
        model, vary = self.model, self.question.vary
        names = dict.fromkeys([*model.inputs, *model.used_features])
        numeric = [name for name in names if name not in model.table.categories]
        ranges = {}
        for typed, ends in vary.items():
            name = model.names.require(typed, numeric, option("--vary"))
            low, high = (None if e is None else model.names.in_run_unit(typed, e) for e in ends)
            ranges[name] = self._range(name, low, high)
        if not 0 < len(ranges) <= max(FIRST_SIDE) or len(ranges) < len(vary):
            raise InputError("solve.vary_count", most=max(FIRST_SIDE))
        return ranges

    def _range(self, name: str, low: float | None, high: float | None) -> InputRange:
        """Narrow the range that was asked for to `data.limits` and to the cases."""
        if low is not None and high is not None and not low < high:
            raise InputError("solve.bad_vary", text=f"{name}={low:g}:{high:g}")
        past, limits = self.model.seen_values(name), self.model.limits(name)
        lows = {"range": -np.inf if low is None else low, "limits": limits[0]}
        highs = {"range": np.inf if high is None else high, "limits": limits[1]}
        lows["cases"], highs["cases"] = np.fmin.reduce(past), np.fmax.reduce(past)
        if self.model.extrapolation:
            lows["cases"], highs["cases"] = reach_of(past)
        causes = max(lows, key=lows.__getitem__), min(highs, key=highs.__getitem__)
        low, high = float(lows[causes[0]]), float(highs[causes[1]])
        if not low < high:
            code = "designs.empty_range" if self.model.extrapolation else "solve.empty_range"
            raise InputError(code, name=name, low=lows["cases"], high=highs["cases"])
        return InputRange(low, high, causes)

    def designs(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """Return each varied input's values at points of the search, which run from 0 to 1."""
        sides = zip(self.ranges.items(), points.T, strict=True)
        return {name: span.at(places) for (name, span), places in sides}

    def merit(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the objective at these inputs, signed so that higher is better."""
        # A name means what the user gives, also where a formula only changes its unit.
        others = {name: text for name, text in self.model.data.derive.items() if name not in inputs}
        columns = formula.with_derived(others, inputs)
        if self.objective in columns:
            return self.sign * columns[self.objective]
        expression = formula.with_constants(self.objective, columns)
        for name in formula.names_in(expression):
            if name not in columns:
                raise InputError("solve.objective_name", name=name, hint=suggestion(name, columns))
        return self.sign * formula.evaluate(expression, columns)

    def slack(self, forecast: Forecast) -> np.ndarray:
        """Return how far each answer could fall, and rise, and still meet the requirement."""
        if self.grades:
            low = high = hazard.log_odds_of(self.grades, forecast.chances)
        elif self.question.risk is not None:
            low, high = forecast.bounds_at(self.risk).T
        else:
            low, high = forecast.region.T
        return np.column_stack([low - self.lowest, self.highest - high])

    def describe_design(self, design: Mapping[str, float], digits: int = 6) -> list[str]:
        """Write each varied input's value with its unit."""
        units = self.model.data.units
        return [
            f"{name} = {number(design[name], digits)} {units.get(name, '')}".strip()
            for name in self.ranges
        ]

    def describe_outcome(self, prediction: Mapping[str, Any]) -> str:
        """Say in a sentence what is predicted at a design."""
        table, confidence = self.model.table, self.question.confidence
        if self.grades:
            name = hazard.hazard_name(table, self.grades)
            text = Message("solve.chance", hazard=name, chance=prediction["risk"], risk=self.risk)
            if self.question.grade is not None or len(table.classes) == 2:
                return text
            # Nobody chose the worst grade, and the next one may be a failure too.
            chance = sum(prediction[column] for column in self.model.chance_columns[-2:])
            grade = named_outcome(table.target, table.classes[-2])
            return Message("solve.next_grade", text=text, grade=grade, chance=chance)
        ends = rounded_estimate(prediction)
        text = Message("solve.value", target=table.target, confidence=confidence, **ends)
        for side, bound in (("below", self.tails.below), ("above", self.tails.above)):
            if bound is not None:
                about = {"bound": bound, "chance": prediction[f"chance_{side}"], "risk": self.risk}
                text = Message(f"solve.chance_{side}", text=text, **about)
        return text
