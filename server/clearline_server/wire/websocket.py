"""WebSocket connections."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from starlette.types import Scope
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import CloseCode, Frame

from clearline.errors import ClearlineError
from clearline_server.limits import CROWD, Chatter
from clearline_server.wire.shortcut import Shortcut
from clearline_server.wire.valve import TRICKLE_BYTES, Valve

Sink = Callable[[bytes], bool]

# uvicorn cancels what is still running this long after we have closed the last calls.
CLOSING_SECONDS = 2

_SINK_EXTENSION = "clearline.sink"
_UNSENT_BYTES = 4 << 20
_LINGER_SECONDS = 15


@contextmanager
def sinking(scope: Scope, sink: Sink) -> Iterator[None]:
    """While the block runs and waits for a message, binary ones go straight to `sink`, unless it declines."""
    set_sink = scope["extensions"][_SINK_EXTENSION]["set"]
    set_sink(sink)
    try:
        yield
    finally:
        set_sink(None)


class CallProtocol(WebSocketsSansIOProtocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._valve = Valve(cast(asyncio.Transport, transport), Shortcut(self._offer, self._parse).feed)
        self._sink: Sink | None = None
        self._is_receiving = False
        self._chatter = Chatter()
        self._timers: list[asyncio.TimerHandle] = []
        super().connection_made(cast(asyncio.Transport, self._valve))

    def data_received(self, data: bytes) -> None:
        if not self.handshake_initiated:
            self._parse(data)
            return
        # Without a sink the protocol is one whose clients wait for each reply, and resting would slow them.
        is_trickle = len(data) < TRICKLE_BYTES and self._sink is not None
        self._valve.may_rest = is_trickle and len(self.connections) > CROWD
        self._valve.receive(data)

    def _parse(self, data: bytes) -> None:
        if not self.transport.is_closing():
            super().data_received(data)

    def _offer(self, message: bytes) -> bool:
        """A message may overtake nothing, so the application must have dealt with all earlier ones."""
        is_next = self._is_receiving and self.queue.empty() and not self.frames
        return is_next and self._sink is not None and self._sink(message)

    async def run_asgi(self) -> None:
        self.scope["extensions"][_SINK_EXTENSION] = {"set": self._set_sink}
        await super().run_asgi()

    def _set_sink(self, sink: Sink | None) -> None:
        self._sink = sink

    async def receive(self) -> Any:
        self._is_receiving = True
        try:
            return await super().receive()
        finally:
            self._is_receiving = False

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
        self.queue = asyncio.Queue()  # this object is in a cycle, and would keep unread audio for a while
        if not self.disconnected:
            # Closing waits for unsent bytes, which a client that never reads would hold for ever.
            self._timers.append(self.loop.call_later(_LINGER_SECONDS, self.transport.abort))

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in self._timers:
            timer.cancel()
        self._valve.discard()
        super().connection_lost(exc)
