"""The relations among a table's columns, and how to change or fill a case without breaking them.

A relation is either stated in `data.derive`, or found in the cases, as when a table holds an index
beside its parts. Every case that a query makes up is completed here, so that both kinds hold.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from geoml_cli import formula
from geoml_cli.formula import with_derived
from geoml_cli.tables.relations import Relation, find_relations

Values = Mapping[str, np.ndarray]
# An index may differ from its parts by this share, or by more if the cases do.
LEAST_TOLERANCE = 0.05
# A relation without a formula is interpolated between this many of its cases at most.
KNOTS = 60
# A part is sought within these multiples of the cases' range, the nearest first.
REACHES = (1, 3, 1e6)
BISECTIONS = 55


@dataclass(frozen=True, eq=False)
class Link:
    """One column as a function of its `parts`: a `formula`, or else a `curve` through the cases."""

    column: str
    parts: tuple[str, ...]
    formula: str | None
    found: bool = False
    # The one part's values in ascending order, and the column's at each.
    curve: tuple[np.ndarray, ...] = ()
    # The column may be off by its own rounding, and by a share of its value.
    rounding: float = 0.0
    tolerance: float = LEAST_TOLERANCE

    @property
    def names(self) -> set[str]:
        return {self.column, *self.parts}

    def value(self, columns: Values) -> np.ndarray:
        if self.formula is None:
            return np.interp(columns[self.parts[0]], self.curve[0], self.curve[1])
        return formula.evaluate(self.formula, columns)

    def broken(self, columns: Values) -> np.ndarray:
        """Say for each row whether the column contradicts its parts. A gap does not."""
        given, expected = columns[self.column], self.value(columns)
        if self.formula is None:
            # The curve is not known beyond the cases.
            given = given.clip(self.curve[1].min(), self.curve[1].max())
        return np.abs(given - expected) > self.rounding + self.tolerance * np.abs(expected)

    def solved_for(self, part: str, columns: Values, cases: np.ndarray) -> np.ndarray:
        """Find the values of `part` that give the column its values, NaN where none does."""
        wanted = columns[self.column]
        if self.formula is None:
            order = np.argsort(self.curve[1], kind="stable")
            return np.interp(wanted, self.curve[1][order], self.curve[0][order])
        # Bisection on this scale is logarithmic, yet can cross zero.
        scale = np.abs(cases[np.abs(cases) > 0]).min(initial=1) / REACHES[-1]

        def excess(places: np.ndarray) -> np.ndarray:
            return self.value({**columns, part: scale * np.sinh(places)}) - wanted

        low, high = np.full((2, len(wanted)), np.nan)
        for reach in REACHES:
            first, last = (np.full(len(wanted), np.arcsinh(e / scale)) for e in _wide(cases, reach))
            straddles = np.isnan(low) & (np.sign(excess(first)) * np.sign(excess(last)) <= 0)
            low, high = np.where(straddles, first, low), np.where(straddles, last, high)
        side = np.sign(excess(low))
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            beyond = np.sign(excess(middle)) == side
            low, high = np.where(beyond, middle, low), np.where(beyond, high, middle)
        # A step or a pole also changes the sign.
        solved = np.abs(excess(high)) <= 1e-6 * (np.abs(wanted) + scale)
        return np.where(solved, scale * np.sinh(high), np.nan)


def _wide(cases: np.ndarray, reach: float) -> tuple[float, float]:
    """Widen the cases' range by a factor at each end, which keeps their sign."""
    low, high = np.fmin.reduce(cases), np.fmax.reduce(cases)
    return min(low * reach, low / reach), max(high * reach, high / reach)


