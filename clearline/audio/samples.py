"""Checking the arrays that users hand in."""

import numpy as np
from numpy.typing import ArrayLike

from clearline.codecs.pcm import FULL_SCALE
from clearline.errors import ClearlineError
from clearline.units import Floats


def as_samples(values: ArrayLike) -> Floats:
    """Mono float32 with full scale 1, from floats on that scale or from 16-bit integers."""
    array = np.asarray(values)
    if array.ndim != 1:
        raise ClearlineError(
            "bad-samples", f"samples must be one channel, not an array of shape {array.shape}"
        )
    if array.dtype == np.int16:
        return array.astype(np.float32) / np.float32(FULL_SCALE)
    if array.dtype.kind != "f":
        raise ClearlineError("bad-samples", f"samples must be floats or int16, not {array.dtype}")
    if not np.isfinite(array).all():
        raise ClearlineError("bad-samples", "the samples hold NaN or infinity")
    return array.astype(np.float32, copy=False)
