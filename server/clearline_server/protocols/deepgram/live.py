"""`WS /v1/listen`."""

import asyncio
import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from fastapi import APIRouter, WebSocket

from clearline.call.session import Session
from clearline.codecs.g711 import A_LAW, MU_LAW
from clearline.codecs.pcm import encode_pcm
from clearline.errors import ClearlineError
from clearline.results import Error, Event, Final, Partial, SpeechStart
from clearline.units import RATE
from clearline_server.access import KEY_SCHEMES
from clearline_server.connection import Connection, bad_message
from clearline_server.live import SocketCall
from clearline_server.pcm_stream import PcmStream
from clearline_server.problems import DEEPGRAM_PATH, refuse
from clearline_server.protocols.deepgram.query import read_query
from clearline_server.protocols.deepgram.results import Json, Receipt, alternatives, span, unscored
from clearline_server.protocols.transcripts import UNCLEAR, verdict

router = APIRouter()

_COMPANDED = {"mulaw": MU_LAW, "alaw": A_LAW}
_CHANNEL = [0, 1]  # the first of one
_STOPPED_SECONDS = 0.3


@router.websocket(DEEPGRAM_PATH)
async def listen(socket: WebSocket) -> None:
    connection = Connection(socket, _error)
    try:
        call = DeepgramCall(connection)
        await call.prepare()
    except ClearlineError as error:  # at the handshake, where these clients know not to try again
        return await socket.send_denial_response(refuse(socket, error))
    scheme = next((name for name in socket.scope["subprotocols"][:1] if name in KEY_SCHEMES), None)
    await connection.serve("deepgram", lambda _: call.run(), scheme)


def _error(error: Error) -> str:
    return json.dumps({"type": "Error", "code": error.code, "description": error.message})


class DeepgramCall(SocketCall):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        query, self._choice = read_query(connection.socket)
        if query.encoding not in (None, "linear16", *_COMPANDED):
            raise ClearlineError("bad-option", "a live encoding must be linear16, mulaw or alaw")
        if query.multichannel and query.channels > 1:
            raise ClearlineError("bad-option", "multichannel is for files; open a stream for each channel")
        self._query = query
        self._pcm = (
            PcmStream(query.rate, query.channels) if query.encoding else PcmStream(RATE, needs_header=True)
        )
        self._receipt, self._digest = Receipt(self._choice.options.model), sha256()
        self._settled = 0.0  # where the last final ended
        self._asked_at = 0.0  # where the last `Finalize` came
        self._answering = self._guessed = self._finalizing = False

    async def prepare(self) -> None:
        """Compile the grammar before the handshake ends, in a call's place so that the limit covers it."""
        self._service.admission.check_room()
        with self._service.calls.take():
            self._choice = await self._service.prepare(self._choice)

    async def _open(self) -> Session:
        return Session(*self._choice)

    async def _read(self) -> None:
        # An empty message is how older clients close.
        while (message := await self._receive()) != b"":
            if isinstance(message, bytes):
                await self._take(message)
            elif message.get("type") == "CloseStream":
                break
            elif message.get("type") == "Finalize":
                self._answer_finalize()  # an earlier one, so that each has its reply
                self._finalizing, self._asked_at = True, self._pcm.seconds
            elif message.get("type") not in ("KeepAlive", "Configure"):
                raise bad_message('"type" must be "KeepAlive", "Finalize", "CloseStream" or "Configure"')
            await self._keep_up()
        await self._flush(self._pcm, last=True)
        self._answer_finalize()
        metadata = self._receipt.metadata(self._digest.hexdigest(), self._pcm.seconds, 1)
        self._outbox.put_nowait(json.dumps({"type": "Metadata", **metadata}))

    async def _receive(self) -> bytes | dict[str, Any]:
        """`Finalize` ends an answer only if the audio stops there: Pipecat sends it at every pause."""
        if self._finalizing and self._pcm.seconds - self._asked_at < _STOPPED_SECONDS:
            try:
                async with asyncio.timeout(_STOPPED_SECONDS):
                    return await self._connection.receive()
            except TimeoutError:
                if self._finalizing:
                    await self._flush(self._pcm, last=False)
                    self._answer_finalize()
        return await self._connection.receive()

    async def _take(self, chunk: bytes) -> None:
        self._digest.update(chunk)
        if codec := _COMPANDED.get(self._query.encoding or ""):
            chunk = encode_pcm(codec.decode(chunk))
        await self._hear(self._pcm, chunk)
        if self._finalizing and not self._answering:
            await self._scheduler.catch_up(self, urgent=True)
            if not self._answering:
                self._answer_finalize()

    def _answer_finalize(self) -> None:
        if self._finalizing:
            self._outbox.put_nowait(self._results([unscored()], self._settled, is_final=True))

    def _render(self, event: Event) -> Iterator[str]:
        query = self._query
        if isinstance(event, SpeechStart):
            self._answering = True
            if query.vad_events:
                yield json.dumps({"type": "SpeechStarted", "channel": _CHANNEL, "timestamp": event.time})
        elif isinstance(event, Partial) and query.interim_results and event.text:
            self._guessed = True
            yield self._results([unscored(event.text)], self._pcm.seconds)
        elif isinstance(event, Final):
            if self._guessed and not query.transcript(event):
                # LiveKit ignores an empty final, and may then take the last interim result as the answer.
                yield self._results([unscored(UNCLEAR)], event.time)
            yield self._results(alternatives(event, query), event.time, True, event)
            if query.utterance_end_ms is not None and event.status != "no-input":
                yield json.dumps(
                    {"type": "UtteranceEnd", "channel": _CHANNEL, "last_word_end": span(event)[1]}
                )
            self._settled, self._answering, self._guessed = event.time, False, False

    def _results(
        self, heard: list[Json], end: float, is_final: bool = False, final: Final | None = None
    ) -> str:
        receipt = self._receipt
        results = {
            "type": "Results",
            "channel_index": _CHANNEL,
            "start": self._settled,
            "duration": round(max(end - self._settled, 0), 3),
            "is_final": is_final,
            "speech_final": final is not None and self._query.ends_speech,
            "from_finalize": is_final and self._finalizing,
            "channel": {"alternatives": heard},
            "metadata": {
                "request_id": receipt.request_id,
                "model_uuid": receipt.model_uuid,
                "model_info": receipt.model_info,
            },
        }
        self._finalizing &= not is_final
        return json.dumps(results | ({"clearline": verdict(final)} if final else {}))
