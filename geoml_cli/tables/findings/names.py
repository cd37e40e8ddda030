"""Groups that are spelt nearly alike, and ids that name several rows."""

import re
from collections import Counter
from collections.abc import Iterator

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.read.cells import match_key
from geoml_cli.tables.table import Finding
from geoml_cli.text import listing


def find(subject: Subject) -> Iterator[Finding]:
    table = subject.table
    spellings: dict[str, list[str]] = {}
    for group in dict.fromkeys(table.groups or ()):
        # Punctuation between digits tells sites apart: 1-12 is not 11-2.
        letters = re.sub(r"(?<!\d)[\W_]+|[\W_]+(?!\d)", "", match_key(group))
        spellings.setdefault(letters, []).append(f"'{group}'")
    similar = [
        Message("findings.and", first=names[:-1], second=names[-1])
        for names in spellings.values()
        if len(names) > 1
    ]
    if similar:
        message = Message("findings.similar_groups", groups=listing(similar, 5))
        yield Finding("similar_groups", True, message)
    counts = Counter((table.ids or ())[: table.main_rows])
    if repeated := [name for name, count in counts.items() if count > 1]:
        yield Finding(
            "repeated_ids", False, Message("findings.repeated_ids", ids=listing(repeated))
        )
