"""Pools each line's scores over its seeds, ranks the lines, and lists them as DataFrames."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geoml_cli.comparison.lines import Group, Line, setting_keys
from geoml_cli.comparison.paired import Difference, differences
from geoml_cli.comparison.settings import Setting, identity
from geoml_cli.evaluation.metrics import METRICS, Metric, cost_metric, significant
from geoml_cli.models.declaration import spell
from geoml_cli.runs.record import Role
from geoml_cli.runs.text import headlines

ROLES: tuple[Role, ...] = ("train", "test")


class Pooled(NamedTuple):
    """One score of every line, over its seeds. It is NaN if any of the seeds lacks it."""

    mean: np.ndarray
    # NaN for a single run.
    sd: np.ndarray


class Ranking:
    """The scores, rank scores and paired tests of one group. Arrays follow `group.lines`."""

    def __init__(self, group: Group, shown: Sequence[str], ranks_by: str | None) -> None:
        """Ignore any metric that the group lacks, since groups may differ in their task."""
        self.group, self.lines = group, group.lines
        self.metrics = _shared_metrics(group.lines)
        self.pooled = {key: _pooled(self.lines, *key) for key in product(ROLES, self.metrics)}
        # Where the runs chose differently, the commonest choice ranks them.
        choices = Counter(run.metrics["comparison"]["metric"] for run in group.runs)
        usual = headlines(group.runs[-1].metrics)
        wanted = [ranks_by, *(name for name, _ in choices.most_common()), *usual]
        self.metric = next(self.metrics[name] for name in wanted if name in self.metrics)
        chosen = [name for name in shown if name in self.metrics]
        usual = [name for name in (self.metric.name, *usual) if name in self.metrics]
        self.shown = list(dict.fromkeys(chosen or usual))

    @cached_property
    def order(self) -> list[int]:
        """The places of the lines, from the best mean test score down. Undefined ones are last."""
        return np.argsort(-self._merit("test", self.metric.name), kind="stable").tolist()

    @property
    def best(self) -> Line:
        return self.lines[self.order[0]]

    @cached_property
    def differences(self) -> dict[Line, Difference]:
        """The best line against each one that shares a split with it, from the second best down."""
        defined = ~np.isnan(self.pooled["test", self.metric.name].mean)
        ranked = [self.lines[at] for at in self.order if defined[at]]
        return differences(self.group, ranked, self.metric)

    @cached_property
    def rank_scores(self) -> dict[Role, dict[str, np.ndarray]]:
        """For each role and shown metric: n for the best of n lines, down to 1 for the worst.

        Equal scores share the higher rank score. A metric that some line lacks is left out.
        """
        found: dict[Role, dict[str, np.ndarray]] = {role: {} for role in ROLES}
        for name in self.shown:
            merits = {role: self._merit(role, name) for role in ROLES}
            if len(self.lines) > 1 and not np.isnan(list(merits.values())).any():
                for role, merit in merits.items():
                    found[role][name] = np.searchsorted(np.sort(merit), merit, side="right")
        return found

    @cached_property
    def rank_sums(self) -> dict[str, np.ndarray]:
        """The sums of the rank scores for `train` and `test`, and their `total`, if any."""
        if not self.rank_scores["test"]:
            return {}
        sums = {role: np.sum([*self.rank_scores[role].values()], axis=0) for role in ROLES}
        return {"train": sums["train"], "test": sums["test"], "total": sums["train"] + sums["test"]}

    def _merit(self, role: Role, name: str) -> np.ndarray:
        means = self.pooled[role, name].mean
        return self.metrics[name].sign * np.array(list(map(significant, means)))


def _shared_metrics(lines: Sequence[Line]) -> dict[str, Metric]:
    """Return the metrics that every run has. Costs compare only under one matrix."""
    records = [result.record["test"] for line in lines for result in line.results]
    known, costs = dict(METRICS), [line.run.config["decision"]["costs"] for line in lines]
    if costs[0] and len(set(map(identity, costs))) == 1:
        known["mean_cost"] = cost_metric(costs[0])
    return {name: known[name] for name in known if all(name in found for found in records)}


def _pooled(lines: Sequence[Line], role: Role, metric: str) -> Pooled:
    scores = [line.scores(role, metric) for line in lines]
    sds = [each.std(ddof=1) if len(each) > 1 else np.nan for each in scores]
    return Pooled(np.array([each.mean() for each in scores]), np.array(sds))


def summary_frame(rankings: Sequence[Ranking]) -> pd.DataFrame:
    """Return summary.csv: a line for each model and setting, each group's best first."""
    rows = []
    for ranking, at, start in _named_lines(rankings):
        line = ranking.lines[at]
        row = start | {"runs": len(line.results)}
        for role in reversed(ROLES):
            for name in dict.fromkeys([*ranking.shown, *ranking.metrics]):
                mean, sd = ranking.pooled[role, name]
                row |= {f"{role}_{name}": mean[at], f"{role}_{name}_sd": sd[at]}
        row |= {f"rank_score_{part}": sums[at] for part, sums in ranking.rank_sums.items()}
        rows.append(row)
    return _frame(rows)


