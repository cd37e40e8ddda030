"""Scores a study under common flawed protocols, which exist only in this file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geoml_cli.config import schema
from geoml_cli.config.per_model import declaration_of, features_of, preprocess_of
from geoml_cli.config.preprocess_schema import PreprocessConfig
from geoml_cli.errors import InputError
from geoml_cli.evaluation.metrics import Metric
from geoml_cli.evaluation.outcomes import Outcomes, pooled, pooled_predictions
from geoml_cli.experiment.gates import comparison_metric
from geoml_cli.experiment.split_run import preload, run_split
from geoml_cli.experiment.study import Study
from geoml_cli.fitting.preparation import InnerFold
from geoml_cli.fitting.recipe import Recipe
from geoml_cli.fitting.splits import Split, find_blocks, make_splits, with_local_cases
from geoml_cli.fitting.training import OUT_OF_FOLD, Training
from geoml_cli.messages import Message
from geoml_cli.models import built_in
from geoml_cli.parallel.workers import Workers
from geoml_cli.progress import SILENT, Progress
from geoml_cli.tables.table import Table, as_column, make_table
from geoml_cli.tuning.tuner import Folds, Search


class _PeekingTraining(Training):
    """Training that tunes on the test rows: they are its only inner fold."""

    study: Study
    split: Split

    def inner_folds(
        self, recipe: Recipe, folds: Folds, first: int | None = None
    ) -> list[InnerFold]:
        if folds == OUT_OF_FOLD:
            return super().inner_folds(recipe, folds, first)
        table, pair = self.study.table, (self.split.train, self.split.test)
        steps, features, seed = recipe.preprocess, recipe.features, self.seed()
        if steps.select:
            features = self.selected(steps, np.arange(len(self.table)), seed)
        return [InnerFold(table, self.study.blocks, pair, recipe.model, steps, features, seed)]


class _PeekingStudy(Study):
    def training(self, split: Split, jobs: int = 1) -> Training:
        seeds = super().training(split, jobs).seeds
        peeking = _PeekingTraining(self.table, self.blocks, split.train, seeds, jobs)
        peeking.study, peeking.split = self, split
        return peeking


def _with_steps(study: Study, steps: PreprocessConfig, table: Table, blocks: np.ndarray) -> Study:
    """Return the study on a preprocessed `table`, with only `steps` left to do."""
    plain = {"preprocess": PreprocessConfig(), "features": None}
    models = {name: model.model_copy(update=plain) for name, model in study.config.models.items()}
    monotone = {name: way for name, way in study.data.monotone.items() if name in table.features}
    keys = {"derive": {}, "features": list(table.features), "monotone": monotone}
    data = study.config.data.model_copy(update=keys)
    config = study.config.model_copy(update={"data": data, "preprocess": steps, "models": models})
    return Study(config, table, blocks, data)


def _prepared_table(study: Study, name: str, steps: PreprocessConfig) -> Table:
    """Return the whole table, test rows and all, put through preprocessing."""
    everything = study.training(Split.of_all(study.table))
    steps = everything.with_feature_count(steps)[0].model_copy(update={"target": "none"})
    table, positions, seed = study.table, np.arange(len(study.table)), everything.seed()
    used = features_of(study.config, name)
    features = [each for each in everything.selected(steps, positions, seed) if each in used]
    model = built_in()["linear"]
    fold = InnerFold(table, study.blocks, (positions, positions), model, steps, features, seed)
    prepared = fold.targets
    sample = slice(None) if prepared.rows.sample_indices is None else prepared.rows.sample_indices
    X, y = prepared.rows.X[sample], prepared.rows.y[sample]
    indicators = [f"{feature}={code}" for feature, code, _ in fold.problem.indicators]
    columns = dict(zip([*fold.problem.numeric, *indicators], X.T, strict=True))
    targets = prepared.present[y] if table.classes else y
    columns[table.target] = as_column(targets, table.classes, table.ordered)
    return make_table(np.arange(len(y)) + 1, columns, {}, {})


def _ignoring_groups(study: Study, name: str) -> Study:
    table = replace(study.table, origins=study.table.origins.drop(columns="group", errors="ignore"))
    split = study.config.split.model_copy(update={"feature_sets": []})
    config = study.config.model_copy(update={"split": split})
    return replace(study, table=table, blocks=find_blocks(table, config))


def _splitting_copies(study: Study, name: str) -> Study:
    return replace(study, blocks=np.arange(len(study.table)))


def _keeps_copies_together(study: Study) -> bool:
    blocks = _ignoring_groups(study, "").blocks
    return _is_random(study) and bool(blocks.max() + 1 < len(blocks))


def _oversampling_first(study: Study, name: str) -> Study:
    steps = preprocess_of(study.config, name)
    method = "random" if steps.oversample == "none" else steps.oversample
    first = steps.model_copy(update={"oversample": method, "select": None})
    table = _prepared_table(study, name, first)
    select = None if study.table.categories or steps.pca else steps.select
    rest = PreprocessConfig(scale="none", select=select)
    return _with_steps(study, rest, table, np.arange(len(table)))


def _preprocessing_first(study: Study, name: str) -> Study:
    steps = preprocess_of(study.config, name)
    table = _prepared_table(study, name, steps.model_copy(update={"oversample": "none"}))
    # The rows are the same, so they keep their sites and their place in a test file.
    table = replace(table, origins=study.table.origins.set_axis(table.rows))
    rest = steps.model_copy(update={"scale": "none", "select": None, "clip": None, "pca": None})
    return _with_steps(study, rest, table, study.blocks)


def _one_split(study: Study, name: str) -> Study:
    split = study.config.split
    if not isinstance(split, schema.Shuffle):
        split = schema.Shuffle(method="shuffle", stratify=getattr(split, "stratify", None))
    return replace(study, config=study.config.model_copy(update={"split": split}))


def _is_random(study: Study) -> bool:
    return study.config.split.is_random


@dataclass(frozen=True)
class ScoringProtocol:
    """A way to score a study. `audit.title_<key>` and `audit.needs_<key>` describe it."""

    alter: Callable[[Study, str], Study]
    applies: Callable[[Study], bool] = lambda study: True
    # The flaws that come with this one. Its own effect is measured from the first that applies.
    includes: tuple[str, ...] = ("ignoring_groups",)
    # Whether it moves the model's preprocessing before the split.
    preprocesses: bool = False


PROTOCOLS = {
    "sound": ScoringProtocol(lambda study, name: study, includes=()),
    "ignoring_groups": ScoringProtocol(
        _ignoring_groups, lambda study: study.table.groups is not None and _is_random(study), ()
    ),
    "splitting_copies": ScoringProtocol(_splitting_copies, _keeps_copies_together),
    "oversampling_first": ScoringProtocol(
        _oversampling_first,
        lambda study: bool(study.table.classes) and _is_random(study),
        includes=("splitting_copies", "ignoring_groups"),
        preprocesses=True,
    ),
    "preprocessing_first": ScoringProtocol(_preprocessing_first, preprocesses=True),
    "tuning_on_test": ScoringProtocol(
        lambda study, name: _PeekingStudy(study.config, study.table, study.blocks, study.data),
        lambda study: any(isinstance(m.tune, Search) for m in study.config.models.values()),
    ),
    "best_split": ScoringProtocol(_one_split, _is_random),
}


def _metric(study: Study) -> Metric:
    return comparison_metric(study.config, study.table, study.table.y)


def _one_repeat(config: schema.Config, step: int) -> schema.Config:
    """Return the config with one repeat, and with each of its seeds raised by `step`."""

    def moved(section: Any) -> Any:
        seed = getattr(section, "seed", None)
        return section if seed is None else section.model_copy(update={"seed": seed + step})

    split = moved(config.split)
    if isinstance(split, schema.KFold | schema.Shuffle):
        split = split.model_copy(update={"repeats": 1})
    models = {
        name: model.model_copy(update={"tune": moved(model.tune)})
        for name, model in config.models.items()
    }
    return moved(config).model_copy(update={"split": split, "models": models})


def _score(study: Study, name: str, protocol: str, step: int) -> float:
    """Return one repeat's test score, by the metric of the study before it is altered."""
    metric = _metric(study)
    study = replace(study, config=_one_repeat(study.config, step))
    seed = study.config.split_seed
    # Studies that make these mistakes do not hold out groups either.
    if protocol != "sound" and PROTOCOLS["ignoring_groups"].applies(study):
        study = _ignoring_groups(study, name)
    study = PROTOCOLS[protocol].alter(study, name)
    splits = make_splits(study.table, study.blocks, study.config.split, seed)
    if study.table.groups is not None:
        splits, _ = with_local_cases(splits, study.table, study.config)
    tested = [(s.test, run_split(study, s, final=False)[name].test) for s in splits]
    positions, prediction = pooled_predictions(tested)
    outcomes = Outcomes.single(study.table.y[positions], *prediction)
    folds = pooled([s.test for s in splits], [np.full(len(s.test), s.fold) for s in splits])[1]
    return float(metric.compute(replace(outcomes, folds=folds))[0])


