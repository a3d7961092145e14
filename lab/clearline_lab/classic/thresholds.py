"""Floors and the soft decision, derived from how a model scores its own training frames."""

import numpy as np

from clearline.acoustic.classic.mixtures import Gaussians, Mixtures, sub_vectors
from clearline.compensation.floors import Floors, SoftDecision
from clearline.units import Doubles, Floats, Ints

# Per cent of clean frames that fall below each threshold, for C0 to C3 and for the deltas.
_HIGH, _LOW = (1.0, 1.0), (0.02, 0.02)
_HALF_DAMAGED, _SURELY_CLEAN = 0.3, 2.0  # and for D(t)


def derive_floors(gaussians: Gaussians, features: Floats, states: Ints) -> Floors:
    """Quantiles of each sub-vector's log density, under the Gaussian that each frame belongs to."""
    variances = gaussians.variances[:, states]
    densities = -0.5 * (
        (features - gaussians.means[:, states]) ** 2 / variances + np.log(2 * np.pi * variances)
    )
    own = densities[(densities.sum(2) + gaussians.log_weights[:, states]).argmax(0), np.arange(len(states))]
    sensitive, _, deltas = (own[:, part].sum(1) for part in sub_vectors(features.shape[1]))
    high, low = ((_quantile(sensitive, first), _quantile(deltas, second)) for first, second in (_HIGH, _LOW))
    return Floors(high, low)


def derive_soft_decision(gaussians: Gaussians, features: Floats) -> SoftDecision:
    """A sigmoid that gives nearly all clean frames the S(t) < 0.02 that FRC asks of a source frame."""
    best = Mixtures(gaussians).best_sensitive(features)
    beta = _quantile(best, _HALF_DAMAGED)
    return SoftDecision(round(float(np.log(49)) / max(_quantile(best, _SURELY_CLEAN) - beta, 0.1), 2), beta)


def _quantile(values: Floats | Doubles, percent: float) -> float:
    return round(float(np.percentile(values, percent)), 2)
