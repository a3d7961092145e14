"""A rule tree as states joined by words and by empty steps."""

import math
from collections.abc import Callable

from clearline.grammar.automaton import Automaton
from clearline.grammar.limits import MOST_ARCS, too_large
from clearline.grammar.rules import Choice, Expansion, Reference, Repeat, Series, Tag

START, END = 0, 1
Link = Callable[[Reference, int, int, float], None]


class Network:
    """Paths run from START to END. `link` joins two states by a reference, at a cost."""

    def __init__(self, link: Link | None = None) -> None:
        self.arcs: dict[int, dict[str, list[tuple[int, float]]]] = {}
        self.steps: dict[int, list[tuple[int, float, Tag | None]]] = {}
        self.size = 0
        self._states = 2
        self._link = link

    def state(self) -> int:
        self._states += 1
        return self._states - 1

    def step(self, source: int, target: int, cost: float = 0.0, tag: Tag | None = None) -> None:
        self.steps.setdefault(source, []).append((target, cost, tag))

    def add(self, tree: Expansion, source: int = START, target: int = END, cost: float = 0.0) -> None:
        """Nothing that is added enters `source` or leaves `target`, so alternatives can share them."""
        if isinstance(tree, Choice) and tree.options:
            for option, price in tree.options:
                self.add(option, source, target, cost + price)
            return
        if isinstance(tree, Series) and tree.parts:
            for part in tree.parts[:-1]:
                self.add(part, source, source := self.state(), cost)
                cost = 0.0
            self.add(tree.parts[-1], source, target, cost)
            return
        self.size += 1
        if self.size > MOST_ARCS:
            raise too_large()
        if isinstance(tree, str):
            self.arcs.setdefault(source, {}).setdefault(tree, []).append((target, cost))
        elif isinstance(tree, Repeat):
            self._repeat(tree, source, target, cost)
        elif isinstance(tree, Reference):
            assert self._link
            self._link(tree, source, target, cost)
        elif not isinstance(tree, Choice):
            self.step(source, target, cost, tree if isinstance(tree, Tag) else None)

    def embed(self, automaton: Automaton, source: int, target: int, cost: float) -> None:
        self.size += len(automaton.word)
        states = [self.state() for _ in automaton.final]
        self.step(source, states[0], cost)
        for before, word, after, price in automaton.arcs():
            self.arcs.setdefault(states[before], {}).setdefault(word, []).append((states[after], price))
        for state, price in zip(states, automaton.final.tolist(), strict=True):
            if price < math.inf:
                self.step(state, target, price)

    def _repeat(self, tree: Repeat, source: int, target: int, cost: float) -> None:
        self.step(source, here := self.state(), cost)
        for turn in range(max(tree.least - 1, 0) if tree.most is None else tree.most):
            self.add(tree.body, here, after := self.state(), tree.again if turn >= tree.least else 0.0)
            if turn >= tree.least:
                self.step(here, target, tree.stop)
            here = after
        if tree.most is not None:
            self.step(here, target)
            return
        self.step(here, loop := self.state(), 0.0 if tree.least else tree.again)
        self.add(tree.body, loop, after := self.state())
        self.step(after, loop, tree.again)
        self.step(after, target, tree.stop)
        if not tree.least:
            self.step(here, target, tree.stop)

    def useful(self) -> set[int]:
        """The states from which END can be reached."""
        before: dict[int, list[int]] = {}
        for source, arcs in self.arcs.items():
            for targets in arcs.values():
                for target, _ in targets:
                    before.setdefault(target, []).append(source)
        for source, steps in self.steps.items():
            for target, _, _ in steps:
                before.setdefault(target, []).append(source)
        found, waiting = {END}, [END]
        while waiting:
            fresh = set(before.get(waiting.pop(), ())) - found
            found |= fresh
            waiting += fresh
        return found
