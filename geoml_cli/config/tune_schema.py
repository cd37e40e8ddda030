"""The keys under a model's `tune`."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from geoml_cli import limits
from geoml_cli.section import Label, Section


class Range(Section):
    """A span of numbers. The model's declaration says whether they are whole."""

    low: int | float
    """The lowest value."""
    high: int | float
    """The highest value."""
    log: bool = False
    """Spreads values evenly in the logarithm."""
    step: Annotated[int | float, Field(gt=0)] | None = None
    """Distance between values; with `log`, the factor between them."""
    points: int | None = Field(default=None, ge=1, le=limits.CANDIDATES)
    """Number of values. In a grid, the default is every whole number, or 9 reals."""


Dimension = Annotated[
    Annotated[list[Any], Field(min_length=1), Tag("[choices]")] | Annotated[Range, Tag("[range]")],
    Discriminator(
        lambda value: {list: "[choices]", dict: "[range]", Range: "[range]"}.get(type(value)),
        custom_error_type="dimension",
        custom_error_message="expected a list of choices, or a range with low and high",
    ),
]


class Tuner(Section):
    method: str
    folds: int = Field(default=10, ge=2)
    """Inner folds, made from the training rows."""
    metric: str | None = None
    """What is optimised. Default: `accuracy`; `balanced_accuracy` for a rare hazard; or `rmse`."""
    of_class: Label | None = Field(default=None, alias="class")
    """The class for `recall`, `precision`, `f1` or `auc`. Default: the hazard class."""


class Search(Tuner):
    space: dict[str, Dimension] = Field(default={})
    """Per parameter, a list of choices or a range. Default: the model's own (`geoml models`)."""
    tie_break: str | None = None
    """A second metric that decides between candidates with equal scores."""
    one_standard_error: bool = False
    """Takes the simplest candidate within one standard error of the best."""


class Grid(Search):
    """Every combination. A parameter that the kernel ignores does not multiply the grid."""

    method: Literal["grid"]


class Random(Search):
    """Candidates drawn uniformly from the (log-)scaled space."""

    method: Literal["random"]
    iterations: int = Field(default=60, ge=1, le=limits.CANDIDATES)
    """Candidates drawn."""


class Bas(Search):
    """Beetle antennae search, in the unit cube of the (log-)scaled space."""

    method: Literal["bas"]
    iterations: int = Field(default=200, ge=1, le=limits.CANDIDATES // 3)
    """Moves; each scores two antennae and the new position."""
    step: float = Field(default=0.8, gt=0)
    """Length of the first move."""
    eta: float = Field(default=0.95, gt=0, le=1)
    """Factor by which each move is shorter than the last."""
    c: float = Field(default=3.0, gt=0)
    """Length of a move over the distance between the antennae."""


class Kcv(Tuner):
    """Reshuffles the folds until their mean score is acceptable; keeps the best fold's model."""

    method: Literal["kcv"]
    accept: float | None = None
    """The mean score at which an attempt is accepted. Default: 0.9 where higher is better."""
    max_attempts: int = Field(default=20, ge=1, le=1000)
    """If none is accepted by then, the best attempt is used and the run says so."""


Tune = Annotated[Grid | Bas | Random | Kcv, Field(discriminator="method")]
