"""The neural model's inputs: log-mel energies made independent of the caller's level."""

import numpy as np

from clearline.frontend.mel import Frames
from clearline.jit import kernel
from clearline.units import Floats

PLANES = 4
_RANGE = 16.0  # nats below the running level at which everything is equally silent
_SHAPE_MEMORY = 0.997  # a frame
_SHAPE_PRIOR = 8.0  # frames


class InputStream:
    """Four planes a frame: the spectrum relative to the running level, the voice's mean spectral shape so
    far, the share of the frame that was lost, and how far the level has just risen."""

    def __init__(self, bands: int) -> None:
        self._memory = np.zeros(bands + 2, np.float32)  # weighted sums of shape, their weight, the last level
        self._memory[-1] = np.inf

    def push(self, frames: Frames) -> Floats:
        """[frames, bands, PLANES]"""
        return _planes(frames.mel, frames.energy, frames.level, frames.lost, self._memory)


@kernel
def _planes(mel: Floats, energy: Floats, level: Floats, lost: Floats, memory: Floats) -> Floats:
    count, bands = mel.shape
    planes = np.empty((count, bands, PLANES), np.float32)
    spectrum, shape = np.empty(bands, np.float32), np.empty(bands, np.float32)
    for t in range(count):
        rise = max(level[t] - memory[bands + 1], np.float32(0))
        memory[bands + 1] = level[t]
        # Loud frames count most, and a new peak discounts what was taken for speech before it.
        weight = np.float32(np.exp(0.5 * min(energy[t] - level[t], 0.0)) * (1 - lost[t]))
        keep = np.float32(_SHAPE_MEMORY * np.exp(-0.5 * rise))
        memory[bands] = keep * memory[bands] + weight
        share = np.float32(0.5 / (memory[bands] + _SHAPE_PRIOR))
        row, peak, middle = mel[t], level[t], energy[t] - np.float32(5)
        for band in range(bands):
            memory[band] = keep * memory[band] + weight * max(row[band] - middle, np.float32(-10))
            spectrum[band] = (max(row[band] - peak, np.float32(-_RANGE)) + np.float32(8)) * np.float32(0.3)
            shape[band] = memory[band] * share
        for band in range(bands):
            planes[t, band, 0], planes[t, band, 1] = spectrum[band], shape[band]
            planes[t, band, 2], planes[t, band, 3] = 2 * lost[t], rise
    return planes
