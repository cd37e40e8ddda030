"""Classes with too few rows to learn and test."""

from collections.abc import Iterator

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import Finding


def find(subject: Subject) -> Iterator[Finding]:
    table, folds = subject.table, subject.folds
    for index, name in enumerate(table.classes):
        rows = table.row_numbers(np.flatnonzero(table.y[: table.main_rows] == index))
        if not rows:
            message = Message("findings.empty_class", name=name)
        elif len(rows) < (folds or 0):
            message = Message("findings.class_below_folds", name=name, size=len(rows), folds=folds)
        elif len(rows) < 3:
            message = Message("findings.tiny_class", name=name, size=len(rows))
        else:
            continue
        yield Finding("small_class", True, message, (table.target,), rows)
