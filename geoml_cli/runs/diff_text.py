"""Words what `diff`, `rerun` and `accept` found: causes, then designs, then scores.

A text is a list of passages, which the terminal, Markdown and JUnit each lay out in their own way.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

from geoml_cli.messages import Message
from geoml_cli.runs.accept import Accepted
from geoml_cli.runs.diff import ABSENT, CAUSES, Change, Diff, MainScore
from geoml_cli.runs.junit import Case
from geoml_cli.runs.pairs import FolderDiff, RunPair
from geoml_cli.runs.text import (
    HEADLINES,
    SYNTHETIC,
    TextTable,
    markdown,
    markdown_text,
    number,
    score_format,
)
from geoml_cli.terminal import table_lines

EFFECTS: Final = ("params", "constants", "metrics", "confusion", "predictions")
# The lines of one table, and the characters of one cell, unless all are asked for.
FEW_ROWS, FEW_RUNS, SHORT_CELL = 5, 12, 40


class Passage(NamedTuple):
    """A title over a table or some sentences, or a sentence alone."""

    title: str
    table: TextTable | None = None
    lines: Sequence[str] = ()


def verdict(found: Diff) -> Message:
    """Say in one sentence whether two runs agree."""
    if found["agree"]:
        return Message("results.agree", tolerance=found["tolerance"])
    if not found["metrics"] and not found["predictions"]:
        return Message("results.designs_differ")
    counts = {"metrics": len(found["metrics"]), "predictions": len(found["predictions"])}
    return Message("results.differ", **counts, compared=found["predictions_compared"])


def passages(found: Diff, details: bool) -> Iterator[Passage]:
    """Yield the causes, the designs and the main scores, and with `details` every other change."""
    for part in CAUSES:
        if found[part]:
            yield _changes(part, found[part], details)
    if found["rows_reordered"]:
        yield Passage(Message("results.rows_reordered"))
    if found["splits_changed"]:
        yield Passage(Message("results.splits_changed"))
    yield from effects(found, details)


def effects(found: Diff, details: bool) -> Iterator[Passage]:
    """Yield the passages that follow the causes."""
    if found["designs"]:
        yield Passage(Message("results.part_designs"), lines=found["designs"])
    if found["metrics"] or not found["agree"]:
        yield _main_scores(found)
    if details:
        yield from (_changes(part, found[part], details) for part in EFFECTS if found[part])
    elif found["metrics"] and not any(_has_moved(score, found) for score in found["scores"]):
        # The main scores do not show why the runs differ.
        yield _changes("metrics", found["metrics"], details)


def _main_scores(found: Diff) -> Passage:
    """Tabulate each model's main score in both runs."""
    tested = (change for change in found["predictions"] if change["role"] == "test")
    changed = Counter(change["model"] for change in tested if change["change"] == "predicted")
    rows = [
        [score["model"], *_score_cells(score, found), str(changed[score["model"]])]
        for score in found["scores"]
    ]
    header = [_word(term) for term in ("model", "a", "b", "change", "predictions")]
    title = Message("results.part_scores", metric=found["scores"][0]["metric"])
    a, b = found["default_models"]
    notes = [Message("results.other_default", a=a, b=b)] if a != b else []
    notes += [SYNTHETIC] if found["synthetic"] else []
    return Passage(title, TextTable(header, rows), notes)


def _has_moved(score: MainScore, found: Diff) -> bool:
    """Tell whether a main score has changed by more than the tolerance."""
    keys = (score["model"], f"{score['model']}.test.{score['metric']}")
    return any(change["key"] in keys for change in found["metrics"])


def _score_cells(score: MainScore, found: Diff) -> list[str]:
    """Return both scores, rounded as a run prints them, and any change beyond the tolerance."""
    a, b = score["a"], score["b"]
    first = found["scores"][0]
    form = score_format(first["b"] if isinstance(first["b"], float) else None, first["interval"])
    cells = [Message("results.absent") if value == ABSENT else form(value) for value in (a, b)]
    if not isinstance(a, float) or not isinstance(b, float):
        return [*cells, ""]
    if not _has_moved(score, found):
        return [*cells, "0"]
    return [*cells, f"{'+' if b > a else '-'}{number(abs(b - a), digits=2)}"]


