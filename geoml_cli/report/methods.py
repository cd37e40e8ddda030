"""The methods paragraph, worded from the resolved config."""

from collections.abc import Callable, Iterator
from typing import Any

from geoml_cli.config.resolve import calibrates, decision_of, declaration_of, preprocess_of
from geoml_cli.config.schema import Config
from geoml_cli.config.tune_schema import Bas, Kcv, Random, Range, Search, Tune
from geoml_cli.models.declaration import Model, Params, spell
from geoml_cli.report.source import Source
from geoml_cli.runs import tables
from geoml_cli.text import listing

SCALES = {
    "minmax": "features were scaled to [0, 1]",
    "zscore": "features were standardised",
    "quantile": "features were replaced by their quantiles",
}
TARGET_SCALES = {
    "zscore": "the target was standardised",
    "log": "the logarithm of the target was standardised",
}
TOGETHER = {
    "together": ["with identical or nearly identical features"],
    "exact": ["with identical features"],
}
OVERSAMPLING = {
    "random": "classes were balanced by random oversampling",
    "smote": "classes were balanced by SMOTE with {} neighbours",
}


def methods(source: Source) -> list[str]:
    """Paragraphs on the data and its splits, on the models, and on uncertainty."""
    config = source.config
    training = [*_data(source), *_split(source), *_shared(config, _preprocessing)]
    models = [sentence for name in config.models for sentence in _model(config, name)]
    models += ["Other parameters kept their defaults.", *_shared(config, _decision)]
    return [" ".join(sentences) for sentences in (training, models, _uncertainty(source))]


def _data(source: Source) -> Iterator[str]:
    data, kind = source.config.data, "synthetic rows" if source.metrics["synthetic"] else "rows"
    features = listing(map(source.label, source.data["features"]), 40)
    target = source.label(source.data["target"])
    yield f"The target, {target}, was predicted from {features}, in {source.data['rows']} {kind}."
    if source.classes:
        counts = (f"{name} ({n})" for name, n in source.data["class_counts"].items())
        order = ", mildest first," if source.data["ordered"] else ", which have no order,"
        yield f"The classes{order} were {listing(counts, 50)}."
    for name, formula in data.derive.items():
        yield f"The column {name} was computed as {formula}."
    for label, name in data.relabel.items():
        yield f"The label {label} was counted as {name}."
    if dropped := source.data["dropped"]:
        yield f"Rows dropped on reading: {len(dropped)}."


def _split(source: Source) -> Iterator[str]:
    config = source.config
    method, group = config.split.method, config.data.group
    stratified = ", stratified by class" * bool(source.classes and method in ("shuffle", "kfold"))
    yield f"Models were evaluated with {tables.protocol(source.metrics)}{stratified}."
    together = list(TOGETHER.get(config.split.identical_rows, []))
    together += [f"of one {group}"] if group else []
    if together and config.split.is_random:
        yield f"Rows {' or '.join(together)} stayed on one side of every split."
    if method in ("kfold", "loo"):
        yield (
            "All fitting and tuning was redone in each fold, and the final models were fitted "
            "once more on all rows."
        )


def _shared(config: Config, describe: Callable[[Config, str], list[str]]) -> Iterator[str]:
    """One sentence for all the models that were treated alike."""
    models: dict[str, list[str]] = {}
    for name in config.models:
        if steps := describe(config, name):
            models.setdefault("; ".join(steps), []).append(name)
    for text, names in models.items():
        whose = "" if len(names) == len(config.models) else f" for {listing(names, 50)}"
        yield f"Using training rows only{whose}, {text}."


def _preprocessing(config: Config, name: str) -> list[str]:
    steps = preprocess_of(config, name)
    said = [f"missing values were filled with the {steps.impute}"] if steps.impute else []
    if steps.select:
        count = "a cross-validated number" if steps.select.keep == "cv" else steps.select.keep
        said.append(f"features were cut to {count} by backward elimination on forest importance")
    said += [SCALES.get(steps.scale, ""), OVERSAMPLING.get(steps.oversample, "")]
    if config.data.task == "regression":
        said.append(TARGET_SCALES.get(steps.target, ""))
    return [step.format(steps.smote_neighbors) for step in said if step]


