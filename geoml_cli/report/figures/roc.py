"""ROC curves: every model together, and each model's classes."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from geoml_cli.report import colours
from geoml_cli.report.figures.grades import ROLES
from geoml_cli.report.panel import SQUARE, Gallery, Panel, Plot
from geoml_cli.report.source import Source
from geoml_cli.runs.tables import number

POINTS = 501
# False-positive and true-positive rates.
Curve = tuple[np.ndarray, np.ndarray]


class Line(NamedTuple):
    name: str
    curve: Curve
    auc: float | None
    colour: str


def galleries(source: Source) -> dict[str, Gallery]:
    """By role."""
    sheets = source.sheets("roc", ["fpr", "tpr"], ["role", "class"])
    caption = "Each class against the rest, with the area under the curve (AUC)."
    repeated = " Folds are averaged." if source.metrics["split"]["folds"] > 1 else ""
    return {
        role: Gallery(
            f"ROC curves, {rows}",
            caption + (repeated if role == "test" else ""),
            _plots(source, role, {name: _by_class(sheet, role) for name, sheet in sheets.items()}),
        )
        for role, rows in ROLES.items()
    }


def mean_curve(curves: list[Curve]) -> Curve:
    """The mean true-positive rate at each false-positive rate. One short curve stays exact."""
    if len(curves) == 1 and len(curves[0][0]) <= POINTS:
        return curves[0]
    rates = np.linspace(0, 1, POINTS)
    heights = np.mean([np.interp(rates, *curve) for curve in curves], axis=0)
    return np.append(0, rates), np.append(0, heights)


def _by_class(sheet: Any, role: str) -> dict[str, Curve]:
    # Each fold's curve starts at the origin.
    sheet = sheet.assign(curve=(sheet["fpr"] + sheet["tpr"] == 0).cumsum())
    return {
        name: mean_curve([(r["fpr"].values, r["tpr"].values) for _, r in rows.groupby("curve")])
        for name, rows in sheet[sheet["role"] == role].groupby("class")
    }


def _plots(source: Source, role: str, curves: dict[str, dict[str, Curve]]) -> list[Plot]:
    """With two classes one curve says it all, so the models need no figures of their own."""
    curves = {model: by_class for model, by_class in curves.items() if by_class}
    binary, last = len(source.classes) == 2, source.classes[-1:]
    together = [
        Line(
            model,
            mean_curve([curve for name, curve in by_class.items() if name in last or not binary]),
            source.models[model][role]["auc_macro"],
            colours.distinct(at),
        )
        for at, (model, by_class) in enumerate(curves.items())
    ]
    subject = last[0] if binary else "Mean over classes"
    plots = [_plot(f"roc {role}", f"{subject}, {ROLES[role]}", together)] if together else []
    return plots + [
        _plot(f"roc {role} {model}", f"{model}, {ROLES[role]}", _lines(source, model, role, found))
        for model, found in curves.items()
        if not binary
    ]


def _lines(source: Source, model: str, role: str, curves: dict[str, Curve]) -> list[Line]:
    palette = colours.of_classes(len(source.classes), source.data["ordered"])
    return [
        Line(name, curves[name], source.models[model][role]["per_class"][name]["auc"], colour)
        for name, colour in zip(source.classes, palette, strict=True)
        if name in curves
    ]


def _plot(name: str, title: str, lines: list[Line]) -> Plot:
    draw = partial(_draw, lines)
    return Plot(name, title, draw, "false-positive rate", "true-positive rate", SQUARE)


def _draw(lines: list[Line], panel: Panel) -> None:
    panel.diagonal()
    for at, (name, curve, auc, colour) in enumerate(lines):
        area = f", AUC {number(auc)}"
        panel.line(*curve, key=name, detail=area, color=colour, linestyle=colours.dashes(at))
