"""Describes stored designs in sentences, and how they moved between two runs."""

from collections.abc import Iterator, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR

from geoml_cli.messages import Message
from geoml_cli.runs.design_record import (
    Design,
    FoundDesign,
    QuestionRecord,
    SecondOpinion,
    range_width,
)
from geoml_cli.runs.folder import RunFolder
from geoml_cli.text import rounded

Units = Mapping[str, str]


def rounded_safely(value: float, maximize: bool, width: float = 0) -> str:
    """Round a limit towards safety, to a tenth of the `width` of its range."""
    return f"{float(rounded(value, width / 10, ROUND_FLOOR if maximize else ROUND_CEILING)):g}"


def rounded_limit(design: Design, value: float) -> str:
    """Round a value of the objective, as precisely as this design is known."""
    return rounded_safely(value, design["question"]["maximize"], range_width(design))


def rounded_range(design: FoundDesign) -> dict[str, str]:
    """Return the `low` and `high` end of the true limit's range, without an end that is open."""
    moves = design["resampled"]
    if not moves or moves["low"] == moves["high"]:
        return {}
    ends = {"low": moves["low"], "high": moves["high"]}
    return {side: rounded_limit(design, end) for side, end in ends.items() if end is not None}


def range_lines(design: FoundDesign, unit: str = "") -> Iterator[Message]:
    """Say where the true limit may lie, or why that cannot be told."""
    if not (moves := design["resampled"]):
        return
    ends = rounded_range(design)
    if ends:
        last = list(ends)[-1]
        ends[last] = f"{ends[last]} {unit}".strip()
    if len(ends) == 2:
        yield Message("designs.range", **ends)
    elif ends:
        code = "designs.range_from" if "low" in ends else "designs.range_up_to"
        yield Message(code, share=moves["no_design"], **ends)
    elif "requirement" in design["bounded_by"]:
        yield Message("solve.on_a_step")


def _with_unit(number: object, name: str, units: Units) -> str:
    text = f"{number:g}" if isinstance(number, float) else str(number)
    return f"{text} {units.get(name, '')}".strip()


def _objective(design: Design, value: float, units: Units) -> str:
    name = design["question"]["objective"]
    return f"{name} = {_with_unit(rounded_limit(design, value), name, units)}"


def requirement(question: QuestionRecord, target: str, units: Units) -> Message:
    """Say what a design must meet, such as "PPV at most 10 mm/s, at 5% risk"."""
    risk = f"{100 * (question['risk'] or 0):g}%"
    if grades := question["hazard"]:
        hazard = Message("queries.or_worse", grade=grades[0]) if len(grades) > 1 else grades[0]
        return Message("designs.for_grade", target=target, hazard=hazard, risk=risk)
    both = {"least": question["at_least"], "most": question["at_most"]}
    ends = {side: _with_unit(end, target, units) for side, end in both.items() if end is not None}
    bounds = Message(f"designs.bound_{'_'.join(ends)}", target=target, **ends)
    if question["risk"] is None:
        return Message("designs.for_interval", bounds=bounds, confidence=question["confidence"])
    return Message("designs.for_value", bounds=bounds, risk=risk)


def extrapolation_lines(design: Design) -> list[Message]:
    """Return the warning that stands above a design beyond the cases."""
    if design["found"] is False or "extrapolated" not in design:
        return []
    values = [Message("designs.beyond_value", **value) for value in design["extrapolated"]]
    return [Message("designs.extrapolated", where=values or Message("designs.new_mixture"))]


def opinion_lines(design: Design, units: Units) -> Iterator[Message]:
    """Yield the other models' limits, and then a plain word on those that disagree."""
    opinions = design.get("second_opinions", [])
    if not opinions:
        return
    yield Message("designs.opinions", opinions=[_opinion(design, o, units) for o in opinions])
    for way in ("less", "more"):
        if names := [opinion["model"] for opinion in opinions if opinion["differs"] == way]:
            code = f"designs.others_allow_{way}" if design["found"] else "designs.others_find_one"
            yield Message(code, names=names)


def _opinion(design: Design, opinion: SecondOpinion, units: Units) -> Message:
    if opinion["objective"] is None:
        return Message("designs.opinion_none", model=opinion["model"])
    if "requirement" not in opinion["bounded_by"]:
        code = "designs.opinion_at_edge"
    else:
        # By name, since reading the models' traits would make `show` and `diff` import NumPy.
        code = "designs.opinion_of_rule" if opinion["type"] == "criterion" else "designs.opinion"
    limit = _objective(design, opinion["objective"], units)
    return Message(code, model=opinion["model"], limit=limit)


