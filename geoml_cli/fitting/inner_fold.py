"""One inner fold, prepared once for every candidate and model that is scored on it."""

from collections.abc import Sequence

import numpy as np

from geoml_cli.config.preprocess_schema import Preprocess
from geoml_cli.fitting.columns import preprocessor_for, problem_after, problem_of, target_steps
from geoml_cli.fitting.folds import Pair
from geoml_cli.fitting.prepared import Prepared
from geoml_cli.models.declaration import Cache, Model, Params
from geoml_cli.models.scores import scores_of, staged_scores_of
from geoml_cli.models.training_rows import TrainingRows
from geoml_cli.tables.table import Table


class InnerFold:
    """`pair` holds the positions of its training rows and of its held-out rows."""

    def __init__(
        self,
        table: Table,
        blocks: np.ndarray,
        pair: Pair,
        model: Model,
        steps: Preprocess,
        features: Sequence[str],
        seed: int,
    ) -> None:
        kept, held_out = pair
        # Whether the model may have gaps was settled when the table was read.
        problem = problem_of(table)
        preprocess = preprocessor_for(problem, model, steps, features).fit(table.X[kept])
        X, self.held_out = (preprocess.transform(table.X[side]) for side in pair)
        rows = TrainingRows(X, table.y[kept], None, blocks[kept], table.sites(kept))
        steps = target_steps(model, steps)
        self.prepared = Prepared(rows, len(table.classes), steps, seed, model.all_classes)
        self.actual, self.size = table.y[held_out], len(X)
        self.problem = problem_after(preprocess, problem)
        self.cache: Cache = {}

    def scores(
        self, model: Model, params: Params, sizes: Sequence[int] = ()
    ) -> tuple[str, np.ndarray]:
        """The status of one fit, and its scores for the held-out rows at each prefix size."""
        estimator = model.build(params, self.problem, self.cache)
        fitted, status = self.prepared.fit(estimator)
        if sizes and fitted is estimator:
            scores = staged_scores_of(fitted, self.held_out, sizes)
        else:
            scores = scores_of(fitted, self.held_out)[None].repeat(len(sizes) or 1, axis=0)
        return status, self.prepared.restore(scores)
