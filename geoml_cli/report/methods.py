"""Words the report's methods paragraphs from the record of what was run."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from geoml_cli.config.per_model import decision_of, preprocess_of
from geoml_cli.evaluation.predictive import has_sites
from geoml_cli.messages import Message, translated
from geoml_cli.models import built_in
from geoml_cli.models.declaration import Model, Params, spell
from geoml_cli.report.labels import closed_up, metric_name
from geoml_cli.report.results import RunResults
from geoml_cli.runs.text import protocol, reversal_shares, shares, site_scope
from geoml_cli.text import listing
from geoml_cli.tuning.space import SearchRange
from geoml_cli.tuning.tuner import Search

# Sources of what geoml does for any model. A model or tuner brings its own `citation`.
SOURCES = {
    "smote": "Chawla NV, Bowyer KW, Hall LO, Kegelmeyer WP (2002) SMOTE: synthetic minority "
    "over-sampling technique. Journal of Artificial Intelligence Research 16, 321–357.",
    "borderline_smote": "Han H, Wang WY, Mao BH (2005) Borderline-SMOTE: a new over-sampling "
    "method in imbalanced data sets learning. Advances in Intelligent Computing, 878–887.",
    "adasyn": "He H, Bai Y, Garcia EA, Li S (2008) ADASYN: adaptive synthetic sampling approach "
    "for imbalanced learning. IEEE International Joint Conference on Neural Networks, 1322–1328.",
    "correction": "Nadeau C, Bengio Y (2003) Inference for the generalization error. "
    "Machine Learning 52, 239–281.",
    "holm": "Holm S (1979) A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6, 65–70.",
    "shap": "Lundberg SM, Lee SI (2017) A unified approach to interpreting model predictions. "
    "Advances in Neural Information Processing Systems 30, 4765–4774.",
    "scikit-learn": "Pedregosa F, et al. (2011) Scikit-learn: machine learning in Python. "
    "Journal of Machine Learning Research 12, 2825–2830.",
}


class References(list[str]):
    """Sources in the order of their first mention."""

    def cite(self, text: str, sources: str) -> str:
        """Add the numbers of its sources to a text. `sources` has one to a line."""
        if not sources:
            return text
        self.extend(source for source in sources.splitlines() if source not in self)
        numbers = ", ".join(str(self.index(source) + 1) for source in sources.splitlines())
        return Message("methods.cited", text=text, number=numbers)


def methods(results: RunResults, sources: References) -> list[str]:
    """Write paragraphs on the data, models, uncertainty and software, and fill in `sources`."""
    preprocessing = _grouped_steps(_steps_by_model(results, sources))
    training = [*_data(results), *_split(results), *preprocessing]
    models = [sentence for name in results.models for sentence in _model(results, name, sources)]
    label = results.labels.model
    decisions = {label(name): tuple(_decision(results, name)) for name in results.models}
    models += [Message("methods.defaults"), *_scaled_parameters(results)]
    models += [*_median(results), *_grouped_steps(decisions), *_monotone(results)]
    paragraphs = training, models, [*_uncertainty(results, sources)], [_software(results, sources)]
    return [closed_up(" ".join(sentences)) for sentences in paragraphs]


def _data(results: RunResults) -> Iterator[str]:
    data, about, labels = results.config.data, results.data, results.labels
    yield Message(
        "methods.synthetic_table" if results.metrics["synthetic"] else "methods.table",
        target=results.label(about["target"]),
        features=listing(map(results.label, about["features"]), 40),
        rows=about["rows"],
    )
    if results.classes:
        sizes = about["class_counts"].items()
        counts = listing((f"{labels.grade(name)} ({size})" for name, size in sizes), 50)
        yield Message("methods.grades" if about["ordered"] else "methods.classes", counts=counts)
    for name, formula in data.derive.items():
        yield Message("methods.derived", name=labels.column(name), formula=formula)
    for label, name in data.relabel.items():
        yield Message("methods.relabelled", label=label, name=labels.grade(name))
    if about["dropped"]:
        yield Message("methods.dropped", count=len(about["dropped"]))


def _split(results: RunResults) -> Iterator[str]:
    split, group = results.config.split, results.config.data.group
    stratify, code = getattr(split, "stratify", False), "methods.protocol"
    if group and results.config.repeats_hold_out:
        stratify = False  # whole sites are drawn, each with the same chance
    if results.classes and stratify is not False:
        code = "methods.stratified"
    elif stratify:
        code = "methods.stratified_by_target"
    yield Message(code, protocol=protocol(results.metrics))
    if split.method == "column":
        yield Message("methods.marked_rows", column=split.column, values=listing(split.test, 50))
    if split.is_random and split.identical_rows != "independent":
        yield Message(f"methods.copies_{split.identical_rows}")
    if scope := site_scope(results.run, results.labels.column):
        yield scope
    if split.method in ("kfold", "loo"):
        yield Message("methods.nested")
    elif results.config.repeats_hold_out:
        yield Message("methods.nested_in_splits")


def _grouped_steps(steps_by_model: Mapping[str, tuple[str, ...]]) -> Iterator[str]:
    """Yield one sentence for all the models that were treated alike."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, steps in steps_by_model.items():
        if steps:
            alike.setdefault(steps, []).append(name)
    for steps, names in alike.items():
        joined = translated("; ").join(steps)
        if len(names) == len(steps_by_model):
            yield Message("methods.steps_for_all", steps=joined)
        else:
            yield Message("methods.steps", models=listing(names, 50), steps=joined)


