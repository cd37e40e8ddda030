"""Equal classes, some padded with copies or with rows of many more decimals (SMOTE)."""

from collections.abc import Iterator

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import Finding
from geoml_cli.text import listing


def find(subject: Subject) -> Iterator[Finding]:
    table = subject.table
    if table.task == "regression":
        return
    X, y = table.X[: table.main_rows, :50], table.y[: table.main_rows]
    sizes = np.bincount(y)
    present = sizes > 0
    if sizes[present].min() < max(10, 0.95 * sizes.max()):
        return
    signs = {
        "findings.oversampled_copies": subject.is_repeat[: table.main_rows],
        "findings.oversampled_decimals": (np.abs(X - np.round(X, 4)) > 1e-9).any(axis=1),
    }
    for code, rows in signs.items():
        shares = np.bincount(y[rows], minlength=len(sizes))[present] / sizes[present]
        if shares.max() >= 0.2 and shares.min() <= shares.max() / 4:
            padded = np.array(table.classes)[np.flatnonzero(present)[shares >= 0.2]]
            message = Message(code, classes=listing(padded.tolist()))
            yield Finding("oversampled", True, message, (table.target,))
            return
