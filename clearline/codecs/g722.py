"""G.722: 16 kHz audio at one byte for each tick of an 8 kHz clock."""

from clearline.audio.resampling import Decimator
from clearline.codecs.ffmpeg import FFmpegCodec
from clearline.codecs.interface import Codec, Decoder, Encoder
from clearline.units import Floats

_RATE = 16000
_FILTER_BANK_DELAY = 11


class G722(Codec):
    rate = _RATE
    delay = _FILTER_BANK_DELAY + Decimator.DELAY

    def __init__(self) -> None:
        self.ticks = len

    def encoder(self, packet_ms: int) -> Encoder:
        return FFmpegCodec("g722", "w", _RATE, frame_size=str(_RATE * packet_ms // 1000)).encode

    def decoder(self) -> Decoder:
        return _G722Decoder()


class _G722Decoder(Decoder):
    def __init__(self) -> None:
        self._codec = FFmpegCodec("g722", "r", _RATE)
        self._decimator = Decimator(_RATE)

    def decode(self, payloads: list[bytes]) -> Floats:
        data = b"".join(payloads)
        return self._decimator.push(self._codec.decode(data, 2 * len(data)))
