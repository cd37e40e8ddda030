"""Plans a run: loads its table, makes its splits, and refuses what it can before training."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.config import yaml_io
from geoml_cli.config.load import LoadedConfig
from geoml_cli.config.per_model import (
    declaration_of,
    features_with_gaps_allowed,
    on_scaled_target,
    saved_form,
)
from geoml_cli.config.report_names import check_report
from geoml_cli.config.resolve import resolve
from geoml_cli.config.schema import ByColumn, Config, KFold, LeaveOneOut, ModelConfig, TestFile
from geoml_cli.errors import ConfigKeyError
from geoml_cli.evaluation.metrics import Metric, headline_metric
from geoml_cli.experiment.design_checks import check_designs, local_sources
from geoml_cli.experiment.gates import (
    check_gates,
    check_metric,
    comparison_metric,
    reported_metrics,
)
from geoml_cli.experiment.study import Study, check_feasible
from geoml_cli.fitting.recipe import problem_of
from geoml_cli.fitting.splits import Split, find_blocks, make_splits, split_notes, with_local_cases
from geoml_cli.formula import names_in
from geoml_cli.messages import Message
from geoml_cli.queries.applicability import far_outside, outside_range
from geoml_cli.queries.chart_layout import check_chart
from geoml_cli.runs.files import fingerprint
from geoml_cli.runs.record import DataRecord, SweepRecord
from geoml_cli.runs.stored_table import describe
from geoml_cli.runs.write import check_encodable
from geoml_cli.tables.findings import findings
from geoml_cli.tables.load import Loaded, load
from geoml_cli.tables.table import Finding, Source, Table
from geoml_cli.tables.vocabulary import BRITTLENESS, STRESS_RATIO, WET, words_of
from geoml_cli.text import listing, loose

# The usual names of the index that each published criterion grades.
INDICES = {
    "russenes": STRESS_RATIO,
    "wang_stress": STRESS_RATIO,
    "wang_brittleness": BRITTLENESS,
    "wang_energy": WET,
    "kidybinski": WET,
}


def _with_criterion_features(config: Config) -> Config:
    """Fill in a criterion's `feature` where exactly one bears a usual name of its index."""

    def completed(model: ModelConfig) -> ModelConfig:
        names = INDICES.get(str(model.params.get("name")))
        if not names or model.params.get("feature"):
            return model
        found = [name for name in config.data.features if re.fullmatch(names, words_of(name))]
        if len(found) != 1:
            return model
        return model.model_copy(update={"params": model.params | {"feature": found[0]}})

    models = {name: completed(model) for name, model in config.models.items()}
    return config.model_copy(update={"models": models})


def _range_notes(table: Table) -> list[Message]:
    """Warn, as `predict` does, of rows in a test file that lie outside the training range."""
    if not table.test_file_rows:
        return []
    outside = np.zeros(table.test_file_rows, bool)
    names, far_values = [], []
    for name, column in table.columns.items():
        cases, values = column[: table.main_rows], column[table.main_rows :]
        if name in table.categories:
            beyond = ~np.isin(values, cases) & ~np.isnan(values)
        else:
            beyond = outside_range(cases, values)
            if len(far := values[far_outside(cases, values)]):
                span = {"low": np.fmin.reduce(cases), "high": np.fmax.reduce(cases)}
                far_values.append(Message("queries.far_value", name=name, value=far[0], **span))
        if beyond.any():
            outside |= beyond
            names.append(name)
    if not names:
        return []
    counts = {"count": outside.sum(), "rows": len(outside)}
    notes = [Message("tables.test_outside", names=listing(names), **counts)]
    if far_values:
        notes.append(Message("tables.test_far_outside", values=listing(far_values)))
    return notes


def _target_scale_notes(config: Config) -> list[Message]:
    """Warn of values that are set by hand, as from a paper, but apply to the scaled target."""
    found = []
    for name, model in config.models.items():
        # Whoever states a model's own `target` knows the scale already.
        if "target" not in model.preprocess.model_fields_set:
            defaults = declaration_of(config, name).defaults("regression")
            stated = [key for key, value in model.params.items() if value != defaults.get(key)]
            found += [f"{name}.{key}" for key in on_scaled_target(config, name) if key in stated]
    return [Message("experiment.on_scaled_target", names=found)] if found else []


@dataclass(frozen=True)
class Plan:
    """A checked study with its splits, ready to be run."""

    config_file: Path
    study: Study
    # The splits that are tested.
    splits: list[Split]
    # The split whose models are kept: the only one, or after several one that trains on all rows.
    final: Split
    sources: tuple[Source, ...]
    # The content of data.json.
    description: DataRecord
    notes: list[str]
    sweep: SweepRecord | None = None

    @property
    def config(self) -> Config:
        return self.study.config

    @property
    def table(self) -> Table:
        return self.study.table

    @property
    def has_one_split(self) -> bool:
        """Whether the final models are the tested ones, as they are not after several splits."""
        return self.final is self.splits[0]

    @property
    def is_hold_out(self) -> bool:
        """Whether each repeat is a single split, as opposed to folds that test every row."""
        return self.has_one_split or self.config.repeats_hold_out

    @property
    def metric(self) -> Metric:
        """The metric that ranks the models."""
        return comparison_metric(self.config, self.table, self.table.y[self.final.train])

    @property
    def tasks(self) -> list[Split]:
        """The splits to fit, the final one first."""
        return self.splits if self.has_one_split else [self.final, *self.splits]

    @cached_property
    def saved_values(self) -> dict[str, Any]:
        """The resolved config, with its paths pointing into the run folder."""
        values = saved_form(self.config)
        values["data"]["dataset"] = None
        for source in self.sources:
            *steps, key = source.key.split(".")
            holder = values
            for step in steps:
                holder = holder[int(step) if isinstance(holder, list) else step]
            holder[key] = source.stored_name
        return values

    @cached_property
    def saved_config(self) -> str:
        return yaml_io.dump(self.saved_values)

    @cached_property
    def source_digests(self) -> list[str]:
        return [hashlib.sha256(source.content).hexdigest() for source in self.sources]

    @property
    def fingerprint(self) -> str:
        """A digest that is equal for two runs with the same config, data and versions."""
        return fingerprint(self.saved_config, self.study.versions, self.source_digests)


