"""The rows that every question is about, as numbers, and the way from them to a model's features.

`Rows` holds what the user gave. `Inputs` completes that for one model, and makes up changed rows.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from geoml_cli.errors import InputError
from geoml_cli.formula import inputs_of, names_in, with_derived
from geoml_cli.messages import Message
from geoml_cli.queries.links import LEAST_TOLERANCE, Link, Values
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.text import listing


class Spread(NamedTuple):
    """How far an input may lie from its value: a standard deviation, or half a uniform range."""

    size: float
    uniform: bool = False


class Stated(NamedTuple):
    """A derived column as the user wrote it: each row's value, and the place of its last digit."""

    values: np.ndarray
    last_digit: np.ndarray


@dataclass(frozen=True)
class Rows:
    """New rows, under the run's names and in its units. reading.py makes them from text."""

    # Each input's value per row: NaN for a blank, and for a category its index, or -1 if it is new.
    # A derived column is among them only if it was given in place of its inputs.
    columns: dict[str, np.ndarray]
    # The columns that the user named, even if all their cells are blank.
    named: frozenset[str]
    # The user's own text, with a list of cells for each row. It is only repeated in the output.
    header: list[str]
    cells: list[list[str]]
    # The uncertain inputs.
    spreads: dict[str, Spread] = field(default_factory=dict)
    stated: dict[str, Stated] = field(default_factory=dict)
    # Features that were read although the model does not use them.
    unused: dict[str, np.ndarray] = field(default_factory=dict)
    # What the user must be told about the reading, such as a conversion of units.
    notes: tuple[Message, ...] = ()
    # The rows that are not cases, such as a total, by position and each with the reason.
    refused: dict[int, Message] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, positions: np.ndarray) -> Self:
        """Return the rows at these positions, which may repeat."""
        rows = positions.tolist()
        return replace(
            self,
            columns={name: values[rows] for name, values in self.columns.items()},
            cells=[self.cells[row] for row in rows],
            stated={n: Stated(s.values[rows], s.last_digit[rows]) for n, s in self.stated.items()},
            unused={name: values[rows] for name, values in self.unused.items()},
            refused={at: self.refused[row] for at, row in enumerate(rows) if row in self.refused},
        )

    def with_values(self, values: Values) -> Self:
        """Return the same rows with other values for some of their `columns`."""
        return replace(self, columns={n: values.get(n, old) for n, old in self.columns.items()})


