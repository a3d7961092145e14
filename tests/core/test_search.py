"""The fast search against a plain reference decoder, on random graphs and scores."""

from collections import defaultdict

import numpy as np
import pytest

from clearline.acoustic.interface import Topology
from clearline.options import Options
from clearline.search import tokens
from clearline.search.graph import Graph
from clearline.search.viterbi import Search

PATIENT = Options(complete_ms=30_000, incomplete_ms=30_000)


def random_problem(seed, nodes, frames, beam=1e6):
    rng = np.random.default_rng(seed)
    words, states, silences = rng.integers(1, 5), rng.integers(1, 4), rng.integers(1, 3)
    stay = rng.uniform(0.1, 0.9, words * states).astype(np.float32)
    names = tuple("abcd"[:words])
    # A tiny scale widens the beam for alternatives until nothing is pruned but by rank.
    topology = Topology(names, states, silences, 8000, np.log(stay), np.log1p(-stay), 0.7, beam, 1e-3)
    following = rng.integers(nodes, size=(nodes, words)).astype(np.int32)
    cost = rng.uniform(0, 2e-3, (nodes, words)).astype(np.float32)
    labels = np.arange(2, 2 + words, dtype=np.int32)
    graph = Graph(None, following, cost, labels, np.zeros(nodes, np.float32), np.zeros(nodes, bool))
    return topology, graph, rng.normal(0, 2, (frames, topology.states)).astype(np.float32)


def reference(topology, graph, scores):
    """Every word sequence's best path, with no pruning: {words: (score, times)}."""
    length, first_silence = topology.word_states, len(topology.stay)
    paths = {((), None): (0.0, (), 0)}  # (words, state or None between words): (score, times, node)
    for t, row in enumerate(scores.astype(float)):
        offers = defaultdict(list)
        for (words, state), (score, times, node) in paths.items():
            if state is None:
                offers[words, None].append((score + row[first_silence:].max(), times, node))
                for word in range(len(topology.words)):
                    gain = (
                        row[word * length] - topology.word_penalty - graph.cost[node, word] / topology.scale
                    )
                    offers[(*words, word), word * length].append(
                        (score + gain, (*times, t), graph.next[node, word])
                    )
                continue
            offers[words, state].append((score + topology.stay[state] + row[state], times, node))
            if (state + 1) % length:
                offers[words, state + 1].append((score + topology.leave[state] + row[state + 1], times, node))
        for (words, state), found in list(offers.items()):
            if state is not None and (state + 1) % length == 0:
                score, times, node = max(found)
                offers[words, None].append((score + topology.leave[state], (*times, t + 1), node))
        paths = {key: max(found) for key, found in offers.items()}
    return {words: (score, times) for (words, state), (score, times, _) in paths.items() if state is None}


def decode(topology, graph, scores, cuts=()):
    search = Search(topology, graph, PATIENT)
    for piece in np.split(scores, cuts):
        while len(piece):
            used, outcome = search.advance(piece, np.ones(len(piece), np.float32))
            assert outcome in (tokens.GOING, tokens.SPEECH)
            piece = piece[used:]
    return search.hypotheses()


@pytest.mark.parametrize("seed", range(40))
def test_the_best_paths_are_the_references(seed):
    topology, graph, scores = random_problem(seed, nodes=1 + seed % 5, frames=7)
    expected = sorted(reference(topology, graph, scores).items(), key=lambda item: -item[1][0])
    found = decode(topology, graph, scores)
    # With one node the lists are exact to their full depth; with more, a path's future depends on its node.
    depth = 16 if seed % 5 == 0 else 1
    assert len(found) == min(16, len(expected))
    for hypothesis, (words, (score, times)) in zip(found[:depth], expected, strict=False):
        assert tuple(word for word, _, _ in hypothesis.words) == words
        assert tuple(time for _, *span in hypothesis.words for time in span) == times
        assert (hypothesis.odds - found[0].odds) / topology.scale == pytest.approx(
            score - expected[0][1][0], abs=1e-3
        )


@pytest.mark.parametrize("seed", range(10))
def test_chunking_changes_nothing_even_with_a_narrow_beam(seed):
    topology, graph, scores = random_problem(seed, nodes=4, frames=28, beam=6)
    cuts = np.sort(np.random.default_rng(seed).integers(len(scores), size=6))
    assert decode(topology, graph, scores, cuts) == decode(topology, graph, scores)
