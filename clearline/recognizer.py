"""Streaming recognition of one stream, and of many in one batch."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearline.acoustic.interface import AcousticModel, Scores
from clearline.acoustic.loading import load_model
from clearline.answer.keypad import Keypad
from clearline.audio.samples import as_samples
from clearline.errors import ClearlineError
from clearline.options import Options, validated
from clearline.results import Event
from clearline.search.decoder import Decoder
from clearline.units import RATE, Audio, Floats, Mask

# Audio scored at once: enough rows for fast matrix products, few enough to stay in the cache.
BATCH_SAMPLES = 10 * RATE
_NOTHING = Audio(np.zeros(0, np.float32), np.zeros(0, np.bool_))

# glibc gives freed memory back to the kernel unless it has seen a larger block freed. Without this, each
# batch's arrays are faulted in afresh, which costs a third as much as recognition.
np.empty(16 << 20, np.uint8)


class Recognizer:
    """Takes mono 8 kHz samples, as floats with full scale 1 or as int16, and gives events.

    Options come as an `Options` or as keywords. `acoustic` stands in for `options.model`, and `origin` is
    the time of the first sample.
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
        self.pending = 0
        self._model = acoustic or load_model(options.model)
        self._decoder = Decoder(self._model.topology, options, origin)
        self._keypad = Keypad(self._decoder, options, origin)
        self._keys: deque[tuple[int, str]] = deque()
        self._stream = self._model.open(options)
        self._samples: list[Floats] = []
        self._lost: list[Mask] = []
        self._fed = 0
        self._ended = self._flushed = False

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
        self._samples.append(samples)
        self._lost.append(np.zeros(len(samples), np.bool_) if lost is None else lost)
        self._fed += len(samples)
        self.pending += len(samples)

    def press(self, key: str) -> None:
        """Queue a key press, at the end of the audio so far."""
        self._keys.append((self._fed, key))

    def start_timers(self) -> None:
        """Start a no-input timer that `hold_timers` held, from the end of the audio so far."""
        self._decoder.start_timers(self._fed)

    def end(self) -> None:
        """Queue the end of the stream for `advance`."""
        self._ended = True

    @property
    def _busy(self) -> bool:
        return not self._flushed and bool(self.pending or self._keys or self._ended)

    def _take(self) -> Audio:
        if len(self._samples) > 1:
            self._samples, self._lost = [np.concatenate(self._samples)], [np.concatenate(self._lost)]
        samples, lost = (self._samples.pop(), self._lost.pop()) if self._samples else _NOTHING[:2]
        taken = self._fed - self.pending
        size = min(BATCH_SAMPLES, self._keys[0][0] - taken) if self._keys else BATCH_SAMPLES
        if self._stream.active is not None:
            # S(t) reads the search, so the two go in step, on a grid that chunking cannot move.
            step = self._model.topology.step
            size = min(size, step - taken % step)
            self._stream.active[:] = self._decoder.search.active()
        self.pending = max(0, len(samples) - size)
        if self.pending:
            self._samples, self._lost = [samples[size:]], [lost[size:]]
        self._flushed = self._ended and not self.pending and not self._keys
        return Audio(samples[:size], lost[:size], self._flushed)

    def _interpret(self, audio: Audio, scores: Scores) -> list[Event]:
        events = self._keypad.hear(audio.lost) + self._decoder.push(scores)
        while self._keys and self._keys[0][0] == self._fed - self.pending:
            events += self._keypad.press(self._keys.popleft()[1])
        if audio.last:
            events += self._keypad.finish() + self._decoder.finish(self._fed)
        return events


def advance(recognizers: Sequence[Recognizer]) -> list[list[Event]]:
    """Recognise all that these streams have queued, sharing the work. Gives each stream's new events."""
    events: list[list[Event]] = [[] for _ in recognizers]
    for step in advance_stepwise(recognizers):
        for index, new in step:
            events[index] += new
    return events


def advance_stepwise(recognizers: Sequence[Recognizer]) -> Iterator[list[tuple[int, list[Event]]]]:
    """`advance`, yielding the streams' indices and events after each batch of about 10 ms of work."""
    by_model = defaultdict(list)
    for index, recognizer in enumerate(recognizers):
        by_model[id(recognizer._model)].append(index)
    for indices in by_model.values():
        while indices := [index for index in indices if recognizers[index]._busy]:
            batch, size = {}, 0
            for index in indices:
                batch[index] = recognizers[index]._take()
                size += len(batch[index].samples)
                if size >= BATCH_SAMPLES or index == indices[-1]:
                    model, streams = recognizers[index]._model, [recognizers[i]._stream for i in batch]
                    scored = zip(batch.items(), model.score(streams, list(batch.values())), strict=True)
                    yield [(i, recognizers[i]._interpret(audio, scores)) for (i, audio), scores in scored]
                    batch, size = {}, 0
