"""Feature reconstruction (Ding, section 4)."""

import numpy as np

from clearline.frontend.context import Context
from clearline.jit import kernel
from clearline.units import Floats

REPAIR_ABOVE = 0.5
CLEAN_BELOW = 0.02


class Reconstructor:
    """Where S(t) > 0.5, O(t) becomes (1 - S) O(t) + S O(t'), with t' the nearest frame that has S < 0.02.

    t' lies at most `reach` frames away, the earlier frame winning a tie; with none, O(t) stays.
    """

    def __init__(self, reach: int) -> None:
        self._context = Context(reach, reach)

    def push(self, rows: Floats, width: int, last: bool) -> Floats:
        """Each row holds `width` features, then S(t), then anything that should only be delayed with them."""
        padded = self._context.push(rows, last)
        repaired = self._context.ready(padded).copy()
        _reconstruct(padded, width, self._context.before, repaired)
        return repaired


@kernel
def _reconstruct(padded: Floats, width: int, reach: int, out: Floats) -> None:
    for t in range(len(out)):
        damage = out[t, width]
        if damage <= REPAIR_ABOVE:
            continue
        for step in range(2, 2 * reach + 2):
            other = padded[t + reach + (step // 2 if step % 2 else -(step // 2))]
            if other[width] < CLEAN_BELOW:
                for i in range(width):
                    out[t, i] = (np.float32(1) - damage) * out[t, i] + damage * other[i]
                break
