"""`/v1/stream`: RTP packets in, over the WebSocket or UDP, and events out."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from fastapi import APIRouter, WebSocket

from clearline.addresses import STREAM_PATH
from clearline.call.session import Session
from clearline.errors import ClearlineError
from clearline.results import Event
from clearline.rtp.payloads import parse_payload_types
from clearline_server.connection import Connection, bad_message, error_event
from clearline_server.live import SocketCall
from clearline_server.udp import RtpPort, open_port
from clearline_server.wire.websocket import sinking

router = APIRouter()

_DATAGRAMS_AT_ONCE = 200
_MOST_DATAGRAMS_QUEUED = 5000


@router.websocket(STREAM_PATH)
async def stream(socket: WebSocket) -> None:
    await Connection(socket).serve("stream", lambda connection: StreamCall(connection).run())


class StreamCall(SocketCall):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._defaults = dict(connection.query)
        self._payload_types = parse_payload_types(self._defaults.pop("payload_types", ""))
        self._port: RtpPort | None = None
        self._complaint = ""

    async def _open(self) -> Session:
        return Session(*await self._connection.choose(self._defaults), self._payload_types)

    def _render(self, event: Event) -> Iterable[str]:
        return (event.model_dump_json(),)

    async def _read(self) -> None:
        self._resources.enter_context(sinking(self._connection.socket.scope, self._offer))
        while True:
            try:
                message = await self._connection.receive()
                if isinstance(message, bytes):
                    self._take(message)
                elif message.get("type") == "end":
                    return await self._end(message.get("last_sequence"))
                else:
                    await self._obey(message)
            except ClearlineError as error:
                self._complain(error)
            await self._keep_up()

    async def _read_udp(self, port: RtpPort) -> None:
        while True:
            await port.readable()
            await self._take_datagrams(port.read(_DATAGRAMS_AT_ONCE))

    async def _take_datagrams(self, packets: Iterator[bytes]) -> None:
        for packet in packets:
            self._connection.keep_alive()
            self._take(packet)
            await self._keep_up()

    def _offer(self, packet: bytes) -> bool:
        """Take a packet straight from the socket, unless it must wait."""
        if self._is_behind():
            return False
        self._connection.keep_alive()
        try:
            self._take(packet)
        except ClearlineError as error:
            self._outbox.put_nowait(error)
        return True

    def _take(self, packet: bytes) -> None:
        chatter = self._connection.chatter
        try:
            if self.session.receive(packet, self._scheduler.now):
                chatter.audio_messages += 1
                return
        except ClearlineError as error:
            self._complain(error)
        chatter.spend()

    def _complain(self, error: ClearlineError) -> None:
        """Report an error that the call survives."""
        if error.code == "too-many-messages":
            raise error
        # A sender with the wrong payload type would otherwise hear of it fifty times a second.
        if error.code != "bad-packet" or error.message != self._complaint:
            self._complaint = error.message
            self._outbox.put_nowait(error_event(error).model_dump_json())

    async def _obey(self, message: dict[str, Any]) -> None:
        match message.pop("type", None):
            case "listen":
                self.session.listen(*await self._connection.choose(self._defaults | message))
                await self._scheduler.catch_up(self, urgent=True)
            case "start-timers":
                self.session.start_timers()
            case "udp":
                self._port = self._port or self._open_port()
                self._outbox.put_nowait(
                    json.dumps({"type": "udp", "host": self._port.host, "port": self._port.number})
                )
            case _:
                raise bad_message('"type" must be "listen", "start-timers", "udp" or "end"')

    def _open_port(self) -> RtpPort:
        with ExitStack() as stack:
            stack.enter_context(self._service.ports.take())
            host = self._connection.socket.scope["server"][0]
            port = stack.enter_context(open_port(host, self._service.settings.udp_ports))
            self._resources.push(stack.pop_all())
        self._start(self._read_udp(port))
        return port

    async def _end(self, last_sequence: object) -> None:
        if self._port:
            await self._take_datagrams(self._port.read(_MOST_DATAGRAMS_QUEUED, last=True))
        self.session.end(last_sequence)
        await self._scheduler.catch_up(self, urgent=True)
