"""FFmpeg's codecs, one mono packet at a time. PyAV is imported late, since G.711 calls never need it."""

from typing import TYPE_CHECKING, Literal, cast

import numpy as np

from clearline.codecs.pcm import decode_pcm, to_int16
from clearline.units import Floats

if TYPE_CHECKING:
    from av import AudioCodecContext


class FFmpegCodec:
    def __init__(self, name: str, mode: Literal["r", "w"], rate: int, **options: str) -> None:
        import av

        self._context = cast("AudioCodecContext", av.CodecContext.create(name, mode))
        self._context.sample_rate = rate
        self._context.layout = "mono"
        self._context.format = "s16"
        self._context.thread_count = 1
        self._context.options = {**options}
        self._context.open()

    def encode(self, samples: Floats) -> bytes:
        import av

        frame = av.AudioFrame.from_ndarray(to_int16(samples)[None], "s16", "mono")
        frame.sample_rate = self._context.sample_rate
        return b"".join(map(bytes, self._context.encode(frame)))

    def decode(self, payload: bytes, samples: int) -> Floats:
        """Exactly this many samples: a corrupt payload gives zeros, and the stream keeps its timing."""
        import av

        try:
            frames = self._context.decode(av.Packet(payload))
        except av.FFmpegError:
            return np.zeros(samples, np.float32)
        data = b"".join(bytes(frame.planes[0])[: 2 * frame.samples] for frame in frames)
        return decode_pcm(data[: 2 * samples].ljust(2 * samples, b"\0"))
