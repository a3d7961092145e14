"""Readings and confidence from a whole-word model.

A reading's probability is its share of all of them, in the grammar or not, so a grammar can favour an answer
but never make a poor one certain. The model's curves then calibrate that share: one for words, one for
answers, and one each for a known length and a checksum, which rule out many errors.
"""

import math
from itertools import dropwhile
from statistics import fmean

from clearline.acoustic.interface import OTHER_SPEECH, Topology
from clearline.answer.curves import calibrated
from clearline.answer.readings import (
    Heard,
    Reading,
    Span,
    Verdict,
    merged,
    total_weight,
    word_means,
    word_support,
)
from clearline.answer.word_graph import HYPOTHESES, word_search, word_spans
from clearline.grammar import Grammar
from clearline.grammar.lead_ins import LEAD_INS
from clearline.search.viterbi import Search

_MOST_OTHER_SPEECH = (
    1.5  # times the answer's own length: "yes please" is a yes, a sentence with "for" is no 4
)


class WordListener:
    def __init__(self, topology: Topology, grammar: Grammar) -> None:
        self._topology, self._grammar = topology, grammar
        self.searches: tuple[Search, ...] = (word_search(topology, grammar),)

    def leading(self) -> list[list[Span]]:
        return [word_spans(self._topology, self.searches[0].leading_arcs())]

    def partial(self) -> list[str]:
        return [span.word for span in self._own_words(self.leading()[0])]

    def may_be_complete(self) -> bool:
        return True  # its verdict is as quick as any guess

    def verdict(self, heard: Heard) -> Verdict:
        found = self.searches[0].hypotheses(HYPOTHESES)
        readings = merged(
            self._reading(word_spans(self._topology, arcs), (score - found[0].score) * self._topology.scale)
            for score, _, arcs in found
        )
        best, curves = readings[0], self._topology.calibration
        if not best.words:
            return Verdict(readings, 0.0, [])
        damages, share = word_means(best.words, heard.damage), best.weight / total_weight(readings)
        check = best.meaning.check if best.meaning else "none"
        confidence = calibrated(share, fmean(damages), curves.get(check, curves["answer"]))
        if check == "checksum" and check in curves:
            # Nearly all cards that pass are right, which draws the curve too high for the doubtful few.
            confidence = min(confidence, round(share, 6))
        each = zip(word_support(readings), damages, strict=True)
        return Verdict(
            readings, confidence, [max(confidence, calibrated(*word, curves["word"])) for word in each]
        )

    def _own_words(self, spans: list[Span]) -> list[Span]:
        """A word that the model knows is never skipped to fit, unless it is a lead-in: "oh yes" is a yes."""
        words = [span for span in spans if span.word != OTHER_SPEECH]
        own = list(
            dropwhile(lambda span: span.word in LEAD_INS and not self._grammar.expects(span.word), words)
        )
        return own or words

    def _reading(self, spans: list[Span], odds: float) -> Reading:
        grammar, words = self._grammar, self._own_words(spans)
        own, whole = (sum(end - start for _, start, end in part) for part in (words, spans))
        fitting = words and whole - own <= _MOST_OTHER_SPEECH * own
        meaning = grammar.meaning([span.word for span in words]) if fitting else None
        rank = math.exp(odds - (meaning.cost if meaning else grammar.misfit))
        # The search leans away from what the grammar does not expect. Confidence takes the lean back, or any
        # word would be a digit; but amid an answer's words, other speech really is the rarer thing.
        unexpected = sum(not grammar.expects(span.word) for span in spans)
        lean = self._topology.other_speech_cost * min(unexpected, 3) * (len(spans) - unexpected <= 1)
        return Reading(words, meaning, rank, rank * math.exp(lean), math.exp(odds), len(spans) - len(words))
