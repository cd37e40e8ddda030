"""The report's tables, which are also written as Markdown and LaTeX."""

from pathlib import Path

import numpy as np

from geoml_cli.config.resolve import declaration_of
from geoml_cli.evaluation.metrics import relative_errors
from geoml_cli.models.declaration import spell
from geoml_cli.report.latex import latex
from geoml_cli.report.source import Source
from geoml_cli.runs import tables
from geoml_cli.runs.files import write_text
from geoml_cli.runs.tables import Grid, number


def all_tables(source: Source) -> dict[str, Grid]:
    """By file name. A table with no rows is left out."""
    metrics = source.metrics
    grids = {
        "results": tables.results(metrics),
        "pairs": _pairs(source),
        "models": _models(source),
        "metrics_test": tables.all_metrics(metrics),
        "metrics_train": tables.all_metrics(metrics, "train"),
        "per_class_test": tables.per_class(metrics),
        "per_class_train": tables.per_class(metrics, "train"),
        "per_site": tables.per_site(metrics),
        "test_rows": _test_rows(source),
        "features": _features(source),
    }
    return {name: grid for name, grid in grids.items() if grid.rows}


def write_tables(folder: Path, grids: dict[str, Grid], synthetic: bool) -> None:
    notes = [tables.SYNTHETIC] * synthetic
    for name, grid in grids.items():
        footer = "".join(f"\n{note}\n" for note in notes)
        write_text(folder / f"{name}.md", tables.markdown(grid) + footer)
        write_text(folder / f"{name}.tex", latex(grid, notes))


def _pairs(source: Source) -> Grid:
    comparison = source.metrics["comparison"]
    rows = [
        [
            pair["better"],
            pair["worse"],
            number(pair["difference"]),
            f"[{', '.join(map(number, pair['interval']))}]" if pair["interval"] else "n/a",
            number(pair["p_value"]),
            "yes" if pair["within_noise"] else "no",
        ]
        for pair in comparison["pairs"]
        if pair["better"] == comparison["best"]
    ]
    difference = f"difference in {comparison['metric']}"
    return Grid(["best", "against", difference, "95% interval", "p (Holm)", "within noise"], rows)


def _models(source: Source) -> Grid:
    rows = []
    for name, model in source.models.items():
        base = source.config.models[name].base
        declared, values = declaration_of(source.config, name), model["params"]
        active = (k for k, v in values.items() if v is not None and declared.has_effect(k, values))
        params = [f"{key} {spell(values[key])}" for key in active]
        rows.append([name, model["type"] + (f" over {base}" if base else ""), ", ".join(params)])
    return Grid(["model", "type", "parameters of the final model"], rows)


def _test_rows(source: Source) -> Grid:
    if not source.row_names:
        return Grid([], [])
    actual = next(iter(source.tested.values()))["actual"].to_numpy()
    first, show = source.data["id"] or "row", source.classes.__getitem__
    if source.classes:
        columns = [("actual", list(map(show, actual)))]
        columns += [(name, list(map(show, f["predicted"]))) for name, f in source.tested.items()]
    else:
        columns = [(source.label(source.data["target"], "measured"), _numbers(actual))]
        for name, frame in source.tested.items():
            predicted = frame["predicted"].to_numpy()
            columns += [
                (name, _numbers(predicted)),
                ("abs. error", _numbers(np.abs(predicted - actual))),
                ("rel. error (%)", _numbers(100 * relative_errors(actual, predicted))),
            ]
    header, cells = zip(*columns, strict=True)
    return Grid([first, *header], list(zip(source.row_names, *cells, strict=True)))


def _numbers(values: np.ndarray) -> list[str]:
    return [number(None if np.isnan(value) else value) for value in values.tolist()]


def _features(source: Source) -> Grid:
    table, rows = source.table, []
    for name, values in zip(table.features, table.X.T, strict=True):
        known = values[~np.isnan(values)]
        if name in table.categories or not len(known):
            spread = ["", f"{len(np.unique(known))} categories" if len(known) else "", ""]
        else:
            spread = [f"{value:.6g}" for value in np.quantile(known, [0, 0.5, 1])]
        rows.append([source.label(name), *spread, str(len(values) - len(known))])
    return Grid(["feature", "least", "median", "greatest", "missing"], rows)
