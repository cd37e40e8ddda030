"""What the owner of a table should know before trusting a score.

Each kind of finding is a module with a function `find(subject)`, listed in `KINDS`.
"""

from geoml_cli.tables.findings import (
    copied_rows,
    dropped_rows,
    leaks,
    names,
    outliers,
    oversampling,
    small_classes,
    useless_columns,
)
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.load import Loaded
from geoml_cli.tables.table import Finding

KINDS = (
    dropped_rows,
    leaks,
    useless_columns,
    copied_rows,
    oversampling,
    small_classes,
    names,
    outliers,
)


def findings(loaded: Loaded, folds: int | None) -> list[Finding]:
    """Every finding, the serious ones first. `folds` is the number that classes must fill."""
    subject = Subject(loaded, folds)
    found = [finding for kind in KINDS for finding in kind.find(subject)]
    return sorted(found, key=lambda finding: not finding.serious)
