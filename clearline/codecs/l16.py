"""L16: big-endian 16-bit mono, at a whole multiple of 8 kHz."""

from functools import partial

from clearline.audio.resampling import Decimator
from clearline.codecs.interface import Codec, Decoder, Encoder
from clearline.codecs.pcm import decode_pcm, encode_pcm
from clearline.errors import ClearlineError
from clearline.units import RATE, Floats


class L16(Codec):
    def __init__(self, rate: int) -> None:
        self.rate = self.clock = rate
        self.delay = 0 if rate == RATE else Decimator.DELAY
        self.ticks = _ticks

    def encoder(self, packet_ms: int) -> Encoder:
        return partial(encode_pcm, order=">")

    def decoder(self) -> Decoder:
        return _L16Decoder(self.rate)


class _L16Decoder(Decoder):
    def __init__(self, rate: int) -> None:
        self._decimator = Decimator(rate)

    def decode(self, payloads: list[bytes]) -> Floats:
        return self._decimator.push(decode_pcm(b"".join(payloads), ">"))


def _ticks(payload: bytes) -> int:
    if len(payload) % 2:
        raise ClearlineError("bad-packet", "an L16 payload must have an even length")
    return len(payload) // 2
