"""Which features matter, and how: importances, selection, SHAP values and partial dependence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Patch

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.figures.tuning import draw_error, mark_chosen
from geoml_cli.report.labels import with_unit
from geoml_cli.report.panel import (
    MOST_VECTOR_POINTS,
    Gallery,
    Panel,
    Plot,
    list_size,
    room_for_names,
)
from geoml_cli.report.results import RunResults
from geoml_cli.text import listing

# The most features in a row's explanation, a ranking, a SHAP summary and the dependence plots.
MOST_CONTRIBUTIONS, MOST_FEATURES, MOST_IN_SUMMARY, MOST_CURVES = 20, 25, 15, 9
# From low values to high. It darkens all the way, so it also reads in grey.
SHADES = LinearSegmentedColormap.from_list("values", ["#56b4e9", "#7b4fc0", "#8f1030"])


def _contribution_plot(
    model: str, subject: str, unit: str, lines: int, draw: Callable[[Panel], None], note: str
) -> Plot:
    label = with_unit(Message("explain.axis", subject=subject), unit)
    size = 3.2, 1.3 * list_size(lines)[1]
    return Plot("explain", Message("explain.title", model=model), draw, label, "", size, note)


def of_row(
    model: str,
    subject: str,
    unit: str,
    settings: Sequence[str],
    values: np.ndarray,
    errors: np.ndarray,
    note: str,
) -> Plot:
    """Plot one row's contributions. `values` and `errors` (NaN if exact) go with `settings`."""
    order = np.argsort(-np.abs(values), kind="stable")[:MOST_CONTRIBUTIONS]

    def draw(panel: Panel) -> None:
        fills = [colours.ALERT if value > 0 else colours.BLUE for value in values[order]]
        whiskers = None if np.isnan(errors).all() else 2 * errors[order]
        bars = panel.axes.barh(range(len(order)), values[order], 0.65, color=fills, xerr=whiskers)
        panel.axes.bar_label(bars, [f"{v:+.3g}" for v in values[order]], padding=3, fontsize=7.5)
        panel.axes.axvline(0, color=colours.INK, lw=0.6)
        panel.axes.use_sticky_edges = False
        panel.axes.margins(x=0.3)
        panel.set_y_names([settings[at] for at in order])

    return _contribution_plot(model, subject, unit, len(order), draw, note)


def of_rows(
    model: str, subject: str, unit: str, names: Sequence[str], values: np.ndarray, X: np.ndarray
) -> Plot:
    """Plot many rows' contributions. `values` and X are rows by `names`; NaN in X gives grey."""
    order = np.argsort(-np.abs(values).sum(axis=0), kind="stable")[:MOST_CONTRIBUTIONS]
    shown = [names[at] for at in order]
    shap, features = (pd.DataFrame(each[:, order], columns=shown) for each in (values, X))
    draw = partial(_draw_swarms, shap, features)
    return _contribution_plot(model, subject, unit, len(order), draw, Message("explain.dots"))


def _draw_swarms(shap: pd.DataFrame, values: pd.DataFrame, panel: Panel) -> None:
    """Draw a line of dots for each column of `shap`, coloured by `values`, and grey for NaN."""
    panel.axes.axvline(0, color=colours.GREY, linewidth=0.6, zorder=0)
    span = np.ptp(shap.to_numpy()) if shap.size else 0
    style = {"s": 7, "linewidths": 0, "rasterized": shap.size > MOST_VECTOR_POINTS}
    for at, (name, column) in enumerate(shap.items()):
        # By rank, so that one outlier cannot give all the others one colour.
        ranks = (values[name].rank() - 0.5) / values[name].count()
        fills = SHADES(ranks.to_numpy())
        fills[ranks.isna()] = 0.6, 0.6, 0.6, 1
        panel.axes.scatter(column, at + _swarm_offsets(column.to_numpy(), span), c=fills, **style)
    panel.set_y_names(list(shap))
    key = ScalarMappable(Normalize(0, 1), SHADES)
    bar = panel.colour_bar(key, Message("figures.feature_value"), 26)
    bar.set_ticks([0, 1], labels=[Message("figures.low"), Message("figures.high")])


def _swarm_offsets(values: np.ndarray, span: float) -> np.ndarray:
    """Return offsets within ±0.4 that spread equal values out, alternately up and down."""
    bins = pd.Series(np.round(40 * values / (span or 1)))
    turn = bins.groupby(bins).cumcount().to_numpy()
    layers = np.ceil(turn / 2) * np.where(turn % 2, 1, -1)
    return layers * min(0.12, 0.4 / np.abs(layers).max(initial=1))


