"""Held-out speech, paired with grammars that it fits, nearly fits and does not fit, for calibration."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from clearline.acoustic.interface import AcousticModel
from clearline.audio.files import read_audio
from clearline.grammar import compile_grammar
from clearline.grammar.lead_ins import LEAD_INS, SIGN_OFFS
from clearline.text import DIGIT_OF
from clearline_lab.calibration import length_grammars
from clearline_lab.corpus import Recording, Utterance, development_cards, development_strings, without_blanks
from clearline_lab.english.joining import beside
from clearline_lab.english.phrases import phrases
from clearline_lab.english.transcripts import NUMBER_WORDS, spell

_BUILTINS = ("digits", "boolean", "date", "time", "number", "currency", "alphanumeric")
_SENTENCES, _WORDS, _STRINGS, _CARDS, _PHRASES_A_SENTENCE = 500, 500, 500, 50, 2
_EACH_LEAD_IN, _EACH_SIGN_OFF = 5, 50  # sentences from which it is cut
_LONGEST_ANSWER = 12  # words
_MENU_GROUP = 20  # recordings that share a menu, since each takes time to compile
_CODE_REPEATS = 3  # few speakers spell or give dates, so each is heard on more lines


class Question(NamedTuple):
    kind: str
    recording: Recording
    grammars: list[str]


def questions(model: AcousticModel, held_out: Sequence[Utterance]) -> list[Question]:
    rng = np.random.default_rng(0)
    shuffled = [held_out[index] for index in rng.permutation(len(held_out))]
    units = spell(word for utterance in held_out for word in utterance.words)

    def read(chosen: Sequence[Utterance]) -> list[Recording]:
        return [Recording(read_audio(path), words, speaker) for path, words, speaker, *_ in chosen]

    longer = [u for u in shuffled if len(u.words) > 1 and not DIGIT_OF.keys() >= set(u.words)]
    coded = [u for u in longer if any(compile_grammar(name).meaning(u.words) for name in _BUILTINS)]
    sentences = read(
        [u for u in longer if len(u.words) <= 2 * _LONGEST_ANSWER and u not in coded][:_SENTENCES]
    )
    alone = sorted((u for u in shuffled if len(u.words) == 1), key=lambda u: u.words[0] in DIGIT_OF)
    words = without_blanks(read(alone[:_WORDS]))
    short = []
    for sentence in sentences:
        found = sorted(phrases(model, sentence, units, 3), key=lambda one: rng.random() * len(one.words))
        short += [one._replace(samples=np.pad(one.samples, 1200)) for one in found[:_PHRASES_A_SENTENCE]]
    numbers = _numbers(model, read([u for u in longer if NUMBER_WORDS & set(u.words)]), units)
    near = _NearMisses(units, rng)
    strings = development_strings(held_out)[:_STRINGS]
    return [
        *(
            Question("digits", one, ["digits", own])
            for one, own in zip(strings, length_grammars(rng, strings), strict=True)
        ),
        *_polite(strings, _asides(model, longer, units), rng),
        *(Question("cards", one, ["card"]) for one in development_cards(held_out, _CARDS, 0.2)),
        *(Question("codes", one, ["alphanumeric", "digits", "date"]) for one in read(coded) * _CODE_REPEATS),
        *(Question("numbers", one, ["digits", "number"]) for one in numbers * _CODE_REPEATS),
        *_menus("words", words, short, near, rng),
        *_menus("phrases", short, short, near, rng),
        *(
            Question(
                "sentences",
                one,
                [near.variants(one.words), str(rng.choice(_BUILTINS))][: 1 + (rng.random() < 0.3)],
            )
            for one in sentences
            if len(one.words) <= _LONGEST_ANSWER
        ),
    ]


def _numbers(model: AcousticModel, said: Sequence[Recording], units: dict[str, list[int]]) -> list[Recording]:
    """Phrases such as "forty two", without which the judge would learn that only plain digits are right."""
    digits = compile_grammar("digits")
    return [
        one._replace(samples=np.pad(one.samples, 1200))
        for sentence in said
        for one in phrases(model, sentence, units, 4)
        if NUMBER_WORDS & set(one.words) and digits.meaning(one.words)
    ]


def _asides(model: AcousticModel, said: Sequence[Utterance], units: dict[str, list[int]]) -> list[Recording]:
    found, texts = [], [f" {' '.join(utterance.words)} " for utterance in said]
    for aside, most in (
        dict.fromkeys(LEAD_INS, _EACH_LEAD_IN) | dict.fromkeys(SIGN_OFFS, _EACH_SIGN_OFF)
    ).items():
        holding = [utterance for utterance, text in zip(said, texts, strict=True) if f" {aside} " in text]
        for path, words, speaker, *_ in holding[:most]:
            cut = phrases(model, Recording(read_audio(path), words, speaker), units, 4)
            found += [one for one in cut if " ".join(one.words) == aside]
    return found


def _polite(
    strings: Sequence[Recording], asides: Sequence[Recording], rng: np.random.Generator
) -> Iterator[Question]:
    """Digits with a lead-in or a sign-off, which is no part of the answer."""
    for one, index in zip(strings, rng.permutation(len(asides)), strict=False):
        samples, words, _ = asides[index]
        joined = beside(rng, one.samples, np.pad(samples, 1200), after=" ".join(words) in SIGN_OFFS)
        yield Question("asides", one._replace(samples=joined), ["digits"])


class _NearMisses:
    def __init__(self, units: dict[str, list[int]], rng: np.random.Generator) -> None:
        self._units, self._words, self._rng = units, list(units), rng

    def one(self, words: Sequence[str]) -> str:
        """With one word changed, dropped or added. Half of the changes are to a word that sounds alike."""
        rng, changed = self._rng, list(words)
        at, kind, other = (
            int(rng.integers(len(words))),
            rng.random(),
            self._words[rng.integers(len(self._words))],
        )
        if kind < 0.35:
            alike = process.extract(
                self._units[words[at]], self._units, scorer=Levenshtein.distance, limit=25
            )
            changed[at] = str(rng.choice([word for _, distance, word in alike if distance] or [other]))
        elif kind < 0.7:
            changed[at] = other
        elif kind < 0.85 and len(words) > 1:
            del changed[at]
        else:
            changed.insert(at, other)
        return " ".join(changed)

    def variants(self, words: Sequence[str]) -> str:
        """A list that is like a grammar with slots. One time in twenty it lacks what was said."""
        listed = [self.one(words) for _ in range(self._rng.integers(2, 10))]
        return "|".join(listed + [" ".join(words)] if self._rng.random() < 0.95 else listed[:2])


def _menus(
    kind: str,
    said: Sequence[Recording],
    others: Sequence[Recording],
    near: _NearMisses,
    rng: np.random.Generator,
) -> Iterator[Question]:
    """Each recording meets a menu that lists it, and one time in two a grammar that most likely does not."""
    texts = [" ".join(one.words) for one in others or said]
    for first in range(0, len(said), _MENU_GROUP):
        group = said[first : first + _MENU_GROUP]
        rest = [texts[index] for index in rng.integers(len(texts), size=int(300 ** rng.random()) + 5)]
        misses = [near.one(one.words) for one in group if rng.random() < 0.2]
        with_them = "|".join([*rest, *misses, *(" ".join(one.words) for one in group)])
        for one in group:
            other = rng.choice([*3 * ["|".join(rest + misses)], "digits", "boolean", rng.choice(_BUILTINS)])
            own = ["boolean"] if one.words in (("yes",), ("no",)) else []
            yield Question(kind, one, [with_them, *own, *[str(other)] * (rng.random() < 0.5)])
