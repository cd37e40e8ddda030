"""Rows that were left out as summaries or for their gaps."""

from collections.abc import Iterator

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import DroppedRow, Finding
from geoml_cli.text import listing


def find(subject: Subject) -> Iterator[Finding]:
    if summaries := [row for row in subject.dropped if row.reason.code == "tables.summary_row"]:
        lines = (
            Message("findings.summary_line", line=_line(row), **row.reason.arguments)
            for row in summaries
        )
        message = Message("findings.summary_rows", rows=listing(lines))
        yield Finding("summary_rows", True, message, rows=tuple(row.row for row in summaries))
    if gaps := [row for row in subject.dropped if row.reason.code == "tables.incomplete_row"]:
        shown = listing(_line(row) if row.file else row.row for row in gaps)
        message = Message("findings.incomplete_rows", count=len(gaps), rows=shown)
        serious = 10 * len(gaps) > len(subject.table)
        yield Finding("incomplete_rows", serious, message, rows=tuple(row.row for row in gaps))


def _line(row: DroppedRow) -> Message:
    line = Message("tables.lines_one", line=row.line)
    return Message("tables.lines_in_file", lines=line, file=row.file) if row.file else line