def importance_galleries(results: RunResults) -> list[Gallery]:
    impurity = results.model_frames("importances", ["importance"], ["feature"])
    shuffled = results.model_frames("permutation_importance", ["importance", "std"], ["feature"])
    share, rise = Message("figures.impurity"), results.error_label("rmse", "figures.rise_in_metric")
    splits = [_ranking(results, "importance", [n], rows, share) for n, rows in impurity.items()]
    shuffles = [_ranking(results, "permutation", [n], rows, rise) for n, rows in shuffled.items()]
    selection, gallery = _selection(results), Gallery.named
    return [
        gallery("selection", selection, "figures.selection", "figures.selection_caption"),
        gallery("importance", splits, "figures.importance", "figures.importance_caption"),
        gallery("permutation", shuffles, "figures.permutation", "figures.permutation_caption"),
    ]


def _distinct(frames: dict[str, pd.DataFrame]) -> list[tuple[list[str], pd.DataFrame]]:
    """Return each different frame, with the models that have it."""
    alike: dict[str, list[str]] = {}
    for name, frame in frames.items():
        alike.setdefault(frame.to_csv(), []).append(name)
    return [(names, frames[names[0]]) for names in alike.values()]


def _selection(results: RunResults) -> list[Plot]:
    plots, share = [], Message("figures.impurity")
    selections = results.model_frames("selection", ["features", "importance"], ["feature"])
    for names, steps in _distinct(selections):
        first = steps[steps["features"] == steps["features"].max()]
        first = first.assign(kept=first["feature"].isin(results.models[names[0]]["features"]))
        plots.append(_ranking(results, "selection", names, first, share))
    label = results.error_label("mse", "figures.inner_metric")
    for names, frame in _distinct(results.model_frames("selection_curve", ["features", "error"])):
        draw, name = partial(_draw_counts, frame), f"selection curve {names[0]}"
        title = listing(map(results.labels.model, names), 4)
        plots.append(Plot(name, title, draw, Message("figures.features_kept"), label))
    return plots


def _draw_counts(frame: Any, panel: Panel) -> None:
    draw_error(frame, "features", panel)
    best = frame.sort_values(["error", "features"]).head(1)
    mark_chosen(best["features"], best["error"], panel)


def _ranking(
    results: RunResults,
    kind: str,
    models: list[str],
    frame: Any,
    label: str,
    most: int = MOST_FEATURES,
) -> Plot:
    """Plot bars for the first rows of a frame that has `feature` and `importance`."""
    name, title = f"{kind} {models[0]}", listing(map(results.labels.model, models), 4)
    top = frame.assign(feature=frame["feature"].map(results.labels.column)).head(most)
    cut = Message("figures.first_features", shown=len(top), total=len(frame))
    note = cut if len(top) < len(frame) else ""
    return Plot(name, title, partial(_draw_ranking, top), label, "", list_size(len(top)), note)


def _draw_ranking(frame: Any, panel: Panel) -> None:
    fills = [colours.BLUE if kept else colours.PALE for kept in frame.get("kept", [True])]
    bars = {"color": fills, "xerr": frame.get("std"), "error_kw": {"linewidth": 0.8}}
    panel.axes.barh(range(len(frame)), frame["importance"], **bars)
    panel.set_y_names(list(frame["feature"]))
    if "kept" in frame:
        panel.add_to_legend(Patch(color=colours.BLUE), Message("figures.kept"))
        panel.add_to_legend(Patch(color=colours.PALE), Message("figures.dropped"))


class Explanation:
    """One output of one model: its predicted value, or the score of one class."""

    def __init__(self, results: RunResults, model: str, grade: str, shap: pd.DataFrame) -> None:
        self.results, self.table, self.model = results, results.table, model
        self.title, grade_label = results.labels.model(model), results.outcome(grade)
        if grade:
            self.title = Message("figures.model_class", model=self.title, name=grade_label)
        self.name = model if results.hazard_class else f"{model} {grade}"
        self.output = results.target_label("figures.predicted_target")
        if grade:
            probable = results.models[model]["probabilities"]
            code = "figures.chance_of" if probable else "figures.score_of"
            self.output = Message(code, name=grade_label)
        named = {"model": results.labels.model(model), "output": self.output}
        self.note = Message("figures.shap_note", **named)
        label = Message("figures.shap_value")
        self.shap_label = label if grade else results.label(self.table.target, label)
        with results.run.reading(f"models/{model}/shap.csv"):
            # Rows by features, the most influential first.
            wide = shap.astype({"row": int}).pivot(index="row", columns="feature", values="shap")
            self.importance = wide.abs().mean().sort_values(ascending=False, kind="stable")
            self.shap = wide[self.importance.index]
            values = pd.DataFrame(self.table.X, self.table.rows, self.table.features)
            self.values = values.loc[self.shap.index, self.shap.columns]
        file = f"models/{model}/partial_dependence.csv"
        curves = results.frame(file, ["mean"], ["class", "feature", "value"])
        self.curves = curves[curves["class"] == grade]


