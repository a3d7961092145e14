"""One sequence laid over the sound: where its words lie, and how far each falls short of the free path."""

import math
from collections.abc import Sequence

import numpy as np

from clearline.answer.evidence import Evidence
from clearline.answer.phone_graph import Spelling
from clearline.answer.readings import Heard, Reading, Span
from clearline.answer.rescoring import PhoneScorer, WordScorer
from clearline.grammar import GARBAGE

_EARLY, _LATE = 1, 1  # frames by which a word's sound outlasts its phones' peaks
_WIDEST_MARGIN = 16.0


class Fit:
    def __init__(
        self, sequence: Sequence[Spelling], phones: PhoneScorer, words: WordScorer | None, heard: Heard
    ) -> None:
        self._sequence, self._words, self._heard = sequence, words, heard
        self._own = [
            i for i, spelling in enumerate(sequence) if not spelling.aside and spelling.word != GARBAGE
        ]
        columns, path = phones.align(sequence)
        frames = np.arange(len(path))
        self._free = np.log(phones.probabilities[:, :-1].max(axis=1))
        self._gaps = np.maximum(0, self._free - np.log(phones.probabilities[frames, columns] + 1e-30))
        # Garbage may be anything.
        self._gaps[columns == phones.probabilities.shape[1] - 1] = 0
        self._blank = columns == 0
        self._sizes = np.array([len(spelling.columns) for spelling in sequence])
        ends = 2 * np.cumsum(self._sizes)
        self._starts, self._ends = path.searchsorted(ends - 2 * self._sizes + 1), path.searchsorted(ends)
        # A frame between two words counts against the nearer one.
        self._borders = (self._ends[:-1] + self._starts[1:]) // 2
        self._word_gaps = np.bincount(self._borders.searchsorted(frames, "right"), self._gaps, len(sequence))

    def own_gaps(self) -> list[float]:
        gaps: list[float] = self._word_gaps[self._own].tolist()
        return gaps

    def spans(self) -> list[Span]:
        """Of the answer's own words. The whole-word network finds better edges, if it knows them all."""
        if self._words and all(self._words.knows(spelling.word) for spelling in self._sequence):
            edges = self._words.spans(self._sequence)
        else:
            starts = np.maximum(self._starts - _EARLY, [0, *self._borders]).tolist()
            ends = np.minimum(self._ends + _LATE, [*self._borders, len(self._gaps)]).tolist()
            edges = list(zip(starts, ends, strict=True))
        last = len(self._gaps) - 1
        return [
            Span(self._sequence[i].word, min(edges[i][0], last), max(edges[i][1], min(edges[i][0], last) + 1))
            for i in self._own
        ]

    def evidence(self, readings: Sequence[Reading], phone_score: float, word_score: float) -> Evidence:
        phones, own, gap = self._sizes.sum(), self._sizes[self._own].sum(), self._gaps.sum()
        known = [i for i in self._own if self._words and self._words.knows(self._sequence[i].word)]
        other = [
            self._words.other_speech[self._starts[i] : self._ends[i] + 1].mean() for i in known if self._words
        ]
        speech = slice(max(0, self._starts[0] - _EARLY), self._ends[-1] + _LATE)
        rivals = sum(reading.weight for reading in readings[1:])
        return Evidence(
            margin=min(math.log(readings[0].weight) - math.log(rivals + 1e-300), _WIDEST_MARGIN),
            phones=math.log(min(own, 40)),
            gap=math.sqrt(gap),
            gap_a_phone=math.sqrt(gap / phones),
            worst_word=math.sqrt(self._word_gaps.max()),
            worst_word_a_phone=math.sqrt((self._word_gaps / self._sizes).max()),
            worst_frame=math.sqrt(self._gaps.max()),
            unexplained=math.sqrt(self._gaps[self._blank].sum()),
            cost_a_phone=math.sqrt(max(0, -phone_score) / phones),
            blur_a_phone=math.sqrt(max(0, -self._free.sum()) / phones),
            known_share=self._sizes[known].sum() / own,
            known_cost=math.sqrt(max(0, -word_score) / (len(self._sequence))) if known else 0.0,
            known_as_other=math.sqrt(max(other, default=0)),
            damage=float(self._heard.damage[speech].mean()),
        )
