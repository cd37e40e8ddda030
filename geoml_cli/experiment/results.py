"""A run's predictions, gathered across its splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geoml_cli.evaluation.outcomes import Outcomes
from geoml_cli.experiment.plan import Plan
from geoml_cli.experiment.recipe import Prediction
from geoml_cli.experiment.split_run import ModelResult
from geoml_cli.preprocess.splits import Split


def pooled(parts: Sequence[tuple[np.ndarray, Prediction]]) -> tuple[np.ndarray, Prediction]:
    """Predictions for disjoint positions, joined in table order."""
    positions = np.concatenate([positions for positions, _ in parts])
    order = np.argsort(positions)
    predicted = np.concatenate([part.predicted for _, part in parts])[order]
    scores = [part.scores for _, part in parts if part.scores is not None]
    return positions[order], Prediction(
        predicted, np.concatenate(scores)[order] if scores else None
    )


@dataclass(frozen=True)
class ModelRun:
    """One model's results, in the order of the plan's tasks."""

    plan: Plan
    results: list[ModelResult]

    @property
    def final(self) -> ModelResult:
        return self.results[0]

    @property
    def by_task(self) -> list[tuple[Split, ModelResult]]:
        return list(zip(self.plan.tasks, self.results, strict=True))

    @property
    def tested(self) -> list[tuple[Split, ModelResult]]:
        return [(split, result) for split, result in self.by_task if split.repeat]

    def repeat(self, number: int) -> tuple[np.ndarray, Prediction]:
        return pooled([(s.test, result.test) for s, result in self.tested if s.repeat == number])

    @property
    def out_of_fold(self) -> tuple[np.ndarray, Prediction] | None:
        """Predictions for the final model's training rows by models that never saw them."""
        return self.final.out_of_fold if self.plan.final.repeat else self.repeat(1)

    def held_out(self) -> list[Outcomes]:
        """Every set of such predictions: after k-fold, one per repeat."""
        if not self.plan.final.repeat:
            return self.by_role["test"]
        return [self.outcomes(*self.out_of_fold)] if self.out_of_fold else []

    def outcomes(self, positions: np.ndarray, prediction: Prediction) -> Outcomes:
        return Outcomes.single(self.plan.table.y[positions], *prediction)

    @cached_property
    def by_role(self) -> dict[str, list[Outcomes]]:
        """The outcomes of each repeat. `train` is the final model on its own training rows."""
        repeats = range(1, self.plan.splits[-1].repeat + 1)
        return {
            "train": [self.outcomes(self.plan.final.train, self.final.train)],
            "test": [self.outcomes(*self.repeat(number)) for number in repeats],
        }
