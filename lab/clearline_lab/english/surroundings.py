"""What a telephone call holds beside the caller: music, tones, echo and overload."""

import numpy as np

from clearline.units import RATE, Floats
from clearline_channel.noise import add_background

_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_TABLE = 512


def music(rng: np.random.Generator, length: int) -> Floats:
    """A few made-up instruments in one key and tempo, sometimes with a drum."""
    out, beat, key = np.zeros(length, np.float32), int(rng.uniform(0.12, 0.4) * RATE), rng.uniform(55, 110)
    t = np.arange(8 * beat, dtype=np.float32)
    for octave in rng.integers(4, size=rng.integers(2, 5)):
        harmonics = np.arange(1, max(2, int(3900 / (key * 2 ** (octave + 1)))))
        strengths = rng.random(len(harmonics)) * harmonics ** -rng.uniform(0.3, 2)
        wave = (strengths @ np.sin(np.outer(harmonics, np.arange(_TABLE)) * 2 * np.pi / _TABLE)).astype("f4")
        envelope = np.exp(-t / (rng.lognormal(0.7, 1) * beat)) * np.minimum(1, t / rng.uniform(20, 400))
        bent = t + rng.choice([0, 0, 2, 5]) * np.sin(t * 2 * np.pi * 5.5 / RATE)
        at = 0
        while at < length:
            size = min(beat * int(rng.choice([1, 1, 2, 4, 8])), length - at)
            hertz = key * 2 ** (octave + rng.choice(_SCALE) / 12)
            out[at : at + size] += (
                wave[(bent[:size] * (hertz * _TABLE / RATE)).astype(int) % _TABLE] * envelope[:size]
            )
            at += size
    if rng.random() < 0.5:
        hit = rng.standard_normal(beat) * np.exp(-t[:beat] / rng.uniform(80, 600)) * rng.uniform(0.5, 3)
        out += np.resize(np.pad(hit * out.std(), (0, beat * int(rng.integers(3)))), length).astype("f4")
    return out


def tones(rng: np.random.Generator, length: int) -> Floats:
    """One or two sines of any pitch, on and off."""
    t = np.arange(length)
    sines = np.sin(np.outer(rng.uniform(300, 2200, rng.integers(1, 3)), t) * 2 * np.pi / RATE).sum(axis=0)
    on, off = (rng.uniform(0.06, 1) * RATE for _ in range(2))
    sound: Floats = (sines * (t % (on + off) < on)).astype(np.float32)
    return sound


def surround(rng: np.random.Generator, x: Floats, other_voice: Floats) -> Floats:
    """`other_voice` is as long as `x`."""
    kind = rng.random()
    if kind < 0.06:
        return add_background(rng, x, music(rng, len(x)), rng.uniform(4, 22))
    if kind < 0.08:
        return add_background(rng, x, tones(rng, len(x)), rng.uniform(3, 30))
    if kind < 0.11:
        return add_background(rng, x, other_voice, rng.uniform(20, 40))
    if kind < 0.13:
        delay = min(len(x), int(rng.uniform(0.04, 0.4) * RATE))
        return x + np.pad(x, (delay, 0))[: len(x)] * np.float32(10 ** (-rng.uniform(10, 28) / 20))
    if kind < 0.16:
        limit = np.abs(x).max() * 10 ** (-rng.uniform(10, 32) / 20)
        return np.clip(x, -limit, limit).astype(np.float32)
    return x
