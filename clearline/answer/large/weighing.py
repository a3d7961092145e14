"""Which reading of an answer is right, given both models' views of it.

Each reading gets a score, linear in its `Signs`, and competes with the others and with "none of these", whose
score is 0. Digits and single words have weights of their own: there the large model is the weaker of the two.
"""

import json
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from clearline.answer.curves import logit
from clearline.answer.large.interface import Guess, Reply
from clearline.answer.readings import Verdict, total_weight
from clearline.grammar import GARBAGE, Grammar, Meaning
from clearline.text import DIGIT_OF
from clearline.units import Doubles

WEIGHTS_PATH = Path(__file__).parents[2] / "models" / "second-opinion.json"
SURE = 0.97  # confidence at which an answer is not in doubt, and past which nothing was fitted
_HOPELESS = 25.0  # nats behind the large model's best answer
_LEAST_SHARE = 1e-4


class Signs(NamedTuple):
    offset: float
    first: float  # it is the bundled model's best guess
    confidence: float  # log odds that the bundled model gave it, if so
    rival: float  # and otherwise, its confidence in that guess
    share: float  # log of its share of the bundled model's readings
    unlike: float  # how far its letters are from the bundled model's best guess
    gap: float  # root of the nats by which the large model finds it less likely than its free text
    gap_a_letter: float
    behind: float  # nats behind the large model's best answer
    blur: float  # how unsure the large model is of its free text
    letters: float
    cost: float  # the grammar's
    damage: float


class Candidate(NamedTuple):
    meaning: Meaning
    guess: Guess | None  # None if the large model found no way to it
    signs: Signs


def is_digits(words: Sequence[str]) -> bool:
    return bool(words) and DIGIT_OF.keys() >= set(words)


def is_short(words: Sequence[str]) -> bool:
    return len(words) == 1 or is_digits(words)


def candidates(verdict: Verdict, reply: Reply, grammar: Grammar) -> list[Candidate]:
    """One for each value that either model proposes."""
    best, total = verdict.readings[0], total_weight(verdict.readings)
    found: dict[str, tuple[Meaning, Guess | None]] = {}
    for guess in sorted(reply.guesses, key=lambda guess: guess.gap):
        if meaning := grammar.meaning([said.word for said in guess.words]):
            found.setdefault(repr(meaning.value), (meaning, guess))
    least = min((guess.gap for _, guess in found.values() if guess), default=_HOPELESS)
    if best.meaning:
        found.setdefault(repr(best.meaning.value), (best.meaning, None))
    shares = {repr(one.meaning.value): one.weight / total for one in verdict.readings if one.meaning}
    confidence = min(verdict.confidence, SURE) if best.meaning else 0.0
    blur = float(np.mean([-math.log(max(said.confidence, 1e-3)) for said in reply.words] or [1]))
    weighed = []
    for value, (meaning, own) in found.items():
        first = best.meaning is not None and best.meaning.value == meaning.value
        text = " ".join(word for word in meaning.words if word != GARBAGE)
        gap = min(own.gap if own else math.inf, least + _HOPELESS)
        signs = Signs(
            offset=1,
            first=first,
            confidence=first * max(logit(confidence), -6),
            rival=(not first) * confidence,
            share=math.log(max(shares.get(value, 0), _LEAST_SHARE)),
            unlike=Indel.normalized_distance(text, " ".join(best.text)),
            gap=math.sqrt(gap),
            gap_a_letter=math.sqrt(gap / (len(text) + 2)),
            behind=gap - min(least, gap),
            blur=blur,
            letters=math.log(min(len(text), 40) + 2),
            cost=min(meaning.cost - min(other.cost for other, _ in found.values()), 5),
            damage=reply.damage,
        )
        weighed.append(Candidate(meaning, own, signs))
    return weighed


def rows(weighed: list[Candidate]) -> Doubles:
    """Each candidate's signs, and then the same again if it is short."""
    return np.array([np.outer([1, is_short(one.meaning.words)], one.signs).ravel() for one in weighed])


def ranked(weighed: list[Candidate], weights: Doubles) -> list[tuple[float, Candidate]]:
    """With their chances, best first. Digits that only the large model favours compete, but never win."""
    scores = rows(weighed) @ weights
    chances = np.exp(scores - np.logaddexp.reduce(scores, initial=0)).tolist()
    pairs = sorted(zip(chances, weighed, strict=True), key=lambda pair: -pair[0])
    return [(chance, one) for chance, one in pairs if one.signs.first or not is_digits(one.meaning.words)]


@cache
def bundled_weights() -> Doubles:
    weights = json.loads(WEIGHTS_PATH.read_text())
    return np.array([weights[name] for name in Signs._fields]).T.ravel()
