"""Two recordings made into one turn, as when a caller adds "please" to an answer."""

import numpy as np

from clearline.units import RATE, Floats

_BLOCK = RATE // 100
_FAINT = 1e-3  # of the speech's power
_MARGIN = 6  # blocks kept beyond the last sound
_LONGEST_PAUSE = RATE // 4
_FADE = np.linspace(1, 0, 40, dtype=np.float32)


def beside(rng: np.random.Generator, answer: Floats, aside: Floats, after: bool) -> Floats:
    """The aside is about as loud as the answer, and the pause between them is short."""
    aside = aside * np.float32(np.sqrt(_level(answer) / _level(aside)) * 10 ** (rng.normal(-2, 3) / 20))
    first, second = (answer, aside) if after else (aside, answer)
    pause = np.zeros(int(_LONGEST_PAUSE * rng.random() ** 2), np.float32)
    return np.concatenate([_without_its_tail(first), pause, _without_its_tail(second[::-1])[::-1]])


def _powers(samples: Floats) -> Floats:
    blocks = np.pad(samples, (0, -len(samples) % _BLOCK)).reshape(-1, _BLOCK)
    powers: Floats = np.einsum("ij,ij->i", blocks, blocks) / np.float32(_BLOCK)
    return powers


def _level(samples: Floats) -> float:
    return float(np.percentile(_powers(samples), 90)) + 1e-10


def _without_its_tail(samples: Floats) -> Floats:
    last = np.flatnonzero(_powers(samples) > _FAINT * _level(samples)).max(initial=0)
    kept = samples[: (last + _MARGIN) * _BLOCK].copy()
    kept[-len(_FADE) :] *= _FADE[: len(kept)]
    return kept
