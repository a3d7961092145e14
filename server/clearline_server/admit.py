"""Who gets in, how many at once and until when. Every protocol asks here, and nothing here knows one."""

import asyncio
import hmac
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256

from clearline.errors import ClearlineError
from clearline_server.limits import Slots
from clearline_server.logs import log
from clearline_server.metrics import CALLS, REFUSALS
from clearline_server.scheduler import Scheduler

_ADMITTING_LAG_SECONDS = 0.5
_DRAIN_POLL_SECONDS = 0.05


class Keys:
    """The operator's API keys. With none, everyone is let in."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._digests = [_digest(key) for key in keys]

    def admits(self, key: str) -> bool:
        given = _digest(key.strip())
        return not self._digests or sum(hmac.compare_digest(given, digest) for digest in self._digests) > 0

    def check(self, key: str, how: str) -> None:
        """`how` tells a client that gave no key where one goes."""
        if not self.admits(key):
            raise ClearlineError(
                "unauthorized", "the API key is wrong" if key else f"an API key is needed: {how}"
            )


@dataclass
class Ticket:
    """An admitted call. Its outcome is a metric's label: `completed` or an error's code, never a client's."""

    outcome: str = "disconnected"


class Admission:
    def __init__(self, calls: Slots, scheduler: Scheduler) -> None:
        self._calls = calls
        self._scheduler = scheduler
        self._closes_at: float | None = None

    def check_room(self, most_lag: float = _ADMITTING_LAG_SECONDS) -> None:
        """Raise `busy` unless there is room for another call. Costly calls fill the core before the limit."""
        if self._closes_at is not None:
            raise ClearlineError("busy", "the server is shutting down")
        self._calls.check()
        if self._scheduler.lag > most_lag:
            raise ClearlineError("busy", "the server is running late with the calls that it has")

    @contextmanager
    def call(self, protocol: str) -> Iterator[Ticket]:
        """Hold a place for one call, or raise `busy`. The call is counted and logged when the block ends."""
        self.check_room()
        ticket, started = Ticket(), time.monotonic()
        with self._calls.take():
            try:
                yield ticket
            finally:
                CALLS.labels(protocol, ticket.outcome).inc()
                seconds = round(time.monotonic() - started, 2)
                log("call", protocol=protocol, outcome=ticket.outcome, seconds=seconds)

    def drain(self, seconds: float) -> None:
        """Admit no more calls, and give the open ones at most this long."""
        closes_at = time.monotonic() + seconds
        self._closes_at = min(closes_at, self._closes_at or closes_at)

    async def drained(self) -> None:
        """After `drain`, wait until the last call has ended or the time is up."""
        while self._calls.used and time.monotonic() < (self._closes_at or 0):
            await asyncio.sleep(_DRAIN_POLL_SECONDS)


def count_refusal(error: ClearlineError) -> None:
    """Count and log a request or a call that we turn away."""
    REFUSALS.labels(error.code).inc()
    log("refused", code=error.code)


def _digest(key: str) -> bytes:
    """Digests have one length, so comparing them does not reveal a key's."""
    return sha256(key.encode(errors="replace")).digest()
