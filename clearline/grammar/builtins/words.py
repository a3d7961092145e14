"""`words`: any sequence of the given words."""

from collections.abc import Collection, Sequence

from clearline.grammar.builtins.builtin import Builtin, Forms, Tags
from clearline.grammar.language import BOOLEAN_KEYS, KEY_WORDS, Meaning, require_any, value_of
from clearline.grammar.limits import MOST_PHRASES, bad
from clearline.grammar.notations.phrase_list import parse_phrases
from clearline.grammar.rules import Choice, Repeat
from clearline.grammar.spoken import ways_to_say
from clearline.text import spoken_words


class Words(Builtin):
    name = "words"

    def __init__(self, given: str, vocabulary: tuple[str, ...]) -> None:
        words = list(vocabulary)
        if given.strip():
            words = [word for entry in parse_phrases(given) for word in _words(entry.text)]
        self._words = dict.fromkeys(words)
        if not self._words:
            raise bad("words needs a list with this model, as in words?north|south")
        if len(self._words) > MOST_PHRASES:
            raise bad(f"it has more than {MOST_PHRASES:,} words")
        super().__init__(Forms(Repeat(Choice(tuple((word, 0.0) for word in self._words)), 1, None)))
        if self._words.keys() <= {"yes", "no"}:
            self.key_words = BOOLEAN_KEYS
        elif "oh" in self._words and "zero" not in self._words:
            self.key_words = KEY_WORDS | {"0": "oh"}

    def interpret(self, tags: Tags) -> Meaning:
        return Meaning(value_of(tags))

    def read(self, words: Sequence[str]) -> Meaning | None:
        fits = words and all(word in self._words or f"{word}." in self._words for word in words)
        return self.interpret(tuple(words)) if fits else None

    def prefixes(self, words: Sequence[str]) -> list[Meaning | None]:
        return [self.read(words[:end]) for end, _ in enumerate(self.forms.parses(words), 1)]

    def require(self, vocabulary: Collection[str]) -> None:
        require_any([list(self._words)], vocabulary)


def _words(text: str) -> Sequence[str]:
    if text.isdecimal():
        return spoken_words(text)
    return [word for words, _ in ways_to_say(text)[:1] for word in words]