def _changes(part: str, changes: list[Change], details: bool) -> Passage:
    """Tabulate one part of a diff, under a title that counts its changes."""
    kinds = Counter(change["change"] for change in changes if "change" in change)
    counts = [f"{_word(kind)} {n}" for kind, n in kinds.items()] or len(changes)
    about = {"title": Message(f"results.part_{part}"), "counts": counts}
    shown = sorted(changes, key=_display_order)[: None if details else FEW_ROWS]
    title = Message("results.changes", **about)
    if len(shown) < len(changes):
        title = Message("results.first_changes", shown=len(shown), **about)
    # For a key, null is a value like any other.
    has_keys = "key" in shown[0]
    fields = [name for name in shown[0] if has_keys or any(one[name] is not None for one in shown)]
    rows = [[_cell(change, field) for field in fields] for change in shown]
    if not details:
        rows = [[_short(cell) for cell in row] for row in rows]
    return Passage(title, TextTable([_word(field) for field in fields], rows))


def _word(term: str) -> Message:
    """Translate the name of a field, a kind of change, a role or a status."""
    return Message(f"results.diff_{term.replace(' ', '_')}")


def _display_order(change: Change) -> tuple[bool, bool]:
    """Return a sort key that puts changed grades and headline test metrics first."""
    if "role" in change:
        return change["change"] != "predicted", change["role"] != "test"
    steps = change.get("key", "").split(".")
    return len(steps) > 1 and not (steps[-2] == "test" and steps[-1] in HEADLINES), "train" in steps


def _cell(change: Change, field: str) -> str:
    value = change[field]
    if field in ("change", "role"):
        return _word(value)
    if value is None:
        return "null" if "key" in change else ""
    if value == ABSENT:
        return Message("results.absent")
    if isinstance(value, dict):
        return Message("results.present")
    return _spelt(value)


