"""The letter-to-sound model: an n-gram over graphones, each a letter with the 0 to 2 phones that it makes.

Words are read from their end, as English endings decide the stress, and so the vowels, before them.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from clearline.jit import kernel
from clearline.lexicon.dictionary import DICTIONARY_PATH, Bytes
from clearline.lexicon.phones import Ways, unpacked
from clearline.units import Ints, Longs

GUESSER_PATH = DICTIONARY_PATH.with_name("lexicon-guesser.safetensors")
PER_NAT = 12  # costs are whole numbers, this many to a nat
GUESSES = 3
_PATHS = 12  # kept after each letter
_BEAM = 7 * PER_NAT
_MARGIN = 3 * PER_NAT  # by which a guess may be worse than the best


class Guesser:
    """The n-grams are a trie in breadth-first order. Node 0 is the root, and node 1 + g is graphone g alone.

    Graphones are sorted by letter. Graphone 0 is the edge of a word, and has letter 0.
    """

    def __init__(self, tensors: Mapping[str, NDArray[Any]]) -> None:
        self._graphones = tensors["graphones"]  # letter, phone, phone
        self._by_letter = np.searchsorted(self._graphones[:, 0], np.arange(129)).astype(np.int32)
        self._labels = tensors["labels"]
        self._costs, self._backoffs = tensors["costs"], tensors["backoffs"]
        self._children = np.append(np.int32(1), 1 + tensors["child_counts"].cumsum(dtype=np.int32))
        self._suffixes = _link(self._labels, self._children)

    def guess(self, words: Sequence[str]) -> list[Ways]:
        """Up to GUESSES pronunciations for each word, which is lower-case letters and apostrophes."""
        letters = np.frombuffer(bytearray("".join([word[::-1] + "\0" for word in words]), "ascii"), np.uint8)
        found = np.zeros((len(words), GUESSES, 2 * max(map(len, words), default=1)), np.uint8)
        trie = self._labels, self._children, self._suffixes, self._costs, self._backoffs
        _search(letters, self._graphones, self._by_letter, *trie, found)
        rows = found.view(f"S{found.shape[2]}")[:, :, 0].tolist()
        return [tuple([unpacked(codes) for codes in row if codes]) for row in rows]


@cache
def bundled_guesser() -> Guesser:
    return Guesser(load_file(GUESSER_PATH))


@kernel
def _first_child(labels: NDArray[np.uint16], children: Ints, node: int, label: int) -> int:
    """The first child whose label is not below `label`."""
    low, high = children[node], children[node + 1]
    while low < high:
        middle = (low + high) // 2
        if labels[middle] < label:
            low = middle + 1
        else:
            high = middle
    return int(low)


@kernel
def _link(labels: NDArray[np.uint16], children: Ints) -> Ints:
    """For each n-gram, the node of the same without its oldest graphone."""
    suffixes = np.zeros(len(labels), np.int32)
    for node in range(1, len(labels)):
        for child in range(children[node], children[node + 1]):
            suffixes[child] = _first_child(labels, children, suffixes[node], labels[child])
    return suffixes


@kernel
def _admit(paths: Longs, count: int, cost: int, node: int, source: int) -> int:
    """Insert a path by its cost, dropping the worst if all rows are taken."""
    place = min(count, _PATHS - 1)
    while place and paths[place - 1, 0] > cost:
        for column in range(3):
            paths[place, column] = paths[place - 1, column]
        place -= 1
    paths[place, 0], paths[place, 1], paths[place, 2] = cost, node, source
    return min(count + 1, _PATHS)


@kernel
def _search(
    letters: Bytes,
    graphones: Bytes,
    by_letter: Ints,
    labels: NDArray[np.uint16],
    children: Ints,
    suffixes: Ints,
    costs: Bytes,
    backoffs: Bytes,
    found: Bytes,
) -> None:
    paths = np.zeros((found.shape[2] // 2 + 2, _PATHS, 3), np.int64)  # cost, node, path that it extends
    paths[0, 0, 1] = 1
    scored = np.zeros(len(graphones), np.int64)  # the last visit that scored each graphone
    word, step, live, visit = 0, 0, 1, 0
    for letter in letters:
        step += 1
        ahead, count, limit = paths[step], 0, 1 << 30
        # A graphone costs what the longest history that has seen it says, plus the backoffs down to there.
        for source in range(live):
            cost, node = paths[step - 1, source, 0], paths[step - 1, source, 1]
            visit += 1
            while cost < limit:
                child = _first_child(labels, children, node, by_letter[letter])
                while child < children[node + 1] and labels[child] < by_letter[letter + 1]:
                    if scored[labels[child]] != visit and cost + costs[child] < limit:
                        count = _admit(ahead, count, cost + costs[child], child, source)
                        limit = min(ahead[0, 0] + _BEAM, ahead[-1, 0] if count == _PATHS else limit)
                    scored[labels[child]] = visit
                    child += 1
                if node == 0:
                    break
                cost, node = cost + backoffs[node], suffixes[node]
        live = count
        if letter == 0:
            _trace(paths, step, live, graphones, labels, found[word])
            word, step, live = word + 1, 0, 1


@kernel
def _trace(
    paths: Longs, steps: int, live: int, graphones: Bytes, labels: NDArray[np.uint16], found: Bytes
) -> None:
    """Write the phones of the best paths that sound different."""
    kept = 0
    for last in range(live):
        if kept == GUESSES or (kept and paths[steps, last, 0] > paths[steps, 0, 0] + _MARGIN):
            break
        path, length = last, 0
        for step in range(steps, 0, -1):
            for phone in graphones[labels[paths[step, path, 1]], 1:]:
                if phone:
                    found[kept, length] = phone
                    length += 1
            path = paths[step, path, 2]
        is_new = length > 0
        for earlier in range(kept):
            is_new &= not np.array_equal(found[earlier], found[kept])
        if is_new:
            kept += 1
        else:
            found[kept] = 0
