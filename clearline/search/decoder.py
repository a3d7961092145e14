"""From one stream's scores to its events. Timers count frames, which is media time."""

import numpy as np

from clearline.acoustic.interface import Scores, Topology
from clearline.options import Options
from clearline.results import Event, Final, Partial, Reason, SpeechStart
from clearline.search import tokens
from clearline.search.confidence import decide
from clearline.search.grammar import value_of
from clearline.search.graph import OTHER_LABEL, compile_graph
from clearline.search.viterbi import Search
from clearline.units import RATE, Floats

_NEVER = 2**62
_OUTAGE_MS = 2000  # of unbroken loss, which ends an answer as no match


class Decoder:
    def __init__(self, topology: Topology, options: Options, origin: float) -> None:
        self._topology = topology
        self._options = options
        self._origin = origin
        self._graph = compile_graph(options.grammar, topology)
        self.grammar = self._graph.grammar
        self._spelling = [
            w if label > OTHER_LABEL else ""
            for w, label in zip(topology.words, self._graph.labels.tolist(), strict=True)
        ]
        self.search = Search(topology, self._graph, options)
        self._frame = self._search_began = 0
        self._damage: list[Floats] = []
        self._lost: list[Floats] = [np.zeros(0, np.float32)]  # starts with some from before this search
        self._deadline = _NEVER  # of the no-input timer
        self._deaf_until = 0
        self._speaking = self._answered = self._timing = self._cut_short = False
        self._partial = ""
        if not options.hold_timers:
            self.start_timers(0)

    def start_timers(self, sample: int) -> None:
        wait = self._options.no_input_ms
        if wait and not (self._timing or self._speaking or self._answered):
            self._deadline = sample // self._topology.step + self._topology.frames(wait)
        self._timing = True

    def interrupt(self) -> bool:
        """Drop the answer under way and ignore speech until `resume`. Says whether speech had started."""
        speaking = self._speaking
        self._restart()
        self._answered, self._deadline, self._deaf_until = True, _NEVER, _NEVER
        self._cut_short = False
        return speaking

    def resume(self, sample: int) -> None:
        self._deaf_until = sample // self._topology.step

    def push(self, scores: Scores) -> list[Event]:
        events: list[Event] = []
        first, end = self._frame, self._frame + len(scores.values)
        if first < self._deaf_until:
            self._frame = self._search_began = min(end, self._deaf_until)
        while self._frame < end:
            span = slice(self._frame - first, min(end, self._deadline) - first)
            self._decode(scores.values[span], scores.damage[span], scores.lost[span], events)
            if self._frame >= self._deadline:
                if scores.lost[self._frame - first - 1] > 0.5:
                    self._deadline += 1  # the caller may be speaking into an outage
                else:
                    events.append(self._no_input("no-input"))
                    self._answered, self._deadline = True, _NEVER
        if self._speaking and end > first and scores.lost[-1] > 0.5:
            outage = self._topology.frames(_OUTAGE_MS)
            if (np.concatenate(self._lost)[-outage:] > 0.5).sum() == outage:
                rejected = {"status": "no-match", "value": None, "confidence": 0.0}
                events.append(self._spoken("silence").model_copy(update=rejected))
                self._answered = True
                self._restart()
        if self._speaking and end > first:
            text = " ".join(
                filter(None, (self._spelling[word] for word, _, _ in self.search.leading_words()))
            )
            if text != self._partial:
                self._partial = text
                events.append(Partial(text=text))
        return events

    def finish(self, samples: int) -> list[Event]:
        """The last final, unless an earlier one was the last thing said. `samples` is the stream's length."""
        final = self._spoken("end")
        if not (self._speaking or final.words):
            if self._answered:
                return []
            final = self._no_input("end")
        # The model pads the stream's end, and no time may lie in the padding.
        final.time = round(self._origin + samples / RATE, 3)
        for word in final.words:
            word.start, word.end = min(word.start, final.time), min(word.end, final.time)
        return [final]

    @property
    def _now(self) -> float:
        return self._time(self._frame)

    def _time(self, frame: int) -> float:
        return round(self._origin + frame * self._topology.step / RATE, 3)

    def _decode(self, values: Floats, damage: Floats, lost: Floats, events: list[Event]) -> None:
        used, outcome = self.search.advance(values, lost)
        self._frame += used
        self._damage.append(damage[:used])
        self._lost.append(lost[:used])
        if outcome == tokens.SPEECH:
            events.append(SpeechStart(time=self._time(self._search_began + self.search.onset())))
            self._speaking, self._deadline = True, _NEVER
        elif outcome != tokens.GOING:
            if outcome != tokens.IDLE:
                events.append(self._spoken("silence" if outcome == tokens.SILENCE else "max-speech"))
                self._answered = True
            self._restart()
            self._cut_short = outcome == tokens.TOO_LONG

    def _restart(self) -> None:
        self.search.restart()
        # A gap just before a restart could have held the start of the next answer.
        recent = np.concatenate(self._lost)[-self._topology.frames(self._options.incomplete_ms) :]
        self._search_began, self._damage, self._lost = self._frame, [], [recent]
        self._speaking, self._partial = False, ""

    def _no_input(self, reason: Reason) -> Final:
        return Final(status="no-input", reason=reason, time=self._now)

    def _spoken(self, reason: Reason) -> Final:
        damage, lost = np.concatenate([np.zeros(0, np.float32), *self._damage]), np.concatenate(self._lost)
        graph, options, began = self._graph, self._options, self._time(self._search_began)
        decision = decide(self.search.hypotheses(), self._topology, graph, damage, lost, began, options)
        words = [word.word for word in decision.words]
        node = graph.grammar.walk(words)
        # An answer that the cap cut short may be only the start of one.
        whole = reason != "max-speech" or (node is not None and graph.complete[node])
        # And what follows it without a pause is only the end of one.
        if self._cut_short and words and decision.words[0].start - began < options.incomplete_ms / 1000:
            whole = False
        accepted = decision.fits and whole and decision.confidence >= options.threshold
        return Final(
            status="match" if accepted else "no-match",
            text=" ".join(words),
            value=value_of(words) if accepted else None,
            confidence=decision.confidence if whole else 0.0,
            reason=reason,
            time=self._now,
            words=decision.words,
            alternatives=decision.alternatives,
        )
