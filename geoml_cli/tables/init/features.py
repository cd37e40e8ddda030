"""Choosing the features that `geoml init` proposes, and the reading keys that they need."""

import re
from functools import reduce

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.tables.cases import Obstacles, find_obstacles
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.columns.values import CellError
from geoml_cli.tables.init.proposal import Proposal
from geoml_cli.tables.init.sites import MOST_BLANK, holds_sites
from geoml_cli.tables.labels import read_labels, unify
from geoml_cli.tables.read.cells import SHEET_ERROR, match_key, mostly_numeric
from geoml_cli.tables.table import Finding, Table
from geoml_cli.tables.units import split_header
from geoml_cli.tables.vocabulary import words_of
from geoml_cli.text import listing

# Text with more different values than this is not proposed as categories.
_MOST_CATEGORIES = 12
# A category must have this many rows on average, or little can be learned of it.
_ROWS_PER_CATEGORY = 5
# Text that never varies within this share of the sites, as a province, may only tell them apart.
_UNIFORM_SITES = 0.9
# Headers of mere records, and of outcomes.
_RECORD = re.compile(
    r"\b(remarks?|notes?|comments?|description|date|month|time|operator|engineer|id|country|region"
    r"|province|city)\b|备注|说明|描述|日期|时间|编号|记录|国家|地区|省份"
)
_OUTCOME = re.compile(
    r"\b(fail\w*|damage\w*|results?|outcome|predict\w*|observed|actual|stab(le|ility)|status)\b"
    r"|破坏|破裂|结果|预测|实际|稳定"
)

# Cells that are taken for a missing number without asking.
LIKELY_GAPS = {"无", "缺", "缺失", "未知", "未测", "*", "?", "？", "-", "--", "—", "–", "/"}
# The shares of a feature's cells that may be gaps, and may be bounds or bear a footnote mark.
_MOST_GAPS, _MOST_MARKED = 0.7, 0.3
# Training, validation, testing and a blank.
_MOST_SETS = 4
_FOOTNOTE_MARKS = {"a", "b", "c", "*", "**", "†", "~", "≈", "约"}
_MARKED = re.compile(r"^\s*[<>≤≥＜＞~～≈约]|[abc*†]\s*$")
# Headers of a column that divides the rows for training and testing.
_BOOKKEEPING = re.compile(
    r"(.* )?((train(ing)?|test(ing)?|validation) (set|flag|split)|fold|group)|split|set"
    r"|(is |in )?train(ing)?( or)?( test(ing)?)?|(是否)?训练[集样].*"
)
# Cells that mark training rows, whatever their column's header.
_TRAINING = re.compile(
    r"train(ing)?([ _-]?(set|data|samples?))?|(训练|学习|建模)(集|样本|组|数据)?"
)
# Headers of map coordinates.
_POSITION = re.compile(
    r"easting|northing|^(latitude|longitude)\b|^(lat|lon|long)( [nsew]| dd| wgs ?84)?$"
    r"|[经纬]度|坐标"
)

# The kinds of finding that take a feature out of the proposal.
_SUSPECT_KINDS = ("id", "constant", "date", "leak", "target_version", "prediction", "running_sum")


def propose_features(proposal: Proposal, columns: Columns, target: pd.Series) -> None:
    """Propose each column as a feature, or note why not.

    `target` is indexed by the positions of the rows in use.
    """
    data, rows = proposal.data(), target.index.to_numpy()
    features, categorical = [], []
    for name in _other_columns(proposal, columns):
        if name in data.categorical:
            features.append(name)
            continue
        reason = _why_no_feature(columns, name, rows)
        is_text = not reason and not mostly_numeric(_filled_cells(columns, name, rows))
        if is_text and "categorical" in proposal.keys:
            reason = Message("init.text_column")
        elif is_text:
            reason = _why_no_category(columns, name, target, data.group)
        elif not reason:
            reason = _why_no_numbers(proposal, columns, name, rows)
        if reason:
            proposal.left_out[name] = reason
            continue
        features.append(name)
        if is_text:
            categorical.append(name)
    proposal.keys["features"] = features
    if categorical:
        proposal.assume("categorical", categorical, Message("init.assumes_categorical"))


def _why_no_category(
    columns: Columns, name: str, target: pd.Series, group: str | None
) -> Message | None:
    """Return the reason to leave out a column of text, if there is one.

    `target` holds floats or labels, and is indexed by the positions of the rows in use.
    """
    labels = _labels(columns, name, target.index)
    if _RECORD.search(words_of(name)):
        return Message("init.text_record")
    if (blank := 1 - len(labels) / len(target)) > MOST_BLANK:
        return Message("init.text_blank", share=blank)
    count = labels.nunique()
    if count == 1:
        return Message("init.text_one_value")
    if count > min(_MOST_CATEGORIES, len(labels) / _ROWS_PER_CATEGORY):
        return Message("init.text_many_values", count=count, rows=len(labels))
    follows = _follows_values if target.dtype == float else _follows_classes
    if _OUTCOME.search(words_of(name)) or follows(labels, target[labels.index]):
        return Message("init.text_outcome")
    if group and columns.has(group):
        sites = _labels(columns, group, labels.index)
        if len(sites) and (labels.groupby(sites).nunique() == 1).mean() >= _UNIFORM_SITES:
            return Message("init.text_of_site")
    return None


def _labels(columns: Columns, name: str, rows: pd.Index) -> pd.Series:
    """Return a column's labels, for those of the rows that have one."""
    return pd.Series(unify(read_labels(columns, name, rows.to_numpy())), rows, object).dropna()


