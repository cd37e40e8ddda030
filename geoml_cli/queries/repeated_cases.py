"""Tells a model's training cases, entered again, from new cases that merely resemble them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.tables.copies import find_copies
from geoml_cli.tables.table import as_column, make_table

# A table that repeats this share of the training cases holds the training table.
WHOLE_TABLE = 0.98
# Inputs are coarse if a new case has this chance of equalling an old one's.
COINCIDENCE = 0.02
# The level at which coincidence is ruled out as the cause of repeats.
SIGNIFICANCE = 0.01
# So many rows in the same order are no coincidence.
STRETCH = 15
# Rounding moves a value by at most these shares of its size and of the target's deviation.
ROUNDING, ROUNDING_OF_SPREAD = 0.02, 0.05


def repeated_cases(
    model: StoredModel, X: np.ndarray, actual: np.ndarray, features: Sequence[str], near: bool
) -> np.ndarray:
    """Tell for each row whether it is a case that the model was fitted on.

    Such a row has that case's `features` and outcome. With `near`, they may have been rounded.
    X is laid out as `Table.X`.
    """
    table = model.table
    old, new = _numbered(model, model.cases, table.y[model.positions], X, actual, features, near)
    if has_coarse_inputs(model, features):
        return _beyond_coincidence(old, new, bool(table.classes))
    nearest = pd.merge_asof(
        new.reset_index().sort_values("outcome"),
        old.assign(old_outcome=old["outcome"]).sort_values("outcome"),
        on="outcome",
        by="inputs",
        direction="nearest",
    ).sort_values("index")
    return np.abs(nearest["old_outcome"].to_numpy() - actual) <= _rounding(model, actual)


def twins_of(
    model: StoredModel,
    old_X: np.ndarray,
    old_actual: np.ndarray,
    X: np.ndarray,
    actual: np.ndarray,
    features: Sequence[str],
) -> np.ndarray:
    """Return the index of the old row that each new one repeats, or -1. None is taken twice."""
    old, new = _numbered(model, old_X, old_actual, X, actual, features, near=True)
    left = {inputs: rows.tolist() for inputs, rows in old.groupby("inputs").indices.items()}
    twins, rounding = np.full(len(X), -1), _rounding(model, actual)
    for row, inputs in enumerate(new["inputs"]):
        gaps = np.abs(old_actual[left.get(inputs, [])] - actual[row])
        if len(gaps) and gaps.min() <= rounding[row]:
            twins[row] = left[inputs].pop(gaps.argmin())
    return twins


def has_coarse_inputs(model: StoredModel, features: Sequence[str]) -> bool:
    """Tell whether separate cases often agree in all these features."""
    cases = model.cases[:, np.isin(model.table.features, features)]
    return _chance_of_equal_inputs(cases) >= COINCIDENCE


def _numbered(
    model: StoredModel,
    old_X: np.ndarray,
    old_actual: np.ndarray,
    X: np.ndarray,
    actual: np.ndarray,
    features: Sequence[str],
    near: bool,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the old and new rows' `outcome`, and under `inputs` a number that copies share."""
    table, both = model.table, np.vstack([old_X, X])
    columns = {
        name: as_column(values, table.categories.get(name, ()))
        for name, values in zip(table.features, both.T, strict=True)
    }
    joined = make_table(np.arange(len(both)), columns | {table.target: 0.0}, {}, {})
    copies = find_copies(joined, features)
    outcomes = np.concatenate([old_actual, actual]).astype(float)
    inputs = copies.joined if near else copies.identical
    cases = pd.DataFrame({"inputs": inputs, "outcome": outcomes})
    return cases[: len(old_X)], cases[len(old_X) :]


def _rounding(model: StoredModel, actual: np.ndarray) -> np.ndarray:
    """Return how far rounding may have moved each outcome."""
    if model.table.classes:
        return np.zeros(len(actual))
    spread = model.table.y[model.positions].std()
    return np.minimum(ROUNDING * np.abs(actual), ROUNDING_OF_SPREAD * spread)


def _chance_of_equal_inputs(cases: np.ndarray) -> float:
    """Estimate how often a new row would equal one of these, were the columns independent."""
    frame = pd.DataFrame(cases).fillna(np.inf)
    others_alike = frame.apply(lambda column: column.map(column.value_counts()) - 1)
    chances = (others_alike / max(len(frame) - 1, 1)).prod(axis=1)
    return float(chances[~frame.duplicated()].sum())


def _beyond_coincidence(old: pd.DataFrame, new: pd.DataFrame, graded: bool) -> np.ndarray:
    """Find the copies where separate cases often agree in both inputs and outcome.

    One row cannot be judged by itself there. To drop each that agrees with an old case would
    leave the surprising ones, and so condemn a sound model.
    """
    copies = _paired(old, new)
    if copies.sum() < WHOLE_TABLE * len(old):
        copies = _in_same_order(old, new)
    others = new[~copies]
    paired, twins = _paired(old, others), old.duplicated(keep=False)
    counts = [[flags.sum(), (~flags).sum()] for flags in (paired, twins)]
    if stats.fisher_exact(counts, "greater").pvalue < SIGNIFICANCE:
        # New cases among them share grades by chance, so the inputs alone must decide.
        copies[~copies] = others["inputs"].isin(old["inputs"]) if graded else paired
    return copies


def _in_same_order(old: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    """Tell for each new row whether it lies in a stretch of rows pasted from the old ones."""

    def stretches(frame: pd.DataFrame) -> list[tuple]:
        cases = list(frame.itertuples(index=False, name=None))
        return [tuple(cases[at : at + STRETCH]) for at in range(len(cases) - STRETCH + 1)]

    # Sorted tables agree by themselves over stretches of a few distinct cases.
    varied = {stretch for stretch in stretches(old) if len(set(stretch)) > STRETCH / 2}
    pasted = np.zeros(len(new), dtype=bool)
    for at, stretch in enumerate(stretches(new)):
        pasted[at : at + STRETCH] |= stretch in varied
    return pasted


def _paired(old: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    """Tell for each new row whether it equals an old one that no earlier row has taken."""
    available = old.value_counts().reindex(pd.MultiIndex.from_frame(new), fill_value=0)
    return new.groupby(list(new.columns)).cumcount().to_numpy() < available.to_numpy()
