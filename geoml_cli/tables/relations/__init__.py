"""Columns that are computed from other columns, as N = Q·A·B·C is.

`powers` finds products, ratios and sums, and `curves` monotone functions. Each gives every way
of solving what it found, as σθ = SCF·σc holds wherever SCF = σθ/σc does. This module settles which
column is the computed one.
"""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

import numpy as np
from scipy.optimize import linear_sum_assignment

from geoml_cli.tables.relations import curves, powers
from geoml_cli.tables.relations.relation import FEWEST_ROWS, NumberColumn, Relation, SolvedRelation

__all__ = ["Relation", "find_relations"]

_MOST_COLUMNS = 150
# The least plausible solution of a relation is still better than none.
_ANY_SOLUTION = 100


def find_relations(columns: Mapping[str, np.ndarray]) -> list[Relation]:
    """Return the relations among these columns of numbers, in which NaN is a gap.

    No column is computed twice, and each relation comes after those that compute its parts.
    Beyond 150 columns that vary, the rest are not examined.
    """
    # Sorted by name, so that the order of the columns changes nothing.
    usable = sorted(name for name, values in columns.items() if _varies(name, values))
    if len(usable) < 2:
        return []
    with np.errstate(all="ignore"):
        measured = [NumberColumn(name, columns[name]) for name in usable[:_MOST_COLUMNS]]
        chosen: dict[str, Relation] = {}
        _choose(powers.find(measured), chosen)
        _choose(curves.find(measured, list(chosen.values())), chosen)
        _choose(curves.find_quotients(measured, chosen), chosen)
    return [chosen[name] for name in _in_order(chosen) if name in chosen]


def _varies(name: str, values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    # A formula cannot name a column with a backtick.
    return len(known) >= FEWEST_ROWS and known.min() < known.max() and "`" not in name


def _choose(found: list[list[SolvedRelation]], chosen: dict[str, Relation]) -> None:
    """Add to `chosen` one solution of each relation: the most plausible set without a circle."""
    free = [[s for s in solutions if s.relation.column not in chosen] for solutions in found]
    while True:
        names = sorted({solution.relation.column for solutions in free for solution in solutions})
        gains, solution_at = np.zeros((len(free), len(names))), {}
        for index, solutions in enumerate(free):
            for solution in solutions:
                place = index, names.index(solution.relation.column)
                gains[place], solution_at[place] = _ANY_SOLUTION + solution.plausibility, solution
        assigned = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
        best = [solution_at[place] for place in assigned if place in solution_at]
        added = {solution.relation.column: solution.relation for solution in best}
        try:
            _in_order(chosen | added)
        except CycleError as circle:
            in_circle = [one for one in best if one.relation.column in circle.args[1]]
            weakest = min(in_circle, key=lambda solution: solution.plausibility)
            free = [[s for s in solutions if s is not weakest] for solutions in free]
        else:
            chosen |= added
            return


def _in_order(relations: Mapping[str, Relation]) -> list[str]:
    graph = {name: relation.parts for name, relation in relations.items()}
    return list(TopologicalSorter(graph).static_order())