def _alone(study: Study, name: str) -> Study:
    """Return the study cut down to one model and those that it is made from."""
    study = study.with_models([name])
    return replace(study, config=study.config.model_copy(update={"permutation_importance": 0}))


def _reason_to_skip(study: Study, name: str, protocol: str) -> str | None:
    if not PROTOCOLS[protocol].applies(study):
        return Message(f"audit.needs_{protocol}")
    if study.config.models[name].members and PROTOCOLS[protocol].preprocesses:
        return Message("audit.stack")
    is_reference = declaration_of(study.config, name).reference
    return Message("audit.reference_model") if is_reference and protocol != "sound" else None


def audit(
    study: Study, names: list[str], seeds: int, workers: Workers, progress: Progress = SILENT
) -> dict[str, Any]:
    """Score the named models, or all, under each protocol that applies, once for each seed."""
    if unknown := [name for name in names if name not in study.config.models]:
        raise InputError("audit.unknown_model", name=unknown[0], models=list(study.config.models))
    studies = {name: _alone(study, name) for name in names or study.config.models}
    skipped = {(n, p): _reason_to_skip(studies[n], n, p) for n in studies for p in PROTOCOLS}
    audited = [pair for pair, reason in skipped.items() if reason is None]
    tasks = [(studies[n], n, p, i) for n, p in audited for i in range(seeds)]
    preload(study)
    progress.start(Message("audit.stage"), len(tasks))
    scores = []
    for score in workers.in_order(_score, tasks):
        scores.append(score)
        progress.advance()
    by_pair = dict(zip(audited, np.reshape(scores, (-1, seeds)), strict=True))
    metric = _metric(study)
    return {
        "metric": metric.name,
        "seeds": seeds,
        "synthetic": study.config.data.synthetic,
        "models": {name: _summarise(name, by_pair, skipped, metric.sign) for name in studies},
    }


def _summarise(
    name: str, scores: dict[tuple, np.ndarray], skipped: dict, sign: int
) -> dict[str, Any]:
    """Return a model's row for each protocol. `sign` is 1 if higher is better, or else -1."""
    rows: dict[str, Any] = {}
    for key, protocol in PROTOCOLS.items():
        title = Message(f"audit.title_{key}")
        if (name, key) not in scores:
            rows[key] = {"title": title, "score": None, "reason": skipped[name, key]}
            continue
        values = scores[name, key]
        best = values.max() if sign > 0 else values.min()
        score = float(best if key == "best_split" else values.mean())
        rows[key] = {"title": title, "score": score, "per_seed": values.tolist()}
        start = next((flaw for flaw in protocol.includes if (name, flaw) in scores), "sound")
        rows[key]["gap"] = score - rows["sound"]["score"]
        rows[key]["own_effect"] = score - rows[start]["score"]
    return rows
