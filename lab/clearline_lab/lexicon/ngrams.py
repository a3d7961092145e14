"""A pruned Kneser-Ney n-gram over graphones, in the form that `Guesser` reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clearline.lexicon.dictionary import Bytes
from clearline.lexicon.guessing import PER_NAT
from clearline.units import Doubles, Longs, Mask

ORDER = 7
MAX_NGRAMS = 360_000  # at 6 bytes each


@dataclass
class _Level:
    """The n-grams of one length. `prefixes` and `suffixes` are places in the level below."""

    labels: Longs
    prefixes: Longs
    suffixes: Longs
    counts: Longs
    opens_word: Mask


def guesser_tensors(words: Sequence[Bytes]) -> dict[str, NDArray[Any]]:
    """Train on aligned words."""
    edge = np.zeros((1, 3), np.uint8)
    rows = np.concatenate([part for word in words for part in (edge, word[::-1], edge)])
    _, firsts, labels = np.unique(rows @ [1 << 16, 1 << 8, 1], return_index=True, return_inverse=True)
    levels = _count(labels, np.concatenate([np.arange(len(word) + 2) for word in words]))
    chances = _smooth(levels)
    kept = _prune(levels, chances)
    backoffs, child_counts = [], []
    for n in range(ORDER):
        level, keep = levels[n + 1], kept[n + 1]
        prefixes, size = level.prefixes[keep], len(chances[n])
        # What the kept n-grams leave over is shared as the shorter history shares it.
        left, left_below = (
            np.maximum(1 - np.bincount(prefixes, taken, size), 1e-9)
            for taken in (chances[n + 1][keep], chances[n][level.suffixes[keep]])
        )
        backoffs.append(left / left_below)
        child_counts.append(np.bincount(prefixes, minlength=size))
    leaves = np.zeros(len(chances[ORDER]))
    keep = np.concatenate(kept)
    return {
        "graphones": rows[firsts],
        "labels": np.concatenate([level.labels for level in levels])[keep].astype(np.uint16),
        "child_counts": np.concatenate([*child_counts, leaves])[keep].astype(np.uint16),
        "costs": _costs(np.concatenate(chances)[keep]),
        "backoffs": _costs(np.concatenate([*backoffs, leaves + 1])[keep]),
    }


def _count(labels: Longs, depths: Longs) -> list[_Level]:
    """`depths` says how far into its word each label lies."""
    root, kinds = np.zeros(1, np.int64), labels.max() + 1
    levels = [_Level(root, root, root, root, np.zeros(1, bool))]
    ending_at = np.zeros_like(labels)  # the n-gram of the last level that ends at each place
    for n in range(1, ORDER + 1):
        places = np.flatnonzero(depths >= n - 1)
        keys, firsts, inverse, counts = np.unique(
            ending_at[places - 1] * kinds + labels[places],
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        seen_at = places[firsts]
        levels.append(
            _Level(keys % kinds, keys // kinds, ending_at[seen_at], counts, depths[seen_at] == n - 1)
        )
        ending_at[places] = inverse
    return levels


def _smooth(levels: Sequence[_Level]) -> list[Doubles]:
    """Interpolated Kneser-Ney with three discounts (Chen and Goodman, 1998)."""
    chances = [np.array([1 / len(levels[1].labels)])]
    for n, level in enumerate(levels[1:], 1):
        counts = level.counts
        if n < ORDER:
            contexts = np.bincount(levels[n + 1].suffixes, minlength=len(counts))
            counts = np.where(level.opens_word & (n > 1), counts, contexts)
        seen = np.bincount(counts, minlength=5)[1:5] + 1
        steps = np.arange(1, 4)
        discounts = steps - (steps + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
        taken = np.clip(discounts, 0.1, steps)[np.minimum(counts, 3) - 1]
        total, spare = (np.bincount(level.prefixes, each)[level.prefixes] for each in (counts, taken))
        chances.append((counts - taken + spare * chances[-1][level.suffixes]) / total)
    return chances


def _prune(levels: Sequence[_Level], chances: Sequence[Doubles]) -> list[Mask]:
    """Keep the n-grams that gain most over their suffixes, and those that they are built on."""
    gains = [
        level.counts * np.log(chances[n] / chances[n - 1][level.suffixes])
        if n > 1
        else np.full(len(level.counts), np.inf)
        for n, level in enumerate(levels)
    ]
    for (level, gain), (_, below) in pairwise(zip(levels[::-1], gains[::-1], strict=True)):
        np.maximum.at(below, level.prefixes, gain)
        np.maximum.at(below, level.suffixes, gain)
    ranked = np.sort(np.concatenate(gains))
    least = ranked[-MAX_NGRAMS] if len(ranked) > MAX_NGRAMS else -np.inf
    return [gain > least for gain in gains]


def _costs(chances: Doubles) -> Bytes:
    costs: Bytes = np.clip(np.rint(-PER_NAT * np.log(chances)), 0, 255).astype(np.uint8)
    return costs
