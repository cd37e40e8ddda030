"""Turns a stored model into one that answers for a site, from cases measured there.

The cases are compared with a fit that never saw the site, and that same fit gives the answers. A
model that was trained on the site has absorbed part of its offset already, so it is fitted again
without those rows. No case then counts twice, and no offset is corrected twice.
"""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from geoml_cli.errors import InputError
from geoml_cli.evaluation.conformal import DEFAULT_CONFIDENCE, units_needed
from geoml_cli.messages import Message
from geoml_cli.queries.local_findings import surprising_grade
from geoml_cli.queries.outcome_table import OutcomeTable, read_outcome_table
from geoml_cli.queries.reading import NewTable
from geoml_cli.queries.repeated_cases import has_coarse_inputs, twins_of
from geoml_cli.queries.stored_model import LocalCases, StoredModel
from geoml_cli.tables.read.cells import Names
from geoml_cli.text import listing, suggestion

# A new site's name may be a misspelling if it is this similar to that of one in the table.
SIMILAR_NAME = 0.88


def at_site(model: StoredModel, source: NewTable | None, site: str | None) -> StoredModel:
    """Return the model for the site of a file's cases, of the table's rows at `site`, or both."""
    if site is not None and model.table.groups is None:
        raise InputError("local.no_sites")
    if source is None:
        name = _require_site(model, site or "", [])
        cases = _with_table_rows(model, name, _rows_at(model, name), None)
    else:
        cases = _read_cases(model, source, site)
    others = int((~np.isin(model.held_out.positions, cases.positions)).sum())
    needed = units_needed(DEFAULT_CONFIDENCE)
    if model.table.classes:
        return _for_grades(model, cases, others >= needed)
    if others < needed:
        raise InputError("local.too_few_others", rows=others, needed=needed)
    return replace(model.without(cases.positions), local=cases)


def _for_grades(model: StoredModel, cases: LocalCases, has_other_rows: bool) -> StoredModel:
    """Shift the chances if other sites show that this helps. Otherwise leave the model as it is."""
    found = replace(model, local=replace(cases, correct=False))
    if has_other_rows and model.chances and model.table.groups:
        shifted = replace(model.without(cases.positions), local=cases)
        found = shifted if shifted.shift else found
    if found.local and surprising_grade(found):
        return replace(found, local=replace(found.local, extend_range=False))
    return found


def _find_site(names: list[str], typed: str) -> str | None:
    found = Names.of(names).find(typed)
    return names[found[0]] if len(found) == 1 else None


def _table_sites(model: StoredModel) -> list[str]:
    return list(dict.fromkeys(model.table.groups or ()))


def _require_site(model: StoredModel, typed: str, in_file: list[str]) -> str:
    """Return a site's name as the table spells it, or else the file."""
    in_table = _table_sites(model)
    if name := _find_site(in_table, typed) or _find_site(in_file, typed):
        return name
    names = dict.fromkeys([*in_file, *in_table])
    raise InputError("local.unknown_site", name=typed, hint=suggestion(typed, names))


def _rows_at(model: StoredModel, site: str | None) -> np.ndarray:
    return np.flatnonzero([name == site for name in model.table.groups or ()])


def _read_file(model: StoredModel, source: NewTable) -> OutcomeTable:
    """Read the cases. An error says that it is about them, as a question may read two tables."""
    if isinstance(source.content, Path) and not source.content.is_file():
        raise InputError("local.no_file", path=source.content)
    try:
        return read_outcome_table(model, source, Message("local.fix_gaps"))
    except InputError as error:
        raise InputError("local.unreadable", problem=error.message) from None


