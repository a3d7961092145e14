"""Grammars: from their text to an automaton over words."""

import math
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from clearline.errors import ClearlineError
from clearline.text import DIGIT_OF, spoken_words

MOST_CHARACTERS = 100_000
MOST_PHRASES = 2000
MOST_PHRASE_WORDS = 20_000
MOST_DIGITS = 64
USUAL_CARD_LENGTH = 16
_CARD_LENGTHS = range(13, 20)
_BUILTIN = re.compile(r"(?:builtin:(?:\w+/)?)?(digits|card|boolean|words)\s*(?:\?(.*))?", re.DOTALL)
_BUILT_IN = "; the built-in grammars are digits, digits?length=4, card, boolean and words"
State = TypeVar("State", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Grammar:
    """A deterministic automaton that starts at node 0. Costs are minus log prior odds."""

    words: tuple[str, ...]
    arcs: list[dict[str, int]]
    accepting: dict[int, float]  # each node at which an answer may end, and its cost
    misfit: float = 1.5  # the cost of anything else
    checksummed: bool = False
    one_length: bool = False  # any digits, but only so many

    def walk(self, words: Sequence[str]) -> int | None:
        """The node that these words reach, or None if no answer starts with them."""
        node: int | None = 0
        for word in words:
            node = None if node is None else self.arcs[node].get(word)
        return node

    def room_for_more(self, words: Sequence[str]) -> float:
        """The prior odds that the answer had one more word than these, against its being these."""
        node = self.walk(words)
        if node is None or node not in self.accepting:
            return 1.0
        if self.checksummed:
            # A card of an unusual length may well be a usual one, less a digit.
            return math.exp(self.accepting[node] or -self.misfit)
        return 1.0 if self.arcs[node] or len(words) < self.longest else math.exp(-self.misfit)

    @cached_property
    def longest(self) -> int:
        """The most words on any shortest way to a node."""
        depth = {0: 0}
        for node, arcs in enumerate(self.arcs):
            for after in arcs.values():
                depth.setdefault(after, depth[node] + 1)
        return max(depth.values())


def value_of(words: Sequence[str]) -> str:
    """Digits as a string of numerals; anything else as its words."""
    if all(word in DIGIT_OF for word in words):
        return "".join(DIGIT_OF[word] for word in words)
    return " ".join(words)


def parse_grammar(text: str, vocabulary: Sequence[str]) -> Grammar:
    if len(text) > MOST_CHARACTERS:
        raise _bad(f"it is longer than {MOST_CHARACTERS:,} characters")
    text = text.strip().removeprefix("\ufeff").lower()
    if not (builtin := _BUILTIN.fullmatch(text)):
        if text.startswith("builtin:"):
            raise _bad(f"{text[:40]!r} is not supported; the built-in ones are digits, card and boolean")
        return _phrases(text, vocabulary)
    name, parameters = builtin[1], builtin[2] or ""
    if name == "words":
        loop = [
            word
            for phrase in _split_phrases(parameters or "|".join(vocabulary), vocabulary)
            for word in phrase
        ]
        return _explore(
            tuple(dict.fromkeys(loop)), False, lambda _, __: True, lambda any_: 0 if any_ else None
        )
    if parameters.strip() and name != "digits":
        raise _bad(f"{name} takes no parameters")
    if name == "boolean":
        return _phrases("yes|no", vocabulary)
    digits = tuple(word for word in vocabulary if word in DIGIT_OF)
    if missing := [word for word, digit in DIGIT_OF.items() if digit not in map(DIGIT_OF.get, digits)]:
        raise _bad(
            f"{name} needs the word {missing[0]!r}; {_known(vocabulary)}; grammar=words takes any of them"
        )
    return _card(digits) if name == "card" else _digits(digits, parameters)


def is_valid_card(digits: str) -> bool:
    sums = (0, 0)
    for digit in digits:
        sums = _luhn(sums, int(digit))
    return len(digits) in _CARD_LENGTHS and sums[0] == 0


def _luhn(sums: tuple[int, int], digit: int) -> tuple[int, int]:
    """The checksum if the number ends at this digit, and what it carries if one more follows."""
    return (sums[1] + digit) % 10, (sums[0] + sum(divmod(2 * digit, 10))) % 10


def _card(digits: tuple[str, ...]) -> Grammar:
    def step(state: tuple[int, tuple[int, int]], word: str) -> tuple[int, tuple[int, int]] | None:
        count, sums = state
        return (count + 1, _luhn(sums, int(DIGIT_OF[word]))) if count < _CARD_LENGTHS[-1] else None

    def cost(state: tuple[int, tuple[int, int]]) -> float | None:
        # Most cards have 16 digits, and one in ten misheard strings of another length passes the checksum.
        count, sums = state
        return (
            (0.0 if count == USUAL_CARD_LENGTH else 2.5) if count in _CARD_LENGTHS and sums[0] == 0 else None
        )

    return replace(_explore(digits, (0, (0, 0)), step, cost), misfit=3.5, checksummed=True)


def _digits(digits: tuple[str, ...], parameters: str) -> Grammar:
    given: dict[str, list[int]] = {}
    for parameter in filter(str.strip, re.split("[;&]", parameters)):
        name, _, value = (part.strip() for part in parameter.partition("="))
        if name not in ("length", "minlength", "maxlength"):
            raise _bad(f"digits takes length, minlength and maxlength, not {name[:40]!r}")
        numbers = [int(n) if re.fullmatch(r"\s*[0-9]{1,4}\s*", n) else 0 for n in value.split(",")]
        given[name] = given.get(name, []) + numbers
        if not all(1 <= n <= MOST_DIGITS for n in numbers) or (name != "length" and len(given[name]) > 1):
            raise _bad(f"{name} must be a whole number from 1 to {MOST_DIGITS}, not {value[:40]!r}")
    if "length" in given and len(given) > 1:
        raise _bad("length cannot be given with minlength or maxlength")
    least = given.get("minlength", [1])[0]
    if given.keys() <= {"minlength"}:
        return _explore(digits, 0, lambda n, _: min(n + 1, least), lambda n: 0 if n == least else None)
    lengths = set(given.get("length") or range(least, given["maxlength"][0] + 1))
    if not lengths:
        raise _bad("minlength is greater than maxlength")
    most = max(lengths)
    grammar = _explore(
        digits, 0, lambda n, _: n + 1 if n < most else None, lambda n: 0 if n in lengths else None
    )
    return replace(grammar, one_length=len(lengths) == 1)


def _split_phrases(text: str, vocabulary: Sequence[str]) -> list[tuple[str, ...]]:
    # Guessing whether "one, two" is one phrase or two could accept a wrong answer.
    if re.search(r"\w[^\S\n]*[,;\t][^\S\n]*\w", text) and not re.search(r"[|\n\r]", text):
        raise _bad("separate phrases with | or new lines, and the words of a phrase with spaces")
    if symbol := re.search("[*#+]", text):
        raise _bad(f"{symbol[0]!r} cannot be part of a phrase")
    phrases = [words for phrase in re.split(r"[|\n\r]", text) if (words := spoken_words(phrase))]
    if not phrases:
        raise _bad("it holds no words")
    if len(phrases) > MOST_PHRASES or sum(map(len, phrases)) > MOST_PHRASE_WORDS:
        raise _bad(f"it has more than {MOST_PHRASES:,} phrases or {MOST_PHRASE_WORDS:,} words")
    known = set(vocabulary)
    if unknown := next((word for phrase in phrases for word in phrase if word not in known), None):
        raise _bad(
            f"unknown word {unknown[:40]!r}; {_known(vocabulary)}{_BUILT_IN if len(phrases) == 1 else ''}"
        )
    return phrases


def _phrases(text: str, vocabulary: Sequence[str]) -> Grammar:
    """A prefix tree, in which "zero" and "oh" stand for each other."""
    zeros = [word for word in ("zero", "oh") if word in vocabulary]
    arcs: list[dict[str, int]] = [{}]
    accepting = {}
    for phrase in _split_phrases(text, vocabulary):
        node = 0
        for word in phrase:
            if word not in arcs[node]:
                arcs[node] |= dict.fromkeys(zeros if word in zeros else [word], len(arcs))
                arcs.append({})
            node = arcs[node][word]
        accepting[node] = 0.0
    return Grammar(tuple(dict.fromkeys(word for node in arcs for word in node)), arcs, accepting)


def _explore(
    words: tuple[str, ...],
    start: State,
    step: Callable[[State, str], State | None],
    cost: Callable[[State], float | None],
) -> Grammar:
    """Number the states that `step` can reach. None from `step` is no arc; from `cost`, no answer."""
    states, nodes, arcs = [start], {start: 0}, []
    for state in states:
        arcs.append({word: after for word in words if (after := step(state, word)) is not None})
        for after in arcs[-1].values():
            if after not in nodes:
                nodes[after] = len(states)
                states.append(after)
    accepting = {node: price for state, node in nodes.items() if (price := cost(state)) is not None}
    return Grammar(words, [{word: nodes[after] for word, after in node.items()} for node in arcs], accepting)


def _known(vocabulary: Sequence[str]) -> str:
    return f"the model knows {', '.join(vocabulary[:30])}{', ...' if len(vocabulary) > 30 else ''}"


def _bad(cause: str) -> ClearlineError:
    return ClearlineError("bad-grammar", f"grammar: {cause}")
