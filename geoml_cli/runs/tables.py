"""A run's results in words and small tables, shared by the terminal and the report."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from geoml_cli.runs.migrate import outdated_results
from geoml_cli.runs.read import Run
from geoml_cli.text import listing, printable

SYNTHETIC = "Synthetic data: these scores say nothing about real ground."
HEADLINES = (
    "accuracy",
    "balanced_accuracy",
    "f1_macro",
    "auc_macro",
    "under_predicted",
    "mean_cost",
    "rmse",
    "mae",
    "r2",
)
PER_CLASS = ("precision", "recall", "f1", "auc", "coverage", "support")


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


def headlines(metrics: dict[str, Any]) -> list[str]:
    """The metrics to show. Where the hazard is rare, balanced accuracy takes accuracy's place."""
    rare = metrics["comparison"]["metric"] == "balanced_accuracy"
    hidden = "accuracy" if rare else "balanced_accuracy"
    measured = next(iter(metrics["models"].values()))["test"]
    return [name for name in HEADLINES if name in measured and name != hidden]


def results(metrics: dict[str, Any]) -> Grid:
    """Headline test metrics with their 95% intervals."""
    models = metrics["models"]
    shown = headlines(metrics)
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
    shown = [name for name in PER_CLASS if role == "test" or name != "coverage"]
    rows = [
        [name, grade, *(number(values.get(metric)) for metric in shown)]
        for name, model in metrics["models"].items()
        for grade, values in model[role].get("per_class", {}).items()
    ]
    return Grid(["model", "class", *shown], rows)


def per_site(metrics: dict[str, Any]) -> Grid:
    """Each model's coverage at each site."""
    sites = {n: m["sets"]["per_site"] for n, m in metrics["models"].items() if m["sets"]}
    rows = [
        [site, str(found["rows"]), *(number(of[site]["coverage"]) for of in sites.values())]
        for site, found in next(iter(sites.values()), {}).items()
    ]
    return Grid(["site", "test rows", *(f"{name} coverage" for name in sites)], rows)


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
    if metric == "balanced_accuracy" and (ignored := _never_found(metrics["models"][best])):
        return (
            f"No model is of use for the rare class: the best {metric} is "
            f"{with_interval(metrics['models'][best], metric)}, and finds no case of {ignored}."
        )
    if len(metrics["models"]) == 1:
        return f"{best} has {score}."
    if level:
        return f"{best} scores best, with {score}, but is within noise of {listing(level, 50)}."
    return f"{best} scores best, with {score}, and leads every other model by more than noise."


def _never_found(model: dict[str, Any]) -> str:
    """The classes that a model never finds, if it finds only one."""
    recalls = {grade: found["recall"] for grade, found in model["test"]["per_class"].items()}
    missed = [grade for grade, recall in recalls.items() if recall == 0]
    return listing(missed) if sum(map(bool, recalls.values())) <= 1 else ""


def safety(metrics: dict[str, Any], ordered: bool) -> list[str]:
    """The missed hazards and the coverage, for the best model and the one that `predict` uses."""
    lines = []
    best, default = metrics["comparison"]["best"], metrics["default_model"]
    names = [name for name in (best, default) if metrics["models"][name]["type"] != "baseline"]
    for name in dict.fromkeys(names or [default]):
        model = metrics["models"][name]
        if ordered or metrics["comparison"]["metric"] == "balanced_accuracy":
            lines.append(_missed(name, model["test"]["per_class"], ordered))
        if model["sets"]:
            lines.append(_coverage(name, model["sets"]))
    return lines


def _missed(name: str, per_class: dict[str, Any], ordered: bool) -> str:
    rarest = min(per_class, key=lambda grade: per_class[grade]["support"] or float("inf"))
    grade = list(per_class)[-1] if ordered else rarest
    kind = "the most severe grade" if ordered else "the rarest class"
    recall, cases = per_class[grade]["recall"], per_class[grade]["support"]
    if recall is None:
        return f"No test row is of {kind}, {grade}, so it is untested."
    line = (
        f"{name} missed {round((1 - recall) * cases)} of the {cases} test cases of {grade}, {kind}."
    )
    if recall < 0.5 and ordered:
        line += " To find more of them, set decision.min_recall."
    return line


def _coverage(name: str, sets: dict[str, Any]) -> str:
    kind = "sets" if sets["per_class"] else "intervals"
    line = (
        f"The {sets['confidence']:.0%} {kind} of {name} covered {sets['coverage']:.0%} of test rows"
    )
    parts = [f"{grade} {share:.0%}" for grade, share in sets["per_class"].items()]
    if sites := sets["per_site"]:
        worst = min(sites, key=lambda site: sites[site]["coverage"])
        parts.append(f"at the worst site, {worst}, {sites[worst]['coverage']:.0%}")
    line += f" ({listing(parts)})." if parts else "."
    if not sets["per_class"]:
        return f"{line} Their mean width is {number(sets['mean_size'])}."
    return (
        f"{line} They hold {sets['mean_size']:.1f} classes on average, and all classes for "
        f"{sets['all_classes']:.0%} of rows."
    )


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


def warnings(run: Run) -> list[str]:
    """What a reader must know before trusting the scores."""
    return data_warnings(run.data) + run.metrics["notes"] + outdated_results(run)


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
