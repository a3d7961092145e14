"""Words as phones."""

from collections.abc import Sequence

from clearline.errors import ClearlineError
from clearline.lexicon.dictionary import bundled_dictionary
from clearline.lexicon.phones import Pronunciation
from clearline.lexicon.spelling import unaccented


def pronounce(words: Sequence[str], own: str = "") -> list[tuple[Pronunciation, ...]]:
    """Each word's pronunciations, likeliest first."""
    if own:
        raise ClearlineError("bad-option", "pronunciations are not supported")
    found = bundled_dictionary().look_up([unaccented(word.lower()) for word in words])
    for word, ways in zip(words, found, strict=True):
        if not ways:
            raise ClearlineError("bad-grammar", f"cannot pronounce {word[:40]!r}")
    return found
