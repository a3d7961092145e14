"""Opus (RFC 6716) through libopus, with its own concealment of lost packets."""

import numpy as np

from clearline.codecs.ffmpeg import FFmpegCodec
from clearline.codecs.interface import Codec, Decoder, Encoder
from clearline.codecs.wideband import FILTER_DELAY, Decimator
from clearline.errors import ClearlineError
from clearline.units import RATE, Floats

_CLOCK = 48000
_LOOK_AHEAD = 52
_LONGEST_PACKET = 120 * _CLOCK // 1000
# By then libopus has faded out, and a longer gap should cost nothing more.
_LONGEST_CONCEALMENT = 200 * _CLOCK // 1000
# Ticks in one frame, by the top five bits of a packet: SILK, hybrid and CELT configurations.
_FRAME_TICKS = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4


class Opus(Codec):
    clock = _CLOCK
    delay = _LOOK_AHEAD + FILTER_DELAY
    conceals = True
    framing_bytes = 2

    def __init__(self) -> None:
        self.ticks = _ticks

    def encoder(self, packet_samples: int) -> Encoder:
        packet_ms = 1000 * packet_samples / RATE
        if packet_ms not in (10, 20, 40, 60):
            raise ClearlineError("bad-option", "packet_ms must be 10, 20, 40 or 60 for Opus")
        settings = {"frame_duration": str(packet_ms), "application": "voip", "b": "16000"}
        return FFmpegCodec("libopus", "w", RATE, compression_level="3", **settings).encode

    def decoder(self) -> Decoder:
        return _OpusDecoder()


class _OpusDecoder(Decoder):
    def __init__(self) -> None:
        self._codec = FFmpegCodec("libopus", "r", _CLOCK)
        self._decimator = Decimator(_CLOCK)
        self._empty_frame = b""

    def decode(self, payloads: list[bytes]) -> Floats:
        # A packet that is only a first byte, announcing one frame, makes libopus conceal that frame.
        self._empty_frame = bytes([payloads[-1][0] & 0xFC])
        return self._decimator.push(np.concatenate([self._codec.decode(p, _ticks(p)) for p in payloads]))

    def skip(self, samples: int) -> Floats:
        heard = np.zeros(samples, np.float32)
        if self._empty_frame and samples:
            ticks = min(samples * _CLOCK // RATE, _LONGEST_CONCEALMENT)
            concealed = self.decode([self._empty_frame] * -(-ticks // _ticks(self._empty_frame)))[:samples]
            heard[: len(concealed)] = concealed
        return heard


def _ticks(payload: bytes) -> int:
    if not payload:
        return 0
    frames = (1, 2, 2, payload[1] & 0x3F if len(payload) > 1 else 0)[payload[0] & 3]
    ticks = frames * _FRAME_TICKS[payload[0] >> 3]
    if not 0 < ticks <= _LONGEST_PACKET:
        raise ClearlineError("bad-packet", "the payload is not Opus")
    return ticks
