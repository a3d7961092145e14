"""A model that writes has heard "two" when it writes "to", and "Kathryn" when it writes "catherine"."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from clearline.lexicon import pronounce
from clearline.lexicon.phones import packed

_SAYABLE = re.compile(r"[a-z][a-z']{0,39}")
_SAME, _EACH_PHONE = 0.5, 3.0  # nats
_MOST_UNLIKE = 0.25  # of the phones
_GRAMMARS_KEPT = 16


def soundalikes(words: Sequence[str], heard: Sequence[str], own: str) -> dict[str, list[tuple[str, float]]]:
    """For each of a grammar's words, the words and pairs of `heard` that sound like it, with their costs."""
    heard = list(filter(_SAYABLE.fullmatch, heard))
    singles = [(word, list(map(packed, ways))) for word, ways in zip(heard, pronounce(heard), strict=True)]
    pairs = [(f"{a} {b}", [x[0] + y[0]]) for (a, x), (b, y) in pairwise(singles)]
    texts = [(text, way) for text, ways in dict(singles + pairs).items() for way in ways]
    ways = _ways(tuple(words), own)
    unlike = process.cdist([way for _, way in ways], [way for _, way in texts], scorer=Levenshtein.distance)
    alike, expected = defaultdict(list), set(words)
    for row, column in zip(*(unlike <= 3).nonzero(), strict=True):
        (word, way), text, edits = ways[row], texts[column][0], int(unlike[row, column])
        # Where the grammar has what was written, only the very same sound may stand for another word.
        if text != word and edits <= _MOST_UNLIKE * len(way) * (not expected.issuperset(text.split())):
            alike[word].append((text, _SAME + _EACH_PHONE * edits))
    return alike


@lru_cache(_GRAMMARS_KEPT)
def _ways(words: tuple[str, ...], own: str) -> list[tuple[str, bytes]]:
    """Thousands of names take longer to pronounce than a live call can wait."""
    return [
        (word, packed(way)) for word, found in zip(words, pronounce(words, own), strict=True) for way in found
    ]
