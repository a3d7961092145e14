"""Conversion between 8 kHz and its whole multiples, for wideband codecs.

Unlike a general resampler these hold nothing back, so each packet's samples stay in step with the loss
mask. The price is a constant delay.
"""

from functools import cache

import numpy as np

from clearline.units import RATE, Floats

FILTER_DELAY = 16  # samples at 8 kHz


@cache
def _taps(factor: int) -> Floats:
    lags = np.arange(-FILTER_DELAY * factor, FILTER_DELAY * factor + 1)
    taps = np.sinc(0.95 * lags / factor) * np.kaiser(len(lags), 6)
    normalised: Floats = (taps / taps.sum()).astype(np.float32)
    return normalised


class _LowPass:
    """A windowed-sinc filter that keeps the telephone band of a stream at `rate`."""

    def __init__(self, rate: int) -> None:
        self._factor = rate // RATE
        self._taps = _taps(self._factor)
        self._past = np.zeros(len(self._taps) - 1, np.float32)

    def _filter(self, samples: Floats, step: int) -> Floats:
        joined = np.concatenate([self._past, samples])
        if len(joined) < len(self._taps):
            self._past = joined
            return joined[:0]
        output: Floats = np.correlate(joined, self._taps)[::step].copy()
        self._past = joined[len(output) * step :].copy()
        return output


class Decimator(_LowPass):
    def push(self, samples: Floats) -> Floats:
        return samples if self._factor == 1 else self._filter(samples, self._factor)


class Interpolator(_LowPass):
    def push(self, samples: Floats) -> Floats:
        if self._factor == 1:
            return samples
        spaced = np.zeros(len(samples) * self._factor, np.float32)
        spaced[:: self._factor] = samples * self._factor
        return self._filter(spaced, 1)
