"""The requests that wait for the large model: bounded, the least patient first, in batches of like length."""

import math
import threading
from bisect import insort

from clearline.answer.large.interface import Request
from clearline.units import RATE

_MOST_SECONDS = 2000  # of audio with one patience or less, however fast the model is
_MOST_PADDING = 1.5  # seconds; more would cost as much as a batch of its own


class Waiting[Sender]:
    def __init__(self, speed: float, batch_seconds: float) -> None:
        """`speed` is the seconds of audio that the model can be counted on to hear in one."""
        self._speed, self._batch_seconds = speed, batch_seconds
        self._line: list[tuple[Request, Sender]] = []
        self._changed = threading.Condition()

    def offer(self, request: Request, sender: Sender) -> bool:
        """Refuse at once a request that would wait for longer than its patience."""
        with self._changed:
            ahead = sum(_seconds(other) for other, _ in self._line if other.patience <= request.patience)
            if ahead and ahead + _seconds(request) > min(self._speed * request.patience, _MOST_SECONDS):
                return False
            insort(self._line, (request, sender), key=lambda entry: entry[0].patience)
            self._changed.notify()
            return True

    def take(self, below: float = math.inf) -> list[tuple[Request, Sender]]:
        """The first request, and others that suit it. Waits for one, unless its patience must be `below`."""
        with self._changed:
            self._changed.wait_for(lambda: self._line or below < math.inf)
            if not self._line or self._line[0][0].patience >= below:
                return []
            batch, left = self._line[:1], self._line[:0]
            for entry in self._line[1:]:
                (batch if self._suits(entry[0], [request for request, _ in batch]) else left).append(entry)
            self._line = left
            return batch

    def _suits(self, request: Request, batch: list[Request]) -> bool:
        longest = max(map(_seconds, batch))
        padded = (len(batch) + 1) * max(longest, _seconds(request))
        padding = padded - len(batch) * longest - _seconds(request)
        return (
            request.patience == batch[0].patience
            and padding <= _MOST_PADDING
            and padded <= self._batch_seconds
        )


def _seconds(request: Request) -> float:
    return len(request.audio.samples) / RATE
