"""The methods paragraphs, worded from the record of what was run."""

from collections.abc import Callable, Iterator
from typing import Any

from geoml_cli.config.resolve import decision_of, declaration_of, preprocess_of
from geoml_cli.messages import Message
from geoml_cli.models.declaration import Model, Params, spell
from geoml_cli.report.results import RunResults
from geoml_cli.runs import tables
from geoml_cli.text import listing
from geoml_cli.tuning.space import Range
from geoml_cli.tuning.tuner import Search, Tuner


def methods(results: RunResults) -> list[str]:
    """Paragraphs on the data and its splits, on the models, and on uncertainty."""
    training = [*_data(results), *_split(results), *_shared(results, _preprocessing)]
    models = [sentence for name in results.models for sentence in _model(results, name)]
    models += [Message("methods.defaults"), *_shared(results, _decision)]
    return [" ".join(sentences) for sentences in (training, models, _uncertainty(results))]


def _data(results: RunResults) -> Iterator[str]:
    data, about = results.config.data, results.data
    yield Message(
        "methods.synthetic_table" if results.metrics["synthetic"] else "methods.table",
        target=results.label(about["target"]),
        features=listing(map(results.label, about["features"]), 40),
        rows=about["rows"],
    )
    if results.classes:
        counts = listing((f"{name} ({n})" for name, n in about["class_counts"].items()), 50)
        yield Message("methods.grades" if about["ordered"] else "methods.classes", counts=counts)
    for name, formula in data.derive.items():
        yield Message("methods.derived", name=name, formula=formula)
    for label, name in data.relabel.items():
        yield Message("methods.relabelled", label=label, name=name)
    if about["dropped"]:
        yield Message("methods.dropped", count=len(about["dropped"]))


def _split(results: RunResults) -> Iterator[str]:
    split, group = results.config.split, results.config.data.group
    stratified = results.classes and split.method in ("shuffle", "kfold")
    protocol = tables.protocol(results.metrics)
    yield Message("methods.stratified" if stratified else "methods.protocol", protocol=protocol)
    if split.is_random and split.identical_rows != "independent":
        yield Message(f"methods.copies_{split.identical_rows}")
    if split.is_random and group:
        yield Message("methods.groups", group=group)
    if split.method in ("kfold", "loo"):
        yield Message("methods.nested")


def _shared(
    results: RunResults, describe: Callable[[RunResults, str], Iterator[str]]
) -> Iterator[str]:
    """One sentence for all the models that were treated alike."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for name in results.models:
        if steps := tuple(describe(results, name)):
            alike.setdefault(steps, []).append(name)
    for steps, names in alike.items():
        if len(names) == len(results.models):
            yield Message("methods.steps_for_all", steps="; ".join(steps))
        else:
            yield Message("methods.steps", models=listing(names, 50), steps="; ".join(steps))


def _preprocessing(results: RunResults, name: str) -> Iterator[str]:
    steps = results.run.json(f"models/{name}/model.json")["preprocess"]
    if steps["impute"]:
        yield Message(f"methods.impute_{steps['impute']}")
    if select := preprocess_of(results.config, name).select:
        count = Message("methods.cross_validated_count") if select.keep == "cv" else select.keep
        yield Message("methods.selection", count=count)
    if (clip := steps.get("clip")) == "iqr":
        yield Message("methods.clip_iqr")
    elif clip:
        yield Message("methods.clip_share", low=100 * clip, high=100 * (1 - clip))
    if steps["scale"] not in ("none", "magnitude"):
        yield Message(f"methods.scale_{steps['scale']}")
    if (pca := steps.get("pca")) and pca < 1:
        yield Message("methods.pca_share", percent=100 * pca)
    elif pca:
        yield Message("methods.pca_count", count=pca)
    if not results.classes and steps.get("target", "none") != "none":
        yield Message(f"methods.target_{steps['target']}")
    if steps["oversample"] != "none":
        yield Message(f"methods.oversample_{steps['oversample']}", k=steps["smote_neighbors"])


def _decision(results: RunResults, name: str) -> Iterator[str]:
    decision = decision_of(results.config, name)
    if results.run.json(f"models/{name}/model.json")["decision"]["calibration"]:
        yield Message("methods.calibrated")
    if decision.costs:
        yield Message("methods.costs", costs=str(decision.costs))
    if decision.min_recall:
        yield Message("methods.min_recall", recall=decision.min_recall)


def _model(results: RunResults, name: str) -> Iterator[str]:
    given, model = results.config.models[name], declaration_of(results.config, name)
    defaults, title = model.defaults(results.metrics["task"]), model.title
    if given.base:
        title = Message("methods.boosted", title=title, base=given.base)
    if stated := [f"{k} {spell(v)}" for k, v in given.params.items() if v != defaults.get(k)]:
        yield Message("methods.model_with", name=name, title=title, params=stated)
    else:
        yield Message("methods.model", name=name, title=title)
    if given.tune:
        yield from _tuning(given.tune, model, given.params)


def _tuning(tune: Tuner, model: Model, fixed: Params) -> Iterator[str]:
    metric = tune.metric
    if tune.of_class:
        metric = Message("methods.class_metric", metric=metric, name=tune.of_class)
    yield Message("methods.tuned", tuner=tune.describe(), metric=metric, folds=tune.folds)
    if not isinstance(tune, Search):
        return
    searched = [name for name in tune.space if not _is_idle(model, name, fixed)]
    yield Message("methods.space", ranges=[_dimension(name, tune.space[name]) for name in searched])
    if tune.tie_break:
        yield Message("methods.tie_break", metric=tune.tie_break)
    if tune.one_standard_error:
        yield Message("methods.one_standard_error")


def _is_idle(model: Model, name: str, fixed: Params) -> bool:
    """A parameter that the kernel ignores is not searched."""
    when = model.params[name].when
    return when is not None and when[0] in fixed and not model.has_effect(name, fixed)


def _dimension(name: str, values: Any) -> str:
    if not isinstance(values, Range):
        return Message("methods.choices", name=name, values=listing(map(spell, values)))
    code = "methods.log_range" if values.log else "methods.range"
    return Message(code, name=name, low=values.low, high=values.high)


def _uncertainty(results: RunResults) -> Iterator[str]:
    folded = results.metrics["split"]["folds"] > 1
    if folded:
        yield Message("methods.pooled")
    if folded and results.classes and results.run.format > 1:
        yield Message("methods.auc_within_folds")
    yield Message("methods.corrected_jackknife" if folded else "methods.jackknife")
    if any(model["sets"] for model in results.models.values()):
        yield Message("methods.sets" if results.classes else "methods.intervals")
    if len(results.models) > 1:
        yield Message("methods.paired_tests")
    yield Message("methods.seed", seed=results.config.seed)
