"""Which phones each letter of a word makes, learnt by expectation maximisation."""

from collections.abc import Sequence

import numpy as np

from clearline.jit import kernel
from clearline.lexicon.dictionary import Bytes
from clearline.lexicon.phones import PHONES, Pronunciation, packed
from clearline.units import Doubles, Ints

_PASSES = 8
_TWO_PHONES = 0.02  # the first guess at how often a letter makes two phones, as x does


def aligned(pairs: Sequence[tuple[str, Pronunciation]]) -> list[Bytes]:
    """For each word that can be aligned, a row for each letter: it and two packed phones, 0 for none."""
    letters = np.array([word for word, _ in pairs], "S")[:, None].view(np.uint8)
    phones = np.array([packed(way) for _, way in pairs], "S")[:, None].view(np.uint8)
    sizes = np.array([(len(word), len(way)) for word, way in pairs], np.int32)
    chances = np.ones((128, len(PHONES) + 1, len(PHONES) + 1))
    chances[:, :, 1:] = _TWO_PHONES
    for _ in range(_PASSES):
        counts = _expected_counts(letters, phones, sizes, chances)
        chances = counts / np.maximum(counts.sum((1, 2), keepdims=True), 1)
    rows = _best_alignments(letters, phones, sizes, chances)
    return [row[:size] for row, size in zip(rows, sizes[:, 0], strict=True) if row[0, 0]]


@kernel
def _graphone(letter: int, phones: Bytes, start: int, count: int) -> tuple[int, int, int]:
    return int(letter), int(phones[start]) if count else 0, int(phones[start + 1]) if count == 2 else 0


@kernel
def _forward(word: Bytes, phones: Bytes, chances: Doubles, best_only: bool) -> Doubles:
    """The chance that the first i letters make the first j phones: summed over alignments, or the best's."""
    table = np.zeros((len(word) + 1, len(phones) + 1))
    table[0, 0] = 1
    for i in range(len(word)):
        for j in range(len(phones) + 1):
            for count in range(min(2, len(phones) - j) + 1):
                chance = table[i, j] * chances[_graphone(word[i], phones, j, count)]
                so_far = table[i + 1, j + count]
                table[i + 1, j + count] = max(so_far, chance) if best_only else so_far + chance
    return table


@kernel
def _expected_counts(letters: Bytes, phones: Bytes, sizes: Ints, chances: Doubles) -> Doubles:
    counts = np.zeros_like(chances)
    for entry in range(len(sizes)):
        word, way = letters[entry, : sizes[entry, 0]], phones[entry, : sizes[entry, 1]]
        forward = _forward(word, way, chances, False)
        if forward[-1, -1] < 1e-200:
            continue
        backward = np.zeros_like(forward)
        backward[-1, -1] = 1 / forward[-1, -1]
        for i in range(len(word) - 1, -1, -1):
            for j in range(len(way) + 1):
                for count in range(min(2, len(way) - j) + 1):
                    graphone = _graphone(word[i], way, j, count)
                    onward = chances[graphone] * backward[i + 1, j + count]
                    backward[i, j] += onward
                    counts[graphone] += forward[i, j] * onward
    return counts


@kernel
def _best_alignments(letters: Bytes, phones: Bytes, sizes: Ints, chances: Doubles) -> Bytes:
    rows = np.zeros((len(letters), letters.shape[1], 3), np.uint8)
    for entry in range(len(sizes)):
        word, way = letters[entry, : sizes[entry, 0]], phones[entry, : sizes[entry, 1]]
        best = _forward(word, way, chances, True)
        if best[-1, -1] == 0:
            continue
        j = len(way)
        for i in range(len(word) - 1, -1, -1):
            # Rounding must not break ties, or "ll" would align in two ways.
            for count in range(min(2, j), -1, -1):
                graphone = _graphone(word[i], way, j - count, count)
                if best[i, j - count] * chances[graphone] >= best[i + 1, j] * (1 - 1e-9):
                    break
            rows[entry, i, 0], rows[entry, i, 1], rows[entry, i, 2] = graphone
            j -= count
    return rows
