"""One task of a run: learn every model on a split's training rows, then predict its test rows."""

from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module

import numpy as np
from threadpoolctl import ThreadpoolController

from geoml_cli.config.resolve import declaration_of, preprocess_of
from geoml_cli.config.schema import Config
from geoml_cli.errors import GeomlError
from geoml_cli.fitting.importance import shuffled_losses
from geoml_cli.fitting.learn import Learned, OutOfFold, fit, learn
from geoml_cli.fitting.prepare import Prepared
from geoml_cli.fitting.recipe import Prediction, Recipe
from geoml_cli.fitting.splits import Split
from geoml_cli.fitting.training import Training
from geoml_cli.fitting.tune import Tuning, error_curves
from geoml_cli.models.fitted import Sheet
from geoml_cli.models.types.forest import RANDOM_FOREST
from geoml_cli.parallel.crew import each_part
from geoml_cli.progress import SILENT, Progress
from geoml_cli.seeds import Seeds
from geoml_cli.tables.table import Table


@dataclass(frozen=True)
class Study:
    """All that a worker needs."""

    config: Config
    table: Table
    blocks: np.ndarray

    def training(self, split: Split, jobs: int = 1) -> Training:
        seeds = Seeds(self.config.seed, split.repeat, split.fold)
        return Training(self.table, self.blocks, split.train, seeds, jobs)

    def preload(self) -> ThreadpoolController:
        """Imports what the fits need, and finds the thread pools of those libraries."""
        modules: list[str] = []
        for name, given in self.config.models.items():
            steps = preprocess_of(self.config, name)
            modules += [] if given.base else declaration_of(self.config, name).imports
            modules += RANDOM_FOREST.imports if steps.select else []
            modules += ["imblearn.over_sampling"] if steps.oversample == "smote" else []
            modules += ["sklearn.preprocessing"] if steps.scale == "quantile" else []
        return _load(tuple(modules))


@cache
def _load(modules: tuple[str, ...]) -> ThreadpoolController:
    for module in modules:
        import_module(module)
    return ThreadpoolController()


@dataclass(frozen=True)
class ModelResult:
    recipe: Recipe
    status: str
    features: tuple[str, ...]
    class_counts: tuple[list[int], list[int]] | None
    test: Prediction
    shuffled_losses: np.ndarray | None
    tuning: Tuning | None
    # The rest is filled in for the final model only.
    train: Prediction
    sheets: dict[str, Sheet] = field(default_factory=dict)
    # Positions in the table, and their predictions.
    out_of_fold: tuple[np.ndarray, Prediction] | None = None


def run_split(
    study: Study, split: Split, final: bool, jobs: int = 1, progress: Progress = SILENT
) -> dict[str, ModelResult]:
    # One thread each: the processes already fill the cores, and sums keep one order.
    with study.preload().limit(limits=1):
        training = study.training(split, jobs)
        return {
            name: _assess(study, split, training, name, learned, final, progress)
            for name, learned in learn(training, study.config, progress)
        }


def _assess(
    study: Study,
    split: Split,
    training: Training,
    name: str,
    learned: Learned,
    final: bool,
    progress: Progress,
) -> ModelResult:
    progress.start(f"{name}: fit", 1)
    given, recipe = study.config.models[name], learned.recipe
    # After k-fold the outer folds give out-of-fold predictions; a single split must make its own.
    out_of_fold = OutOfFold(training, recipe) if final and len(split.test) else None
    extra = len(out_of_fold.pairs) if out_of_fold else 0

    def work(part: int) -> ModelResult | np.ndarray:
        if out_of_fold and part:
            return out_of_fold.one(part - 1)
        return _fit_and_predict(study, split, training, name, learned, final)

    result, *parts = each_part(work, 1 + extra, training.jobs)
    assert isinstance(result, ModelResult)
    if out_of_fold and parts:
        positions, scores = out_of_fold.joined(parts)  # type: ignore[arg-type]
        prediction = recipe.decision(scores, study.table.ordered)
        result = replace(result, out_of_fold=(split.train[positions], prediction))
    if final and given.curves:
        curves = error_curves(training, name, recipe, given.curves, given.tune, progress)
        result.sheets["curves"] = curves
    return result


def _fit_and_predict(
    study: Study, split: Split, training: Training, name: str, learned: Learned, final: bool
) -> ModelResult:
    trained, table, tested = fit(training, learned.recipe), study.table, len(split.test)
    asked = np.concatenate([split.test, split.train]) if final else split.test
    predicted, scores = trained.predict(table.X[asked])
    if not np.isfinite(predicted if scores is None else scores).all():
        raise GeomlError(f"Model {name}: its predictions overflowed. Scale the features.")
    test, train = (
        Prediction(predicted[part], None if scores is None else scores[part])
        for part in (slice(tested), slice(tested, None))
    )
    repeats = study.config.permutation_importance if tested else 0
    seed = training.seeds.of("permutation")
    return ModelResult(
        learned.recipe,
        trained.fitted.status,
        trained.prepared.transform.features,
        trained.prepared.class_counts() if table.classes else None,
        test,
        shuffled_losses(trained, table, split, repeats, seed) if repeats else None,
        learned.tuning,
        train,
        trained.fitted.details() | learned.sheets | _elimination(trained.prepared) if final else {},
    )


def _elimination(prepared: Prepared) -> dict[str, Sheet]:
    """Each feature's importance at each step; a step is named by how many features it had."""
    steps = [(len(ranking), *item) for ranking in prepared.rankings for item in ranking.items()]
    if not steps:
        return {}
    columns = zip(*steps, strict=True)
    return {"selection": dict(zip(("features", "feature", "importance"), columns, strict=True))}
