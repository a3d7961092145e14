"""The keypad's tones (ITU-T Q.23): one row's frequency and one column's."""

from typing import Any

import numpy as np

from clearline.jit import kernel
from clearline.keys import MISSED
from clearline.tones.peaks import BIN_HZ, is_in_a_series
from clearline.units import Floats

NAMES = " 123A456B789C*0#D" + MISSED  # by the numbers that `follow_keys` gives
DOUBT = len(NAMES) - 1
_ROWS, _COLUMNS = (697.0, 770.0, 852.0, 941.0), (1209.0, 1336.0, 1477.0, 1633.0)
_TOLERANCE = 0.025  # senders may be 1.5 % off, and 3.5 % is no key
_TWIST = 0.08  # least power of the weaker line, against the stronger
_PURITY = 0.04  # most power of any third line, against the stronger
_WOBBLE_HZ = 6.0
_DOWN_FRAMES, _UP_FRAMES, _CLEAR_PAUSE_FRAMES = 3, 3, 8
_UP = 0.1  # of a line's power while the key was down
_FRAGMENT = 0.03  # of the last key's power: sound this loud beside a loss may be what is left of a press
_RECENT_FRAMES, _KEYING_FRAMES = 100, 1000

KEY_STATE = np.dtype(
    [
        *(
            (name, np.float64)
            for name in ("row_hz", "column_hz", "row", "column", "power", "fragment", "lull")
        ),
        *((name, np.int64) for name in ("rising", "seen", "down", "low", "last", "row_bin", "column_bin")),
        *((name, np.int64) for name in ("down_until", "earlier_until", "lost_at", "fragment_at", "doubt")),
    ]
)


@kernel
def follow_keys(state: Any, frame: Any, power: Floats, now: int) -> int:
    """Hear one frame. Gives the number of a key that has just gone down, DOUBT, or 0."""
    if frame.lost:
        state.lost_at = now
    if state.down:
        row, column = power[state.row_bin], power[state.column_bin]
        state.low = state.low + 1 if row < _UP * state.row or column < _UP * state.column else 0
        if not state.low:
            state.down_until = now
        elif state.low == _UP_FRAMES:
            state.down = 0
    elif frame.lost and (frame.total > state.fragment or now - state.fragment_at > _RECENT_FRAMES):
        state.fragment, state.fragment_at = frame.total, now
        state.lull = np.inf
    elif not frame.lost:
        state.lull = min(state.lull, frame.total)
    key, row_hz, column_hz = _key(frame)
    same = (
        key == state.rising and max(abs(row_hz - state.row_hz), abs(column_hz - state.column_hz)) < _WOBBLE_HZ
    )
    state.seen = state.seen + 1 if same else 1
    state.rising, state.row_hz, state.column_hz = key, row_hz, column_hz
    if key and state.seen >= _DOWN_FRAMES and not state.down and not is_in_a_series(power, frame):
        # A short break with loss in it may have been a pause, or only the loss.
        state.doubt = key == state.last and state.lost_at > state.down_until > now - _CLEAR_PAUSE_FRAMES - 1
        if state.lull > _UP * frame.total:
            state.fragment = 0  # it was this press's start
        state.earlier_until = state.down_until
        state.row_bin, state.column_bin = round(row_hz / BIN_HZ), round(column_hz / BIN_HZ)
        state.row, state.column, state.power = power[state.row_bin], power[state.column_bin], frame.total
        state.down, state.last, state.low, state.down_until = key, key, 0, now
        return key
    keying = state.last and now - state.down_until < _KEYING_FRAMES
    unexplained = state.lull < _UP * state.fragment and now - state.fragment_at < _RECENT_FRAMES
    if state.doubt or (keying and unexplained and state.fragment > _FRAGMENT * state.power):
        state.doubt = state.fragment = 0
        return DOUBT
    return 0


@kernel
def _key(frame: Any) -> tuple[int, float, float]:
    if not frame.hz or frame.second < _TWIST * frame.power or frame.third > _PURITY * frame.power:
        return 0, 0.0, 0.0
    low, high = min(frame.hz, frame.second_hz), max(frame.hz, frame.second_hz)
    for row in range(4):
        for column in range(4):
            if abs(low / _ROWS[row] - 1) < _TOLERANCE and abs(high / _COLUMNS[column] - 1) < _TOLERANCE:
                return 1 + 4 * row + column, low, high
    return 0, 0.0, 0.0
