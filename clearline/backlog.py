"""Audio that waits to be recognised, and what is to happen at points in it."""

from collections import deque

import numpy as np

from clearline.units import Audio, Floats, Mask

_NOTHING = Audio(np.zeros(0, np.float32), np.zeros(0, np.bool_))


class Backlog[Mark]:
    def __init__(self) -> None:
        self.fed = self.taken = 0  # samples so far
        self.marks: deque[tuple[int, Mark]] = deque()
        self._pieces: deque[Audio] = deque()

    def add(self, samples: Floats, lost: Mask) -> None:
        self._pieces.append(Audio(samples, lost))
        self.fed += len(samples)

    def mark(self, mark: Mark) -> None:
        self.marks.append((self.fed, mark))

    def peek(self, most: int) -> Audio:
        """The oldest audio, which stops at the next mark. `drop` says how much of it was used."""
        size = min(most, (self.marks[0][0] if self.marks else self.fed) - self.taken)
        if not size:
            return _NOTHING
        if len(self._pieces[0].samples) < size:
            joined, length = [], 0
            while length < size:
                joined.append(self._pieces.popleft())
                length += len(joined[-1].samples)
            samples, lost, _ = zip(*joined, strict=True)
            self._pieces.appendleft(Audio(np.concatenate(samples), np.concatenate(lost)))
        return Audio(self._pieces[0].samples[:size], self._pieces[0].lost[:size])

    def drop(self, size: int) -> None:
        if size:
            samples, lost, _ = self._pieces.popleft()
            if size < len(samples):
                self._pieces.appendleft(Audio(samples[size:], lost[size:]))
            self.taken += size

    def due(self, ahead: int = 0) -> Mark | None:
        """The next mark, if it lies this many samples after those that were taken."""
        return self.marks[0][1] if self.marks and self.marks[0][0] == self.taken + ahead else None
