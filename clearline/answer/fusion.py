"""One score for each proposal, from both networks. The weights were fitted on held-out speakers."""

from collections.abc import Sequence

import numpy as np

from clearline.answer.phone_graph import Spelling
from clearline.answer.rescoring import PhoneScorer, WordScorer
from clearline.units import Doubles

_PHONE_WEIGHT = 1.05
_A_PHONE = 1.5  # in doubt the network says blank, which would favour short answers
_WORD_WEIGHT = 0.25
_KNOWN_WEIGHT = 0.35  # the whole-word network's further say among proposals whose words it all knows
_CHANGE_OF_STYLE = 0.35  # for each such word in an answer that also has others
_CHOICE_WEIGHT = 0.58
_AN_ASIDE = 1.5


def fused(
    sequences: Sequence[Sequence[Spelling]], phones: PhoneScorer, words: WordScorer | None, choice: float
) -> tuple[Doubles, Doubles, Doubles]:
    """In nats: the joint scores, the phone network's, and the whole-word network's.

    Each word pays for `choice`: the more words may come next, the likelier that one fits by chance.
    """
    by_phones = phones.score(sequences)
    sizes = np.array([sum(len(spelling.columns) for spelling in sequence) for sequence in sequences])
    own = [[spelling.word for spelling in sequence if not spelling.aside] for sequence in sequences]
    counts = np.array(list(map(len, own)))
    asides = np.array(list(map(len, sequences))) - counts
    # A voice that fits no proposal is one that the phone network hears badly.
    misfit = -by_phones.max() / (3 + sizes[by_phones.argmax()])
    joint = _PHONE_WEIGHT / (1 + misfit) * by_phones + _A_PHONE * sizes
    joint -= _CHOICE_WEIGHT * choice * counts + _AN_ASIDE * asides
    if words is None:
        return joint, by_phones, np.zeros(len(sequences))
    by_words = words.score(sequences)
    known = np.array([sum(map(words.knows, said)) for said in own])
    plain = (known == counts) & (asides == 0)
    joint[plain] += _KNOWN_WEIGHT * (by_words[plain] - by_words[plain].max())
    joint -= _CHANGE_OF_STYLE * known * (known < counts)
    return joint + _WORD_WEIGHT * by_words, by_phones, by_words
