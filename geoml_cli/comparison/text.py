"""Words a ranking as sentences and tables, for the terminal, a notebook, the page and papers."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from geoml_cli.comparison.lines import Line
from geoml_cli.comparison.ranking import Ranking
from geoml_cli.comparison.settings import identity
from geoml_cli.config.output_schema import Report
from geoml_cli.messages import Message, templates
from geoml_cli.report.labels import metric_name
from geoml_cli.report.results import RunResults, printed
from geoml_cli.runs.record import Role
from geoml_cli.runs.text import (
    SYNTHETIC,
    TextTable,
    bracketed,
    number,
    number_like,
    protocol,
    site_scope,
)
from geoml_cli.text import listing

# Stands for a key that a model does not have.
ABSENT = "–"


class Wording:
    """One ranking with the labels and digits of `settings`, in the language in use."""

    def __init__(self, ranking: Ranking, settings: Report) -> None:
        self.ranking, self.settings, self.digits = ranking, settings, settings.digits
        self.keys, self.run = ranking.group.keys, ranking.group.runs[-1]
        self.results = RunResults(self.run, settings)

    @cached_property
    def key_names(self) -> dict[str, str]:
        """The heading of each key: its label, its usual name, or as little as tells it apart."""
        ends = Counter(key.rpartition(".")[2] for key in self.keys)
        names = {}
        for key in self.keys:
            end, code = key.rpartition(".")[2], f"key_{key.replace('.', '_')}"
            usual = end if ends[end] == 1 and not key.startswith(("models.", "tune.space")) else key
            if code in templates("compare"):
                usual = Message(f"compare.key_{key.replace('.', '_')}")
            names[key] = self.settings.labels.get(key, usual)
        return names

    @property
    def names(self) -> list[str]:
        """Everything that a label can rename."""
        lines, data = self.ranking.lines, self.run.data
        features = (name for line in lines for name in line.setting.get("features", ()))
        columns, models = [data["target"], *features], self.ranking.group.by_model
        names: list[str] = []
        for kind, own in {"model": models, "column": columns, "grade": data["classes"]}.items():
            names += [start + name for name in own for start in ("", f"{kind}.")]
        values = [printed(line.setting.get(key)) for line in lines for key in self.keys]
        return [*names, *self.keys, *values, *filter(None, [data["group"]])]

    def value(self, line: Line, key: str) -> str:
        """Write a line's value of one key."""
        value = line.setting.get(key)
        if value is None or value == []:
            return ABSENT
        if key == "features":
            return self._features(value)
        text = printed(value)
        if key == "tune.method":
            # The short names are abbreviations.
            has_name = f"tuner_{text}" in templates("compare")
            usual = Message(f"compare.tuner_{text}") if has_name else text
            return self.settings.labels.get(text, text.upper() if len(text) <= 3 else usual)
        return self.settings.labels.get(text, text)

    def _features(self, used: Sequence[str]) -> str:
        """Name a line's features, or those that it leaves out if they are fewer."""
        every = dict.fromkeys(n for x in self.ranking.lines for n in x.setting.get("features", ()))
        unused, label = [name for name in every if name not in used], self.results.labels.column
        if not unused:
            return Message("compare.all_features")
        if len(unused) < len(used):
            return Message("compare.without", names=list(map(label, unused)))
        return listing(map(label, used), len(used))

    @cached_property
    def own_keys(self) -> dict[str, list[str]]:
        """For each model, the keys in which its own lines differ."""
        return {
            model: [k for k in self.keys if len({identity(x.setting.get(k)) for x in lines}) > 1]
            for model, lines in self.ranking.group.by_model.items()
        }

    def setting(self, line: Line, keys: Sequence[str] | None = None) -> list[str]:
        """Word a line's values of `keys`, or else of those that tell it from its model's others."""
        parts = []
        for key in self.own_keys[line.model] if keys is None else keys:
            value = self.value(line, key)
            if key in ("tune.method", "type", "features"):
                parts.append(Message("compare.untuned") if value == ABSENT else value)
            elif key in line.setting:
                parts.append(Message("compare.key_value", key=self.key_names[key], value=value))
        return parts

    def name(self, line: Line) -> str:
        """Name a line, as in `SVR (PSO, population 20)`."""
        model, setting = self.results.labels.model(line.model), self.setting(line)
        return Message("compare.line", model=model, setting=setting) if setting else model

    def score(self, at: int, role: Role, metric: str) -> str:
        """Format a line's mean, with its SD if it has several runs."""
        mean, sd = (float(values[at]) for values in self.ranking.pooled[role, metric])
        if math.isnan(mean):
            return number(None)
        text = number(mean, self.digits)
        return text if math.isnan(sd) else f"{text} ± {number_like(sd, mean, self.digits)}"

    @property
    def heading(self) -> str:
        """What was predicted, and how it was tested."""
        target = self.results.label(self.run.data["target"])
        tested = protocol(self.run.metrics)
        if len({result.splits for line in self.ranking.lines for result in line.results}) > 1:
            tested = Message("compare.splits_by_seed", protocol=tested)
        return Message("compare.heading", target=target, protocol=tested)

    @property
    def notes(self) -> list[str]:
        """The notes that go under every table of scores."""
        synthetic = any(run.metrics["synthetic"] for run in self.ranking.group.runs)
        scope = site_scope(self.run, self.results.labels.column)
        return [note for note in (scope, synthetic and SYNTHETIC) if note]

    @property
    def pooling(self) -> list[str]:
        """The note on what ± means, if any line has several runs."""
        is_pooled = any(len(line.results) > 1 for line in self.ranking.lines)
        return [Message("compare.pooling")] if is_pooled else []

    def conclusion(self) -> list[str]:
        """Say which line scores best, and whether its lead is more than noise."""
        ranking, metric = self.ranking, self.ranking.metric.name
        score = self.score(ranking.order[0], "test", metric)
        best = {"model": self.name(ranking.best), "metric": metric_name(metric), "score": score}
        if len(ranking.lines) == 1:
            return [Message("results.only_model", **best)]
        pairs, others = ranking.differences, len(ranking.lines) - 1
        rivals = [self.name(line) for line, pair in pairs.items() if pair.within_noise]
        if len(rivals) == others > 2:
            lead = Message("compare.all_within_noise", others=others, **best)
        elif len(rivals) > 2:
            lead = Message("compare.within_noise", count=len(rivals), others=others, **best)
        elif rivals:
            lead = Message("results.within_noise", rivals=listing(rivals), **best)
        else:
            code = "results.clear_lead" if len(pairs) == others else "compare.scores_best"
            lead = Message(code, **best)
        untested = others - len(pairs)
        return [lead, *([Message("compare.unpaired", count=untested)] if untested else [])]

    def _table(self, header: Sequence[str], cells: Mapping[int, Sequence[Any]]) -> TextTable:
        """Tabulate each line's model, setting and `cells`. Those are keyed by the line's place."""
        rows = []
        for at, own in cells.items():
            line = self.ranking.lines[at]
            setting = [self.value(line, key) for key in self.keys]
            rows.append([self.results.labels.model(line.model), *setting, *map(str, own)])
        return TextTable([Message("results.model"), *self.key_names.values(), *header], rows)

    def _runs_and_scores(self, at: int, role: Role, metrics: Sequence[str]) -> list[Any]:
        return [len(self.ranking.lines[at].results), *(self.score(at, role, m) for m in metrics)]

    def _verdict(self, line: Line) -> str:
        if line is self.ranking.best:
            return Message("report.best")
        if not (pair := self.ranking.differences.get(line)):
            return number(None)
        return Message("compare.level" if pair.within_noise else "compare.behind")

    def overview(
        self,
        label: Callable[[str], str],
        most_lines: int | None = None,
        most_metrics: int | None = None,
    ) -> TextTable:
        """Tabulate the lines from the best down, with their rank scores and verdicts."""
        ranking = self.ranking
        # The share of unsafe errors is never the one to be cut.
        unsafe = [name for name in ranking.shown if name == "under_predicted"]
        metrics = list(dict.fromkeys([ranking.metric.name, *unsafe, *ranking.shown]))[:most_metrics]
        header = [Message("compare.runs"), *map(label, metrics)]
        header += [Message("compare.rank_score")] if ranking.rank_sums else []
        header += [Message("compare.verdict")] if len(ranking.lines) > 1 else []
        cells = {}
        for at in ranking.order[:most_lines]:
            cells[at] = self._runs_and_scores(at, "test", metrics)
            cells[at] += [ranking.rank_sums["total"][at]] if ranking.rank_sums else []
            cells[at] += [self._verdict(ranking.lines[at])] if len(ranking.lines) > 1 else []
        return self._table(header, cells)

    @property
    def overview_notes(self) -> list[str]:
        notes = [Message("compare.caption_pooled" if self.pooling else "compare.test_note")]
        if len(self.ranking.lines) > 1:
            notes.append(Message("compare.overview_note"))
        return [" ".join(notes), *self.notes]

    def not_in(self, overview: TextTable) -> list[str]:
        """Say how many lines an overview leaves out, if any."""
        count = len(self.ranking.lines) - len(overview.rows)
        return [Message("compare.more_lines", count=count)] if count else []

    def scores(self, role: Role) -> TextTable:
        """Tabulate the shown metrics, with the lines in the order of the runs."""
        places, shown = range(len(self.ranking.lines)), self.ranking.shown
        header = [Message("compare.runs"), *map(self.results.metric_label, shown)]
        return self._table(header, {at: self._runs_and_scores(at, role, shown) for at in places})

    def ranks(self, role: Role) -> TextTable:
        """Tabulate one role's rank scores. Those of the test rows end with the total of both."""
        ranking = self.ranking
        if not (sums := ranking.rank_sums):
            return TextTable([], [])
        columns = {metric_name(name): found for name, found in ranking.rank_scores[role].items()}
        columns[Message(f"compare.sum_{role}")] = sums[role]
        if role == "test":
            columns[Message("compare.sum_train")] = sums["train"]
            columns[Message("compare.total")] = sums["total"]
        return self._table(list(columns), dict(enumerate(zip(*columns.values(), strict=True))))

    def pairs(self) -> TextTable:
        """Tabulate the best line's lead over each of the others."""
        ranking = self.ranking
        best = float(ranking.pooled["test", ranking.metric.name].mean[ranking.order[0]])

        def like_score(value: float) -> str:
            decimals = len(number(best, self.digits).partition(".")[2])
            return f"{value:.{decimals}f}" if value == 0 else number_like(value, best, self.digits)

        cells = {}
        for line, pair in ranking.differences.items():
            ends = None if math.isnan(pair.low) else (pair.low, pair.high)
            p_value = f"{pair.p_value:.3f}" if pair.p_value >= 0.001 else "<0.001"
            verdict = Message("report.yes" if pair.within_noise else "report.no")
            lead = [like_score(pair.value), bracketed(ends, like_score)]
            cells[ranking.lines.index(line)] = [*lead, p_value, verdict]
        header = [Message("report.difference", metric=metric_name(ranking.metric.name))]
        header += map(Message, ["report.interval", "report.p_value", "report.within_noise"])
        return self._table(header, cells)

    def tables(self) -> dict[str, tuple[TextTable, list[str]]]:
        """Return the tables for papers that have rows, each with its notes, by file name."""
        best = self.name(self.ranking.best)
        points = Message("compare.ranks_note", count=len(self.ranking.lines))
        found: dict[str, tuple[TextTable, list[str]]] = {
            "scores_test": (self.scores("test"), [Message("compare.test_note"), *self.pooling]),
            "scores_train": (self.scores("train"), [Message("compare.train_note"), *self.pooling]),
            "ranks_train": (self.ranks("train"), [Message("compare.ranks_train"), points]),
            "ranks_test": (self.ranks("test"), [Message("compare.ranks_test"), points]),
            "pairs": (self.pairs(), [Message("compare.pairs_note", best=best)]),
        }
        return {
            name: (table, [*notes, *self.notes])
            for name, (table, notes) in found.items()
            if table.rows
        }
