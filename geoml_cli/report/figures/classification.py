"""How classes were predicted: confusion matrices, test rows, calibration and ROC curves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import ListedColormap

from geoml_cli.evaluation.summary import wilson_interval
from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.figures.features import add_class_legend, draw_cells
from geoml_cli.report.labels import closed_up, percent
from geoml_cli.report.panel import SQUARE, WIDE, Gallery, Panel, Plot, room_for_names, shortened
from geoml_cli.report.results import ON_ROWS, RunResults
from geoml_cli.runs.record import Role

# With more classes, the cells of a confusion matrix are too small for their numbers.
MOST_NUMBERED_CLASSES = 16
ROC_POINTS = 501
# False-positive and true-positive rates.
Curve = tuple[np.ndarray, np.ndarray]


def confusion(results: RunResults, role: Role) -> Gallery:
    repeats = results.metrics["split"]["repeats"] if role == "test" else 1
    note = Message("figures.summed", repeats=repeats) if repeats > 1 else ""
    order = Message("figures.below_diagonal") if results.data["ordered"] else ""
    caption = Message("figures.confusion_caption", order=order)
    plots = [_confusion(results, name, role, note) for name in results.models if results.classes]
    return Gallery(Message(f"figures.confusion_{role}"), caption, plots, f"confusion {role}")


def summary(results: RunResults) -> Gallery:
    """Return the report's first figure: what the default model called each actual class."""
    model = results.metrics["default_model"]
    counts = _counts(results, model, "test")
    actual = [
        Message("figures.with_count", name=shortened(name, 24), count=count)
        for name, count in zip(results.class_labels, results.tested_counts, strict=True)
    ]
    draw = partial(_draw_confusion, counts, results.class_labels, actual, True)
    order = Message("figures.below_diagonal") if results.data["ordered"] else ""
    caption = closed_up(Message("figures.summary_classes", order=order))
    plot = _confusion(results, model, "test", "")
    plot = replace(plot, name="summary", draw=draw, caption=caption, on_request=False)
    return Gallery(Message("figures.confusion_test"), "", [plot])


def _counts(results: RunResults, model: str, role: Role) -> np.ndarray:
    file = f"models/{model}/confusion_matrix{'' if role == 'test' else '_train'}.csv"
    count = len(results.classes)
    with results.run.reading(file):
        return results.run.frame(file).iloc[:, 1:].to_numpy(float).reshape(count, count)


def _confusion(results: RunResults, model: str, role: Role, note: str) -> Plot:
    counts, count = _counts(results, model, role), len(results.classes)
    cell = max(0.3, 0.08 * len(f"{counts.max():.0f}") + 0.08)
    least = max(1.5, count * (cell if count <= MOST_NUMBERED_CLASSES else 0.12))
    size = (max(1.8, least),) * 2
    draw = partial(_draw_confusion, counts, results.class_labels, results.class_labels, False)
    title = Message(ON_ROWS[role], subject=results.labels.model(model))
    x, y = map(results.target_label, ("figures.predicted_target", "figures.actual_target"))
    name, idle = f"confusion {role} {model}", results.is_baseline(model)
    return Plot(name, title, draw, x, y, size, note, least, on_request=idle)


