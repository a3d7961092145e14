"""Phrase lists, as a prefix tree."""

import math
from collections.abc import Collection, Sequence

from clearline.grammar.automaton import Automaton
from clearline.grammar.language import (
    BOOLEAN_KEYS,
    NO_ROOM,
    SAME_WORD,
    ZEROS,
    Language,
    Meaning,
    require_any,
)
from clearline.grammar.limits import MOST_ARCS, bad, too_large
from clearline.grammar.notations.phrase_list import Entry
from clearline.grammar.spoken import ways_to_say, written_value

_BUILT_IN = "; the built-in grammars include digits, digits?length=4, card, boolean and words"


class Phrases(Language):
    """Where two entries are said alike, the likelier gives the value, and of equals the first."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._texts = [entry.text for entry in entries]
        self._children: dict[tuple[int, str], int] = {}
        self._answers: dict[int, tuple[float, str]] = {}
        self._sayable_by: Collection[str] = ()
        self._longest = 0
        spellings: dict[tuple[int, str], int] = {}
        heaviest = max(entry.weight for entry in entries)
        for entry in entries:
            value, cost = (
                entry.value or written_value(entry.text),
                math.log(heaviest) - math.log(entry.weight),
            )
            for words, rarity in ways_to_say(entry.text, entry.line):
                node = self._insert(words, spellings)
                if cost + rarity < self._answers.get(node, (math.inf,))[0]:
                    self._answers[node] = (cost + rarity, value)
            if len(spellings) > MOST_ARCS:
                raise too_large()
        if not self._answers:
            raise bad("it holds no words")
        self._inner = {node for node, _ in self._children}
        self.automaton = self._automaton(spellings)
        if set(self.automaton.words) <= {"yes", "no"}:
            self.key_words = BOOLEAN_KEYS

    def _insert(self, words: Sequence[str], spellings: dict[tuple[int, str], int]) -> int:
        node, children = 0, self._children
        for word in words:
            child = children.setdefault((node, SAME_WORD.get(word, word)), len(children) + 1)
            for spelling in ZEROS if word in ZEROS else (word,):
                spellings[node, spelling] = child
            node = child
        self._longest = max(self._longest, len(words))
        return node

    def _automaton(self, spellings: dict[tuple[int, str], int]) -> Automaton:
        """Each cost is paid as early as it is certain, so that a beam can use it."""
        final = [math.inf] * (len(self._children) + 1)
        for node, (cost, _) in self._answers.items():
            final[node] = cost
        least = final.copy()
        for (node, _), child in reversed(self._children.items()):
            least[node] = min(least[node], least[child])
        least[0] = 0.0
        arcs = [(node, word, child, least[child] - least[node]) for (node, word), child in spellings.items()]
        return Automaton.of(arcs, [cost - paid for cost, paid in zip(final, least, strict=True)])

    def read(self, words: Sequence[str]) -> Meaning | None:
        node = self._walk(words)
        if node not in self._answers:
            return None
        cost, value = self._answers[node]
        complete = node not in self._inner
        more = NO_ROOM if complete and len(words) == self._longest else 1.0
        return Meaning(value, cost=cost, complete=complete, more=more)

    def continues(self, words: Sequence[str]) -> bool:
        return self._walk(words) in self._inner

    def _walk(self, words: Sequence[str]) -> int:
        node = 0
        for word in words:
            node = self._children.get((node, SAME_WORD.get(word, word)), -1)
        return node

    def require(self, vocabulary: Collection[str]) -> None:
        if not vocabulary or vocabulary != self._sayable_by:
            hint = _BUILT_IN if len(self._texts) == 1 else ""
            for text in self._texts:
                require_any([words for words, _ in ways_to_say(text)], vocabulary, hint)
            self._sayable_by = vocabulary
