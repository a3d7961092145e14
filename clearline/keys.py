"""A key press, however it travelled."""

from dataclasses import dataclass

KEYS = "0123456789*#ABCD"  # in the order of RFC 4733's codes
MISSED = "?"  # stands for signalling that was lost, and may have been a press


@dataclass(slots=True)
class Press:
    key: str
    until: int  # the last sample at which it is known to be down; its source moves this on while it is held
    in_band: bool = False  # heard as a tone, not signalled
