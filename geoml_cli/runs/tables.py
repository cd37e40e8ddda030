"""A run's results in words and small tables, shared by the terminal and the report."""

import html
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from geoml_cli.messages import Message
from geoml_cli.runs.migrate import outdated_results
from geoml_cli.runs.read import Run
from geoml_cli.text import listing, printable

SYNTHETIC = Message("results.synthetic")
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


class TextTable(NamedTuple):
    """A table of text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def number(value: Any) -> str:
    if not isinstance(value, float):
        return Message("results.undefined_cell") if value is None else str(value)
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


def results(metrics: dict[str, Any]) -> TextTable:
    """Headline test metrics with their 95% intervals."""
    shown, rows = headlines(metrics), []
    for name, model in metrics["models"].items():
        scores = [with_interval(model, metric) for metric in shown]
        rows.append([name, *scores, number(model["train"][shown[0]])])
    return TextTable(["model", *shown, "train"], rows)


def all_metrics(metrics: dict[str, Any], role: str = "test") -> TextTable:
    models = metrics["models"]
    names = [name for name in next(iter(models.values()))[role] if name != "per_class"]
    rows = [[name, *(number(model[role][name]) for model in models.values())] for name in names]
    return TextTable([f"{role} metric", *models], rows)


def per_class(metrics: dict[str, Any], role: str = "test") -> TextTable:
    shown = [name for name in PER_CLASS if role == "test" or name != "coverage"]
    rows = [
        [name, grade, *(number(values.get(metric)) for metric in shown)]
        for name, model in metrics["models"].items()
        for grade, values in model[role].get("per_class", {}).items()
    ]
    return TextTable(["model", "class", *shown], rows)


def per_site(metrics: dict[str, Any]) -> TextTable:
    """Each model's coverage at each site."""
    sites = {n: m["sets"]["per_site"] for n, m in metrics["models"].items() if m["sets"]}
    rows = [
        [site, str(found["rows"]), *(number(of[site]["coverage"]) for of in sites.values())]
        for site, found in next(iter(sites.values()), {}).items()
    ]
    return TextTable(["site", "test rows", *(f"{name} coverage" for name in sites)], rows)


def protocol(metrics: dict[str, Any]) -> Message:
    """How the test scores were obtained."""
    split = metrics["split"]
    sizes = {key: split[key] for key in ("repeats", "folds", "train_rows", "test_rows")}
    return Message(f"results.protocol_{split['method']}", rows=metrics["rows"], **sizes)


def conclusion(metrics: dict[str, Any]) -> Message:
    """Which model scores best, and whether its lead is more than noise."""
    comparison = metrics["comparison"]
    best, metric = comparison["best"], comparison["metric"]
    score = {"metric": metric, "score": with_interval(metrics["models"][best], metric)}
    if metric == "balanced_accuracy" and (ignored := _never_found(metrics["models"][best])):
        return Message("results.no_useful_model", classes=ignored, **score)
    if len(metrics["models"]) == 1:
        return Message("results.only_model", model=best, **score)
    if rivals := comparison["within_noise"]:
        return Message("results.within_noise", model=best, rivals=listing(rivals, 50), **score)
    return Message("results.clear_lead", model=best, **score)


def _never_found(model: dict[str, Any]) -> str:
    """The classes that a model never finds, if it finds only one."""
    recalls = {grade: found["recall"] for grade, found in model["test"]["per_class"].items()}
    missed = [grade for grade, recall in recalls.items() if recall == 0]
    return listing(missed) if sum(map(bool, recalls.values())) <= 1 else ""


def safety(metrics: dict[str, Any], ordered: bool) -> list[str]:
    """The missed hazards and the coverage, for the best model and the one that `predict` uses."""
    lines: list[str] = []
    best, default = metrics["comparison"]["best"], metrics["default_model"]
    names = [name for name in (best, default) if metrics["models"][name]["type"] != "baseline"]
    for name in dict.fromkeys(names or [default]):
        model = metrics["models"][name]
        if ordered or metrics["comparison"]["metric"] == "balanced_accuracy":
            lines.append(_missed_hazards(name, model["test"]["per_class"], ordered))
        if model["sets"]:
            lines.append(_coverage(name, model["sets"]))
    return lines