def _follows_values(labels: pd.Series, target: pd.Series) -> bool:
    """Return whether the labels are bands of a measured target, such as `weak` and `strong`."""
    bands = target.groupby(labels).agg(["min", "max"]).sort_values(["min", "max"])
    return bool((bands["max"].to_numpy()[:-1] <= bands["min"].to_numpy()[1:]).all())


def _follows_classes(labels: pd.Series, target: pd.Series) -> bool:
    """Return whether the labels are the target's own grades, or one marks exactly one class."""
    labels, target = labels.map(match_key), target.map(match_key)
    # Two classes, such as yes and no, share their words with any other question.
    if target.nunique() > 2 and labels.isin(target).mean() > 0.8:
        return True
    counts = pd.crosstab(labels, target).to_numpy()
    is_alone = (counts == counts.sum(axis=0)) & (counts == counts.sum(axis=1, keepdims=True))
    return bool((counts[is_alone] >= _ROWS_PER_CATEGORY).any())


def assume_reading_keys(proposal: Proposal, found: Obstacles) -> None:
    """Take over the reading keys that a column needs. A mark of gaps holds for numbers only."""
    for key, value in found.keys.items():
        if key != "missing":
            proposal.assume(key, value, Message(f"init.assumes_{key}"))
    if marks := [error.mark for error in found.errors if error.key == "missing"]:
        marks = [*proposal.data().missing_numbers, *marks]
        proposal.assume("missing_numbers", marks, Message("init.assumes_missing"))


def _other_columns(proposal: Proposal, columns: Columns) -> list[str]:
    """Return the file's and the derived columns other than the target, the group and the id."""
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
    return [name for name in dict.fromkeys([*names, *data.derive]) if name != data.target]


def _filled_cells(columns: Columns, name: str, rows: np.ndarray) -> list[str]:
    return [cell for cell in columns.texts(name, rows) if cell.strip() not in LIKELY_GAPS]


def _why_no_feature(columns: Columns, name: str, rows: np.ndarray) -> Message | None:
    """Return a reason to leave out a column that holds for numbers and text alike."""
    if columns.headers.count(name) > 1:
        return Message("init.repeated_header")
    if not columns.is_derived(name):
        columns.refuse_uncalculated(name)
    if holds_sites(columns, name, rows):
        return Message("init.site_column")
    cells = {cell.strip().lower() for cell in set(_filled_cells(columns, name, rows))}
    if not any(cells):
        return Message("init.no_values")
    if all(SHEET_ERROR.fullmatch(cell) for cell in cells if cell):
        return Message("init.only_errors", cell=max(cells).upper())
    if _POSITION.search(words_of(name)):
        return Message("init.position")
    marks_training = len(cells) <= _MOST_SETS and any(map(_TRAINING.fullmatch, cells))
    if marks_training or _BOOKKEEPING.fullmatch(words_of(name)):
        return Message("init.bookkeeping")
    return None


def _why_no_numbers(
    proposal: Proposal, columns: Columns, name: str, rows: np.ndarray
) -> Message | None:
    """Return the reason to leave out a column of numbers, or else assume its reading keys."""
    found = find_obstacles(columns.read_as(proposal.data()), name, rows)
    cells = _filled_cells(columns, name, rows)
    marked = sum(bool(_MARKED.search(cell)) for cell in cells) / len(cells)
    needed = {"missing_numbers" if key == "missing" else key for key in found.keys}
    is_usual = all(_is_usual(error, marked) for error in found.errors)
    if found.values is None or not is_usual or needed & proposal.declined:
        proposal.unreadable.append(name)
        problems = (error.problem for error in found.errors)
        return reduce(lambda one, other: Message("init.in_turn", first=one, second=other), problems)
    if (gaps := np.isnan(found.values).mean()) > _MOST_GAPS:
        return Message("init.gaps", share=gaps)
    assume_reading_keys(proposal, found)
    return None


def _is_usual(error: CellError, marked_share: float) -> bool:
    """Return whether a cell that is no plain number can be read without asking."""
    if error.cell in LIKELY_GAPS or error.key in ("ranges", "percent"):
        return True
    is_minor = error.key == "bounds" or (error.key == "strip" and error.mark in _FOOTNOTE_MARKS)
    return is_minor and marked_share <= _MOST_MARKED


def leave_out_suspects(proposal: Proposal, found: list[Finding], table: Table) -> bool:
    """Take ids, constants, dates and leaks out of the features. Return whether there were any."""
    keys, before = proposal.keys, len(proposal.keys["features"])
    for finding in (finding for finding in found if finding.kind in _SUSPECT_KINDS):
        if len(finding.columns) > 1 and table.classes:
            continue  # a ratio that parts the grades may be the true criterion, as span / RMR is
        # Without one factor, a product no longer defines the target.
        name = max(finding.columns, key=lambda name: _looks_derived(name, table))
        keys["features"] = [feature for feature in keys["features"] if feature != name]
        if others := [other for other in finding.columns if other != name]:
            proposal.left_out[name] = Message("init.left_out_factor", others=listing(others))
        else:
            proposal.left_out[name] = Message(f"init.left_out_{finding.kind}")
        if finding.kind == "id":
            keys.setdefault("id", name)
    if "categorical" in keys:
        keys["categorical"] = [name for name in keys["categorical"] if name in keys["features"]]
        if not keys["categorical"]:
            proposal.withdraw("categorical")
    return len(keys["features"]) < before


def _looks_derived(name: str, table: Table) -> tuple[bool, bool]:
    """Return two signs that a column was computed from the target: its name, and being a ratio."""
    words = words_of(name).split()
    is_ratio = "/" in split_header(name)[0] or bool(re.search("ratio|factor|norm|比", name.lower()))
    return words[:1] == words_of(table.target).split()[:1], is_ratio
