"""A server with Deepgram's streaming API."""

import asyncio
import json
from contextlib import suppress
from math import prod

from pydantic import BaseModel
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.units import RATE, Audio
from clearline_lab.evaluation.engines.engine import Reply
from clearline_lab.evaluation.engines.retrying import FAULT
from clearline_lab.evaluation.engines.web import WebEngine, pcm_chunks

_FORMAT = {"encoding": "linear16", "sample_rate": str(RATE), "channels": "1"}


class _Message(BaseModel):
    type: str = "Results"


class _Alternative(BaseModel):
    transcript: str
    confidence: float | None = None


class _Channel(BaseModel):
    alternatives: list[_Alternative]


class _Results(BaseModel):
    is_final: bool
    channel: _Channel


class Deepgram(WebEngine):
    kind, key_variable, key_scheme, path = "deepgram", "DEEPGRAM_API_KEY", "Token", "/v1/listen"

    async def ask(self, audio: Audio, options: Options) -> Reply:
        query = [*(pair for pair in self.query if pair[0] not in _FORMAT), *_FORMAT.items()]
        async with self.socket(query) as socket:
            sending = asyncio.create_task(_send(socket, audio))
            try:
                heard = await self._receive(socket, sending)
            finally:
                sending.cancel()
        confidences = [best.confidence for best in heard if best.confidence is not None]
        return Reply(" ".join(best.transcript for best in heard), prod(confidences) if confidences else None)

    async def _receive(self, socket: ClientConnection, sending: asyncio.Task[bool]) -> list[_Alternative]:
        heard: list[_Alternative] = []
        concluded = False
        async for data in socket:
            kind = self.read(_Message, data).type
            if kind.lower() == "error":
                raise ClearlineError(FAULT, f"it reported {data[:200]!r}")
            if kind == "Results" and (results := self.read(_Results, data)).is_final:
                heard += [best for best in results.channel.alternatives[:1] if best.transcript]
                concluded = True
            concluded |= kind == "Metadata"
        if not (concluded and await sending):
            raise ClearlineError(FAULT, "it hung up before its last result")
        return heard


async def _send(socket: ClientConnection, audio: Audio) -> bool:
    """Whether all was sent. If not, the receiver learns why."""
    with suppress(ConnectionClosed):
        for chunk in pcm_chunks(audio):
            await socket.send(chunk)
        await socket.send(json.dumps({"type": "CloseStream"}))
        return True
    return False
