"""Cutting audio into payloads."""

import numpy as np

from clearline.codecs.interface import Codec
from clearline.units import Floats


class Framer:
    """Turns a stream of samples, in pieces of any length, into payloads of one duration."""

    def __init__(self, codec: Codec, packet_samples: int) -> None:
        self._encode = codec.encoder(packet_samples)
        self._size = packet_samples
        self._waiting = np.zeros(0, np.float32)

    def push(self, samples: Floats, last: bool = False) -> list[bytes]:
        """With `last`, silence fills the final packet."""
        joined = np.concatenate([self._waiting, samples])
        if last:
            joined = np.pad(joined, (0, -len(joined) % self._size))
        whole = len(joined) - len(joined) % self._size
        self._waiting = joined[whole:].copy()
        return [self._encode(packet) for packet in joined[:whole].reshape(-1, self._size)]