def _missed_hazards(name: str, per_class: dict[str, Any], ordered: bool) -> str:
    rarest = min(per_class, key=lambda grade: per_class[grade]["support"] or float("inf"))
    grade = list(per_class)[-1] if ordered else rarest
    kind = Message("results.most_severe" if ordered else "results.rarest")
    recall, cases = per_class[grade]["recall"], per_class[grade]["support"]
    if recall is None:
        return Message("results.hazard_untested", kind=kind, grade=grade)
    missed = round((1 - recall) * cases)
    line = Message("results.missed", model=name, missed=missed, cases=cases, grade=grade, kind=kind)
    return Message("results.use_min_recall", missed=line) if recall < 0.5 and ordered else line


def _coverage(name: str, sets: dict[str, Any]) -> Message:
    parts = [f"{grade} {share:.0%}" for grade, share in sets["per_class"].items()]
    if sites := sets["per_site"]:
        worst = min(sites, key=lambda site: sites[site]["coverage"])
        parts.append(Message("results.worst_site", site=worst, coverage=sites[worst]["coverage"]))
    shared = {"model": name, "confidence": sets["confidence"], "coverage": sets["coverage"]}
    shared["details"] = Message("results.details", items=listing(parts)) if parts else ""
    if not sets["per_class"]:
        return Message("results.interval_coverage", width=number(sets["mean_size"]), **shared)
    return Message(
        "results.set_coverage", size=sets["mean_size"], full=sets["all_classes"], **shared
    )


def choices(metrics: dict[str, Any]) -> list[str]:
    """A line for each tuned model: what was chosen, and its inner score."""
    models = metrics["models"]
    return [_choice(name, model["tuning"]) for name, model in models.items() if model["tuning"]]


def _choice(name: str, tuning: dict[str, Any]) -> Message:
    metric = tuning["metric"]
    if tuning["class"]:
        metric = Message("results.metric_of_class", metric=metric, grade=tuning["class"])
    shared = {"model": name, "metric": metric, "score": number(tuning["score"])}
    if tuning["method"] == "kcv":
        code = "results.kcv_accepted" if tuning["accepted"] else "results.kcv_not_accepted"
        mean = number(tuning["mean_over_attempts"])
        return Message(code, attempt=tuning["attempt"], of=tuning["attempts"], mean=mean, **shared)
    chosen = [f"{key} {value}" for key, value in tuning["chosen"].items()]
    return Message("results.tuner_chose", tuner=tuning["method"], chosen=chosen, **shared)


def gate_line(gate: dict[str, Any]) -> Message:
    """Whether one entry of `require` was met, with its value and bounds."""
    sides = {side: gate[side] for side in ("min", "max") if gate[side] is not None}
    bounds = Message(f"results.bounds_{'_'.join(sides)}", **sides) if sides else ""
    value = Message("results.undefined") if gate["value"] is None else f"{gate['value']:.6g}"
    code = "results.gate_passed" if gate["passed"] else "results.gate_missed"
    return Message(code, key=gate["key"], value=value, bounds=bounds)


def warnings(run: Run) -> list[str]:
    """What a reader must know before trusting the scores."""
    return data_warnings(run.data) + run.metrics["notes"] + outdated_results(run)


def data_warnings(data: dict[str, Any]) -> list[str]:
    dropped = [row["row"] for row in data["dropped"]]
    if not dropped:
        return serious_findings(data)
    summary = Message("results.rows_dropped", count=len(dropped), rows=listing(dropped))
    return [summary, *serious_findings(data)]


def serious_findings(data: dict[str, Any]) -> list[str]:
    return [finding["message"] for finding in data["findings"] if finding["serious"]]


def markdown_text(text: object) -> str:
    """Text that Markdown shows as it is: no markup, HTML, links, mentions or maths."""
    plain = re.sub(r"([\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", printable(text))
    # A zero-width space keeps a mention or an address from becoming a link.
    return html.escape(plain, quote=False).replace("@", "@&#8203;").replace("://", ":&#8203;//")


def markdown(table: TextTable) -> str:
    lines = [[markdown_text(cell) for cell in row] for row in (table.header, *table.rows)]
    lines.insert(1, ["---"] * len(table.header))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + "\n"
