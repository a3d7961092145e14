"""Words as phones: from the user, the dictionary, words that it knows inside them, or a guess."""

import re
from collections.abc import Sequence
from functools import lru_cache

from clearline.errors import ClearlineError
from clearline.lexicon.dictionary import bundled_dictionary
from clearline.lexicon.own import own_entries, refusal
from clearline.lexicon.phones import Ways
from clearline.lexicon.spelling import unaccented
from clearline.lexicon.unknown import pronounce_unknown, with_s

MAX_OWN_WAYS = 8
MAX_LETTERS = 40
_ENGLISH = re.compile(r"a\.|'?[a-z][a-z'-]*")


def pronounce(words: Sequence[str], own: str = "") -> list[Ways]:
    """Each word's pronunciations, likeliest first. Those in `own` replace the lexicon's."""
    given = _given(own) if own else {}
    plain = [unaccented(word.lower()) for word in words]
    found: dict[str, Ways] = {}
    for word, typed in dict(zip(plain, words, strict=True)).items():
        if word in given:
            found[word] = given[word]
        elif word.endswith("'s") and word[:-2] in given:
            found[word] = tuple(map(with_s, given[word[:-2]]))
        elif fault := _fault(typed):
            raise ClearlineError("bad-grammar", fault)
    found |= _english([word for word in dict.fromkeys(plain) if word not in found])
    return [found[word] for word in plain]


def _english(words: Sequence[str]) -> dict[str, Ways]:
    found = dict(zip(words, bundled_dictionary().look_up(words), strict=True))
    unknown = [word for word, ways in found.items() if not ways]
    if unknown:
        found.update(
            zip(unknown, pronounce_unknown([word.replace("-", "") for word in unknown]), strict=True)
        )
    return found


def _fault(typed: str) -> str:
    word = unaccented(typed.lower())
    if len(word) > MAX_LETTERS:
        return f"cannot pronounce {typed[:MAX_LETTERS]!r}...: a word may have at most {MAX_LETTERS} letters"
    return (
        ""
        if _ENGLISH.fullmatch(word)
        else f"cannot pronounce {typed!r}: it is not spelled in English letters"
    )


@lru_cache(maxsize=4)
def _given(own: str) -> dict[str, Ways]:
    entries = list(own_entries(own))
    for entry in entries:
        for word in entry.sounds_like:
            if fault := _fault(word):
                raise refusal(entry.line, fault)
    known = _english([word for entry in entries for word in entry.sounds_like])
    given: dict[str, Ways] = {}
    for entry in entries:
        phones = entry.phones or tuple(phone for word in entry.sounds_like for phone in known[word][0])
        given[entry.word] = tuple(dict.fromkeys([*given.get(entry.word, ()), phones]))
        if len(given[entry.word]) > MAX_OWN_WAYS:
            raise refusal(entry.line, f"{entry.word!r} has more than {MAX_OWN_WAYS} pronunciations")
    return given
