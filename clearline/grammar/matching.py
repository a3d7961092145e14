"""The likeliest parse of some words under a set of rules: Earley's algorithm, cheapest item first."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from clearline.grammar.automaton import GARBAGE, LETTER_A
from clearline.grammar.language import Meaning
from clearline.grammar.limits import bad
from clearline.grammar.linking import START_RULE, Linker
from clearline.grammar.network import Network
from clearline.grammar.rules import Reference, Tag

SKIPPED_WORD_COST = 1.0  # for a known word that $GARBAGE takes, so that the grammar's own words win
_LEAST_BUDGET = 10_000  # items, beyond a few for each part of the grammar
_MOST_BUDGET = 250_000


class Use(NamedTuple):
    """A rule that matched."""

    rule: str
    trail: Trail


class BuiltinUse(NamedTuple):
    uri: str
    meaning: Meaning
    start: int
    end: int


type Event = Tag | Use | BuiltinUse
type Trail = tuple[Trail, Event] | None  # the latest event last


class Parse(NamedTuple):
    use: Use | None
    cost: float
    continues: bool  # a longer answer may start with these words


class _Item(NamedTuple):
    state: int
    origin: int  # where its rule began
    position: int
    cost: float  # since then
    trail: Trail


def events(trail: Trail) -> list[Event]:
    found = []
    while trail:
        trail, event = trail
        found.append(event)
    return found[::-1]


class Matcher:
    def __init__(self, linker: Linker) -> None:
        self.builtins = linker.builtins
        self.keyed = linker.main.mode == "dtmf"
        self.calls: dict[int, list[tuple[str, int, float]]] = {}
        self.network = Network(self._link)
        self.starts: dict[str, int] = {}
        self.ends: dict[int, str] = {}
        for key, rule in linker.rules.items():
            self.starts[key], end = self.network.state(), self.network.state()
            self.ends[end] = key
            self.network.add(rule.tree, self.starts[key], end)

    def _link(self, reference: Reference, source: int, target: int, cost: float) -> None:
        self.calls.setdefault(source, []).append((reference.uri, target, cost))

    def parse(self, words: Sequence[str]) -> Parse:
        return _Chart(self, words).fill()


class _Chart:
    def __init__(self, matcher: Matcher, words: Sequence[str]) -> None:
        self._matcher = matcher
        self._words = words
        self._callers: dict[tuple[str, int], list[tuple[_Item, int, float]]] = {}
        self._matches: dict[tuple[str, int], list[tuple[int, float, Event]]] = {}
        self._continues = False

    def fill(self) -> Parse:
        budget = min(_LEAST_BUDGET + 4 * self._matcher.network.size, _MOST_BUDGET)
        # Of equal costs the newest goes first, so that the first alternative and the longest repeat win.
        order = count(0, -1)
        agenda = [(0.0, next(order), _Item(self._matcher.starts[START_RULE], 0, 0, 0.0, None))]
        seen = set()
        while agenda:
            _, _, item = heapq.heappop(agenda)
            if item[:3] not in seen:
                seen.add(item[:3])
                after = list(self._advance(item))
                if (budget := budget - len(after)) < 0:
                    raise bad("it can match these words in too many ways")
                for one in reversed(after):
                    heapq.heappush(agenda, (one.cost, next(order), one))
        for end, cost, use in self._matches.get((START_RULE, 0), ()):
            if end == len(self._words) and isinstance(use, Use):
                return Parse(use, cost, self._continues)
        return Parse(None, 0.0, self._continues)

    def _advance(self, item: _Item) -> Iterator[_Item]:
        matcher = self._matcher
        state, origin, position, cost, trail = item
        if arcs := matcher.network.arcs.get(state):
            yield from self._scan(item, arcs)
        for uri, target, price in matcher.calls.get(state, ()):
            if (uri, position) not in self._callers:
                self._callers[uri, position] = []
                if uri in matcher.builtins:
                    self._matches[uri, position] = list(self._builtin(uri, position))
                else:
                    yield _Item(matcher.starts[uri], position, position, 0.0, None)
            self._callers[uri, position].append((item, target, price))
            for end, inner, event in self._matches.get((uri, position), ()):
                yield _Item(target, origin, end, cost + price + inner, (trail, event))
        for target, price, tag in matcher.network.steps.get(state, ()):
            yield _Item(target, origin, position, cost + price, (trail, tag) if tag else trail)
        if (rule := matcher.ends.get(state)) is not None:
            use = Use(rule, trail)
            self._matches.setdefault((rule, origin), []).append((position, cost, use))
            for caller, target, price in self._callers.get((rule, origin), ()):
                yield _Item(target, caller.origin, position, caller.cost + price + cost, (caller.trail, use))

    def _scan(self, item: _Item, arcs: dict[str, list[tuple[int, float]]]) -> Iterator[_Item]:
        _, origin, position, cost, trail = item
        if position == len(self._words):
            self._continues |= len(arcs) > (GARBAGE in arcs)
            return
        word = self._words[position]
        for spelling in (word, LETTER_A) if word == "a" else (word,):
            for target, price in arcs.get(spelling, ()):
                yield _Item(target, origin, position + 1, cost + price, trail)
        for target, price in arcs.get(GARBAGE, ()):
            for end, skipped in enumerate(self._words[position:], position + 1):
                price += SKIPPED_WORD_COST * (skipped != GARBAGE)
                yield _Item(target, origin, end, cost + price, trail)

    def _builtin(self, uri: str, start: int) -> Iterator[tuple[int, float, Event]]:
        builtin, rest = self._matcher.builtins[uri], self._words[start:]
        if self._matcher.keyed:
            meanings = [builtin.keyed("".join(rest[:end])) for end in range(1, len(rest) + 1)]
        else:
            meanings = builtin.prefixes(rest)
        if rest and len(meanings) == len(rest) and meanings[-1]:
            self._continues |= not meanings[-1].complete
        elif len(meanings) == len(rest):
            longer = builtin.continues_keys("".join(rest)) if self._matcher.keyed else builtin.continues(rest)
            self._continues |= not rest or longer
        for end, meaning in reversed(list(enumerate(meanings, start + 1))):
            if meaning:
                yield end, meaning.cost, BuiltinUse(uri, meaning, start, end)
