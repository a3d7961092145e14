"""The fast search against a plain reference decoder, on random automata and scores."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest

from clearline.search.chains import IMPOSSIBLE, align, likelihoods
from clearline.search.graph import Arcs, Columns, expand
from clearline.search.viterbi import Limits, Search

UNPRUNED = Limits(1e6, 1e6, -np.inf, 4, kept=16, kept_between=16, live=10_000)
UNITS = 4


def random_problem(seed, frames):
    """Few units, so that words share prefixes and double a unit. Odd seeds are CTC, and even ones HMMs."""
    rng = np.random.default_rng(seed)
    nodes, count, ctc = rng.integers(1, 4), rng.integers(1, 9), bool(seed % 2)
    spellings = [rng.integers(UNITS, size=rng.integers(1, 4)).tolist() for _ in range(count)]
    source, target = rng.integers(nodes, size=(2, count)).astype(np.int32)
    own = np.arange(count, dtype=np.int32)
    arcs = Arcs(source, target, own, rng.uniform(0, 2, count).astype(np.float32), own + 2)
    stay = rng.uniform(0.1, 0.9, UNITS + 2).astype(np.float32)
    rest = slice(UNITS, UNITS + 2 - ctc)
    columns = Columns(np.log(stay), np.log1p(-stay), np.arange(UNITS + 2) >= UNITS, rest, ctc)
    scores = rng.normal(0, 2, (frames, UNITS + 2)).astype(np.float32)
    return expand(arcs, nodes, spellings, columns), spellings, scores


def reference(graph, spellings, scores):
    """Every arc sequence's best path, with no pruning and no shared prefixes: {arcs: score}."""
    arcs, (stay, leave, _, rest, ctc) = graph.arcs, graph.columns
    paths = {((), None, None): 0.0}  # (arcs, place in the last arc or None between words, last unit): score
    for row in scores.astype(float):
        offers = defaultdict(list)
        for (said, place, unit), score in paths.items():
            if place is None:
                offers[said, None, None].append(score + row[rest].max())
                for arc in np.flatnonzero(arcs.source == (arcs.target[said[-1]] if said else 0)).tolist():
                    if not (ctc and spellings[arc][0] == unit):
                        first = spellings[arc][0]
                        offers[(*said, arc), 0, first].append(score - arcs.cost[arc] + row[first])
                continue
            spelling = spellings[said[-1]]
            if unit is not None:
                offers[said, place, unit].append(score + stay[unit] + row[unit])
            if place + 1 < len(spelling):
                after = spelling[place + 1]
                if ctc:
                    offers[said, place, None].append(score + row[rest].max())
                if not (ctc and after == unit):
                    offers[said, place + 1, after].append(score + leave[spelling[place]] + row[after])
        for (said, place, unit), found in list(offers.items()):
            if place == len(spellings[said[-1]]) - 1 if said else False:
                offers[said, None, unit].append(max(found) + leave[unit])
        paths = {key: max(found) for key, found in offers.items()}
        # Between words the search keeps one token for each history, whatever unit it last heard.
        between = sorted((score, key) for key, score in paths.items() if key[1] is None)
        paths = {key: score for key, score in paths.items() if key[1] is not None}
        paths |= dict({key[0]: (key, score) for score, key in between}.values())
    return {said: score for (said, place, _), score in paths.items() if place is None}


def decode(graph, scores, cuts=(), limits=UNPRUNED):
    search = Search(graph, limits)
    for piece in np.split(scores, cuts):
        search.advance(piece, np.zeros(len(piece), np.float32))
    return search


@pytest.mark.parametrize("seed", range(60))
def test_the_best_paths_are_the_references(seed):
    graph, spellings, scores = random_problem(seed, frames=6)
    expected, found = reference(graph, spellings, scores), decode(graph, scores).hypotheses(8)
    best = sorted(expected.values(), reverse=True)[:8]
    assert [h.score - found[0].score for h in found] == pytest.approx(np.subtract(best, best[0]), abs=1e-3)
    for hypothesis in found:
        said = tuple(arc for arc, _, _ in hypothesis.arcs)
        assert expected[said] - best[0] == pytest.approx(hypothesis.score - found[0].score, abs=1e-3)
        assert hypothesis.node == (graph.arcs.target[said[-1]] if said else 0)
        edges = [edge for _, start, end in hypothesis.arcs for edge in (start, end)]
        assert edges == sorted(edges) and all(0 <= edge <= len(scores) for edge in edges)


@pytest.mark.parametrize("seed", range(20))
def test_chunking_changes_nothing_even_with_tight_limits(seed):
    graph, _, scores = random_problem(seed, frames=40)
    limits = Limits(6, 4, -3, 2, kept=2, kept_between=3, live=3)
    cuts = np.sort(np.random.default_rng(seed).integers(len(scores), size=6))
    cut, whole = decode(graph, scores, cuts, limits), decode(graph, scores, (), limits)
    assert (cut.hypotheses(16), cut.progress()) == (whole.hypotheses(16), whole.progress())
    assert whole.hypotheses(16)


def test_words_share_their_prefixes():
    graph, _, _ = random_problem(0, frames=0)
    spellings, own = [[0, 1, 2], [0, 1], [0, 1, 3], [1]], np.arange(4, dtype=np.int32)
    arcs = Arcs(0 * own, 0 * own + 1, own, np.zeros(4, np.float32), own + 2)
    assert len(expand(arcs, 2, spellings, graph.columns).column) == 2 + 5


@pytest.mark.parametrize("seed", range(20))
def test_a_chain_sums_and_aligns_as_counting_every_path_does(seed):
    rng = np.random.default_rng(seed)
    size = 2 * rng.integers(0, 3) + 1
    columns, optional = rng.integers(3, size=size).astype(np.int32), np.arange(size) % 2 == 0
    optional[1:-1] &= rng.random(max(0, size - 2)) < 0.5
    probabilities = rng.random((rng.integers(1, 5), 3))
    paths = {
        path: probabilities[range(len(path)), columns[list(path)]].prod()
        for path in product(range(size), repeat=len(probabilities))
        if list(path) == sorted(path) and set(np.flatnonzero(~optional)) <= set(path)
    }
    (found,) = likelihoods(probabilities, columns, optional, np.array([0, size], np.int32))
    assert found == pytest.approx(np.log(sum(paths.values())) if paths else IMPOSSIBLE)
    if paths:
        assert paths[tuple(align(probabilities, columns, optional))] == pytest.approx(max(paths.values()))


@pytest.mark.parametrize("kept", [0, 17])
def test_limits_that_would_overrun_the_kernels_room_are_refused(kept):
    with pytest.raises(ValueError, match="keep"):
        Search(random_problem(0, 1)[0], UNPRUNED._replace(kept=kept))
