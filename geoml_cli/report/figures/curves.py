"""Error against the size of a model: rounds, trees, neighbours or features."""

from functools import partial
from typing import Any

from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.panel import Gallery, Panel, Plot
from geoml_cli.report.results import RunResults


def galleries(results: RunResults) -> list[Gallery]:
    trees, error = Message("figures.trees"), results.error_label("mse", "figures.oob_metric")
    out_of_bag = [
        Plot(f"oob {name}", name, partial(draw_error, frame, "trees"), trees, error)
        for name, frame in results.model_frames("oob_curve", ["trees", "error"]).items()
    ]
    inner = [_inner_curves(results, name) for name in results.model_frames("curves", ["error"])]
    return [
        _learning(results),
        Gallery(Message("figures.curves"), Message("figures.curves_caption"), inner, "curves"),
        Gallery(Message("figures.oob"), Message("figures.oob_caption"), out_of_bag, "oob"),
    ]


def _learning(results: RunResults) -> Gallery:
    numbers, plots = ["step", "rows", "train", "held_out"], []
    for name, frame in results.model_frames("learning_curve", numbers, ["metric"]).items():
        draw, label = partial(_draw_learning, frame), results.metric_label(frame["metric"].iloc[0])
        x, note = Message("figures.rows_fitted"), Message("figures.fold_bands")
        plots.append(Plot(f"learning curve {name}", name, draw, x, label, note=note))
    caption = Message("figures.learning_caption")
    return Gallery(Message("figures.learning"), caption, plots, "learning curve")


def _draw_learning(frame: Any, panel: Panel) -> None:
    # A step at which any fold has no score is left out: the others alone would not compare.
    scored = frame[~frame["step"].isin(frame["step"][frame["held_out"].isna()])]
    steps = scored.drop(columns="metric").groupby("step")
    mean = steps.mean()
    labels = {"held_out": Message("figures.held_out_rows"), "train": Message("figures.fitted_rows")}
    for at, (column, label) in enumerate(labels.items()):
        colour = colours.distinct(at)
        band = steps[column].min(), steps[column].max()
        panel.axes.fill_between(mean["rows"], *band, color=colour, alpha=0.18, linewidth=0)
        style: Any = {"marker": colours.marker(at), "markersize": 3.5, "ls": colours.dashes(at)}
        panel.line(mean["rows"], mean[column], label, color=colour, **style)
    panel.integer_ticks("x")


def draw_error(frame: Any, size: str, panel: Panel, **style: Any) -> None:
    marker = "o" if len(frame) <= 25 else ""
    usual: Any = {"color": colours.BLUE, "marker": marker, "markersize": 3}
    panel.line(frame[size], frame["error"], **(usual | style))
    panel.integer_ticks("x")


def _inner_curves(results: RunResults, model: str) -> Plot:
    file = f"models/{model}/curves.csv"
    with results.run.reading(file):
        params = results.run.frame(file).drop(columns=["error", "status"], errors="ignore")
        # Where the model's type is not installed, the size is the parameter with the most values.
        size = results.declaration(model).prefix or str(params.nunique().idxmax())
    varied = [param for param in results.config.models[model].curves if param != size]
    frame = results.frame(file, [size, "error"], varied)
    draw = partial(_draw_curves, frame, size, varied)
    label = results.error_label("rmse", "figures.inner_metric")
    return Plot(f"curves {model}", model, draw, size, label, (4.2, 2.4))


def _draw_curves(frame: Any, size: str, varied: list[str], panel: Panel) -> None:
    curves = frame.groupby(varied, sort=False) if varied else [((), frame)]
    for at, (values, curve) in enumerate(curves):
        label = ", ".join(f"{p} {value}" for p, value in zip(varied, values, strict=True) if value)
        style = {"color": colours.distinct(at), "linestyle": colours.dashes(at), "linewidth": 1.1}
        draw_error(curve, size, panel, label=label, **style)
