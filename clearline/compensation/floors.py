"""The soft decision from likelihoods, and floors on observation probabilities (Ding, sections 2 and 3)."""

from dataclasses import dataclass

import numpy as np

from clearline.units import Floats

SENSITIVE = 4  # C0 to C3, the sub-vector that impulsive noise disturbs most


@dataclass(frozen=True)
class SoftDecision:
    alpha: float
    beta: float

    def damage(self, best: Floats) -> Floats:
        """S(t) = 1 - 1 / (1 + exp(-alpha (D(t) - beta))), written so that it cannot overflow."""
        return np.asarray(0.5 - 0.5 * np.tanh(0.5 * self.alpha * (best - self.beta)), np.float32)


@dataclass(frozen=True)
class Floors:
    """Log-density floors for C0 to C3 and for the deltas. The other cepstra have none."""

    high: tuple[float, float]
    low: tuple[float, float]

    def at(self, damage: Floats) -> Floats:
        """T(t) = T_low + S(t) (T_high - T_low), [frames, 2]. Fixed FOP is S(t) = 1."""
        high, low = np.array([self.high, self.low], np.float32)
        floors: Floats = low + damage[:, None] * (high - low)
        return floors
