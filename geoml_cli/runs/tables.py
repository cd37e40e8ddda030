"""A run's results in words and small tables, shared by the terminal and the report."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from geoml_cli.text import listing, printable

SYNTHETIC = "Synthetic data: these scores say nothing about real ground."
HEADLINES = (
    "accuracy",
    "f1_macro",
    "auc_macro",
    "under_predicted",
    "mean_cost",
    "rmse",
    "mae",
    "r2",
)
PER_CLASS = ("precision", "recall", "f1", "auc", "support")


class Grid(NamedTuple):
    """A table of text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def number(value: Any) -> str:
    if not isinstance(value, float):
        return "n/a" if value is None else str(value)
    if abs(value) >= 100:
        return f"{value:.0f}" if abs(value) < 1e7 else f"{value:.3g}"
    return f"{value:.3f}" if abs(value) >= 0.01 or value == 0 else f"{value:.3g}"


def with_interval(model: dict[str, Any], metric: str) -> str:
    value, interval = number(model["test"][metric]), model["intervals"].get(metric)
    return f"{value} [{number(interval[0])}, {number(interval[1])}]" if interval else value


def results(metrics: dict[str, Any]) -> Grid:
    """Headline test metrics with their 95% intervals."""
    models = metrics["models"]
    shown = [name for name in HEADLINES if name in next(iter(models.values()))["test"]]
    rows = [
        [
            name,
            *(with_interval(model, metric) for metric in shown),
            number(model["train"][shown[0]]),
        ]
        for name, model in models.items()
    ]
    return Grid(["model", *shown, "train"], rows)


def all_metrics(metrics: dict[str, Any], role: str = "test") -> Grid:
    models = metrics["models"]
    names = [name for name in next(iter(models.values()))[role] if name != "per_class"]
    rows = [[name, *(number(model[role][name]) for model in models.values())] for name in names]
    return Grid([f"{role} metric", *models], rows)


def per_class(metrics: dict[str, Any], role: str = "test") -> Grid:
    rows = [
        [name, grade, *(number(values[metric]) for metric in PER_CLASS)]
        for name, model in metrics["models"].items()
        for grade, values in model[role].get("per_class", {}).items()
    ]
    return Grid(["model", "class", *PER_CLASS], rows)


def protocol(metrics: dict[str, Any]) -> str:
    """How the test scores were obtained."""
    split, rows = metrics["split"], f"{metrics['rows']} rows"
    sizes = f"{split['train_rows']} training and {split['test_rows']} test rows"
    return {
        "kfold": f"{split['repeats']} × {split['folds']}-fold cross-validation of {rows}",
        "loo": f"leave-one-out over {split['folds']} blocks of {rows}",
        "shuffle": f"one random split into {sizes}",
        "last": f"{sizes}, the last in the table",
        "file": f"{sizes}, the latter from a separate file",
    }[split["method"]]


def conclusion(metrics: dict[str, Any]) -> str:
    comparison = metrics["comparison"]
    best, metric, level = comparison["best"], comparison["metric"], comparison["within_noise"]
    score = f"{metric} {with_interval(metrics['models'][best], metric)}"
    if len(metrics["models"]) == 1:
        return f"{best} has {score}."
    if level:
        return f"{best} scores best, with {score}, but is within noise of {listing(level, 50)}."
    return f"{best} scores best, with {score}, and leads every other model by more than noise."


def choices(metrics: dict[str, Any]) -> list[str]:
    """A line for each tuned model: what was chosen, and its inner score."""
    lines = []
    for name, model in metrics["models"].items():
        if not (tuning := model["tuning"]):
            continue
        metric = tuning["metric"] + (f" of {tuning['class']}" if tuning["class"] else "")
        score = f"inner {metric} {number(tuning['score'])}"
        if tuning["method"] == "kcv":
            verdict = "accepted" if tuning["accepted"] else "was the best, though not accepted"
            lines.append(
                f"{name}: kcv attempt {tuning['attempt']} {verdict} ({score}; mean of all "
                f"{tuning['attempts']} attempts {number(tuning['mean_over_attempts'])})"
            )
        else:
            chosen = ", ".join(f"{key} {value}" for key, value in tuning["chosen"].items())
            lines.append(f"{name}: {tuning['method']} chose {chosen} ({score})")
    return lines


def gate_line(gate: dict[str, Any]) -> str:
    bounds = " and ".join(
        f"{side} {gate[side]}" for side in ("min", "max") if gate[side] is not None
    )
    value = "undefined" if gate["value"] is None else f"{gate['value']:.6g}"
    return f"Gate {'passed' if gate['passed'] else 'MISSED'}: {gate['key']} is {value} ({bounds})."


def warnings(metrics: dict[str, Any], data: dict[str, Any]) -> list[str]:
    """What a reader must know before trusting the scores."""
    return data_warnings(data) + metrics["notes"]


def data_warnings(data: dict[str, Any]) -> list[str]:
    dropped = [row["row"] for row in data["dropped"]]
    lines = (
        [f"Rows dropped ({len(dropped)}): {listing(dropped)}. data.json gives the reasons."]
        if dropped
        else []
    )
    return lines + serious_findings(data)


def serious_findings(data: dict[str, Any]) -> list[str]:
    return [finding["message"] for finding in data["findings"] if finding["serious"]]


def markdown_text(text: object) -> str:
    """Text that Markdown shows as it is: no markup, HTML, links, mentions or maths."""
    plain = re.sub(r"([\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", printable(text))
    for mark, entity in (
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("@", "@&#8203;"),
        ("://", ":&#8203;//"),
    ):
        plain = plain.replace(mark, entity)
    return plain


def markdown(grid: Grid) -> str:
    lines = [[markdown_text(cell) for cell in row] for row in (grid.header, *grid.rows)]
    lines.insert(1, ["---"] * len(grid.header))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + "\n"
