"""A key press, however it travelled."""

from collections import deque
from dataclasses import dataclass

from clearline.units import RATE

KEYS = "0123456789*#ABCD"  # in the order of RFC 4733's codes
MISSED = "?"  # stands for signalling that was lost, and may have been a press
_APART = RATE // 2  # the longest from a key's release by one route to its press by the other
_LEAK = RATE // 16  # a gateway that signals a key may let its tone through this long after it


@dataclass(slots=True)
class Press:
    key: str
    until: int  # the last sample at which it is known to be down; its source moves this on while it is held
    in_band: bool = False  # heard as a tone, not signalled
    twin: Press | None = None  # the same press, by the other route

    @property
    def released(self) -> int:
        return max(self.until, self.twin.until if self.twin else 0)


class Routes:
    """A gateway may signal a key and pass its tone on too, in either order."""

    def __init__(self) -> None:
        self._recent: deque[Press] = deque(maxlen=8)

    def is_first(self, press: Press, position: int) -> bool:
        """Whether this press has not already come by the other route."""
        if press.key == MISSED:
            # Damage to the tones does not matter while keys are being signalled.
            return not (press.in_band and any(one.twin or not one.in_band for one in self._recent))
        same = [one for one in self._recent if one.key == press.key]
        for earlier in same:
            if earlier.in_band != press.in_band and not earlier.twin and position < earlier.until + _APART:
                earlier.twin = press
                return False
        if press.in_band and same and same[-1].twin:
            signalled = same[-1].twin if same[-1].in_band else same[-1]
            if position < signalled.until + _LEAK:
                return False
        self._recent.append(press)
        return True
