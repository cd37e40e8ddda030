"""Choosing the features and reading keys that `geoml init` proposes for a table."""

import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from geoml_cli.config.data_schema import Data
from geoml_cli.config.explain import explain
from geoml_cli.config.layers import Layers
from geoml_cli.config.load import name_tables_as_sites, parse_override
from geoml_cli.config.schema import Config
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.messages import Message
from geoml_cli.tables import vocabulary
from geoml_cli.tables.cases import read_target
from geoml_cli.tables.columns import CellError, Columns
from geoml_cli.tables.findings import findings
from geoml_cli.tables.init.sites import (
    FEWEST_SITES,
    SiteColumn,
    agree_by_chance,
    holds_sites,
    separate_sites,
    site_columns,
)
from geoml_cli.tables.load import Loaded, load, open_main
from geoml_cli.tables.read.cells import mostly_numeric
from geoml_cli.tables.summary_rows import find_summary_rows
from geoml_cli.tables.table import Finding, Table
from geoml_cli.tables.target import OpenTask, infer_task
from geoml_cli.tables.units import split_header
from geoml_cli.tables.unreadable import Obstacles, find_obstacles
from geoml_cli.text import listing

MODELS = {kind: {"type": kind} for kind in ("baseline", "equation", "auto")}
# From this many rows on, one round of five folds gives a steady score.
_LARGE_TABLE = 2_000

_LIKELY_GAPS = {"无", "缺", "缺失", "未知", "未测", "*", "?", "？", "-", "--", "—", "–", "/"}
# Shares of a proposed feature's rows.
_MOST_GAPS = 0.7
_MOST_MARKED = 0.3
_FOOTNOTE_MARKS = {"a", "b", "c", "*", "**", "†", "~", "≈", "约"}
_MARKED = re.compile(r"^\s*[<>≤≥＜＞~～≈约]|[abc*†]\s*$")
# Findings that are no fault, but that only the table's owner can judge.
_POINTED_OUT = ("other_outcome",)
_BOOKKEEPING = re.compile(
    r"(.* )?((train(ing)?|test(ing)?|validation) (set|flag|split)|fold|group)|split|set"
)
_POSITION = re.compile(r"easting|northing|^(lat|lon|long|latitude|longitude)\b|[经纬]度|坐标", re.I)


@dataclass
class Proposal:
    table: Path
    # The `data` keys to write, without `path`.
    keys: dict[str, Any]
    # Keys that the user did not give, each with what it assumes.
    assumed: dict[str, Message] = field(default_factory=dict)
    left_out: dict[str, Message] = field(default_factory=dict)
    # Those of them that hold numbers, some of which could not be read.
    unreadable: list[str] = field(default_factory=list)
    impute: bool = False
    unordered_classes: tuple[str, ...] = ()
    # A column that names sites but was not made the group, and why not.
    possible_group: tuple[str, Message] | None = None
    monotone: dict[str, str] = field(default_factory=dict)
    split: dict[str, Any] = field(default_factory=dict)
    warnings: list[Message] = field(default_factory=list)

    def data(self, **changes: Any) -> Data:
        keys = {"path": str(self.table), "features": [self.keys["target"]]} | self.keys | changes
        values = {"data": deepcopy(keys), "models": MODELS}
        name_tables_as_sites(values["data"])
        try:
            return Config.model_validate(values).data
        except ValidationError as error:
            key, problem = explain(error, values)
            raise ConfigKeyError(f"--set {'.'.join(key)}", problem) from None


def propose(table: Path, target: str, overrides: Sequence[str]) -> Proposal:
    proposal = Proposal(table, {"target": target} | _given_keys(overrides))
    if "synthetic" in table.stem:
        proposal.keys.setdefault("synthetic", True)
    try:
        _complete(proposal)
    except ConfigKeyError as error:
        given = {"data.target": "--target", "data.path": "TABLE"}
        raise InputError(
            "text.at", place=given.get(error.key, error.key), problem=error.problem
        ) from None
    except InputError as error:
        raise InputError("init.how_to_set", problem=error.message) from None
    return proposal


def _given_keys(overrides: Sequence[str]) -> dict[str, Any]:
    layers = Layers(Path("--set"))
    for text in overrides:
        key, value = parse_override(text)
        if len(key) < 2 or key[0] != "data" or key[1] in ("path", "dataset", "target"):
            raise InputError(
                "text.at", place=f"--set {text}", problem=Message("init.not_a_table_key")
            )
        layers.set(key, value, f"--set {text}")
    keys = layers.values.get("data", {})
    # The config is written into this folder, and must still work when the folder is moved.
    for table in keys["more"] if isinstance(keys.get("more"), list) else []:
        if isinstance(table, dict) and Path(str(table.get("path"))).is_relative_to(Path.cwd()):
            table["path"] = Path(table["path"]).relative_to(Path.cwd()).as_posix()
    return keys


