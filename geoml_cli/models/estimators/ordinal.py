"""The proportional-odds model (McCullagh 1980): one index, and a threshold between grades."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from geoml_cli.models.scores import from_at_least

# A faint pull that keeps a threshold finite beside a grade with no rows.
THRESHOLD_PENALTY = 0.01


def grade_probabilities(index: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Rows by grades, from each row's index and the ascending thresholds."""
    return from_at_least(expit(index[:, None] - thresholds))


def sign_bounds(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest slopes that directions of 1, 0 and -1 allow."""
    return np.where(directions > 0, 0, -np.inf), np.where(directions < 0, 0, np.inf)


def fit_ordinal(
    Z: np.ndarray, y: np.ndarray, grades: int, alpha: float, directions: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes and thresholds for standardised Z (rows, terms), with a ridge penalty `alpha`."""
    width = Z.shape[1]
    if grades == 1:
        return np.zeros(width), np.zeros(0)

    # The unknowns are the slopes, the first threshold, and the logarithms of the gaps above it.
    def steps_of(theta: np.ndarray) -> np.ndarray:
        return np.append(theta[width], np.exp(theta[width + 1 :]))

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, steps = theta[:width], steps_of(theta)
        edges, index = np.r_[-np.inf, steps.cumsum(), np.inf], Z @ slopes
        upper, lower = expit(edges[y + 1] - index), expit(edges[y] - index)
        likelihood = np.maximum(upper - lower, 1e-300)
        at_upper, at_lower = (edge * (1 - edge) / likelihood for edge in (upper, lower))
        by_edge = np.bincount(y, at_lower, grades + 1) - np.bincount(y + 1, at_upper, grades + 1)
        by_step = by_edge[1:-1][::-1].cumsum()[::-1] * np.append(1, steps[1:])
        gradient = np.append(Z.T @ (at_upper - at_lower), by_step)
        return penalties @ theta**2 / 2 - np.log(likelihood).sum(), gradient + penalties * theta

    penalties = np.repeat([alpha, THRESHOLD_PENALTY], [width, grades - 1])
    free = np.zeros(width) if directions is None else directions
    bounds = np.column_stack(sign_bounds(np.append(free, np.zeros(grades - 1))))
    bounds[width + 1 :] = -20, 20
    start = np.zeros(width + grades - 1)
    theta = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-11).x
    return theta[:width], steps_of(theta).cumsum()
