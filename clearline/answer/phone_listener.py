"""Readings and confidence from a model that hears phones, and a few words whole.

The phone search proposes answers of the grammar, and the whole-word search proposes what it heard. Both
networks then score every proposal, so each covers for the other.
"""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from clearline.acoustic.interface import OTHER_SPEECH, Phones, Topology
from clearline.answer.evidence import Evidence, judged
from clearline.answer.fit import Fit
from clearline.answer.fusion import fused
from clearline.answer.phone_graph import PhoneGraph, Spelling
from clearline.answer.readings import Heard, Reading, Span, Verdict, merged, word_support
from clearline.answer.rescoring import PhoneScorer, WordScorer
from clearline.answer.word_graph import word_search, word_spans
from clearline.grammar import GARBAGE, Grammar
from clearline.search.viterbi import Hypothesis, Limits, Search

_LIMITS = Limits(beam=32, alternative_beam=13, faintest=-14, certain=6, kept=6, kept_between=16, live=400)
_WHOLE_ANSWERS, _OTHERS, _FROM_WORDS = 16, 4, 8  # proposals
_LEAN = 1.5  # nats by which the best guess leans towards the grammar; confidence takes them back
_MARGIN = 8  # frames scored on either side of what any proposal covers


class Proposal(NamedTuple):
    spellings: tuple[Spelling, ...]  # with its asides, but not other speech
    cost: float  # of its arcs, with those of its asides
    aside_cost: float


class PhoneListener:
    def __init__(self, topology: Topology, phones: Phones, grammar: Grammar, graph: PhoneGraph) -> None:
        self._topology, self._phones, self._grammar = topology, phones, grammar
        self._graph = graph
        self.searches: tuple[Search, ...] = (Search(self._graph.graph, _LIMITS),)
        if any(map(grammar.expects, topology.vocabulary)):
            self.searches += (word_search(topology, grammar),)

    def leading(self) -> list[list[Span]]:
        phones = [
            Span(self._spelling(arc).word, start, end) for arc, start, end in self.searches[0].leading_arcs()
        ]
        return [phones, *(word_spans(self._topology, search.leading_arcs()) for search in self.searches[1:])]

    def partial(self) -> list[str]:
        spellings = (self._spelling(arc) for arc, _, _ in self.searches[0].leading_arcs())
        return [spelling.word for spelling in spellings if not spelling.aside and spelling.word != GARBAGE]

    def may_be_complete(self) -> bool:
        by_words = ([word for word, _, _ in path if word != OTHER_SPEECH] for path in self.leading()[1:])
        meanings = (self._grammar.meaning(said) for said in (self.partial(), *by_words) if said)
        return any(meaning and meaning.complete for meaning in meanings)

    def verdict(self, heard: Heard) -> Verdict:
        readings, evidence, gaps = self.weigh(heard)
        if evidence is None:
            return Verdict(readings, 0.0, [])
        confidence = round(float(judged(self._phones.judge, np.array(evidence))), 6)
        # The answer's doubt is shared among its words, by their gaps and their rivals.
        blame = [
            0.1 + gap - 3 * math.log(max(share, 1e-3))
            for gap, share in zip(gaps, word_support(readings), strict=True)
        ]
        return Verdict(readings, confidence, [round(confidence ** (own / sum(blame)), 6) for own in blame])

    def weigh(self, heard: Heard) -> tuple[list[Reading], Evidence | None, list[float]]:
        """The readings, and for the best, if it has words, its evidence and each word's gap."""
        by_phones = self.searches[0].hypotheses(_WHOLE_ANSWERS, self._graph.end)
        by_phones += self.searches[0].hypotheses(_OTHERS)
        by_words = [found for search in self.searches[1:] for found in search.hypotheses(_FROM_WORDS)]
        paths = [found.arcs for found in by_phones + by_words if found.arcs]
        if not paths:
            return [Reading([], None, 1, 1, 1)], None, []
        first = max(0, min(arcs[0][1] for arcs in paths) - _MARGIN)
        heard = Heard(*(part[first : max(arcs[-1][2] for arcs in paths) + _MARGIN] for part in heard))
        proposals = [self._from_phones(found) for found in by_phones]
        proposals += filter(None, (self._from_words(found, proposals[0]) for found in by_words))
        proposals = list({p.spellings: p for p in reversed([*proposals, Proposal((), 0, 0)])}.values())
        phones = PhoneScorer(heard.values, self._phones)
        words = WordScorer(heard.values, self._topology) if by_words else None
        sequences = [proposal.spellings for proposal in proposals]
        sound, phone_scores, word_scores = fused(sequences, phones, words, self._graph.choice)
        each = list(map(self._reading, proposals, (sound - sound.max()).tolist(), strict=True))
        readings = merged(each)
        if not readings[0].words:
            return readings, None, []
        best = next(index for index, reading in enumerate(each) if reading is readings[0])
        fit = Fit(sequences[best], phones, words, heard)
        readings[0].words = [Span(word, first + start, first + end) for word, start, end in fit.spans()]
        return readings, fit.evidence(readings, phone_scores[best], word_scores[best]), fit.own_gaps()

    def _spelling(self, arc: int) -> Spelling:
        return self._graph.spellings[self._graph.graph.arcs.spelling.item(arc)]

    def _from_phones(self, found: Hypothesis) -> Proposal:
        costs = self._graph.graph.arcs.cost
        said = [(self._spelling(arc), costs.item(arc)) for arc, _, _ in found.arcs]
        said = [(spelling, cost) for spelling, cost in said if spelling.word != OTHER_SPEECH]
        runs = groupby((spelling for spelling, _ in said), lambda spelling: spelling.word == GARBAGE)
        spellings = tuple(
            spelling for garbage, run in runs for spelling in list(run)[: 1 if garbage else None]
        )
        cost = sum(cost for spelling, cost in said if spelling.word != GARBAGE)
        return Proposal(spellings, cost, sum(cost for spelling, cost in said if spelling.aside))

    def _from_words(self, found: Hypothesis, model: Proposal) -> Proposal | None:
        """Other speech at either end is taken to be the asides that `model` has there."""
        said = [span.word for span in word_spans(self._topology, found.arcs)]
        known = [self._graph.first_spelling.get(word, -1) for word in said if word != OTHER_SPEECH]
        if not known or -1 in known:
            return None
        before = _opening_asides(model.spellings) if said[0] == OTHER_SPEECH else []
        after = (
            _opening_asides(model.spellings[len(before) :][::-1])[::-1] if said[-1] == OTHER_SPEECH else []
        )
        cost = model.aside_cost if before or after else 0.0
        return Proposal((*before, *(self._graph.spellings[index] for index in known), *after), cost, cost)

    def _reading(self, proposal: Proposal, sound: float) -> Reading:
        said = [
            word for spelling in proposal.spellings if not spelling.aside for word in spelling.word.split()
        ]
        meaning = self._grammar.meaning(said) if said else None
        cost = meaning.cost + proposal.aside_cost if meaning else proposal.cost + self._grammar.misfit
        weight = math.exp(max(sound - cost, -700))
        rank = weight if meaning else weight / math.exp(_LEAN)
        words = [Span(word, 0, 0) for word in said if word != GARBAGE]
        hesitant = bool(proposal.spellings) and not said
        return Reading(words, meaning, rank, weight, math.exp(sound), hesitant=hesitant)


def _opening_asides(spellings: Sequence[Spelling]) -> list[Spelling]:
    return list(
        spellings[: next((i for i, spelling in enumerate(spellings) if not spelling.aside), len(spellings))]
    )
