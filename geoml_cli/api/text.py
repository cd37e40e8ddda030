"""The commands' results as lines of plain text. Those of one run are in `run_text`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from geoml_cli.messages import LANGUAGE, Message, translated
from geoml_cli.queries.verify_record import Verification
from geoml_cli.runs.diff_text import accepted_lines as accepted_lines
from geoml_cli.runs.diff_text import diff_lines as diff_lines
from geoml_cli.runs.diff_text import markdown_lines as markdown_lines
from geoml_cli.runs.diff_text import missed_gate_lines as missed_gate_lines
from geoml_cli.runs.files import to_json as to_json
from geoml_cli.runs.junit import Outcome
from geoml_cli.runs.record import MetricsRecord
from geoml_cli.runs.text import SYNTHETIC, number
from geoml_cli.terminal import table_lines
from geoml_cli.text import listing, rounded, rounded_with_ends

AUDIT_GAPS = ("gap", "own_effect")


def metric_label(key: str) -> str:
    """Return a metric's name: in English its config key, and otherwise a translation."""
    if LANGUAGE.get() == "en":
        return key
    from geoml_cli.report.labels import metric_name

    return metric_name(key)


def _headings(*names: str) -> list[str]:
    return [Message(f"cli.column_{name}") for name in names]


def list_lines(runs: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return a table of what `list_runs` found, with a column for each key that was swept."""
    from geoml_cli.models.declaration import spell

    keys = list(dict.fromkeys(key for run in runs for key in run["swept"]))
    rows = []
    for run in runs:
        swept, metrics = run["swept"], run["metrics"]
        start = [run["run"].name, *(spell(swept[key]) if key in swept else "" for key in keys)]
        if metrics is None:
            rows.append([*start, "", "", Message("cli.unreadable"), ""])
            continue
        passed = [gate["passed"] for gate in metrics["gates"]]
        gates = Message("cli.gates_passed" if all(passed) else "cli.gates_missed") if passed else ""
        rows.append([*start, *_score_cells(metrics), gates])
    last = _headings("rows", "best_model", "test_score", "gates")
    if not any(row[-1] for row in rows):
        last, rows = last[:-1], [row[:-1] for row in rows]
    return table_lines([*_headings("run"), *keys, *last], rows)


def _score_cells(metrics: MetricsRecord) -> list[str]:
    """Return cells for a table of runs: the number of rows, the best model and its score."""
    model, metric = metrics["comparison"]["best"], metrics["comparison"]["metric"]
    rows = str(metrics["rows"])
    if metrics["synthetic"]:
        rows = Message("results.synthetic_rows", rows=metrics["rows"])
    record = metrics["models"][model]
    value, ends = record["test"].get(metric), record["intervals"].get(metric)
    score = number(value)
    if ends and value is not None:
        score = "{} [{}, {}]".format(*rounded_with_ends(value, *ends))
    return [rows, model, f"{metric_label(metric)} {score}"]


def batch_lines(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """Yield a line for each run, and each missed gate. Of a sweep, only what went wrong."""
    rows = []
    for outcome in outcomes:
        if outcome.exit_code or not outcome.swept:
            metrics = outcome.run.metrics if outcome.run else None
            cells = _score_cells(metrics) if metrics else [""] * 3
            rows.append([outcome.name, outcome.status, *cells])
    if rows:
        yield from table_lines(_headings("run", "status", "rows", "best_model", "test_score"), rows)
    for outcome in outcomes:
        yield from (Message("text.at", place=outcome.name, problem=gate) for gate in outcome.missed)


def check_lines(runs: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Yield what `check` found. Of a sweep's runs with the same findings, the first is shown."""
    shown: set[str] = set()
    for found in runs:
        ignored = ("name", "swept", "models", "fits")
        if (key := repr([found[key] for key in found if key not in ignored])) not in shown:
            yield from [""] if shown else []
            yield from _check_lines(found)
            shown.add(key)
    if len(runs) > 1:
        fits = sum(found["fits"] for found in runs)
        yield from ("", Message("tables.check_sweep", count=len(runs), fits=fits))


def _check_lines(found: Mapping[str, Any]) -> Iterator[str]:
    """Yield what `check` found for one run."""
    title = "tables.check_title_synthetic" if found["synthetic"] else "tables.check_title"
    named = {key: found[key] for key in ("name", "rows", "target")}
    yield Message(title, task=translated(found["task"]), **named)
    yield from found["reading"]
    yield Message("tables.check_features", names=listing(found["features"], 100))
    if found["classes"]:
        counts = listing((f"{name} {n}" for name, n in found["class_counts"].items()), 100)
        code = "tables.check_ordered" if found["ordered"] else "tables.check_unordered"
        yield Message(code, counts=counts)
    yield from _dropped_lines(found["dropped"])
    yield ""
    # The dropped rows are listed above.
    findings = [f for f in found["findings"] if f["serious"] or f["kind"] != "incomplete_rows"]
    yield Message("tables.check_findings" if findings else "tables.check_no_findings")
    for finding in findings:
        text = finding["message"]
        if finding["serious"]:
            text = Message("tables.check_serious", finding=text)
        yield f"- {text}"
    split = {"count": found["splits"], "method": found["split"], "rows": found["test_rows"]}
    yield from ("", Message("tables.check_splits", metric=metric_label(found["metric"]), **split))
    yield from (*(f"- {note}" for note in found["notes"]), "")
    header = [Message(f"tables.heading_{name}") for name in ("model", "candidates", "fits")]
    rows = [[name, f"{n['candidates']:,}", f"{n['fits']:,}"] for name, n in found["models"].items()]
    yield from table_lines(header, rows)
    yield Message("tables.check_fits", fits=found["fits"])


def _dropped_lines(dropped: list[dict[str, Any]]) -> Iterator[Message]:
    """Yield a line for each file and kind of reason. `--json` lists every row."""
    from geoml_cli.tables.read.sheet import spell_lines

    groups: dict[tuple[str | None, str], list[dict[str, Any]]] = {}
    for row in dropped:
        groups.setdefault((row["file"], row["reason"].code), []).append(row)
    for (file, _), rows in groups.items():
        if len(rows) == 1:
            code = "tables.check_dropped_from" if file else "tables.check_dropped"
            yield Message(code, **rows[0])
            continue
        lines = spell_lines([row["line"] for row in rows])
        if file:
            lines = Message("cli.lines_in_file", file=file, lines=lines)
        reasons = listing(dict.fromkeys(row["reason"] for row in rows), 5)
        yield Message("cli.dropped_rows", count=len(rows), lines=lines, reasons=reasons)


def audit_lines(found: Mapping[str, Any]) -> Iterator[str]:
    """Yield what `audit` found."""
    rows, tried = [], set()
    for name, protocols in found["models"].items():
        sound, seeded = protocols["sound"]["score"] or 0, protocols["sound"].get("per_seed") or [0]
        # Seeds may agree by chance, and that makes no score precise to four digits.
        step = max((max(seeded) - min(seeded)) / 4, abs(sound) / 100)
        for key, row in protocols.items():
            if row["score"] is None:
                continue
            tried.add(key)
            score, low, high = (
                rounded(value, step, like=sound)
                for value in (row["score"], min(row["per_seed"]), max(row["per_seed"]))
            )
            gaps = ["", ""]
            if key != "sound":
                gaps = [_signed(rounded(row[gap], step, like=sound)) for gap in AUDIT_GAPS]
            spread = Message("cli.audit_range", low=low, high=high)
            rows.append([name, row["title"], score, spread, *gaps])
    seeds = Message("cli.audit_seeds", seeds=found["seeds"])
    metric = metric_label(found["metric"])
    header = [*_headings("model", "protocol"), metric, seeds, *_headings(*AUDIT_GAPS)]
    grouped = "ignoring_groups" in tried
    copied = {"splitting_copies", "oversampling_first"} <= tried
    shown = len(header) if grouped or copied else len(header) - 1
    yield from table_lines(header[:shown], [row[:shown] for row in rows])
    yield from ("", Message("cli.audit_sound"))
    if grouped:
        yield Message("cli.audit_groups")
    if copied:
        yield Message("cli.audit_copies")
    yield from _not_tried(found["models"])
    if found["synthetic"]:
        yield SYNTHETIC


def _signed(text: str) -> str:
    return text if text.startswith("-") else f"+{text}"


def _not_tried(models: dict[str, Any]) -> Iterator[Message]:
    """Yield each reason to skip a protocol, with the models unless it holds for all."""
    skipped_for: dict[tuple[str, str], list[str]] = {}
    for name, protocols in models.items():
        for row in protocols.values():
            if row["score"] is None:
                skipped_for.setdefault((row["title"], row["reason"]), []).append(name)
    titles_of: dict[tuple[tuple[str, ...], str], list[str]] = {}
    for (title, reason), names in skipped_for.items():
        titles_of.setdefault((tuple(names), reason), []).append(title)
    for (concerned, reason), titles in titles_of.items():
        if len(concerned) == len(models):
            yield Message("cli.audit_not_tried", title=titles, reason=reason)
        else:
            yield Message("cli.audit_not_tried_for", models=concerned, title=titles, reason=reason)


def model_lines(parts: Mapping[str, Any]) -> Iterator[str]:
    """Yield what `list_models` describes."""
    for kind in ("models", "tuners"):
        for name, part in parts[kind].items():
            yield Message(f"cli.summary_{kind}", name=name, summary=part["summary"])
            if keys := part["keys"]:
                yield from table_lines(_headings(*keys[0]), [list(key.values()) for key in keys])
            if part.get("space"):
                yield Message("cli.default_space", space=str(part["space"]))
            yield ""
    rows = []
    for metric in parts["metrics"]:
        better = Message(f"cli.better_{metric['better']}")
        rows.append([metric["metric"], translated(metric["task"]), better, metric["meaning"]])
    yield from table_lines(_headings("metric", "task", "better", "meaning"), rows)


def verdict_lines(verdict: Verification) -> Iterator[str]:
    """Yield what `geoml verify` prints: a table of the checks, and then its remarks."""
    from geoml_cli.queries.sentences import describe_verdict

    yield from (Message("verify.heading", model=verdict["model"], rows=verdict["rows"]), "")
    rows = []
    for check in verdict["checks"]:
        if check["found"] is None:
            result = ""
        elif check["worse"]:
            result = Message("verify.check_worse", p=check["p_value"])
        else:
            result = Message("verify.check_fine")
        # New cases are few, so two digits are all that they support.
        pair = check["promised"], check["found"]
        size = min((abs(one) for one in pair if one), default=0)
        scores = [number(None) if one is None else rounded(one, size, like=size) for one in pair]
        rows.append([metric_label(check["name"]), *scores, result])
    if rows:
        names = ("check", "promised", "found", "result")
        yield from (*table_lines([Message(f"verify.column_{name}") for name in names], rows), "")
    yield from describe_verdict(verdict)
