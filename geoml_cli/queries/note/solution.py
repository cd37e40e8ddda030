"""A solved design question, with what its documents add: rounded designs and the command."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from geoml_cli.errors import InputError
from geoml_cli.fitting.pipeline import fit_context
from geoml_cli.formula import inputs_of
from geoml_cli.queries.beyond_cases import search_designs
from geoml_cli.queries.design_question import DesignProblem, Question
from geoml_cli.queries.designs import Request, allowable_inputs
from geoml_cli.queries.predict import Predictor
from geoml_cli.queries.reading import FixedInputs, NewTable
from geoml_cli.queries.solve import no_design
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.report.results import RunResults
from geoml_cli.runs.design_record import Design, FoundDesign, SecondOpinion


@dataclass(frozen=True)
class Solution:
    """A question with its design for each row of `fixed`."""

    request: Request
    problem: DesignProblem
    fixed: FixedInputs
    designs: Sequence[Design]
    warnings: Sequence[str]
    # The model as it is without any local cases, and where those came from.
    general_model: StoredModel
    local_cases: NewTable | None = None
    site: str | None = None

    @property
    def table(self) -> NewTable | None:
        """The table of inputs, if the question is not about a single case."""
        return self.request.table

    @property
    def model(self) -> StoredModel:
        return self.problem.model

    @cached_property
    def results(self) -> RunResults:
        return RunResults(self.model.run)

    @cached_property
    def equation(self) -> list[str]:
        """The lines of the equation of the fit that answers, if it has one."""
        model, describe = self.model, self.model.recipe.model.describe
        lines = self.results.models[model.name].get("equation", [])
        if not (lines and describe and self.model.is_refitted):
            return lines
        context = fit_context(model.pipeline, model.table)
        return describe(model.pipeline["model"].estimator_, context)["equation"]

    @cached_property
    def found(self) -> dict[int, FoundDesign]:
        """The designs that were found, by the position of their row."""
        return {row: design for row, design in enumerate(self.designs) if design["found"] is True}

    @cached_property
    def varied_objective(self) -> str | None:
        """The varied input that is itself the objective, if there is one."""
        return self.problem.objective if self.problem.objective in self.problem.ranges else None

    @cached_property
    def opinions(self) -> dict[str, dict[int, SecondOpinion]]:
        """The other models' answers, by model and then by row."""
        by_model: dict[str, dict[int, SecondOpinion]] = {}
        for row, design in enumerate(self.designs):
            for opinion in design.get("second_opinions", []):
                by_model.setdefault(opinion["model"], {})[row] = opinion
        return by_model

    @cached_property
    def allowable(self) -> dict[int, dict[str, float]]:
        """Each design's varied inputs, rounded towards safety."""
        return {
            row: allowable_inputs(self.problem, self.fixed, row, design)
            for row, design in self.found.items()
        }

    @cached_property
    def predictor(self) -> Predictor:
        """The predictor of each row at its design. A row without one takes the cases' median."""
        asked, values = self.problem.question, {}
        for name in self.problem.ranges:
            values[name] = np.full(len(self.designs), np.nanmedian(self.model.past_values(name)))
            for row, design in self.found.items():
                values[name][row] = design["inputs"][name]
        rows = self.fixed.rows.with_values(values)
        return Predictor(self.model, rows, asked.confidence, extrapolate=True, draws=asked.draws)

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        """Each row's value of the varied inputs, the given ones, and the features that follow."""
        inputs, model = self.predictor.inputs, self.model
        features = {n: inputs.X[:, model.table.features.index(n)] for n in model.used_features}
        columns = features | inputs.columns
        names = dict.fromkeys([*self.problem.ranges, *inputs.columns, *features])
        return {name: columns[name] for name in names}

    @cached_property
    def moving(self) -> set[str]:
        """The varied inputs, and the columns that change with them."""
        inputs, first = self.predictor.inputs, np.zeros(2, int)
        ends = {name: np.array([s.low, s.high]) for name, s in self.problem.ranges.items()}
        low, high = inputs.changed(first, ends)[0]
        changed = np.array(self.model.table.features)[~np.isclose(low, high, equal_nan=True)]
        return {*self.problem.ranges, *changed.tolist()}

    @cached_property
    def differing(self) -> list[str]:
        """The fixed columns whose value is not the same in all rows."""
        cases = [row for row in range(len(self.designs)) if row not in self.fixed.rows.refused]
        fixed = {n: values[cases] for n, values in self.columns.items() if n not in self.moving}
        return [name for name, values in fixed.items() if len(np.unique(values)) > 1]

    def without_local_cases(self) -> list[Design]:
        """Solve the same question for a site of which nothing is known."""
        try:
            return list(search_designs(*self.request.pose(self.general_model), resample=False))
        except InputError as error:
            return [no_design(error.message)] * len(self.designs)

    def differ_only_in(self, name: str) -> bool:
        """Say whether the rows are alike but for this column and the features derived from it."""
        formulas = self.model.formulas
        return all(name in (other, *inputs_of(formulas, [other])) for other in self.differing)

    @property
    def command(self) -> str:
        """The command line that repeats the design, quoted for this platform's shell."""
        words = ["geoml", "solve", _path(self.model.run.folder)]
        if self.table:
            words.append(_file_name(self.table, "TABLE.csv"))
        for name, value in self._options().items():
            words += _option_words(name, value)
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def _options(self) -> dict[str, Any]:
        """Return the options that differ from their defaults. The model is always named."""
        asked = self.problem.question
        options: dict[str, Any] = {"--model": self.model.name}
        options["--vary"] = [
            name if ends == (None, None) else f"{name}=" + ":".join(map(_typed, ends))
            for name, ends in asked.vary.items()
        ]
        for field in fields(Question)[1:]:
            if (value := getattr(asked, field.name)) != field.default:
                options[f"--{field.name.replace('_', '-')}"] = value
        reading = list(self.table.reading_keys) if self.table else []
        for key in self.local_cases.reading_keys if self.local_cases else []:
            reading.append(key.replace("data.", "local.", 1))
        options |= {"--value": self.request.values, "--spread": self.request.spread}
        return options | {"--local": self.local_cases, "--site": self.site, "--set": reading}


def _option_words(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = [f"{key}={_typed(item)}" for key, item in value.items()]
    if value is True:
        yield name
    elif value is not None and value is not False:
        for item in value if isinstance(value, list) else [value]:
            yield name
            yield _file_name(item, "CASES.csv") if isinstance(item, NewTable) else _typed(item)


def _typed(value: object) -> str:
    """Write a value as it would be typed, with every digit."""
    if value is None:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _file_name(table: NewTable, stand_in: str) -> str:
    """Name a table's file. A DataFrame has none, so its `stand_in` is for the reader to replace."""
    return _path(table.content) if isinstance(table.content, Path) else stand_in


def _path(path: Path) -> str:
    """Write a path from the working folder if it lies within it, so that the note can travel."""
    full, here = path.resolve(), Path.cwd()
    text = (full.relative_to(here) if full.is_relative_to(here) else full).as_posix()
    return f"./{text}" if text.startswith("-") else text
