"""The scale on which a model is fitted to a measured target."""

from dataclasses import dataclass

import numpy as np

# Standard scores are rounded to this step. The same measurements in another unit then give the
# very same numbers, so rounding errors cannot settle a tree's tied splits differently.
STEP = 2.0**-30


def _curved(y: np.ndarray, method: str) -> np.ndarray:
    if method == "sqrt":
        return np.sqrt(y)
    return np.log(y) if method == "log" else y


@dataclass(frozen=True)
class TargetScale:
    method: str = "none"
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def learn(cls, y: np.ndarray, method: str) -> "TargetScale":
        values = _curved(y, method)
        spread = values.std() if np.ptp(values) else abs(values[0])
        return cls(method, float(values.mean()), float(spread) or 1.0)

    def transform(self, y: np.ndarray) -> np.ndarray:
        if self.method == "none":
            return y
        values = _curved(y, self.method)
        return np.round((values - self.centre) / self.spread / STEP) * STEP

    def inverse_transform(self, scores: np.ndarray) -> np.ndarray:
        if self.method == "none":
            return scores
        values = scores * self.spread + self.centre
        if self.method == "sqrt":
            return np.maximum(values, 0) ** 2
        with np.errstate(over="ignore"):  # callers refuse what is not finite
            return np.exp(values) if self.method == "log" else values
