"""One stream's search: its memory, its limits, and its hypotheses."""

from typing import NamedTuple

import numpy as np

from clearline.search import tokens
from clearline.search.graph import Graph
from clearline.units import Floats, Ints

_START = np.array([(0, 0, 0, -1, 0, -1, -1, -1, 0)], tokens.TOKEN)
_SCORE, _QUIET, _RECORD, _ONSET, _STATE = 1, 2, 3, 5, 8  # places in a token


class Limits(NamedTuple):
    """See `tokens.RULES`."""

    beam: float
    alternative_beam: float
    faintest: float
    certain: float
    kept: int
    kept_between: int
    live: int


class Hypothesis(NamedTuple):
    score: float  # relative to the best path, with the arcs' costs
    node: int
    arcs: list[list[int]]  # arc, first frame, frame after the last


class Progress(NamedTuple):
    """Frames count from the start of the search."""

    began: int  # the frame at which speech became certain, or -1
    onset: int  # where that speech starts, or else the best path's; -1 if it has none
    quiet: float  # frames that the best path has heard since its last speech
    between: bool  # it is not within a word
    idle: bool  # no likely path holds speech


class Search:
    def __init__(self, graph: Graph, limits: Limits) -> None:
        if not 0 < limits.kept <= limits.kept_between:  # the kernel's room rests on this
            raise ValueError("a state must keep a token, and no more than a junction does")
        self.graph, self._limits = graph, limits
        rest = graph.columns.rest
        self._rules = np.array(
            [(*limits, graph.junctions, rest.start, rest.stop, graph.columns.ctc)], tokens.RULES
        )
        self._arrays = graph.first, graph.moves, graph.arcs.label
        self.restart()

    def restart(self) -> None:
        self._tokens, self._records = _START, np.empty(256, tokens.WORD_END)
        self._cursor = np.array([(0, 0, 0, -1, -1, -np.inf, self._limits.beam)], tokens.CURSOR)

    def advance(self, scores: Floats, lost: Floats) -> None:
        quiet = self.graph.columns.quiet
        if scores.shape[1] < len(quiet) or len(lost) != len(scores):
            raise ValueError(f"expected {len(quiet)} columns of scores, and a loss share for each frame")
        memory = self._rules, self._tokens, self._records, self._cursor
        self._tokens, self._records = tokens.advance(scores, lost, *self._arrays, quiet, *memory)

    def again(self, scores: Floats, lost: Floats) -> None:
        """Search the same frames afresh, with other scores. Speech that had begun stays begun."""
        before = self._cursor
        self.restart()
        self._cursor[["began", "onset"]] = before[["began", "onset"]]
        self.advance(scores, lost)

    def progress(self) -> Progress:
        _, _, leader, began, onset, spoken, _ = self._cursor.item()
        token = self._tokens.item(leader)
        between, idle = token[_STATE] < self.graph.junctions, spoken < -self._limits.certain
        return Progress(began, onset if began >= 0 else token[_ONSET], token[_QUIET], between, idle)

    def leading_arcs(self) -> list[list[int]]:
        """The finished words of the best path so far."""
        return self._trace(self._tokens.item(self._cursor.item()[2])[_RECORD])

    def hypotheses(self, most: int, node: int | None = None) -> list[Hypothesis]:
        """The best paths that are between words, or that are at one node."""
        states = self._tokens["state"]
        ending = self._tokens[states < self.graph.junctions if node is None else states == node]
        best = ending[np.argsort(-ending["score"], kind="stable")[:most]].tolist()
        return [Hypothesis(token[_SCORE], token[_STATE], self._trace(token[_RECORD])) for token in best]

    def live_columns(self) -> Ints:
        columns: Ints = self.graph.column[self._tokens["state"]]
        return columns

    def _trace(self, record: int) -> list[list[int]]:
        arcs: list[list[int]] = tokens.trace(self._records, record).tolist()
        return arcs
