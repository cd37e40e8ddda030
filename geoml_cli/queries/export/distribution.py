"""A value's predictive distribution as spreadsheet formulas, step by step as in `Distribution`."""

from functools import cached_property

from geoml_cli.evaluation.predictive import Distribution
from geoml_cli.evaluation.scale import NEAR_ZERO
from geoml_cli.messages import Message
from geoml_cli.queries.export.spreadsheet import Calculator


class DistributionColumns:
    """Formulas for the quantiles and chances at the prediction in the cell `predicted`."""

    def __init__(self, distribution: Distribution, sheet: Calculator, predicted: str) -> None:
        self.distribution, self.sheet, self.sign = distribution, sheet, distribution.scale.sign
        # The stretched prediction: `inner` for quantiles towards zero, `outer` for the others.
        self.inner = self.outer = predicted
        if self.sign:
            self.least, self.shift, self.knee = self._constants(
                distribution.scale, "least", "shift", "knee"
            )
            self.near_zero = f"{self.least}*{NEAR_ZERO:G}"
            self.inner = self._stretch("prediction", predicted, self.near_zero)
            self.outer = self._stretch("floored_prediction", predicted, self.least)
        if distribution.local:
            self.centre, self.level, self.slope, self.growth, self.reach = self._constants(
                distribution.line, "centre", "level", "slope", "growth", "reach"
            )

    def value_at(self, name: str, error: float) -> str:
        """Return the formula of the answer `name`, which lies at this error of the table."""
        place = self.inner if self.sign * error < 0 else self.outer
        cell = self.sheet.constant(Message("constants.error_at", name=name), error)
        stretched = f"{place}+{cell}"
        if self.distribution.local:
            added = f"{self._within_reach(cell)}*({self._widening(place)}-1)"
            stretched = f"{self._middle(place)}+{cell}+{added}"
        if not self.sign:
            return stretched
        end = self.sheet.step(f"stretched_{name}", f"{self.sign}*({stretched})")
        size = f"{self.knee}*(MAX({end},0)+LN(1+EXP(-ABS({end}))))-{self.shift}"
        return f"{self.sign}*MAX({size},{self.near_zero})"

    def cdf(self, name: str, bound: str) -> str:
        """Return the formula of the chance that the value is at most the cell `bound`."""
        sheet, (errors, scores) = self.sheet, self._table
        stretched = self._stretch(f"bound_{name}", bound, self.near_zero) if self.sign else bound
        inner, outer = (self._error(name, place, stretched) for place in (self.inner, self.outer))
        within_table = f"MEDIAN(MIN({errors}),MEDIAN(0,{inner},{outer}),MAX({errors}))"
        error = sheet.step(f"error_{name}", within_table)
        row = sheet.step(f"row_{name}", f"MIN(MATCH({error},{errors},1),ROWS({errors})-1)")

        def rise(column: str) -> str:
            return f"(INDEX({column},{row}+1)-INDEX({column},{row}))"

        share = f"({error}-INDEX({errors},{row}))/MAX({rise(errors)},1E-300)"
        return f"NORMSDIST(INDEX({scores},{row})+{share}*{rise(scores)})"

    @cached_property
    def _table(self) -> tuple[str, str]:
        """The ranges of cells that hold the errors and their normal scores."""
        sheet, distribution = self.sheet, self.distribution
        errors = sheet.constant_range(Message("constants.error_table"), distribution.errors)
        return errors, sheet.constant_range(Message("constants.score_table"), distribution.scores)

    def _constants(self, source: object, *names: str) -> list[str]:
        return [
            self.sheet.constant(Message("constants.interval", name=name), getattr(source, name))
            for name in names
        ]

    def _stretch(self, name: str, value: str, floor: str) -> str:
        """Return the cell of a value on the stretched scale, where errors are measured."""
        size = f"(MAX({self.sign}*{value},{floor})+{self.shift})/{self.knee}"
        size = self.sheet.step(f"scaled_{name}", size)
        # A spreadsheet has no expm1, so a series stands in where 1-EXP would lose its digits.
        stretched = f"IF({size}<1E-6,LN({size})+{size}/2,{size}+LN(1-EXP(-{size})))"
        return self.sheet.step(f"stretched_{name}", f"{self.sign}*{stretched}")

    def _error(self, name: str, place: str, stretched: str) -> str:
        if not self.distribution.local:
            return f"{stretched}-{place}"
        miss = self.sheet.step(f"miss_{name}", f"{stretched}-{self._middle(place)}")
        widening = self._widening(place)
        return f"{miss}-{self._within_reach(f'{miss}/{widening}')}*({widening}-1)"

    def _middle(self, place: str) -> str:
        return f"({self.level}+{self.slope}*({place}-{self.centre}))"

    def _widening(self, place: str) -> str:
        return f"SQRT(1+POWER({self.growth}*({place}-{self.centre}),2))"

    def _within_reach(self, error: str) -> str:
        return f"MEDIAN(-{self.reach},{error},{self.reach})"
