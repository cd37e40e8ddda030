"""Which features matter: importances, and the steps of feature selection."""

from functools import partial
from typing import Any

from matplotlib.patches import Patch

from geoml_cli.report import colours
from geoml_cli.report.figures.curves import draw_error, error_label
from geoml_cli.report.panel import Gallery, Panel, Plot, list_size
from geoml_cli.report.source import Source
from geoml_cli.text import listing

MOST_FEATURES = 25
IMPURITY = "share of the decrease in impurity"


def galleries(source: Source) -> list[Gallery]:
    impurity = source.sheets("importances", ["importance"], ["feature"])
    shuffled = source.sheets("permutation_importance", ["importance", "std"], ["feature"])
    rise = error_label(source, "rmse", "rise in test {}")
    return [
        Gallery(
            "Feature selection",
            "Inside the training rows, a forest ranks the features and the weakest is dropped, "
            "in turn. The ranking is the first one, with every feature in play.",
            _selection(source),
        ),
        Gallery(
            "Feature importance",
            "What the trees split on in the training rows. It favours features with many values, "
            "and shows no cause.",
            [_ranking(f"importance {name}", name, s, IMPURITY) for name, s in impurity.items()],
        ),
        Gallery(
            "Permutation importance",
            "How much worse the test rows are predicted with one feature shuffled, ± one standard "
            "deviation between shuffles. Correlated features cover for each other.",
            [_ranking(f"permutation {name}", name, s, rise) for name, s in shuffled.items()],
        ),
    ]


def _shared(sheets: dict[str, Any]) -> list[tuple[list[str], Any]]:
    """Each different sheet, with the models that have it."""
    alike: dict[str, list[str]] = {}
    for name, sheet in sheets.items():
        alike.setdefault(sheet.to_csv(), []).append(name)
    return [(names, sheets[names[0]]) for names in alike.values()]


def _selection(source: Source) -> list[Plot]:
    plots = []
    for names, steps in _shared(
        source.sheets("selection", ["features", "importance"], ["feature"])
    ):
        first = steps[steps["features"] == steps["features"].max()]
        first = first.assign(kept=first["feature"].isin(source.models[names[0]]["features"]))
        plots.append(_ranking(f"selection {names[0]}", listing(names, 4), first, IMPURITY))
    label = error_label(source, "mse", "inner {}")
    for names, sheet in _shared(source.sheets("selection_curve", ["features", "error"])):
        draw, name = partial(draw_error, sheet, "features"), f"selection curve {names[0]}"
        plots.append(Plot(name, listing(names, 4), draw, "features kept", label))
    return plots


def _ranking(name: str, title: str, sheet: Any, label: str) -> Plot:
    top = sheet.head(MOST_FEATURES)
    note = f"The first {len(top)} of {len(sheet)} features." if len(top) < len(sheet) else ""
    return Plot(name, title, partial(_draw_ranking, top), label, "", list_size(len(top)), note)


def _draw_ranking(sheet: Any, panel: Panel) -> None:
    fills = [colours.BLUE if kept else colours.PALE for kept in sheet.get("kept", [True])]
    panel.axes.barh(
        range(len(sheet)),
        sheet["importance"],
        color=fills,
        xerr=sheet.get("std"),
        error_kw={"linewidth": 0.8},
    )
    panel.names_down(list(sheet["feature"]))
    if "kept" in sheet:
        panel.key(Patch(color=colours.BLUE), "kept")
        panel.key(Patch(color=colours.PALE), "dropped")
