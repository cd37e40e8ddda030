"""The report's tables, which are also written as Markdown and LaTeX."""

from pathlib import Path

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.models.declaration import spell
from geoml_cli.report.figures.regression import with_errors
from geoml_cli.report.latex import latex
from geoml_cli.report.results import RunResults
from geoml_cli.runs import tables
from geoml_cli.runs.files import write_text
from geoml_cli.runs.tables import TextTable, number


def all_tables(results: RunResults) -> dict[str, TextTable]:
    """By file name. A table with no rows is left out."""
    metrics = results.metrics
    text_tables = {
        "results": tables.results(metrics),
        "pairs": _pairs(results),
        "models": _models(results),
        "metrics_test": tables.all_metrics(metrics),
        "metrics_train": tables.all_metrics(metrics, "train"),
        "per_class_test": tables.per_class(metrics),
        "per_class_train": tables.per_class(metrics, "train"),
        "per_site": tables.per_site(metrics),
        "test_rows": _test_rows(results),
        "features": _features(results),
    }
    return {name: grid for name, grid in text_tables.items() if grid.rows}


def write_tables(folder: Path, text_tables: dict[str, TextTable], synthetic: bool) -> None:
    notes = [tables.SYNTHETIC] if synthetic else []
    for name, grid in text_tables.items():
        footer = "".join(f"\n{note}\n" for note in notes)
        write_text(folder / f"{name}.md", tables.markdown(grid) + footer)
        write_text(folder / f"{name}.tex", latex(grid, notes))


def _pairs(results: RunResults) -> TextTable:
    comparison = results.metrics["comparison"]
    rows = [
        [
            pair["better"],
            pair["worse"],
            number(pair["difference"]),
            f"[{', '.join(map(number, pair['interval']))}]" if pair["interval"] else number(None),
            number(pair["p_value"]),
            Message("report.yes") if pair["within_noise"] else Message("report.no"),
        ]
        for pair in comparison["pairs"]
        if pair["better"] == comparison["best"]
    ]
    difference = Message("report.difference", metric=comparison["metric"])
    header = [Message("report.best"), Message("report.against"), difference]
    header += map(Message, ["report.interval", "report.p_value", "report.within_noise"])
    return TextTable(header, rows)


def _models(results: RunResults) -> TextTable:
    rows = []
    for name, model in results.models.items():
        kind, values, declared = model["type"], model["params"], results.declaration(name)
        if base := results.config.models[name].base:
            kind = Message("report.type_over_base", type=kind, base=base)
        # A parameter that the model's type does not declare is taken to have an effect.
        idle = [k for k in values if k in declared.params and not declared.has_effect(k, values)]
        params = [f"{k} {spell(v)}" for k, v in values.items() if v is not None and k not in idle]
        rows.append([name, kind, ", ".join(params)])
    return TextTable(list(map(Message, ["report.model", "report.type", "report.parameters"])), rows)


def _test_rows(results: RunResults) -> TextTable:
    if not results.row_names:
        return TextTable([], [])
    actual, predictions = results.test_rows["actual"], results.test_predictions
    columns = [(results.row_label, results.row_names)]
    if classes := results.classes:
        columns.append((Message("figures.actual"), [classes[at] for at in actual]))
        for name, frame in predictions.items():
            columns.append((name, [classes[at] for at in frame["predicted"]]))
    else:
        measured = results.label(results.data["target"], Message("figures.measured"))
        columns.append((measured, _numbers(actual)))
        for name, frame in predictions.items():
            errors = with_errors(frame)
            columns += [
                (name, _numbers(frame["predicted"])),
                (Message("report.absolute_error"), _numbers(errors["error"].abs())),
                (Message("report.relative_error"), _numbers(errors["percent_error"])),
            ]
    header, cells = zip(*columns, strict=True)
    return TextTable(header, list(zip(*cells, strict=True)))


def _numbers(values: pd.Series) -> list[str]:
    return [number(None if np.isnan(value) else value) for value in values.tolist()]


def _features(results: RunResults) -> TextTable:
    table, rows = results.table, []
    for name, values in zip(table.features, table.X.T, strict=True):
        known = values[~np.isnan(values)]
        if name in table.categories or not len(known):
            count = len(np.unique(known))
            spread = ["", Message("report.categories", count=count) if count else "", ""]
        else:
            spread = [f"{value:.6g}" for value in np.quantile(known, [0, 0.5, 1])]
        rows.append([results.label(name), *spread, str(len(values) - len(known))])
    header = [Message("report.feature"), Message("report.least"), Message("report.median")]
    return TextTable([*header, Message("report.greatest"), Message("report.missing")], rows)
