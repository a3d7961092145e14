"""Telling the caller from the line: speech too faint to be theirs, and a voice cut off in mid-word."""

import math
from collections.abc import Iterable, Sequence
from statistics import median

import numpy as np

from clearline.acoustic.interface import Topology
from clearline.answer.meter import BLOCK, LEVEL, SILENT, TAIL, VOICED, measure, voice_level
from clearline.answer.readings import Span
from clearline.units import RATE, Floats, Mask

FAINT = 25.0  # decibels below the caller
_REACH_MS = 200  # a word's own weak sounds lie this near to its loud ones
_AROUND_MS = 80  # the loud part of a word may lie this far outside its span
_STILL_SPEAKING, _ABOVE_BACKGROUND = 14.0, 8.0  # decibels below the caller, and above the line
_SAME_VOICE = 10.0  # decibels by which one caller's words differ; a prompt's echo is fainter
_SHORT = 0.6  # of the caller's usual word
_HIDDEN = 0.4  # share of a word whose loss may have taken all that was loud
_RULED_OUT = -30.0  # nats


def caller_level(sound: Floats, words: Iterable[Span]) -> float:
    return max((voice_level(sound[start:end]) for _, start, end in words), default=SILENT)


def seconds_since_voice(blocks: Floats, level: float) -> float:
    """From the last voice that could be a caller's of this level, to the end of the meter's blocks."""
    theirs = np.flatnonzero((blocks[:, VOICED] > 0) & (blocks[:, LEVEL] > level - _SAME_VOICE))
    return float(len(blocks) - 1 - theirs[-1]) * BLOCK / RATE if len(theirs) else math.inf


def far_from(marked: Mask, reach: int) -> Mask:
    """Frames with no marked one within `reach` on either side."""
    far: Mask = np.convolve(marked, np.ones(2 * reach + 1))[reach:-reach] == 0
    return far


def faint_frames(
    sound: Floats, lost: Floats, paths: Sequence[Sequence[Span]], topology: Topology
) -> Mask | None:
    """What to set aside, if a path holds a word far below the loudest: an echo, or another talker."""
    least, around = max(caller_level(sound, path) for path in paths) - FAINT, topology.frames(_AROUND_MS)
    loud = sound[:, LEVEL] >= least
    faint = [
        slice(start, end)
        for path in paths
        for _, start, end in path
        if not loud[max(0, start - around) : max(start + 1, end - around)].any()
        and lost[start:end].mean() < _HIDDEN
    ]
    if not faint:
        return None
    aside = far_from(loud, topology.frames(_REACH_MS))
    for span in faint:
        aside[span] = ~loud[span]
    return aside


def silence(values: Floats, frames: Mask, topology: Topology) -> None:
    values[frames] = _RULED_OUT / topology.scale
    values[frames, topology.silences] = 0
    if topology.phones:
        values[frames, topology.phones.first] = 0


def cut_in_a_word(tail: Floats, sound: Floats, words: Sequence[Span], end: int) -> bool:
    """Whether a stream that stops at frame `end`, with these last samples, stops while the caller speaks.

    Audio that was trimmed to its last word has faded by then, and that word has its full length.
    """
    heard = sound[:end, LEVEL][sound[:end, LEVEL] > SILENT]
    if not words or len(tail) < TAIL or not len(heard):
        return False
    levels = 10 * np.log10(tail.reshape(-1, TAIL // 8).var(axis=1) + 1e-12)
    now, speaking = levels[-2:].mean(), caller_level(sound, words) - _STILL_SPEAKING
    # The background takes longest to find, and few streams stop loudly enough to need it.
    stands_out = now > speaking and now > np.percentile(heard, 10) + _ABOVE_BACKGROUND
    if stands_out and measure(tail[-BLOCK:])[0, VOICED]:
        return True
    *earlier, last = (min(stop, end) - start for _, start, stop in words)
    short = last < _SHORT * median(earlier or [0])
    return words[-1].end >= end and bool(short or (stands_out and levels.min() > speaking))