def saved_designs(run: RunFolder) -> list[tuple[Message, list[str]]]:
    """Return a headline for each of a run's designs, with the lines that go below it."""
    worded = []
    for name, design in run.metrics.get("designs", {}).items():
        units = run.data["units"]
        needs = requirement(design["question"], run.data["target"], units)
        if design["found"] is False:
            headline = Message("designs.none", name=name, requirement=needs)
            details: list[str] = [Message("designs.reason", reason=design["reason"])]
        else:
            code = "designs.found_beyond" if "extrapolated" in design else "designs.found"
            limit = _objective(design, design["objective"], units)
            headline = Message(code, name=name, limit=limit, requirement=needs)
            details = list(_details(design, units))
        if local := design.get("local"):
            details += [local["sentence"], *local["warnings"]]
        worded.append((headline, [*details, *opinion_lines(design, units)]))
    return worded


def _details(design: FoundDesign, units: Units) -> Iterator[Message]:
    question = design["question"]
    objective = question["objective"]
    yield from extrapolation_lines(design)
    others = {name: value for name, value in design["inputs"].items() if name != objective}
    settings = [f"{name} = {_with_unit(value, name, units)}" for name, value in others.items()]
    code = "designs.basis" if settings else "designs.basis_alone"
    yield Message(code, model=question["model"], settings=settings)
    yield from range_lines(design, units.get(objective, ""))
    if "requirement" not in design["bounded_by"]:
        yield from (Message(f"solve.bound_{cause}") for cause in design["bounded_by"])
    if caution := design["prediction"]["caution"]:
        yield Message("solve.caution", text=caution)


def design_changes(before: RunFolder, after: RunFolder, tolerance: float = 0) -> list[Message]:
    """Return a line for each saved design that came, went or moved.

    A move counts if it exceeds `tolerance`, as a share of the earlier limit.
    """
    old, new = (run.metrics.get("designs", {}) for run in (before, after))
    lines = [Message("designs.removed", name=name) for name in old if name not in new]
    for name, design in new.items():
        units = after.data["units"]
        if name not in old:
            lines.append(Message("designs.added", name=name, answer=_answer(design, units)))
        elif _asked(before, name) != _asked(after, name):
            answers = {
                "old": _answer(old[name], before.data["units"]),
                "new": _answer(design, units),
            }
            lines.append(Message("designs.other_question", name=name, **answers))
        elif change := _change(old[name], design, units, tolerance):
            lines.append(Message("designs.changed", name=name, change=change))
    return lines


def _asked(run: RunFolder, name: str) -> tuple:
    """Return the question behind a design, apart from its model, to compare it between runs."""
    keys, question = run.config["designs"][name], run.metrics["designs"][name]["question"]
    unit = run.data["units"].get(question["objective"])
    return {**question, "model": ""}, keys["values"], keys["spread"], keys.get("site"), unit


def _answer(design: Design, units: Units) -> str:
    if design["found"] is False:
        return Message("designs.no_design")
    return _objective(design, design["objective"], units)


def _change(old: Design, new: Design, units: Units, tolerance: float) -> Message | None:
    if new["found"] is False:
        lost = Message("designs.lost", old=_answer(old, units), reason=new["reason"])
        return lost if old["found"] else None
    if old["found"] is False:
        return Message("designs.gained", new=_answer(new, units))
    first, second = old["objective"], new["objective"]
    if abs(second - first) <= tolerance * abs(first):
        return None
    name, start, end = new["question"]["objective"], *_distinct_limits(old, new)
    code = "designs.rose" if second > first else "designs.fell"
    change = Message(code, objective=name, old=start, new=_with_unit(end, name, units))
    if (was := old["question"]["model"]) != (now := new["question"]["model"]):
        change = Message("designs.other_model", change=change, old=was, new=now)
    if "extrapolated" in new:
        change = Message("designs.now_beyond", change=change)
    return change


def _distinct_limits(old: FoundDesign, new: FoundDesign) -> tuple[str, str]:
    """Round two limits as usual, unless that hides their difference or turns it round."""
    first, second = old["objective"], new["objective"]
    usual = rounded_limit(old, first), rounded_limit(new, second)
    finer = ((f"{first:.{digits}g}", f"{second:.{digits}g}") for digits in range(3, 18))
    pairs = [usual, *finer]
    return next((a, b) for a, b in pairs if (float(b) - float(a)) * (second - first) > 0)
