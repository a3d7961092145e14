"""Pronunciations for words that the dictionary lacks."""

import re
from collections.abc import Sequence

from clearline.lexicon.dictionary import bundled_dictionary
from clearline.lexicon.phones import Pronunciation, Ways
from clearline.lexicon.spelling import has_vowel, letters

MAX_WAYS = 4
_LONGEST_INITIALS = 4
_SHORTEST_PART = 4  # of a compound: shorter words turn up inside names by chance


def pronounce_unknown(words: Sequence[str]) -> list[Ways]:
    # Imported late, so that reading text and looking up known words never wait for numba.
    from clearline.lexicon.guessing import bundled_guesser

    dictionary = bundled_dictionary()
    stems = dictionary.look_up([_stem(word) for word in words])
    # Brands say a leading x by its name, which the dictionary has too few words to teach.
    guessed = bundled_guesser().guess([re.sub("^x(?=[^aeiouyh])", "ex", word) for word in words])
    found = []
    for word, stem, guesses, compound in zip(words, stems, guessed, _compounds(words), strict=True):
        ways = [*map(with_s, stem)]
        if not (stem and word.endswith("'s")):
            # A guess is right more often than a compound. One without a vowel would match mere hiss.
            ways += [*filter(_has_syllable, guesses), *compound]
        if not ways or (not stem and (len(word) <= _LONGEST_INITIALS or not has_vowel(word))):
            ways.insert(1 if has_vowel(word) else 0, _spelled(word))
        found.append(tuple(dict.fromkeys(ways))[:MAX_WAYS])
    return found


def _has_syllable(phones: Pronunciation) -> bool:
    return any(phone[0] in "AEIOU" for phone in phones)


def _spelled(word: str) -> Pronunciation:
    stem = word.removesuffix("'s") or word
    phones = tuple(phone for names in bundled_dictionary().look_up(letters(stem)) for phone in names[0])
    return phones if stem == word else with_s(phones)


def _stem(word: str) -> str:
    """What a plural or possessive would be made from, or nothing."""
    if word.endswith("'s"):
        return word[:-2]
    if word.endswith(("ses", "xes", "zes", "ches", "shes")):
        return word[:-2]
    if word.endswith("ies") and len(word) > 5:
        return word[:-3] + "y"
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] != "s" else ""


def with_s(phones: Pronunciation) -> Pronunciation:
    """The plural or possessive."""
    if phones[-1] in ("S", "Z", "SH", "ZH", "CH", "JH"):
        return (*phones, "IH", "Z")
    return (*phones, "S" if phones[-1] in ("P", "T", "K", "F", "TH") else "Z")


def _compounds(words: Sequence[str]) -> list[Ways]:
    """Each word as two known words, cut as near its middle as can be, or nothing."""
    dictionary = bundled_dictionary()
    cuts = [
        (place, word[:cut], word[cut:])
        for place, word in enumerate(words)
        for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)
    ]
    known = dictionary.holds([cut[1] for cut in cuts]) & dictionary.holds([cut[2] for cut in cuts])
    found: list[Ways] = [()] * len(words)
    cuts = [cut for cut, is_known in zip(cuts, known, strict=True) if is_known]
    cuts.sort(key=lambda cut: min(len(cut[1]), len(cut[2])))
    heads, tails = dictionary.look_up([cut[1] for cut in cuts]), dictionary.look_up([cut[2] for cut in cuts])
    for (place, _, _), head, tail in zip(cuts, heads, tails, strict=True):
        doubled = head[0][-1] == tail[0][0]
        found[place] = (head[0] + tail[0][doubled:],)
    return found