def _decision(config: Config, name: str) -> list[str]:
    decision = decision_of(config, name)
    calibrated = calibrates(decision, declaration_of(config, name))
    steps = {
        "scores were calibrated on out-of-fold predictions": calibrated,
        f"the grade of least expected cost was chosen, with costs {decision.costs}": decision.costs,
        f"a threshold was set for a hazard recall of {decision.min_recall}": decision.min_recall,
    }
    return [step for step, taken in steps.items() if taken]


def _model(config: Config, name: str) -> Iterator[str]:
    model = config.models[name]
    declared = declaration_of(config, name)
    defaults = declared.defaults(str(config.data.task))
    stated = [f"{key} {spell(v)}" for key, v in model.params.items() if v != defaults.get(key)]
    base = f" over {model.base}" if model.base else ""
    params = f", with {', '.join(stated)}" if stated else ""
    yield f"Model {name} was {declared.title}{base}{params}."
    if model.tune:
        # A parameter that the kernel ignores is not searched.
        space = getattr(model.tune, "space", {})
        idle = [key for key in space if _is_idle(declared, key, model.params)]
        yield _tuning(model.tune, idle)


def _is_idle(declared: Model, name: str, fixed: Params) -> bool:
    when = declared.params[name].when
    return when is not None and when[0] in fixed and not declared.has_effect(name, fixed)


def _tuning(tune: Tune, idle: list[str]) -> str:
    metric = f"{tune.metric}" + (f" of {tune.of_class}" if tune.of_class else "")
    inner = f"{metric} in {tune.folds}-fold cross-validation of the training rows"
    if isinstance(tune, Kcv):
        return (
            f"Folds were reshuffled, at most {tune.max_attempts} times, until the mean {inner} "
            f"reached {tune.accept:g}, and the best fold's model was kept."
        )
    space = " and ".join(
        f"{name} {_dimension(values)}" for name, values in tune.space.items() if name not in idle
    )
    ties = f", with ties broken by {tune.tie_break}" if tune.tie_break else ""
    simplest = ", taking the simplest within one standard error" * tune.one_standard_error
    return f"It was tuned by {_search(tune)} over {space}, for {inner}{ties}{simplest}."


def _search(tune: Search) -> str:
    if isinstance(tune, Bas):
        settings = f"step {tune.step:g}, eta {tune.eta:g}, c {tune.c:g}"
        return f"beetle antennae search ({tune.iterations} iterations, {settings})"
    if isinstance(tune, Random):
        return f"random search ({tune.iterations} candidates)"
    return "grid search"


def _dimension(values: Any) -> str:
    if not isinstance(values, Range):
        return f"in ({listing(map(spell, values))})"
    return f"from {values.low:g} to {values.high:g}" + (" (log scale)" if values.log else "")


def _uncertainty(source: Source) -> Iterator[str]:
    folded = source.metrics["split"]["folds"] > 1
    if folded:
        yield "Test scores pool the out-of-fold predictions of a repeat, and average the repeats."
    if folded and source.classes and source.run.format > 1:
        yield "AUC was computed within each fold, and averaged."
    overlap = ", with Nadeau and Bengio's correction for shared training rows" * folded
    yield f"The 95% intervals come from a jackknife over blocks of test rows{overlap}."
    if any(model["sets"] for model in source.models.values()):
        kind = "sets, with a threshold for each class," if source.classes else "intervals"
        yield f"Prediction {kind} were conformal, from out-of-fold errors."
    if len(source.models) > 1:
        yield "Models were compared by paired t-tests on the same rows, with Holm's adjustment."
    yield f"The random seed was {source.config.seed}."
