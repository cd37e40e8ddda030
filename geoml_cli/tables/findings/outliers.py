"""Values far from the rest of their column."""

from collections.abc import Iterator

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import Finding

_MISSING_CODES = (-9999, -999, -99, 999, 9999, 99999)


def find(subject: Subject) -> Iterator[Finding]:
    table = subject.table
    for name, column in table.frame.select_dtypes(float).items():
        values = column.to_numpy()
        far = _far_out(values)
        if not (rows := table.row_numbers(far)):
            continue
        shown = [
            Message("findings.value_in_row", value=value, row=row)
            for row, value in zip(rows[:5], values[far], strict=False)
        ]
        codes = [code for code in _MISSING_CODES if code in values[far]]
        advice = Message("findings.check_units")
        if codes:
            advice = Message("findings.missing_code", value=codes[0])
        message = Message(
            "findings.outliers", name=name, count=len(rows), values=shown, advice=advice
        )
        yield Finding("outliers", bool(codes), message, (name,), rows)


def _far_out(values: np.ndarray) -> np.ndarray:
    """Tukey's far-out values. Rock properties are often skewed, so high ones must be far out on
    a log scale too."""
    known = np.sort(values[~np.isnan(values)][:: len(values) // 5000 + 1])
    low, high = known[[len(known) // 4, len(known) * 3 // 4]] if len(known) >= 8 else (0, 0)
    if low == high:
        return np.zeros(len(values), bool)
    upper = high + 3 * (high - low)
    if low > 0:
        upper = max(upper, high * min(high / low, 1e6) ** 3)
    coded = np.isin(values, _MISSING_CODES) & (np.abs(values) > 5 * max(abs(low), abs(high)))
    return (values < low - 3 * (high - low)) | (values > upper) | coded
