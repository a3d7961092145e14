"""GSM 06.10 at full rate: 33 bytes for each 20 ms. FFmpeg decodes it, and libsndfile encodes it."""

from io import BytesIO

import soundfile

from clearline.codecs.ffmpeg import FFmpegCodec
from clearline.codecs.interface import Codec, Decoder, Encoder
from clearline.codecs.pcm import to_int16
from clearline.errors import ClearlineError
from clearline.units import RATE, Floats

_FRAME_BYTES, _FRAME_SAMPLES = 33, 160


class Gsm(Codec):
    def __init__(self) -> None:
        self.ticks = _ticks

    def encoder(self, packet_samples: int) -> Encoder:
        if packet_samples % _FRAME_SAMPLES:
            raise ClearlineError("bad-option", "packet_ms must be 20, 40 or 60 for GSM")
        written = BytesIO()
        file = soundfile.SoundFile(written, "w", RATE, 1, "GSM610", format="RAW")

        def encode(samples: Floats) -> bytes:
            written.seek(0)
            file.write(to_int16(samples))
            return written.getvalue()[: written.tell()]

        return encode

    def decoder(self) -> Decoder:
        return _GsmDecoder()


class _GsmDecoder(Decoder):
    def __init__(self) -> None:
        self._codec = FFmpegCodec("gsm", "r", RATE)

    def decode(self, payloads: list[bytes]) -> Floats:
        data = b"".join(payloads)
        return self._codec.decode(data, _ticks(data))


def _ticks(payload: bytes) -> int:
    frames, rest = divmod(len(payload), _FRAME_BYTES)
    if rest:
        raise ClearlineError("bad-packet", f"the payload is not GSM, whose frames are {_FRAME_BYTES} bytes")
    return frames * _FRAME_SAMPLES
