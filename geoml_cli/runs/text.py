"""Words a run's results as sentences and small tables, for the terminal and the report."""

import html
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple

from geoml_cli.messages import Message
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.record import (
    DataRecord,
    GateRecord,
    MetricsRecord,
    ModelRecord,
    Role,
    is_baseline,
)
from geoml_cli.text import listing, printable, rounded, rounded_with_ends, size_for_rounding

if TYPE_CHECKING:
    from geoml_cli.evaluation.coverage import Coverage
    from geoml_cli.fitting.learn import TuningSummary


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
# Names a metric. The default keeps its key, which is what gates and tuners are given.
Label = Callable[[str], str]

# Coverage gets a warning if it is this far below the confidence, with at most this p-value.
SHORTFALL, SHORTFALL_CHANCE = 0.05, 0.025
# A site with fewer rows is never named as the worst, since one miss would make it so.
SITE_ROWS = 5


class TextTable(NamedTuple):
    """A header and rows of cells, ready to be printed in any markup."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def number(value: Any, digits: int | None = None) -> str:
    """Format a score to significant `digits`, or to three decimals unless it is large or small."""
    if not isinstance(value, float):
        return Message("results.undefined_cell") if value is None else str(value)
    if digits and math.isfinite(value):
        text = f"{value:z.{digits - 1}e}"
        power = int(text.partition("e")[2])
        return f"{float(text):.{max(0, digits - 1 - power)}f}" if -5 < power < 7 else text
    if abs(value) >= 100:
        return f"{value:.0f}" if abs(value) < 1e7 else f"{value:.3g}"
    return f"{value:.3f}" if abs(value) >= 0.01 or value == 0 else f"{value:.3g}"


def score_format(score: float | None, ends: Sequence[float] | None) -> Callable[[Any], str]:
    """Return a function that writes scores as precisely as this one's interval supports.

    Without an interval it keeps two significant digits.
    """
    estimate = score or 0
    low, high = ends or (estimate, estimate)
    step = (high - low) / 4 if ends else abs(estimate)

    def write(value: float | None) -> str:
        if value is None:
            return number(None)
        return rounded(value, step, like=size_for_rounding(value, estimate, low, high))

    return write


def number_like(other: Any, value: Any, digits: int | None = None) -> str:
    """Format an SD or an interval's end with no more decimals than the `value` it belongs to."""
    own, model = number(other, digits), number(value, digits)
    if not isinstance(other, float) or not isinstance(value, float) or "e" in model:
        return own
    decimals = len(model.partition(".")[2])
    is_finer = "e-" in own or len(own.partition(".")[2]) > decimals
    return f"{other:z.{decimals}f}" if is_finer else own


def bracketed(ends: Sequence[float] | None, form: Callable[[Any], str] = number) -> str:
    """Format an interval as [low, high]."""
    return f"[{form(ends[0])}, {form(ends[1])}]" if ends else number(None)


def with_interval(model: ModelRecord, metric: str, digits: int | None = None) -> str:
    """Format a model's test score, followed by its interval if it has one."""
    value, interval = model["test"].get(metric), model["intervals"].get(metric)
    ends = bracketed(interval, lambda end: number_like(end, value, digits))
    return f"{number(value, digits)} {ends}" if interval else number(value, digits)


def headlines(metrics: MetricsRecord) -> list[str]:
    """List the metrics to show. Where the hazard is rare, balanced accuracy replaces accuracy."""
    rare = metrics["comparison"]["metric"] == "balanced_accuracy"
    hidden = "accuracy" if rare else "balanced_accuracy"
    measured = next(iter(metrics["models"].values()))["test"]
    usual = [name for name in HEADLINES if name in measured and name != hidden]
    ranking = metrics["comparison"]["metric"]
    return usual if ranking in usual else [ranking, *usual]


def results_table(
    metrics: MetricsRecord, label: Label = str, shown: Sequence[str] = (), digits: int | None = None
) -> TextTable:
    """Tabulate the test metrics `shown`, or else the headline ones, with their 95% intervals."""
    shown, rows = shown or headlines(metrics), []
    for name, model in metrics["models"].items():
        scores = [with_interval(model, metric, digits) for metric in shown]
        rows.append([name, *scores, number(model["train"].get(shown[0]), digits)])
    train = Message("results.train_metric", metric=label(shown[0]))
    return TextTable([Message("results.model"), *map(label, shown), train], rows)


