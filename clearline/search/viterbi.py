"""One stream's search: its memory, its limits, and its hypotheses."""

from typing import NamedTuple

import numpy as np

from clearline.acoustic.interface import Topology
from clearline.options import Options
from clearline.search import tokens
from clearline.search.graph import Graph
from clearline.units import RATE, Floats, Mask

_HYPOTHESES = 16
_TOKENS_A_SECOND = 16_000  # states share this, so that a model with many small states keeps fewer in each
_GRACE_MS = 500  # the cap waits this long for a word to end
_IDLE_MS = 15_000  # a search that has heard nothing starts again, which bounds its traceback


class Hypothesis(NamedTuple):
    odds: float  # log, relative to the best path, with the graph's arc costs but not its final cost
    node: int
    words: list[list[int]]  # word, first frame, frame after the last; other speech included


class Search:
    def __init__(self, topology: Topology, graph: Graph, options: Options) -> None:
        self._topology = topology
        self._graph = graph
        states = len(topology.stay)
        kept = min(max(_TOKENS_A_SECOND * topology.step // (RATE * states), 3), _HYPOTHESES)
        waits = options.complete_ms, options.incomplete_ms, options.max_speech_ms, _GRACE_MS, _IDLE_MS
        beams = topology.beam, 1 / topology.scale, topology.word_penalty, topology.word_states, kept
        self._rules = np.array([(*beams, *map(topology.frames, waits))], tokens.RULES)
        self._tokens = np.zeros((states + 2, _HYPOTHESES), tokens.TOKEN)
        self._counts = np.zeros(states + 1, np.int32)
        self._cursor = np.zeros(1, tokens.CURSOR)
        self.restart()

    def restart(self) -> None:
        between = len(self._counts) - 1
        self._records = np.empty(1024, tokens.WORD_END)
        self._counts[:between], self._counts[between] = 0, 1
        self._tokens[between, 0] = (0, 0, 0, 0, -1, 0, -1)
        self._cursor[0] = (0, 0, between, -1)

    def advance(self, scores: Floats, lost: Floats) -> tuple[int, int]:
        """Decode frames until something happens: how many were used, and one of the outcomes in `tokens`."""
        topology, graph = self._topology, self._graph
        if scores.shape[1] != topology.states or len(lost) != len(scores):
            raise ValueError(f"expected scores for {topology.states} states, and a loss share for each frame")
        needed = self._cursor.item()[1] + _HYPOTHESES * len(scores)
        if needed > len(self._records):
            grown = np.empty(2 * needed, tokens.WORD_END)
            grown.view(np.int32)[: 4 * len(self._records)] = self._records.view(np.int32)
            self._records = grown
        arcs = graph.next, graph.cost, graph.labels, graph.complete
        memory = self._tokens, self._counts, self._records, self._cursor
        return tokens.advance(scores, lost, topology.stay, topology.leave, *arcs, self._rules, *memory)

    def leading_words(self) -> list[list[int]]:
        """The finished words of the best path so far."""
        record = self._tokens.item(self._cursor.item()[2], 0)[4]
        return tokens.trace(self._records, record).tolist()  # type: ignore[no-any-return]

    def onset(self) -> int:
        """The frame at which the best path's first word began."""
        words = self.leading_words()
        return words[0][1] if words else int(self._tokens[self._cursor["best"][0], 0]["start"])

    def hypotheses(self) -> list[Hypothesis]:
        """Every path that could end now, best first."""
        between = self._tokens[-2, : self._counts[-1]].tolist()
        return [
            Hypothesis(score * self._topology.scale, node, tokens.trace(self._records, record).tolist())
            for _, score, _, node, record, _, _ in between
        ]

    def active(self) -> Mask:
        """Which score columns hold a token."""
        return np.concatenate((self._counts[:-1] > 0, np.ones(self._topology.silence_states, np.bool_)))