def galleries(results: RunResults) -> list[Gallery]:
    frames = results.model_frames("shap", ["row", "shap"], ["class", "feature"])
    return [
        gallery
        for model, frame in frames.items()
        for grade, shap in frame.groupby("class", sort=False)
        for gallery in _galleries(Explanation(results, model, str(grade), shap))
    ]


def _galleries(explained: Explanation) -> Iterator[Gallery]:
    title = Message("figures.shap", subject=explained.title)
    caption = Message("figures.shap_caption", output=explained.output, rows=len(explained.shap))
    yield Gallery(title, caption, _summary(explained), f"shap {explained.name}")
    shown = list(explained.shap)[:MOST_CURVES]
    title = Message("figures.shap_dependence", subject=explained.title)
    plots = [_dependence(explained, name) for name in shown]
    caption = Message("figures.shap_dependence_caption")
    yield Gallery(title, caption, plots, f"shap dependence {explained.name}")
    title = Message("figures.partial_dependence", subject=explained.title)
    with_curves = set(explained.curves["feature"])
    plots = [_partial_dependence(explained, name) for name in shown if name in with_curves]
    caption = Message("figures.partial_dependence_caption")
    yield Gallery(title, caption, plots, f"partial dependence {explained.name}")


def _summary(explained: Explanation) -> list[Plot]:
    frame = explained.importance.rename("importance").reset_index()
    label = Message("figures.mean_absolute", label=explained.shap_label)
    bars = _ranking(explained.results, "shap", [explained.model], frame, label, MOST_IN_SUMMARY)
    bars = replace(bars, name=f"shap importance {explained.name}")
    size = list_size(min(len(frame), MOST_IN_SUMMARY))
    # Categories have no order to colour by.
    values = explained.values.copy()
    values[list(explained.table.categories)] = np.nan
    shap, column = explained.shap.iloc[:, :MOST_IN_SUMMARY], explained.results.labels.column
    draw = partial(_draw_swarms, shap.rename(columns=column), values.rename(columns=column))
    name = f"shap summary {explained.name}"
    return [bars, Plot(name, explained.output, draw, explained.shap_label, "", size, bars.note)]


def _share_scale(values: np.ndarray, panel: Panel) -> None:
    """Give every feature one vertical scale, so that a small effect looks small."""
    panel.axes.update_datalim([(0, values.min()), (0, values.max())], updatex=False)


def _feature_plot(
    explained: Explanation, kind: str, name: str, draw: Callable[[Panel], None], y: str, names: int
) -> Plot:
    """Return a plot against the feature `name`, with room for so many names of categories."""
    title, x = explained.results.labels.column(name), explained.results.label(name)
    stem, least = f"{kind} {explained.name} {name}", room_for_names(names)
    return Plot(stem, title, draw, x, y, note=explained.note, least_width=least)


def _dependence(explained: Explanation, name: str) -> Plot:
    values, labels = explained.values[name].dropna(), explained.table.categories.get(name)
    present = np.unique(values if labels else [])

    def draw(panel: Panel) -> None:
        _share_scale(explained.shap.to_numpy(), panel)
        panel.axes.axhline(0, color=colours.GREY, linewidth=0.6)
        x = np.searchsorted(present, values) if labels else values
        panel.dots(x, explained.shap[name][values.index], alpha=0.75, markersize=3)
        if not labels:
            panel.spread_out("x", values.to_numpy())
        elif len(present):
            panel.set_x_names([labels[int(at)] for at in present])

    label = explained.shap_label
    return _feature_plot(explained, "shap dependence", name, draw, label, len(present))


def _partial_dependence(explained: Explanation, name: str) -> Plot:
    curve = explained.curves[explained.curves["feature"] == name]
    levels = list(curve["value"]) if name in explained.table.categories else []

    def draw(panel: Panel) -> None:
        _share_scale(explained.curves["mean"].to_numpy(), panel)
        if levels:
            panel.dots(range(len(curve)), curve["mean"], markersize=5)
            panel.set_x_names(levels)
        else:
            x = curve["value"].astype(float)
            panel.line(x, curve["mean"], color=colours.BLUE, marker="o", markersize=2.5)
            panel.spread_out("x", x.to_numpy())

    return _feature_plot(explained, "partial dependence", name, draw, explained.output, len(levels))
