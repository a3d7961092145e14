"""What every codec offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from clearline.units import RATE, Floats

Encoder = Callable[[Floats], bytes]


class Decoder(ABC):
    """One stream's state. It gives 8 kHz samples, whatever the codec's own rate."""

    @abstractmethod
    def decode(self, payloads: list[bytes]) -> Floats:
        """Consecutive packets' audio, as long as `Codec.ticks` says."""

    def skip(self, samples: int) -> Floats:
        """Pass over audio that never arrived, and give what the codec would play instead."""
        return np.zeros(samples, np.float32)


class Codec(ABC):
    rate: int = RATE  # of the samples that the encoder takes
    clock: int = RATE  # of RTP timestamps
    delay: int = 0  # 8 kHz samples from the encoder's input to the decoder's output
    conceals: ClassVar[bool] = False  # whether `Decoder.skip` gives more than zeros

    # The timestamp units that a payload spans; a ClearlineError if it cannot be one of this codec's.
    ticks: Callable[[bytes], int]

    @abstractmethod
    def encoder(self, packet_ms: int) -> Encoder:
        """A function from each packet's samples to its payload."""

    @abstractmethod
    def decoder(self) -> Decoder: ...
