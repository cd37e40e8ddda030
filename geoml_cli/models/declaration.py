"""What a model states about itself. Validation, tuning, `geoml models` and the docs read it."""

import json
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal

import numpy as np

from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.models.training_rows import TrainingRows

Params = dict[str, Any]
# Work that every candidate on one fold can share.
Cache = dict[Any, Any]
CLASSIFICATION, REGRESSION = "classification", "regression"
# A table for the run folder, by column.
ResultTable = dict[str, Any]
# The extra of geoml that installs the library behind a model type.
EXTRAS = dict.fromkeys(("xgboost", "lightgbm", "catboost"), "boosting")

Family = Literal[
    "single",  # an ordinary learner
    "bagging",  # independent trees, so that a fifth of `n_estimators` gives a rough copy of it
    "wrapper",  # built on the model named by `base`, which arrives as the parameter of that name
    "stack",  # a mean of other models, each with its own preprocessing
    "baseline",  # reads no feature
    "rule",  # has a given form, such as a published criterion
]
Scaling = Literal[
    "configured",  # as `preprocess` says
    "internal",  # it scales the features itself, so `preprocess.scale` is always `magnitude`
    "none",  # its constants are in the table's own units, so nothing is scaled or clipped
]


@dataclass(frozen=True)
class Param:
    """A parameter: a number of type `kind` within bounds, or one of `words`. `object` takes any."""

    doc: str
    default: Any
    kind: type | None = None
    words: tuple[Any, ...] = ()
    above: float | None = None
    low: float | None = None
    high: float | None = None
    # scikit-learn reads some counts as a share when they are typed with a decimal point.
    or_share: bool = False
    # It also takes a list of such numbers.
    or_list: bool = False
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
        """Return the value as its declared type, or raise an InputError saying what is allowed."""
        if any(value == word and type(value) is type(word) for word in self.words):
            return value
        if self.kind is object and isinstance(value, str | int | float | list | None):
            return value
        if self.kind is str and isinstance(value, str):
            return value
        if self.kind is list and isinstance(value, list) and value and all(map(_is_number, value)):
            return [float(item) for item in value]
        if self.kind is dict and isinstance(value, dict) and all(map(_is_number, value.values())):
            return {str(name): float(number) for name, number in value.items()}
        if self.or_list and isinstance(value, list) and value and all(map(_is_number, value)):
            return [self.accept(item) for item in value]
        if self.or_share and isinstance(value, float) and 0 < value <= 1:
            return value
        if self.kind in (int, float) and _is_number(value) and self._holds(value):
            return self.kind(value)
        raise InputError("models.bad_value", found=spell(value), allowed=self.allowed())

    def _holds(self, number: float) -> bool:
        return (
            (self.kind is float or number == int(number))
            and (self.above is None or number > self.above)
            and (self.low is None or number >= self.low)
            and (self.high is None or number <= self.high)
        )

    def allowed(self) -> str:
        """Describe the values that the parameter takes."""
        forms: list[str] = []
        if self.kind:
            forms.append(Message(f"models.kind_{self.kind.__name__}"))
            for side in ("above", "low", "high"):
                if (bound := getattr(self, side)) is not None:
                    forms[0] = Message(f"models.bound_{side}", kind=forms[0], bound=bound)
        if self.or_share:
            forms.append(Message("models.share"))
        if self.or_list:
            forms.append(Message("models.kind_list"))
        forms += map(spell, self.words)
        return reduce(lambda first, second: Message("models.either", a=first, b=second), forms)


def spell(value: Any) -> str:
    """Write a value as it is typed in a config."""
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
class Problem:
    """What a model is told of the table."""

    # The numeric features, in the order of the first columns of X.
    numeric: tuple[str, ...] = ()
    # Mildest first where `ordered`; empty in regression.
    classes: tuple[str, ...] = ()
    ordered: bool = False
    # All the features in the order of `Table.X`, and the labels of those that are categories.
    features: tuple[str, ...] = ()
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # For each 0/1 column after the numeric ones: its feature, and its category's code and label.
    indicators: tuple[tuple[str, int, str], ...] = ()

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.classes else REGRESSION

    @property
    def columns(self) -> list[str]:
        """A name for each column of X: the numeric features, then such as `rock=granite`."""
        return [*self.numeric, *(f"{name}={label}" for name, _, label in self.indicators)]


@dataclass(frozen=True)
class FitContext:
    """What an estimator was fitted on."""

    rows: TrainingRows
    # The feature that each column came from.
    names: Sequence[str]
    problem: Problem
    target: str
    # The classes that the rows have, in the order of `rows.y`.
    classes: Sequence[str]
    # Whether rows were copied or made up to balance the classes.
    oversampled: bool
    # Takes values on the scale of `rows.y` back to the target's unit.
    to_unit: Callable[[np.ndarray], np.ndarray]
    # The method of `preprocess.target`.
    target_scale: str
    # The factor and offset that gave the numeric columns, unless they are no longer linear.
    scaling: tuple[Any, Any] | None


def importance_table(names: Sequence[str], importances: np.ndarray) -> ResultTable:
    """Rank the features by importance, adding up the columns of a categorical one."""
    totals = dict.fromkeys(names, 0.0)
    for name, importance in zip(names, importances, strict=True):
        totals[name] += float(importance)
    ranked = sorted(totals, key=lambda name: -totals[name])
    return {"feature": ranked, "importance": [totals[name] for name in ranked]}


