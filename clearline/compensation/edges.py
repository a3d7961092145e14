"""Fades audio out before each gap and in after it. A hard edge is a click that drowns the weaker bands."""

import numpy as np

from clearline.jit import kernel
from clearline.units import Audio, Floats, Mask

_FADE = 16  # samples
_RISE = np.square(np.sin(np.linspace(0, np.pi / 2, _FADE + 2, dtype=np.float32)[1:-1]))


class EdgeFader:
    """One stream. Output lags by 2 ms, and does not depend on how the input is cut.

    Gaps are left silent: a codec's concealment would start with a step, now that its edges are faded.
    """

    def __init__(self) -> None:
        self._samples = np.zeros(0, np.float32)
        self._lost = np.zeros(0, np.bool_)
        self._since_gap = _FADE

    def push(self, audio: Audio) -> Audio:
        samples = np.concatenate((self._samples, audio.samples), dtype=np.float32)
        lost = np.concatenate((self._lost, audio.lost))
        end = len(samples) if audio.last else max(0, len(samples) - _FADE)
        self._since_gap = _fade(samples, lost, len(self._samples), self._since_gap, _RISE)
        self._samples, self._lost = samples[end:].copy(), lost[end:].copy()
        return Audio(samples[:end], lost[:end], audio.last)


@kernel
def _fade(samples: Floats, lost: Mask, first: int, since_gap: int, rise: Floats) -> int:
    """Fade in place at the edges from `first` on. `since_gap` counts heard samples, and is given back."""
    for n in range(np.uint64(first), np.uint64(len(samples))):
        if lost[n]:
            if since_gap:
                for back in range(min(_FADE, int(n))):
                    samples[int(n) - 1 - back] *= rise[back]
            samples[n], since_gap = 0, 0
        elif since_gap < _FADE:
            samples[n] *= rise[since_gap]
            since_gap += 1
    return since_gap
