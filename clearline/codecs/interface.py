"""What every codec offers. Samples go in and come out at 8 kHz, whatever the codec's own rate."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from clearline.units import RATE, Floats

Encoder = Callable[[Floats], bytes]


class Decoder(ABC):
    """One stream's state."""

    @abstractmethod
    def decode(self, payloads: list[bytes]) -> Floats:
        """Consecutive packets' audio, as long as `Codec.ticks` says."""

    def skip(self, samples: int) -> Floats:
        """Pass over audio that never arrived, and give what the codec would play instead."""
        return np.zeros(samples, np.float32)


class Codec(ABC):
    clock: int = RATE  # of RTP timestamps
    delay: int = 0  # samples from the encoder's input to the decoder's output
    conceals: ClassVar[bool] = False  # whether `Decoder.skip` gives more than zeros
    framing_bytes: ClassVar[int] = 0  # at the start of a payload, which say how long it lasts

    # The timestamp units that a payload spans; a ClearlineError if it cannot be one of this codec's.
    ticks: Callable[[bytes], int]

    def announces_silence(self, payload: bytes) -> bool:
        """Whether the payload ends in the codec's own comfort noise."""
        return False

    @abstractmethod
    def encoder(self, packet_samples: int) -> Encoder:
        """A function from each packet's samples to its payload."""

    @abstractmethod
    def decoder(self) -> Decoder: ...
