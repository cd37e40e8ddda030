"""Gathers runs into lines, one for each model and setting, and groups those that can be ranked."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from geoml_cli.comparison.settings import (
    Setting,
    differing_keys,
    identity,
    models_behind,
    seeds_of,
    setting_of,
    without_seeds,
)
from geoml_cli.config.schema import Config
from geoml_cli.evaluation.metrics import METRICS
from geoml_cli.messages import Message
from geoml_cli.models.declaration import spell
from geoml_cli.report.results import RunResults
from geoml_cli.runs.files import content_digest
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.record import ModelRecord, Role
from geoml_cli.text import listing

# The keys of `data` that decide which values a column gets from the same file.
_READING = (
    *("columns", "derive", "relabel", "units", "ranges", "bounds", "percent", "decimal"),
    *("missing", "missing_numbers", "strip"),
)


class StoredRows(NamedTuple):
    """The cells of a run's data.csv."""

    # The target's cell, by the number of the row.
    targets: dict[str, str]
    # The cells of each feature and of the sites, by the name and the way in which it was read.
    features: dict[tuple[str, str], tuple[str, ...]]
    classes: Sequence[str]


@dataclass(frozen=True, eq=False)
class Result:
    """One model in one run."""

    run: RunFolder
    model: str
    # The seeds that bear on this model.
    seeds: Setting
    # Equal for runs with the same training and test rows.
    splits: str

    @property
    def record(self) -> ModelRecord:
        return self.run.metrics["models"][self.model]


@dataclass(eq=False)
class Line:
    """One model under one setting, with a result for each seed."""

    model: str
    setting: Setting
    # Equal for lines whose runs hold the same table.
    table: int
    by_seeds: dict[str, Result] = field(default_factory=dict)

    @cached_property
    def results(self) -> list[Result]:
        return list(self.by_seeds.values())

    @property
    def run(self) -> RunFolder:
        """One of its runs, for what they all share."""
        return self.results[0].run

    @property
    def protocol(self) -> Setting:
        """The keys that say how it was tested. Lines are ranked only if these agree."""
        keys = ["data.group", *(key for key in self.setting if key.startswith("split."))]
        return {key: self.setting[key] for key in keys if key != "split.repeats"}

    @property
    def test_sets(self) -> frozenset[str]:
        """Its hold-outs. Cross-validation has none, as it tests every row whatever the seed."""
        if self.run.metrics["split"]["folds"] > 1:
            return frozenset()
        return frozenset(result.splits for result in self.results)

    def scores(self, role: Role, metric: str) -> np.ndarray:
        """Return each run's score, with NaN where it is undefined."""
        return np.array([result.record[role].get(metric) for result in self.results], dtype=float)


@dataclass(eq=False)
class Group:
    """Lines that were tested on the same rows in the same way."""

    lines: list[Line]

    @cached_property
    def runs(self) -> list[RunFolder]:
        return list(dict.fromkeys(result.run for line in self.lines for result in line.results))

    @cached_property
    def by_model(self) -> dict[str, list[Line]]:
        found: dict[str, list[Line]] = {}
        for line in self.lines:
            found.setdefault(line.model, []).append(line)
        return found

    @cached_property
    def keys(self) -> list[str]:
        """The keys in which the lines of one model differ."""
        return setting_keys(self.lines)


def setting_keys(lines: Sequence[Line]) -> list[str]:
    """List the keys that tell apart lines of the same model and table."""
    settings: dict[tuple[int, str], list[Setting]] = {}
    for line in lines:
        settings.setdefault((line.table, line.model), []).append(line.setting)
    return differing_keys(settings.values())


