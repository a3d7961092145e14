"""Jitter, reordering, duplication and stalls, on media time: the order is the same at any pace."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count

from clearline.call.jitter import JitterBuffer
from clearline.rtp.packet import RtpPacket
from clearline.rtp.payloads import Media
from clearline.rtp.serial import SEQUENCE_MASK, TIMESTAMP_MASK
from clearline_channel.line import Line

_MOST_HELD = 4000
_USUAL_PACKET_SECONDS = 0.02


class Schedule[Item]:
    def __init__(self, line: Line) -> None:
        self._settings, self._report, self._rng = line.settings, line.report, line.rng("timing")
        self._held: list[tuple[float, float, Item]] = []  # a heap by the time due
        self._now = self._stall_end = 0.0
        self._next_stall = self._rng.exponential(self._settings.stall_every_s)
        self._packet_seconds = _USUAL_PACKET_SECONDS
        self._holds = line.holds()
        self._sent = 0
        self._furthest = 0.0

    @property
    def longest_wait(self) -> float | None:
        """Media seconds until all that is held falls due; None if nothing is."""
        return max(due for due, _, _ in self._held) - self._now if self._held else None

    def step(self, seconds: float, item: Item | None) -> list[Item]:
        """Move on by this much, send an item (None if it was lost), and give those that now arrive."""
        settings = self._settings
        self._now += seconds
        self._packet_seconds = seconds or self._packet_seconds
        if settings.stall_ms and self._now >= self._next_stall:
            self._report.stalls += 1
            self._stall_end = self._now + settings.stall_ms / 1000
            self._next_stall = self._stall_end + self._rng.exponential(settings.stall_every_s)
        traced = next(self._holds) * self._packet_seconds
        if item is not None:
            self._sent += 1
            self._hold(item, self._sent, traced)
            if settings.duplicate and self._rng.random() < settings.duplicate:
                self._report.duplicated += 1
                self._hold(item, self._sent + 0.5, traced)  # a copy has a fractional rank
        arrived = []
        while self._held and (self._held[0][0] <= self._now or len(self._held) > _MOST_HELD):
            arrived.append(self._pop())
        return arrived

    def drain(self) -> list[Item]:
        return [self._pop() for _ in range(len(self._held))]

    def _hold(self, item: Item, rank: float, traced: float) -> None:
        settings, due = self._settings, self._now + traced
        if settings.jitter_ms:
            due += self._rng.random() * settings.jitter_ms / 1000
        if settings.reorder and self._rng.random() < settings.reorder:
            due += 1.5 * self._packet_seconds
        heapq.heappush(self._held, (max(due, self._stall_end), rank, item))

    def _pop(self) -> Item:
        _, rank, item = heapq.heappop(self._held)
        if rank % 1 == 0:
            self._report.reordered += rank < self._furthest
            self._furthest = max(self._furthest, rank)
        return item


def missed_packets(line: Line) -> Iterator[bool]:
    """For each packet in turn, whether it is dropped, or too late for a receiver's jitter buffer."""
    settings = line.settings
    if not (settings.jitter_ms or settings.reorder or line.longest_hold):
        yield from line.losses()
    # This runs ahead of the packets asked for, so its counts stay out of the line's report.
    schedule: Schedule[Media] = Schedule(Line(settings, line.report.connection))
    buffer = JitterBuffer(_Unheard())
    in_time: set[int] = set()
    look_ahead = (
        int(settings.jitter_ms + settings.stall_ms) // settings.packet_ms + int(line.longest_hold) + 4
    )
    for number, dropped in zip(count(), line.losses()):
        timestamp = number * settings.packet_samples & TIMESTAMP_MASK
        media = None if dropped else Media(RtpPacket(0, number & SEQUENCE_MASK, timestamp, 0, b""))
        for arrival in schedule.step(settings.packet_ms / 1000 if number else 0, media):
            if buffer.push(arrival) != "late":
                in_time.add(arrival.packet.sequence)
        if number >= look_ahead:
            sequence = (number - look_ahead) & SEQUENCE_MASK
            yield sequence not in in_time
            in_time.discard(sequence)


class _Unheard:
    """A player for a buffer whose verdicts are all that is wanted."""

    def restart(self) -> None:
        pass

    def play(self, media: Media, missing: int, following: Sequence[Media]) -> None:
        pass
