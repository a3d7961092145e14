"""Following tones from frame to frame. Frame t starts at hop t, and is the last to change it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clearline.jit import kernel
from clearline.tones.dtmf import DOUBT, follow_keys
from clearline.tones.notch import find_lines, mute, subtract
from clearline.tones.peaks import BIN_HZ, HOP, WINDOW, describe, is_in_a_series, spectra
from clearline.tones.steadiness import REMEMBERED, is_beating, is_steady
from clearline.units import Floats, Ints, Mask
from clearline.vectors import LANES

OVERLAP = WINDOW - HOP
_LONGEST_RUN = 24  # frames that may wait to be judged
_NEAR_HZ = 110.0  # how far the strongest line may move among lines that beat
_DRIFT_HZ = 8.0  # and a steady line
_ONE_LINE = 1.7  # the most power around a line that has no neighbour, against its height
_PARTNER = 0.01  # least power of a second line that matters, against the first
_EDGE = 5  # hops that are muted where a tone starts or stops, as its click is in every bin
_SOONEST = 3  # frames in which any tone can be known
_HOLE = 12  # samples
_MISSES = 3  # frames without a tone that end it
_NOTHING_ELSE = 5e-4  # of a tone's power; G.711's own noise is a third of this
# A tone that has been heard is known again at once: for so many frames, if it is this pure and as loud.
_RECALLED, _PURE, _AS_LOUD = 500, 0.995, 4.0
_GONE = 1e-3  # of the power that a tone had when it was found
# Speech under a tone is this much of the tone's power, and this far above the line's noise for some frames.
_UNDER, _ABOVE_FLOOR, _SPOKEN_FRAMES = (_NOTHING_ELSE, 10.0), 8.0, 5
_FIRST_FORMANT_HZ = 900.0  # a notch above this leaves a word easy to know
_COVER_FRAMES = 50  # a whole word, since one is known to be there and little of it may have been heard
_FLOOR_RISE, _FLOOR_SMOOTHING, _LOWEST_FLOOR = 1.02, 0.1, 1e-9

STATE = np.dtype(
    [
        *((name, np.float64) for name in ("floor", "run_hz", "last_hz")),
        *((name, np.float64) for name in ("hz", "drift", "power")),  # the tone's
        *((name, np.int64) for name in ("now", "held", "run", "voiced", "age", "misses", "muting")),
        *((name, np.int64) for name in ("spoken", "covering", "recalled_until")),
    ]
)


class Work(NamedTuple):
    samples: Floats
    out: Floats
    covered: Mask  # for each hop, whether a tone lay over speech
    notched: Mask  # for each bin
    window: Floats
    basis: Floats


@kernel
def scan(
    work: Work,
    lost: Mask,
    states: NDArray[Any],
    keys: NDArray[Any],
    frames: NDArray[Any],
    order: Ints,
    twiddles: Floats,
) -> tuple[int, int, int]:
    """Hear the new frames until a key goes down. Gives their end, how many of them must wait, and the key."""
    state = states[0]
    first, any_lost = state.held, _any(lost)
    count = max((len(work.samples) - OVERLAP) // HOP, first)
    for start in range(first, count, LANES):
        lanes = min(LANES, count - start)
        powers, totals, tops = spectra(work.samples[start * HOP :], lanes, work.window, order, twiddles)
        for lane in range(lanes):
            t, power, frame = start + lane, powers[:, lane], frames[state.now % REMEMBERED]
            describe(power, totals[lane], tops[lane], frame)
            frame.lost = any_lost and _any(lost[t * HOP : t * HOP + WINDOW])
            key = follow_keys(keys[0], frame, power, state.now)
            if not (state.hz or frame.lost):
                _follow_floor(state, frame.total)
            frame.hole = state.run > 0 and not key and _has_hole(work.samples, t * HOP)
            if state.hz:
                _go_on(state, frame, power, t, work)
            _extend_run(state, frame)
            if state.run >= _SOONEST and not (frame.lost or frame.hole):
                steady = 0 < key < DOUBT or is_steady(frames, state.now, state.run)
                if (steady or is_beating(frames, state.now, state.run)) and not is_in_a_series(power, frame):
                    _begin(state, frames, t, tops[lane], work)
                    state.drift = _DRIFT_HZ if steady and frame.band < _ONE_LINE * frame.power else _NEAR_HZ
                elif not state.hz and _is_back(state, frame, power, work.notched):
                    _begin(state, frames, t, tops[lane], work)
            if state.covering:
                work.covered[t], state.covering = True, state.covering - 1
            state.now += 1
            state.held = min(state.held + 1, max(state.run, _EDGE + _MISSES if state.hz else 0))
            if key:
                return t + 1, state.held, key
    return count, state.held, 0


@kernel
def _follow_floor(state: Any, power: float) -> None:
    if not state.floor or power < state.floor / 2:
        state.floor = max(power, _LOWEST_FLOOR)
    elif power < 2 * state.floor:
        state.floor += _FLOOR_SMOOTHING * (power - state.floor)
    else:
        state.floor *= _FLOOR_RISE


@kernel
def _any(flags: Mask) -> bool:
    found = False
    for i in range(len(flags)):
        found |= flags[i]
    return found


@kernel
def _has_hole(samples: Floats, start: int) -> bool:
    """Whether a frame meets digital silence, which is how many recorders write a lost packet."""
    for at in (start, start + WINDOW // 2, start + WINDOW - _HOLE):
        zeros = 0
        while zeros < _HOLE and not samples[at + zeros]:
            zeros += 1
        if zeros == _HOLE:
            return True
    return False


@kernel
def _is_near(frame: Any, hz: float, within: float) -> bool:
    has_partner = frame.second > _PARTNER * frame.power and abs(frame.second_hz - hz) < within
    return bool(frame.hz and (abs(frame.hz - hz) < within or has_partner))


@kernel
def _is_back(state: Any, frame: Any, power: Floats, notched: Mask) -> bool:
    """Whether this is the last tone again. Loss cuts one into pieces that are too short to judge alone."""
    if state.now >= state.recalled_until or frame.voiced:
        return False
    own = 0.0
    for k in range(len(notched)):
        own += power[k] * notched[k]
    as_loud = 1 / _AS_LOUD < frame.power / state.power < _AS_LOUD
    return bool(own > _PURE * frame.total and as_loud and _is_near(frame, state.last_hz, state.drift))


@kernel
def _extend_run(state: Any, frame: Any) -> None:
    """Count the frames in a row that could belong to one tone."""
    if state.hz and not state.misses:
        state.run = 0
    elif (frame.lost or frame.hole) and state.run:
        state.run = state.run + 1 if frame.total or state.run < _LONGEST_RUN else 0
    elif state.run and (_is_near(frame, state.run_hz, _NEAR_HZ) or frame.chord) and state.voiced < 4:
        state.run += 1
    else:
        state.run, state.voiced = 1 if frame.hz else 0, 0
    # The edge of a gap must not lead the run to another sound.
    if frame.hz and (state.run <= 1 or not (frame.lost or frame.hole)):
        state.run_hz, state.voiced = frame.hz, state.voiced + 1 if frame.voiced else 0
    state.run = min(state.run, _LONGEST_RUN, state.held + 1)


@kernel
def _begin(state: Any, frames: NDArray[Any], t: int, top: int, work: Work) -> None:
    """Take a tone that has just been found out of the frames that waited."""
    frame, first = frames[state.now % REMEMBERED], t + 1 - state.run
    state.floor = min(state.floor, max(frame.total - frame.band, _LOWEST_FLOOR) * 2)
    if state.hz:  # one tone has followed another
        _mute_end(state, t, work)
    heard = work.samples[max(first + 2, t - 4) * HOP : t * HOP + WINDOW]
    find_lines(heard, top, work.window, work.basis, work.notched)
    state.hz, state.power = frame.hz, frame.power
    state.age = state.misses = state.spoken = 0
    for i in range(first * HOP, t * HOP + WINDOW):
        work.out[i] = work.samples[i]
    for at in range(first, t + 1):
        _remove(state, frames[(state.now - t + at) % REMEMBERED], at, state.now - t + at, work)


@kernel
def _go_on(state: Any, frame: Any, power: Floats, t: int, work: Work) -> None:
    stands_out = (
        _is_near(frame, state.hz, state.drift) and not frame.voiced and frame.power > _GONE * state.power
    )
    under_speech = 0.4 < power[round(state.hz / BIN_HZ)] / state.power < 1.8
    state.misses = 0 if stands_out or under_speech or (frame.lost and frame.total) else state.misses + 1
    _remove(state, frame, t, state.now, work)
    if state.misses == _MISSES:
        _mute_end(state, t, work)
        state.last_hz, state.recalled_until = state.hz, state.now + _RECALLED
        state.hz = state.muting = 0


@kernel
def _mute_end(state: Any, t: int, work: Work) -> None:
    back = min(state.held, _EDGE + _MISSES - 2)
    mute(work.out, t - back, back + 1, state.floor, state.now - back)


@kernel
def _remove(state: Any, frame: Any, t: int, now: int, work: Work) -> None:
    """Subtract the tone from frame t. Where little else is left, that is its distortion, and goes too."""
    samples, out = work.samples[t * HOP :], work.out[t * HOP :]
    tone = subtract(samples, out, work.notched, work.window, work.basis, state.floor, now)
    rest, tone = frame.total - tone, max(tone, state.power)
    if frame.lost or rest < _NOTHING_ELSE * tone:
        state.muting = WINDOW // HOP
    if state.muting or state.age < _EDGE:
        mute(work.out, t, 1, state.floor, now)
    state.age, state.muting = state.age + 1, max(state.muting - 1, 0)
    if state.hz < _FIRST_FORMANT_HZ and not (frame.lost or state.misses):
        spoken = max(_UNDER[0] * tone, _ABOVE_FLOOR * state.floor) < rest < _UNDER[1] * tone
        state.spoken = state.spoken + 1 if spoken else 0
        if state.spoken >= _SPOKEN_FRAMES:
            state.covering = _COVER_FRAMES
            work.covered[t - min(state.age - 1, _EDGE + _MISSES) : t + 1] = True