def _steps_by_model(results: RunResults, sources: References) -> dict[str, tuple[str, ...]]:
    """Word each model's preprocessing. `auto`'s members are named where theirs differs."""
    found: dict[str, tuple[str, ...]] = {}
    for name in results.models:
        if results.config.models[name].members:
            continue
        recipe, label = results.recipes[name], results.labels.model(name)
        parts = recipe["members"] or {name: recipe}
        steps = {
            member: tuple(_preprocessing(results, name, part["preprocess"], sources))
            for member, part in parts.items()
        }
        if len(distinct := set(steps.values())) == 1:
            found[label] = distinct.pop()
        else:
            for member, own in steps.items():
                found[Message("methods.member_of", member=member, model=label)] = own
    return found


def _preprocessing(
    results: RunResults, name: str, steps: dict[str, Any], sources: References
) -> Iterator[str]:
    if steps["impute"]:
        yield Message(f"methods.impute_{steps['impute']}")
    if select := preprocess_of(results.config, name).select:
        if select.keep == "cv":
            count = len(results.models[name]["features"])
            yield Message("methods.selection_by_cv", folds=select.folds, count=count)
        else:
            yield Message("methods.selection", count=select.keep)
    if (clip := steps["clip"]) == "iqr":
        yield Message("methods.clip_iqr")
    elif clip:
        yield Message("methods.clip_share", low=100 * clip, high=100 * (1 - clip))
    if steps["scale"] not in ("none", "magnitude"):
        yield Message(f"methods.scale_{steps['scale']}")
    if (pca := steps["pca"]) and pca < 1:
        yield Message("methods.pca_share", percent=100 * pca)
    elif pca:
        yield Message("methods.pca_count", count=pca)
    if not results.classes and steps["target"] != "none":
        yield Message(f"methods.target_{steps['target']}")
    if steps["oversample"] != "none":
        step = Message(f"methods.oversample_{steps['oversample']}", k=steps["smote_neighbors"])
        yield sources.cite(step, SOURCES.get(steps["oversample"], ""))


def _median(results: RunResults) -> Iterator[str]:
    rules = {name: results.recipes[name]["decision"] for name in results.models}
    if names := [name for name, rule in rules.items() if rule["median"] and not rule["costs"]]:
        yield Message("methods.median", models=_model_labels(results, names))


