"""Users' own pronunciations: lines like `Nguyen = win` or `Siobhan = /SH IH V AO N/`."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from clearline.errors import ClearlineError
from clearline.lexicon.numbers import Words
from clearline.lexicon.phones import PHONES, Pronunciation, without_stress
from clearline.lexicon.spelling import letters, unaccented
from clearline.lexicon.text import readings

MAX_CHARACTERS = 1_000_000
MAX_ENTRY = 200  # characters


class Entry(NamedTuple):
    """One way to say `word`: by its phones, or else by other words that sound like it."""

    line: int
    word: str
    phones: Pronunciation
    sounds_like: Words


def refusal(line: int, cause: str) -> ClearlineError:
    return ClearlineError("bad-option", f"pronunciations, line {line}: {cause}")


def own_entries(text: str) -> Iterator[Entry]:
    if len(text) > MAX_CHARACTERS:
        raise ClearlineError("bad-option", f"pronunciations may hold at most {MAX_CHARACTERS:,} characters")
    for number, line in enumerate(text.splitlines(), 1):
        plain = unicodedata.normalize("NFKC", line.replace("\ufeff", ""))
        for entry in re.split(r"(?:^|\s)#", plain, maxsplit=1)[0].split(";"):
            if entry := entry.strip(' \t,"'):
                yield from _entries(number, entry)


def _entries(line: int, entry: str) -> Iterator[Entry]:
    if len(entry) > MAX_ENTRY:
        raise refusal(line, f"an entry may hold at most {MAX_ENTRY} characters")
    # Two columns pasted from a spreadsheet have a tab between them.
    typed, _, ways = entry.partition("=" if "=" in entry else "\t")
    if not ways.strip() or "=" in ways:
        raise refusal(line, f"expected WORD = SOUNDS LIKE or WORD = /PHONES/, not {entry!r}")
    word = _word(line, typed.strip())
    for way in filter(None, map(str.strip, re.split("[|,]", ways))):
        if "/" in way or _is_bare_phones(way):
            yield Entry(line, word, _phones(line, way), ())
        elif said := readings(way):
            yield Entry(line, word, (), said[0])
        else:
            raise refusal(line, f"{way!r} holds no words")


def _word(line: int, typed: str) -> str:
    """The word that a grammar will ask for when it holds `typed`."""
    said = readings(typed)
    spelling = letters(unaccented(typed.lower()))
    for reading in said:
        if len(reading) == 1 and letters(reading[0]) == spelling:
            return reading[0]
    read_as = f", as it is read {' '.join(said[0])!r}" if said else ""
    raise refusal(line, f"{typed!r} is not one word{read_as}: give each word its own entry")


def _is_bare_phones(way: str) -> bool:
    """ARPAbet without its slashes. "S Q L" is letters, and so is "T V"."""
    symbols = way.split()
    return 1 < len(symbols) < len("".join(symbols)) and set(without_stress(symbols)) <= set(PHONES)


def _phones(line: int, way: str) -> Pronunciation:
    between = re.fullmatch(r"/([^/]*\w[^/]*)/|([^/]+)", way.strip('"“”'))
    if not between:
        raise refusal(line, f"phones go between two slashes, and | parts several ways: {way!r}")
    phones = without_stress((between[1] or between[2]).upper().split())
    for phone in phones:
        if phone not in PHONES:
            raise refusal(line, f"{phone!r} is not a phone. The phones are {' '.join(PHONES)}")
    return phones
