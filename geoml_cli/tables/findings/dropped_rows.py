"""Rows that were left out as summaries or for their gaps."""

from collections.abc import Iterator

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import Finding
from geoml_cli.text import listing


def find(subject: Subject) -> Iterator[Finding]:
    if summaries := [row for row in subject.dropped if row.reason.code == "tables.summary_row"]:
        lines = (
            Message("findings.summary_line", line=row.line, **row.reason.arguments)
            for row in summaries
        )
        message = Message("findings.summary_rows", rows=listing(lines))
        yield Finding("summary_rows", True, message, rows=tuple(row.row for row in summaries))
    rows = tuple(row.row for row in subject.dropped if row.reason.code == "tables.incomplete_row")
    if rows:
        message = Message("findings.incomplete_rows", count=len(rows), rows=listing(rows))
        yield Finding("incomplete_rows", 10 * len(rows) > len(subject.table), message, rows=rows)
