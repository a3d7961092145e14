"""One stream's audio without its tones, and the keys that were among them."""

import numpy as np

from clearline.frontend.fft import fft_plan
from clearline.keys import Press
from clearline.tones.dtmf import DOUBT, KEY_STATE, NAMES
from clearline.tones.notch import waves
from clearline.tones.peaks import BINS, FRAME, HOP, taper
from clearline.tones.scanning import OVERLAP, STATE, Work, scan
from clearline.tones.steadiness import REMEMBERED
from clearline.units import Audio, Floats, Mask


class ToneFilter:
    """Output does not depend on how the input is cut, and is the input bit for bit where there is no tone.

    It lags by 20 to 30 ms, and by up to 240 ms more while a sound may yet prove to be a tone.
    """

    def __init__(self, position: int = 0) -> None:
        self._first = position
        self._samples = self._out = np.zeros(OVERLAP, np.float32)
        self._lost = np.zeros(OVERLAP, np.bool_)
        self._early = OVERLAP
        self._state, self._keys = np.zeros(1, STATE), np.zeros(1, KEY_STATE)
        self._frames, self._notched = np.zeros(REMEMBERED, FRAME), np.zeros(BINS, np.bool_)
        self._covered = np.zeros(0, np.int64)  # hops
        self._press: Press | None = None

    def push(self, audio: Audio) -> tuple[Audio, int, Press | None]:
        """The audio that is ready, and how many samples were used: all, unless they stop at a key's press."""
        before = len(self._samples)
        samples = np.concatenate((self._samples, audio.samples), dtype=np.float32)
        out = np.concatenate((self._out, audio.samples), dtype=np.float32)
        lost = np.concatenate((self._lost, audio.lost))
        covered = np.zeros(len(samples) // HOP, np.bool_)
        work = Work(samples, out, covered, self._notched, taper(), waves())
        heard, held, key = scan(work, lost, self._state, self._keys, self._frames, *fft_plan())
        if np.count_nonzero(covered):
            self._covered = np.union1d(self._covered, np.flatnonzero(covered) + self._state["now"][0] - heard)
        end = heard * HOP + OVERLAP if key else len(samples)
        last = audio.last and not key
        ready = end if last else (heard - held) * HOP
        if last and self._state["hz"][0]:
            out[heard * HOP :] = 0
        self._samples, self._out = samples[ready:end].copy(), out[ready:end].copy()
        self._lost = lost[ready:end].copy()
        press = self._follow(key) if key or self._press else None
        start, self._early = self._early, max(self._early - ready, 0)
        return Audio(out[start:ready], lost[start:ready], last), end - before, press

    def _follow(self, key: int) -> Press | None:
        state, press = self._keys[0], Press(NAMES[key], 0, in_band=True) if key else None
        if press and key != DOUBT:
            if self._press:
                self._press.until = self._first + HOP * int(state["earlier_until"] + 1)
            self._press = press
        if self._press:
            self._press.until = self._first + HOP * int(state["down_until"] + 1)
        return press

    def cover(self, lost: Floats, first: int, step: int) -> Floats:
        """Add speech that a tone lay over to the loss of frames that start at the sample `first`.

        The model hears what is left of it, but a word may have gone with the tone.
        """
        if not len(self._covered):
            return lost
        hops = (first - self._first + OVERLAP + step // 2 + step * np.arange(len(lost) + 1)) // HOP
        covered: Mask = np.isin(hops[:-1], self._covered)
        self._covered = self._covered[self._covered >= hops[-1]]
        return np.maximum(lost, covered)
