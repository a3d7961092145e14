"""Key presses as telephone events (RFC 4733)."""

import struct
from typing import NamedTuple

from clearline.errors import ClearlineError
from clearline.keys import KEYS
from clearline.rtp.packet import bad_packet

_EVENT = struct.Struct("!BBH")
_END, _VOLUME = 0x80, 10
_MOST_PACKED = 32


class TelephoneEvent(NamedTuple):
    code: int
    ended: bool
    duration: int  # timestamp units so far

    @classmethod
    def parse(cls, payload: bytes) -> tuple[TelephoneEvent, ...]:
        """A payload may pack several events, each of which starts where the one before it ends."""
        if not _EVENT.size <= len(payload) <= _MOST_PACKED * _EVENT.size:
            raise bad_packet(f"a packet holds from 1 to {_MOST_PACKED} telephone events, of 4 bytes each")
        fields = _EVENT.iter_unpack(payload[: len(payload) // _EVENT.size * _EVENT.size])
        first, *others = (cls(code, bool(flags & _END), duration) for code, flags, duration in fields)
        return (first, *(event for event in others if event.duration))  # zeros are padding

    @property
    def key(self) -> str:
        """Empty for an event that is not on a telephone's keypad."""
        return KEYS[self.code : self.code + 1]

    def __bytes__(self) -> bytes:
        return _EVENT.pack(self.code, _END * self.ended | _VOLUME, self.duration)


def key_codes(keys: str) -> list[int]:
    if not set(keys) <= set(KEYS):
        raise ClearlineError("bad-option", "the keys are 0 to 9, *, # and A to D")
    return [KEYS.index(key) for key in keys]
