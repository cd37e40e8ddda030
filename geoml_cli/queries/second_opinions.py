"""Puts a design question to the run's other models, as a checker would."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

import numpy as np

from geoml_cli.errors import GeomlError
from geoml_cli.models import built_in
from geoml_cli.queries.beyond_cases import search_designs
from geoml_cli.queries.design_question import DesignProblem
from geoml_cli.queries.hazard import hazard_grades
from geoml_cli.queries.reading import FixedInputs
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.runs.design_record import Design, SecondOpinion
from geoml_cli.runs.record import is_baseline

# The work is bounded by counts and not by time, so that two runs of a config give the same answer.
MOST_PLAIN, MOST_CASES, MOST_UNCERTAIN_CASES = 6, 100, 10
# Any other model must be refitted, so it is asked only about a few exact cases of a small table.
MOST_SLOW, MOST_SLOW_CASES, MOST_SLOW_ROWS = 2, 10, 2_000
# Limits that are within this share of each other agree, however narrow the design's range.
SAME_LIMIT = 0.01
# The same where that range has no end on one side.
SAME_LIMIT_IF_OPEN = 0.1
# The reasons for which a model finds the requirement itself unmet.
UNMET = ("solve.never_met", "solve.only_island", "designs.never_met")

# Poses the question to the model of this name, as a problem of this kind.
Pose = Callable[[str, type[DesignProblem]], tuple[DesignProblem, FixedInputs]]


class CriterionProblem(DesignProblem):
    """The question for a criterion. It has no chances, so its limit is where its grade changes."""

    def _requirement(self) -> tuple[list[int], float, float]:
        # Its scores are 0 or 1, so log-odds below zero mean that it gives a milder grade.
        return hazard_grades(self.model.table, self.question.grade), -np.inf, 0.0


def _is_plain(kind: str) -> bool:
    """Say whether a checker could work this type of model by hand. It takes no time to ask."""
    declared = built_in().get(kind)
    return declared is not None and (declared.family == "rule" or declared.extrapolates)


def models_to_ask(model: StoredModel, fixed: FixedInputs) -> list[str]:
    """List the other models that are worth their time, the plain ones first."""
    metrics = model.run.metrics
    others = {name: other for name, other in metrics["models"].items() if name != model.name}
    plain = [name for name, other in others.items() if _is_plain(other["type"])]
    is_small = len(fixed.rows) <= MOST_SLOW_CASES and len(model.positions) <= MOST_SLOW_ROWS
    if fixed.rows.spreads or not is_small:
        return plain[:MOST_PLAIN]
    slow = [
        name
        for name, other in others.items()
        if name not in plain and not is_baseline(other)
        if other["probabilities"] or not model.table.classes
    ]
    slow.sort(key=lambda name: name != metrics["default_model"])
    return plain[:MOST_PLAIN] + slow[:MOST_SLOW]


def designs_of_others(
    model: StoredModel, fixed: FixedInputs, pose: Pose
) -> dict[str, dict[int, Design]]:
    """Return the designs of the other models that can answer, by name and then by row."""
    count = min(len(fixed.rows), MOST_UNCERTAIN_CASES if fixed.rows.spreads else MOST_CASES)
    found = {}
    for name in models_to_ask(model, fixed):
        # Of the models without chances, only criteria are asked.
        has_chances = model.run.metrics["models"][name]["probabilities"]
        kind = CriterionProblem if model.table.classes and not has_chances else DesignProblem
        # A model may need an input that was not given, or not depend on the varied one.
        with suppress(GeomlError):
            problem, theirs = pose(name, kind)
            theirs = theirs._replace(rows=theirs.rows.take(np.arange(count)))
            designs = enumerate(search_designs(problem, theirs, resample=False))
            found[name] = {row: design for row, design in designs if _is_an_opinion(design)}
    return found


def _is_an_opinion(design: Design) -> bool:
    """Say whether a model judged the case, and did not merely decline it as unlike its own."""
    if design["found"] is False:
        return getattr(design["reason"], "code", "") in UNMET
    return True


def as_opinion(name: str, kind: str, theirs: Design, own: Design) -> SecondOpinion:
    """Reduce another model's design to its limit, and compare that with the `own` design."""
    opinion = SecondOpinion(
        model=name, type=kind, inputs=None, objective=None, bounded_by=[], differs=None
    )
    if theirs["found"] is True:
        opinion["inputs"] = {key: theirs["inputs"][key] for key in own["question"]["vary"]}
        opinion["objective"], opinion["bounded_by"] = theirs["objective"], theirs["bounded_by"]
    opinion["differs"] = _difference(opinion, own)
    return opinion


def _difference(opinion: SecondOpinion, own: Design) -> Literal["less", "more"] | None:
    """Say which way another limit lies outside the range of the `own` design, if it does."""
    limit = opinion["objective"]
    if own["found"] is False:
        return None if limit is None else "more"
    if limit is None:
        return "less"
    moves = own["resampled"]
    ends = [end for end in (moves["low"], moves["high"]) if end is not None] if moves else []
    # An open end must not hide a much stricter limit, which matters most just then.
    same = SAME_LIMIT_IF_OPEN if moves and len(ends) < 2 else SAME_LIMIT
    ends += [own["objective"] * (1 - same), own["objective"] * (1 + same)]
    if min(ends) <= limit <= max(ends):
        return None
    if (limit > max(ends)) == own["question"]["maximize"]:
        return "more"
    # A search that ended at the edge of the cases says nothing against going further.
    return "less" if "requirement" in opinion["bounded_by"] else None
