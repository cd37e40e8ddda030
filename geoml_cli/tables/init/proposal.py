"""Choosing the features and reading keys that `geoml init` proposes for a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from geoml_cli.config.data_schema import Data
from geoml_cli.config.explain import explain
from geoml_cli.config.layers import Layers
from geoml_cli.config.load import parse_override
from geoml_cli.config.schema import Config
from geoml_cli.errors import ConfigKeyError, InputError
from geoml_cli.messages import Message
from geoml_cli.tables.cases import read_target
from geoml_cli.tables.columns import CellError, Columns
from geoml_cli.tables.findings import findings
from geoml_cli.tables.load import Loaded, load, open_main
from geoml_cli.tables.read.cells import mostly_numeric, tidy
from geoml_cli.tables.summary_rows import find_summary_rows
from geoml_cli.tables.table import Finding
from geoml_cli.tables.target import OpenTask, infer_task
from geoml_cli.text import listing

MODELS = {"baseline": {"type": "baseline"}, "auto": {"type": "auto"}}

_LIKELY_GAPS = {"无", "缺", "缺失", "未知", "未测", "*", "?", "？", "-", "--", "—", "–", "/"}
_MOST_GAPS = 0.3  # of a proposed feature's rows
_POSITION = re.compile(r"easting|northing|^(lat|lon|long|latitude|longitude)\b|[经纬]度|坐标", re.I)
_GROUP = re.compile(r"\b(site|mine|project|location|sources?|references?)\b|矿名|工程|来源", re.I)


@dataclass
class Proposal:
    table: Path
    # The `data` keys to write, without `path`.
    keys: dict[str, Any]
    # Keys that the user did not give, each with what it assumes.
    assumed: dict[str, Message] = field(default_factory=dict)
    left_out: dict[str, Message] = field(default_factory=dict)
    impute: bool = False
    unordered_classes: tuple[str, ...] = ()
    possible_group: str | None = None
    warnings: list[Message] = field(default_factory=list)

    def data(self, **changes: Any) -> Data:
        keys = {"path": str(self.table), "features": [self.keys["target"]]} | self.keys | changes
        values = {"data": keys, "models": MODELS}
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
    return layers.values.get("data", {})


def _complete(proposal: Proposal) -> None:
    chosen = "features" in proposal.keys
    columns = open_main(proposal.data())[1]
    columns.require(proposal.keys["target"], "data.target")
    rows = _labelled_rows(proposal, columns)
    if not chosen:
        proposal.keys["features"] = _readable_features(proposal, columns, rows)
    loaded, found = _load(proposal)
    while not chosen and _leave_out_suspects(proposal, found):
        loaded, found = _load(proposal)
    proposal.impute = bool(np.isnan(loaded.table.X).any())
    proposal.unordered_classes = () if loaded.table.ordered else loaded.table.classes
    proposal.warnings = [finding.message for finding in found if finding.serious]
    if "group" not in proposal.keys:
        proposal.possible_group = next(filter(_GROUP.search, proposal.left_out), None)


def _labelled_rows(proposal: Proposal, columns: Columns) -> np.ndarray:
    rows = np.arange(len(columns.sheet) - len(find_summary_rows(columns)))
    try:
        task = infer_task(columns, proposal.data(), rows)
    except OpenTask:
        task = proposal.keys["task"] = "classification"
        proposal.assumed["task"] = Message("init.assumes_task")
    lacking = pd.isna(read_target(columns, proposal.data(), task, rows))
    if lacking.any() and "drop_incomplete" not in proposal.keys:
        proposal.keys["drop_incomplete"] = "target"
        proposal.assumed["drop_incomplete"] = Message("init.assumes_drop", count=lacking.sum())
    return rows[~lacking]


def _readable_features(proposal: Proposal, columns: Columns, rows: np.ndarray) -> list[str]:
    data = proposal.data()
    for name in filter(None, (data.group, data.id)):
        columns.require(name, "data.group" if name == data.group else "data.id")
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
    cells = [cell for cell in columns.texts(name, rows) if cell.strip() not in _LIKELY_GAPS]
    if not any(map(str.strip, cells)):
        return Message("init.no_values")
    if not mostly_numeric(cells):
        return Message("init.text_column")
    if _POSITION.search(name):
        return Message("init.position")
    try:
        keys, values = _read_with_usual_keys(proposal, columns, name, rows)
    except CellError as error:
        return error.problem
    if (gaps := np.isnan(values).mean()) > _MOST_GAPS:
        return Message("init.gaps", share=gaps)
    proposal.keys |= keys
    proposal.assumed |= {key: Message(f"init.assumes_{key}") for key in keys}
    return None


def _read_with_usual_keys(
    proposal: Proposal, columns: Columns, name: str, rows: np.ndarray
) -> tuple[dict[str, Any], np.ndarray]:
    """The keys that a column's ranges and marks of gaps call for, and its values with them."""
    keys: dict[str, Any] = {}
    while True:
        data = proposal.data(**keys)
        try:
            return keys, columns.read_as(data).numbers(name, rows)
        except CellError as error:
            if error.key == "ranges":
                keys["ranges"] = "midpoint"
            elif error.cell in _LIKELY_GAPS - set(map(tidy, columns.texts(data.target, rows))):
                keys["missing"] = [*data.missing, error.cell]
            else:
                raise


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


def _leave_out_suspects(proposal: Proposal, found: list[Finding]) -> bool:
    """Takes ids, constants and leaks out of the features. Returns whether there were any."""
    keys, before = proposal.keys, len(proposal.keys["features"])
    for finding in (f for f in found if f.kind in ("id", "constant", "leak")):
        name = finding.columns[0]  # without one factor, a product no longer defines the target
        if finding.serious:
            keys["features"] = [feature for feature in keys["features"] if feature != name]
        if finding.serious or (len(finding.columns) == 1 and name in proposal.left_out):
            proposal.left_out[name] = _reason(finding)
        if finding.kind == "id" and finding.serious:
            keys.setdefault("id", name)
    if "categorical" in keys:
        keys["categorical"] = [name for name in keys["categorical"] if name in keys["features"]]
    return len(keys["features"]) < before


def _reason(finding: Finding) -> Message:
    if len(finding.columns) > 1:
        return Message("init.left_out_factor", others=listing(finding.columns[1:]))
    return Message(f"init.left_out_{finding.kind}")