def importances(estimator: Any, fit: FitContext) -> dict[str, ResultTable]:
    """Return the `details` of a model that has `feature_importances_`."""
    return {"importances": importance_table(fit.names, estimator.feature_importances_)}


@dataclass(frozen=True)
class Model:
    """One type of model. Only the first four fields are required."""

    type: str
    # Its name in a sentence, such as "a random forest".
    title: str
    summary: str
    # Makes an unfitted scikit-learn estimator.
    estimator: Callable[[Params, Problem], Any]
    params: Mapping[str, Param] = field(default_factory=dict)
    # Searched when `tune` gives no `space`.
    space: Mapping[str, Any] = field(default_factory=dict)
    tasks: tuple[str, ...] = (CLASSIFICATION, REGRESSION)
    # Packages that it needs beyond geoml's own, by the names under which they are imported.
    packages: tuple[str, ...] = ()
    most_rows: int | None = None
    # The sources of the method, one to a line, for the references of the methods text.
    citation: str = ""

    # Traits. Other packages branch on these, and never on `type`.
    family: Family = "single"
    scaling: Scaling = "configured"
    # Whether it can be fitted on missing values, without `preprocess.impute`.
    takes_gaps: bool = False
    # Whether it honours `data.monotone`, which arrives as the parameter `monotone`: 1, -1 or 0 for
    # each numeric column. Unless it is `ordinal`, it is fitted for each "this grade or worse".
    monotone: bool = False
    # Whether it gives ordered grades by thresholds on one index.
    ordinal: bool = False
    # Whether its form, and not only its cases, says what lies beyond those cases.
    extrapolates: bool = False
    # Whether class scores are probabilities.
    probabilities: bool = True
    # Whether its `fit` takes `sample_weight`, and so can be boosted.
    weighted: bool = False
    # The parameter whose smaller values can be read off one fit with the largest. The estimator,
    # or its stand-in, then needs `staged_predict` or `staged_scores`.
    prefix: str | None = None
    # In regression, the parameters whose effect depends on the target's scale.
    on_target_scale: tuple[str, ...] = ()

    # Hooks, all optional.
    # Makes a quicker stand-in with the same scores. `details` and `describe` then get the stand-in.
    fast: Callable[[Params, Problem, Cache], Any] | None = None
    # Returns tables about the fitted estimator for the run folder, by file stem.
    details: Callable[[Any, FitContext], dict[str, ResultTable]] | None = None
    # Returns its own entries in metrics.json, such as `constants`, from the fitted estimator.
    describe: Callable[[Any, FitContext], dict[str, Any]] | None = None
    # Raises an InputError when the parameters do not suit the table.
    check: Callable[[Params, Problem], None] | None = None
    # Returns the names that its parameters mention, if it reads no features but those.
    reads: Callable[[Params], Collection[str]] | None = None
    # Returns a more exact `title` and `citation`, given the parameters that are not tuned.
    introduce: Callable[[Params], tuple[str, str]] | None = None
    # For a type that stands for many estimators: declares the one that a config names, given the
    # model's name, its `estimator`, its fixed parameters and its tuned ones.
    by_name: Callable[[str, str | None, Params, Mapping[str, Any]], "Model"] | None = None

    @property
    def has_members(self) -> bool:
        return self.family == "stack"

    @property
    def learns(self) -> bool:
        """Whether it may be calibrated and given a decision rule, as a fixed rule may not."""
        return self.family != "rule"

    @property
    def reference(self) -> bool:
        """Whether it is a yardstick, whose rows are never scaled, selected or oversampled."""
        return self.family in ("baseline", "rule")

    @property
    def all_classes(self) -> bool:
        """Whether it knows every class, even one that its training rows lack."""
        return self.family in ("stack", "rule")

    @property
    def extra(self) -> str | None:
        """The extra of geoml that installs its packages, if there is one."""
        return EXTRAS.get(self.type)

    def features_used(self, params: Params, offered: Sequence[str]) -> list[str]:
        """Return those of the `offered` features that its predictions depend on."""
        named = self.reads(params) if self.reads else ()
        return [name for name in offered if name in named] or list(offered)

    def build(self, params: Params, problem: Problem, cache: Cache | None = None) -> Any:
        """Make the unfitted estimator or, given a fold's cache, its stand-in if it has one."""
        if isinstance(directions := params.get("monotone"), Mapping):
            by_column = tuple(directions.get(name, 0) for name in problem.numeric)
            params = params | {"monotone": by_column}
            if len(problem.classes) > 2 and not self.ordinal:
                from geoml_cli.models.estimators.base import AtLeast

                return AtLeast(self.estimator(params, replace(problem, classes=("no", "yes"))))
        if cache is None or self.fast is None:
            return self.estimator(params, problem)
        return self.fast(params, problem, cache)

    def params_for(self, task: str) -> dict[str, Param]:
        return {name: param for name, param in self.params.items() if param.task in (None, task)}

    def defaults(self, task: str) -> Params:
        return {name: param.default_for(task) for name, param in self.params_for(task).items()}

    def has_effect(self, name: str, params: Params) -> bool:
        when = self.params[name].when
        return when is None or params[when[0]] in when[1]
