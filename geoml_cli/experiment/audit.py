"""What a study would have reported under flawed protocols. They exist only in this file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geoml_cli.config import schema
from geoml_cli.config.resolve import declaration_of, preprocess_of
from geoml_cli.config.schema import Preprocess
from geoml_cli.config.tune_schema import Search
from geoml_cli.errors import InputError
from geoml_cli.evaluation.metrics import HEADLINE, METRICS
from geoml_cli.evaluation.outcomes import Outcomes
from geoml_cli.experiment.results import pooled
from geoml_cli.experiment.split_run import Study, run_split
from geoml_cli.fitting.blocks import find_blocks
from geoml_cli.fitting.prepare import prepare, take
from geoml_cli.fitting.splits import Split, make_splits
from geoml_cli.fitting.training import Folds, Training, inner_fold
from geoml_cli.parallel.workers import Workers
from geoml_cli.progress import SILENT, Progress
from geoml_cli.tables.table import Table, as_column, make_table
from geoml_cli.tuning.scorer import InnerFold


class _PeekingTraining(Training):
    """Its only inner fold is the test set."""

    test: Table

    def inner_folds(self, steps: Preprocess, folds: Folds, reference: bool) -> list[InnerFold]:
        return [inner_fold(self.table, self.test, steps, self.seed(), reference)]


class _PeekingStudy(Study):
    def training(self, split: Split, jobs: int = 1) -> Training:
        honest = super().training(split, jobs)
        peeking = _PeekingTraining(self.table, self.blocks, split.train, honest.seeds, jobs)
        peeking.test = take(self.table, split.test)
        return peeking


def _with_steps(study: Study, steps: Preprocess, table: Table, blocks: np.ndarray) -> Study:
    models = {
        n: m.model_copy(update={"preprocess": Preprocess()}) for n, m in study.config.models.items()
    }
    return Study(
        study.config.model_copy(update={"preprocess": steps, "models": models}), table, blocks
    )


def _prepared_table(study: Study, steps: Preprocess) -> Table:
    """The whole table, test rows and all, put through preprocessing."""
    everything = study.training(Split.of_all(study.table))
    steps = everything.with_feature_count(steps)[0].model_copy(update={"target": "none"})
    prepared = prepare(study.table, steps, everything.seed())
    X, y = prepared.rows.with_copies()
    table = study.table
    columns = {str(at): column for at, column in enumerate(X.T)}
    columns["target"] = as_column(
        prepared.present[y] if table.classes else y, table.classes, table.ordered
    )
    return make_table(np.arange(len(y)) + 1, columns, {}, {})


def _ignoring_groups(study: Study, name: str) -> Study:
    table = replace(study.table, origins=study.table.origins.drop(columns="group", errors="ignore"))
    split = study.config.split.model_copy(update={"feature_sets": []})
    config = study.config.model_copy(update={"split": split})
    return Study(study.config, table, find_blocks(table, config))


def _splitting_copies(study: Study, name: str) -> Study:
    return replace(study, blocks=np.arange(len(study.table)))


def _keeps_copies_together(study: Study) -> bool:
    blocks = _ignoring_groups(study, "").blocks
    return _is_random(study) and bool(blocks.max() + 1 < len(blocks))


def _oversampling_first(study: Study, name: str) -> Study:
    steps = preprocess_of(study.config, name)
    method = "random" if steps.oversample == "none" else steps.oversample
    table = _prepared_table(study, steps.model_copy(update={"oversample": method, "select": None}))
    select = None if study.table.categories else steps.select
    return _with_steps(study, Preprocess(scale="none", select=select), table, np.arange(len(table)))


def _preprocessing_first(study: Study, name: str) -> Study:
    steps = preprocess_of(study.config, name)
    table = _prepared_table(study, steps.model_copy(update={"oversample": "none"}))
    rest = steps.model_copy(update={"scale": "none", "select": None})
    return _with_steps(study, rest, table, study.blocks)


def _one_split(study: Study, name: str) -> Study:
    split = study.config.split
    single = split if isinstance(split, schema.Shuffle) else schema.Shuffle(method="shuffle")
    return replace(study, config=study.config.model_copy(update={"split": single}))


def _is_random(study: Study) -> bool:
    return study.config.split.is_random


@dataclass(frozen=True)
class Protocol:
    title: str
    alter: Callable[[Study, str], Study]
    applies: Callable[[Study], bool]
    otherwise: str = ""
    # The flaws that come with this one. Its own effect is measured from the first that applies.
    includes: tuple[str, ...] = ("ignoring_groups",)


PROTOCOLS = {
    "sound": Protocol("sound", lambda study, name: study, lambda study: True, includes=()),
    "ignoring_groups": Protocol(
        "ignoring groups",
        _ignoring_groups,
        lambda study: study.table.groups is not None and _is_random(study),
        "needs data.group and a random split",
        includes=(),
    ),
    "splitting_copies": Protocol(
        "copies on both sides",
        _splitting_copies,
        _keeps_copies_together,
        "needs identical rows or near-copies that a random split keeps together",
    ),
    "oversampling_first": Protocol(
        "oversampling before the split",
        _oversampling_first,
        lambda study: bool(study.table.classes) and _is_random(study),
        "needs classes and a random split",
        includes=("splitting_copies", "ignoring_groups"),
    ),
    "preprocessing_first": Protocol(
        "scaling and selecting on all rows", _preprocessing_first, lambda study: True
    ),
    "tuning_on_test": Protocol(
        "tuning on test rows",
        lambda study, name: _PeekingStudy(study.config, study.table, study.blocks),
        lambda study: any(isinstance(m.tune, Search) for m in study.config.models.values()),
        "needs a grid, random or bas tuner",
    ),
    "best_split": Protocol(
        "keeping the best split", _one_split, _is_random, "needs a random split"
    ),
}


def _score(study: Study, name: str, protocol: str, seed: int) -> float:
    split = study.config.split
    once = split.model_copy(update={"repeats": 1}) if isinstance(split, schema.KFold) else split
    study = replace(study, config=study.config.model_copy(update={"seed": seed, "split": once}))
    # Studies that make these mistakes do not hold out groups either.
    if protocol != "sound" and PROTOCOLS["ignoring_groups"].applies(study):
        study = _ignoring_groups(study, name)
    study = PROTOCOLS[protocol].alter(study, name)
    splits = make_splits(study.table, study.blocks, study.config.split, seed)
    positions, prediction = pooled(
        [(s.test, run_split(study, s, final=False)[name].test) for s in splits]
    )
    outcomes = Outcomes.single(study.table.y[positions], *prediction)
    return float(METRICS[HEADLINE[study.table.task]].compute(outcomes)[0])


def _alone(study: Study, name: str) -> Study:
    """The study cut down to one model and its base."""
    models = study.config.models
    kept = {n: models[n] for n in (models[name].base, name) if n}
    return replace(
        study, config=study.config.model_copy(update={"models": kept, "permutation_importance": 0})
    )


def _reason_to_skip(study: Study, name: str, protocol: str) -> str | None:
    if not PROTOCOLS[protocol].applies(study):
        return PROTOCOLS[protocol].otherwise
    is_reference = declaration_of(study.config, name).reference
    return "not audited for a reference model" if is_reference and protocol != "sound" else None


def audit(
    study: Study, names: list[str], seeds: int, workers: Workers, progress: Progress = SILENT
) -> dict[str, Any]:
    if unknown := [name for name in names if name not in study.config.models]:
        raise InputError(f"--model {unknown[0]}: the config has {', '.join(study.config.models)}.")
    studies = {name: _alone(study, name) for name in names or study.config.models}
    skipped = {(n, p): _reason_to_skip(studies[n], n, p) for n in studies for p in PROTOCOLS}
    audited = [pair for pair, reason in skipped.items() if reason is None]
    tasks = [(studies[n], n, p, study.config.seed + i) for n, p in audited for i in range(seeds)]
    study.preload()
    progress.start("audit", len(tasks))
    scores = []
    for score in workers.in_order(_score, tasks):
        scores.append(score)
        progress.advance()
    by_pair = dict(zip(audited, np.reshape(scores, (-1, seeds)), strict=True))
    metric = METRICS[HEADLINE[study.table.task]]
    return {
        "metric": metric.name,
        "seeds": seeds,
        "synthetic": study.config.data.synthetic,
        "models": {name: _summarise(name, by_pair, skipped, metric.sign) for name in studies},
    }


def _summarise(
    name: str, scores: dict[tuple, np.ndarray], skipped: dict, sign: int
) -> dict[str, Any]:
    rows: dict[str, Any] = {}
    for key, protocol in PROTOCOLS.items():
        if (name, key) not in scores:
            rows[key] = {"title": protocol.title, "score": None, "reason": skipped[name, key]}
            continue
        values = scores[name, key]
        score = float(sign * (sign * values).max() if key == "best_split" else values.mean())
        rows[key] = {"title": protocol.title, "score": score, "per_seed": values.tolist()}
        start = next((flaw for flaw in protocol.includes if (name, flaw) in scores), "sound")
        rows[key]["gap"] = score - rows["sound"]["score"]
        rows[key]["own_effect"] = score - rows[start]["score"]
    return rows
