"""Asking a large model about one stream's audio, and keeping the stream's events in order meanwhile."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from clearline.answer.large.interface import LargeModel, Promise, Reply
from clearline.errors import ClearlineError
from clearline.results import Event
from clearline.units import Audio

_MOST_AWAITED = 4  # a stream with this many requests out hears no more, which bounds its memory
Settle = Callable[[Reply | None], list[Event]]


class _Held(NamedTuple):
    promise: Promise
    settle: Settle


class Consultant:
    """Positions are samples of the stream."""

    def __init__(self, large: LargeModel) -> None:
        self.large = large
        self.live = False  # whether a caller waits for each answer
        self._pieces: deque[Audio] = deque()
        self._first = 0
        self._holds: dict[int, _Held] = {}
        self._line: deque[Event | _Held] = deque()
        self._closing = False

    def record(self, audio: Audio) -> None:
        if len(audio.samples):
            self._pieces.append(Audio(audio.samples.copy(), audio.lost.copy()))

    def restart(self, position: int) -> None:
        self._pieces.clear()
        self._first = position

    def forget(self, before: int) -> None:
        while self._pieces and self._first + len(self._pieces[0].samples) <= before:
            self._first += len(self._pieces.popleft().samples)

    def audio(self, start: int, end: int) -> Audio:
        kept = slice(max(start - self._first, 0), max(end - self._first, 0))
        samples = np.concatenate([np.zeros(0, np.float32), *(piece.samples for piece in self._pieces)])
        lost = np.concatenate([np.zeros(0, np.bool_), *(piece.lost for piece in self._pieces)])
        return Audio(samples[kept].copy(), lost[kept].copy(), True)

    def hold(self, event: Event, promise: Promise, settle: Settle) -> Event:
        """When `event` reaches `release`, it gives way to what `settle` makes of the reply."""
        self._holds[id(event)] = _Held(promise, settle)
        return event

    def close(self) -> None:
        """Someone now waits for all that is in line."""
        self._closing = True

    @property
    def awaited(self) -> Promise | None:
        """What the next event waits for. It may have been kept already."""
        return self._line[0].promise if self._line and isinstance(self._line[0], _Held) else None

    @property
    def full(self) -> bool:
        return len({entry.promise for entry in self._line if isinstance(entry, _Held)}) >= _MOST_AWAITED

    @property
    def blocking(self) -> bool:
        return self._closing or self.full

    def release(self, new: Iterable[Event] = ()) -> list[Event]:
        """Add to the line, and give the events that no longer wait behind a reply."""
        self._line += (self._holds.pop(id(event), event) for event in new)
        events: list[Event] = []
        while self._line and (self.awaited is None or self.awaited.done()):
            first = self._line[0]
            try:
                events += first.settle(first.promise.result()) if isinstance(first, _Held) else [first]
            except ClearlineError:
                if not events:
                    raise
                break  # these go out first, and the next call raises
            self._line.popleft()
        self._closing &= bool(self._line)
        return events
