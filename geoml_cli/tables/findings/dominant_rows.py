"""A handful of rows that hold nearly all of the target's variance, and so decide R²."""

from collections.abc import Iterator

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import Finding

_FEWEST_ROWS = 20
# A handful is at most this many rows, and this share of the table.
_HANDFUL, _HANDFUL_SHARE = 10, 0.07
_VARIANCE_SHARE = 0.9


def find(subject: Subject) -> Iterator[Finding]:
    table = subject.table
    y = table.y[: table.main_rows]
    if table.classes or len(y) < _FEWEST_ROWS:
        return
    most = min(_HANDFUL, int(_HANDFUL_SHARE * len(y)))
    distance = np.abs(y - np.median(y))
    farthest = np.argpartition(-distance, range(most))[:most]
    for count in range(1, most + 1):
        rest = np.delete(y, farthest[:count])
        share = 1 - rest.var() * len(rest) / (y.var() * len(y))
        if share >= _VARIANCE_SHARE:
            rows = np.sort(farthest[:count])
            lines = subject.lines(rows)
            message = Message("findings.dominant_rows", lines=lines, share=share, name=table.target)
            yield Finding("dominant_rows", True, message, (table.target,), table.row_numbers(rows))
            return
