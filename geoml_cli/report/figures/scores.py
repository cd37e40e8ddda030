"""The models side by side."""

from functools import partial
from typing import Any

import numpy as np

from geoml_cli.evaluation.metrics import HEADLINE, METRICS
from geoml_cli.report import colours
from geoml_cli.report.panel import Gallery, Panel, Plot, list_size
from geoml_cli.report.source import Source
from geoml_cli.runs.tables import headlines


def galleries(source: Source) -> list[Gallery]:
    tests = [model["test"] for model in source.models.values()]
    defined = [
        name
        for name in headlines(source.metrics)
        if any(test.get(name) is not None for test in tests)
    ]
    return [
        Gallery(
            "Model comparison",
            "Test scores with 95% intervals. The models share their test rows, so whether two "
            "differ is judged by the paired tests, not by whether their intervals overlap.",
            [_comparison(source, metric) for metric in defined if len(tests) > 1],
        ),
        Gallery(
            "Score in each fold",
            "A dot for each test fold. Single folds are small, so they scatter widely.",
            [_folds(source)] if source.metrics["split"]["method"] == "kfold" else [],
        ),
    ]


def _comparison(source: Source, metric: str) -> Plot:
    better = "higher" if metric in METRICS and METRICS[metric].sign > 0 else "lower"
    return Plot(
        f"comparison {metric}",
        f"Test {metric}",
        partial(_draw_comparison, source.models, metric),
        source.metric_label(metric) + f"; {better} is better",
        size=list_size(len(source.models)),
        note="Lines are 95% intervals.",
    )


def _draw_comparison(models: dict[str, Any], metric: str, panel: Panel) -> None:
    values = np.array([model["test"][metric] for model in models.values()], dtype=float)
    ends = np.array([model["intervals"].get(metric) or [np.nan] * 2 for model in models.values()])
    panel.axes.hlines(range(len(models)), *ends.T, color=colours.BLUE)
    panel.dots(values, range(len(models)), markersize=5.5)
    panel.names_down(list(models))


def _folds(source: Source) -> Plot:
    metric = HEADLINE[source.metrics["task"]]
    sheets = source.sheets("folds", [metric])

    def draw(panel: Panel) -> None:
        for at, sheet in enumerate(sheets.values()):
            scores = sheet[metric].dropna()
            panel.dots(scores, at + np.linspace(-0.25, 0.25, len(scores)), alpha=0.6)
        panel.names_down(list(sheets))

    size = list_size(len(sheets) * 2)
    return Plot("folds", f"Test {metric} by fold", draw, source.metric_label(metric), size=size)