@dataclass
class ExaminedTable:
    """A table with its blocks and findings, which the runs of a sweep work out once."""

    loaded: Loaded
    # Only the run's own features.
    table: Table
    blocks: np.ndarray
    _findings: dict[int | None, list[Finding]] = field(default_factory=dict)

    def findings_for(self, folds: int | None) -> list[Finding]:
        if folds not in self._findings:
            self._findings[folds] = findings(replace(self.loaded, table=self.table), folds)
        return self._findings[folds]


def _examine(
    config: Config, frame: pd.DataFrame | None, known: dict[str, ExaminedTable]
) -> ExaminedTable:
    """Read a config's table, unless an earlier config has read it by the same keys."""
    split = config.split.model_dump(exclude={"seed", "repeats", "folds", "test_size"})
    key = repr((config.data.model_dump(), split, features_with_gaps_allowed(config)))
    if key not in known:
        loaded = load_tables(config, frame)
        own = loaded.table.frame[[*config.data.features, loaded.table.target]]
        table = replace(loaded.table, frame=own)
        known[key] = ExaminedTable(loaded, table, find_blocks(loaded.table, config))
    return known[key]


def make_plan(
    given: LoadedConfig,
    frame: pd.DataFrame | None = None,
    tables: dict[str, ExaminedTable] | None = None,
) -> Plan:
    """Check a config against its table, and return the plan. `frame` replaces that table.

    Plans that are given the same dict as `tables` share the work of reading and examining.
    """
    with given.locating_errors():
        examined = _examine(given.config, frame, {} if tables is None else tables)
        loaded, table, blocks = examined.loaded, examined.table, examined.blocks
        splits = make_splits(table, blocks, given.config.split, given.config.split_seed)
        notes = split_notes(table, blocks, given.config.split, splits)
        splits, local_notes = with_local_cases(splits, table, given.config)
        folded = isinstance(given.config.split, KFold | LeaveOneOut)
        final = Split.of_all(table) if folded or len(splits) > 1 else splits[0]
        headline = headline_metric(table.y[final.train], len(table.classes), table.ordered)
        config = resolve(_with_criterion_features(given.config), problem_of(table), headline)
        _refuse_hidden_pi(config, loaded)
        check_encodable([config.name, *config.models, *table.features])
        check_gates(config, table)
        check_metric(config, table, splits)
        scores = [m.name for m in reported_metrics(config, table) if not m.per_class]
        columns = [*table.features, table.target, *table.inputs]
        check_report(config.report, config, columns, table.classes, [*scores, "coverage"])
        for at, chart in enumerate(config.charts):
            check_chart(chart, table, loaded.derive, list(config.models), f"charts.{at}.")
        found = examined.findings_for(_most_folds(config))
        data = config.data.model_copy(update={"derive": loaded.derive})
        study = Study(config, table, blocks, data)
        sources = (*loaded.sources, *local_sources(config.designs))
        description = describe(table, config.data, loaded, found)
        remarks = [*loaded.warnings, *notes, *local_notes]
        remarks += [*_range_notes(table), *_target_scale_notes(config)]
        plan = Plan(given.layers.file, study, splits, final, sources, description, remarks)
        check_feasible(study, plan.tasks)
        check_designs(study, loaded.decimal_commas)
    return plan


def load_tables(config: Config, frame: pd.DataFrame | None = None) -> Loaded:
    """Read the features of every set in a sweep, so that all its runs have the same rows."""
    data, split = config.data, config.split
    others = [name for names in split.feature_sets for name in names if name not in data.features]
    data = data.model_copy(update={"features": [*data.features, *dict.fromkeys(others)]})
    if not all(split.feature_sets):
        raise ConfigKeyError("split.feature_sets", "experiment.empty_feature_set")
    test = split if isinstance(split, TestFile) else None
    column = split.column if isinstance(split, ByColumn) else None
    gaps = features_with_gaps_allowed(config)
    return load(data, test, gaps_in=gaps, frame=frame, set_column=column)


def _refuse_hidden_pi(config: Config, loaded: Loaded) -> None:
    """Refuse a formula's `pi` if a column that is not a feature has that name too."""
    others = {*loaded.unused, *loaded.table.inputs} - set(loaded.table.features)
    for name, model in config.models.items():
        if "pi" in map(loose, others) and "pi" in names_in(model.params.get("expression") or "0"):
            raise ConfigKeyError(f"models.{name}.params.expression", "experiment.hidden_pi")


def _most_folds(config: Config) -> int | None:
    folds = [model.tune.folds for model in config.models.values() if model.tune]
    if isinstance(config.split, KFold):
        folds.append(config.split.folds)
    return max(folds, default=None)
