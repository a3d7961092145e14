"""Click removal: an inverse-predictor detector and a least-squares interpolator (Vaseghi and Milner, 5)."""

import numpy as np

from clearline.compensation.predictor import ORDER, autocorrelate, correlate, fit_inverse_filter
from clearline.jit import kernel
from clearline.units import Audio, Doubles, Floats, Ints, Mask

BLOCK = 256
_MARGIN = 32  # samples of context on each side of a block
_SPAN = BLOCK + 2 * _MARGIN
_TAPER = np.hamming(_SPAN).astype(np.float32) ** 0.5

_SPIKE_RATIO = 12.0  # how far a spike's energy stands above that of the 20 samples around it
_FAINTEST_SPIKE = 1e-6  # a few steps of G.711 on an idle line
_SPIKES_TO_LATCH = 4.0
_LATCH_BLOCKS = 24  # loud speech hides spikes from the gate, so it stays open for about a word

_ROUNDS = 7
_THRESHOLD = 3.6  # in standard deviations of the matched filter's output
_CELL = 32  # samples that share one estimate of the excitation's size
_MOST_CLICKS = _SPAN // 3


class Declicker:
    """Repairs one stream. Output lags by under 36 ms, and does not depend on how the input is cut.

    A cheap gate looks for spikes that no voice makes; blocks that it passes are left bit for bit.
    """

    def __init__(self) -> None:
        self._samples = np.zeros(_MARGIN, np.float32)
        self._lost = np.ones(_MARGIN, np.bool_)
        self._gate = np.zeros(3)

    def push(self, audio: Audio) -> Audio:
        samples = np.concatenate((self._samples, audio.samples), dtype=np.float32)
        lost = np.concatenate((self._lost, audio.lost))
        if audio.last:
            end = len(samples)
            samples = np.concatenate((samples, np.zeros(BLOCK + _MARGIN, np.float32)))
            lost = np.concatenate((lost, np.ones(BLOCK + _MARGIN, np.bool_)))
        else:
            end = _MARGIN + max(0, len(samples) - 2 * _MARGIN) // BLOCK * BLOCK
        _declick(samples, lost, self._gate, _TAPER)
        self._samples, self._lost = samples[end - _MARGIN :].copy(), lost[end - _MARGIN :].copy()
        return Audio(samples[_MARGIN:end], lost[_MARGIN:end], audio.last)


