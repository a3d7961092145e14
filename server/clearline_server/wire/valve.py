"""When a socket is read."""

import asyncio
import os
from collections.abc import Callable
from typing import Any, ClassVar

TRICKLE_BYTES = 4096
_PASSED_AT_ONCE = 16384
_REST_SECONDS = 0.05


class Valve:
    """Stands between a transport and its protocol, and decides when bytes pass.

    Waking up for one 20 ms packet costs more than recognising it, so a socket that trickles can be left to
    fill for a moment, and is then read together with all the others. A flood is let through in small pieces.
    """

    _resting: ClassVar[list[Valve]] = []

    def __init__(self, transport: asyncio.Transport, deliver: Callable[[bytes], None]) -> None:
        self._transport = transport
        self._deliver = deliver
        self._loop = asyncio.get_running_loop()
        self._held = bytearray()
        self._wanted = True
        self._scheduled = False
        self.may_rest = False
        is_encrypted = transport.get_extra_info("sslcontext") is not None
        self._descriptor = None if is_encrypted else transport.get_extra_info("socket").fileno()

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

    def discard(self) -> None:
        self._held.clear()

    def wake(self) -> None:
        self.may_rest = self._scheduled = False
        self.resume_reading()

    @classmethod
    def _wake_all(cls) -> None:
        valves, cls._resting = cls._resting, []
        for valve in valves:
            valve._collect()

    def _collect(self) -> None:
        if (
            self.may_rest
            and self._wanted
            and self._descriptor is not None
            and not self._transport.is_closing()
        ):
            # One system call, where resuming the transport and pausing it again takes four. If nothing
            # has come, or the connection has ended, the transport takes over.
            try:  # noqa: SIM105 (a context manager costs half as much as the read)
                self._held += os.read(self._descriptor, _PASSED_AT_ONCE)
            except OSError:
                pass
            self.may_rest = len(self._held) < TRICKLE_BYTES
        self._step()

    def _step(self) -> None:
        self._scheduled = False
        if not self._wanted or self._transport.is_closing():
            return
        if not self._held:
            self._transport.resume_reading()
            return
        piece = bytes(self._held[:_PASSED_AT_ONCE])
        del self._held[:_PASSED_AT_ONCE]
        self._deliver(piece)
        if self._wanted:
            self.resume_reading()
