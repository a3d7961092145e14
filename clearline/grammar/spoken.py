"""The ways to say what a grammar's author typed."""

import re

from clearline.grammar.limits import MOST_PHRASE_CHARACTERS, bad
from clearline.lexicon.text import readings

OTHER_READING = 0.5  # the cost of any reading but the likeliest
_NOT_SPOKEN = re.compile(r"[*<>{}]")


def ways_to_say(text: str, line: int = 0) -> list[tuple[tuple[str, ...], float]]:
    """Spoken words, each with its cost. Text that is all punctuation has none."""
    if len(text) > MOST_PHRASE_CHARACTERS:
        raise bad(f"a phrase is longer than {MOST_PHRASE_CHARACTERS:,} characters", line)
    if symbol := _NOT_SPOKEN.search(text):
        raise bad(f"{symbol[0]!r} cannot be part of a phrase", line)
    return [(words, OTHER_READING if rank else 0.0) for rank, words in enumerate(readings(text)) if words]
