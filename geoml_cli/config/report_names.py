"""Checking the names under `report`: labels, metrics and figures, before a run or a new report."""

import re
from collections.abc import Collection, Mapping

from geoml_cli.config.output_schema import Report
from geoml_cli.config.schema import Config
from geoml_cli.errors import ConfigKeyError
from geoml_cli.text import file_stems, label_of, suggestion

# In `report.figures`, these stand for every figure, and for those drawn by default.
ALL, USUAL = "all", "usual"
# The figures of any run, of a run on classes, and of a run on values.
FIGURES = (
    *("comparison", "folds", "chart", "rows", "importance", "oob", "permutation", "selection"),
    *("shap", "shap_dependence", "partial_dependence", "convergence", "tuning", "bas", "kcv"),
    *("learning_curve", "curves", "correlation", "histogram", "categories", "summary", "sites"),
)
CLASS_FIGURES = (
    *("confusion", "confusion_test", "confusion_train", "roc", "roc_test", "roc_train"),
    *("calibration", "box"),
)
VALUE_FIGURES = (
    *("predicted", "predicted_test", "predicted_train", "taylor", "errors", "relative_errors"),
    *("error_histogram", "scatter"),
)


def figure_kind(stem: str) -> str:
    """Return the kind of figure that a file holds, such as `shap` for `shap_forest`."""
    kinds = (*FIGURES, *CLASS_FIGURES, *VALUE_FIGURES)
    return max((kind for kind in kinds if f"{stem}_".startswith(f"{kind}_")), key=len, default=stem)


def check_report(
    report: Report,
    config: Config,
    columns: Collection[str],
    grades: Collection[str],
    metrics: Collection[str],
) -> None:
    """Refuse a label, metric or figure that the study does not have."""
    swept = [name for names in config.split.feature_sets for name in names]
    named = [name for name in (config.data.id, config.data.group) if name]
    columns = list(dict.fromkeys([*columns, *swept, *named]))
    _check_labels(report.labels, {"column": columns, "grade": grades, "model": config.models})
    for name in report.metrics:
        if name not in metrics:
            hint = suggestion(name, metrics)
            raise ConfigKeyError("report.metrics", "report.no_metric", name=name, hint=hint)
    explained = ("shap", "shap_dependence", "partial_dependence")
    files = file_stems(f"{kind} {model}" for model in config.explain for kind in explained)
    figures = [*(CLASS_FIGURES if grades else VALUE_FIGURES), *FIGURES, *files, ALL, USUAL]
    for name in report.figures or []:
        if name not in figures and not (config.charts and re.match(r"chart_\d", name)):
            hint = suggestion(name, figures)
            raise ConfigKeyError("report.figures", "report.no_figure", name=name, hint=hint)


def _check_labels(labels: Mapping[str, str], names: Mapping[str, Collection[str]]) -> None:
    plain = dict.fromkeys(name for of_kind in names.values() for name in of_kind)
    qualified = {f"{kind}.{name}" for kind, of_kind in names.items() for name in of_kind}
    for name, label in labels.items():
        key = f"report.labels.{name}"
        if name not in plain and name not in qualified:
            raise ConfigKeyError(key, "report.no_name", name=name, hint=suggestion(name, plain))
        meanings = [f"{kind}.{name}" for kind, of_kind in names.items() if name in of_kind]
        if len(meanings) > 1:
            raise ConfigKeyError(key, "report.ambiguous_name", name=name, meanings=meanings)
        if not label.strip():
            raise ConfigKeyError(key, "report.empty_label")
    for kind, of_kind in names.items():
        check_distinct_labels(labels, kind, of_kind)


def check_distinct_labels(labels: Mapping[str, str], kind: str, names: Collection[str]) -> None:
    """Refuse labels under which two columns, grades or models would look the same."""
    owners: dict[str, str] = {}
    for name in names:
        label = label_of(labels, kind, name) or name
        if (other := owners.setdefault(label, name)) != name:
            twins = {"first": other, "second": name, "label": label}
            raise ConfigKeyError("report.labels", "report.same_label", **twins)
