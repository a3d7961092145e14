"""16-bit audio in chunks of any length, as clients without RTP send it."""

import struct
from collections.abc import Iterator

from clearline.audio.resampling import Resampler
from clearline.codecs.pcm import decode_pcm
from clearline.errors import ClearlineError
from clearline.units import RATE, Floats
from clearline_server.scheduler import BULK_SAMPLES

_WAV_PREAMBLE = 12
_LONGEST_HEADER = 65536
_CHUNK = struct.Struct("<4sI")
_FORMAT = struct.Struct("<HHIIHH")
_PCM_FORMATS = (1, 0xFFFE)


class PcmStream:
    """Little-endian at a given rate, unless the stream starts with a WAV header that says otherwise."""

    def __init__(self, rate: float, channels: int = 1, needs_header: bool = False) -> None:
        self.seconds = 0.0  # taken so far
        self._rate, self._channels, self._needs_header = rate, channels, needs_header
        self._resampler = Resampler(rate)
        self._held = bytearray()
        self._started = False
        self._half_frame = b""

    def push(self, data: bytes) -> Iterator[Floats]:
        """The new 8 kHz samples, in pieces small enough for one slice of work."""
        self._held += data
        self._started = self._started or self._skip_header()
        frame = 2 * self._channels
        while self._started and len(self._held) >= frame:
            size = frame * min(len(self._held) // frame, int(BULK_SAMPLES * self._rate / RATE))
            samples = decode_pcm(bytes(self._held[:size]))
            del self._held[:size]
            self.seconds += size / frame / self._rate
            if self._channels > 1:
                samples = samples.reshape(-1, self._channels).mean(axis=1)
            yield self._resampler.push(samples)

    def flush(self) -> Floats:
        """What the resampler still holds. The stream may go on afterwards, or a new WAV file begin."""
        rest, self._resampler = self._resampler.finish(), Resampler(self._rate)
        if self._started:
            self._half_frame, self._held, self._started = bytes(self._held), bytearray(), False
        return rest

    def _skip_header(self) -> bool:
        """Whether the audio has begun."""
        held = self._held
        if not (b"RIFF".startswith(held[:4]) and b"WAVE".startswith(held[8:_WAV_PREAMBLE])):
            if self._needs_header:
                raise _bad_header("is missing; for raw audio, give its encoding and sample_rate")
            held[:0] = self._half_frame
            return True
        at, described = _WAV_PREAMBLE, b""
        while at + _CHUNK.size <= len(held):
            name, size = _CHUNK.unpack_from(held, at)
            at += _CHUNK.size
            if name == b"data":
                self._adopt(described)
                del held[:at]
                return True
            if name == b"fmt ":
                described = bytes(held[at : at + size])
            at += size + size % 2
            if at > _LONGEST_HEADER:
                raise _bad_header(f"is longer than {_LONGEST_HEADER} bytes")
        return False

    def _adopt(self, described: bytes) -> None:
        if len(described) < _FORMAT.size:
            raise _bad_header("does not give the audio's format")
        encoding, channels, rate, _, _, bits = _FORMAT.unpack_from(described)
        if encoding not in _PCM_FORMATS or bits != 16 or not channels:
            raise _bad_header("is not for 16-bit PCM; /v1/recognize reads other encodings")
        self._needs_header = False
        self._rate, self._channels, self._resampler = rate, channels, Resampler(rate)


def _bad_header(how: str) -> ClearlineError:
    return ClearlineError("unreadable-audio", f"the WAV header {how}")
