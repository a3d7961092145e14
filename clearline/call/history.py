"""What each recent sequence number stood for, which tells an old packet from a restarted sender's."""

from array import array
from typing import Literal

from clearline.rtp.payloads import Media
from clearline.rtp.serial import TIMESTAMP_MASK, timestamp_step

REMEMBERED = 1024


class History:
    """Keeps a packet's fingerprint or, if it never came, the time that it preceded, inverted."""

    def __init__(self) -> None:
        self._marks = array("q", [0]) * REMEMBERED

    def note(self, media: Media) -> None:
        self._marks[media.packet.sequence % REMEMBERED] = _fingerprint(media)

    def note_missing(self, count: int, after: Media, clock: int) -> None:
        # An event bears the time when it began, which may be before that of the audio sent ahead of it.
        latest = after.packet.timestamp + (after.events[0].duration + clock if after.events else 0)
        for back in range(1, min(count, REMEMBERED - 1) + 1):
            self._marks[(after.packet.sequence - back) % REMEMBERED] = ~(latest & TIMESTAMP_MASK)

    def recall(self, media: Media) -> Literal["duplicate", "late"] | None:
        """For a packet whose number has passed. None if it is not the packet that had that number."""
        mark = self._marks[media.packet.sequence % REMEMBERED]
        if mark >= 0:
            return "duplicate" if mark == _fingerprint(media) else None
        ahead = timestamp_step(~mark, media.packet.timestamp)
        return "late" if ahead < 0 or (ahead == 0 and media.codec is None) else None


def _fingerprint(media: Media) -> int:
    return (hash(media.packet.payload) ^ media.packet.timestamp) & 0x7FFF_FFFF_FFFF_FFFF
