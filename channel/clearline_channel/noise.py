"""Noise models. Each returns a new array, with levels set against the power of the samples it is given.

`rate` is the share of samples that the noise touches, and
SINR = 10 log10(signal power / (rate x power of one impulse)).
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from clearline.errors import ClearlineError
from clearline.units import RATE, Doubles, Floats

Process = Literal["bernoulli", "poisson"]

# A stretch of a recording counts as a shot when it is among the loudest, and at most 20 dB below the top.
_SHOT_QUANTILE, _SHOT_RANGE = 0.85, 0.01


def power(samples: Floats | Doubles) -> float:
    return float(samples @ samples) / max(len(samples), 1)


def ringing(width: int, hertz: float = 1000) -> Floats:
    """A line's response to an impulse: an oscillation that dies away by 26 dB within `width` samples."""
    age = np.arange(width)
    shape: Floats = np.multiply(
        np.exp(-3 * age / width), np.cos(2 * np.pi * hertz / RATE * age), dtype=np.float32
    )
    return shape


# Pulses of 0.5 to 20 ms, from a sharp tick to a dull thump.
CODEBOOK = tuple(
    ringing(width, hertz)
    for width, hertz in (
        (4, 3000),
        (8, 0),
        (12, 2200),
        (20, 1400),
        (32, 2800),
        (48, 800),
        (80, 1700),
        (160, 300),
    )
)


def replace_bursts(rng: np.random.Generator, samples: Floats, rate: float, width: int = 200) -> Floats:
    """Replace a share of the frames with white noise as strong as the signal (Ding's first noise)."""
    noisy = samples.copy()
    frames, hit = _hit_frames(rng, noisy, rate, width)
    frames[hit] = rng.standard_normal((len(hit), width), np.float32) * power(samples) ** 0.5
    return noisy


def add_shots(
    rng: np.random.Generator,
    samples: Floats,
    recording: Floats,
    rate: float,
    sinr_db: float,
    width: int = 500,
) -> Floats:
    """Add the loudest stretches of a recording to a share of the frames (Ding's second noise)."""
    shots = np.resize(recording, width) if len(recording) < width else recording
    shots = shots[: len(shots) // width * width].reshape(-1, width)
    powers = np.einsum("ij,ij->i", shots, shots) / width
    _require_sound(float(powers.max()))
    rank = int(_SHOT_QUANTILE * len(powers))
    loud = np.flatnonzero(powers >= max(np.partition(powers, rank)[rank], _SHOT_RANGE * powers.max()))
    noisy = samples.copy()
    frames, hit = _hit_frames(rng, noisy, rate, width)
    if len(hit):
        chosen = rng.choice(loud, len(hit))
        frames[hit] += shots[chosen] * np.sqrt(_noise_power(samples, sinr_db) / rate / powers[chosen, None])
    return noisy


def add_impulses(
    rng: np.random.Generator,
    samples: Floats,
    rate: float,
    sinr_db: float,
    process: Process = "bernoulli",
    shape: Floats | None = None,
) -> Floats:
    """Add Gaussian impulses, each filtered by `shape` (Vaseghi and Milner's equation 5).

    A sample starts at most one impulse in a Bernoulli process, and any number in a Poisson process.
    """
    width = 1 if shape is None else len(shape)
    # Impulses may overlap, so they start a little more often than rate / width.
    untouched = 1 - min(rate, 1 - 1e-9)
    if process == "bernoulli":
        starts = np.flatnonzero(rng.random(len(samples), np.float32) < 1 - untouched ** (1 / width))
    else:
        starts = rng.integers(
            max(len(samples), 1), size=rng.poisson(-np.log(untouched) / width * len(samples))
        )
    if not len(starts):
        return samples.copy()
    noise = np.bincount(starts, rng.standard_normal(len(starts)), len(samples)).astype(np.float64, copy=False)
    if shape is not None:
        noise = np.convolve(noise, shape)[: len(samples)]
    return _add(samples, noise.astype(np.float32), sinr_db, power(noise))


def add_pulses(
    rng: np.random.Generator,
    samples: Floats,
    rate: float,
    sinr_db: float,
    codebook: Sequence[Floats] = CODEBOOK,
) -> Floats:
    """Add the output of a two-state HMM: off emits a zero, on emits a codebook pulse of Gaussian height."""
    if rate == 0:
        return samples.copy()
    width = sum(map(len, codebook)) / len(codebook)
    off_to_on = rate / (rate + width * (1 - rate))
    noise = np.zeros(len(samples), np.float32)
    at = 0
    while (at := at + int(rng.geometric(off_to_on)) - 1) < len(noise):
        pulse = codebook[int(rng.random() * len(codebook))][: len(noise) - at]
        noise[at : at + len(pulse)] = pulse * rng.standard_normal()
        at += len(pulse)
    return _add(samples, noise, sinr_db, power(noise))


def add_background(rng: np.random.Generator, samples: Floats, recording: Floats, snr_db: float) -> Floats:
    """Add a looped excerpt. The level is the whole recording's, so its quiet stretches stay quiet."""
    level = power(recording)
    _require_sound(level)
    start = int(rng.integers(len(recording)))
    head = recording[start : start + len(samples)]
    excerpt = np.concatenate([head, np.resize(recording[: len(samples)], len(samples) - len(head))])
    return _add(samples, excerpt, snr_db, level)


def flip_bits(rng: np.random.Generator, payload: bytes, rate: float) -> bytes:
    """Invert each bit with this probability."""
    flips = np.packbits(rng.random(8 * len(payload)) < rate)
    return (np.frombuffer(payload, np.uint8) ^ flips).tobytes()


def _hit_frames(
    rng: np.random.Generator, samples: Floats, rate: float, width: int
) -> tuple[Floats, list[int]]:
    """A view of the samples as rows, and the rows to damage."""
    count = len(samples) // width
    # Rounding at random keeps the rate right on average when there are only a few frames.
    hit = rng.permutation(count)[: int(rate * count + rng.random())]
    return samples[: count * width].reshape(count, width), hit.tolist()


def _noise_power(samples: Floats, ratio_db: float) -> float:
    return float(power(samples) / 10 ** (ratio_db / 10))


def _add(samples: Floats, noise: Floats, ratio_db: float, level: float) -> Floats:
    return samples + noise * np.float32((_noise_power(samples, ratio_db) / level) ** 0.5 if level else 0)


def _require_sound(level: float) -> None:
    if not level > 0:
        raise ClearlineError("bad-option", "the noise recording is silent")
