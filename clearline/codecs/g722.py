"""G.722: 16 kHz audio at one byte for each tick of an 8 kHz clock."""

from clearline.codecs.ffmpeg import FFmpegCodec
from clearline.codecs.interface import Codec, Decoder, Encoder
from clearline.codecs.wideband import FILTER_DELAY, Decimator, Interpolator
from clearline.units import Floats

_RATE = 16000
_FILTER_BANK_DELAY = 11


class G722(Codec):
    delay = _FILTER_BANK_DELAY + 2 * FILTER_DELAY

    def __init__(self) -> None:
        self.ticks = len

    def encoder(self, packet_samples: int) -> Encoder:
        codec = FFmpegCodec("g722", "w", _RATE, frame_size=str(2 * packet_samples))
        interpolator = Interpolator(_RATE)
        return lambda samples: codec.encode(interpolator.push(samples))

    def decoder(self) -> Decoder:
        return _G722Decoder()


class _G722Decoder(Decoder):
    def __init__(self) -> None:
        self._codec = FFmpegCodec("g722", "r", _RATE)
        self._decimator = Decimator(_RATE)

    def decode(self, payloads: list[bytes]) -> Floats:
        data = b"".join(payloads)
        return self._decimator.push(self._codec.decode(data, 2 * len(data)))
