"""G.711 mu-law and A-law, as look-up tables."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clearline.codecs.interface import Codec, Decoder, Encoder
from clearline.codecs.pcm import FULL_SCALE, to_int16
from clearline.units import Floats, Longs


class Law(Codec):
    """A companding law, given as the 16-bit level of each of the 256 codes."""

    def __init__(self, levels: Longs) -> None:
        self.ticks = len
        self._levels = levels
        self._samples = (levels / FULL_SCALE).astype(np.float32)

    @cached_property
    def _codes(self) -> NDArray[np.uint8]:
        """The nearest code to each 16-bit sample, indexed by the sample's bits."""
        order = np.argsort(self._levels, kind="stable")
        edges = (self._levels[order][1:] + self._levels[order][:-1]) / 2
        every_sample = np.arange(65536).astype(np.int16)
        return order[np.searchsorted(edges, every_sample, side="right")].astype(np.uint8)

    def encode(self, samples: Floats) -> bytes:
        return self._codes.take(to_int16(samples).view(np.uint16)).tobytes()

    def decode(self, payload: bytes) -> Floats:
        return self._samples.take(np.frombuffer(payload, np.uint8))

    def encoder(self, packet_samples: int) -> Encoder:
        return self.encode

    def decoder(self) -> Decoder:
        return _LawDecoder(self)


class _LawDecoder(Decoder):
    def __init__(self, law: Law) -> None:
        self._law = law

    def decode(self, payloads: list[bytes]) -> Floats:
        return self._law.decode(b"".join(payloads))


def _mu_levels() -> Longs:
    code = np.arange(256) ^ 0xFF
    size: Longs = ((8 * (code & 15) + 132) << (code >> 4 & 7)) - 132
    return np.where(code & 0x80, -size, size)


def _a_levels() -> Longs:
    code = np.arange(256) ^ 0x55
    segment, step = code >> 4 & 7, 16 * (code & 15) + 8
    size: Longs = np.where(segment, (step + 256) << np.maximum(segment - 1, 0), step)
    return np.where(code & 0x80, size, -size)


MU_LAW = Law(_mu_levels())
A_LAW = Law(_a_levels())
