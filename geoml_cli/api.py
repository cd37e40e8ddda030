"""The Python API. It raises `GeomlError`, and prints nothing: notes go to the logger `geoml`."""

import os
from collections.abc import Mapping
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from geoml_cli.config.from_python import config_from_python
from geoml_cli.errors import InputError
from geoml_cli.experiment.plan import make_plan
from geoml_cli.models.external import PYTHON, declare_estimator
from geoml_cli.parallel.workers import Workers
from geoml_cli.runs import find
from geoml_cli.runs.read import Run as RunFolder
from geoml_cli.tables.load import FRAME_READING

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

    from geoml_cli.queries.stored_model import StoredModel

PathLike = str | os.PathLike[str]


class Run:
    """A finished run, as `run` and `open_run` return it."""

    def __init__(self, stored: RunFolder, models: Mapping[str, Any] | None = None) -> None:
        self._stored = stored
        self._estimators = {name: _entry(given)[0] for name, given in (models or {}).items()}
        self._fitted: dict[str | None, StoredModel] = {}

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def folder(self) -> Path:
        return self._stored.folder

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json. Errors are in the target's unit."""
        return deepcopy(self._stored.metrics)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """predictions.csv: a row for each model, repeat and row of the table."""
        from geoml_cli.fitting.pipeline import typed_labels

        classes = self._stored.data["classes"]
        outcomes = ["actual", "predicted"] if classes else []
        frame = self._stored.frame("predictions.csv", text=["model", "role", *outcomes])
        labels = dict(zip(classes, typed_labels(classes), strict=True))
        return frame.assign(**{name: frame[name].map(labels) for name in outcomes})

    def _model(self, name: str | None) -> "StoredModel":
        from geoml_cli.queries.stored_model import load_model

        if name not in self._fitted:
            self._fitted[name] = load_model(self._stored, name, self._estimators)
        return self._fitted[name]

    def estimator(self, model: str | None = None) -> "Pipeline":
        """A model as a fitted scikit-learn pipeline; by default the one that `predict` uses.

        It takes a DataFrame of the inputs, in the training table's units, and gives the table's own
        labels or values. Unlike `predict`, it answers for any row, however far from the cases.
        """
        return deepcopy(self._model(model).pipeline)

    def predict(
        self,
        table: pd.DataFrame | PathLike,
        model: str | None = None,
        confidence: float = 0.9,
        nearest: int = 0,
        extrapolate: bool = False,
    ) -> pd.DataFrame:
        """The table that `geoml predict` prints: the input's columns, then the answer for each row.

        A DataFrame keeps its index. Values and their intervals are in the target's unit.
        """
        from geoml_cli.queries.predict import Predictor, read_rows

        fitted = self._model(model)
        source = Path(table) if isinstance(table, str | os.PathLike) else table
        rows = read_rows(self._stored, fitted, source)
        predictor = Predictor(self._stored, fitted, rows, confidence, nearest, extrapolate)
        return predictor.frame(None if isinstance(source, Path) else source)


def run(
    config: PathLike | Mapping[str, Any],
    *,
    table: pd.DataFrame | None = None,
    models: Mapping[str, Any] | None = None,
    out: PathLike = "runs",
    report: bool = True,
    jobs: int | None = None,
) -> Run:
    """Runs a study into a new folder under `out`, on `jobs` cores (default: all).

    `config` is a YAML file, or a dict with the same keys. `table` takes the place of its
    `data.path`. `models` adds scikit-learn estimators by name: each is an estimator, or a dict with
    `estimator` and any other keys of a model, such as `tune`. Estimators are cloned, never changed.
    """
    from geoml_cli.experiment.run import run_plan

    if jobs is not None and jobs < 1:
        raise InputError("experiment.bad_jobs", jobs=jobs)
    entries = {name: _entry(given) for name, given in (models or {}).items()}
    changes: dict[tuple[str, str], Any] = {
        ("models", name): keys | {"type": PYTHON} for name, (_, keys) in entries.items()
    }
    if table is not None:
        reading = {**FRAME_READING, "path": None, "dataset": None}
        changes |= {("data", key): value for key, value in reading.items()}
    given = config_from_python(config, changes)
    if given.config.sweep:
        raise InputError("experiment.sweep_in_python")
    for name, (estimator, _) in entries.items():
        model = given.config.models[name]
        varied = model.params | getattr(model.tune, "space", {})
        model.declare(declare_estimator(name, estimator, varied))
    return Run(run_plan(make_plan(given, table), Path(out), Workers.of(jobs), report), models)


def open_run(
    reference: PathLike = "latest",
    *,
    out: PathLike = "runs",
    models: Mapping[str, Any] | None = None,
) -> Run:
    """A run by its folder, by a unique prefix of its name under `out`, `latest` or `previous`.

    A run stores no objects. To predict with an estimator that was passed to `run`, pass it again,
    unfitted, under the same name in `models`.
    """
    return Run(find.open_run(os.fspath(reference), Path(out)), models)


def _entry(given: Any) -> tuple[Any, dict[str, Any]]:
    """An entry of `models` as its estimator and its other keys."""
    keys = dict(given) if isinstance(given, Mapping) else {"estimator": given}
    return keys.pop("estimator", None), keys
