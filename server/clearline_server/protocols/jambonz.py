"""`/jambonz`: jambonz's protocol for a custom speech vendor."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from fastapi import APIRouter, WebSocket
from pydantic import BaseModel, ConfigDict, Field

from clearline.call.session import Session
from clearline.options import options_among, validated
from clearline.results import Error, Event, Final, Partial
from clearline.units import RATE
from clearline_server.access import JAMBONZ_PATH
from clearline_server.connection import Connection, bad_message
from clearline_server.live import SocketCall
from clearline_server.pcm_stream import PcmStream
from clearline_server.protocols.transcripts import Wording, verdict

router = APIRouter()

# `gather` gives up at any result, even an interim one, whose confidence is below `minConfidence` but not 0.
_UNSCORED, _REJECTED = 0.0, 0.001
_MOST_EARLY_BYTES = 1 << 18


class Start(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    language: str = Field("en-US", max_length=100)
    format: Literal["raw"] = "raw"
    encoding: Literal["LINEAR16"] = "LINEAR16"
    interim: bool = Field(False, alias="interimResults")
    rate: float = Field(RATE, alias="sampleRateHz")
    options: dict[str, Any] | None = None


@router.websocket(JAMBONZ_PATH)
async def jambonz(socket: WebSocket) -> None:
    await Connection(socket, _error).serve("jambonz", lambda connection: JambonzCall(connection).run())


def _error(error: Error) -> str:
    return json.dumps({"type": "error", "error": error.message, "code": error.code})


def _confidence(final: Final) -> float:
    if final.status == "match":
        return max(final.confidence, _REJECTED)
    return _REJECTED if final.status == "no-match" else _UNSCORED


class JambonzCall(SocketCall):
    async def _open(self) -> Session:
        # Audio that jambonz buffered while it connected may overtake `start`.
        self._early = bytearray()
        while isinstance(message := await self._connection.receive(), bytes):
            self._connection.chatter.spend()
            self._early += message
            if len(self._early) > _MOST_EARLY_BYTES:
                break
        if isinstance(message, bytes) or message.get("type") != "start":
            raise bad_message('a call must begin with a message whose "type" is "start"')
        self._given = validated(Start, message)
        self._pcm = PcmStream(self._given.rate)
        # Beside ours, `options` holds jambonz's own, such as `callSid` and `hints`.
        values = self._connection.query | (self._given.options or {})
        self._wording = validated(Wording, values)
        options = self._service.catalogue.or_dictation(options_among(values))
        return Session(*await self._connection.choose(options))

    async def _read(self) -> None:
        message: bytes | dict[str, Any] = bytes(self._early)
        self._early.clear()
        while isinstance(message, bytes):
            await self._hear(self._pcm, message)
            message = await self._connection.receive()
        if message.get("type") != "stop":
            raise bad_message('after "start", a text message\'s "type" must be "stop"')
        await self._flush(self._pcm, last=True)

    def _render(self, event: Event) -> Iterator[str]:
        if isinstance(event, Partial) and self._given.interim and event.text:
            yield self._transcription([{"transcript": event.text, "confidence": _UNSCORED}], False)
        elif isinstance(event, Final):
            best = {"transcript": self._wording.transcript(event), "confidence": _confidence(event)}
            yield self._transcription(
                [best, *self._wording.runners_up(event)], True, clearline=verdict(event)
            )

    def _transcription(self, alternatives: list[dict[str, Any]], is_final: bool, **more: object) -> str:
        result = {"type": "transcription", "is_final": is_final, "alternatives": alternatives}
        return json.dumps(result | {"language": self._given.language, "channel": 1} | more)
