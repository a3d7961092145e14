"""Taking a tone's lines out of the audio, and leaving whatever was said under it."""

from functools import cache

import numpy as np

from clearline.jit import kernel
from clearline.tones.peaks import BINS, HOP, LOBE, WINDOW
from clearline.units import Floats, Mask

_STILL = 0.7  # least ratio of a line's weakest frame to its strongest
_FAINTEST = 1e-4  # of the strongest line
_HISS = np.random.default_rng(0).standard_normal(4001).astype(np.float32)
_WINDOW_POWER = 40.0  # of white noise in one bin, against that of a sample


@cache
def waves() -> Floats:
    """Each bin's cosine and sine, [BINS, 2, WINDOW]."""
    angles = 2 * np.pi * np.outer(np.arange(BINS), np.arange(WINDOW)) / 256
    return np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)


@kernel
def find_lines(samples: Floats, top: int, window: Floats, basis: Floats, notched: Mask) -> None:
    """Mark the bins around the strongest line, and around any other that is alike in all these frames."""
    weakest, strongest = np.full(BINS, np.inf), np.zeros(BINS)
    for start in range(0, len(samples) - WINDOW + 1, HOP):
        for k in range(BINS):
            cosine, sine = _project(samples[start:], window, basis[k])
            weakest[k] = min(weakest[k], cosine**2 + sine**2)
            strongest[k] = max(strongest[k], cosine**2 + sine**2)
    notched[:] = False
    notched[max(top - LOBE - 2, 0) : top + LOBE + 3] = True
    for k in range(LOBE, BINS - 1):
        is_peak = strongest[k - 1] < strongest[k] >= strongest[k + 1]
        if is_peak and weakest[k] > max(_STILL * strongest[k], _FAINTEST * strongest[top]):
            notched[k - LOBE : k + LOBE + 1] = True


@kernel
def mute(out: Floats, first: int, hops: int, floor: float, now: int) -> None:
    """Leave only hiss as loud as the line's own, since to some models a hole in the noise is a sound."""
    level = np.sqrt(floor / (BINS * _WINDOW_POWER))
    for i in range(hops * HOP):
        out[first * HOP + i] = level * _HISS[(now * HOP + i) % len(_HISS)]


@kernel
def subtract(
    samples: Floats, out: Floats, notched: Mask, window: Floats, basis: Floats, floor: float, now: int
) -> float:
    """Swap one frame's share of the notched bins in `out` for hiss. Gives the power that they held."""
    power, level = 0.0, np.float32(np.sqrt(3 * floor / BINS))
    for k in range(1, BINS - 1):
        if notched[k]:
            cosine, sine = _project(samples, window, basis[k])
            power += float(cosine**2 + sine**2)
            at = 2 * (now * BINS + k) % (len(_HISS) - 1)
            a, b, cosines, sines = level * _HISS[at], level * _HISS[at + 1], basis[k, 0], basis[k, 1]
            for i in range(WINDOW):
                change = (a * window[i] - cosine) * cosines[i] + (b * window[i] - sine) * sines[i]
                out[i] += change / np.float32(128)
    return power


@kernel
def _project(samples: Floats, window: Floats, wave: Floats) -> tuple[np.float32, np.float32]:
    cosine, sine, cosines, sines = np.float32(0), np.float32(0), wave[0], wave[1]
    for i in range(WINDOW):
        cosine += samples[i] * window[i] * cosines[i]
        sine += samples[i] * window[i] * sines[i]
    return cosine, sine
