"""One call, without I/O: packets or samples, the time and controls go in, and events come out."""

import math
from collections.abc import Iterator, Sequence

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.loading import load_model
from clearline.answer.large.interface import Promise
from clearline.call.jitter import DEPTH_SECONDS, JitterBuffer
from clearline.call.pauses import Resumption
from clearline.call.playout import Playout
from clearline.call.timeline import LONGEST_GAP_SECONDS, OUTAGE_SAMPLES, Timeline
from clearline.errors import ClearlineError
from clearline.keys import KEYS
from clearline.options import Options
from clearline.recognizer import Recognizer, Step, advance_stepwise, gathered, patiently
from clearline.results import Event, Final
from clearline.rtp.packet import parse_packet
from clearline.rtp.payloads import PAYLOAD_TYPES, PayloadTypes, read_media
from clearline.rtp.serial import SEQUENCE_MASK
from clearline.units import RATE, Floats, Mask

# Without media for this long, the wall clock takes over. A shorter stall changes nothing.
PATIENCE_SECONDS = 2.0
# The wall clock stays this far behind, so that the next timestamp can settle the exact length of a gap.
_BEHIND_SECONDS = 0.1
_LEAST_AUDIO_SECONDS = 0.005
# A final's time lies no further than this behind the audio that has been recognised.
_UNSETTLED_SAMPLES = 5 * RATE
_SETTLE_AT_ENTRIES = 1000


