"""Streaming recognition of one stream, and of many in one batch."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from itertools import count
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from clearline.acoustic.interface import AcousticModel, Scores
from clearline.acoustic.loading import load_model
from clearline.answer.large.consulting import Consultant
from clearline.answer.large.interface import Promise, large_model
from clearline.answer.meter import BLOCK, Meter, measure
from clearline.answer.preparing import prepared
from clearline.answer.question import Question
from clearline.audio.samples import as_samples
from clearline.backlog import Backlog
from clearline.errors import ClearlineError
from clearline.keys import Press, Routes
from clearline.options import Options, validated
from clearline.results import Event, Listening
from clearline.tones.filter import ToneFilter
from clearline.units import RATE, Audio, Floats, Mask

# Audio scored at once: enough rows for fast matrix products, few enough to stay in the cache.
BATCH_SAMPLES = 10 * RATE
# One stream's share of a slice. Some streams go one frame a step, and each key or control takes a step.
_SLICE_SAMPLES, _SLICE_STEPS = 3 * RATE, 32

# glibc gives freed memory back to the kernel unless it has seen a larger block freed. Without this, each
# batch's arrays are faulted in afresh, which costs a third as much as recognition.
np.empty(16 << 20, np.uint8)

Step = list[tuple[int, list[Event]]]
OnFault = Callable[[int, Exception], None]


class Awaiting(Protocol):
    @property
    def awaited(self) -> Promise | None: ...


class _Listen(NamedTuple):
    options: Options
    prepared: Options
    model: AcousticModel
    afresh: bool


class Recognizer:
    """Takes mono 8 kHz samples, as floats with full scale 1 or as int16, and gives events.

    Options come as an `Options` or as keywords. `acoustic` stands in for `options.model`, and `origin` is
    the time of the first sample. Keys and controls take effect at the end of the audio so far.
    """

    def __init__(
        self,
        options: Options | None = None,
        acoustic: AcousticModel | None = None,
        *,
        origin: float = 0.0,
        **keywords: object,
    ) -> None:
        if keywords or options is None:
            options = validated(Options, (options.model_dump() if options else {}) | keywords)
        self.options = options
        self._model = acoustic or load_model(options.model)
        self._origin = origin
        self._backlog: Backlog[Press | _Listen | Literal["timers", "conclude", "end"]] = Backlog()
        self.consultant = Consultant(large) if (large := large_model()) else None
        self._prepared = prepared(options, self._model.topology)
        self._question = Question(self._model.topology, self._prepared, origin, consultant=self.consultant)
        self._routes = Routes()
        self._open()
        self._ended = False

    @property
    def pending(self) -> int:
        """Samples that wait for `advance`."""
        return self._backlog.fed - self._backlog.taken

    @property
    def busy(self) -> bool:
        """Whether `advance` has anything to do without waiting for a large model."""
        return self._can_hear or self._has_reply

    @property
    def awaited(self) -> Promise | None:
        """The large model's reply that the next event waits for."""
        return self.consultant.awaited if self.consultant else None

    @property
    def answering(self) -> bool:
        return self._question.answering

    def could_conclude(self, more: float = 0) -> bool:
        """Whether `advance` might give a final, after this many more samples."""
        return bool(self._backlog.marks) or self._has_reply or self.pending + more > self._question.horizon

    def push(self, samples: NDArray[Any], lost: Mask | None = None) -> list[Event]:
        """Recognise more audio. `lost` marks the samples that never arrived, which should be zeros."""
        self.feed(as_samples(samples), None if lost is None else np.array(lost, np.bool_))
        return advance([self])[0]

    def finish(self) -> list[Event]:
        """End the stream. Every stream gives at least one final."""
        self.end()
        return advance([self])[0]

    def feed(self, samples: Floats, lost: Mask | None = None) -> None:
        """Queue float32 samples for `advance`, without copying them."""
        if self._ended:
            raise ClearlineError("bad-audio", "this stream has ended: make a new Recognizer")
        if lost is not None and lost.shape != samples.shape:
            raise ClearlineError("bad-audio", "`lost` must hold one flag for each sample")
        self._backlog.add(samples, np.zeros(len(samples), np.bool_) if lost is None else lost)

    def press(self, key: str) -> Press:
        self._backlog.mark(press := Press(key, self._backlog.fed))
        return press

    def start_timers(self) -> None:
        """Start a no-input timer that `hold_timers` held."""
        self._backlog.mark("timers")

    def listen(self, options: Options, acoustic: AcousticModel | None = None, afresh: bool = False) -> None:
        """Ask a new question, or raise ClearlineError and change nothing. An answer under way is dropped.

        Otherwise the audio that the model has yet to score is part of the next answer, unless `afresh`.
        """
        model = acoustic or load_model(options.model)
        self._backlog.mark(_Listen(options, Recognizer(options, model)._prepared, model, afresh))

    def begin_amid(self) -> None:
        """Before any audio, say that the caller is partway through an answer, whose rest is no whole one."""
        self._ask(afresh=False, amid=True)

    def begin_after(self, samples: Floats) -> None:
        """Before any audio, give what came just before it. An answer that began there is no whole one."""
        self._question.begin_after(measure(np.array(samples[len(samples) % BLOCK :], np.float32)))

    def conclude(self) -> None:
        """Give the final that `end` would, and then ask the same question again."""
        self._backlog.mark("conclude")

    def end(self) -> None:
        """Queue the end of the stream for `advance`."""
        if not self._ended:
            self._backlog.mark("end")
            self._ended = True

    @property
    def _can_hear(self) -> bool:
        return bool(self.pending or self._backlog.marks) and not (self.consultant and self.consultant.full)

    @property
    def _has_reply(self) -> bool:
        return (awaited := self.awaited) is not None and awaited.done()

    def _release(self, events: list[Event]) -> list[Event]:
        if self.consultant is None:
            return events
        self.consultant.forget(self._question.needed)
        return self.consultant.release(events)

    def _open(self) -> None:
        self._stream = self._model.open(self.options)
        self._tones, self._meter = ToneFilter(self._backlog.taken), Meter(self._model.topology.step)
        self._opened = self._scored = self._given = self._backlog.taken
        if self.consultant:
            self.consultant.restart(self._opened)

    def _ask(self, afresh: bool, amid: bool = False) -> None:
        topology, position = self._model.topology, self._backlog.taken
        caller = self._question.speech.caller
        self._question = Question(
            topology, self._prepared, self._origin, self._scored, position, afresh, amid, self.consultant
        )
        self._question.speech.caller = caller

    def _take(self, most: int) -> Audio:
        """The next audio for the model."""
        backlog = self._backlog
        if self._stream.active is not None:
            # S(t) reads the search, so the two go in step, on a grid that chunking cannot move.
            step = self._model.topology.step
            most = step - (backlog.taken - self._opened) % step
            self._stream.active[:] = self._question.speech.active()
        samples, lost, _ = backlog.peek(most)
        last = backlog.due(len(samples)) in ("conclude", "end")
        audio, used, self._toned = self._tones.push(Audio(samples, lost, last))
        self._lost = lost[:used]
        backlog.drop(used)
        self._given += len(audio.samples)
        self._meter.push(audio.samples)
        if self.consultant:
            self.consultant.record(audio)
        return (
            audio if self._question.grammar.speech else audio._replace(samples=np.zeros_like(audio.samples))
        )

    def _score_anew(self, audio: Audio) -> Scores:
        """After a failed batch, the model's stream is in no known state, and what it held is lost."""
        self._stream = self._model.open(self.options)
        gap = (self._given - len(audio.samples) - self._scored, 0)
        audio = Audio(np.pad(audio.samples, gap), np.pad(audio.lost, gap, constant_values=True), audio.last)
        return self._model.score([self._stream], [audio])[0]

    def _interpret(self, scores: Scores) -> list[Event]:
        step, sound = self._model.topology.step, self._meter.take(len(scores.values))
        scores = scores._replace(lost=self._tones.cover(scores.lost, self._scored, step))
        self._scored += len(scores.values) * step
        events, position = self._question.hear(self._lost, scores, sound), self._backlog.taken
        mark = self._toned or self._backlog.due()
        if mark is None:
            return events
        if mark is not self._toned:
            self._backlog.marks.popleft()
        if isinstance(mark, Press):
            if self._routes.is_first(mark, position):
                events += self._question.press(mark)
        elif isinstance(mark, _Listen):
            self._switch(mark)
            events.append(Listening())
        elif mark == "timers":
            self._question.start_timers(position)
        else:
            events += self._question.finish(position, self._meter.tail)
            if self.consultant:
                self.consultant.close()
            if mark == "conclude":
                self._open()
                self._ask(afresh=False)
        return events

    def _switch(self, listen: _Listen) -> None:
        before = self._model, self.options.compensation, self.options.detector
        self._model, self.options, self._prepared = listen.model, listen.options, listen.prepared
        if listen.afresh or before != (self._model, self.options.compensation, self.options.detector):
            self._open()
        self._ask(afresh=self.answering, amid=self.answering and not listen.afresh)