@kernel
def _declick(samples: Floats, lost: Mask, gate: Doubles, taper: Floats) -> None:
    """Repair every whole block in place. `gate` holds recent spikes, blocks still latched, and loudness."""
    slopes, cells = np.zeros(_SPAN, np.float32), np.empty(_SPAN // 4, np.float32)
    for start in range(0, len(samples) - _SPAN + 1, BLOCK):
        span, missing = samples[start : start + _SPAN], lost[start : start + _SPAN]
        spikes, energy = _count_spikes(span, missing, _FAINTEST_SPIKE + 1e-3 * gate[2], slopes, cells)
        gate[0] = 0.85 * gate[0] + spikes
        gate[1] = _LATCH_BLOCKS if gate[0] >= _SPIKES_TO_LATCH else max(gate[1] - 1, 0)
        gate[2] = max(energy, 0.97 * gate[2])
        if spikes or gate[1]:
            _repair(span, missing, taper)


@kernel
def _count_spikes(x: Floats, lost: Mask, faintest: float, slopes: Floats, cells: Floats) -> tuple[int, float]:
    """Bursts of under 1 ms that, unlike a glottal pulse, leave no ringing; and the energy of the slope."""
    for n in range(len(x) - 1):
        slope = (x[n + 1] - x[n]) * np.float32(not (lost[n] | lost[n + 1]))
        slopes[n] = slope * slope
    energy = np.float32(0)
    for c in range(len(cells)):
        cells[c] = slopes[4 * c] + slopes[4 * c + 1] + slopes[4 * c + 2] + slopes[4 * c + 3]
        energy += cells[c]
    near, spikes = cells[_MARGIN // 4 - 3 :], 0
    for c in range(BLOCK // 4):
        around = near[c] + near[c + 1] + near[c + 4] + near[c + 5] + near[c + 6]
        spikes += near[c + 2] + near[c + 3] > np.float32(_SPIKE_RATIO) * around + np.float32(faintest)
    return spikes, float(energy)


@kernel
def _repair(span: Floats, lost: Mask, taper: Floats) -> None:
    """Alternate between fitting the predictor, finding clicks and interpolating over them.

    Large clicks hide small ones and whiten the predictor, so each round sees further than the last.
    """
    heard = np.float32(1) - lost.astype(np.float32)
    offset = _centre(span, heard)
    noisy = (span - offset) * heard
    padded = np.zeros(_SPAN + 2 * ORDER, np.float32)
    x = padded[ORDER:-ORDER]
    x[:] = noisy
    windowed, matched = np.empty(_SPAN, np.float32), np.empty(_SPAN, np.float32)
    residual, limits = np.empty(_SPAN + ORDER, np.float32), np.empty(_SPAN // _CELL, np.float32)
    taps, backwards, coupling = np.empty((3, ORDER + 1), np.float32)
    clicks, count = np.empty(_MOST_CLICKS, np.int32), 0
    factor = np.empty((_MOST_CLICKS, ORDER + 2))
    for _ in range(_ROUNDS):
        for n in range(_SPAN):
            windowed[n] = x[n] * taper[n]
        fit_inverse_filter(windowed, taps)
        autocorrelate(taps, coupling)
        for k in range(ORDER + 1):
            backwards[k] = taps[ORDER - k]
        correlate(padded, backwards, residual)
        correlate(residual, taps, matched)
        _set_limits(residual, heard, _THRESHOLD * np.sqrt(coupling[0]), limits)
        count, changed = _choose_clicks(noisy, x, matched, heard, coupling, limits, clicks)
        if not changed:
            break
        interpolate(padded, clicks[:count], coupling, factor)
    for n in clicks[:count]:
        if _MARGIN <= n < _MARGIN + BLOCK:
            span[n] = x[n] + offset


@kernel
def _centre(x: Floats, heard: Floats) -> np.float32:
    """The DC offset: a mean, taken again and again over the nearer samples so that clicks drop out."""
    centre, reach = np.float32(0), np.float32(np.inf)
    for _ in range(4):
        total, spread, count = np.float32(0), np.float32(0), np.float32(1e-6)
        for n in range(len(x)):
            weight = heard[n] * np.float32(abs(x[n] - centre) <= reach)
            total += weight * (x[n] - centre)
            count += weight
        centre += total / count
        for n in range(len(x)):
            spread += heard[n] * min(abs(x[n] - centre), reach)
        reach = np.float32(3) * spread / count
    return centre


@kernel
def _set_limits(residual: Floats, heard: Floats, gain: float, limits: Floats) -> None:
    """For each cell, `gain` times a robust standard deviation of the excitation in and around it."""
    for cell in range(len(limits)):
        first, end = max(0, cell * _CELL - _CELL // 2), min(_SPAN, (cell + 1) * _CELL + _CELL // 2)
        values, weights = residual[first:end], heard[first:end]
        count, size = np.float32(1e-6), np.float32(np.inf)
        for n in range(len(values)):
            count += weights[n]
        for _ in range(3):
            total = np.float32(0)
            for n in range(len(values)):
                total += weights[n] * min(abs(values[n]), np.float32(2.5) * size)
            size = total / count
        limits[cell] = gain * 1.3 * size + 1e-6


@kernel
def _choose_clicks(
    noisy: Floats, x: Floats, matched: Floats, heard: Floats, coupling: Floats, limits: Floats, clicks: Ints
) -> tuple[int, bool]:
    """Keep the repairs that still matter, undo the rest, and add what the matched filter finds."""
    count, changed = 0, False
    for n in range(_SPAN):
        repaired = x[n] != noisy[n]
        size = abs(matched[n] + (noisy[n] - x[n]) * coupling[0]) * heard[n]
        if size > limits[n // _CELL] and count < len(clicks):
            clicks[count] = n
            count += 1
            changed |= not repaired
        elif repaired:
            x[n] = noisy[n]
            changed = True
    return count, changed


@kernel
def interpolate(padded: Floats, unknown: Ints, coupling: Floats, factor: Doubles) -> None:
    """Set padded[ORDER + unknown] to the values that leave the least prediction error, using both sides.

    `coupling` is the autocorrelation b of the inverse filter, and `unknown` rises. The normal equations,
    sum over m of b[|n - m|] x[m] = 0 for each unknown n, are banded: row i of `factor` takes their Cholesky
    factor's entries (i, i), (i, i - 1), ... and, last, the solution.
    """
    for n in unknown:
        padded[ORDER + n] = 0
    first = 0
    for i, n in enumerate(unknown):
        while n - unknown[first] > ORDER:
            first += 1
        known = 0.0
        for k in range(1, ORDER + 1):
            known -= coupling[k] * (padded[ORDER + n - k] + padded[ORDER + n + k])
        for j in range(first, i + 1):
            entry = float(coupling[n - unknown[j]])
            for k in range(first, j):
                entry -= factor[i, i - k] * factor[j, j - k]
            if j < i:
                factor[i, i - j] = entry / factor[j, 0]
                known -= factor[i, i - j] * factor[j, -1]
            else:
                factor[i, 0] = np.sqrt(max(entry, 1e-6))
        factor[i, -1] = known / factor[i, 0]
    for i in range(len(unknown) - 1, -1, -1):
        value = factor[i, -1]
        for j in range(i + 1, len(unknown)):
            if unknown[j] - unknown[i] > ORDER:
                break
            value -= factor[j, j - i] * factor[j, -1]
        factor[i, -1] = value / factor[i, 0]
        padded[ORDER + unknown[i]] = factor[i, -1]
