"""The steps from a table and its target to a proposal."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.config.data_schema import Data
from geoml_cli.config.layers import Layers
from geoml_cli.config.load import parse_override
from geoml_cli.config.schema import KFold
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.formula import depends_on
from geoml_cli.messages import Message, option
from geoml_cli.models.constants import quoted
from geoml_cli.tables import directions, vocabulary
from geoml_cli.tables.cases import find_obstacles, read_target
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.files import open_main
from geoml_cli.tables.findings import findings
from geoml_cli.tables.findings.columns import reaches_a_feature
from geoml_cli.tables.init.features import (
    LIKELY_GAPS,
    assume_reading_keys,
    leave_out_suspects,
    propose_features,
)
from geoml_cli.tables.init.indices import propose_indices
from geoml_cli.tables.init.proposal import Proposal
from geoml_cli.tables.init.sites import propose_group, settle_linked_sites
from geoml_cli.tables.labels import OpenTask, infer_task
from geoml_cli.tables.load import Loaded
from geoml_cli.tables.relations import Relation
from geoml_cli.tables.summary_rows import find_summary_rows
from geoml_cli.tables.table import Finding, Table
from geoml_cli.text import listing

# From this many rows on, one round of five folds gives a steady score.
_LARGE_TABLE = 2_000
# Findings that are no fault, but that only the table's owner can judge.
_POINTED_OUT = ("other_outcome", "against_direction")


def propose(table: Path, target: str, overrides: Sequence[str]) -> Proposal:
    """Return the proposal for a table. `overrides` give `data` keys, as `--set` does."""
    given = _given_keys(overrides)
    declined = frozenset(key for key, value in given.items() if value in (None, [], {}))
    proposal = Proposal(table, {"target": target} | given, declined=declined)
    if "synthetic" in table.stem:
        proposal.keys.setdefault("synthetic", True)
    try:
        _complete(proposal)
    except ConfigKeyError as error:
        given = {"data.target": option("--target"), "data.path": option("TABLE", "source")}
        raise InputError(
            "text.at", place=given.get(error.key, error.key), problem=error.problem
        ) from None
    except InputError as error:
        raise InputError("init.how_to_set", problem=error.message) from None
    return proposal


def _given_keys(overrides: Sequence[str]) -> dict[str, Any]:
    layers = Layers(Path(option("--set")))
    for text in overrides:
        key, value = parse_override(text)
        if len(key) < 2 or key[0] != "data" or key[1] in ("path", "dataset", "target"):
            raise InputError(
                "text.at",
                place=f"{option('--set')} {text}",
                problem=Message("init.not_a_table_key"),
            )
        # Null asks for the default, so it must not leave the key open for a proposal.
        spec = Data.model_fields.get(key[1])
        if value is None and len(key) == 2 and spec and not spec.is_required():
            layers.values.setdefault("data", {})[key[1]] = spec.get_default()
        else:
            layers.set(key, value, f"{option('--set')} {text}")
    keys = layers.values.get("data", {})
    # The config is written into this folder, and must still work when the folder is moved.
    for table in keys["more"] if isinstance(keys.get("more"), list) else []:
        if isinstance(table, dict) and Path(str(table.get("path"))).is_relative_to(Path.cwd()):
            table["path"] = Path(table["path"]).relative_to(Path.cwd()).as_posix()
    return keys


def _complete(proposal: Proposal) -> None:
    """Choose the site, features, indices, order of grades and directions, in that order."""
    chosen = "features" in proposal.keys
    columns = open_main(proposal.data())[1]
    columns.require(proposal.keys["target"], "data.target")
    target = _known_targets(proposal, columns)
    if "group" not in proposal.keys:
        propose_group(proposal, columns, target.index.to_numpy())
    if not chosen:
        propose_features(proposal, columns, target)
    loaded, found = _examine(proposal)
    while not chosen and leave_out_suspects(proposal, found, loaded.table):
        loaded, found = _examine(proposal)
    if _skip_exchanged_rows(proposal, found, loaded.table):
        loaded, found = _examine(proposal)
    examined = deepcopy(proposal.keys)
    relations = propose_indices(proposal, loaded.table, chosen)
    if relations or list(loaded.table.features) != proposal.keys["features"]:
        loaded = proposal.load()
    _propose_order(proposal, loaded.table)
    if "monotone" not in proposal.keys:
        _propose_directions(proposal, loaded.table, relations, chosen)
    if proposal.keys != examined:
        loaded, found = _examine(proposal)
    table = loaded.table
    settle_linked_sites(proposal, table)
    if (units := loaded.units) and "units" not in proposal.declined:
        proposal.keys["units"] = units
    _propose_site_law(proposal, table)
    proposal.impute = bool(np.isnan(table.X).any())
    proposal.warnings = [*loaded.warnings, *_warnings(found, loaded)]


def _warnings(found: list[Finding], loaded: Loaded) -> Iterator[Message]:
    """Yield the findings that `init` points out. All wrong indices share one short warning."""
    yield from (one.message for one in found if one.serious or one.kind in _POINTED_OUT)
    wrong = [one for one in found if one.kind == "wrong_index"]
    if wrong := [one for one in wrong if reaches_a_feature(one.columns[0], loaded)]:
        rows = np.flatnonzero(
            np.isin(loaded.table.rows, [row for one in wrong for row in one.rows])
        )
        names = listing(one.columns[0] for one in wrong)
        yield Message("init.wrong_indices", names=names, lines=loaded.table.lines(rows))


def _known_targets(proposal: Proposal, columns: Columns) -> pd.Series:
    """Return the target of the cases that have one, by position. Assume the keys that it needs."""
    rows = columns.sheet.rows_without(find_summary_rows(columns, proposal.data()))
    try:
        task = infer_task(columns, proposal.data(), rows)
    except OpenTask:
        task = "classification"
        proposal.assume("task", task, Message("init.assumes_task"))
    if task == "regression":
        found = find_obstacles(columns, proposal.keys["target"], rows)
        if all(error.cell in LIKELY_GAPS for error in found.errors):
            assume_reading_keys(proposal, found)
    data = proposal.data()
    target = pd.Series(read_target(columns.read_as(data), data, task, rows), rows)
    if (lacking := target.isna().sum()) and "drop_incomplete" not in proposal.keys:
        proposal.assume("drop_incomplete", "target", Message("init.assumes_drop", count=lacking))
    return target.dropna()


def _examine(proposal: Proposal) -> tuple[Loaded, list[Finding]]:
    """Load the table as proposed so far and return it with its findings. Set the folds by size."""
    if not proposal.keys["features"]:
        left_out = [
            Message("text.at", place=f"'{name}'", problem=why)
            for name, why in proposal.left_out.items()
        ]
        reasons = listing(left_out or [Message("init.no_other_column")], 5)
        raise InputError("init.no_features", table=proposal.table, reasons=reasons)
    loaded = proposal.load()
    if len(loaded.table) >= _LARGE_TABLE:
        proposal.split |= {"folds": 5, "repeats": 1}
    return loaded, findings(loaded, KFold(method="kfold", **proposal.split).folds)


def _skip_exchanged_rows(proposal: Proposal, found: list[Finding], table: Table) -> bool:
    """Leave out the rows in which two columns changed places, and return whether there were any.

    A few such rows are enough to spoil every interval, and so every design.
    """
    exchanges = [finding for finding in found if finding.kind == "exchanged"]
    origins = table.origins.loc[sorted({row for finding in exchanges for row in finding.rows})]
    # `skip_lines` counts in the first file only.
    lines = origins["line"][origins["source"] == table.origins["source"].iloc[0]].tolist()
    if not lines or "skip_lines" in proposal.keys:
        return False
    names = dict.fromkeys(f"'{name}'" for finding in exchanges for name in finding.columns)
    why = Message("init.assumes_skip_lines", names=listing(names), count=len(lines))
    proposal.assume("skip_lines", lines, why)
    return True


def _propose_site_law(proposal: Proposal, table: Table) -> None:
    """Add the usual law of scaled distance to the models, for a table of blast vibrations."""
    names = directions.charge_and_distance(table.numeric_features, table.target)
    # The law is fitted on logarithms.
    if table.classes or not names or not (table.frame[[*names, table.target]] > 0).all(axis=None):
        return
    charge, distance = map(quoted, names)
    factor, exponent = ("K_site", "b_site") if {"K", "b"} & set(table.features) else ("K", "b")
    proposal.site_law = {
        "expression": f"{factor} * ({distance} / sqrt({charge}))^(-{exponent})",
        "constants": {factor: 500, exponent: 1.5},
        "errors": "log",
    }


def _usual_directions(table: Table) -> dict[str, str]:
    numeric = [name for name in table.columns if name not in table.categories]
    return directions.usual_directions(numeric, table.target, table.classes)


def _propose_order(proposal: Proposal, table: Table) -> None:
    """Order the grades by their words, or else by inputs whose direction is well known."""
    if not table.classes or table.ordered:
        return
    usual = _usual_directions(table)
    by_inputs = directions.order_by_inputs(table, usual)
    by_words = vocabulary.order_grades(table.classes, table.target)
    # Which answer is the hazard rests on the header alone, and that is weaker evidence.
    if by_inputs and by_words and vocabulary.is_answer(by_words) and by_words != by_inputs:
        by_words = None
    if "classes" in proposal.declined or not (by_words or by_inputs):
        proposal.unordered_classes = table.classes
    elif by_words:
        proposal.assume("classes", by_words, Message("init.assumes_classes", hazard=by_words[-1]))
    elif by_inputs:
        names = listing(name for name in usual if name in table.features)
        why = Message("init.assumes_classes_by_inputs", hazard=by_inputs[-1], names=names)
        proposal.assume("classes", by_inputs, why)


def _propose_directions(
    proposal: Proposal, table: Table, relations: list[Relation], chosen: bool
) -> None:
    """State the well-known directions, and those that follow, unless the table contradicts them."""
    usual = _usual_directions(table)
    signs = {name: directions.SIGNS[way] for name, way in usual.items()}
    for relation in relations:
        parts = zip(relation.parts, relation.signs, strict=True)
        implied = {signs[part] * sign for part, sign in parts if part in signs}
        if len(implied) == 1:
            signs.setdefault(relation.column, implied.pop())
    held = {name: directions.WORDS[signs[name]] for name in table.features if name in signs}
    if not proposal.unordered_classes:
        if "classes" in proposal.assumed:
            table = proposal.load().table
        against = directions.contradicted(table, held)
        if against and directions.order_by_inputs(table, held) == list(table.classes[::-1]):
            return
        held = {name: way for name, way in held.items() if name not in against}
    # If a feature without a direction is computed from the same input as one with a direction, that
    # input could still move a model either way. Such a feature is left out, or the direction is.
    derive = proposal.keys.get("derive", {})
    for name in [name for name in table.features if name not in held]:
        inputs = [other for other in signs if depends_on(derive, name, other)]
        shared = [one for one in inputs if any(depends_on(derive, other, one) for other in held)]
        is_optional = name not in usual and name in {relation.column for relation in relations}
        if shared and is_optional and not chosen:
            proposal.keys["features"].remove(name)
            proposal.left_out[name] = Message("init.left_out_free", others=listing(shared))
        else:
            held = {other: way for other, way in held.items() if other not in inputs}
    if proposal.unordered_classes:
        proposal.monotone = held
    elif held:
        proposal.assume("monotone", held, Message("init.assumes_monotone"))
