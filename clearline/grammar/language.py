"""What every kind of grammar offers: a phrase list, a builtin or a set of rules."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import JsonValue

from clearline.grammar.automaton import GARBAGE, LETTER_A, Automaton
from clearline.grammar.limits import bad
from clearline.text import DIGIT_OF, DIGIT_WORDS

MISFIT = 1.5  # the cost of speech that fits no answer
NO_ROOM = math.exp(-MISFIT)  # the odds of one more word where none would fit
ZEROS = ("zero", "oh")
KEY_WORDS = dict(zip("0123456789", DIGIT_WORDS, strict=True))
BOOLEAN_KEYS = {"1": "yes", "2": "no"}  # as in VoiceXML
SAME_WORD = {"oh": "zero", LETTER_A: "a"}  # spellings that match each other


class Meaning(NamedTuple):
    value: JsonValue
    words: tuple[str, ...] = ()  # for keys, their text: "four", "yes", "*"
    cost: float = 0.0  # of the arcs and the end, plus what a builtin's check adds
    grammar: int = 0  # which of several matched
    complete: bool = False  # nothing can follow
    more: float = 1.0  # the prior odds that the answer had one more word
    unfinished: bool = False  # it fits, but is more likely the start of a longer answer
    check: Literal["none", "length", "checksum"] = "none"


class Language(ABC):
    automaton: Automaton
    speech = True
    keys = True
    dictation = False
    misfit = MISFIT
    key_words = KEY_WORDS

    @abstractmethod
    def read(self, words: Sequence[str]) -> Meaning | None: ...

    @abstractmethod
    def require(self, vocabulary: Collection[str]) -> None:
        """Refuse a model that cannot say what the grammar's author wrote."""

    @property
    def size(self) -> int:
        """In arcs, as a measure of its memory."""
        return len(self.automaton.word)

    def keyed(self, keys: str) -> Meaning | None:
        return self.read(self.name_keys(keys))

    def continues(self, words: Sequence[str]) -> bool:
        """Whether a longer answer may start with these words."""
        return self.automaton.continues(words)

    def continues_keys(self, keys: str) -> bool:
        return self.continues(self.name_keys(keys))

    def name_keys(self, keys: str) -> tuple[str, ...]:
        return tuple(self.key_words.get(key, key) for key in keys)


def value_of(words: Sequence[str]) -> str:
    """Digits as a string of numerals; anything else as its words."""
    if all(word in DIGIT_OF for word in words):
        return "".join(DIGIT_OF[word] for word in words)
    return " ".join("a" if word == LETTER_A else word for word in words)


def require_any(readings: Iterable[Sequence[str]], vocabulary: Collection[str], hint: str = "") -> None:
    """One of these ways to say something must use only the model's words."""
    missing = [[word for word in words if not _is_known(word, vocabulary)] for words in readings]
    if missing and all(missing):
        raise bad(f"unknown word {missing[0][0][:40]!r}; {known(vocabulary)}{hint}")


def _is_known(word: str, vocabulary: Collection[str]) -> bool:
    return word in vocabulary or word == GARBAGE or (word in ZEROS and any(z in vocabulary for z in ZEROS))


def known(vocabulary: Collection[str]) -> str:
    return f"the model knows {', '.join(list(vocabulary)[:30])}{', ...' if len(vocabulary) > 30 else ''}"