def _found_link(relation: Relation, cases: Values) -> Link:
    """Take the relation's curve and tolerance from the cases that obey it."""
    link = Link(relation.column, tuple(relation.parts), relation.formula, found=True)
    rows = pd.DataFrame({name: cases[name] for name in link.names})
    rows = rows.drop(index=list(relation.wrong_rows)).dropna()
    given = rows[link.column].to_numpy()
    if link.formula is None:
        # Pairing the two columns by rank keeps the curve monotone despite rounding.
        part, shares = rows[link.parts[0]], np.linspace(0, 1, min(KNOTS, len(rows)))
        rises = part.rank().corr(rows[link.column].rank()) > 0
        knots = pd.Series(np.quantile(given, shares if rises else 1 - shares))
        knots = knots.groupby(np.quantile(part, shares)).mean()
        link = replace(link, curve=(knots.index.to_numpy(), knots.to_numpy()))
    steps = 10.0 ** np.arange(0, -13, -1)
    is_multiple = np.abs(given / steps[:, None] - np.round(given / steps[:, None])) < 1e-6
    is_step = (is_multiple.mean(axis=1) > 0.9) & (steps < np.ptp(given))
    rounding = float(steps[is_step].max(initial=0))
    expected = link.value({name: rows[name].to_numpy() for name in link.parts})
    sizes = np.maximum(np.abs(expected), np.abs(given)) + 1e-300
    scatter = np.nanquantile((np.abs(given - expected) - rounding) / sizes, 0.99)
    return replace(link, rounding=rounding, tolerance=max(LEAST_TOLERANCE, 1.5 * float(scatter)))


class Step(NamedTuple):
    """One column is computed from the others of a link or, without a link, is held."""

    name: str
    link: Link | None

    @property
    def moves_a_part(self) -> bool:
        """Whether it changes one of several parts to suit their index, which is a free choice."""
        return self.link is not None and self.name != self.link.column and len(self.link.parts) > 1


@dataclass(frozen=True)
class Links:
    """Some relations, and the `cases` of their columns.

    With `depth: depth / 1000` one name means two columns. The result then has another name, which
    `key` gives.
    """

    links: tuple[Link, ...]
    cases: Values
    renamed: Mapping[str, str]
    # When an index is set, the free part with the most influence is moved to match it.
    influence: Mapping[str, float]

    @classmethod
    def of(cls, inputs: Values, features: Values, formulas: Mapping[str, str]) -> "Links":
        """Join the `formulas` with the relations that hold in these numeric columns."""
        formulas, renamed = _with_distinct_names(formulas)
        columns = {**inputs, **{renamed.get(name, name): v for name, v in features.items()}}
        stated = [Link(n, tuple(formula.names_in(text)), text) for n, text in formulas.items()]
        found = [_found_link(relation, columns) for relation in find_relations(columns)]
        # What the formulas imply still holds when each input is shuffled on its own.
        random = np.random.default_rng(0)
        shuffled = with_derived(formulas, {n: random.permutation(v) for n, v in columns.items()})
        found = [
            link
            for link in found
            if link.names.isdisjoint(formulas) or link.broken(shuffled).mean() > 0.1
        ]
        links, cases = (*stated, *found), with_derived(formulas, columns) | columns
        return cls(links, cases, renamed, _influence(links, cases))

    def key(self, feature: str) -> str:
        return self.renamed.get(feature, feature)

    @property
    def found(self) -> list[Link]:
        return [link for link in self.links if link.found]

    @cached_property
    def computed(self) -> set[str]:
        """The columns that are functions of others."""
        return {link.column for link in self.links}

    def among(self, names: Collection[str]) -> "Links":
        """Keep the links that these columns, and the formulas over them, are enough for."""
        available = set(names)
        for link in self.links:
            if not link.found and available.issuperset(link.parts):
                available.add(link.column)
        return replace(self, links=tuple(link for link in self.links if link.names <= available))

    def with_found_among(self, names: Iterable[str]) -> "Links":
        """Add the relations among just these columns, such as between two ratios of one pair."""
        columns, links = {name: self.cases[name] for name in names if name in self.cases}, self
        for relation in find_relations(columns):
            tied = {relation.column, *relation.parts}
            if not any(name in links.deducible(tied - {name}) for name in tied):
                links = replace(links, links=(*links.links, _found_link(relation, columns)))
        return links

    def tied_to(self, names: Iterable[str]) -> set[str]:
        """Return these columns, and all that a chain of links joins to them."""
        tied = set(names)
        for _ in self.links:
            tied = tied.union(*(link.names for link in self.links if link.names & tied))
        return tied

    def steps(
        self, known: Iterable[str], holdable: Iterable[str] = (), move_parts: bool = True
    ) -> list[Step]:
        """Order the other columns. Each is computed if a link determines it, and otherwise held."""
        known, steps = set(known), list[Step]()
        waiting = sorted(holdable, key=lambda n: (n in self.computed, self.influence.get(n, 0), n))
        while True:
            lacking = ((link, link.names - known) for link in self.links)
            options = [Step(names.pop(), link) for link, names in lacking if len(names) == 1]
            options = [step for step in options if move_parts or not step.moves_a_part]
            options += [Step(name, None) for name in waiting if name not in known]
            if not options:
                return steps
            steps.append(options[0])
            known.add(options[0].name)

    def deducible(self, known: Iterable[str]) -> set[str]:
        """Return the other columns that follow from these without a choice of parts."""
        return {step.name for step in self.steps(known, move_parts=False)}

    def moving(self, changed: Iterable[str], holdable: Collection[str]) -> list[Step]:
        """Return the steps by which other columns move with the `changed` ones."""
        moved, steps = set(changed), []
        for step in self.steps(moved, holdable):
            if step.link and step.link.names & moved:
                moved.add(step.name)
                steps.append(step)
        return steps

    def settle(self, given: Values, held: Values, move_parts: bool = True) -> dict[str, np.ndarray]:
        """Return all columns: as `given`, as the links then require, or else as `held`."""
        columns, moved = dict(given), set(given)
        for name, link in self.steps(given, held, move_parts):
            if link is None or (name in held and not link.names & moved):
                columns[name] = held[name]
                continue
            moved.add(name)
            if name == link.column:
                # A formula of constants takes its length from the other columns.
                columns[name] = link.value({**held, **columns})
            else:
                columns[name] = link.solved_for(name, columns, self.cases[name])
        return columns

    def completed(
        self, columns: Values, typical: Mapping[str, float] = {}, move_parts: bool = True
    ) -> dict[str, np.ndarray]:
        """Fill each gap from the row's other values where a link allows, else from `typical`."""
        linked = {name for link in self.links for name in link.names}
        filled = {
            name: np.where(np.isnan(v), np.nan if name in linked else typical.get(name, np.nan), v)
            for name, v in columns.items()
        }
        columns = {name: values for name, values in columns.items() if name in linked}
        blank = np.isnan(list(columns.values())).T
        for pattern in np.unique(blank[blank.any(axis=1)], axis=0) if columns else ():
            rows = np.flatnonzero((blank == pattern).all(axis=1))
            lacks = dict(zip(columns, pattern, strict=True))
            given = {name: values[rows] for name, values in columns.items() if not lacks[name]}
            free = [name for name in typical if lacks.get(name) and name not in self.computed]
            held = {name: np.full(len(rows), typical[name]) for name in free}
            for name, values in self.settle(given, held, move_parts).items():
                if name in filled:
                    filled[name][rows] = np.where(np.isfinite(values), values, np.nan)
        return filled


