"""Whole sequences scored by each of a model's networks, over every alignment."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clearline.acoustic.interface import OTHER_SPEECH, Phones, Topology
from clearline.answer.phone_graph import GARBAGE_PHONE, Spelling
from clearline.search.chains import align, likelihoods
from clearline.units import Doubles, Floats, Ints

# The whole-word network often takes a word that it lacks for one that it knows, or for noise.
_UNKNOWN_AS_KNOWN = 0.45
_UNKNOWN_AS_REST = 0.7
_SILENCE_BY_PHONES = 0.9
_NEAR = 2  # frames from a phone

Chain = tuple[list[int], list[bool]]  # columns, and which are optional


def _likelihoods(probabilities: Doubles, chains: Sequence[Chain]) -> Doubles:
    columns = np.fromiter(chain.from_iterable(own for own, _ in chains), np.int32)
    optional = np.fromiter(chain.from_iterable(own for _, own in chains), np.bool_)
    bounds = np.cumsum([0, *(len(own) for own, _ in chains)], dtype=np.int32)
    return likelihoods(probabilities, columns, optional, bounds)


def _align(probabilities: Doubles, own: Chain) -> Ints:
    return align(probabilities, np.array(own[0], np.int32), np.array(own[1], np.bool_))


class PhoneScorer:
    def __init__(self, values: Floats, phones: Phones) -> None:
        self._first = phones.first
        self.probabilities: Doubles = np.exp(values[:, phones.first :], dtype=float)
        # Garbage is one state, which stands for blanks as well.
        self.probabilities[:, -1] = self.probabilities[:, 0] + self.probabilities[:, -1] * np.exp(
            -GARBAGE_PHONE
        )

    def score(self, sequences: Sequence[Sequence[Spelling]]) -> Doubles:
        return _likelihoods(self.probabilities, [self._chain(sequence) for sequence in sequences])

    def align(self, sequence: Sequence[Spelling]) -> tuple[Ints, Ints]:
        """Each frame's column, and its place: 2i + 1 in phone i, and 2i in the blank before it."""
        own = self._chain(sequence)
        path = _align(self.probabilities, own)
        return np.array(own[0], np.int32)[path], path

    def _chain(self, sequence: Sequence[Spelling]) -> Chain:
        units = [column - self._first for spelling in sequence for column in spelling.columns]
        columns, optional = [0] * (2 * len(units) + 1), [True, False] * len(units) + [True]
        columns[1::2] = units
        # The dictionary doubles a phone only between words, and a blank must part the two.
        optional[2:-1:2] = [before != after for before, after in pairwise(units)]
        return columns, optional


class WordScorer:
    """A word that the network lacks is one state, which mostly matches other speech."""

    def __init__(self, values: Floats, topology: Topology) -> None:
        size, states = topology.word_states, topology.states
        self._states = {word: list(range(i * size, (i + 1) * size)) for i, word in enumerate(topology.words)}
        own = np.exp(values[:, :states], dtype=float)
        other = own[:, self._states.get(OTHER_SPEECH, [])].sum(axis=1, keepdims=True)
        rest = own[:, topology.quiet].sum(axis=1, keepdims=True)
        others = np.delete(own, self._states.get(OTHER_SPEECH, []), axis=1).sum(axis=1, keepdims=True) + 1e-30
        unknown = other + _UNKNOWN_AS_REST * rest + _UNKNOWN_AS_KNOWN * (others - rest)
        # What it takes for other speech may be a damaged word, and it still knows which is likeliest.
        known = np.hstack((own, rest)) * (1 + other / others)
        if topology.phones:
            # It takes music for speech, so it gives way where the phone network hears none.
            blank = np.pad(values[:, topology.phones.first], _NEAR, "edge")
            silent = np.exp(sliding_window_view(blank, 2 * _NEAR + 1).sum(axis=1))
            known[:, -1] = np.maximum(known[:, -1], _SILENCE_BY_PHONES * silent)
        self._probabilities: Doubles = np.hstack((known, unknown))
        self._rest, self._unknown = states, states + 1
        self.other_speech: Doubles = other[:, 0]

    def knows(self, word: str) -> bool:
        return word in self._states

    def score(self, sequences: Sequence[Sequence[Spelling]]) -> Doubles:
        return _likelihoods(self._probabilities, [self._chain(sequence) for sequence in sequences])

    def spans(self, sequence: Sequence[Spelling]) -> list[tuple[int, int]]:
        """Where each word lies, for a sequence of words that it knows."""
        path, period = (
            _align(self._probabilities, self._chain(sequence)),
            len(self._states[sequence[0].word]) + 1,
        )
        firsts = period * np.arange(len(sequence)) + 1
        return list(
            zip(
                path.searchsorted(firsts).tolist(),
                path.searchsorted(firsts + period - 1).tolist(),
                strict=True,
            )
        )

    def _chain(self, sequence: Sequence[Spelling]) -> Chain:
        columns = [self._rest]
        for word in (word for spelling in sequence for word in spelling.word.split()):
            states = self._states.get(word, [self._unknown])
            # With a state for each, a run of them would gain from the many ways to divide it.
            if states != [self._unknown] or columns[-2:-1] != states:
                columns += [*states, self._rest]
        return columns, [column == self._rest for column in columns]
