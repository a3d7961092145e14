"""A builtin is a rule tree whose tags spell out what was said, and a check that gives them a value."""

import math
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence

from clearline.grammar.automaton import LETTER_A, Automaton
from clearline.grammar.language import Language, Meaning, known
from clearline.grammar.limits import bad
from clearline.grammar.network import END, START, Network
from clearline.grammar.rules import Expansion, Tag, series
from clearline.grammar.subsets import automaton_of
from clearline.text import DIGIT_OF

Tags = tuple[str, ...]
_Parses = dict[tuple[int, Tags], float]
_MOST_PARSES = 64
_TIE = 0.01


class Forms:
    """The ways to say a builtin, which all its parameters share. Finds every parse, not just the best."""

    def __init__(self, tree: Expansion) -> None:
        self._network = Network()
        self._network.add(tree)
        self.automaton: Automaton = automaton_of(self._network).merged()
        self._moves: dict[int, dict[str, list[tuple[int, Tags, float]]]] = {}

    def parses(self, words: Sequence[str]) -> Iterator[_Parses]:
        """The live parses after each word, until there are none."""
        live: _Parses = {(START, ()): 0.0}
        for word in words:
            before, live = live, {}
            for (state, tags), cost in before.items():
                for target, more, price in self.moves(state).get(word, ()):
                    key = (target, tags + more)
                    live[key] = min(cost + price, live.get(key, math.inf))
            if not live:
                return
            if len(live) > _MOST_PARSES:
                live = dict(sorted(live.items(), key=lambda parse: parse[1])[:_MOST_PARSES])
            yield live

    def moves(self, first: int) -> dict[str, list[tuple[int, Tags, float]]]:
        """For each word, where it leads, the tags on the way and the cost. The empty word ends."""
        if first not in self._moves:
            moves: dict[str, list[tuple[int, Tags, float]]] = {}
            waiting: list[tuple[int, Tags, float]] = [(first, (), 0.0)]
            for state, tags, cost in waiting:  # no builtin repeats something that may be empty
                if state == END:
                    moves.setdefault("", []).append((END, tags, cost))
                for word, targets in self._network.arcs.get(state, {}).items():
                    for spelling in (word, "a") if word == LETTER_A else (word,):
                        moves.setdefault(spelling, []).extend((to, tags, cost + c) for to, c in targets)
                for target, price, tag in self._network.steps.get(state, ()):
                    waiting.append((target, (*tags, tag.text) if tag else tags, cost + price))
            self._moves[first] = moves
        return self._moves[first]


class Builtin(Language):
    name: str
    needs: tuple[str, ...] = ()  # beside the digits, words that a whole-word model must have

    def __init__(self, forms: Forms) -> None:
        self.forms = forms
        self.automaton = forms.automaton

    @abstractmethod
    def interpret(self, tags: Tags) -> Meaning | None:
        """The meaning of one parse, with the cost that the check adds."""

    def read(self, words: Sequence[str]) -> Meaning | None:
        parses = list(self.forms.parses(words))
        return self._best(parses[-1]) if words and len(parses) == len(words) else None

    def prefixes(self, words: Sequence[str]) -> list[Meaning | None]:
        """The meaning of the first word, of the first two and so on, while an answer may start so."""
        return [self._best(live) for live in self.forms.parses(words)]

    def _best(self, live: _Parses) -> Meaning | None:
        found, last = [], True
        for (state, tags), cost in live.items():
            moves = self.forms.moves(state)
            last = last and moves.keys() <= {""}
            for _, more, price in moves.get("", ()):
                if meaning := self.interpret(tags + more):
                    found.append((cost + price + meaning.cost, meaning))
        if not found:
            return None
        least, best = min(found, key=lambda one: one[0])
        # "One one one six two" is as much January 11 as November 1, and a guess could be a wrong answer.
        if any(cost < least + _TIE and other.value != best.value for cost, other in found):
            return None
        return best._replace(cost=least, complete=best.complete or last)

    def continues_keys(self, keys: str) -> bool:
        return keys.replace("*", "").isdecimal()

    def require(self, vocabulary: Collection[str]) -> None:
        have = {DIGIT_OF[word] for word in vocabulary if word in DIGIT_OF}
        missing = [word for word, digit in DIGIT_OF.items() if digit not in have]
        missing += [word for word in self.needs if word not in vocabulary]
        if missing:
            cause = f"{self.name} needs the word {missing[0]!r}"
            raise bad(f"{cause}; {known(vocabulary)}; grammar=words takes any of them")


def field(name: str, *parts: Expansion) -> Expansion:
    """The tags of these parts, and of any after them, go under this name in `fields`."""
    return series(Tag(f"@{name}"), *parts)


def fields(tags: Tags) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    latest: list[str] = []
    for tag in tags:
        if tag.startswith("@"):
            latest = found.setdefault(tag[1:], [])
        else:
            latest.append(tag)
    return found
