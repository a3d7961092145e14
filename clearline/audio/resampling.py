"""Sample-rate conversion, whole or streaming."""

from typing import cast

import numpy as np
import soxr

from clearline.errors import ClearlineError
from clearline.units import RATE, Floats

LOWEST_RATE = 4000
HIGHEST_RATE = 384_000


class Resampler:
    """Converts one mono stream. The output does not depend on how the input was cut."""

    def __init__(self, rate: float, to: float = RATE) -> None:
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise ClearlineError(
                "bad-rate", f"the sample rate is {rate:g} Hz; it must be {LOWEST_RATE} to {HIGHEST_RATE} Hz"
            )
        self._stream = None if rate == to else soxr.ResampleStream(rate, to, 1, "float32", "HQ")

    def push(self, samples: Floats, last: bool = False) -> Floats:
        """The output that is ready. It lags the input until `last`, which ends the stream."""
        if self._stream is None:
            return samples
        return cast(Floats, self._stream.resample_chunk(np.ascontiguousarray(samples, np.float32), last))

    def finish(self) -> Floats:
        return self.push(np.zeros(0, np.float32), last=True)


def resample(samples: Floats, rate: float, to: float = RATE) -> Floats:
    return Resampler(rate, to).push(samples, last=True)
