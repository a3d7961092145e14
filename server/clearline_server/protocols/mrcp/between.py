"""Keys and speech that begin between two recognitions, or run on from one into the next."""

from collections import deque
from contextlib import suppress

import numpy as np

from clearline.errors import ClearlineError
from clearline.rtp.packet import parse_packet
from clearline.rtp.payloads import DTMF, PayloadTypes, read_media
from clearline.units import RATE, Floats

_MOST_KEYS = 64
_KEPT_SECONDS, _KEPT_PACKETS, _LARGEST_KEPT = 2.0, 200, 2000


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


class RecentAudio:
    """The latest packets, which are decoded only when a recognition begins."""

    def __init__(self) -> None:
        self._packets: deque[tuple[float, bytes]] = deque(maxlen=_KEPT_PACKETS)

    def keep(self, data: bytes, now: float) -> None:
        if len(data) <= _LARGEST_KEPT:
            self._packets.append((now, data))

    def clear(self) -> None:
        self._packets.clear()

    def samples(self, types: PayloadTypes, now: float) -> Floats:
        """Up to `now`, with silence since the last packet. Gaps before that are closed."""
        codec, payloads, ticks, silent = None, deque[bytes](), 0, 0.0
        for time, data in reversed(self._packets):
            if now - time > _KEPT_SECONDS or (codec and ticks >= _KEPT_SECONDS * codec.clock):
                break
            with suppress(ClearlineError):
                media = read_media(packet, types) if (packet := parse_packet(data)) else None
                if media and media.codec and codec is None:
                    codec, silent = media.codec, now - time
                if media and codec and media.codec is codec:
                    payloads.appendleft(media.packet.payload)
                    ticks += media.ticks
        heard = codec.decoder().decode(list(payloads)) if codec else np.zeros(0, np.float32)
        return np.pad(heard, (0, max(round(silent * RATE), 0)))