def _spelt(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _short(text: str) -> str:
    """Cut out the middle of a long text, since keys and lists mostly differ at their ends."""
    half = SHORT_CELL // 2
    return text if len(text) <= SHORT_CELL else f"{text[: half - 1]}…{text[-half:]}"


def run_label(run: Mapping[str, Any]) -> str:
    """Name a run of a folder, with its values if it is part of a sweep."""
    values = [f"{key}={_spelt(value)}" for key, value in run["swept"].items()]
    return " ".join([run["name"], *values])


def folder_verdict(found: FolderDiff) -> Message:
    """Say in one sentence whether all the runs agree."""
    runs = len(found["runs"])
    if found["agree"]:
        return Message("results.all_agree", count=runs, tolerance=found["tolerance"])
    changed = sum(pair["status"] != "agree" for pair in found["runs"])
    return Message("results.some_differ", changed=changed, count=runs)


def pair_verdict(pair: RunPair) -> Message:
    """Say in one sentence what became of one run."""
    if pair["diff"]:
        return verdict(pair["diff"])
    return Message(f"results.run_{pair['status']}", folder=pair["a"] or pair["b"])


def folder_passages(found: FolderDiff, details: bool) -> Iterator[Passage]:
    """Yield a line for each run, those that differ first, and then the designs that changed."""
    pairs = sorted(found["runs"], key=lambda pair: pair["status"] == "agree")
    shown = pairs if details else pairs[:FEW_RUNS]
    header = [_word(term) for term in ("run", "result", "cause", "score")]
    rows = [[run_label(p), _word(p["status"]), _cause(p["diff"]), _score(p["diff"])] for p in shown]
    notes = []
    if hidden := Counter(pair["status"] for pair in pairs[len(shown) :]):
        counts = [f"{_word(status)} {count}" for status, count in hidden.items()]
        notes.append(Message("results.more_runs", counts=counts))
    diffs = [(run_label(pair), pair["diff"]) for pair in pairs if pair["diff"]]
    if any(diff["synthetic"] for _, diff in diffs):
        notes.append(Message("results.some_synthetic"))
    yield Passage("", TextTable(header, rows), notes)
    designs = [
        Message("text.at", place=label, problem=line)
        for label, diff in diffs
        for line in diff["designs"]
    ]
    if designs:
        yield Passage(Message("results.part_designs"), lines=designs)


def _cause(found: Diff | None) -> str:
    """Name the first possible cause of a difference, and count the others."""
    if not found:
        return ""
    changes = [change for part in CAUSES for change in found[part]]
    if any(change["key"] == "format" for change in found["versions"]):
        # A key that the older format lacks is seldom the cause.
        changes.sort(key=lambda change: ABSENT in (change["a"], change["b"]))
    causes = list(map(_one_cause, changes))
    causes += [Message("results.cause_order")] if found["rows_reordered"] else []
    if len(causes) > 1:
        return Message("results.cause_and_more", cause=causes[0], more=len(causes) - 1)
    return causes[0] if causes else ""


def _one_cause(change: Change) -> Message:
    values = {side: _short(_cell(change, side)) for side in ("a", "b")}
    if "key" in change:
        return Message("results.cause_key", key=change["key"], **values)
    row = change["row"]
    if change["change"] == "edited":
        return Message("results.cause_edited", row=row, column=change["column"], **values)
    return Message(f"results.cause_{change['change']}", row=row)


def _score(found: Diff | None) -> str:
    """Give the main score of the model that `predict` uses, and its change if it has moved."""
    if not found:
        return ""
    score = found["scores"][0]
    a, b, change = _score_cells(score, found)
    text = f"{score['model']} {score['metric']} {a}"
    if not _has_moved(score, found):
        return text
    return f"{text} → {b} ({change})" if a == b else f"{text} → {b}"


def as_markdown(passages: Iterable[Passage]) -> Iterator[str]:
    """Yield the lines of some passages as Markdown."""
    for title, table, lines in passages:
        yield from (f"**{markdown_text(title)}**", "") if title else []
        yield from markdown(table).split("\n") if table else []
        for line in lines:
            yield from (markdown_text(line), "")


def diff_lines(found: Any, details: bool = False) -> Iterator[str]:
    """Yield the differences between two runs, or two sets of runs, and then the verdict."""
    if "runs" in found:
        yield from _plain(folder_passages(found, details))
        for pair in _changed(found) if details else []:
            yield from (f"== {run_label(pair)}", *_pair_lines(pair, details), "")
        yield folder_verdict(found)
    else:
        yield from _run_lines(found, details)
    if not found["agree"] and not details:
        yield Message("cli.see_details")


def _changed(found: FolderDiff) -> list[RunPair]:
    return [pair for pair in found["runs"] if pair["status"] != "agree"]


def _run_lines(found: Diff, details: bool) -> Iterator[str]:
    yield from (f"a: {found['a']}", f"b: {found['b']}", "")
    yield from _plain(passages(found, details))
    yield verdict(found)


def _pair_lines(pair: RunPair, details: bool) -> list[str]:
    return list(_run_lines(pair["diff"], details)) if pair["diff"] else [pair_verdict(pair)]


def _plain(passages: Iterable[Passage]) -> Iterator[str]:
    for title, table, lines in passages:
        yield from [title] if title else []
        yield from table_lines(*table) if table else []
        yield from (*lines, "")


def markdown_lines(found: Any, details: bool = False) -> Iterator[str]:
    """Yield the verdict and the differences as Markdown, with each changed run folded away."""
    if "runs" not in found:
        yield from (f"### {verdict(found)}", "")
        yield from _run_markdown(found, details)
        return
    yield from (f"### {folder_verdict(found)}", "")
    yield from as_markdown(folder_passages(found, details))
    for pair in _changed(found)[: None if details else FEW_RUNS]:
        yield from ("<details><summary>", "", markdown_text(run_label(pair)), "")
        yield from ("</summary>", "", markdown_text(pair_verdict(pair)), "")
        yield from _run_markdown(pair["diff"], details) if pair["diff"] else []
        yield from ("</details>", "")


def _run_markdown(found: Diff, details: bool) -> Iterator[str]:
    yield from (f"- a: {markdown_text(found['a'])}", f"- b: {markdown_text(found['b'])}", "")
    yield from as_markdown(passages(found, details))


def junit_cases(pairs: Sequence[RunPair]) -> Iterator[Case]:
    """Yield a test case for each run, which fails if it differs, is absent or missed a gate."""
    for pair in pairs:
        case = Case(run_label(pair), "geoml.diff", output=_pair_lines(pair, details=False))
        reasons: list[str] = [] if pair["status"] == "agree" else [pair_verdict(pair)]
        reasons += [*(pair["diff"]["designs"] if pair["diff"] else []), *pair["problems"]]
        if reasons:
            result = "error" if pair["status"] == "failed" else "failure"
            case = case._replace(result=result, reasons=reasons)
        yield case


def missed_gate_lines(found: FolderDiff) -> list[str]:
    """Return each gate that one of several reruns missed, after the name of the run."""
    return [
        Message("text.at", place=run_label(pair), problem=gate)
        for pair in found["runs"]
        if pair["diff"]
        for gate in pair["problems"]
    ]


def accepted_lines(references: Sequence[Accepted]) -> Iterator[str]:
    """Yield a line for each reference that changed or lacks a new run, and then the counts."""
    rows = [
        [run_label(run), Message(f"accept.action_{run['action']}"), run["folder"]]
        for run in references
        if run["action"] != "unchanged"
    ]
    if rows:
        header = [Message(f"accept.column_{name}") for name in ("run", "action", "folder")]
        yield from (*table_lines(header, rows), "")
    counts = Counter(run["action"] for run in references)
    parts = [f"{Message(f'accept.action_{action}')} {count}" for action, count in counts.items()]
    yield Message("accept.done", counts=parts)
    if counts["kept"]:
        yield Message("accept.some_kept")
