"""Proposing `derive` for the computed columns, and the features that go with it."""

from collections.abc import Mapping

import numpy as np

from geoml_cli import formula
from geoml_cli.formula import inputs_of
from geoml_cli.messages import Message
from geoml_cli.tables import directions, vocabulary
from geoml_cli.tables.init.proposal import Proposal
from geoml_cli.tables.relations import Relation, find_relations
from geoml_cli.tables.relations.relation import HOLDS_IN, NumberColumn
from geoml_cli.tables.table import Table

# The share of an index's values that may be lost because a part is blank beside them.
_MOST_LOST = 0.03
# Fewer rows that disagree with a formula cannot show which side is wrong.
_FEWEST_TO_JUDGE = 10


def propose_indices(proposal: Proposal, table: Table, chosen: bool) -> list[Relation]:
    """Write the computed features as `derive`, and return their relations.

    Unless the user has `chosen` the features, those that an index stands for are left out.
    """
    given = proposal.keys.get("derive", {})
    columns = {name: table.numbers(name) for name in table.numeric_features if name not in given}
    # The user's own formulas and directions rest on the columns as the file has them.
    fixed = {*inputs_of(given, given), *proposal.keys.get("monotone", ())}
    relations = [r for r in find_relations(columns) if not fixed & {r.column, *r.parts}]
    formulas = {} if "derive" in proposal.declined else _usable_formulas(relations, columns, table)
    if not chosen:
        for relation in relations:
            proposal.left_out |= _redundant(relation, relation.column in formulas, columns, table)
        features = [name for name in table.features if name not in proposal.left_out]
        ingredients = _ingredients(features, relations)
        proposal.left_out |= {name: why for name, why in ingredients.items() if name not in fixed}
        proposal.keys["features"] = [name for name in features if name not in proposal.left_out]
    needed = set(proposal.keys["features"])
    for relation in reversed(relations):
        if relation.column in needed and relation.column in formulas:
            needed.update(relation.parts)
    if formulas := {name: text for name, text in formulas.items() if name in needed}:
        proposal.assume("derive", formulas | given, Message("init.assumes_derive"))
    if not chosen:
        # Their formulas stay, for a user who takes these features back.
        _leave_out_rivals(proposal, table)
    return [relation for relation in relations if relation.column in formulas]


def _leave_out_rivals(proposal: Proposal, table: Table) -> None:
    features = proposal.keys["features"]
    numeric = [name for name in features if name not in table.categories]
    for name, charge in directions.rivals_of_charge(numeric, table.target, table.classes).items():
        if name not in proposal.keys.get("monotone", ()):
            features.remove(name)
            proposal.left_out[name] = Message("init.left_out_blast_size", charge=charge)


def _usable_formulas(
    relations: list[Relation], columns: Mapping[str, np.ndarray], table: Table
) -> dict[str, str]:
    """Return the formulas that are defined in every row, and give back most of their column."""
    formulas, values = {}, dict(columns)
    for relation in relations:
        if relation.formula is None or not _reproduces(relation, columns):
            continue
        computed = formula.evaluate(relation.formula, values)
        has_gap = np.isnan(np.sum([values[part] for part in relation.parts], axis=0))
        lost = has_gap[~np.isnan(columns[relation.column])].mean()
        is_complete = lost <= _MOST_LOST and np.isfinite(computed[~has_gap]).all()
        if is_complete and not _parts_are_wrong(relation, computed, table):
            formulas[relation.column], values[relation.column] = relation.formula, computed
    return formulas


def _reproduces(relation: Relation, columns: Mapping[str, np.ndarray]) -> bool:
    """Return whether a column is its formula's result, to within rounding in nearly all rows.

    The search for relations allows a little more, which is too much for replacing a column.
    """
    # With a fitted constant, any of the columns may pass for the computed one. Unless the header
    # settles that, only a plain product of the parts, exactly as they are listed, is trusted.
    may_be_measured = relation.is_fitted and not vocabulary.names_an_index(relation.column)
    if may_be_measured and min(relation.signs) < 0:
        return False
    text, listed = str(relation.formula), columns[relation.column]
    steps = NumberColumn(relation.column, listed).steps
    computed = formula.evaluate(text, columns)
    allowed = steps / 2 + 1e-6 * np.abs(listed) + 1e-12
    for part in () if may_be_measured else relation.parts:
        moved = columns[part] + NumberColumn(part, columns[part]).steps / 2
        allowed += np.abs(formula.evaluate(text, {**columns, part: moved}) - computed)
    excess = np.where(listed < 0, listed - computed, computed - listed)
    known = np.isfinite(excess)
    # Some tables cut digits off, which loses up to a whole step.
    is_cut_off = np.mean((excess > steps / 4)[known]) > 0.5
    agrees = (-allowed <= excess) & (excess <= allowed + is_cut_off * steps / 2)
    return bool(agrees[known].mean() >= HOLDS_IN)


def _parts_are_wrong(relation: Relation, computed: np.ndarray, table: Table) -> bool:
    """Return whether the outcomes clearly follow the listed index where its formula differs.

    The formula would then overwrite right values with wrong ones.
    """
    rows = list(relation.wrong_rows)
    if len(rows) < _FEWEST_TO_JUDGE or (len(table.classes) > 2 and not table.ordered):
        return False
    overwritten = table.numbers(relation.column).copy()
    overwritten[rows] = computed[rows]
    return directions.Trends(table).prefers(relation.column, overwritten, relation.parts)


def _redundant(
    relation: Relation, is_derived: bool, columns: Mapping[str, np.ndarray], table: Table
) -> dict[str, Message]:
    """Return the columns of a relation that are no features, each with the reason."""
    index, parts = relation.column, relation.parts
    gaps = {name: int(np.isnan(columns[name]).sum()) for name in (index, *parts)}
    if len(parts) == 1:
        same, kept = (parts[0], index) if gaps[parts[0]] > gaps[index] else (index, parts[0])
        return {same: Message("init.left_out_same", other=kept)}
    # Grades are read from a graph of the index, which has no axes for its parts. A measured value
    # often depends on a part in itself, as strength does on stress beside the stress ratio OCR.
    graded = bool(table.classes)
    if vocabulary.stands_for_parts(index, graded) or (
        graded and relation.is_product and len(parts) > 2
    ):
        code = "init.left_out_part" if is_derived else "init.left_out_tied"
        return dict.fromkeys(parts, Message(code, index=index))
    if is_derived or not _reproduces(relation, columns):
        return {}
    return {max(parts, key=gaps.__getitem__): Message("init.left_out_tied", index=index)}


def _ingredients(features: list[str], relations: list[Relation]) -> dict[str, Message]:
    """Return the features that go into another one, or into its parts, by that one's definition."""
    indices = [*features, *(part for relation in relations for part in relation.parts)]
    return {
        name: Message("init.left_out_tied", index=index)
        for index in indices
        for name in features
        if vocabulary.goes_into(name, index)
    }
