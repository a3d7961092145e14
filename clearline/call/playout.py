"""Turns packets, in order, into samples, gaps and key presses on a timeline."""

import math
import weakref
from collections.abc import Sequence
from functools import partial

import numpy as np

from clearline.call.ledger import Ledger
from clearline.call.timeline import LONGEST_GAP_SECONDS, OUTAGE_SAMPLES, Timeline
from clearline.codecs.interface import Codec, Decoder
from clearline.keys import MISSED, Press
from clearline.rtp.payloads import Media
from clearline.rtp.presses import Presses, Sighting
from clearline.rtp.serial import TIMESTAMP_MASK, timestamp_step
from clearline.units import RATE, Floats

# A timestamp further ahead than this is a sender that has reset its clock, not one that was silent.
_CLOCK_RESET_SECONDS = 3600
_USUAL_PACKET_SAMPLES = RATE // 50
_LEAP_SAMPLES = RATE  # jitter cannot explain a gap that is this much longer than the wait for it
_JITTER_SAMPLES = RATE // 16


class Playout:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.conceal = True  # whether lost samples, still flagged, hold the codec's own concealment
        self.ledger = Ledger()
        self.undelivered = 0.0  # samples played, but not yet decoded
        self.last: Media | None = None
        self._payloads: list[bytes] = []
        self._codec: Codec | None = None
        self._decoder: Decoder | None = None
        self._clock = RATE
        self._expected: int | None = None  # the timestamp that would leave no gap
        self._restarted = False
        self._longest_packet = _USUAL_PACKET_SAMPLES  # in timestamp units
        self._unplaced = 0  # lost packets whose place in time is not yet known
        self._presses = Presses()
        self._press: Press | None = None
        self._audio_since_press = False

    @property
    def position(self) -> float:
        return self.timeline.position + self.undelivered

    def restart(self) -> None:
        self.deliver()
        self._codec = self._decoder = self.timeline.conceal = None
        self._restarted, self._unplaced = True, 0

    def play(self, media: Media, missing: int, following: Sequence[Media]) -> None:
        if missing or self._restarted:
            self._recover(media, missing, following)
        self.ledger.received.append(self._append(media))
        if self._unplaced:
            self._doubt_unplaced()

    def deliver(self) -> None:
        """Decode what has been played, in one go, and put it on the timeline."""
        if self._payloads and self._decoder and self.last:
            payloads, self._payloads, self.undelivered = self._payloads, [], 0
            self.timeline.play(self._decoder.decode(payloads), None, self.last.arrival)

    def lose_last(self, packets: int) -> None:
        """The sender's last packets never came."""
        if packets:
            self.ledger.note(self.position, "lost", packets)
            self.timeline.bridge(0, min(self._samples(packets * self._longest_packet), OUTAGE_SAMPLES))

    def _samples(self, ticks: int) -> int:
        return ticks * RATE // self._clock

    def _skip(self, samples: int) -> Floats:
        concealed = self._decoder.skip(samples) if self._decoder else None
        return concealed if concealed is not None and self.conceal else np.zeros(samples, np.float32)

    def _recover(self, media: Media, missing: int, following: Sequence[Media]) -> None:
        """Play whatever redundant copies fall in the hole before this packet."""
        end = media.packet.timestamp
        copies = {timestamp_step(end, c.packet.timestamp): c for m in (media, *following) for c in m.copies}
        if self._expected is None or self._restarted:
            usable = sorted(offset for offset in copies if offset < 0)
        else:
            start = timestamp_step(end, self._expected)
            usable = sorted(offset for offset in copies if start <= offset < 0)[:missing]
        lost = max(missing - len(usable), 0)
        self._unplaced += lost
        self.ledger.note(self.position, "lost", lost)
        self.ledger.note(self.position, "recovered", len(usable))
        for offset in usable:
            self._append(copies[offset])

    def _append(self, media: Media) -> float:
        """Gives the position at which the packet starts."""
        packet, codec = media.packet, media.codec
        if codec is None:
            self._signal(media)
            self.last = media
            return self.position
        if codec is not self._codec:
            self.deliver()
            self._codec, self._decoder, self._clock = codec, codec.decoder(), codec.clock
            # Weakly, as a cycle would keep an ended call's recogniser until a full collection.
            self._longest_packet, self.timeline.conceal = 0, partial(Playout._skip, weakref.proxy(self))
        if media.ticks > self._longest_packet:
            self._longest_packet = media.ticks
        if packet.timestamp != self._expected or self._unplaced or self._restarted or self.timeline.excused:
            self._bridge(media, packet.timestamp)
        start = self.timeline.position + self.undelivered
        self._payloads.append(packet.payload)
        self.undelivered += media.ticks * RATE / self._clock
        self._expected = (packet.timestamp + media.ticks) & TIMESTAMP_MASK
        self.last, self._audio_since_press = media, True
        if media.comfort_noise:
            self.deliver()
            self.timeline.signalled = True
        return start

    def _signal(self, media: Media) -> None:
        """A packet without audio: key presses, comfort noise, or only a note of the time."""
        self.deliver()
        start = media.packet.timestamp
        if not media.events:
            self._bridge(media, start)
            self.timeline.signalled |= media.comfort_noise
        for place, event in enumerate(media.events):
            if place == len(media.events) - 1 or not self._presses.is_stale(start):
                self._take_event(media, Sighting(event, start, media.packet.marker or place > 0))
            start = (start + event.duration) & TIMESTAMP_MASK

    def _take_event(self, media: Media, seen: Sighting) -> None:
        timeline = self.timeline
        new = self._presses.is_new(seen, self._unplaced > 0 or self._restarted, self._clock)
        if new:
            own = 0 if seen.marked else max(seen.event.duration // self._longest_packet - 1, 0)
            self._unplaced = max(self._unplaced - own, 0)  # those were this press's first packets
            self._bridge(media, seen.timestamp)
            self._doubt_unplaced()
            # A sender with no audio between its keys has none after them either.
            timeline.signalled |= not self._audio_since_press
            self._press = timeline.listener.press(seen.event.key) if seen.event.key else None
            self._audio_since_press = False
        self._unplaced, reach = 0, self._presses.note(seen, new)
        if self._press and self._expected is not None:
            ahead = self._samples(timestamp_step(self._expected, reach))
            self._press.until = timeline.position + min(max(ahead, 0), LONGEST_GAP_SECONDS * RATE)

    def _doubt_unplaced(self) -> None:
        """Lost packets that left no gap in time held no audio, so they may have held a key."""
        if self._presses.could_be_missed(self._unplaced):
            self.deliver()
            self.timeline.listener.press(MISSED)
        self._unplaced = 0

    def _bridge(self, media: Media, timestamp: int) -> None:
        """Fill the time before a packet: as loss where packets are missing, and otherwise as silence."""
        self.deliver()
        timeline, last, missing, restarted = self.timeline, self.last, self._unplaced, self._restarted
        ticks = 0 if self._expected is None else timestamp_step(self._expected, timestamp)
        self._unplaced, self._restarted = 0, False
        if media.codec or restarted or not -_CLOCK_RESET_SECONDS * self._clock < ticks <= 0:
            self._expected = timestamp  # but a key press may begin before the end of the audio
        if last is None:
            return timeline.bridge(0, 0)
        waited = max(round((media.arrival - last.arrival) * RATE), 0)
        if restarted:
            return self._bridge_sources(last, media, self._samples(ticks), waited)
        if ticks > _CLOCK_RESET_SECONDS * self._clock or (media.codec and ticks < -self._clock):
            ticks = missing * self._longest_packet
        gap, packet = self._samples(max(ticks, 0)), max(self._samples(self._longest_packet), 1)
        held = min(gap, max(self._press.until - timeline.position, 0)) if self._press else 0
        lost = min(gap - held, missing * packet)
        silent = gap - held - lost
        if silent > waited + _LEAP_SAMPLES:
            if timeline.is_live:
                silent = waited
            elif not (media.packet.marker or timeline.signalled or last.comfort_noise):
                silent, lost = 0, lost + silent
        if held:
            timeline.bridge(held, 0)
        # The marker opens a stretch of talk, so with it the loss came before the silence.
        timeline.bridge(silent, lost, loss_first=media.packet.marker)
        self._unplaced = max(missing - math.ceil(lost / packet), 0)

    def _bridge_sources(self, last: Media, media: Media, gap: int, waited: int) -> None:
        """Sequence numbers cannot say what is missing between two streams, so the time between them is."""
        unheard = waited - self._samples(last.ticks)
        if unheard < _JITTER_SAMPLES:
            unheard = 0
        if last.packet.ssrc == media.packet.ssrc and 0 <= gap <= LONGEST_GAP_SECONDS * RATE:
            unheard = gap if not self.timeline.is_live or gap < waited + _LEAP_SAMPLES else unheard
        self.timeline.bridge(*((unheard, 0) if last.comfort_noise else (0, unheard)))
