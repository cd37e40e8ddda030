"""Each feature's contribution to some predictions."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.panel import MOST_VECTOR_POINTS, Panel, Plot, list_size

MOST_FEATURES = 20
# From low values to high. It darkens all the way, so it also reads in grey.
SHADES = LinearSegmentedColormap.from_list("values", ["#56b4e9", "#7b4fc0", "#8f1030"])


def _plot(
    model: str, subject: str, unit: str, lines: int, draw: Callable[[Panel], None], note: str
) -> Plot:
    label: str = Message("explain.axis", subject=subject)
    if unit:
        label = Message("figures.with_unit", label=label, unit=unit)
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
    """`values` and their standard `errors`, NaN if exact, have an entry for each of `settings`."""
    order = np.argsort(-np.abs(values), kind="stable")[:MOST_FEATURES]

    def draw(panel: Panel) -> None:
        fills = [colours.ALERT if value > 0 else colours.BLUE for value in values[order]]
        whiskers = None if np.isnan(errors).all() else 2 * errors[order]
        bars = panel.axes.barh(range(len(order)), values[order], 0.65, color=fills, xerr=whiskers)
        panel.axes.bar_label(bars, [f"{v:+.3g}" for v in values[order]], padding=3, fontsize=7.5)
        panel.axes.axvline(0, color=colours.INK, lw=0.6)
        panel.axes.use_sticky_edges = False
        panel.axes.margins(x=0.3)
        panel.set_y_names([settings[at] for at in order])

    return _plot(model, subject, unit, len(order), draw, note)


def of_rows(
    model: str, subject: str, unit: str, names: Sequence[str], values: np.ndarray, X: np.ndarray
) -> Plot:
    """`values` and X are rows by `names`. X is NaN where a dot should be grey."""
    order = np.argsort(-np.abs(values).sum(axis=0), kind="stable")[:MOST_FEATURES]
    shown = [names[at] for at in order]
    shap, features = (pd.DataFrame(each[:, order], columns=shown) for each in (values, X))
    draw = partial(draw_swarms, shap, features)
    return _plot(model, subject, unit, len(order), draw, Message("explain.dots"))


def draw_swarms(shap: pd.DataFrame, values: pd.DataFrame, panel: Panel) -> None:
    """A line of dots for each column of `shap`, coloured by `values`, and grey where it is NaN."""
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
    bar = panel.colour_bar(key, Message("figures.feature_value"))
    bar.set_ticks([0, 1], labels=[Message("figures.low"), Message("figures.high")])


def _swarm_offsets(values: np.ndarray, span: float) -> np.ndarray:
    """Offsets within ±0.4 that spread equal values out, alternately up and down."""
    bins = pd.Series(np.round(40 * values / (span or 1)))
    turn = bins.groupby(bins).cumcount().to_numpy()
    layers = np.ceil(turn / 2) * np.where(turn % 2, 1, -1)
    return layers * min(0.12, 0.4 / np.abs(layers).max(initial=1))
