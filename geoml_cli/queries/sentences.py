"""Puts answers, designs and verdicts into words."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.queries.design_question import DesignProblem, rounded_estimate
from geoml_cli.queries.designs import allowable_inputs
from geoml_cli.queries.past_cases import case_text
from geoml_cli.queries.predict import Predictor
from geoml_cli.queries.reading import FixedInputs
from geoml_cli.queries.verify import FEWEST_HAZARDS, FEWEST_ROWS
from geoml_cli.queries.verify_record import Bias, Verification
from geoml_cli.runs.design_record import Design, FoundDesign
from geoml_cli.runs.design_text import (
    extrapolation_lines,
    opinion_lines,
    range_lines,
    rounded_limit,
)
from geoml_cli.terminal import table_lines
from geoml_cli.text import rounded


def what_to_test(prediction: Mapping[str, Any]) -> Iterator[str]:
    """Name the uncertain input that matters most to one row's answer, if there are several."""
    uncertain = [key for key in prediction if key.startswith("share_")]
    if len(uncertain) > 1 and (name := prediction["matters_most"]):
        yield Message("queries.matters_most", name=name, share=prediction[f"share_{name}"])


def describe_answer(predictor: Predictor) -> Iterator[str]:
    """Yield a single case's answer for a terminal: its columns one below another, rounded."""
    _, columns = next(predictor.pieces())
    cells = {name: cell for name, (cell,) in columns.items() if not pd.isna(cell) and cell != ""}
    # An explanation's reason has been told already.
    cells.pop("reason", None)
    caution = cells.pop("caution", None)
    if "lower" in cells:
        cells |= rounded_estimate(cells)
    effects = {name: cell for name, cell in cells.items() if name.startswith(("shap_", "error_"))}
    largest = max(map(abs, effects.values()), default=0)
    cells |= {name: rounded(effect, largest, like=largest) for name, effect in effects.items()}
    for name in effects:
        # A sampling error that rounds to nothing is not worth its line.
        if name.startswith("error_") and float(cells[name]) == 0:
            del cells[name]
    rows = [[name, rounded(c) if isinstance(c, float) else str(c)] for name, c in cells.items()]
    yield from table_lines([Message("cli.column_answer"), Message("results.value")], rows)
    if caution:
        yield Message("solve.caution", text=caution)


def what_bounds(design: FoundDesign) -> Iterator[str]:
    """Say what prevents a better design. A dip has a sentence of its own."""
    for cause in design["bounded_by"]:
        if not (cause == "requirement" and design["dips"]):
            yield Message(f"solve.bound_{cause}")


def describe_design(problem: DesignProblem, fixed: FixedInputs, design: Design) -> Iterator[str]:
    """Yield the lines that `geoml solve` prints for one case."""
    opinions = list(opinion_lines(design, problem.model.data.units))
    if design["found"] is False:
        yield Message("solve.none", reason=design["reason"])
        yield from opinions
        return
    yield from extrapolation_lines(design)
    prediction, objective = design["prediction"], problem.objective
    inputs = allowable_inputs(problem, fixed, 0, design)
    yield Message("solve.design", design=problem.describe_design(inputs))
    if objective not in problem.ranges:
        value = rounded_limit(design, design["objective"])
        yield Message("solve.objective", objective=objective, value=value)
    yield problem.describe_outcome(prediction)
    yield from what_bounds(design)
    if design["dips"]:
        yield Message("solve.dips", names=design["dips"])
    yield from range_lines(design, problem.model.data.units.get(objective, ""))
    yield from opinions
    yield from what_to_test(prediction)
    if prediction["caution"]:
        yield Message("solve.caution", text=prediction["caution"])
    if design["nearest"]:
        yield Message("solve.nearest")
        for case in design["nearest"]:
            yield f"  {case_text(case, problem.model.table.target)}"


def describe_verdict(verdict: Verification) -> Iterator[str]:
    """Yield what `verify` noticed beside its checks, and last the verdict itself."""
    rows = verdict["rows"]
    if count := verdict["ignored"]["trained_on"]:
        yield Message("verify.trained_on", count=count)
    if count := verdict["ignored"].get("local", 0):
        yield Message("verify.local", count=count)
    if count := verdict["ignored"]["no_outcome"]:
        yield Message("verify.no_outcome", count=count)
    if (bias := verdict["bias"]) and bias["biased"]:
        yield _describe_bias(bias, rows)
    for site in verdict["poor_sites"]:
        yield Message("verify.poor_site", **site)
    if hazards := verdict["hazards"]:
        yield Message("verify.missed", **hazards)
        if hazards["cases"] < FEWEST_HAZARDS:
            yield Message("verify.few_hazards", grade=hazards["grade"])
    for shift in verdict["shifted"]:
        code = "verify.shifted" if "median_now" in shift else "verify.shifted_category"
        yield Message(code, **shift)
        if shift.get("far_outside", 0) > 0.5:
            yield Message("verify.other_unit", name=shift["name"])
    if verdict["far_outside"]:
        yield Message("verify.far_outside", count=verdict["far_outside"])
    if "local" in verdict and verdict["verdict"] in ("worse", "biased"):
        yield Message("verify.local_answers_fail")
    else:
        yield Message(f"verify.verdict_{verdict['verdict']}", rows=rows, fewest=FEWEST_ROWS)


def _describe_bias(bias: Bias, rows: int) -> Message:
    shared = {"rows": rows, "p": bias["p_value"]}
    if grades := bias.get("grades"):
        name = Message("queries.or_worse", grade=grades[0]) if len(grades) > 1 else grades[0]
        counts = {"occurred": bias["occurred"], "expected": bias["expected"]}
        side = "more" if bias["occurred"] > bias["expected"] else "less"
        return Message(f"verify.bias_{side}_often", grade=name, **counts, **shared)
    size = rounded(abs(bias["median_difference"]), abs(bias["median_difference"]))
    if bias["median_ratio"] is not None:
        size = Message("verify.bias_size", size=size, share=abs(bias["median_ratio"] - 1))
    if bias["median_difference"] > 0:
        return Message("verify.bias_above", count=bias["rows_above"], size=size, **shared)
    return Message("verify.bias_below", count=bias["rows_below"], size=size, **shared)
