"""The warnings of `predict` about the training range, for the rows of a test file."""

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.queries.applicability import far_outside, outside_range
from geoml_cli.tables.table import Table
from geoml_cli.text import listing


def range_notes(table: Table) -> list[Message]:
    if not table.test_file_rows:
        return []
    outside = np.zeros(table.test_file_rows, bool)
    names, far_values = [], []
    for name, column in table.columns.items():
        cases, values = column[: table.main_rows], column[table.main_rows :]
        if name in table.categories:
            beyond = ~np.isin(values, cases) & ~np.isnan(values)
        else:
            beyond = outside_range(cases, values)
            if len(far := values[far_outside(cases, values)]):
                span = {"low": np.fmin.reduce(cases), "high": np.fmax.reduce(cases)}
                far_values.append(Message("queries.far_value", name=name, value=far[0], **span))
        if beyond.any():
            outside |= beyond
            names.append(name)
    if not names:
        return []
    counts = {"count": outside.sum(), "rows": len(outside)}
    notes = [Message("tables.test_outside", names=listing(names), **counts)]
    if far_values:
        notes.append(Message("tables.test_far_outside", values=listing(far_values)))
    return notes