def rounded_score(metrics: MetricsRecord, metric: str, value: Any, ends: Any = None) -> str:
    """Write a score and any interval as precisely as the best model's score is known."""
    best = metrics["models"][metrics["comparison"]["best"]]
    cell = score_format(best["test"].get(metric), best["intervals"].get(metric))
    return f"{cell(value)} {bracketed(ends, cell)}" if ends else cell(value)


def rounded_results(metrics: MetricsRecord, label: Label, shown: Sequence[str]) -> TextTable:
    """Return `results_table` with only the digits that the data support."""
    cell, rows = partial(rounded_score, metrics), []
    for name, model in metrics["models"].items():
        scores = [cell(key, model["test"].get(key), model["intervals"].get(key)) for key in shown]
        rows.append([name, *scores, cell(shown[0], model["train"].get(shown[0]))])
    return TextTable(results_table(metrics, label, shown).header, rows)


def rounded_metrics(metrics: MetricsRecord, label: Label) -> TextTable:
    """Return `all_metrics` of the test rows, rounded as in `rounded_results`."""
    header, rows = all_metrics(metrics)
    tests = [model["test"] for model in metrics["models"].values()]
    cell = partial(rounded_score, metrics)
    rows = [[label(key), *(cell(key, test.get(key)) for test in tests)] for key, *_ in rows]
    return TextTable(header, rows)


def all_metrics(
    metrics: MetricsRecord, role: Role = "test", label: Label = str, digits: int | None = None
) -> TextTable:
    """Tabulate every metric of every model."""
    models = metrics["models"]
    scores = [model[role] for model in models.values()]
    names = dict.fromkeys(name for found in scores for name in found if name != "per_class")
    rows = [[label(name), *(number(found.get(name), digits) for found in scores)] for name in names]
    return TextTable([Message(f"results.metrics_{role}"), *models], rows)


def per_class(
    metrics: MetricsRecord, role: Role = "test", label: Label = str, digits: int | None = None
) -> TextTable:
    """Tabulate each model's metrics for each class."""
    shown = [name for name in PER_CLASS if role == "test" or name != "coverage"]
    rows = [
        [name, grade, *(number(values.get(metric), digits) for metric in shown)]
        for name, model in metrics["models"].items()
        for grade, values in model[role].get("per_class", {}).items()
    ]
    header = [Message("results.model"), Message("results.class"), *map(label, shown)]
    return TextTable(header, rows)


def per_site(metrics: MetricsRecord, digits: int | None = None) -> TextTable:
    """Tabulate each model's coverage at each site."""
    sites = {n: m["sets"]["per_site"] for n, m in metrics["models"].items() if m["sets"]}
    rows = [
        [site, str(found["rows"]), *(number(of[site]["coverage"], digits) for of in sites.values())]
        for site, found in next(iter(sites.values()), {}).items()
    ]
    coverages = [Message("results.model_coverage", model=name) for name in sites]
    return TextTable([Message("results.site"), Message("results.test_rows"), *coverages], rows)


def site_scores(metrics: MetricsRecord, label: Label = str, digits: int | None = None) -> TextTable:
    """Tabulate each model's test score at each site."""
    sites = {n: m["per_site"] for n, m in metrics["models"].items() if m.get("per_site")}
    first: dict[str, dict[str, float]] = next(iter(sites.values()), {})
    keys = dict.fromkeys(key for found in first.values() for key in found if key != "rows")
    columns = [(model, key) for key in keys for model in sites]
    rows = []
    for site, found in first.items():
        cells = [number(sites[model].get(site, {}).get(key), digits) for model, key in columns]
        rows.append([site, str(found["rows"]), *cells])
    scores = [Message("results.model_metric", model=m, metric=label(k)) for m, k in columns]
    return TextTable([Message("results.site"), Message("results.test_rows"), *scores], rows)


def constants(metrics: MetricsRecord, digits: int | None = None) -> TextTable:
    """Tabulate the fitted constants of every model that has any, with their 95% intervals."""
    rows = []
    form = partial(number, digits=digits) if digits else _four_digits
    for name, model in metrics["models"].items():
        intervals = model.get("constant_intervals") or {}
        for constant, value in (model.get("constants") or {}).items():
            interval = bracketed(intervals.get(constant), form)
            rows.append([name, constant, form(value), interval])
    header = ["results.model", "results.constant", "results.value", "results.interval"]
    return TextTable(list(map(Message, header)), rows)


