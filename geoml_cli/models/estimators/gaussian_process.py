"""Gaussian processes whose kernel settings are chosen from few rows."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from geoml_cli.models.estimators.base import Estimator, ProbabilityClassifier, Regressor
from geoml_cli.models.estimators.ordinal import fit_ordinal, grade_probabilities
from geoml_cli.models.estimators.ratio_trees import strongest_first
from geoml_cli.models.scaling import LogScaler
from geoml_cli.models.scores import in_pieces, scores_of

# Settings may move a factor of e⁸ from where they start, well inside the kernel's own bounds.
REACH = 8.0
BOUNDS = (1e-30, 1e30)
MOST_FEATURES = 20
# Added to the noise, which keeps the covariance of identical rows invertible.
JITTER = 1e-10
# A kernel takes several temporary arrays. Larger ones are fetched from the system each time.
KERNEL_CELLS = 30_000


class MaternProcess(Estimator):
    """A Matérn kernel of smoothness `nu`. A setting that is None is chosen by its likelihood."""

    def __init__(
        self,
        length_scale: float | None = None,
        amplitude: float | None = None,
        alpha: float | None = None,
        nu: float = 2.5,
    ) -> None:
        self.length_scale, self.amplitude, self.alpha, self.nu = length_scale, amplitude, alpha, nu

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._check_training(X, y)
        spread = float(np.sqrt(X.var(axis=0).sum())) or 1.0
        kernel = ConstantKernel(*_setting(self.amplitude, 1.0))
        kernel *= Matern(*_setting(self.length_scale, spread), nu=self.nu)
        if self.n_classes_ and not kernel.n_dims:
            # With no setting to choose, scikit-learn fits twice, once only to record a likelihood.
            kernel.k1.constant_value_bounds = kernel.k1.constant_value * np.array([0.5, 2])
            process = GaussianProcessClassifier(kernel, optimizer=_as_given)
        elif self.n_classes_:
            process = GaussianProcessClassifier(kernel, optimizer=most_probable)
        else:
            kernel += WhiteKernel(*_setting(self.alpha, 0.2))
            process = GaussianProcessRegressor(kernel, optimizer=most_probable, normalize_y=True)
        self.process_ = process.fit(X, y)
        return self

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        return in_pieces(lambda piece: scores_of(self.process_, piece), X, width=1_000)


class MaternClassifier(ProbabilityClassifier, MaternProcess):
    """Each class against the rest, by Laplace's approximation."""


class MaternRegressor(Regressor, MaternProcess):
    """`alpha` is the variance of the noise, as a share of the target's."""


def _setting(given: float | None, start: float) -> tuple[float, Any]:
    return (start, BOUNDS) if given is None else (given, "fixed")


def _as_given(objective: Callable, start: np.ndarray, bounds: Any) -> tuple[np.ndarray, float]:
    return start, 0.0


def most_probable(
    objective: Callable,
    start: np.ndarray,
    bounds: np.ndarray | None,
    tied: slice = slice(0),
    pooling: float = 4.0,
    warn: bool = True,
) -> tuple[np.ndarray, float]:
    """Maximise marginal likelihood for scikit-learn, with a log-normal prior on each setting.

    The `tied` settings, a length scale per feature, are drawn towards one another by `pooling`.
    """
    strength, centring = np.full(len(start), 0.25), np.eye(len(start))
    strength[tied] = pooling
    centring[tied, tied] -= 0.7 / max(1, len(start[tied]))
    precision = centring.T @ (strength[:, None] * centring)

    def penalised(theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(theta)
        penalty_gradient = precision @ (theta - start)
        return value + (theta - start) @ penalty_gradient / 2, gradient + penalty_gradient

    near = np.column_stack([start - REACH, start + REACH])
    options = {"maxiter": 25, "ftol": 1e-4}
    found = minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=near, options=options)
    if warn and not found.success:
        warnings.warn(found.message, ConvergenceWarning, stacklevel=2)
    return found.x, found.fun


