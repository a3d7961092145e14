"""A call's RTP port, and a `Session` for each recognition. Between two, its audio is not recognised."""

import asyncio
import math
from collections.abc import Callable
from contextlib import ExitStack

from clearline.call.session import Session
from clearline.errors import ClearlineError
from clearline.results import Event, Final
from clearline.rtp.payloads import PayloadTypes
from clearline_server.catalogue import Choice
from clearline_server.logs import log_fault
from clearline_server.problems import error_of
from clearline_server.protocols.mrcp.between import RecentAudio, TypeAhead
from clearline_server.scheduler import BULK_SAMPLES, Scheduler
from clearline_server.udp import RtpPort

_DATAGRAMS_AT_ONCE = 50


class Listening:
    """One recognition, as the scheduler sees it."""

    def __init__(
        self, session: Session, on_event: Callable[[Event], None], on_fault: Callable[[str], None]
    ) -> None:
        self.session = session
        self.slowed = False
        self.is_over = self.was_capped = self.was_answered = False
        self._on_event, self._on_fault = on_event, on_fault

    def deliver(self, events: list[Event]) -> None:
        for event in events:
            if not self.is_over:
                self.was_capped = isinstance(event, Final) and event.reason == "max-speech"
                self.was_answered |= isinstance(event, Final) and event.status != "no-input"
                self._on_event(event)

    def fail(self) -> None:
        if not self.is_over:
            self._on_fault(error_of(self.session.fault).message)


class Ear:
    def __init__(self, port: RtpPort, scheduler: Scheduler) -> None:
        self.port = port
        self._types: PayloadTypes = {}
        self.heard_at = scheduler.now
        self.listening: Listening | None = None
        self._scheduler = scheduler
        self._type_ahead, self._recent = TypeAhead(), RecentAudio()
        self._cut_at = -math.inf  # when a recognition last ended in the middle of an answer
        self._beating = ExitStack()
        self._catching_up: asyncio.Task[None] | None = None
        self._is_held = self._is_closed = False
        self._is_watching = True
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(port.fileno(), self.read)

    def listen(
        self, choice: Choice, ahead: float, on_event: Callable[[Event], None], on_fault: Callable[[str], None]
    ) -> None:
        """Keys from the last `ahead` seconds count towards the answer."""
        self.listening = Listening(Session(*choice, self._types), on_event, on_fault)
        if self._scheduler.now - self._cut_at < choice.options.incomplete_ms / 1000:
            self.listening.session.begin_amid()
        self.listening.session.begin_after(self._recent.samples(self._types, self._scheduler.now))
        self._beating.enter_context(self._scheduler.beating(self.listening))
        for key in self._type_ahead.take(self._scheduler.now - ahead):
            self.listening.session.press(key)

    def retype(self, types: PayloadTypes) -> None:
        """Packets that are still on their way keep the meaning that they had."""
        self._types = {**self._types, **types}
        if self.listening:
            self.listening.session.retype(self._types)

    def stop(self) -> None:
        if self.listening:
            self.listening.is_over = True
            is_cut = self.listening.was_capped or self.listening.session.answering
            self._cut_at = self._scheduler.now if is_cut else -math.inf
            if self.listening.was_answered:
                self._recent.clear()  # that speech was its own
        if self._catching_up:
            self._catching_up.cancel()
        self.listening = self._catching_up = None
        self._beating.close()
        self._watch()

    def hold(self, is_held: bool) -> None:
        """Leave packets in the socket, for a recognition whose grammar is still being compiled."""
        self.read()
        self._is_held = is_held
        self._watch()

    def close(self) -> None:
        self._is_closed = True
        self.port.admits = lambda stream: False  # and no longer keeps the call alive
        self.stop()

    def read(self) -> None:
        live, now = self.listening, self._scheduler.now
        if not self._is_watching:
            self.heard_at = now  # the caller is not idle while it waits for us
            return
        for packet in self.port.read(_DATAGRAMS_AT_ONCE):
            self.heard_at = now
            self._recent.keep(packet, now)
            if self._type_ahead.passes(packet, self._types, now, live is not None) and live:
                try:
                    live.session.receive(packet, now)
                except ClearlineError:
                    continue  # it counts as lost
                except Exception as fault:
                    log_fault()
                    live.session.fail(fault)
                    return live.fail()
        if live and live.session.pending >= BULK_SAMPLES:
            live.slowed = True
            self._catching_up = asyncio.create_task(self._catch_up(live))
            self._watch()

    async def _catch_up(self, live: Listening) -> None:
        await self._scheduler.catch_up(live)
        if not live.is_over:
            live.session.resume(self._scheduler.now)
            live.slowed, self._catching_up = False, None
            self._watch()

    def _watch(self) -> None:
        was_watching = self._is_watching
        self._is_watching = not (self._is_held or self._is_closed or self._catching_up)
        if self._is_watching and not was_watching:
            self._loop.add_reader(self.port.fileno(), self.read)
        elif was_watching and not self._is_watching:
            self._loop.remove_reader(self.port.fileno())
