"""L16: big-endian 16-bit mono, at a whole multiple of 8 kHz."""

from clearline.codecs.interface import Codec, Decoder, Encoder
from clearline.codecs.pcm import decode_pcm, encode_pcm
from clearline.codecs.wideband import FILTER_DELAY, Decimator, Interpolator
from clearline.errors import ClearlineError
from clearline.units import RATE, Floats


class L16(Codec):
    def __init__(self, rate: int) -> None:
        self.clock = rate
        self.delay = 0 if rate == RATE else 2 * FILTER_DELAY
        self.ticks = _ticks

    def encoder(self, packet_samples: int) -> Encoder:
        interpolator = Interpolator(self.clock)
        return lambda samples: encode_pcm(interpolator.push(samples), ">")

    def decoder(self) -> Decoder:
        return _L16Decoder(self.clock)


class _L16Decoder(Decoder):
    def __init__(self, rate: int) -> None:
        self._decimator = Decimator(rate)

    def decode(self, payloads: list[bytes]) -> Floats:
        return self._decimator.push(decode_pcm(b"".join(payloads), ">"))


def _ticks(payload: bytes) -> int:
    if len(payload) % 2:
        raise ClearlineError("bad-packet", "an L16 payload must have an even length")
    return len(payload) // 2
