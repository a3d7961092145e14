"""Sharing one core between live calls and bulk work.

All recognition runs on the event loop, in slices of a few milliseconds: a thread would only trade the
interpreter's lock with the loop at every NumPy call. Live calls are batched on a steady beat. Bulk work
(uploads, and senders faster than real time) takes turns in between, so a live call waits for one slice.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Protocol

from clearline.answer.large.interface import Promise
from clearline.call.session import Session, advance_sessions
from clearline.errors import ClearlineError
from clearline.results import Event
from clearline.units import RATE
from clearline_server.limits import CROWD, Slots
from clearline_server.logs import log_fault
from clearline_server.metrics import LAG

# A stream with this many samples waiting is bulk work.
BULK_SAMPLES = 2 * RATE
# A client that waits for each reply, and sends more than this at a time, is not speaking live.
_PROMPT_SAMPLES = RATE

# Each beat advances one group, so a call is advanced every 240 ms and no batch holds the loop for long.
# A call whose answer may be over joins the next beat, whatever its group.
_BEAT_SECONDS = 0.04
_GROUPS = 6
_LONGEST_STEP_SECONDS = 0.5
_LAG_SMOOTHING = 0.05
_BULK_SECONDS = 0.004
_REST_SECONDS = 0.001
_MOST_RESTS = 8  # so that a busy server still gets on with bulk work

Batch = list[list[Event]]


class LiveCall(Protocol):
    session: Session
    slowed: bool  # we have stopped reading it, so its lack of packets means nothing

    def deliver(self, events: list[Event]) -> None: ...

    def fail(self) -> None: ...


class Scheduler:
    def __init__(self, calls: Slots) -> None:
        # The calls' clock. It stands still while this process is stalled, which is no caller's silence.
        self.now = 0.0
        self.lag = 0.0  # how late the recent beats were, in seconds
        self._calls = calls
        self._groups: list[set[LiveCall]] = [set() for _ in range(_GROUPS)]
        self._bulk_line, self._live_line = asyncio.Lock(), asyncio.Lock()
        self._bulk_seconds = 0.0
        self._requests: list[tuple[Sequence[Session], asyncio.Future[Batch]]] = []
        self._catching_up: dict[LiveCall, asyncio.Task[None]] = {}

    @contextmanager
    def beating(self, live: LiveCall) -> Iterator[None]:
        """Advance this call on the beat while the block runs."""
        group = min(self._groups, key=len)
        group.add(live)
        live.session.tick(self.now)
        try:
            yield
        finally:
            group.remove(live)
            if task := self._catching_up.pop(live, None):
                task.cancel()

    async def run(self) -> None:
        due = previous = time.monotonic()
        while True:
            for group in self._groups:
                due += _BEAT_SECONDS
                await asyncio.sleep(max(due - time.monotonic(), _REST_SECONDS))
                started = time.monotonic()
                self.now += min(started - previous, _LONGEST_STEP_SECONDS)
                previous = started
                urgent = (live for other in self._groups for live in other if live.session.is_urgent)
                if ready := [live for live in group.union(urgent) if not (live.slowed or live.session.fault)]:
                    self._beat(ready)
                LAG.observe(late := time.monotonic() - due)
                self.lag += _LAG_SMOOTHING * (late - self.lag)
                due = max(due, started)

    def _beat(self, ready: list[LiveCall]) -> None:
        for live in ready:
            try:
                live.session.tick(self.now)
            except Exception as fault:
                live.session.fail(fault)
        for live, events in zip(ready, advance_sessions([live.session for live in ready], True), strict=True):
            _report(live, events)
            if live.session.busy and live not in self._catching_up:
                task = self._catching_up[live] = asyncio.create_task(self.catch_up(live))
                task.add_done_callback(partial(self._catching_up.pop, live))

    async def catch_up(self, live: LiveCall, urgent: bool = False) -> None:
        """Recognise all that a call holds, a slice at a time. Only the first slice can be `urgent`."""
        while live.session.busy or live.session.blocked:
            if not live.session.busy:
                await replied(live.session.awaited)
            async with self.turn(urgent):
                _report(live, *advance_sessions([live.session], True))
            urgent = False

    @asynccontextmanager
    async def turn(self, live: bool = False) -> AsyncIterator[None]:
        """Wait in line for one slice of work. A live call's, such as a `listen`, has its own line."""
        async with self._live_line if live else self._bulk_line:
            if self._bulk_seconds > _BULK_SECONDS:
                self._bulk_seconds = 0
                await self._give_way(1 if live else _MOST_RESTS)
            if not live:
                # Else a slice would slip in after each live call that waits, and the last would wait for all.
                async with self._live_line:
                    pass
            started = time.monotonic()
            try:
                yield
            finally:
                self._bulk_seconds += time.monotonic() - started

    async def _give_way(self, most_rests: int) -> None:
        """Rest until the loop is idle, as a message takes many passes to be read, handled and answered."""
        for _ in range(most_rests):
            started = time.monotonic()
            await asyncio.sleep(_REST_SECONDS if self._calls.used else 0)
            if time.monotonic() - started < 2 * _REST_SECONDS:
                return

    async def advance(self, sessions: Sequence[Session]) -> Batch:
        """For clients that wait for each reply: advance soon, with any others that are waiting."""
        batch: Batch = [[] for _ in sessions]
        if sum(session.pending for session in sessions) < _PROMPT_SAMPLES:
            loop = asyncio.get_running_loop()
            if not self._requests:
                loop.call_later(_BEAT_SECONDS if self._calls.used > CROWD else 0, self._answer_requests)
            answer: asyncio.Future[Batch] = loop.create_future()
            self._requests.append((sessions, answer))
            batch = await answer
        while waiting := [session for session in sessions if session.busy or session.awaited]:
            if not any(session.busy for session in waiting):
                await replied(waiting[0].awaited)
            async with self.turn():
                for events, new in zip(batch, advance_sessions(sessions, True), strict=True):
                    events += new
        for session in sessions:
            if session.fault:
                raise session.fault
        return batch

    def _answer_requests(self) -> None:
        requests = [(sessions, answer) for sessions, answer in self._requests if not answer.cancelled()]
        self._requests = []
        results = iter(advance_sessions([session for sessions, _ in requests for session in sessions], True))
        for sessions, answer in requests:
            answer.set_result([next(results) for _ in sessions])


async def replied(promise: Promise | None) -> None:
    if promise:
        await asyncio.shield(asyncio.wrap_future(promise))  # others may wait for it too


def _report(live: LiveCall, events: list[Event]) -> None:
    try:
        if events:
            live.deliver(events)
        if live.session.fault:
            raise live.session.fault
    except Exception as fault:
        if not isinstance(fault, ClearlineError):
            log_fault()
        live.fail()
