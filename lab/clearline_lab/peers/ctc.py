"""The best path through a grammar, for a CTC model that writes pieces of words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from clearline.grammar import GARBAGE, Automaton
from clearline.units import Floats

WORD_START = "▁"


class Spelt:
    """An automaton with each word spelt in every way that the pieces allow. The search is exact."""

    def __init__(self, automaton: Automaton, pieces: Mapping[str, int], blank: int) -> None:
        entries = defaultdict(list)
        for source, word, target, cost in automaton.arcs():
            if word != GARBAGE:
                entries[word, target].append((source, cost))
        edges, self._words, nodes = [], list[str](), len(automaton.final)
        for (word, target), sources in entries.items():
            letters = word.removesuffix(".")
            for start, end, piece in _pieces_of(letters, pieces):
                is_last = end == len(letters)
                for source, cost in [(nodes + start - 1, 0.0)] if start else sources:
                    edges.append((source, piece, target if is_last else nodes + end - 1, cost))
                    self._words.append(word * is_last)
            nodes += len(letters) - 1
        self._start = len(edges)
        edges += [(node, blank, node, 0.0) for node in range(nodes)]
        self._words += [""] * nodes
        self._source, self._piece, self._target, self._cost = map(np.array, zip(*edges, strict=True))
        self._final = np.pad(automaton.final, (0, nodes - len(automaton.final)), constant_values=np.inf)

    def best(self, log_probabilities: Floats) -> list[str]:
        """From frames by pieces. An edge lasts, or follows one that ends at its source with another piece."""
        scores = [np.where(np.arange(len(self._piece)) == self._start, 0.0, -np.inf)]
        for frame in log_probabilities:
            scores.append(np.maximum(scores[-1], self._entering(scores[-1])) + frame[self._piece])
        ends = scores.pop() - self._final[self._target]
        if not np.isfinite(ends[edge := ends.argmax()]):
            return []
        path = [edge]
        for before in reversed(scores):
            leads_in = (self._target == self._source[edge]) & (self._piece != self._piece[edge])
            entering = np.where(leads_in, before - self._cost[edge], -np.inf)
            if entering.max() > before[edge]:
                path.append(edge := entering.argmax())
        return [self._words[edge] for edge in reversed(path) if self._words[edge]]

    def _entering(self, scores: Floats) -> Floats:
        """Each node's best arrival serves all but edges of the same piece, which take the runner-up."""
        first, second = np.full((2, len(self._final)), -np.inf)
        np.maximum.at(first, self._target, scores)
        leader, leads = np.zeros(len(first), int), scores == first[self._target]
        leader[self._target[leads]] = self._piece[leads]
        np.maximum.at(second, self._target, np.where(self._piece == leader[self._target], -np.inf, scores))
        repeats = self._piece == leader[self._source]
        entering: Floats = np.where(repeats, second[self._source], first[self._source]) - self._cost
        return entering


def _pieces_of(letters: str, pieces: Mapping[str, int]) -> Iterator[tuple[int, int, int]]:
    """A word need not start with the mark of a space, since spelt letters are often run together."""
    for start in range(len(letters)):
        for end in range(start + 1, len(letters) + 1):
            for mark in ("",) if start else ("", WORD_START):
                if (piece := pieces.get(mark + letters[start:end])) is not None:
                    yield start, end, piece
