"""What the owner of a table should know before trusting a score.

Each function in `FINDERS` takes the table as a `Subject`, and yields its findings.
"""

from dataclasses import replace

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.tables.findings import columns, copies, groups, leaks, rows
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.load import Loaded
from geoml_cli.tables.table import Finding, Table

FINDERS = (
    rows.find_dropped_rows,
    leaks.find_leaks,
    rows.find_other_scale,
    rows.find_exchanged,
    rows.find_dominant_rows,
    columns.find_useless_columns,
    columns.find_misread_columns,
    columns.find_other_outcomes,
    copies.find_shared_cases,
    copies.find_copied_rows,
    copies.find_oversampling,
    groups.find_small_classes,
    groups.find_similar_sites,
    groups.find_one_outcome_sites,
    groups.find_repeated_ids,
    columns.find_wrong_indices,
    columns.find_contradicted_directions,
    rows.find_outliers,
)


def findings(loaded: Loaded, folds: int | None) -> list[Finding]:
    """Return every finding, the serious ones first. Each class should fill `folds` folds."""
    subject = Subject(loaded, folds)
    found = [finding for find in FINDERS for finding in find(subject)]
    causes = [finding for finding in found if finding.kind in ("exchanged", "prediction")]
    found = [finding for finding in found if not any(_repeats_cause(finding, f) for f in causes)]
    if "file" in loaded.table.origins:
        found = [_with_lines(finding, loaded.table) for finding in found]
    return sorted(found, key=lambda finding: not finding.serious)


def _repeats_cause(finding: Finding, cause: Finding) -> bool:
    """Return whether a finding only repeats its cause in other words."""
    if cause.kind == "prediction":
        return finding.kind == "target_version" and finding.columns == cause.columns
    # An exchange also puts each of its columns on another scale.
    return (
        finding.kind == "mixed_units"
        and finding.columns[0] in cause.columns
        and 2 * len(set(finding.rows) & set(cause.rows)) > len(finding.rows)
    )


def _with_lines(finding: Finding, table: Table) -> Finding:
    """Add files and lines to a finding, since row numbers run on through several tables."""
    positions = np.flatnonzero(np.isin(table.rows, finding.rows))
    if not len(positions) or finding.kind == "shared_cases" or "lines" in finding.message.arguments:
        return finding
    message = Message("findings.see_lines", finding=finding.message, lines=table.lines(positions))
    return replace(finding, message=message)