class Inputs:
    """Some rows, completed for one model. `X` holds their features, laid out as `Table.X`.

    A blank index is computed from its parts. Any other blank is filled if the model imputes, and
    in such a way that the relations among the columns hold.
    """

    def __init__(self, model: StoredModel, rows: Rows) -> None:
        self.model, self.rows = model, rows
        given, features = rows.columns, model.used_features
        # The formulas that these rows have the inputs for.
        self.formulas: dict[str, str] = {}
        for name, expression in model.formulas.items():
            if {*given, *self.formulas} >= set(names_in(expression)):
                self.formulas[name] = expression
        # The name that each used feature has among the columns of the links.
        self.keys = {n: model.links.key(n) if n in self.formulas else n for n in features}
        self.links = model.links.among(given)
        if (model.formulas.keys() - self.formulas.keys()) & set(features):
            # Derived features that are given directly can still be tied through their inputs.
            ties = [link for link in model.feature_links.found if link not in self.links.links]
            self.links = replace(self.links, links=(*self.links.links, *ties))
        derived = with_derived(self.formulas, given)
        as_read = given | {key: derived[name] for name, key in self.keys.items()}
        as_read |= {n: np.full(len(rows), np.nan) for n in self.links.computed - as_read.keys()}
        # Every column of the links, before and after the blanks are filled. A blank index is
        # as good as given, but a part stays blank, since a rounded index tells it only roughly.
        parts = {n: v for n, v in as_read.items() if n in rows.named - self.links.computed}
        self.known = self.values = self.links.completed(as_read, move_parts=False) | parts
        if self.blanks:
            fills = {name: model.fill_value(name) for name in given}
            self.values = self.links.completed(self.known, fills)
        self.numeric = [name for name in given if name not in model.table.categories]
        # The inputs alone, with their blanks filled.
        self.columns = {name: self.values[name] for name in given}
        self.X = self._laid_out(self.values, len(rows))

    def _laid_out(self, columns: Values, count: int) -> np.ndarray:
        """Lay out the used features as `Table.X`. The others get a typical value."""
        X = np.tile(self.model.typical_row, (count, 1))
        for name, key in self.keys.items():
            X[:, self.model.table.features.index(name)] = columns[key]
        return X

    @cached_property
    def X_as_given(self) -> np.ndarray:
        """The features before any blank is filled, with the unused ones that were read."""
        X = self._laid_out(self.known, len(self.rows))
        for name, values in self.rows.unused.items():
            X[:, self.model.table.features.index(name)] = values
        return X

    @cached_property
    def blanks(self) -> dict[int, list[str]]:
        """The inputs that the model needs and a row lacks, by the row's position."""
        names = inputs_of(self.formulas, self.model.used_features)
        blank = np.isnan([self.known[name] for name in names]).T
        return {
            row: [name for name, lacks in zip(names, blank[row], strict=True) if lacks]
            for row in np.flatnonzero(blank.any(axis=1)).tolist()
            if row not in self.rows.refused
        }

    @cached_property
    def unanswerable(self) -> dict[int, str]:
        """The rows with a blank that the model has learned nothing about, each with the reason."""
        model, reasons = self.model, dict[int, str]()
        if not self.blanks:
            return reasons
        lacked = set(filter(model.was_ever_blank, self.columns))
        unfilled = np.isnan(self.X[:, model.used]).any(axis=1)
        for row, names in self.blanks.items():
            if unseen := [name for name in names if name not in lacked]:
                reasons[row] = Message("learning.unseen_gap", names=unseen)
            elif unfilled[row] and model.recipe.preprocess.impute:
                reasons[row] = Message("queries.blank", names=names)
        return reasons

    def describe_blanks(self, row: int) -> str:
        """Say what the model was given in place of a row's blanks."""
        names = self.blanks[row]
        if np.isnan([self.values[name][row] for name in names]).any():
            return Message("queries.blank", names=names)
        settings = []
        for name in names:
            value, labels = self.values[name][row], self.model.table.categories.get(name)
            settings.append(f"{name} = {labels[int(value)] if labels else format(value, 'g')}")
        return Message("queries.filled", settings=settings)

    @cached_property
    def broken(self) -> dict[int, str]:
        """The rows whose features break a relation, each with the reason."""
        reasons = []
        for link in self.links.found:
            given, expected = self.known[link.column], link.value(self.known)
            for row in np.flatnonzero(link.broken(self.known)).tolist():
                reasons.append((row, _contradiction(link, given[row], expected[row])))
        return _by_row(reasons)

    @cached_property
    def overruled(self) -> dict[int, str]:
        """The rows that state a derived feature which their inputs contradict and replace."""
        reasons = []
        for link in self.links.links:
            if link.found or link.column not in self.rows.stated:
                continue
            (stated, last_digit), expected = self.rows.stated[link.column], self.known[link.column]
            excess = np.abs(stated - expected) - LEAST_TOLERANCE * np.abs(expected)
            for row in np.flatnonzero(np.isfinite(excess) & (excess > last_digit / 2)).tolist():
                problem = _contradiction(link, stated[row], expected[row])
                reasons.append((row, Message("queries.overruled", problem=problem)))
        return _by_row(reasons)

    def require(self, typed: str, option: str) -> str:
        """Return the name of a numeric input that can change, with all that follows from it."""
        name = self.model.names.require(typed, self.numeric, option)
        for feature in self.model.formulas.keys() & self.columns.keys() - self.formulas.keys():
            needed = inputs_of(self.model.formulas, [feature])
            if name != feature and name in needed:
                raise InputError("queries.cannot_follow", name=name, feature=feature, inputs=needed)
        for step in self.links.moving([name], self.values):
            if step.link and step.moves_a_part:
                raise InputError("queries.follows_from", name=name, inputs=step.link.parts)
        return name

    def can_change(self, name: str) -> bool:
        """Say whether an input can be changed by itself, and does not have to follow others."""
        try:
            self.require(name, "")
        except InputError:
            return False
        return True

    def changed(
        self, rows: np.ndarray, changes: Mapping[str, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the features of these rows with `changes` in place, and which rows are possible.

        `rows` are positions, which may repeat, and each change has a value for each. A row is not
        possible if a formula has no value there, or a result lies beyond `data.limits`.
        """
        determined = self.links.deducible(changes) | changes.keys()
        followed = [step.link for step in self.links.steps(changes, self.values)]
        for link in self.links.links:
            # Columns cannot be changed separately if their link leaves none of them to follow.
            if link.names <= determined and link not in followed:
                raise InputError("queries.follows_from", name=link.column, inputs=link.parts)
        columns = self.links.settle(changes, {n: v[rows] for n, v in self.values.items()})
        X = self._laid_out(columns, len(rows))
        possible = (np.isfinite(X) | np.isnan(self.X[rows])).all(axis=1)
        names = {key: name for name, key in self.links.renamed.items()}
        for key in self.links.computed:
            low, high = self.model.limits(names.get(key, key))
            possible &= ~((columns[key] < low) | (columns[key] > high))
        # The model cannot take what is impossible, so a training row stands in.
        return np.where(possible[:, None], X, self.model.cases[0]), possible


def _contradiction(link: Link, given: float, expected: float) -> str:
    about = {"name": link.column, "given": given, "expected": expected, "parts": link.parts}
    return Message("queries.contradiction", **about)


def _by_row(reasons: Iterable[tuple[int, str]]) -> dict[int, str]:
    found: dict[int, list[str]] = {}
    for row, reason in reasons:
        found.setdefault(row, []).append(reason)
    return {row: each[0] if len(each) == 1 else listing(each) for row, each in found.items()}
