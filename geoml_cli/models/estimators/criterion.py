"""An empirical criterion, which learns nothing from the rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from geoml_cli.models.estimators.base import MarginClassifier


class Criterion(MarginClassifier):
    """Grades 0, 1, 2... by `bounds` on one column. A value on a bound takes the more severe."""

    def __init__(self, bounds: Sequence[float], column: int = 0, falling: bool = False) -> None:
        self.bounds, self.column, self.falling = bounds, column, falling

    def fit(self, X: Any, y: Any) -> Self:
        self._check_training(X, y)
        self.n_classes_ = len(self.bounds) + 1
        self.classes_ = np.arange(self.n_classes_)
        return self

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        sign, bounds = -1 if self.falling else 1, np.array(self.bounds)
        # The margin keeps a derived ratio such as 0.6 / 3 on the bound that it equals.
        bounds = sign * bounds - 1e-12 * np.abs(bounds)
        return np.eye(self.n_classes_)[np.searchsorted(bounds, sign * X[:, self.column], "right")]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