def _draw_confusion(
    counts: np.ndarray, predicted: list[str], actual: Sequence[str], as_shares: bool, panel: Panel
) -> None:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    draw_cells(panel, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        if len(counts) <= MOST_NUMBERED_CLASSES and (counts[row].any() or not as_shares):
            cell = percent(share) if as_shares else f"{counts[row, column]:.0f}"
            panel.text(column, row, cell, color="white" if share > 0.6 else colours.INK, fontsize=8)
    panel.set_x_names(predicted)
    panel.set_y_names(actual)


def rows(results: RunResults) -> Gallery:
    """Plot each test row's actual class above every model's prediction."""
    plots = []
    if results.classes and (names := results.row_names):
        size = min(WIDE[0], max(2.8, 0.3 * len(names))), 0.24 * (len(results.models) + 1)
        title, draw = Message("figures.classes_title"), partial(_draw_rows, results)
        least = room_for_names(len(names))
        plots = [Plot("rows", title, draw, results.row_label, size=size, least_width=least)]
    caption = Message("figures.classes_caption", repeat=results.first_repeat)
    return Gallery(Message("figures.one_by_one"), caption, plots)


def _draw_rows(results: RunResults, panel: Panel) -> None:
    predicted = [frame["predicted"] for frame in results.test_predictions.values()]
    grades, palette = np.array([results.test_rows["actual"], *predicted]), results.class_colours
    draw_cells(panel, grades, cmap=ListedColormap(palette), vmin=-0.5, vmax=len(palette) - 0.5)
    add_class_legend(results, panel)
    down, across = np.nonzero(grades != grades[0])
    cross = {"marker": "X", "markersize": 6, "markeredgewidth": 0.5, "mec": colours.INK}
    panel.dots(across, down, Message("figures.wrong"), color="white", **cross)
    panel.set_x_names(results.row_names)
    panel.set_y_names([Message("figures.actual"), *results.model_labels])


def calibration(results: RunResults) -> Gallery:
    """Plot a reliability diagram for each model that gives probabilities."""
    x, y = Message("figures.probability_of_likeliest"), Message("figures.observed_share")
    if results.hazard_class:
        x = Message("figures.probability_of", name=results.outcome(results.hazard_class))
    plots = []
    for name, model in results.models.items():
        if model["probabilities"]:
            title = Message("figures.on_test_rows", subject=results.labels.model(name))
            draw = partial(_draw_calibration, reliability(*_forecasts(results, name)))
            idle = results.is_baseline(name)
            plots.append(Plot(f"calibration {name}", title, draw, x, y, SQUARE, on_request=idle))
    caption = Message("figures.calibration_caption", repeat=results.first_repeat)
    return Gallery(Message("figures.calibration"), caption, plots, "calibration")


def _forecasts(results: RunResults, model: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a probability for each test row, and whether that class came true."""
    frame = results.test_predictions[model]
    scores = frame[[f"score_{name}" for name in results.classes]].to_numpy()
    grade = len(results.classes) - 1 if results.hazard_class else scores.argmax(axis=1)
    return scores[np.arange(len(scores)), grade], frame["actual"].to_numpy() == grade


def reliability(probability: np.ndarray, happened: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the mean probability, observed share and row count of each bin that holds rows."""
    bins = 5 if len(probability) < 300 else 10
    place = np.minimum((probability * bins).astype(int), bins - 1)
    counts = np.bincount(place)
    held = counts > 0
    means = (np.bincount(place, values)[held] / counts[held] for values in (probability, happened))
    return *means, counts[held]


def _draw_calibration(bins: tuple[np.ndarray, ...], panel: Panel) -> None:
    mean, share, count = bins
    low, high = wilson_interval(share, count, critical=1.96)
    panel.diagonal()
    panel.axes.vlines(mean, low, high, color=colours.BLUE, linewidth=0.8, alpha=0.6)
    panel.line(mean, share, color=colours.BLUE, marker="o", markersize=4)


class RocLine(NamedTuple):
    name: str
    curve: Curve
    auc: str
    colour: str


def roc_galleries(results: RunResults) -> dict[str, Gallery]:
    """Return the ROC curves on the test rows and on the training rows, by role."""
    frames = results.model_frames("roc", ["fpr", "tpr"], ["role", "class"])
    if not results.asks_for("roc", "roc_test", "roc_train"):
        # A baseline or a criterion has no threshold to move, and so no curve.
        curveless = ("baseline", "rule")
        frames = {n: f for n, f in frames.items() if results.declaration(n).family not in curveless}
    found: dict[str, Gallery] = {}
    for role in ON_ROWS:
        folded = role == "test" and results.metrics["split"]["folds"] > 1
        folds = Message("figures.folds_averaged") if folded else ""
        caption = Message("figures.roc_caption", folds=folds)
        curves = {name: _curves_by_class(frame, role) for name, frame in frames.items()}
        plots = _roc_plots(results, role, curves)
        found[role] = Gallery(Message(f"figures.roc_{role}"), caption, plots, f"roc {role}")
    return found


def mean_curve(curves: list[Curve], weights: list[float] | None = None) -> Curve:
    """Average the true-positive rates at each false-positive rate. One short curve stays exact."""
    if len(curves) == 1 and len(curves[0][0]) <= ROC_POINTS:
        return curves[0]
    rates = np.linspace(0, 1, ROC_POINTS)
    heights = np.average([np.interp(rates, *curve) for curve in curves], axis=0, weights=weights)
    return np.append(0, rates), np.append(0, heights)


def _curves_by_class(frame: Any, role: Role) -> dict[str, Curve]:
    # Each fold's curve starts at the origin.
    frame = frame.assign(curve=(frame["fpr"] + frame["tpr"] == 0).cumsum())
    by_class = {}
    for name, rows in frame[frame["role"] == role].groupby("class"):
        folds = [fold for _, fold in rows.groupby("curve")]
        # In a run without this column, every fold counts the same in the AUC too.
        weights = [fold["pairs"].iloc[0] for fold in folds] if "pairs" in frame else None
        by_class[name] = mean_curve([(f["fpr"].values, f["tpr"].values) for f in folds], weights)
    return by_class


def _roc_plots(results: RunResults, role: Role, curves: dict[str, dict[str, Curve]]) -> list[Plot]:
    """Plot the models' ROC curves together and, beyond two classes, each model's classes."""
    curves = {model: by_class for model, by_class in curves.items() if by_class}
    binary, last = len(results.classes) == 2, results.classes[-1:]
    together = [
        RocLine(
            results.labels.model(model),
            mean_curve([curve for name, curve in by_class.items() if name in last or not binary]),
            results.number(results.models[model][role].get("auc_macro")),
            colours.distinct(at),
        )
        for at, (model, by_class) in enumerate(curves.items())
    ]
    subject = results.outcome(last[0]) if binary else Message("figures.class_mean")
    plots = [_roc_plot(f"roc {role}", subject, role, together)] if together else []
    for model, found in curves.items() if not binary else ():
        lines = []
        for name, colour in zip(results.classes, results.class_colours, strict=True):
            if name in found:
                auc = results.number(results.models[model][role]["per_class"][name].get("auc"))
                lines.append(RocLine(results.outcome(name), found[name], auc, colour))
        plot = _roc_plot(f"roc {role} {model}", results.labels.model(model), role, lines)
        plots.append(replace(plot, on_request=model != results.metrics["default_model"]))
    return plots


def _roc_plot(name: str, subject: str, role: Role, lines: list[RocLine]) -> Plot:
    x, y = Message("figures.false_positive_rate"), Message("figures.true_positive_rate")
    title = Message(ON_ROWS[role], subject=subject)
    return Plot(name, title, partial(_draw_roc, lines), x, y, SQUARE)


def _draw_roc(lines: list[RocLine], panel: Panel) -> None:
    panel.diagonal()
    for at, (name, curve, auc, colour) in enumerate(lines):
        area = ", " + Message("figures.auc", auc=auc)
        panel.line(*curve, label=name, detail=area, color=colour, linestyle=colours.dashes(at))