def _decision(results: RunResults, name: str) -> Iterator[str]:
    decision = decision_of(results.config, name)
    if results.recipes[name]["decision"]["calibration"]:
        yield Message("methods.calibrated")
    if decision.costs:
        yield Message("methods.costs", costs=str(decision.costs))
    if decision.min_recall:
        yield Message("methods.min_recall", recall=decision.min_recall)


def _model(results: RunResults, name: str, sources: References) -> Iterator[str]:
    given, model = results.config.models[name], results.declaration(name)
    labels, space = results.labels, getattr(given.tune, "space", {})
    fixed = {key: value for key, value in given.params.items() if key not in space}
    title = sources.cite(*_introduction(model, fixed))
    if given.base:
        title = Message("methods.boosted", title=title, base=labels.model(given.base))
    if stated := _not_default(results, model, fixed):
        yield Message("methods.model_with", name=labels.model(name), title=title, params=stated)
    else:
        yield Message("methods.model", name=labels.model(name), title=title)
    fitted = results.models[name]["params"]
    if fitted.get("constants"):
        yield Message(f"methods.constants_{fitted.get('errors') or 'absolute'}")
    if given.features:
        features = listing(map(labels.column, given.features), 40)
        yield Message("methods.own_features", features=features)
    yield from _members(results, name, sources)
    yield from _tuning(results, name, sources)


def _introduction(model: Model, fixed: Params) -> tuple[str, str]:
    """Return a model's name in a sentence, and its sources."""
    return model.introduce(fixed) if model.introduce else (translated(model.title), model.citation)


def _model_labels(results: RunResults, names: Iterable[str]) -> str:
    return listing(map(results.labels.model, names), 50)


def _scaled_parameters(results: RunResults) -> Iterator[str]:
    if keys := dict.fromkeys(key for name in results.models for key in results.scaled_params(name)):
        yield Message("methods.scaled_parameters", names=list(keys))


def _not_default(results: RunResults, model: Model, params: Params) -> list[str]:
    """List the parameters that differ from their defaults, each with its value."""
    defaults = model.defaults(results.metrics["task"])
    # The model's introduction has said these.
    said = ["kernel", "name"] if model.introduce else []
    said += ["degree"] if said and params.get("kernel") == "poly" else []
    stated = [key for key in params if params[key] != defaults.get(key) and key not in said]
    return [results.setting(key, params[key]) for key in stated]


def _members(results: RunResults, name: str, sources: References) -> Iterator[str]:
    recipe = results.recipes[name]
    members = recipe["members"]
    if stated := results.config.models[name].members:
        yield Message("methods.members", members=_model_labels(results, stated))
    elif members:
        described = []
        for member, own in members.items():
            model = built_in()[own["type"]]
            title = sources.cite(*_introduction(model, own["params"]))
            # A member's seed follows from the run's, which is stated.
            if params := _not_default(results, model, own["params"] | {"random_state": None}):
                title = Message("methods.title_with", title=title, params=params)
            described.append(Message("methods.member_type", member=member, title=title))
        yield Message("methods.members", members=listing(described, 50))
    if calibrated := [member for member, own in members.items() if own["decision"]["calibration"]]:
        shown = _model_labels(results, calibrated) if stated else calibrated
        yield Message("methods.calibrated_members", members=shown)
    if weights := results.labelled_metrics["models"][results.labels.model(name)].get("weights"):
        code = "methods.fixed_weights" if recipe["weights"] else "methods.learned_weights"
        yield Message(code, shares=shares(weights))


def _monotone(results: RunResults) -> Iterator[str]:
    if directions := results.run.config["data"].get("monotone"):
        column = results.labels.column
        subject = Message("methods.hazard") if results.classes else column(results.data["target"])
        ways = directions.items()
        moves = [Message(f"methods.moves_{way}", feature=column(name)) for name, way in ways]
        yield Message("methods.monotone", subject=subject, moves=moves)
    if held := [name for name in results.models if results.recipes[name]["monotone"]]:
        yield Message("methods.constrained", models=_model_labels(results, held))
    if found := reversal_shares(results.labelled_metrics):
        yield Message("methods.reversals", shares=[f"{n} {share}" for n, share in found.items()])


