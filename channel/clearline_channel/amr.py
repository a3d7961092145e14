"""AMR-NB for the emulated line, by OpenCORE's library, as PyAV's FFmpeg is built without an encoder.

This stands for a call's radio leg, and is no RTP payload format: a payload is just the frames' speech bits.
"""

import ctypes
import weakref
from ctypes.util import find_library
from functools import cache
from typing import Literal

import numpy as np

from clearline.codecs.interface import Codec, Decoder, Encoder
from clearline.codecs.pcm import decode_pcm, encode_pcm
from clearline.errors import ClearlineError
from clearline.units import Floats

AmrName = Literal["amr-nb", "amr-nb-7.4", "amr-nb-4.75"]
_FRAME_SAMPLES = 160
_LARGEST_FRAME = 32  # bytes, with its header
_NO_DATA = 15  # a frame type


class Amr(Codec):
    conceals = True
    delay = 40

    def __init__(self, mode: int, frame_bytes: int) -> None:
        self.mode, self.frame_bytes = mode, frame_bytes
        self.ticks = lambda payload: len(payload) // frame_bytes * _FRAME_SAMPLES

    def encoder(self, packet_samples: int) -> Encoder:
        if packet_samples % _FRAME_SAMPLES:
            raise ClearlineError("bad-option", "packet_ms must be 20, 40 or 60 for AMR")
        return _AmrEncoder(self.mode)

    def decoder(self) -> Decoder:
        return _AmrDecoder(self)


AMR_CODECS: dict[str, Codec] = {"amr-nb": Amr(7, 31), "amr-nb-7.4": Amr(4, 19), "amr-nb-4.75": Amr(0, 12)}


def frame_header(frame_type: int) -> bytes:
    """As in an .amr file, marked as undamaged."""
    return bytes([frame_type << 3 | 4])


class _AmrEncoder:
    def __init__(self, mode: int) -> None:
        self._mode, self._state = mode, ctypes.c_void_p(_library().Encoder_Interface_init(0))
        weakref.finalize(self, _library().Encoder_Interface_exit, self._state)

    def __call__(self, samples: Floats) -> bytes:
        return b"".join(map(self._frame, samples.reshape(-1, _FRAME_SAMPLES)))

    def _frame(self, samples: Floats) -> bytes:
        speech = ctypes.create_string_buffer(encode_pcm(samples))  # the encoder filters it in place
        frame = ctypes.create_string_buffer(_LARGEST_FRAME)
        size = _library().Encoder_Interface_Encode(self._state, self._mode, speech, frame, 0)
        return frame.raw[1:size]


class _AmrDecoder(Decoder):
    def __init__(self, codec: Amr) -> None:
        self._codec, self._state = codec, ctypes.c_void_p(_library().Decoder_Interface_init())
        weakref.finalize(self, _library().Decoder_Interface_exit, self._state)

    def decode(self, payloads: list[bytes]) -> Floats:
        data, size, header = b"".join(payloads), self._codec.frame_bytes, frame_header(self._codec.mode)
        return self._play([header + data[start : start + size] for start in range(0, len(data), size)])

    def skip(self, samples: int) -> Floats:
        return self._play([frame_header(_NO_DATA)] * (samples // _FRAME_SAMPLES))

    def _play(self, frames: list[bytes]) -> Floats:
        speech = np.zeros((len(frames), _FRAME_SAMPLES), np.int16)
        for frame, row in zip(frames, speech, strict=True):
            _library().Decoder_Interface_Decode(
                self._state, frame.ljust(_LARGEST_FRAME, b"\0"), row.ctypes, 0
            )
        return decode_pcm(speech.tobytes())


@cache
def _library() -> ctypes.CDLL:
    if not (name := find_library("opencore-amrnb")):
        raise ClearlineError("bad-option", "AMR needs OpenCORE's library: `apt install libopencore-amrnb0`")
    library = ctypes.CDLL(name)
    library.Encoder_Interface_init.restype = library.Decoder_Interface_init.restype = ctypes.c_void_p
    return library
