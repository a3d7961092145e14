"""Turning a general recogniser's text into digit words, and holding its decoder to digits."""

import re
from collections.abc import Mapping

from clearline.text import DIGIT_OF, spoken_words
from clearline.units import RATE, Floats

DIGIT_LOOP = f"#JSGF V1.0; grammar digits; public <digits> = ({' | '.join(DIGIT_OF)})+;"


def digit_words(text: str) -> list[str]:
    """'Four, 10-oh.' gives four one zero oh, also where the decoder left out a space."""
    return re.findall("|".join(DIGIT_OF), " ".join(spoken_words(text)))


def digit_tokens(vocabulary: Mapping[str, int], numerals: bool) -> list[int]:
    """The tokens that spell a digit or separate two."""
    allowed = {*DIGIT_OF, ",", ".", "-"}
    bare = {index: token[token.startswith(("Ġ", "▁")) :].lower() for token, index in vocabulary.items()}
    return sorted(
        i for i, text in bare.items() if text in allowed or (numerals and re.fullmatch("[0-9]*", text))
    )


def most_tokens(samples: Floats) -> int:
    """Enough for fast speech with commas, yet an end to a decoder that repeats itself."""
    return 8 + 10 * len(samples) // RATE
