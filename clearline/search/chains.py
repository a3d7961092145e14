"""One given sequence against a block of scores: how likely it is, and where its parts lie.

A chain is a row of states, each with a column and a self-loop. A state that is optional may be skipped:

    total[j] <- (total[j] + total[j - 1] + total[j - 2] if j - 1 is optional) * probability[t, column of j]

The first and last states are optional, and no two neighbours are.
"""

import numpy as np

from clearline.jit import kernel
from clearline.units import Doubles, Ints, Mask

IMPOSSIBLE = -1e4
_NEGLIGIBLE = 1e-200  # keeps slow subnormal numbers out


@kernel
def likelihoods(probabilities: Doubles, columns: Ints, optional: Mask, bounds: Ints) -> Doubles:
    """The log of the sum over all alignments, for each of the chains that lie end to end."""
    found = np.empty(len(bounds) - 1)
    for chain in range(len(found)):
        own, skips = columns[bounds[chain] : bounds[chain + 1]], optional[bounds[chain] : bounds[chain + 1]]
        before, after = np.zeros(len(own) + 2), np.zeros(len(own) + 2)
        before[2], log_scale, scale = 1, 0.0, 1.0
        for t in range(len(probabilities)):
            row, total = probabilities[t], 1e-300
            for j in range(min(len(own), 2 * t + 2)):
                arriving = before[j + 2] + before[j + 1] + (before[j] if j and skips[j - 1] else 0.0)
                value = arriving * scale * row[own[j]]
                after[j + 2] = value if value > _NEGLIGIBLE else 0.0
                total += value
            log_scale -= np.log(scale)
            before, after, scale = after, before, 1 / total
        ending = before[-1] + before[-2]
        found[chain] = log_scale + np.log(ending) if ending > 0 else IMPOSSIBLE
    return found


@kernel
def align(probabilities: Doubles, columns: Ints, optional: Mask) -> Ints:
    """The state at each frame of the likeliest alignment."""
    scores, best = np.log(probabilities + 1e-300), np.full(len(columns), -np.inf)
    steps, best[0] = np.zeros((len(scores), len(columns)), np.int8), 0
    for t in range(len(scores)):
        for j in range(len(columns) - 1, -1, -1):
            for back in range(1, min(j, 2 if j and optional[j - 1] else 1) + 1):
                if best[j - back] > best[j]:
                    best[j], steps[t, j] = best[j - back], back
            best[j] += scores[t, columns[j]]
    path, state = np.empty(len(scores), np.int32), len(columns) - 1
    if state and best[state - 1] > best[state]:
        state -= 1
    for t in range(len(scores) - 1, -1, -1):
        path[t], state = state, state - steps[t, state]
    return path
