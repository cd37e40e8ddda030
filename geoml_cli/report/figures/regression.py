"""How measured values were predicted."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from geoml_cli.evaluation.metrics import relative_errors
from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.figures.features import bin_edges
from geoml_cli.report.panel import SMALL, SQUARE, WIDE, Gallery, Panel, Plot
from geoml_cli.report.results import RunResults


def galleries(results: RunResults) -> list[Gallery]:
    if results.classes:
        return []
    target, names, repeat = results.data["target"], results.row_names, results.first_repeat
    measured = results.label(target, Message("figures.measured_target", target=target))
    predicted = results.label(target, Message("figures.predicted_target", target=target))
    error = results.label(target, Message("figures.error"))
    row = results.row_label if names else Message("figures.row")
    strip = SMALL if 0 < len(names) <= 24 else (WIDE[0], 1.5)
    frames = {name: with_errors(frame) for name, frame in results.test_predictions.items()}

    def per_model(stem: str, draw: Callable[[Any, Panel], None], *layout: Any) -> list[Plot]:
        title = partial(Message, "figures.on_test_rows")
        return [
            Plot(f"{stem} {name}", title(subject=name), partial(draw, frame), *layout)
            for name, frame in frames.items()
        ]

    parity = per_model("predicted", _draw_parity, measured, predicted, SQUARE)
    rows = per_model("rows", partial(_draw_rows, names), row, results.label(target), strip)
    errors = per_model("errors", partial(_draw_errors, names, "error"), row, error, strip)
    if results.test_rows["actual"].all():
        draw = partial(_draw_errors, names, "percent_error")
        errors += per_model("relative errors", draw, row, Message("figures.relative_error"), strip)
    spread = per_model("error histogram", _draw_spread, error, Message("figures.rows"))
    caption = partial(Message, repeat=repeat)
    return [
        Gallery(Message("figures.parity"), caption("figures.parity_caption"), parity),
        Gallery(Message("figures.one_by_one"), caption("figures.values_caption"), rows),
        Gallery(Message("figures.errors"), caption("figures.errors_caption"), errors),
        Gallery(Message("figures.spread"), caption("figures.spread_caption"), spread),
    ]


def with_errors(frame: Any) -> Any:
    """Predictions with their signed `error`, and its size over the actual value in per cent."""
    actual, predicted = frame["actual"].to_numpy(), frame["predicted"].to_numpy()
    percent = 100 * relative_errors(actual, predicted)
    return frame.assign(error=predicted - actual, percent_error=percent)


def _draw_parity(frame: Any, panel: Panel) -> None:
    both = frame[["actual", "predicted"]].to_numpy()
    panel.diagonal(both.min(), both.max())
    panel.dots(frame["actual"], frame["predicted"], alpha=0.8)


def _positions(names: list[str], frame: Any, panel: Panel) -> np.ndarray:
    """A few rows stand side by side under their names; many stand at their row numbers."""
    if names:
        panel.set_x_names(names)
    return np.arange(len(frame)) if names else frame["row"]


def _draw_rows(names: list[str], frame: Any, panel: Panel) -> None:
    x, actual, predicted = _positions(names, frame, panel), frame["actual"], frame["predicted"]
    if names:
        panel.axes.vlines(x, actual, predicted, color=colours.PALE, linewidth=0.8, zorder=1)
    panel.dots(x, actual, Message("figures.measured"), color=colours.INK)
    panel.dots(x, predicted, Message("figures.predicted"), color=colours.distinct(1), marker="D")


def _draw_errors(names: list[str], column: str, frame: Any, panel: Panel) -> None:
    x = _positions(names, frame, panel)
    panel.axes.axhline(0, color=colours.GREY, linewidth=0.6)
    if names:
        panel.axes.vlines(x, 0, frame[column], color=colours.BLUE)
    panel.dots(x, frame[column])


def _draw_spread(frame: Any, panel: Panel) -> None:
    # Slow to import, and classification has no need of it.
    from scipy.stats import gaussian_kde

    errors, fill = frame["error"].to_numpy(), colours.tint(colours.BLUE, 0.4)
    counts, edges, _ = panel.axes.hist(errors, bin_edges(errors), histtype="stepfilled", color=fill)
    panel.axes.axvline(0, color=colours.GREY, linewidth=0.6)
    panel.integer_ticks("y")
    if np.count_nonzero(counts) > 1:
        density = gaussian_kde(errors)
        margin = 3 * np.sqrt(density.covariance.item())
        x = np.linspace(errors.min() - margin, errors.max() + margin, 150)
        panel.line(x, density(x) * len(errors) * (edges[1] - edges[0]), color=colours.BLUE)