def _tuning(results: RunResults, name: str, sources: References) -> Iterator[str]:
    tune, done = results.config.models[name].tune, results.models[name]["tuning"]
    if not tune or not done:
        return
    metric = metric_name(str(tune.metric))
    if tune.of_class:
        metric = Message("methods.class_metric", metric=metric, name=results.outcome(tune.of_class))
    tuner = sources.cite(tune.describe(), tune.citation)
    # With few sites or blocks, there are fewer folds than were asked for.
    yield Message("methods.tuned", tuner=tuner, metric=metric, folds=done["folds"])
    if not isinstance(tune, Search):
        return
    searched = searched_params(results, name)
    yield Message("methods.space", ranges=[_dimension(key, tune.space[key]) for key in searched])
    if tune.tie_break:
        yield Message("methods.tie_break", metric=metric_name(tune.tie_break))
    if tune.one_standard_error:
        yield Message("methods.one_standard_error")
    if tune.seed is not None:
        yield Message("methods.search_seed", seed=tune.seed)


def searched_params(results: RunResults, name: str) -> list[str]:
    """List the parameters that a model's tuner varied."""
    given, model = results.config.models[name], results.declaration(name)
    space = getattr(given.tune, "space", {})
    return [key for key in space if not _is_idle(model, key, given.params)]


def _is_idle(model: Model, name: str, fixed: Params) -> bool:
    """Tell whether a fixed parameter leaves this one without effect, so that it is not searched."""
    when = model.params[name].when
    return when is not None and when[0] in fixed and not model.has_effect(name, fixed)


def _dimension(name: str, values: Any) -> str:
    if not isinstance(values, SearchRange):
        return Message("methods.choices", name=name, values=listing(map(spell, values)))
    code = "methods.log_range" if values.log else "methods.range"
    return Message(code, name=name, low=values.low, high=values.high)


def _uncertainty(results: RunResults, sources: References) -> Iterator[str]:
    folded = results.metrics["split"]["folds"] > 1
    if folded:
        yield Message("methods.pooled")
    if folded and results.classes and results.run.auc_within_folds:
        yield Message("methods.auc_within_folds")
    if results.config.repeats_hold_out:
        yield Message("methods.mean_of_splits")
    if folded or results.config.repeats_hold_out:
        correction = sources.cite(Message("methods.nadeau_bengio"), SOURCES["correction"])
        yield Message("methods.corrected_jackknife", correction=correction)
    else:
        yield Message("methods.jackknife")
    if any(model["sets"] for model in results.models.values()):
        by_site = has_sites(results.table.groups)
        intervals = "methods.site_intervals" if by_site else "methods.intervals"
        yield Message("methods.sets" if results.classes else intervals)
    if len(results.models) > 1 and results.config.metric:
        yield Message("methods.ranked_by", metric=metric_name(results.config.metric))
    if len(results.models) > 1:
        adjustment = sources.cite(Message("methods.holm"), SOURCES["holm"])
        yield Message("methods.paired_tests", adjustment=adjustment)
    if explained := results.models_with("shap"):
        values = sources.cite(Message("methods.shap"), SOURCES["shap"])
        yield Message("methods.explained", models=_model_labels(results, explained), values=values)
    if results.models_with("learning_curve"):
        yield Message("methods.learning_curve")
    yield Message("methods.seed", seed=results.config.seed)
    if results.config.split_seed != results.config.seed:
        yield Message("methods.split_seed", seed=results.config.split_seed)


def _software(results: RunResults, sources: References) -> str:
    """Name the versions that made the run, which need not be those that build its report."""
    with results.run.reading("provenance.json"):
        versions = dict(results.run.provenance["versions"])
        geoml, python = versions.pop("geoml"), versions.pop("python")
    libraries = [sources.cite(f"{name} {v}", SOURCES.get(name, "")) for name, v in versions.items()]
    return Message("methods.software", geoml=geoml, python=python, libraries=libraries)
