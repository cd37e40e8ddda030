"""Box plots of the scores over seeds, and the tuners' convergence with a panel for each model."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.comparison.lines import Line, Result
from geoml_cli.comparison.ranking import Ranking
from geoml_cli.comparison.text import Wording
from geoml_cli.evaluation.metrics import METRICS
from geoml_cli.messages import Message, translated
from geoml_cli.report import colours
from geoml_cli.report.labels import metric_name
from geoml_cli.report.panel import Gallery, Panel, Plot, list_size
from geoml_cli.runs.record import Role

# More could not be told apart, so only the best are drawn: in a box plot, and in one panel.
MOST_BOXES, MOST_CURVES = 36, 12
MOST_DOTS, LONGEST_NAME = 30, 80


def galleries(wording: Wording) -> list[Gallery]:
    curves = _mean_progress(wording.ranking)
    by_step = [_convergence(wording, curves, step) for step in ("iteration", "evaluation")]
    return [_boxes(wording, "test"), _boxes(wording, "train"), *by_step]


def _boxes(wording: Wording, role: Role) -> Gallery:
    ranking, plots = wording.ranking, []
    lines = [ranking.lines[at] for at in sorted(ranking.order[:MOST_BOXES])]
    notes = [Message("compare.boxes_note" if wording.pooling else "compare.dots_note")]
    if len(lines) < len(ranking.lines):
        notes.append(Message("compare.only_best", shown=len(lines), count=len(ranking.lines)))
    # One metric is enough to show overfitting.
    for metric in ranking.shown if role == "test" else ranking.shown[:1]:
        if np.isnan(ranking.pooled[role, metric].mean).all():
            continue
        code = "higher" if ranking.metrics[metric].sign > 0 else "lower"
        label = Message(f"figures.{code}_is_better", metric=wording.results.metric_label(metric))
        title = Message(f"compare.of_{role}", metric=metric_name(metric))
        draw, size = partial(_draw_boxes, wording, lines, role, metric), list_size(len(lines))
        plots.append(Plot(f"box {role} {metric}", title, draw, label, "", size, " ".join(notes)))
    return Gallery(Message(f"compare.boxes_{role}"), "", plots)


def _draw_boxes(
    wording: Wording, lines: Sequence[Line], role: Role, metric: str, panel: Panel
) -> None:
    models = list(wording.ranking.group.by_model)
    for at, line in enumerate(lines):
        scores, colour = line.scores(role, metric), colours.distinct(models.index(line.model))
        scores = scores[~np.isnan(scores)]
        if len(scores) > 1:
            low, first, median, third, high = np.quantile(scores, [0, 0.25, 0.5, 0.75, 1])
            style = {"color": colours.tint(colour, 0.3), "edgecolor": colour, "zorder": 2}
            panel.axes.hlines(at, low, high, color=colour, linewidth=0.8, zorder=1)
            panel.axes.barh(at, third - first, 0.66, first, **style)
            panel.axes.vlines(median, at - 0.33, at + 0.33, color=colours.INK, lw=1.1, zorder=4)
        if len(scores) <= MOST_DOTS:
            size = 2.5 if len(scores) > 1 else 5
            panel.dots(scores, [at] * len(scores), color=colour, markersize=size, zorder=3)
    panel.axes.use_sticky_edges = False
    panel.set_y_names([wording.name(line) for line in lines], LONGEST_NAME)


def _mean_progress(ranking: Ranking) -> dict[Line, pd.DataFrame]:
    """Return the progress of each model's best searches, as a mean over their seeds.

    Each has a row for each `evaluation`, with the best inner `score` so far, and the `iteration`
    if the tuner has any.
    """
    ranked, found = [ranking.lines[at] for at in ranking.order], {}
    # The order of a grid, and of kcv's attempts, says nothing of their progress.
    searches = [x for x in ranked if x.setting["tune.method"] not in (None, "grid", "kcv")]
    for model in ranking.group.by_model:
        for line in [line for line in searches if line.model == model][:MOST_CURVES]:
            parts = list(map(_progress, line.results))
            seeds = pd.DataFrame({n: np.concatenate([p[n] for p in parts]) for n in parts[0]})
            found[line] = seeds.groupby("evaluation").mean(skipna=False).reset_index()
    return {line: found[line] for line in ranking.lines if line in found}


def _progress(result: Result) -> dict[str, np.ndarray]:
    """Read the search of a run's final model."""
    file, sign = f"models/{result.model}/tuning.csv", METRICS[_tuned_on(result)[0]].sign
    result.run.check_unedited(file)
    trials = result.run.quick_frame(file, ["repeat", "score", "iteration"])
    with result.run.reading(file):
        columns = dict(zip(trials, trials.to_numpy().T, strict=True))
        # The final model is repeat 0 after k-fold, and repeat 1 after a single split.
        is_final = columns["repeat"] == columns["repeat"].min()
        final = {name: cells[is_final] for name, cells in columns.items()}
        best = sign * np.fmax.accumulate(sign * final["score"])
    return final | {"evaluation": np.arange(len(best)) + 1, "score": best}


