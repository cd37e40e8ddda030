"""Reads run folders of format 1 in today's terms. The folder itself is never changed."""

from contextlib import suppress
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from geoml_cli.errors import InputError
from geoml_cli.runs.files import fingerprint

if TYPE_CHECKING:
    from geoml_cli.runs.read import Run
    from geoml_cli.tables.table import Table


def _formula(expression: str) -> str:
    """In format 1, `log` was the natural logarithm, and `pi` never a column."""
    from geoml_cli import formula

    return formula.renamed(expression, {"log": "ln", "pi": "3.141592653589793"})


def _params(params: dict[str, Any]) -> dict[str, Any]:
    if params.get("expression"):
        return params | {"expression": _formula(params["expression"])}
    return params


def config(stored: dict[str, Any]) -> dict[str, Any]:
    """The config that means today what the stored one meant when it was run."""
    values = deepcopy(stored)
    values["data"]["derive"] = {n: _formula(f) for n, f in values["data"]["derive"].items()}
    values["preprocess"].setdefault("target", "none")
    if values["split"].get("identical_rows") == "together":
        values["split"]["identical_rows"] = "exact"
    for model in values["models"].values():
        model["params"] = _params(model.get("params", {}))
    return values


def data(stored: dict[str, Any]) -> dict[str, Any]:
    keys = stored["keys"]
    keys["derive"] = {name: _formula(text) for name, text in keys.get("derive", {}).items()}
    commas = any(note.startswith("Commas read as decimal marks") for note in stored["reading"])
    return stored | {"decimal_commas": commas}


def metrics(stored: dict[str, Any]) -> dict[str, Any]:
    for model in stored["models"].values():
        model["sets"] = None
    return stored


def outdated_results(run: "Run") -> list[str]:
    """Warnings about stored results that today's geoml would give differently."""
    if run.format > 1:
        return []
    recipes = [run.json(f"models/{name}/model.json") for name in run.metrics["models"]]
    outdated = {
        "AUC is pooled over folds, which understates it": (
            run.metrics["classes"] and run.metrics["split"]["folds"] > 1
        ),
        "scores under min_recall come from a rule that could pass over a likelier hazard": any(
            recipe["decision"]["hazard_threshold"] is not None for recipe in recipes
        ),
        "out-of-bag error can leave out an oversampled or weighted class": any(
            recipe["params"].get("bootstrap")
            and (
                recipe["preprocess"]["oversample"] == "random"
                or recipe["params"].get("class_weight")
            )
            for recipe in recipes
        ),
        "charts hold derived features fixed": run.config.get("charts")
        and run.data["keys"]["derive"],
    }
    return [
        f"In this run of format 1, {problem}. `geoml rerun` corrects it."
        for problem, applies in outdated.items()
        if applies
    ]


def recipe(run: "Run", name: str, stored: dict[str, Any]) -> dict[str, Any]:
    """A model.json. Its hazard threshold is set again, on the hazard's own score."""
    stored["params"] = _params(stored["params"])
    stored["preprocess"]["target"] = "none"
    if stored["decision"]["hazard_threshold"] is not None:
        from geoml_cli.evaluation.decision import hazard_threshold
        from geoml_cli.runs.stored_table import read_held_out, read_table

        check_config_unedited(run)
        decision = run.config["decision"] | run.config["models"][name]["decision"]
        known = read_held_out(run, name, read_table(run))
        stored["decision"]["hazard_threshold"] = hazard_threshold(
            known.prediction.class_scores, known.actual, known.sites, decision["min_recall"]
        )
    return stored


def check_config_unedited(run: "Run") -> None:
    """Format 1 has no other record of what was run, but its fingerprint shows an edit."""
    from geoml_cli.config import yaml_io

    if run.format > 1:
        return
    with run.reading("provenance.json"):
        versions = {name: v for name, v in run.provenance["versions"].items() if name != "python"}
        sources = [source["sha256"] for source in run.provenance["sources"]]
        found = fingerprint(yaml_io.dump(run.editable_config), versions, sources)
    if found != run.provenance["fingerprint"]:
        raise run.damaged("config.yaml", "it was changed after the run")


def inputs(run: "Run", table: "Table") -> dict[str, Any]:
    """The columns behind derived features, read again from the run's copies of its tables."""
    from geoml_cli.config.data_schema import Data, Reading
    from geoml_cli.tables.load import load

    if not run.data["keys"]["derive"]:
        return {}
    split = {k: v for k, v in run.config["split"].items() if k in Reading.model_fields}
    test = Reading.model_validate(split | {"path": str(run.path(split["path"]))}) if split else None
    path = str(run.path(run.config["data"]["path"]))
    # Without them, only a chart over a derived feature's inputs is lost, and it says so.
    with suppress(InputError):
        again = load(Data(**run.data["keys"], path=path), test, impute=True).table
        frame = again.inputs.reindex(table.rows)
        return {name: column.to_numpy() for name, column in frame.items()}
    return {}
