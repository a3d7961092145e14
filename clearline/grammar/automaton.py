"""The automaton over words that the search is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clearline.units import Floats, Ints

GARBAGE = "<garbage>"  # stands for any run of speech
LETTER_A = "a."  # "a" is the article


@dataclass(frozen=True, eq=False)
class Automaton:
    """No empty arcs and no dead ends. Node 0 starts, and no arc returns to it.

    It accepts every answer, but not only answers: lengths, checksums and valid dates are checked later.
    """

    words: tuple[str, ...]
    source: Ints  # one entry an arc, sorted by source
    word: Ints
    target: Ints
    cost: Floats  # minus log prior odds against the likeliest choice
    final: Floats  # for each node, the cost of ending there, or inf

    @classmethod
    def of(cls, arcs: Sequence[tuple[int, str, int, float]], final: Sequence[float]) -> Automaton:
        """From arcs as (source, word, target, cost), in any order."""
        numbers: dict[str, int] = {}
        source = np.array([arc[0] for arc in arcs], np.int32)
        word = np.array([numbers.setdefault(arc[1], len(numbers)) for arc in arcs], np.int32)
        target = np.array([arc[2] for arc in arcs], np.int32)
        cost = np.array([arc[3] for arc in arcs], np.float32)
        return _sorted(tuple(numbers), source, word, target, cost, np.array(final, np.float32))

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each word's place in `words`."""
        return {word: number for number, word in enumerate(self.words)}

    def arcs(self) -> list[tuple[int, str, int, float]]:
        words = [self.words[word] for word in self.word.tolist()]
        return list(zip(self.source.tolist(), words, self.target.tolist(), self.cost.tolist(), strict=True))

    def merged(self) -> Automaton:
        """With one node for all that have the same future. It takes a pass for each word of depth."""
        arcs, final = self.arcs(), self.final.tolist()
        leaving: list[list[tuple[str, int, float]]] = [[] for _ in final]
        for source, word, target, cost in sorted(arcs):
            leaving[source].append((word, target, round(cost, 3)))
        kinds, before = [min(node, 1) for node in range(len(final))], None
        while kinds != before:
            seen: dict[object, int] = {}
            futures = [tuple((word, kinds[to], cost) for word, to, cost in moves) for moves in leaving]
            before, kinds = (
                kinds,
                [seen.setdefault(key, len(seen)) for key in zip(kinds, final, futures, strict=True)],
            )
        kept = {(kinds[source], word, kinds[target]): cost for source, word, target, cost in arcs}
        ends = dict(zip(kinds, final, strict=True))
        return Automaton.of([(*arc, cost) for arc, cost in kept.items()], list(ends.values()))

    def continues(self, words: Sequence[str]) -> bool:
        """Whether a longer path starts with these words."""
        arcs = self._arcs_from(np.zeros(1, np.int32))
        for word in words:
            taken = arcs[self.word[arcs] == self.numbers.get(word, -1)]
            if not len(taken):
                return False
            arcs = self._arcs_from(np.unique(self.target[taken]))
        return len(arcs) > 0

    def has_length(self, length: int) -> bool:
        """Whether any whole path has this many words."""
        nodes = np.arange(len(self.final)) == 0
        for _ in range(length):
            nodes = np.bincount(self.target[nodes[self.source]], minlength=len(nodes)) > 0
        return bool(np.isfinite(self.final[nodes]).any())

    def _arcs_from(self, nodes: Ints) -> Ints:
        spans = zip(self.source.searchsorted(nodes), self.source.searchsorted(nodes, "right"), strict=True)
        return np.concatenate([np.arange(first, last, dtype=np.int32) for first, last in spans])


def union(parts: Sequence[Automaton]) -> Automaton:
    """Any one of these. They share only their start."""
    if len(parts) <= 1:
        return parts[0] if parts else Automaton.of([], [np.inf])
    numbers: dict[str, int] = {}
    sources, words, targets, offset = [], [], [], 0
    for part in parts:
        renamed = np.array([numbers.setdefault(word, len(numbers)) for word in part.words], np.int32)
        sources.append(np.where(part.source > 0, part.source + offset, 0))
        words.append(renamed[part.word])
        targets.append(part.target + offset)
        offset += len(part.final) - 1
    start = np.array([min(part.final[0] for part in parts)], np.float32)
    return _sorted(
        tuple(numbers),
        np.concatenate(sources),
        np.concatenate(words),
        np.concatenate(targets),
        np.concatenate([part.cost for part in parts]),
        np.concatenate([start, *(part.final[1:] for part in parts)]),
    )


def _sorted(
    words: tuple[str, ...], source: Ints, word: Ints, target: Ints, cost: Floats, final: Floats
) -> Automaton:
    order = np.argsort(source, kind="stable")
    return Automaton(words, source[order], word[order], target[order], cost[order], final)