def _tuned_on(result: Result) -> tuple[str, str | None]:
    """Return the metric that a search optimised, and its class if it has one."""
    if (summary := result.record["tuning"]) is None:
        raise result.run.damaged("metrics.json", Message("runs.lacks", key="tuning"))
    return summary["metric"], summary["class"]


def _convergence(wording: Wording, curves: dict[Line, pd.DataFrame], step: str) -> Gallery:
    curves = {line: curve for line, curve in curves.items() if step in curve}
    # Models such as pso_svr and gwo_svr, with a line each, are one model under two tuners.
    by_type = len({line.model for line in curves}) == len(curves)
    panels: dict[tuple[str, str, str | None], dict[Line, str]] = {}
    for line in curves:
        title = wording.results.labels.model(line.model)
        name = ", ".join(wording.setting(line)) or wording.value(line, "tune.method")
        if by_type:
            kind = translated(line.results[0].record["title"])
            title, name = re.sub("^(an?|the) ", "", kind), title
        panels.setdefault((title, *_tuned_on(line.results[0])), {})[line] = name
    styles = _styles({x: name for part in panels.values() for x, name in part.items()})

    def draw(named: dict[Line, str], panel: Panel) -> None:
        # A swarm's first candidates are random, and their poor scores would flatten all the rest.
        sizes = [line.setting.get("tune.population", 0) for line in named]
        start = min(sizes) if step == "evaluation" else 0
        for line, name in named.items():
            best = curves[line].groupby(step)["score"].last().loc[start:]
            style: Any = styles[name] | {"markersize": 3, "markevery": max(1, len(best) // 6)}
            panel.line(best.index, best, name, linewidth=1.1, **style)
        panel.integer_ticks("x")

    plots, x = [], Message("figures.iteration" if step == "iteration" else "figures.evaluations")
    stem = "convergence" if step == "iteration" else "convergence evaluations"
    note = Message("compare.curves_note" if wording.pooling else "figures.best_score")
    for (title, metric, grade), named in panels.items():
        y = wording.results.metric_label(metric, "figures.inner_metric")
        if grade:
            name = wording.results.labels.grade(grade)
            y = Message("figures.metric_of_class", metric=y, name=name)
        plots.append(Plot(f"{stem} {title}", title, partial(draw, named), x, y, note=note))
    caption = Message(f"compare.curves_by_{step}", scope=Message("figures.inner_scores"))
    return Gallery(Message(f"compare.convergence_by_{step}"), caption, plots, stem)


def _styles(names: dict[Line, str]) -> dict[str, dict[str, Any]]:
    """Style each name alike in every panel: by colour for its tuner, and by dashes for the rest."""
    by_tuner: dict[str, dict[str, None]] = {}
    for line, name in names.items():
        by_tuner.setdefault(line.setting["tune.method"], {})[name] = None
    if len(by_tuner) > 1 and max(map(len, by_tuner.values())) <= len(colours.DASHES):
        tuners = enumerate(by_tuner.values())
        places = {name: (at, rest) for at, part in tuners for rest, name in enumerate(part)}
    else:
        places = {name: (at, at) for at, name in enumerate(dict.fromkeys(names.values()))}
    return {
        name: {"c": colours.distinct(at), "marker": colours.marker(at), "ls": colours.dashes(rest)}
        for name, (at, rest) in places.items()
    }
