"""Updating Gaussian mixtures from weighted frames: by likelihood, and by mutual information."""

import numpy as np

from clearline.acoustic.classic.mixtures import UNUSED, Gaussians, density_matrix, expand
from clearline.jit import kernel
from clearline.units import Doubles, Floats, Ints, Longs

_FEWEST_FRAMES = 5.0
_FRAMES_TO_SPLIT = 60.0
_SMOOTHING = 60.0  # frames' worth of pull towards the previous estimate in a discriminative update


class Statistics:
    """Sums of [x^2, x, 1] for each Gaussian of each state, weighted by its share of each frame."""

    def __init__(self, gaussians: Gaussians) -> None:
        components, states = gaussians.log_weights.shape
        matrix = density_matrix(gaussians.means, gaussians.variances).T.reshape(components, states, -1)
        matrix[..., -1] += gaussians.log_weights
        self._matrix = np.ascontiguousarray(matrix.transpose(1, 0, 2))
        self._sums = np.zeros(self._matrix.shape)

    def add(self, features: Floats, frames: Longs, states: Longs, weights: Floats) -> None:
        """Count features[frames[i]] for states[i], weights[i] times."""
        _accumulate(expand(features), frames, states, weights, self._matrix, self._sums)

    @property
    def sums(self) -> Doubles:
        return self._sums.transpose(1, 0, 2)


@kernel
def _accumulate(
    expanded: Floats, frames: Longs, states: Longs, weights: Floats, matrix: Floats, sums: Doubles
) -> None:
    shares = np.empty(matrix.shape[1], np.float32)
    for i in range(len(frames)):
        x, state, peak = expanded[frames[i]], states[i], np.float32(-np.inf)
        for k in range(len(shares)):
            row, density = matrix[state, k], np.float32(0)
            for d in range(len(x)):
                density += row[d] * x[d]
            shares[k], peak = density, max(peak, density)
        total = 0.0
        for k in range(len(shares)):
            shares[k] = np.exp(shares[k] - peak) if shares[k] > peak - 7 else 0
            total += shares[k]
        for k in range(len(shares)):
            if shares[k] > 0:
                into, share = sums[state, k], weights[i] * shares[k] / total
                for d in range(len(x)):
                    into[d] += share * x[d]


def most_likely(old: Gaussians, sums: Doubles, least_variance: Floats) -> Gaussians:
    """One step of expectation-maximisation. A Gaussian with too few frames keeps its place."""
    counts = sums[..., -1]
    pull = np.where(counts < _FEWEST_FRAMES, 1e3, 2.0)
    used = old.log_weights > UNUSED / 2
    shares = (counts + 0.1) * used
    log_weights = np.where(used, np.log(np.maximum(shares / shares.sum(0), 1e-30)), UNUSED)
    return _from_sums(log_weights, sums + pull[..., None] * _expected(old), least_variance)


def most_discriminating(old: Gaussians, right: Doubles, rival: Doubles, least_variance: Floats) -> Gaussians:
    """One extended Baum-Welch step, towards the `right` path's frames and away from its rivals'."""
    pull, expected = 2 * rival[..., -1] + _SMOOTHING, _expected(old)
    for _ in range(20):
        halfway = _from_sums(old.log_weights, right - rival + 0.6 * pull[..., None] * expected, np.float32(0))
        pull = np.where((halfway.variances > 0).all(-1), pull, 1.5 * pull)
    return _from_sums(old.log_weights, right - rival + pull[..., None] * expected, least_variance)


def split(rng: np.random.Generator, old: Gaussians, frames: Doubles, wanted: Ints) -> Gaussians:
    """Halve each state's heaviest Gaussians until it has those `wanted`, or too few `frames` for more."""
    extra = max(0, int(wanted.max()) - len(old.means))
    log_weights = np.pad(old.log_weights, ((0, extra), (0, 0)), constant_values=UNUSED)
    means, variances = (np.pad(array, ((0, extra), (0, 0), (0, 0)), "edge") for array in old[1:])
    for state, count in enumerate(wanted):
        for new in range(int((log_weights[:, state] > UNUSED / 2).sum()), count):
            heaviest = int(log_weights[:, state].argmax())
            if frames[state] * np.exp(log_weights[heaviest, state]) < _FRAMES_TO_SPLIT:
                break
            nudge = 0.25 * np.sqrt(variances[heaviest, state]) * rng.choice([-1, 1], means.shape[-1])
            means[[new, heaviest], state] = means[heaviest, state] + np.stack([nudge, -nudge])
            variances[new, state] = variances[heaviest, state]
            log_weights[[new, heaviest], state] = log_weights[heaviest, state] - np.log(2)
    return Gaussians(log_weights, means, variances)


def _expected(gaussians: Gaussians) -> Doubles:
    means = gaussians.means.astype(np.float64)
    return np.concatenate((gaussians.variances + means**2, means, np.ones_like(means[..., :1])), -1)


def _from_sums(
    log_weights: Floats | Doubles, sums: Doubles, least_variance: Floats | np.float32
) -> Gaussians:
    squares, means = np.split(sums[..., :-1] / sums[..., -1:], 2, -1)
    variances = np.maximum(squares - means**2, least_variance)
    return Gaussians(*(np.ascontiguousarray(array, np.float32) for array in (log_weights, means, variances)))
