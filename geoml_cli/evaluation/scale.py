"""The scale on which a value's errors are measured, so that they are of even size."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# A quantity of one sign comes no nearer to zero than this share of its smallest case.
NEAR_ZERO = 1e-6


def sign_of(values: np.ndarray) -> int:
    """Return 1 if the values are all positive or zero, -1 if all negative or zero, else 0."""
    return int((values > 0).any()) - int((values < 0).any())


class Scale(NamedTuple):
    """A rising transform of values.

    For a quantity of one sign it is logarithmic near zero and linear beyond the knee (the inverse
    of softplus). If `sign` is 0 it leaves values as they are.
    """

    sign: int = 0
    # The smallest size of any case, and what is added to sizes so that none is zero.
    least: float = 0.0
    shift: float = 0.0
    knee: float = 0.0

    @classmethod
    def learn(
        cls, predicted: np.ndarray, actual: np.ndarray, weights: np.ndarray | None = None
    ) -> "Scale":
        """Choose the knee under which the errors are most likely.

        With `weights`, which add up to 1, the errors are taken as normal, and otherwise as Laplace.
        """
        if not (sign := sign_of(actual)):
            return cls()
        sizes = sign * actual
        least = float(sizes.min())
        shift = float(sizes[sizes > 0].min()) if least == 0 else 0.0

        def log_likelihood(scale: Scale) -> float:
            errors = scale.errors(predicted, actual)
            log_slopes = -np.log(scale.step(actual))
            size = np.abs(errors).mean() if weights is None else np.sqrt(weights @ errors**2)
            return float(np.average(log_slopes, weights=weights) - np.log(size + 1e-300))

        knees = np.geomspace(least + shift, 10 * (sizes.max() + shift), 12)
        return max((cls(sign, least, shift, float(knee)) for knee in knees), key=log_likelihood)

    def stretch(self, values: ArrayLike, least: float | None = None) -> np.ndarray:
        """Put values on the scale. Sizes below `least`, by default near zero, count as that."""
        values = np.asarray(values, dtype=float)
        if not self.sign:
            return values
        floor = self.least * NEAR_ZERO if least is None else least
        sizes = (np.maximum(self.sign * values, floor) + self.shift) / self.knee
        return self.sign * (sizes + np.log(-np.expm1(-sizes)))

    def place(self, predicted: ArrayLike) -> np.ndarray:
        """Put predictions on the scale. One nearer to zero than any case counts as that case."""
        return self.stretch(predicted, self.least)

    def restore(self, stretched: np.ndarray) -> np.ndarray:
        """Undo `stretch`."""
        if not self.sign:
            return stretched
        sizes = self.knee * np.logaddexp(0, self.sign * stretched) - self.shift
        return self.sign * np.maximum(sizes, self.least * NEAR_ZERO)

    def step(self, values: ArrayLike) -> np.ndarray:
        """Return how far each value moves for one unit of the scale."""
        if not self.sign:
            return np.ones(np.shape(values))
        sizes = np.maximum(self.sign * np.asarray(values), self.least) + self.shift
        return self.knee * -np.expm1(-sizes / self.knee)

    def errors(self, predicted: ArrayLike, actual: ArrayLike) -> np.ndarray:
        """Return how far the actual values lie above the predicted ones, on the scale."""
        return self.stretch(actual) - self.place(predicted)