def advance(recognizers: Sequence[Recognizer]) -> list[list[Event]]:
    """Recognise all that these streams have queued, sharing the work. Gives each stream's new events."""
    return gathered(patiently(lambda: advance_stepwise(recognizers), recognizers), len(recognizers))


def patiently(steps: Callable[[], Iterator[Step]], streams: Sequence[Awaiting]) -> Iterator[Step]:
    """The steps, and more after each reply from a large model, until no stream awaits one."""
    yield from steps()
    while awaited := [stream.awaited for stream in streams if stream.awaited]:
        wait(awaited, return_when=FIRST_COMPLETED)
        yield from steps()


def gathered(steps: Iterator[Step], streams: int) -> list[list[Event]]:
    events: list[list[Event]] = [[] for _ in range(streams)]
    for step in steps:
        for index, new in step:
            events[index] += new
    return events


def advance_stepwise(
    recognizers: Sequence[Recognizer], sliced: bool = False, on_fault: OnFault | None = None
) -> Iterator[Step]:
    """`advance`, yielding the streams' indices and events after each batch of about 10 s of audio.

    With `sliced`, each stream gets a few milliseconds of work at most, and may stay `busy`. With `on_fault`,
    one that fails is reported by its index instead of raising, and the others go on.
    """
    # The samples that each working stream may still take.
    shares = {i: _SLICE_SAMPLES if sliced else one.pending + 1 for i, one in enumerate(recognizers)}

    def fail(index: int, fault: Exception) -> None:
        if on_fault is None:
            raise fault
        shares[index] = 0
        on_fault(index, fault)

    for _ in range(_SLICE_STEPS) if sliced else count():
        by_model = defaultdict(list)
        for index, share in shares.items():
            if share > 0 and recognizers[index]._has_reply:
                try:
                    yield [(index, recognizers[index]._release([]))]
                except Exception as fault:
                    fail(index, fault)
            if shares[index] > 0 and recognizers[index]._can_hear:
                by_model[id(recognizers[index]._model)].append(index)
        if not by_model:
            return
        for indices in by_model.values():
            batch, size = {}, 0
            for index in indices:
                try:
                    batch[index] = recognizers[index]._take(min(shares[index], BATCH_SAMPLES))
                    size += len(recognizers[index]._lost)
                    shares[index] -= len(recognizers[index]._lost)
                except Exception as fault:
                    fail(index, fault)
                if batch and (size >= BATCH_SAMPLES or index == indices[-1]):
                    yield _recognise(recognizers, batch, fail, on_fault is not None)
                    batch, size = {}, 0


def _recognise(
    recognizers: Sequence[Recognizer], batch: dict[int, Audio], fail: OnFault, retry: bool
) -> Step:
    members, step = [recognizers[index] for index in batch], []
    try:
        scored = members[0]._model.score([member._stream for member in members], list(batch.values()))
    except Exception:
        if not retry:
            raise
        scored = []
    for at, (member, (index, audio)) in enumerate(zip(members, batch.items(), strict=True)):
        try:
            events = member._interpret(scored[at] if scored else member._score_anew(audio))
            step.append((index, member._release(events)))
        except Exception as fault:
            fail(index, fault)
    return step
