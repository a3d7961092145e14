"""Linear prediction: the speech model behind click removal and the noise HMM (Vaseghi and Milner, 4.1)."""

import numpy as np

from clearline.jit import kernel
from clearline.units import Floats

ORDER = 12


@kernel
def autocorrelate(x: Floats, out: Floats) -> None:
    """out[k] = sum of x[n] x[n + k]."""
    for lag in range(len(out)):
        later, total = x[lag:], np.float32(0)
        for n in range(len(later)):
            total += x[n] * later[n]
        out[lag] = total


@kernel
def fit_inverse_filter(windowed: Floats, taps: Floats) -> None:
    """The ORDER + 1 taps, starting with 1, that whiten `windowed`; by Levinson's recursion."""
    r = np.empty(ORDER + 1, np.float32)
    autocorrelate(windowed, r)
    taps[:] = 0
    taps[0] = 1
    # A white floor 40 dB down keeps the recursion stable on tones and on digital silence.
    error = r[0] * 1.0001 + 1e-20
    for order in range(1, ORDER + 1):
        reflection = 0.0
        for k in range(order):
            reflection -= taps[k] * r[order - k]
        reflection /= error
        for k in range(order // 2 + 1):
            low, high = taps[k], taps[order - k]
            taps[k], taps[order - k] = low + reflection * high, high + reflection * low
        error *= 1 - reflection * reflection


@kernel
def correlate(x: Floats, taps: Floats, out: Floats) -> None:
    """out[n] = sum of taps[k] x[n + k], for ORDER + 1 taps."""
    for n in range(len(out)):
        total = np.float32(0)
        for k in range(ORDER + 1):
            total += taps[k] * x[n + k]
        out[n] = total
