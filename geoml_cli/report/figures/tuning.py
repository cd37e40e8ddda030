"""Tuning: convergence, and scores against parameters, model size and training rows."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.evaluation.metrics import METRICS
from geoml_cli.messages import Message
from geoml_cli.report import colours
from geoml_cli.report.labels import metric_name
from geoml_cli.report.panel import Gallery, Panel, Plot
from geoml_cli.report.results import RunResults
from geoml_cli.tuning.space import SearchRange
from geoml_cli.tuning.tuners import Tune


def curve_galleries(results: RunResults) -> list[Gallery]:
    trees, error = Message("figures.trees"), results.error_label("mse", "figures.oob_metric")
    title = results.labels.model
    out_of_bag = [
        Plot(f"oob {name}", title(name), partial(draw_error, frame, "trees"), trees, error)
        for name, frame in results.model_frames("oob_curve", ["trees", "error"]).items()
    ]
    inner = [_inner_curves(results, name) for name in results.models_with("curves")]
    return [
        _learning(results),
        Gallery.named("curves", inner, "figures.curves", "figures.curves_caption"),
        Gallery.named("oob", out_of_bag, "figures.oob", "figures.oob_caption"),
    ]


def _learning(results: RunResults) -> Gallery:
    numbers, plots = ["step", "rows", "train", "held_out"], []
    for name, frame in results.model_frames("learning_curve", numbers, ["metric"]).items():
        draw, label = partial(_draw_learning, frame), results.metric_label(frame["metric"].iloc[0])
        x, note = Message("figures.rows_fitted"), Message("figures.fold_bands")
        title = results.labels.model(name)
        plots.append(Plot(f"learning curve {name}", title, draw, x, label, note=note))
    return Gallery.named("learning curve", plots, "figures.learning", "figures.learning_caption")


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
    """Draw the column `error` against the column `size`, which holds counts."""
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
    return Plot(f"curves {model}", results.labels.model(model), draw, size, label, (4.2, 2.4))


def _draw_curves(frame: Any, size: str, varied: list[str], panel: Panel) -> None:
    curves = frame.groupby(varied, sort=False) if varied else [((), frame)]
    for at, (values, curve) in enumerate(curves):
        label = ", ".join(f"{p} {value}" for p, value in zip(varied, values, strict=True) if value)
        style = {"color": colours.distinct(at), "linestyle": colours.dashes(at), "linewidth": 1.1}
        draw_error(curve, size, panel, label=label, **style)


class TuningHistory:
    """The scored candidates of the final model's tuning. A tuner may have no space or tie-break."""

    def __init__(self, results: RunResults, model: str, tune: Tune) -> None:
        if (summary := results.models[model]["tuning"]) is None:
            raise results.run.damaged("metrics.json", Message("runs.lacks", key="tuning"))
        self.model, self.tune, self.summary = model, tune, summary
        self.title = results.labels.model(model)
        self.space = getattr(tune, "space", {})
        self.tie_break = getattr(tune, "tie_break", None)
        self.sign = METRICS[self.summary["metric"]].sign
        self.label = results.metric_label(self.summary["metric"], "figures.inner_metric")
        if name := self.summary["class"]:
            grade = results.outcome(name)
            self.label = Message("figures.metric_of_class", metric=self.label, name=grade)
        numbers, text = ["repeat", "score", "chosen"], list(self.space)
        if self.tie_break:
            numbers.append("tie_break")
        if tune.method == "kcv":
            self.fold_columns = [f"fold_{fold + 1}" for fold in range(self.summary["folds"])]
            numbers += ["attempt", *self.fold_columns]
        if tune.method == "bas":
            numbers, text = [*numbers, "iteration"], [*text, "probe"]
        trials = results.frame(f"models/{model}/tuning.csv", numbers, text)
        # The final model is repeat 0 after k-fold, and repeat 1 after a single split.
        final = trials[trials["repeat"] == trials["repeat"].min()]
        # A candidate that got no score still used up an evaluation.
        self.evaluations = len(final)
        final = final.assign(evaluation=range(1, len(final) + 1))
        self.trials = final[final["score"].notna()]
        self.chosen = self.trials[self.trials["chosen"] == 1]

    def best_so_far(self) -> pd.Series:
        """Return the best score by number of evaluations, at each improvement and at the end."""
        best = (self.sign * self.trials.set_index("evaluation")["score"]).cummax().drop_duplicates()
        best.loc[self.evaluations] = best.iloc[-1]
        return self.sign * best


def galleries(results: RunResults) -> list[Gallery]:
    bas, profiles, kcv = [], [], []
    searches: dict[str, list[TuningHistory]] = {}
    for name, model in results.config.models.items():
        if not model.tune:
            continue
        history = TuningHistory(results, name, model.tune)
        varied = [param for param in history.space if len(set(history.trials[param]) - {""}) > 1]
        profiles += [_profile(history, param) for param in varied]
        # The order of a grid, and of kcv's attempts, says nothing of their progress.
        if model.tune.method not in ("grid", "kcv"):
            searches.setdefault(history.label, []).append(history)
        if model.tune.method == "bas":
            draw = partial(_draw_beetle, history)
            x = Message("figures.iteration")
            bas.append(Plot(f"bas {name}", history.title, draw, x, history.label))
        if model.tune.method == "kcv":
            kcv += _kcv(history)
    gallery = partial(Gallery.named, scope=Message("figures.inner_scores"))
    convergence = [_convergence(label, histories) for label, histories in searches.items()]
    return [
        gallery("convergence", convergence, "figures.convergence", "figures.convergence_caption"),
        gallery("bas", bas, "figures.bas", "figures.bas_caption"),
        gallery("tuning", profiles, "figures.profiles", "figures.profiles_caption"),
        gallery("kcv", kcv, "figures.kcv", "figures.kcv_caption"),
    ]


