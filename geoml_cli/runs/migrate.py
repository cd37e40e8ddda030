"""Reads run folders of formats 1 and 2 in today's terms. The folder itself is never changed.

Each format is a subclass of the next one, and overrides only what has changed since.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.runs.files import fingerprint
from geoml_cli.runs.folder import Folder, RunFolder
from geoml_cli.runs.record import ConfigRecord, DataConfigRecord, DataRecord, MetricsRecord

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from geoml_cli.config.load import LoadedConfig
    from geoml_cli.fitting.recipe import RecipeRecord
    from geoml_cli.tables.load import Loaded


def open_folder(folder: Path) -> RunFolder:
    """Return the reader for a run folder's format. Damage is reported when a file is read."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        found = json.loads((folder / "metrics.json").read_bytes())["format"]
        return {1: Format1Folder, 2: Format2Folder}[found](folder)
    return RunFolder(folder)


class _Format2Chart(Folder):
    """A chart of format 1 or 2, whose chart.json lacks what charts have gained since."""

    def json(self, name: str) -> Any:
        lacking: dict[str, Any] = {"chosen_levels": [], "hazard": [], "reversals": [], "risk": None}
        return lacking | super().json(name)


class Format2Folder(RunFolder):
    """A run folder of format 2, whose configs lack the keys `penalty` and `smote_scale`."""

    format = 2

    @cached_property
    def metrics(self) -> MetricsRecord:
        stored = super().metrics
        for model in stored["models"].values():
            if model["type"] == "baseline":
                model["baseline"] = True
        return stored

    @cached_property
    def config(self) -> ConfigRecord:
        with self.reading("config.json"):
            return _config_with_methods(self.json("config.json"))

    def recipe(self, model: str) -> "RecipeRecord":
        with self.reading(f"models/{model}/model.json"):
            return _completed_recipe(super().recipe(model))

    def chart_folder(self, name: str) -> Folder:
        return _Format2Chart(super().chart_folder(name).folder)

    def data_keys(self) -> dict[str, Any]:
        """Add `percent`, which was not recorded: whether a workbook's 45% is 45 or 0.45."""
        keys = self.data["keys"]
        if "percent" in keys:
            return keys
        path = self.config["data"]["path"]
        again = (
            self._tables_read_again if path.endswith((".xlsx", ".xlsm", ".xls", ".ods")) else None
        )
        return keys | {"percent": again and again.percent}

    def rerun_config(self, given: "LoadedConfig") -> "LoadedConfig":
        with self.reading("config.yaml"):
            config = _config_with_methods(self.editable_config)
        changes = {
            "preprocess": config["preprocess"],
            "models": config["models"],
            "data.units": _units_in_use(config["data"]),
        }
        return given.changed(changes, str(self.path("config.yaml")))

    @cached_property
    def _tables_read_again(self) -> "Loaded | None":
        """The run's copies of its tables as today's rules read them, or None if those refuse."""
        from geoml_cli.config.data_schema import Data, Reading
        from geoml_cli.tables.load import load

        split, test = self.config["split"], None
        if "path" in split:
            keys = {key: value for key, value in split.items() if key in Reading.model_fields}
            test = Reading.model_validate(keys | {"path": str(self.path(split["path"]))})
        path = str(self.path(self.config["data"]["path"]))
        with suppress(InputError):
            data = Data(**self.data["keys"], path=path)
            return load(data, test, gaps_in=data.features)
        return None