def rounded_constants(metrics: MetricsRecord) -> TextTable:
    """Tabulate the fitted constants, each rounded to what its interval supports."""
    header, rows = constants(metrics)
    shown = []
    for name, constant, *cells in rows:
        model = metrics["models"][name]
        value = model["constants"][constant]
        ends = (model.get("constant_intervals") or {}).get(constant)
        if value is not None and ends and None not in ends:
            estimate, low, high = rounded_with_ends(value, *ends)
            cells = [estimate, f"[{low}, {high}]"]
        shown.append([name, constant, *cells])
    return TextTable(header, shown)


def _four_digits(value: float | None) -> str:
    """Format a constant, which unlike a score needs its significant digits at any size."""
    return number(None) if value is None else f"{value:.4g}"


def reversal_shares(metrics: MetricsRecord) -> dict[str, str]:
    """Return, by model, the percentage of steps in which it moves against `data.monotone`."""
    found = {name: model.get("reversals") for name, model in metrics["models"].items()}
    # Significant digits, since a rare reversal must not be rounded to none.
    return {name: f"{100 * share:.3g}%" for name, share in found.items() if share is not None}


def site_scope(run: RunFolder, label: Label = str) -> str:
    """Say what the test scores mean if whole sites were held out, or else return nothing."""
    group, split = run.data["group"], run.metrics["split"]
    if not group or split["method"] in ("last", "column", "file"):
        return ""
    group = label(group)
    if not (count := split["local_cases"]):
        return Message("results.new_site", group=group)
    if count == 1:
        return Message("results.one_local_case", group=group)
    return Message("results.local_cases", group=group, count=count)


def shares(weights: dict[str, float]) -> list[str]:
    return [f"{member} {share:.0%}" for member, share in weights.items()]


def weights(metrics: MetricsRecord) -> list[str]:
    """Return a line for each stack, with the share of each member."""
    return [
        Message("results.weights", model=name, shares=shares(model["weights"]))
        for name, model in metrics["models"].items()
        if model.get("weights")
    ]


def reversals(metrics: MetricsRecord) -> list[str]:
    """Return a line for each model that moves against `data.monotone`."""
    return [
        Message("results.reversals", model=name, share=share)
        for name, share in reversal_shares(metrics).items()
        if metrics["models"][name]["reversals"]
    ]


def protocol(metrics: MetricsRecord) -> Message:
    """Say how the test scores were obtained."""
    split = metrics["split"]
    if "rows_per_test" in split:
        sizes = {"rows": metrics["rows"], "test_rows": round(split["rows_per_test"])}
        return Message("results.protocol_repeated_shuffle", repeats=split["repeats"], **sizes)
    return Message(
        f"results.protocol_{split['method']}",
        rows=metrics["rows"],
        repeats=split["repeats"],
        folds=split["folds"],
        train_rows=split["train_rows"],
        test_rows=split["test_rows"],
    )


def conclusion(metrics: MetricsRecord, label: Label = str, digits: int | None = None) -> Message:
    """Say which model scores best, and whether its lead is more than noise."""
    comparison = metrics["comparison"]
    best, metric = comparison["best"], comparison["metric"]
    model = metrics["models"][best]
    value, ends = model["test"].get(metric), model["intervals"].get(metric)
    score = {"metric": label(metric), "score": rounded_score(metrics, metric, value, ends)}
    if digits:
        score["score"] = with_interval(model, metric, digits)
    if metric == "balanced_accuracy" and (ignored := _never_found(model)):
        return Message("results.no_useful_model", classes=ignored, **score)
    if len(metrics["models"]) == 1:
        return Message("results.only_model", model=best, **score)
    if rivals := comparison["within_noise"]:
        return Message("results.within_noise", model=best, rivals=listing(rivals, 50), **score)
    return Message("results.clear_lead", model=best, **score)


def _never_found(model: ModelRecord) -> str:
    """Name the classes that a model never finds, if it finds only one."""
    recalls = {grade: found["recall"] for grade, found in model["test"]["per_class"].items()}
    missed = [grade for grade, recall in recalls.items() if recall == 0]
    return listing(missed) if sum(map(bool, recalls.values())) <= 1 else ""


