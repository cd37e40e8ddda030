"""Error against the size of a model: rounds, trees, neighbours or features."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from geoml_cli.config.resolve import declaration_of
from geoml_cli.report import colours
from geoml_cli.report.panel import Gallery, Panel, Plot
from geoml_cli.report.source import Source


def error_label(source: Source, metric: str, words: str) -> str:
    """Files of errors hold the error rate for classes, and `metric` for values."""
    return source.metric_label("error rate" if source.classes else metric, words)


def galleries(source: Source) -> list[Gallery]:
    out_of_bag = error_label(source, "mse", "out-of-bag {}")
    return [
        Gallery(
            "Error curves",
            "Mean error over inner folds of the final model's training rows, never test rows.",
            list(_inner_curves(source)),
        ),
        Gallery(
            "Out-of-bag error",
            "The forest's error on training rows, each predicted by the trees that did not see it.",
            [
                Plot(f"oob {name}", name, partial(draw_error, sheet, "trees"), "trees", out_of_bag)
                for name, sheet in source.sheets("oob_curve", ["trees", "error"]).items()
            ],
        ),
    ]


def draw_error(sheet: Any, size: str, panel: Panel, **style: Any) -> None:
    marker = "o" if len(sheet) <= 25 else ""
    usual: Any = {"color": colours.BLUE, "marker": marker, "markersize": 3}
    panel.line(sheet[size], sheet["error"], **(usual | style))
    panel.whole_numbers("x")


def _inner_curves(source: Source) -> Iterator[Plot]:
    for name, model in source.config.models.items():
        size = str(declaration_of(source.config, name).prefix)
        varied = [param for param in model.curves if param != size]
        if (sheet := source.sheet(name, "curves", [size, "error"], varied)) is not None:
            draw, label = partial(_draw_curves, sheet, size, varied), "inner {}"
            label = error_label(source, "rmse", label)
            yield Plot(f"curves {name}", name, draw, size, label, (4.2, 2.4))


def _draw_curves(sheet: Any, size: str, varied: list[str], panel: Panel) -> None:
    curves = sheet.groupby(varied, sort=False) if varied else [((), sheet)]
    for at, (values, curve) in enumerate(curves):
        key = ", ".join(f"{p} {value}" for p, value in zip(varied, values, strict=True) if value)
        style = {"color": colours.distinct(at), "linestyle": colours.dashes(at), "linewidth": 1.1}
        draw_error(curve, size, panel, key=key, **style)
