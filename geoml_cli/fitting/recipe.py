"""A model as it is stored: everything needed to fit it again, in plain values."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from geoml_cli.config.preprocess_schema import Preprocess
from geoml_cli.evaluation.decision import Calibration
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.models.declaration import Model, Params
from geoml_cli.models.scores import labels_of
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
    model: Model
    params: Params
    preprocess: Preprocess
    # Those that selection kept, or else all.
    features: list[str]
    # Of oversampling and feature selection.
    seed: int
    # The numbers of the rows to fit on.
    rows: list[int]
    # The model that is boosted, and its parameters.
    base: tuple[Model, Params] | None = None
    decision: DecisionRule = DecisionRule()

    @property
    def fit_params(self) -> Params:
        return self.params | ({"base": self.base} if self.base else {})

    @property
    def gives_probabilities(self) -> bool:
        return self.model.probabilities or self.decision.calibration is not None

    def positions_in(self, table: Table) -> np.ndarray:
        return np.flatnonzero(np.isin(table.rows, self.rows))

    def to_json(self) -> dict[str, Any]:
        return {
            "type": self.model.type,
            "params": self.params,
            "base": self.base and {"type": self.base[0].type, "params": self.base[1]},
            "preprocess": self.preprocess.model_dump(),
            "features": self.features,
            "decision": asdict(self.decision),
            "seed": self.seed,
            "rows": self.rows,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], model: Model, base: Model | None) -> "Recipe":
        decision = dict(stored["decision"])
        decision["calibration"] = decision["calibration"] and Calibration(**decision["calibration"])
        return cls(
            model,
            _accepted(model, stored["params"]),
            Preprocess(**stored["preprocess"]),
            stored["features"],
            stored["seed"],
            stored["rows"],
            (base, _accepted(base, stored["base"]["params"])) if base else None,
            DecisionRule(**decision),
        )


def _accepted(model: Model, stored: Params) -> Params:
    """Stored parameters pass the same checks as typed ones, as a run may come from anyone."""
    return {name: model.params[name].accept(value) for name, value in stored.items()}
