"""Equations that an engineer can read: a power law for values, an ordinal index for grades."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from geoml_cli.models.estimators.base import Estimator, ProbabilityClassifier, Regressor
from geoml_cli.models.estimators.ordinal import fit_ordinal, grade_probabilities, sign_bounds
from geoml_cli.models.estimators.terms import CLEAR_GAIN, choose_terms, design
from geoml_cli.models.scaling import spread
from geoml_cli.models.scores import median_grade


class Equation(Estimator):
    """`monotone` holds 1, -1 or 0 for the first columns: the sign that each slope must have.

    `terms_` are the features or their logarithms, and `slopes_` has a row for each.
    """

    def __init__(
        self, alpha: float = 1.0, monotone: Sequence[int] = (), ordered: bool = False
    ) -> None:
        self.alpha, self.monotone, self.ordered = alpha, monotone, ordered

    def fit(self, X: Any, y: Any) -> Self:
        """X has shape (rows, features), in their own units."""
        X, y = self._check_training(X, y)
        self._choose_form(X, y)
        return self._fit_constants(X, y)

    def refitted(self, X: np.ndarray, y: np.ndarray) -> Self:
        """A copy of the same form, with its constants fitted to other rows."""
        return copy.copy(self)._fit_constants(X, y)

    def _choose_form(self, X: np.ndarray, y: np.ndarray) -> None:
        raise NotImplementedError

    def _solve(self, Z: np.ndarray, y: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, Any]:
        """The slopes and the intercept, or intercepts, for standardised terms."""
        raise NotImplementedError

    def _fit_constants(self, X: np.ndarray, y: np.ndarray) -> Self:
        columns, stated = design(self.terms_, X), dict(enumerate(self.monotone))
        centre, scale = columns.mean(axis=0), spread(columns)
        signs = np.array([stated.get(term.column, 0) for term in self.terms_])
        slopes, intercept = self._solve((columns - centre) / scale, y, signs)
        self.slopes_ = (slopes.T / scale).T
        self.intercept_ = intercept - centre @ self.slopes_
        return self


class PowerLaw(Regressor, Equation):
    """y = K · x₁^b₁ · x₂^b₂…, or a sum if y is not positive or a sum fits clearly better."""

    def _choose_form(self, X: np.ndarray, y: np.ndarray) -> None:
        self.terms_, deviance = choose_terms(X, y[:, None])
        self.is_product_ = False
        if y.min() > 0:
            terms, on_logs = choose_terms(X, np.log(y)[:, None])
            # The second term brings the likelihood of ln y back to the scale of y.
            if on_logs + 2 * np.log(y).sum() < deviance + CLEAR_GAIN:
                self.terms_, self.is_product_ = terms, True

    def _solve(self, Z: np.ndarray, y: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, Any]:
        values = np.log(y) if self.is_product_ else y
        scale, width = float(spread(values)), Z.shape[1]
        target = (values - values.mean()) / scale
        if not width:
            return np.zeros(0), values.mean()
        # The penalty follows the noise, so that an exact law is found exactly.
        errors = target - Z @ np.linalg.lstsq(Z, target)[0]
        noise = errors @ errors / (len(y) - width - 1) if len(y) > width + 1 else 1
        penalised = np.vstack([Z, np.sqrt(self.alpha * noise) * np.eye(width)])
        found = lsq_linear(penalised, np.append(target, [0] * width), sign_bounds(signs), "bvls")
        return scale * found.x.clip(*sign_bounds(signs)), values.mean()

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        values = design(self.terms_, X) @ self.slopes_ + self.intercept_
        return np.exp(np.minimum(values, 300)) if self.is_product_ else values


class GradeIndex(ProbabilityClassifier, Equation):
    """The grade is the number of `thresholds_` that the index reaches.

    Three or more classes without an order have an index each, and the highest wins.
    """

    @property
    def _has_one_index(self) -> bool:
        return self.ordered or self.n_classes_ <= 2

    @property
    def thresholds_(self) -> np.ndarray:
        return -self.intercept_

    def _choose_form(self, X: np.ndarray, y: np.ndarray) -> None:
        targets = y[:, None] if self._has_one_index else np.eye(self.n_classes_)[y]
        self.terms_, _ = choose_terms(X, targets)

    def _solve(self, Z: np.ndarray, y: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, Any]:
        if self._has_one_index:
            slopes, thresholds = fit_ordinal(Z, y, self.n_classes_, self.alpha, signs)
            return slopes, -thresholds
        # An average row of each class, of no real weight, keeps every class and column in the fit.
        classes = np.arange(self.n_classes_)
        padded = np.pad(Z, [(0, len(classes)), (0, 1)])
        weights = np.repeat([1, 1e-3], [len(y), len(classes)])
        found = LogisticRegression(C=1 / self.alpha, max_iter=1_000)
        found.fit(padded, np.append(y, classes), weights)
        return found.coef_.T[:-1], found.intercept_

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        index = design(self.terms_, X) @ self.slopes_
        if self._has_one_index:
            return grade_probabilities(index, self.thresholds_)
        return softmax(index + self.intercept_, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """A label for each row of X, which has shape (rows, features)."""
        if not self.ordered:
            return super().predict(X)
        grades = median_grade(self.predict_proba(X))
        return self.classes_[grades]
