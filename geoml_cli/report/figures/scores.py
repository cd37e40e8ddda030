"""Scores side by side: of the models, the folds and the sites."""

from functools import partial

import numpy as np

from geoml_cli.evaluation.conformal import DEFAULT_CONFIDENCE
from geoml_cli.evaluation.metrics import HEADLINE, METRICS
from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.labels import metric_name
from geoml_cli.report.panel import LIST_WIDTH, Gallery, Panel, Plot, list_size, shortened
from geoml_cli.report.results import RunResults
from geoml_cli.runs.record import ModelRecord

MOST_SITES = 25


def galleries(results: RunResults) -> list[Gallery]:
    tests = [model["test"] for model in results.models.values()]
    defined = [m for m in results.shown_metrics if any(t.get(m) is not None for t in tests)]
    compared = [_comparison(results, metric) for metric in defined if len(tests) > 1]
    split = results.metrics["split"]
    folds = [_folds(results)] if split["method"] == "kfold" or split["repeats"] > 1 else []
    return [
        Gallery.named("comparison", compared, "figures.comparison", "figures.comparison_caption"),
        Gallery(Message("figures.folds"), Message("figures.folds_caption"), folds),
    ]


def _with_direction(results: RunResults, metric: str) -> str:
    """Label a metric's axis, and say which way is better."""
    label = results.metric_label(metric)
    # Coverage should be near its stated level, and neither high nor low.
    if metric == "coverage":
        return label
    higher = metric in METRICS and METRICS[metric].sign > 0
    code = "figures.higher_is_better" if higher else "figures.lower_is_better"
    return Message(code, metric=label)


def _comparison(results: RunResults, metric: str) -> Plot:
    label = _with_direction(results, metric)
    title = Message("figures.comparison_title", metric=metric_name(metric))
    draw = partial(_draw_comparison, results.labelled_metrics["models"], metric)
    size = list_size(len(results.models))
    note = Message("figures.interval_lines")
    # The table of results gives the other metrics.
    idle = not results.settings.metrics and metric != results.metrics["comparison"]["metric"]
    return Plot(f"comparison {metric}", title, draw, label, size=size, note=note, on_request=idle)


def _draw_comparison(models: dict[str, ModelRecord], metric: str, panel: Panel) -> None:
    values = np.array([model["test"].get(metric) for model in models.values()], dtype=float)
    ends = np.array([model["intervals"].get(metric) or [np.nan] * 2 for model in models.values()])
    panel.axes.hlines(range(len(models)), *ends.T, color=colours.BLUE)
    panel.dots(values, range(len(models)), markersize=5.5)
    panel.set_y_names(list(models))


def _folds(results: RunResults) -> Plot:
    metric = HEADLINE[results.metrics["task"]]
    frames = results.model_frames("folds", [metric])

    def draw(panel: Panel) -> None:
        for at, frame in enumerate(frames.values()):
            scores = frame[metric].dropna()
            panel.dots(scores, at + np.linspace(-0.25, 0.25, len(scores)), alpha=0.6)
        panel.set_y_names(list(map(results.labels.model, frames)))

    title = Message("figures.folds_title", metric=metric_name(metric))
    size = list_size(len(frames) * 2)
    return Plot("folds", title, draw, results.metric_label(metric), size=size)


def sites(results: RunResults) -> Gallery:
    """Plot the default model's score at each of the largest sites, the worst first."""
    model, metric = results.metrics["default_model"], HEADLINE[results.metrics["task"]]
    scores, plots = results.models[model].get("per_site", {}), []
    if len(scores) > 1:
        largest = sorted(scores, key=lambda site: -scores[site]["rows"])[:MOST_SITES]
        shown = sorted(largest, key=lambda site: METRICS[metric].sign * scores[site][metric])
        counts = {"shown": len(shown), "total": len(scores)}
        note = Message("figures.largest_sites", **counts) if len(shown) < len(scores) else ""
        title = Message("figures.sites_title", metric=metric_name(metric))
        draw, label = partial(_draw_sites, results, metric, shown), _with_direction(results, metric)
        size = LIST_WIDTH, 0.135 * len(shown) + 0.3
        plots = [Plot("sites", title, draw, label, size=size, note=note, least_width=2.2)]
    return Gallery(Message("figures.sites"), Message("figures.sites_caption"), plots)


def _draw_sites(results: RunResults, metric: str, shown: list[str], panel: Panel) -> None:
    model, places = results.metrics["default_model"], np.arange(len(shown))

    def scores_of(name: str) -> np.ndarray:
        return np.array([results.models[name]["per_site"][site][metric] for site in shown])

    scores, marks = scores_of(model), {"clip_on": False, "zorder": 3}
    panel.axes.hlines(places, 0, scores, color=colours.PALE, linewidth=0.6, zorder=1)
    panel.dots(scores, places, results.labels.model(model), markersize=5, **marks)
    if (baseline := results.baseline) and baseline != model:
        tick = {"marker": "|", "markersize": 6, "markeredgewidth": 1, "color": colours.INK}
        panel.dots(scores_of(baseline), places, results.labels.model(baseline), **tick, **marks)
    if (short := np.isin(shown, list(results.short_sites))).any():
        ring = {"markersize": 8.5, "markeredgewidth": 1, "mfc": "none", "color": colours.ALERT}
        label = Message("figures.short_coverage", confidence=DEFAULT_CONFIDENCE)
        panel.dots(scores[short], places[short], label, **ring, **marks)
    panel.axes.set_xlim(0, 1 if results.classes else None)
    rows = [results.models[model]["per_site"][site]["rows"] for site in shown]
    names = [shortened(site, 24) for site in shown]
    named = zip(names, rows, strict=True)
    panel.set_y_names([Message("figures.with_count", name=n, count=int(c)) for n, c in named])
