"""Chooses a Gaussian process's kernel settings from few rows without running to extremes."""

import warnings
from collections.abc import Callable

import numpy as np

# Settings may move a factor of e⁸ from where they start, well inside the kernel's own bounds.
REACH = 8.0
BOUNDS = (1e-30, 1e30)
# The likelihood of this many rows settles a handful of settings, at a cost that stays flat.
ENOUGH_ROWS = 300


def most_probable(
    objective: Callable,
    start: np.ndarray,
    bounds: np.ndarray,
    tied: slice = slice(0),
    warn: bool = True,
) -> tuple[np.ndarray, float]:
    """An optimiser for scikit-learn: marginal likelihood with a log-normal prior on each setting.

    The `tied` settings, a length scale per feature, are also drawn towards one another.
    """
    from scipy.optimize import minimize
    from sklearn.exceptions import ConvergenceWarning

    strength, centring = np.full(len(start), 0.25), np.eye(len(start))
    strength[tied] = 4
    centring[tied, tied] -= 0.7 / max(1, len(start[tied]))
    precision = centring.T @ (strength[:, None] * centring)

    def penalised(theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(theta)
        pull = precision @ (theta - start)
        return value + (theta - start) @ pull / 2, gradient + pull

    near = np.column_stack([start - REACH, start + REACH])
    options = {"maxiter": 25, "ftol": 1e-4}
    found = minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=near, options=options)
    if warn and not found.success:
        warnings.warn(found.message, ConvergenceWarning, stacklevel=2)
    return found.x, found.fun


def some_rows(count: int, most: int) -> np.ndarray:
    """Positions spread evenly through the table, so a sorted one is still seen whole."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
