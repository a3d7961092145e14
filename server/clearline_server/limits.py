"""Counting what clients use."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from clearline.errors import ClearlineError
from clearline.units import RATE
from clearline_server.metrics import IN_USE

# With more connections than this, it pays to let work wait a moment and do it together.
CROWD = 16

# A message with fewer samples costs more to read than to recognise, and counts as holding no audio.
LEAST_SAMPLES = RATE // 200

_CHATTER_BURST = 500
_CHATTER_RATE = 100  # a second
_CHATTER_PER_AUDIO = 4


class Slots:
    """A limit on how many of something are open at once."""

    def __init__(self, kind: str, limit: int) -> None:
        self._kind = kind
        self._gauge = IN_USE.labels(kind)
        self.limit = limit
        self.used = 0

    @contextmanager
    def take(self) -> Iterator[None]:
        self.check()
        self.used += 1
        self._gauge.inc()
        try:
            yield
        finally:
            self.used -= 1
            self._gauge.dec()

    def check(self) -> None:
        if self.used >= self.limit:
            raise ClearlineError("busy", f"the server is at its limit of {self.limit} {self._kind}")


class Chatter:
    """A token bucket for messages that hold no audio.

    Audio refills it as time does, so a recording with duplicates or key presses may be sent at any speed.
    """

    def __init__(self) -> None:
        self.audio_messages = 0
        self._tokens = float(_CHATTER_BURST)
        self._refilled = time.monotonic()

    def count(self, holds_audio: bool) -> None:
        if holds_audio:
            self.audio_messages += 1
        else:
            self.spend()

    def spend(self, messages: int = 1) -> None:
        now = time.monotonic()
        earned = (now - self._refilled) * _CHATTER_RATE + self.audio_messages * _CHATTER_PER_AUDIO
        self._tokens = min(self._tokens + earned, _CHATTER_BURST) - messages
        self._refilled, self.audio_messages = now, 0
        if self._tokens < 0:
            message = f"more than {_CHATTER_RATE} messages a second hold no audio"
            raise ClearlineError("too-many-messages", message)
