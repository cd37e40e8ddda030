"""Fixed rules, which learn nothing from the rows: an empirical criterion, and a formula."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from geoml_cli import formula
from geoml_cli.errors import InputError
from geoml_cli.models.estimators.base import MarginClassifier, Regressor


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


class Formula(Regressor):
    """The value of `expression`, in which `names` stand for the first columns of X."""

    def __init__(self, expression: str, names: Sequence[str]) -> None:
        self.expression, self.names = expression, names

    def fit(self, X: Any, y: Any) -> Self:
        self._check_training(X, y)
        return self

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        columns = dict(zip(self.names, X.T, strict=False))
        values = np.broadcast_to(formula.evaluate(self.expression, columns), len(X)).astype(float)
        if len(undefined := np.flatnonzero(~np.isfinite(values))):
            used = formula.names_in(self.expression)
            where = [f"{name} = {columns[name][undefined[0]]:g}" for name in used]
            raise InputError("models.formula_undefined", expression=self.expression, where=where)
        return values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags
