"""The events that a caller has not read yet, and may never read."""

from collections import deque

from clearline.results import Event, Final

_MOST_KEPT = 1000


class Backlog:
    """Keeps only the newest speech starts and partials. Finals are read from the stream's own list."""

    def __init__(self, finals: list[Final]) -> None:
        self._finals, self._finals_read = finals, 0
        # Each with the number of finals that came before it.
        self._progress: deque[tuple[int, Event]] = deque(maxlen=_MOST_KEPT)
        self._finals_seen = 0

    def __bool__(self) -> bool:
        return bool(self._progress) or self._finals_read < self._finals_seen

    def add(self, event: Event) -> None:
        if isinstance(event, Final):
            self._finals_seen += 1
        else:
            self._progress.append((self._finals_seen, event))

    def take(self) -> Event:
        if self._progress and self._progress[0][0] == self._finals_read:
            return self._progress.popleft()[1]
        self._finals_read += 1
        return self._finals[self._finals_read - 1]
