"""A table after reading and before preprocessing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.messages import Message
from geoml_cli.section import Task
from geoml_cli.text import listing


@dataclass(frozen=True)
class Source:
    """A file as it was read, kept so that the run folder holds the very same bytes."""

    path: Path
    content: bytes
    # Its place in the run folder, such as input/table.csv.
    stored_name: str
    # The config key that holds its path, such as data.path.
    key: str
    is_test: bool = False


@dataclass(frozen=True)
class DroppedRow:
    row: int
    line: int
    reason: Message
    # The file's name, where the run has several tables of cases.
    file: str | None = None


@dataclass(frozen=True)
class Finding:
    """Something about the data that its owner should know. It never stops a run."""

    kind: str
    serious: bool
    message: Message
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """The rows and columns that a run uses, as three DataFrames with the same index.

    The index is the row's number: data rows count from 1, dropped ones included, through all the
    source files. A test file's rows come last.
    """

    # The features, then the target. Categories and classes are categorical, and the rest floats.
    frame: pd.DataFrame
    # For each row: `in_test_file`, its `source` (a stored name) and `line` there, and its `id` and
    # `group` where the config names them. With `data.more`, `file` is the source's own name.
    # With `split.column`, `set` is the row's value there.
    origins: pd.DataFrame
    # The file's columns behind the derived features, before any formula. NaN where missing, and
    # where a test file gave the derived column instead.
    inputs: pd.DataFrame

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, positions: np.ndarray) -> "Table":
        return Table(*(part.take(positions) for part in (self.frame, self.origins, self.inputs)))

    @property
    def target(self) -> str:
        return self.frame.columns[-1]

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(self.frame.columns[:-1])

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """Mildest first where `ordered`; empty in regression."""
        return tuple(getattr(self.frame.dtypes.iloc[-1], "categories", ()))

    @cached_property
    def ordered(self) -> bool:
        return bool(getattr(self.frame.dtypes.iloc[-1], "ordered", False))

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @cached_property
    def categories(self) -> dict[str, tuple[str, ...]]:
        """The labels of each categorical feature."""
        return {
            name: tuple(kind.categories)
            for name, kind in self.frame.dtypes.iloc[:-1].items()
            if isinstance(kind, pd.CategoricalDtype)
        }

    @property
    def numeric_features(self) -> list[str]:
        return [name for name in self.features if name not in self.categories]

    @cached_property
    def X(self) -> np.ndarray:
        """Rows by features, NaN where missing. A category is its index in `categories`."""
        return np.column_stack([self.numbers(name) for name in self.features])

    @cached_property
    def y(self) -> np.ndarray:
        """Indices into `classes`, or the measured values."""
        values = self.numbers(self.target)
        return values.astype(np.intp) if self.classes else values

    @property
    def rows(self) -> np.ndarray:
        return self.frame.index.to_numpy()

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The features, and the inputs of the derived ones, as numbers."""
        inputs = {name: column.to_numpy() for name, column in self.inputs.items()}
        return inputs | dict(zip(self.features, self.X.T, strict=True))

    @cached_property
    def groups(self) -> tuple[str, ...] | None:
        return tuple(self.origins["group"]) if "group" in self.origins else None

    @cached_property
    def ids(self) -> tuple[str, ...] | None:
        return tuple(self.origins["id"]) if "id" in self.origins else None

    @cached_property
    def test_file_rows(self) -> int:
        return int(self.origins["in_test_file"].sum())

    @property
    def main_rows(self) -> int:
        """The number of rows before those of a test file."""
        return len(self) - self.test_file_rows

    def numbers(self, name: str) -> np.ndarray:
        """Return one column of `frame` as floats, NaN where missing. A label is its index."""
        column = self.frame[name]
        if not isinstance(column.dtype, pd.CategoricalDtype):
            return column.to_numpy(float)
        codes = column.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)

    def row_numbers(self, positions: np.ndarray | list[int]) -> tuple[int, ...]:
        return tuple(self.rows[positions].tolist())

    def places(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        """Return the `file` and `line` of these rows, if the run has several tables of cases."""
        names = ("file", "line") if "file" in self.origins else ()
        return {name: self.origins[name].to_numpy()[positions] for name in names}

    def sites(self, positions: np.ndarray) -> np.ndarray | None:
        return self.origins["group"].to_numpy()[positions] if "group" in self.origins else None

    def lines(self, positions: np.ndarray) -> Message:
        """Name the lines on which these rows stand in their files."""
        origins = self.origins.take(positions)
        if "file" not in origins:
            return spell_lines(origins["line"].tolist())
        return listing(
            Message("tables.lines_in_file", lines=spell_lines(rows["line"].tolist()), file=file)
            for (_, file), rows in origins.groupby(["source", "file"], sort=False)
        )


def spell_lines(lines: Sequence[int]) -> Message:
    """Return words such as `lines 3, 7 to 12`."""
    if len(lines) == 1:
        return Message("tables.lines_one", line=lines[0])
    parts: list[object] = []
    for run in np.split(lines, np.flatnonzero(np.diff(lines) != 1) + 1):
        is_long = len(run) > 2
        parts += [Message("tables.from_to", first=run[0], last=run[-1])] if is_long else list(run)
    return Message("tables.lines_several", lines=listing(parts))


def as_column(numbers: np.ndarray, labels: Sequence[str] = (), ordered: bool = False) -> object:
    """Return a column of `Table.frame`, from its values or from indices into its labels."""
    if not labels:
        return numbers
    return pd.Categorical.from_codes(np.nan_to_num(numbers, nan=-1).astype(int), labels, ordered)


def make_table(
    rows: np.ndarray,
    columns: Mapping[str, object],
    origins: Mapping[str, object],
    inputs: Mapping[str, np.ndarray],
) -> Table:
    """Build a table from the columns of its three frames. An origin that is None is left out."""
    origins = {"in_test_file": False} | {k: v for k, v in origins.items() if v is not None}
    return Table(*(pd.DataFrame(part, index=rows) for part in (columns, origins, inputs)))


def typical_value(values: np.ndarray, categorical: bool, method: str = "median") -> float:
    """Return the commonest category, or the median or mean of the known values, or else NaN."""
    known = values[~np.isnan(values)]
    if not len(known):
        return np.nan
    if categorical:
        levels, counts = np.unique(known, return_counts=True)
        return float(levels[counts.argmax()])
    return float(np.median(known) if method == "median" else known.mean())


def thinned(values: Any, most: int) -> Any:
    """Return every n-th item of a list or array, so that at most `most` are left."""
    return values[:: len(values) // most + 1]