class Format1Folder(Format2Folder):
    """A run folder of format 1. It has no config.json, origins.csv, inputs.csv or message codes."""

    format = 1
    config_file = "config.yaml"
    auc_within_folds = False

    @cached_property
    def metrics(self) -> MetricsRecord:
        stored = super().metrics
        for model in stored["models"].values():
            model["sets"], model["title"] = None, model["type"]
        stored["split"]["local_cases"] = 0
        stored["notes"] = [_note(text, stored["models"]) for text in stored["notes"]]
        return stored

    @cached_property
    def data(self) -> DataRecord:
        stored: DataRecord = self.json("data.json")
        with self.reading("data.json"):
            keys, notes = stored["keys"], stored["reading"]
            keys["derive"] = {name: _formula(text) for name, text in keys.get("derive", {}).items()}
            keys.pop("units", None)  # mere labels, which converted nothing
            stored["decimal_commas"] = any(
                n.startswith("Commas read as decimal marks") for n in notes
            )
            stored["reading"] = list(map(_note, notes))
            for finding in stored["findings"]:
                finding["message"] = _note(finding["message"])
            for row in stored["dropped"]:
                row["reason"] = _note(row["reason"])
        return stored

    @cached_property
    def config(self) -> ConfigRecord:
        config = deepcopy(self.editable_config)
        with self.reading("config.yaml"):
            derive = config["data"]["derive"]
            config["data"]["derive"] = {name: _formula(text) for name, text in derive.items()}
            config["preprocess"].setdefault("target", "none")
            if config["split"].get("identical_rows") == "together":
                config["split"]["identical_rows"] = "exact"
            for model in config["models"].values():
                model["params"] = _params(model.get("params", {}))
            return _config_with_methods(config)

    def recipe(self, model: str) -> "RecipeRecord":
        file = f"models/{model}/model.json"
        stored = self.json(file)
        with self.reading(file):
            stored["params"] = _params(stored["params"])
            stored["preprocess"]["target"] = "none"
            has_threshold = stored["decision"]["hazard_threshold"] is not None
        if has_threshold:
            stored["decision"]["hazard_threshold"] = self._hazard_threshold(model)
        stored |= {"monotone": {}, "members": {}, "weights": None}
        if stored["type"] == "auto":
            stored |= _auto_as_stack(stored, bool(self.metrics["classes"]))
        stored["features"] = self.metrics["models"][model]["features"]
        with self.reading(file):
            return _completed_recipe(stored)

    def _hazard_threshold(self, model: str) -> float:
        """Set the threshold for `min_recall` again, as today it is on the hazard's own score."""
        from geoml_cli.evaluation.calibration import hazard_threshold
        from geoml_cli.runs.stored_table import read_held_out, read_table

        self.check_config_unedited()
        recall = (self.config["decision"] | self.config["models"][model]["decision"])["min_recall"]
        if recall is None:
            raise self.damaged(f"models/{model}/model.json", Message("runs.edited"))
        known = read_held_out(self, model, read_table(self))
        return hazard_threshold(known.prediction.class_scores, known.actual, known.sites, recall)

    def data_keys(self) -> dict[str, Any]:
        """Give each column one name in `data.derive`."""
        keys = super().data_keys()
        again = self._tables_read_again if keys["derive"] else None
        return keys | {"derive": again.derive} if again else keys

    def blocks(self, rows: "np.ndarray") -> "np.ndarray":
        # They were not recorded, and no model of this format uses them.
        return rows

    def with_places(self, origins: "pd.DataFrame") -> "pd.DataFrame":
        return origins

    def derivation_inputs(self, rows: "np.ndarray") -> "pd.DataFrame":
        # Without them, only a chart over a derived feature's inputs is lost, and it says so.
        again = self._tables_read_again if self.data["keys"]["derive"] else None
        return again.table.inputs.reindex(rows) if again else super().derivation_inputs(rows)

    def rerun_config(self, given: "LoadedConfig") -> "LoadedConfig":
        changes = {
            "preprocess": self.config["preprocess"],
            "models": self.config["models"],
            "data.derive": self.config["data"]["derive"],
            "data.units": _true_units(self.config["data"]),
            "split.identical_rows": self.config["split"]["identical_rows"],
        }
        return given.changed(changes, str(self.path("config.yaml")))

    def outdated_results(self) -> list[str]:
        recipes = [self.json(f"models/{name}/model.json") for name in self.metrics["models"]]
        outdated: list[str] = []
        if self.metrics["classes"] and self.metrics["split"]["folds"] > 1:
            outdated.append(Message("runs.outdated_auc"))
        if any(recipe["decision"]["hazard_threshold"] is not None for recipe in recipes):
            outdated.append(Message("runs.outdated_min_recall"))
        if any(map(_bags_weighted_rows, recipes)):
            outdated.append(Message("runs.outdated_out_of_bag"))
        if self.config.get("charts") and self.data["keys"]["derive"]:
            outdated.append(Message("runs.outdated_charts"))
        return outdated

    def check_config_unedited(self) -> None:
        """Refuse an edited config.yaml, the only record of what was run, by its fingerprint."""
        from geoml_cli.config import yaml_io

        with self.reading("provenance.json"):
            versions = {
                name: v for name, v in self.provenance["versions"].items() if name != "python"
            }
            sources = [source["sha256"] for source in self.provenance["sources"]]
            found = fingerprint(yaml_io.dump(dict(self.editable_config)), versions, sources)
        if found != self.provenance["fingerprint"]:
            raise self.damaged("config.yaml", Message("runs.edited"))


