"""Prints runs, batches and diffs."""

from collections.abc import Sequence
from typing import Any

from geoml_cli.cli.console import headings, say, say_json, say_table
from geoml_cli.messages import Message
from geoml_cli.runs import diff_text, tables
from geoml_cli.runs.junit import Outcome
from geoml_cli.runs.read import Run


def say_results(run: Run) -> None:
    metrics = run.metrics
    say(f"{metrics['name']}: {tables.protocol(metrics)}")
    if metrics["synthetic"]:
        say(tables.SYNTHETIC)
    say("")
    say_table(*tables.results(metrics))
    say("", Message("results.caption"), tables.conclusion(metrics))
    say(*tables.safety(metrics, run.data["ordered"]), *tables.choices(metrics))
    say(*map(tables.gate_line, metrics["gates"]), Message("results.folder", folder=run.folder))


def say_details(run: Run) -> None:
    details = [tables.all_metrics(run.metrics)]
    if run.metrics["classes"]:
        details.append(tables.per_class(run.metrics))
        for name in run.metrics["models"]:
            header, rows = run.rows(f"models/{name}/confusion_matrix.csv")
            corner = Message("results.confusion_corner", model=name)
            details.append(tables.TextTable([corner, *header[1:]], rows))
    if (sites := tables.per_site(run.metrics)).rows:
        details.append(sites)
    for table in details:
        say("")
        say_table(*table)


def score_cells(metrics: dict[str, Any], model: str) -> list[str]:
    """Cells for a table of runs: the rows, a model and its score."""
    metric = metrics["comparison"]["metric"]
    rows = str(metrics["rows"])
    if metrics["synthetic"]:
        rows = Message("results.synthetic_rows", rows=metrics["rows"])
    return [rows, model, f"{metric} {tables.with_interval(metrics['models'][model], metric)}"]


def say_batch(outcomes: Sequence[Outcome]) -> None:
    """One line per run; in a sweep, with the swept values and every model's score."""
    from geoml_cli.models.declaration import spell

    keys = list(dict.fromkeys(key for outcome in outcomes for key in outcome.swept))
    rows = []
    for outcome in outcomes:
        start = [outcome.name, *(spell(outcome.swept.get(key, "")) for key in keys), outcome.status]
        if outcome.run is None:
            rows.append([*start, "", "", ""])
            continue
        metrics = outcome.run.metrics
        for name in metrics["models"] if outcome.swept else [metrics["comparison"]["best"]]:
            rows.append([*start, *score_cells(metrics, name)])
    last = headings("status", "rows", "model" if keys else "best_model", "test_score")
    say_table([*headings("run"), *keys, *last], rows)


def say_diff(found: dict[str, Any], as_json: bool, markdown: bool) -> None:
    if as_json:
        say_json(found)
    elif markdown:
        print(diff_text.as_markdown(found))
    else:
        say(f"a: {found['a']}", f"b: {found['b']}")
        for title, table in diff_text.sections(found):
            say("", title)
            if table:
                say_table(*table)
        say("", diff_text.verdict(found))