def safety(metrics: MetricsRecord, ordered: bool, models: Sequence[str] = ()) -> list[str]:
    """Word the missed hazards and the coverage of `models`, or else of the leading ones."""
    lines: list[str] = []
    for name in models or _leading_models(metrics):
        model = metrics["models"][name]
        lines += missed_hazards(metrics, name, ordered)
        if model["sets"]:
            lines.append(_coverage(name, model["sets"]))
    return lines


def _leading_models(metrics: MetricsRecord) -> list[str]:
    """Return the best model and the one that `predict` uses, leaving out a baseline."""
    best, default = metrics["comparison"]["best"], metrics["default_model"]
    names = [name for name in (best, default) if not is_baseline(metrics["models"][name])]
    return list(dict.fromkeys(names or [default]))


def missed_hazards(metrics: MetricsRecord, name: str, ordered: bool) -> list[str]:
    """Word how often a model missed the most severe grade or the rare class, if there is one."""
    if not ordered and metrics["comparison"]["metric"] != "balanced_accuracy":
        return []
    per_class = metrics["models"][name]["test"]["per_class"]
    rarest = min(per_class, key=lambda grade: per_class[grade]["support"] or float("inf"))
    grade = list(per_class)[-1] if ordered else rarest
    kind = Message("results.most_severe" if ordered else "results.rarest")
    recall, cases = per_class[grade]["recall"], per_class[grade]["support"]
    if recall is None:
        return [Message("results.hazard_untested", kind=kind, grade=grade)]
    missed = round((1 - recall) * cases)
    line = Message("results.missed", model=name, missed=missed, cases=cases, grade=grade, kind=kind)
    return [Message("results.use_min_recall", missed=line) if recall < 0.5 and ordered else line]


def _coverage(name: str, sets: "Coverage") -> Message:
    by_class = sets["per_class"].items()
    parts = [Message("results.of_class", grade=grade, share=share) for grade, share in by_class]
    if sites := {site: at for site, at in sets["per_site"].items() if at["rows"] >= SITE_ROWS}:
        worst = min(sites, key=lambda site: sites[site]["coverage"])
        parts.append(Message("results.worst_site", site=worst, least=SITE_ROWS, **sites[worst]))
    shared = {"model": name, "confidence": sets["confidence"], "coverage": sets["coverage"]}
    shared["details"] = Message("results.details", items=listing(parts)) if parts else ""
    if not sets["per_class"]:
        return Message("results.interval_coverage", width=number(sets["mean_size"], 3), **shared)
    return Message(
        "results.set_coverage", size=sets["mean_size"], full=sets["all_classes"], **shared
    )


def falls_short(coverage: float, confidence: float, rows: int, tests: int = 1) -> bool:
    """Tell whether a coverage is significantly low, with Bonferroni's correction for `tests`."""
    # A score test with a continuity correction.
    excess_misses = (confidence - coverage) * rows - 0.5
    critical = NormalDist().inv_cdf(1 - SHORTFALL_CHANCE / tests)
    beyond_luck = excess_misses > critical * math.sqrt(rows * confidence * (1 - confidence))
    return beyond_luck and confidence - coverage >= SHORTFALL


def short_coverage(metrics: MetricsRecord, name: str) -> Iterator[Message]:
    """Warn where a model's sets or intervals clearly fell short on the test rows."""
    model = metrics["models"][name]
    if not (sets := model["sets"]):
        return
    confidence, by_class = sets["confidence"], sets["per_class"]
    shared, tests = {"model": name, "confidence": confidence}, 1 + len(by_class)
    if falls_short(sets["coverage"], confidence, metrics["split"]["test_rows"], tests):
        code = "results.sets_short" if by_class else "results.intervals_short"
        yield Message(code, coverage=sets["coverage"], **shared)
    for grade, coverage in by_class.items():
        if falls_short(coverage, confidence, model["test"]["per_class"][grade]["support"], tests):
            yield Message("results.grade_short", grade=grade, coverage=coverage, **shared)


def coverage_warnings(metrics: MetricsRecord) -> list[str]:
    """Return `short_coverage` for the best model and the one that `predict` uses."""
    return [line for name in _leading_models(metrics) for line in short_coverage(metrics, name)]


def model_warnings(metrics: MetricsRecord, name: str) -> list[str]:
    """Return what the run found that a user of this one model must know."""
    notes = [n for n in metrics["notes"] if getattr(n, "arguments", {}).get("model") == name]
    return [*notes, *short_coverage(metrics, name)]