def _name_methods(model: Any, steps: dict[str, Any]) -> None:
    """Set `penalty` and `smote_scale`, in a model or recipe, to what formats 1 and 2 used."""
    if model["type"] == "equation":
        model["params"] = model.get("params", {}) | {"penalty": "ridge"}
    if steps.get("oversample", "none") not in ("none", "random"):
        steps["smote_scale"] = "none"


def _config_with_methods(stored: ConfigRecord) -> ConfigRecord:
    """Return a copy of a config with `_name_methods` applied to every model."""
    config: Any = deepcopy(stored)
    for model in config["models"].values():
        _name_methods(model, config["preprocess"])
        _name_methods(model, model.get("preprocess", {}))
    return config


def _completed_recipe(stored: "RecipeRecord") -> "RecipeRecord":
    """Return a copy of a recipe in which it, and each of its members, has today's keys."""
    recipe = deepcopy(stored)
    _name_methods(recipe, recipe["preprocess"])
    recipe["preprocess"] = {"clip": None, "pca": None} | recipe["preprocess"]
    recipe["decision"].setdefault("median", False)
    recipe["members"] = {name: _completed_recipe(m) for name, m in recipe["members"].items()}
    return recipe


def _units_in_use(data: DataConfigRecord) -> dict[str, str]:
    """Return `data.units` without the keys that named no input, and so were ignored."""
    from geoml_cli.formula import inputs_of

    derive = data.get("derive", {})
    names = {data["target"], *data["features"], *derive, *inputs_of(derive, list(derive))}
    return {name: unit for name, unit in data.get("units", {}).items() if name in names}


def _true_units(data: DataConfigRecord) -> dict[str, str]:
    """Return `data.units` with the headers' own units, so that a mere label converts nothing."""
    from geoml_cli.tables.units import split_header

    units = _units_in_use(data)
    headers = {name: split_header(data["columns"].get(name, name))[1] for name in units}
    return units | {
        name: unit for name, unit in headers.items() if unit and name not in data["derive"]
    }


def _formula(expression: str) -> str:
    """Rewrite a formula of format 1, in which `log` was natural and `pi` never a column."""
    from geoml_cli import formula

    return formula.renamed(expression, {"log": "ln", "pi": "3.141592653589793"})


def _params(params: dict[str, Any]) -> dict[str, Any]:
    if params.get("expression"):
        return params | {"expression": _formula(params["expression"])}
    return params


def _note(text: str, models: Iterable[str] = ()) -> Message:
    """Wrap the bare English of format 1 as a message, with the model that its first words name."""
    arguments = {"text": text}
    if named := [name for name in models if text.startswith(f"Model {name}:")]:
        arguments["model"] = max(named, key=len)
    return Message.restore(text, "runs.format_1_note", arguments)


def _bags_weighted_rows(recipe: "RecipeRecord") -> bool:
    params, oversampled = recipe["params"], recipe["preprocess"]["oversample"] == "random"
    return bool(params.get("bootstrap") and (oversampled or params.get("class_weight")))


def _auto_as_stack(stored: dict[str, Any], classify: bool) -> dict[str, Any]:
    """Return the `auto` of format 1 as a stack: the plain mean of three models."""
    trees = {
        "n_estimators": 300,
        "max_depth": None,
        "min_samples_split": 2,
        "min_samples_leaf": 1,
        "max_features": "sqrt" if classify else 1.0,
        "criterion": "gini" if classify else "squared_error",
        "bootstrap": True,
    }
    ratios = {"max_features": 1 / 3, "min_samples_leaf": 2, "paired_features": 10, "trends": True}
    smooth = {"nu": 1.5, "logs": True, "pooling": 4.0, "block_effects": False, "ordinal": False}
    parameters: dict[str, dict[str, Any]] = {
        "random_forest": trees | {"class_weight": None},
        "ratio_trees": ratios | {"n_estimators": 300, "ranking_trees": 300},
        "smooth_trend": smooth | {"settling_rows": 300, "fitted_rows": 2_500, "ranking_trees": 300},
    }
    if not classify:
        del parameters["random_forest"]["class_weight"]
    shared = stored | {"features": [], "rows": [], "decision": {"calibration": None}}
    members = {
        kind: shared | {"type": kind, "params": params | stored["params"]}
        for kind, params in parameters.items()
    }
    params = stored["params"] | {"shrinkage": 0.0}
    return {"type": "stack", "params": params, "members": members, "weights": [1, 1, 1]}
