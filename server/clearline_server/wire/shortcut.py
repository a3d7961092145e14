"""A short cut for RTP packets. The general WebSocket parser and ASGI would cost more than recognition."""

from collections.abc import Callable

from websockets.frames import apply_mask  # type: ignore[attr-defined]

_WHOLE_BINARY = 0x82
_MASKED = 0x80
_LENGTH_BYTES = {126: 2, 127: 8}


class Shortcut:
    """Splits a client's bytes into frames (RFC 6455, section 5.2).

    Each whole binary message is offered to `take`. Every other frame, and any that `take` declines, goes
    unchanged to `pass_on`, the real parser, which also judges whatever is malformed.
    """

    def __init__(self, take: Callable[[bytes], bool], pass_on: Callable[[bytes], None]) -> None:
        self._take = take
        self._pass_on = pass_on
        self._partial_header = b""
        self._passing = 0

    def feed(self, data: bytes) -> None:
        data = self._partial_header + data
        at, end = 0, len(data)
        while at < end:
            if self._passing:
                piece = data[at : at + self._passing]
                self._pass_on(piece)
                self._passing -= len(piece)
                at += len(piece)
                continue
            if at + 2 > end:
                break
            masked, size = data[at + 1] & _MASKED, data[at + 1] & ~_MASKED
            mask = at + 2 + _LENGTH_BYTES.get(size, 0)
            if mask > end:
                break
            if mask > at + 2:
                size = int.from_bytes(data[at + 2 : mask])
            start = mask + 4 if masked else mask
            stop = start + size
            is_plain = data[at] == _WHOLE_BINARY and masked and stop <= end
            if is_plain and self._take(apply_mask(data[start:stop], data[mask:start])):
                at = stop
            else:
                self._passing = stop - at
        self._partial_header = data[at:]
