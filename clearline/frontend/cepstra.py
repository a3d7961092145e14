"""MFCCs that do not depend on the caller's level or microphone, and their deltas."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from clearline.frontend.context import Context
from clearline.frontend.mel import Frames, MelSettings
from clearline.jit import kernel
from clearline.units import RATE, Doubles, Floats

DELTA_REACH = 2
_LIFTER = 22
_QUIETEST_LEVEL = -9.0
_LEVEL_SMOOTHING = 0.04  # seconds
_LEVEL_DECAY = 0.4  # nats a second
_BACKGROUND_RISE = 1.5  # nats a second
_MEMORY = 4.0  # seconds of speech in the mean spectrum
_SHAPE_FLOOR = -10.0


@dataclass(frozen=True)
class CepstraSettings:
    """Levels are natural logs of power."""

    count: int = 13
    look_ahead: float = 0.2  # seconds, so that the level knows of a word before the word starts
    depth: float = 11.0  # bands further below the level are masked, digital silence among them
    headroom: float = 3.5  # the level stays this far above the background, even before anyone speaks
    prior: float = 0.6  # seconds of speech that the training set's mean spectrum counts for


@cache
def cosine_transform(bands: int, count: int) -> Floats:
    """[bands, count], from log powers to cepstra on HTK's scale: log magnitudes, lifter 22."""
    orders = np.arange(count)
    basis = np.sqrt(2 / bands) * np.cos(np.pi * np.outer(np.arange(bands) + 0.5, orders) / bands)
    liftered: Doubles = 0.5 * basis * (1 + _LIFTER / 2 * np.sin(np.pi * orders / _LIFTER))
    return liftered.astype(np.float32)


def speech_shapes(frames: Frames) -> Floats:
    """The spectra of the loud frames, less their energy. Their mean is a CepstraStream's `usual_shape`."""
    loud = frames.energy > frames.energy.max(initial=-np.inf) - 2.5
    shapes: Floats = np.maximum(frames.mel[loud] - frames.energy[loud, None], _SHAPE_FLOOR)
    return shapes


class CepstraStream:
    """Takes out the speech level and the line's colour, both tracked on undamaged frames alone."""

    def __init__(self, mel: MelSettings, settings: CepstraSettings, usual_shape: Floats) -> None:
        self._settings, self._usual_shape, self._seconds = settings, usual_shape, mel.hop / RATE
        self._transform = cosine_transform(mel.bands, settings.count)
        self._context = Context(0, round(settings.look_ahead / self._seconds))
        self._tracker = np.array([_QUIETEST_LEVEL, _QUIETEST_LEVEL, np.inf, settings.prior])
        self._colour = np.zeros(mel.bands)

    def push(self, frames: Frames, damage: Floats, last: bool) -> tuple[Floats, Floats, Floats]:
        """Cepstra, and the damage and loss of the same frames."""
        offsets = _track(
            frames.mel - frames.energy[:, None],
            frames.energy,
            damage,
            self._usual_shape,
            self._seconds,
            self._settings.headroom,
            self._tracker,
            self._colour,
        )
        padded = self._context.push(np.column_stack((frames.mel, offsets, damage, frames.lost)), last)
        now, ahead = self._context.ready(padded), self._context.ready(padded, self._context.after)
        bands = len(self._colour)
        powers = np.exp(now[:, :bands] - ahead[:, bands:-2]) + np.float32(np.exp(-self._settings.depth))
        return np.log(powers) @ self._transform, now[:, -2], now[:, -1]


def deltas(context: Context, padded: Floats) -> Floats:
    """The slope of a regression over DELTA_REACH frames on each side, as in HTK."""
    near = context.ready(padded, 1) - context.ready(padded, -1)
    far = context.ready(padded, 2) - context.ready(padded, -2)
    slopes: Floats = (near + 2 * far) / np.float32(10)
    return slopes


@kernel
def _track(
    shapes: Floats,
    energy: Floats,
    damage: Floats,
    usual_shape: Floats,
    seconds: float,
    headroom: float,
    tracker: Doubles,
    colour: Doubles,
) -> Floats:
    """What to subtract from each band: the level, plus how the mean spectrum differs from the usual one."""
    smooth, peak, background, heard = tracker[0], tracker[1], tracker[2], tracker[3]
    offsets = np.empty_like(shapes)
    for t in range(len(energy)):
        trust = (1.0 - damage[t]) ** 2
        smooth += trust * min(1.0, seconds / _LEVEL_SMOOTHING) * (max(energy[t], peak - 5.0) - smooth)
        peak = max(smooth, peak - trust * _LEVEL_DECAY * seconds, _QUIETEST_LEVEL)
        if trust > 0.25:
            background = min(background + _BACKGROUND_RISE * seconds, max(energy[t], peak - 12.0))
        level = max(peak, background + headroom) if background < np.inf else peak
        weight = trust * seconds * min(1.0, max(0.0, (energy[t] - level + 3.0) / 1.5))
        heard = min(heard + weight, _MEMORY)
        for band in range(len(colour)):
            difference = max(shapes[t, band], _SHAPE_FLOOR) - usual_shape[band]
            colour[band] += weight / heard * (difference - colour[band])
            offsets[t, band] = level + colour[band]
    tracker[0], tracker[1], tracker[2], tracker[3] = smooth, peak, background, heard
    return offsets
