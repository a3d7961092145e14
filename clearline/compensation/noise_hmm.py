"""The `hmm` detector: a two-state noise HMM's most likely path through the predictor's residual.

Vaseghi and Milner, section 4.2.
"""

import numpy as np

from clearline.compensation.predictor import ORDER, correlate, fit_inverse_filter
from clearline.frontend.context import Context
from clearline.frontend.mel import MelSettings
from clearline.jit import kernel
from clearline.units import RATE, Audio, Doubles, Floats, Mask

_CELL = RATE // 1000  # the HMM takes one step a millisecond
_REACH = 10  # hops on each side from which the residual's usual power is judged
_DECODED = 4  # hops on each side that the path covers
_ON_RATIO = 30.0  # the residual's variance with an impulse present, over that without
_OFF_TO_ON, _ON_TO_OFF = 1e-3, 0.05
_EVIDENCE = 0.15  # neighbouring residual samples of speech are far from independent


class NoiseHmm:
    """Gives, for each frame of the mel front end, the share of its window that an impulse covers."""

    def __init__(self, mel: MelSettings) -> None:
        self._hop = mel.hop
        self._samples = np.zeros(0, np.float32)
        self._whitening, self._decoding = Context(1, 1), Context(_REACH, _REACH)
        self._predictor_taper = np.hamming(3 * mel.hop).astype(np.float32)
        taper = np.hamming(mel.window // _CELL)
        self._frame_taper = taper / taper.sum()

    def push(self, audio: Audio) -> Floats:
        samples = np.concatenate((self._samples, audio.samples))
        if audio.last:
            samples = np.concatenate((samples, samples[-1:].repeat(-len(samples) % self._hop)))
        whole = len(samples) // self._hop * self._hop
        self._samples = samples[whole:].copy()
        hops = self._whitening.push(samples[:whole].reshape(-1, self._hop), audio.last)
        powers = self._decoding.push(_residual_powers(hops, self._predictor_taper), audio.last)
        return _covered(powers, self._frame_taper)


@kernel
def _residual_powers(hops: Floats, taper: Floats) -> Floats:
    """The residual's power in each cell of each hop but the first and last."""
    hop = hops.shape[1]
    powers = np.zeros((max(0, len(hops) - 2), hop // _CELL), np.float32)
    taps, backwards = np.empty(ORDER + 1, np.float32), np.empty(ORDER + 1, np.float32)
    around, windowed = np.empty(3 * hop, np.float32), np.empty(3 * hop, np.float32)
    samples, residual = hops.ravel(), np.empty(hop, np.float32)
    for t in range(len(powers)):
        source, total = samples[t * hop :], np.float32(0)
        for n in range(3 * hop):
            total += source[n]
        for n in range(3 * hop):
            around[n] = source[n] - total / np.float32(3 * hop)
            windowed[n] = around[n] * taper[n]
        fit_inverse_filter(windowed, taps)
        for k in range(ORDER + 1):
            backwards[k] = taps[ORDER - k]
        correlate(around[hop - ORDER :], backwards, residual)
        for n in range(hop):
            powers[t, n // _CELL] += residual[n] * residual[n] / np.float32(_CELL)
    return powers


@kernel
def _covered(powers: Floats, taper: Doubles) -> Floats:
    cells = powers.shape[1]
    hop_powers = powers.sum(axis=1) / cells
    shares = np.empty(max(0, len(powers) - 2 * _REACH), np.float32)
    for t in range(len(shares)):
        # A median follows the start of a word, but not a pulse shorter than half its window.
        usual = np.median(hop_powers[t : t + 2 * _REACH + 1]) + 1e-8
        ratios = powers[t + _REACH - _DECODED : t + _REACH + _DECODED + 1].ravel() / usual
        # The log ratio of two zero-mean Gaussians, over the samples of a cell.
        odds = _EVIDENCE * _CELL / 2 * (ratios * (1 - 1 / _ON_RATIO) - np.log(_ON_RATIO))
        path = most_likely_states(odds, _OFF_TO_ON, _ON_TO_OFF)[_DECODED * cells :]
        shares[t] = (path[: len(taper)] * taper[: len(path)]).sum()
    return shares


@kernel
def most_likely_states(odds: Doubles, off_to_on: float, on_to_off: float) -> Mask:
    """Viterbi's path, True for on, from the log odds of on at each step. It starts from off."""
    stay_off, start, stop, stay_on = np.log(np.array([1 - off_to_on, off_to_on, on_to_off, 1 - on_to_off]))
    was_on = np.empty((len(odds), 2), np.bool_)
    off, on = 0.0, -np.inf
    for t in range(len(odds)):
        was_on[t, 0], was_on[t, 1] = on + stop > off + stay_off, on + stay_on > off + start
        off, on = max(off + stay_off, on + stop), max(off + start, on + stay_on) + odds[t]
    path, state = np.empty(len(odds), np.bool_), on > off
    for t in range(len(odds) - 1, -1, -1):
        path[t] = state
        state = was_on[t, int(state)]
    return path
