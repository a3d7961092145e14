"""Keys that are pressed between two recognitions, or held from one into the next."""

from collections import deque

from clearline.errors import ClearlineError
from clearline.rtp.packet import parse_packet
from clearline.rtp.payloads import DTMF, PayloadTypes, read_media

_MOST_KEYS = 64


class TypeAhead:
    def __init__(self) -> None:
        self._keys: deque[tuple[float, str]] = deque(maxlen=_MOST_KEYS)
        self._latest: tuple[int, int] | None = None  # the last press's timestamp and code
        self._has_ended = self._is_stale = False

    def passes(self, data: bytes, types: PayloadTypes, now: float, is_listening: bool) -> bool:
        """Whether a recognition should hear this packet. The rest of an earlier press is not its own."""
        if len(data) < 2 or types.get(data[1] & 0x7F) != DTMF:
            return is_listening
        try:
            if not (packet := parse_packet(data)):
                return False
            event = read_media(packet, types).events[0]
        except ClearlineError:
            return False
        # Some senders never change the timestamp, so a press after an end is new as well.
        if self._latest != (packet.timestamp, event.code) or (
            self._has_ended and packet.marker and not event.ended
        ):
            self._latest, self._has_ended, self._is_stale = (packet.timestamp, event.code), False, False
            if event.key and not is_listening:
                self._keys.append((now, event.key))
        self._has_ended |= event.ended
        self._is_stale |= not is_listening
        return not self._is_stale

    def take(self, since: float) -> list[str]:
        """Begin a recognition, and give the keys that were pressed for it ahead of time."""
        keys = [key for time, key in self._keys if time > since]
        self._keys.clear()
        self._is_stale = True
        return keys
