"""SHAP summaries, SHAP dependence and partial dependence, from the numbers that `explain` saved."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.figures.contributions import draw_swarms
from geoml_cli.report.figures.importance import ranking
from geoml_cli.report.panel import Gallery, Panel, Plot, list_size, room_for_names
from geoml_cli.report.results import RunResults

MOST_IN_SUMMARY, MOST_CURVES = 15, 9


class Explanation:
    """One output of one model: its predicted value, or the score of one class."""

    def __init__(self, results: RunResults, model: str, grade: str, shap: pd.DataFrame) -> None:
        self.results, self.table, self.model = results, results.table, model
        self.title = Message("figures.model_class", model=model, name=grade) if grade else model
        self.name = model if results.hazard_class else f"{model} {grade}"
        target = self.table.target
        self.output = results.label(target, Message("figures.predicted_target", target=target))
        if grade:
            probable = results.models[model]["probabilities"]
            code = "figures.chance_of" if probable else "figures.score_of"
            self.output = Message(code, name=grade)
        label = Message("figures.shap_value")
        self.shap_label = label if grade else results.label(target, label)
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


def _galleries(of: Explanation) -> Iterator[Gallery]:
    title = Message("figures.shap", subject=of.title)
    caption = Message("figures.shap_caption", output=of.output, rows=len(of.shap))
    yield Gallery(title, caption, _summary(of), f"shap {of.name}")
    shown = list(of.shap)[:MOST_CURVES]
    title = Message("figures.shap_dependence", subject=of.title)
    plots = [_dependence(of, name) for name in shown]
    caption = Message("figures.shap_dependence_caption")
    yield Gallery(title, caption, plots, f"shap dependence {of.name}")
    title = Message("figures.partial_dependence", subject=of.title)
    plots = [_partial(of, name) for name in shown if name in set(of.curves["feature"])]
    caption = Message("figures.partial_dependence_caption")
    yield Gallery(title, caption, plots, f"partial dependence {of.name}")


def _note(of: Explanation) -> str:
    return Message("figures.shap_note", model=of.model, output=of.output)


def _summary(of: Explanation) -> list[Plot]:
    frame = of.importance.rename("importance").reset_index()
    label = Message("figures.mean_absolute", label=of.shap_label)
    bars = ranking(f"shap importance {of.name}", of.model, frame, label, MOST_IN_SUMMARY)
    size = list_size(min(len(frame), MOST_IN_SUMMARY))
    # Categories have no order to colour by.
    values = of.values.copy()
    values[list(of.table.categories)] = np.nan
    draw = partial(draw_swarms, of.shap.iloc[:, :MOST_IN_SUMMARY], values)
    name = f"shap summary {of.name}"
    return [bars, Plot(name, of.output, draw, of.shap_label, "", size, bars.note)]


def _share_scale(values: np.ndarray, panel: Panel) -> None:
    """One vertical scale for every feature, so that a small effect looks small."""
    panel.axes.update_datalim([(0, values.min()), (0, values.max())], updatex=False)


def _dependence(of: Explanation, name: str) -> Plot:
    values, labels = of.values[name].dropna(), of.table.categories.get(name)
    present = np.unique(values if labels else [])

    def draw(panel: Panel) -> None:
        _share_scale(of.shap.to_numpy(), panel)
        panel.axes.axhline(0, color=colours.GREY, linewidth=0.6)
        x = np.searchsorted(present, values) if labels else values
        panel.dots(x, of.shap[name][values.index], alpha=0.75, markersize=3)
        if labels and len(present):
            panel.set_x_names([labels[int(at)] for at in present])

    stem, x = f"shap dependence {of.name} {name}", of.results.label(name)
    least = room_for_names(len(present))
    return Plot(stem, name, draw, x, of.shap_label, note=_note(of), least_width=least)


def _partial(of: Explanation, name: str) -> Plot:
    curve, categorical = of.curves[of.curves["feature"] == name], name in of.table.categories

    def draw(panel: Panel) -> None:
        _share_scale(of.curves["mean"].to_numpy(), panel)
        if categorical:
            panel.dots(range(len(curve)), curve["mean"], markersize=5)
            panel.set_x_names(list(curve["value"]))
        else:
            x = curve["value"].astype(float)
            panel.line(x, curve["mean"], color=colours.BLUE, marker="o", markersize=2.5)

    stem, x = f"partial dependence {of.name} {name}", of.results.label(name)
    least = room_for_names(len(curve) if categorical else 0)
    return Plot(stem, name, draw, x, of.output, note=_note(of), least_width=least)
