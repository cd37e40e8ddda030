"""`geoml check`."""

from typing import Any

from geoml_cli.cli import options as opt
from geoml_cli.cli.console import say, say_json, say_table
from geoml_cli.text import listing


def check(
    config: opt.ConfigFile, overrides: opt.Overrides = None, as_json: opt.Json = False
) -> None:
    """Validate a config and its table, and list data findings. Trains nothing."""
    from geoml_cli.config.load import load_config
    from geoml_cli.config.sweep import expand
    from geoml_cli.experiment.feasibility import fit_counts
    from geoml_cli.experiment.plan import make_plan

    for plan in [make_plan(variant) for _, variant in expand(load_config(config, overrides or []))]:
        models = fit_counts(plan.config, len(plan.tasks))
        summary = {
            "name": plan.config.name,
            **plan.description,
            "split": plan.config.split.method,
            "splits": len(plan.splits),
            "notes": plan.notes,
            "models": models,
            "fits": sum(model["fits"] for model in models.values()),
        }
        (say_json if as_json else _say_summary)(summary)


def _say_summary(found: dict[str, Any]) -> None:
    kind = "synthetic rows" if found["synthetic"] else "rows"
    say(
        f"{found['name']}: {found['rows']} {kind}, {found['task']} of {found['target']}",
        *found["reading"],
    )
    say(f"Features: {listing(found['features'], 100)}")
    if found["classes"]:
        counts = listing((f"{name} {n}" for name, n in found["class_counts"].items()), 100)
        say(f"Classes ({'mildest first' if found['ordered'] else 'unordered'}): {counts}")
    for row in found["dropped"]:
        say(f"Dropped row {row['row']} (line {row['line']}): {row['reason']}")
    findings = sorted(found["findings"], key=lambda finding: not finding["serious"])
    lines = [f"- {'Serious: ' if f['serious'] else ''}{f['message']}" for f in findings]
    say("", "Findings:" if lines else "No findings.", *lines)
    say(
        "",
        f"Splits: {found['splits']} ({found['split']})",
        *(f"- {note}" for note in found["notes"]),
        "",
    )
    rows = [[name, f"{n['candidates']:,}", f"{n['fits']:,}"] for name, n in found["models"].items()]
    say_table(["model", "candidates", "fits"], rows)
    say(f"Up to {found['fits']:,} fits, before any work is shared.")
