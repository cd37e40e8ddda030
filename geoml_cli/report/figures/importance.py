"""Which features matter: importances, and the steps of feature selection."""

from functools import partial
from typing import Any

from matplotlib.patches import Patch

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.figures.curves import draw_error
from geoml_cli.report.panel import Gallery, Panel, Plot, list_size
from geoml_cli.report.results import RunResults
from geoml_cli.text import listing

MOST_FEATURES = 25


def galleries(results: RunResults) -> list[Gallery]:
    impurity = results.model_frames("importances", ["importance"], ["feature"])
    shuffled = results.model_frames("permutation_importance", ["importance", "std"], ["feature"])
    share, rise = Message("figures.impurity"), results.error_label("rmse", "figures.rise_in_metric")
    selection = _selection(results)
    splits = [ranking(f"importance {name}", name, rows, share) for name, rows in impurity.items()]
    shuffles = [ranking(f"permutation {n}", n, rows, rise) for n, rows in shuffled.items()]
    return [
        Gallery(
            Message("figures.selection"),
            Message("figures.selection_caption"),
            selection,
            "selection",
        ),
        Gallery(
            Message("figures.importance"),
            Message("figures.importance_caption"),
            splits,
            "importance",
        ),
        Gallery(
            Message("figures.permutation"),
            Message("figures.permutation_caption"),
            shuffles,
            "permutation",
        ),
    ]


def _distinct(frames: dict[str, Any]) -> list[tuple[list[str], Any]]:
    """Each different frame, with the models that have it."""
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
        plots.append(ranking(f"selection {names[0]}", listing(names, 4), first, share))
    label = results.error_label("mse", "figures.inner_metric")
    for names, frame in _distinct(results.model_frames("selection_curve", ["features", "error"])):
        draw, name = partial(draw_error, frame, "features"), f"selection curve {names[0]}"
        plots.append(Plot(name, listing(names, 4), draw, Message("figures.features_kept"), label))
    return plots


def ranking(name: str, title: str, frame: Any, label: str, most: int = MOST_FEATURES) -> Plot:
    """Bars for the first rows of a frame that has `feature` and `importance`."""
    top = frame.head(most)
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
