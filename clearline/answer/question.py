"""One recognition: a grammar and its options, answered by voice or by keys."""

from clearline.acoustic.interface import Scores, Topology
from clearline.answer.decoder import Decoder
from clearline.answer.keypad import Keypad
from clearline.answer.large.consulting import Consultant
from clearline.answer.large.dictation import Dictation
from clearline.answer.large.opinion import SecondOpinion
from clearline.answer.preparing import compiled
from clearline.errors import ClearlineError
from clearline.keys import MISSED, Press
from clearline.options import Options
from clearline.results import Event, Final, SpeechStart
from clearline.units import RATE, Floats, Mask


class Question:
    """Positions are samples of a stream that began at the time `origin`.

    The question is asked at `position`. Its first scores are for the audio from `first`, which is earlier by
    what the model had heard but not yet scored. With `afresh`, that audio is ignored. With `amid`, the
    caller is partway through an earlier answer, whose rest must not pass for a whole one.
    """

    def __init__(
        self,
        topology: Topology,
        options: Options,
        origin: float = 0.0,
        first: int = 0,
        position: int = 0,
        afresh: bool = False,
        amid: bool = False,
        consultant: Consultant | None = None,
    ) -> None:
        held = options.model_copy(update={"hold_timers": True})
        self.speech = _speech(topology, held, origin + first / RATE, amid, consultant, first)
        self.grammar = self.speech.grammar
        self.answering = False  # whether an answer has begun, and has had no final
        self._keypad = Keypad(self.speech, self.grammar, options, origin, first, position)
        self._first, self._step = first, topology.step
        if amid:
            self._keypad.press(Press(MISSED, position))
        if afresh or not self.grammar.speech:
            self.speech.resume(position - first + topology.step - 1)
        if not options.hold_timers:
            self.start_timers(position)

    @property
    def horizon(self) -> float:
        """A final needs more than this many new samples, or a key."""
        return min(self.speech.horizon, self._keypad.horizon)

    @property
    def needed(self) -> int:
        """The first sample that a large model may still be asked about."""
        return self._first + self.speech.needed * self._step

    def begin_after(self, blocks: Floats) -> None:
        if isinstance(self.speech, Decoder):  # dictation has no whole answers
            self.speech.earlier = blocks

    def start_timers(self, position: int) -> None:
        self.speech.start_timers(position - self._first)

    def hear(self, lost: Mask, scores: Scores, sound: Floats) -> list[Event]:
        return self._noting(self._keypad.hear(lost) + self.speech.push(scores, sound))

    def press(self, press: Press) -> list[Event]:
        return self._noting(self._keypad.press(press))

    def finish(self, position: int, tail: Floats) -> list[Event]:
        return self._noting(self._keypad.finish() + self.speech.finish(position - self._first, tail))

    def _noting(self, events: list[Event]) -> list[Event]:
        for event in events:
            if isinstance(event, SpeechStart | Final):
                self.answering = isinstance(event, SpeechStart)
            if isinstance(event, Final):
                # The model pads the stream's end, and no time may lie in the padding.
                event.time = min(event.time, self._keypad.now)
                for word in event.words:
                    word.start, word.end = min(word.start, event.time), min(word.end, event.time)
        return events


def _speech(
    topology: Topology, options: Options, origin: float, amid: bool, consultant: Consultant | None, first: int
) -> Decoder | Dictation:
    grammar = compiled(options, topology).grammar
    if not grammar.dictation:
        decoder = Decoder(topology, options, origin, amid)
        if consultant and topology.phones and grammar.speech:
            decoder.review = SecondOpinion(topology, options, origin, grammar, consultant, first)
        return decoder
    if consultant is None:
        how = 'pip install ".[large]" in the checkout, and start with --large-model nvidia/parakeet-ctc-0.6b'
        raise ClearlineError("bad-grammar", f"dictation needs a large model: {how}")
    return Dictation(topology, options, origin, grammar, consultant, first, amid)
