"""What the tuners saw: scores against parameters, BAS convergence, and kcv's folds."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.config.tune_schema import Bas, Grid, Kcv, Range, Tune
from geoml_cli.evaluation.metrics import METRICS
from geoml_cli.report import colours
from geoml_cli.report.panel import Gallery, Panel, Plot
from geoml_cli.report.source import Source

CHOSEN: dict[str, Any] = {
    "marker": "*",
    "markersize": 11,
    "color": colours.ALERT,
    "key": "chosen",
    "zorder": 4,
}


@dataclass(frozen=True)
class Record:
    """The scored candidates of the final model's tuning."""

    model: str
    tune: Tune
    trials: Any
    summary: dict[str, Any]
    label: str

    @property
    def sign(self) -> int:
        return METRICS[self.summary["metric"]].sign

    @property
    def chosen(self) -> Any:
        return self.trials[self.trials["chosen"] == 1]


def galleries(source: Source) -> list[Gallery]:
    tunes = {name: model.tune for name, model in source.config.models.items()}
    records = [_read(source, name, tune) for name, tune in tunes.items() if tune]
    inner = "Scores come from inner folds of the final model's training rows, never test rows."
    return [
        Gallery(
            "BAS convergence",
            f"The score at each position of the beetle, and the best found so far. {inner}",
            [_convergence(record) for record in records if isinstance(record.tune, Bas)],
        ),
        Gallery(
            "Score against parameter",
            f"For each value, the best score over the other parameters. {inner}",
            [
                _profile(record, name)
                for record in records
                for name in getattr(record.tune, "space", {})
                if len(set(record.trials[name]) - {""}) > 1
            ],
        ),
        Gallery(
            "K-CV folds and attempts",
            "K-CV keeps the best fold's model from the first attempt that is good enough, so its "
            f"own score flatters it; the mean over all attempts is the fairer figure. {inner}",
            [plot for record in records if isinstance(record.tune, Kcv) for plot in _kcv(record)],
        ),
    ]


def _fold_columns(summary: dict[str, Any]) -> list[str]:
    return [f"fold_{fold}" for fold in range(1, summary["folds"] + 1)]


def _read(source: Source, model: str, tune: Tune) -> Record:
    summary = source.models[model]["tuning"]
    numbers, text = ["repeat", "score", "chosen"], list(getattr(tune, "space", {}))
    if isinstance(tune, Kcv):
        numbers += ["attempt", *_fold_columns(summary)]
    elif tune.tie_break:
        numbers.append("tie_break")
    if isinstance(tune, Bas):
        numbers, text = [*numbers, "iteration"], [*text, "probe"]
    trials = source.sheet(model, "tuning", numbers, text)
    # The final model is repeat 0 after k-fold, and repeat 1 after a single split.
    trials = trials[(trials["repeat"] == trials["repeat"].min()) & trials["score"].notna()]
    label = source.metric_label(summary["metric"], "inner {}")
    of_class = f" of {summary['class']}" if summary["class"] else ""
    return Record(model, tune, trials, summary, label + of_class)


def _convergence(record: Record) -> Plot:
    def draw(panel: Panel) -> None:
        trials, sign = record.trials, record.sign
        moves = trials[trials["probe"].isin(["start", "move"])]
        best = sign * (sign * trials["score"]).groupby(trials["iteration"]).max().cummax()
        panel.line(moves["iteration"], moves["score"], color=colours.PALE, lw=0.9, key="beetle")
        panel.line(best.index, best, color=colours.BLUE, drawstyle="steps-post", key="best so far")
        panel.dots(record.chosen["iteration"], record.chosen["score"], **CHOSEN)
        panel.whole_numbers("x")

    return Plot(f"bas {record.model}", record.model, draw, "iteration", record.label)


def _profile(record: Record, name: str) -> Plot:
    tie_break = getattr(record.tune, "tie_break", None)
    draw = partial(_draw_profile, record, name, tie_break)
    label = "inner score" if tie_break else record.label
    return Plot(f"tuning {record.model} {name}", record.model, draw, name, label)


def _places(record: Record, name: str, cells: Any, panel: Panel) -> tuple[Any, bool]:
    """Where each candidate stands on the horizontal axis, and whether that axis is numeric."""
    numbers = pd.to_numeric(cells, errors="coerce")
    if numbers.isna().any():
        choices = list(dict.fromkeys(cells))
        panel.names_across(choices)
        return cells.map(choices.index), False
    space, low, high = getattr(record.tune, "space", {})[name], numbers.min(), numbers.max()
    if space.log if isinstance(space, Range) else 0 < 100 * low <= high:
        panel.log_axis("x", low, high)
    elif numbers.dtype.kind == "i":
        panel.whole_numbers("x")
    return numbers, True


def _draw_profile(record: Record, name: str, tie_break: str | None, panel: Panel) -> None:
    trials = record.trials[record.trials[name] != ""]
    places, numeric = _places(record, name, trials[name], panel)
    series = {"score": (record.label, record.sign)}
    if tie_break:
        series["tie_break"] = f"inner {tie_break}", METRICS[tie_break].sign
    for at, (column, (label, sign)) in enumerate(series.items()):
        best = sign * (sign * trials[column]).groupby(places).max()
        style = {"color": colours.distinct(at), "key": label if tie_break else ""}
        if numeric and isinstance(record.tune, Grid):
            mark = colours.marker(at) if len(best) <= 30 else ""
            panel.line(best.index, best, marker=mark, markersize=3, ls=colours.dashes(at), **style)
        else:
            panel.dots(best.index, best, marker=colours.marker(at), alpha=0.7, **style)
    chosen = trials["chosen"] == 1
    panel.dots(places[chosen], trials["score"][chosen], **CHOSEN)


def _kcv(record: Record) -> list[Plot]:
    summary, model = record.summary, record.model

    def level(panel: Panel, value: float, key: str, at: int = 1) -> None:
        line = panel.axes.axhline(value, color=colours.INK, lw=0.9, ls=colours.dashes(at))
        panel.key(line, key)
        panel.whole_numbers("x")

    def folds(panel: Panel) -> None:
        scores, kept = record.chosen[_fold_columns(summary)].to_numpy()[0], summary["kept_fold"]
        panel.axes.bar(np.arange(len(scores)) + 1, scores, color=colours.tint(colours.BLUE, 0.5))
        panel.key(panel.axes.bar(kept, scores[kept - 1], color=colours.BLUE), "fold kept")
        level(panel, summary["score"], "mean")

    def attempts(panel: Panel) -> None:
        panel.dots(record.trials["attempt"], record.trials["score"], markersize=4.5)
        panel.dots(record.chosen["attempt"], record.chosen["score"], **CHOSEN)
        level(panel, summary["mean_over_attempts"], "mean of all attempts")
        level(panel, getattr(record.tune, "accept", np.nan), "accepted from", at=3)

    title = f"{model}, attempt {summary['attempt']}"
    return [
        Plot(f"kcv folds {model}", title, folds, "fold", record.label),
        Plot(f"kcv attempts {model}", model, attempts, "attempt", record.label),
    ]
