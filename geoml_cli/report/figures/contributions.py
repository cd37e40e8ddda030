"""Each feature's contribution to some predictions."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.panel import MOST_VECTOR_POINTS, Panel, Plot, list_size

MOST_FEATURES = 20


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
    """`values` and X are rows by `names`."""
    order = np.argsort(-np.abs(values).sum(axis=0), kind="stable")[:MOST_FEATURES]

    def draw(panel: Panel) -> None:
        ranks = pd.DataFrame(X[:, order]).rank(pct=True).to_numpy()
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, ranks.shape)
        style = {"s": 9, "lw": 0, "cmap": "viridis_r", "vmin": 0, "vmax": 1}
        style["rasterized"] = ranks.size > MOST_VECTOR_POINTS
        heights = np.arange(len(order)) + jitter
        dots = panel.axes.scatter(
            values[:, order], heights, c=np.nan_to_num(ranks, nan=0.5), **style
        )
        bar = panel.figure.colorbar(dots, cax=panel.figure.add_axes((1.03, 0, 0.035, 1)))
        bar.set_ticks([0, 1], labels=[Message("explain.low"), Message("explain.high")])
        panel.axes.axvline(0, color=colours.INK, lw=0.6)
        panel.set_y_names([names[at] for at in order])

    return _plot(model, subject, unit, len(order), draw, Message("explain.dots"))
