"""Sparing the phone network the middle of long pauses, which are most of a call.

The whole-word network hears everything, at a fraction of the cost, and its scores come two steps sooner.
While it is sure that nobody speaks, the phone network dozes and its scores are the blank's. On waking, it
first hears the last few steps that it missed, so to it a long pause is only a shorter one.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from clearline.acoustic.english.network import PhoneNetwork
from clearline.acoustic.english.shape import UNITS
from clearline.acoustic.neural.network import FRAMES_A_STEP
from clearline.units import Floats, Ints

_SURE = 0.03  # the chance of speech below which a step is quiet
_PATIENCE = 12  # quiet steps before dozing
_MADE_UP = 24  # missed steps that are heard on waking
_BLANK = np.where(np.arange(len(UNITS)), -30, 0).astype(np.float32)[None]


class Dozing:
    """One stream's phone network."""

    def __init__(self, network: PhoneNetwork) -> None:
        self.memory = network.new_memory()
        self._quiet = 0
        self._missed: Floats | None = None

    def choose(
        self, frames: Floats, quiet: list[bool], heard: list[Floats], first: int
    ) -> tuple[list[int], int]:
        """Add the frames to be heard to `heard`, whose scores will start at the row `first`.

        Gives each step's row of scores, or -1 if it is skipped, and the row after the last.
        """
        rows: list[int] = []
        dozes = []
        for is_quiet in quiet:
            self._quiet = self._quiet + 1 if is_quiet else 0
            dozes.append(self._quiet > _PATIENCE)
        for dozing, run in groupby(dozes):
            count = len(list(run))
            own = frames[FRAMES_A_STEP * len(rows) :][: FRAMES_A_STEP * count]
            if self._missed is not None:
                own, self._missed = np.concatenate((self._missed, own)), None
            if dozing:
                self._missed = own[-FRAMES_A_STEP * _MADE_UP :].copy()
                rows += [-1] * count
            else:
                heard.append(own)
                first += len(own) // FRAMES_A_STEP
                rows += range(first - count, first)
        return rows, first


def phone_scores(
    network: PhoneNetwork, frames: Floats, steps: Ints, streams: Sequence[Dozing], speaking: Floats
) -> Floats:
    """`network.forward`, given the chance of speech that came with each step."""
    quiet, heard, rows, ends = (speaking < _SURE).tolist(), [frames[:0]], list[int](), [0]
    for stream, count in zip(streams, steps.tolist(), strict=True):
        start, end = len(rows), len(rows) + count
        own, after = stream.choose(
            frames[FRAMES_A_STEP * start : FRAMES_A_STEP * end], quiet[start:end], heard, ends[-1]
        )
        rows += own
        ends.append(after)
    counts = np.diff(ends).astype(np.int32)
    scores = network.forward(np.concatenate(heard), counts, [stream.memory for stream in streams])
    return np.concatenate((scores, _BLANK)).take(rows, axis=0)
