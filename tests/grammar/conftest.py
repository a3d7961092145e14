import numpy as np
import pytest

from clearline.grammar import compile_grammar


def _path_cost(automaton, words):
    live = {0: 0.0}
    for word in words:
        before, live = live, {}
        for arc in np.flatnonzero(automaton.word == automaton.numbers.get(word, -1)):
            if (source := automaton.source[arc]) in before:
                target = automaton.target[arc]
                live[target] = min(before[source] + automaton.cost[arc], live.get(target, np.inf))
    return min((cost + automaton.final[node] for node, cost in live.items()), default=np.inf)


@pytest.fixture
def path_cost():
    """The cheapest path through an automaton, found plainly."""
    return _path_cost


@pytest.fixture
def value():
    """The value of spoken words, or None. Whatever has a value must be a path for the search too."""

    def read(text, said):
        grammar = compile_grammar(text)
        meaning = grammar.meaning(said.split())
        if meaning:
            assert _path_cost(grammar.automaton, said.split()) <= meaning.cost + 1e-3
        return meaning and meaning.value

    return read
