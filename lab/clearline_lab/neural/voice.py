"""Changes to how a clip was spoken and recorded: voice, pace, room and microphone."""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from clearline.jit import kernel
from clearline.units import RATE, Floats


@kernel
def change_speed(x: Floats, factor: float) -> Floats:
    """Play `factor` times as fast, which moves pitch and formants alike (cubic interpolation)."""
    out = np.empty(max(0, int((len(x) - 3) / factor)), np.float32)
    for i in range(len(out)):
        at = int(i * factor)
        u, a, b, c, d = i * factor - at, x[at], x[at + 1], x[at + 2], x[at + 3]
        out[i] = b + 0.5 * u * (c - a + u * (2 * a - 5 * b + 4 * c - d + u * (3 * (b - c) + d - a)))
    return out


@kernel
def change_pace(x: Floats, factor: float, wobble: float, phase: float) -> Floats:
    """Speak `factor` times as fast in the same voice, give or take `wobble` (overlap-add of like pieces)."""
    hop, reach = 96, 44
    out, fade = (
        np.empty(int(2 * len(x) / factor) + hop, np.float32),
        np.linspace(0, 1, hop).astype(np.float32),
    )
    written, follow, wanted = 0, 0, 0.0
    while max(follow, wanted + reach) + hop <= len(x) and written + hop <= len(out):
        natural, best, best_match = x[follow : follow + hop], 0, -np.inf
        for start in range(max(0, int(wanted) - reach), int(wanted) + reach):
            piece, match, power = x[start : start + hop], np.float32(0), np.float32(1e-12)
            for i in range(hop):
                match += natural[i] * piece[i]
                power += piece[i] * piece[i]
            if match / np.sqrt(power) > best_match:
                best, best_match = start, match / np.sqrt(power)
        for i in range(hop):
            out[written + i] = natural[i] + fade[i] * (x[best + i] - natural[i])
        written, follow = written + hop, best + hop
        wanted += hop * factor * (1 + wobble * np.sin(phase + wanted / 500))
    return out[:written]


def _wander(rng: np.random.Generator, length: int, knots: int) -> Floats:
    """A line through evenly spaced standard normal points."""
    return np.interp(np.linspace(0, knots - 1, length), range(knots), rng.standard_normal(knots)).astype("f4")


def swell(rng: np.random.Generator, length: int) -> Floats:
    """A gain that drifts by a few decibels within each syllable, as stress does."""
    gain: Floats = np.exp(0.3 * _wander(rng, length // 16 + 1, 2 + length // 1000))
    return gain.repeat(16)[:length]


def other_voice(rng: np.random.Generator, mel: Floats) -> Floats:
    """Move each formant on its own, and sharpen or blur them all: log-mel frames of another throat."""
    bands = np.arange(mel.shape[1], dtype=np.float32)
    sources = np.clip(bands + 0.6 * _wander(rng, len(bands), 5), 0, bands[-1])
    warp = np.maximum(0, 1 - np.abs(bands[:, None] - sources))
    blur = np.exp(-np.square(bands[:, None] - bands) / 12)
    sharpness = np.float32(rng.uniform(-0.35, 0.35))
    changed: Floats = mel @ (warp + sharpness * (warp - blur / blur.sum(axis=0) @ warp))
    return changed


def in_room(rng: np.random.Generator, x: Floats, responses: Sequence[Floats]) -> Floats:
    if responses and rng.random() < 0.3:
        tail = responses[int(rng.integers(len(responses)))]
        tail = tail[np.abs(tail).argmax() :][: RATE // 2].copy()
    else:
        length = int(rng.uniform(0.1, 0.6) * RATE)
        tail = (rng.standard_normal(length) * np.exp(-6.9 * np.arange(length) / length)).astype(np.float32)
    tail *= 10 ** (-rng.uniform(0, 15) / 20) / (np.linalg.norm(tail) + 1e-9)
    tail[0] = 1
    wet: Floats = signal.fftconvolve(x, tail)[: len(x)]
    return wet


def through_microphone(rng: np.random.Generator, x: Floats) -> Floats:
    """A random tilt and resonances, and sometimes the band edges of a telephone."""
    sections = [[1, rng.uniform(-0.6, 0.6), 0, 1, rng.uniform(-0.6, 0.4), 0]]
    for _ in range(2):
        angle, gain = rng.uniform(0.1, 3.0), 10 ** (rng.uniform(-9, 9) / 40)
        width, middle = np.sin(angle) / rng.uniform(1, 5), -2 * np.cos(angle)
        sections.append(
            [1 + width * gain, middle, 1 - width * gain, 1 + width / gain, middle, 1 - width / gain]
        )
    for sign, hertz in ((-1, rng.uniform(100, 400)), (1, rng.uniform(2900, 3800))):
        if rng.random() < 0.3:
            angle = 2 * np.pi * hertz / RATE
            edge, width = (1 - sign * np.cos(angle)) / 2, np.sin(angle) / 1.414
            sections.append([edge, 2 * sign * edge, edge, 1 + width, -2 * np.cos(angle), 1 - width])
    table = np.array(sections)
    # The offset keeps the filters' decay into digital silence clear of slow subnormal numbers.
    filtered: Floats = signal.sosfilt((table / table[:, 3:4]).astype(np.float32), x + np.float32(1e-12))
    return filtered
