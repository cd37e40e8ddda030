"""Cases that occur in two of the tables of `data.more`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import Finding
from geoml_cli.text import listing


def find(subject: Subject) -> Iterator[Finding]:
    table = subject.table
    if "file" not in table.origins:
        return
    case = subject.copies.joined[: table.main_rows]
    sources = pd.Series(table.origins["source"].to_numpy()[: table.main_rows])
    shared = np.flatnonzero(sources.groupby(case).transform("nunique") > 1)
    if not len(shared):
        return
    cases = pd.unique(case[shared])
    examples = [
        Message("findings.row_set", rows=subject.lines(np.flatnonzero(case == number)))
        for number in cases[:5]
    ]
    message = Message("findings.shared_cases", count=len(cases), examples=listing(examples))
    yield Finding("shared_cases", True, message, rows=table.row_numbers(shared))
