"""The search of a whole-word model. Its words are few, so any may follow any; the grammar judges the result.

What was really said then always competes with what the grammar wants.
"""

from functools import lru_cache

import numpy as np

from clearline.acoustic.interface import NOISE, OTHER_SPEECH, Topology
from clearline.answer.readings import Span
from clearline.grammar import Grammar
from clearline.search.graph import ONCE, UNRECORDED, Arcs, Columns, Graph, expand
from clearline.search.viterbi import Limits, Search
from clearline.units import RATE

HYPOTHESES = 16
_TOKENS_A_SECOND = 16_000  # states share this, so that a model with many small states keeps fewer in each
_ALTERNATIVE_BEAM, _CERTAIN = 13.0, 4.0  # nats
_LIVE_STATES = 2000


def word_search(topology: Topology, grammar: Grammar) -> Search:
    unexpected = tuple(word != NOISE and not grammar.expects(word) for word in topology.words)
    kept = min(max(_TOKENS_A_SECOND * topology.step // (RATE * len(topology.stay)), 3), HYPOTHESES)
    beams = topology.beam, _ALTERNATIVE_BEAM / topology.scale, -np.inf, _CERTAIN / topology.scale
    return Search(_graph(topology, unexpected), Limits(*beams, kept, HYPOTHESES, _LIVE_STATES))


def word_spans(topology: Topology, arcs: list[list[int]]) -> list[Span]:
    return [Span(topology.words[arc], start, end) for arc, start, end in arcs]


@lru_cache(maxsize=32)
def _graph(topology: Topology, unexpected: tuple[bool, ...]) -> Graph:
    words, size = topology.words, topology.word_states
    spelling, loop = np.arange(len(words), dtype=np.int32), np.zeros(len(words), np.int32)
    cost = topology.word_penalty + np.array(unexpected) * topology.other_speech_cost / topology.scale
    labels = [{NOISE: UNRECORDED, OTHER_SPEECH: ONCE}.get(word, ONCE + 1 + i) for i, word in enumerate(words)]
    arcs = Arcs(loop, loop, spelling, cost.astype(np.float32), np.array(labels, np.int32))
    silences = (0, topology.silence_states)
    columns = Columns(
        np.pad(topology.stay, silences),
        np.pad(topology.leave, silences),
        topology.quiet,
        topology.silences,
        False,
    )
    return expand(arcs, 1, [range(size * word, size * (word + 1)) for word in range(len(words))], columns)
