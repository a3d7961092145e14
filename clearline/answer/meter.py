"""What the samples say of themselves, before any model: how loud, whether voiced, and how far clipped."""

import numpy as np

from clearline.jit import kernel
from clearline.units import Floats
from clearline.vectors import LANES, load, spread, store

LEVEL, VOICED, CLIPPED = range(3)  # the columns: decibels of full scale, 0 or 1, and a share of the samples
SILENT = -120.0
BLOCK = 320
TAIL = 2 * BLOCK
_SHORTEST_PERIOD, _LONGEST_PERIOD = 16, 120
_LAGS = 4 * LANES  # tried at once
_PERIODIC = 0.55
_NOTHING = np.array([[SILENT, 0, 0]], np.float32)
_LOUD = 12.0  # decibels below the loudest voiced block
_UNCLIPPED = 0.06  # a codec's steps alone put this many samples at the peak


class Meter:
    """One stream's blocks, kept until the model's scores catch up with them."""

    def __init__(self, step: int) -> None:
        self._step = step
        self._samples = self.tail = np.zeros(0, np.float32)  # `tail` is the end of the audio so far
        self._blocks, self._first, self._frame = _NOTHING, -1, 0

    def push(self, samples: Floats) -> None:
        self.tail = np.concatenate((self.tail, samples[-TAIL:]))[-TAIL:]
        samples = np.concatenate((self._samples, samples), dtype=np.float32)
        self._samples = samples[len(samples) // BLOCK * BLOCK :].copy()
        self._blocks = np.concatenate((self._blocks, measure(samples)))

    def take(self, frames: int) -> Floats:
        """A row for each of the next frames: the last block that ends within it, if the audio has one."""
        rows = _rows(self._blocks, self._first, self._frame, frames, self._step)
        self._frame += frames
        done = min(self._frame * self._step // BLOCK - 1 - self._first, len(self._blocks))
        self._blocks, self._first = self._blocks[done:], self._first + done
        return rows


@kernel
def _rows(blocks: Floats, first: int, frame: int, frames: int, step: int) -> Floats:
    rows = np.empty((frames, 3), np.float32)
    for t in range(frames):
        block = (frame + t + 1) * step // BLOCK - 1 - first
        for column in range(3):
            rows[t, column] = blocks[block, column] if block < len(blocks) else _NOTHING[0, column]
    return rows


@kernel
def voice_level(sound: Floats) -> float:
    """The loudest voiced row. Knocks and static may be louder, but have no pitch."""
    level = SILENT
    for t in range(len(sound)):
        if sound[t, VOICED] and sound[t, LEVEL] > level:
            level = float(sound[t, LEVEL])
    return level


@kernel
def clipped_share(sound: Floats) -> float:
    """Of the samples in the loudest speech."""
    least, clipped, count = voice_level(sound) - _LOUD, 0.0, 0
    for t in range(len(sound)):
        if sound[t, VOICED] and sound[t, LEVEL] > least:
            clipped, count = clipped + sound[t, CLIPPED], count + 1
    return max(0.0, clipped / count - _UNCLIPPED) if count else 0.0


@kernel
def measure(samples: Floats) -> Floats:
    """A row for each whole block."""
    rows, x = np.zeros((len(samples) // BLOCK, 3), np.float32), np.zeros(BLOCK + _LAGS, np.float32)
    matches = np.empty(_LAGS, np.float32)
    span, powers = BLOCK - _LONGEST_PERIOD, np.zeros(BLOCK + 1, np.float32)
    for block in range(len(rows)):
        raw = samples[block * BLOCK : (block + 1) * BLOCK]
        mean, peak, flat = np.float32(0), np.float32(0), 0
        for i in range(BLOCK):
            mean += raw[i] / np.float32(BLOCK)
            peak = max(peak, abs(raw[i]))
        for i in range(BLOCK):
            x[i] = raw[i] - mean
            flat += abs(raw[i]) > np.float32(0.97) * peak
        power = np.float32(0)
        for i in range(BLOCK):
            power += x[i] * x[i]
            powers[i + 1] = power
        rows[block, LEVEL] = 10 * np.log10(powers[BLOCK] / BLOCK + 1e-12)
        rows[block, CLIPPED] = flat / BLOCK
        if rows[block, LEVEL] < -80:
            continue
        # Rumble is like itself at any short lag, so a pitch must come after a dip.
        dipped = False
        for lag in range(2, _LONGEST_PERIOD + 1):
            if (lag - 2) % _LAGS == 0:
                _correlate(x, span, lag, matches)
            match = matches[(lag - 2) % _LAGS]
            dipped = dipped or bool(match < 0)
            most = powers[span] * (powers[lag + span] - powers[lag])
            if dipped and lag >= _SHORTEST_PERIOD and match > 0 and match * match > _PERIODIC**2 * most:
                rows[block, VOICED] = 1
                break
    return rows


@kernel
def _correlate(x: Floats, span: int, lag: int, matches: Floats) -> None:
    """Of x[:span] with later samples, for _LAGS lags from this one."""
    a = b = c = d = spread(0)
    for i in range(span):
        a, b = a + x[i] * load(x, (i + lag,)), b + x[i] * load(x, (i + lag + LANES,))
        c, d = c + x[i] * load(x, (i + lag + 2 * LANES,)), d + x[i] * load(x, (i + lag + 3 * LANES,))
    for part, sums in enumerate((a, b, c, d)):
        store(matches, (part * LANES,), sums)
