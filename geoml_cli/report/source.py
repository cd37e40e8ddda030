"""A run folder, as the figures and tables read it."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.config.schema import Config
from geoml_cli.runs import migrate
from geoml_cli.runs.files import unguard
from geoml_cli.runs.read import Run
from geoml_cli.runs.stored_table import read_table
from geoml_cli.tables.table import Table

# Up to this many test rows are shown one by one, by name.
FEW_ROWS = 60


def read_sheet(run: Run, name: str, numbers: Sequence[str], text: Collection[str] = ()) -> Any:
    """Some columns of a CSV file. Text stays as written, so the class `None` is not missing."""
    kinds = dict.fromkeys(numbers, float) | dict.fromkeys(text, str)
    with run.reading(name) as path:
        frame = pd.read_csv(
            path,
            encoding="utf-8-sig",
            usecols=list(kinds),
            dtype=kinds,
            keep_default_na=False,
            na_values={column: [""] for column in numbers},
        )
    return frame.assign(**{column: frame[column].map(unguard) for column in text})


class Source:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.metrics, self.data = run.metrics, run.data
        self.models: dict[str, Any] = self.metrics["models"]
        self.classes: list[str] = self.data["classes"]

    @cached_property
    def table(self) -> Table:
        return read_table(self.run)

    @cached_property
    def config(self) -> Config:
        migrate.check_config_unedited(self.run)
        with self.run.reading("config.json" if self.run.format > 1 else "config.yaml"):
            return Config.model_validate(self.run.config)

    def sheets(self, stem: str, numbers: Sequence[str], text: Sequence[str] = ()) -> dict[str, Any]:
        """One file of every model that has it."""
        found = {name: self.sheet(name, stem, numbers, text) for name in self.models}
        return {name: frame for name, frame in found.items() if frame is not None}

    def sheet(self, model: str, stem: str, numbers: Sequence[str], text: Sequence[str] = ()) -> Any:
        name = f"models/{model}/{stem}.csv"
        return read_sheet(self.run, name, numbers, text) if self.run.has(name) else None

    @cached_property
    def tested(self) -> dict[str, Any]:
        """Each model's test predictions in the first repeat, by row. Classes become indices."""
        outcomes, scores = ["actual", "predicted"], [f"score_{name}" for name in self.classes]
        numbers, text = (scores, outcomes) if self.classes else (outcomes, [])
        frame = read_sheet(
            self.run, "predictions.csv", ["repeat", "row", *numbers], ["model", "role", *text]
        )
        frame = frame[(frame["role"] == "test") & (frame["repeat"] == 1)].sort_values("row")
        with self.run.reading("predictions.csv"):
            frame = frame.assign(**{name: frame[name].map(self.classes.index) for name in text})
            by_model = dict(list(frame.groupby("model")))
            return {name: by_model[name] for name in self.models}

    @cached_property
    def row_names(self) -> list[str]:
        """The ids or numbers of the test rows, or nothing if there are too many to show."""
        if self.metrics["split"]["test_rows"] > FEW_ROWS:
            return []
        places = np.isin(self.table.rows, next(iter(self.tested.values()))["row"])
        names = self.table.ids or self.table.rows
        return [str(names[at]) for at in np.flatnonzero(places)]

    @property
    def first_repeat(self) -> str:
        """A sentence for the captions of whatever is drawn from `tested`."""
        repeats = self.metrics["split"]["repeats"]
        return f" The first of the {repeats} repeats is shown." if repeats > 1 else ""

    @property
    def watched(self) -> str | None:
        """The one class whose probability matters most, if there is one."""
        return self.classes[-1] if self.data["ordered"] or len(self.classes) == 2 else None

    def unit(self, column: str) -> str:
        return str(self.data["units"].get(column, ""))

    def label(self, column: str, words: str = "{}") -> str:
        """An axis label with the column's unit."""
        return _with_unit(words.format(column), self.unit(column))

    def metric_label(self, metric: str, words: str = "{}") -> str:
        unit = self.unit(self.data["target"])
        units = dict.fromkeys(("rmse", "mae", "max_abs_error"), unit)
        units["mse"] = unit and f"{unit}, squared"
        return _with_unit(words.format(metric), units.get(metric, ""))


def _with_unit(text: str, unit: str) -> str:
    return f"{text} ({unit})" if unit else text
