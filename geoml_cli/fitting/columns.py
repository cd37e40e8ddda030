"""What a model is told of its columns, before and after preprocessing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from geoml_cli.config.preprocess_schema import Preprocess
from geoml_cli.models.declaration import Model, Problem
from geoml_cli.tables.table import Table

if TYPE_CHECKING:
    from geoml_cli.fitting.preprocessor import Preprocessor


def problem_of(table: Table) -> Problem:
    numeric = tuple(name for name in table.features if name not in table.categories)
    return Problem(numeric, table.classes, table.ordered, table.features, table.categories)


def preprocessor_for(
    problem: Problem, model: Model, steps: Preprocess, keep: Sequence[str], gaps: bool = True
) -> "Preprocessor":
    """A stack gets its features untouched, as each member has its own preprocessing."""
    from geoml_cli.fitting.preprocessor import Preprocessor

    if model.has_members:
        return Preprocessor(problem.features, keep=keep, scale="none", allow_gaps=True)
    return Preprocessor.of(problem, steps, keep, gaps)


def target_steps(model: Model, steps: Preprocess) -> Preprocess:
    """A stack leaves it to its members to scale the target and to oversample."""
    return Preprocess(target="none") if model.has_members else steps


def problem_after(preprocess: "Preprocessor", problem: Problem) -> Problem:
    """The problem as the columns of a fitted preprocessor pose it."""
    names, labels = problem.features, problem.categories
    indicators = tuple(
        (names[at], int(level), labels[names[at]][int(level)])
        for at, levels in preprocess.levels_.items()
        for level in levels
    )
    numeric = tuple(names[at] for at in preprocess.numeric_)
    return replace(problem, numeric=numeric, features=numeric, indicators=indicators)
