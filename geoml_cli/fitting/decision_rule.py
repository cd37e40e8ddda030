"""How a fitted model's scores become a prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoml_cli.evaluation.decision import Calibration, GradeCalibration
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.models.scores import at_least, from_at_least, labels_of, median_grade


@dataclass(frozen=True)
class DecisionRule:
    calibration: Calibration | GradeCalibration | None = None
    costs: list[list[float]] | None = None
    hazard_threshold: float | None = None
    # Without costs, it takes the median grade and not the likeliest.
    median: bool = False

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "DecisionRule":
        calibration = stored["calibration"]
        if calibration and "parts" in calibration:
            calibration = GradeCalibration([Calibration(**part) for part in calibration["parts"]])
        elif calibration:
            calibration = Calibration(**calibration)
        return cls(**stored | {"calibration": calibration})

    @property
    def guards_hazard(self) -> bool:
        return self.costs is not None or self.hazard_threshold is not None

    def calibrated(self, scores: np.ndarray) -> np.ndarray:
        if isinstance(self.calibration, GradeCalibration):
            return from_at_least(self.calibration(at_least(scores)))
        return self.calibration(scores) if self.calibration else scores

    def __call__(self, scores: np.ndarray, ordered: bool) -> Prediction:
        if scores.ndim == 1:
            return Prediction(scores, None)
        scores = self.calibrated(scores)
        if self.costs is not None:
            expected_costs = (scores[..., None] * self.costs).sum(axis=1)
            return Prediction(labels_of(-expected_costs, ordered), scores)
        hazard, by_threshold = scores.shape[1] - 1, self.hazard_threshold is not None
        worst = hazard - 1 if by_threshold else hazard
        if self.median:
            grades = np.minimum(median_grade(scores), worst)
        else:
            grades = labels_of(scores[:, : worst + 1], ordered)
        if self.hazard_threshold is not None:
            # The hazard's own score alone decides, so a likelier hazard is never passed over.
            grades = np.where(scores[:, -1] >= self.hazard_threshold, hazard, grades)
        return Prediction(grades, scores)
