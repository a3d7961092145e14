"""Senders that stop between questions, and say nothing of it, as Asterisk's Vosk module does."""

from typing import Literal

from clearline.units import RATE, Floats, Mask

_CAUGHT_UP_SECONDS = 1.0  # of audio ahead of the clock
_DECIDED_SECONDS = 0.5


class Resumption:
    """Audio that follows a pause, held until its pace shows whether it was only delayed."""

    def __init__(self, now: float) -> None:
        self.held: list[tuple[Floats, Mask | None]] = []
        self._began = now
        self._seconds = 0.0

    def judge(self, samples: Floats, lost: Mask | None, now: float) -> Literal["stall", "pause"] | None:
        self.held.append((samples, lost))
        self._seconds += len(samples) / RATE
        if self._seconds - (now - self._began) >= _CAUGHT_UP_SECONDS:
            return "stall"
        return "pause" if now - self._began >= _DECIDED_SECONDS else None
