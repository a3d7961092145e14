"""What sets a tone apart from a vowel: no voice holds its pitch and loudness so still, or lacks harmonics."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearline.jit import kernel

REMEMBERED = 32  # frames
# The purer and higher a line, the sooner it is believed. Each row has the frames needed, the most that
# frequency (in Hz) and power (as a ratio) may vary over them, the most power of any other line against this
# one's, and the lowest frequency.
_STEADY = (
    (2, 1.0, 1.03, 0.0004, 0.0),
    (4, 1.5, 1.06, 0.003, 0.0),
    (4, 0.3, 1.03, 0.001, 0.0),
    (4, 3.0, 1.3, 0.01, 750.0),
    (6, 1.5, 1.15, 4.0, 750.0),
    (8, 0.8, 4.0, 0.003, 0.0),
    (8, 2.0, 4.0, 0.02, 750.0),
    (10, 1.6, 1.15, 0.03, 0.0),
    (16, 3.0, 1.4, 4.0, 0.0),
)
_PAIRS_ONLY = 2  # the first rows: loss may leave few whole frames of a busy tone
_SAME_LINE_HZ = 12.0
_BEATING_FRAMES, _SMOOTHED = 17, 12
_BEATING_SHARE, _BEATING_HZ, _BEATING_RATIO = 0.85, 2.5, 1.2
_BEAT = 0.2  # least mean size of the power's second difference, against the power
_TWO_LINES = 2.1  # or, if they beat too fast to show, least power against the height of one
_LOSS_SLACK = 5.0  # lost frames spoil the smoothing, so the limits are this much wider
_LOSS_SHARE = 0.99  # and a vowel would pass them, so the lines must then be all that there is


@kernel
def is_steady(frames: NDArray[Any], now: int, run: int) -> bool:
    """Whether the last `run` frames of the ring, up to `now`, end in a line that holds still."""
    hz = frames[now % REMEMBERED].hz
    lowest, highest, weakest, strongest, other, heard, voiced = hz, hz, np.inf, 0.0, 0.0, 0, 0
    partner, unseen = frames[now % REMEMBERED].second_hz, 0
    for back in range(run):
        frame = frames[(now - back) % REMEMBERED]
        if frame.lost or frame.hole:
            continue
        if abs(frame.hz - hz) < _SAME_LINE_HZ:
            own_hz, own, beside_hz, beside = frame.hz, frame.power, frame.second_hz, frame.second
        elif abs(frame.second_hz - hz) < _SAME_LINE_HZ:
            own_hz, own, beside_hz, beside = frame.second_hz, frame.second, frame.hz, frame.power
        elif frame.chord and 2 * unseen < heard:
            own_hz, own, beside_hz, beside = hz, frame.power, frame.second_hz, frame.second
            unseen += 1
        else:
            return False
        is_pair = beside > 0.1 * own and abs(beside_hz - partner) < _SAME_LINE_HZ / 4
        other = max(other, (frame.third if is_pair else beside) / own)
        lowest, highest = min(lowest, own_hz), max(highest, own_hz)
        weakest, strongest = min(weakest, own), max(strongest, own)
        heard, voiced = heard + 1, voiced + frame.voiced
        for row in range(0 if is_pair else _PAIRS_ONLY, len(_STEADY)):
            needed, spread, ratio, impurity, floor = _STEADY[row]
            still = highest - lowest < spread and strongest < ratio * weakest
            if heard == needed and still and other < impurity and hz > floor and 3 * voiced < heard:
                return True
    return False


@kernel
def is_beating(frames: NDArray[Any], now: int, run: int) -> bool:
    """Whether the run ends in lines too close to tell apart, whose sum holds still once it is smoothed."""
    if (
        run < _BEATING_FRAMES
        or frames[now % REMEMBERED].band < _BEATING_SHARE**2 * frames[now % REMEMBERED].total
    ):
        return False
    beat, power, height, triples = 0.0, 0.0, 0.0, 0
    for back in range(_BEATING_FRAMES - 2):
        a, b, c = (
            frames[(now - back) % REMEMBERED],
            frames[(now - back - 1) % REMEMBERED],
            frames[(now - back - 2) % REMEMBERED],
        )
        if a.hz and b.hz and c.hz and not (a.lost or b.lost or c.lost):
            beat, power, triples = beat + abs(a.band - 2 * b.band + c.band), power + b.band, triples + 1
            height += b.power
    if triples < 4 or (beat < _BEAT * power and power < _TWO_LINES * height):
        return False
    slack, share = (1.0, _BEATING_SHARE) if triples == _BEATING_FRAMES - 2 else (_LOSS_SLACK, _LOSS_SHARE)
    if beat < _BEAT * power:
        slack /= 4  # a fast beat is smoothed away altogether
    lowest, highest, weakest, strongest = np.inf, 0.0, np.inf, 0.0
    for first in range(_BEATING_FRAMES - _SMOOTHED + 1):
        band, moment, total, weights, voiced = 1e-30, 0.0, 0.0, 1e-30, 0
        for at in range(_SMOOTHED):
            frame = frames[(now - first - at) % REMEMBERED]
            if frame.hz and not frame.lost:
                weight = np.sin(np.pi * (at + 0.5) / _SMOOTHED) ** 2
                band, total, weights = (
                    band + weight * frame.band,
                    total + weight * frame.total,
                    weights + weight,
                )
                moment, voiced = moment + weight * frame.band * frame.centre_hz, voiced + frame.voiced
        if band < share * total or 3 * voiced >= _SMOOTHED:
            return False
        lowest, highest = min(lowest, moment / band), max(highest, moment / band)
        weakest, strongest = min(weakest, band / weights), max(strongest, band / weights)
    return highest - lowest < slack * _BEATING_HZ and strongest < _BEATING_RATIO**slack * weakest
