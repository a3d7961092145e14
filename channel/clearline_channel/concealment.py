"""Hiding loss as telephone stacks do, in the manner of G.711 Appendix I."""

from itertools import pairwise

import numpy as np

from clearline.units import Floats, Mask

_SHORTEST_PITCH, _LONGEST_PITCH = 40, 120  # samples: 200 Hz to 67 Hz
_MATCHED = 160
_HISTORY = _MATCHED + _LONGEST_PITCH
_HELD, _FADED = 80, 480  # full level for 10 ms, silence from 60 ms
_BLEND = 32


def stretches(mask: Mask) -> list[tuple[int, int]]:
    """The start and end of each run of equal values."""
    edges = np.flatnonzero(mask[1:] != mask[:-1]) + 1
    return list(pairwise([0, *edges.tolist(), len(mask)])) if len(mask) else []


class Concealer:
    """Repeats the last pitch period through a gap, fades it out, and blends back into real audio."""

    def __init__(self) -> None:
        self._past = np.zeros(_HISTORY, np.float32)
        self._cycle = self._past
        self._played = 0  # samples of the cycle
        self._since_gap = _BLEND

    def push(self, samples: Floats, lost: Mask) -> Floats:
        heard = np.concatenate([self._past, samples])
        for start, end in stretches(lost):
            stretch = heard[_HISTORY + start : _HISTORY + end]
            if lost[start]:
                if self._since_gap:
                    self._cycle, self._played = _last_period(heard[start : _HISTORY + start]), 0
                stretch[:] = self._repeat(len(stretch))
                self._since_gap = 0
            else:
                blended = stretch[: max(_BLEND - self._since_gap, 0)]
                real = (self._since_gap + 1 + np.arange(len(blended))) / (_BLEND + 1)
                blended[:] = real * blended + (1 - real) * self._repeat(len(blended))
                self._since_gap += len(stretch)
        self._past = heard[-_HISTORY:].copy()
        return heard[_HISTORY:]

    def _repeat(self, length: int) -> Floats:
        age = self._played + np.arange(length)
        self._played += length
        fade = np.interp(age, (_HELD, _FADED), (1, 0))
        return (self._cycle[age % len(self._cycle)] * fade).astype(np.float32)


def _last_period(past: Floats) -> Floats:
    earlier = past[:-_SHORTEST_PITCH]
    energy = np.correlate(earlier * earlier, np.ones(_MATCHED, np.float32))
    likeness = np.correlate(earlier, past[-_MATCHED:]) / np.sqrt(energy + 1e-12)
    return past[int(likeness.argmax()) - _LONGEST_PITCH :].copy()
