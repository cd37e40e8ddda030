"""Searches for designs beyond the cases, where the question allows that, and marks them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat

import numpy as np

from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.models import built_in
from geoml_cli.progress import SILENT, Progress
from geoml_cli.queries.design_question import DesignProblem
from geoml_cli.queries.extrapolation import Extrapolation
from geoml_cli.queries.reading import FixedInputs
from geoml_cli.queries.rows import Inputs
from geoml_cli.queries.solve import solve
from geoml_cli.queries.stored_model import StoredModel, advice_to_ask
from geoml_cli.runs.design_record import BeyondCases, Design, FoundDesign, Resampled

# A design beyond the cases must be better than that among them by this share.
LEAST_GAIN = 1e-3


def extrapolating(model: StoredModel) -> StoredModel:
    """Return the model as one that answers beyond its cases. Refuse a type that cannot."""
    if model.recipe.model.extrapolates:
        on_logs = model.is_fitted_on_logs or model.recipe.params.get("errors") == "log"
        blocks = model.blocks[model.positions]
        doubt = Extrapolation(model.pipeline, model.cases, blocks, model.applicability, on_logs)
        return replace(model, extrapolation=doubt)
    types = [kind for kind, declared in built_in().items() if declared.extrapolates]
    able = [name for name, other in model.run.metrics["models"].items() if other["type"] in types]
    raise InputError("designs.cannot_extrapolate", model=model.name, advice=advice_to_ask(able))


def search_designs(
    problem: DesignProblem, fixed: FixedInputs, progress: Progress = SILENT, resample: bool = True
) -> Iterator[Design]:
    """Yield each row's design. One lies beyond the cases only if that is allowed and better."""
    if not problem.model.extrapolation:
        yield from solve(problem, fixed, progress, resample)
        return
    among_cases = _among_cases(problem, fixed, resample)
    # The true limit lies around the equation's best guess, and not around the cautious design.
    best_guess = DesignProblem(replace(problem.model, adds_margin=False), problem.question)
    guesses = solve(best_guess, fixed) if resample else repeat(None)
    for row, beyond in enumerate(solve(problem, fixed, progress, resample=False)):
        among, guess = next(among_cases), next(guesses)
        if among and among["found"] is True and not _is_held_back(problem, among, beyond):
            yield among
        elif beyond["found"] is True:
            beyond["resampled"] = _range_around(guess, beyond["objective"])
            yield _marked(problem, fixed, row, beyond)
        else:
            beyond["reason"] = _reason_beyond(beyond["reason"])
            yield beyond


def _range_around(guess: Design | None, objective: float) -> Resampled | None:
    """Return the range of the true limit, stretched if need be to hold the design's objective."""
    if guess is None or guess["found"] is False or not (moves := guess["resampled"]):
        return None
    low, high = moves["low"], moves["high"]
    return moves | {
        "low": None if low is None else min(low, objective),
        "high": None if high is None else max(high, objective),
    }


def _among_cases(
    problem: DesignProblem, fixed: FixedInputs, resample: bool
) -> Iterator[Design | None]:
    try:
        inner = DesignProblem(replace(problem.model, extrapolation=None), problem.question)
    except InputError:  # the whole range that was asked for lies beyond the cases
        return repeat(None)
    return solve(inner, fixed, resample=resample)


def _is_held_back(problem: DesignProblem, among: FoundDesign, beyond: Design) -> bool:
    """Say whether leaving the cases gains more than the two searches differ by anyway."""
    if beyond["found"] is False:
        return False
    gain = problem.sign * (beyond["objective"] - among["objective"])
    return gain > LEAST_GAIN * abs(among["objective"])


def _reason_beyond(reason: str) -> str:
    """Reword a reason that speaks of the cases, since this search went past them."""
    code, arguments = getattr(reason, "code", ""), getattr(reason, "arguments", {})
    if code in ("solve.outside", "solve.no_cases"):
        return Message("designs.out_of_reach")
    return Message("designs.never_met", **arguments) if code == "solve.never_met" else reason


def _marked(
    problem: DesignProblem, fixed: FixedInputs, row: int, design: FoundDesign
) -> FoundDesign:
    """Add to a design the inputs and features in which it lies beyond the cases, if it does."""
    model = problem.model
    design["bounded_by"] = ["reach" if c == "cases" else c for c in design["bounded_by"]]
    varied = {name: np.array([design["inputs"][name]]) for name in problem.ranges}
    inputs = Inputs(model, fixed.rows.take(np.array([row])).with_values(varied))
    # A charge can be far beyond the cases while its scaled distance is among them.
    features = zip(model.table.features, inputs.X.T, strict=True)
    columns = inputs.columns | {name: x for name, x in features if name in model.used_features}
    beyond = []
    for name, (value,) in columns.items():
        low, high = (float(end.reduce(model.seen_values(name))) for end in (np.fmin, np.fmax))
        if name not in model.table.categories and (value < low or value > high):
            beyond.append(BeyondCases(name=name, value=float(value), low=low, high=high))
    if beyond or not model.applicability.supports(inputs.X)[0]:
        design["extrapolated"] = beyond
    return design
