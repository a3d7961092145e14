"""A second opinion on an answer that is in doubt. It may rescue the answer, change it or veto it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from clearline.acoustic.interface import Topology
from clearline.answer.caller import cut_in_a_word
from clearline.answer.decision import Decision, decide
from clearline.answer.hearing import Hearing
from clearline.answer.large.consulting import Consultant
from clearline.answer.large.dictation import speech_frames
from clearline.answer.large.interface import Question, Reply, Request
from clearline.answer.large.weighing import SURE, Candidate, bundled_weights, candidates, is_short, ranked
from clearline.answer.meter import TAIL
from clearline.answer.readings import Reading, Span, Verdict
from clearline.grammar import GARBAGE, Grammar
from clearline.options import Options
from clearline.results import Event, Final
from clearline.units import RATE

_LIVE_PATIENCE, _PATIENCE = 1.0, 30.0  # seconds
_MARGIN_MS, _LONGEST_MS = 320, 20_000
_TEXTS = 8
_MOST_ARCS = 20_000  # in a larger grammar, the large model only rescores


def in_doubt(verdict: Verdict, options: Options) -> bool:
    """Digits and single words that would be accepted are never in doubt, so they cannot be made worse."""
    best = verdict.readings[0]
    if not best.meaning:
        return True
    if is_short(best.text):
        return verdict.confidence < options.threshold
    return verdict.confidence < max(SURE, options.threshold)


def question(verdict: Verdict, grammar: Grammar, options: Options) -> Question:
    texts = [reading.meaning.words for reading in verdict.readings if reading.meaning][:_TEXTS]
    automaton = grammar.automaton if len(grammar.automaton.word) <= _MOST_ARCS else None
    return Question(automaton, texts, options.pronunciations)


class SecondOpinion:
    """A `Decoder`'s `review`. Frames count from the stream's sample `first`, whose time is `origin`."""

    def __init__(
        self,
        topology: Topology,
        options: Options,
        origin: float,
        grammar: Grammar,
        consultant: Consultant,
        first: int,
    ) -> None:
        self._topology, self._options, self._origin = topology, options, origin
        self._grammar, self._consultant, self._first = grammar, consultant, first

    def __call__(self, final: Final, hearing: Hearing, frame: int) -> None:
        """`frame` is the first of those heard."""
        topology, options, consultant = self._topology, self._options, self._consultant
        verdict, heard, step = hearing.verdict(), hearing.heard, topology.step
        if final.reason not in ("silence", "end") or not in_doubt(verdict, options):
            return
        words, margin = verdict.readings[0].words, topology.frames(_MARGIN_MS)
        speech = np.flatnonzero(speech_frames(heard.values, topology)).tolist()
        speech += [edge for word in words for edge in (word.start, word.end)]
        start, end = (
            max(min(speech, default=0) - margin, 0),
            min(max(speech, default=0) + margin, hearing.frames),
        )
        if not speech or end - start > topology.frames(_LONGEST_MS):
            return
        first = self._first + frame * step
        if final.reason == "end":
            whole = consultant.audio(first, first + hearing.frames * step).samples
            if cut_in_a_word(whole[-TAIL:], heard.sound, words, len(whole) // step):
                return  # whatever it made of the rest, the answer's end is missing
        audio = consultant.audio(first + start * step, first + end * step)
        patience = _LIVE_PATIENCE if consultant.live else _PATIENCE
        request = Request(
            audio, patience, options.compensation != "none", question(verdict, self._grammar, options)
        )
        origin = self._origin + frame * step / RATE
        judge = partial(
            decide, topology=topology, damage=heard.damage, lost=hearing.lost, origin=origin, options=options
        )
        settle = partial(self._settle, final, verdict, judge, range(start, end))
        consultant.hold(final, consultant.large.submit(request), settle)

    def _settle(
        self,
        final: Final,
        verdict: Verdict,
        judge: Callable[[Verdict], Decision],
        frames: range,
        reply: Reply | None,
    ) -> list[Event]:
        final.large_model = "answered" if reply else "busy"
        weighed = candidates(verdict, reply, self._grammar) if reply else []
        if not (weighed and (order := ranked(weighed, bundled_weights()))):
            return [final]
        confidence, best = order[0]
        readings = [self._reading(one, chance, verdict, frames) for chance, one in order]
        none_of_these = max(1 - sum(chance for chance, _ in order), 1e-9)
        readings.append(Reading([], None, 0, none_of_these, 0))
        decision = judge(Verdict(readings, confidence, _word_confidences(best, confidence, verdict)))
        accepted = best.meaning if decision.words and decision.confidence >= self._options.threshold else None
        if not (accepted or best.signs.first) and is_short(verdict.readings[0].text):
            return [final]  # its guess at digits or a word is no better than the one that we have
        final.status = "match" if accepted else "no-match"
        final.value, final.grammar = (accepted.value, accepted.grammar) if accepted else (None, None)
        final.words, final.confidence, final.alternatives = decision
        final.text = " ".join(word.word for word in final.words)
        for word in final.words:
            word.start, word.end = min(word.start, final.time), min(word.end, final.time)
        return [final]

    def _reading(self, one: Candidate, chance: float, verdict: Verdict, frames: range) -> Reading:
        if _keeps_its_words(one, verdict) or one.guess is None:
            return replace(verdict.readings[0], rank=chance, weight=chance, unaided=chance)
        spans, pace = [], RATE / self._topology.step
        for word, start, end, *_ in one.guess.words:
            first = min(frames.start + round(start * pace), frames.stop - 1)
            if word != GARBAGE:
                spans.append(
                    Span(word, first, min(max(frames.start + round(end * pace), first + 1), frames.stop))
                )
        return Reading(spans, one.meaning, chance, chance, chance)


def _keeps_its_words(one: Candidate, verdict: Verdict) -> bool:
    return bool(one.signs.first) and tuple(verdict.readings[0].text) == one.meaning.words


def _word_confidences(best: Candidate, confidence: float, verdict: Verdict) -> list[float]:
    """The answer's doubt is shared among its words, by how unsure the model that gave them was of each."""
    sure = verdict.word_confidences
    if best.guess and not _keeps_its_words(best, verdict):
        sure = [said.confidence for said in best.guess.words if said.word != GARBAGE]
    blame = [0.05 - math.log(max(own, 1e-6)) for own in sure]
    return [round(confidence ** (own / sum(blame)), 6) for own in blame]
