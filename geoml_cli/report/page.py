"""Writes report.html, which needs no network and runs no script, and the summary for notebooks."""

import re
from collections.abc import Sequence
from typing import Any

import jinja2
from markupsafe import Markup, escape

from geoml_cli.evaluation.conformal import DEFAULT_CONFIDENCE
from geoml_cli.messages import Message
from geoml_cli.report import equations
from geoml_cli.report.labels import closed_up, metric_name
from geoml_cli.report.methods import References, methods
from geoml_cli.report.panel import Gallery, Plot
from geoml_cli.report.render import SavedFigure
from geoml_cli.report.results import NARROWER, RunResults
from geoml_cli.report.tables import parameter_notes, rounded_for_page
from geoml_cli.report.verdict import Verdict
from geoml_cli.runs import text
from geoml_cli.runs.design_text import saved_designs
from geoml_cli.runs.folder import RunFolder
from geoml_cli.text import printable


def fill(template: str, **values: Any) -> str:
    """Fill one of the package's HTML templates. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("geoml_cli", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.filters["with_code"] = _with_code
    environment.globals.update(message=Message, closed_up=closed_up)
    return environment.get_template(template).render(**values)


def page(
    results: RunResults,
    text_tables: dict[str, text.TextTable],
    galleries: dict[str, list[Gallery]],
    figures: dict[Plot, tuple[Sequence[Plot], SavedFigure]],
    other_figures: Sequence[str] = (),
) -> str:
    """Return the HTML, given tables by name, galleries by section and figures by first panel.

    `other_figures` are those that could be drawn, and were not.
    """
    verdict = Verdict(results)
    metrics, data, references = results.labelled_metrics, results.data, References()
    passed = [text.gate_line(gate) for gate in metrics["gates"] if gate["passed"]]
    warnings = list(map(results.labels.within, text.warnings(results.run)))
    return fill(
        "report/page.html",
        tables=text_tables | rounded_for_page(results),
        notes=parameter_notes(results),
        galleries=galleries,
        figures=figures,
        methods=methods(results, references),
        references=references,
        equations=equations.as_html(results),
        name=metrics["name"],
        target=results.label(data["target"]),
        synthetic=text.SYNTHETIC if metrics["synthetic"] else "",
        protocol=text.protocol(metrics),
        conclusion=text.conclusion(metrics, metric_name, results.digits),
        answers=verdict.answers(),
        tone="good" if verdict.kind == "yes" else "doubtful" if verdict.is_usable else "bad",
        other_figures=other_figures,
        safety=text.safety(metrics, data["ordered"]),
        default_model=printable(metrics["default_model"]) if len(results.models) > 1 else "",
        gains=_gains_caption(results),
        designs=saved_designs(results.run),
        checks=text.reversals(metrics) + passed,
        warnings=text.missed_gates(metrics) + warnings,
        remarks=[found["message"] for found in data["findings"] if not found["serious"]],
        reading=list(data["reading"]),
        choices=text.choices(metrics, metric_name) + text.weights(metrics),
        first_repeat=results.first_repeat,
        regression=not results.classes,
        undefined=_undefined(results),
        folds_without_auc=results.folds_without_auc,
    )


def _with_code(sentence: str) -> Markup:
    """Escape a sentence, and set what stands between backticks as code."""
    escaped = str(escape(closed_up(printable(sentence))))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escaped))


def _printable(value: Any) -> Any:
    """Spell out control characters in all but the template's own markup."""
    return value if hasattr(value, "__html__") else printable(value)


def _undefined(results: RunResults) -> dict[str, dict[str, None]]:
    """Return each reason for an n/a among the test scores, with the metrics that it explains."""
    metrics: dict[str, dict[str, None]] = {}
    for model in results.models.values():
        for key, reason in model["undefined"].items():
            part, *_, metric = key.split(".")
            if part != "train":
                name = Message("report.interval") if part == "intervals" else metric_name(metric)
                metrics.setdefault(reason, {})[name] = None
    return metrics


def _gains_caption(results: RunResults) -> str:
    """Say how far about five local cases narrow the interval, and how that was measured."""
    if not results.gains:
        return ""
    gain, ratio = results.typical_gain
    code = "report.testing_narrows" if ratio <= NARROWER else "report.testing_does_not_narrow"
    finding = Message(code, count=gain["local_cases"], confidence=DEFAULT_CONFIDENCE, ratio=ratio)
    model = results.labelled_metrics["default_model"]
    return Message("report.gains_caption", finding=finding, model=model, sites=gain["sites"])


def fragment(heading: str, lead: Sequence[str], table: text.TextTable, notes: Sequence[str]) -> str:
    """Return a notebook's HTML for a heading, the leading sentences, a table and its notes."""
    return fill("report/notebook.html", heading=heading, lead=lead, table=table, notes=notes)


def run_html(run: RunFolder) -> str:
    """Return a notebook's HTML for a run's conclusion, test scores and warnings."""
    results = RunResults(run)
    metrics, digits = results.labelled_metrics, results.digits
    heading = Message("text.at", place=metrics["name"], problem=text.protocol(metrics))
    lead: list[str] = [text.SYNTHETIC] if metrics["synthetic"] else []
    lead.append(text.conclusion(metrics, metric_name, digits))
    table = text.results_table(metrics, results.metric_label, results.shown_metrics, digits)
    notes = [Message("results.caption"), text.site_scope(run, results.labels.column)]
    notes += [*text.safety(metrics, run.data["ordered"]), *text.missed_gates(metrics)]
    return fragment(heading, lead, table, [*notes, *text.warnings(run)])