def _convergence(label: str, histories: list[TuningHistory]) -> Plot:
    """Plot the progress of the searches that optimised one metric."""

    def draw(panel: Panel) -> None:
        for at, history in enumerate(histories):
            best, tuner = history.best_so_far(), history.tune.method
            style = {"c": colours.distinct(at), "ls": colours.dashes(at), "ds": "steps-post"}
            end = {"marker": colours.marker(at), "markersize": 4, "markevery": [-1]}
            panel.line(best.index, best, history.title, f" ({tuner})", **style, **end)
        panel.integer_ticks("x")

    title, x = Message("figures.best_score"), Message("figures.evaluations")
    return Plot("convergence", title, draw, x, label)


def mark_chosen(x: Any, y: Any, panel: Panel) -> None:
    label = Message("figures.chosen")
    panel.dots(x, y, label, marker="*", markersize=11, color=colours.ALERT, zorder=4)


def _draw_beetle(history: TuningHistory, panel: Panel) -> None:
    trials, sign = history.trials, history.sign
    moves = trials[trials["probe"].isin(["start", "move"])].set_index("iteration")["score"]
    best = sign * (sign * trials["score"]).groupby(trials["iteration"]).max().cummax()
    panel.line(moves.index, moves, Message("figures.beetle"), color=colours.PALE, lw=0.9)
    panel.line(best.index, best, Message("figures.best_so_far"), c=colours.BLUE, ds="steps-post")
    mark_chosen(history.chosen["iteration"], history.chosen["score"], panel)
    panel.integer_ticks("x")


def _profile(history: TuningHistory, param: str) -> Plot:
    draw = partial(_draw_profile, history, param)
    label = Message("figures.inner_score") if history.tie_break else history.label
    return Plot(f"tuning {history.model} {param}", history.title, draw, param, label)


def _positions(dimension: Any, values: Any, panel: Panel) -> tuple[Any, bool]:
    """Return each candidate's place on the horizontal axis, and whether that axis is numeric."""
    numbers = pd.to_numeric(values, errors="coerce")
    if numbers.isna().any():
        positions, choices = pd.factorize(values)
        panel.set_x_names(list(choices))
        return positions, False
    low, high = numbers.min(), numbers.max()
    if dimension.log if isinstance(dimension, SearchRange) else 0 < 100 * low <= high:
        panel.log_axis("x", low, high)
    elif numbers.dtype.kind == "i":
        panel.integer_ticks("x")
    return numbers, True


def _draw_profile(history: TuningHistory, param: str, panel: Panel) -> None:
    trials = history.trials[history.trials[param] != ""]
    x, numeric = _positions(history.space[param], trials[param], panel)
    series = {"score": (history.label if history.tie_break else "", history.sign)}
    if metric := history.tie_break:
        second = Message("figures.inner_metric", metric=metric_name(metric))
        series["tie_break"] = second, METRICS[metric].sign
    for at, (column, (label, sign)) in enumerate(series.items()):
        best = sign * (sign * trials[column]).groupby(x).max()
        colour, marker = colours.distinct(at), colours.marker(at)
        if numeric and history.tune.method == "grid":
            style = {"marker": marker if len(best) <= 30 else "", "ls": colours.dashes(at)}
            panel.line(best.index, best, label, color=colour, markersize=3, **style)
        else:
            panel.dots(best.index, best, label, color=colour, marker=marker, alpha=0.7)
    chosen = trials["chosen"] == 1
    mark_chosen(x[chosen], trials["score"][chosen], panel)


def _kcv(history: TuningHistory) -> list[Plot]:
    summary, model, trials = history.summary, history.model, history.trials

    def level(panel: Panel, value: float, label: str, dashes: str = "--") -> None:
        panel.add_to_legend(panel.axes.axhline(value, color=colours.INK, lw=0.9, ls=dashes), label)
        panel.integer_ticks("x")

    def folds(panel: Panel) -> None:
        scores, kept = history.chosen[history.fold_columns].to_numpy()[0], summary["kept_fold"]
        panel.axes.bar(np.arange(len(scores)) + 1, scores, color=colours.tint(colours.BLUE, 0.5))
        bar = panel.axes.bar(kept, scores[kept - 1], color=colours.BLUE)
        panel.add_to_legend(bar, Message("figures.fold_kept"))
        level(panel, summary["score"], Message("figures.mean"))

    def attempts(panel: Panel) -> None:
        panel.dots(trials["attempt"], trials["score"], markersize=4.5)
        mark_chosen(history.chosen["attempt"], history.chosen["score"], panel)
        level(panel, summary["mean_over_attempts"], Message("figures.mean_of_attempts"))
        level(panel, getattr(history.tune, "accept", np.nan), Message("figures.accepted_from"), ":")

    title = Message("figures.kcv_title", model=history.title, attempt=summary["attempt"])
    x = Message("figures.attempt")
    return [
        Plot(f"kcv folds {model}", title, folds, Message("figures.fold"), history.label),
        Plot(f"kcv attempts {model}", history.title, attempts, x, history.label),
    ]
