"""Descriptive statistics of the table: all rows, before preprocessing."""

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.report.results import RunResults
from geoml_cli.runs.tables import TextTable

# More features than this would not fit across a page.
MOST_CORRELATED = 19


def description(results: RunResults) -> TextTable:
    """The spread of each feature, and of the target."""
    rows = []
    for name, column in results.table.frame.items():
        known = column.dropna()
        if column.dtype == "category":
            spread = ["", "", "", Message("report.categories", count=known.nunique()), ""]
        else:
            extremes = [f"{value:.6g}" for value in known.quantile([0, 0.5, 1]) if len(known)]
            spread = [*_mean_and_sd(known), *(extremes or ["", "", ""])]
        rows.append([results.label(name), str(len(known)), *spread, str(len(column) - len(known))])
    header = ["report.column", "report.count", "report.mean", "report.sd", "report.least"]
    header += ["report.median", "report.greatest", "report.missing"]
    return TextTable(list(map(Message, header)), rows)


def by_class(results: RunResults) -> TextTable:
    """The mean ± SD of each numeric feature within each class."""
    table = results.table
    if not table.classes:
        return TextTable([], [])
    parts = [table.frame[table.y == grade] for grade in range(len(table.classes))]
    rows = [[Message("figures.rows"), *(str(len(part)) for part in parts)]]
    for name in table.features:
        if name not in table.categories:
            cells = [" ± ".join(filter(None, _mean_and_sd(part[name].dropna()))) for part in parts]
            rows.append([results.label(name), *cells])
    return TextTable([table.target, *table.classes], rows)


def _mean_and_sd(values: pd.Series) -> list[str]:
    """To four digits, with large numbers written out. Empty where there are too few values."""
    pair = values.mean(), values.std()
    return ["" if np.isnan(value) else f"{float(f'{value:.4g}'):.7g}" for value in pair]


def correlations(results: RunResults) -> pd.DataFrame:
    """Pearson's r among the numeric features and the target, NaN where a column is constant.

    Ordered grades count as 0, 1, 2..., and classes without an order are left out.
    """
    table = results.table
    numeric = [name for name in results.features_by_use if name not in table.categories]
    names = [name for name in table.features if name in numeric[:MOST_CORRELATED]]
    if table.ordered or not table.classes:
        names.append(table.target)
    return pd.DataFrame({name: table.numbers(name) for name in names}).corr()


def coefficient(value: float) -> str:
    return Message("results.undefined_cell") if np.isnan(value) else f"{value:z.2f}"


def correlation_table(results: RunResults) -> TextTable:
    matrix = correlations(results)
    rows = [[name, *map(coefficient, row)] for name, row in matrix.iterrows() if len(matrix) > 1]
    return TextTable([Message("figures.pearson"), *matrix], rows)
