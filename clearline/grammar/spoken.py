"""The ways to say what a grammar's author typed."""

import re

from clearline.grammar.language import value_of
from clearline.grammar.limits import MOST_PHRASE_CHARACTERS, bad
from clearline.lexicon.text import readings
from clearline.text import DIGIT_WORDS, spoken_words

Ways = list[tuple[tuple[str, ...], float]]
OTHER_READING = 0.5  # the cost of any reading but the likeliest
_ALL_DIGITS = re.compile(rf"(?:(?:[0-9]|oh|{'|'.join(DIGIT_WORDS)})[\s,-]*)+\.?", re.IGNORECASE)
_NOT_SPOKEN = re.compile(r"[*<>{}]")


def ways_to_say(text: str, line: int = 0) -> Ways:
    """Spoken words, each with its cost. Text that is all punctuation has none."""
    if len(text) > MOST_PHRASE_CHARACTERS:
        raise bad(f"a phrase is longer than {MOST_PHRASE_CHARACTERS:,} characters", line)
    if symbol := _NOT_SPOKEN.search(text):
        raise bad(f"{symbol[0]!r} cannot be part of a phrase", line)
    return [(words, OTHER_READING if rank else 0.0) for rank, words in enumerate(readings(text)) if words]


def written_value(text: str) -> str:
    """The phrase as written, but digit words as numerals."""
    if not _ALL_DIGITS.fullmatch(text) or re.search(r"[0-9][,-]", text):
        return text
    digits = value_of(spoken_words(text))
    return digits if digits.isdecimal() else text
