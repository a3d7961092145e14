"""Feature reconstruction (Ding, section 4)."""

import numpy as np

from clearline.frontend.context import Context
from clearline.jit import kernel
from clearline.units import Floats

REPAIR_ABOVE = 0.5
CLEAN_BELOW = np.float32(0.02)


class Reconstructor:
    """Where S(t) > 0.5, O(t) becomes (1 - S) O(t) + S O(t'), with t' the nearest frame that has S < 0.02.

    t' lies at most `reach` frames away, or `ahead` frames later if that is given. The earlier frame wins a
    tie. With none in range, O(t) stays.
    """

    def __init__(self, reach: int, ahead: int | None = None) -> None:
        self._context = Context(reach, reach if ahead is None else ahead)

    def push(self, rows: Floats, width: int, last: bool) -> Floats:
        """Each row holds `width` features, then S(t), then anything that should only be delayed with them."""
        padded = self._context.push(rows, last)
        repaired = self._context.ready(padded).copy()
        _reconstruct(padded, width, self._context.before, self._context.after, repaired)
        return repaired


@kernel
def _reconstruct(padded: Floats, width: int, before: int, after: int, out: Floats) -> None:
    for t in range(len(out)):
        damage = out[t, width]
        if damage <= REPAIR_ABOVE:
            continue
        for step in range(2, 2 * max(before, after) + 2):
            shift = step // 2 if step % 2 else -(step // 2)
            if -before <= shift <= after and padded[t + before + shift, width] < CLEAN_BELOW:
                for i in range(width):
                    out[t, i] = (np.float32(1) - damage) * out[t, i] + damage * padded[t + before + shift, i]
                break
