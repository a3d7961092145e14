"""Answers that are typed, to try a grammar without audio."""

import re

from clearline.grammar.grammar import Grammar
from clearline.grammar.language import Meaning
from clearline.lexicon.text import readings

_KEYS = re.compile(r"[0-9*#A-D]+")


def meaning_of_text(grammar: Grammar, text: str) -> Meaning | None:
    """Text that could be keys is tried as keys. Then each way to say it is tried, likeliest first."""
    keys = "".join(text.split())
    if _KEYS.fullmatch(keys) and (meaning := grammar.keyed(keys, strict=True)):
        return meaning
    ways = readings(text) or [()]
    return next(filter(None, (grammar.meaning(words, strict=True) for words in ways)), None)
