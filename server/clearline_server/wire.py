"""uvicorn's protocols, with the pacing, bounds and patience that telephone calls need."""

import asyncio
from collections.abc import Callable
from typing import Any, ClassVar, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import CloseCode, Frame

from clearline.addresses import STREAM_PATH
from clearline.errors import ClearlineError
from clearline_server.limits import Chatter

# uvicorn cancels what is still running this long after we have closed the last calls.
CLOSING_SECONDS = 2

_REST_SECONDS = 0.05
_CROWD = 16  # connections; with fewer, reading each packet as it comes is cheap enough
_TRICKLE_BYTES = 4096
_PARSED_AT_ONCE = 16384
_UNSENT_BYTES = 4 << 20
_LINGER_SECONDS = 15
_HEAD_SECONDS = 30
_HEAD_BYTES = 1 << 18


class Valve:
    """Stands between a transport and its protocol, and decides when bytes pass.

    Waking up for one 20 ms packet costs more than recognising it, so a socket that trickles can be left to
    fill for a moment, and is then read together with all the others. A flood is let through in small pieces.
    """

    _resting: ClassVar[list["Valve"]] = []

    def __init__(self, transport: asyncio.Transport, deliver: Callable[[bytes], None]) -> None:
        self._transport = transport
        self._deliver = deliver
        self._loop = asyncio.get_running_loop()
        self._held = bytearray()
        self._wanted = True
        self._scheduled = False
        self.may_rest = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def receive(self, data: bytes) -> None:
        self._transport.pause_reading()
        self._held += data
        if not self._scheduled:
            self._step()

    def pause_reading(self) -> None:
        self._wanted = False

    def resume_reading(self) -> None:
        self._wanted = True
        if self._scheduled:
            return
        self._scheduled = True
        if self._held or not self.may_rest:
            self._loop.call_soon(self._step)
            return
        if not self._resting:
            self._loop.call_later(_REST_SECONDS, self._wake_all)
        self._resting.append(self)

    def wake(self) -> None:
        self.may_rest = self._scheduled = False
        self.resume_reading()

    @classmethod
    def _wake_all(cls) -> None:
        valves, cls._resting = cls._resting, []
        for valve in valves:
            valve._step()

    def _step(self) -> None:
        self._scheduled = False
        if not self._wanted or self._transport.is_closing():
            return
        if not self._held:
            self._transport.resume_reading()
            return
        piece = bytes(self._held[:_PARSED_AT_ONCE])
        del self._held[:_PARSED_AT_ONCE]
        self._deliver(piece)
        if self._wanted:
            self.resume_reading()


class CallProtocol(WebSocketsSansIOProtocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._valve = Valve(cast(asyncio.Transport, transport), super().data_received)
        self._chatter = Chatter()
        self._timers: list[asyncio.TimerHandle] = []
        super().connection_made(cast(asyncio.Transport, self._valve))

    def data_received(self, data: bytes) -> None:
        # Other protocols' clients wait for each reply, so resting would slow them.
        self._valve.may_rest = (
            len(data) < _TRICKLE_BYTES
            and len(self.connections) > _CROWD
            and self.handshake_complete
            and not self.close_sent
            and self.scope["path"] == STREAM_PATH
        )
        self._valve.receive(data)

    async def send(self, message: Any) -> None:
        await super().send(message)
        if self.close_sent:
            self._valve.wake()

    def handle_ping(self) -> None:
        # uvicorn answers pings whether or not the client reads the answers.
        if self.transport.get_write_buffer_size() > _UNSENT_BYTES:
            self.transport.abort()
        elif self._tolerate():
            super().handle_ping()

    def handle_pong(self, event: Frame) -> None:
        self._tolerate()

    def handle_cont(self, event: Frame) -> None:
        if event.data or event.fin or self._tolerate():
            super().handle_cont(event)

    def _tolerate(self) -> bool:
        """Count a frame that the application never sees."""
        try:
            self._chatter.spend()
        except ClearlineError as error:
            if not self.close_sent and not self.transport.is_closing():
                self.conn.fail(CloseCode.POLICY_VIOLATION, error.message)
                self.handle_parser_exception()
        return not self.transport.is_closing()

    def shutdown(self) -> None:
        """uvicorn would hang up at once. It waits for open connections, so let the call finish."""
        drain = (self.config.timeout_graceful_shutdown or 0) - CLOSING_SECONDS
        self._timers.append(self.loop.call_later(drain, super().shutdown))

    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        super().on_task_complete(task)
        if not self.disconnected:
            # Closing waits for unsent bytes, which a client that never reads would hold for ever.
            self._timers.append(self.loop.call_later(_LINGER_SECONDS, self.transport.abort))

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in self._timers:
            timer.cancel()
        super().connection_lost(exc)


class RequestProtocol(HttpToolsProtocol):
    """Bounds the time and size of a request's head, which uvicorn would wait for and store without limit."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._head_timer: asyncio.TimerHandle | None = None
        self._expect_head()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._expect_head()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_timer:
            self._head_bytes += len(data)
            if self._head_bytes > _HEAD_BYTES:
                self.send_400_response("The request's head is too long.")

    def on_headers_complete(self) -> None:
        self._stop_timer()
        super().on_headers_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _expect_head(self) -> None:
        self._stop_timer()
        self._head_bytes = 0
        self._head_timer = self.loop.call_later(_HEAD_SECONDS, self.transport.abort)

    def _stop_timer(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None
