"""The report's tables, which are also written as Markdown and LaTeX."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.config.per_model import preprocess_of
from geoml_cli.messages import Message
from geoml_cli.report import equations
from geoml_cli.report.figures.features import coefficient, correlations
from geoml_cli.report.figures.regression import with_errors
from geoml_cli.report.labels import closed_up
from geoml_cli.report.latex import latex
from geoml_cli.report.methods import searched_params
from geoml_cli.report.results import RunResults, printed
from geoml_cli.runs.files import write_text
from geoml_cli.runs.text import (
    SYNTHETIC,
    TextTable,
    all_metrics,
    bracketed,
    constants,
    markdown,
    markdown_text,
    number,
    number_like,
    per_class,
    per_site,
    results_table,
    rounded_constants,
    rounded_metrics,
    rounded_results,
    site_scope,
    site_scores,
)
from geoml_cli.tuning.space import SearchRange

# If whole sites were held out, these tables get a note that their scores are those at a new site.
TEST_SCORES = ("results", "pairs", "metrics_test", "per_class_test", "site_scores")
# At their defaults, these parameters tell a reader nothing.
RARELY_SET = ("tol", "max_iter", "falling")
# Marks a parameter that applies to the scaled target, by `preprocess.target`.
SCALED_MARKS = {"zscore": "*", "log": "†", "sqrt": "‡"}


def _features(results: RunResults) -> TextTable:
    """Tabulate the spread of each feature and of the target, over all rows as they were read."""
    rows, digits = [], results.digits
    for name, column in results.table.frame.items():
        known = column.dropna()
        if column.dtype == "category":
            spread = ["", "", "", Message("report.categories", count=known.nunique()), ""]
        else:
            quantiles = [_quantile(value, digits) for value in known.quantile([0, 0.5, 1]).tolist()]
            spread = [*_mean_and_sd(known, digits), *quantiles]
        rows.append([results.label(name), str(len(known)), *spread, str(len(column) - len(known))])
    header = ["report.column", "report.count", "report.mean", "report.sd", "report.least"]
    header += ["report.median", "report.greatest", "report.missing"]
    return TextTable(list(map(Message, header)), rows)


def _quantile(value: float, digits: int | None) -> str:
    """Format a value of the table, by default to four digits or else as a whole number."""
    if np.isnan(value):
        return ""
    return number(value, digits) if digits or abs(value) >= 1000 else f"{value:.4g}"


def _features_by_class(results: RunResults) -> TextTable:
    """Tabulate the mean ± SD of each numeric feature within each class."""
    table = results.table
    if not table.classes:
        return TextTable([], [])
    parts = [table.frame[table.y == grade] for grade in range(len(table.classes))]
    rows = [[Message("figures.rows"), *(str(len(part)) for part in parts)]]
    for name in table.features:
        if name not in table.categories:
            pairs = [_mean_and_sd(part[name].dropna(), results.digits) for part in parts]
            cells = [" ± ".join(filter(None, pair)) for pair in pairs]
            rows.append([results.label(name), *cells])
    return TextTable([results.labels.column(table.target), *results.class_labels], rows)


def _mean_and_sd(values: pd.Series, digits: int | None) -> list[str]:
    """Format the mean and SD alike, by default to four digits. Too few values leave a blank."""
    pair = float(values.mean()), float(values.std())
    larger = float(np.fmax(*np.abs(pair)))
    return ["" if np.isnan(value) else number_like(value, larger, digits or 4) for value in pair]


def _correlations(results: RunResults) -> TextTable:
    matrix = correlations(results)
    rows = [[name, *map(coefficient, row)] for name, row in matrix.iterrows() if len(matrix) > 1]
    return TextTable([Message("figures.pearson"), *matrix], rows)


def all_tables(results: RunResults) -> dict[str, TextTable]:
    """Return every table that has rows, by file name."""
    metrics, label, digits = results.labelled_metrics, results.metric_label, results.digits
    text_tables = {
        "results": results_table(metrics, label, results.shown_metrics, digits),
        "pairs": _pairs(results),
        "models": _models(results),
        "tuning": _tuning(results),
        "constants": constants(metrics, digits),
        "metrics_test": all_metrics(metrics, "test", label, digits),
        "metrics_train": all_metrics(metrics, "train", label, digits),
        "per_class_test": per_class(metrics, "test", label, digits),
        "per_class_train": per_class(metrics, "train", label, digits),
        "site_scores": site_scores(metrics, label, digits),
        "per_site": per_site(metrics, digits),
        "gains_from_testing": _gains(results),
        "test_rows": _test_rows(results),
        "features": _features(results),
        "features_by_class": _features_by_class(results),
        "correlation": _correlations(results),
    }
    return {name: grid for name, grid in text_tables.items() if grid.rows}


def rounded_for_page(results: RunResults) -> dict[str, TextTable]:
    """Return tables of scores with the digits that the data support, unless `digits` is set."""
    if results.digits:
        return {}
    metrics, label = results.labelled_metrics, results.metric_label
    return {
        "results": rounded_results(metrics, label, results.shown_metrics),
        "metrics_test": rounded_metrics(metrics, label),
        "per_class_test": per_class(metrics, "test", label, digits=2),
        "constants": rounded_constants(metrics),
    }


def write_tables(folder: Path, results: RunResults, text_tables: dict[str, TextTable]) -> None:
    """Write each table as Markdown and LaTeX, and any equations as LaTeX."""
    notes: list[str] = [SYNTHETIC] if results.metrics["synthetic"] else []
    scope, legends = site_scope(results.run, results.labels.column), parameter_notes(results)
    legends["results"] = [Message("results.caption")]
    for name, grid in text_tables.items():
        own = [scope, *notes] if scope and name in TEST_SCORES else notes
        write_for_papers(folder / name, grid, [*legends.get(name, []), *own], name == "results")
    if typeset := equations.as_latex(results, notes):
        write_text(folder / "equations.tex", typeset)


def write_for_papers(stem: Path, grid: TextTable, notes: list[str], may_turn: bool = False) -> None:
    """Write one table and its notes as Markdown and LaTeX."""
    notes = list(map(closed_up, notes))
    footer = "".join(f"\n{markdown_text(note)}\n" for note in notes)
    write_text(stem.with_suffix(".md"), markdown(grid) + footer)
    write_text(stem.with_suffix(".tex"), latex(grid, notes, may_turn))


def parameter_notes(results: RunResults) -> dict[str, list[str]]:
    """Explain the mark on parameters that apply to the scaled target, for each table with one."""
    scales: dict[str, dict[str, None]] = {"models": {}, "tuning": {}}
    for name in results.models:
        scaled, scale = results.scaled_params(name), preprocess_of(results.config, name).target
        if scaled:
            scales["models"][scale] = None
        if set(scaled) & set(searched_params(results, name)):
            scales["tuning"][scale] = None
    target = results.labels.column(results.data["target"])
    return {
        table: [Message(f"report.scaled_{s}", mark=SCALED_MARKS[s], target=target) for s in found]
        for table, found in scales.items()
    }


def _mark(results: RunResults, model: str, param: str) -> str:
    if param not in results.scaled_params(model):
        return ""
    return SCALED_MARKS[preprocess_of(results.config, model).target]


def _gains(results: RunResults) -> TextTable:
    """Tabulate the coverage and width of the interval by the number of local cases."""
    rows = []
    for gain in results.gains:
        width, relative = number(gain["width"], 3), gain["width"] / results.gains[0]["width"]
        rows.append([str(gain["local_cases"]), f"{gain['coverage']:.0%}", width, f"{relative:.0%}"])
    label = results.label(results.data["target"], Message("report.typical_width"))
    header = [Message("report.local_cases"), Message("report.gain_coverage"), label]
    return TextTable([*header, Message("report.relative_width")], rows)


def _pairs(results: RunResults) -> TextTable:
    metrics = results.labelled_metrics
    comparison = metrics["comparison"]
    score = metrics["models"][comparison["best"]]["test"].get(comparison["metric"])
    like_score = partial(number_like, value=score, digits=results.digits)
    rows = [
        [
            pair["better"],
            pair["worse"],
            like_score(pair["difference"]),
            bracketed(pair["interval"], like_score),
            "< 0.001" if pair["p_value"] < 0.001 else f"{pair['p_value']:.3f}",
            Message("report.yes") if pair["within_noise"] else Message("report.no"),
        ]
        for pair in comparison["pairs"]
        if pair["better"] == comparison["best"]
    ]
    difference = results.metric_label(comparison["metric"], "report.difference")
    header = [Message("report.best"), Message("report.against"), difference]
    header += map(Message, ["report.interval", "report.p_value", "report.within_noise"])
    return TextTable(header, rows)


def _models(results: RunResults) -> TextTable:
    rows = []
    for name, model in results.models.items():
        kind, values = model["type"], results.final_params(name)
        if base := results.config.models[name].base:
            kind = Message("report.type_over_base", type=kind, base=results.labels.model(base))
        if values.get("constants"):
            # The parameter holds a formula's starting values.
            fitted = model["constants"].items()
            values = values | {"constants": {key: float(f"{value:.6g}") for key, value in fitted}}
        defaults = results.declaration(name).defaults(results.metrics["task"])
        shown = [k for k in values if k not in RARELY_SET or values[k] != defaults.get(k)]
        # A seed that the user did not set follows from the run's, which the methods give.
        if results.config.models[name].params.get("random_state") is None:
            shown = [key for key in shown if key != "random_state"]
        params = [results.setting(key, values[key], _mark(results, name, key)) for key in shown]
        rows.append([results.labels.model(name), kind, ", ".join(params)])
    return TextTable(list(map(Message, ["report.model", "report.type", "report.parameters"])), rows)


def _tuning(results: RunResults) -> TextTable:
    """Tabulate each tuned parameter with its range, and its optimum in the final model."""
    rows = []
    for name, model in results.models.items():
        tune: Any = results.config.models[name].tune
        chosen = model["tuning"]["chosen"] if model["tuning"] else {}
        for param in searched_params(results, name):
            marked = param + _mark(results, name, param)
            optimum = printed(chosen[param]) if param in chosen else number(None)
            rows.append([results.labels.model(name), marked, _range(tune.space[param]), optimum])
    header = ["report.model", "report.parameter", "report.range", "report.optimum"]
    return TextTable(list(map(Message, header)), rows)


def _range(values: SearchRange | list[Any]) -> str:
    if not isinstance(values, SearchRange):
        return ", ".join(map(printed, values))
    code = "report.log_span" if values.log else "report.span"
    return Message(code, low=f"{values.low:.12g}", high=f"{values.high:.12g}")


def _test_rows(results: RunResults) -> TextTable:
    if not results.row_names:
        return TextTable([], [])
    actual = results.test_rows["actual"]
    predictions = zip(results.model_labels, results.test_predictions.values(), strict=True)
    columns = [(results.row_label, results.row_names)]
    if classes := results.class_labels:
        columns.append((Message("figures.actual"), [classes[at] for at in actual]))
        for name, frame in predictions:
            columns.append((name, [classes[at] for at in frame["predicted"]]))
    else:
        measured = results.label(results.data["target"], Message("figures.measured"))
        columns.append((measured, _numbers(results, actual)))
        # Errors get the decimals of the values that they are differences of.
        usual = float(actual.abs().median())
        for name, frame in predictions:
            errors = with_errors(frame)
            sizes = [number_like(e, usual, results.digits) for e in errors["error"].abs().tolist()]
            percents = [
                number(None) if np.isnan(p) else f"{p:.2f}" for p in errors["percent_error"]
            ]
            columns += [
                (name, _numbers(results, frame["predicted"])),
                (Message("report.absolute_error"), sizes),
                (Message("report.relative_error"), percents),
            ]
    header, cells = zip(*columns, strict=True)
    return TextTable(header, list(zip(*cells, strict=True)))


def _numbers(results: RunResults, values: pd.Series) -> list[str]:
    return [results.number(None if np.isnan(value) else value) for value in values.tolist()]