class Session:
    """`now` is any steady clock, in seconds. One thread at a time may use a session.

    Methods only queue work, and `advance_sessions` does it. After `end` they do nothing.
    """

    def __init__(
        self,
        options: Options | None = None,
        acoustic: AcousticModel | None = None,
        payload_types: PayloadTypes = PAYLOAD_TYPES,
    ) -> None:
        self.fault: Exception | None = None  # what ended the session: a bug, or a large model that is busy
        self._options = options or Options()
        self._acoustic = acoustic or load_model(self._options.model)
        self._types = dict(payload_types)
        self._recognizer = Recognizer(self._options, self._acoustic)
        self._timeline = Timeline(self._recognizer)
        self._playout = Playout(self._timeline)
        self._playout.conceal = self._options.compensation != "none"
        self._buffer = JitterBuffer(self._playout)
        self._resumption: Resumption | None = None
        self._ended = False
        self._progress: object = None  # of the last packet without audio
        self._sent_to: int | None = None  # where the last samples ended, on their sender's clock
        self._now: float | None = None
        self._heard_at = self._silent_from = math.inf

    @property
    def pending(self) -> int:
        """Samples that wait to be recognised."""
        return self._recognizer.pending + int(self._playout.undelivered)

    @property
    def busy(self) -> bool:
        """Whether `advance_sessions` has anything to do."""
        return self.fault is None and (self._recognizer.busy or self._playout.undelivered > 0)

    @property
    def answering(self) -> bool:
        """Whether an answer has begun, and has had no final."""
        return self._recognizer.answering

    @property
    def is_urgent(self) -> bool:
        """Whether `advance_sessions` might give a final, so that it should not wait for a fuller batch."""
        return self.busy and self._recognizer.could_conclude(self._playout.undelivered)

    @property
    def awaited(self) -> Promise | None:
        """The large model's reply that the next event waits for. Once it is kept, the session is `busy`."""
        return None if self.fault else self._recognizer.awaited

    @property
    def blocked(self) -> bool:
        """Whether that reply holds up the audio, or a final that `end` or `conclude` asked for."""
        consultant = self._recognizer.consultant
        return bool(self.awaited and consultant and consultant.blocking)

    def receive(self, packet: bytes, now: float) -> bool:
        """Take one RTP packet, and say whether it brought at least 5 ms of new audio.

        A bad packet raises ClearlineError, and the call can go on.
        """
        parsed = parse_packet(packet)
        if parsed is None or self._ended:
            return False
        media = read_media(parsed, self._types, now)
        verdict = self._buffer.push(media)
        if verdict != "accepted":
            if verdict != "stray":
                self._playout.ledger.note(self._playout.position, verdict)
            return False
        if media.codec or self._progress != (parsed.timestamp, media.events):
            self._progress = None if media.codec else (parsed.timestamp, media.events)
            self._heard_at = self._silent_from = now
        if self._timeline.shortened:
            self._timeline.shortened = False
            raise ClearlineError(
                "timestamp-leap",
                f"timestamps ran more than {LONGEST_GAP_SECONDS} s ahead of the audio; the gap was shortened",
            )
        return media.codec is not None and media.ticks >= _LEAST_AUDIO_SECONDS * media.codec.clock

    def retype(self, payload_types: PayloadTypes) -> None:
        """Read later packets by these payload types."""
        self._types = dict(payload_types)

    def hear(
        self, samples: Floats, now: float = 0.0, lost: Mask | None = None, at: int | None = None
    ) -> None:
        """Take 8 kHz samples. `at` is the first one's number on the sender's clock, in which a gap is loss.

        Where nothing calls `tick`, audio that goes on at its own pace after a pause answers a new question.
        """
        if self._ended or not len(samples):
            return
        if self._now is None and now - self._heard_at >= PATIENCE_SECONDS + len(samples) / RATE:
            self._resumption = self._resumption or Resumption(now)
        self._heard_at = self._silent_from = now
        if self._resumption:
            if verdict := self._resumption.judge(samples, lost, now):
                self._go_on(verdict == "pause")
            return
        skipped = 0 if at is None or self._sent_to is None else max(at - self._sent_to, 0)
        self._sent_to = None if at is None else at + len(samples)
        self._timeline.bridge(0, skipped)
        self._timeline.play(samples, lost, now)

    def press(self, key: str) -> None:
        """Take a key that came by some other way than RTP or its tone."""
        if len(key) != 1 or key not in KEYS:
            raise ClearlineError("bad-message", "a key is one of 0 to 9, *, # and A to D")
        if self._settle():
            self._recognizer.press(key)

    def tick(self, now: float) -> None:
        """Let the timers run on when media has stopped. Call it several times a second."""
        if self._now is not None:
            self._timeline.allow((now - self._now) * RATE)
        elif self._heard_at == math.inf:
            self.resume(now)
        self._now = now
        newest = self._buffer.newest
        if now - self._heard_at >= (DEPTH_SECONDS if newest and newest.comfort_noise else PATIENCE_SECONDS):
            samples = int((now - _BEHIND_SECONDS - self._silent_from) * RATE)
            if self._settle() and samples > 0:
                self._silent_from += self._timeline.wait(samples) / RATE

    def resume(self, now: float) -> None:
        """Say that the driver had stopped reading until now, so the lack of media was not the sender's."""
        self._heard_at = self._silent_from = now

    def listen(self, options: Options, acoustic: AcousticModel | None = None) -> None:
        """Ask a new question. Answers that were over come before its `Listening`; one under way is dropped.

        Bad options raise ClearlineError and leave the present recognition running.
        """
        if self._settle():
            acoustic = acoustic or load_model(options.model)
            self._recognizer.listen(options, acoustic)
            self._options, self._acoustic = options, acoustic
            self._playout.conceal = options.compensation != "none"
            self._timeline.forget()
            self._forget_silence()

    def begin_amid(self) -> None:
        """Before any media, say that an earlier session left the caller partway through an answer."""
        self._recognizer.begin_amid()

    def begin_after(self, samples: Floats) -> None:
        """Before any media, and after `begin_amid`, give the audio that came just before the question."""
        self._recognizer.begin_after(samples)

    def start_timers(self) -> None:
        """Start a no-input timer that `hold_timers` held."""
        if not self._ended:
            self._playout.deliver()
            self._recognizer.start_timers()
            self._forget_silence()

    def conclude(self) -> None:
        """Give the final that `end` would, and then ask the same question again."""
        if self._settle():
            self._recognizer.conclude()
            self._timeline.forget()
            self._forget_silence()

    def end(self, last_sequence: object = None) -> None:
        """Give the last final. The number of the sender's last packet reveals loss at the very end."""
        if last_sequence is not None and not (
            type(last_sequence) is int and 0 <= last_sequence <= SEQUENCE_MASK
        ):
            raise ClearlineError(
                "bad-message", f"last_sequence must be a whole number from 0 to {SEQUENCE_MASK}"
            )
        if self._settle():
            if last_sequence is not None:
                self._playout.lose_last(self._buffer.missing_up_to(last_sequence))
            self._recognizer.end()
            self._ended = True

    def fail(self, fault: Exception) -> None:
        """End with no final: audio may have been dropped, and part of an answer is worse than none."""
        self.fault, self._ended = fault, True

    def _settle(self) -> bool:
        """Stop holding anything back, and say whether the session is still running."""
        if not self._ended:
            self._buffer.flush()
            self._playout.deliver()
            self._go_on(asked_again=False)
        return not self._ended

    def _go_on(self, asked_again: bool) -> None:
        resumption, self._resumption = self._resumption, None
        if resumption is None:
            return
        if asked_again:
            self._recognizer.listen(self._options, self._acoustic, afresh=True)
        elif self._recognizer.answering and not self._timeline.is_live:
            # From a sender that keeps no time, a stall looks just like a new answer.
            self._timeline.bridge(0, 3 * OUTAGE_SAMPLES)
        for samples, lost in resumption.held:
            self._timeline.play(samples, lost, self._heard_at)

    def _forget_silence(self) -> None:
        """Silence from before this moment must not run down timers that start now."""
        if self._now is not None and self._now > self._silent_from:
            self._timeline.excused += int((self._now - self._silent_from) * RATE)
            self._silent_from = self._now

    def _count_packets(self, events: list[Event]) -> None:
        ledger = self._playout.ledger
        for event in events:
            if isinstance(event, Final):
                event.channel = ledger.take(math.inf if event.reason == "end" else round(event.time * RATE))
        if len(ledger) > _SETTLE_AT_ENTRIES and not self.awaited:
            ledger.settle(self._playout.position - self.pending - _UNSETTLED_SAMPLES)


def advance_sessions(sessions: Sequence[Session], sliced: bool = False) -> list[list[Event]]:
    """Recognise, in one batch, what these sessions have received. Gives each one's new events.

    With `sliced`, each gets a few milliseconds of work at most, and may stay `busy`. A bug met in one session
    becomes its `fault`, and the others go on. Without `sliced`, this waits for a large model's replies.
    """
    steps = step_sessions(sessions, True) if sliced else patiently(lambda: step_sessions(sessions), sessions)
    return gathered(steps, len(sessions))


def step_sessions(sessions: Sequence[Session], sliced: bool = False) -> Iterator[Step]:
    """`advance_sessions`, yielding the sessions' indices and events after about each 10 ms of work."""
    for session in sessions:
        try:
            session._playout.deliver()
            if consultant := session._recognizer.consultant:
                consultant.live = sliced and session._timeline.is_live
        except Exception as fault:
            session.fail(fault)
    sound = [index for index, session in enumerate(sessions) if session.fault is None]
    recognizers = [sessions[index]._recognizer for index in sound]
    for step in advance_stepwise(recognizers, sliced, lambda at, fault: sessions[sound[at]].fail(fault)):
        for at, events in step:
            sessions[sound[at]]._count_packets(events)
        yield [(sound[at], events) for at, events in step]
