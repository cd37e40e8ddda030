"""A diff for people: titled tables, for the terminal or for a pull request."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from geoml_cli.runs.tables import HEADLINES, Grid, markdown, markdown_text

MOST_ROWS = 20
TITLES = {
    "config": "Config",
    "data": "Data rows",
    "versions": "Versions",
    "params": "Chosen parameters",
    "metrics": "Metrics",
    "confusion": "Confusion cells",
    "predictions": "Predictions",
}


def verdict(found: dict[str, Any]) -> str:
    if found["agree"]:
        return f"The results agree (tolerance {found['tolerance']:g})."
    return (
        f"The results differ: {len(found['metrics'])} metrics, and {len(found['predictions'])} "
        f"of {found['predictions_compared']} predictions."
    )


def sections(found: dict[str, Any]) -> Iterator[tuple[str, Grid | None]]:
    for part, title in TITLES.items():
        if part == "versions" and found["rows_reordered"]:
            yield "The rows are in another order.", None
        if part == "params" and found["splits_changed"]:
            yield "The splits differ, so the runs were not tested on the same rows.", None
        if records := sorted(found[part], key=_urgency):
            kinds = Counter(record["change"] for record in records if "change" in record)
            counts = ", ".join(f"{kind} {n}" for kind, n in kinds.items()) or str(len(records))
            rest = f"; the first {MOST_ROWS}, --json has all" if len(records) > MOST_ROWS else ""
            shown = records[:MOST_ROWS]
            header = [key for key in shown[0] if any(record[key] is not None for record in shown)]
            rows = [[_cell(record[key], "key" in record) for key in header] for record in shown]
            yield f"{title} ({counts}{rest})", Grid(header, rows)


def _urgency(record: dict[str, Any]) -> tuple[bool, bool]:
    """Changed grades and headline test metrics come first."""
    if "role" in record:
        return record["change"] != "predicted", record["role"] != "test"
    steps = record.get("key", "").split(".")
    return len(steps) > 1 and not (steps[-2] == "test" and steps[-1] in HEADLINES), "train" in steps


def _cell(value: Any, null_is_value: bool) -> str:
    if value is None:
        return "null" if null_is_value else ""
    if isinstance(value, dict):
        return "(present)"
    if isinstance(value, float):
        return f"{value:.10g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_markdown(found: dict[str, Any]) -> str:
    parts = [
        f"### {verdict(found)}\n",
        *(f"- {side}: {markdown_text(found[side])}" for side in "ab"),
        "",
    ]
    for title, grid in sections(found):
        parts += [f"**{title}**\n", *([markdown(grid)] if grid else [])]
    return "\n".join(parts)
