"""What the samples say of themselves, before any model: how loud, whether voiced, and how far clipped."""

import numpy as np

from clearline.jit import kernel
from clearline.units import Floats

LEVEL, VOICED, CLIPPED = range(3)  # the columns: decibels of full scale, 0 or 1, and a share of the samples
SILENT = -120.0
BLOCK = 320
TAIL = 2 * BLOCK
_SHORTEST_PERIOD, _LONGEST_PERIOD = 16, 120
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
        blocks = np.concatenate((self._blocks, _NOTHING))
        wanted = np.arange(self._frame + 1, self._frame + frames + 1) * self._step // BLOCK - 1
        rows = blocks[np.minimum(wanted - self._first, len(blocks) - 1)]
        self._frame += frames
        done = min(self._frame * self._step // BLOCK - 1 - self._first, len(blocks) - 1)
        self._blocks, self._first = blocks[done:-1], self._first + done
        return rows


def voice_level(sound: Floats) -> float:
    """The loudest voiced row. Knocks and static may be louder, but have no pitch."""
    return float(sound[sound[:, VOICED] > 0, LEVEL].max(initial=SILENT))


def clipped_share(sound: Floats) -> float:
    """Of the samples in the loudest speech."""
    loud = sound[(sound[:, VOICED] > 0) & (sound[:, LEVEL] > voice_level(sound) - _LOUD), CLIPPED]
    return max(0.0, float(loud.mean()) - _UNCLIPPED) if len(loud) else 0.0


@kernel
def measure(samples: Floats) -> Floats:
    """A row for each whole block."""
    rows, x = np.zeros((len(samples) // BLOCK, 3), np.float32), np.empty(BLOCK, np.float32)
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
        for i in range(BLOCK):
            powers[i + 1] = powers[i] + x[i] * x[i]
        rows[block, LEVEL] = 10 * np.log10(powers[BLOCK] / BLOCK + 1e-12)
        rows[block, CLIPPED] = flat / BLOCK
        if rows[block, LEVEL] < -80:
            continue
        # Rumble is like itself at any short lag, so a pitch must come after a dip.
        dipped = False
        for lag in range(2, _LONGEST_PERIOD + 1):
            match, later = np.float32(0), x[lag:]
            for i in range(span):
                match += x[i] * later[i]
            dipped = dipped or bool(match < 0)
            most = powers[span] * (powers[lag + span] - powers[lag])
            if dipped and lag >= _SHORTEST_PERIOD and match > 0 and match * match > _PERIODIC**2 * most:
                rows[block, VOICED] = 1
                break
    return rows
