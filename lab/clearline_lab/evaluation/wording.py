"""Transcripts as words and values that can be compared, however a person or an engine spelt them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from pydantic import JsonValue
from rapidfuzz.distance import Levenshtein

from clearline.grammar import Grammar, Meaning, compile_grammar
from clearline.grammar.lead_ins import HESITATIONS, LEAD_INS, SIGN_OFFS
from clearline.lexicon.numbers import Words, cardinal, digit_by_digit
from clearline.lexicon.text import readings
from clearline.text import DIGIT_OF, spoken_words
from clearline_lab.scoring import canonical

_SCALES = ("hundred", "thousand", "million", "billion")
_NUMBER_WORDS = {*DIGIT_OF, *_SCALES, *(cardinal(number)[0] for number in range(10, 100))}
_TIMES = re.compile(rf"\b(double|triple) ({'|'.join(DIGIT_OF)})\b")
_AND = re.compile(rf"\b({'|'.join(_SCALES)}) and (?=({'|'.join(_NUMBER_WORDS)})\b)")
_A = re.compile(rf"\ba (?=({'|'.join(_SCALES)})\b)")
_GROUPS = re.compile(r"[^\d$€£-]*\d+(?:(?:[ ()-]|[,.] )+\d+)+[^\d%]*")
_OPENING = re.compile(rf"(?:{'|'.join(sorted(LEAD_INS, key=len, reverse=True))}) ")
_CLOSING = re.compile(rf" (?:{'|'.join(SIGN_OFFS)})$")
_MOST_OPENINGS = 3


@lru_cache(4096)
def spellings(text: str) -> tuple[Words, ...]:
    """The ways to say a text, with numbers digit by digit: "4 1", "41" and "forty-one" are all four one."""
    return tuple(dict.fromkeys(canonical(_in_digits(words)) for words in _ways(text)))


def nearest_spelling(text: str, said: Words) -> Words:
    """Whoever writes "Dr" or "$5" gets the benefit of the doubt."""
    return min(spellings(text), key=lambda words: Levenshtein.distance(said, words))


def meaning_of(grammar: Grammar, text: str) -> Meaning | None:
    """What the grammar makes of an answer, less any lead-in, with its numbers said in any way."""
    for rewritten in (False, True):
        for words in _renumbered(text) if rewritten else _ways(text):
            for bare in _without_lead_ins(words):
                if meaning := grammar.meaning(bare):
                    return meaning
    return None


def same_value(one: JsonValue, other: JsonValue) -> bool:
    """Case does not count, and 41 is "41". Prose is compared by its words."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_value(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_value, one, other, strict=True))
    if isinstance(one, str) and isinstance(other, str):
        if one.casefold() == other.casefold():
            return True
        return " " in one + other and not set(spellings(one)).isdisjoint(spellings(other))
    if isinstance(one, str) or isinstance(other, str):
        text, number = (one, other) if isinstance(one, str) else (other, one)
        if isinstance(number, bool):
            return str(text).lower() in (("yes", "true") if number else ("no", "false"))
        # A leading zero makes it a code, which no number can stand for.
        return bool(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", str(text))) and _number(str(text)) == number
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def _number(text: str) -> float:
    return int(text) if "." not in text and len(text) < 100 else float(text)


def _ways(text: str) -> list[Words]:
    ways = readings(text) or [()]
    # "20 1" is three digits, though "twenty one" is two.
    if _GROUPS.fullmatch(text) and all(w in DIGIT_OF for w in _without_lead_ins(spoken_words(text))[-1]):
        ways.insert(0, spoken_words(text))
    return ways


def _renumbered(text: str) -> list[Words]:
    """For a grammar that has a number in only one of its forms."""
    runs = groupby(spellings(text)[0], DIGIT_OF.__contains__)
    return readings(" ".join("".join(map(DIGIT_OF.__getitem__, r)) if d else " ".join(r) for d, r in runs))


def _without_lead_ins(words: Words) -> list[Words]:
    """The words whole, and then with more and more left out, since a lead-in may start an answer."""
    forms = [" ".join(words), " ".join(w for w in words if w not in HESITATIONS and not w.startswith("<"))]
    for _ in range(_MOST_OPENINGS):
        if opening := _OPENING.match(forms[-1]):
            forms.append(forms[-1][opening.end() :])
    forms += [_CLOSING.sub("", form) for form in forms]
    return [tuple(form.split()) for form in dict.fromkeys(forms)]


def _in_digits(words: Words) -> list[str]:
    text = " ".join(word.removesuffix(".") for word in words if not word.startswith("<"))
    text = _TIMES.sub(lambda times: " ".join([times[2]] * (2 if times[1] == "double" else 3)), text)
    runs = groupby(_A.sub("one ", _AND.sub(r"\1 ", text)).split(), _NUMBER_WORDS.__contains__)
    return [word for is_number, run in runs for word in (_digits(tuple(run)) if is_number else run)]


def _digits(number: Words) -> Sequence[str]:
    if not DIGIT_OF.keys() >= set(number):
        for builtin in ("digits", "number"):
            if meaning := compile_grammar(builtin).meaning(number):
                return digit_by_digit(str(meaning.value))
    return number
