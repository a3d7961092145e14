"""Key presses as telephone events (RFC 4733)."""

import struct
from typing import NamedTuple

from clearline.errors import ClearlineError
from clearline.rtp.packet import bad_packet

KEYS = "0123456789*#"
_EVENT = struct.Struct("!BBH")
_END, _VOLUME = 0x80, 10


class TelephoneEvent(NamedTuple):
    code: int
    ended: bool
    duration: int  # timestamp units so far

    @classmethod
    def parse(cls, payload: bytes) -> "TelephoneEvent":
        if len(payload) < _EVENT.size:
            raise bad_packet("a telephone event needs 4 bytes")
        code, flags, duration = _EVENT.unpack_from(payload)
        return cls(code, bool(flags & _END), duration)

    @property
    def key(self) -> str:
        """Empty for an event that is not on a telephone's keypad."""
        return KEYS[self.code : self.code + 1]

    def __bytes__(self) -> bytes:
        return _EVENT.pack(self.code, _END * self.ended | _VOLUME, self.duration)


def key_codes(keys: str) -> list[int]:
    if not set(keys) <= set(KEYS):
        raise ClearlineError("bad-option", "the keys are 0 to 9, * and #")
    return [KEYS.index(key) for key in keys]
