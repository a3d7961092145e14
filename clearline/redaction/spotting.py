"""Where number words were said, amid any speech. Either network's word is enough; no grammar is asked.

The phone network knows every number word, and other speech well. The whole-word network hears digits through
far more damage, but also hears them in other words: so it counts where it is sure, where what it heard stands
alone, or next to a number.
"""

from functools import lru_cache

import numpy as np
from scipy.ndimage import uniform_filter1d

from clearline.acoustic.interface import Phones, Scores, Topology
from clearline.lexicon import pronounce
from clearline.search.graph import UNLABELLED, Arcs, Columns, Graph, expand
from clearline.search.viterbi import Limits, Search
from clearline.text import DIGIT_OF
from clearline.units import Floats, Mask

_NUMBER_WORDS = (
    *DIGIT_OF,
    *"ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split(),
    *"twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million".split(),
    *"double triple nought niner".split(),
)
# These sound like common words or parts of them, so one alone in a sentence is weak evidence.
_AMBIGUOUS = ("two", "four", "oh", "eight", "nought", "niner", "double", "triple")
_LIMITS = Limits(beam=25, alternative_beam=0, faintest=-np.inf, certain=0, kept=1, kept_between=1, live=1000)
_OTHER_ARCS = 2

# Chosen on held-out training speakers. Costs are in nats, and lengths in frames of 40 ms.
_OTHER_PHONE, _OPENING, _NEXT, _AMBIGUOUS_OPENING = 2.0, 5.0, 2.0, 1.0
# Shares of the whole-word network's belief.
_SURE, _SURE_FRAMES = 0.75, 11  # in one digit at a time
_LIKELY = 0.4  # in any digit, for the rest of that word
_ALONE = 0.8  # over speech that has a pause on each side
_FAINT, _FAINT_GAP = 0.15, 3  # beside a number
_PAUSE, _LONGEST_PAUSE = 6, 60
_SHORTEST_WORD, _LONGEST_WORD = 7, 22
_RUN = 10  # this much of numbers may have more beside it
_LONG_RUN, _BESIDE_LONG_RUN = 20, 10
_SPEECH_BETWEEN = 15
_MARGIN, _SHORTEST_KEPT = 2, 10


class Spotter:
    """One stream's scores go in, a block at a time."""

    def __init__(self, topology: Topology, phones: Phones) -> None:
        self._topology = topology
        self._search = Search(_number_graph(phones), _LIMITS)
        self._shares: list[Floats] = []

    def push(self, scores: Scores) -> None:
        topology = self._topology
        self._search.advance(scores.values, scores.lost)
        states = np.exp(scores.values[:, : topology.states])
        words = states[:, : topology.silences.start].reshape(-1, len(topology.words), topology.word_states)
        digits = words.sum(axis=2)[:, [word in DIGIT_OF for word in topology.words]]
        speech = states[:, ~topology.quiet].sum(axis=1)
        self._shares.append(np.stack([digits.max(axis=1), digits.sum(axis=1), speech]))

    def numbers(self) -> Mask:
        """Which frames to silence."""
        likeliest, digits, speech = np.concatenate(self._shares, axis=1)
        found = np.zeros(len(speech), np.bool_)
        for arc, start, end in self._search.leading_arcs():
            found[start:end] |= arc >= _OTHER_ARCS
        sure = uniform_filter1d(likeliest, _SURE_FRAMES, mode="constant") > _SURE
        for start, end in spans(digits > _LIKELY):
            found[start:end] |= sure[start:end].any()
        utterances = spans(bridged((speech > 0.5) | found, _PAUSE - 1))
        alone = np.zeros_like(found)
        for start, end in utterances:
            own = slice(start, end)
            share = np.maximum(digits[own], found[own]).sum() / np.maximum(speech[own], found[own]).sum()
            alone[own] = end - start >= _SHORTEST_WORD and share > _ALONE
        found |= alone
        runs = alone.copy()
        for start, end in spans(bridged(found, _PAUSE)):
            runs[start:end] |= found[start:end].sum() >= _RUN
        # A digit that neither network made out still lies beside the others.
        for start, end in spans(bridged((digits > _FAINT) | runs, _FAINT_GAP)):
            found[start:end] |= runs[start:end].any()
        for start, end in utterances:
            if end - start <= _LONGEST_WORD:
                before, after = runs[max(start - _LONGEST_PAUSE, 0) : start], runs[end : end + _LONGEST_PAUSE]
                found[start:end] |= before.any() or after.any()
        for start, end in spans(bridged(runs, _LONGEST_PAUSE) & ~runs):
            found[start:end] |= speech[start:end].sum() <= _SPEECH_BETWEEN
        # So may the first or last digit of a long number, which is worth a word on each side.
        for start, end in spans(bridged(runs, _PAUSE)):
            if runs[start:end].sum() >= _LONG_RUN:
                found[max(start - _BESIDE_LONG_RUN, 0) : end + _BESIDE_LONG_RUN] = True
        return bridged(_widened(found), _SHORTEST_KEPT - 1)


def spans(flags: Mask) -> list[list[int]]:
    """The start and end of each run of set flags."""
    edges: list[list[int]] = (
        np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()
    )
    return edges


def bridged(flags: Mask, longest_gap: int) -> Mask:
    joined = flags.copy()
    for start, end in spans(~flags):
        joined[start:end] = start > 0 and end < len(flags) and end - start <= longest_gap
    return joined


def _widened(flags: Mask) -> Mask:
    widened = flags.copy()
    for start, end in spans(flags):
        widened[max(start - _MARGIN, 0) : end + _MARGIN] = True
    return widened


@lru_cache(maxsize=2)
def _number_graph(phones: Phones) -> Graph:
    """Node 0 is in other speech and node 1 in a number, where another number word comes cheaply."""
    column = {unit: phones.first + index for index, unit in enumerate(phones.units)}
    spellings: list[tuple[int, ...]] = [(phones.any_phone,)]
    arcs = [(0, 0, 0, _OTHER_PHONE), (1, 0, 0, _OTHER_PHONE)]
    for word, ways in zip(_NUMBER_WORDS, pronounce(_NUMBER_WORDS), strict=True):
        for way in ways:
            opening = _OPENING + _AMBIGUOUS_OPENING * (word in _AMBIGUOUS)
            arcs += [(0, 1, len(spellings), opening), (1, 1, len(spellings), _NEXT)]
            spellings.append(tuple(column[unit] for unit in way))
    source, target, spelling, cost = np.array(arcs).T
    source, target, spelling = (part.astype(np.int32) for part in (source, target, spelling))
    labels = np.full(len(arcs), UNLABELLED, np.int32)
    stay, free = np.zeros((2, phones.any_phone + 1), np.float32)
    stay[phones.any_phone] = -_OTHER_PHONE / 2  # or one phone would run on through the next for nothing
    blank = slice(phones.first, phones.first + 1)
    columns = Columns(stay, free, np.arange(len(stay)) == phones.first, blank, True)
    return expand(Arcs(source, target, spelling, cost.astype(np.float32), labels), 2, spellings, columns)
