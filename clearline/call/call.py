"""One call, as a state machine without I/O: packets and the time go in, events come out."""

import math
from collections.abc import Sequence

from clearline.acoustic.interface import AcousticModel
from clearline.call.jitter import DEPTH_SECONDS, JitterBuffer
from clearline.call.playout import LONGEST_GAP_SECONDS, Playout
from clearline.errors import ClearlineError
from clearline.options import Options
from clearline.recognizer import Recognizer, advance
from clearline.results import Event, Final, Partial
from clearline.rtp.packet import parse_packet
from clearline.rtp.payloads import PAYLOAD_TYPES, PayloadTypes, read_media
from clearline.rtp.serial import SEQUENCE_MASK
from clearline.units import RATE

# Without packets for this long, the wall clock takes over. A shorter stall changes nothing.
PATIENCE_SECONDS = 2.0
_LEAST_AUDIO_SECONDS = 0.005
# A final's time lies no further than this behind the audio that has been recognised.
_UNSETTLED_SAMPLES = 5 * RATE
_SETTLE_AT_ENTRIES = 1000


class Call:
    """`now` is any steady clock, in seconds. One thread at a time may use a call."""

    def __init__(
        self,
        options: Options | None = None,
        acoustic: AcousticModel | None = None,
        payload_types: PayloadTypes = PAYLOAD_TYPES,
    ) -> None:
        self._types = dict(payload_types)
        self._recognizer = Recognizer(options, acoustic)
        self._retired: list[Recognizer] = []
        self._playout = Playout(self._recognizer)
        self._play_to(self._recognizer)
        self._buffer = JitterBuffer(self._playout)
        self._ended = False
        self._timestamp: int | None = None
        self._now: float | None = None
        self._heard_at = self._silent_from = -math.inf

    @property
    def pending(self) -> int:
        """Samples that the next `advance_calls` has to recognise."""
        pending = self._recognizer.pending + self._playout.undelivered
        for recognizer in self._retired:
            pending += recognizer.pending
        return pending

    def receive(self, packet: bytes, now: float) -> bool:
        """Take one RTP packet, and say whether it brought at least 5 ms of new audio.

        A bad packet raises ClearlineError, and the call can go on.
        """
        parsed = parse_packet(packet)
        if parsed is None or self._ended:
            return False
        media = read_media(parsed, self._types)
        playout = self._playout
        verdict = self._buffer.push(media)
        if verdict != "accepted":
            if verdict != "stray":
                playout.ledger.note(playout.position, verdict)
            return False
        if parsed.timestamp != self._timestamp:
            self._timestamp = parsed.timestamp
            self._heard_at = self._silent_from = now
        if playout.shortened:
            playout.shortened = False
            raise ClearlineError(
                "timestamp-leap",
                f"timestamps ran more than {LONGEST_GAP_SECONDS} s ahead of the audio; the gap was shortened",
            )
        return media.codec is not None and media.ticks >= _LEAST_AUDIO_SECONDS * media.codec.clock

    def tick(self, now: float) -> None:
        """Let the timers run on when packets have stopped. Call it several times a second."""
        if self._now is not None:
            self._playout.allow((now - self._now) * RATE)
        elif self._timestamp is None:
            self.resume(now)
        self._now = now
        if now - self._heard_at >= PATIENCE_SECONDS and not self._ended:
            self._buffer.flush()
            # Staying a little behind lets the next timestamp settle the exact length of the silence.
            samples = int((now - DEPTH_SECONDS - self._silent_from) * RATE)
            if samples > 0:
                self._playout.wait(samples)
                self._silent_from += samples / RATE

    def resume(self, now: float) -> None:
        """Say that the driver had stopped reading until now, so the lack of packets was not the sender's."""
        self._heard_at = self._silent_from = now

    def listen(self, options: Options, acoustic: AcousticModel | None = None) -> None:
        """Start a new recognition. Answers that were over are still reported; one under way is dropped.

        Bad options raise ClearlineError and leave the present recognition running.
        """
        if self._ended:
            return
        self._drain()
        recognizer = Recognizer(options, acoustic, origin=self._playout.position / RATE)
        self._retired.append(self._recognizer)
        self._play_to(recognizer)
        self._forget_silence()

    def start_timers(self) -> None:
        """Start a no-input timer that `hold_timers` held."""
        self._playout.deliver()
        self._recognizer.start_timers()
        self._forget_silence()

    def end(self, last_sequence: object = None) -> None:
        """The next `advance_calls` gives the last final.

        The number of the last packet that the sender sent reveals loss at the very end.
        """
        if last_sequence is not None and not (
            type(last_sequence) is int and 0 <= last_sequence <= SEQUENCE_MASK
        ):
            raise ClearlineError(
                "bad-message", f"last_sequence must be a whole number from 0 to {SEQUENCE_MASK}"
            )
        if not self._ended:
            self._drain()
            if last_sequence is not None:
                self._playout.lose_last(self._buffer.missing_up_to(last_sequence))
            self._recognizer.end()
            self._ended = True

    def _forget_silence(self) -> None:
        """Silence from before this moment must not run down timers that start now."""
        if self._now is not None and self._now > self._silent_from:
            self._playout.excuse(int((self._now - self._silent_from) * RATE))
            self._silent_from = self._now

    def _play_to(self, recognizer: Recognizer) -> None:
        self._playout.listener = self._recognizer = recognizer
        self._playout.conceal = recognizer.options.compensation != "none"

    def _drain(self) -> None:
        self._buffer.flush()
        self._playout.deliver()

    def _recognizers(self) -> list[Recognizer]:
        self._playout.deliver()
        retired, self._retired = self._retired, []
        return [*retired, self._recognizer]

    def _report(self, results: list[list[Event]]) -> list[Event]:
        events = results.pop()
        if results:
            events = [e for retired in results for e in retired if not isinstance(e, Partial)] + events
        ledger = self._playout.ledger
        if events:
            finals = [event for event in events if isinstance(event, Final)]
            for final in finals:
                is_last = self._ended and final.reason == "end"
                final.channel = ledger.take(math.inf if is_last else round(final.time * RATE))
        if len(ledger) > _SETTLE_AT_ENTRIES:
            ledger.settle(self._playout.position - _UNSETTLED_SAMPLES)
        return events


def advance_calls(calls: Sequence[Call]) -> list[list[Event]]:
    """Recognise, in one batch, everything that these calls have received. Gives each call's new events."""
    groups = [call._recognizers() for call in calls]
    results = iter(advance([recognizer for group in groups for recognizer in group]))
    return [call._report([next(results) for _ in group]) for call, group in zip(calls, groups, strict=True)]
