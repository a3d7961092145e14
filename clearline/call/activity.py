"""Whether a stream's latest audio is in the middle of speech."""

from collections import deque

import numpy as np

from clearline.units import RATE, Floats

_FRAME = RATE // 50
_REMEMBERED = 75 * _FRAME
_LATEST_FRAMES = 5
# Speech is within 25 dB of the loudest frame, and 10 dB above the quietest.
_BELOW_PEAK, _ABOVE_FLOOR = 0.003, 10


class Activity:
    """Noting audio costs no arithmetic, since the question is asked only when packets stop."""

    def __init__(self) -> None:
        self._pieces: deque[Floats] = deque()
        self._length = 0

    def note(self, samples: Floats) -> None:
        self._pieces.append(samples)
        self._length += len(samples)
        while self._length - len(self._pieces[0]) >= _REMEMBERED:
            self._length -= len(self._pieces.popleft())

    def is_talking(self) -> bool:
        length = min(self._length, _REMEMBERED) // _FRAME * _FRAME
        if not length:
            return False
        powers = np.concatenate(self._pieces)[-length:].reshape(-1, _FRAME).var(axis=1)
        return bool(
            powers[-_LATEST_FRAMES:].max() > max(_BELOW_PEAK * powers.max(), _ABOVE_FLOOR * powers.min())
        )
