"""A call on a WebSocket that is advanced on the beat, and whose results go out as they come."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Iterable
from contextlib import ExitStack

from clearline.call.session import Session
from clearline.errors import ClearlineError
from clearline.results import Event
from clearline_server.connection import Connection
from clearline_server.limits import LEAST_SAMPLES
from clearline_server.metrics import count_finals
from clearline_server.pcm_stream import PcmStream
from clearline_server.problems import error_of
from clearline_server.scheduler import BULK_SAMPLES

_MOST_UNSENT = 200  # messages


class SocketCall(ABC):
    """A protocol says how to `_read` its client, and how to `_render` an event."""

    def __init__(self, connection: Connection) -> None:
        self.slowed = False
        self._connection = connection
        self._service = connection.service
        self._scheduler = connection.service.scheduler
        self._outbox: asyncio.Queue[str | ClearlineError] = asyncio.Queue()
        self._tasks = asyncio.TaskGroup()
        self._helpers: list[asyncio.Task[None]] = []
        self._resources = ExitStack()

    @abstractmethod
    async def _open(self) -> Session: ...

    @abstractmethod
    async def _read(self) -> None:
        """Take messages until the call is over."""

    @abstractmethod
    def _render(self, event: Event) -> Iterable[str]: ...

    async def run(self) -> None:
        self.session = await self._open()
        try:
            with self._resources:
                self._resources.enter_context(self._scheduler.beating(self))
                async with self._tasks:
                    self._start(self._write())
                    try:
                        await self._read()
                    except ClearlineError as error:
                        # Results that were ready still go out, ahead of the error.
                        self._outbox.put_nowait(error)
                    await self._outbox.join()
                    for helper in self._helpers:
                        helper.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            # The cancelled tasks' tracebacks refer to us, so we last until a full garbage collection.
            del self.session

    def deliver(self, events: list[Event]) -> None:
        count_finals(events)
        for event in events:
            for message in self._render(event):
                self._outbox.put_nowait(message)

    def fail(self) -> None:
        self._outbox.put_nowait(error_of(self.session.fault))

    def _start(self, helper: Coroutine[None, None, None]) -> None:
        self._helpers.append(self._tasks.create_task(helper))

    async def _write(self) -> None:
        while isinstance(item := await self._outbox.get(), str):
            await self._connection.socket.send_text(item)
            self._outbox.task_done()
        raise item

    async def _hear(self, pcm: PcmStream, chunk: bytes) -> None:
        self._connection.chatter.count(holds_audio=len(chunk) // 2 >= LEAST_SAMPLES)
        for samples in pcm.push(chunk):
            self.session.hear(samples, self._scheduler.now)
            await self._keep_up()

    async def _flush(self, pcm: PcmStream | None, last: bool) -> None:
        """Give the final for all that was heard."""
        if pcm:
            self.session.hear(pcm.flush(), self._scheduler.now)
        if last:
            self.session.end()
        else:
            self.session.conclude()
        await self._scheduler.catch_up(self, urgent=True)

    def _is_behind(self) -> bool:
        return self.session.pending >= BULK_SAMPLES or self._outbox.qsize() > _MOST_UNSENT

    async def _keep_up(self) -> None:
        """If behind, read nothing until what we hold is recognised and the client takes its results."""
        if not self._is_behind():
            return
        self.slowed = True
        await self._scheduler.catch_up(self)
        if self._outbox.qsize() > _MOST_UNSENT:
            await self._outbox.join()
        self.session.resume(self._scheduler.now)
        self.slowed = False