def _read_cases(model: StoredModel, source: NewTable, site: str | None) -> LocalCases:
    """Read a file's cases, and join them with any rows that the table has from their site."""
    read = _read_file(model, source)
    predictor, table = read.predictor, model.table
    site, is_here = _choose_site(model, read, site)
    # A slip of unit or sign must not pass for evidence that the model holds there.
    far = [row for row in read.positions[is_here].tolist() if row in predictor.far]
    kept = is_here & ~np.isin(read.positions, far)
    rows, actual = read.positions[kept], read.actual[kept]
    if far and not len(rows):
        raise InputError("local.all_far", reason=predictor.far[far[0]])
    if not len(rows):
        raise InputError("local.no_cases", target=table.target)
    _check_outcomes(model, rows, actual)
    # A row that several of the table's could be is taken for one of the site's own.
    among = np.argsort(~np.isin(np.arange(len(table)), _rows_at(model, site)), kind="stable")
    X = predictor.inputs.X_as_given[rows]
    twins = twins_of(model, table.X[among], table.y[among], X, actual, read.features)
    repeated, is_new = among[twins[twins >= 0]], twins < 0
    if site is None and not has_coarse_inputs(model, read.features):
        site = _only_site([table.groups[at] for at in repeated] if table.groups else [])
    notes = [*predictor.rows.notes]
    if site and site not in (names := _table_sites(model)):
        similar = get_close_matches(site, names, 1, SIMILAR_NAME)
        notes += [Message("local.similar_site", name=site, similar=name) for name in similar]
    if count := read.no_outcome + read.incomplete:
        notes.append(Message("local.incomplete", count=count))
    if far:
        numbers = listing(row + 1 for row in far)
        notes.append(Message("local.far", rows=numbers, reason=predictor.far[far[0]]))
    if (is_repeat := is_new & _repeats(model, X, actual, read.features)).any():
        notes.append(Message("local.repeats", rows=listing(rows[is_repeat] + 1)))
        is_new &= ~is_repeat
    known, rows = predictor.inputs.known, rows[is_new]
    new = LocalCases(
        X=predictor.X[rows],
        actual=actual[is_new],
        values={name: known[name][rows] for name in model.inputs if name in known},
        notes=tuple(notes),
    )
    return _with_table_rows(model, site, np.union1d(_rows_at(model, site), repeated), new)


def _repeats(
    model: StoredModel, X: np.ndarray, actual: np.ndarray, features: list[str]
) -> np.ndarray:
    """Tell for each case whether an earlier one is the same, and would narrow the answer twice."""
    if model.table.classes and has_coarse_inputs(model, features):
        return np.zeros(len(X), bool)  # separate cases often agree in everything
    return pd.DataFrame(np.column_stack([X, actual])).duplicated().to_numpy()


def _choose_site(
    model: StoredModel, read: OutcomeTable, typed: str | None
) -> tuple[str | None, np.ndarray]:
    """Return the site's name if it has one, and whether each of the file's cases is from there."""
    sites = [""] * len(read.positions) if read.sites is None else read.sites.tolist()
    known, spelling = _table_sites(model), {}
    for name in dict.fromkeys(sites):
        # A new site keeps its first spelling, so that `North` and `north ` are one.
        spelling[name] = _find_site(known, name) or name.strip()
        known = list(dict.fromkeys([*known, spelling[name]]))
    sites = [spelling[name] for name in sites]
    named = [name for name in dict.fromkeys(sites) if name]
    site = _only_site(named) if typed is None else _require_site(model, typed, named)
    return site, np.array([name in ("", site) for name in sites], bool)


def _only_site(sites: list[str]) -> str | None:
    if len(names := list(dict.fromkeys(sites))) > 1:
        raise InputError("local.several_sites", names=listing(names, 6))
    return names[0] if names else None


def _check_outcomes(model: StoredModel, rows: np.ndarray, actual: np.ndarray) -> None:
    """Refuse a value that the model could never give, as its error would have no size."""
    if model.table.classes:
        return
    low, high = model.bounds
    if len(wrong := np.flatnonzero((actual < low) | (actual > high))):
        about = {"target": model.table.target, "value": actual[wrong[0]]}
        raise InputError("local.impossible", row=rows[wrong[0]] + 1, **about)


def _with_table_rows(
    model: StoredModel, site: str | None, positions: np.ndarray, new: LocalCases | None
) -> LocalCases:
    """Return the table's rows at these positions as local cases, followed by the `new` ones."""
    table, positions = model.table, positions.astype(int)
    own = LocalCases(
        X=table.X[positions],
        actual=table.y[positions],
        values={name: model.past_values(name, positions) for name in model.inputs},
        site=site,
        positions=positions,
    )
    if new is None:
        return own
    return replace(
        own,
        X=np.vstack([own.X, new.X]),
        actual=np.concatenate([own.actual, new.actual]),
        values={name: np.concatenate([own.values[name], v]) for name, v in new.values.items()},
        notes=new.notes,
    )
