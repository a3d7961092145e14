"""Turns packets, in order, into one unbroken stream of samples, loss flags and key presses."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from clearline.call.activity import Activity
from clearline.call.ledger import Ledger
from clearline.codecs.interface import Codec, Decoder
from clearline.rtp.payloads import Media
from clearline.rtp.serial import TIMESTAMP_MASK, timestamp_step
from clearline.units import RATE, Floats, Mask

# A gap costs as much to recognise as audio, and only a header to send. So gaps draw on an allowance,
# which holds this much, and which both the wall clock and real audio top up.
LONGEST_GAP_SECONDS = 60
GAP_PER_AUDIO = 20
# A timestamp further ahead than this is a sender that has reset its clock, not one that was silent.
_CLOCK_RESET_SECONDS = 3600
# Enough loss to hide a word, so that no answer next to it passes for whole.
_OUTAGE_SAMPLES = RATE
_USUAL_PACKET_SAMPLES = RATE // 50


class Listener(Protocol):
    def feed(self, samples: Floats, lost: Mask | None = None) -> None: ...

    def press(self, key: str) -> None: ...


class Playout:
    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.conceal = True  # whether lost samples, still flagged, hold the codec's own concealment
        self.ledger = Ledger()
        self.position = 0.0  # samples played, the undecoded ones included
        self.shortened = False  # whether a gap has outrun the allowance
        self._delivered = 0.0
        self._activity = Activity()
        self._may_be_cut = False  # whether nothing has followed the latest audio
        self._allowance = float(LONGEST_GAP_SECONDS * RATE)
        self._payloads: list[bytes] = []
        self._codec: Codec | None = None
        self._decoder: Decoder | None = None
        self._clock = RATE
        self._expected: int | None = None  # the timestamp that would leave no gap
        self._longest_packet = _USUAL_PACKET_SAMPLES  # in timestamp units
        self._unplaced = 0  # lost packets whose place in time is not yet known
        self._excused = 0  # samples of the present gap that have been dealt with
        self._key_timestamp: int | None = None

    @property
    def undelivered(self) -> int:
        return int(self.position - self._delivered)

    def restart(self) -> None:
        self.deliver()
        self._codec = self._decoder = self._expected = self._key_timestamp = None
        self._unplaced = self._excused = 0

    def play(self, media: Media, missing: int, following: Sequence[Media]) -> None:
        if missing or self._expected is None:
            self._recover(media, missing, following)
        self.ledger.received.append(self._append(media))

    def deliver(self) -> None:
        """Decode what has been played, in one go, and give it to the listener."""
        if self._payloads and self._decoder is not None:
            samples = self._decoder.decode(self._payloads)
            self.listener.feed(samples)
            self._activity.note(samples)
            self._payloads.clear()
            self.allow(GAP_PER_AUDIO * (self.position - self._delivered))
            self._delivered = self.position

    def allow(self, samples: float) -> None:
        self._allowance = min(self._allowance + samples, LONGEST_GAP_SECONDS * RATE)

    def excuse(self, samples: int) -> None:
        """Leave this much out of the gap, if the next timestamp shows one."""
        self._excused += samples
        self._may_be_cut = False

    def wait(self, samples: int) -> None:
        """Play silence on the wall clock's word. Packets that stop in mid-speech are an outage instead."""
        self.deliver()
        lost = _OUTAGE_SAMPLES if self._may_be_cut and self._activity.is_talking() else 0
        self._fill(lost, lost=True)
        self._fill(min(samples, LONGEST_GAP_SECONDS * RATE) - lost, lost=False)
        self.excuse(samples)

    def lose_last(self, packets: int) -> None:
        """The sender's last packets never came."""
        self.ledger.note(self.position, "lost", packets)
        samples = packets * self._longest_packet * RATE // self._clock
        self._fill(min(samples, _OUTAGE_SAMPLES), lost=True)

    def _recover(self, media: Media, missing: int, following: Sequence[Media]) -> None:
        """Play whatever redundant copies fall in the hole before this packet."""
        end = media.packet.timestamp
        copies = {timestamp_step(end, c.packet.timestamp): c for m in (media, *following) for c in m.copies}
        if self._expected is None:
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
            self._unplaced = lost

    def _append(self, media: Media) -> float:
        """Gives the position at which the packet starts."""
        packet, codec = media.packet, media.codec
        if codec is not None and codec is not self._codec:
            self.deliver()
            self._codec, self._decoder, self._clock = codec, codec.decoder(), codec.clock
            self._longest_packet = 0
        if media.ticks > self._longest_packet:
            self._longest_packet = media.ticks
        if packet.timestamp != self._expected or self._excused:
            self._bridge(media)
        start = self.position
        self._may_be_cut = codec is not None
        if codec is not None:
            self._payloads.append(packet.payload)
            self.position = start + media.ticks * RATE / self._clock
            self._expected = (packet.timestamp + media.ticks) & TIMESTAMP_MASK
            self._unplaced = 0
        elif media.key and packet.timestamp != self._key_timestamp:
            self._key_timestamp = packet.timestamp
            self.deliver()
            self.listener.press(media.key)
        return start

    def _bridge(self, media: Media) -> None:
        """Fill the time before a packet: as loss where packets are missing, and otherwise as silence."""
        timestamp = media.packet.timestamp
        ticks = 0 if self._expected is None else timestamp_step(self._expected, timestamp)
        if media.codec is None and self._expected is not None and -_CLOCK_RESET_SECONDS * RATE < ticks <= 0:
            return  # every packet of a key press bears the time when it began
        excused, self._excused, self._expected = self._excused, 0, timestamp
        if not 0 < ticks <= _CLOCK_RESET_SECONDS * self._clock:
            return
        self.deliver()
        gap = ticks * RATE // self._clock
        lost = min(ticks, self._unplaced * self._longest_packet) * RATE // self._clock
        silent = max(gap - lost - excused, 0)
        # Even when the wall clock has covered an outage, what follows must know that it lacks its start.
        lost = min(lost, max(gap - excused, _OUTAGE_SAMPLES))
        self._unplaced = 0
        # The marker opens a stretch of talk, so with it the loss came before the silence.
        parts = [(lost, True), (silent, False)] if media.packet.marker else [(silent, False), (lost, True)]
        for samples, is_lost in parts:
            allowed = min(samples, int(self._allowance))
            self._allowance -= allowed
            self.shortened |= allowed < samples
            self._fill(allowed, is_lost)

    def _fill(self, samples: int, lost: bool) -> None:
        if samples <= 0:
            return
        self.deliver()
        heard = np.zeros(samples, np.float32)
        if lost and self._decoder is not None:
            concealed = self._decoder.skip(samples)
            heard = concealed if self.conceal else heard
        self.listener.feed(heard, np.ones(samples, bool) if lost else None)
        self._delivered = self.position = self.position + samples
