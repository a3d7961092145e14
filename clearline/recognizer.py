"""Streaming recognition of one stream, and of many in one batch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearline.acoustic.interface import AcousticModel
from clearline.acoustic.loading import load_model
from clearline.audio.samples import as_samples
from clearline.errors import ClearlineError
from clearline.options import Options, validated
from clearline.results import Event
from clearline.search.decoder import Decoder
from clearline.units import RATE, Audio, Floats, Mask

# Audio scored at once: enough rows for fast matrix products, few enough to stay in the cache.
BATCH_SAMPLES = 10 * RATE
_NOTHING = Audio(np.zeros(0, np.float32), np.zeros(0, np.bool_))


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
        self._decoder.press(key, self._fed)

    def start_timers(self) -> None:
        """Start a no-input timer that `hold_timers` held, from the end of the audio so far."""
        self._decoder.start_timers(self._fed)

    def end(self) -> None:
        """Queue the end of the stream for `advance`."""
        self._ended = True

    @property
    def _busy(self) -> bool:
        return self.pending > 0 or self._ended > self._flushed

    def _take(self) -> Audio:
        if len(self._samples) > 1:
            self._samples, self._lost = [np.concatenate(self._samples)], [np.concatenate(self._lost)]
        samples, lost = (self._samples.pop(), self._lost.pop()) if self._samples else _NOTHING[:2]
        size = BATCH_SAMPLES
        if self._stream.active is not None:
            # S(t) reads the search, so the two go in step, on a grid that chunking cannot move.
            step = self._model.topology.step
            size = step - (self._fed - self.pending) % step
            self._stream.active[:] = self._decoder.search.active()
        self.pending = max(0, len(samples) - size)
        if self.pending:
            self._samples, self._lost = [samples[size:]], [lost[size:]]
        self._flushed = self._ended and not self.pending
        return Audio(samples[:size], lost[:size], self._flushed)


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
                    yield list(
                        zip(
                            batch,
                            _recognise([recognizers[i] for i in batch], list(batch.values())),
                            strict=True,
                        )
                    )
                    batch, size = {}, 0


def _recognise(recognizers: Sequence[Recognizer], audio: Sequence[Audio]) -> Iterator[list[Event]]:
    scored = recognizers[0]._model.score([recognizer._stream for recognizer in recognizers], audio)
    for recognizer, scores in zip(recognizers, scored, strict=True):
        events = recognizer._decoder.push(scores)
        yield events + recognizer._decoder.finish(recognizer._fed) if recognizer._flushed else events