def runs_frame(rankings: Sequence[Ranking]) -> pd.DataFrame:
    """Return runs.csv: a line for each result that was counted, with its seeds and parameters."""
    seeds, scores, chosen = [], [], []
    for ranking, at, start in _named_lines(rankings):
        for result in ranking.lines[at].results:
            record, tuning = result.record, result.record["tuning"]
            seeds.append({"run": result.run.folder.resolve().name} | start | result.seeds)
            names = [(role, name) for role in reversed(ROLES) for name in ranking.metrics]
            scores.append({f"{role}_{name}": record[role].get(name) for role, name in names})
            tuned = tuning["chosen"] if tuning else {}
            chosen.append({f"chosen_{key}": _cell(record["params"].get(key)) for key in tuned})
    return pd.concat([_frame(seeds), pd.DataFrame(scores, dtype=float), _frame(chosen)], axis=1)


def pairs_frame(rankings: Sequence[Ranking]) -> pd.DataFrame:
    """Return pairs.csv: a line for each model and setting that was tested against the best."""
    rows, columns = [], ["metric", "difference", "low", "high", "p_value", "within_noise"]
    start: dict[str, Any] = {}
    for ranking, at, start in _named_lines(rankings):
        if pair := ranking.differences.get(ranking.lines[at]):
            rows.append([*start.values(), ranking.metric.name, *pair, pair.within_noise])
    return _frame(rows, [*start, *columns])


def _named_lines(rankings: Sequence[Ranking]) -> Iterator[tuple[Ranking, int, dict[str, Any]]]:
    """Yield each line's ranking, its place there, and the cells that name it, best first."""
    keys = setting_keys([line for ranking in rankings for line in ranking.lines])
    keys = list(dict.fromkeys([*keys, *(key for each in rankings for key in each.group.keys)]))
    synthetic = any(ranking.group.runs[0].metrics["synthetic"] for ranking in rankings)
    for number, ranking in enumerate(rankings, 1):
        for at in ranking.order:
            line = ranking.lines[at]
            start: Setting = {"group": number} if len(rankings) > 1 else {}
            start |= {"synthetic": line.run.metrics["synthetic"]} if synthetic else {}
            start |= {"model": line.model} | {key: _cell(line.setting.get(key)) for key in keys}
            yield ranking, at, start


def _frame(rows: Sequence[Any], columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Make a DataFrame in which whole numbers stay whole, although some lines lack them."""
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    for name, cells in frame.items():
        if cells.hasnans and pd.api.types.infer_dtype(cells.dropna()) == "integer":
            frame[name] = cells.astype("Int64")
    return frame.infer_objects()


def _cell(value: Any) -> Any:
    return spell(value) if isinstance(value, list | dict | bool) else value
