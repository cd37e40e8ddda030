"""The config keys that say how a table is read and which of its columns are used."""

from pydantic import Field

from geoml_cli.config.section import Label, Section, Task


class Reading(Section):
    """How one file is read. `data` has these keys, and so has `split` with `method: file`."""

    path: str | None = None
    """The table's file, relative to the config (with `--set`: to the current folder)."""
    columns: dict[Label, Label] = Field(default={})
    """A name used in the config, and its header in the file."""


class Data(Reading):
    """The table, its target and its features."""

    dataset: str | None = None
    """A table of the catalogue (`geoml data list`), in place of `path`."""
    target: Label
    """The column to predict."""
    task: Task | None = None
    """Needed only where the target and `classes` leave it open."""
    features: list[Label] = Field(min_length=1)
    """The columns that models may use. Required, so nothing is trained on by accident."""
    categorical: list[Label] = Field(default=[])
    """The features that hold categories instead of numbers."""
    classes: list[Label] | None = None
    """The grades, mildest first; the last is the hazard. Without it grades are unordered."""
    derive: dict[Label, str] = Field(default={})
    """New columns, each from a formula over other columns."""
    relabel: dict[Label, Label] = Field(default={})
    """A label in the file, and the class it counts as."""
    group: Label | None = None
    """A column, such as the mine or source paper, whose groups never straddle a split."""
    id: Label | None = None
    """A column that names rows in outputs and in `diff`."""
    units: dict[Label, str] = Field(default={})
    """A column's unit, for axes and tables."""
    synthetic: bool = False
    """Marks a stand-in table as synthetic in every output."""
