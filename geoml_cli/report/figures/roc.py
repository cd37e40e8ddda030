"""ROC curves: every model together, and each model's classes."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.figures.classification import ON_ROWS
from geoml_cli.report.panel import SQUARE, Gallery, Panel, Plot
from geoml_cli.report.results import RunResults
from geoml_cli.runs.tables import number

POINTS = 501
# False-positive and true-positive rates.
Curve = tuple[np.ndarray, np.ndarray]


class RocLine(NamedTuple):
    name: str
    curve: Curve
    auc: float | None
    colour: str


def galleries(results: RunResults) -> dict[str, Gallery]:
    """By role."""
    frames = results.model_frames("roc", ["fpr", "tpr"], ["role", "class"])
    found = {}
    for role in ON_ROWS:
        folded = role == "test" and results.metrics["split"]["folds"] > 1
        folds = Message("figures.folds_averaged") if folded else ""
        caption = Message("figures.roc_caption", folds=folds)
        plots = _plots(results, role, {name: _by_class(f, role) for name, f in frames.items()})
        found[role] = Gallery(Message(f"figures.roc_{role}"), caption, plots, f"roc {role}")
    return found


def mean_curve(curves: list[Curve]) -> Curve:
    """The mean true-positive rate at each false-positive rate. One short curve stays exact."""
    if len(curves) == 1 and len(curves[0][0]) <= POINTS:
        return curves[0]
    rates = np.linspace(0, 1, POINTS)
    heights = np.mean([np.interp(rates, *curve) for curve in curves], axis=0)
    return np.append(0, rates), np.append(0, heights)


def _by_class(frame: Any, role: str) -> dict[str, Curve]:
    # Each fold's curve starts at the origin.
    frame = frame.assign(curve=(frame["fpr"] + frame["tpr"] == 0).cumsum())
    return {
        name: mean_curve([(r["fpr"].values, r["tpr"].values) for _, r in rows.groupby("curve")])
        for name, rows in frame[frame["role"] == role].groupby("class")
    }


def _plots(results: RunResults, role: str, curves: dict[str, dict[str, Curve]]) -> list[Plot]:
    """With two classes one curve says it all, so the models need no figures of their own."""
    curves = {model: by_class for model, by_class in curves.items() if by_class}
    binary, last = len(results.classes) == 2, results.classes[-1:]
    together = [
        RocLine(
            model,
            mean_curve([curve for name, curve in by_class.items() if name in last or not binary]),
            results.models[model][role].get("auc_macro"),
            colours.distinct(at),
        )
        for at, (model, by_class) in enumerate(curves.items())
    ]
    subject = last[0] if binary else Message("figures.class_mean")
    plots = [_plot(f"roc {role}", subject, role, together)] if together else []
    return plots + [
        _plot(f"roc {role} {model}", model, role, _lines(results, model, role, found))
        for model, found in curves.items()
        if not binary
    ]


def _lines(results: RunResults, model: str, role: str, curves: dict[str, Curve]) -> list[RocLine]:
    per_class = results.models[model][role]["per_class"]
    return [
        RocLine(name, curves[name], per_class[name].get("auc"), colour)
        for name, colour in zip(results.classes, results.class_colours, strict=True)
        if name in curves
    ]


def _plot(name: str, subject: str, role: str, lines: list[RocLine]) -> Plot:
    x, y = Message("figures.false_positive_rate"), Message("figures.true_positive_rate")
    return Plot(name, Message(ON_ROWS[role], subject=subject), partial(_draw, lines), x, y, SQUARE)


def _draw(lines: list[RocLine], panel: Panel) -> None:
    panel.diagonal()
    for at, (name, curve, auc, colour) in enumerate(lines):
        area = ", " + Message("figures.auc", auc=number(auc))
        panel.line(*curve, label=name, detail=area, color=colour, linestyle=colours.dashes(at))