def _complete(proposal: Proposal) -> None:
    chosen = "features" in proposal.keys
    columns = open_main(proposal.data())[1]
    columns.require(proposal.keys["target"], "data.target")
    rows = _labelled_rows(proposal, columns)
    if "group" not in proposal.keys:
        _propose_group(proposal, columns, rows)
    if not chosen:
        proposal.keys["features"] = _readable_features(proposal, columns, rows)
    loaded, found = _load(proposal)
    while not chosen and _leave_out_suspects(proposal, found, loaded.table):
        loaded, found = _load(proposal)
    table = loaded.table
    if "group" in proposal.assumed and separate_sites(table) < FEWEST_SITES:
        _settle_linked_sites(proposal, table)
    if units := loaded.units:
        proposal.keys["units"] = units
    proposal.impute = bool(np.isnan(table.X).any())
    if len(table) >= _LARGE_TABLE:
        proposal.split |= {"folds": 5, "repeats": 1}
    if table.classes:
        _propose_order(proposal, table)
    proposal.warnings = [*loaded.unit_notes]
    proposal.warnings += (f.message for f in found if f.serious or f.kind in _POINTED_OUT)


def _propose_group(proposal: Proposal, columns: Columns, rows: np.ndarray) -> None:
    keys = proposal.keys
    taken = {
        keys["target"],
        keys.get("id"),
        *keys.get("features", ()),
        *keys.get("categorical", ()),
    }
    names = [name for name in columns.headers if name not in taken]
    candidates = site_columns(columns, names, rows)
    if not candidates:
        return
    best = candidates[0]
    if not best.is_usable:
        proposal.possible_group = best.name, _why_not_the_group(best)
        return
    keys["group"] = best.name
    proposal.assumed["group"] = Message("init.assumes_group", sites=best.sites)
    if best.blank_share and "group_name" not in keys:
        keys["group_name"] = "unnamed"
        proposal.assumed["group_name"] = Message("init.assumes_group_name", share=best.blank_share)


def _why_not_the_group(column: SiteColumn) -> Message:
    if column.sites < FEWEST_SITES:
        return Message("init.few_sites", sites=column.sites)
    return Message("init.blank_sites", share=column.blank_share)


def _settle_linked_sites(proposal: Proposal, table: Table) -> None:
    """Rows with equal features tie their sites together, which could leave none to test on."""
    if agree_by_chance(table):
        proposal.split["identical_rows"] = "independent"
        return
    proposal.possible_group = proposal.keys["group"], Message("init.linked_sites")
    for key in ("group", "group_name"):
        if proposal.assumed.pop(key, None):
            del proposal.keys[key]


def _propose_order(proposal: Proposal, table: Table) -> None:
    if not table.ordered:
        if order := vocabulary.order_grades(table.classes, table.target):
            proposal.keys["classes"] = order
            proposal.assumed["classes"] = Message("init.assumes_classes", hazard=order[-1])
        else:
            proposal.unordered_classes = table.classes
    if "monotone" not in proposal.keys:
        numeric = [name for name in table.features if name not in table.categories]
        proposal.monotone = vocabulary.usual_directions(numeric, table.target, table.classes)


def _labelled_rows(proposal: Proposal, columns: Columns) -> np.ndarray:
    rows = np.delete(np.arange(len(columns.sheet)), list(find_summary_rows(columns)))
    try:
        task = infer_task(columns, proposal.data(), rows)
    except OpenTask:
        task = proposal.keys["task"] = "classification"
        proposal.assumed["task"] = Message("init.assumes_task")
    if task == "regression":
        found = find_obstacles(columns, proposal.keys["target"], rows)
        if all(error.cell in _LIKELY_GAPS for error in found.errors):
            _assume(proposal, found)
    data = proposal.data()
    lacking = pd.isna(read_target(columns.read_as(data), data, task, rows))
    if lacking.any() and "drop_incomplete" not in proposal.keys:
        proposal.keys["drop_incomplete"] = "target"
        proposal.assumed["drop_incomplete"] = Message("init.assumes_drop", count=lacking.sum())
    return rows[~lacking]


def _readable_features(proposal: Proposal, columns: Columns, rows: np.ndarray) -> list[str]:
    data = proposal.data()
    for name in filter(None, (data.group, data.id)):
        if columns.has(name):  # if not, loading the table says so
            columns.require(name, None)
    renamed = {columns.find(name): name for name in (*data.categorical, *data.columns)}
    names = [
        renamed.get(index, header)
        for index, header in enumerate(columns.headers)
        if header and index not in columns.used
    ]
    features = []
    for name in dict.fromkeys([*names, *data.derive]):
        if name == data.target:
            continue
        if name not in data.categorical and (reason := _obstacle(proposal, columns, name, rows)):
            proposal.left_out[name] = reason
        else:
            features.append(name)
    return features


