"""Checking the arrays that users hand in."""

import numpy as np
from numpy.typing import ArrayLike

from clearline.codecs.pcm import FULL_SCALE
from clearline.errors import ClearlineError
from clearline.units import Floats

# Some programs write floats on the scale of 32-bit integers; nothing real is louder.
_LOUDEST = 2.0**32


def as_samples(values: ArrayLike) -> Floats:
    """A mono float32 copy with full scale 1, from floats on that scale or from 16-bit integers."""
    array = np.asarray(values)
    if array.ndim != 1:
        raise ClearlineError("bad-audio", f"samples must be one channel, not an array of shape {array.shape}")
    if array.dtype == np.int16:
        return array.astype(np.float32) / np.float32(FULL_SCALE)
    if array.dtype.kind != "f":
        raise ClearlineError("bad-audio", f"samples must be floats or int16, not {array.dtype}")
    require_finite(array, "bad-audio")
    return array.astype(np.float32)


def require_finite(samples: Floats, code: str) -> None:
    if not float(np.abs(samples).max(initial=0)) <= _LOUDEST:
        raise ClearlineError(code, "the audio holds NaN, infinite or absurd samples")
