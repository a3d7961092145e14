"""Typed text as the words that a caller would say."""

import re
import unicodedata

DIGIT_WORDS = tuple("zero one two three four five six seven eight nine".split())
DIGIT_OF = {word: str(digit) for digit, word in enumerate(DIGIT_WORDS)} | {"oh": "0"}


def spoken_words(text: str) -> tuple[str, ...]:
    """Lower case without punctuation, and numerals digit by digit: "Yes, 40" is yes four zero."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    tokens = re.findall(r"<\w+>|\d|(?:[^\W\d_]|(?<=\w)'(?=\w)|[\u0300-\u036f\u0900-\u0963])+", plain)
    return tuple(DIGIT_WORDS[int(token)] if token.isdecimal() else token for token in tokens)
