"""A table after reading and before preprocessing."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from geoml_cli.config.section import Task


@dataclass(frozen=True)
class Source:
    """A file as it was read, kept so that the run folder holds the very same bytes."""

    path: Path
    content: bytes


@dataclass(frozen=True)
class DroppedRow:
    row: int
    line: int
    reason: str


@dataclass(frozen=True)
class Finding:
    """Something about the data that its owner should know. It never stops a run."""

    kind: str
    serious: bool
    message: str
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()


@dataclass(frozen=True)
class Table:
    """The rows and columns that a run uses. A test file's rows follow the main file's."""

    task: Task
    target: str
    features: tuple[str, ...]
    # Rows by features, NaN where missing. A categorical feature holds indices into `categories`.
    X: np.ndarray
    # Indices into `classes`, or the measured values.
    y: np.ndarray
    # Each row's number: data rows count from 1, dropped ones included, on through a test file.
    rows: np.ndarray
    classes: tuple[str, ...] = ()
    ordered: bool = False
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    groups: tuple[str, ...] | None = None
    ids: tuple[str, ...] | None = None
    test_file_rows: int = 0
    # The file's columns behind the derived features, before any formula. NaN where missing, and
    # where a test file gave the derived column instead.
    inputs: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The features, and the inputs of the derived ones."""
        return self.inputs | dict(zip(self.features, self.X.T, strict=True))

    def sites(self, positions: np.ndarray) -> np.ndarray | None:
        return None if self.groups is None else np.array(self.groups)[positions]