def _obstacle(proposal: Proposal, columns: Columns, name: str, rows: np.ndarray) -> Message | None:
    """Why a column is not proposed as a feature, if it is not."""
    if columns.headers.count(name) > 1:
        return Message("init.repeated_header")
    if not columns.is_derived(name):
        columns.refuse_uncalculated(name)
    if holds_sites(columns, name, rows):
        return Message("init.site_column")
    cells = [cell for cell in columns.texts(name, rows) if cell.strip() not in _LIKELY_GAPS]
    if not any(map(str.strip, cells)):
        return Message("init.no_values")
    if not mostly_numeric(cells):
        return Message("init.text_column")
    if _POSITION.search(name):
        return Message("init.position")
    if _BOOKKEEPING.fullmatch(vocabulary.words_of(name)):
        return Message("init.bookkeeping")
    found = find_obstacles(columns.read_as(proposal.data()), name, rows)
    marked = sum(bool(_MARKED.search(cell)) for cell in cells) / len(cells)
    if found.values is None or not all(_is_usual(error, marked) for error in found.errors):
        proposal.unreadable.append(name)
        return reduce(_in_turn, (error.problem for error in found.errors))
    if (gaps := np.isnan(found.values).mean()) > _MOST_GAPS:
        return Message("init.gaps", share=gaps)
    _assume(proposal, found)
    return None


def _in_turn(first: Message, second: Message) -> Message:
    return Message("init.in_turn", first=first, second=second)


def _is_usual(error: CellError, marked_share: float) -> bool:
    """Whether a cell that is no plain number can be read without asking."""
    if error.cell in _LIKELY_GAPS or error.key in ("ranges", "percent"):
        return True
    is_minor = error.key == "bounds" or (error.key == "strip" and error.mark in _FOOTNOTE_MARKS)
    return is_minor and marked_share <= _MOST_MARKED


def _assume(proposal: Proposal, found: Obstacles) -> None:
    """Takes over the reading keys that a column needs. A mark of gaps holds for numbers only."""
    for key in (key for key in found.keys if key != "missing"):
        proposal.keys[key] = found.keys[key]
        proposal.assumed[key] = Message(f"init.assumes_{key}")
    if marks := [error.mark for error in found.errors if error.key == "missing"]:
        proposal.keys["missing_numbers"] = [*proposal.data().missing_numbers, *marks]
        proposal.assumed["missing_numbers"] = Message("init.assumes_missing")


def _load(proposal: Proposal) -> tuple[Loaded, list[Finding]]:
    if not proposal.keys["features"]:
        left_out = [
            Message("text.at", place=f"'{name}'", problem=why)
            for name, why in proposal.left_out.items()
        ]
        reasons = listing(left_out or [Message("init.no_other_column")], 5)
        raise InputError("init.no_features", table=proposal.table, reasons=reasons)
    loaded = load(proposal.data(), impute=True)
    return loaded, findings(loaded, folds=None)


def _leave_out_suspects(proposal: Proposal, found: list[Finding], table: Table) -> bool:
    """Takes ids, constants, dates and leaks out of the features. Returns whether there were any."""
    keys, before = proposal.keys, len(proposal.keys["features"])
    for finding in (
        f for f in found if f.kind in ("id", "constant", "date", "leak", "target_version")
    ):
        if len(finding.columns) > 1 and (table.classes or not finding.serious):
            continue  # a ratio that parts the grades may be the true criterion, as span / RMR is
        # Without one factor, a product no longer defines the target.
        name = max(finding.columns, key=lambda name: _derived_look(name, table))
        if finding.serious:
            keys["features"] = [feature for feature in keys["features"] if feature != name]
        if finding.serious or name in proposal.left_out:
            proposal.left_out[name] = _reason(finding, name)
        if finding.kind == "id" and finding.serious:
            keys.setdefault("id", name)
    if "categorical" in keys:
        keys["categorical"] = [name for name in keys["categorical"] if name in keys["features"]]
    return len(keys["features"]) < before


def _derived_look(name: str, table: Table) -> tuple[bool, bool]:
    """Signs that a column was computed from the target: it bears its name, or is a ratio."""
    words = vocabulary.words_of(name).split()
    is_ratio = "/" in split_header(name)[0] or bool(re.search("ratio|factor|norm|比", name.lower()))
    return words[:1] == vocabulary.words_of(table.target).split()[:1], is_ratio


def _reason(finding: Finding, name: str) -> Message:
    if others := [other for other in finding.columns if other != name]:
        return Message("init.left_out_factor", others=listing(others))
    return Message(f"init.left_out_{finding.kind}")