def choices(metrics: MetricsRecord, label: Label = str) -> list[str]:
    """Return a line for each tuned model, with what was chosen and its inner score."""
    tunings = {name: model["tuning"] for name, model in metrics["models"].items()}
    return [_choice(name, tuning, label) for name, tuning in tunings.items() if tuning]


def _choice(name: str, tuning: "TuningSummary", label: Label) -> Message:
    metric = label(tuning["metric"])
    if tuning["class"]:
        metric = Message("results.metric_of_class", metric=metric, grade=tuning["class"])
    shared = {"model": name, "metric": metric, "score": number(tuning["score"])}
    if tuning["method"] == "kcv":
        code = "results.kcv_accepted" if tuning["accepted"] else "results.kcv_not_accepted"
        mean = number(tuning["mean_over_attempts"])
        return Message(code, attempt=tuning["attempt"], of=tuning["attempts"], mean=mean, **shared)
    chosen = [f"{key} {value}" for key, value in tuning["chosen"].items()]
    return Message("results.tuner_chose", tuner=tuning["method"], chosen=chosen, **shared)


def gate_line(gate: GateRecord) -> Message:
    """Say whether one entry of `require` was met, with its value and bounds."""
    both = {"min": gate["min"], "max": gate["max"]}
    sides = {side: bound for side, bound in both.items() if bound is not None}
    bounds = Message(f"results.bounds_{'_'.join(sides)}", **sides) if sides else ""
    value = Message("results.undefined") if gate["value"] is None else f"{gate['value']:.6g}"
    if gate["value"] is None and gate["key"].startswith("designs."):
        return Message("designs.gate_missed", key=gate["key"], bounds=bounds)
    code = "results.gate_passed" if gate["passed"] else "results.gate_missed"
    return Message(code, key=gate["key"], value=value, bounds=bounds)


def missed_gates(metrics: MetricsRecord) -> list[str]:
    return [gate_line(gate) for gate in metrics["gates"] if not gate["passed"]]


def warnings(run: RunFolder) -> list[str]:
    """Return what a reader must know before trusting the scores."""
    notes = pressing(run.metrics["notes"]) + coverage_warnings(run.metrics)
    return data_warnings(run.data) + notes + run.outdated_results()


def pressing(notes: Sequence[str]) -> list[str]:
    """Return the notes that are worth a warning. `check` also lists the minor ones."""

    def is_minor(note: str) -> bool:
        code, about = getattr(note, "code", ""), getattr(note, "arguments", {})
        if code == "fitting.linked_groups":
            return 2 * about["blocks"] > about["groups"]
        # A class this small has a serious finding of its own.
        if code == "fitting.class_untrained":
            return about["rows"] < 3
        return code == "fitting.fold_per_block"

    return [note for note in notes if not is_minor(note)]


def data_warnings(data: DataRecord) -> list[str]:
    """Return the serious findings, after a list of any lost cases that they do not name."""
    dropped = [row["row"] for row in data["dropped"] if _is_loss(row["reason"], data["target"])]
    listed = {
        row
        for finding in data["findings"]
        if finding["serious"] and finding["kind"] in ("incomplete_rows", "summary_rows")
        for row in finding["rows"]
    }
    if not (dropped := [row for row in dropped if row not in listed]):
        return serious_findings(data)
    summary = Message("results.rows_dropped", count=len(dropped), rows=listing(dropped, 4))
    return [summary, *serious_findings(data)]


def _is_loss(reason: str, target: str) -> bool:
    """Tell whether a dropped row was a case: it has an outcome, and the config does not list it."""
    if not isinstance(reason, Message):
        return True
    if reason.code == "tables.incomplete_row":
        return target not in getattr(reason.arguments["columns"], "arguments", {}).get("items", ())
    return reason.code != "tables.in_skip_lines"


def serious_findings(data: DataRecord) -> list[str]:
    return [finding["message"] for finding in data["findings"] if finding["serious"]]


def markdown_text(text: object) -> str:
    """Escape text so that Markdown shows no markup, HTML, links, mentions or maths in it."""
    plain = re.sub(r"([\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", printable(text))
    # A zero-width space keeps a mention or an address from becoming a link.
    return html.escape(plain, quote=False).replace("@", "@&#8203;").replace("://", ":&#8203;//")


def markdown(table: TextTable) -> str:
    lines = [[markdown_text(cell) for cell in row] for row in (table.header, *table.rows)]
    lines.insert(1, ["---"] * len(table.header))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + "\n"
