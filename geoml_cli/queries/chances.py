"""The chances of a stored model's grades, which `solve`, charts, profiles and `predict` share.

They are the model's own probabilities where those hold on its held-out predictions. Where they do
not, they are corrected on those predictions, whatever the setting that distorted them.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from geoml_cli.config.per_model import steps_for
from geoml_cli.config.preprocess_schema import PreprocessConfig
from geoml_cli.evaluation.calibration import Revision, needed_revision
from geoml_cli.evaluation.conformal import HeldOut
from geoml_cli.evaluation.outcomes import pooled
from geoml_cli.fitting.fit_cache import cached_fit
from geoml_cli.fitting.recipe import Recipe, problem_of
from geoml_cli.fitting.splits import assign_folds, pairs_of, renumber
from geoml_cli.fitting.stack import FOLDS, FittedMember
from geoml_cli.models import built_in
from geoml_cli.models.scores import from_at_least
from geoml_cli.models.training_rows import TrainingRows
from geoml_cli.queries.hazard import chance_of
from geoml_cli.tables.table import Table


class Trend:
    """A plain equation, as a yardstick for the answers of a stored model.

    It is the model `equation`, on the features, directions and training rows of `recipe`.
    `blocks` has an entry for each row of the table. Nothing is fitted until it is needed.
    """

    def __init__(self, recipe: Recipe, table: Table, blocks: np.ndarray) -> None:
        equation = built_in()["equation"]
        steps = steps_for(equation, PreprocessConfig(impute="median"))
        params = equation.defaults(table.task)
        self.recipe = Recipe(
            equation, params, steps, recipe.features, recipe.seed, [], monotone=recipe.monotone
        )
        self.is_the_model = recipe.model.type == equation.type
        self.problem = problem_of(table)
        at = recipe.positions_in(table)
        self.blocks = renumber(blocks[at])
        self.rows = TrainingRows(table.X[at], table.y[at], None, self.blocks, table.sites(at))

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Return class probabilities, or values, for rows laid out as `Table.X`."""
        return self.fitted.scores(X)

    def held_out_scores(self) -> np.ndarray:
        """Return the scores of each training row, from a fit that did not see its block."""
        pairs = pairs_of(assign_folds(self.rows.y, self.blocks, FOLDS, self.recipe.seed))

        def by_fold() -> list[np.ndarray]:
            return [
                self._fit(self.rows.take(kept)).scores(self.rows.X[held_out])
                for kept, held_out in pairs
            ]

        scores = cached_fit(by_fold, self.recipe, repr(self.problem), self.rows, pairs)
        return pooled([held_out for _, held_out in pairs], scores)[1]

    @cached_property
    def fitted(self) -> FittedMember:
        return self._fit(self.rows)

    def _fit(self, rows: TrainingRows) -> FittedMember:
        return FittedMember(self.recipe, self.problem, rows, fast=True)


class Chances:
    """Turns one model's class probabilities into chances.

    `known` are its held-out predictions, for the training rows at the indices `rows`.
    """

    def __init__(self, known: HeldOut, rows: np.ndarray, trend: Trend, ordered: bool) -> None:
        self.known, self.rows, self.trend = known, rows, trend
        count = known.prediction.class_scores.shape[1]
        # Each event is tested by itself: a grade or worse, or else one class against the rest.
        self.cumulative = ordered or count == 2
        self.events = [[grade] for grade in range(count)]
        if self.cumulative:
            self.events = [list(range(grade, count)) for grade in range(1, count)]

    @property
    def are_corrected(self) -> bool:
        return any(self.revisions)

    @cached_property
    def revisions(self) -> list[Revision | None]:
        """The correction of each event, or None where the model's own chance holds."""
        if not len(self.rows):
            return [None] * len(self.events)
        blocks = self.trend.blocks[self.rows]
        return [
            needed_revision(
                _by_source(event, self._held_out_sources), np.isin(self.known.actual, event), blocks
            )
            for event in self.events
        ]

    def of(self, scores: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Return the chance of each class, for rows of `Table.X` and the model's scores there."""
        if not self.are_corrected:
            return scores
        return self._corrected(
            [scores] if self.trend.is_the_model else [scores, self.trend.scores(X)]
        )

    def held_out(self) -> np.ndarray:
        """Return the chances of the held-out rows."""
        if not self.are_corrected:
            return self.known.prediction.class_scores
        return self._corrected(self._held_out_sources)

    @cached_property
    def _held_out_sources(self) -> list[np.ndarray]:
        own = self.known.prediction.class_scores
        return [own] if self.trend.is_the_model else [own, self.trend.held_out_scores()[self.rows]]

    def _corrected(self, sources: Sequence[np.ndarray]) -> np.ndarray:
        columns = []
        for event, revision in zip(self.events, self.revisions, strict=True):
            chances = _by_source(event, sources)
            columns.append(revision(chances) if revision else chances[:, 0])
        # A sum of chances can pass 1 by rounding, which would leave a negative one for the rest.
        by_event = np.column_stack(columns).clip(max=1)
        if not self.cumulative:
            return by_event / by_event.sum(axis=1, keepdims=True)
        # Where two corrections cross, the milder grade gives way, so no chance is lowered.
        return from_at_least(np.maximum.accumulate(by_event[:, ::-1], axis=1)[:, ::-1])


def _by_source(event: Sequence[int], sources: Sequence[np.ndarray]) -> np.ndarray:
    return np.column_stack([chance_of(event, scores) for scores in sources])
