"""Which telephone events are new key presses. Senders bend RFC 4733 in many ways, so no one field can say."""

from typing import NamedTuple

from clearline.rtp.dtmf import TelephoneEvent
from clearline.rtp.serial import timestamp_step

_END_COPIES = 3
_FEWEST_PACKETS = 2  # of a whole press
_SHORTEST_PAUSE = 0.03  # seconds between two presses
_SHORTEST_SEGMENT = 1.0  # seconds, of the parts in which a long press is sent
_DURATIONS = 1 << 16


class Sighting(NamedTuple):
    event: TelephoneEvent
    timestamp: int
    marked: bool


class Presses:
    """Takes one stream's events, in the order in which they were sent."""

    def __init__(self) -> None:
        self._last: Sighting | None = None
        self._seen_down = False
        self._overflow = 0  # of the last press's duration
        self._spare = 0  # its end packets that have not been seen
        self._unexplained = 0

    def is_stale(self, timestamp: int) -> bool:
        """Whether an event that was packed before another repeats one from an earlier packet."""
        return self._last is not None and timestamp_step(self._last.timestamp, timestamp) < 0

    def is_new(self, seen: Sighting, after_loss: bool, clock: int) -> bool:
        if self._last is None or self._last.event.code != seen.event.code:
            return True
        last, event = self._last.event, seen.event
        step, growth = timestamp_step(self._last.timestamp, seen.timestamp), event.duration - last.duration
        if step == 0:
            # Some senders give every press the same timestamp.
            if last.ended:
                return growth < 0 or (seen.marked and not (event.ended and self._last.marked))
            return growth < 0 and (seen.marked or after_loss) and last.duration < _DURATIONS - clock // 2
        touches = 0 < step <= last.duration + _SHORTEST_PAUSE * clock
        if not last.ended and (touches or (step == growth and not seen.marked)):
            return False  # the next segment, or a sender that stamps each packet with the present time
        if seen.marked:
            return True
        if event.ended and growth >= 0 and (touches or (self._seen_down and not after_loss)):
            return False  # the end, under a new timestamp
        return not (touches and last.duration >= _SHORTEST_SEGMENT * clock)

    def note(self, seen: Sighting, new: bool) -> int:
        """Gives the timestamp up to which the key has been down."""
        last, self._last = self._last, seen
        if new or last is None:
            self._seen_down, self._spare, self._overflow = False, _END_COPIES, 0
        elif last.timestamp == seen.timestamp and last.event.duration - seen.event.duration > _DURATIONS // 2:
            self._overflow += _DURATIONS
        self._seen_down |= not seen.event.ended
        self._spare, self._unexplained = max(self._spare - seen.event.ended, 0), 0
        return seen.timestamp + self._overflow + seen.event.duration

    def could_be_missed(self, packets: int) -> bool:
        """Note lost packets that left no gap in the audio, and say whether they could have been a press."""
        spare = min(self._spare, packets)
        self._spare -= spare
        self._unexplained += packets - spare
        return packets > spare and self._unexplained >= _FEWEST_PACKETS
