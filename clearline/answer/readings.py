"""What a listener makes of an answer: the readings that compete, and how far it trusts the best."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from rapidfuzz.distance import Levenshtein

from clearline.grammar import Meaning
from clearline.search.viterbi import Search
from clearline.units import Floats

UNSEEN = 1e-5  # the share of what the beam dropped


class Span(NamedTuple):
    word: str
    start: int  # in frames of the search
    end: int


class Heard(NamedTuple):
    """The frames of one search."""

    values: Floats
    damage: Floats
    sound: Floats  # see meter.py


@dataclass
class Reading:
    """Hypotheses that mean the same. `words` are those of the best, without its lead-in."""

    words: list[Span]
    meaning: Meaning | None  # None if they are no answer
    rank: float  # odds by which the best guess is chosen
    weight: float  # odds of being what was said
    unaided: float  # odds without the grammar
    asides: int = 0  # stretches of other speech
    hesitant: bool = False  # it is only a hesitation or a lead-in

    @property
    def text(self) -> list[str]:
        return [span.word for span in self.words]


class Verdict(NamedTuple):
    readings: list[Reading]  # best first, and never empty
    confidence: float  # that the first is what was said, if no word went unheard
    word_confidences: list[float]


class Listener(Protocol):
    searches: tuple[Search, ...]

    def leading(self) -> list[list[Span]]:
        """The finished words of each search's best path, with other speech."""

    def partial(self) -> list[str]:
        """The answer's words so far."""

    def may_be_complete(self) -> bool:
        """A quick guess at whether nothing can follow, which spares a verdict at each pause."""

    def verdict(self, heard: Heard) -> Verdict: ...


def merged(readings: Iterable[Reading]) -> list[Reading]:
    """One reading for each meaning, best first."""
    by_meaning: dict[object, Reading] = {}
    for reading in sorted(readings, key=lambda reading: -reading.rank):
        key = repr(reading.meaning.value) if reading.meaning else tuple(reading.text)
        if (same := by_meaning.setdefault(key, reading)) is not reading:
            same.rank += reading.rank
            same.weight += reading.weight
            same.unaided += reading.unaided
    return sorted(by_meaning.values(), key=lambda reading: -reading.rank)


def total_weight(readings: Iterable[Reading]) -> float:
    return sum(reading.weight for reading in readings) * (1 + UNSEEN)


def disputed(best: Reading, rival: Reading) -> set[int]:
    """Positions in `best` that `rival` changes, drops, or puts a word beside."""
    return {
        min(edit[1], len(best.words) - 1) for edit in Levenshtein.editops(best.text, rival.text).as_list()
    }


def word_support(readings: list[Reading]) -> list[float]:
    """The share of the readings that agree with each word of the best."""
    best, total = readings[0], total_weight(readings)
    support = [1 / (1 + UNSEEN)] * len(best.words)
    for rival in readings[1:]:
        if support and rival.weight > UNSEEN * UNSEEN * total:
            for position in disputed(best, rival):
                support[position] -= rival.weight / total
    return support


def word_means(words: list[Span], values: Floats) -> list[float]:
    each = values.tolist()
    return [sum(each[start:end]) / (end - start) for _, start, end in words]
