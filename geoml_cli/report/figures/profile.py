"""A forecast along a chainage or depth."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.panel import MOST_VECTOR_POINTS, Panel, Plot

SIZE = (6.4, 2.8)
# The share of the height that the hazard's chance takes, and the gap below it.
CHANCE_HEIGHT, GAP = 0.34, 0.06


class About(NamedTuple):
    """The labels and classes of a profile."""

    title: str
    place_label: str
    target_label: str
    # Such as DK, or None where the places are plain numbers.
    prefix: str | None
    classes: tuple[str, ...]
    ordered: bool
    # Empty if no chance is drawn.
    hazard: str
    confidence: float


def plot(about: About, rows: pd.DataFrame) -> Plot:
    """Plot sorted `rows`, which have `start`, `end`, `outside`, `blank` and `predicted` or NaN.

    Grades are indices, with `set_<index>` and perhaps `chance`. Values have `lower` and `upper`.
    """
    draw = partial(_draw, about, _as_stretches(rows))
    label = "" if about.classes else about.target_label
    return Plot("profile", about.title, draw, about.place_label, label, SIZE)


def _as_stretches(rows: pd.DataFrame) -> pd.DataFrame:
    """Widen single places by half the usual spacing each way, so a gap in the survey stays one."""
    places = np.unique(rows.start)
    gaps = np.diff(places, prepend=-np.inf, append=np.inf)
    reach = np.minimum(gaps, np.median(gaps[1:-1]) if len(places) > 1 else 1) / 2
    at, single = np.searchsorted(places, rows.start), rows.start == rows.end
    return rows.assign(
        start=rows.start - np.where(single, reach[at], 0),
        end=rows.end + np.where(single, reach[at + 1], 0),
    )


def _blocks(axes: Any, rows: pd.DataFrame, low: Any, high: Any, **style: Any) -> None:
    """Draw a rectangle over each row's stretch."""
    breaks = np.full(len(rows), np.nan)
    x = np.column_stack([rows.start, rows.end, breaks]).ravel()
    low, high = (np.repeat(np.broadcast_to(ends, len(rows)), 3) for ends in (low, high))
    crowded = len(rows) > MOST_VECTOR_POINTS
    axes.fill_between(x, low, high, lw=0.2, ec="face", rasterized=crowded, **style)


def _draw(about: About, rows: pd.DataFrame, panel: Panel) -> None:
    answered, axes = rows.dropna(subset="predicted"), panel.axes
    if about.classes:
        _draw_grades(about, answered, panel)
    else:
        band = colours.tint(colours.BLUE, 0.25)
        _blocks(axes, answered, answered.lower, answered.upper, fc=band)
        line = axes.hlines(answered.predicted, answered.start, answered.end, colours.BLUE, lw=1.6)
        panel.add_to_legend(line, Message("profile.predicted"))
        interval = Message("profile.interval", confidence=about.confidence)
        panel.add_to_legend(Patch(fc=band), interval)
    for marked, marker, height, label in (
        (answered[answered.outside], "^", 0.02, Message("profile.outside")),
        (answered[answered.blank], "s", 0.06, Message("profile.blank")),
        (rows[rows.predicted.isna()], "X", 0.02, Message("profile.no_prediction")),
    ):
        if len(marked):
            middles = (marked.start + marked.end) / 2
            style: Any = {"marker": marker, "color": colours.INK, "markersize": 5}
            heights = np.full(len(marked), height)
            panel.dots(middles, heights, transform=axes.get_xaxis_transform(), **style)
            panel.dots([], [], label, **style)
    axes.set_xlim(rows.start.min(), rows.end.max())
    if about.prefix is not None:
        prefix = panel.fit_name(about.prefix)
        axes.xaxis.set_major_formatter(lambda at, _: prefix + chainage(at))
    if about.hazard:
        _draw_chance(about, answered, panel)


def chainage(metres: float) -> str:
    """Write a distance as kilometres and metres, such as 12+050.5."""
    kilometres, rest = divmod(round(metres, 3), 1000)
    return f"{kilometres:.0f}+{rest:07.3f}".rstrip("0").rstrip(".")


def _draw_grades(about: About, rows: pd.DataFrame, panel: Panel) -> None:
    count = len(about.classes)
    for grade, colour in enumerate(colours.of_classes(count, about.ordered)):
        in_set, predicted = rows[rows[f"set_{grade}"]], rows[rows.predicted == grade]
        _blocks(panel.axes, in_set, grade - 0.45, grade + 0.45, fc=colours.tint(colour, 0.3))
        _blocks(panel.axes, predicted, grade - 0.25, grade + 0.25, fc=colour)
    panel.set_y_names(about.classes)
    share = 1 - CHANCE_HEIGHT - GAP if about.hazard else 1
    panel.axes.set_ylim(-0.8, -0.8 + (count + 0.3) / share)
    panel.axes.spines["left"].set_bounds(-0.8, count - 0.5)
    panel.add_to_legend(Patch(fc=colours.GREY), Message("profile.predicted"))
    panel.add_to_legend(Patch(fc=colours.PALE), Message("profile.set", confidence=about.confidence))


def _draw_chance(about: About, rows: pd.DataFrame, panel: Panel) -> None:
    axes = panel.figure.add_axes((0, 1 - CHANCE_HEIGHT, 1, CHANCE_HEIGHT))
    # Grey where nothing is predicted, which must not pass for a chance of zero.
    axes.set_facecolor(colours.PALE)
    _blocks(axes, rows, 0, 1, fc="white")
    _blocks(axes, rows, 0, rows.chance, fc=colours.ramp(len(about.classes))[-1])
    axes.set(xlim=panel.axes.get_xlim(), ylim=(0, 1), xticks=[], yticks=[0, 0.5, 1])
    axes.set_ylabel(f"P({panel.fit_name(about.hazard, 14)})")
    axes.grid(axis="y", color=colours.PALE, lw=0.4)
