"""Word error and whole-string accuracy, with intervals resampled by speaker."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel
from rapidfuzz.distance import Levenshtein

RESAMPLES = 1000
_AT_ONCE = 50


class Errors(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int


class Rate(BaseModel):
    """A percentage and its 95 % interval. One speaker gives no interval."""

    percent: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        interval = "" if self.low is None else f" ({self.low:.1f}-{self.high:.1f})"
        return f"{self.percent:.1f}{interval}"


class Score(BaseModel):
    strings: int
    words: int
    substitutions: int
    deletions: int
    insertions: int
    word_error: Rate
    string_accuracy: Rate


def canonical(words: Iterable[str]) -> tuple[str, ...]:
    """Words as they are compared: "oh" and "zero" are the same digit."""
    return tuple("zero" if word == "oh" else word for word in map(str.lower, words))


def count_errors(said: Iterable[str], heard: Iterable[str]) -> Errors:
    edits = [edit.tag for edit in Levenshtein.editops(canonical(said), canonical(heard))]
    return Errors(edits.count("replace"), edits.count("delete"), edits.count("insert"))


def right_words(said: Iterable[str], heard: Sequence[str]) -> list[bool]:
    """For each word heard, whether the best alignment pairs it with the same word said."""
    edits = Levenshtein.editops(canonical(said), canonical(heard))
    wrong = {edit.dest_pos for edit in edits if edit.tag != "delete"}
    return [position not in wrong for position in range(len(heard))]


def score(said: Sequence[Sequence[str]], heard: Sequence[Sequence[str]], speakers: Sequence[str]) -> Score:
    errors = np.array([count_errors(*pair) for pair in zip(said, heard, strict=True)], int).reshape(-1, 3)
    lengths = [len(words) for words in said]
    substitutions, deletions, insertions = errors.sum(axis=0).tolist()
    return Score(
        strings=len(said),
        words=sum(lengths),
        substitutions=substitutions,
        deletions=deletions,
        insertions=insertions,
        word_error=rate(errors.sum(axis=1), lengths, speakers),
        string_accuracy=share(errors.sum(axis=1) == 0, speakers),
    )


def share(holds: ArrayLike, speakers: Sequence[str]) -> Rate:
    """The percentage of recordings for which something holds."""
    return rate(holds, np.ones(len(speakers)), speakers)


def rate(counts: ArrayLike, totals: ArrayLike, speakers: Sequence[str]) -> Rate:
    """Sum of counts over sum of totals. Whole speakers are resampled, as one speaker's errors go together."""
    if not speakers:
        return Rate(percent=0)
    _, owner = np.unique(speakers, return_inverse=True)
    count, total = (np.bincount(owner, np.asarray(values, float)) for values in (counts, totals))
    percent = 100 * count.sum() / max(total.sum(), 1)
    if len(count) == 1:
        return Rate(percent=percent)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(count), size=(_AT_ONCE, len(count))) for _ in range(RESAMPLES // _AT_ONCE))
    resampled = [100 * count[draw].sum(axis=1) / np.maximum(total[draw].sum(axis=1), 1) for draw in draws]
    low, high = np.percentile(resampled, [2.5, 97.5])
    if low == high and low in (0, 100):
        # Resampling cannot show what never happened: take the exact binomial bound.
        unseen = 100 * (1 - 0.025 ** (1 / max(total.sum(), 1)))
        low, high = (0, unseen) if low == 0 else (100 - unseen, 100)
    return Rate(percent=percent, low=low, high=high)
