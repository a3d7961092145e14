"""G.729: 10 bytes for each 10 ms, and at the end of a payload perhaps Annex B's 2 bytes for silence."""

import numpy as np

from clearline.codecs.ffmpeg import FFmpegCodec
from clearline.codecs.interface import Codec, Decoder, Encoder
from clearline.errors import ClearlineError
from clearline.units import RATE, Floats

_FRAME_BYTES, _FRAME_SAMPLES = 10, 80
_SILENCE_BYTES = 2
# By then the decoder has faded out, and a longer gap should cost nothing more.
_LONGEST_CONCEALMENT = 20  # frames


class G729(Codec):
    conceals = True

    def __init__(self) -> None:
        self.ticks = _ticks

    def announces_silence(self, payload: bytes) -> bool:
        return len(payload) % _FRAME_BYTES == _SILENCE_BYTES

    def encoder(self, packet_samples: int) -> Encoder:
        raise ClearlineError("bad-option", "G.729 can be received but not sent: FFmpeg has no encoder")

    def decoder(self) -> Decoder:
        return _G729Decoder()


class _G729Decoder(Decoder):
    def __init__(self) -> None:
        self._codec = FFmpegCodec("g729", "r", RATE)

    def decode(self, payloads: list[bytes]) -> Floats:
        data = b"".join(payload[: len(payload) - len(payload) % _FRAME_BYTES] for payload in payloads)
        return self._codec.decode(data, _ticks(data))

    def skip(self, samples: int) -> Floats:
        heard = np.zeros(samples, np.float32)
        if frames := min(samples // _FRAME_SAMPLES, _LONGEST_CONCEALMENT):
            # FFmpeg takes a frame of zeros as an erased one.
            heard[: frames * _FRAME_SAMPLES] = self.decode([bytes(frames * _FRAME_BYTES)])
        return heard


def _ticks(payload: bytes) -> int:
    frames, rest = divmod(len(payload), _FRAME_BYTES)
    if rest not in (0, _SILENCE_BYTES):
        raise ClearlineError("bad-packet", f"the payload is not G.729, whose frames are {_FRAME_BYTES} bytes")
    return frames * _FRAME_SAMPLES
