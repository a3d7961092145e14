"""A grammar compiled for one model: the word graph that the search walks."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from clearline.acoustic.interface import FILLERS, NOISE, Topology
from clearline.search.grammar import Grammar, parse_grammar
from clearline.text import DIGIT_OF
from clearline.units import Floats, Ints, Mask

# Labels tell paths apart. Noise leaves no trace, and all other speech is alike.
NO_LABEL, OTHER_LABEL = 0, 1


@dataclass(frozen=True, eq=False)
class Graph:
    """Every word of the model leaves every node, so the grammar weighs what was said but cannot force it.

    Fillers stay at their node. A word that the grammar does not allow leads to the last node, which no answer
    reaches. Costs are minus log prior odds.
    """

    grammar: Grammar
    next: Ints  # [nodes, words]
    cost: Floats  # [nodes, words]
    labels: Ints  # [words]
    final_cost: Floats  # [nodes]
    complete: Mask  # [nodes] an answer ends here, and none goes on


@lru_cache(maxsize=12)
def compile_graph(text: str, topology: Topology) -> Graph:
    words = topology.words
    grammar = parse_grammar(text, [word for word in words if word not in FILLERS])
    nowhere = len(grammar.arcs)
    following = np.array(
        [[arcs.get(word, nowhere) for word in words] for arcs in [*grammar.arcs, {}]], np.int32
    )
    cost = np.where(following == nowhere, grammar.misfit, 0).astype(np.float32)
    cost[nowhere] = 0
    meanings = [DIGIT_OF.get(word, word) for word in words]
    labels = np.array([2 + meanings.index(meaning) for meaning in meanings], np.int32)
    numeric = any(word in DIGIT_OF for word in grammar.words)
    for index, word in enumerate(words):
        if word in FILLERS or (word in DIGIT_OF and not numeric):  # "oh yes" is a yes
            following[:, index] = np.arange(nowhere + 1)
            labels[index], cost[:, index] = (
                (NO_LABEL, 0) if word == NOISE else (OTHER_LABEL, topology.other_speech_cost)
            )
        elif numeric and word not in DIGIT_OF and word not in grammar.words:
            cost[:, index] += topology.other_speech_cost  # among digits, "no" is more often a misheard nine
    final_cost = np.array(
        [*(grammar.accepting.get(n, grammar.misfit) for n in range(nowhere)), 0], np.float32
    )
    complete = np.array([node in grammar.accepting and not grammar.arcs[node] for node in range(nowhere + 1)])
    return Graph(grammar, following, cost, labels, final_cost, complete)
