"""A run's stored results, as the figures and tables read them."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.config.output_schema import Report
from geoml_cli.config.per_model import declaration_of, on_scaled_target
from geoml_cli.config.report_names import ALL, USUAL
from geoml_cli.config.schema import Config
from geoml_cli.evaluation.coverage import Gain, SiteCoverage, gains_from_testing
from geoml_cli.fitting.recipe import RecipeRecord
from geoml_cli.messages import Message
from geoml_cli.models.declaration import Model, Params, spell
from geoml_cli.report.labels import Labels, closed_up, metric_name, with_unit
from geoml_cli.runs.declarations import declaration_in
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.record import MetricsRecord, Role
from geoml_cli.runs.stored_table import read_held_out, read_table
from geoml_cli.runs.text import falls_short, headlines, number
from geoml_cli.seeds import Seeds
from geoml_cli.tables.table import Table
from geoml_cli.text import named_outcome

# Up to this many test rows are shown one by one, by name.
FEW_ROWS = 60
# Fewer test rows than this give no verdict on a model, and no curve or ranking worth drawing.
FEWEST_TO_JUDGE = 20
# Local cases are said to narrow the interval if they leave at most this share of its width.
NARROWER = 0.9
# The codes of titles, by the role of the rows.
ON_ROWS: dict[Role, str] = {"test": "figures.on_test_rows", "train": "figures.on_train_rows"}


class RunResults:
    """A run's records and CSV files, with the labels that its figures and tables share."""

    def __init__(self, run: RunFolder, settings: Report | None = None) -> None:
        """`settings` replace the run's own keys under `report`."""
        self.run, self.settings = run, settings or stored_settings(run)
        self.metrics, self.data = run.metrics, run.data
        self.labels, self.digits = labels_of(run, self.settings), self.settings.digits
        self.models = self.metrics["models"]
        self.classes = list(self.data["classes"])
        self.model_labels = list(map(self.labels.model, self.models))
        self.class_labels = list(map(self.labels.grade, self.classes))
        # Heads the ids or numbers of rows.
        self.row_label: str = self.labels.column(self.data["id"] or "") or Message("figures.row")

    @cached_property
    def class_colours(self) -> list[str]:
        # Not at the top, since a question that draws nothing should not load matplotlib.
        from geoml_cli.report import colours

        return colours.of_classes(len(self.classes), self.data["ordered"])

    @cached_property
    def labelled_metrics(self) -> MetricsRecord:
        """A copy of metrics.json in which models and grades have their labels as names."""
        model, grade = self.labels.model, self.labels.grade
        metrics: Any = deepcopy(self.metrics)
        metrics["models"] = _renamed(metrics["models"], model)
        metrics["default_model"] = model(metrics["default_model"])
        comparison = metrics["comparison"]
        comparison["best"] = model(comparison["best"])
        comparison["within_noise"] = list(map(model, comparison["within_noise"]))
        for pair in comparison["pairs"]:
            pair.update(better=model(pair["better"]), worse=model(pair["worse"]))
        for name, record in zip(self.models, metrics["models"].values(), strict=True):
            for part in (record["test"], record["train"], record["sets"] or {}):
                if "per_class" in part:
                    part["per_class"] = _renamed(part["per_class"], grade)
            if record["tuning"] and record["tuning"]["class"]:
                record["tuning"]["class"] = grade(record["tuning"]["class"])
            if record.get("weights") and self.config.models[name].members:
                record["weights"] = _renamed(record["weights"], model)
        return metrics

    @property
    def shown_metrics(self) -> list[str]:
        """The metrics of the main table and figure."""
        return list(dict.fromkeys(self.settings.metrics)) or headlines(self.metrics)

    @property
    def wanted_figures(self) -> Sequence[str]:
        return [USUAL] if self.settings.figures is None else self.settings.figures

    def asks_for(self, *figures: str) -> bool:
        """Tell whether `report.figures` names any of these, or all."""
        return not {ALL, *figures}.isdisjoint(self.wanted_figures)

    def is_baseline(self, name: str) -> bool:
        return self.declaration(name).family == "baseline"

    @property
    def baseline(self) -> str | None:
        """The name of the model that ignores the features, if the run has one."""
        return next(filter(self.is_baseline, self.models), None)

    def number(self, value: Any) -> str:
        return number(value, self.digits)

    @cached_property
    def table(self) -> Table:
        return read_table(self.run)

    @cached_property
    def config(self) -> Config:
        self.run.check_config_unedited()
        with self.run.reading(self.run.config_file):
            config = Config.model_validate(self.run.config)
        for name, model in config.models.items():
            model.declare(declaration_in(self.run, name))
        return config

    @cached_property
    def recipes(self) -> dict[str, RecipeRecord]:
        """Each model's model.json."""
        return {name: self.run.recipe(name) for name in self.models}

    @cached_property
    def gains(self) -> list[Gain]:
        """The intervals at a new site by the number of local cases. Older runs stored none."""
        if "gains_from_testing" in self.metrics:
            return self.metrics["gains_from_testing"]
        if not self.data["group"] or self.metrics["split"]["local_cases"]:
            return []
        known = read_held_out(self.run, self.metrics["default_model"], self.table)
        return gains_from_testing(known, Seeds(self.config.seed).of("local cases"))

    @property
    def typical_gain(self) -> tuple[Gain, float]:
        """The gain from about five local cases, and the share of the width that they leave."""
        gain = min(self.gains, key=lambda gain: abs(gain["local_cases"] - 5))
        return gain, gain["width"] / self.gains[0]["width"]

    @property
    def short_sites(self) -> dict[str, SiteCoverage]:
        """The sites at which the default model's sets or intervals clearly held too seldom."""
        if not (sets := self.models[self.metrics["default_model"]]["sets"]):
            return {}
        return {
            site: found
            for site, found in sets["per_site"].items()
            if falls_short(found["coverage"], sets["confidence"], found["rows"])
        }

    def declaration(self, name: str) -> Model:
        """Return what the type of the model `name` declares about itself."""
        return declaration_of(self.config, name)

    def final_params(self, name: str) -> Params:
        """Return those parameters of a final model that have a value and an effect."""
        values, declared = self.models[name]["params"], self.declaration(name)
        # A parameter that the model's type does not declare is taken to have an effect.
        idle = [k for k in values if k in declared.params and not declared.has_effect(k, values)]
        return {k: value for k, value in values.items() if value is not None and k not in idle}

    def scaled_params(self, name: str) -> list[str]:
        """List a model's parameters that apply to the scaled target. Zero is zero on any scale."""
        values, space = self.final_params(name), getattr(self.config.models[name].tune, "space", {})
        scaled = on_scaled_target(self.config, name)
        return [key for key in scaled if values.get(key) or key in space]

    def setting(self, key: str, value: Any, mark: str = "") -> str:
        """Return a parameter's name, followed by any footnote mark and its value."""
        return f"{key}{mark} {self.labels.column(value) if key == 'feature' else printed(value)}"

    def frame(self, file: str, numbers: Sequence[str], text: Sequence[str] = ()) -> Any:
        """Read these columns of a CSV file, and call it damaged if one is missing or unreadable."""
        with self.run.reading(file):
            frame = self.run.frame(file, text)[[*numbers, *text]]
            return frame.astype(dict.fromkeys(numbers, float))

    def models_with(self, stem: str) -> list[str]:
        """List the models that have this CSV file."""
        return [name for name in self.models if self.run.has(f"models/{name}/{stem}.csv")]

    def model_frames(
        self, stem: str, numbers: Sequence[str], text: Sequence[str] = ()
    ) -> dict[str, pd.DataFrame]:
        """Read one CSV file of every model that has it, by the model's name."""
        names = self.models_with(stem)
        return {name: self.frame(f"models/{name}/{stem}.csv", numbers, text) for name in names}

    @cached_property
    def test_predictions(self) -> dict[str, pd.DataFrame]:
        """Each model's test predictions in the first repeat, by row. Classes become indices."""
        return self._predictions("test")

    @cached_property
    def train_predictions(self) -> dict[str, pd.DataFrame]:
        """The same for each final model, on the rows that it was fitted on."""
        return self._predictions("final")

    @cached_property
    def all_predictions(self) -> Any:
        """Every model's predictions, in every role and repeat. Classes become indices."""
        outcomes, scores = ["actual", "predicted"], [f"score_{name}" for name in self.classes]
        numbers, text = (scores, outcomes) if self.classes else (outcomes, [])
        numbers = ["repeat", "fold", "row", *numbers]
        frame = self.frame("predictions.csv", numbers, ["model", "role", *text])
        with self.run.reading("predictions.csv"):
            return frame.assign(**{name: frame[name].map(self.classes.index) for name in text})

    def _predictions(self, role: str) -> dict[str, pd.DataFrame]:
        frame = self.all_predictions
        frame = frame[(frame["role"] == role) & (frame["repeat"] <= 1)].sort_values("row")
        with self.run.reading("predictions.csv"):
            by_model = dict(list(frame.groupby("model")))
            return {name: by_model[name] for name in self.models}

    @cached_property
    def tested_counts(self) -> list[int]:
        """The number of rows of each class that were tested at least once."""
        tested = self.all_predictions.query("role == 'test'").drop_duplicates("row")
        return np.bincount(tested["actual"], minlength=len(self.classes)).tolist()

    @cached_property
    def folds_without_auc(self) -> tuple[int, int] | None:
        """The test folds of only one class and all test folds, if the first are over half."""
        if not self.classes or not self.run.auc_within_folds:
            return None
        tested = self.all_predictions.query("role == 'test'")
        classes = tested.groupby(["repeat", "fold"])["actual"].nunique()
        count = int((classes == 1).sum())
        return (count, len(classes)) if len(classes) / 2 < count < len(classes) else None

    @property
    def test_rows(self) -> Any:
        """The `row` and `actual` columns, which all models share."""
        return next(iter(self.test_predictions.values()))[["row", "actual"]]

    @cached_property
    def row_names(self) -> list[str]:
        """The ids or numbers of the test rows, or nothing if there are too many to show."""
        if self.metrics["split"]["test_rows"] > FEW_ROWS:
            return []
        tested = np.isin(self.table.rows, self.test_rows["row"])
        names = self.table.ids or self.table.rows
        return [str(names[at]) for at in np.flatnonzero(tested)]

    @property
    def first_repeat(self) -> str:
        """A sentence for the captions of whatever is drawn from `test_predictions`."""
        repeats = self.metrics["split"]["repeats"]
        return Message("figures.first_repeat", repeats=repeats) if repeats > 1 else ""

    @property
    def hazard_class(self) -> str | None:
        """The one class whose probability matters most, if there is one."""
        return self.classes[-1] if self.data["ordered"] or len(self.classes) == 2 else None

    @property
    def features_by_use(self) -> list[str]:
        """The features, with those that the default model uses first."""
        used = self.models[self.metrics["default_model"]]["features"]
        return sorted(self.table.features, key=lambda name: name not in used)

    def unit(self, column: str) -> str:
        return self.labels.unit(column)

    def label(self, column: str, text: str = "") -> str:
        """Return the column's label, or `text`, followed by the column's unit."""
        return self.labels.quantity(column, text)

    def outcome(self, grade: str) -> str:
        """Return a class's label for a sentence, with the target's name before a bare number."""
        return named_outcome(self.labels.column(self.data["target"]), self.labels.grade(grade))

    def target_label(self, code: str) -> str:
        """Return the message `code` about the target, followed by its unit."""
        target = self.data["target"]
        return self.label(target, closed_up(Message(code, target=self.labels.column(target))))

    def metric_label(self, metric: str, code: str = "") -> str:
        """Return the metric's name, or the message `code` about it, followed by its unit."""
        unit = self.unit(self.data["target"])
        units = dict.fromkeys(("rmse", "mae", "max_abs_error"), unit)
        units["mse"] = unit and (f"{unit}²" if unit.isalpha() else f"({unit})²")
        # VAF is usually quoted in per cent, and so are these two, which geoml gives as fractions.
        units |= {"vaf": "%"} | dict.fromkeys(("mape", "max_rel_error"), Message("report.fraction"))
        name = metric_name(metric)
        return with_unit(Message(code, metric=name) if code else name, units.get(metric, ""))

    def error_label(self, metric: str, code: str) -> str:
        """Label an error, which is the error rate for classes and `metric` for values."""
        return self.metric_label("error_rate" if self.classes else metric, code)


def printed(value: Any) -> str:
    """Write a parameter's value, with 64 for 64.0. A lone 1.0 stays, as it may be a share."""
    text = spell(value)
    return text.removesuffix(".0") if isinstance(value, float) and value != 1 else text


def stored_settings(run: RunFolder) -> Report:
    """Return the keys under `report` in the config that was run."""
    with run.reading(run.config_file):
        return Report.model_validate(run.config.get("report", {}))


def labels_of(run: RunFolder, settings: Report | None = None) -> Labels:
    """Return a run's labels, with the units of its config and of its table's headers."""
    units = run.data["keys"].get("units", {}) | run.data["units"]
    columns = [*run.data["features"], run.data["target"]]
    return Labels((settings or stored_settings(run)).labels, dict.fromkeys(columns, "") | units)


def _renamed(by_name: dict[str, Any], label: Callable[[str], str]) -> dict[str, Any]:
    return {label(name): value for name, value in by_name.items()}
