"""A model as it is stored: everything needed to fit it again, in plain values."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from geoml_cli.config.schema import Preprocess
from geoml_cli.evaluation.decision import Calibration
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.fitting.prepare import Prepared, prepare
from geoml_cli.models import declared
from geoml_cli.models.declaration import Model, Params
from geoml_cli.models.fitted import Fitted, labels_of
from geoml_cli.tables.table import Table


@dataclass(frozen=True)
class DecisionRule:
    calibration: Calibration | None = None
    costs: list[list[float]] | None = None
    hazard_threshold: float | None = None

    @property
    def guards_hazard(self) -> bool:
        return self.costs is not None or self.hazard_threshold is not None

    def __call__(self, scores: np.ndarray, ordered: bool) -> Prediction:
        if scores.ndim == 1:
            return Prediction(scores, None)
        if self.calibration:
            scores = self.calibration(scores)
        merit = scores if self.costs is None else -(scores[..., None] * self.costs).sum(axis=1)
        if self.hazard_threshold is None:
            return Prediction(labels_of(merit, ordered), scores)
        # The hazard's own score alone decides, so a likelier hazard is never passed over.
        alarm, hazard = scores[:, -1] >= self.hazard_threshold, scores.shape[1] - 1
        return Prediction(np.where(alarm, hazard, labels_of(merit[:, :-1], ordered)), scores)


@dataclass(frozen=True)
class Recipe:
    type: str
    params: Params
    preprocess: Preprocess
    # Of oversampling and feature selection.
    seed: int
    # The numbers of the rows to fit on.
    rows: list[int]
    # The type and parameters of the model that is boosted.
    base: dict[str, Any] | None = None
    decision: DecisionRule = DecisionRule()

    @property
    def model(self) -> Model:
        return declared()[self.type]

    @property
    def fit_params(self) -> Params:
        base = self.base and {"base": (declared()[self.base["type"]], self.base["params"])}
        return self.params | (base or {})

    def to_json(self) -> dict[str, Any]:
        return {
            "type": self.type,
            "params": self.params,
            "base": self.base,
            "preprocess": self.preprocess.model_dump(),
            "decision": asdict(self.decision),
            "seed": self.seed,
            "rows": self.rows,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Recipe":
        decision = dict(stored["decision"])
        decision["calibration"] = decision["calibration"] and Calibration(**decision["calibration"])
        return cls(
            stored["type"],
            _accepted(stored),
            Preprocess(**stored["preprocess"]),
            stored["seed"],
            stored["rows"],
            stored["base"]
            and {"type": stored["base"]["type"], "params": _accepted(stored["base"])},
            DecisionRule(**decision),
        )


def _accepted(stored: dict[str, Any]) -> Params:
    """Stored parameters pass the same checks as typed ones, as a run may come from anyone."""
    params = declared()[stored["type"]].params
    return {name: params[name].accept(value) for name, value in stored["params"].items()}


@dataclass(frozen=True)
class Trained:
    recipe: Recipe
    prepared: Prepared
    fitted: Fitted

    def own_scores(self, X: np.ndarray) -> np.ndarray:
        scores = self.fitted.scores(self.prepared.transform(X))
        return self.prepared.restore(scores)

    def predict(self, X: np.ndarray) -> Prediction:
        return self.recipe.decision(self.own_scores(X), self.prepared.rows.ordered)


def train(recipe: Recipe, training: Table, prepared: Prepared | None = None) -> Trained:
    """The one way a model is fitted: for hold-out, k-fold, audit and predict alike."""
    prepared = prepared or prepare(training, recipe.preprocess, recipe.seed, recipe.model.reference)
    return Trained(recipe, prepared, prepared.fit(recipe.model, recipe.fit_params))
