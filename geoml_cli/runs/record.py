"""The types of what a run stores as JSON, so that mypy finds a misspelt key.

docs/run-folder.md explains the keys. A part that a lower package writes has its type there:
`Comparison`, `Coverage`, `TuningSummary`, and `RecipeRecord` for a model's model.json.
mypy checks `record["key"]`, but takes any key in `record.get("key")`, so keep `get` for the keys
that are marked `NotRequired`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from geoml_cli.runs.design_record import Design, LocalRecord

# Only for mypy, since `list` and `show` must not wait for numpy or scikit-learn.
if TYPE_CHECKING:
    from geoml_cli.evaluation.coverage import Coverage, Gain
    from geoml_cli.evaluation.summary import Comparison, Intervals, Scores
    from geoml_cli.fitting.learn import TuningSummary
    from geoml_cli.fitting.recipe import BaseRecord

FORMAT = 3
Role = Literal["test", "train"]


class SplitRecord(TypedDict):
    """How the rows were split."""

    method: str
    folds: int
    repeats: int
    train_rows: int
    # The rows that are tested at least once.
    test_rows: int
    # After repeated hold-outs only: the mean size of a test set.
    rows_per_test: NotRequired[float]
    local_cases: int
    blocks: int


class ModelDescription(TypedDict, total=False):
    """The entries that only some models have."""

    equation: list[str]
    constants: dict[str, float]
    constant_intervals: dict[str, list[float] | None] | None
    weights: dict[str, float]
    reversals: float


class ModelRecord(ModelDescription):
    """One model's description and scores."""

    type: str
    params: dict[str, Any]
    base: "BaseRecord | None"
    title: str
    # Only a baseline has this key.
    baseline: NotRequired[bool]
    features: list[str]
    probabilities: bool
    train: "Scores"
    test: "Scores"
    intervals: "Intervals"
    sets: "Coverage | None"
    # Each site's `rows`, and its score under the metric's name.
    per_site: NotRequired[dict[str, dict[str, float]]]
    # The reason for each null, by its dotted key.
    undefined: dict[str, str]
    tuning: "TuningSummary | None"


def is_baseline(model: ModelRecord) -> bool:
    """Tell whether a model reads no feature, without importing the models to ask them."""
    return model.get("baseline", False)


class GateRecord(TypedDict):
    """One entry of `require`, and whether the run met it."""

    key: str
    min: float | None
    max: float | None
    value: float | None
    passed: bool


class MetricsRecord(TypedDict):
    """The content of metrics.json."""

    format: int
    name: str
    task: str
    synthetic: bool
    rows: int
    classes: list[str] | None
    split: SplitRecord
    models: dict[str, ModelRecord]
    comparison: "Comparison"
    default_model: str
    # That model's intervals with each number of local cases, for values at enough sites.
    gains_from_testing: NotRequired[list["Gain"]]
    # The answers to the config's `designs`, if it has any.
    designs: NotRequired[dict[str, Design]]
    gates: list[GateRecord]
    notes: list[str]


class DroppedRecord(TypedDict):
    """A row that the run left out."""

    row: int
    line: int
    reason: str
    file: str | None


class FindingRecord(TypedDict):
    """A remark on the table. The serious ones are shown as warnings."""

    kind: str
    serious: bool
    message: str
    columns: Sequence[str]
    rows: Sequence[int]


class DataRecord(TypedDict):
    """The content of data.json."""

    task: str
    synthetic: bool
    rows: int
    test_file_rows: int
    id: str | None
    group: str | None
    features: Sequence[str]
    categories: dict[str, Sequence[str]]
    target: str
    classes: Sequence[str]
    ordered: bool
    class_counts: dict[str, int]
    units: dict[str, str]
    # The config's `data`, by which new rows are read. `Data` validates it.
    keys: dict[str, Any]
    decimal_commas: bool
    reading: Sequence[str]
    dropped: list[DroppedRecord]
    findings: list[FindingRecord]


class SourceRecord(TypedDict):
    """A table's original file."""

    path: str
    sha256: str


class SweepRecord(TypedDict):
    """The sweep that a run is part of."""

    # The name of the config that has the sweep.
    name: str
    # This run's value for each swept key.
    values: dict[str, Any]


class ProvenanceRecord(TypedDict):
    """The content of provenance.json, the only file that differs between two runs of a config."""

    started: str
    finished: str
    seconds: float
    config: str
    sources: list[SourceRecord]
    versions: dict[str, str]
    platform: str
    git_commit: str | None
    fingerprint: str
    sweep: NotRequired[SweepRecord]
    # By the name of each result file.
    lines: dict[str, int]
    digests: NotRequired[dict[str, str]]
    # The times at which the run was reused, under its folder's name.
    reused: NotRequired[dict[str, list[str]]]


class AxisRecord(TypedDict):
    """One axis of a chart."""

    feature: str
    log: bool
    low: float
    high: float


class HeldRecord(TypedDict):
    """A feature that a chart holds at one value."""

    feature: str
    value: float | str
    source: str
    outside_range: bool


class ReversalRecord(TypedDict):
    """A stretch of a chart over which the model moves against its own trend."""

    side: str
    trend: str
    points: list[list[float]]
    heights: list[Any]


class RiskLineRecord(TypedDict):
    """Where the chance of the hazard reaches `risk`, as points of x and y."""

    risk: float
    points: list[list[float]]


class ChartRecord(TypedDict):
    """The content of a chart's chart.json."""

    model: str
    synthetic: bool
    y: AxisRecord | None
    x: AxisRecord
    held: list[HeldRecord]
    levels: list[float]
    chosen_levels: list[float]
    hazard: list[str]
    following: NotRequired[list[str]]
    risk: float | None
    reversals: list[ReversalRecord]
    # On a map of grades without chosen levels.
    risk_line: NotRequired[RiskLineRecord]
    # The inputs along which a dip of the model has moved a design line.
    dips: NotRequired[list[str]]
    local: NotRequired[LocalRecord]
    # Each local case's values on the axes, and then its value or class index.
    local_cases: NotRequired[list[list[float]]]
    # Added when `geoml chart` draws it, in the run's language. A report shows it under the figure.
    caption: NotRequired[str]


class DataConfigRecord(TypedDict):
    """The keys of a stored config's `data` that are read back."""

    path: str
    target: str
    features: list[str]
    columns: dict[str, str]
    units: dict[str, str]
    derive: dict[str, str]
    more: NotRequired[list[dict[str, Any]]]
    monotone: NotRequired[dict[str, str]]


class SplitConfigRecord(TypedDict):
    """The keys of a stored config's `split` that are read back."""

    identical_rows: str
    path: NotRequired[str]


class DecisionConfigRecord(TypedDict):
    """The keys of a stored config's `decision` that are read back."""

    costs: list[list[float]] | None
    min_recall: float | None


class ModelConfigRecord(TypedDict):
    """The keys of a stored config's model that are read back."""

    type: str
    estimator: str | None
    params: dict[str, Any]
    base: str | None
    tune: dict[str, Any] | None
    decision: DecisionConfigRecord


class ConfigRecord(TypedDict):
    """The parts of config.json that are read without the cost of validating it as a `Config`."""

    name: str
    seed: int
    data: DataConfigRecord
    preprocess: dict[str, Any]
    split: SplitConfigRecord
    models: dict[str, ModelConfigRecord]
    metric: NotRequired[str | None]
    decision: DecisionConfigRecord
    charts: NotRequired[list[dict[str, Any]]]
    designs: NotRequired[dict[str, dict[str, Any]]]
    report: NotRequired[dict[str, Any]]
