"""What a model states about itself. Validation, tuning, `geoml models` and the docs read it."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from geoml_cli.models.fitted import Fitted
from geoml_cli.models.rows import Rows

Params = dict[str, Any]
CLASSIFICATION, REGRESSION = "classification", "regression"


@dataclass(frozen=True)
class Param:
    """A parameter: a number of type `kind` within bounds, or one of `words`."""

    doc: str
    default: Any
    kind: type | None = None
    words: tuple[Any, ...] = ()
    above: float | None = None
    low: float | None = None
    high: float | None = None
    # scikit-learn reads some counts as a share when they are typed with a decimal point.
    or_share: bool = False
    # A count that cannot exceed the training rows.
    counts_rows: bool = False
    # Larger values give a simpler model, the reverse of most parameters.
    smooths: bool = False
    task: str | None = None
    # The parameter has an effect only while another has one of these values.
    when: tuple[str, tuple[Any, ...]] | None = None

    def default_for(self, task: str) -> Any:
        return self.default[task] if isinstance(self.default, dict) else self.default

    def accept(self, value: Any) -> Any:
        """The value as its declared type, or a ValueError that says what is allowed."""
        if any(value == word and type(value) is type(word) for word in self.words):
            return value
        if self.kind is str and isinstance(value, str):
            return value
        if self.kind is list and isinstance(value, list) and value and all(map(_is_number, value)):
            return [float(item) for item in value]
        if self.or_share and isinstance(value, float) and 0 < value <= 1:
            return value
        if self.kind in (int, float) and _is_number(value) and self._holds(value):
            return self.kind(value)
        raise ValueError(f"found {spell(value)}; expected {self.allowed()}")

    def _holds(self, number: float) -> bool:
        return (
            (self.kind is float or number == int(number))
            and (self.above is None or number > self.above)
            and (self.low is None or number >= self.low)
            and (self.high is None or number <= self.high)
        )

    def allowed(self) -> str:
        kinds = {int: "a whole number", float: "a number", str: "text", list: "a list of numbers"}
        bounds = {"above": self.above, "from": self.low, "up to": self.high}
        limits = "".join(f" {word} {at}" for word, at in bounds.items() if at is not None)
        forms = [kinds[self.kind] + limits] if self.kind else []
        forms += ["a share such as 0.5"] if self.or_share else []
        return " or ".join(forms + [spell(word) for word in self.words])


def spell(value: Any) -> str:
    """A value as it is typed in a config."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300 and not math.isnan(value)


RANDOM_STATE = Param(
    "Seed of the model's own draws; null derives it from `seed`.",
    None,
    int,
    (None,),
    low=0,
    high=2**32 - 1,
)
CLASS_WEIGHT = Param(
    "`balanced` weighs each class equally.", None, words=(None, "balanced"), task=CLASSIFICATION
)


@dataclass(frozen=True)
class Columns:
    """What a model's own check may know of the table."""

    numeric: tuple[str, ...]
    classes: tuple[str, ...]
    ordered: bool
    positive_target: bool
    # What a search optimises unless it is told otherwise.
    headline: str

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.classes else REGRESSION


@dataclass(frozen=True)
class Model:
    type: str
    # Its name in a sentence, such as "a random forest".
    title: str
    summary: str
    fit: Callable[[Rows, Params], Fitted]
    params: Mapping[str, Param] = field(default_factory=dict)
    # Searched when `tune` gives no `space`.
    space: Mapping[str, Any] = field(default_factory=dict)
    tasks: tuple[str, ...] = (CLASSIFICATION, REGRESSION)
    # The parameter whose smaller values can be read off one fit with the largest.
    prefix: str | None = None
    # Whether class scores are probabilities.
    probabilities: bool = True
    # Whether it honours `Rows.weights`, and so can be boosted.
    weighted: bool = False
    # Whether it takes another model as `base`, which arrives as the parameter of that name.
    takes_base: bool = False
    # A reference model reads features in their own units, never scaled, selected or oversampled.
    reference: bool = False
    # It needs features in their own units, so `preprocess.scale` is always `magnitude`.
    scales_itself: bool = False
    # A fixed rule learns nothing, so it is neither calibrated nor given a decision rule.
    learns: bool = True
    most_rows: int | None = None
    # What `fit` imports. Loaded before workers are forked, so that they do not each pay for it.
    imports: tuple[str, ...] = ()
    # Raises a ValueError when the parameters do not suit the table.
    check: Callable[[Params, Columns], None] | None = None

    def params_for(self, task: str) -> dict[str, Param]:
        return {name: param for name, param in self.params.items() if param.task in (None, task)}

    def defaults(self, task: str) -> Params:
        return {name: param.default_for(task) for name, param in self.params_for(task).items()}

    def has_effect(self, name: str, params: Params) -> bool:
        when = self.params[name].when
        return when is None or params[when[0]] in when[1]
