"""Recognition by a running server, in the shape that evaluation takes."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from clearline.audio.files import within_full_scale
from clearline.options import Options
from clearline.results import Final
from clearline.units import RATE, Audio
from clearline_client import AsyncClient

CALLS_AT_ONCE = 4  # for each worker


@dataclass(frozen=True)
class RemoteRecogniser:
    """Each recording is a call of linear RTP packets, less those that the line lost."""

    url: str
    api_key: str | None = field(default=None, repr=False)

    def __call__(self, audio: Sequence[Audio], options: Options) -> list[list[Final]]:
        return asyncio.run(self._call_with_each(audio, options))

    async def _call_with_each(self, audio: Sequence[Audio], options: Options) -> list[list[Final]]:
        client, lines = AsyncClient(self.url, self.api_key), asyncio.Semaphore(CALLS_AT_ONCE)

        async def call(recording: Audio) -> list[Final]:
            stream = client.stream(options, codec="l16", packet_ms=_packet_ms(recording), fast=True)
            async with lines, stream:
                await stream.send(within_full_scale(recording.samples), recording.lost)
            return stream.finals

        return await asyncio.gather(*map(call, audio))


def _packet_ms(audio: Audio) -> int:
    """A packet length at which every gap is whole packets, so that no more is lost than the line lost."""
    edges = np.flatnonzero(np.diff(audio.lost)) + 1
    return next(ms for ms in (20, *range(10, 61)) if not (edges % (ms * RATE // 1000)).any())
