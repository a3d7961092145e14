"""Transcripts as the phone network's units."""

from collections.abc import Iterable

from clearline.acoustic.english.shape import UNITS
from clearline.grammar.automaton import LETTER_A
from clearline.lexicon import pronounce
from clearline.lexicon.numbers import TEEN_WORDS, TENS_WORDS
from clearline.text import DIGIT_OF
from clearline_lab.corpus import Utterance

NUMBER_WORDS = {*TEEN_WORDS, *TENS_WORDS, "hundred", "thousand"}  # beyond the digits
_NUMBERS = {*DIGIT_OF, *NUMBER_WORDS}


def as_said(utterance: Utterance) -> Utterance:
    """Without marks such as <noise>, and with "a" as the letter in "a m" and among letters and numbers."""
    words = [word for word in utterance.words if not word.startswith("<")]
    coded = sum(len(word) == 1 or word in _NUMBERS for word in words) > len(words) / 2
    pairs = zip(words, [*words[1:], ""], strict=False)
    said = (LETTER_A if word == "a" and (coded or after == "m") else word for word, after in pairs)
    return utterance._replace(words=tuple(said))


def spell(words: Iterable[str], pronunciations: str = "") -> dict[str, list[int]]:
    """Each word's likeliest pronunciation."""
    each = sorted(set(words))
    return {
        word: list(map(UNITS.index, ways[0]))
        for word, ways in zip(each, pronounce(each, pronunciations), strict=True)
    }
