"""One split's training rows, their inner folds, and the preparation that models share."""

from dataclasses import replace

import numpy as np

from geoml_cli.config.schema import Preprocess
from geoml_cli.fitting.blocks import renumber
from geoml_cli.fitting.dealing import Pair, deal_folds, pairs_of
from geoml_cli.fitting.prepare import Prepared, prepare, take
from geoml_cli.fitting.selection import errors_by_count
from geoml_cli.fitting.splits import strata_of
from geoml_cli.parallel.crew import each_part
from geoml_cli.seeds import Seeds
from geoml_cli.tables.table import Table
from geoml_cli.tuning.scorer import InnerFold

# What a set of inner folds is for, and how many it has: ("tune", 10), or ("kcv", attempt, 10).
Folds = tuple[str | int, ...]
OUT_OF_FOLD: Folds = ("out of fold", 5)


class Training:
    """It holds no test rows, so nothing that is learned from it can have seen one."""

    def __init__(
        self, table: Table, blocks: np.ndarray, rows: np.ndarray, seeds: Seeds, jobs: int = 1
    ) -> None:
        self.table = take(table, rows)
        self.blocks = renumber(blocks[rows])
        self.seeds = seeds
        self.jobs = jobs
        self._dealt: dict[Folds, np.ndarray] = {}
        self._inner: dict[tuple, list[InnerFold]] = {}
        self._whole: dict[tuple, Prepared] = {}
        self._count_errors: dict[Preprocess, np.ndarray] = {}

    @property
    def can_be_folded(self) -> bool:
        return bool(self.blocks.max() > 0)

    def fold_of(self, folds: Folds) -> np.ndarray:
        if folds not in self._dealt:
            count, seed = int(folds[-1]), self.seeds.of(*folds)
            self._dealt[folds] = deal_folds(strata_of(self.table), self.blocks, count, seed)
        return self._dealt[folds]

    def pairs(self, folds: Folds) -> list[Pair]:
        return pairs_of(self.fold_of(folds))

    def seed(self, folds: Folds = (), part: int = 0) -> int:
        """The seed that prepares all the rows, or the training side of one inner fold."""
        return self.seeds.of("prepare", *folds, part)

    def prepared(self, steps: Preprocess, reference: bool) -> Prepared:
        if (steps, reference) not in self._whole:
            self._whole[steps, reference] = prepare(self.table, steps, self.seed(), reference)
        return self._whole[steps, reference]

    def inner_folds(self, steps: Preprocess, folds: Folds, reference: bool) -> list[InnerFold]:
        key, pairs = (steps, folds, reference), self.pairs(folds)

        def one(part: int) -> InnerFold:
            training, held_out = (take(self.table, side) for side in pairs[part])
            return inner_fold(training, held_out, steps, self.seed(folds, part), reference)

        if key not in self._inner:
            # Earlier attempts of kcv are not needed again, and would pile up.
            self._inner = {other: kept for other, kept in self._inner.items() if other[1] == folds}
            self._inner[key] = each_part(one, len(pairs), self.jobs if steps.select else 1)
        return self._inner[key]

    def with_feature_count(self, steps: Preprocess) -> tuple[Preprocess, np.ndarray | None]:
        """The steps with `keep: cv` settled, and the inner error at 1, 2, ... features."""
        if not steps.select or steps.select.keep != "cv":
            return steps, None
        folds = ("select", steps.select.folds)
        pairs = self.pairs(folds)

        def one(part: int) -> list[float]:
            training, held_out = (take(self.table, side) for side in pairs[part])
            return errors_by_count(training, held_out, steps, self.seed(folds, part))

        if steps not in self._count_errors:
            self._count_errors[steps] = np.mean(each_part(one, len(pairs), self.jobs), axis=0)
        errors = self._count_errors[steps]
        select = steps.select.model_copy(update={"keep": int(errors.argmin()) + 1})
        return steps.model_copy(update={"select": select}), errors


def inner_fold(
    training: Table, held_out: Table, steps: Preprocess, seed: int, reference: bool
) -> InnerFold:
    prepared = prepare(training, steps, seed, reference)
    rows = replace(prepared.rows, held_out=prepared.transform(held_out.X))
    return InnerFold(replace(prepared, rows=rows), held_out.y)