def _influence(links: Iterable[Link], cases: Values) -> dict[str, float]:
    """Return how far each part can move an index, weighted by how closely the two go together."""
    influence: dict[str, float] = {}
    for link in (link for link in links if len(link.parts) > 1):
        rows = pd.DataFrame({name: cases[name] for name in link.names}).dropna()
        closeness = rows.corr("spearman")[link.column].abs().fillna(0)
        medians = {name: np.full(len(rows), median) for name, median in rows.median().items()}
        for part in link.parts:
            moved = pd.Series(link.value(medians | {part: rows[part].to_numpy()}))
            reach = np.log(moved).std() if (moved > 0).all() else moved.std()
            influence[part] = float(np.fmax(influence.get(part, 0), reach * closeness[part]))
    return influence


def _with_distinct_names(formulas: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Rename each result that bears the name of an input, and return the new names too."""
    distinct: dict[str, str] = {}
    renamed: dict[str, str] = {}
    used: set[str] = set()
    for name, expression in formulas.items():
        spellings = {old: f"`{new}`" for n, new in renamed.items() for old in (n, f"`{n}`")}
        used.update(formula.names_in(expression))
        if name in used:
            renamed[name] = f"{name}′"
        distinct[renamed.get(name, name)] = formula.renamed(expression, spellings)
    return distinct, renamed


def formulas_behind(derive: Mapping[str, str], features: Iterable[str]) -> dict[str, str]:
    """Return those of `data.derive` that lead to these features."""
    needed, kept = set(features), {}
    for name, expression in reversed(list(derive.items())):
        if name in needed:
            kept[name] = expression
            needed = needed - {name} | set(formula.names_in(expression))
    return dict(reversed(kept.items()))
