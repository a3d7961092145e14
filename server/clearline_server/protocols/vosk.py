"""`/vosk`: Vosk's WebSocket protocol. Each chunk gets exactly one reply, with no fields of our own."""

import json
import re
from typing import Any

from fastapi import APIRouter, WebSocket
from pydantic import BaseModel, ConfigDict, Field

from clearline.call.session import Session
from clearline.options import validated
from clearline.results import Final, Listening, Partial
from clearline.text import DIGIT_OF, spoken_words
from clearline.units import RATE
from clearline_server.catalogue import Choice
from clearline_server.connection import Connection, bad_message
from clearline_server.metrics import count_finals
from clearline_server.pcm_stream import PcmStream

router = APIRouter()

Reply = dict[str, Any]
_ASTERISK_SUBPROTOCOL = "ws"
_BINARY_CONTROL = re.compile(rb'\s*\{\s*"(eof|reset)"\s*:\s*"?\w+"?\s*\}\s*\0?')
_UNKNOWN = "[unk]"
_MOST_RUNNERS_UP = 10
_WORTH_ADVANCING = RATE // 10


class Config(BaseModel):
    """Other keys are ignored, among them `model`, which to Vosk is a path on the server."""

    model_config = ConfigDict(allow_inf_nan=False)

    sample_rate: float = RATE
    phrase_list: list[str] | None = None
    words: bool = True
    max_alternatives: int = Field(0, ge=0)


@router.websocket("/")  # where Vosk's own server listens
@router.websocket("/vosk")
async def vosk(socket: WebSocket) -> None:
    subprotocol = _ASTERISK_SUBPROTOCOL if _ASTERISK_SUBPROTOCOL in socket.scope["subprotocols"] else None
    await Connection(socket).serve("vosk", lambda connection: VoskCall(connection).run(), subprotocol)


class VoskCall:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._options: dict[str, object] = dict(connection.query)
        # The PBX modules send no config, so the URL may hold it.
        given = {name: self._options.pop(name) for name in Config.model_fields if name in self._options}
        self._config = validated(Config, given)
        self._pcm = PcmStream(self._config.sample_rate)
        self._scheduler = connection.service.scheduler
        self._partial = ""

    async def run(self) -> None:
        self._session = Session(*await self._choose())
        ended = False
        while not ended:
            message = _as_control(await self._connection.receive())
            if isinstance(message, bytes):
                reply = await self._hear(message)
            elif "config" in message:
                await self._configure(message["config"])
                continue
            elif (ended := "eof" in message) or "reset" in message:
                reply = await self._finish(ended)
            else:
                raise bad_message('a text message must hold "config", "eof" or "reset"')
            await self._connection.socket.send_text(json.dumps(reply))

    async def _configure(self, changes: object) -> None:
        if not isinstance(changes, dict):
            raise bad_message('"config" must be a JSON object')
        before, self._config = self._config, validated(Config, self._config.model_dump() | changes)
        if self._config.sample_rate != before.sample_rate:
            self._pcm = PcmStream(self._config.sample_rate)
        if self._config != before:
            self._session.listen(*await self._choose())
            await self._advance()

    async def _choose(self) -> Choice:
        options = dict(self._options)
        if grammar := _grammar(self._config.phrase_list or []):
            options["grammar"] = grammar
        if self._config.max_alternatives:
            options["alternatives"] = min(self._config.max_alternatives - 1, _MOST_RUNNERS_UP)
        return await self._connection.choose(self._connection.service.catalogue.or_dictation(options))

    async def _hear(self, chunk: bytes) -> Reply:
        self._connection.chatter.count(holds_audio=bool(chunk))
        finals = []
        for samples in self._pcm.push(chunk):
            self._session.hear(samples, self._scheduler.now)
            if self._session.pending >= _WORTH_ADVANCING:
                finals += await self._advance()
        return self._result(finals) if finals else {"partial": self._partial}

    async def _finish(self, ended: bool) -> Reply:
        self._session.resume(self._scheduler.now)  # what the resampler holds came before any pause
        self._session.hear(self._pcm.flush(), self._scheduler.now)
        if ended:
            self._session.end()
        else:
            self._session.conclude()
        return self._result(await self._advance())

    async def _advance(self) -> list[Final]:
        (events,) = await self._scheduler.advance([self._session])
        self._session.resume(self._scheduler.now)
        count_finals(events)
        for event in events:
            if isinstance(event, Partial | Final | Listening):
                self._partial = event.text if isinstance(event, Partial) else ""
        return [event for event in events if isinstance(event, Final)]

    def _result(self, finals: list[Final]) -> Reply:
        """One reply for all the answers that a chunk ended. Rejected ones have no text."""
        answers = [final for final in finals if final.status == "match"]
        best: Reply = {}
        if answers and self._config.words:
            best["result"] = [
                {"conf": word.confidence, "start": word.start, "end": word.end, "word": word.word}
                for answer in answers
                for word in answer.words
            ]
        best["text"] = " ".join(answer.text for answer in answers)
        if not self._config.max_alternatives:
            return best
        confidence = min((answer.confidence for answer in answers), default=0.0)
        others = answers[0].alternatives if len(answers) == 1 else []
        runners_up = [{"confidence": other.confidence, "text": other.text} for other in others]
        return {"alternatives": [{"confidence": confidence, **best}, *runners_up]}


def _as_control(message: bytes | dict[str, Any]) -> bytes | dict[str, Any]:
    """Some clients send `eof` or `reset` in a binary frame."""
    control = isinstance(message, bytes) and _BINARY_CONTROL.fullmatch(message)
    return {control[1].decode(): 1} if control else message


def _grammar(phrase_list: list[str]) -> str:
    """Vosk takes the list as a vocabulary, and hears its words in any order."""
    words = dict.fromkeys(spoken_words(" ".join(phrase_list).replace(_UNKNOWN, " ")))
    if words.keys() == DIGIT_OF.keys():
        return "digits"
    return f"words?{'|'.join(words)}" if words else ""