class Gathering:
    """Sorts runs into lines and groups. Of two with one setting and seed, the later counts."""

    def __init__(self, runs: Sequence[RunFolder]) -> None:
        self.warnings: list[str] = []
        self._lines: dict[tuple[int, str, str], Line] = {}
        self._tables: list[StoredRows] = []
        # A thousand runs have few tables and few configs apart from seeds, so each is read once.
        self._table_numbers: dict[str, int] = {}
        self._settings: dict[str, tuple[Config, dict[str, Setting]]] = {}
        self._replaced: dict[RunFolder, None] = {}
        for run in runs:
            self._add(run)
        self.groups = self._grouped()
        if self._replaced:
            self.warnings.append(Message("compare.replaced", runs=_names(list(self._replaced))))
        outdated = defaultdict(list)
        for run in runs:
            for problem in run.outdated_results():
                outdated[problem].append(run)
        for problem, old in outdated.items():
            self.warnings.append(Message("text.at", place=_names(old), problem=problem))

    def _add(self, run: RunFolder) -> None:
        table, splits = self._table_number(run), _digest(run, "splits.csv")
        config, settings = self._config_of(run)
        stored: Any = run.config
        shared = seeds_of({"seed": stored["seed"], "split": stored["split"]})
        for name, setting in settings.items():
            seeds = shared | seeds_of(stored["models"][name])
            for other in models_behind(config, name)[1:]:
                seeds |= seeds_of({f"models.{other}": stored["models"][other]})
            key = table, name, identity(setting)
            line = self._lines.setdefault(key, Line(name, setting, table))
            result, seeded = Result(run, name, seeds, splits), identity([seeds, splits])
            if (earlier := line.by_seeds.get(seeded)) and not _agree(earlier, result):
                self._replaced[earlier.run] = None
            line.by_seeds[seeded] = result

    def _config_of(self, run: RunFolder) -> tuple[Config, dict[str, Setting]]:
        """Return a run's config, and each model's setting with the defaults that it lacks."""
        stored = without_seeds(run.config) | {"name": "", "sweep": {}}
        # Unlike `identity`, `repr` keeps the order of the models.
        key = repr(stored)
        if key not in self._settings:
            config = RunResults(run).config
            self._settings[key] = config, {name: setting_of(config, name) for name in config.models}
        return self._settings[key]

    def _table_number(self, run: RunFolder) -> int:
        """Return the number of the first table that has the run's rows."""
        key = _digest(run, "data.csv") + _digest(run, "data.json")
        if key not in self._table_numbers:
            rows = _stored_rows(run)
            alike = (at for at, known in enumerate(self._tables) if not _difference(known, rows))
            number = self._table_numbers[key] = next(alike, len(self._tables))
            if number == len(self._tables):
                self._tables.append(rows)
            self._tables[number].features.update(rows.features)
        return self._table_numbers[key]

    def _grouped(self) -> list[Group]:
        found: dict[Any, list[Line]] = {}
        for line in self._lines.values():
            key = line.table, identity(line.protocol), line.test_sets
            found.setdefault(key, []).append(line)
        groups = [Group(_in_order(lines)) for lines in found.values()]
        told_of_targets = False
        for at, group in enumerate(groups[1:], 1):
            # The warning sets a group against the earlier one that is most like it.
            other = max(groups[:at], key=partial(_likeness, group))
            reason = self._reason(group.lines[0], other.lines[0])
            # Each group's heading names its target, so one warning of that kind is enough.
            if getattr(reason, "code", "") == "compare.other_target":
                if told_of_targets:
                    continue
                told_of_targets = True
            own = {"group": at + 1, "runs": _names(group.runs), "reason": reason}
            theirs = {"other": groups.index(other) + 1, "other_runs": _names(other.runs)}
            self.warnings.append(Message("compare.not_ranked_together", **own, **theirs))
        return groups

    def _reason(self, line: Line, other: Line) -> str:
        """Say why two lines cannot be ranked against each other."""
        if line.table != other.table:
            targets = line.run.data["target"], other.run.data["target"]
            if targets[0] != targets[1]:
                return Message("compare.other_target", own=targets[0], other=targets[1])
            return _difference(self._tables[line.table], self._tables[other.table])
        for key, own in line.protocol.items():
            if own != (theirs := other.protocol.get(key)):
                return Message("compare.other_key", key=key, own=spell(own), other=spell(theirs))
        own_sets, other_sets = line.test_sets, other.test_sets
        counts = {"own": len(own_sets), "other": len(other_sets)}
        if shared := len(own_sets & other_sets):
            return Message("compare.some_other_test_rows", shared=shared, **counts)
        return Message("compare.other_test_rows")


def _in_order(lines: Sequence[Line]) -> list[Line]:
    """Sort by model and then by each key: numbers by size, and the rest as they first appear."""
    keys = setting_keys(lines)
    seen: dict[tuple[str, str], int] = {}

    def place(key: str, value: Any) -> tuple[int, float]:
        if isinstance(value, int | float):
            return 1, value
        return 0, seen.setdefault((key, identity(value)), len(seen))

    def places(line: Line) -> list[tuple[int, float]]:
        return [place("", line.model), *(place(key, line.setting.get(key)) for key in keys)]

    return sorted(lines, key=places)


def _likeness(group: Group, earlier: Group) -> tuple[bool, ...]:
    line, other = group.lines[0], earlier.lines[0]
    same_target = line.run.data["target"] == other.run.data["target"]
    return same_target, line.table == other.table, line.protocol == other.protocol


def _names(runs: Sequence[RunFolder]) -> str:
    return listing((run.folder.resolve().name for run in runs), 2)


def _agree(first: Result, second: Result) -> bool:
    """Tell whether two results have the same test scores, but for rounding."""
    own, other = first.record["test"], second.record["test"]
    shared = [name for name in METRICS if None not in (own.get(name), other.get(name))]
    return all(math.isclose(own[name], other[name], rel_tol=1e-6) for name in shared)


def _digest(run: RunFolder, name: str) -> str:
    with run.reading(name) as path:
        return run.provenance.get("digests", {}).get(name) or content_digest(path)


def _stored_rows(run: RunFolder) -> StoredRows:
    run.check_unedited("data.csv")
    names, keys = run.data["features"], run.data["keys"]
    numbers, *columns, targets = zip(*run.rows("data.csv")[1], strict=True)
    features = {}
    for name, cells in zip(names, columns[-len(names) :], strict=True):
        stated = [keys.get(key) for key in _READING]
        reading = [value.get(name) if isinstance(value, dict) else value for value in stated]
        features[name, identity([value or None for value in reading])] = cells
    if site := run.data["group"]:
        # Other sites make other folds.
        features[site, "site"] = columns[-len(names) - 1]
    return StoredRows(dict(zip(numbers, targets, strict=True)), features, run.data["classes"])


def _difference(own: StoredRows, other: StoredRows) -> str:
    """Say how two tables differ in their rows, or return nothing. Their features may differ."""
    if len(own.targets) != len(other.targets):
        return Message("compare.other_row_count", own=len(own.targets), other=len(other.targets))
    if rows := [row for row, cell in own.targets.items() if other.targets.get(row) != cell]:
        return Message("compare.other_outcomes", rows=listing(rows, 5))
    if list(own.classes) != list(other.classes):
        return Message("compare.other_classes")
    for key, cells in own.features.items():
        pairs = zip(own.targets, cells, other.features.get(key, cells), strict=True)
        if rows := [row for row, cell, other_cell in pairs if cell != other_cell]:
            return Message("compare.other_values", column=key[0], rows=listing(rows, 5))
    return ""
