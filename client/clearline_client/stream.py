"""One live call over a WebSocket."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from types import TracebackType
from typing import Any, Self
from urllib.parse import urlencode

import numpy as np
from numpy.typing import ArrayLike
from pydantic import TypeAdapter
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import CloseCode

from clearline.addresses import STREAM_PATH
from clearline.audio.samples import as_samples
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.results import Event, Final, Problem
from clearline.units import RATE, Mask
from clearline_client.backlog import Backlog
from clearline_client.endpoint import Endpoint, chosen, merged, split_long
from clearline_client.packetizer import Outgoing, Packetizer

EventHandler = Callable[[Event], object]

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
_EVENT_TYPES = ("speech-start", "partial", "final")
# These can come at any moment, so they are not the answer to a `listen`.
_PACKET_ERRORS = ("bad-packet", "timestamp-leap")
_MOST_CAUGHT_UP_SECONDS = 0.1
_CLOSE_SECONDS = 2
# At debug level the library would log our key, the audio and the digits.
_NO_LOG = logging.Logger("clearline_client.stream", logging.CRITICAL)


class StreamError(ClearlineError):
    """A call went wrong. `finals` holds the answers that had arrived."""

    def __init__(self, code: str, message: str, finals: list[Final] | None = None) -> None:
        super().__init__(code, message)
        self.finals = list(finals or ())


class AsyncStream:
    """Use it with `async with`; leaving the block ends the call and waits for its last final.

    Events go to `on_event` if there is one, and otherwise wait to be iterated over. An error from the
    server is raised, as StreamError, by whichever method runs next.
    """

    _socket: ClientConnection
    _reader: asyncio.Task[None]

    def __init__(
        self,
        endpoint: Endpoint,
        query: Mapping[str, object],
        packetizer: Packetizer,
        paced: bool,
        on_event: EventHandler | None,
    ) -> None:
        self.finals: list[Final] = []
        self._endpoint, self._packetizer, self._paced = endpoint, packetizer, paced
        self._query, self._long = split_long(query)
        if "grammar" in self._long:
            self._query["grammar"] = "builtin:dtmf/digits"  # until the first `listen`; any model takes it
        self._events = Backlog(self.finals)
        self._on_event = on_event or self._events.add
        self._news = asyncio.Event()
        self._problem: Problem | None = None
        self._udp_port: int | None = None
        self._finals_taken = self._unanswered_listens = 0
        self._due = 0.0
        self._ended = False

    async def __aenter__(self) -> Self:
        endpoint = self._endpoint
        try:
            self._socket = await connect(
                f"{endpoint.websocket}{STREAM_PATH}?{urlencode(self._query, doseq=True)}",
                additional_headers=endpoint.headers,
                ssl=endpoint.tls,
                compression=None,
                proxy=None,
                open_timeout=endpoint.timeout,
                ping_interval=endpoint.timeout / 4,
                ping_timeout=endpoint.timeout,
                close_timeout=_CLOSE_SECONDS,
                logger=_NO_LOG,
            )
        except InvalidStatus as error:
            raise endpoint.refusal(error.response.status_code, bytes(error.response.body)) from None
        except (OSError, WebSocketException) as error:
            raise endpoint.unreachable(error) from None
        self._reader = asyncio.create_task(self._read())
        if self._long:
            try:
                await self.listen()
            except BaseException as error:
                await self.__aexit__(type(error), error, None)
                raise
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if kind is None:
                await self.finish()
        finally:
            self._socket.transport.abort()
            await asyncio.gather(self._reader, return_exceptions=True)

    async def __aiter__(self) -> AsyncIterator[Event]:
        """Each event, until the call is over."""
        while event := await self.next_event():
            yield event

    async def send(self, samples: ArrayLike, lost: Mask | None = None) -> None:
        """Send 8 kHz mono audio of any length. Packets that hold a `lost` sample are left out."""
        audio = as_samples(samples)
        flags = np.zeros(len(audio), bool) if lost is None else np.asarray(lost, bool)
        if flags.shape != audio.shape:
            raise ClearlineError("bad-audio", "lost must have one flag for each sample")
        for start in range(0, len(audio), RATE):
            self._require_open()
            await self._transmit(
                self._packetizer.push(audio[start : start + RATE], flags[start : start + RATE])
            )
            await asyncio.sleep(0)  # lets events in while a long recording goes out at once

    async def press(self, keys: str) -> None:
        """Press keypad keys: 0 to 9, * and #."""
        self._require_open()
        await self._transmit(self._packetizer.press(keys))

    async def listen(self, options: Options | None = None, **keywords: Any) -> None:
        """Start a new recognition. Once the server accepts it, `next_final` skips all earlier answers."""
        self._require_open()
        message = json.dumps({"type": "listen", **self._long, **chosen(merged(options, keywords))})
        await self._transmit(self._packetizer.flush())
        self._unanswered_listens += 1
        await self._write(message)
        while self._unanswered_listens and not self._reader.done():
            await self._wait_for_news()
        if self._unanswered_listens or (self._problem and self._problem.code not in _PACKET_ERRORS):
            self._check()

    async def start_timers(self) -> None:
        """Start the no-input timer that `hold_timers` held, as when a prompt has ended."""
        self._require_open()
        await self._write(json.dumps({"type": "start-timers"}))

    async def open_udp(self) -> int:
        """Ask for a port that takes this call's RTP over UDP."""
        self._require_open()
        await self._control({"type": "udp"})
        await self._wait(lambda: self._udp_port is not None)
        if self._udp_port is None:
            raise self._error("closed", "the call ended before a port was opened")
        return self._udp_port

    async def end(self) -> None:
        """Say that no more audio will come."""
        if not self._ended:
            await self._transmit(self._packetizer.flush())
            # With a UDP port open, the audio may be another sender's, which has its own numbers.
            last = {"last_sequence": self._packetizer.last_sequence} if self._udp_port is None else {}
            await self._control({"type": "end", **last})
            self._ended = True

    async def finish(self) -> list[Final]:
        """End the call, and give all its finals."""
        await self.end()
        await self._wait_for_close()
        return self.finals

    async def next_event(self) -> Event | None:
        """Wait for an event; None once the call is over."""
        await self._wait(lambda: bool(self._events))
        return self._events.take() if self._events else None

    async def next_final(self) -> Final | None:
        """Wait for a final; None once the call is over."""
        await self._wait(self._has_final)
        if not self._has_final():
            return None
        self._finals_taken += 1
        return self.finals[self._finals_taken - 1]

    def _has_final(self) -> bool:
        """Until a `listen` is answered, any final belongs to the question before it."""
        return not self._unanswered_listens and len(self.finals) > self._finals_taken

    async def _control(self, message: dict[str, Any]) -> None:
        await self._transmit(self._packetizer.flush())
        await self._write(json.dumps(message))

    async def _transmit(self, packets: list[Outgoing]) -> None:
        clock = asyncio.get_running_loop().time
        for data, seconds in packets:
            if self._paced:
                self._due = max(self._due, clock() - _MOST_CAUGHT_UP_SECONDS) if self._due else clock()
                await asyncio.sleep(self._due - clock())
                self._due += seconds
            if data is not None:
                await self._write(data)

    async def _write(self, message: bytes | str) -> None:
        try:
            await self._socket.send(message)
        except ConnectionClosed:
            await self._wait_for_close()

    async def _wait_for_close(self) -> None:
        await asyncio.wait([self._reader])
        self._check()

    def _require_open(self) -> None:
        self._check()
        if self._ended:
            raise self._error("closed", "the call has ended")

    async def _wait(self, ready: Callable[[], bool]) -> None:
        """Returns when `ready`, or when the call has ended well."""
        while not ready():
            self._check()
            if self._reader.done():
                return
            await self._wait_for_news()

    async def _wait_for_news(self) -> None:
        self._news.clear()
        await self._news.wait()

    def _check(self) -> None:
        if problem := self._problem:
            self._problem = None
            raise self._error(problem.code, problem.message)
        if self._reader.done():
            self._reader.result()
            if not (self._ended and self._socket.close_code == CloseCode.NORMAL_CLOSURE):
                raise self._error("connection-lost", self._closing_cause())

    def _closing_cause(self) -> str:
        code, server = self._socket.close_code, f"the server at {self._endpoint.websocket}"
        if code in (None, CloseCode.ABNORMAL_CLOSURE):
            return f"lost the connection to {server}"
        return f"{server} closed the call with code {code} {self._socket.close_reason or ''}".strip()

    def _error(self, code: str, message: str) -> StreamError:
        return StreamError(code, message, self.finals)

    async def _read(self) -> None:
        try:
            with suppress(ConnectionClosed):
                async for message in self._socket:
                    if event := self._understand(message):
                        self._on_event(event)
                    self._news.set()
        finally:
            self._news.set()

    def _understand(self, text: str | bytes) -> Event | None:
        """Messages of a type that we do not know are skipped, so that servers can add some."""
        try:
            message = json.loads(text)
            if message["type"] == "error":
                self._note_problem(Problem.model_validate(message))
            elif message["type"] == "listening" and self._unanswered_listens:
                self._unanswered_listens -= 1
                self._finals_taken = len(self.finals)
            elif message["type"] == "udp":
                self._udp_port = int(message["port"])
            elif message["type"] in _EVENT_TYPES:
                event = _EVENT.validate_python(message)
                if isinstance(event, Final):
                    self.finals.append(event)
                return event
        except ValueError, LookupError, TypeError:
            raise self._error("bad-reply", f"{self._endpoint.websocket} is not a Clearline server") from None
        return None

    def _note_problem(self, problem: Problem) -> None:
        if self._unanswered_listens and problem.code not in _PACKET_ERRORS:
            self._unanswered_listens -= 1
            self._problem = problem
        else:
            self._problem = self._problem or problem
