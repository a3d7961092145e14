"""Streaming for any stage that looks a fixed number of frames back and ahead."""

import numpy as np

from clearline.units import Floats


class Context:
    """Holds back rows until their neighbours have come. The first and last rows stand in beyond the ends."""

    def __init__(self, before: int, after: int) -> None:
        self.before, self.after = before, after
        self._held: Floats | None = None

    def push(self, rows: Floats, last: bool) -> Floats:
        """The rows that are now ready, between `before` and `after` rows of context; or no rows at all."""
        if self._held is None:
            if not len(rows):
                return rows
            self._held = rows[:1].repeat(self.before, 0)
        padded = np.concatenate((self._held, rows))
        if last:
            padded = np.concatenate((padded, padded[-1:].repeat(self.after, 0)))
        ready = max(0, len(padded) - self.before - self.after)
        self._held = padded[ready:].copy()
        return padded if ready else padded[:0]

    def ready(self, padded: Floats, shift: int = 0) -> Floats:
        """The rows of a result of `push` without their context, or their neighbours `shift` rows later."""
        return padded[self.before + shift : len(padded) - self.after + shift]
