"""How classes were predicted: confusion matrices, the test rows one by one, and calibration."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap

from geoml_cli.report import colours
from geoml_cli.report.figures.features import key_classes
from geoml_cli.report.panel import SQUARE, WIDE, Gallery, Panel, Plot
from geoml_cli.report.source import Source

ROLES = {"test": "test rows", "train": "training rows"}
MOST_NUMBERED_CLASSES = 16


def confusion(source: Source, role: str) -> Gallery:
    repeats = source.metrics["split"]["repeats"] if role == "test" else 1
    note = f"Summed over {repeats} repeats." if repeats > 1 else ""
    caption = "Counts of rows, shaded by their share of the actual class."
    if source.data["ordered"]:
        caption += " Below the diagonal, the model called a row milder than it was."
    plots = [_confusion(source, name, role, note) for name in source.models if source.classes]
    return Gallery(f"Confusion matrices, {ROLES[role]}", caption, plots)


def _confusion(source: Source, model: str, role: str, note: str) -> Plot:
    file = f"models/{model}/confusion_matrix{'' if role == 'test' else '_train'}.csv"
    count = len(source.classes)
    with source.run.reading(file):
        cells = [row[1:] for row in source.run.rows(file)[1]]
        counts = np.array(cells, dtype=float).reshape(count, count)
    cell = max(0.3, 0.08 * len(f"{counts.max():.0f}") + 0.08)
    side = max(2.0, count * (cell if count <= MOST_NUMBERED_CLASSES else 0.14))
    draw = partial(_draw_confusion, counts, source.classes)
    title = f"{model}, {ROLES[role]}"
    return Plot(f"confusion {role} {model}", title, draw, "predicted", "actual", (side, side), note)


def _draw_cells(panel: Panel, values: np.ndarray, **style: Any) -> None:
    down, across = (np.arange(size + 1) - 0.5 for size in values.shape)
    crowded = values.size > 1000
    panel.axes.pcolormesh(across, down, values, ec="white", lw=0.5, rasterized=crowded, **style)
    panel.axes.spines[:].set_visible(False)
    panel.axes.tick_params(left=False, bottom=False, pad=0)


def _draw_confusion(counts: np.ndarray, classes: list[str], panel: Panel) -> None:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    _draw_cells(panel, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        if len(classes) <= MOST_NUMBERED_CLASSES:
            ink = "white" if shares[row, column] > 0.6 else colours.INK
            panel.axes.text(
                column, row, f"{count:.0f}", ha="center", va="center", color=ink, in_layout=False
            )
    panel.names_across(classes)
    panel.names_down(classes)


def rows(source: Source) -> Gallery:
    caption = "The actual class above each model's prediction." + source.first_repeat
    plots = []
    if source.classes and (names := source.row_names):
        size = min(WIDE[0] + 0.8, max(2.8, 0.3 * len(names))), 0.24 * (len(source.models) + 1)
        draw = partial(_draw_rows, source, source.tested)
        plots = [Plot("rows", "Class of each test row", draw, source.data["id"] or "row", "", size)]
    return Gallery("Test rows one by one", caption, plots)


def _draw_rows(source: Source, tested: dict[str, Any], panel: Panel) -> None:
    actual = next(iter(tested.values()))["actual"]
    grades = np.array([actual, *(frame["predicted"] for frame in tested.values())])
    palette = colours.of_classes(len(source.classes), source.data["ordered"])
    _draw_cells(panel, grades, cmap=ListedColormap(palette), vmin=-0.5, vmax=len(palette) - 0.5)
    key_classes(source.table, panel)
    down, across = np.nonzero(grades != grades[0])
    cross = {"marker": "X", "markersize": 6, "markeredgewidth": 0.5, "mec": colours.INK}
    panel.dots(across, down, color="white", key="wrong", **cross)
    panel.names_across(source.row_names)
    panel.names_down(["actual", *tested])


def calibration(source: Source) -> Gallery:
    subject = source.watched or "the likeliest class"
    plots = [
        Plot(
            f"calibration {name}",
            f"{name}, test rows",
            partial(_draw_calibration, reliability(*_forecasts(source, name))),
            f"predicted probability of {subject}",
            "observed share",
            SQUARE,
        )
        for name, model in source.models.items()
        if model["probabilities"]
    ]
    return Gallery(
        "Calibration",
        "Test rows grouped by predicted probability. Probabilities that can be taken at face value "
        "lie on the diagonal. Bars are 95% Wilson intervals that treat rows as independent."
        + source.first_repeat,
        plots,
    )


def _forecasts(source: Source, model: str) -> tuple[np.ndarray, np.ndarray]:
    """A probability for each test row, and whether that class came true."""
    frame = source.tested[model]
    scores = frame[[f"score_{name}" for name in source.classes]].to_numpy()
    grade = len(source.classes) - 1 if source.watched else scores.argmax(axis=1)
    return scores[np.arange(len(scores)), grade], frame["actual"].to_numpy() == grade


def reliability(probability: np.ndarray, happened: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each bin that holds rows: their mean probability, observed share, and number."""
    bins = 5 if len(probability) < 300 else 10
    place = np.minimum((probability * bins).astype(int), bins - 1)
    counts = np.bincount(place)
    held = counts > 0
    means = (np.bincount(place, values)[held] / counts[held] for values in (probability, happened))
    return *means, counts[held]


def _draw_calibration(bins: tuple[np.ndarray, ...], panel: Panel) -> None:
    mean, share, count = bins
    pull = 1.96**2 / count
    centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    panel.diagonal()
    panel.axes.vlines(mean, low, high, color=colours.BLUE, linewidth=0.8, alpha=0.6)
    panel.line(mean, share, color=colours.BLUE, marker="o", markersize=4)
