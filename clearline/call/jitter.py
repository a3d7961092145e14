"""The jitter buffer: puts packets in order, on media time alone."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal, Protocol

from clearline.call.history import REMEMBERED, History
from clearline.rtp.packet import RtpPacket
from clearline.rtp.payloads import Media
from clearline.rtp.serial import SEQUENCE_MASK, sequence_step, timestamp_step
from clearline.units import RATE

DEPTH_SECONDS = 0.2
LONGEST_SEQUENCE_STEP = 3000
# A packet further than this from the one before needs the next to agree with it.
_TRUSTED_STEP, _TRUSTED_STEP_BACK, _TRUSTED_SECONDS = 25, 100, 60
_MOST_HELD = 100

Verdict = Literal["accepted", "duplicate", "late", "stray"]


class Player(Protocol):
    def restart(self) -> None:
        """The next packet begins a new timeline."""

    def play(self, media: Media, missing: int, following: Sequence[Media]) -> None:
        """The next packet in order, how many before it never came, and those that wait behind it."""


class JitterBuffer:
    """Packets that are in order go straight to the player. Those behind a hole, and the first of a
    timeline, wait until they span `DEPTH_SECONDS`.

    A packet that fits the timeline badly is believed only if the next one agrees with it (RFC 3550, A.1),
    so one stray packet changes nothing.
    """

    def __init__(self, player: Player) -> None:
        self._player = player
        self._clock = RATE
        self._latest: RtpPacket | None = None
        self._stray: Media | None = None
        # Sequence numbers are unwrapped from here on.
        self._next = 0
        self._started = False
        self._held: list[Media] = []
        self._held_numbers: list[int] = []
        self._history = History()
        self._played: Media | None = None

    @property
    def newest(self) -> Media | None:
        """The last packet in order, played or not."""
        return self._held[-1] if self._held else self._played

    def push(self, media: Media) -> Verdict:
        packet, latest = media.packet, self._latest
        if media.codec is not None:
            self._clock = media.codec.clock
        if latest is None:
            self._restart(packet)
        elif (
            packet.sequence == self._next & SEQUENCE_MASK
            and packet.ssrc == latest.ssrc
            and 0 <= packet.timestamp - latest.timestamp <= self._clock
            and not self._held
        ):
            # Nearly every packet comes this way, so it calls as little as it can.
            self._latest, self._played, self._stray = packet, media, None
            self._next += 1
            self._history.note(media)
            self._player.play(media, 0, ())
            return "accepted"
        elif (verdict := self._recall(latest, media)) in ("duplicate", "late"):
            return verdict
        elif verdict == "stray" or not self._fits(latest, packet):
            stray, self._stray = self._stray, media
            if (
                stray is None
                or stray.packet.sequence == packet.sequence
                or not self._fits(stray.packet, packet)
            ):
                return "stray"
            self._release_all()
            if not _continues(latest, stray.packet) or self._recall(latest, stray) == "stray":
                self._restart(stray.packet)
            self._place(stray)
        self._stray = None
        return self._place(media)

    def flush(self) -> None:
        """Stop waiting for whatever is missing, or for a packet to confirm a step forward."""
        stray, self._stray = self._stray, None
        if (
            stray
            and self._latest
            and _continues(self._latest, stray.packet)
            and self._is_timely(self._latest, stray.packet)
            and not self._recall(self._latest, stray)
        ):
            self._place(stray)
        self._release_all()

    def missing_up_to(self, sequence: int) -> int:
        """After a flush, how many packets never came, if the sender's last had this number."""
        missing = sequence_step(self._next, sequence) + 1
        return missing if self._started and 0 < missing <= LONGEST_SEQUENCE_STEP else 0

    def _recall(self, latest: RtpPacket, media: Media) -> Verdict | None:
        """What a packet is whose number has been used or passed; None if its number is still to come."""
        packet = media.packet
        step = sequence_step(self._next, packet.sequence)
        if packet.ssrc != latest.ssrc or not (
            (self._started and step < 0) or self._next + step in self._held_numbers
        ):
            return None
        return (
            step >= -REMEMBERED and self._is_timely(latest, packet) and self._history.recall(media)
        ) or "stray"

    def _fits(self, earlier: RtpPacket, packet: RtpPacket) -> bool:
        step = sequence_step(earlier.sequence, packet.sequence)
        # Behind a long hole, a packet that fills it may be far back. It cannot be later in time.
        is_old = self._started and step < 0 and timestamp_step(earlier.timestamp, packet.timestamp) < 0
        is_near = -_TRUSTED_STEP_BACK <= step <= _TRUSTED_STEP
        return earlier.ssrc == packet.ssrc and (is_near or is_old) and self._is_timely(earlier, packet)

    def _is_timely(self, earlier: RtpPacket, packet: RtpPacket) -> bool:
        return abs(timestamp_step(earlier.timestamp, packet.timestamp)) <= _TRUSTED_SECONDS * self._clock

    def _release_all(self) -> None:
        while self._held:
            self._release()

    def _restart(self, first: RtpPacket) -> None:
        self._next, self._started = first.sequence, False
        self._player.restart()

    def _place(self, media: Media) -> Verdict:
        held, numbers = self._held, self._held_numbers
        step = sequence_step(self._next, media.packet.sequence)
        number = self._next + step
        if self._started and step < 0:
            return "late"
        self._latest = media.packet
        at = bisect_left(numbers, number)
        self._history.note(media)
        numbers.insert(at, number)
        held.insert(at, media)
        depth = DEPTH_SECONDS * self._clock
        while held and (
            (numbers[0] == self._next and self._started)
            or timestamp_step(held[0].packet.timestamp, held[-1].packet.timestamp) >= depth
            or len(held) > _MOST_HELD
        ):
            self._release()
        return "accepted"

    def _release(self) -> None:
        number = self._held_numbers.pop(0)
        missing = number - self._next if self._started else 0
        self._played = self._held.pop(0)
        self._history.note_missing(
            missing if self._started else _TRUSTED_STEP_BACK, self._played, self._clock
        )
        self._next, self._started = number + 1, True
        self._player.play(self._played, missing, self._held)


def _continues(earlier: RtpPacket, packet: RtpPacket) -> bool:
    step = sequence_step(earlier.sequence, packet.sequence)
    return earlier.ssrc == packet.ssrc and -_TRUSTED_STEP_BACK <= step <= LONGEST_SEQUENCE_STEP
