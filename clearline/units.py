"""The sample rate and array types that every stage shares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RATE = 8000

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Audio(NamedTuple):
    """A piece of one stream: mono samples at RATE with full scale 1, and which of them never arrived."""

    samples: Floats
    lost: Mask
    last: bool = False
