"""One score for each proposal, from both networks. The weights were fitted on held-out speakers."""

from collections.abc import Sequence

import numpy as np

from clearline.answer.phone_graph import PHONE_BONUS, Spelling
from clearline.answer.rescoring import PhoneScorer, WordScorer
from clearline.units import Doubles

_PHONE_WEIGHT = 0.9
_WORD_WEIGHT = 0.25
_KNOWN_WEIGHT = 0.3  # the whole-word network's further say among proposals whose words it all knows
_WORD_PENALTY = 0.6


def fused(
    sequences: Sequence[Sequence[Spelling]], phones: PhoneScorer, words: WordScorer | None
) -> tuple[Doubles, Doubles, Doubles]:
    """In nats: the joint scores, the phone network's, and the whole-word network's."""
    by_phones = phones.score(sequences)
    sizes = np.array([sum(len(spelling.columns) for spelling in sequence) for sequence in sequences])
    # A voice that fits no proposal is one that the phone network hears badly.
    misfit = -by_phones.max() / (3 + sizes[by_phones.argmax()])
    joint = _PHONE_WEIGHT / (1 + misfit) * (by_phones + PHONE_BONUS * sizes)
    joint -= _WORD_PENALTY * np.array(list(map(len, sequences)))
    if words is None:
        return joint, by_phones, np.zeros(len(sequences))
    by_words = words.score(sequences)
    known = np.array([all(words.knows(spelling.word) for spelling in sequence) for sequence in sequences])
    joint[known] += _KNOWN_WEIGHT * (by_words[known] - by_words[known].max())
    return joint + _WORD_WEIGHT * by_words, by_phones, by_words
