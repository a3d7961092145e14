"""From a network to an automaton: the subset construction, with costs."""

import heapq
import math

from clearline.grammar.automaton import Automaton
from clearline.grammar.limits import MOST_ARCS, too_large
from clearline.grammar.network import END, START, Network

_GROWTH = 8  # how much more work than the network's size a deterministic automaton is worth
_Subset = tuple[tuple[int, float], ...]  # states, each with the cost that it still owes


class _OverBudgetError(Exception):
    pass


def automaton_of(network: Network) -> Automaton:
    """Deterministic, unless that would be much larger than the network."""
    useful = network.useful()
    for merge, budget in (
        (True, min(_GROWTH * network.size + 50_000, 2 * MOST_ARCS)),
        (False, 2 * MOST_ARCS),
    ):
        try:
            return _Construction(network, useful, budget).run(merge)
        except _OverBudgetError:
            continue
    raise too_large()


class _Construction:
    def __init__(self, network: Network, useful: set[int], budget: int) -> None:
        self._network = network
        self._useful = useful
        self._budget = budget
        self._closures: dict[int, _Subset] = {}

    def run(self, merge: bool) -> Automaton:
        subsets = [self._closure(START)]
        nodes: dict[_Subset, int] = {}  # without the start, to which no arc may return
        arcs, final = [], []
        for node, subset in enumerate(subsets):
            final.append(next((owed for state, owed in subset if state == END), math.inf))
            for word, targets in self._moves(subset).items():
                for group in [targets] if merge else [{state: cost} for state, cost in targets.items()]:
                    after, cost = self._subset(group)
                    if after not in nodes:
                        nodes[after] = len(subsets)
                        subsets.append(after)
                    arcs.append((node, word, nodes[after], cost))
        return Automaton.of(arcs, final)

    def _moves(self, subset: _Subset) -> dict[str, dict[int, float]]:
        moves: dict[str, dict[int, float]] = {}
        for state, owed in subset:
            for word, targets in self._network.arcs.get(state, {}).items():
                self._spend(len(targets))
                for target, cost in targets:
                    if target in self._useful:
                        best = moves.setdefault(word, {})
                        best[target] = min(owed + cost, best.get(target, math.inf))
        return moves

    def _subset(self, targets: dict[int, float]) -> tuple[_Subset, float]:
        """All that these states lead to without a word, and the cost that can be paid now."""
        reached: dict[int, float] = {}
        for target, cost in targets.items():
            for state, further in self._closure(target):
                reached[state] = min(cost + further, reached.get(state, math.inf))
        self._spend(len(reached) // 4)
        least = min(reached.values())
        return tuple(sorted([(state, round(cost - least, 4)) for state, cost in reached.items()])), least

    def _closure(self, first: int) -> _Subset:
        if first not in self._network.steps:
            return ((first, 0.0),)
        if first not in self._closures:
            costs: dict[int, float] = {}
            waiting = [(0.0, first)]
            while waiting:
                cost, state = heapq.heappop(waiting)
                if state not in costs and state in self._useful:
                    costs[state] = cost
                    steps = self._network.steps.get(state, ())
                    self._spend(len(steps))
                    for target, price, _ in steps:
                        heapq.heappush(waiting, (cost + price, target))
            self._closures[first] = tuple(
                (state, cost) for state, cost in costs.items() if state == END or state in self._network.arcs
            )
        return self._closures[first]

    def _spend(self, work: int) -> None:
        self._budget -= work
        if self._budget < 0:
            raise _OverBudgetError
