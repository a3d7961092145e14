"""Gaussian mixtures, scored for many frames at once with one matrix product for each sub-vector."""

from typing import NamedTuple

import numpy as np

from clearline.compensation.floors import SENSITIVE
from clearline.jit import kernel
from clearline.units import Floats, Mask

_BLOCK = 256  # frames whose densities are held at once
UNUSED = -1e6  # the log weight that pads a state with fewer Gaussians than the rest


class Gaussians(NamedTuple):
    """Diagonal Gaussians over statics and then deltas."""

    log_weights: Floats  # [components, states]
    means: Floats  # [components, states, features]
    variances: Floats


def sub_vectors(features: int) -> tuple[slice, slice, slice]:
    """C0 to C3, the other cepstra, and the deltas."""
    return slice(0, SENSITIVE), slice(SENSITIVE, features // 2), slice(features // 2, features)


def expand(features: Floats) -> Floats:
    """[x^2, x, 1], in which a Gaussian's log density is linear."""
    return np.column_stack((features * features, features, np.ones(len(features), np.float32)))


def density_matrix(means: Floats, variances: Floats) -> Floats:
    """expand(x) @ density_matrix(...) is the log density of x under each Gaussian."""
    width = means.shape[-1]
    mean, precision = means.reshape(-1, width).astype(np.float64), 1 / variances.reshape(-1, width)
    constant = -0.5 * (mean * mean * precision + np.log(2 * np.pi / precision)).sum(1)
    return np.ascontiguousarray(np.column_stack((-0.5 * precision, mean * precision, constant)).T, np.float32)


class Mixtures:
    def __init__(self, gaussians: Gaussians) -> None:
        self._log_weights = gaussians.log_weights
        self._parts = sub_vectors(gaussians.means.shape[-1])
        self._matrices = [
            density_matrix(gaussians.means[..., p], gaussians.variances[..., p]) for p in self._parts
        ]

    def scores(self, features: Floats, floors: Floats | None = None, trust: Floats | None = None) -> Floats:
        """log b_j(O_t), [frames, states].

        `floors` [frames, 2] bound each Gaussian's log density of C0 to C3, and of the deltas, from below.
        `trust` [frames, 2] then scales those of the statics and of the deltas: 0 ignores them.
        """
        frames = len(features)
        floors = np.full((frames, 2), -np.inf, np.float32) if floors is None else floors
        trust = np.ones((frames, 2), np.float32) if trust is None else trust
        expanded = [expand(features[:, part]) for part in self._parts]
        peaks, sums = np.empty((2, frames, self._log_weights.shape[1]), np.float32)
        densities = np.empty((3, min(frames, _BLOCK), self._log_weights.size), np.float32)
        for start in range(0, frames, _BLOCK):
            rows = slice(start, start + _BLOCK)
            for inputs, matrix, out in zip(expanded, self._matrices, densities, strict=True):
                np.matmul(inputs[rows], matrix, out=out[: frames - start])
            _mix(densities, self._log_weights, floors[rows], trust[rows], peaks[rows], sums[rows])
        scores: Floats = peaks + np.log(sums, out=sums)
        return scores

    def best_sensitive(self, statics: Floats, active: Mask | None = None) -> Floats:
        """D(t): the best log b_j(C0..C3) among the active states."""
        return best_state(expand(statics[:, :SENSITIVE]) @ self._matrices[0], self._log_weights, active)


def best_state(densities: Floats, log_weights: Floats, active: Mask | None) -> Floats:
    """Each frame's largest log b_j among the active states, from the log densities of all Gaussians."""
    return _best_state(
        densities, log_weights, np.ones(log_weights.shape[1], np.bool_) if active is None else active
    )


@kernel
def _best_state(densities: Floats, log_weights: Floats, active: Mask) -> Floats:
    best = np.empty(len(densities), np.float32)
    for t in range(len(best)):
        terms = densities[t].reshape(log_weights.shape) + log_weights
        peak, totals = np.float32(-np.inf), np.zeros(len(active), np.float32)
        for term in terms:
            for j in range(len(active)):
                peak = term[j] if active[j] and term[j] > peak else peak
        for term in terms:
            for j in range(len(active)):
                totals[j] += small_exp(term[j] - peak) if active[j] else np.float32(0)
        best[t] = peak + np.log(totals.max())
    return best


@kernel
def _mix(
    densities: Floats, log_weights: Floats, floors: Floats, trust: Floats, peaks: Floats, sums: Floats
) -> None:
    """b = sum over k of w_k max(N_1k, T_1) N_2k max(N_3k, T_3), as its largest log term and a factor."""
    components, states = log_weights.shape
    terms = np.empty((components, states), np.float32)
    for t in range(len(peaks)):
        peak, total = peaks[t], sums[t]
        static_floor, delta_floor, static_trust, delta_trust = (
            floors[t, 0],
            floors[t, 1],
            trust[t, 0],
            trust[t, 1],
        )
        flat, weights = terms.reshape(-1), log_weights.reshape(-1)
        first, second, third = densities[0, t], densities[1, t], densities[2, t]
        for g in range(len(flat)):
            statics = max(first[g], static_floor) + second[g]
            flat[g] = weights[g] + static_trust * statics + delta_trust * max(third[g], delta_floor)
        peak[:], total[:] = -np.inf, 0
        for k in range(components):
            term = terms[k]
            for j in range(states):
                peak[j] = term[j] if term[j] > peak[j] else peak[j]
        for k in range(components):
            term = terms[k]
            for j in range(states):
                total[j] += small_exp(term[j] - peak[j])


@kernel
def small_exp(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, to 1e-5: (exp(x / 32))^32 by a series, which vectorises as `exp` does not."""
    y = max(x, np.float32(-20)) * np.float32(1 / 32)
    z = np.float32(1) + y * (np.float32(1) + y * (np.float32(0.5) + y * np.float32(1 / 6)))
    for _ in range(5):
        z *= z
    return z