class SmoothTrend(Estimator):
    """A Gaussian process that also predicts left-out rows, without another fit.

    The formulas are those of Rasmussen and Williams (2006), chapter 5. scikit-learn's process is
    far slower, as it builds an array of rows by rows by settings for each gradient. Classes are
    fitted as 0/1 values, or as a grade. `geoml models` describes the parameters.
    """

    def __init__(
        self,
        nu: float = 1.5,
        logs: bool = True,
        pooling: float = 4.0,
        block_effects: bool = True,
        ordinal: bool = True,
        settling_rows: int = 400,
        fitted_rows: int = 1_500,
        ranking_trees: int = 50,
        random_state: int | None = None,
        ordered: bool = False,
        piece_rows: int | None = None,
    ) -> None:
        self.piece_rows = piece_rows
        self.nu, self.logs, self.pooling, self.block_effects = nu, logs, pooling, block_effects
        self.ordinal, self.settling_rows, self.fitted_rows = ordinal, settling_rows, fitted_rows
        self.ranking_trees, self.random_state, self.ordered = ranking_trees, random_state, ordered

    def fit(self, X: Any, y: Any, groups: Any = None, sample_indices: Any = None) -> Self:
        """Fit on X of shape (rows, features), in their own units.

        `groups` holds each row's block.
        """
        X, y = self._check_training(X, y)
        sample = np.arange(len(y)) if sample_indices is None else sample_indices
        blocks = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        trees = self.ranking_trees if X.shape[1] > MOST_FEATURES else 0
        order = strongest_first(X[sample], y[sample], self.n_classes_, trees, self.random_state)
        self.columns_, self.scaler_ = order[:MOST_FEATURES], LogScaler(X, self.logs)
        self.Z_ = self._scaled(X)
        as_index = self.n_classes_ and self.ordinal and (self.ordered or self.n_classes_ == 2)
        as_classes = self.n_classes_ and not as_index
        targets = np.eye(self.n_classes_)[y] if as_classes else y[:, None].astype(float)
        self.centre_ = targets[sample].mean(axis=0)
        self.spread_ = np.sqrt(targets.var(axis=0).mean()) or 1
        self.targets_ = (targets - self.centre_) / self.spread_
        self.settings_ = self._settle(spread_evenly(len(y), self.settling_rows), blocks)
        self.fitted_ = rows = sample[spread_evenly(len(sample), self.fitted_rows)]
        noise, offsets = self.settings_[-2:]
        lengths, straight, fitted = self.settings_[:-4], self.settings_[-3], self.Z_[rows]
        self.centres_ = fitted / lengths
        covariance = self._curve_kernel(fitted) + straight * fitted @ fitted.T
        covariance += offsets * self._same_block(blocks[rows])
        self.precision_, _ = _inverse(covariance + (noise + JITTER) * np.eye(len(rows)))
        self.dual_, self.link_ = self.precision_ @ self.targets_[rows], None
        self.slopes_ = straight * fitted.T @ self.dual_
        if as_index:
            # On rows that it has seen, the index would look far surer than it is.
            index = self._left_out(blocks)
            self.link_ = fit_ordinal(index[sample], y[sample], self.n_classes_, alpha=0.05)
        return self

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return self.scaler_(X)[:, self.columns_]

    def _same_block(self, blocks: np.ndarray) -> np.ndarray:
        return (blocks[:, None] == blocks) & self.block_effects

    def _curve_kernel(self, Z: np.ndarray) -> np.ndarray:
        """Return the covariance of the curve between these rows and the fitted ones."""
        lengths, curved = self.settings_[:-4], self.settings_[-4]
        return curved * matern(cdist(Z / lengths, self.centres_), self.nu)[0]

    def _settle(self, rows: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        """Fit the length scales, then the variances of the curve, line, noise and blocks."""
        Z, Y, width = self.Z_[rows], self.targets_[rows], self.Z_.shape[1]
        fixed_parts = [Z @ Z.T, np.eye(len(rows)), self._same_block(blocks[rows]).astype(float)]
        start = [*[np.sqrt(width)] * width, 1.0, 0.2 / width, 0.2, 0.2]
        pieces = nearby_pieces(Z, blocks[rows], self.piece_rows)
        return likeliest_settings(Z, Y, fixed_parts, start, self.nu, self.pooling, pieces)

    def _means(self, Z: np.ndarray) -> np.ndarray:
        def curve(piece: np.ndarray) -> np.ndarray:
            return self._curve_kernel(piece) @ self.dual_

        return in_pieces(curve, Z, len(self.fitted_), KERNEL_CELLS) + Z @ self.slopes_

    def _left_out(self, parts: np.ndarray) -> np.ndarray:
        """Return the mean at each training row, from the fitted rows outside its own part."""
        means, fitted_parts = np.zeros_like(self.targets_), parts[self.fitted_]
        if len(unfitted := np.setdiff1d(np.arange(len(parts)), self.fitted_)):
            means[unfitted] = self._means(self.Z_[unfitted])
        for part in np.unique(fitted_parts):
            own = np.flatnonzero(fitted_parts == part)
            errors = np.linalg.solve(self.precision_[np.ix_(own, own)], self.dual_[own])
            means[self.fitted_[own]] = self.targets_[self.fitted_[own]] - errors
        return means

    def held_out_scores(self, fold_of: np.ndarray) -> np.ndarray:
        """Score each training row as if its fold had been left out of the fit."""
        return self._scores(self._left_out(fold_of))

    def raw_scores(self, X: np.ndarray) -> np.ndarray:
        return self._scores(self._means(self._scaled(X)))

    def _scores(self, means: np.ndarray) -> np.ndarray:
        if self.link_ is not None:
            slope, thresholds = self.link_
            return grade_probabilities(means @ slope, thresholds)
        values = means * self.spread_ + self.centre_
        if not self.n_classes_:
            return values[:, 0]
        values = values.clip(0) + 1e-6
        return values / values.sum(axis=1, keepdims=True)


class SmoothClassifier(ProbabilityClassifier, SmoothTrend):
    pass


class SmoothRegressor(Regressor, SmoothTrend):
    pass


def likeliest_settings(
    Z: np.ndarray,
    Y: np.ndarray,
    fixed_parts: list[np.ndarray],
    start: list[float],
    nu: float,
    pooling: float,
    pieces: list[np.ndarray],
) -> np.ndarray:
    """Return a length scale for each column of Z, the curve's variance, and each fixed part's.

    The `pieces` of the rows are taken as independent of one another (a composite likelihood).
    """
    cut = [(Z[at], Y[at], [part[np.ix_(at, at)] for part in fixed_parts]) for at in pieces]

    def total(theta: np.ndarray) -> tuple[float, np.ndarray]:
        terms = [_negative_log_likelihood(theta, *piece, nu) for piece in cut]
        return sum(value for value, _ in terms), np.sum([slope for _, slope in terms], axis=0)

    # Here the optimiser's steps are a budget, so using them all is no failure.
    theta, _ = most_probable(total, np.log(start), None, slice(Z.shape[1]), pooling, warn=False)
    return np.exp(theta)


def _negative_log_likelihood(
    theta: np.ndarray, Z: np.ndarray, Y: np.ndarray, fixed_parts: list[np.ndarray], nu: float
) -> tuple[float, np.ndarray]:
    """Return the value and its gradient, at the logarithms `theta` of the settings."""
    width = Z.shape[1]
    U, variances = Z / np.exp(theta[:width]), np.exp(theta[width:])
    correlation, steepness = matern(cdist(U, U), nu)
    parts = [correlation, *fixed_parts]
    covariance = sum(v * part for v, part in zip(variances, parts, strict=True))
    precision, half_log_determinant = _inverse(covariance + JITTER * np.eye(len(Z)))
    dual = precision @ Y
    # The derivative by each entry of the covariance, and then by each squared distance.
    by_entry = (Y.shape[1] * precision - dual @ dual.T) / 2
    by_pair = variances[0] * by_entry * steepness
    by_length = 2 * (by_pair.sum(axis=1) @ U**2 - (U * (by_pair @ U)).sum(axis=0))
    by_variance = variances * [np.vdot(by_entry, part) for part in parts]
    value = np.vdot(Y, dual) / 2 + Y.shape[1] * half_log_determinant
    value += Y.size * np.log(2 * np.pi) / 2
    return value, np.append(by_length, by_variance)


def nearby_pieces(Z: np.ndarray, blocks: np.ndarray, most: int | None) -> list[np.ndarray]:
    """Divide the rows into equal pieces of at most `most`, along the main axis of Z.

    Near rows tell most about a kernel, so they are kept together, and so are a block's.
    """
    if most is None or len(Z) <= most:
        return [np.arange(len(Z))]
    centred = Z - Z.mean(axis=0)
    axis = np.linalg.svd(centred, full_matrices=False)[2][0]
    # The axis has no direction of its own, and rounding must not settle ties.
    places = (centred @ axis * np.sign(axis @ np.sqrt(np.arange(2, len(axis) + 2)))).round(6)
    _, block_of, sizes = np.unique(blocks, return_inverse=True, return_counts=True)
    order = np.lexsort((places, block_of, (np.bincount(block_of, places) / sizes)[block_of]))
    return np.array_split(order, math.ceil(len(Z) / most))


def matern(distance: np.ndarray, nu: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the Matérn correlation, and minus its slope divided by the distance."""
    scaled = np.sqrt(2 * nu) * distance
    decay = np.exp(-scaled)
    first_terms = (1 + scaled) * decay
    if nu == 1.5:
        return first_terms, 3 * decay
    return first_terms + scaled**2 / 3 * decay, 5 / 3 * first_terms


def _inverse(covariance: np.ndarray) -> tuple[np.ndarray, float]:
    """Return a matrix's inverse, and half the logarithm of its determinant."""
    factor = cholesky(covariance, lower=True, check_finite=False)
    lower, _ = lapack.dpotri(factor, lower=True)
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse, float(np.log(factor.diagonal()).sum())


def spread_evenly(count: int, most: int) -> np.ndarray:
    """Pick positions throughout the table, so that a sorted one is still seen whole."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
