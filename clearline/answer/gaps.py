"""Runs of loss long enough to hide a whole word."""

from typing import NamedTuple

import numpy as np

from clearline.units import Floats

_BRIDGED = 0.05  # seconds of audio between two losses that reveal nothing


class Hiding(NamedTuple):
    safe: float  # seconds of loss that hide nothing
    even: float  # and that hide something as likely as not


def word_hiding(pace: float) -> Hiding:
    """For a caller who takes this many seconds from one word to the next: slow words are harder to hide."""
    return Hiding(0.16, min(max(0.85 * pace, 0.36), 0.6))


class Gap(NamedTuple):
    start: int
    end: int
    odds: float  # that it hides something


def find_gaps(lost: Floats, seconds: float, hiding: Hiding) -> list[Gap]:
    """`lost` is the lost share of each frame of this many seconds."""
    if not lost.any():
        return []
    runs: list[list[int]] = []
    for start, end in (
        np.flatnonzero(np.diff(lost > 0.7, prepend=False, append=False)).reshape(-1, 2).tolist()
    ):
        if runs and (start - runs[-1][1]) * seconds <= _BRIDGED:
            runs[-1][1] = end
        else:
            runs.append([start, end])
    each, gaps = lost.tolist(), []
    for start, end in runs:
        excess = sum(each[max(0, start - 1) : end + 1]) * seconds - hiding.safe
        if excess > 0:
            gaps.append(Gap(start, end, (excess / (hiding.even - hiding.safe)) ** 2))
    return gaps
