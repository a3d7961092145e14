"""Train the letter-to-sound model, and measure it on words that it has not seen."""

import zlib
from typing import Any

from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from clearline.lexicon.guessing import Guesser
from clearline.lexicon.spelling import has_vowel
from clearline_lab.lexicon.alignment import aligned
from clearline_lab.lexicon.entries import Entries
from clearline_lab.lexicon.ngrams import guesser_tensors


def train_guesser(entries: Entries) -> dict[str, NDArray[Any]]:
    return guesser_tensors(
        aligned([(word, way) for word in filter(_is_word, entries) for way in entries[word]])
    )


def split(entries: Entries, fold: int = 0) -> tuple[Entries, Entries]:
    """Words to train on, and a twentieth held out. A word's plural and possessive go with it."""
    held_out = {
        word: ways
        for word, ways in entries.items()
        if _is_word(word) and zlib.crc32(word.rstrip("'s").encode()) % 20 == fold
    }
    return {word: ways for word, ways in entries.items() if word not in held_out}, held_out


def error_rates(guesser: Guesser, entries: Entries) -> dict[str, float]:
    """In per cent, against the nearest of each word's pronunciations."""
    wrong = all_wrong = edits = phones = 0
    for ways, guesses in zip(entries.values(), guesser.guess(list(entries)), strict=True):
        distance, length = min(
            (Levenshtein.distance(way, guesses[0] if guesses else ()), len(way)) for way in ways
        )
        wrong += distance > 0
        all_wrong += set(ways).isdisjoint(guesses)
        edits += distance
        phones += length
    return {
        "word error": 100 * wrong / len(entries),
        "word error, any guess": 100 * all_wrong / len(entries),
        "phone error": 100 * edits / phones,
    }


def _is_word(word: str) -> bool:
    """Initials and hyphenated phrases would teach the wrong sounds."""
    return word.replace("'", "").isalpha() and has_vowel(word)
