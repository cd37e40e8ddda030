"""Answers a design question in full, whether it is typed or saved in a config."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import product
from typing import Any, Self

import numpy as np

from geoml_cli.config.output_schema import SavedDesign
from geoml_cli.errors import InputError
from geoml_cli.progress import SILENT, Progress
from geoml_cli.queries.beyond_cases import extrapolating, search_designs
from geoml_cli.queries.design_question import DEFAULT_RISK, DesignProblem, Question
from geoml_cli.queries.forecast import check_confidence
from geoml_cli.queries.hazard import hazard_grades
from geoml_cli.queries.local_cases import at_site
from geoml_cli.queries.reading import FixedInputs, NewTable, read_fixed_inputs
from geoml_cli.queries.second_opinions import as_opinion, designs_of_others
from geoml_cli.queries.solve import CaseBatch, no_design
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.runs.design_record import Design, FoundDesign, QuestionRecord, range_width
from geoml_cli.runs.design_text import rounded_safely
from geoml_cli.runs.folder import RunFolder
from geoml_cli.text import suggestion

# Returns one of the run's models by its name, ready to answer for the site in question.
LoadModel = Callable[[str], StoredModel]


@dataclass(frozen=True)
class Request:
    """A question with its fixed inputs, which can be put to any of a run's models."""

    question: Question
    values: Mapping[str, Any] = field(default_factory=dict)
    table: NewTable | None = None
    spread: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of_saved(cls, saved: SavedDesign) -> Self:
        options = {option.name: getattr(saved, option.name) for option in fields(Question)}
        question = replace(Question(**options), vary=saved.ranges)
        return cls(question, saved.values, spread=saved.spread)

    def pose(
        self, model: StoredModel, kind: type[DesignProblem] = DesignProblem
    ) -> tuple[DesignProblem, FixedInputs]:
        """Check the question against one model, and read the inputs that this model needs."""
        model = extrapolating(model) if self.question.extrapolate else model
        problem = kind(model, self.question)
        check_confidence(model, self.question.confidence)
        fixed = read_fixed_inputs(model, problem.ranges, self.values, self.table, self.spread)
        return problem, fixed

    def designs(
        self,
        problem: DesignProblem,
        fixed: FixedInputs,
        load_model: LoadModel,
        progress: Progress = SILENT,
    ) -> Iterator[Design]:
        """Yield each row's design, with the question and the other models' second opinions."""
        asked = question_record(problem.model, self.question)
        types = {name: model["type"] for name, model in problem.model.run.metrics["models"].items()}

        def pose_other(name: str, kind: type[DesignProblem]) -> tuple[DesignProblem, FixedInputs]:
            other = load_model(name)
            extrapolate = self.question.extrapolate and other.recipe.model.extrapolates
            question = replace(self.question, nearest=0, extrapolate=extrapolate)
            return replace(self, question=question).pose(other, kind)

        others = designs_of_others(problem.model, fixed, pose_other)
        for row, design in enumerate(search_designs(problem, fixed, progress)):
            design["question"] = asked
            design["second_opinions"] = [
                as_opinion(name, types[name], theirs[row], design)
                for name, theirs in others.items()
                if theirs.get(row)
            ]
            yield design


def question_record(model: StoredModel, question: Question) -> QuestionRecord:
    """Return the question with its defaults filled in, and under the run's names."""
    table, objective = model.table, question.maximize or question.minimize or ""
    grades = hazard_grades(table, question.grade) if table.classes else []
    return QuestionRecord(
        model=model.name,
        vary=[model.names.find(typed) or typed for typed in question.vary],
        objective=model.names.objective(objective, question.vary),
        maximize=bool(question.maximize),
        hazard=[table.classes[at] for at in grades],
        at_most=question.at_most,
        at_least=question.at_least,
        risk=DEFAULT_RISK if grades and question.risk is None else question.risk,
        confidence=question.confidence,
    )


def saved_design(run: RunFolder, name: str) -> SavedDesign:
    """Return one of the questions in a run's config."""
    designs = run.config.get("designs", {})
    if name not in designs:
        raise InputError("designs.unknown", name=name, hint=suggestion(name, designs))
    with run.reading(run.config_file):
        return SavedDesign.model_validate(designs[name])


def local_table(run: RunFolder, saved: SavedDesign) -> NewTable | None:
    """Return the run's own copy of a saved question's local cases, if it has any."""
    if saved.local is None:
        return None
    run.check_unedited(saved.local)
    return NewTable(run.path(saved.local), saved.reading_keys)


def solve_saved(run: RunFolder, name: str, models: Mapping[str, StoredModel]) -> Design:
    """Solve one of a run's `designs`. An error in the question becomes the reason for no design."""
    saved = saved_design(run, name)
    request, local = Request.of_saved(saved), local_table(run, saved)
    asked = saved.model or run.metrics["default_model"]

    def load_model(model: str) -> StoredModel:
        if local is None and saved.site is None:
            return models[model]
        return at_site(models[model], local, saved.site)

    try:
        (design,) = request.designs(*request.pose(load_model(asked)), load_model)
    except InputError as error:
        design = no_design(error.message)
        design["question"] = question_record(models[asked], request.question)
        design["second_opinions"] = []
    return design


def problem_behind(problem: DesignProblem, design: Design) -> DesignProblem:
    """Return the problem that a design answers. One among the cases has the usual margin."""
    if not problem.model.extrapolation or design["found"] is False or "extrapolated" in design:
        return problem
    return DesignProblem(replace(problem.model, extrapolation=None), problem.question)


def allowable_inputs(
    problem: DesignProblem, fixed: FixedInputs, row: int, design: FoundDesign
) -> dict[str, float]:
    """Round a design's inputs to the best values that the model accepts and that are no bolder.

    The model is asked, since a step towards a worse objective need not be a safer one.
    """
    problem = problem_behind(problem, design)
    batch = CaseBatch(problem, fixed, np.array([row]))
    exact = {name: design["inputs"][name] for name in problem.ranges}
    width = range_width(design) if problem.objective in problem.ranges else 0
    # A design at the edge of the cases may need more digits: three, or else four.
    for known_to in (width, 0, 1e-300):
        neighbours = [
            [float(rounded_safely(value, downwards, known_to)) for downwards in (True, False)]
            for value in exact.values()
        ]
        corners = list(product(*neighbours))
        tried = np.array([list(exact.values()), *corners])
        sides = zip(problem.ranges.values(), tried.T, strict=True)
        points = np.column_stack([span.place_of(values) for span, values in sides])
        grid = batch.evaluate(np.zeros(len(points), int), points)
        accepted = grid.safe()[0] & grid.supported & (grid.merit <= grid.merit[0])
        accepted &= ((points >= 0) & (points <= 1)).all(axis=1)
        if accepted[1:].any():
            best = np.where(accepted, grid.merit, -np.inf)[1:].argmax()
            return dict(zip(exact, corners[best], strict=True))
    return exact
