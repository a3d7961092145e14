"""A CTC model's tokens as letters, and its best path as timed words."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from clearline.answer.large.interface import Said
from clearline.lexicon.spelling import unaccented
from clearline.units import RATE, Doubles, Mask

_LINGERING = 0.16  # seconds by which a word's sound outlasts its last token
_EARLY = 0.08
_WORDS_KEPT = 50_000


class Mark(NamedTuple):
    """A word on a path."""

    word: str
    first: int  # frames
    last: int
    probability: float


class Tokens:
    def __init__(self, pieces: Sequence[str], blank: int, encode: Callable[[str], Sequence[int]]) -> None:
        """In `pieces`, a space stands for the start of a word."""
        self.pieces, self.blank, self._encode = pieces, blank, encode
        self.spell = lru_cache(_WORDS_KEPT)(self._spell)

    @classmethod
    def of(cls, tokenizer: Any, count: int, blank: int) -> Self:
        parting = getattr(tokenizer, "word_delimiter_token", None)
        special = set(tokenizer.all_special_tokens)
        pieces = [
            " "
            if token and token == parting
            else ""
            if not token or token in special
            else token.replace("▁", " ").lower()
            for token in tokenizer.convert_ids_to_tokens(list(range(count)))
        ]
        capitals = "E" in tokenizer.get_vocab() and "e" not in tokenizer.get_vocab()
        return cls(
            pieces,
            blank,
            lambda text: tokenizer.encode(text.upper() if capitals else text, add_special_tokens=False),
        )

    def _spell(self, text: str) -> tuple[int, ...]:
        """Of a grammar's words. If none starts a word, the token for a space ends it."""
        own = tuple(self._encode(unaccented(text).replace(".", "").replace("-", " ")))
        parted = " " not in self.pieces or (own and self.pieces[own[0]].startswith(" "))
        return own if parted else (*own, self.pieces.index(" "))

    def best_words(self, probabilities: Doubles, lost: Mask) -> list[Said]:
        """A word's confidence is that of its weakest token, at the token's best frame."""
        path, marks, parted = probabilities.argmax(axis=1), list[Mark](), True
        starts = np.flatnonzero(np.diff(path, prepend=-1)).tolist()
        for first, end in zip(starts, [*starts[1:], len(path)], strict=True):
            piece = self.pieces[path[first]]
            parted |= piece.startswith(" ")
            if letters := piece.strip():
                mark = Mark(letters, first, end - 1, float(probabilities[first:end, path[first]].max()))
                if not parted:
                    before = marks.pop()
                    mark = Mark(
                        before.word + letters,
                        before.first,
                        mark.last,
                        min(mark.probability, before.probability),
                    )
                marks.append(mark)
                parted = False
        return timed(marks, len(path), lost)


def timed(marks: Sequence[Mark], frames: int, lost: Mask) -> list[Said]:
    """Tokens are brief peaks, so each word is widened towards its neighbours."""
    seconds = len(lost) / RATE
    step, words = seconds / frames, list[Said]()
    for place, mark in enumerate(marks):
        limit = marks[place + 1].first * step - _EARLY if place + 1 < len(marks) else seconds
        start = max(mark.first * step - _EARLY, words[-1].end if words else 0)
        end = max(
            (mark.last + 1) * step - _EARLY, min((mark.last + 1) * step + _LINGERING, limit), start + step / 2
        )
        damage = lost[int(start * RATE) : int(end * RATE) + 1].mean()
        words.append(
            Said(mark.word, start, min(end, seconds), round(mark.probability, 6), round(float(damage), 3))
        )
    return words
