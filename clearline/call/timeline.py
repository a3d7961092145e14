"""What was heard, and when. Time that passed unheard is loss; only what was heard or signalled is silence."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from clearline.keys import Press
from clearline.units import RATE, Floats, Mask

# A gap costs as much to recognise as audio, and only a header to send. So gaps draw on an allowance,
# which holds this much, and which both the wall clock and real audio top up.
LONGEST_GAP_SECONDS = 60
GAP_PER_AUDIO = 20
# Enough loss to hide a word, so that no answer next to it passes for whole.
OUTAGE_SAMPLES = RATE
# Enough to bring out an answer whose start the model has heard, but not yet scored.
_PROBE_SAMPLES = RATE // 2
_LIVE_PACE = 0.6  # least wall seconds for each second of media, from a sender that keeps real time


class Listener(Protocol):
    @property
    def answering(self) -> bool: ...

    @property
    def busy(self) -> bool: ...

    def feed(self, samples: Floats, lost: Mask | None = None) -> None: ...

    def press(self, key: str) -> Press: ...


class Timeline:
    """One unbroken stream of samples and loss flags. Lengths and positions are in samples."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.position = 0
        self.signalled = True  # whether the sender's sending nothing means silence
        self.shortened = False  # whether a gap has outrun the allowance
        self.excused = 0  # of the present gap, how much the wall clock has dealt with
        self.conceal: Callable[[int], Floats] | None = None  # what lost samples, still flagged, hold
        self._allowance = float(LONGEST_GAP_SECONDS * RATE)
        self._to_probe = 0
        self._cut = False  # whether the present gap has broken an answer off
        self._arrival: float | None = None
        self._paced = 0
        self._media_seconds = self._wall_seconds = 0.0  # over about the last second of media

    @property
    def is_live(self) -> bool:
        """Whether the sender has kept real time of late, so that the wall clock can judge its timestamps."""
        return self._wall_seconds > _LIVE_PACE * self._media_seconds

    def play(self, samples: Floats, lost: Mask | None, arrival: float) -> None:
        self.listener.feed(samples, lost)
        self.position += len(samples)
        self.allow(GAP_PER_AUDIO * len(samples))
        self.signalled, self._to_probe = False, _PROBE_SAMPLES
        if self._arrival is not None:
            seconds = (self.position - self._paced) / RATE
            keep = math.exp(-seconds)
            self._media_seconds = keep * self._media_seconds + seconds
            self._wall_seconds = keep * self._wall_seconds + min(arrival - self._arrival, seconds + 0.25)
        self._arrival, self._paced = arrival, self.position

    def allow(self, samples: float) -> None:
        self._allowance = min(self._allowance + samples, LONGEST_GAP_SECONDS * RATE)

    def wait(self, samples: int) -> int:
        """Pass time in which nothing came, and say how much. It is loss for as long as it cuts an answer."""
        if self.signalled:
            lost = False
        elif self._to_probe:
            samples, lost = min(samples, self._to_probe), True
            self._to_probe -= samples
        elif self.listener.busy:
            return 0
        else:
            lost = self.listener.answering
        self._cut |= not self.signalled and self.listener.answering
        self._fill(min(samples, LONGEST_GAP_SECONDS * RATE), lost)
        self.excused += samples
        return samples

    def forget(self) -> None:
        """A new question has been asked, so the present gap can break nothing off."""
        self._cut, self._to_probe = False, 0

    def bridge(self, silent: int, lost: int, loss_first: bool = False) -> None:
        """Media goes on, after a gap that held this much of each."""
        excused, cut, self.excused, self._cut = self.excused, self._cut, 0, False
        if cut and silent < excused / 2:
            lost = max(lost, OUTAGE_SAMPLES)  # it only stalled, so this is the rest of the broken answer
        # Even when the wall clock has covered an outage, what follows must know that it lacks its start.
        lost = min(lost, max(silent + lost - excused, OUTAGE_SAMPLES))
        parts = [(max(silent - excused, 0), False), (lost, True)]
        for samples, is_lost in reversed(parts) if loss_first else parts:
            allowed = min(samples, int(self._allowance))
            self._allowance -= allowed
            self.shortened |= allowed < samples
            self._fill(allowed, is_lost)

    def _fill(self, samples: int, lost: bool) -> None:
        if samples > 0:
            heard = self.conceal(samples) if lost and self.conceal else np.zeros(samples, np.float32)
            self.listener.feed(heard, np.ones(samples, bool) if lost else None)
            self.position += samples
